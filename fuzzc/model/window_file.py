"""The keys of a model file that say how samples become features: `window`, and each `measure`."""

from collections.abc import Sequence
from typing import Annotated, Any

from msgspec import Meta

from fuzzc.errors import FuzzcError, suggestion
from fuzzc.limits import MAX_CHANNELS, MAX_WINDOW
from fuzzc.model.bank import STATISTICS, why_impossible, why_too_many_hops
from fuzzc.model.keys import Strict, Text
from fuzzc.model.types import Band, Channel, Feature, Measure, Scale, Window
from fuzzc.model.window_scales import finest_scale, shift_and_bias, with_scale

_LARGEST_FRAME = 64  # the energy of longer frames could pass 64 bits

_Positive = Annotated[float, Meta(ge=1e-30, le=1e30)]
_Samples = Annotated[int, Meta(ge=1, le=MAX_WINDOW)]


class _Channel(Strict):
    name: Text
    step: _Positive = 1.0
    offset: Annotated[float, Meta(ge=-1e30, le=1e30)] = 0.0


class WindowKeys(Strict):
    length: Annotated[int, Meta(ge=2, le=MAX_WINDOW)]
    hop: _Samples
    channels: Annotated[tuple[_Channel, ...], Meta(min_length=1, max_length=MAX_CHANNELS)]
    rate: _Positive | None = None
    interval: _Positive | None = None


class MeasureKeys(Strict):
    statistic: str
    of: tuple[str, ...]
    every: _Samples = 1
    band: tuple[_Samples, Annotated[int, Meta(ge=1, le=_LARGEST_FRAME)]] | None = None


def parse_window(
    keys: WindowKeys | None, measures: Sequence[MeasureKeys | None], features: tuple[Feature, ...]
) -> tuple[Window | None, tuple[Feature, ...]]:
    """The window that a file states, and its features, each with a scale that code can compute."""
    for index, measure in enumerate(measures):
        if (measure is None) != (keys is None):
            raise FuzzcError(f"features[{index}]: each feature has a measure if there is a window")
    if keys is None:
        return None, features
    channels = tuple(Channel(c.name, Scale(c.step, c.offset)) for c in keys.channels)
    if len({channel.name for channel in channels}) < len(channels):
        raise FuzzcError("window.channels: a name is listed twice")
    if cause := why_too_many_hops(keys.length, keys.hop):
        raise FuzzcError(f"window: {cause}")
    window = Window(keys.length, keys.hop, channels, (), keys.rate, keys.interval)
    parsed = []
    for index, (measure, feature) in enumerate(zip(measures, features, strict=True)):
        assert measure is not None
        try:
            parsed.append(_measured_feature(window, measure, feature))
        except FuzzcError as error:
            raise FuzzcError(f"features[{index}]: {error}") from None
    return window._replace(measures=tuple(m for m, _ in parsed)), tuple(f for _, f in parsed)


def _measured_feature(
    window: Window, keys: MeasureKeys, feature: Feature
) -> tuple[Measure, Feature]:
    names = [channel.name for channel in window.channels]
    wanted = [
        ("statistic", keys.statistic, [*STATISTICS]),
        *(("channel", c, names) for c in keys.of),
    ]
    for kind, name, known in wanted:
        if name not in known:
            raise FuzzcError(f"there is no {kind} {name!r}{suggestion(name, known)}")
    if feature.categories is not None:
        raise FuzzcError("a feature with a measure has no categories")
    band = None if keys.band is None else Band(*keys.band)
    measure = Measure(keys.statistic, tuple(map(names.index, keys.of)), keys.every, band)
    if cause := why_impossible(window, measure):
        raise FuzzcError(cause)
    if feature.scale is None:
        return measure, with_scale(feature, window, measure, feature.range)
    if shift_and_bias(feature.scale, window, measure) is None:
        step = finest_scale(window, measure).step
        raise FuzzcError(
            f"integer code needs a step of {step!r} times a power of two, and an offset of whole "
            "such steps; remove `scale`, and one is chosen"
        )
    return measure, feature


def window_keys(window: Window) -> dict[str, Any]:
    timing = {"rate": window.rate, "interval": window.interval}
    return {
        "length": window.length,
        "hop": window.hop,
        **{key: value for key, value in timing.items() if value is not None},
        "channels": [
            {"name": name, "step": float(step), "offset": float(offset)}
            for name, (step, offset) in window.channels
        ],
    }


def measure_keys(window: Window, measure: Measure) -> dict[str, Any]:
    names = [window.channels[channel].name for channel in measure.channels]
    keys: dict[str, Any] = {"statistic": measure.statistic, "of": names}
    if measure.every > 1:
        keys["every"] = measure.every
    if measure.band is not None:
        keys["band"] = list(measure.band)
    return keys
