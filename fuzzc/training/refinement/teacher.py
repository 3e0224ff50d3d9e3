"""Soften the labels of a small table with a smooth model's opinion of them.

Hard labels reward a rule for every chance cluster of noise. Blended with a kernel regression,
they reward mostly what nearby rows agree on, and rules can then be had at a lower price.
"""

import math

import numpy as np
from numpy.typing import NDArray

from fuzzc.model.dataset import Dataset
from fuzzc.model.reference import Floats
from fuzzc.training.algebra import invert, products
from fuzzc.training.refinement.vocabulary import Vocabulary

_SHARE = 0.55
_CENTRES = 128
_GAMMA = 0.4
_NOISE = 0.25
_MOST_ROWS = 5000


def softened(
    data: Dataset, vocabulary: Vocabulary, labels: Floats, chances: NDArray[np.float32]
) -> tuple[Floats, float]:
    """Targets like `labels`, [classes, rows], and the teacher's share in them.

    The share shrinks where the teacher does worse than the rules' own `chances` so far.
    """
    if len(data.y) > _MOST_ROWS:
        return labels, 0.0
    weights = data.row_weights
    opinions, freedom = _kernel_regression(_points(data, vocabulary), labels, weights)
    errors = [float((weights * (guess - labels) ** 2).sum()) for guess in (chances, opinions)]
    expected_error = errors[1] / max(1 - freedom / weights.sum(), 1e-3) ** 2
    share = _SHARE * min(1.0, errors[0] / (expected_error + 1e-12)) ** 2
    return labels + share * (opinions - labels), share


def _points(data: Dataset, vocabulary: Vocabulary) -> Floats:
    """The rows in a space where distances make sense: by knots, so that outliers are tamed."""
    axes, weights = [], data.row_weights / data.row_weights.sum()
    for glossary in vocabulary.glossaries:
        missing = glossary.places == len(glossary.mass)
        if glossary.corners is None:
            knots = np.argsort(-glossary.mass, kind="stable")[: min(8, len(glossary.knots))]
            axis = (glossary.places == knots[:, None]) - glossary.mass[knots, None]
        else:
            mean = (glossary.mass * np.arange(len(glossary.mass))).sum()
            axis = glossary.places[None] - mean
        axis[:, missing] = 0
        axis = axis / np.sqrt((axis**2 * weights).sum() + 1e-12)
        axes.append(axis)
    points: Floats = np.vstack(axes).T / math.sqrt(len(axes))
    return points


def _kernel_regression(points: Floats, labels: Floats, weights: Floats) -> tuple[Floats, float]:
    """Each row's class shares from Gaussians about the first rows, and the degrees of freedom."""
    lengths = (points**2).sum(axis=1).astype(np.float32)
    distances = lengths[:_CENTRES, None] + lengths - 2 * products(points[:_CENTRES], points)
    kernel = np.exp(np.float32(-_GAMMA) * distances.clip(0, 50)) + np.float32(0.3)
    weighted = kernel * weights.astype(np.float32)
    gram = products(weighted, kernel).astype(np.float64)
    inverse = gram + _NOISE * kernel[:, :_CENTRES]
    invert(inverse)
    coefficients = np.einsum("kl,lc->ck", inverse, np.einsum("kr,cr->kc", weighted, labels))
    opinions = np.einsum("ck,kr->cr", coefficients, kernel).clip(1e-9, None)
    return opinions / opinions.sum(axis=0), float((inverse * gram).sum())
