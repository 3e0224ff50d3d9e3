"""A table as every format yields it: named columns, and blocks of cells that are read once."""

import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property, lru_cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fuzzc.data.options import TableFile
from fuzzc.errors import FuzzcError, suggestion
from fuzzc.limits import MAX_FEATURES
from fuzzc.model.types import Notation

ROW_NAMES = "(row names)"
MAX_COLUMNS = MAX_FEATURES + 100  # room for the target and for columns that are left out


class Block(NamedTuple):
    """Consecutive rows, and the line of the file (or the row of the frame) that each is on."""

    cells: Mapping[str, pl.Series]
    """Each column holds numbers or text."""
    lines: NDArray[np.intp]

    def where(self, kept: NDArray[Any]) -> "Block":
        if kept.all():
            return self
        mask = pl.Series(kept)
        return Block({name: c.filter(mask) for name, c in self.cells.items()}, self.lines[kept])


RawBlocks = Iterator[tuple[Sequence[pl.Series], NDArray[np.intp]]]
"""Blocks as a format gives them, with the columns in the order that was asked for."""


class Expected(NamedTuple):
    """What is known of a table before it is opened, and so need not be guessed."""

    names: Collection[str] = ()
    """Columns that its header may name."""
    words: Collection[str] = ()
    """A model's categories and classes."""
    features: int = 0
    """A model's count of features. With a model, even a row of empty cells is a row."""
    notation: Notation = Notation()


@dataclass(frozen=True, eq=False)
class Header:
    """The names of a table's columns, and the one way in which a user's name is matched to them."""

    source: str
    """What messages call the table."""
    header: Sequence[str]
    """A name for each place in a row. A margin has an empty one."""
    _: KW_ONLY
    named: bool = True
    """False where the table has no header, and its columns are called x0, x1 and so on."""
    unit: str = "row"
    """What messages count: the lines of a file, or the rows of a frame."""

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(filter(None, dict.fromkeys(self.header)))

    def find(self, name: str) -> str | None:
        """The column called `name`, else the only one that differs in case or spacing alone."""
        alike = self._alike.get(name_key(name), [])
        return name if name in alike else alike[0] if len(alike) == 1 else None

    def column(self, name: str, purpose: str) -> str:
        found = self.find(name)
        if found is None:
            raise self.error(f"there is no column {name!r} {purpose}{self.hint(name)}")
        return found

    def hint(self, name: str, taken: Collection[str | None] = ()) -> str:
        spare = sorted(set(self.names).difference(taken))
        return suggestion(name, spare) or f"; it has {listed(self.names)}"

    def error(self, cause: str, line: Any = None) -> FuzzcError:
        place = "" if line is None else f", {self.unit} {line}"
        return FuzzcError(f"{self.source}{place}: {cause}")

    @cached_property
    def _alike(self) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for name in self.names:
            groups.setdefault(name_key(name), []).append(name)
        return groups


@dataclass(frozen=True, eq=False)
class Table(Header):
    parts: Callable[[list[int]], RawBlocks]
    """Reads the columns at these places. It is called once."""
    file: TableFile = field(default_factory=lambda: TableFile(""))
    numeric: Mapping[str, bool] = field(default_factory=dict)
    """Whether a column holds numbers or text, where the format declares that."""
    categories: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The columns that the format declares as categories, with the values that it lists."""
    target: str | None = None
    weight: str | None = None
    """A column of row weights that can be read, though it is not among `names`."""
    points_may_group: bool = False
    """Whether the format is usual in countries that write a thousand as 1.000."""
    faults: dict[str, FuzzcError] = field(default_factory=dict)
    """Each column's first fault so far, which is an error only if the column is used."""

    def __post_init__(self) -> None:
        check_width(self.source, len(self.header))
        if not self.names:
            raise self.error("there are no columns")

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(name for name in dict.fromkeys(self.header) if name and name != self.weight)

    def read(self, names: Iterable[str]) -> Iterator[Block]:
        """One block or more, of these columns. Those of one name have a fault if they differ."""
        wanted = set(names)
        places = [index for index, name in enumerate(self.header) if name in wanted]
        parts = self.parts(places)
        no_rows = [pl.Series(dtype=pl.String)] * len(places), np.empty(0, np.intp)
        for columns, lines in chain([next(parts, no_rows)], parts):
            cells: dict[str, pl.Series] = {}
            for index, column in zip(places, columns, strict=True):
                first = cells.setdefault(name := self.header[index], column)
                if first is not column and name not in self.faults and not first.equals(column):
                    cause = f"{self.header.count(name)} columns are called {quoted(name)}"
                    self.faults[name] = self.error(f"{cause} and differ; rename them")
            yield Block(cells, lines)


def folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


@lru_cache(maxsize=4096)  # each file of a folder has the same names
def name_key(name: str) -> str:
    return folded(name.replace("_", " ").lstrip("#"))


def listed(values: Sequence[object], most: int = 8) -> str:
    more = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(quoted, values[:most])) + more


def quoted(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:56]}...{text[-1]}"


def numbered_names(count: int) -> tuple[str, ...]:
    return tuple(f"x{index}" for index in range(count))


def check_width(source: str, count: int) -> None:
    if count > MAX_COLUMNS:
        raise FuzzcError(f"{source}: {count:,} columns; the limit is {MAX_FEATURES:,} features")
