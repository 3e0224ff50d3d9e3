"""Distillation: let the rules learn from a kernel regression as well as from the labels.

Hard labels reward a rule for every chance cluster of noise. A teacher, here a kernel ridge
regression in Nyström's approximation, is far smoother. Soft labels that blend in its probabilities
reward mostly what nearby rows agree on, and rules can then be had at a lower price. Where readings
are redundant, a teacher on whitened readings is tried too, and the better one is kept.

A small clean table of many classes has another trouble. A few rules label every row rightly, and
nothing then tells good rules from lucky ones. If an exact kernel regression has a clearly lower
leave-one-out error, it labels synthetic rows that are interpolated between the real ones, as in
MUNGE and SMOTE, and the search runs again on both.
"""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fuzzc.model.dataset import Dataset
from fuzzc.model.reference import Floats
from fuzzc.training.algebra import invert, products
from fuzzc.training.refinement.axes import Axis, readings
from fuzzc.training.refinement.objective import Fit, Objective

_MOST_SHARE = 0.8
"""The most that the teacher counts for. More gives smoother rules, and the teacher's faults."""
_LEAST_SKILL = 0.01
"""The Brier skill score below which the teacher is shrunk toward the class priors."""
_CENTRES = 128
"""The rank of the approximation. More follows finer shapes, in cubic time."""
_BROAD, _NARROW = 0.3, 3.6
"""The γ of Gaussian kernels, for points whose mean squared distance from their centre is 1."""
_SMOOTH_RIDGE, _SHARP_RIDGE = 0.25, 0.03
_WHITENING_RIDGE = 1e-3
"""The least variance that a difference is taken to have. Less would magnify rounding."""
_REDUNDANT_BELOW = 0.1
"""Whitening is tried if others leave less than this share of some feature's variance."""
_MOST_WHITENED = 64
"""Features. Among more, a smooth teacher would overlook one telling direction anyway."""
_WHITENED_BETTER = 0.9
_MOST_SOFTENED = 10_000
"""Rows. A longer table averages out its own noise."""
_ROWS_A_POWER = 1000
"""The longer the table, the surer it is that a teacher who does worse is worse."""
_MOST_AUGMENTED = 1500
_OVERFITTED_FROM = 0.05
"""Votes a row, from which rules may owe much to luck."""
_CLEARLY_BETTER = 0.6
"""The teacher's leave-one-out error, against the error to expect of the rules."""
_OPTIMISM_A_VOTE = 0.75
"""The rows that a fitted vote labels rightly in training and would not otherwise."""
_WEIGHT_A_VOTE = 20
_MOST_WEIGHT = 3.5
"""Of real and synthetic rows together, against the real ones. More buys accuracy with rules."""
_NEIGHBOURS = 12
_JITTER = 0.35
"""As a share of the distance to a neighbour. More spreads synthetic rows further."""


class Teacher:
    """A smooth kernel regression of the labels, under the objective's present row weights."""

    def __init__(self, objective: Objective, data: Dataset, wanted: bool = True) -> None:
        self._labels = self._probabilities = objective.loss.labels
        self._weights = objective.loss.targets.weights[: len(data.y)].astype(np.float64)
        self._error = math.inf
        if not wanted or len(data.y) > _MOST_SOFTENED:
            return
        points = _standardised(objective.vocabulary.axes, data.x, np.arange(len(data.y)))
        fitted, self._error = self._regression(points)
        # Sensors often move together, and then the news is in their difference or their ratio.
        if (whitened := _whitened(points)) is not None:
            other, error = self._regression(whitened)
            if error < _WHITENED_BETTER * self._error:
                fitted, self._error = other, error
        # A teacher that does no better than the class priors has only learned noise.
        priors = objective.priors[:, None]
        skill = 1 - self._error / self._brier(priors)
        self._probabilities = priors + min(max(skill / _LEAST_SKILL, 0), 1) * (fitted - priors)

    def share_beside(self, fit: Fit) -> float:
        """The teacher's share in the soft labels. It shrinks where the rules of `fit` do better."""
        rows = len(self._weights)
        ratio = min(1.0, self._brier(fit.state.probabilities[:, :rows]) / (self._error + 1e-12))
        return float(_MOST_SHARE * ratio ** max(2, rows / _ROWS_A_POWER))

    def soft_labels(self, share: float) -> Floats:
        """[classes, rows]"""
        return self._labels + share * (self._probabilities - self._labels)

    def _regression(self, points: Floats) -> tuple[Floats, float]:
        """The fitted probabilities, and their error on new rows by generalised cross-validation."""
        fitted, degrees_of_freedom = _nystrom_regression(points, self._labels, self._weights)
        unspent = max(1 - degrees_of_freedom / self._weights.sum(), 1e-3)
        return fitted, self._brier(fitted) / unspent**2

    def _brier(self, probabilities: Floats | NDArray[np.float32]) -> float:
        return float((self._weights * (probabilities - self._labels) ** 2).sum())


