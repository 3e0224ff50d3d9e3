"""Put one feature's readings in histogram bins. The result is called its axis.

A numeric axis has a scale of positions from 0 to 1, which is a blend of value and rank, so that
neither skew nor outliers waste it. Breakpoints move along that scale. The bins' edges lie at even
positions, and also on each side of every clear change of class, which a χ² test finds. A category
axis has a bin for each category with enough rows, and one for the rest. The last bin is "missing".
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fuzzc.model.dataset import Dataset
from fuzzc.model.numbers import LARGEST_BREAKPOINT, SMALLEST_BREAKPOINT
from fuzzc.model.reference import Floats
from fuzzc.training.kernels import kernel

_RANK_SHARE = 0.3
"""Of a position. More follows skewed readings; less keeps ramps natural in the user's units."""
_LOGARITHMIC_FROM = 10
"""The ratio of the quartiles from which positive readings are spaced by their logarithms."""
_RARE = 0.05
"""A class counts as at least this share of the ranks, so that the tail where it lies gets edges."""
_TAIL = 0.005
"""The share of the rows at each end that may be outliers."""
_OUTLIER_SPANS = 2
"""How far past the other edges the outermost may lie, in multiples of their span."""
_MOST_CHANGE_POINTS = 64
_LEAST_ROWS = 4
_MORE_ROWS_AMONG_IDS = 20
"""Where many values occur once, those that recur a few times are individuals too."""


@dataclass(frozen=True, eq=False)
class Axis:
    numeric: bool
    edges: Floats
    """The reading at the top of each bin, or the code of each category that has its own."""
    positions: Floats
    """Of the edges."""
    bins: NDArray[np.intp]
    """Of the rows."""
    centres: Floats
    """The mean reading in each bin but the last."""
    mass: Floats
    """The share of the known readings in each bin but the last."""
    has_missing: bool
    missing_is_informative: bool
    """Whether the rows without a reading differ in their classes from the rest."""
    distinct: Floats
    """The known readings, in order."""
    least_mass: float
    """Categories with a smaller share of the rows than this are a few individuals."""

    @property
    def varies(self) -> bool:
        return int(np.count_nonzero(self.mass)) + self.missing_is_informative > 1

    def between(self, low: float, high: float) -> Floats:
        """The distinct readings strictly between these two."""
        distinct = self.distinct
        return distinct[distinct.searchsorted(low, "right") : distinct.searchsorted(high)]

    def position_of(self, readings: Any) -> Floats:
        return np.asarray(np.interp(readings, self.edges, self.positions))


def axis_of(data: Dataset, feature: int, steps: int) -> Axis:
    column = readings(data.x[:, feature])
    known = ~np.isnan(column)
    values, weights = column[known], data.row_weights[known]
    numeric = data.features[feature].categories is None
    least_mass = 0.0
    if not len(values):
        edges, positions, known_bins = np.zeros(1), np.zeros(1), values.astype(np.intp)
    elif numeric:
        edges, positions = _edges(values, weights, data.y[known], steps)
        values = values.clip(edges[0], edges[-1])
        known_bins = np.searchsorted(edges, values)
    else:
        edges, known_bins, least_mass = _common_categories(values.astype(np.intp), weights)
        positions = np.zeros(len(edges))
    count = len(edges) + (not numeric)
    mass = np.bincount(known_bins, weights, count)
    centres = np.bincount(known_bins, weights * values, count) / np.where(mass > 0, mass, 1)
    bins = np.full(len(column), count)
    bins[known] = known_bins
    # A column of one mark and blanks has nothing else to tell.
    informative = (
        known.any()
        and not known.all()
        and (np.count_nonzero(mass) == 1 or _classes_differ(data, known))
    )
    return Axis(
        numeric,
        edges,
        positions,
        bins,
        centres,
        mass / (mass.sum() or 1),
        not known.all(),
        bool(informative),
        np.unique(values),
        least_mass,
    )


def _classes_differ(data: Dataset, known: NDArray[np.bool_]) -> bool:
    """Pearson's χ² test, at about three standard deviations."""
    totals = data.class_totals
    observed = np.bincount(data.y, data.row_weights * known, len(totals))[totals > 0]
    totals, share = totals[totals > 0], observed.sum() / totals.sum()
    chi_squared = ((observed - share * totals) ** 2 / totals).sum() / (share * (1 - share) + 1e-300)
    degrees_of_freedom = len(totals) - 1
    return bool(chi_squared > degrees_of_freedom + 3 * math.sqrt(2 * degrees_of_freedom) + 2)


def readings(x: NDArray[np.float32]) -> Floats:
    """Within what a breakpoint may be."""
    values = x.astype(np.float64).clip(-LARGEST_BREAKPOINT, LARGEST_BREAKPOINT)
    return np.where(abs(values) < SMALLEST_BREAKPOINT, 0, values)


