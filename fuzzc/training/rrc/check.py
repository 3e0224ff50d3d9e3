"""Check that a minimized model still gives every row of a decision table its decision.

A row with a wildcard stands for many cases, too many to list. Branch and bound over its open
columns proves that the right class wins in all of them.
"""

import numpy as np
from numpy.typing import NDArray

from fuzzc.model import reference
from fuzzc.model.types import Model
from fuzzc.training.rrc.table import ANY, MISSING, Bits, DecisionTable, bits_of, members


def readings(cells: NDArray[np.int32]) -> NDArray[np.float32]:
    """One case of each row, as a model reads it."""
    return np.where(cells == MISSING, np.nan, np.maximum(cells, 0)).astype(np.float32)


def keeps(model: Model, table: DecisionTable) -> NDArray[np.bool_]:
    """Whether each row gets its decision: by the reference, and with ANY for every case of it."""
    kept: NDArray[np.bool_] = reference.predict(model, readings(table.cells)) == table.decisions
    open_rows = np.flatnonzero(kept & (table.cells == ANY).any(axis=1))
    if len(open_rows):
        prover = _Prover(model, table.sizes)
        kept[open_rows] = [prover.wins(table.cells[r], table.decisions[r]) for r in open_rows]
    return kept


class _Prover:
    """Reasons about sets of rules, and tries a column's values only where the vote hangs on it."""

    def __init__(self, model: Model, sizes: tuple[int, ...]) -> None:
        self.rules = model.rules
        # fires[column][cell]: the rules that the cell lets fire; for ANY, whatever its value.
        fires = [np.ones((size + 2, len(model.rules)), dtype=bool) for size in sizes]
        for index, rule in enumerate(model.rules):
            for condition in rule.conditions:
                degrees = model.term(condition).lower
                fires[condition.feature][:, index] = (*degrees, all(degrees), False)
        self.fires = [[bits_of(rules) for rules in column] for column in fires]

    def wins(self, cells: NDArray[np.int32], decision: int) -> bool:
        possible = (1 << len(self.rules)) - 1
        for fires, cell in zip(self.fires, cells.tolist(), strict=True):
            if cell != ANY:
                possible &= fires[cell]
        pending = [(possible, set(np.flatnonzero(cells == ANY).tolist()))]
        while pending:
            possible, open_columns = pending.pop()
            certain = possible
            for column in open_columns:
                certain &= self.fires[column][ANY]
            least, most = self._votes(certain), self._votes(possible)
            worst = most | {decision: least.get(decision, 0.0)}
            if worst[decision] and min(worst, key=lambda d: (-worst[d], d)) == decision:
                continue
            if certain == possible:
                return False
            doubtful = next(members(possible ^ certain))
            column = min(c for c in open_columns if not self.fires[c][ANY] >> doubtful & 1)
            cases = {possible & rules for rules in self.fires[column][:ANY]}
            pending += [(rules, open_columns - {column}) for rules in cases]
        return True

    def _votes(self, rules: Bits) -> dict[int, float]:
        votes: dict[int, float] = {}
        for index in members(rules):
            rule = self.rules[index]
            votes[rule.then] = votes.get(rule.then, 0) + sum(rule.weight)
        return votes
