"""The training accuracy of eight individuals at a time, one in each lane of a vector.

A vote is w · Π μ^λ = 2^(log w + Σ λ · log μ). The log μ are fixed, so each row lists its
compatible rules' votes once. What differs between individuals sits in a table with a vector a
slot: a feature's λ, a rule's log w (very low when it is left out), a missing reading's log degree.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fuzzc.training.ivturs.partitions import Degrees
from fuzzc.training.ivturs.screening import RuleBase
from fuzzc.training.kernels import kernel, subroutine
from fuzzc.training.simd import LANES, if_above, load, log2, maximum, rough_exp2, splat, store

# Scaling every vote by this puts the reference's 2^-100 where rough_exp2 flushes to 0.
_LOG_SCALE = -26.5
LEFT_OUT = -1e9
_LEAST_DEPTH = 3
_BLOCK_VOTES = 2**16


class Votes(NamedTuple):
    """Runs of votes. Vote i is 2^(table[slots[i, 0]] + Σ logs[i, k] · table[slots[i, k + 1]])."""

    slots: NDArray[np.uint32]
    logs: NDArray[np.float32]
    ends: NDArray[np.intp]
    """Where each run ends."""
    places: tuple[int, ...]
    """0 to depth - 1. As a tuple, its length is known to the compiler, which unrolls by it."""


class Problem(NamedTuple):
    """Table slots are: each tuned feature, each rule's two bounds, 1, then the missing degrees."""

    features: NDArray[np.intp]
    log_weights: NDArray[np.float32]
    """[rules, (lower, upper)]"""
    votes: Votes
    """A run for each row and class, the row's own class last."""
    rewards: NDArray[np.float32]
    """For a run of the row's own class, the row's weight; else 0."""
    means: Votes
    """A run for each missing degree, which sums to that mean degree."""

    @property
    def slot_count(self) -> int:
        return len(self.features) + self.log_weights.size + 1 + len(self.means.ends)


def pose(degrees: Degrees, rules: RuleBase) -> Problem:
    depth = max(_LEAST_DEPTH, rules.labels.shape[1])
    used = np.flatnonzero(np.bincount(rules.labels.ravel())[: degrees.do_not_care])
    local = np.full((len(rules.labels), depth), len(used))
    local[:, : rules.labels.shape[1]] = np.searchsorted(used, rules.labels)
    features, slot_of = np.unique(degrees.feature_of[used], return_inverse=True)
    one = len(features) + rules.weights.size

    bounds = degrees.bounds[:, [*used, degrees.do_not_care]]
    with np.errstate(divide="ignore"):
        logs = np.log2(bounds)
    slots = np.empty(bounds.shape, np.uint32)
    slots[:] = np.append(slot_of, one)[:, None]
    means = []
    for label in np.flatnonzero(degrees.missing[degrees.feature_of[used]].any(axis=1)):
        absent = degrees.missing[degrees.feature_of[used[label]]]
        for bound in range(2):
            known = bounds[bound, label, ~absent], degrees.weights[~absent]
            means.append(_mean_votes(*known, slot_of[label], one, depth))
            slots[bound, label, absent], logs[bound, label, absent] = one + len(means), 1

    fires = np.asarray((bounds > 0)[:, local].all(axis=2))
    y = np.repeat(np.arange(len(degrees.starts) - 1), np.diff(degrees.starts))
    own = rules.then[:, None] == y
    # A row that no rule of its class reaches is wrong for every individual.
    fires &= (fires[1] & own).any(axis=0) & (degrees.weights > 0)
    count = int(np.count_nonzero(fires))
    votes = _blank_votes(count, depth, np.empty(count, np.intp))
    rewards = np.empty(count, np.float32)
    # Whole numbers add exactly, so individuals of equal accuracy tie.
    worth = degrees.weights / degrees.weights[degrees.weights > 0].min()
    worth = np.where(abs(worth - worth.round()) < 1e-3, worth.round(), worth)
    runs = _list_votes(
        fires, logs, slots, local, rules.then, y, worth, len(features), votes, rewards
    )
    votes = votes._replace(ends=votes.ends[:runs])
    votes.slots[:] *= LANES

    log_weights = np.log2(np.maximum(rules.weights, 1e-30)) + _LOG_SCALE
    return Problem(
        features, log_weights.astype(np.float32), votes, rewards[:runs], _chain(means, depth)
    )


