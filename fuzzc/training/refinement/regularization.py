"""Set the ridge and the unit of the prices from the table itself, with no cross-validation.

Both penalties exist to stop rules from fitting noise, so both follow an estimate of the noise: the
share of the labels' entropy that the present rules leave unexplained. They also follow the number
of rows and of classes. Each relation is a power law, with one set of constants for all tables.
"""

import numpy as np

from fuzzc.training.refinement.objective import Fit, Objective

USUAL_ROWS = 500
"""The length of table for which the constants are stated."""
_UNIT = 0.73
"""Nats for a price of 1. More gives fewer rules, and less accuracy."""
_RIDGE = 0.45
"""Less lets weights grow, which fits clean tables better and noisy ones worse."""
_FIRST_RIDGE = 0.06
"""Before the noise is known. It is weak, so that clean tables show how clean they are."""
_MOST_RIDGE_A_VOTE = 3.0
"""In nats, on average. Where the rows ask for heavy votes, the ridge gives way."""
_LEAST_NOISE = 0.15
"""A floor under the estimate, without which a separable table would get rules for nothing."""

# The exponents of the power laws.
_UNIT_BY_ROWS, _UNIT_BY_NOISE, _UNIT_BY_CLASSES = 0.08, 0.6, 0.5
_RIDGE_BY_WEIGHT, _RIDGE_BY_NOISE, _RIDGE_BY_CLASSES = 0.5, 1.25, -0.9

LIMITED_RIDGE = 0.2
"""A factor for a model held to a size. It has too few rules to overfit, so each may do more."""
PRUNING_RIDGE = 0.05
"""A factor for the last pruning. A ridge favours splitting one weight between two like rules."""


def set_first_penalties(objective: Objective) -> None:
    loss = objective.loss
    loss.ridge = _FIRST_RIDGE * loss.weight_scale**_RIDGE_BY_WEIGHT
    objective.prices.unit = (loss.effective_rows / USUAL_ROWS) ** _UNIT_BY_ROWS


def noise_of(objective: Objective, fit: Fit) -> float:
    """The fit's log loss on the true labels, plus its prices, as a share of their entropy."""
    loss = objective.loss
    likelihoods = (fit.state.probabilities[:, : len(loss.row_weights)] * loss.labels).sum(axis=0)
    log_loss = -loss.weight_scale * (loss.row_weights * np.log(likelihoods)).sum()
    return float(min(1, max((log_loss + fit.cost - fit.loss) / objective.entropy, _LEAST_NOISE)))


def set_penalties(objective: Objective, fit: Fit, noise: float, teacher_share: float) -> None:
    """Soft labels hold less noise than true ones, so the teacher's share lowers the prices."""
    loss, classes = objective.loss, objective.classes / 2
    ridge = _RIDGE * loss.weight_scale**_RIDGE_BY_WEIGHT
    loss.ridge = ridge * noise**_RIDGE_BY_NOISE * classes**_RIDGE_BY_CLASSES
    weights = fit.weights[1:][fit.weights[1:] > 0]
    if len(weights):
        loss.ridge = min(loss.ridge, _MOST_RIDGE_A_VOTE / float((weights**2).mean()))
    unit = _UNIT * (loss.effective_rows / USUAL_ROWS) ** _UNIT_BY_ROWS * (1 - teacher_share)
    objective.prices.unit = unit * noise**_UNIT_BY_NOISE * classes**_UNIT_BY_CLASSES
