"""Delimited text, a block at a time. Polars parses a regular block, and `csv` any other."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import TextIO

import numpy as np
import polars as pl

from fuzzc.data.cells import AMBIGUOUS, TWO_WAYS, looks_numeric
from fuzzc.data.layout import SAMPLE_ROWS, find_layout, laid_out, usual_width
from fuzzc.data.options import TableFile
from fuzzc.data.table import Block, Table, text_block
from fuzzc.errors import FuzzcError

BLOCK_CHARACTERS = 2**22
MAX_LINE_CHARACTERS = 2**22
_SAMPLE_CHARACTERS = 2**18
# In order of preference: decimal commas must not pass for separators.
_SEPARATORS = "\t;|,"
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str = '"'
    escape: str | None = None
    comment: str | None = None


class Text:
    """A text stream that counts its lines, and takes back those that were read too early."""

    def __init__(self, source: str, stream: TextIO) -> None:
        self.source, self.line = source, 0
        self._stream, self._returned = stream, io.StringIO()

    def __iter__(self) -> Iterator[str]:
        while line := self._returned.readline() or self._rest_of_line():
            self.line += 1
            yield line

    def block(self) -> str:
        """Many whole lines."""
        text = self._returned.read() + self._stream.read(BLOCK_CHARACTERS) + self._rest_of_line()
        text += "\n" if text and not text.endswith("\n") else ""
        self.line += text.count("\n")
        return text

    def take_back(self, lines: list[str]) -> None:
        self._returned = io.StringIO("".join(lines) + self._returned.read())
        self.line -= len(lines)

    def _rest_of_line(self) -> str:
        line = self._stream.readline(MAX_LINE_CHARACTERS)
        if len(line) == MAX_LINE_CHARACTERS:
            raise FuzzcError(f"{self.source}: a line is over {len(line):,} characters long")
        return line


def first_lines(text: Text) -> list[str]:
    """The next lines, enough to tell the layout from. They are not used up."""
    lines, size = [], 0
    for line in islice(text, SAMPLE_ROWS):
        lines.append(line)
        size += len(line)
        if size > _SAMPLE_CHARACTERS * (1 if len(lines) > 20 else 16):
            break
    text.take_back(lines)
    return lines


def read_delimited(text: Text, file: TableFile) -> Table:
    _skip(text, file.skip_rows or 0)
    lines = first_lines(text)
    if "\0" in "".join(lines[:1]):
        raise FuzzcError(f"{text.source}: not UTF-8 text; name its encoding with --encoding")
    separator = _SEPARATOR_NAMES.get(file.separator or "", file.separator)
    if lines and (stated := re.fullmatch(r'"?sep=(.)"?\n', lines[0])):  # Excel's hint
        separator, lines[0] = separator or stated[1], "\n"
    if separator is not None and not re.fullmatch(r"[\t !#-~]", separator):
        raise FuzzcError(f"a separator is one ASCII character, tab or space, not {separator!r}")
    dialect = Dialect(separator or _likely_separator(lines))
    sample, ends = _sample(lines, dialect)
    layout = find_layout(text.source, sample, file)
    _skip(text, [0, *ends][layout.first_row])
    table = laid_out(text.source, layout, sample, blocks(text, dialect, len(layout.names)), file)
    if dialect.separator == ";" and table.spelling.decimal is None:
        # Semicolons come from the countries where 1.234 is over a thousand.
        for row, end in list(zip(sample, ends, strict=True))[layout.first_row :]:
            if cell := next(filter(AMBIGUOUS.fullmatch, row), None):
                raise table.error(f"{cell!r} {TWO_WAYS}", (file.skip_rows or 0) + end)
    return table


def _skip(text: Text, count: int) -> None:
    for _ in islice(text, count):
        pass


def _likely_separator(lines: list[str]) -> str:
    """The one that parts the most rows into the same number of cells."""

    def fit(separator: str) -> int:
        sample, _ = _sample(lines, Dialect(separator))
        width, rows = usual_width(sample)
        # One column of "1,5" or "very high" under its name is not two columns.
        lone = width == 2 and len(sample[0]) == 1 and any(sample[0])
        lone = lone and (separator == " " or looks_numeric(lines[1].strip()))
        return rows if width > 1 and not lone else 0

    fits = {s: fit(s) for s in _SEPARATORS if any(s in line for line in lines)}
    if any(fits.values()):
        return max(fits, key=fits.__getitem__)
    return " " if fit(" ") else "\t"


def _sample(lines: list[str], dialect: Dialect) -> tuple[list[list[str]], list[int]]:
    """The records in `lines`, and how many lines have been read after each."""
    rows, ends = [], []
    with suppress(csv.Error):  # reported, with its line, when the row is read as data
        for row, end in records(lines, dialect, strict=False):
            rows.append([cell.strip() for cell in row])
            ends.append(end)
    return rows, ends


def records(
    lines: Iterable[str], dialect: Dialect, strict: bool = True
) -> Iterator[tuple[list[str], int]]:
    """Each record's cells, and the number of its last line."""
    if dialect.separator == " ":
        lines = (line.strip().replace("\t", " ") + "\n" for line in lines)
    else:
        padding = re.compile(rf"(?<={dialect.quote}) +(?={re.escape(dialect.separator)}|$)")
        lines = (padding.sub("", line) if dialect.quote in line else line for line in lines)
    if dialect.comment:
        lines = ("\n" if line.lstrip().startswith(dialect.comment) else line for line in lines)
    reader = csv.reader(
        lines,
        delimiter=dialect.separator,
        quotechar=dialect.quote,
        escapechar=dialect.escape,
        skipinitialspace=True,
        strict=strict,
    )
    return ((row, reader.line_num) for row in reader)


