"""Labelled rows, coded as a model reads them: what readers make and training takes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fuzzc.model.types import Feature, Label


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

    def take(self, rows: NDArray[Any]) -> "Dataset":
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, x=self.x[rows], y=self.y[rows], weights=weights)

    @property
    def row_weights(self) -> NDArray[np.float64]:
        return np.ones(len(self.y)) if self.weights is None else self.weights

    @property
    def class_totals(self) -> NDArray[np.float64]:
        """The summed weight of each class's rows."""
        return np.bincount(self.y, self.weights, len(self.classes)).astype(np.float64)
