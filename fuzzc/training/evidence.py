"""How much a table's rows are worth when they are a log of slowly changing readings.

A day of readings a minute apart holds a few situations, not 1,440. Taken as independent, they
would pay for rules that only remember that day.
"""

import logging

import numpy as np
from numpy.typing import NDArray

from fuzzc.model.dataset import Dataset

_log = logging.getLogger(__name__)

_SERIAL_FROM = 0.85
_LEAST_ROWS_A_CLASS = 50
_LEAST_ROWS_OF_THE_RAREST = 20
_EXAMINED_ROWS = 50_000
_EXAMINED_FEATURES = 32


def independent_share(data: Dataset) -> float:
    """The effective share of the rows, in the table's own order: 1 unless neighbours are alike."""
    rows = np.flatnonzero(data.row_weights > 0)
    counts = np.unique(data.y[rows], return_counts=True)[1]
    least = max(_LEAST_ROWS_A_CLASS / counts.mean(), _LEAST_ROWS_OF_THE_RAREST / counts.min())
    if least >= 1:
        return 1.0
    rows = rows[:_EXAMINED_ROWS]
    x = data.x[rows, :: -(-len(data.features) // _EXAMINED_FEATURES)].astype(np.float64)
    x[~np.isfinite(x)] = np.nan
    # Repeats of a row are its weight, not a slow change.
    moved = np.append(True, (np.nan_to_num(x[1:]) != np.nan_to_num(x[:-1])).any(axis=1))
    x, y = x[moved], data.y[rows][moved]
    correlations = [found for column in x.T if (found := _serial(column, y)) is not None]
    correlation = sum(correlations) / max(len(correlations), 1)
    if correlation < _SERIAL_FROM or _is_grid(x):
        return 1.0
    share = max(least, (1 - correlation) / (1 + correlation))
    _log.info(
        "Neighbouring rows are alike, as in a log (correlation %.3f), so all count as about %.0f. "
        "--independent-rows counts each in full.",
        correlation,
        share * len(data.y),
    )
    return float(share)


def _serial(column: NDArray[np.float64], y: NDArray[np.intp]) -> float | None:
    """Each reading's correlation with the last, within classes, lest sorting by class count."""
    known = ~np.isnan(column)
    column, y = column[known], y[known]
    if len(column) < 2 or column.min() == column.max():
        return None
    column = column - (np.bincount(y, column) / np.maximum(np.bincount(y), 1))[y]
    spread = (column**2).sum()
    return float(1 - (np.diff(column) ** 2).sum() / (2 * spread)) if spread else None


def _is_grid(x: NDArray[np.float64]) -> bool:
    """Whether the rows list most combinations of their values, as a tabulated function does."""
    return bool(sum(np.log(len(np.unique(column))) for column in x.T) < np.log(4 * len(x)))
