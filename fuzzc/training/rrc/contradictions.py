"""Resolve the rows of a decision table that contradict each other, by majority.

Rows with wildcards may overlap only in part. Such a row is split, one open column at a time, until
each piece has a single winner.
"""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from fuzzc.errors import FuzzcError
from fuzzc.training.rrc.table import ANY, MISSING, Bits, DecisionTable, members
from fuzzc.training.rrc.tree import union

MAX_PIECES = 200_000


def without_contradictions(table: DecisionTable) -> tuple[DecisionTable, list[tuple[int, ...]]]:
    """A consistent table without repeats, and the groups of rows that contradicted each other.

    Each case takes the decision of most rows that speak of it, and of the earliest among equals.
    A row with ANY is cut into pieces where it loses some of its cases.
    """
    first, case = _distinct(table.cells)
    conflicting = np.isin(case, case[table.decisions != table.decisions[first][case]])
    is_open = (table.cells == ANY).any(axis=1)
    conflicts = _Conflicts(table)
    for row in np.flatnonzero(is_open).tolist():
        if rivals := conflicts.rivals(row):
            conflicting[[row, *members(rivals)]] = True
    consistent, inconsistent = (
        first[~conflicting[first]],
        np.sort(first[conflicting[first]]).tolist(),
    )
    pieces = [piece for row in inconsistent for piece in conflicts.pieces(row)]
    rows = np.column_stack([table.cells[consistent], table.decisions[consistent]])
    rows = np.vstack([rows, *pieces]).astype(np.int32)
    rows = rows[_distinct(rows)[0]]
    # All the rows that speak of one written case are a group; two rows with ANY are a pair.
    groups = {
        tuple(members(conflicts.overlapping(row))) for row in inconsistent if not is_open[row]
    }
    for row in np.flatnonzero(is_open & conflicting).tolist():
        groups |= {(row, r) for r in members(conflicts.rivals(row)) if r > row and is_open[r]}
    return DecisionTable(rows[:, :-1], rows[:, -1].astype(np.intp), table.sizes), sorted(groups)


def _distinct(cells: NDArray[np.int32]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The first of each set of equal rows, and each row's set. Their order ignores the table's."""
    packed = np.ascontiguousarray(cells).view(f"V{cells.shape[1] * cells.itemsize}").ravel()
    _, first, case = np.unique(packed, return_index=True, return_inverse=True)
    return first, case


class _Conflicts:
    def __init__(self, table: DecisionTable) -> None:
        self.table = table
        self.deciding = {d: table.deciding(d) for d in np.unique(table.decisions).tolist()}
        self.done: Bits = 0
        self.cuts = 0

    def overlapping(self, row: int) -> Bits:
        """The rows that share a case with `row`."""
        cells = self.table.cells[row].tolist()
        rows = self.table.matching(cells, self.table.rows)
        for holding, cell in zip(self.table.holding, cells, strict=True):
            if cell == MISSING:
                rows &= holding[MISSING]
        return rows

    def rivals(self, row: int) -> Bits:
        return self.overlapping(row) & ~self.deciding[self.table.decisions[row]]

    def pieces(self, row: int) -> Iterator[list[int]]:
        """The cells and then the decision of each piece of a row that no earlier call gave."""
        table = self.table
        pending = [(table.cells[row].tolist(), self.overlapping(row))]
        while pending:
            cells, rows = pending.pop()
            open_columns = [column for column, cell in enumerate(cells) if cell == ANY]
            partial = union(rows & ~table.holding[column][ANY] for column in open_columns)
            whole = rows ^ partial
            if whole & self.done:
                continue
            leader = self._majority(whole)
            doubtful = partial & ~self.deciding[leader]
            if self._majority(whole | doubtful) == leader:
                yield [*cells, leader]
                continue
            rival = table.cells[next(members(doubtful))]
            column = next(column for column in open_columns if rival[column] != ANY)
            holding = table.holding[column]
            for value in range(table.sizes[column]):
                piece = [*cells[:column], value, *cells[column + 1 :]]
                pending.append((piece, rows & (holding[value] | holding[ANY])))
            self.cuts += table.sizes[column]
            if self.cuts > MAX_PIECES:
                raise FuzzcError(
                    f"rows with * contradict each other in more than {MAX_PIECES:,} ways, "
                    f"as row {row + 1} does; make them overlap less"
                )
        self.done |= 1 << row

    def _majority(self, rows: Bits) -> int:
        votes = Counter(self.table.decisions[list(members(rows))].tolist())
        return int(votes.most_common(1)[0][0])
