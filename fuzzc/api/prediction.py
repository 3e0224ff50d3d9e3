"""Label rows with the reference."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fuzzc.api.controllers import OutputColumns, outputs_of
from fuzzc.api.models import ModelLike, load_classifier_model, load_model
from fuzzc.data.options import Data, as_list
from fuzzc.model import reference
from fuzzc.model.windows import check_hold

if TYPE_CHECKING:
    import polars as pl

    from fuzzc.report.explain import Explanation


def predict(model: ModelLike, data: Data, *, hold: int = 1) -> NDArray[Any]:
    """Each row's label. Columns are matched by name, and only those that rules use are needed.

    A model of recordings labels each window, and changes the label once `hold` windows agree.
    A controller gives [rows, outputs].
    """
    from fuzzc.data.inputs import stream_rows

    model, data = load_model(model), _as_fitted(model, data)
    check_hold(model, hold)
    if model.control is not None:
        return outputs_of(model, data)
    blocks = stream_rows(model, data)
    codes = [block.held(reference.predict(model, block.x), hold) for block in blocks]
    return np.array(model.classes)[np.concatenate(codes)]


def predict_proba(model: ModelLike, data: Data) -> NDArray[np.float64]:
    """[rows, classes], in the order of the model's `classes`."""
    from fuzzc.data.inputs import stream_rows

    model, data = load_classifier_model(model, "a probability"), _as_fitted(model, data)
    return np.concatenate([reference.predict_proba(model, r.x) for r in stream_rows(model, data)])


def explain(model: ModelLike, data: Data) -> Explanation:
    """Each row's rules with their shares of the vote, and its scores. Print it to read it."""
    from fuzzc.data.inputs import read_rows
    from fuzzc.report import explain

    model, data = load_classifier_model(model, "a class's explanation"), _as_fitted(model, data)
    return explain.explain(model, read_rows(model, data))


def prediction_tables(
    model: ModelLike,
    data: Data,
    *,
    keep: Sequence[str] = (),
    probabilities: bool = False,
    status: bool = False,
    explain: bool = False,
    hold: int = 1,
) -> Iterator[pl.DataFrame]:
    """What `fuzzc predict` prints, a block of rows at a time and in flat memory."""
    from fuzzc.data.inputs import stream_rows
    from fuzzc.report.predictions import label_columns, tables

    data = _as_fitted(model, data)
    model = load_classifier_model(model, "--probabilities") if probabilities else load_model(model)
    check_hold(model, hold)
    if model.control is None:
        columns_of: Callable[[NDArray[np.float32]], dict[str, Any]] = partial(
            label_columns, model, probabilities=probabilities, status=status, explain=explain
        )
    else:
        columns_of = OutputColumns(model, status, explain)
    blocks = stream_rows(model, data, list(dict.fromkeys(as_list(keep))))
    yield from tables(model, blocks, columns_of, explain, hold)


def _as_fitted(model: ModelLike, data: Data) -> Data:
    """A classifier takes an array of all the columns that `fit` saw, features or not."""
    if hasattr(model, "feature_places") and isinstance(data, np.ndarray | list):
        array = np.asarray(data, None if isinstance(data, np.ndarray) else object)
        if array.shape[1:] == (getattr(model, "n_features_in_", None),):
            chosen = array[:, model.feature_places(array)]
            return chosen if isinstance(data, np.ndarray) else chosen.tolist()
    return data
