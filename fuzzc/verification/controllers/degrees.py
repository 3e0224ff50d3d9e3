"""The interval in which a correct target's degrees lie, for each term, rule and vote.

Each term's degree is widened by what rounding can do to it, in float32 or in fixed point. Every
t-norm, s-norm and hedge is monotone, so interval arithmetic carries the two ends through the rules.
The precision is set here, from the model alone; nothing is taken from the code under test.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise

import numpy as np

from fuzzc.model import control_reference, curves, sampling
from fuzzc.model.control import (
    Curve,
    Hedge,
    Hedged,
    Joined,
    Operators,
    Premise,
    control_of,
    curve_of,
    logic_of,
)
from fuzzc.model.control_reference import Activation
from fuzzc.model.reference import Floats, Rows
from fuzzc.model.scales import scale_of
from fuzzc.model.types import Condition, Model, Rule
from fuzzc.verification.tolerance import ROUNDING

_INTEGER_SLOPE = 2.0**-13  # the share by which an integer ramp's slope may be off
UNDERFLOW = 2.0**-90  # float32 may lose a degree below this
OVERFLOW = 1e35  # and may overflow on a value above this


@dataclass(frozen=True)
class Precision:
    """Each operation may be off by a share `relative` of its result, and by `unit` more."""

    relative: float = 4 * ROUNDING
    unit: float = 0.0

    @classmethod
    def of_integers(cls, model: Model) -> "Precision":
        """Degrees have 24 fractional bits, less what their sum needs of an int32."""
        total = 2 + sum(
            max(1.0, rule.weight.upper) * len(rule.votes) * _addends(rule) for rule in model.rules
        )
        return cls(0.0, 2.0 ** -min(23, 29 - math.ceil(math.log2(total))))

    def widen(
        self, bounds: Floats, relative: Floats | float = 0.0, absolute: Floats | float = 0.0
    ) -> Floats:
        """`bounds` is [2, rows]. A degree that is surely 0, or surely 1, stays so."""
        slack = bounds * (self.relative + relative) + self.unit + absolute
        slack *= (bounds[1] > 0) & ((bounds[0] != 1) | (bounds[1] != 1))
        return np.asarray(np.maximum(bounds + slack * np.array([[-1.0], [1.0]]), 0.0))


def _addends(rule: Rule) -> int:
    return max(1, len(rule.conditions)) ** 2 if logic_of(rule).operators.disjunction == "sum" else 1


def rule_bounds(model: Model, values: Floats, precision: Precision) -> list[Floats]:
    """Each rule's lowest and highest degree, [2, rows], before it is asked whether that fires."""
    terms: dict[Condition, Floats] = {}

    def bounds(premise: Premise, operators: Operators) -> Floats:
        if isinstance(premise, Hedged):
            return _hedged(bounds(premise.operand, operators), [premise.hedge], precision)
        if isinstance(premise, Joined):
            parts = [bounds(operand, operators) for operand in premise.operands]
            join = control_reference.OPERATORS[operators.of(premise)]
            return reduce(
                lambda a, b: precision.widen(join(a, b)), parts or [np.ones((2, values.shape[1]))]
            )
        if premise not in terms:
            terms[premise] = _term_bounds(model, premise, values[premise.feature], precision)
        return terms[premise]

    with np.errstate(under="ignore"):
        return [
            precision.widen(
                bounds(*logic_of(rule)) * rule.weight.upper, 0.0, precision.unit * rule.weight.upper
            )
            for rule in model.rules
        ]


def _logarithm(degree: Floats) -> Floats:
    return np.abs(np.log(np.maximum(degree, 1e-45)))


def _term_bounds(model: Model, condition: Condition, x: Floats, precision: Precision) -> Floats:
    curve = curve_of(model, condition)
    degree = curves.degrees(curve, x)
    both = np.array([degree, degree])
    if precision.unit:
        return precision.widen(both, _INTEGER_SLOPE, _integer_slack(model, condition))
    if curve.shape in (*curves.STRAIGHT, "s", "z", "pi"):
        return precision.widen(both, 16 * ROUNDING)
    # An exponential turns the rounding of its argument into a share of its result.
    steepness = curve.parameters[2] if curve.shape == "bell" else 0.0
    slack = degree * ROUNDING * (32 + 12 * _logarithm(degree) + 16 * steepness) + UNDERFLOW
    if curve.shape == "bell":  # float32 cannot hold every distance, and a flat bell feels that
        centre, width, _ = curve.parameters
        distance = np.abs((x - centre) / width)
        slack += degree * (distance > OVERFLOW) + (1 - degree) * (distance < 1 / OVERFLOW)
    if curve.shape in ("sigmoid difference", "sigmoid excess"):
        halves = (Curve("sigmoid", curve.parameters[at : at + 2]) for at in (0, 2))
        larger = np.maximum(*(curves.degrees(half, x) for half in halves))
        slack = larger * ROUNDING * (64 + 24 * _logarithm(larger)) + UNDERFLOW
    return np.maximum([degree - slack, degree + slack], 0.0)


def _integer_slack(model: Model, condition: Condition) -> float:
    """A code's reading is rounded to float32, and a line through the codes is not."""
    knots = curves.knots(curve_of(model, condition))
    offset = abs(scale_of(model.features[condition.feature]).offset)
    sides = pairwise(knots)
    slopes = (
        abs(b.before - a.after) / (b.x - a.x) * max(abs(a.x), abs(b.x), offset) for a, b in sides
    )
    # A slope has 30 fractional bits, and runs for up to 2^16 codes.
    return 4 * ROUNDING * max(slopes, default=0.0) + 2.0**-14 * any(
        k.before % 1 or k.after % 1 or k.at % 1 for k in knots
    )


def _hedged(bounds: Floats, hedges: Sequence[Hedge], precision: Precision) -> Floats:
    for hedge in hedges:
        bounds = np.sort(sampling.hedged(bounds, [hedge]), axis=0)
        times = 1.0 if isinstance(hedge, str) else max(1.0, hedge)
        rooted = precision.relative * (8 + 4 * _logarithm(bounds)) * (hedge != "not")
        bounds = precision.widen(bounds, rooted, precision.unit * times)
        if hedge != "not":  # a root lifts what float32 lost
            bounds[0] *= bounds[0] > sampling.hedged(np.array([UNDERFLOW]), [hedge])
    return bounds


def vote_bounds(
    model: Model, index: int, bounds: Sequence[Floats], known: Rows, precision: Precision
) -> tuple[list[Activation], list[Activation]]:
    control = control_of(model)
    sure = max(control.epsilon * (1 + precision.relative) + precision.unit, UNDERFLOW)
    possible = control.epsilon * (1 - precision.relative) - precision.unit
    lower, upper = [], []
    for rule, own in zip(model.rules, bounds, strict=True):
        for conclusion in (control.conclusions[vote.then] for vote in rule.votes):
            if conclusion.output == index:
                low, high = _hedged(own, conclusion.degree_hedges, precision)
                implication = logic_of(rule).operators.implication
                fires = known & (own[0] >= sure) & (low >= UNDERFLOW)
                lower.append(Activation(conclusion, implication, low * fires))
                fires = known & (own[1] >= possible) & (own[1] > 0)
                upper.append(Activation(conclusion, implication, high * fires))
    output = control.outputs[index]
    return control_reference.grouped(output, lower), control_reference.grouped(output, upper)
