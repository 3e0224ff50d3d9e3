"""Choose a class's rules from its candidates, by weighted covering.

The candidate with the best weighted relative accuracy is taken, the rows that it covers lose
weight, and this repeats until no candidate covers a row that has weight left. A candidate's score
can only fall, so its last score is an upper bound that spares most of the rescoring.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fuzzc.training.ivturs.mining import USUAL_DEPTH, Conjunctions
from fuzzc.training.ivturs.partitions import Degrees
from fuzzc.training.kernels import kernel, subroutine
from fuzzc.training.simd import LANES, aligned_zeros, if_above, load, splat, store, total


class RuleBase(NamedTuple):
    labels: NDArray[np.int32]
    """[rules, depth], padded with "do not care"."""
    then: NDArray[np.intp]
    weights: NDArray[np.float64]
    """[rules, (lower, upper)]"""


def screen(degrees: Degrees, then: int, candidates: Conjunctions, kt: int) -> RuleBase:
    start, stop = degrees.starts[then : then + 2]
    chosen = np.empty(len(candidates.labels), np.intp)
    upper_confidence = np.full(len(chosen), -1, np.float32)
    upper_bounds = candidates.support * candidates.confidence
    current, covered = aligned_zeros(2, len(degrees.weights))
    current[:] = degrees.weights
    count = _screen(
        degrees.bounds[0],
        degrees.bounds[1],
        degrees.weights,
        start,
        stop,
        candidates.labels,
        candidates.confidence,
        upper_confidence,
        upper_bounds,
        kt,
        current,
        covered,
        chosen,
    )
    chosen = chosen[:count]
    weights = np.column_stack([candidates.confidence[chosen], upper_confidence[chosen]])
    weights = np.sort(weights.astype(np.float64).clip(0, 1).round(5))
    return RuleBase(candidates.labels[chosen], np.full(count, then), weights)


@subroutine
def _conjoin(degrees: Any, labels: Any, index: int, row: int) -> Any:
    """A conjunction's degrees on a vector of rows."""
    rows = degrees.shape[1]
    product = load(degrees, labels[index, 0] * rows + row)
    product *= load(degrees, labels[index, 1] * rows + row)
    product *= load(degrees, labels[index, 2] * rows + row)
    for place in range(USUAL_DEPTH, labels.shape[1]):
        product *= load(degrees, labels[index, place] * rows + row)
    return product


@subroutine
def _summed(degrees: Any, labels: Any, index: int, weights: Any, start: int, stop: int) -> Any:
    sums, other = splat(0.0), splat(0.0)
    for row in range(start, stop, LANES):
        sums, other = other, sums + _conjoin(degrees, labels, index, row) * load(weights, row)
    return total(sums + other)


@kernel
def _screen(
    lower: Any,
    upper: Any,
    weights: Any,
    start: int,
    stop: int,
    labels: Any,
    confidence: Any,
    upper_confidence: Any,
    upper_bounds: Any,
    kt: int,
    current: Any,
    covered: Any,
    chosen: Any,
) -> int:
    """Write the indexes of the chosen candidates to `chosen`, and return their number.

    The paper also divides each quality by the class's weight, which changes no choice.
    """
    first, rows, share = start - start, len(weights), 0.0
    for row in range(start, stop):
        share += weights[row]
    count = 0
    while True:
        best, best_quality, needed = -1, -np.inf, 0.0
        for index in range(len(labels)):
            if upper_bounds[index] <= needed:
                continue
            own = _summed(lower, labels, index, current, start, stop)
            upper_bounds[index] = own * confidence[index]
            if upper_bounds[index] <= needed:
                continue
            others = _summed(lower, labels, index, current, first, start)
            precision = own / (own + others + _summed(lower, labels, index, current, stop, rows))
            if upper_bounds[index] * (precision - share) <= best_quality and precision > share:
                continue
            if upper_confidence[index] < 0:
                everywhere = _summed(upper, labels, index, weights, first, rows)
                inside = _summed(upper, labels, index, weights, start, stop)
                upper_confidence[index] = inside / everywhere
            quality = own * min(confidence[index], upper_confidence[index]) * (precision - share)
            if quality > best_quality:
                best, best_quality, needed = index, quality, max(0.0, quality / (1 - share))
        if best < 0:
            return count
        chosen[count] = best
        upper_bounds[best] = 0
        count += 1
        for row in range(0, rows, LANES):
            fires = if_above(_conjoin(lower, labels, best, row), 0.0, 1.0, 0.0)
            times = load(covered, row) + fires
            store(covered, row, times)
            store(current, row, if_above(kt, times, load(weights, row) / (times + 1.0), 0.0))
