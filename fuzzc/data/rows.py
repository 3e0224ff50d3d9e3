"""Rows coded for a model that exists: columns found by name, and categories as its codes."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fuzzc.data.cells import as_float32, as_numbers, as_text
from fuzzc.data.kinds import not_a_number
from fuzzc.data.options import Data
from fuzzc.data.sources import open_table
from fuzzc.data.table import Block, Table, listed
from fuzzc.data.vocabulary import NO_CODE, as_readings, coded, counted, matcher, no_label
from fuzzc.errors import suggestion
from fuzzc.limits import MAX_CLASSES
from fuzzc.model.dataset import Dataset
from fuzzc.model.types import Feature, Model

_MOST_UNKNOWN = 1000
_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Rows:
    """`x` is [rows, features] in the model's order; a feature that no rule uses is NaN."""

    x: NDArray[np.float32]
    kept: list[pl.Series] = field(default_factory=list)
    """The text of the columns that were asked for."""


def read_rows(model: Model, data: Data) -> NDArray[np.float32]:
    """Every row as the reference and compiled code take it. Labels are not needed."""
    if _is_plain(model, data):
        return as_float32(data)
    with open_table(data) as table:
        return _joined(list(_coded_blocks(model, table, ())))


def stream_rows(model: Model, data: Data, keep: Sequence[str] = ()) -> Iterator[Rows]:
    """The rows a block at a time, in flat memory. There is at least one block."""
    with open_table(data) as table:
        yield from _coded_blocks(model, table, [table.column(name, "to keep") for name in keep])


def read_labelled(model: Model, data: Data, target: str | None = None) -> Dataset:
    """The rows that have a label. Labels that the model lacks follow its own in `classes`."""
    with open_table(data) as table:
        name = _target(model, table, target) or table.column(model.target, "for the labels")
        parts = list(_coded_blocks(model, table, [name]))
    return _with_labels(model, table, name, parts)


def read_maybe_labelled(
    model: Model, data: Data, target: str | None = None
) -> tuple[NDArray[np.float32], Dataset | None]:
    """Every row, and those that have a label if the table has the target's column."""
    with open_table(data) as table:
        name = _target(model, table, target)
        parts = list(_coded_blocks(model, table, [name] if name else []))
    return _joined(parts), _with_labels(model, table, name, parts) if name else None


def _with_labels(model: Model, table: Table, name: str, parts: list[Rows]) -> Dataset:
    x, text = _joined(parts), pl.concat([part.kept[0] for part in parts])
    counts, find = counted(text), matcher(model.classes)
    codes = {word: find(word) for word in counts}
    blank = no_label([*counts, *map(str, model.classes)], table.spelling)
    new = [word for word, code in codes.items() if code == NO_CODE and word not in blank]
    if max(codes.values(), default=NO_CODE) == NO_CODE:
        raise table.error(f"no row of {name!r} holds one of the classes {listed(model.classes)}")
    if len(new) > MAX_CLASSES:
        raise table.error(f"{name!r} has {len(new):,} labels; the limit is {MAX_CLASSES:,}")
    if new:
        _log.warning("the model has no class %s, so those rows count as wrong", listed(new))
    y = coded(text, codes | {word: len(model.classes) + i for i, word in enumerate(new)})
    features = tuple(Feature(f.name, (), f.categories, f.range, f.scale) for f in model.features)
    dataset = Dataset(features, x, model.target, (*model.classes, *new), y)
    if unlabelled := np.count_nonzero(y == NO_CODE):
        _log.warning("left out %s rows that have no label", f"{unlabelled:,}")
        return dataset.take(y != NO_CODE)
    return dataset


def _is_plain(model: Model, data: Any) -> bool:
    """An array of numbers with a column a feature, for rules that read numbers alone."""
    return (
        isinstance(data, np.ndarray)
        and data.dtype.kind in "fiub"
        and data.shape[1:] == (len(model.features),)
        and all(model.features[i].categories is None for i in model.used_features)
    )


def _joined(parts: list[Rows]) -> NDArray[np.float32]:
    return np.concatenate([part.x for part in parts])


def _target(model: Model, table: Table, asked: str | None) -> str | None:
    if asked is not None:
        return table.column(asked, "for the target")
    if found := table.find(model.target):
        return found
    if not table.named and len(table.names) == len(model.features) + 1:
        return table.names[-1]
    return None


def columns_of(features: Sequence[Feature], table: Table) -> list[str | None]:
    """Each feature's column: by name, or by position in a table that has no names."""
    found = [table.find(feature.name) for feature in features]
    if table.named or all(found):
        # With `a` and `A` both features, a table that has only one must not give it twice.
        claims, pairs = Counter(found), zip(features, found, strict=True)
        return [name if name == f.name or claims[name] == 1 else None for f, name in pairs]
    if len(table.names) - len(features) not in (0, 1):
        raise table.error(
            f"its {len(table.names)} columns have no names, and the model has "
            f"{len(features)} features"
        )
    return list(table.names[: len(features)])


def _coded_blocks(model: Model, table: Table, keep: Sequence[str]) -> Iterator[Rows]:
    names = columns_of(model.features, table)
    unknown: dict[str, Counter[str]] = {}
    coders = {}
    for index in model.used_features:
        feature, name = model.features[index], names[index]
        if name is None:
            others = [other for other in table.names if other not in names]
            hint = suggestion(feature.name, others) or f"; it has {listed(table.names)}"
            raise table.error(f"there is no column {feature.name!r}, which the rules use{hint}")
        coders[index] = _coder(feature, name, table, unknown.setdefault(name, Counter()))
    empty = True
    for block in table.blocks:
        x = np.full((len(model.features), len(block.lines)), np.nan, np.float32).T
        for index, code in coders.items():
            x[:, index] = code(block)
        empty = False
        yield Rows(x, [as_text(block.cells.get_column(name)) for name in keep])
    if empty:
        x = np.empty((0, len(model.features)), np.float32)
        yield Rows(x, [pl.Series(name, [], pl.String) for name in keep])
    for name, counts in unknown.items():
        if counts:
            words = listed([word for word, _ in counts.most_common()])
            rows = f"{counts.total():,}"
            _log.warning(
                "%r: unknown categories in %s rows, taken as missing: %s", name, rows, words
            )


def _coder(
    feature: Feature, name: str, table: Table, unknown: Counter[str]
) -> Callable[[Block], NDArray[np.float32]]:
    find = matcher(feature.categories or ())

    def numbers(block: Block) -> NDArray[np.float32]:
        column = block.cells.get_column(name)
        [(values, words)] = as_numbers([column], table.spelling)
        if len(words):
            raise not_a_number(table, name, as_text(column)[int(words[0])], block.lines[words[0]])
        return as_float32(values)

    def categories(block: Block) -> NDArray[np.float32]:
        text = as_text(block.cells.get_column(name))
        codes = {}
        for word, count in counted(text).items():
            blank = word in table.spelling.no_category and word not in (feature.categories or ())
            codes[word] = NO_CODE if blank else find(word)
            if codes[word] == NO_CODE and not blank:
                unknown[word if word in unknown or len(unknown) < _MOST_UNKNOWN else "..."] += count
        return as_readings(coded(text, codes))

    return numbers if feature.categories is None else categories
