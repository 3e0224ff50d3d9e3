"""Compute the fitness of individuals, which is their training accuracy.

Sixteen individuals are scored at once, one in each lane of a SIMD vector. They share every index
and every logarithm that `votes` has listed, and differ only in their exponents and rule weights.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fuzzc.model.reference import NEGLIGIBLE
from fuzzc.training.ivturs.votes import Problem, list_votes
from fuzzc.training.kernels import ParallelMap, kernel, subroutine
from fuzzc.training.simd import (
    WIDE,
    aligned_zeros,
    flush_subnormals,
    if_above,
    load_wide,
    maximum,
    padded,
    restore_float_mode,
    rough_exp2,
    splat_wide,
    store,
)

_MOST_PIECES = 16
_PIECE_VOTES = 2**18


class Fitness:
    """Scores the individuals that are written into `tables`, each piece of the rows apart."""

    def __init__(self, problem: Problem, individuals: int, parallel_map: ParallelMap) -> None:
        self.problem, self.parallel_map = problem, parallel_map
        self.tables = aligned_zeros(padded(individuals, WIDE) // WIDE, problem.given_slots, WIDE)
        self.tables[:, len(problem.features) + problem.weights.size] = 1
        self.restrict_to(np.ones(len(problem.weights), dtype=bool))
        pieces = min(_MOST_PIECES, 1 + len(self.votes.factors) // _PIECE_VOTES)
        pieces += pieces % 2 * (pieces > 1)  # cores come in even numbers
        self.scratch = aligned_zeros(pieces, problem.most_slots, WIDE)
        self.scores = aligned_zeros(pieces, padded(individuals, WIDE))

    def restrict_to(self, rules: NDArray[np.bool_]) -> None:
        """From now on, individuals have none but these rules."""
        self.votes = list_votes(self.problem, rules)

    def score(self, count: int) -> None:
        chunks, pieces = len(self.votes.chunks) - 1, len(self.scores)

        def score_piece(piece: int) -> None:
            span = chunks * piece // pieces, chunks * (piece + 1) // pieces
            score(self.votes, span, self.tables, count, self.scratch[piece], self.scores[piece])

        list((self.parallel_map if pieces > 1 else map)(score_piece, range(pieces)))


@subroutine
def fill_missing_degrees(means: Any, shares: Any, table: Any) -> None:
    runs = len(means.starts) - 1
    for run in range(runs):
        mean = splat_wide(0.0)
        for at in range(means.starts[run], means.starts[run + 1]):
            mean += shares[at] * rough_exp2(means.logs[at] * load_wide(table, means.exponents[at]))
        store(table, (len(table) - runs + run) * WIDE, mean)


@kernel
def score(votes: Any, chunks: Any, given: Any, count: int, table: Any, out: Any) -> None:
    """Write to `out` the weight of the rows, in a span of chunks, that each individual gets right.

    `given` holds the start of the table for each vector of individuals.
    """
    mode, powers, size = flush_subnormals(), votes.powers, given.shape[1] * WIDE
    factors, width = votes.factors.flat, np.uintp(1 + len(votes.depths))
    for group in range((count + WIDE - 1) // WIDE):
        for at in range(0, size, WIDE):
            store(table, at, load_wide(given, group * size + at))
        right, rival = splat_wide(0.0), splat_wide(NEGLIGIBLE)
        for chunk in range(chunks[0], chunks[1]):
            at = size
            for power in range(np.uintp(powers.starts[chunk]), np.uintp(powers.starts[chunk + 1])):
                store(
                    table,
                    at,
                    rough_exp2(powers.logs[power] * load_wide(table, powers.exponents[power])),
                )
                at += WIDE
            for run in range(np.uintp(votes.chunks[chunk]), np.uintp(votes.chunks[chunk + 1])):
                sums = splat_wide(0.0)
                for vote in range(
                    np.uintp(votes.starts[run]), np.uintp(votes.starts[run + np.uintp(1)])
                ):
                    product = load_wide(table, factors[vote * width])
                    for depth in range(np.uintp(1), width):
                        product *= load_wide(table, factors[vote * width + depth])
                    sums += product
                right += if_above(sums, rival, votes.rewards[run], 0.0)
                rival = if_above(votes.rewards[run], 0.0, NEGLIGIBLE, maximum(rival, sums))
        store(out, group * WIDE, right)
    restore_float_mode(mode)
