"""One recording: its samples, its clock, and the stretches that windows may span."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fuzzc.data.notation import notation_of
from fuzzc.data.raw import TypedColumn, TypedColumns
from fuzzc.data.recordings.clock import Clock, is_clock, is_time_name, read_clock
from fuzzc.data.recordings.finding import Source
from fuzzc.data.recordings.labels import LABEL_NAME, as_words
from fuzzc.data.sources import open_table
from fuzzc.data.table import Expected, Table
from fuzzc.errors import FuzzcError
from fuzzc.model.types import Model, Window

_MOST_NAMED = 5
_RATE_TOLERANCE = 0.1  # sensors' own oscillators differ by a few percent
_log = logging.getLogger(__name__)


class Stretch(NamedTuple):
    """Samples with no gap between them and, where it is asked for, one label and group."""

    start: int
    stop: int
    label: str = ""
    group: str = ""


@dataclass(frozen=True, eq=False)
class Recording:
    source: Source
    samples: NDArray[np.float32]
    """[samples, channels], with NaN for a missing reading."""
    clock: Clock | None
    labels: pl.Series | None
    """Each sample's label, if a column holds them."""
    groups: pl.Series | None
    kept: Mapping[str, TypedColumn]
    """The time column, and any that were asked for."""

    def stretches(self, by_label: bool = False) -> Iterator[Stretch]:
        ends = {0, len(self.samples), *(self.clock.gaps.tolist() if self.clock else ())}
        for column in (self.labels if by_label else None, self.groups):
            if column is not None:
                ends.update((column != column.shift()).arg_true())
        for start, stop in pairwise(sorted(ends)):
            label = self.source.label if self.labels is None else self.labels[start]
            group = self.source.group if self.groups is None else self.groups[start]
            yield Stretch(start, stop, label or "", group or "")


@contextmanager
def open_source(source: Source, names: Sequence[str], model: Model | None) -> Iterator[Table]:
    """A recording's table, whose header may hold these `names`."""
    with open_table(source.data, Expected(names, notation=notation_of(model))) as table:
        yield replace(table, source=source.name)


def may_play_a_part(name: str) -> bool:
    """Whether a column of this name may hold the time or the labels."""
    return is_time_name(name) or bool(LABEL_NAME.fullmatch(name))


def time_column(table: TypedColumns, asked: str | None, taken: set[str | None]) -> str | None:
    if asked is not None:
        name = table.column(asked, "for the time")
        if len(table.lines) > 1 and read_clock(name, table.columns[name]) is None:
            raise FuzzcError(f"{table.source}: {name!r} holds no times that advance")
        return name
    free = {name: column for name, column in table.columns.items() if name not in taken}
    clocks = [name for name, column in free.items() if is_clock(name, column)]
    if len(table.columns) == 1:
        return None
    return min(clocks, key=lambda name: not is_time_name(name), default=None)


def as_recording(
    source: Source,
    table: TypedColumns,
    channels: Sequence[str | None],
    time: str | None,
    target: str | None,
    group: str | None,
    keep: Sequence[str] = (),
) -> Recording:
    samples = np.full((len(channels), len(table.lines)), np.nan, np.float32)
    for out, name in zip(samples, channels, strict=True):
        if name is not None:
            with np.errstate(over="ignore"):
                out[:] = _numbers(table, name)
    labels, groups = (
        as_words(table.columns[table.column(name, purpose)]) if name else None
        for name, purpose in ((target, "for the labels"), (group, "for the groups"))
    )
    clock = read_clock(time, table.columns[time]) if time else None
    shown = [*filter(None, [time]), *(table.column(name, "to keep") for name in keep)]
    kept = {name: table.columns[name] for name in shown}
    return Recording(source, samples.T, clock, labels, groups, kept)


def _numbers(table: TypedColumns, name: str) -> NDArray[np.float64]:
    column = table.columns[name]
    if isinstance(column, pl.Series):
        words = (column != "") & column.cast(pl.Float64, strict=False).is_null()
        row = words.arg_max() or 0
        cause = f"the channel {name!r} holds {column[row]!r}, which is no number"
        raise table.error(cause, table.lines[row])
    return column


def check_rate(own: Recording, rate: float | None, interval: float | None, other: str) -> None:
    if own.clock is None:
        return
    if own.clock.rate and rate:
        found, wanted, form = own.clock.rate, rate, "{:.4g} samples a second"
    elif interval and not own.clock.rate:
        found, wanted, form = own.clock.interval, interval, "a sample every {:.4g}"
    else:
        return
    if abs(found / wanted - 1) > _RATE_TOLERANCE:
        raise FuzzcError(
            f"{own.source.name} has {form.format(found)}, but {other} {form.format(wanted)}; "
            "features of windows hold at one sample rate only"
        )


def warn_of_short(names: Sequence[str], window: Window) -> None:
    if names:
        more = f", {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
        cause = f"no whole window of {window.length:,} samples"
        _log.warning("left out, with %s: %s%s", cause, ", ".join(names[:_MOST_NAMED]), more)
