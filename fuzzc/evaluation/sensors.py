"""What a failed sensor costs: the scores with one feature missing, or stuck at one value."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fuzzc.evaluation.scores import Scores, compared, pooled
from fuzzc.model import reference
from fuzzc.model.dataset import Dataset
from fuzzc.model.text import number
from fuzzc.model.types import Model

Trial = tuple[Model, Dataset]
"""A model, and rows that it was not trained on."""

_MOST_CATEGORIES = 32


@dataclass(frozen=True)
class Failure:
    feature: str
    fault: str
    scores: Scores


def failures(trials: Sequence[Trial], data: Dataset) -> Iterator[Failure]:
    """Each used feature missing, then stuck at each end of its range or at its worst category."""

    def failure(index: int, fault: str, value: float) -> Failure:
        parts = []
        for model, rows in trials:
            x = rows.x.copy()
            x[:, index] = value
            parts.append(compared(rows, reference.predict(model, x)))
        return Failure(data.features[index].name, fault, pooled(parts))

    for index in sorted({index for model, _ in trials for index in model.used_features}):
        feature, column = data.features[index], data.x[:, index]
        seen = column[np.isfinite(column)]
        yield failure(index, "missing", np.nan)
        if feature.categories is not None:
            counts = np.bincount(seen.astype(np.intp), minlength=len(feature.categories))
            common = np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES]
            stuck = (failure(index, f"stuck at {feature.categories[c]}", c) for c in common)
            yield min(stuck, key=lambda each: each.scores.balanced_accuracy)
        elif feature.range or len(seen):
            for end in feature.range or (seen.min(), seen.max()):
                yield failure(index, f"stuck at {number(end)}", end)
