"""Turn the weights and copies of a table's rows into an effective sample size.

Training weighs a likelihood against fixed prices, so the total of the weights decides how many
rules a table gets. That total must therefore count independent rows. Weights that are amounts, such
as money, and rows that were pasted in twice, say how rows compare and must not add to it.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fuzzc.errors import FuzzcError, suggestion
from fuzzc.model.dataset import Dataset
from fuzzc.model.reference import Floats
from fuzzc.model.types import Label
from fuzzc.training.dependence import is_crowded

_LARGEST_COUNT = 2**24
_USUAL_COPIES = 4
"""A row with this many times the copies of the rest, such as "idle", recurs by nature."""


def effective_count(weights: Floats) -> float:
    """Kish's effective sample size: how many rows of equal weight give a mean that is as steady."""
    relative = weights / (weights.max(initial=0) or 1)
    return float(relative.sum() ** 2 / ((relative**2).sum() or 1))


def checked(weights: Floats) -> Floats:
    if not np.isfinite(weights).all() or (weights < 0).any():
        raise FuzzcError("row weights must be finite and not negative")
    if not weights.any():
        raise FuzzcError("there is no row to train on: none has a weight above zero")
    return weights


def effective_weights(x: NDArray[np.float32], weights: Floats, starts: NDArray[np.intp]) -> Floats:
    """A weight for each distinct row of `x`, whose copies have the `weights` from `starts` on."""
    copies = np.diff(starts, append=len(weights))
    if copies.max() == 1 and _are_frequency_weights(x, weights):
        return weights
    merged = np.add.reduceat(weights, starts)
    if _copies_arose_by_chance(x, weights, copies):
        independent = weights
    else:
        usual = _USUAL_COPIES * np.quantile(copies, 0.99, method="lower")
        independent = merged * np.minimum(1, usual / copies)
    largest = independent.max()
    return np.asarray(
        merged / largest * (effective_count(independent) / (independent / largest).sum())
    )


def _are_frequency_weights(x: NDArray[np.float32], weights: Floats) -> bool:
    """Whether this is a tally, which lists each row of a crowded table once, with its count."""
    whole = weights.max() < _LARGEST_COUNT and (weights == weights.round()).all()
    return bool(whole and np.ptp(weights) and x.shape[1] > 1 and is_crowded(x))


def _copies_arose_by_chance(
    x: NDArray[np.float32], weights: Floats, copies: NDArray[np.intp]
) -> bool:
    """Then each copy is an observation of its own. Otherwise the rows were merely repeated."""
    most_occur_once = np.median(copies) == 1 and not np.ptp(weights)
    return bool(copies.max() == 1 or most_occur_once or is_crowded(x))


def with_class_weights(data: Dataset, class_weight: str | Mapping[Label, float] | None) -> Dataset:
    """Shift weight between the classes. The total falls, or a few heavy rows would buy rules."""
    if class_weight is None:
        return data
    totals = data.class_totals
    if class_weight == "balanced":
        factors = 1 / np.where(totals > 0, totals, 1)
    elif isinstance(class_weight, Mapping):
        for label in class_weight:
            if label not in data.classes:
                hint = suggestion(str(label), map(str, data.classes))
                raise FuzzcError(f"class weights: there is no class {label!r}{hint}")
        factors = np.array([class_weight.get(label, 1.0) for label in data.classes], dtype=float)
        if not (np.isfinite(factors).all() and (factors >= 0).all() and (factors * totals).any()):
            raise FuzzcError("class weights must be finite, not negative, and not all zero")
    else:
        raise FuzzcError(f"class weights are 'balanced' or one a class, not {class_weight!r}")
    # The root of Kish's share: in full, a class of one row would silence all the others.
    factors = factors / factors.max()
    weights = (
        data.row_weights * factors[data.y] * np.sqrt(totals.sum() / (factors**2 * totals).sum())
    )
    weighted = replace(data, weights=weights)
    return weighted if weights.all() else weighted.take(weights > 0)
