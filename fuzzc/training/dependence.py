"""Tell whether a table's rows depend on each other, as neighbours in a log or as copies.

A log is recognised by the lag-one autocorrelation of its columns' ranks. Copies are recognised by
their hashes, and are harmless in a crowded table, whose few possible rows must recur by chance.
Training and evaluation both use the answers, to keep dependent rows in one fold.
"""

import numpy as np
from numpy.typing import NDArray

from fuzzc.model.dataset import Dataset
from fuzzc.training.hashing import cell_hashes, row_hashes

_LOG_FROM = 0.6
"""The mean correlation between a row and the next from which the rows are taken as a log."""
_LEAST_LOG_ROWS = 40
_ONE_WAY = 0.8
"""A column that steps the same way this often has been sorted, or is a counter."""
_SORTED_REACH = 0.01
"""The share of a sorted table within which its other columns should look independent."""
_HARMLESS_COPIES = 0.05
"""The share of each class's rows that may be copies before folds take notice."""
_CROWDED_FROM = 2 / 3
"""The share of rows with a next-door neighbour from which chance explains their copies too."""
_EXAMINED_ROWS = 50_000
_EXAMINED_FEATURES = 32
_PROBES = 500


def log_times(data: Dataset) -> NDArray[np.intp] | None:
    """Each row's rank in time: as stated, else its place if the rows look like a log."""
    if data.times is not None and data.times.min() < data.times.max():
        return data.times
    return np.arange(len(data.y)) if serial_correlation(data) >= _LOG_FROM else None


def serial_correlation(data: Dataset) -> float:
    """How much more alike neighbouring rows are than others, from 0 to 1, over the columns.

    Classes are centred, so that sorting by class counts for nothing. Sorting by a column makes
    neighbours alike too, but no more so than rows a little further apart, the measure then.
    """
    rows = np.flatnonzero(data.row_weights[:_EXAMINED_ROWS] > 0)
    x = data.x[rows, :: -(-len(data.features) // _EXAMINED_FEATURES)].astype(np.float64)
    x[~np.isfinite(x)] = np.nan
    # Repeats of a row are its weight, not a slow change.
    moved = np.append(True, (np.nan_to_num(x[1:]) != np.nan_to_num(x[:-1])).any(axis=1))
    x, y = x[moved[: len(x)]], data.y[rows][moved[: len(x)]]
    if len(y) < _LEAST_LOG_ROWS:
        return 0.0
    rises, falls = (np.diff(x, axis=0) > 0).sum(axis=0), (np.diff(x, axis=0) < 0).sum(axis=0)
    one_way = np.maximum(rises, falls) > _ONE_WAY * (rises + falls)
    reach = max(2, round(_SORTED_REACH * len(y))) if one_way.any() else None
    found = [_serial(column, y, reach) for column in x.T[~one_way & (rises + falls > 0)]]
    return sum(found) / max(len(found), 1)


def _serial(column: NDArray[np.float64], y: NDArray[np.intp], reach: int | None) -> float:
    known = ~np.isnan(column)
    ranks, y = np.searchsorted(np.sort(column[known]), column[known]), y[known]
    column = ranks - (np.bincount(y, ranks) / np.maximum(np.bincount(y), 1))[y]
    if reach is None or reach >= len(column):
        far = 2 * (column**2).mean()
    else:
        far = ((column[reach:] - column[:-reach]) ** 2).mean()
    return float(1 - (np.diff(column) ** 2).mean() / far) if far else 0.0


def leaking_copies(data: Dataset) -> NDArray[np.intp] | None:
    """A code that each row shares with its copies, if there are any that chance cannot explain."""
    _, first, codes = np.unique(row_hashes(data.x), return_index=True, return_inverse=True)
    rows, originals = (np.bincount(y, minlength=len(data.classes)) for y in (data.y, data.y[first]))
    harmless = (rows - originals <= _HARMLESS_COPIES * rows).all()
    return None if harmless or is_crowded(data.x[first]) else codes


def is_crowded(x: NDArray[np.float32]) -> bool:
    """Whether these distinct rows lie so close that new rows will often equal one by chance.

    Chance that makes copies makes near copies too: rows one step apart in one column.
    """
    hashes = row_hashes(x)
    known, probes = np.sort(hashes), np.argsort(hashes)[:_PROBES]
    found = np.zeros(len(probes), dtype=bool)
    for index, column in enumerate(x.T):
        values, own = np.unique(column[:_EXAMINED_ROWS]), column[probes]
        rest = hashes[probes] - cell_hashes(own, index)
        for step in (-1, 1) if len(values) > 1 else ():
            beside = values[(np.searchsorted(values, own) + step) % len(values)]
            wanted = rest + cell_hashes(beside, index)
            found |= known[np.searchsorted(known, wanted) % len(known)] == wanted
    return bool(found.mean() >= _CROWDED_FROM)
