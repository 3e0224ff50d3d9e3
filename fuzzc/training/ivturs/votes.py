"""List all the arithmetic that scoring an individual takes.

A vote is w · Π μ^λ. Each row lists the votes of its compatible rules alone, as slots in a table.
The table starts with what an individual sets: each tuned feature's λ, each rule's two weights (0
when it is left out), the constant 1, and the degrees for missing readings. The rest holds powers.
Many votes share each power, so it is computed once for a chunk of rows whose table fits in cache.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fuzzc.training.ivturs.partitions import Degrees
from fuzzc.training.ivturs.screening import RuleBase
from fuzzc.training.kernels import kernel
from fuzzc.training.simd import WIDE

_CHUNK_POWERS = 4096
_CHUNK_VOTES = 2**16


class Powers(NamedTuple):
    """Runs of μ^λ. Like every slot in the table, `exponents` are counted in lanes."""

    exponents: NDArray[np.uint32]
    logs: NDArray[np.float32]
    starts: NDArray[np.intp]


class Votes(NamedTuple):
    factors: NDArray[np.uint32]
    """[votes, 1 + depth]: the slots of the weight and of each degree."""
    starts: NDArray[np.intp]
    """Of each run: a row's votes for one class. The row's own class comes last."""
    rewards: NDArray[np.float32]
    """For the run of a row's own class, the row's weight; else 0."""
    chunks: NDArray[np.intp]
    """The run at which each chunk starts."""
    powers: Powers
    """A run for each chunk."""
    depths: tuple[int, ...]
    """0 to depth - 1. A tuple's length is known to the compiler, which unrolls loops by it."""


class _Firing(NamedTuple):
    """What votes are listed from. Labels are those that the rules use, then "do not care"."""

    bounds: NDArray[np.float32]
    known: NDArray[np.uint32]
    """Each degree's slot in the table where it needs no power, else 0."""
    fires: NDArray[np.bool_]
    """[(lower, upper), rules, rows]"""
    y: NDArray[np.intp]
    row_weights: NDArray[np.float32]
    tuned: NDArray[np.intp]
    """Each label's feature among the tuned ones."""
    labels: NDArray[np.intp]
    then: NDArray[np.intp]


class Problem(NamedTuple):
    features: NDArray[np.intp]
    weights: NDArray[np.float32]
    """[rules, (lower, upper)]"""
    means: Powers
    """A run for each missing degree, which is the sum of its powers times their `shares`."""
    shares: NDArray[np.float32]
    rows: _Firing

    @property
    def given_slots(self) -> int:
        return len(self.features) + self.weights.size + len(self.means.starts)

    @property
    def most_slots(self) -> int:
        """A chunk ends with the row that fills it."""
        return self.given_slots + _CHUNK_POWERS + 2 * len(self.rows.tuned)


def fitness_problem(degrees: Degrees, rules: RuleBase) -> Problem:
    used = np.flatnonzero(np.bincount(rules.labels.ravel())[: degrees.do_not_care])
    labels = np.searchsorted(used, rules.labels)
    features, tuned = np.unique(degrees.feature_of[used], return_inverse=True)
    bounds = degrees.bounds.take([*used, degrees.do_not_care], axis=1)
    one = len(features) + rules.weights.size
    known = np.where(bounds == 1, np.uint32(one * WIDE), np.uint32(0))
    means, shares = _missing_degrees(degrees, used, tuned, bounds, known, one + 1)

    y = np.repeat(np.arange(len(degrees.starts) - 1), np.diff(degrees.starts))
    fires = np.ascontiguousarray((bounds > 0)[:, labels].all(axis=2))
    fires &= degrees.weights > 0
    # Whole numbers add exactly, so that individuals of equal accuracy tie.
    row_weights = degrees.weights / degrees.weights[degrees.weights > 0].min()
    row_weights = np.where(
        abs(row_weights - row_weights.round()) < 1e-3, row_weights.round(), row_weights
    )
    rows = _Firing(bounds, known, fires, y, row_weights, tuned, labels, rules.then)
    return Problem(features, rules.weights.astype(np.float32), means, shares, rows)


