"""A plan's numbers for runtime/fixed*.h, with the proof that they fit and a bound on their error.

An input has only 65,536 codes, so each term's error is measured on all of them. The rest is
interval arithmetic over the rules.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fuzzc.compiler.c import fixed_terms
from fuzzc.compiler.c.arithmetic import Ramp, Weight, category_degrees, whole_exponent
from fuzzc.compiler.c.fixed_terms import CODES, EXPONENT_ONE, ONE, Side
from fuzzc.compiler.c.scales import checked_scale, readings_of
from fuzzc.compiler.c.syntax import braces
from fuzzc.compiler.plan import Check, Membership, Plan
from fuzzc.errors import FuzzcError
from fuzzc.model import reference
from fuzzc.model.reference import Floats, Rows
from fuzzc.model.scales import LARGEST_CODE
from fuzzc.model.types import CategoryTerm, Interval, NumericTerm, Scale

# The most that powers may add to the error bound, as a share of the largest weight.
ERROR_LIMIT = 0.01
LARGEST_SUM = 2**31 - 1
_LARGEST_WEIGHT = 2**16 - 1
_FINEST_UNIT = 2.0**-60
_EVERYWHERE = (Side(0, 0, -LARGEST_CODE, 0), Side(0, 0, LARGEST_CODE, 0))


@dataclass(frozen=True)
class IntegerFormat:
    """What a caller of integer code must know. The error bound is in the model's units."""

    scales: tuple[Scale | None, ...]
    score_scale: float
    error_bound: float


class _Bound(NamedTuple):
    """A membership's lower or upper half, and its largest error with and without the power."""

    sides: tuple[Side, Side]
    error: float
    linear_error: float


class _Weight(NamedTuple):
    total: int
    lower: int
    shift: int


@dataclass(frozen=True)
class FixedArithmetic:
    plan: Plan
    format: IntegerFormat
    bounds: dict[Membership, tuple[_Bound, _Bound]]
    weights: tuple[_Weight, ...]
    check_cost = 0.3  # it shares its subtraction with the ramp

    def degree(self, value: float) -> str:
        return str(round(value * ONE))

    def weight(self, rule: int) -> Weight:
        total, lower, shift = self.weights[rule]
        return Weight(str(total), str(lower), shift)

    def shape(self, membership: Membership, bound: int) -> str:
        sides = self.bounds[membership][bound].sides if membership.term else _EVERYWHERE
        return braces(map(braces, sides))

    def exponents(self, membership: Membership) -> list[str]:
        return [str(_exponent(membership))]

    def ramps(self, membership: Membership) -> list[Ramp]:
        assert isinstance(membership.term, NumericTerm)
        rising, falling = self.bounds[membership][1].sides
        sides = [
            (function, side, end)
            for function, side, end in (
                ("fz_rising", rising, ONE - rising.first),
                ("fz_falling", falling, ONE + falling.first),
            )
            if side.span or end < len(CODES)
        ] or [("fz_rising", rising, len(CODES))]
        missing = (self.degree(membership.term.missing.upper), ONE)
        return [
            Ramp(function, (s.first,), braces((s.slope, s.start >> 16, s.span, end, degree)))
            for (function, s, end), degree in zip(sides, missing, strict=False)
        ]

    def limits(self, check: Check) -> Interval:
        readings = readings_of(self.format.scales[check.feature] or Scale(1))
        lowest = int(np.searchsorted(readings, check.lowest)) - LARGEST_CODE
        highest = int(np.searchsorted(readings, check.highest, "right")) - LARGEST_CODE - 1
        if lowest > highest:
            return Interval(1, 0)
        return Interval(
            lowest if lowest > -LARGEST_CODE else -math.inf,
            highest if highest < LARGEST_CODE else math.inf,
        )

    def checks(self, check: Check) -> tuple[str, str]:
        return "fz_from", "fz_up_to"

    def input(self, value: float) -> str:
        return str(int(min(max(value, -LARGEST_CODE), LARGEST_CODE)))

    def inputs(self, x: Floats) -> tuple[Rows, Rows]:
        step, offset = np.array([scale or Scale(1) for scale in self.format.scales]).T
        codes = np.clip(np.rint((x - offset) / step), -LARGEST_CODE, LARGEST_CODE)
        return codes, offset + step * codes

    def sum(self, value: float) -> str:
        return str(min(max(int(value * self.format.score_scale), 0), LARGEST_SUM))

    def slack(self, total: float) -> float:
        return 2 * self.format.error_bound

    def softmax_rate(self) -> str:
        rate = self.plan.model.sharpness / math.log(4) * EXPONENT_ONE / self.format.score_scale
        shift = min(max(31 - math.frexp(rate)[1], 0), 63)
        return f"UINT32_C({min(round(math.ldexp(rate, shift)), LARGEST_SUM)}), {shift}"


