"""The two baselines that a model has to beat: the majority class, and a decision stump.

The stump is the best single test of one feature. It is found by sorting each feature's values and
counting the classes on either side of every threshold.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fuzzc.model.dataset import Dataset

_MOST_ROWS = 50_000


def majority(data: Dataset) -> int:
    return int(data.class_totals.argmax())


@dataclass(frozen=True)
class Threshold:
    """One test of one feature: at most `value`, or for categories equal to it."""

    feature: int
    value: float
    classes: tuple[int, int, int]
    """For a row that passes, one that fails, and one with no reading."""

    def predict(self, data: Dataset) -> NDArray[np.intp]:
        column = data.x[:, self.feature].astype(np.float64)
        numeric = data.features[self.feature].categories is None
        passes = column <= self.value if numeric else column == self.value
        return np.array(self.classes)[np.where(np.isnan(column), 2, ~passes)]


def best_threshold(data: Dataset) -> Threshold:
    """The test that is right on the most weight of rows."""
    fallback = majority(data)
    if len(data.y) > _MOST_ROWS:
        data = data.take(np.random.default_rng(0).choice(len(data.y), _MOST_ROWS, replace=False))
    best, most = Threshold(0, 0.0, (fallback,) * 3), data.class_totals.max()
    count, weights, totals = len(data.classes), data.row_weights, data.class_totals
    for index, feature in enumerate(data.features):
        known = ~np.isnan(data.x[:, index])
        values, places = np.unique(data.x[known, index].astype(np.float64), return_inverse=True)
        if not len(values):
            continue
        cells = places * count + data.y[known]
        passing = np.bincount(cells, weights[known], len(values) * count).reshape(-1, count)
        present = passing.sum(axis=0)
        if feature.categories is None:
            passing = passing.cumsum(axis=0)
            with np.errstate(invalid="ignore"):
                values[:-1] = np.nan_to_num((values[:-1] + values[1:]) / 2)
        failing, absent = present - passing, totals - present
        right = passing.max(axis=1) + failing.max(axis=1) + absent.max()
        at = right.argmax()
        if right[at] > most:
            unread = fallback if known.all() else int(absent.argmax())
            classes = (int(passing[at].argmax()), int(failing[at].argmax()), unread)
            best, most = Threshold(index, float(values[at]), classes), right[at]
    return best
