"""Step 4: search the prefix tree for the most efficient pattern.

A greedy descent by information gain finds a first pattern. Iterative deepening with branch and
bound then looks for a better one, within a number of steps.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from fuzzc.training.rrc.table import Bits
from fuzzc.training.rrc.tree import Branch, Tree, meeting

_DESCENT_WIDTH = 64


class Pattern(NamedTuple):
    """Conditions, the decision's own rows that they cover, and how many other rows."""

    branches: tuple[Branch, ...]
    covers: Bits
    errors: int

    def efficiency(self, wanted: Bits, power: int = 2) -> float:
        return efficiency(
            (self.covers & wanted).bit_count(), self.errors, len(self.branches), power
        )


def efficiency(covered: int, errors: int, length: int, power: int = 2) -> float:
    """The paper's p / ((1 + n)^10 + L²). A lower `power` is kinder to long patterns."""
    return float(covered / ((1 + errors) ** 10 + length**power))


def pattern_of(tree: Tree, branches: Sequence[Branch]) -> Pattern:
    rows = meeting(branches, tree.table.rows)
    return Pattern(tuple(branches), rows & tree.own, (rows & tree.others).bit_count())


@dataclass
class Search:
    """Searches of one tree. Their work is counted, not timed, so that results can be repeated."""

    tree: Tree
    steps: int = 0
    power: int = 2
    incumbent: float = 0.0

    def walk(self, wanted: Bits, depth: int, until: float = math.inf) -> Iterator[Pattern]:
        """The patterns of up to `depth` conditions, left to right, free to skip levels.

        A branch ends once it covers no other row, or cannot be more efficient than `incumbent`.
        """
        levels = list(self.tree.levels.values())

        def visit(
            path: tuple[Branch, ...], start: int, wanted: Bits, others: Bits
        ) -> Iterator[Pattern]:
            length = len(path) + 1
            for below, level in enumerate(levels[start:], start + 1):
                if self.steps > until:
                    return
                self.steps += 2 + len(level.by_value)
                for branch in self.tree.children(level, wanted, others):
                    hit, wrong = wanted & branch.rows, others & branch.rows
                    if wrong == others or (wrong and length == depth):
                        continue
                    if (
                        efficiency(hit.bit_count(), 0, length + bool(wrong), self.power)
                        > self.incumbent
                    ):
                        if wrong:
                            yield from visit((*path, branch), below, hit, wrong)
                        else:
                            yield pattern_of(self.tree, (*path, branch))

        return visit((), 0, wanted, self.tree.others)

    def best(self, wanted: Bits, row: int, steps: int) -> Pattern:
        """The most efficient pattern for `wanted` that ever deeper walks find in `steps`.

        A descent towards the wanted `row` sets the first mark, and stands if they find none better.
        """
        best = self.descend(wanted, row)
        self.incumbent = best.efficiency(wanted, self.power)
        until = self.steps + steps
        for depth in range(1, len(best.branches) + 2):
            upper_bound = efficiency(wanted.bit_count(), 0, depth, self.power)
            if self.steps >= until or upper_bound <= self.incumbent:
                break
            for pattern in self.walk(wanted, depth, until):
                best = self.widened(pattern.branches, wanted)
                self.incumbent = best.efficiency(wanted, self.power)
        return best

    def descend(self, wanted: Bits, row: int) -> Pattern:
        """Take the most telling branches on the path to `row` until no other row is left."""
        path, taken = self.tree.path(row), []
        hit, wrong = wanted, self.tree.others
        while wrong:
            share = hit.bit_count() / (hit.bit_count() + wrong.bit_count())
            useful = (branch for branch in path if wrong & branch.rows != wrong)
            gains = [(_gain(b, hit, wrong, share), b) for b in islice(useful, _DESCENT_WIDTH)]
            if not gains:
                return pattern_of(self.tree, path)
            self.steps += 5 * len(gains)
            taken.append(max(gains, key=lambda pair: pair[0])[1])
            hit, wrong = hit & taken[-1].rows, wrong & taken[-1].rows
        return self.widened(taken, wanted)

    def widened(self, branches: Sequence[Branch], wanted: Bits) -> Pattern:
        """Drop the conditions that keep no other row out, and add the values that let none in."""
        tree, kept = self.tree, list(branches)
        for branch in branches:
            rest = [other for other in kept if other is not branch]
            if not meeting(rest, tree.others):
                kept = rest
        # The wanted rows choose first, since a value added to one condition may bar another's.
        for goal in (wanted, tree.own) if tree.value_sets else ():
            for index, branch in enumerate(kept):
                level = tree.levels[branch.column]
                reach = meeting(kept[:index] + kept[index + 1 :], tree.table.rows)
                gained, barred = reach & goal & ~branch.rows, reach & tree.others
                self.steps += 5 + len(kept) + len(level.by_value)
                added = sum(
                    1 << value
                    for value, rows in enumerate(level.by_value)
                    if rows & gained and not rows & barred
                )
                if added:
                    kept[index] = level.branch(branch.values | added)
        return pattern_of(tree, kept)


def _gain(branch: Branch, hit: Bits, wrong: Bits, share: float) -> float:
    """The information that a branch gains on a node whose wanted rows are `share` of all."""
    covered, errors = (hit & branch.rows).bit_count(), (wrong & branch.rows).bit_count()
    return covered * math.log(covered / (covered + errors) / share)
