"""Mine one class's candidate rules, as FARC-HD does.

This is Apriori with fuzzy support. A conjunction's support is its summed degree over the class's
rows, and its confidence is the class's share of its summed degree over all rows. Two frequent
conjunctions that differ only in their last label are joined into a longer one, unless they are
already confident enough.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fuzzc.training.algebra import dot
from fuzzc.training.ivturs.partitions import Degrees
from fuzzc.training.kernels import kernel
from fuzzc.training.settings import Settings
from fuzzc.training.simd import LANES, aligned_zeros, load, store

USUAL_DEPTH = 3
"""Candidates are padded to at least this many labels, so that loops can be unrolled."""
_LEAST_CONFIDENCE = 0.4
_MOST_JOINS = 2_000_000
_MOST_JOINED_CELLS = 8e9
_ROUNDING = 1e-6


class Conjunctions(NamedTuple):
    labels: NDArray[np.int32]
    """[conjunctions, length], in rising order within each and between them."""
    support: NDArray[np.float32]
    """The summed lower degree over the class's rows."""
    confidence: NDArray[np.float32]

    def take(self, chosen: NDArray[Any] | slice) -> "Conjunctions":
        return Conjunctions(self.labels[chosen], self.support[chosen], self.confidence[chosen])


def mine(degrees: Degrees, then: int, settings: Settings) -> tuple[Conjunctions, bool]:
    """The candidates, padded with "do not care", and whether the search had to be bounded."""
    lower, weights = degrees.bounds[0], degrees.weights
    start, stop = degrees.starts[then : then + 2]
    share = weights[start:stop].sum()
    least = max(settings.min_support * share * (1 - _ROUNDING), 1e-30)
    support = np.einsum("lr,r->l", lower[:-1, start:stop], weights[start:stop])
    frequent = np.flatnonzero(support >= least)
    confidence = support[frequent] / np.einsum("lr,r->l", lower, weights)[frequent]
    level = Conjunctions(frequent.astype(np.int32)[:, None], support[frequent], confidence)

    budget = min(_MOST_JOINS, int(_MOST_JOINED_CELLS / len(weights)))
    budget = budget * 4 // max(4, len(degrees.starts) - 1)
    found, bounded = [level], False
    for _ in range(1, settings.depth):
        parents = level.take(level.confidence <= settings.confidence + _ROUNDING)
        while (joins := _join_counts(parents.labels)).sum() > budget:
            promise = parents.support * (parents.confidence - share)
            parents = parents.take(
                np.sort(np.argsort(-promise, kind="stable")[: len(joins) * 3 // 4])
            )
            bounded = True
        room = int(joins.sum())
        level = Conjunctions(
            np.empty((room, parents.labels.shape[1] + 1), np.int32),
            *np.empty((2, room), np.float32),
        )
        scratch = aligned_zeros(len(weights))
        count = _join(
            lower,
            weights,
            start,
            stop,
            degrees.feature_of,
            parents.labels,
            joins,
            least,
            scratch,
            *level,
        )
        level = level.take(slice(count))
        found.append(level)
    return _candidates(found, degrees.do_not_care), bounded


def _join_counts(labels: NDArray[np.int32]) -> NDArray[np.intp]:
    """For each conjunction, how many of those after it share all but its last label."""
    last_of_run = np.ones(len(labels), dtype=bool)
    last_of_run[:-1] = (labels[1:, :-1] != labels[:-1, :-1]).any(axis=1)
    ends, places = np.flatnonzero(last_of_run), np.arange(len(labels))
    return ends[np.searchsorted(ends, places)] - places


def _candidates(levels: list[Conjunctions], do_not_care: int) -> Conjunctions:
    levels = [level.take(level.confidence > _LEAST_CONFIDENCE + _ROUNDING) for level in levels]
    support = np.concatenate([level.support for level in levels])
    labels = np.full((len(support), max(USUAL_DEPTH, len(levels))), do_not_care, np.int32)
    start = 0
    for length, level in enumerate(levels, 1):
        labels[start : start + len(level.labels), :length] = level.labels
        start += len(level.labels)
    return Conjunctions(labels, support, np.concatenate([level.confidence for level in levels]))


@kernel
def _join(
    lower: Any,
    weights: Any,
    start: int,
    stop: int,
    feature_of: Any,
    parents: Any,
    joins: Any,
    least: float,
    scratch: Any,
    labels: Any,
    supports: Any,
    confidences: Any,
) -> int:
    count, length, rows = 0, parents.shape[1], len(weights)
    for first in range(len(parents)):
        if joins[first] == 0:
            continue
        for row in range(0, rows, LANES):
            product = load(weights, row)
            for place in range(length):
                product *= load(lower, parents[first, place] * rows + row)
            store(scratch, row, product)
        for second in range(first + 1, first + 1 + joins[first]):
            label = parents[second, length - 1]
            if feature_of[label] == feature_of[parents[first, length - 1]]:
                continue
            base = label * rows
            support = dot(lower, base + start, scratch, start, stop - start)
            if support >= least:
                others = dot(lower, base, scratch, 0, start)
                others += dot(lower, base + stop, scratch, stop, rows - stop)
                for place in range(length):
                    labels[count, place] = parents[first, place]
                labels[count, length] = label
                supports[count] = support
                confidences[count] = support / (support + others)
                count += 1
    return count
