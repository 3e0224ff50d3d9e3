"""Step 5: a greedy set cover, which takes the most efficient pattern until every row is covered.

A local search then improves the cover, by removing a few patterns and covering their rows afresh.
"""

import random
from collections.abc import Iterator, Sequence
from itertools import accumulate
from operator import or_

from fuzzc.training.rrc.search import Pattern, Search
from fuzzc.training.rrc.table import Bits, members
from fuzzc.training.rrc.tree import union

_PATIENCE = 60
"""Fruitless tries, for each pattern of a cover, after which it is taken to be the smallest."""


def cost(patterns: Sequence[Pattern]) -> int:
    """A rule and a condition count alike."""
    return sum(1 + len(pattern.branches) for pattern in patterns)


def cover(search: Search, wanted: Bits, steps: int) -> Iterator[Pattern]:
    """Efficiency counts only the rows still uncovered. A search gets a share of the steps left."""
    until = search.steps + steps
    while wanted:
        pattern = search.best(wanted, next(members(wanted)), (until - search.steps) // 6)
        wanted &= ~pattern.covers
        yield pattern


def irredundant(patterns: Sequence[Pattern], wanted: Bits) -> list[Pattern]:
    """Drop the patterns that the others make needless, trying the earlier ones first."""
    later = list(accumulate((p.covers for p in reversed(patterns)), or_, initial=0))[-2::-1]
    kept = []
    for pattern, covered in zip(patterns, later, strict=True):
        if pattern.covers & wanted & ~covered:
            kept.append(pattern)
            wanted &= ~pattern.covers
    return kept


def improved(search: Search, patterns: list[Pattern], wanted: Bits, steps: int) -> list[Pattern]:
    """Take a few patterns out and cover their rows afresh, keeping each cover that is no dearer.

    The paper stops at the first cover, whose last patterns mop up what greed left behind.
    """
    rng = random.Random(0)
    until, fruitless = search.steps + steps, 0
    while search.steps < until and fruitless < _PATIENCE * len(patterns):
        kept = rng.sample(patterns, max(0, len(patterns) - rng.randint(1, 4)))
        left = wanted & ~union(pattern.covers for pattern in kept)
        search.power = rng.randint(0, 2)
        search.steps += 4 * len(patterns)
        fresh: list[Pattern] = []
        if rng.random() < 0.7:  # a start that greed would not choose
            fresh.append(search.descend(left, _some_row(left, rng)))
            left &= ~fresh[0].covers
        fresh += cover(search, left, min(steps // 10, 2 ** rng.randint(8, 15)))
        trial = irredundant(kept + fresh, wanted)
        fruitless = 0 if cost(trial) < cost(patterns) else fruitless + 1
        if cost(trial) <= cost(patterns):
            patterns = trial
    return patterns


def _some_row(rows: Bits, rng: random.Random) -> int:
    start = rng.randrange(rows.bit_length())
    return start + next(members(rows >> start))
