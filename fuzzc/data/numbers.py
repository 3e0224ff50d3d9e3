"""Numbers as people write them. Each column's own cells decide its decimal mark.

A cell such as 1.5, 0,123 or 1.234,5 can be read with one mark alone, and so proves its column's
mark. A cell such as 1,234 or 1.234 proves nothing. If its column holds no proof, 1,234 is refused.
So is 1.234 wherever anything suggests that it may be over a thousand; else its point is decimal.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fuzzc.data.cells import DECIMAL, NO_NUMBER
from fuzzc.data.table import Table
from fuzzc.errors import FuzzcError

EXACT = "\f"
"""Ends a cell that a workbook holds as a number. Its point is decimal, whatever text is near it."""

_TRUTHS = {"true": 1.0, "false": 0.0}
_TWO_WAYS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
_WITH_UNIT = re.compile(
    r"[-+−]?(?P<before>[$€£¥₹])?\s?[-+−]?[\d.,' ]*\d"
    r"\s?(?(before)|(?P<after>[%$€£¥₹]|°?[^\W\d_][\w/]{0,5}))"
)
_MOST_WORDS = 1000  # that are kept of a column, to say what is wrong with it
_SPELLINGS = {
    mark: re.compile(
        rf"(?P<whole>[-+]?(?:[0-9]*|[1-9][0-9]{{0,2}}(?P<group>[{other} '’])"
        rf"(?:[0-9]{{{least},3}}(?P=group))*[0-9]{{3}}))"
        rf"(?:[{mark}](?P<fraction>[0-9]*))?(?<=[0-9.,])(?P<power>[eE][-+]?[0-9]+)?"
    )
    for mark, other, least in ((".", ",", 2), (",", ".", 3))  # India writes 1,23,456.7
}


def number(cell: str, mark: str) -> float | None:
    """The cell's value if its decimal mark is `mark`, or None if it is then no number."""
    if mark == "." and DECIMAL.fullmatch(cell):
        return float(cell)
    match = _SPELLINGS[mark].fullmatch(
        unicodedata.normalize("NFKC", cell).strip().replace("−", "-")
    )
    if not match or not (match["whole"].strip("+-") or match["fraction"]):
        return None
    whole = match["whole"].replace(match["group"] or " ", "")
    return float(f"{whole}.{match['fraction'] or 0}{match['power'] or ''}")


def any_number(cell: str) -> float | None:
    value = number(cell, ".")
    return number(cell, ",") if value is None else value


@lru_cache(maxsize=4096)  # finding a header asks often of the same cells
def looks_numeric(cell: str) -> bool:
    return any_number(cell) is not None or cell.lower().lstrip("+-") == "inf"


def as_float32(values: NDArray[np.float64]) -> NDArray[np.float32]:
    with np.errstate(over="ignore", under="ignore"):
        return values.astype(np.float32)


def without_unit(column: pl.Series, units: Sequence[str]) -> tuple[pl.Series, Sequence[str]]:
    """The cells without the first of `units` that they show, and the units still open to them.

    A column keeps to one unit, so any other stays in its cell, which is then no number.
    """
    for unit in units if column.dtype == pl.String else ():
        text = pl.escape_regex(unit)
        bare = column.str.replace(rf"^\s*([-+−]?){text}\s*([-+−]?[.,]?\d)", "${1}${2}")
        bare = bare.str.replace(rf"(\d)\s*{text}\s*$", "${1}")
        if not bare.equals(column):
            return bare, [unit]
    return column, units


def shared_unit(cells: Sequence[str]) -> str | None:
    """The one unit that makes words of all these numbers. A lone 12x may be a slip of the hand."""
    found = [_WITH_UNIT.fullmatch(cell[:80]) for cell in cells]
    units = {match and (match["before"] or match["after"]) for match in found}
    unit = units.pop() if len(units) == 1 else None
    return unit if unit and (len(cells) > 1 or not unit.isalpha()) else None


