"""Step 1: the decision table, one row a rule and one column a feature."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

MISSING = -1
"""A cell on which every condition fails."""
ANY = -2
"""A cell that stands for each of its column's values."""

Bits = int
"""A set of rows or of values. Python's integers intersect thousands of them in one step."""


def bits_of(flags: NDArray[np.bool_]) -> Bits:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


def members(bits: Bits) -> Iterator[int]:
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest


@dataclass(frozen=True, eq=False)
class DecisionTable:
    """`cells` is [rows, columns]: MISSING, ANY, or a value below the column's entry in `sizes`."""

    cells: NDArray[np.int32]
    decisions: NDArray[np.intp]
    sizes: tuple[int, ...]

    @cached_property
    def holding(self) -> list[list[Bits]]:
        """The rows with each cell, as `holding[column][cell]`; ANY and MISSING come last."""
        return [
            [bits_of(column == cell) for cell in (*range(size), ANY, MISSING)]
            for column, size in zip(self.cells.T.copy(), self.sizes, strict=True)
        ]

    @property
    def rows(self) -> Bits:
        return (1 << len(self.cells)) - 1

    def deciding(self, decision: int) -> Bits:
        return bits_of(self.decisions == decision)

    def matching(self, cells: list[int], rows: Bits) -> Bits:
        """Those of `rows` that may fire a rule written as `cells`."""
        for holding, cell in zip(self.holding, cells, strict=True):
            if cell != MISSING:
                rows &= ~holding[MISSING] if cell == ANY else holding[cell] | holding[ANY]
        return rows
