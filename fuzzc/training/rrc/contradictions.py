"""Settle the rows of a decision table that contradict each other."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from fuzzc.errors import FuzzcError
from fuzzc.training.rrc.table import ANY, MISSING, Bits, DecisionTable, members
from fuzzc.training.rrc.tree import union

MAX_PIECES = 200_000


def settled(table: DecisionTable) -> tuple[DecisionTable, list[tuple[int, ...]]]:
    """A consistent table without repeats, and the groups of rows that contradicted each other.

    Each case takes the decision of most rows that speak of it, and of the earliest among equals.
    A row with ANY is cut into pieces where it loses some of its cases.
    """
    first, case = _distinct(table.cells)
    disputed = np.isin(case, case[table.decisions != table.decisions[first][case]])
    dispute = _Dispute(table)
    for row in first[(table.cells[first] == ANY).any(axis=1)].tolist():
        rivals = dispute.overlapping(row) & ~dispute.deciding[table.decisions[row]]
        if rivals:
            disputed[[row, *members(rivals)]] = True
    calm = first[~disputed[first]]
    pieces = [piece for row in first[disputed[first]].tolist() for piece in dispute.pieces(row)]
    rows = np.column_stack([table.cells[calm], table.decisions[calm]])
    rows = np.vstack([rows, *pieces]).astype(np.int32)
    rows = rows[_distinct(rows)[0]]
    consistent = DecisionTable(rows[:, :-1], rows[:, -1].astype(np.intp), table.sizes)
    return consistent, sorted(dispute.groups)


def _distinct(cells: NDArray[np.int32]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The first of each set of equal rows, and each row's set. Their order ignores the table's."""
    packed = np.ascontiguousarray(cells).view(f"V{cells.shape[1] * cells.itemsize}").ravel()
    _, first, case = np.unique(packed, return_index=True, return_inverse=True)
    return first, case


class _Dispute:
    def __init__(self, table: DecisionTable) -> None:
        self.table = table
        self.deciding = {d: table.deciding(d) for d in np.unique(table.decisions).tolist()}
        self.groups: set[tuple[int, ...]] = set()
        self.cuts = 0

    def overlapping(self, row: int) -> Bits:
        """The rows that share a case with `row`."""
        cells = self.table.cells[row].tolist()
        rows = self.table.matching(cells, self.table.rows)
        for holding, cell in zip(self.table.holding, cells, strict=True):
            if cell == MISSING:
                rows &= holding[MISSING]
        return rows

    def pieces(self, row: int) -> Iterator[list[int]]:
        """The cells of each piece of a row, and then its decision."""
        table = self.table
        pending = [(table.cells[row].tolist(), self.overlapping(row))]
        while pending:
            cells, rows = pending.pop()
            open_columns = [column for column, cell in enumerate(cells) if cell == ANY]
            partial = union(rows & ~table.holding[column][ANY] for column in open_columns)
            if not partial or rows & self.deciding[table.decisions[row]] == rows:
                yield [*cells, self._majority(rows)]
                continue
            rival = table.cells[next(members(partial))]
            column = next(column for column in open_columns if rival[column] != ANY)
            holding = table.holding[column]
            for value in range(table.sizes[column]):
                piece = [*cells[:column], value, *cells[column + 1 :]]
                pending.append((piece, rows & (holding[value] | holding[ANY])))
            self.cuts += table.sizes[column]
            if self.cuts > MAX_PIECES:
                raise FuzzcError(
                    f"row {row + 1} and others with * contradict each other in more than "
                    f"{MAX_PIECES:,} ways; leave out catch-all rows, or settle some by hand"
                )

    def _majority(self, rows: Bits) -> int:
        group = tuple(members(rows))
        votes = Counter(self.table.decisions[list(group)].tolist())
        if len(votes) > 1:
            self.groups.add(group)
        return int(votes.most_common(1)[0][0])