def blocks(text: Text, dialect: Dialect, width: int) -> Iterator[Block]:
    while True:
        start, content = text.line, text.block()
        if not content:
            return
        cells = _regular(content, dialect, width)
        if cells is not None:
            yield Block(cells, np.arange(start + 1, start + 1 + cells.height))
        else:
            yield _irregular(content, start, text, dialect, width)


def _regular(content: str, dialect: Dialect, width: int) -> pl.DataFrame | None:
    """The cells, if each line is one row of `width`. Polars would pad a short row unasked."""
    separator, quote = dialect.separator, dialect.quote
    special = (dialect.escape, dialect.comment, f" {quote}" if quote in content else None)
    if separator == " " or any(mark and mark in content for mark in special):
        return None
    raw = content.encode().rstrip(b"\n")
    try:
        cells = pl.read_csv(
            b"\n" + raw,  # so that no first cell can pass for the signature of a compressed file
            skip_lines=1,
            has_header=False,
            separator=separator,
            quote_char=quote if quote in content else None,
            schema=dict.fromkeys(map(str, range(width)), pl.String),
        )
    except pl.exceptions.PolarsError:
        return None
    codes = np.frombuffer(raw, np.uint8)
    parting = codes == ord(separator)
    if quote in content:
        inside = np.logical_xor.accumulate(codes == ord(quote))
        if inside[-1]:
            return None
        parting &= ~inside
    whole = np.count_nonzero(parting) == cells.height * (width - 1)
    return cells if whole and np.count_nonzero(codes == 10) + 1 == cells.height else None


def _irregular(content: str, start: int, text: Text, dialect: Dialect, width: int) -> Block:
    rows, lines = [], []
    count, line = text.line - start, start + 1
    try:
        # A quoted cell may run on past the block's end.
        for row, end in records(chain(io.StringIO(content), text), dialect):
            while len(row) > width and not row[-1].strip():
                row.pop()
            if len(row) == width:
                rows.append(row)
                lines.append(line)
            elif "".join(row).strip() and not row[0].startswith(("# ", "```")):
                raise FuzzcError(
                    f"{text.source}, line {line}: expected {width} cells, found {len(row)}; "
                    "mend the line, or pass --separator or --skip-rows"
                )
            line = start + end + 1
            if end >= count:
                break
    except csv.Error as error:
        cause = f"a quote is misplaced or never closed ({error})"
        raise FuzzcError(f"{text.source}, line {line}: {cause}") from None
    return text_block(rows, lines, width)
