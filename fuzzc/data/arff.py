"""Weka's ARFF and KEEL's .dat: a header that declares each column, then delimited rows."""

import csv
import re
from collections.abc import Iterator

import polars as pl

from fuzzc.data.cells import Spelling
from fuzzc.data.delimited import Dialect, Text, blocks, first_lines, records
from fuzzc.data.options import TableFile
from fuzzc.data.table import Block, Table, check_width, checked_names
from fuzzc.errors import FuzzcError

_ATTRIBUTE = re.compile(
    r"""(?:'((?:[^'\\]|\\.)+)'|"((?:[^"\\]|\\.)+)"|([^\s{]+))\s*(?:\{(.*)\}|([a-z]+)).*""",
    re.IGNORECASE,
)
_NUMERIC_TYPES = ("numeric", "real", "integer")


def is_arff(lines: list[str]) -> bool:
    said = (line.strip().lower() for line in lines)
    first = next((line for line in said if line and not line.startswith("%")), None)
    if first is None:
        return any(line.startswith("%") for line in lines)
    return first.startswith(("@relation", "@attribute"))


def read_arff(text: Text, file: TableFile) -> Table:
    names: list[str] = []
    categories: dict[str, tuple[str, ...]] = {}
    numeric: set[str] = set()
    roles: dict[str, list[str]] = {}

    def error(cause: str) -> FuzzcError:
        return FuzzcError(f"{text.source}, line {text.line}: {cause}")

    def values(listing: str) -> list[str]:
        try:
            row, _ = next(records([listing], _dialect(listing)), ([], 0))
        except csv.Error:
            raise error("a quote is misplaced or never closed") from None
        return list(dict.fromkeys(filter(None, map(str.strip, row))))

    for line in text:
        keyword, rest = [*line.split(None, 1), "", ""][:2]
        keyword = keyword.lower()
        if keyword == "@data":
            break
        if keyword == "@attribute":
            match = _ATTRIBUTE.fullmatch(rest.strip())
            if not match or (match[5] or "").lower() not in ("", "string", "date", *_NUMERIC_TYPES):
                raise error("expected a name, then numeric, string, date or {a, b}")
            names.append(match[3] or re.sub(r"\\(.)", r"\1", match[1] or match[2]))
            check_width(text.source, len(names))
            if match[4] is not None:
                categories[names[-1]] = tuple(values(match[4]))
            elif match[5].lower() in _NUMERIC_TYPES:
                numeric.add(names[-1])
        elif keyword in ("@input", "@inputs", "@output", "@outputs"):
            roles[keyword.removesuffix("s")] = values(rest)
        elif keyword and not keyword.startswith(("%", "@relation")):
            raise error("expected @attribute or @data")
    else:
        raise FuzzcError(f"{text.source}: the header has no @data line")
    if not names:
        raise error("the header has no @attribute line")
    outputs = roles.get("@output", [])
    if len(outputs) > 1 or not set(outputs) <= set(names):
        raise error("@outputs must name one of the attributes")
    inputs = roles.get("@input", [])
    listed = outputs and inputs and set(inputs) <= set(names)
    wanted = {*inputs, *outputs} if listed else set(names)
    sample = [line for line in first_lines(text) if not line.lstrip().startswith("%")]
    if any(line.lstrip().startswith("{") for line in sample):
        raise error("sparse rows are not read; save the table with every cell written out")
    return Table(
        text.source,
        checked_names(text.source, [name for name in names if name in wanted]),
        _named(blocks(text, _dialect("".join(sample)), len(names)), names, wanted),
        Spelling(".", frozenset(file.missing)),
        unit="line",
        categories=categories,
        numeric=frozenset(numeric),
        target=outputs[0] if outputs else None,
    )


def _dialect(sample: str) -> Dialect:
    opening = re.search(r"""(?:^|[,\n]) *(['"])""", sample)
    return Dialect(",", opening[1] if opening else "'", escape="\\", comment="%")


def _named(parts: Iterator[Block], names: list[str], wanted: set[str]) -> Iterator[Block]:
    for cells, lines in parts:
        pairs = zip(cells, names, strict=True)
        yield Block(pl.DataFrame([c.alias(name) for c, name in pairs if name in wanted]), lines)
