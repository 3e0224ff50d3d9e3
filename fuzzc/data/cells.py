"""Columns of text, and the spellings of a missing cell.

Text is held with dictionary encoding: each distinct word once, and an index for each row. What
counts as missing depends on the column, since `NA` may be a region and `None` a label.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import count
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

NO_CODE = -1

_NO_LABEL = frozenset({"", "?"})
_NO_CATEGORY = _NO_LABEL | {"NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "<null>"}
_NO_CATEGORY |= {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!", "\\N"}
NO_NUMBER = _NO_CATEGORY | {"None", "none", "Null", "na", "n.a.", "-", "--", "–", "—", "."}
DECIMAL = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_INITIALS = re.compile(r"[A-Z]{2,5}")


def all_numbers(words: Iterable[str]) -> bool:
    return all(DECIMAL.fullmatch(word) for word in words)


def no_category(words: Collection[str], given: Collection[str]) -> frozenset[str]:
    """What means missing in a column of `words`. Beside EU and APAC, NA is a place."""
    others = set(words) - _NO_CATEGORY
    initials = others and all(map(_INITIALS.fullmatch, others))
    return _unless_given(_NO_CATEGORY - {"NA"} if initials else _NO_CATEGORY, given)


def no_label(words: Collection[str], given: Collection[str]) -> frozenset[str]:
    """`NA` and `None` may be real labels, but not among labels that are otherwise numbers."""
    others = set(words) - _NO_CATEGORY
    numbered = len(others) > 1 and all_numbers(others)
    return _unless_given(_NO_CATEGORY if numbered else _NO_LABEL, given)


def _unless_given(usual: frozenset[str], given: Collection[str]) -> frozenset[str]:
    """Words from --missing replace the usual ones; a code such as -999 only joins them."""
    return frozenset(given) | (usual if all_numbers(given) else {""})


class Text(NamedTuple):
    """A column as its distinct words, in order of appearance, and each row's place among them.

    This takes little room, and lets Python work on the words alone. It also keeps Polars's query
    engine, which hangs in a forked process, away from frames.
    """

    words: list[str]
    places: NDArray[np.int32]

    def counts(self, without: Collection[str] = ()) -> Counter[str]:
        rows = np.bincount(self.places, minlength=len(self.words)).tolist()
        return Counter({w: n for w, n in zip(self.words, rows, strict=True) if w not in without})

    def coded(self, codes: Mapping[str, int]) -> NDArray[np.intp]:
        return np.array([codes.get(word, NO_CODE) for word in self.words], np.intp)[self.places]

    def ranks(self) -> NDArray[np.intp]:
        return self.coded({word: rank for rank, word in enumerate(sorted(self.words))})

    def series(self, name: str) -> pl.Series:
        return pl.Series(name, self.words, pl.String).gather(self.places)

    def renamed(self, words: Iterable[str]) -> "Text":
        """The column with each word replaced. Those that become equal are merged."""
        places: dict[str, int] = defaultdict(count().__next__)
        merged = np.fromiter(map(places.__getitem__, words), np.int32)
        return Text(list(places), merged[self.places])


class TextBuilder:
    """Joins the blocks of a column as `Text`. Words lose the spaces around them."""

    def __init__(self) -> None:
        self._places: dict[str | None, int] = defaultdict(count().__next__)
        self._parts: list[NDArray[np.int32]] = []
        self._floats = False

    def add(self, column: pl.Series) -> "TextBuilder":
        self._floats = column.dtype.is_float()
        cells = column.cast(pl.String).to_list()
        self._parts.append(np.fromiter(map(self._places.__getitem__, cells), np.int32, len(cells)))
        return self

    def text(self) -> Text:
        words = [(cell or "").strip() for cell in self._places]
        if self._floats:  # as a file would hold them
            words = ["" if word == "NaN" else word.removesuffix(".0") for word in words]
        return Text(words, np.concatenate(self._parts)).renamed(words)


def as_text(column: pl.Series) -> Text:
    return TextBuilder().add(column).text()
