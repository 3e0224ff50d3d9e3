"""Make a `Table` of the cells of a text file or a worksheet.

Grids of text go in, a block of lines each. `header` says from the first grid where the table starts
and what its columns are called. Every grid then loses its blank lines, comments and repeats of the
header, and the last loses a row of totals. Any other row with the wrong count of cells is an error.
"""

import logging
import re
from collections.abc import Iterator
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fuzzc.data.header import (
    COMMENT,
    Row,
    column_names,
    describing_rows,
    first_row,
    is_word,
    unnamed_columns,
    usual_width,
)
from fuzzc.data.numbers import any_number, looks_numeric
from fuzzc.data.options import TableFile
from fuzzc.data.table import Expected, RawBlocks, Table, folded
from fuzzc.errors import FuzzcError

SAMPLE_ROWS = 200
_FEW_ROWS = 20
_SAMPLE_CELLS = 2**16  # a wide table gets fewer rows of sample, so that guessing stays quick
_TOTALS = re.compile(r"((grand )?totals?|summe|sum|gesamt):?", re.IGNORECASE)
_log = logging.getLogger(__name__)


class Grid(NamedTuple):
    """Rows of text, padded to one width, each with its own count of cells and its first line."""

    cells: pl.DataFrame
    widths: NDArray[np.intp]
    lines: NDArray[np.intp]
    padded: bool = True
    """Whether a cell may have spaces around it."""

    def row(self, index: Any) -> list[str]:
        return [(cell or "").strip() for cell in self.cells.row(index)[: self.widths[index]]]

    def where(self, kept: NDArray[np.bool_]) -> "Grid":
        if kept.all():
            return self
        first = int(kept.argmax())  # below a header, a slice spares a copy
        cells = self.cells.slice(first) if kept[first:].all() else self.cells.filter(kept)
        return Grid(cells, self.widths[kept], self.lines[kept], self.padded)


def laid_out(source: str, grids: Iterator[Grid], file: TableFile, expected: Expected) -> Table:
    """The table in `grids`, of which the first must show the header."""
    head = next(grids)
    sample = _sample(head)
    rows = {line: r for line, r in sample.items() if any(r) or (expected.features and len(r) > 1)}
    if not rows:
        next(grids, None)  # it may have more to say
        raise FuzzcError(f"{source}: the table is empty")
    top, named = first_row(source, rows, file, expected)
    if any(any(row) and not COMMENT.match(row[0]) for line, row in rows.items() if line < top):
        say, part = (_log.info, "the header") if named else (_log.warning, "the first row")
        say("%s: took line %d as %s and skipped what is above", source, top, part)
    below = {n: row for n, row in rows.items() if n >= top + named and not COMMENT.match(row[0])}
    width = usual_width(below.values()) or len(rows[top])
    body = [row for row in below.values() if len(row) == width]
    names = (
        column_names(source, rows[top], body, expected)
        if named
        else unnamed_columns(width, body, expected)
    )
    start, target, written = top + named, None, rows[top] if named else names
    if named and (described := describing_rows(list(below.values()), body, expected)):
        start = list(below)[len(described) - 1] + 1
        _log.warning("%s: skipped line %d, which describes the columns", source, start - 1)
        target = dict(zip(described[-1], names, strict=False)).get("class")

    def read(wanted: list[int]) -> RawBlocks:
        parts = chain([head.where(head.lines >= start)], grids)
        data = (
            _data_rows(source, g, names, written, max(width, len(names)), expected) for g in parts
        )
        for grid in _without_totals(source, (g for g in data if len(g.lines)), expected):
            cells = grid.cells.get_columns()
            columns = [cells[index] for index in wanted]
            yield [c.str.strip_chars(" ") for c in columns] if grid.padded else columns, grid.lines

    return Table(source, names, read, file, named=named, unit="line", target=target)


