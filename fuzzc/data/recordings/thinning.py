"""Lets features skip samples where the recordings are slow enough that it changes next to nothing.

A wrist's motion is sampled far faster than it moves, so its mean and spread over every fourth
sample are those over all of them, at a quarter of the cost. A machine's vibration is not. No label
is looked at: a channel is thinned if its windows then keep their order, by mean and by spread.
Extremes are there to catch a single sample, so they never are.
"""

from collections.abc import Sequence

import numpy as np

from fuzzc.data.recordings.recording import Recording
from fuzzc.data.recordings.windowing import measured_together
from fuzzc.model import bank
from fuzzc.model.types import Measure, Window
from fuzzc.model.windows import Floats

_EVERY = (2, 4)  # past these, a push's fixed cost leaves little to save
_FEWEST_SAMPLES = 16  # that a thinned feature still reads in a window
_FEWEST_WINDOWS = 100  # from which their order says anything
# How far a window may move in the order, as a share of all windows. Larger saves instructions on
# more recordings, and blurs their features.
_USUAL_MOVE = 0.04
_RARE_MOVE, _RARELY = 0.3, 0.001

# These share their totals, so they are thinned alike, and so are the axes of a sensor.
_FROM_MOMENTS = ("mean", "spread", "magnitude", "share", "roughness")


def thinned(window: Window, recordings: Sequence[Recording]) -> Window:
    every = _harmless_steps(window, recordings)
    for axes in bank.sensors([channel.name for channel in window.channels]).values():
        every.update(dict.fromkeys(axes, min(every[axis] for axis in axes)))
    measures = (
        m._replace(every=every[m.channels[0]])
        if m.statistic in _FROM_MOMENTS and m.every == 1
        else m
        for m in window.measures
    )
    return window._replace(measures=tuple(measures))


def _harmless_steps(window: Window, recordings: Sequence[Recording]) -> dict[int, int]:
    channels = range(len(window.channels))
    steps = [1, *(e for e in _EVERY if e <= window.hop and e * _FEWEST_SAMPLES <= window.length)]
    probes = [Measure(s, (c,), e) for c in channels for s in ("mean", "spread") for e in steps]
    probing = window._replace(measures=tuple(probes))
    values = np.concatenate(list(measured_together(probing, (r.samples for r in recordings))))
    by_channel = values.reshape(len(values), len(channels), 2, len(steps)).transpose(1, 2, 3, 0)
    return {
        channel: min(steps[_harmless_count(trials)] for trials in by_channel[channel])
        for channel in channels
    }


def _harmless_count(trials: Floats) -> int:
    """`trials` is [steps, windows]. How many of the thinned ones, in turn, agree with the first."""
    trials = trials[:, ~np.isnan(trials[0])]
    if trials.shape[1] < _FEWEST_WINDOWS:
        return 0
    places = np.searchsorted(np.sort(trials[0]), trials) / trials.shape[1]
    moves = np.abs(places[1:] - places[0])
    usual, far = np.sqrt(np.square(moves).mean(axis=1)), (moves > _RARE_MOVE).mean(axis=1)
    return int(np.cumprod((usual <= _USUAL_MOVE) & (far <= _RARELY)).sum())
