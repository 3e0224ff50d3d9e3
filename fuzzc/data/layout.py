"""Where a table lies in a grid of text: past titles, under its header, above its totals."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_high

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fuzzc.data.cells import Spelling, as_text, decimal_mark, looks_numeric
from fuzzc.data.options import TableFile
from fuzzc.data.table import (
    ROW_NAMES,
    Block,
    Table,
    check_width,
    checked_names,
    listed,
    numbered_names,
)
from fuzzc.errors import FuzzcError

SAMPLE_ROWS = 200

_Row = Sequence[str]
_TOTALS = re.compile(r"((grand )?totals?|summe|sum|gesamt):?", re.IGNORECASE)
_FRACTION = re.compile(r"-?\d*[.,]\d+")
_MISSING = Spelling().no_number
_UNIT = re.compile(
    r"\(.*\)|\[.*\]|%|°.?|deg ?.?|bar|psi|ppm|rpm|lux|dB|[nµμumchkM]?([mgsAVWNlL]|Hz|Pa)(/\S+)?"
)
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Layout:
    first_row: int
    """The index of the first row of data."""
    names: tuple[str, ...]
    """One for each cell of a row; empty for a margin, which has neither a name nor values."""
    named: bool


def usual_width(rows: Iterable[_Row]) -> tuple[int, int]:
    """The commonest count of cells in a row, and the rows that have it."""
    widths = Counter(len(row) for row in rows if any(row))
    return max(widths.items(), key=lambda item: item[::-1], default=(0, 0))


def find_layout(source: str, sample: Sequence[_Row], file: TableFile) -> Layout:
    """Find the header among the first rows, whose cells have no spaces around them."""
    width, _ = usual_width(sample)
    if not width:
        raise FuzzcError(f"{source}: the table is empty")
    check_width(source, width)
    rows = {index: row for index, row in enumerate(sample) if any(row)}
    top = min(rows) if file.skip_rows is not None else _top_row(rows, width)
    header = list(rows[top])
    body = [row for index, row in rows.items() if index > top and len(row) == width]
    named = _is_header(source, header, body) if file.header is None else file.header
    if not named:
        body, header = [header, *body], []
    filled = [any(any(row[i : i + 1]) for row in body) for i in range(max(width, len(header)))]
    if not named:
        if file.header is None:
            _log.info("%s: took line %d as a row of data, not as a header", source, top + 1)
        numbered = iter(numbered_names(width))
        last = max((i for i in range(width) if filled[i]), default=0)
        return Layout(top, tuple(next(numbered) if i <= last else "" for i in range(width)), False)
    if len(header) == width - 1 and filled[-1]:
        firsts = {row[0] for row in body if not _FRACTION.fullmatch(row[0])}
        if len(firsts) < len(body):
            raise FuzzcError(
                f"{source}: the header names {len(header)} columns, but rows have {width} cells"
            )
        header.insert(0, "")  # R gives the column of row names no name
    while len(header) > width and not header[-1]:
        header.pop()
    header += [""] * (width - len(header))
    names = [
        name or ("" if not filled[i] else f"column {i + 1}" if i else ROW_NAMES)
        for i, name in enumerate(header)
    ]
    checked_names(source, [name for name in names if name])
    if top > min(rows):
        _log.info("%s: took line %d as the header and skipped what is above", source, top + 1)
    below = next((index for index in rows if index > top), top)
    if below > top and _holds_units(rows[below], body[1:]):
        _log.warning("%s: skipped line %d, which holds units", source, below + 1)
        top = below
    return Layout(top + 1, tuple(names), True)


def _holds_units(row: _Row, body: Sequence[_Row]) -> bool:
    """Dashes alone, or units and no number where the rows below have numbers."""
    if len(row) > 1 and not "".join(row).strip("-"):
        return True
    numeric = [row[i] for i in _numeric_columns(body) if i < len(row)]
    return any(map(_UNIT.fullmatch, numeric)) and not any(map(looks_numeric, numeric))


def _filled(row: _Row) -> int:
    return sum(map(bool, row))


def _numeric_columns(rows: Sequence[_Row]) -> list[int]:
    """Those where most of the last rows hold numbers."""
    columns = zip(*rows[-min(20, (len(rows) + 1) // 2) :], strict=False)
    return [i for i, c in enumerate(columns) if 2 * sum(map(looks_numeric, c)) > _filled(c)]


def _top_row(rows: dict[int, _Row], width: int) -> int:
    """The row with the most names above the numbers: titles and group names have fewer."""
    usual = median_high(_filled(row) for row in rows.values() if len(row) == width)
    full = {
        index: row
        for index, row in rows.items()
        if not row[0].startswith(("# ", "```")) or len(row) == width
        if 2 * _filled(row) > usual or (len(row) == width > 1 and all(row[1:]))
    }
    numeric = _numeric_columns([row for row in full.values() if len(row) == width])
    above: list[int] = []
    for index, row in full.items() if numeric else ():
        if len(row) == width and any(looks_numeric(row[i]) or row[i] == "?" for i in numeric):
            break
        above.append(index)

    def merit(index: int) -> tuple[int, bool, bool]:
        row = full[index]
        # Export details can be as wide as the header, which then follows a blank line.
        set_apart = index > 0 and index - 1 not in rows
        set_apart = set_apart and sum(other[-1] == row[-1] for other in full.values()) == 1
        return len(set(row) - _MISSING), not row[0].startswith("# "), set_apart

    return max(above, key=merit, default=min(full or rows))


def _is_header(source: str, row: _Row, body: Sequence[_Row]) -> bool:
    body = [other for other in body if other != row]
    if body and len(row) != len(body[0]):
        return True
    numeric = set(_numeric_columns(body or [row]))
    if not all(looks_numeric(row[i]) or row[i] in _MISSING for i in numeric):
        return True
    words = [i for i, cell in enumerate(row) if cell and i not in numeric]
    recur = sum(any(other[i] == row[i] for other in body) for i in words)
    if words:
        return not recur if numeric else 2 * recur <= len(words)
    cells = [cell for cell in row if cell]
    if len(cells) > 1 and cells == [str(i) for i in range(len(cells))]:
        return True  # pandas numbers the columns that have no names
    values = pl.Series(cells).cast(pl.Float64, strict=False).fill_null(0).to_list()
    if len(values) > 4 and all(a < b for a, b in pairwise(values)):
        raise FuzzcError(
            f"{source}: the first row holds rising numbers, which may be names or readings; "
            "pass --header or --no-header"
        )
    return False


def laid_out(
    source: str, layout: Layout, sample: Sequence[_Row], blocks: Iterator[Block], file: TableFile
) -> Table:
    """The table whose rows below the header are `blocks`."""
    cells = (cell for row in sample[layout.first_row :] for cell in row)
    spelling = Spelling(file.decimal or decimal_mark(cells), frozenset(file.missing))
    names = tuple(name for name in layout.names if name)
    tidy = (_tidied(source, layout, block) for block in blocks)
    return Table(source, names, tidy, spelling, layout.named, unit="line")


def _tidied(source: str, layout: Layout, block: Block) -> Block:
    """Name the columns, and take out margins, blank rows, repeats of the header and totals."""
    columns = []
    for index, (name, column) in enumerate(zip(layout.names, block.cells, strict=True)):
        if name:
            columns.append(column.alias(name))
        elif (stray := as_text(column) != "").any():
            line = block.lines[stray.arg_true()[0]]
            raise FuzzcError(f"{source}, line {line}: column {index + 1} has a value but no name")
    block = Block(pl.DataFrame(columns), block.lines)
    first = as_text(columns[0])
    blank, repeat = first == "", first == columns[0].name
    for column in columns[1:]:
        if not (blank.any() or repeat.any()):
            break
        text = as_text(column)
        blank, repeat = blank & (text == ""), repeat & (text == column.name)
    if len(layout.names) == 1:  # "" is how a lone missing cell is written
        blank &= columns[0].ne_missing("")
    if blank.any() and len(inner := _before_the_last_row(block.lines, blank.to_numpy())):
        _log.info("%s: skipped the empty rows on lines %s", source, listed(inner.tolist()))
    block = block.where(~(blank | repeat).to_numpy())
    if len(block.lines) > 2 and _ends_in_totals(block.cells):
        _log.warning("%s: left out line %d, which holds totals", source, block.lines[-1])
        block = Block(block.cells[:-1], block.lines[:-1])
    return block


def _before_the_last_row(lines: NDArray[np.intp], blank: NDArray[np.bool_]) -> NDArray[np.intp]:
    return np.compress(blank & (lines < lines[~blank].max(initial=0)), lines)


def _ends_in_totals(cells: pl.DataFrame) -> bool:
    for column in cells:
        if word := (column[-1] or "").strip():
            return bool(_TOTALS.fullmatch(word)) and (column == column[-1]).sum() == 1
    return False