def _blank_votes(count: int, depth: int, ends: NDArray[np.intp]) -> Votes:
    slots, logs = np.zeros((count, depth + 1), np.uint32), np.zeros((count, depth), np.float32)
    return Votes(slots, logs, ends, tuple(range(depth)))


def _mean_votes(
    degrees: NDArray[np.float32], weights: NDArray[np.float32], slot: int, one: int, depth: int
) -> Votes:
    """Votes that sum to the weighted mean of μ^λ: one for each distinct μ."""
    values, groups = np.unique(degrees, return_inverse=True)
    shares = np.bincount(groups, weights) / (weights.sum() or 1)
    counted = (values > 0) & (shares > 0)
    votes = _blank_votes(counted.sum(), depth, np.array([counted.sum()]))
    votes.slots[:] = one * LANES
    votes.slots[:, 1] = slot * LANES
    votes.logs[:, 0] = np.log2(values[counted])
    votes.logs[:, 1] = np.log2(shares[counted]) - 1  # the slot that holds 1 is added too
    return votes


def _chain(runs: list[Votes], depth: int) -> Votes:
    runs = [_blank_votes(0, depth, np.empty(0, np.intp)), *runs]
    slots, logs, lengths = (np.concatenate([run[field] for run in runs]) for field in range(3))
    return Votes(slots, logs, lengths.cumsum(), runs[0].places)


def blocks(problem: Problem) -> list[tuple[int, int]]:
    """Ranges of runs that hold whole rows and about equal work."""
    row_ends = np.flatnonzero(problem.rewards) + 1
    pieces = min(8, 1 + len(problem.votes.slots) // _BLOCK_VOTES)
    cuts = [0, *(int(part[-1]) for part in np.array_split(row_ends, pieces) if len(part))]
    return list(pairwise(cuts))


@kernel
def _list_votes(
    fires: Any,
    logs: Any,
    slots: Any,
    labels: Any,
    then: Any,
    y: Any,
    worth: Any,
    first_rule_slot: int,
    votes: Any,
    rewards: Any,
) -> int:
    count = runs = listed = 0
    for row in range(len(y)):
        # Rules are in class order, so starting after the row's own class leaves it last.
        rule = 0
        while rule < len(then) and then[rule] <= y[row]:
            rule += 1
        for step in range(len(then)):
            rule = 0 if rule == len(then) else rule
            for bound in range(2):
                if fires[bound, rule, row]:
                    votes.slots[count, 0] = first_rule_slot + 2 * rule + bound
                    for place in range(labels.shape[1]):
                        votes.slots[count, place + 1] = slots[bound, labels[rule, place], row]
                        votes.logs[count, place] = logs[bound, labels[rule, place], row]
                    count += 1
            last = step + 1 == len(then) or rule + 1 == len(then) or then[rule + 1] != then[rule]
            if last and count > listed:
                votes.ends[runs] = listed = count
                rewards[runs] = worth[row] if then[rule] == y[row] else 0
                runs += 1
            rule += 1
    return runs


@subroutine
def _run_total(votes: Any, start: Any, stop: int, table: Any) -> Any:
    sums, depth = splat(0.0), np.uintp(len(votes.places))
    slots, logs = votes.slots.flat, votes.logs.flat
    for vote in range(np.uintp(start), np.uintp(stop)):
        at = vote * depth
        exponent = load(table, slots[at + vote])
        for place in range(depth):
            exponent += logs[at + place] * load(table, slots[at + vote + place + np.uintp(1)])
        sums += rough_exp2(exponent)
    return sums


@subroutine
def fill_missing_degrees(means: Any, table: Any) -> None:
    start = 0
    for run in range(len(means.ends)):
        mean = _run_total(means, np.intp(start), means.ends[run], table)
        slot = len(table) - len(means.ends) + run
        store(table, slot * LANES, if_above(mean, 1e-37, log2(mean), LEFT_OUT))
        start = means.ends[run]


@kernel
def score(
    votes: Any, rewards: Any, first: int, last: int, tables: Any, count: int, out: Any
) -> None:
    """Write to `out` the weight of the rows, among some runs, that each individual gets right."""
    for group in range((count + LANES - 1) // LANES):
        table = tables[group]
        start = votes.ends[first - 1] if first else 0
        right, rival = splat(0.0), splat(0.0)
        for run in range(first, last):
            vote = _run_total(votes, start, votes.ends[run], table)
            start = votes.ends[run]
            right += if_above(vote, rival, rewards[run], 0.0)
            rival = if_above(rewards[run], 0.0, 0.0, maximum(rival, vote))
        store(out, group * LANES, right)
