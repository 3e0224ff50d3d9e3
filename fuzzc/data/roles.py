"""Match what the user said about columns, and an earlier model, to a table's own names."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from fuzzc.data.options import Columns
from fuzzc.data.rows import columns_of
from fuzzc.data.table import Table, listed
from fuzzc.errors import FuzzcError, suggestion
from fuzzc.model.numbers import LARGEST_BREAKPOINT, to_float32
from fuzzc.model.types import Feature, Interval, Model, Scale

_PANDAS_INDEX = "__index_level_0__"  # which it writes last in a Parquet file


@dataclass(frozen=True)
class Slot:
    """A feature to be, with the categories, range and scale that it starts from."""

    feature: Feature
    column: str | None
    """None for a feature of the earlier model that gets no readings."""
    numeric: bool | None
    """None leaves the kind, and whether it is a feature at all, to be guessed."""


@dataclass(frozen=True)
class Roles:
    slots: tuple[Slot, ...]
    left_out: Mapping[str, str]
    """Columns that are no features, each with the reason."""
    target: str | None
    labels_as_written: bool
    weight: str | None
    group: str | None
    time: str | None


def assign_roles(table: Table, said: Columns, like: Model | None, labelled: bool = True) -> Roles:
    def one(name: str | None, option: str) -> str | None:
        return None if name is None else table.column(name, f"for --{option}")

    old = like.features if like else ()
    old_columns = columns_of(old, table) if like else []
    gone = {f.name for f, column in zip(old, old_columns, strict=True) if column is None}
    target = _target(table, said, like, old_columns) if labelled else None
    weight, group = one(said.weight, "weight"), one(said.group, "group")
    time = one(said.time, "time")
    parts = {weight: "the row weights", group: "the groups", time: "the time order"}
    given = [name for name in (weight, group, time) if name]
    if len(set(given)) < len(given):
        raise FuzzcError("--weight, --group and --time each need a column of their own")
    left_out = {table.column(n, "for --ignore"): "as asked" for n in said.ignore if n not in gone}
    left_out |= {name: part for name, part in parts.items() if name}
    if target in left_out:
        raise table.error(f"{target!r} is the target; pass --target to learn another column")

    scales = {table.column(n, "for --scale"): _scale(n, *s) for n, s in said.scales.items()}
    ranges = {table.column(n, "for --range"): _range(n, *r) for n, r in said.ranges.items()}
    numeric = {table.column(name, "for --numeric") for name in said.numeric} | {*scales, *ranges}
    categorical = {table.column(name, "for --categorical") for name in said.categorical}
    if both := sorted(numeric & (categorical | {target})):
        raise FuzzcError(f"{listed(both)} cannot be a numeric feature and hold categories too")
    kinds = dict.fromkeys(numeric, True) | dict.fromkeys(categorical, False)

    def slot(feature: Feature, name: str, numeric: bool | None) -> Slot:
        scale = scales.get(name, feature.scale)
        return Slot(replace(feature, scale=scale, range=ranges.get(name)), name, numeric)

    slots = []
    for before, column in zip(old, old_columns, strict=True):
        feature = Feature(before.name, categories=before.categories, scale=before.scale)
        was_numeric = before.categories is None
        if column is None and before.name not in said.ignore:
            others = [name for name in table.names if name not in old_columns]
            hint = suggestion(before.name, others) or "; --ignore it to keep its slot empty"
            raise table.error(f"there is no column {before.name!r}, as the old model has{hint}")
        if column is None or column in left_out:
            slots.append(Slot(feature, None, was_numeric))
        elif column == target or kinds.get(column, was_numeric) != was_numeric:
            raise table.error(f"{column!r} must stay the kind of feature that the old model has")
        else:
            slots.append(slot(feature, column, was_numeric))
    taken = {target, *left_out, *old_columns}
    for name in (name for name in table.names if name not in taken):
        if like and name not in kinds:
            left_out[name] = "not in the old model"
        else:
            slots.append(slot(Feature(name), name, kinds.get(name)))
    return Roles(tuple(slots), left_out, target, target in categorical, weight, group, time)


def _target(table: Table, said: Columns, like: Model | None, taken: list[str | None]) -> str:
    if said.target is not None:
        return table.column(said.target, "for the target")
    if like and (table.named or table.names[-1] in taken):
        return table.column(like.target, "for the old model's target")
    # A column that has been given another part is not the last one.
    others = {table.find(n) for n in (*said.ignore, said.weight, said.group, said.time) if n}
    free = [name for name in table.names if name not in others and name != _PANDAS_INDEX]
    return table.target or (free or table.names)[-1]


def _scale(name: str, step: float, offset: float = 0.0) -> Scale:
    if not (0 < step <= LARGEST_BREAKPOINT and abs(offset) <= LARGEST_BREAKPOINT):
        raise FuzzcError(f"the scale of {name!r} needs a step above 0 and a finite offset")
    return Scale(float(step), float(offset))


def _range(name: str, low: float, high: float) -> Interval:
    if not -math.inf < low < high < math.inf:
        raise FuzzcError(f"the range of {name!r} must rise from one finite number to another")
    return Interval(to_float32(low), to_float32(high))
