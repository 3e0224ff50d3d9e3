"""A recording drawn over time: its channels, and under them its true and predicted classes."""

from collections.abc import Iterable, Iterator
from itertools import groupby, zip_longest
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fuzzc.data.cells import NO_CODE
from fuzzc.data.recordings.recording import Recording
from fuzzc.data.recordings.rows import Windows
from fuzzc.data.vocabulary import matcher
from fuzzc.model import reference
from fuzzc.model.text import number
from fuzzc.model.types import Model
from fuzzc.model.windows import LARGEST_READING

WIDTH = 900
LANE = 36
_COLUMNS = 450  # each is drawn from its lowest to its highest reading, so no spike is lost
_MOST_RECORDINGS = 8
_MOST_CHANNELS = 6


class Lane(NamedTuple):
    name: str
    span: str
    path: str


class Run(NamedTuple):
    left: float
    width: float
    label: int


class Timeline(NamedTuple):
    name: str
    length: str
    size: tuple[int, int]  # of a lane
    lanes: list[Lane]
    classes: dict[str, list[Run]]
    """The true ones, if they are known, and the predicted."""


def timelines(model: Model, stretches: Iterable[Windows]) -> list[Timeline]:
    """Of many recordings, some of each class are drawn."""
    by_label: dict[str | None, list[Timeline]] = {}
    for recording, parts in groupby(stretches, lambda part: part.recording):
        drawn = by_label.setdefault(recording.source.label, [])
        if len(drawn) < _MOST_RECORDINGS:
            drawn.append(_timeline(model, recording, parts))
    in_turn = [each for turn in zip_longest(*by_label.values()) for each in turn if each]
    return in_turn[:_MOST_RECORDINGS]


def _timeline(model: Model, recording: Recording, parts: Iterable[Windows]) -> Timeline:
    window, count = model.window, len(recording.samples)
    assert window is not None
    predicted = np.full(count, NO_CODE)
    for part in parts:  # an answer stands from its window's last sample until the next answer
        answers = np.repeat(reference.predict(model, part.x), window.hop)
        place = predicted[part.start + window.length - 1 : part.start + len(part.samples)]
        place[:] = answers[: len(place)]
    find, classes = matcher(model.classes), {}
    if recording.labels is not None:
        codes = {word: find(word) for word in recording.labels.unique()}
        classes["true"] = recording.labels.replace_strict(codes).to_numpy()
    elif recording.source.label is not None:
        classes["true"] = np.full(count, find(recording.source.label))
    read = sorted({c for f in model.used_features for c in window.measures[f].channels})
    lanes = [_lane(window.channels[c].name, recording.samples[:, c]) for c in read[:_MOST_CHANNELS]]
    length = f"{count:,} samples" + (f", {count / window.rate:,.1f} s" if window.rate else "")
    runs = {
        name: list(_runs(codes)) for name, codes in (classes | {"predicted": predicted}).items()
    }
    return Timeline(recording.source.name, length, (WIDTH, LANE), lanes, runs)


def _lane(name: str, readings: NDArray[np.float32]) -> Lane:
    known = np.where(np.abs(readings) < LARGEST_READING, readings, np.nan)
    starts = np.unique(np.arange(_COLUMNS) * len(known) // _COLUMNS)
    lows, highs = np.fmin.reduceat(known, starts), np.fmax.reduceat(known, starts)
    if not len(drawn := np.flatnonzero(~np.isnan(lows))):
        return Lane(name, "missing", "")
    low, high = lows[drawn].min(), highs[drawn].max()
    lows, highs = ((high - ends) / (high - low or 1) * (LANE - 6) + 3 for ends in (lows, highs))
    moves = np.where(np.diff(drawn, prepend=-2) == 1, "L", "M")
    path = "".join(
        f"{move}{WIDTH * starts[i] / len(known):.0f} {lows[i]:.0f}V{highs[i]:.0f}"
        for move, i in zip(moves, drawn, strict=True)
    )
    return Lane(name, f"{number(low)} to {number(high)}", path)


def _runs(codes: NDArray[np.intp]) -> Iterator[Run]:
    starts = np.flatnonzero(np.diff(codes, prepend=NO_CODE - 1))
    scale = WIDTH / len(codes)
    for start, size in zip(starts, np.diff(starts, append=len(codes)), strict=True):
        if codes[start] != NO_CODE:
            yield Run(round(start * scale, 2), round(size * scale, 2), int(codes[start]))
