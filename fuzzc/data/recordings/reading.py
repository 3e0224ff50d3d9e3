"""Read recordings for training, and work out which columns are the channels.

Every file must have the same channels and the same sample rate. A numeric column is a channel
unless it is the time, a label, a group, a counter, or a constant that only tells the files apart.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from fuzzc.data.options import Columns, Data
from fuzzc.data.raw import TypedColumns, read_columns
from fuzzc.data.recordings.clock import is_clock
from fuzzc.data.recordings.finding import Source, find_sources
from fuzzc.data.recordings.labels import LABEL_NAME, label_column
from fuzzc.data.recordings.recording import (
    Recording,
    as_recording,
    check_rate,
    may_play_a_part,
    open_source,
    time_column,
)
from fuzzc.data.table import listed, name_key
from fuzzc.errors import FuzzcError
from fuzzc.limits import MAX_CHANNELS
from fuzzc.model.types import Model


@dataclass(frozen=True, eq=False)
class Recordings:
    each: list[Recording]
    channels: tuple[str, ...]
    target: str | None
    """The column of labels, unless paths give them."""
    left_out: Mapping[str, str]
    rate: float | None
    interval: float | None


def read_for_training(data: Data, columns: Columns, old: Model | None = None) -> Recordings:
    """Every numeric column is a channel, but for the time, the label and the group.

    With an `old` model, the channels are its own, in its order.
    """
    like = old.window if old else None
    asked = [channel.name for channel in like.channels] if like else columns.features
    sources = find_sources(data)
    roles = [name for name in (columns.target, columns.group, columns.time) if name]
    tables = [read_chosen(source, columns, asked, old) for source in sources.each]
    first = commonest(tables)
    if columns.target is not None:
        target: str | None = first.column(columns.target, "for the labels")
    else:
        skipped = {first.find(name) for name in roles}
        others = [{n: c for n, c in t.columns.items() if n not in skipped} for t in tables]
        target = label_column(sources, others)
    group = columns.group and first.column(columns.group, "for the groups")
    time = time_column(first, columns.time, {target, group})
    left_out = {name: "the time" for name in [time] if name}
    kept = {first.column(name, "to keep") for name in (*columns.numeric, *asked)}
    for name in first.columns:
        if name not in (target, group, time, *kept):
            why = "not asked for" if asked else _why_no_channel(name, tables)
            left_out |= {name: why} if why else {}
    channels = tuple(name for name in first.columns if name not in (target, group, *left_out))
    channels = channels if like is None else tuple(asked)
    if not 0 < len(channels) <= MAX_CHANNELS:
        why = "".join(f"; {name!r} is left out ({cause})" for name, cause in left_out.items())
        raise FuzzcError(
            f"{first.source}: a recording has from 1 to {MAX_CHANNELS:,} channels, and this has "
            f"{len(channels):,}{why[:300]}"
        )
    each = []
    for source, table in zip(sources.each, tables, strict=True):
        check_columns(table, first, channels)
        found = [table.find(name) for name in channels]
        own_time = time_column(table, columns.time, {target, group, *found})
        each.append(as_recording(source, table, found, own_time, target, group))
    for recording in each if like else ():
        check_rate(recording, like and like.rate, like and like.interval, "the model is for")
    return Recordings(each, channels, target, left_out, *_common_rate(each))


def read_chosen(
    source: Source,
    columns: Columns,
    asked: Sequence[str],
    model: Model | None,
    text: Sequence[str] = (),
) -> TypedColumns:
    """A column that the user leaves out is not parsed, so it cannot cause an error."""
    text = [*text, *filter(None, (columns.target, columns.group))]
    roles = [*text, *filter(None, (columns.time, columns.weight))]
    with open_source(source, [*asked, *roles], model) as table:
        wanted = set(map(table.find, [*asked, *roles]))
        if table.named and not columns.target:  # the last column may hold the labels
            wanted.add(table.names[-1])
        ignored = {table.column(name, "to ignore") for name in columns.ignore}
        chosen = (n for n in table.names if not asked or n in wanted or may_play_a_part(n))
        return read_columns(table, [name for name in chosen if name not in ignored], text)


def commonest(tables: list[TypedColumns]) -> TypedColumns:
    """The first file with the columns that most have, so that the odd one out is blamed."""
    headers = [frozenset(map(name_key, table.columns)) for table in tables]
    return tables[headers.index(Counter(headers).most_common(1)[0][0])]


def _why_no_channel(name: str, tables: list[TypedColumns]) -> str | None:
    columns = [table.columns[found] for table in tables if (found := table.find(name))]
    numbers = [column for column in columns if not isinstance(column, pl.Series)]
    if 2 * sum(not np.isnan(column).all() for column in numbers) <= len(columns) - len(numbers):
        return "text" if len(numbers) < len(columns) else "empty"
    if LABEL_NAME.fullmatch(name):
        return "a label"
    if len(tables[0].columns) == 1:
        return None
    if all(is_clock(name, column) for column in numbers):
        return "a counter"
    if not any(map(np.ptp, numbers)) and len({column[0] for column in numbers}) > 1:
        return "it only tells the files apart"
    return None


def check_columns(table: TypedColumns, first: TypedColumns, channels: Sequence[str]) -> None:
    extra = [
        name
        for name, column in table.columns.items()
        if not first.find(name) and not _why_no_channel(name, [table])
    ]
    if extra or not all(table.find(name) for name in channels):
        raise FuzzcError(
            f"{table.source} has the columns {listed(list(table.columns))}, but {first.source} "
            f"has {listed(list(first.columns))}; all recordings need the same channels"
        )


def _common_rate(recordings: list[Recording]) -> tuple[float | None, float | None]:
    """The middle rate in hertz, or else interval, which every recording must be near."""
    timed = [(r.clock, r.source.name) for r in recordings if r.clock is not None]
    timed = [pair for pair in timed if pair[0].rate] or timed
    if not timed:
        return None, None
    clock, name = sorted(timed, key=lambda pair: pair[0].rate or pair[0].interval)[len(timed) // 2]
    rate = clock.rate and float(f"{clock.rate:.3g}")
    interval = None if rate else float(f"{clock.interval:.3g}")
    for recording in recordings:
        check_rate(recording, rate, interval, f"{name} has")
    return rate, interval
