"""Run the stages of training in order.

The rows are first merged, weighted and put in an order of their own. By default a short run of
IVTURS then proposes rules, and refinement makes the model from them. With `refine=False` the
papers' pipeline runs instead, which is IVTURS in full and then RRC.
"""

from dataclasses import replace

import numpy as np

from fuzzc.errors import FuzzcError
from fuzzc.model import identity, monotone
from fuzzc.model.dataset import Dataset
from fuzzc.model.types import Model, Provenance
from fuzzc.training import shortfalls
from fuzzc.training.calibration import with_fitted_sharpness
from fuzzc.training.decision.tune import deciding
from fuzzc.training.ivturs.learn import ivturs
from fuzzc.training.kernels import ParallelMap, running_kernels
from fuzzc.training.ranges import with_ranges, with_scales_past_breakpoints
from fuzzc.training.refinement.inheritance import carried_over
from fuzzc.training.refinement.refine import refine
from fuzzc.training.refinement.validation import validation_folds
from fuzzc.training.rows import data_hash, distinct_rows, sample
from fuzzc.training.rrc.guarded import minimize_model
from fuzzc.training.selection import with_at_most
from fuzzc.training.settings import Progress, Settings, no_progress
from fuzzc.training.terms import with_missing_degrees, without_unused_terms
from fuzzc.training.weights import with_class_weights
from fuzzc.version import VERSION

_IVTURS_ROWS, _START_ROWS = 50_000, 500
"""The samples that IVTURS learns from: on its own, and as the start of refinement."""
_START_SHARE = 20
"""Before refinement, the evolution gets one in this many of its evaluations."""
_SELECTION_ROWS = 5000


@deciding
def train(data: Dataset, settings: Settings, progress: Progress = no_progress) -> Model:
    if settings.weights_only and settings.start is None:
        raise FuzzcError("--weights-only refits an old model, so it needs --from")
    asked = settings.increasing, settings.decreasing
    declared = monotone.constrained(data.features, data.classes, *asked)
    validated = settings.refine and not settings.independent_rows
    folds = validation_folds(data) if validated else None
    is_log = data.groups is None or not np.ptp(data.groups)
    data = distinct_rows(replace(data, features=declared, groups=folds))
    present = np.flatnonzero(data.class_totals)
    if len(present) < 2:
        cause = f"has only one class, {data.classes[present[0]]!r}; training needs two or more"
        raise FuzzcError(f"{data.target!r} {cause}")
    options = settings.options()
    if settings.start is not None:
        options += (("from", f"{identity.model_hash(settings.start):08x}"),)
        options += (("weights_only", bool(settings.weights_only)),)
    provenance = Provenance(VERSION, data_hash(data), int(settings.seed), options)
    with np.errstate(under="ignore"), running_kernels(settings.threads) as parallel_map:
        data = with_class_weights(with_ranges(data), settings.class_weight)
        if settings.refine:
            model = _refined(data, is_log, settings, parallel_map, progress)
        else:
            model = _as_published(data, settings, parallel_map, progress)
    shortfalls.warn_of_lost_classes(model, data, settings)
    model = without_unused_terms(model, keep_all=settings.start is not None)
    return replace(with_scales_past_breakpoints(model, declared), provenance=provenance)


def _refined(
    data: Dataset, is_log: bool, settings: Settings, parallel_map: ParallelMap, progress: Progress
) -> Model:
    """The default pipeline: a short run of IVTURS, then refinement, which ends with RRC."""
    if settings.start is not None:
        old = monotone.without_violations(carried_over(settings.start, data))
        settings = replace(settings, start=old)
    if data.prices is None:
        # Its rules are only candidates, and the user's seed would only make the result vary.
        short = replace(settings, evaluations=settings.evaluations // _START_SHARE, seed=0)
        start = ivturs(data, short, _START_ROWS, parallel_map, progress)
    else:  # IVTURS knows no prices, and would commit the search to features that are dear
        start = Model(data.target, data.classes, int(data.class_totals.argmax()), data.features, ())
    return refine(start, data, is_log, settings, parallel_map, progress)


def _as_published(
    data: Dataset, settings: Settings, parallel_map: ParallelMap, progress: Progress
) -> Model:
    """The papers' pipeline: IVTURS, then RRC."""
    model = ivturs(data, settings, settings.max_rows or _IVTURS_ROWS, parallel_map, progress)
    model = with_missing_degrees(monotone.without_violations(model), data)
    if settings.minimize:
        model = minimize_model(model, data)
    if settings.max_rules is not None and model.rule_count > settings.max_rules:
        model = with_at_most(model, settings.max_rules, sample(data, _SELECTION_ROWS))
    budget = settings.budget
    while budget and model.rules and (size := budget.size(model)) > budget.limit:
        fewer = int(model.rule_count * (budget.limit / size) ** 0.5)
        model = with_at_most(model, fewer, sample(data, _SELECTION_ROWS))
    return with_fitted_sharpness(model, sample(data, _IVTURS_ROWS))
