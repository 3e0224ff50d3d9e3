"""Prepare recordings for training, with a row for each window and a column for each feature.

Every feature of the bank (`model.bank`) is measured, and has a price for what it would cost on a
device. Training chooses among them, and the finished model keeps only those that its rules read.
Each channel also gets the scale by which integer code takes its samples.
"""

import logging
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fuzzc.data.options import Columns
from fuzzc.data.recordings.reading import Recordings
from fuzzc.data.recordings.thinning import thinned
from fuzzc.data.recordings.windowing import labelled_windows
from fuzzc.data.table import listed
from fuzzc.data.training import TrainingSet
from fuzzc.errors import FuzzcError, suggestion
from fuzzc.limits import MAX_WINDOW
from fuzzc.model import bank
from fuzzc.model.dataset import Dataset
from fuzzc.model.scales import LARGEST_CODE, scale_for
from fuzzc.model.types import Channel, Feature, Interval, Model, Scale, Window
from fuzzc.model.window_scales import with_scale
from fuzzc.model.windows import LARGEST_READING

_MOSTLY_MISSING = 0.25  # the share of windows that may lose a channel without a warning
_MOST_DECIMALS = 9
_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class WindowTable(TrainingSet):
    """Recordings, with a row of `data` for each window."""

    recordings: Recordings
    whole_bank: bool

    def finished(self, model: Model) -> Model:
        """The model with its window, and without the features of the bank that no rule reads."""
        model = replace(super().finished(model), window=self.data.window)
        return bank.without_unread(model) if self.whole_bank else model

    def priced_by_flash(self) -> Dataset:
        assert self.data.window is not None and self.data.prices is not None
        factors = np.array([bank.flash_factor(measure) for measure in self.data.window.measures])
        return replace(self.data, prices=self.data.prices * factors)

    def rows_of(self, model: Model) -> Dataset:
        place = {feature.name: index for index, feature in enumerate(self.data.features)}
        x = self.data.x[:, [place[feature.name] for feature in model.features]]
        return replace(self.data, features=model.features, x=x, prices=None, window=model.window)


def check_timing(length: int, hop: int | None) -> None:
    for name, value, least in (("window", length, 2), ("hop", 1 if hop is None else hop, 1)):
        if not isinstance(value, int | np.integer) or not least <= value <= MAX_WINDOW:
            raise FuzzcError(f"the {name} is from {least} to {MAX_WINDOW:,} samples, not {value!r}")
    if cause := bank.why_too_many_hops(length, hop or length):
        raise FuzzcError(cause)


def with_whole_bank(
    recordings: Recordings, length: int, hop: int | None, columns: Columns
) -> WindowTable:
    """Windows overlap by half unless `hop` says otherwise."""
    channels = tuple(map(Channel, recordings.channels, _scales(recordings, columns)))
    timing = (int(length), int(hop or length // 2))
    window = bank.with_bank(Window(*timing, channels, (), recordings.rate, recordings.interval))
    window = thinned(window, recordings.each)
    features = tuple(Feature(bank.name_of(window, measure)) for measure in window.measures)
    data = labelled_windows(recordings.each, window, features, recordings.target or "class")
    features = tuple(
        with_scale(feature, window, measure, _range(column))
        for feature, measure, column in zip(features, window.measures, data.x.T, strict=True)
    )
    return WindowTable(_priced(replace(data, features=features)), recordings, whole_bank=True)


def with_features_of(recordings: Recordings, like: Model) -> WindowTable:
    """The model's own window, features and scales, so that its firmware can take the new rules."""
    assert like.window is not None
    features = tuple(Feature(f.name, scale=f.scale) for f in like.features)
    data = labelled_windows(recordings.each, like.window, features, like.target, like.classes)
    return WindowTable(_priced(data), recordings, whole_bank=False)


def _priced(data: Dataset) -> Dataset:
    window = data.window
    assert window is not None
    if not np.ptp(data.y):
        raise FuzzcError(
            f"the recordings have a single class, {data.classes[data.y[0]]!r}; give a folder or a "
            "file for each class, or name the column of labels with --target"
        )
    shares = np.isnan(data.x).mean(axis=0)
    spoiled = {
        window.channels[measure.channels[0]].name
        for measure, share in zip(window.measures, shares, strict=True)
        if len(measure.channels) == 1 and share > _MOSTLY_MISSING
    }
    if spoiled:
        effect = "one missing reading makes a channel's features missing for the whole window"
        _log.warning("many windows lack a reading of %s; %s", listed(sorted(spoiled)), effect)
    prices = np.array([bank.price_of(window, measure, len(data.y)) for measure in window.measures])
    return replace(data, prices=prices)


def _range(values: NDArray[np.float32]) -> Interval | None:
    known = values[np.abs(values) < LARGEST_READING]
    return Interval(float(known.min()), float(known.max())) if len(known) else None


def channel_ranges(recordings: Recordings) -> list[Interval]:
    def whole(channel: int) -> Interval:
        ends = [end for r in recordings.each for end in _range(r.samples[:, channel]) or ()]
        return Interval(min(ends, default=0.0), max(ends, default=0.0))

    return [whole(channel) for channel in range(len(recordings.channels))]


def _scales(recordings: Recordings, columns: Columns) -> list[Scale]:
    """The step is the recordings' last decimal if that fits int16, so 1 for a driver's integers.

    The axes of a sensor share one scale.
    """
    names = recordings.channels
    for name in (*columns.scales, *columns.ranges):
        if name not in names:
            raise FuzzcError(f"there is no channel {name!r}{suggestion(name, names)}")
    seen = channel_ranges(recordings)
    ranges = [Interval(*columns.ranges.get(name, seen[c])) for c, name in enumerate(names)]
    together = {c: axes for axes in bank.sensors(names).values() for c in axes}

    def scale(channel: int) -> Scale:
        if declared := columns.scales.get(names[channel]):
            if not 1e-30 <= declared[0] <= 1e30 or not abs(declared[-1]) <= 1e30:
                raise FuzzcError(f"the scale of {names[channel]!r} needs a positive step")
            return Scale(*map(float, declared))
        axes = together.get(channel, (channel,))
        low, high = min(ranges[c].lower for c in axes), max(ranges[c].upper for c in axes)
        reach = max(-low, high)
        for step in (float(f"1e-{decimals}") for decimals in range(_MOST_DECIMALS + 1)):
            parts = (r.samples[:, c] for r in recordings.each for c in axes)
            if reach <= (LARGEST_CODE + 1) * step and all(_is_in_steps(p, step) for p in parts):
                return Scale(step)
        return scale_for(Interval(-reach, reach) if len(axes) > 1 else Interval(low, high))

    return [scale(channel) for channel in range(len(names))]


def _is_in_steps(readings: NDArray[np.float32], step: float) -> bool:
    exact = (np.rint(readings.astype(np.float64) / step) * step).astype(np.float32)
    return np.array_equal(exact, readings, equal_nan=True)
