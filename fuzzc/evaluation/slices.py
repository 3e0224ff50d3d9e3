"""Scores on parts of the rows: each group's, and those of each value of a column."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fuzzc.data.cells import no_category
from fuzzc.data.numbers import any_number
from fuzzc.model.dataset import Dataset
from fuzzc.model.text import number
from fuzzc.model.types import Label

_MOST_NUMBERS = 30
"""A numeric column with more distinct values is cut into `_RANGES` of about equal rows."""
_RANGES = 5
MISSING = "(missing)"


class Partition(NamedTuple):
    """Each row's index into `names`."""

    of_row: NDArray[np.intp]
    names: Sequence[str]


@dataclass(frozen=True)
class Slice:
    value: str
    rows: int
    accuracy: float
    recall: dict[Label, float]
    """Of each class that has rows here."""

    @property
    def balanced_accuracy(self) -> float:
        return fmean(self.recall.values())

    def as_json(self, classes: tuple[Label, ...]) -> dict[str, Any]:
        recall = [self.recall.get(label) for label in classes]
        return vars(self) | {"balanced_accuracy": self.balanced_accuracy, "recall": recall}


def slices(data: Dataset, predicted: NDArray[np.intp], parts: Partition) -> list[Slice]:
    count = len(data.classes)
    cells, places = np.unique(parts.of_row * count + data.y, return_inverse=True)
    rows, right = np.bincount(places), np.bincount(places, predicted == data.y)
    starts = np.flatnonzero(np.diff(cells // count, prepend=-1))
    return [
        Slice(
            parts.names[cells[start] // count],
            int(rows[start:end].sum()),
            float(right[start:end].sum() / rows[start:end].sum()),
            {data.classes[cells[i] % count]: float(right[i] / rows[i]) for i in range(start, end)},
        )
        for start, end in pairwise([*starts.tolist(), len(cells)])
    ]


def groups_of(data: Dataset) -> Partition | None:
    if data.groups is None:
        return None
    return Partition(data.groups, data.group_names or [*map(str, range(data.groups.max() + 1))])


def of_text(cells: pl.Series) -> Partition:
    """Cells that are all numbers, or missing, are parted as numbers are."""
    words = cells.unique().sort()
    codes = words.search_sorted(cells).to_numpy().astype(np.intp)
    blank = no_category(words.to_list(), ())
    values = [np.nan if word in blank else any_number(word) for word in words]
    if None in values:
        return Partition(codes, [word or MISSING for word in words])
    return of_numbers(np.array(values, np.float64)[codes])


def of_codes(codes: NDArray[Any], names: Sequence[str]) -> Partition:
    """`codes` index into `names`, and are NaN where a cell is missing."""
    return Partition(np.nan_to_num(codes, nan=len(names)).astype(np.intp), [*names, MISSING])


def of_numbers(values: NDArray[Any]) -> Partition:
    known = np.sort(values[~np.isnan(values)])
    firsts = np.unique(known)
    if len(firsts) > _MOST_NUMBERS:
        firsts = np.unique(known[np.arange(_RANGES) * len(known) // _RANGES])
    lasts = known[np.append(np.searchsorted(known, firsts[1:]), len(known))[: len(firsts)] - 1]
    ends = zip(map(_written, firsts), map(_written, lasts), strict=True)
    names = [first if first == last else f"{first} to {last}" for first, last in ends]
    codes = np.searchsorted(firsts, values, side="right") - 1
    return of_codes(np.where(np.isnan(values), np.nan, codes), names)


def _written(value: np.floating[Any]) -> str:
    return number(float(value)) if value.dtype == np.float32 else f"{value:.15g}"
