"""The samples that verification streams: what sensors give, and what breaks feature code.

A *stream* is [samples, 1 + channels]. Its first column is 1 where a recording starts anew.
"""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from fuzzc.model.reference import Floats, Rows
from fuzzc.model.scales import LARGEST_CODE, MISSING_CODE
from fuzzc.model.types import Model, Window
from fuzzc.model.window_scales import is_level
from fuzzc.model.windows import LARGEST_READING, cut, measured

_AMPLITUDES = (1000, 10, 100, 3, 10_000, 300, 30, 3000)  # in codes; a chip may run only the first


def as_stream(recordings: Iterable[Rows]) -> Rows:
    parts = [np.column_stack([np.arange(len(each)) == 0, each]) for each in recordings]
    return np.concatenate(parts)


def recordings_of(stream: Rows) -> Iterator[tuple[int, Rows]]:
    """Each recording's place in the stream, and its samples."""
    for start, stop in pairwise([*np.flatnonzero(stream[:, 0]).tolist(), len(stream)]):
        yield start, stream[start:stop, 1:]


def features_of(window: Window, stream: Rows) -> Floats:
    return np.concatenate(
        [measured(window, cut(window, part)) for _, part in recordings_of(stream)]
    )


def to_codes(window: Window, samples: Rows) -> Rows:
    step, offset = np.array([channel.scale for channel in window.channels]).T
    known = np.abs(samples) < LARGEST_READING
    codes = np.rint((np.where(known, samples, 0) - offset) / step).clip(-LARGEST_CODE, LARGEST_CODE)
    return np.where(known, codes, MISSING_CODE).astype(np.int16)


def to_readings(window: Window, codes: Rows) -> Floats:
    step, offset = np.array([channel.scale for channel in window.channels]).T
    return np.where(codes == MISSING_CODE, np.nan, offset + step * codes)


def trial_stream(model: Model, integer: bool) -> Rows:
    """Every scene in turn, as float32 readings; then a short recording, and one after it."""
    window, rng = model.window, np.random.default_rng(0)
    assert window is not None
    # A scene holds a whole window wherever it starts, and the next starts at another phase.
    shape = (window.length + window.hop + 1, len(window.channels))
    usual = list(_usual(model, shape, rng))
    scenes = [usual[0], *_extreme(window, usual[0], rng), *usual[1:]]
    readings = [to_readings(window, scene) for scene in scenes]
    readings += [] if integer else _beyond_codes(readings[0], rng)
    again = [readings[2][: window.length - 1], np.concatenate(readings[:2])]
    with np.errstate(over="ignore"):
        return as_stream([np.concatenate(readings), *again]).astype(np.float32)


def usual_samples(model: Model, count: int) -> Rows:
    """Readings at the levels that the model was trained on, to measure the cost of a stream."""
    window = model.window
    assert window is not None
    shape = (-(-count // len(_AMPLITUDES)), len(window.channels))
    codes = np.concatenate(list(_usual(model, shape, np.random.default_rng(0))))
    return to_readings(window, codes).astype(np.float32)


def _usual(model: Model, shape: tuple[int, int], rng: Generator) -> Iterator[Rows]:
    """Noise and a tone of every size, so that each feature's code is unsaturated in some."""
    window = model.window
    assert window is not None
    levels = np.zeros((2, shape[1]))
    for feature, measure in zip(model.features, window.measures, strict=True):
        if is_level(measure) and feature.range:
            step, offset = window.channels[measure.channels[0]].scale
            levels[:, measure.channels[0]] = (np.array(feature.range) - offset) / step
    time = np.arange(shape[0])[:, None]
    for amplitude in _AMPLITUDES:
        tone = np.sin(time * np.pi * 2.0 ** rng.uniform(-6, 0, shape[1]))
        signal = rng.uniform(*levels) + amplitude * (tone + rng.normal(0, 0.3, shape))
        yield np.rint(signal).clip(-LARGEST_CODE, LARGEST_CODE)


def _extreme(window: Window, usual: Rows, rng: Generator) -> Iterator[Rows]:
    samples, channels = usual.shape
    time, full = np.arange(samples)[:, None], np.full(usual.shape, LARGEST_CODE)
    yield full * (-1) ** time  # the largest changes and spread
    yield -full
    yield full
    yield 0 * full
    yield full - rng.integers(0, 3, usual.shape)  # a small spread on a large offset
    yield np.where(time < samples // 2, -full, full)  # a step
    yield np.where(time % window.hop == 0, full, 0)  # a spike at one place in each hop
    yield np.rint(full * (2 * time / samples - 1))
    yield rng.integers(-LARGEST_CODE, LARGEST_CODE + 1, usual.shape)
    for cycles, frame in sorted({m.band for m in window.measures if m.band}):
        yield full * np.where(np.sin(2 * np.pi * cycles * (time + 0.5) / frame) < 0, -1, 1)
    for channel in sorted({channel for m in window.measures for channel in m.channels})[:8]:
        lost = (time == rng.integers(samples)) & (np.arange(channels) == channel)
        yield np.where(lost, MISSING_CODE, usual)
    yield np.full(usual.shape, MISSING_CODE)


def _beyond_codes(usual: Floats, rng: Generator) -> list[Floats]:
    """What only floats can hold: offsets that dwarf the signal, and the edges of their range."""
    centred = usual - usual.mean(axis=0)
    signs = rng.choice([-1, 1], usual.shape)
    one = np.arange(usual.size).reshape(usual.shape) == usual.size // 2
    return [
        (centred + 1e5 * centred.std(axis=0)).clip(-LARGEST_READING / 2, LARGEST_READING / 2),
        signs * LARGEST_READING * 0.999,
        *(np.where(one, wild, usual) for wild in (np.inf, -LARGEST_READING, 3e38)),
        usual,
    ]