def _sample(head: Grid) -> dict[int, list[str]]:
    """The first rows, by their lines. A few will do where a row of names tops plain numbers."""
    count = min(len(head.lines), SAMPLE_ROWS, max(_FEW_ROWS, _SAMPLE_CELLS // head.cells.width))
    rows = [head.row(index) for index in range(min(count, _FEW_ROWS))]
    plain = (
        count > _FEW_ROWS
        and (head.widths[:count] == head.widths[0]).all()
        and all(map(is_word, rows[0]))
        and all(all(row) and any(map(looks_numeric, row)) for row in rows[1:])
    )
    rows += [] if plain else map(head.row, range(len(rows), count))
    return dict(zip(head.lines[: len(rows)].tolist(), rows, strict=True))


def _data_rows(
    source: str, grid: Grid, names: list[str], written: Row, width: int, expected: Expected
) -> Grid:
    """The grid without blank lines, comments and repeats of the header. Other rows must fit.

    A repeat holds the `names`, or the header as it is `written`, which may lack the first of them.
    """
    if absent := [pl.lit(None, pl.String).alias(str(i)) for i in range(grid.cells.width, width)]:
        grid = grid._replace(cells=grid.cells.with_columns(absent))

    @cache
    def column(place: int) -> pl.Series:
        cells = grid.cells.to_series(place)
        cells = cells.fill_null("") if cells.null_count() else cells
        return cells.str.strip_chars() if grid.padded else cells

    def rows_like(row: Row, start: int = 0) -> NDArray[np.bool_]:
        """The rows that hold these cells, from the column `start` on."""
        alike = np.ones(len(grid.lines), bool)
        for place, cell in zip(range(start, grid.cells.width), row, strict=False):
            alike &= (column(place) == cell).to_numpy()
            if not alike.any():
                break
        return alike

    blank = [""] * grid.cells.width
    kept = ~rows_like(blank)
    if expected.features:  # in a table of one column, a blank line is a missing cell
        kept |= (grid.widths > 1) | (width == 1)
    if width > 1:
        for header in {tuple(names), (*written, *[""] * (len(names) - len(written)))}:
            kept &= ~rows_like(header)
    needed = max(index for index, name in enumerate(names) if name) + 1
    suspects = (grid.widths != width) | ~rows_like(blank, start=len(names))
    for index in np.flatnonzero(kept & suspects).tolist():
        row = grid.row(index)
        if COMMENT.match(row[0]):
            kept[index] = False
        elif any(row[len(names) :]) or (any(row) and len(row) < (needed if row[-1] else width)):
            raise FuzzcError(
                f"{source}, line {grid.lines[index]}: expected {width} cells, found "
                f"{grid.widths[index]}; mend the line, or pass --separator or --skip-rows"
            )
    return grid.where(kept)


def _without_totals(source: str, grids: Iterator[Grid], expected: Expected) -> Iterator[Grid]:
    above = pl.DataFrame()
    for grid in grids:
        above = above if len(above) > len(grid.lines) else grid.cells[:-1]
        if not _holds_totals(grid.row(-1), above, expected):
            yield grid
        elif following := next(grids, None):  # so it is not the last row
            yield grid
            yield from _without_totals(source, chain([following], grids), expected)
        else:
            _log.warning("%s: left out line %d, which holds totals", source, grid.lines[-1])
            yield grid.where(grid.lines < grid.lines[-1])


def _holds_totals(row: Row, above: pl.DataFrame, expected: Expected) -> bool:
    """Whether the row says so, in a word that is no value. With a model, it must prove it too."""
    place, word = next(((i, cell) for i, cell in enumerate(row) if cell), (0, ""))
    if len(above) < 2 or not _TOTALS.fullmatch(word):
        return False
    columns = [[(cell or "").strip() for cell in column] for column in above]
    if folded(word) in map(folded, {*columns[place], *expected.words}):
        return False
    sums = (abs(sum(any_number(cell) or 0 for cell in column)) for column in columns)
    adds_up = (0 < 0.99 * s <= abs(any_number(c) or 0) for s, c in zip(sums, row, strict=False))
    return not expected.features or any(adds_up) or not any(map(is_word, columns[place]))
