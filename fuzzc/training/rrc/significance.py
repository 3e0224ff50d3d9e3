"""Step 2: rank the columns by their rough-set significance.

A column's significance is the share of the rows that can no longer be decided without it. Rows are
grouped by hashes, so leaving out each column in turn costs one sort.
"""

import numpy as np
from numpy.typing import NDArray

from fuzzc.limits import MAX_CLASSES
from fuzzc.training.hashing import mixed
from fuzzc.training.rrc.table import DecisionTable

_DECISION_BITS = np.uint64(MAX_CLASSES.bit_length())
_BLOCK_CELLS = 2**20


def ranked_columns(table: DecisionTable) -> list[int]:
    """First the column without which the most rows can no longer be decided.

    Many tables can spare any one column, so ties go to the column that decides most alone.
    """
    rows, columns = table.cells.shape
    blocks = np.array_split(np.arange(columns), min(columns, 1 + rows * columns // _BLOCK_CELLS))
    whole = sum(_hashes(table, block).sum(axis=0) for block in blocks)
    decided, purity = np.empty((2, columns))
    for block in blocks:
        alone = _hashes(table, block)
        decided[block] = _agreement(whole - alone, table.decisions)[0]
        purity[block] = _agreement(alone, table.decisions)[1]
    return [int(column) for column in np.lexsort((-purity, decided))]


def _hashes(table: DecisionTable, columns: NDArray[np.intp]) -> NDArray[np.uint64]:
    """[columns, rows]. A row's hash is their sum, so leaving a column out is a subtraction."""
    keys = (table.cells.T[columns] + ((columns[:, None] + 1) << 32)).astype(np.uint64)
    return mixed(keys, rounds=3)


def _agreement(
    keys: NDArray[np.uint64], decisions: NDArray[np.intp]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Group the rows by each line of `keys`: the rows in unanimous groups, and the Gini purity."""
    ordered = np.sort(keys << _DECISION_BITS | decisions.astype(np.uint64), axis=1)
    group = _run_lengths(ordered >> _DECISION_BITS)
    agreeing = _run_lengths(ordered)
    return (agreeing == group).sum(axis=1), ((agreeing << 20) // group).sum(axis=1)


def _run_lengths(ordered: NDArray[np.uint64]) -> NDArray[np.intp]:
    """For each entry, how many of its line equal it."""
    starts = np.ones(ordered.shape, dtype=bool)
    starts[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    run = starts.cumsum() - 1
    lengths: NDArray[np.intp] = np.bincount(run)[run]
    return lengths.reshape(ordered.shape)
