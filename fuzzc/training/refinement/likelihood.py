"""The multinomial log loss of a set of votes, with its gradient and Hessian.

Votes are kept in the order of their classes. With many votes and classes, the Hessian leaves out
how classes interact, which makes it block diagonal and spares most of its cost.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fuzzc.training.algebra import dot, invert
from fuzzc.training.kernels import kernel
from fuzzc.training.simd import LANES, exp2, load, log2, maximum, splat, store, total

BLOCK = 512
"""Rows are taken in blocks, which stay in cache and keep float32 sums short."""
_HESSIAN_BLOCK = 128
_SATURATED = 2e-4
"""Rows whose probability of a class is this close to 0 or 1 add nothing to its Hessian."""
LOG2_E = math.log2(math.e)


class Targets(NamedTuple):
    shares: NDArray[np.float32]
    """[classes, rows]: how each row's weight is shared among the classes."""
    weights: NDArray[np.float32]


class Votes(NamedTuple):
    """Pairs of a row of activations and a class."""

    rule: NDArray[np.intp]
    then: NDArray[np.intp]
    starts: NDArray[np.intp]
    """Where each class's votes start, and where the last end."""


class State(NamedTuple):
    activations: NDArray[np.float32]
    """[1 + rules, rows]. The first row is all 1, for the intercepts."""
    probabilities: NDArray[np.float32]
    """[classes, rows]"""
    residuals: NDArray[np.float32]
    """[classes, rows]: weighted targets less probabilities, which is the negative gradient."""


class InverseHessian(NamedTuple):
    blocks: NDArray[np.intp]
    """[classes, (first, last + 1)]: the votes that those of a class interact with."""
    inverse: NDArray[np.float64]
    """[votes, widest block]: each vote's row of the inverse Hessian, within its block."""


def votes_of(present: NDArray[np.bool_]) -> Votes:
    """From a mask of [rules, classes]."""
    then, rule = np.nonzero(present.T)
    starts = np.searchsorted(then, np.arange(present.shape[1] + 1))
    return Votes(np.ascontiguousarray(rule), np.ascontiguousarray(then), starts)


@kernel
def log_loss(
    targets: Any, votes: Any, weights: Any, start: int, stop: int, state: Any, gradient: Any
) -> float:
    """The loss on these rows. Fills in their `state`, and adds to `gradient`."""
    activations, scores, residuals = state
    classes, count = scores.shape
    loss = 0.0
    for first in range(start, stop, BLOCK):
        last = min(stop, first + BLOCK)
        for label in range(classes):
            sink = label * count
            for row in range(first, last, LANES):
                store(scores, sink + row, splat(0.0))
            for vote in range(votes.starts[label], votes.starts[label + 1]):
                weight, source = splat(weights[vote] * LOG2_E), votes.rule[vote] * count
                for row in range(first, last, LANES):
                    store(
                        scores,
                        sink + row,
                        load(scores, sink + row) + weight * load(activations, source + row),
                    )
        bits = splat(0.0)
        for row in range(first, last, LANES):
            top, odds, weight = load(scores, row), splat(0.0), load(targets.weights, row)
            for at in range(row + count, classes * count, count):
                top = maximum(top, load(scores, at))
            for at in range(row, classes * count, count):
                logit = load(scores, at) - top
                bits -= logit * load(targets.shares, at)
                each = exp2(maximum(logit, -40.0))  # smaller ones would turn subnormal, and slow
                store(scores, at, each)
                odds += each
            bits += log2(odds) * weight
            share = 1.0 / odds
            for at in range(row, classes * count, count):
                probability = load(scores, at) * share
                store(scores, at, probability)
                store(residuals, at, load(targets.shares, at) - weight * probability)
        loss += total(bits) / LOG2_E
        for vote in range(len(votes.rule)):
            source, sink = votes.rule[vote] * count + first, votes.then[vote] * count + first
            gradient[vote] -= dot(activations, source, residuals, sink, last - first)
    return loss


