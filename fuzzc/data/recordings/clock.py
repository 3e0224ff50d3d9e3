"""Find a recording's time column, its sample rate and its gaps.

The usual step is the median time between samples. A step back is a gap, and so is a step that is
well over the usual one after allowing for the clock's jitter. The rate is known if the times are
dates, or if the column's name ends in a unit.
"""

import re
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fuzzc.data.raw import TypedColumn

_TIME_NAME = re.compile(r"time|date|epoch|elapsed|tick|millis|micros|^(t|ts|[mun]?s|sec\w*)(\b|_)")
_UNITS = {"s": 1.0, "sec": 1.0, "secs": 1.0, "seconds": 1.0, "ms": 1e-3, "msec": 1e-3}
_UNITS |= {"millis": 1e-3, "milliseconds": 1e-3, "us": 1e-6, "μs": 1e-6, "usec": 1e-6}
_UNITS |= {"micros": 1e-6, "microseconds": 1e-6, "ns": 1e-9, "nanos": 1e-9, "nanoseconds": 1e-9}

_GAP_STEPS = 2.5  # one late or lost sample is no gap; two are
_JITTERS = 4  # nor is a step that is within this many times the clock's usual lateness
_MOSTLY = 0.9  # a clock may be set back now and then, between sessions


class Clock(NamedTuple):
    gaps: NDArray[np.intp]
    """The samples that follow a gap, or a step back in time."""
    interval: float
    """The mean time between samples, in the column's own unit."""
    rate: float | None
    """In hertz, if the unit is known."""


def is_time_name(name: str) -> bool:
    return bool(_TIME_NAME.search(name.casefold()))


def is_clock(name: str, column: TypedColumn) -> bool:
    """Timestamps, numbers that rise under a name for time, or a counter under any name."""
    times = _as_numbers(column)
    if times is None or not len(steps := _steps(times)):
        return False
    if isinstance(column, pl.Series) or is_time_name(name):
        return bool((steps > 0).sum() > _MOSTLY * (steps != 0).sum())
    usual = np.median(steps)
    return bool(usual > 0 and (np.abs(steps - usual) < usual / 2).mean() > _MOSTLY)


def read_clock(name: str, column: TypedColumn) -> Clock | None:
    """None if the column holds no times, or they never advance."""
    times = _as_numbers(column)
    if times is None or not ((steps := _steps(times)) > 0).any():
        return None
    usual, late = np.quantile(steps[steps > 0], [0.5, 0.95], method="lower")
    broken = (steps < 0) | (steps > _GAP_STEPS * usual + _JITTERS * (late - usual))
    known = np.flatnonzero(np.isfinite(times))
    interval = float(steps[~broken].sum() / np.diff(known)[~broken].sum())
    words = re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).casefold())
    unit = 1.0 if isinstance(column, pl.Series) else _UNITS.get(words[-1] if words else "")
    return Clock(known[1:][broken], interval, None if unit is None else 1 / (interval * unit))


def _steps(times: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.diff(times[np.isfinite(times)])


def _as_numbers(column: TypedColumn) -> NDArray[np.float64] | None:
    """Numbers as they are, and dates or times of day in seconds from the first."""
    if not isinstance(column, pl.Series):
        return column
    if not column.head(100).str.contains(r"\d:\d\d").any():
        return None
    if column.head(100).str.contains(r"^\d\d?:").any():
        column = "2000-01-01 " + column
    try:
        stamps = column.str.to_datetime(time_unit="us", time_zone="UTC", strict=False)
    except pl.exceptions.PolarsError:
        return None
    ticks = stamps.cast(pl.Int64)
    return None if ticks.null_count() > len(ticks) / 2 else ((ticks - ticks.min()) / 1e6).to_numpy()
