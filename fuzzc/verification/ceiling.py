"""The most that integer arithmetic may cost a score, worked out from the model alone.

A header states a bound on its own error, but a compiler that got a number wrong would measure the
damage and state that. So verification does its own error analysis, from the documented precision,
and believes the stated bound only up to this ceiling. docs/verification.md lists the parts.

The ceiling is found for each row and class. A rule that does not fire costs nothing, and neither
does a degree of exactly 1, so on most rows it lies far below the bound.
"""

import math
from collections import Counter
from collections.abc import Iterator
from functools import cache

import numpy as np

from fuzzc.model import reference
from fuzzc.model.reference import Floats, Rows
from fuzzc.model.types import Condition, Model, NumericTerm, Term, Trapezoid
from fuzzc.verification.tolerance import ROUNDING

_Q15_BIT = 2.0**-15
_COMPACT_DEGREE_BIT = 2.0**-8
_COMPACT_DROPPED_BITS = 3
_FOR_POWERS = 0.01  # of the largest weight
_FINEST_UNIT = 2.0**-44
# A rounded slope may reach 1 late, by this share of the ramp's width. Less would be tighter.
_LATE_TOP = 1 / 16


class Ceiling:
    """The error that integer code, or with `compact` a byte table, may have in a model's scores."""

    def __init__(self, model: Model, compact: bool) -> None:
        self._model = model
        self._dropped_bits = _COMPACT_DROPPED_BITS if compact else _bits_for_many_votes(model)
        self._unit = _weight_unit(model, self._dropped_bits, compact)
        self._an_edge = _COMPACT_DEGREE_BIT if compact else 2 * _Q15_BIT
        used = (model.features[index] for index in model.used_features)
        self._has_powers = any(f.lambda1 != f.lambda2 and f.categories is None for f in used)
        heaviest = max((v.weight.upper for rule in model.rules for v in rule.votes), default=0.0)
        # A unit for an offset, and one for the rounding of the stated bound.
        self._always = 2 * self._unit + self._has_powers * _FOR_POWERS * heaviest
        terms = {c: model.term(c) for rule in model.rules for c in rule.conditions}
        self._degree_errors = {c: self._degree_error(term) for c, term in terms.items()}
        # Each multiplication truncates a bit, and the last bits of the product are dropped.
        self._truncations = [
            _Q15_BIT * (2**self._dropped_bits + sum(_factors(terms[c]) for c in rule.conditions))
            for rule in model.rules
        ]
        self._worst = [
            min(truncation + sum(self._degree_errors[c] for c in rule.conditions), 1.0)
            for rule, truncation in zip(model.rules, self._truncations, strict=True)
        ]

    @property
    def anywhere(self) -> float:
        totals = [0.0] * len(self._model.classes)
        for rule, error in zip(self._model.rules, self._worst, strict=True):
            for then, weight in rule.votes:
                totals[then] += (weight.upper + self._unit) * error + self._unit
        return max(totals) + self._always

    def on_rows(self, x: Rows) -> Floats:
        """[rows, classes]."""
        totals = np.full((len(self._model.classes), len(x)), self._always)
        with np.errstate(under="ignore"):
            for rule, error in zip(self._model.rules, self._activation_errors(x), strict=True):
                rounding = self._unit * (error + (error > 0))
                for then, weight in rule.votes:
                    totals[then] += weight.upper * error + rounding
        if self._has_powers:  # their allowance is for the worst class, and says nothing of each
            totals[:] = totals.max(axis=0)
        return totals.T

    def _activation_errors(self, x: Rows) -> Iterator[Floats]:
        """How far each rule's product of degrees may be off; 0 where the rule does not fire."""
        model = self._model

        @cache
        def degree_and_error(condition: Condition) -> tuple[Floats, Floats]:
            feature, term = model.features[condition.feature], model.term(condition)
            values = reference.readings(feature, x[:, condition.feature])
            degree = reference.degrees(feature, term, values)[-1]
            error = self._degree_errors[condition]
            return degree, error * ~_surely_one(term, values, error)

        for rule, truncation, worst in zip(
            model.rules, self._truncations, self._worst, strict=True
        ):
            exact, raised, fires = np.ones(len(x)), np.ones(len(x)), np.ones(len(x), bool)
            for degree, error in map(degree_and_error, rule.conditions):
                exact *= degree
                raised *= degree + error
                fires &= degree > 0
            own = worst if self._has_powers else np.minimum(raised - exact + truncation, worst)
            yield np.where(fires, own, 0.0)

    def _degree_error(self, term: Term) -> float:
        """A code stands for a float32, so a ramp that is steep for its position is a staircase."""
        if not isinstance(term, NumericTerm):
            return self._an_edge
        stairs = (
            sum(max(abs(f), abs(t)) / abs(t - f) for f, t in _edges(shape) if f != t)
            for shape in (term.lower, term.upper)
        )
        return self._an_edge * _factors(term) + 4 * ROUNDING * max(stairs)


def _bits_for_many_votes(model: Model) -> int:
    """A product gives up a bit for each fourfold of a class's votes, so that the sum fits."""
    votes = Counter(vote.then for rule in model.rules for vote in rule.votes)
    return max((max(votes.values(), default=0).bit_length() - 3) // 2, 0)


def _weight_unit(model: Model, dropped_bits: int, compact: bool) -> float:
    """The step to which weights may be rounded. Lower and upper count together."""
    totals = 2 * np.array(model.decision.offsets if model.decision else [0.0] * len(model.classes))
    largest = totals.max()
    for then, weight in (vote for rule in model.rules for vote in rule.votes):
        totals[then] += sum(weight)
        largest = max(largest, sum(weight))
    unit = (totals.max() or 1.0) * _Q15_BIT / 2**dropped_bits
    return float(max(unit, _FINEST_UNIT, compact * largest * _Q15_BIT))


def _edges(shape: Trapezoid) -> list[tuple[float, float]]:
    """The foot and the top of each side that is not an open shoulder."""
    return [side for side in ((shape.a, shape.b), (shape.d, shape.c)) if math.isfinite(side[1])]


def _factors(term: Term) -> int:
    """How many numbers the code multiplies for a term."""
    if not isinstance(term, NumericTerm):
        return 1
    return max(1, len(_edges(term.lower)), len(_edges(term.upper)))


def _surely_one(term: Term, values: Floats, error: float) -> Rows:
    """The readings at which integer code gives both bounds of the term exactly 1."""
    if not isinstance(term, NumericTerm):
        return np.isin(values, np.flatnonzero(np.array(term.lower) == 1))
    late, inside = _LATE_TOP + 4 * error, np.ones(len(values), bool)
    for a, b, c, d in (term.lower, term.upper):
        inside &= values >= (b + late * (b - a) if math.isfinite(b) else b)
        inside &= values <= (c - late * (d - c) if math.isfinite(c) else c)
    return inside