def _edges(
    values: Floats, weights: Floats, y: NDArray[np.intp], steps: int
) -> tuple[Floats, Floats]:
    order = np.argsort(values, kind="stable")
    values, weights, y = values[order], weights[order], y[order]
    groups = np.cumsum(np.diff(values, prepend=values[0]) > 0, dtype=np.intp)
    distinct = values[np.flatnonzero(np.diff(groups, prepend=-1))]
    if len(distinct) == 1:
        return distinct, np.zeros(1)
    positions = _positions(distinct, groups, weights, y)
    chosen = np.ones(len(distinct), dtype=bool)
    if len(distinct) > steps:
        above = np.searchsorted(positions, np.linspace(positions[0], positions[-1], steps)[1:-1])
        even = np.linspace(positions[0], positions[-1], steps)[1:-1]
        nearer_below = even - positions[above - 1] < positions[above] - even
        cuts = _change_points(groups, weights, y)
        chosen[1:-1] = False
        chosen[np.concatenate([above - nearer_below, cuts, cuts + 1])] = True
        chosen[
            np.searchsorted(positions, np.array([_TAIL, 1 - _TAIL]) * _RANK_SHARE).clip(
                0, len(positions) - 1
            )
        ] = True
    edges = distinct[chosen]
    if len(distinct) > steps:  # a ramp out to one wild reading would be flat on all others
        reach = _OUTLIER_SPANS * (edges[-2] - edges[1]) or math.inf
        edges = (
            edges.clip(edges[1] - reach, edges[-2] + reach).astype(np.float32).astype(np.float64)
        )
    return edges, (positions[chosen] - positions[0]) / (positions[-1] - positions[0])


def _positions(
    distinct: Floats, groups: NDArray[np.intp], weights: Floats, y: NDArray[np.intp]
) -> Floats:
    # The root keeps one very common reading, such as 0, from claiming most of the ranks.
    masses = weights / np.sqrt(np.bincount(groups, weights))[groups]
    masses *= np.maximum(1, _RARE * masses.sum() / np.bincount(y, masses)[y])
    mass = np.bincount(groups, masses)
    ranks = (np.cumsum(mass) - mass / 2) / mass.sum()
    low, first, third, high = np.interp([_TAIL, 0.25, 0.75, 1 - _TAIL], ranks, distinct)
    if low > 0 and third > _LOGARITHMIC_FROM * first:
        distinct = np.log(np.maximum(distinct, low))
        low, first, third, high = np.log([low, first, third, high])
    low, high = max(low, first - 3 * (third - first)), min(high, third + 3 * (third - first))
    by_value = ((distinct - low) / (high - low or 1)).clip(0, 1)
    return np.asarray(_RANK_SHARE * ranks + (1 - _RANK_SHARE) * by_value)


def _change_points(
    groups: NDArray[np.intp], weights: Floats, y: NDArray[np.intp]
) -> NDArray[np.intp]:
    """The distinct readings after which the classes change, by binary segmentation."""
    classes, total = int(y.max()) + 1, max(float(weights.sum()), 2.0)
    bounds, work = np.zeros((2 * _MOST_CHANGE_POINTS + 1, 2), np.intp), np.zeros((2, classes))
    bounds[0, 1] = len(y)
    found = _segment(groups, weights, y, 3 * math.log(total) + 2 * classes, bounds, work)
    return groups[bounds[1:found:2, 1] - 1]


@kernel
def _segment(groups: Any, weights: Any, y: Any, critical: float, bounds: Any, work: Any) -> int:
    """Split each stretch of sorted rows where Pearson's χ² is largest, if it is significant."""
    totals, left = work[0], work[1]
    done, found = 0, 1
    while done < found < len(bounds):
        start, stop = bounds[done, 0], bounds[done, 1]
        done += 1
        for label in range(len(totals)):
            totals[label] = left[label] = 0
        whole = below = squares = 0.0
        for row in range(start, stop):
            totals[y[row]] += weights[row]
            whole += weights[row]
        best, cut = critical, 0
        for row in range(start, stop - 1):
            label, weight = y[row], weights[row]
            squares += weight * (2 * left[label] + weight) / totals[label]
            left[label] += weight
            below += weight
            above = whole - below
            if groups[row] != groups[row + 1] and min(below, above) >= _LEAST_ROWS:
                chi_squared = whole * (whole * squares - below * below) / (below * above)
                if chi_squared > best:
                    best, cut = chi_squared, row + 1
        if cut:
            bounds[found, 0], bounds[found, 1] = start, cut
            bounds[found + 1, 0], bounds[found + 1, 1] = cut, stop
            found += 2
    return found


def _common_categories(
    codes: NDArray[np.intp], weights: Floats
) -> tuple[Floats, NDArray[np.intp], float]:
    totals, rows = np.bincount(codes, weights), np.bincount(codes)
    unit = min(1.0, float(np.median(weights)))
    counts = np.maximum(rows, totals / unit)
    singletons = np.count_nonzero((rows == 1) & (counts < 2)) / counts.sum()
    least = min(_LEAST_ROWS + _MORE_ROWS_AMONG_IDS * singletons, counts.sum() / 10)
    common = np.flatnonzero(counts >= least)
    bin_of = np.full(len(totals), len(common))
    bin_of[common] = np.arange(len(common))
    return common.astype(np.float64), bin_of[codes], 0.999 * least / counts.sum()