def scratch_for(inverse_hessian: InverseHessian) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    rows = inverse_hessian.inverse.shape[1] + 6
    return np.empty(_HESSIAN_BLOCK // LANES, np.intp), np.zeros((rows, _HESSIAN_BLOCK), np.float32)


@kernel
def add_hessian(
    weights: Any,
    votes: Any,
    state: Any,
    blocks: Any,
    columns: Any,
    candidates: Any,
    triangular: bool,
    first_class: int,
    last_class: int,
    scratch: Any,
    out: Any,
    diagonal: Any,
) -> None:
    """Add up the Hessian between `candidates`, which are votes of `columns`, and the fitted votes.

    `out` is [candidates, widest block], and `diagonal` is each candidate's own. Only the rows on
    which a class is uncertain matter to it, so those are gathered first.
    """
    probabilities, count = state.probabilities, len(weights)
    rows, work = scratch
    for label in range(first_class, last_class):
        low, high = blocks[label, 0], blocks[label, 1]
        own, column_at = label * count, (len(work) - 1) * _HESSIAN_BLOCK
        row = 0 if candidates.starts[label] < candidates.starts[label + 1] else count
        while row < count:
            length = 0
            while row < count and length < _HESSIAN_BLOCK:
                p, weight = load(probabilities, own + row), load(weights, row)
                if total(weight * (p * (1.0 - p) - _SATURATED)) > 0:
                    rows[length // LANES] = row
                    length += LANES
                row += LANES
            for vote in range(low, high):
                source, other = votes.rule[vote] * count, votes.then[vote] * count
                same = np.float32(other == own)
                for at in range(0, length, LANES):
                    here = rows[at // LANES]
                    factor = load(weights, here) * load(probabilities, own + here)
                    factor *= same - load(probabilities, other + here)
                    store(
                        work,
                        (vote - low) * _HESSIAN_BLOCK + at,
                        factor * load(state.activations, source + here),
                    )
            for index in range(candidates.starts[label], candidates.starts[label + 1]):
                source, squares = candidates.rule[index] * count, splat(0.0)
                for at in range(0, length, LANES):
                    here = rows[at // LANES]
                    value, p = load(columns, source + here), load(probabilities, own + here)
                    store(work, column_at + at, value)
                    squares += value * value * load(weights, here) * p * (1.0 - p)
                square = total(squares)
                if square == 0:
                    continue
                diagonal[index] += square
                wanted = (index + 1 if triangular else high) - low
                for vote in range(0, wanted, 4):
                    a, b, c, d = splat(0.0), splat(0.0), splat(0.0), splat(0.0)
                    base = vote * _HESSIAN_BLOCK
                    for at in range(0, length, LANES):
                        value = load(work, column_at + at)
                        a += value * load(work, base + at)
                        b += value * load(work, base + _HESSIAN_BLOCK + at)
                        c += value * load(work, base + 2 * _HESSIAN_BLOCK + at)
                        d += value * load(work, base + 3 * _HESSIAN_BLOCK + at)
                    out[index, vote] += total(a)
                    out[index, vote + 1] += total(b)
                    out[index, vote + 2] += total(c)
                    out[index, vote + 3] += total(d)


@kernel
def invert_blocks(inverse_hessian: Any, extra: Any) -> None:
    """Turn the lower half of a Hessian, with `extra` on its diagonal, into its inverse."""
    blocks, matrix = inverse_hessian
    for label in range(len(blocks)):
        low, high = blocks[label, 0], blocks[label, 1]
        if label == 0 or low != blocks[label - 1, 0]:
            for vote in range(low, high):
                matrix[vote, vote - low] += extra[vote]
            invert(matrix[low:high])


@kernel
def project_out(
    inverse_hessian: Any, candidates: Any, cross_hessian: Any, replaced: Any, out: Any, work: Any
) -> None:
    """Regress each of the `candidates` on the fitted votes, as a Schur complement does.

    `out` is how much of its Hessian they explain, and how far the vote that it would replace falls
    for a unit of it.
    """
    blocks, inverse = inverse_hessian
    for index in range(len(candidates.then)):
        low, high = blocks[candidates.then[index], 0], blocks[candidates.then[index], 1]
        size = np.uintp(high - low)
        for column in range(size):
            work[column] = 0
        for row in range(size):
            factor, line = cross_hessian[index, row], inverse[low + np.intp(row)]
            for column in range(size):
                work[column] += factor * line[column]
        for column in range(size):
            out[0, index] += work[column] * cross_hessian[index, column]
        if replaced[index] >= 0:
            out[1, index] = work[replaced[index] - low]
