"""Deal rows into folds, keeping together those that would leak into each other's test."""

import logging
import warnings
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fuzzc.data.training import Column, TrainingTable
from fuzzc.errors import FuzzcError

_YEAR_FIRST = r"^\d{4}[-/.]?\d\d[-/.]?\d\d(\D\d\d:?\d\d.*)?$"
_log = logging.getLogger(__name__)


class Folds(NamedTuple):
    of_row: NDArray[np.intp]
    method: str


def make_folds(table: TrainingTable, count: int, seed: int, shuffle: bool) -> Folds:
    """By group if there are groups, else in time order if there is a time, else stratified."""
    y = table.data.y
    if not 2 <= count <= len(y):
        raise FuzzcError(f"the folds must number from 2 to the {len(y):,} rows, not {count}")
    if table.groups is not None:
        groups = _ranks(table.groups)
        if groups.max() == 0:
            raise FuzzcError("every row is in the same group, so none can be held out")
        return Folds(_dealt(y, min(count, groups.max() + 1), seed, groups), "by group")
    if table.times is not None and not shuffle:
        folds = _in_time_order(table.times, str(table.time_column), count)
        if len(np.unique(folds.of_row)) > 1:
            return folds
        _log.warning(
            "%r does not part the rows into folds, so they are shuffled", table.time_column
        )
    return Folds(_dealt(y, count, seed, None), "stratified")


def _ranks(column: Column) -> NDArray[np.intp]:
    return pl.Series(column).rank("dense").to_numpy().astype(np.intp) - 1


def _dealt(
    y: NDArray[np.intp], count: int, seed: int, groups: NDArray[np.intp] | None
) -> NDArray[np.intp]:
    from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

    if count > (most := np.bincount(y).max()):
        raise FuzzcError(f"{count} folds are too many: the largest class has {most} rows")
    kind = StratifiedKFold if groups is None else StratifiedGroupKFold
    folds = np.empty(len(y), np.intp)
    with warnings.catch_warnings(action="ignore"):  # of classes with fewer rows than folds
        splits = kind(count, shuffle=True, random_state=seed).split(y, y, groups)
        for fold, (_, test) in enumerate(splits):
            folds[test] = fold
    return folds


def _in_time_order(times: Column, name: str, count: int) -> Folds:
    """Runs of neighbouring rows. Rows at one instant share a fold."""
    method = f"in runs of neighbouring rows, in the order of {name!r}"
    if isinstance(times, pl.Series) and not times.str.contains(f"^$|{_YEAR_FIRST}").all():
        # 01/02/2024 is two different days, and a time of day comes round again.
        method = f"in runs of neighbouring rows, in the table's order ({name!r} is not year-first)"
        ranks = times.rle_id().to_numpy().astype(np.intp)
    else:
        ranks = _ranks(times)
    rows = np.bincount(ranks)
    middle = np.cumsum(rows) - rows / 2
    return Folds((middle * count / len(ranks)).astype(np.intp)[ranks], method)
