"""Find promising rules, and estimate what they would gain without fitting them.

Both steps take the loss as quadratic. `extensions` weighs every term at once but sees only the
base vote adapt; `estimate` takes a shortlist and lets every weight adapt.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fuzzc.model.reference import Floats
from fuzzc.training.algebra import dot
from fuzzc.training.kernels import kernel
from fuzzc.training.refinement.likelihood import BLOCK, add_couplings
from fuzzc.training.refinement.objective import Fit, Objective
from fuzzc.training.refinement.vocabulary import Terms, multiply
from fuzzc.training.simd import LANES, aligned_zeros, load, maximum, splat, store, total

# A row that lies t of the way between two knots adds to seven sums, one a lane: its pull p times
# (1 - t, t), its stiffness s times (1 - t, t), and its squared stiffness times ((1 - t)², t²,
# 2t(1 - t)). The first three rows are those polynomials; the rest pick each amount's lanes.
_BASIS = np.array(
    [
        [1, 0, 1, 0, 1, 0, 0, 0],
        [-1, 1, -1, 1, -2, 0, 2, 0],
        [0, 0, 0, 0, 1, 1, -2, 0],
        [1, 1, 0, 0, 0, 0, 0, 0],
        [0, 0, 1, 1, 0, 0, 0, 0],
        [0, 0, 0, 0, 1, 1, 1, 0],
    ],
    np.float32,
)


class Candidate(NamedTuple):
    """A rule as the conditions that it shares with others, and one more."""

    then: int
    prefix: Terms
    term: int
    terms: Terms


class Residuals(NamedTuple):
    """The loss's descent and curvature in one class's score, on each row."""

    then: int
    pulls: NDArray[np.float32]
    stiffness: NDArray[np.float32]


class Estimates(NamedTuple):
    descent: Floats
    curvature: Floats
    """Once all other weights adapt."""
    adaptation: Floats
    """[candidates, votes]: how far each weight would fall for a unit of the candidate's."""


def residuals(objective: Objective, fit: Fit, then: int) -> Residuals:
    chances = fit.votes.chances[then]
    expected = objective.rows.weights * chances
    return Residuals(then, objective.rows.targets[then] - expected, expected * (1 - chances))


def extensions(
    objective: Objective,
    prefix: Terms,
    left: Residuals,
    prices: NDArray[np.float32],
    features: int,
    runners_up: int,
) -> list[tuple[float, Candidate]]:
    """The best term of each of the best features, and the second best of the first few.

    Each comes with its gain less its price.
    """
    words, two_way = objective.vocabulary, objective.classes == 2
    leaders, gains = np.empty((len(words.glossaries), 2), np.intp), np.empty_like(prices)
    sums = np.zeros((words.packed.knot_starts[-1] + 1, LANES), np.float32)
    known = words.packed, words.column(prefix), left.pulls, left.stiffness, objective.ridge
    _scan(*known, two_way, prices, _BASIS, sums, gains, leaders)
    taken = [words.packed.glossary_of.item(term) for term in prefix]
    order = (-gains[leaders[:, 0]]).argsort(kind="stable")[: features + len(prefix)].tolist()
    order = [index for index in order if index not in taken][:features]
    terms = [leaders.item(i, 0) for i in order] + [leaders.item(i, 1) for i in order[:runners_up]]
    return [
        (gain, Candidate(left.then, prefix, term, tuple(sorted((*prefix, term)))))
        for term in terms
        if (gain := gains.item(term)) > -np.inf
    ]


