"""Label rows with the reference."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fuzzc.api.controllers import OutputColumns, outputs_of
from fuzzc.api.models import ModelLike, load_classifier_model, load_model
from fuzzc.data.options import Data
from fuzzc.errors import FuzzcError
from fuzzc.model import reference
from fuzzc.model.types import Model
from fuzzc.model.windows import check_hold, held

if TYPE_CHECKING:
    import polars as pl

    from fuzzc.report.explain import Explanation

_CELLS_AT_ONCE = 2**21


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
    codes = [held(reference.predict(model, rows.x), hold) for rows in stream_rows(model, data)]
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
    import polars as pl

    from fuzzc.data.inputs import stream_rows

    model, data = (
        load_classifier_model(model, "--probabilities") if probabilities else load_model(model),
        _as_fitted(model, data),
    )
    check_hold(model, hold)
    size = max(1000, _CELLS_AT_ONCE // (1 + len(model.classes) + explain * len(model.rules)))
    outputs = None if model.control is None else OutputColumns(model, status, explain)
    for rows in stream_rows(model, data, list(dict.fromkeys(keep))):
        answers = held(reference.predict(model, rows.x), hold) if hold > 1 else None
        for start in range(0, max(len(rows.x), 1), size):
            x = rows.x[start : start + size]
            columns = outputs(x) if outputs else _columns(model, x, probabilities, status, explain)
            if answers is not None:
                answer = pl.Series(model.classes).gather(answers[start : start + size])
                columns |= {"prediction": answer, "unheld": columns["prediction"]}
            kept = {column.name: column[start : start + size] for column in rows.kept}
            if clash := kept.keys() & columns.keys():
                raise FuzzcError(
                    f"cannot keep {min(clash)!r}: the output has a column of that name"
                )
            yield pl.DataFrame(kept | columns)


def _columns(
    model: Model, x: NDArray[np.float32], probabilities: bool, status: bool, explain: bool
) -> dict[str, Any]:
    import polars as pl

    scores = reference.scores(model, x)
    labels = reference.labels(model, scores)
    columns: dict[str, Any] = {"prediction": pl.Series(model.classes).gather(labels)}
    if probabilities:
        shares = reference.probabilities(model, scores).astype(np.float32)
        columns |= {f"probability_{c}": shares[:, i] for i, c in enumerate(model.classes)}
    if status or explain:
        flags = reference.status(model, x)
        columns["margin"] = reference.margins(model, scores).astype(np.float32)
        can_doubt = model.decision is not None and model.decision.unsure_below > 0
        shown = [flag for flag in reference.Status if can_doubt or flag != flag.UNSURE]
        columns |= {str(flag.name).lower(): flags & flag.value > 0 for flag in shown}
    if explain:
        from fuzzc.report.explain import explain as explanation

        columns |= explanation(model, x).columns()
    return columns


def _as_fitted(model: ModelLike, data: Data) -> Data:
    """A classifier takes an array of all the columns that `fit` saw, features or not."""
    if hasattr(model, "feature_places") and isinstance(data, np.ndarray | list):
        array = np.asarray(data, None if isinstance(data, np.ndarray) else object)
        if array.shape[1:] == (getattr(model, "n_features_in_", None),):
            chosen = array[:, model.feature_places(array)]
            return chosen if isinstance(data, np.ndarray) else chosen.tolist()
    return data
