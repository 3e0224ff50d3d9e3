"""How far a rate on new rows may lie from the one that was measured.

A rate measured on n independent rows has a beta distribution (Jeffreys' interval), and the count
that m new rows will show is beta-binomial. Rows of one machine, or neighbours in a log, err
together, and so count as fewer: n and m are divided by the design effect, which is the rate's
variance between such clusters over what independent rows would give.
"""

import math

import numpy as np
from numpy.typing import NDArray

from fuzzc.model.dataset import Dataset
from fuzzc.model.numbers import significant
from fuzzc.model.reference import Floats
from fuzzc.model.tuning import Estimate
from fuzzc.training.decision.rates import Rate
from fuzzc.training.dependence import leaking_copies
from fuzzc.training.folds import whole_folds
from fuzzc.training.weights import effective_count

_TAIL = 0.025
_RUNS = 10
"""A log is cut into this many clusters. More would be steadier, but miss slow drifts."""
_LEAST_EVENTS = 3
"""With fewer, the rate's own variance says nothing, and that of the near misses stands in."""
_NEAR_MISSES = 0.1
"""The share of rows that count as such. More is steadier, but less like the events themselves."""
_MOST_TRIALS = 10**6

Clusters = NDArray[np.intp] | None


def clusters_of(data: Dataset, independent: bool = False) -> Clusters:
    """A code shared by the rows that err together; None if each row stands alone."""
    if data.groups is not None and data.groups.min() < data.groups.max():
        return data.groups
    runs = None if independent else whole_folds(data, _RUNS, seed=0)
    return leaking_copies(data) if runs is None else runs.of_row


def effective_size(measured: Rate, clusters: Clusters, signed_margins: Floats) -> float:
    """How many independent rows the rate was measured on. Its values lie in [0, 1].

    `signed_margins` are the rows' margins, negated where the label is wrong.
    """
    count, rate = effective_count(measured.weights), measured.rate
    variance = _variance(measured, None)
    if min(rate, 1 - rate) * count < _LEAST_EVENTS or not variance:
        near = (
            signed_margins <= np.quantile(signed_margins[measured.weights > 0], _NEAR_MISSES)
            if count
            else 0
        )
        count /= _design_effect(
            Rate(np.ones(len(signed_margins)) * near, measured.weights), clusters
        )
    else:
        count = rate * (1 - rate) / variance / _design_effect(measured, clusters)
    if clusters is None:
        return count
    # Even if its rows all err together, a cluster is one trial.
    return max(count, effective_count(np.bincount(clusters, measured.weights).astype(np.float64)))


def _design_effect(measured: Rate, clusters: Clusters) -> float:
    from scipy import special

    if clusters is None:
        return 1.0
    alone, count = _variance(measured, None), len(np.unique(clusters[measured.weights > 0]))
    if alone < 1e-24 or count < 2:
        return math.inf  # nothing shows that a cluster's rows ever differ
    # Student's t, since a few clusters show their own spread poorly.
    inflation = (
        (special.stdtrit(count - 1, _TAIL) / special.ndtri(_TAIL)) ** 2 * count / (count - 1)
    )
    effect = float(inflation * _variance(measured, clusters) / alone)
    return max(effect, 1.0)


def _variance(measured: Rate, clusters: Clusters) -> float:
    residuals = (measured.values - measured.rate) * (
        measured.weights / (measured.weights.sum() or 1)
    )
    return float(((residuals if clusters is None else np.bincount(clusters, residuals)) ** 2).sum())


def estimate(rate: float, known: float, new: float, rows: int, unit: float = 1.0) -> Estimate:
    """Intervals for a `rate` measured on rows worth `known`, and for `rows` new ones worth `new`.

    The result is in multiples of `unit`.
    """
    from scipy import special

    a, b = rate * known + 0.5, (1 - rate) * known + 0.5
    fold_scores = min(max(math.ceil(new), 1), _MOST_TRIALS)
    hits = np.arange(fold_scores + 1)
    log_probabilities = special.betaln(hits + a, fold_scores - hits + b)
    log_probabilities -= special.betaln(hits + 1, fold_scores - hits + 1)
    below = np.cumsum(special.softmax(log_probabilities))
    batch = np.minimum(np.searchsorted(below, [_TAIL, 1 - _TAIL]), fold_scores) / fold_scores

    def ends(low: float, high: float) -> tuple[float, float]:
        return significant(unit * min(low, rate), 4), significant(unit * max(high, rate), 4)

    long_run = special.betaincinv(a, b, [_TAIL, 1 - _TAIL])
    return Estimate(significant(unit * rate, 4), ends(*batch), rows, ends(*long_run))
