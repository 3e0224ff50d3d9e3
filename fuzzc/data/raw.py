"""A whole table, for callers that give its columns a meaning of their own."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fuzzc.data.cells import Text
from fuzzc.data.columns import read_whole
from fuzzc.data.options import Data
from fuzzc.data.sources import open_table
from fuzzc.data.table import Expected, Header, Table

TypedColumn = NDArray[np.float64] | pl.Series
"""Numbers, with NaN where one is missing, or text, which is empty there."""


@dataclass(frozen=True)
class Cells:
    source: str
    columns: Mapping[str, list[str]]
    """In the table's order. Cells have no spaces around them; `?` and `*` stay as written."""
    lines: list[int]
    """Each row's line in the file."""
    categories: Mapping[str, tuple[str, ...]]
    """The values that an ARFF or KEEL header lists for a column, in the header's order."""
    target: str
    """The column asked for, else the one that the header marks, else the last."""


def read_cells(data: Data, target: str | None = None) -> Cells:
    with open_table(data, Expected([target] if target else [])) as table:
        whole = read_whole(table, dict.fromkeys(table.names, False))
    columns = {name: whole.text(name).series(name).to_list() for name in table.names}
    found = table.column(target or table.target or table.names[-1], "for the target")
    declared = {name: values for name, values in table.categories.items() if values}
    return Cells(table.source, columns, whole.lines.tolist(), declared, found)


@dataclass(frozen=True, eq=False)
class TypedColumns(Header):
    columns: Mapping[str, TypedColumn]
    lines: NDArray[np.intp]


def read_columns(
    table: Table,
    names: Sequence[str],
    text: Collection[str] = (),
    numbers: Collection[str | None] = (),
) -> TypedColumns:
    """The columns in `names`, as `text` or `numbers` says, or else as their cells suggest."""
    kinds = {table.find(name): False for name in text} | dict.fromkeys(numbers, True)
    whole = read_whole(table, {name: kinds.get(name) for name in names})
    found = {name: whole.checked(name) for name in names}
    columns = {name: c.series(name) if isinstance(c, Text) else c for name, c in found.items()}
    return TypedColumns(table.source, names, columns, whole.lines, named=table.named, unit="line")
