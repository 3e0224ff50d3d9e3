"""The ramps that the scan tries on each axis, packed into arrays for its kernels.

Coarse ramps run between any two of a few evenly spaced knots, and may pair up into bands. Fine
ramps are a few bins wide, and find sharp thresholds.
"""

import math
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fuzzc.model.reference import Floats
from fuzzc.training.refinement.axes import Axis
from fuzzc.training.refinement.vocabulary import Vocabulary
from fuzzc.training.simd import QUAD

ALWAYS, NEVER = 0, 1
"""The first two ramps of each axis, which stand for an open side."""
_FINE_WIDTHS = (1, 4, 16)
"""In bins. Each is tried at every half of itself; the gradient then finds what lies between."""


class Grid(NamedTuple):
    bins: NDArray[np.uint32]
    """[rows, axes]: where each reading's bin is among the sums."""
    bin_starts: NDArray[np.intp]
    ramp_starts: NDArray[np.intp]
    kinds: NDArray[np.intp]
    """[axes, (coarse ramps or -1 for categories, whether a missing reading may be a sign)]"""
    points: Floats
    """[bins, (edge, centre, mass, the least mass that a set may tell apart)]"""
    ramps: NDArray[np.intp]
    """[ramps, (first edge, last edge)]"""
    ramp_stats: Floats
    """[ramps, (price, mean degree)]"""

    def ends(self, axis: int, ramp: int) -> tuple[float, float]:
        """The readings between which a ramp rises."""
        if ramp in (ALWAYS, NEVER):
            return (-math.inf, -math.inf) if ramp == ALWAYS else (math.inf, math.inf)
        start, at = self.bin_starts.item(axis), self.ramp_starts.item(axis) + ramp
        first, last = start + self.ramps.item(at, 0), start + self.ramps.item(at, 1)
        return self.points.item(first, 0), self.points.item(last, 0)


def grid_of(axes: list[Axis], vocabulary: Vocabulary, knots: int, rows: int) -> Grid:
    bin_starts = np.cumsum([0, *(len(axis.mass) + 1 for axis in axes)])
    bins, points = np.zeros((rows, len(axes)), np.uint32), np.zeros((bin_starts[-1], 4))
    kinds, ramps, stats = np.empty((len(axes), 2), np.intp), [], []
    for index, (axis, start) in enumerate(zip(axes, bin_starts, strict=False)):
        bins[: len(axis.bins), index] = (start + axis.bins) * QUAD
        own = points[start : start + len(axis.mass)]
        own[: len(axis.edges), 0], own[:, 1], own[:, 2] = axis.edges, axis.centres, axis.mass
        own[:, 3] = axis.least_mass
        coarse = list(combinations(coarse_knots(axis, knots), 2)) if axis.numeric else []
        fine = _fine_ramps(len(axis.edges)) if axis.numeric else []
        pairs = np.array([*dict.fromkeys([*coarse, *fine])], np.intp).reshape(-1, 2)
        low, high = axis.edges[pairs.T][:, :, None]
        means = (((axis.centres - low) / (high - low)).clip(0, 1) * axis.mass).sum(axis=1)
        prices = vocabulary.steepness_price(np.diff(axis.positions[pairs])[:, 0])
        ramps.append(np.vstack([[0, 0], [0, 0], pairs]))
        stats.append(np.vstack([[0, 1], [0, 0], np.column_stack([prices, means])]))
        kinds[index] = 2 + len(coarse) if axis.numeric else -1, axis.missing_is_informative
    ramp_starts = np.cumsum([0, *map(len, ramps)])
    empty = [np.empty((0, 2), np.intp)]
    return Grid(
        bins,
        bin_starts,
        ramp_starts,
        kinds,
        points,
        np.vstack(empty + ramps),
        np.vstack([np.empty((0, 2)), *stats]),
    )


def coarse_knots(axis: Axis, count: int) -> list[int]:
    """The edges nearest to even positions, a little inside the ends, where outliers lie."""
    wanted = np.linspace(0.002, 0.998, count)
    return sorted(set(abs(axis.positions - wanted[:, None]).argmin(axis=1).tolist()))


@cache
def _fine_ramps(edges: int) -> list[tuple[int, int]]:
    widths = [width for width in _FINE_WIDTHS if width == 1 or 6 * width < edges]
    return [(at, at + w) for w in widths for at in range(0, edges - w, max(1, w // 2))]
