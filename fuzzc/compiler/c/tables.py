"""Constant tables: their C, how code reads them wherever they lie, and the sum of their bytes."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fuzzc.compiler.c import syntax

_SHORT = 56  # a table that is no longer takes one line


class Named(NamedTuple):
    """A value that is written as a constant's name."""

    text: str
    value: int


Cell = float | Named
Row = tuple[Sequence[Cell], str]  # and its comment, which may be empty


@dataclass(frozen=True)
class Table:
    """Prints as its definition. `types` has each field's C type, or under "" that of every cell."""

    name: str
    text: str
    count: int
    types: Mapping[str, str]
    checksum: int

    def __str__(self) -> str:
        return self.text

    def read(self, index: str, within: str = "") -> str:
        """An expression for an item, or for a field or a column within it."""
        rest = f".{within}" if within in self.types else f"[{within}]"
        return self.read_item(f"{self.name}[{index}]{rest if within else ''}", within)

    def read_item(self, item: str, field: str = "") -> str:
        """The same for any lvalue within the table."""
        kind = self.types.get(field) or self.types[""]
        macro = "FZ_READ_FLOAT(" if kind == "float" else f"FZ_READ({kind}, "
        return f"{macro}{self.name}, {item})"


def literal(kind: str, cell: Cell) -> str:
    if isinstance(cell, Named):
        return cell.text
    return syntax.single(cell) if kind == "float" else f"{int(cell)}{'u' * kind.startswith('u')}"


def fitting(cells: Iterable[Cell]) -> str:
    """The narrowest integer type that holds every cell."""
    values = [0, *map(_value, cells)]
    if min(values) >= 0:
        return syntax.unsigned_type(int(max(values)))
    return "int16_t" if min(values) >= -(2**15) and max(values) < 2**15 else "int32_t"


def array(name: str, kind: str | None, rows: Sequence[Row], about: str = "") -> Table:
    """One flat array; each row is a run of its cells. Without a `kind`, the narrowest."""
    rows = [row for row in rows if len(row[0])] or [((0,), "C has no empty arrays")]
    cells = [cell for run, _ in rows for cell in run]
    own = kind or fitting(cells)
    lines = [(", ".join(literal(own, cell) for cell in run), note) for run, note in rows]
    text = defined(f"{own} {name}[{len(cells)}]", lines, about)
    return Table(name, text, len(cells), {"": own}, byte_sum(own, cells))


def grid(name: str, kind: str, rows: Sequence[Row], about: str = "") -> Table:
    """An array of rows of one length."""
    lines = [(syntax.braces(literal(kind, cell) for cell in run), note) for run, note in rows]
    text = defined(f"{kind} {name}[{len(rows)}][{len(rows[0][0])}]", lines, about)
    return Table(name, text, len(rows), {"": kind}, byte_sum(kind, (c for r, _ in rows for c in r)))


def records(
    name: str, fields: Mapping[str, str | None], rows: Sequence[Row], about: str = ""
) -> Table:
    """An array of structures. A field without a type gets the narrowest."""
    count, rows = len(rows), rows or [((0,) * len(fields), "C has no empty arrays")]
    columns = dict(zip(fields, zip(*(cells for cells, _ in rows), strict=True), strict=True))
    types = {field: kind or fitting(columns[field]) for field, kind in fields.items()}
    lines = [(syntax.braces(map(literal, types.values(), cells)), note) for cells, note in rows]
    members = " ".join(f"{kind} {field};" for field, kind in types.items())
    text = defined(f"struct {{ {members} }} {name}[{len(rows)}]", lines, about)
    # Padding is zero in a static object, so it adds nothing to the sum.
    return Table(name, text, count, types, sum(byte_sum(types[f], columns[f]) for f in fields))


def names(name: str, texts: Sequence[str]) -> Table:
    """Strings in rows of one width."""
    width = 1 + max(len(text.encode()) for text in texts)
    lines = [(syntax.braces([syntax.string(text)]), "") for text in texts]
    text = defined(f"struct {{ char text[{width}]; }} {name}[{len(texts)}]", lines, "")
    return Table(name, text, len(texts), {"": "char"}, sum("".join(texts).encode()))


def byte_sum(kind: str, cells: Iterable[Cell]) -> int:
    """It is the same whichever way round a chip stores a number."""
    with np.errstate(under="ignore"):
        values = np.array(list(map(_value, cells)), "f4" if kind == "float" else kind[:-2])
    return int((values + values.dtype.type(0)).view(np.uint8).sum(dtype=np.int64))


def _value(cell: Cell) -> float:
    return cell.value if isinstance(cell, Named) else cell


def defined(declarator: str, lines: list[tuple[str, str]], about: str) -> str:
    """A table's C, from each row's code and comment. Rows without comments share lines."""
    head = f"{syntax.comment(about)}\n" if about else ""
    head += f"static const {declarator} FZ_FLASH = {{"
    if not any(note for _, note in lines):
        codes = [code for code, _ in lines]
        if sum(map(len, codes)) <= _SHORT:
            return f"{head}{', '.join(codes)}}};"
        lines = [(code, "") for code in syntax.packed(codes, ", ")]
    body = (
        f"    {_wrapped(code)},{f' {syntax.comment(note)}' if note else ''}\n"
        for code, note in lines
    )
    return f"{head}\n{''.join(body)}}};"


def _wrapped(code: str) -> str:
    if len(code) <= syntax.WIDTH or code.startswith('{"'):
        return code
    return "\n    ".join(
        textwrap.wrap(code, syntax.WIDTH, break_long_words=False, break_on_hyphens=False)
    )
