"""Recordings as the rows of a model that exists: its features, for each window."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fuzzc.data.options import Data
from fuzzc.data.recordings.finding import is_several
from fuzzc.data.recordings.matching import read_for_model
from fuzzc.data.recordings.recording import Recording, warn_of_short
from fuzzc.data.recordings.windowing import labelled_windows
from fuzzc.data.rows import CodedBlock
from fuzzc.errors import FuzzcError
from fuzzc.model.dataset import Dataset
from fuzzc.model.types import Feature, Model
from fuzzc.model.windows import cut, measured

_BLOCK_WINDOWS = 4096  # short recordings are labelled together, since a call has a fixed cost


class Windows(NamedTuple):
    """The windows of one stretch of a recording, as a device that was reset before it sees them."""

    x: NDArray[np.float32]
    samples: NDArray[np.float32]
    start: int
    recording: Recording


def stretches(
    model: Model, data: Data, keep: Sequence[str] = (), target: str | None = None
) -> Iterator[Windows]:
    window = model.window
    assert window is not None
    short, some = [], False
    for recording in read_for_model(model, data, target, keep):
        whole = [s for s in recording.stretches() if s.stop - s.start >= window.length]
        short += [] if whole else [recording.source.name]
        for start, stop, *_ in whole:
            samples, some = recording.samples[start:stop], True
            x = measured(window, cut(window, samples)).astype(np.float32)
            yield Windows(x, samples, start, recording)
    if not some:
        raise FuzzcError(f"{short[0]} has no whole window of {window.length:,} samples")
    warn_of_short(short, window)


def stream_rows(model: Model, data: Data, keep: Sequence[str] = ()) -> Iterator[CodedBlock]:
    """The windows' rows, with their places: the file, and samples from `start` up to `end`.

    The time column, and those in `keep`, are given at each window's last sample. An array of
    [windows, length, channels] is taken as it is cut.
    """
    if isinstance(data, np.ndarray) and data.ndim == 3:
        yield CodedBlock(_of_cut_windows(model, data))
        return
    waiting: list[CodedBlock] = []
    count = 0
    for block in _placed(model, data, keep):
        waiting.append(block)
        if (count := count + len(block.x)) >= _BLOCK_WINDOWS:
            yield _joined(waiting)
            waiting, count = [], 0
    if waiting:
        yield _joined(waiting)


def _placed(model: Model, data: Data, keep: Sequence[str]) -> Iterator[CodedBlock]:
    window = model.window
    assert window is not None
    several, names = is_several(data), None
    for x, _, first, recording in stretches(model, data, keep):
        starts = first + window.hop * np.arange(len(x))
        ends = starts + window.length
        places = {"file": [recording.source.name] * len(x)} if several else {}
        kept = {n: c[ends - 1] for n, c in recording.kept.items() if n not in ("start", "end")}
        columns: dict[str, Any] = places | {"start": starts, "end": ends} | kept
        names = names or list(columns)  # a later file may lack the first one's time column
        yield CodedBlock(x, [_column(name, columns.get(name, [None] * len(x))) for name in names])


def _joined(blocks: Sequence[CodedBlock]) -> CodedBlock:
    kept = [pl.concat(parts) for parts in zip(*(block.kept for block in blocks), strict=True)]
    resets = list(accumulate(len(block.x) for block in blocks[:-1]))
    return CodedBlock(np.concatenate([block.x for block in blocks]), kept, resets)


def _column(name: str, values: Any) -> pl.Series:
    column = pl.Series(name, values)
    if column.dtype == pl.Null:
        return column.cast(pl.String)
    return column.cast(pl.String).str.strip_suffix(".0") if column.dtype.is_float() else column


def _of_cut_windows(model: Model, windows: NDArray[Any]) -> NDArray[np.float32]:
    assert model.window is not None
    shape = (model.window.length, len(model.window.channels))
    if windows.shape[1:] != shape or windows.dtype.kind not in "fiu":
        raise FuzzcError(f"expected windows of {shape} numbers, got shape {windows.shape}")
    with np.errstate(over="ignore"):
        return measured(model.window, windows.astype(np.float32)).astype(np.float32)


def labelled_rows(model: Model, data: Data, target: str | None = None) -> Dataset:
    """The windows that have one label. Labels that the model lacks follow its own in `classes`."""
    assert model.window is not None
    features = tuple(Feature(f.name, range=f.range, scale=f.scale) for f in model.features)
    recordings = read_for_model(model, data, target)
    return labelled_windows(recordings, model.window, features, model.target, model.classes)


def is_labelled(model: Model, data: Data, target: str | None = None) -> bool:
    first = next(read_for_model(model, data, target))
    return first.labels is not None or first.source.label is not None
