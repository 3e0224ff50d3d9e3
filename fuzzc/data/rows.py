"""Read a table for a model that exists, which says what the columns are called and what they hold.

Only the columns that rules use are read, a block at a time, so memory does not grow with the table.
Every row of data gives one row of readings, even if its cells are all missing. A category that the
model lacks is a missing reading, and is reported at the end.
"""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fuzzc.data.cells import NO_CODE, Text, all_numbers, as_text, no_category, no_label
from fuzzc.data.columns import ColumnReader
from fuzzc.data.frames import block_rows
from fuzzc.data.notation import notation_of
from fuzzc.data.numbers import as_float32
from fuzzc.data.options import Data
from fuzzc.data.roles import columns_of
from fuzzc.data.sources import open_table
from fuzzc.data.table import Block, Expected, Table, listed
from fuzzc.data.vocabulary import as_readings, matcher
from fuzzc.limits import MAX_CLASSES
from fuzzc.model.dataset import Dataset
from fuzzc.model.types import Feature, Model
from fuzzc.model.windows import held

_MOST_UNKNOWN = 1000
_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class CodedBlock:
    """`x` is [rows, features] in the model's order; a feature that no rule uses may be NaN."""

    x: NDArray[np.float32]
    kept: list[pl.Series] = field(default_factory=list)
    """The text of the columns that were asked for."""
    resets: Sequence[int] = ()
    """Of recordings: the rows, after the first, at which a new file starts or a gap has ended."""

    def held(self, labels: NDArray[np.intp], hold: int) -> NDArray[np.intp]:
        """The rows' labels as `--hold` steadies them, afresh from each reset."""
        if hold == 1:
            return labels
        return np.concatenate([held(part, hold) for part in np.split(labels, self.resets)])


def read_rows(model: Model, data: Data) -> NDArray[np.float32]:
    """Every row as the reference and compiled code take it. Labels are not needed."""
    return np.concatenate([rows.x for rows in stream_rows(model, data)])


def stream_rows(model: Model, data: Data, keep: Sequence[str] = ()) -> Iterator[CodedBlock]:
    """The rows a block at a time, in flat memory. There is at least one block."""
    if not keep and is_coded(model, array := _as_array(data)):
        size = block_rows(array.shape[1])
        yield from (
            CodedBlock(as_float32(array[i : i + size])) for i in range(0, len(array) or 1, size)
        )
        return
    with open_table(data, expected_by(model)) as table:
        names = [table.column(name, "to keep") for name in keep]
        for x, block in coded_blocks(model, table, names):
            yield CodedBlock(x, [as_text(block.cells[name]).series(name) for name in names])


def read_labelled(model: Model, data: Data, target: str | None = None) -> Dataset:
    """The rows that have a label. Labels that the model lacks follow its own in `classes`."""
    _, dataset = read_maybe_labelled(model, data, target, needed=True)
    assert dataset is not None
    return dataset


def read_maybe_labelled(
    model: Model, data: Data, target: str | None = None, needed: bool = False
) -> tuple[NDArray[np.float32], Dataset | None]:
    """Every row, and those that have a label if the table has the target's column."""
    with open_table(data, expected_by(model)) as table:
        name = target_of(model, table, target) if target or needed else _own_target(model, table)
        whole = ColumnReader(table, {name: False} if name else {})
        x = read_all(model, table, whole)
    if name is None:
        return x, None
    dataset = labelled(model, table, name, x, whole.text(name))
    return x, dataset.take(dataset.y != NO_CODE) if NO_CODE in dataset.y else dataset


def labelled(model: Model, table: Table, name: str, x: NDArray[np.float32], text: Text) -> Dataset:
    """The rows with their labels, which are `NO_CODE` where there is none."""
    find = matcher(model.classes)
    codes = {word: find(word) for word in sorted(text.words)}
    blank = no_label([*codes, *map(str, model.classes)], table.file.missing)
    new = [word for word, code in codes.items() if code == NO_CODE and word not in blank]
    if max(codes.values(), default=NO_CODE) == NO_CODE:
        raise table.error(f"no row of {name!r} holds one of the classes {listed(model.classes)}")
    if len(new) > MAX_CLASSES:
        raise table.error(f"{name!r} has {len(new):,} labels; the limit is {MAX_CLASSES:,}")
    if new:
        _log.warning("the model has no class %s, so those rows count as wrong", listed(new))
    y = text.coded(codes | {word: len(model.classes) + i for i, word in enumerate(new)})
    if unlabelled := np.count_nonzero(y == NO_CODE):
        _log.warning("left out %s rows that have no label", f"{unlabelled:,}")
    features = tuple(Feature(f.name, (), f.categories, f.range, f.scale) for f in model.features)
    return Dataset(features, x, model.target, (*model.classes, *new), y)