def estimate(objective: Objective, fit: Fit, candidates: Sequence[Candidate]) -> Estimates:
    prefixes = objective.vocabulary.slots(candidate.prefix for candidate in candidates)
    votes = fit.votes._replace(slots=objective.slots(fit.rules))
    listed = np.array([(candidate.then, candidate.term) for candidate in candidates], np.intp)
    descent, curvature = np.zeros((2, len(candidates)))
    couplings = np.zeros((len(candidates), len(votes.slots)))
    packed, column = objective.vocabulary.packed, aligned_zeros(len(objective.rows.weights))
    scratch = objective.scratch
    _couple(
        packed,
        objective.rows,
        votes,
        prefixes,
        listed,
        column,
        scratch,
        descent,
        curvature,
        couplings,
    )
    adaptation = np.einsum("cv,vw->cw", couplings, votes.covariance)
    curvature = np.maximum(curvature - np.einsum("cv,cv->c", adaptation, couplings), 0)
    return Estimates(descent, curvature + 2 * objective.ridge, adaptation)


@kernel
def _scan(
    packed: Any,
    prefix: Any,
    pulls: Any,
    stiffness: Any,
    ridge: float,
    two_way: bool,
    prices: Any,
    basis: Any,
    sums: Any,
    gains: Any,
    leaders: Any,
) -> None:
    """One pass over the rows sums them by knot; every term's gain follows from those sums."""
    whole_stiffness = 1e-12
    for row in range(len(prefix)):
        whole_stiffness += stiffness[row]
        degree = prefix[row]
        if degree > 0:
            stiff = stiffness[row] * (load(basis, 4 * LANES) + load(basis, 5 * LANES) * degree)
            amounts = (load(basis, 3 * LANES) * pulls[row] + stiff) * degree
            constant, linear = amounts * load(basis, 0), amounts * load(basis, LANES)
            square = amounts * load(basis, 2 * LANES)
            for index in range(len(leaders)):
                at, t = packed.knots_by_row[row, index] + LANES, packed.fractions_by_row[row, index]
                store(sums, at, load(sums, at) + (constant + t * (linear + t * square)))
    for knot in range(1, len(sums)):
        for lane in range(0, 6, 2):
            sums[knot, lane] += sums[knot - 1, lane + 1]
    for index in range(len(leaders)):
        at, first, last = (
            packed.degree_starts[index],
            packed.term_starts[index],
            packed.term_starts[index + 1],
        )
        for term in range(first, last, LANES):
            pull, shared, own, previous = splat(0.0), splat(0.0), splat(0.0), splat(0.0)
            for knot in range(packed.knot_starts[index], packed.knot_starts[index + 1]):
                here, degree = np.uintp(knot + 1), load(packed.degrees, at)
                pull += degree * sums[here, 0]
                shared += degree * sums[here, 2]
                own += degree * (degree * sums[here, 4] + previous * sums[np.uintp(knot), 6])
                previous = degree
                at += LANES
            pull = pull if two_way else maximum(pull, 0.0)
            curvature = maximum(own - shared * shared * (1 / whole_stiffness), 0.0) + 2 * ridge
            store(gains, term, 0.5 * pull * pull / curvature - load(prices, term))
        best, second, best_gain, second_gain = first, last - 1, -np.inf, -np.inf
        for term in range(first, last):
            gain = gains[np.uintp(term)]
            if gain > best_gain:
                best, best_gain, second, second_gain = term, gain, best, best_gain
            elif gain > second_gain:
                second, second_gain = term, gain
        leaders[index, 0], leaders[index, 1] = best, second


@kernel
def _couple(
    packed: Any,
    rows: Any,
    votes: Any,
    prefixes: Any,
    listed: Any,
    column: Any,
    scratch: Any,
    descent: Any,
    curvature: Any,
    couplings: Any,
) -> None:
    count, size = len(column), len(votes.slots)
    for index in range(len(listed)):
        then, sums = listed[index, 0], splat(0.0)
        multiply(packed, listed[index, 1], rows.columns[prefixes[index]], column)
        for row in range(0, count, LANES):
            expected = load(rows.weights, row) * load(votes.chances, then * count + row)
            sums += load(column, row) * (load(rows.targets, then * count + row) - expected)
        descent[index] = total(sums)
        for start in range(0, count, BLOCK):
            add_couplings(rows, votes, column, then, start, size, scratch, couplings[index])
            curvature[index] += dot(column, start, scratch, then * BLOCK, min(count - start, BLOCK))
