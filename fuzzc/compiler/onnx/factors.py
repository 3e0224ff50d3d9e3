"""Restates a plan as weighted sums of products, the one shape that a few tensor nodes compute.

A trapezoid is the product of its two edges, since one of them is 1 wherever the other is not.
An open shoulder then costs nothing, and equal edges, bounds and products are computed once.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fuzzc.compiler.plan import Membership, Plan
from fuzzc.errors import FuzzcError
from fuzzc.model.reference import NEGLIGIBLE
from fuzzc.model.types import CategoryTerm, Trapezoid

# Beside a base vote of this size, a negligible vote is far below the rounding of the best score.
_SOLID_BASE_VOTE = 2.0**-40
_MOST_WEIGHTS = 10**8  # each takes 16 bytes


class Edge(NamedTuple):
    """clip((x - foot) / width, 0, 1) ^ exponent; a falling edge has a negative width.

    A foot at minus infinity makes it 1 everywhere. A width of 0 is an upright edge at zero,
    whose neighbours are subnormal numbers that a runtime may flush.
    """

    feature: int
    foot: float
    width: float
    rises: bool
    exponent: float
    missing: float


class Lookup(NamedTuple):
    """A degree for each category, with the exponent applied."""

    feature: int
    degrees: tuple[float, ...]
    missing: float


Factor = Edge | Lookup


class Product(NamedTuple):
    """`gain` times the product of `factors`."""

    factors: tuple[Factor, ...]
    gain: float


@dataclass(frozen=True, eq=False)
class Sums:
    """scores = Σ products[i] × weights[i], where `weights[i]` is [classes, (lower, upper)].

    The first product has no factors, and carries the base votes. With `exact_zeros` each of the
    others is a whole vote, which must be set to 0 when it is negligible.
    """

    products: tuple[Product, ...]
    weights: NDArray[np.float64]
    exact_zeros: bool


def lower(plan: Plan, exact_zeros: bool) -> Sums:
    """Without a base vote zeros are always exact, because they decide on the default class."""
    base = np.zeros((len(plan.model.classes), 2))
    votes = []
    for rule in plan.rules:
        for bound, weight in enumerate(rule.weight):
            factors = tuple(f for i in rule.factors for f in _factors(plan.memberships[i], bound))
            if weight >= NEGLIGIBLE and factors:
                votes.append((factors, weight, rule.then, bound))
            elif weight >= NEGLIGIBLE:
                base[rule.then, bound] += weight
    if len(votes) * len(base) > _MOST_WEIGHTS:
        size = f"{plan.model.rule_count:,} rules and {len(base):,} classes"
        raise FuzzcError(f"{size} are too many for an ONNX file, which holds 2 GB; compile to C")
    exact_zeros = exact_zeros or bool(base.max() < _SOLID_BASE_VOTE)
    weights = {Product((), 1.0): base}
    for factors, weight, then, bound in votes:
        product = Product(factors, float(np.float32(weight)) if exact_zeros else 1.0)
        weights.setdefault(product, np.zeros_like(base))[then, bound] += weight / product.gain
    return Sums(tuple(weights), np.array(list(weights.values())), exact_zeros)


def _factors(membership: Membership, bound: int) -> list[Factor]:
    feature, term, exponent = membership.feature, membership.term, membership.exponent
    if term is None:
        return []
    missing = term.missing[bound]
    if isinstance(term, CategoryTerm):
        degrees = (term.lower, term.upper)[bound]
        powers = tuple(degree**exponent if degree >= NEGLIGIBLE else 0.0 for degree in degrees)
        return [Lookup(feature, powers, missing)]
    first, *others = _slopes((term.lower, term.upper)[bound])
    return [
        Edge(feature, *first, exponent, missing),
        *(Edge(feature, *slope, exponent, 1.0) for slope in others),
    ]


def _slopes(shape: Trapezoid) -> list[tuple[float, float, bool]]:
    """The foot, width and direction of each side that is not an open shoulder."""
    sides = ((shape.a, shape.b, True), (shape.d, shape.c, False))
    slopes = []
    for foot, top, rises in sides:
        if math.isfinite(top):
            if foot == top != 0:
                # An upright edge is a slope one float32 step wide.
                outwards = np.float32(-math.inf if rises else math.inf)
                foot = float(np.nextafter(np.float32(top), outwards))
            slopes.append((foot, top - foot, rises))
    return slopes or [(-math.inf, 1.0, True)]
