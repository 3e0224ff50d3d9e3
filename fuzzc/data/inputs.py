"""A model's rows from whatever holds them: a table, a table in several files, or recordings."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fuzzc.data import rows, training
from fuzzc.data.notation import notation_of
from fuzzc.data.options import Columns, Data
from fuzzc.data.recordings import rows as windows
from fuzzc.data.recordings.finding import is_several
from fuzzc.data.recordings.joining import joined
from fuzzc.model.dataset import Dataset
from fuzzc.model.types import Model


def read_training(
    data: Data, columns: Columns, like: Model | None, keep: Sequence[str] = ()
) -> training.TrainingTable:
    several, notation = is_several(data), notation_of(like, data)
    data, columns = joined(data, columns, like) if several else (data, columns)
    table = training.read_training(data, columns, like, keep)
    return replace(table, source="The files" if several else table.source, notation=notation)


def read_rows(model: Model, data: Data) -> NDArray[np.float32]:
    return np.concatenate([block.x for block in stream_rows(model, data)])


def stream_rows(model: Model, data: Data, keep: Sequence[str] = ()) -> Iterator[rows.CodedBlock]:
    """The rows a block at a time. Those of recordings are windows, and keep their places."""
    if model.window is not None:
        return windows.stream_rows(model, data, keep)
    return rows.stream_rows(model, _one_table(model, data), keep)


def read_labelled(model: Model, data: Data, target: str | None = None) -> Dataset:
    if model.window is not None:
        return windows.labelled_rows(model, data, target)
    return rows.read_labelled(model, _one_table(model, data, target), target)


def read_maybe_labelled(
    model: Model, data: Data, target: str | None = None
) -> tuple[NDArray[np.float32], Dataset | None]:
    if model.window is None:
        return rows.read_maybe_labelled(model, _one_table(model, data, target), target)
    labelled = windows.is_labelled(model, data, target)
    return read_rows(model, data), read_labelled(model, data, target) if labelled else None


def _one_table(model: Model, data: Data, target: str | None = None) -> Data:
    return joined(data, Columns(target), model)[0] if is_several(data) else data
