"""Refinement from end to end: a table and a first rule base go in, and a few rules come out.

The rows are sampled if they are many, and their effective sample size is validated if they depend
on each other. The search then runs on them, and once more with synthetic rows if the table is so
small that it has overfitted. Last, the model is pruned, shrunk to its budget and calibrated.
"""

import logging
from dataclasses import replace

from fuzzc.model.dataset import Dataset
from fuzzc.model.numbers import significant
from fuzzc.model.types import Model
from fuzzc.training import shortfalls
from fuzzc.training.calibration import with_fitted_sharpness
from fuzzc.training.kernels import ParallelMap
from fuzzc.training.refinement.flash import within_budget
from fuzzc.training.refinement.regression import RuleRegression
from fuzzc.training.refinement.validation import validated_weight_scale
from fuzzc.training.rows import sample
from fuzzc.training.settings import Progress, Settings

_MOST_ROWS, _LEAST_ROWS, _MOST_CELLS = 30_000, 2000, 2**23
"""The sample that is searched. More rows find finer rules, in proportionally more time."""
_MOST_SHARPNESS = 2
_log = logging.getLogger(__name__)


def refine(
    start: Model,
    data: Dataset,
    is_log: bool,
    settings: Settings,
    parallel_map: ParallelMap,
    progress: Progress,
) -> Model:
    """The rules of `start` are candidates. `data.groups`, if any, are the validation folds."""
    rows = _searched_rows(data, settings.max_rows)
    regression = RuleRegression(start, rows, settings, parallel_map, progress)
    regression.train(validated_weight_scale(start, rows, is_log, settings, parallel_map, progress))
    # Leave-one-out error flatters the teacher where a row's neighbours in its group stay in.
    if rows.groups is None and (augmented := regression.augmented_rows()):
        synthetic = len(augmented.y) - len(rows.y)
        regression = RuleRegression(start, augmented, settings, parallel_map, progress, synthetic)
        regression.train()
    regression.finish()
    if settings.budget is not None:
        regression.fit = within_budget(regression, settings.budget)
    model = regression.model()
    if regression.is_distilled:
        model = _recalibrated(model, rows)
    if regression.needs_more_rules:
        shortfalls.warn_of_rule_limit(regression.limit)
    if len(rows.y) < len(data.y):
        shortfalls.warn_of_row_limit(model, rows, data)
    return model


def _searched_rows(data: Dataset, most: int | None) -> Dataset:
    most = most or min(_MOST_ROWS, max(_LEAST_ROWS, _MOST_CELLS // len(data.features)))
    if (rows := sample(data, most)) is data:
        return data
    counts = f"{len(rows.y):,}", f"{len(data.y):,}"
    _log.info("Refinement uses a sample of %s of the %s distinct rows.", *counts)
    # The sample must not pass for the whole table, or it would buy rules that fit its noise.
    return replace(rows, weights=rows.row_weights * len(rows.y) / len(data.y))


def _recalibrated(model: Model, rows: Dataset) -> Model:
    """Soft labels leave a model underconfident, and temperature scaling on its own training rows
    would make it overconfident, so take the geometric mean of the two."""
    sharpness = with_fitted_sharpness(model, rows).sharpness ** 0.5
    return replace(model, sharpness=significant(min(max(sharpness, 1), _MOST_SHARPNESS), 2))
