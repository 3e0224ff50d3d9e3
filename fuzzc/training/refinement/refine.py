"""Run refinement: from IVTURS's rules to the few that pay for themselves."""

import logging
from dataclasses import replace

import numpy as np

from fuzzc.model.dataset import Dataset
from fuzzc.model.types import Model
from fuzzc.training.refinement.objective import Draft, Objective
from fuzzc.training.refinement.search import MOST_CANDIDATES, Search
from fuzzc.training.refinement.teacher import softened
from fuzzc.training.refinement.translation import drafts, stated
from fuzzc.training.refinement.vocabulary import Vocabulary
from fuzzc.training.rows import sample
from fuzzc.training.rrc.patterns import rule_patterns
from fuzzc.training.settings import Progress, Settings

_log = logging.getLogger(__name__)

PRICE = 0.75
ROW_POWER = 0.25
NOISE_POWER = 0.4
FEATURE_POWER = 0.0
CLASS_POWER = 0.0
SOFT_POWER = 1.0
PRUNING_RIDGE = 0.2
FINAL_RIDGE = 1.0
_MOST_ROWS = 30_000
_MOST_CELLS = 2**23
_MOST_RULES = 200


def refine(start: Model, data: Dataset, settings: Settings, progress: Progress) -> Model:
    blank = replace(start, features=data.features, rules=())
    classes = np.flatnonzero(data.class_totals).tolist()
    data = _rows_to_search(data, classes)
    most_rules = int(settings.max_rules or _MOST_RULES)
    vocabulary = Vocabulary(data, min(most_rules, len(data.y)) + MOST_CANDIDATES + 2)
    objective = Objective(data, vocabulary)
    labels = (data.y == np.arange(len(classes))[:, None]).astype(np.float64)
    objective.aim_at(labels)
    totals = data.class_totals
    fit = objective.fit([], np.log(totals / totals.max()))
    if not vocabulary.glossaries:
        return stated(fit, vocabulary, blank, classes)[0]

    depth = int(settings.max_conditions)
    search = Search(
        objective, most_rules, depth, lambda fit: progress("refining", len(fit.rules), None)
    )
    offered = [Draft(then, terms[:depth]) for then, terms in drafts(start, vocabulary, classes)]
    objective.unit = (
        (totals.sum() / 500) ** ROW_POWER
        * (len(vocabulary.glossaries) / 10) ** FEATURE_POWER
        * (len(classes) / 2) ** CLASS_POWER
    )
    uninformed, fit = fit.cost, search.adopt(fit, offered)

    # The less of the labels these first rules leave unexplained, the less noise there is for
    # further rules to fit, and the cheaper they can be.
    targets, softness = softened(
        data, vocabulary, labels, fit.votes.chances[:, : len(data.y)].astype(np.float64)
    )
    objective.unit *= PRICE * max(fit.cost / uninformed, 0.1) ** NOISE_POWER * (1 - softness) ** SOFT_POWER
    objective.aim_at(targets)
    fit = search.grow(objective.refit(fit), offered)
    objective.aim_at(labels)
    # The ridge is less on a weight split between two rules that say the same, so ease it to prune.
    objective.ridge *= PRUNING_RIDGE
    fit = search.prune(objective.refit(fit))
    objective.ridge *= FINAL_RIDGE / PRUNING_RIDGE
    fit = objective.refit(fit)

    if settings.minimize:
        model, numbers = stated(fit, vocabulary, blank, classes)
        patterns = (
            Draft(classes.index(then), tuple(numbers[condition] for condition in conditions))
            for conditions, then in rule_patterns(model)
        )
        fit = search.merge(fit, patterns)
    return stated(fit, vocabulary, blank, classes)[0]


def _rows_to_search(data: Dataset, classes: list[int]) -> Dataset:
    """At most a sample, with only the classes that have rows."""
    rows = sample(data, min(_MOST_ROWS, max(2000, _MOST_CELLS // len(data.features))))
    if rows is not data:
        _log.info(
            f"rules are refined on a sample of {len(rows.y):,} of {len(data.y):,} distinct rows"
        )
    return replace(
        rows,
        classes=tuple(data.classes[index] for index in classes),
        y=np.searchsorted(classes, rows.y),
        weights=rows.row_weights * (len(rows.y) / len(data.y)),  # a sample is only so much evidence
    )