def list_votes(problem: Problem, wanted: NDArray[np.bool_]) -> Votes:
    """The votes of the `wanted` rules."""
    rows = problem.rows
    fires = rows.fires & wanted[:, None]
    # A row that no rule of its class reaches is wrong for every individual.
    fires &= (fires[1] & (rows.then[:, None] == rows.y)).any(axis=0)
    rows = rows._replace(fires=fires, known=rows.known.copy())
    count, depth, size = int(np.count_nonzero(rows.fires)), rows.labels.shape[1], rows.bounds.size
    starts, chunks = np.zeros((2, len(rows.y) + 2), np.intp)
    votes = Votes(
        factors=np.empty((count, 1 + depth), np.uint32),
        starts=np.zeros(count + 1, np.intp),
        rewards=np.empty(count, np.float32),
        chunks=chunks,
        powers=Powers(np.empty(size, np.uint32), np.empty(size, np.float32), starts),
        depths=tuple(range(depth)),
    )
    seen = np.zeros((2 << min(size, problem.most_slots).bit_length(), 3), np.intp)
    last = _list(rows, len(problem.features), problem.given_slots, seen, votes)
    logs = votes.powers.logs[: starts[last]]
    np.log2(logs, out=logs)
    return votes._replace(chunks=chunks[: last + 1])


def _missing_degrees(
    degrees: Degrees,
    used: NDArray[np.intp],
    tuned: NDArray[np.intp],
    bounds: NDArray[np.float32],
    known: NDArray[np.uint32],
    first_slot: int,
) -> tuple[Powers, NDArray[np.float32]]:
    """The mean of μ^λ moves with λ, so it is worked out for each individual. Fills in `known`."""
    exponents, logs, shares, starts = [np.empty(0)], [np.empty(0)], [np.empty(0)], [0]
    for label in np.flatnonzero(degrees.missing[degrees.feature_of[used]].any(axis=1)):
        absent = degrees.missing[degrees.feature_of[used[label]]]
        weights = np.where(absent, 0, degrees.weights)
        for bound in range(2):
            counted = (bounds[bound, label] > 0) & (weights > 0)
            values, groups = np.unique(bounds[bound, label, counted], return_inverse=True)
            known[bound, label, absent] = (first_slot + len(starts) - 1) * WIDE
            exponents.append(np.full(len(values), tuned[label] * WIDE))
            logs.append(np.log2(values))
            shares.append(np.bincount(groups, weights[counted]) / (weights.sum() or 1))
            starts.append(starts[-1] + len(values))
    joined = np.concatenate(exponents).astype(np.uint32), np.concatenate(logs, dtype=np.float32)
    return Powers(*joined, np.array(starts)), np.concatenate(shares, dtype=np.float32)


@kernel
def _list(rows: Any, first_weight: int, first_power: int, seen: Any, votes: Any) -> int:
    """Returns the count of chunks. `seen` is a hash table of (key, chunk + 1, slot)."""
    powers, then, known = votes.powers, rows.then, rows.known
    count = runs = chunk = power = 0
    for row in range(len(rows.y)):
        # Rules are in class order, so starting after the row's own class leaves that one last.
        rule = 0
        while rule < len(then) and then[rule] <= rows.y[row]:
            rule += 1
        for _ in range(len(then)):
            rule = 0 if rule == len(then) else rule
            for bound in range(2):
                if not rows.fires[bound, rule, row]:
                    continue
                votes.factors[count, 0] = (first_weight + 2 * rule + bound) * WIDE
                for depth in range(rows.labels.shape[1]):
                    label = rows.labels[rule, depth]
                    if not known[bound, label, row]:
                        degree = rows.bounds[bound, label, row]
                        key = rows.tuned[label] << 32 | np.float32(degree).view(np.int32)
                        at = (key * 0x2545F4914F6CDD1D >> 40) & (len(seen) - 1)
                        while seen[at, 1] > chunk and seen[at, 0] != key:
                            at = (at + 1) & (len(seen) - 1)
                        if seen[at, 1] <= chunk:
                            seen[at, 0], seen[at, 1] = key, chunk + 1
                            seen[at, 2] = (first_power + power - powers.starts[chunk]) * WIDE
                            powers.exponents[power] = rows.tuned[label] * WIDE
                            powers.logs[power] = degree
                            power += 1
                        known[bound, label, row] = seen[at, 2]
                    votes.factors[count, 1 + depth] = known[bound, label, row]
                count += 1
            ends_class = rule + 1 == len(then) or then[rule + 1] != then[rule]
            if ends_class and count > votes.starts[runs]:
                votes.rewards[runs] = rows.row_weights[row] if then[rule] == rows.y[row] else 0
                runs += 1
                votes.starts[runs] = count
            rule += 1
        full = power - powers.starts[chunk] >= _CHUNK_POWERS
        if (
            full
            or count - votes.starts[votes.chunks[chunk]] > _CHUNK_VOTES
            or row + 1 == len(rows.y)
        ):
            chunk += 1
            votes.chunks[chunk], powers.starts[chunk] = runs, power
    return chunk
