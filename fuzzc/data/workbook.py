"""A sheet of an Excel or OpenDocument workbook, laid out like delimited text."""

import logging
from dataclasses import replace

import fastexcel
import numpy as np
import polars as pl

from fuzzc.data.layout import SAMPLE_ROWS, find_layout, laid_out
from fuzzc.data.options import TableFile
from fuzzc.data.table import Block, Table, listed
from fuzzc.errors import FuzzcError

_log = logging.getLogger(__name__)


def read_workbook(source: str, content: bytes, file: TableFile) -> Table:
    try:
        grid = _grid(source, fastexcel.read_excel(content), file.sheet)
    except (fastexcel.FastExcelError, pl.exceptions.PolarsError) as error:
        cause = str(error).partition("\n")[0]
        raise FuzzcError(f"{source}: not a workbook that can be read ({cause})") from None
    skipped = file.skip_rows or 0
    rows = grid.slice(skipped, SAMPLE_ROWS).rows()
    sample = [[(cell or "").strip() for cell in row] for row in rows]
    layout = find_layout(source, sample, file)
    start = skipped + layout.first_row
    block = Block(grid[start:], np.arange(start, grid.height) + 1)
    table = laid_out(source, layout, sample, iter([block]), file)
    if file.decimal is None and table.spelling.decimal == ",":
        # A number cell comes as 1.234 in any language, and must not pass for over a thousand.
        return replace(table, spelling=replace(table.spelling, decimal=None))
    return table


def _grid(source: str, book: fastexcel.ExcelReader, wanted: str | None) -> pl.DataFrame:
    """The text of the wanted sheet, else of the visible one with the most rows."""
    if wanted is not None and wanted not in book.sheet_names:
        raise FuzzcError(f"{source}: no sheet {wanted!r}; it has {listed(book.sheet_names)}")
    sheets = [
        book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        for name in (book.sheet_names if wanted is None else [wanted])
    ]
    if not sheets:
        raise FuzzcError(f"{source}: the workbook has no sheets")
    sheet = max(sheets, key=lambda sheet: (sheet.visible == "visible", sheet.height))
    if sum(other.height > 0 for other in sheets) > 1:
        _log.warning("%s: read the sheet %r; --sheet picks another", source, sheet.name)
    exact = book.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    pairs = zip(sheet.to_polars(), exact, strict=True)
    return pl.DataFrame([_with_every_digit(text, numbers) for text, numbers in pairs])


def _with_every_digit(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """As text, fastexcel rounds a number to nine decimals."""
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, text)
