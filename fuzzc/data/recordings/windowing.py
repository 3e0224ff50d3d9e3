"""Cut labelled recordings into sliding windows, and measure each as one row of a `Dataset`.

No window spans a gap in time or a change of label. Each row also gets a group and a time, so that
validation never puts overlapping windows on both sides of a split.
"""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from fuzzc.data.recordings.labels import held_out_together
from fuzzc.data.recordings.recording import Recording, Stretch, warn_of_short
from fuzzc.data.table import listed
from fuzzc.data.vocabulary import extended, typed_labels
from fuzzc.errors import FuzzcError
from fuzzc.limits import MAX_CLASSES
from fuzzc.model.dataset import Dataset
from fuzzc.model.types import Feature, Label, Window
from fuzzc.model.windows import Floats, cut, measured, window_count

_BATCH_READINGS = 2**18  # as many as stay in cache
_WORTH_A_WARNING = 0.1  # the share of samples or windows that are lost
_log = logging.getLogger(__name__)


def measured_together(window: Window, stretches: Iterable[NDArray[np.float32]]) -> Iterator[Floats]:
    """The features of every stretch's windows, in order and in batches.

    Each feature has a fixed cost for a call, so the windows of short stretches share a batch.
    """
    size = max(1, _BATCH_READINGS // (window.length * len(window.channels)))
    batch: list[NDArray[np.float32]] = []
    count = 0
    for windows in (cut(window, samples) for samples in stretches):
        for part in (windows[start : start + size] for start in range(0, len(windows) or 1, size)):
            if count + len(part) > size:
                yield measured(window, np.concatenate(batch))
                batch, count = [], 0
            batch.append(part)
            count += len(part)
    yield measured(window, np.concatenate(batch))


def labelled_windows(
    recordings: Iterable[Recording],
    window: Window,
    features: tuple[Feature, ...],
    target: str,
    known: Sequence[Label] = (),
) -> Dataset:
    """A row for each window that lies in one stretch of one label. New labels follow `known`."""
    pieces: list[tuple[Recording, Stretch]] = []
    short, samples, lost = [], Counter[str](), 0
    for recording in recordings:
        stretches = [s for s in recording.stretches(by_label=True) if s.label]
        whole = [s for s in stretches if s.stop - s.start >= window.length]
        for stretch in stretches:
            samples[stretch.label] += stretch.stop - stretch.start
        pieces += [(recording, stretch) for stretch in whole]
        short += [] if whole else [recording.source.name]
        lost += sum(s.stop - s.start for s in stretches if whole and s not in whole)
    if not samples:
        raise FuzzcError(f"{short[0]} has no labels; --target names their column")
    if len(samples) > MAX_CLASSES:
        raise FuzzcError(f"{target!r} has {len(samples):,} labels; --target names their column")
    absent = sorted(samples.keys() - {stretch.label for _, stretch in pieces})
    if absent and not (known and pieces):
        place = f" in {', '.join(short[:3])}" if short else ""
        raise FuzzcError(
            f"{listed(absent)} of {target!r} never lasts for a window of {window.length:,} samples"
            f"{place}; try a shorter --window"
        )
    warn_of_short(short, window)
    if lost > _WORTH_A_WARNING * samples.total():
        cause = "lie between gaps or changes of label that are less than a window apart"
        _log.warning(
            "left out %.0f%% of the samples, which %s", 100 * lost / samples.total(), cause
        )
    new, codes = extended(known, samples)
    classes = (*known, *(new if known and isinstance(known[0], str) else typed_labels(new)))
    return _dataset(pieces, window, features, target, classes, codes)


def _dataset(
    pieces: list[tuple[Recording, Stretch]],
    window: Window,
    features: tuple[Feature, ...],
    target: str,
    classes: tuple[Label, ...],
    codes: dict[str, int],
) -> Dataset:
    counts = [window_count(window, s.stop - s.start) for _, s in pieces]
    piece_of = np.repeat(np.arange(len(pieces)), counts)
    x, done = np.empty((len(piece_of), len(features)), np.float32), 0
    for part in measured_together(window, (r.samples[s.start : s.stop] for r, s in pieces)):
        x[done : done + len(part)] = part
        done += len(part)
    y = np.array([codes[stretch.label] for _, stretch in pieces], np.intp)[piece_of]
    stated = len({stretch.group for _, stretch in pieces}) > 1
    if stated:
        names = [stretch.group for _, stretch in pieces]
    elif pieces[0][0] is pieces[-1][0]:
        names = [f"samples {s.start:,} to {s.stop:,}" for _, s in pieces]
    else:
        names = [recording.source.recording for recording, _ in pieces]
    groups, group_names = held_out_together(names, piece_of, y, stated)
    # Times jump between stretches, so that only windows which share samples are neighbours.
    times = np.arange(len(y)) + piece_of * (window.length // window.hop)
    return Dataset(features, x, target, classes, y, None, groups, times, None, group_names, window)
