"""Calibrate a model's probabilities by temperature scaling.

The probabilities are the softmax of the scores times one number, the model's sharpness, which is
the inverse temperature. It is fitted by maximum likelihood, and changes no label.
"""

from dataclasses import replace

import numpy as np

from fuzzc.model import reference
from fuzzc.model.dataset import Dataset
from fuzzc.model.numbers import significant
from fuzzc.model.types import Model

_SHARPNESS_RANGE = (1e-3, 1e3)


def with_fitted_sharpness(model: Model, data: Dataset) -> Model:
    """Maximise the likelihood of the rows by Newton's method, kept inside a shrinking bracket.

    Label smoothing, worth one row, keeps the answer finite on separable data.
    """
    logits = reference.midpoints(reference.scores(model, data.x)).T.copy()
    logits -= logits.max(axis=0)
    weights = data.row_weights / data.row_weights.sum()
    smoothing = 1 / (len(weights) + 1)
    own = logits[data.y, np.arange(len(weights))]
    observed = (1 - smoothing) * own + smoothing * logits.mean(axis=0)
    (low, high), sharpness = _SHARPNESS_RANGE, 1.0
    for _ in range(50):
        probabilities = np.exp(np.maximum(sharpness * logits, -300))
        probabilities /= probabilities.sum(axis=0)
        expected = (probabilities * logits).sum(axis=0)
        gradient = (weights * (expected - observed)).sum()
        hessian = (weights * (probabilities * (logits - expected) ** 2).sum(axis=0)).sum()
        if hessian <= 1e-30 or abs(gradient) <= 1e-4 * sharpness * hessian:
            break
        low, high = (low, sharpness) if gradient > 0 else (sharpness, high)
        step = sharpness - gradient / hessian
        sharpness = step if low < step < high else (low * high) ** 0.5
    return replace(model, sharpness=significant(sharpness, 3))
