"""A table as every format yields it: named columns, and blocks of cells that are read once."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fuzzc.data.cells import Spelling
from fuzzc.errors import FuzzcError, suggestion
from fuzzc.limits import MAX_FEATURES

ROW_NAMES = "(row names)"
MAX_COLUMNS = MAX_FEATURES + 100  # room for the target and for columns that are left out


class Block(NamedTuple):
    """Consecutive rows, and the line of the file (or the row of the frame) that each is on."""

    cells: pl.DataFrame
    lines: NDArray[np.intp]

    def where(self, kept: NDArray[Any]) -> "Block":
        return self if kept.all() else Block(self.cells.filter(kept), self.lines[kept])


@dataclass(frozen=True)
class Table:
    source: str
    names: tuple[str, ...]
    blocks: Iterator[Block]
    spelling: Spelling = field(default_factory=Spelling)
    named: bool = True
    """False where the table has no header, and its columns are called x0, x1 and so on."""
    unit: str = "row"
    """What `Block.lines` counts."""
    categories: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The columns that the format declares as categories, with the values that it lists."""
    numeric: frozenset[str] = frozenset()
    """The columns that the format declares as numbers."""
    target: str | None = None

    def find(self, name: str) -> str | None:
        """The column called `name`, else the only one that differs in case or spacing alone."""
        alike = self._alike.get(_name_key(name), [])
        return name if name in alike else alike[0] if len(alike) == 1 else None

    def column(self, name: str, purpose: str) -> str:
        found = self.find(name)
        if found is None:
            hint = suggestion(name, self.names) or f"; it has {listed(self.names)}"
            raise self.error(f"there is no column {name!r} {purpose}{hint}")
        return found

    def error(self, cause: str, line: Any = None) -> FuzzcError:
        place = "" if line is None else f", {self.unit} {line}"
        return FuzzcError(f"{self.source}{place}: {cause}")

    @cached_property
    def _alike(self) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for name in self.names:
            groups.setdefault(_name_key(name), []).append(name)
        return groups


def folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _name_key(name: str) -> str:
    return folded(name.replace("_", " "))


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


def checked_names(source: str, names: Sequence[str]) -> tuple[str, ...]:
    check_width(source, len(names))
    for name, count in Counter(names).items():
        if count > 1:
            raise FuzzcError(f"{source}: {count} columns are called {quoted(name)}; rename them")
    return tuple(names)


def text_block(rows: Sequence[Sequence[str]], lines: Sequence[int], width: int) -> Block:
    columns = zip(*rows, strict=True) if rows else [()] * width
    cells = [pl.Series(str(i), column, pl.String) for i, column in enumerate(columns)]
    return Block(pl.DataFrame(cells), np.array(lines, dtype=np.intp))