class NumberReader:
    """Reads one column, a block at a time, and keeps what its cells have shown of their mark."""

    def __init__(self, table: Table, name: str, truths: bool) -> None:
        self.mark: str | None = table.file.decimal
        self.words: dict[str, int] = {}
        """The cells that are no numbers, each with the first line that it is on."""
        self._table, self._name = table, name
        self._units = table.file.units
        self._truths = _TRUTHS if truths else {}
        self._codes = [v for v in map(any_number, table.file.missing) if v is not None]
        self._unproved: tuple[str, int] | None = None
        self._suspect = table.points_may_group

    def read(self, column: pl.Series, lines: NDArray[np.intp]) -> NDArray[np.float64]:
        """The values, with NaN where a cell is missing or is one of `words`."""
        column, self._units = without_unit(column, self._units)
        plain = column.cast(pl.Float64, strict=False)
        if column.dtype == pl.String and self.mark is None:
            self._look_for_proof(column, lines, plain.null_count() == column.null_count())
        if column.dtype == pl.String and self.mark == ",":
            swapped = column.str.replace_many({",": ".", ".": ","})
            plain = swapped.cast(pl.Float64, strict=False)
        values = plain.to_numpy()
        if plain.null_count() > column.null_count():
            rows, cells = _not_cast(column, plain)
            known = {cell: self._value(cell) for cell in set(cells)}
            values = values.copy()
            values[rows] = [known[cell] for cell in cells]
            for row, cell in zip(rows, cells, strict=True):
                if known[cell] is None and len(self.words) < _MOST_WORDS:
                    self.words.setdefault(cell.strip(), int(lines[row]))
        if self._codes:
            values = np.where(np.isin(values, self._codes), np.nan, values)
        return values

    def doubt(self, commas_nearby: bool) -> FuzzcError | None:
        """The error for a cell that has been read in one of two ways, with no right to."""
        if self._unproved is None or self.mark == ".":
            return None
        if not (self.mark or self._suspect or commas_nearby):
            return None
        cell, line = self._unproved
        cause = "can be read in two ways; name the decimal mark with --decimal"
        return self._table.error(f"{cell!r} in the column {self._name!r} {cause}", line)

    def _value(self, cell: str) -> float | None:
        word = cell.strip()
        if word in NO_NUMBER or word in self._table.file.missing:
            return np.nan
        value = number(word, "." if cell.endswith(EXACT) else self.mark or ".")
        return self._truths.get(word.lower()) if value is None else value

    def _look_for_proof(self, column: pl.Series, lines: NDArray[np.intp], plain: bool) -> None:
        whole = column.cast(pl.Int64, strict=False)
        # 950 beside 2.500 is how thousands look, and not how three decimals are printed.
        self._suspect |= bool((np.abs(whole.to_numpy()) >= 100).any())
        if whole.null_count() == column.null_count():
            return
        if self._unproved and plain and not self._suspect:
            return  # the point stands, with or without proof
        first = None
        for row, cell in zip(*_not_cast(column, whole), strict=True):
            if _TWO_WAYS.fullmatch(cell):
                first = first or (cell, lines[row])
                if "," in cell and not self._suspect:
                    first, self._suspect = (cell, lines[row]), True
            elif ("." in cell or "," in cell) and not cell.endswith(EXACT):
                marks = [mark for mark in ".," if number(cell, mark) is not None]
                if len(marks) == 1:
                    self.mark = marks[0]
                    return
                first = first or ((cell, lines[row]) if marks else None)
                self._suspect |= bool(marks)
        self._unproved = self._unproved or first


def _not_cast(column: pl.Series, cast: pl.Series) -> tuple[NDArray[np.intp], list[str]]:
    failed = np.isnan(cast.to_numpy())
    return np.flatnonzero(failed), [c or "" for c in column.filter(pl.Series(failed)).to_list()]
