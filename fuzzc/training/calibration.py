"""Fit the sharpness that turns a model's scores into calibrated probabilities."""

from dataclasses import replace

import numpy as np

from fuzzc.model import reference
from fuzzc.model.dataset import Dataset
from fuzzc.model.numbers import significant
from fuzzc.model.types import Model

_SHARPNESS_RANGE = (1e-3, 1e3)


def with_fitted_sharpness(model: Model, data: Dataset) -> Model:
    """Maximise the likelihood of the rows by Newton's method, kept inside a shrinking bracket.

    One imagined row of no class in particular keeps the answer finite on separable data.
    """
    middle = reference.midpoints(reference.scores(model, data.x)).T.copy()
    middle -= middle.max(axis=0)
    weights = data.row_weights / data.row_weights.sum()
    doubt = 1 / (len(weights) + 1)
    own = middle[data.y, np.arange(len(weights))]
    observed = (1 - doubt) * own + doubt * middle.mean(axis=0)
    (low, high), sharpness = _SHARPNESS_RANGE, 1.0
    for _ in range(50):
        odds = np.exp(np.maximum(sharpness * middle, -300))
        odds /= odds.sum(axis=0)
        expected = (odds * middle).sum(axis=0)
        slope = (weights * (expected - observed)).sum()
        curvature = (weights * (odds * (middle - expected) ** 2).sum(axis=0)).sum()
        if curvature <= 1e-30 or abs(slope) <= 1e-4 * sharpness * curvature:
            break
        low, high = (low, sharpness) if slope > 0 else (sharpness, high)
        step = sharpness - slope / curvature
        sharpness = step if low < step < high else (low * high) ** 0.5
    return replace(model, sharpness=significant(sharpness, 3))
