"""What a user can say about a table. Whatever is left unsaid is worked out from its cells."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from fuzzc.files import StrPath

Data = Any
"""A path (`-` is standard input), a `TableFile`, a pandas or Polars frame, or a 2-D array."""


def as_list(texts: Sequence[str]) -> Sequence[str]:
    """A lone string is a sequence too, but its caller meant one text and not its letters."""
    return [texts] if isinstance(texts, str) else texts


def _listify(options: object, *names: str) -> None:
    for name in names:
        object.__setattr__(options, name, as_list(getattr(options, name)))


@dataclass(frozen=True)
class TableFile:
    """A table's file, and how it is written."""

    path: StrPath
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    sheet: str | None = None
    missing: Sequence[str] = ()
    """The spellings of a missing cell. Words replace the usual ones. An empty cell always is."""
    units: Sequence[str] = ()
    """Texts such as % or $ that stand before or after numbers, which are read without them."""

    def __post_init__(self) -> None:
        _listify(self, "missing", "units")


@dataclass(frozen=True)
class Columns:
    """The part that each column plays in training."""

    target: str | None = None
    ignore: Sequence[str] = ()
    numeric: Sequence[str] = ()
    categorical: Sequence[str] = ()
    weight: str | None = None
    """Holds each row's weight."""
    group: str | None = None
    """Rows that share a value here stay in one fold of a cross-validation."""
    time: str | None = None
    """Orders the rows, so that neighbours stay in one fold."""
    scales: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """A column's (step, offset) for integer targets: reading = offset + step × code."""
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """A column's (lowest, highest) valid reading."""
    features: Sequence[str] = ()
    """The only columns to learn from, whatever they hold."""

    def __post_init__(self) -> None:
        _listify(self, "ignore", "numeric", "categorical", "features")
