"""Record each numeric feature's training range, and the scale of its int16 codes.

The range is what the status flag for readings out of range compares with. The scale is a step and
an offset. Whole numbers that fit int16 are their own codes. Other readings are spread over the
codes, with far outliers left to saturate unless a rule needs to tell them apart.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from fuzzc.model.dataset import Dataset
from fuzzc.model.numbers import shortest, to_breakpoint
from fuzzc.model.scales import LARGEST_CODE, scale_for
from fuzzc.model.types import Feature, Interval, Model, Scale

_BULK_ROWS = 20_000
_OUTLIER_SPANS = 8


def with_ranges(data: Dataset) -> Dataset:
    """Fill in what the features of `distinct_rows` do not declare."""
    finite = np.isfinite(data.x)
    lows = data.x.min(axis=0, where=finite, initial=np.inf).tolist()
    highs = data.x.max(axis=0, where=finite, initial=-np.inf).tolist()
    ranked = np.sort(np.where(finite[:_BULK_ROWS], data.x[:_BULK_ROWS], np.nan).T)
    counts = finite[:_BULK_ROWS].sum(axis=0).tolist()

    def complete(index: int, feature: Feature) -> Feature:
        if feature.categories is not None or lows[index] > highs[index]:
            return feature
        seen = Interval(lows[index], highs[index])
        bulk = ranked[index, : counts[index]]
        if not feature.scale and _fits_int16(data.x[:, index], bulk, feature.range or seen):
            return replace(feature, range=feature.range or seen, scale=Scale(1.0))
        coded = feature.range or _without_far_outliers(bulk, seen)
        scale = feature.scale or scale_for(Interval(*map(to_breakpoint, coded)), _common(bulk))
        return replace(feature, range=feature.range or seen, scale=scale)

    return replace(data, features=tuple(complete(*pair) for pair in enumerate(data.features)))


def with_scales_past_breakpoints(model: Model, declared: Sequence[Feature]) -> Model:
    """Widen each scale that was not declared, if its rules tell apart readings that saturate it."""

    def widened(feature: Feature, given: Feature) -> Feature:
        if given.scale or feature.scale is None or feature.range is None:
            return feature
        step, offset = feature.scale
        points = [p for term in feature.terms for p in term.lower if math.isfinite(p)]
        if all(abs(point - offset) <= LARGEST_CODE * step for point in points):
            return feature
        return replace(feature, scale=scale_for(Interval(*map(to_breakpoint, feature.range))))

    return replace(model, features=tuple(map(widened, model.features, declared)))


def _fits_int16(column: NDArray[np.float32], bulk: NDArray[np.float32], ends: Interval) -> bool:
    """Whether a driver's whole numbers can serve as codes just as they are."""
    if max(-ends.lower, ends.upper) > LARGEST_CODE or (bulk != bulk.round()).any():
        return False
    return bool(np.array_equal(column, column.round(), equal_nan=True))


def _common(ranked: NDArray[np.float32]) -> float | None:
    """A reading that a tenth of the rows share, if there is one."""
    deciles = ranked[:: 1 + len(ranked) // 10].tolist()
    return next((shortest(low) for low, high in pairwise(deciles) if low == high), None)


def _without_far_outliers(ranked: NDArray[np.float32], seen: Interval) -> Interval:
    """A few wild readings should saturate, rather than squeeze all others into one code."""
    skip = 1 + len(ranked) // 100
    if len(ranked) <= 10:
        return seen
    low, high = float(ranked[skip]), float(ranked[-1 - skip])
    reach = _OUTLIER_SPANS * (high - low) or np.inf
    return Interval(max(seen.lower, low - reach), min(seen.upper, high + reach))
