"""Cover each feature with fuzzy labels, and compute every label's degree on every row.

A numeric feature gets evenly spaced triangles. Each has a lower and a wider upper membership
function, so its degree is an interval. A category gets a crisp label.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fuzzc.model.dataset import Dataset
from fuzzc.model.numbers import LARGEST_BREAKPOINT, SMALLEST_BREAKPOINT, shortest, to_breakpoint
from fuzzc.model.types import Feature, NumericTerm, Term, Trapezoid
from fuzzc.training.settings import Settings
from fuzzc.training.simd import aligned_zeros, padded
from fuzzc.training.terms import value_set

_NAMES = {
    2: ("low", "high"),
    3: ("low", "medium", "high"),
    4: ("very low", "low", "high", "very high"),
    5: ("very low", "low", "medium", "high", "very high"),
    7: ("very low", "low", "fairly low", "medium", "fairly high", "high", "very high"),
}


class Triangle(NamedTuple):
    """One label. A category's is a triangle over its code that reaches no other code."""

    feature: int
    name: str
    peak: float
    lower: tuple[float, float]
    upper: tuple[float, float]
    """The feet of each bound; an infinite one marks a shoulder."""


@dataclass(frozen=True)
class Degrees:
    """Every label's degree on every row. Each class's rows fill whole vectors, side by side."""

    bounds: NDArray[np.float32]
    """[(lower, upper), labels + 1, rows]; the extra label is "do not care"."""
    missing: NDArray[np.bool_]
    """[features, rows]"""
    feature_of: NDArray[np.intp]
    weights: NDArray[np.float32]
    """Sum to 1; 0 for the rows that only fill a vector."""
    starts: NDArray[np.intp]
    """Where each class's rows begin, and where the last ends."""

    @property
    def do_not_care(self) -> int:
        return len(self.feature_of)


def partition(data: Dataset, settings: Settings) -> list[Triangle]:
    whole = ((data.x == np.floor(data.x)) | np.isnan(data.x)).all(axis=0)
    labels = []
    for index, feature in enumerate(data.features):
        if feature.categories is not None:
            labels += _category_labels(data, index, settings.min_support)
        elif feature.range is not None:
            labels += _numeric_labels(index, feature, bool(whole[index]), settings)
    return labels


def _category_labels(data: Dataset, index: int, min_support: float) -> list[Triangle]:
    """Only categories that could be frequent in some class, which bounds their number."""
    known = ~np.isnan(data.x[:, index])
    codes = data.x[known, index].astype(np.intp)
    shares = np.bincount(codes, (data.row_weights / data.class_totals[data.y])[known])
    if np.count_nonzero(shares) < 2:
        return []
    common = np.flatnonzero((shares > 0) & (shares >= min_support * known.mean() / 2)).tolist()
    return [Triangle(index, "", c, (c - 1, c + 1), (c - 1, c + 1)) for c in common]


def _numeric_labels(
    index: int, feature: Feature, whole: bool, settings: Settings
) -> list[Triangle]:
    assert feature.range is not None
    low, high = (shortest(to_breakpoint(end)) for end in feature.range)
    one_a_value = whole and high - low < settings.labels and low % 1 == high % 1 == 0
    count = int(high - low) + 1 if one_a_value else settings.labels
    if low == high:
        return []
    step = (high - low) / (count - 1)
    reach = step * (1 + 2 * settings.width)
    centres = low + step * np.arange(count)
    points = np.stack([centres, centres - reach, centres + reach])
    points = points.clip(-LARGEST_BREAKPOINT, LARGEST_BREAKPOINT).astype(np.float32)
    # What should be zero can come out of the sums above as a speck of rounding.
    points[abs(points) < max(SMALLEST_BREAKPOINT, 1e-12 * step)] = 0
    peaks, lefts, rights = points.tolist()
    if len(set(peaks)) < count:
        return []  # the range is a few float32 steps wide
    if one_a_value:
        names = [f"about {peak:.0f}" for peak in peaks]
        names[0], names[-1] = f"at most {low:.0f}", f"at least {high:.0f}"
    else:
        names = list(_NAMES.get(count) or (f"level {i + 1} of {count}" for i in range(count)))
    feet = [-math.inf, *peaks, math.inf]
    return [
        Triangle(
            index,
            names[i],
            peaks[i],
            (feet[i], feet[i + 2]),
            (min(lefts[i], feet[i]), max(rights[i], feet[i + 2])),
        )
        for i in range(count)
    ]


def as_term(label: Triangle, feature: Feature) -> Term:
    if feature.categories is not None:
        return value_set(feature.categories, {int(label.peak)})

    def shape(left: float, right: float) -> Trapezoid:
        b, c = (foot if math.isinf(foot) else label.peak for foot in (left, right))
        return Trapezoid(left, b, c, right)

    return NumericTerm(label.name, shape(*label.lower), shape(*label.upper))


def degrees_of(labels: list[Triangle], data: Dataset) -> Degrees:
    """A missing reading takes each label's mean degree, as it will in a prediction."""
    counts = np.bincount(data.y, minlength=len(data.classes))
    starts = np.cumsum([0, *map(padded, counts.tolist())])
    order = np.argsort(data.y, kind="stable")
    places = np.arange(len(order)) + (starts[:-1] - (np.cumsum(counts) - counts))[data.y[order]]
    x = np.zeros((len(data.features), starts[-1]), np.float32)
    x[:, places] = data.x[order].T.clip(-LARGEST_BREAKPOINT, LARGEST_BREAKPOINT)
    weights = aligned_zeros(starts[-1])
    weights[places] = data.row_weights[order] / data.row_weights.sum()

    feature_of = np.array([label.feature for label in labels], dtype=np.intp)
    points = np.array([(t.peak, *t.lower, *t.upper) for t in labels], np.float32).reshape(-1, 5)
    peak, *feet = points.T[:, :, None]
    readings, missing = x[feature_of], np.isnan(x)
    bounds = aligned_zeros(2, len(labels) + 1, starts[-1])
    bounds[:, -1] = 1
    for bound, left, right in zip(bounds[:, :-1], feet[::2], feet[1::2], strict=True):
        with np.errstate(
            invalid="ignore", over="ignore"
        ):  # a shoulder's side is NaN: fmin skips it
            sides = (readings - left) / (peak - left), (right - readings) / (right - peak)
        np.fmin(*sides, out=bound).clip(0, 1, out=bound)
        for label in np.flatnonzero(missing[feature_of].any(axis=1)):
            absent = missing[feature_of[label]]
            present = weights[~absent].sum() or 1
            bound[label, absent] = (bound[label] * weights)[~absent].sum() / present
    return Degrees(bounds, missing, feature_of, weights, starts)
