"""How far float32 arithmetic may take a score from the reference's.

This is a forward error analysis: each operation may be off by one rounding, 2^-24 of its result,
and the roundings of the longest rule and the longest sum are counted. The formula and its parts
are in docs/verification.md.
"""

from collections import Counter
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fuzzc.model import reference
from fuzzc.model.reference import NEGLIGIBLE, Floats, Rows
from fuzzc.model.types import Interval, Model, NumericTerm, Rule

ROUNDING = 2.0**-24
# A power is exp(p · ln μ), which turns each rounding of its argument into a relative error of up
# to ln 2^100 = 69 roundings. Four of those, and 44 for the weight and the polynomials.
_FOR_POWERS = 320
# Three to find a membership and two for its logarithm, all times the exponent; one to multiply.
_PER_EXPONENT = 6
# Rounding moves a vote across the cut-off, and a target may cut lower + upper as one number.
_NEAR = 4


def relative_tolerance(model: Model) -> float:
    """2^-24 × (320 + 6 × the largest sum of exponents in a rule + the most votes for a class)."""
    exponents = [max(1.0, feature.lambda2 / feature.lambda1) for feature in model.features]
    sums = (sum(exponents[c.feature] for c in rule.conditions) for rule in model.rules)
    return ROUNDING * (_FOR_POWERS + _PER_EXPONENT * max(sums, default=0) + _most_votes(model))


def score_tolerance(model: Model, scores: Floats) -> Floats:
    """Each row's tolerance. A vote at the cut-off may count on one side and not on the other."""
    best: Floats = scores.max(axis=(1, 2))
    return relative_tolerance(model) * best + _NEAR * NEGLIGIBLE * _most_votes(model)


def offset_tolerance(model: Model) -> float:
    """What the decision's offsets add to that. Each is summed like one more vote."""
    return relative_tolerance(model) * max(model.decision.offsets) if model.decision else 0.0


def softmax_tolerance(model: Model, integer: bool) -> float:
    """What the softmax itself may add to the error that a probability inherits from the scores."""
    return 2.0**-12 if integer else ROUNDING * (_FOR_POWERS + len(model.classes))


def _most_votes(model: Model) -> int:
    return max(
        Counter(vote.then for rule in model.rules for vote in rule.votes).values(), default=0
    )


def votes_near_cut_off(model: Model, x: Rows) -> tuple[Floats, Floats]:
    """Each rule's largest vote, [rows, rules], were the cut-off four times higher, and lower."""
    heaviest = (max(vote.weight.upper for vote in rule.votes) for rule in model.rules)
    rules = tuple(
        Rule(rule.conditions, rule.then, Interval(0.0, _NEAR * weight))
        for rule, weight in zip(model.rules, heaviest, strict=True)
    )
    most = reference.firing(replace(model, rules=rules), x)[..., 1] / _NEAR
    return np.where(most >= _NEAR * NEGLIGIBLE, most, 0.0), most


def on_a_cliff(model: Model, x: Rows) -> NDArray[np.bool_]:
    """Rows with a membership within rounding of the cut-off, which float32 cannot decide.

    No tolerance covers these: raised to 0.005, a membership of 2^-100 is 0.7, and the next is 0.
    """
    found = np.zeros(len(x), dtype=bool)
    for condition in {c for rule in model.rules for c in rule.conditions}:
        term = model.term(condition)
        if isinstance(term, NumericTerm):
            values = reference.readings(model.features[condition.feature], x[:, condition.feature])
            for a, b, c, d in {term.lower, term.upper}:
                for foot, top in ((a, b), (d, c)):
                    if foot != top:
                        height = (values - foot) / (top - foot)
                        found |= np.abs(height - NEGLIGIBLE) <= 8 * ROUNDING * NEGLIGIBLE
    return found
