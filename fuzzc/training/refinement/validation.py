"""Find the effective sample size of a log, or of a few groups, by cross-validation.

A day of readings a minute apart may hold only a few situations, and rules that fit it closely then
fail on the next day. Or every row may tell something new. No formula says which. So all the rows'
weights are scaled by one factor, which tempers the likelihood against the penalties. The search
runs with ever larger factors, each going on from the last, and is scored on whole runs or groups
that it did not see. The factor that does best there is the one that training uses.
"""

import logging
import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fuzzc.model import reference
from fuzzc.model.dataset import Dataset
from fuzzc.model.reference import Floats
from fuzzc.model.types import Model
from fuzzc.training.dependence import serial_correlation
from fuzzc.training.folds import whole_folds
from fuzzc.training.kernels import ParallelMap
from fuzzc.training.refinement.regression import RuleRegression
from fuzzc.training.settings import Progress, Settings, no_progress

_FOLDS = 4
_SCALE_STEP = 4
"""From one factor that is tried to the next. A smaller step is finer, and slower."""
_LEAST_ROWS_A_CLASS = 25
_LEAST_ROWS_OF_THE_RAREST = 20
_CLEARLY_WORSE = 1.03
"""An error this many times the best so far ends the trials."""
_TIMED_FROM = 0.2
"""The serial correlation below which rows with a time are independent all the same."""
_log = logging.getLogger(__name__)


class _Fold(NamedTuple):
    regression: RuleRegression
    held_out: Dataset


def validation_folds(data: Dataset) -> NDArray[np.intp] | None:
    """Each row's fold, where rows may say less than their number suggests."""
    if data.groups is None and data.times is not None:
        in_time_order = data.take(np.argsort(data.times, kind="stable"))
        if serial_correlation(in_time_order) < _TIMED_FROM:
            return None
    folds = whole_folds(data, _FOLDS, seed=0)
    return None if folds is None else folds.of_row


def validated_weight_scale(
    start: Model,
    data: Dataset,
    is_log: bool,
    settings: Settings,
    parallel_map: ParallelMap,
    progress: Progress,
) -> float:
    """The factor on the rows' weights, at most 1. `data.groups` are the validation folds."""
    totals = data.class_totals[data.class_totals > 0]
    least = max(_LEAST_ROWS_A_CLASS / totals.mean(), _LEAST_ROWS_OF_THE_RAREST / totals.min())
    scales = [s for s in (_SCALE_STEP ** -np.arange(12.0)[::-1]).tolist() if s >= least]
    if len(scales) < 2 or not (folds := _folds(start, data, replace(settings, max_rules=None))):
        return 1.0

    best, best_errors = 1.0, None
    for done, scale in enumerate(scales):
        progress("validating", done, len(scales))
        errors = np.array(list(parallel_map(partial(_brier_score, scale), folds)))
        _log.debug("weight scale %g: errors %s", scale, errors)
        if best_errors is None or errors.mean() <= _error_to_beat(best_errors, errors, is_log):
            best, best_errors = scale, errors
        elif errors.mean() > _CLEARLY_WORSE * best_errors.mean():
            break
    if best < 1:
        _log.info(
            "Held-out runs or groups do best when all rows count as about %s. "
            "--independent-rows counts each in full.",
            f"{best * totals.sum():,.0f}",
        )
    return best


def _folds(start: Model, data: Dataset, settings: Settings) -> list[_Fold]:
    folds = []
    for fold in () if data.groups is None else np.unique(data.groups):
        rows = data.take(data.training_rows_for(test := data.groups == fold))
        # A class that training lacks is missed at every scale, so it cannot tell them apart.
        held_out = data.take(test & (rows.class_totals > 0)[data.y])
        if np.count_nonzero(rows.class_totals) > 1 and len(held_out.y):
            folds.append(_Fold(RuleRegression(start, rows, settings, map, no_progress), held_out))
    return folds


def _error_to_beat(best: Floats, errors: Floats, is_log: bool) -> float:
    """The one-standard-error rule, for a larger scale against the best so far.

    On a log the larger must win clearly: a held-out run lies between runs that training saw, which
    flatters a close fit, and the future does not. Held-out groups are as new as future ones, but
    differ so much that the smaller must win clearly.
    """
    if is_log:
        return float(best.mean()) - _standard_error(best)
    return float(best.mean()) + _standard_error(errors - best)


def _standard_error(values: Floats) -> float:
    return float(values.std()) / math.sqrt(max(len(values) - 1, 1))


def _brier_score(weight_scale: float, fold: _Fold) -> float:
    """A few confident mistakes do not decide this score, as they would the log loss."""
    regression, held_out = fold
    regression.train(weight_scale)
    residuals = reference.predict_proba(regression.model(), held_out.x)
    residuals[np.arange(len(residuals)), held_out.y] -= 1
    return float(np.average((residuals**2).sum(axis=1), weights=held_out.weights))
