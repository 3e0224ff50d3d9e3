"""Labelled rows, coded as a model reads them: what readers make and training takes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fuzzc.model.types import Feature, Label, Window


@dataclass(frozen=True, eq=False)
class Dataset:
    """`x` is [rows, features], with a category as its index and NaN for a missing cell.

    `features` have no terms; a range or scale that one declares is kept by training.
    `y` indexes into `classes`. A class or a category may have no rows.
    """

    features: tuple[Feature, ...]
    x: NDArray[np.float32]
    target: str
    classes: tuple[Label, ...]
    y: NDArray[np.intp]
    weights: NDArray[np.float64] | None = None
    groups: NDArray[np.intp] | None = None
    """Each row's machine, person or recording, as a code. New rows come from other groups."""
    times: NDArray[np.intp] | None = None
    """Each row's rank in time; rows of one instant share a rank."""
    prices: NDArray[np.float64] | None = None
    """What it costs to read each feature at all, in units of one condition's price."""
    group_names: tuple[str, ...] = ()
    """What the codes in `groups` stand for."""
    window: Window | None = None
    """How the features were measured, where the rows are windows of recordings."""

    def take(self, rows: NDArray[Any]) -> "Dataset":
        def part(column: NDArray[Any] | None) -> Any:
            return None if column is None else column[rows]

        by_row = ("x", "y", "weights", "groups", "times")
        return replace(self, **{name: part(getattr(self, name)) for name in by_row})

    def training_rows_for(self, test: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """The rows to train on beside `test`: the others, but no window that shares its samples."""
        if self.window is None or self.times is None:
            return ~test
        reach, tested = (self.window.length - 1) // self.window.hop, np.sort(self.times[test])
        before = np.searchsorted(tested, self.times - reach)
        apart: NDArray[np.bool_] = before == np.searchsorted(tested, self.times + reach, "right")
        return apart

    @property
    def row_weights(self) -> NDArray[np.float64]:
        return np.ones(len(self.y)) if self.weights is None else self.weights

    @property
    def class_totals(self) -> NDArray[np.float64]:
        """The summed weight of each class's rows."""
        return np.bincount(self.y, self.weights, len(self.classes)).astype(np.float64)