def is_coded(model: Model, data: Any) -> bool:
    """Whether an array holds readings as C takes them: codes, where no category could be meant."""
    categories = (c for i in model.used_features for c in model.features[i].categories or ())
    return (
        isinstance(data, np.ndarray)
        and data.dtype.kind in "fiu"
        and data.shape[1:] == (len(model.features),)
        and not any(all_numbers([category]) for category in categories)
    )


def _as_array(data: Data) -> Any:
    is_grid = isinstance(data, list | tuple) and len({np.shape(row) for row in data}) == 1
    return np.asarray(data) if is_grid else data


def expected_by(model: Model) -> Expected:
    words = [*map(str, model.classes), *(c for f in model.features for c in f.categories or ())]
    names = [model.target, *(feature.name for feature in model.features)]
    return Expected(names, words, len(model.features), notation_of(model))


def target_of(model: Model, table: Table, asked: str | None) -> str:
    own = None if asked else _own_target(model, table)
    return own or table.column(asked or model.target, "for the labels")


def _own_target(model: Model, table: Table) -> str | None:
    by_place = not table.named and len(table.names) == len(model.features) + 1
    return table.find(model.target) or (table.names[-1] if by_place else None)


def used_columns(model: Model, table: Table, columns: Sequence[str | None]) -> dict[int, str]:
    """Of the features' `columns`, those that rules use, by the feature's index."""
    used = {index: name for index in model.used_features if (name := columns[index]) is not None}
    if lacking := [model.features[i].name for i in model.used_features if i not in used]:
        hint = table.hint(lacking[0], taken=columns)
        raise table.error(f"there is no column {lacking[0]!r}, which the rules use{hint}")
    return used


def coded_blocks(
    model: Model, table: Table, others: Sequence[str]
) -> Iterator[tuple[NDArray[np.float32], Block]]:
    """Each block's readings, and its cells, among which are the columns `others`."""
    features, columns = model.features, columns_of(model.features, table)
    used = used_columns(model, table, columns)
    reader = ColumnReader(table, {name: features[i].categories is None for i, name in used.items()})
    coders = {index: _CategoryCoder(features[index], table) for index in used}
    by_place = not table.named and columns != [feature.name for feature in features]
    spare = table.names[len(features) :] if by_place else ()
    empty: list[int] = []
    for block in table.read([*reader.names, *others, *spare]):
        if spare:
            _check_labels(model, table, as_text(block.cells[spare[0]]))
        reader.add(block)
        x, spare = np.full((len(features), len(block.lines)), np.nan, np.float32).T, ()
        for index, name in used.items():
            column = reader.checked(name)
            x[:, index] = coders[index](column) if isinstance(column, Text) else as_float32(column)
        reader.clear()
        empty = empty or block.lines[np.isnan(x[:, list(used)]).all(axis=1)][:1].tolist()
        yield x, block
    if empty and len(used) > 1:
        message = "%s: %s %d has no reading that the rules use; such rows are predicted too"
        _log.warning(message, table.source, table.unit, empty[0])
    for index, coder in coders.items():
        if coder.unknown:
            words = listed([word for word, _ in coder.unknown.most_common()])
            message = "%r: unknown categories in %s rows, taken as missing: %s"
            _log.warning(message, used[index], f"{coder.unknown.total():,}", words)


def read_all(model: Model, table: Table, beside: ColumnReader) -> NDArray[np.float32]:
    parts = []
    for x, block in coded_blocks(model, table, beside.names):
        parts.append(x)
        beside.add(block)
    return np.concatenate(parts)


def _check_labels(model: Model, table: Table, text: Text) -> None:
    """One column too many is the label only if it holds labels. It may be an id, and first."""
    words = set(text.words) - no_category((), table.file.missing)
    if model.classes and set(map(matcher(model.classes), words)) == {NO_CODE}:
        cause = (
            f"the model has {len(model.features)} features, and the last holds none of its classes"
        )
        raise table.error(f"its {len(table.names)} columns have no names; {cause}")


class _CategoryCoder:
    def __init__(self, feature: Feature, table: Table) -> None:
        self.unknown: Counter[str] = Counter()
        self._find = matcher(feature.categories or ())
        self._blank = no_category((), table.file.missing).difference(feature.categories or ())

    def __call__(self, text: Text) -> NDArray[np.float32]:
        codes = {word: self._find(word) for word in text.words if word not in self._blank}
        for word, count in text.counts().items():
            if codes.get(word) == NO_CODE:
                room = word in self.unknown or len(self.unknown) < _MOST_UNKNOWN
                self.unknown[word if room else "..."] += count
        return as_readings(text.coded(codes))
