"""What a cell's text means: a number, a word, or nothing."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

_NO_LABEL = frozenset({"", "?"})
_NO_CATEGORY = _NO_LABEL | {"NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "<null>"}
_NO_CATEGORY |= {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!", "\\N"}
_NO_NUMBER = _NO_CATEGORY | {"None", "none", "Null", "na", "n.a.", "-", "--", "–", "—", "."}

_NUMBER = re.compile(r"[-+−]?(\d[\d.,'’\s]*|[.,]\d+)([eE][-+]?\d+)?")
AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}((\.\d{3})+|(,\d{3})+)")
"""1,234 and 1.234 are each a thousand in one country and about one in another."""
TWO_WAYS = "can be read in two ways; name the decimal mark with --decimal"


def _grouped(thousands: str, decimal: str) -> str:
    return rf"^[-+]?[1-9]\d{{0,2}}([{thousands}]\d{{3}})+([{decimal}]\d*)?$"


@dataclass(frozen=True)
class Spelling:
    """How one table writes its cells. `decimal` is None where nothing in it tells."""

    decimal: str | None = None
    missing: frozenset[str] = frozenset()

    @property
    def no_number(self) -> frozenset[str]:
        return self._or(_NO_NUMBER)

    @property
    def no_category(self) -> frozenset[str]:
        return self._or(_NO_CATEGORY)

    @property
    def no_label(self) -> frozenset[str]:
        return self._or(_NO_LABEL)

    def _or(self, usual: frozenset[str]) -> frozenset[str]:
        return self.missing | {""} if self.missing else usual


class Numbers(NamedTuple):
    """A column's values, NaN where there is none, and the rows that hold a word instead."""

    values: NDArray[np.float64]
    words: NDArray[np.intp]


def looks_numeric(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that the cells show, unless they show both or neither."""
    marks = set()
    for cell in cells:
        if ("," in cell or "." in cell) and looks_numeric(cell):
            last = max(".,", key=cell.rfind)
            if cell.count(last) == 1 and not AMBIGUOUS.fullmatch(cell):
                marks.add(last)
            elif re.match(_grouped(",", "."), cell) and cell.count(",") > 1:
                marks.add(".")
    return marks.pop() if len(marks) == 1 else None


def as_text(column: pl.Series) -> pl.Series:
    """Cells as a file would hold them, without the spaces around; a missing cell is empty."""
    return _as_strings(column).str.strip_chars().fill_null("")


def all_as_text(columns: Sequence[pl.Series]) -> list[pl.Series]:
    """`as_text` for columns of one length, end to end: each Polars query has a fixed cost."""
    if not columns:
        return []
    text, rows = as_text(pl.concat(map(_as_strings, columns))), len(columns[0])
    return [text.slice(i * rows, rows).alias(column.name) for i, column in enumerate(columns)]


def _as_strings(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if column.dtype == pl.Duration:
        return column.dt.to_string()
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
        texts = [None if cell is None else str(cell) for cell in column.to_list()]
        return pl.Series(column.name, texts, pl.String)
    return column.cast(pl.String)


def as_numbers(columns: Sequence[pl.Series], spelling: Spelling) -> list[Numbers]:
    """Read columns of one length: the plain ones by a cast, the rest by each way to spell."""
    plain = [_plain_numbers(column, spelling) for column in columns]
    odd = [column for column, found in zip(columns, plain, strict=True) if found is None]
    spelled: Iterator[Numbers] = iter(())
    if odd:
        text = as_text(pl.concat(map(_as_strings, odd)))
        parsed = _spelled_numbers(text, spelling)
        is_word = (parsed.is_null() & ~text.is_in(list(spelling.no_number))).to_numpy()
        parts = (np.split(array, len(odd)) for array in (parsed.to_numpy(), is_word))
        spelled = (Numbers(v, np.flatnonzero(w)) for v, w in zip(*parts, strict=True))
    result = [found or next(spelled) for found in plain]
    if spelling.missing:
        codes = _spelled_numbers(pl.Series(sorted(spelling.missing)), spelling).to_numpy()
        return [Numbers(np.where(np.isin(v, codes), np.nan, v), words) for v, words in result]
    return result


def _plain_numbers(column: pl.Series, spelling: Spelling) -> Numbers | None:
    typed = column.dtype.is_numeric() or column.dtype == pl.Boolean
    if typed or (column.dtype == pl.String and spelling.decimal != ","):
        values = column.cast(pl.Float64, strict=False)
        if values.null_count() == column.null_count():
            return Numbers(values.to_numpy(), np.empty(0, np.intp))
    return None


def _spelled_numbers(text: pl.Series, spelling: Spelling) -> pl.Series:
    comma = spelling.decimal == ","
    if comma and text.str.contains(".", literal=True).any():
        text = _without(text, _grouped(".", ","), r"\.")
    plain = text.str.replace(",", ".", literal=True) if comma else text
    values = plain.cast(pl.Float64, strict=False)
    rest = (values.is_null() & text.str.contains("[0-9０-９]")).arg_true()
    if rest.is_empty():
        return values
    odd = text.gather(rest).str.normalize("NFKC").str.replace("−", "-", literal=True)
    if spelling.decimal == ".":
        odd = _without(odd, _grouped(",", "."), ",")
    elif not comma:
        odd = odd.set(odd.str.contains(_grouped(",", ".")), "")
    odd = _without(odd, _grouped(" '’", ".,"), "[ '’]").str.replace(",", ".", literal=True)
    return values.scatter(rest, odd.cast(pl.Float64, strict=False))


def _without(text: pl.Series, pattern: str, mark: str) -> pl.Series:
    """Take `mark` out of the cells that match `pattern`."""
    return text.str.replace_all(mark, "").zip_with(text.str.contains(pattern), text)


def as_float32(values: NDArray[np.float64]) -> NDArray[np.float32]:
    with np.errstate(over="ignore", under="ignore"):
        return values.astype(np.float32)
