"""Weka's ARFF and KEEL's .dat: a header that declares each column, then rows.

Lines are cut into values as Weka's tokenizer cuts them; no maintained library does. KEEL differs
in allowing spaces inside a value, so where commas alone give the right count, they alone count.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fuzzc.data.delimited import Dialect, parse
from fuzzc.data.options import TableFile
from fuzzc.data.table import RawBlocks, Table, check_width
from fuzzc.errors import FuzzcError

WEIGHT = "(row weights)"

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_BEFORE_COMMENT = re.compile(rf"""(?:(?<![^\s,{{])(?:{_QUOTED})|[^%])*+""")
_ATTRIBUTE = re.compile(rf"({_QUOTED}|[^\s{{]+)\s*(?:\{{(.*)\}}|([a-zA-Z]+)).*")
_BY_SPACES = re.compile(rf"{_QUOTED}|[^\s,]+")
_BY_COMMAS = re.compile(rf"\s*+({_QUOTED}|[^,]*?)\s*+,")
_WEIGHTED = re.compile(r"(.*[^\s,])[\s,]*\{\s*([^\s{}'\"]+)\s*\}")
_ESCAPES = {"t": "\t", "n": "\n", "r": "\r"}
_IS_NUMERIC = {"numeric": True, "real": True, "integer": True, "string": False, "date": False}
_NO_VALUE = ("?", "<null>")


def read_arff(source: str, texts: Iterator[str], file: TableFile) -> Table:
    head = ""
    for text in texts:
        head += text
        if data := re.search(r"(?im)^[ \t]*@data\b.*\n", head):
            break
    else:
        raise FuzzcError(f"{source}: the header has no @data line")
    header = _Header(source)
    for line in head[: data.start()].split("\n"):
        header.add(line)
    names, inputs, outputs = header.names, header.roles["@input"], header.roles["@output"]
    if len(outputs) > 1 or not set(outputs) <= set(names):
        raise header.error("@outputs must name one of the attributes")
    unread = set(names) - {*inputs, *outputs} if outputs and set(inputs) & set(names) else ()

    def read(wanted: list[int]) -> RawBlocks:
        for text in chain([head[data.end() :]], texts):
            columns, lines = header.plain_block(text) or header.block(text)
            yield [columns[index] for index in wanted], lines

    return Table(
        source,
        [*("" if name in unread else name for name in names), WEIGHT],
        read,
        # A bare ? has become an empty cell, and any other word is a value.
        file=replace(file, decimal=".", missing=("", *file.missing)),
        unit="line",
        categories=header.categories,
        numeric=header.numeric,
        target=outputs[0] if outputs else None,
        weight=WEIGHT,
    )


class _Header:
    """The declarations so far, and rows read against them. `line` is the last that was read."""

    def __init__(self, source: str) -> None:
        self.source, self.line = source, 0
        self.names: list[str] = []
        self.numeric: dict[str, bool] = {}
        self.categories: dict[str, tuple[str, ...]] = {}
        self.roles: dict[str, list[str]] = {"@input": [], "@output": []}
        self._zeros: list[str] = []  # what a sparse row means by leaving a value out

    def add(self, line: str) -> None:
        keyword, rest = [*self._content(line).split(None, 1), "", ""][:2]
        if (keyword := keyword.lower()) == "@attribute":
            match = _ATTRIBUTE.fullmatch(rest)
            if not match or (match[3] and match[3].lower() not in _IS_NUMERIC):
                raise self.error("expected a name, then numeric, string, date or {a, b}")
            self.names.append(name := self._value(match[1]) or match[1])
            check_width(self.source, len(self.names))
            if match[3]:
                self.numeric[name] = _IS_NUMERIC[match[3].lower()]
                self._zeros.append("0" if self.numeric[name] else "")
            else:
                self.categories[name] = tuple(self._listed(match[2]))
                self._zeros.append([*self.categories[name], ""][0])
        elif keyword.removesuffix("s") in self.roles:
            self.roles[keyword.removesuffix("s")] = self._listed(rest)
        elif keyword and not keyword.startswith("@relation"):
            raise self.error("expected @attribute or @data")

    def plain_block(self, text: str) -> tuple[list[pl.Series], NDArray[np.intp]] | None:
        """The columns, if the rows are no more than values and commas, as most are."""
        if any(mark in text for mark in "'\"%{"):
            return None
        grid, count, _ = parse(self.source, text, Dialect(","), self.line)
        if not count or (grid.widths != len(self.names)).any() or len(self.names) == 1:
            return None
        self.line += count
        cells = grid.cells.select(pl.all().str.strip_chars().replace(_NO_VALUE, None))
        return [*cells, pl.Series(np.ones(count))], grid.lines

    def block(self, text: str) -> tuple[list[pl.Series], NDArray[np.intp]]:
        rows = {}
        for line in text.split("\n")[:-1]:
            if content := self._content(line):
                rows[self.line] = self._row(content)
        columns = zip(*rows.values(), strict=True) if rows else [()] * (len(self.names) + 1)
        return [pl.Series(c, dtype=pl.String) for c in columns], np.array(list(rows), np.intp)

    def error(self, cause: str) -> FuzzcError:
        return FuzzcError(f"{self.source}, line {self.line}: {cause}")

    def _content(self, line: str) -> str:
        self.line += 1
        return (_BEFORE_COMMENT.findall(line)[0] if "%" in line else line).strip()

    def _row(self, text: str) -> list[str]:
        weighted = text.endswith("}") and _WEIGHTED.fullmatch(text)
        text, weight = weighted.groups() if weighted else (text, "1")
        if text.startswith("{"):
            tokens, values = _BY_SPACES.findall(text[1:].removesuffix("}")), self._zeros.copy()
            places = [int(t) if re.fullmatch("[0-9]{1,9}", t) else len(values) for t in tokens[::2]]
            if len(tokens) % 2 or max(places, default=0) >= len(values) or text[-1] != "}":
                raise self.error("expected a sparse row such as {0 1.5, 3 yes}")
            for place, token in zip(places, tokens[1::2], strict=True):
                values[place] = self._value(token)
            return [*values, weight]
        for tokens in (way.findall(text + ",") for way in (_BY_COMMAS, _BY_SPACES)):
            if len(tokens) == len(self.names):
                return [*map(self._value, tokens), weight]
        raise self.error(f"expected {len(self.names)} values, found {len(tokens)}")

    def _listed(self, text: str) -> list[str]:
        tokens = _BY_COMMAS.findall(text + ",")
        if len(tokens) == 1 or any(t[:1] in "'\"" and not re.fullmatch(_QUOTED, t) for t in tokens):
            tokens = _BY_SPACES.findall(text)
        return list(dict.fromkeys(filter(None, (self._value(t).strip() for t in tokens))))

    def _value(self, token: str) -> str:
        if not token.startswith(("'", '"')):
            return "" if token in _NO_VALUE else token
        if not re.fullmatch(_QUOTED, token):
            raise self.error("a quote is misplaced or never closed")
        return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])
