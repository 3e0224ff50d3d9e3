"""Delimited text, a block at a time.

Polars is the one parser. It takes RFC 4180 alone, so what people write beside that (spaces around
quotes, a bare 5" pipe, columns aligned by spaces) is first put into that form. It also pads a short
row unasked, so each row's cells are counted here.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fuzzc.data.header import COMMENT
from fuzzc.data.layout import SAMPLE_ROWS, Grid, laid_out
from fuzzc.data.numbers import looks_numeric
from fuzzc.data.options import TableFile
from fuzzc.data.table import Expected, Table, check_width
from fuzzc.errors import FuzzcError
from fuzzc.limits import MAX_LINE_CHARACTERS

_MOST_CELLS = 2**26  # in a block, however wide its widest row
_SEPARATORS = "\t;|, "  # in order of preference: decimal commas must not pass for separators
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


class Dialect(NamedTuple):
    separator: str
    quote: str = '"'


def read_delimited(source: str, texts: Iterator[str], file: TableFile, expected: Expected) -> Table:
    """`texts` are whole lines, and the first holds enough of them to tell the dialect from."""
    skipped = file.skip_rows or 0
    head = "".join(next(texts).split("\n", skipped)[skipped:])
    separator = _SEPARATOR_NAMES.get(file.separator or "", file.separator)
    if stated := re.match(r'"?sep=(.)"?\n', head):  # Excel's hint
        separator, head, skipped = separator or stated[1], head[stated.end() :], skipped + 1
    if separator is not None and not re.fullmatch(r"[\t !#-&(-~]", separator):
        raise FuzzcError(f"a separator is one ASCII character, tab or space, not {separator!r}")
    dialect = _dialect(source, head.split("\n", SAMPLE_ROWS)[:SAMPLE_ROWS], separator)
    table = laid_out(source, _grids(source, chain([head], texts), dialect, skipped), file, expected)
    return replace(table, points_may_group=dialect.separator == ";")


def _dialect(source: str, sample: list[str], separator: str | None) -> Dialect:
    """The quote that encloses cells, and the separator that parts most lines into equal counts."""
    text = "\n".join(line for line in sample if line.strip() and not COMMENT.match(line))
    edge = rf"[^\s{re.escape(separator or ',;|')}]"
    # Apostrophes are common in text, so a pair of them counts only within one line.
    inside = r"""\1\1|(?!\1)(?:.|(?(2)\n|(?!)))"""
    enclosed = rf"""(?<!{edge})((")|')(?:{inside}){{0,999}}+\1(?!{edge})"""
    text = re.sub(enclosed, r"<\1>", text) if '"' in text or "'" in text else text
    lines = text.split("\n")
    single = '<">' not in text and 2 * sum("<'>" in line for line in lines) >= len(lines)
    fits: dict[str, int] = {}
    for mark in (mark for mark in _SEPARATORS if mark in text):
        parts = (re.split("[ \t]+", s.strip()) if mark == " " else s.split(mark) for s in lines)
        widths = list(map(len, parts))
        rows, width = max((count, width) for width, count in Counter(widths).items())
        # One column of "1,5" or "very high" under its name is not two columns.
        if width < 2 or (widths[0] < width == 2 and (mark == " " or looks_numeric(lines[1]))):
            continue
        if mark == " " and fits:
            # Any text has spaces, so they must fit clearly better, or part numbers such as 1,5.
            cells = (cell for cell in re.split("[ \t\n]", text) if "," in cell)
            decimal = all(cell[-1] != "," and looks_numeric(cell) for cell in cells)
            if decimal and list(fits) == [","]:
                rows += 1
            elif separator is None and rows == len(lines) and 0 < rows - max(fits.values()) <= 2:
                rival = max(fits, key=fits.__getitem__)
                raise FuzzcError(
                    f"{source}: the cells may be parted by spaces or by {rival!r}; "
                    "name the separator with --separator"
                )
            else:
                rows -= 2
        fits[mark] = rows
    likely = max(fits, key=fits.__getitem__, default="\t")
    return Dialect(separator or likely, "'" if single else '"')


def _standard(text: str, dialect: Dialect) -> str:
    """The same lines as RFC 4180 has them, cut short at a quote that is not properly closed."""
    separator, q = re.escape(dialect.separator), dialect.quote
    if dialect.separator == " ":
        runs = (f"({q}[^{q}\n]*{q})|( ) *", "$1$2") if q in text else ("  +", " ")
        spaced = pl.Series([text.replace("\t", " ")]).str.replace_all(*runs)
        text = spaced.str.replace_all("(?m)^ | $", "").item()
    if q not in text:
        return text
    enclosed, end = f"{q}(?:[^{q}]|{q}{q})*{q}", f"\\x{ord(dialect.separator):02x}\n"
    if pl.Series([text]).str.contains(f"^(?:(?:{enclosed}|[^{q}{end}]*)[{end}])*$").item():
        return text

    def mended(cell: re.Match[str]) -> str:
        if cell["bare"]:
            return q + cell["bare"].replace(q, q + q) + q
        return cell["enclosed"] or q

    pad, plain = "" if separator == r"\ " else " *+", f"[^{q}{end}]*+"
    bare = f"(?:{q}{plain}{q}{plain})++|(?!{q}){plain}{q}[^{end}]*+"
    cell = f"(?:(?P<enclosed>{q}(?:[^{q}]|{q}{q})*+{q}){pad}|(?P<bare>{bare}))(?=[{end}])"
    return re.sub(f"(?s)(?<![^{end}]){pad}(?:{cell}|{q}.*)", mended, text)


def _shape(raw: bytes, dialect: Dialect) -> tuple[NDArray[np.intp], NDArray[np.intp], int]:
    """Each whole row's count of cells and the index of its last line, and the rows' bytes."""
    codes = np.frombuffer(raw, np.uint8)
    parting, ends = codes == ord(dialect.separator), np.flatnonzero(codes == ord("\n"))
    lasts = np.arange(len(ends))
    if ord(dialect.quote) in raw:
        outside = ~np.logical_xor.accumulate(codes == ord(dialect.quote))
        parting, lasts = parting & outside, np.flatnonzero(outside[ends])
    starts = np.concatenate([[0], ends[lasts] + 1])
    narrowest = np.min_scalar_type(np.diff(starts).max(initial=0))  # which adds up the fastest
    counts = np.add.reduceat(parting[: starts[-1]].view(np.uint8), starts[:-1], dtype=narrowest)
    return counts.astype(np.intp) + 1, lasts, starts[-1]


def parse(source: str, text: str, dialect: Dialect, above: int) -> tuple[Grid, int, str]:
    """The whole rows in `text`, which follows `above` lines; their count of lines; what is left."""
    raw = _standard(text, dialect).encode()
    widths, lasts, size = _shape(raw, dialect)
    check_width(source, widest := int(widths.max(initial=1)))
    names = [str(i) for i in range(min(widest, _MOST_CELLS // max(len(widths), 1)))]
    cells = pl.read_csv(
        # A header of our own, so that no first cell passes for the mark of a compressed file.
        f"_{dialect.separator * (len(names) - 1)}\n".encode() + memoryview(raw)[:size],
        separator=dialect.separator,
        quote_char=dialect.quote if dialect.quote in text else None,
        schema=dict.fromkeys(names, pl.String),
        truncate_ragged_lines=True,
        has_header=False,
    )[1:]
    starts = np.concatenate([[0], lasts + 1])
    left = text.split("\n", starts[-1])[-1] if size < len(raw) else ""
    padded = " " in text or "\xa0" in text or (dialect.separator != "\t" and "\t" in text)
    return Grid(cells, widths, above + 1 + starts[:-1], padded), int(starts[-1]), left


def _grids(source: str, texts: Iterator[str], dialect: Dialect, above: int) -> Iterator[Grid]:
    left = ""  # the start of a row whose quoted cell runs on past its block
    for text in texts:
        grid, taken, rest = parse(source, left + text, dialect, above)
        left, above = rest, above + taken
        if len(left) > MAX_LINE_CHARACTERS:
            break
        yield grid
    if left:
        raise FuzzcError(f"{source}, line {above + 1}: a quote is misplaced or never closed")