def with_synthetic_rows(objective: Objective, fit: Fit, data: Dataset) -> Dataset | None:
    """`data` and then rows that the teacher labels, if the rules of `fit` would gain by them."""
    count, axes, labels = len(data.y), objective.vocabulary.axes, objective.loss.labels
    votes_a_row = np.count_nonzero(fit.weights[1:]) / count
    if not (_NEIGHBOURS < count <= _MOST_AUGMENTED and votes_a_row >= _OVERFITTED_FROM):
        return None
    points = _standardised(axes, data.x, np.arange(count))
    distances = _distances(points, points)
    inverse = _sharp_kernel(distances) + np.diag(_SHARP_RIDGE / data.row_weights)
    invert(inverse)
    coefficients = np.einsum("cr,rs->cs", labels, inverse)
    leave_one_out = labels - coefficients / inverse.diagonal()
    error = np.average(leave_one_out.argmax(axis=0) != data.y, weights=data.weights)
    if error >= _CLEARLY_BETTER * (
        1 - objective.loss.accuracy(fit.state) + _OPTIMISM_A_VOTE * votes_a_row
    ):
        return None

    total_weight = min(_MOST_WEIGHT, 0.5 + _WEIGHT_A_VOTE * votes_a_row)
    parents = np.tile(np.arange(count), round(2 * total_weight))
    x = _interpolated(
        data, parents, np.argsort(distances, axis=1, kind="stable")[:, 1 : _NEIGHBOURS + 1]
    )
    kernel = _sharp_kernel(_distances(_standardised(axes, x, parents), points))
    both = data.take(np.append(np.arange(count), parents))
    both.x[count:], both.y[count:] = x, products(kernel, coefficients).argmax(axis=1)
    return replace(both, weights=both.row_weights * total_weight * count / len(both.y))


def _interpolated(
    data: Dataset, parents: NDArray[np.intp], neighbours: NDArray[np.intp]
) -> NDArray[np.float32]:
    """Each parent moved toward a neighbour, and jittered by its distance from another."""
    rng, real = np.random.default_rng(0), readings(data.x)
    x = real[parents]
    toward, noise_scale = (
        np.nan_to_num(real[neighbours[parents, rng.integers(_NEIGHBOURS, size=len(x))]] - x)
        for _ in range(2)
    )
    moved = x + rng.uniform(-_JITTER, 0.5 + _JITTER / 2, (len(x), 1)) * toward
    moved += rng.normal(0, _JITTER, x.shape) * noise_scale
    moved = moved.clip(np.fmin.reduce(real), np.fmax.reduce(real))
    moved = np.where((np.nan_to_num(real) % 1 == 0).all(axis=0), moved.round(), moved)
    return np.where([f.categories is None for f in data.features], moved, x).astype(np.float32)


def _standardised(axes: list[Axis], x: NDArray[np.float32], parents: NDArray[np.intp]) -> Floats:
    """Rows in a space where distances make sense: by positions, so that outliers are tamed.

    Each of `x` has the categories and the missing readings of its parent among the axes' rows.
    """
    coordinates = []
    for axis, column in zip(axes, x.T, strict=True):
        if not axis.varies:
            continue
        if axis.numeric:
            of_bins, of_rows = axis.position_of(axis.centres)[None], axis.position_of(column)[None]
        else:
            common = np.argsort(-axis.mass, kind="stable")[:8, None]
            of_bins, of_rows = np.arange(len(axis.mass)) == common, axis.bins[parents] == common
        centre = (of_bins * axis.mass).sum(axis=1, keepdims=True)
        spread = np.sqrt(((of_bins - centre) ** 2 * axis.mass).sum() + 1e-4)
        coordinates.append(np.where(np.isnan(column), 0, of_rows - centre) / spread)
    points: Floats = np.vstack(coordinates).T / math.sqrt(len(coordinates))
    return points


def _whitened(points: Floats) -> Floats | None:
    """The points' ranks, decorrelated by Gram-Schmidt; None where that would change little."""
    if points.shape[1] > _MOST_WHITENED:
        return None
    ordered = np.sort(points.T)
    ranks = np.array(
        [
            known.searchsorted(column) + known.searchsorted(column, "right")
            for known, column in zip(ordered, points.T, strict=True)
        ],
        np.float64,
    )
    ranks -= ranks.mean(axis=1, keepdims=True)
    ranks /= np.sqrt((ranks**2).sum(axis=1, keepdims=True) + 1e-9)
    variances = []
    for index, axis in enumerate(ranks):
        variances.append((axis**2).sum())
        axis /= math.sqrt(variances[-1] + _WHITENING_RIDGE)
        ranks[index + 1 :] -= products(ranks[index + 1 :], axis[None]) * axis
    if min(variances) > _REDUNDANT_BELOW:
        return None
    return np.asarray(ranks.T * math.sqrt(len(points) / ((ranks**2).sum() + 1e-9)))


def _distances(left: Floats, right: Floats) -> NDArray[np.float32]:
    """Squared, [left, right]."""
    lengths = (left**2).sum(axis=1)[:, None] + (right**2).sum(axis=1)
    return np.asarray((lengths - 2 * products(left, right)).clip(0, 20), np.float32)


def _sharp_kernel(distances: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(np.exp(-_BROAD * distances) + np.exp(-_NARROW * distances) + 0.3, np.float32)


def _nystrom_regression(points: Floats, labels: Floats, weights: Floats) -> tuple[Floats, float]:
    """Each row's class shares from Gaussians about some rows, and the degrees of freedom."""
    centres = np.unique(np.linspace(0, len(points) - 1, _CENTRES).astype(np.intp))
    kernel = np.exp(-_BROAD * _distances(points[centres], points)) + np.float32(0.3)
    weighted = kernel * weights.astype(np.float32)
    gram = products(weighted, kernel).astype(np.float64)
    inverse = gram + _SMOOTH_RIDGE * kernel[:, centres]
    invert(inverse)
    coefficients = np.einsum("kl,lc->ck", inverse, np.einsum("kr,cr->kc", weighted, labels))
    predictions = np.einsum("ck,kr->cr", coefficients, kernel).clip(1e-9, None)
    return predictions / predictions.sum(axis=0), float((inverse * gram).sum())
