"""Fit the weights of votes by penalised multinomial likelihood, with Newton's method."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fuzzc.training.algebra import dot, invert
from fuzzc.training.kernels import kernel, subroutine
from fuzzc.training.simd import LANES, exp2, load, log2, maximum, splat, store, total

BLOCK = 512
"""Rows are taken in blocks, which stay in cache and keep float32 sums short."""
_LOG2_E = math.log2(math.e)


class Rows(NamedTuple):
    columns: NDArray[np.float32]
    """[slots, rows]: how strongly conjunctions fire."""
    targets: NDArray[np.float32]
    """[classes, rows]: how each row's weight is shared among the classes."""
    weights: NDArray[np.float32]
    apart: bool
    """Whether the Hessian leaves out how classes interact, which spares most of its cost."""


class Votes(NamedTuple):
    """Each class's base vote, then the rules. The last two fields are results."""

    slots: NDArray[np.intp]
    then: NDArray[np.intp]
    weights: NDArray[np.float64]
    chances: NDArray[np.float32]
    """[classes, rows]"""
    covariance: NDArray[np.float64]
    """Of the weights: the inverse of the loss's Hessian."""


@kernel
def newton(
    rows: Any, votes: Any, ridge: Any, bar: float, tolerance: float, scratch: Any, work: Any
) -> float:
    """Improve `votes.weights`. Returns the loss, or infinity once it clearly cannot pass `bar`."""
    weights, slope, step = votes.weights, work[0], work[1]
    best, length, promised = np.inf, 1.0, np.inf
    for _ in range(1000):
        loss = _loss_and_descent(rows, votes, ridge, slope)
        if not loss <= best + tolerance:
            length /= 2
            for vote in range(len(weights)):
                weights[vote] -= length * step[vote]
            continue
        if promised > 30 * tolerance:  # after a short step the last Hessian still serves
            _hessian(rows, votes, ridge, scratch)
            invert(votes.covariance)
        # Two classes that each correct the same rows alone would together go twice as far.
        best, length, promised = loss, 0.8 if rows.apart else 1.0, 0.0
        for vote in range(len(weights)):
            step[vote] = 0
            for other in range(len(weights)):
                step[vote] += votes.covariance[vote, other] * slope[other]
            promised += step[vote] * slope[vote] / 2
        if promised < tolerance:
            return loss - promised
        if loss - (6 if rows.apart else 3) * promised > bar:
            break
        for vote in range(len(weights)):
            weights[vote] += length * step[vote]
    return math.inf


@subroutine
def _loss_and_descent(rows: Any, votes: Any, ridge: Any, slope: Any) -> float:
    chances, loss = votes.chances, 0.0
    classes, count = chances.shape
    for vote in range(len(slope)):
        slope[vote] = -2 * ridge[vote] * votes.weights[vote]
        loss += ridge[vote] * votes.weights[vote] * votes.weights[vote]
    for start in range(0, count, BLOCK):
        stop = min(count, start + BLOCK)
        for vote in range(len(slope)):
            weight = splat(votes.weights[vote] * _LOG2_E)
            source, sink = votes.slots[vote] * count, votes.then[vote] * count
            for row in range(start, stop, LANES):
                before = load(chances, sink + row) if vote >= classes else splat(0.0)
                store(chances, sink + row, before + weight * load(rows.columns, source + row))
        bits = splat(0.0)
        for row in range(start, stop, LANES):
            top, odds = load(chances, row), splat(0.0)
            for label in range(1, classes):
                top = maximum(top, load(chances, label * count + row))
            for label in range(classes):
                logit = load(chances, label * count + row) - top
                bits -= logit * load(rows.targets, label * count + row)
                each = exp2(maximum(logit, -40.0))  # smaller ones would turn subnormal, and slow
                store(chances, label * count + row, each)
                odds += each
            bits += log2(odds) * load(rows.weights, row)
            share = 1.0 / odds
            for label in range(classes):
                store(chances, label * count + row, load(chances, label * count + row) * share)
        loss += total(bits) / _LOG2_E
        for vote in range(len(slope)):
            source, sink, sums = votes.slots[vote] * count, votes.then[vote] * count, splat(0.0)
            for row in range(start, stop, LANES):
                expected = load(rows.weights, row) * load(chances, sink + row)
                sums += (load(rows.targets, sink + row) - expected) * load(
                    rows.columns, source + row
                )
            slope[vote] += total(sums)
    return loss


@subroutine
def add_couplings(
    rows: Any, votes: Any, column: Any, then: int, start: int, upto: int, scratch: Any, out: Any
) -> None:
    """Add a block's share of the Hessian between a column that votes for `then` and some votes.

    Leaves in `scratch` how the column moves each class's chances.
    """
    classes, count = votes.chances.shape
    length = min(count - start, BLOCK)
    for at in range(0, length, LANES):
        row = start + at
        pull = load(column, row) * load(rows.weights, row) * load(votes.chances, then * count + row)
        for label in range(then if rows.apart else 0, then + 1 if rows.apart else classes):
            share = np.float32(label == then) - load(votes.chances, label * count + row)
            store(scratch, label * BLOCK + at, pull * share)
    for vote in range(upto):
        if votes.then[vote] == then or not rows.apart:
            source = votes.slots[vote] * count + start
            out[vote] += dot(rows.columns, source, scratch, votes.then[vote] * BLOCK, length)


@subroutine
def _hessian(rows: Any, votes: Any, ridge: Any, scratch: Any) -> None:
    hessian = votes.covariance
    for vote in range(len(hessian)):
        for other in range(vote):
            hessian[vote, other] = 0
        hessian[vote, vote] = 2 * ridge[vote]
    for start in range(0, len(rows.weights), BLOCK):
        for vote in range(len(hessian)):
            column = rows.columns[votes.slots[vote]]
            add_couplings(
                rows, votes, column, votes.then[vote], start, vote + 1, scratch, hessian[vote]
            )
