"""Decide from the names alone what part each column plays, before any cell is read.

The user's options, an earlier model if there is one, and a table's header go in. Out come the
columns of the target, the weights, the groups and the time, and a slot for each feature in the
model's order.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from fuzzc.data.options import Columns
from fuzzc.data.table import Header, Table, listed
from fuzzc.errors import FuzzcError, suggestion
from fuzzc.model.numbers import LARGEST_BREAKPOINT, to_float32
from fuzzc.model.types import Feature, Interval, Model, Scale

_PANDAS_INDEX = "__index_level_0__"  # which it writes last in a Parquet file


class Slot(NamedTuple):
    """A feature to be, with the categories, range and scale that it starts from."""

    feature: Feature
    column: str | None
    """None for a feature of the earlier model that gets no readings."""
    numeric: bool | None
    """None leaves it to the cells what kind it is, and whether it is a feature at all."""


@dataclass(frozen=True)
class Roles:
    target: str | None
    weight: str | None
    group: str | None
    time: str | None
    left_out: Mapping[str, str]
    """Columns that are no features, each with the reason."""
    slots: tuple[Slot, ...] = ()
    labels_as_written: bool = False

    @property
    def side_columns(self) -> dict[str, bool | None]:
        """The columns that play another part than a feature's, with whether each is numeric."""
        parts = {self.time: None, self.group: False, self.weight: True, self.target: False}
        return {name: numeric for name, numeric in parts.items() if name is not None}


def named_in(said: Columns, like: Model | None) -> list[str]:
    names = [said.target, said.weight, said.group, said.time, *said.features]
    names += [like.target, *(feature.name for feature in like.features)] if like else []
    return [name for name in names if name]


def columns_of(features: Sequence[Feature], table: Header) -> list[str | None]:
    """Each feature's column: by name, or by position in a table that has no names."""
    found = [table.find(feature.name) for feature in features]
    if table.named or all(found):
        # With `a` and `A` both features, a table that has only one must not give it twice.
        claims, pairs = Counter(found), zip(features, found, strict=True)
        return [name if name == f.name or claims[name] == 1 else None for f, name in pairs]
    if len(table.names) - len(features) not in (0, 1):
        cause = f"columns have no names, and the model has {len(features)} features"
        raise table.error(f"its {len(table.names)} {cause}")
    return list(table.names[: len(features)])


def side_roles(table: Table, said: Columns, target: str | None) -> Roles:
    """The parts that columns play beside the features."""
    asked = {"weight": said.weight, "group": said.group, "time": said.time}
    weight, group, time = (n and table.column(n, f"for --{part}") for part, n in asked.items())
    parts = {weight: "the row weights", group: "the groups", time: "the time order"}
    left_out = {name: part for name, part in parts.items() if name}
    if len(left_out) < sum(map(bool, asked.values())):
        raise FuzzcError("--weight, --group and --time each need a column of their own")
    return Roles(target, weight or table.weight, group or None, time or None, left_out)


def assign_roles(table: Table, said: Columns, like: Model | None, labelled: bool = True) -> Roles:
    old = like.features if like else ()
    old_columns = columns_of(old, table) if like else []
    gone = {f.name for f, column in zip(old, old_columns, strict=True) if column is None}
    target = _target(table, said, like, old_columns) if labelled else None
    roles = side_roles(table, said, target)
    left_out = {table.column(n, "for --ignore"): "as asked" for n in said.ignore if n not in gone}
    left_out |= roles.left_out
    chosen = {table.column(name, "for --features") for name in said.features}
    if target in left_out or target in chosen:
        raise table.error(f"{target!r} is the target; pass --target to learn another column")
    if clash := [name for name in chosen if name in left_out]:
        raise table.error(f"{listed(clash)} cannot be a feature and play another part too")
    if chosen:
        others = (n for n in table.names if n not in chosen and n not in left_out and n != target)
        left_out |= dict.fromkeys(others, "not among --features")

    scales = {table.column(n, "for --scale"): _scale(n, *s) for n, s in said.scales.items()}
    ranges = {table.column(n, "for --range"): _range(n, *r) for n, r in said.ranges.items()}
    numeric = {table.column(name, "for --numeric") for name in said.numeric} | {*scales, *ranges}
    categorical = {table.column(name, "for --categorical") for name in said.categorical}
    if both := sorted(numeric & (categorical | {target})):
        raise FuzzcError(f"{listed(both)} cannot be a numeric feature and hold categories too")
    kinds = dict.fromkeys(numeric, True) | dict.fromkeys(categorical, False)

    def slot(feature: Feature, name: str, numeric: bool | None) -> Slot:
        feature = replace(feature, scale=scales.get(name, feature.scale), range=ranges.get(name))
        return Slot(feature, name, numeric)

    slots = []
    for before, column in zip(old, old_columns, strict=True):
        feature = Feature(before.name, categories=before.categories, scale=before.scale)
        was_numeric = before.categories is None
        if column is None and before.name not in said.ignore and not chosen:
            spare = [name for name in table.names if name not in old_columns]
            hint = suggestion(before.name, spare) or "; --ignore it to keep its slot empty"
            raise table.error(f"there is no column {before.name!r}, as the old model has{hint}")
        if column is None or column in left_out:
            slots.append(Slot(feature, None, was_numeric))
        elif column == target or kinds.get(column, was_numeric) != was_numeric:
            raise table.error(f"{column!r} must stay the kind of feature that the old model has")
        else:
            slots.append(slot(feature, column, was_numeric))
    taken = {target, *left_out, *old_columns}
    for name in (name for name in table.names if name not in taken):
        if like and name not in kinds and name not in chosen:
            left_out[name] = "not in the old model"
        else:
            slots.append(slot(Feature(name), name, kinds.get(name)))
    as_written = target in categorical
    return replace(roles, left_out=left_out, slots=tuple(slots), labels_as_written=as_written)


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
