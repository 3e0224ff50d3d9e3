"""Step 3: the prefix tree of the rows, one level a column, most significant first.

A node is the set of rows below it, and its children are that set cut by the next level's values.
Stored so, the many nodes that a search reaches by skipping a level are a single set too.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fuzzc.training.rrc.table import ANY, MISSING, Bits, DecisionTable, members


class Branch(NamedTuple):
    """The condition that `column` has one of `values`, and the rows that meet it."""

    column: int
    values: Bits
    rows: Bits


@dataclass(frozen=True)
class Level:
    column: int
    by_value: list[Bits]
    known: Bits

    @property
    def every_value(self) -> Bits:
        return (1 << len(self.by_value)) - 1

    def branch(self, values: Bits) -> Branch:
        if values == self.every_value:
            return Branch(self.column, values, self.known)
        return Branch(self.column, values, union(self.by_value[v] for v in members(values)))


@dataclass(frozen=True)
class Tree:
    """The table as one decision sees it: patterns should cover `own` rows and no `others`."""

    table: DecisionTable
    levels: dict[int, Level]
    own: Bits
    others: Bits
    value_sets: bool

    def path(self, row: int) -> list[Branch]:
        """The branches from the root to one of the decision's rows."""
        cells = self.table.cells[row].tolist()
        return [
            level.branch(level.every_value if cells[column] == ANY else 1 << cells[column])
            for column, level in self.levels.items()
            if cells[column] != MISSING
        ]

    def children(self, level: Level, wanted: Bits, others: Bits) -> Iterator[Branch]:
        """The branches of a node that lead to some of its `wanted` rows.

        With value sets, the branches free of `others` are one, and all of them together another.
        """
        pure = pure_rows = every = every_rows = 0
        for value, rows in enumerate(level.by_value):
            if rows & wanted:
                if self.value_sets and not rows & others:
                    pure, pure_rows = pure | 1 << value, pure_rows | rows
                else:
                    every, every_rows = every | 1 << value, every_rows | rows
                    yield Branch(level.column, 1 << value, rows)
        if pure:
            yield Branch(level.column, pure, pure_rows)
        if self.value_sets and every and (every | pure).bit_count() > 1:
            yield Branch(level.column, every | pure, every_rows | pure_rows)


def prefix_tree(
    table: DecisionTable, order: Sequence[int], own: Bits, others: Bits, value_sets: bool
) -> Tree:
    """A row with ANY meets a narrower condition in part: enough to be harmed, not to be covered."""
    levels = {}
    for column in order:
        *by_value, anything, missing = table.holding[column]
        if harmed := anything & others:
            by_value = [rows | harmed for rows in by_value]
        levels[column] = Level(column, by_value, table.rows ^ missing)
    return Tree(table, levels, own, others, value_sets)


def union(sets: Iterable[Bits]) -> Bits:
    result = 0
    for bits in sets:
        result |= bits
    return result


def meeting(branches: Iterable[Branch], rows: Bits) -> Bits:
    """Those of `rows` that meet every branch."""
    for branch in branches:
        rows &= branch.rows
    return rows