def fixed_arithmetic(plan: Plan) -> FixedArithmetic:
    """The plan in fixed point, unless its exponents need more precision than that has."""
    scales = tuple(map(checked_scale, plan.model.features))
    bounds = {m: _bounds(plan, m, scales[m.feature]) for m in dict.fromkeys(plan.memberships)}
    unit, weights = _fit_weights(plan)
    halves = [bounds[m] for m in plan.memberships]
    error = _error_bound(plan, unit, weights, [[b.error for b in both] for both in halves])
    linear = _error_bound(plan, unit, weights, [[b.linear_error for b in both] for both in halves])
    largest = max((rule.weight.upper for rule in plan.rules), default=0.0)
    if error - linear > ERROR_LIMIT * largest:
        worst = max(bounds, key=lambda m: max(b.error - b.linear_error for b in bounds[m]))
        raise FuzzcError(
            f"integer code could be off by {error:.3g}, past the limit of {ERROR_LIMIT:.0%} of "
            f"the largest weight ({largest:.3g}), mostly because "
            f"{plan.model.features[worst.feature].name!r} has the exponent {worst.exponent:.4g}; "
            "compile to float, or train with refinement, which needs no exponents"
        )
    stated = math.ceil(error / unit + 1) * unit  # one more for halving the margin
    return FixedArithmetic(plan, IntegerFormat(scales, 1 / unit, stated), bounds, weights)


def _exponent(membership: Membership) -> int:
    return round(membership.exponent * EXPONENT_ONE)


def _bounds(plan: Plan, membership: Membership, scale: Scale | None) -> tuple[_Bound, _Bound]:
    lower = _bound(plan, membership, scale, 0)
    return lower, _bound(plan, membership, scale, 1) if membership.is_interval else lower


def _bound(plan: Plan, membership: Membership, scale: Scale | None, bound: int) -> _Bound:
    term = membership.term
    if term is None:
        return _Bound(_EVERYWHERE, 0.0, 0.0)
    missing = _rounding_error(np.array([term.missing[bound]]))
    if isinstance(term, CategoryTerm):
        error = max(missing, _rounding_error(category_degrees(membership, bound)))
        return _Bound(_EVERYWHERE, error, error)
    assert scale is not None
    shape, readings = (term.lower, term.upper)[bound], readings_of(scale)
    plain = replace(plan.model.features[membership.feature], lambda1=1.0, lambda2=1.0)
    exact = reference.degrees(plain, NumericTerm(term.name, shape, shape), readings)[0]
    whole = whole_exponent(membership)
    sides = fixed_terms.fit_sides(exact, int(np.searchsorted(readings, shape.b)), whole == 1)
    heights = fixed_terms.heights_of(*sides)
    error = linear = max(missing, np.abs((heights >> 16) / ONE - exact).max())
    if whole != 1:
        degrees = fixed_terms.degrees_of(heights, whole, _exponent(membership))
        with np.errstate(under="ignore"):
            error = max(missing, np.abs(degrees / ONE - exact**membership.exponent).max())
    return _Bound(sides, float(error), float(linear))


def _rounding_error(degrees: Floats) -> float:
    return float(np.abs(np.rint(degrees * ONE) / ONE - degrees).max())


def _fit_weights(plan: Plan) -> tuple[float, tuple[_Weight, ...]]:
    """The finest unit of score in which no class's sum can overflow.

    A vote never exceeds its weight, so the sum of a class's weights bounds every partial sum.
    """
    largest = max((sum(rule.weight) for rule in plan.rules), default=0.0) or 1.0
    unit = max(math.ldexp(1.0, math.frexp(largest)[1] - 31), _FINEST_UNIT)
    while True:
        weights = tuple(_fit_weight(rule.weight, unit) for rule in plan.rules)
        sums: dict[int, int] = defaultdict(int)
        for rule, weight in zip(plan.rules, weights, strict=True):
            sums[rule.then] += weight.total << weight.shift
        if max(sums.values(), default=0) <= LARGEST_SUM:
            return unit, weights
        unit *= 2


def _fit_weight(weight: Interval, unit: float) -> _Weight:
    """The sum is rounded whole, so that rules whose midpoints tie still tie."""
    shift = 0
    while (total := round(sum(weight) / unit / 2**shift)) > _LARGEST_WEIGHT:
        shift += 1
    return _Weight(total, min(round(weight.lower / unit / 2**shift), total // 2), shift)


def _error_bound(
    plan: Plan, unit: float, weights: tuple[_Weight, ...], errors: list[list[float]]
) -> float:
    """Degrees lie in [0, 1], so their errors at most add; each product drops under one step."""
    sums: dict[tuple[int, int], float] = defaultdict(float)
    for rule, (total, lower, shift) in zip(plan.rules, weights, strict=True):
        step = unit * 2**shift
        for bound, steps in enumerate((lower, total - lower)):
            weight = steps * step
            degrees = min(sum(errors[i][bound] for i in rule.factors), 1.0)
            products = min(len(rule.factors), total) * step
            sums[rule.then, bound] += abs(weight - rule.weight[bound]) + weight * degrees + products
    return max(sums.values(), default=0.0)
