"""A whole table as text, for callers that give its cells a meaning of their own."""

from collections.abc import Mapping
from dataclasses import dataclass

from fuzzc.data.cells import as_text
from fuzzc.data.options import Data
from fuzzc.data.sources import open_table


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
    with open_table(data) as table:
        columns: dict[str, list[str]] = {name: [] for name in table.names}
        lines: list[int] = []
        for block in table.blocks:
            lines += block.lines.tolist()
            for column in block.cells:
                columns[column.name] += as_text(column).to_list()
    if not lines:
        raise table.error("the table has no rows")
    found = table.column(target or table.target or table.names[-1], "for the target")
    declared = {name: values for name, values in table.categories.items() if values}
    return Cells(table.source, columns, lines, declared, found)
