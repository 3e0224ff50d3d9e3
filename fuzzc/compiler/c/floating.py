"""A plan's numbers for runtime/float*.h."""

import math
from dataclasses import dataclass

import numpy as np

from fuzzc.compiler.c.arithmetic import Ramp, Weight
from fuzzc.compiler.c.syntax import braces, single
from fuzzc.compiler.plan import Check, Membership, Plan
from fuzzc.model.numbers import to_float32
from fuzzc.model.reference import NEGLIGIBLE, Floats, Rows
from fuzzc.model.types import Interval, NumericTerm

_EVERYWHERE = (-math.inf, -math.inf, math.inf, math.inf)


@dataclass(frozen=True)
class FloatArithmetic:
    plan: Plan
    check_cost = 0.6

    def degree(self, value: float) -> str:
        return single(value)

    def weight(self, rule: int) -> Weight:
        lower, upper = (w if w >= NEGLIGIBLE else 0.0 for w in self.plan.rules[rule].weight)
        return Weight(single(lower + upper), single(lower))

    def shape(self, membership: Membership, bound: int) -> str:
        term = membership.term
        return braces(map(self.input, (term.lower, term.upper)[bound] if term else _EVERYWHERE))

    def exponents(self, membership: Membership) -> list[str]:
        return [single(exponent) for exponent in membership.exponents or (1.0,)]

    def ramps(self, membership: Membership) -> list[Ramp]:
        assert isinstance(membership.term, NumericTerm)
        a, b, c, d = membership.term.upper
        sides = [side for side in ((a, b, -math.inf), (d, c, math.inf)) if math.isfinite(side[0])]
        if any(foot == top == 0 for foot, top, _ in sides):
            return []  # no float is steep enough to climb from 0's neighbour
        missing = (membership.term.missing.upper, 1.0)
        return [
            Ramp("fz_slope", (), braces(map(single, (*_line(*side), degree))))
            for side, degree in zip(sides, missing, strict=False)
        ]

    def limits(self, check: Check) -> Interval:
        return Interval(check.lowest, check.highest)

    def checks(self, check: Check) -> tuple[str, str]:
        ends = self.plan.model.features[check.feature].range
        unsigned = ends is not None and ends.lower >= 0 and self.limits(check).lower > 0
        return "fz_from_unsigned" if unsigned else "fz_from", "fz_up_to"

    def input(self, value: float) -> str:
        return single(to_float32(value))

    def inputs(self, x: Floats) -> tuple[Rows, Rows]:
        return x.astype(np.float32), x.astype(np.float32)

    def sum(self, value: float) -> str:
        return single(value)

    def slack(self, total: float) -> float:
        exponents = [m.exponent for m in self.plan.memberships]
        most = max((sum(exponents[i] for i in rule.factors) for rule in self.plan.rules), default=0)
        return (1e-4 + 4e-7 * (most + len(self.plan.rules))) * total + 2.0**-80

    def softmax_rate(self) -> str:
        return single(self.plan.model.sharpness / math.log(4))


def _line(foot: float, top: float, outward: float) -> tuple[float, float]:
    """A foot and a slope that reach 1 at `top` in float32. An upright edge climbs in one step."""
    start = np.float32(foot) if foot != top else np.nextafter(np.float32(top), np.float32(outward))
    width = np.float32(top) - start
    slope = np.float32(1) / width
    if slope * width < 1:
        slope = np.nextafter(slope, 2 * slope)
    return float(start), float(slope)


def may_be_negligible(plan: Plan) -> bool:
    """Whether a vote below 2^-100 could decide a label, and so must be cut to 0.

    It cannot beside a base vote that dwarfs it, nor where no rule can be so weak and not 0.
    """
    if any(not rule.factors and rule.weight.upper > 2.0**-40 for rule in plan.rules):
        return False
    least = [_least_degree(membership) for membership in plan.memberships]
    return any(
        math.prod((least[i] for i in rule.factors), start=min(rule.weight.lower, 1.0))
        < 4 * NEGLIGIBLE
        for rule in plan.rules
    )


def _least_degree(membership: Membership) -> float:
    """No degree of a linear term lies between 0 and this."""
    term = membership.term
    if term is None:
        return 1.0
    degrees = term.upper
    if isinstance(term, NumericTerm):
        a, b, c, d = term.upper
        sides = ((foot, top) for foot, top in ((a, b), (d, c)) if foot != top)
        degrees = tuple(
            max(abs(foot) * 2.0**-24, 2.0**-149) / abs(top - foot) for foot, top in sides
        )
    return min(filter(None, (*degrees, term.missing.upper, 1.0)))
