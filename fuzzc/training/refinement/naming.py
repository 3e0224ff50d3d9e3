"""Name a learned term in words that do not mislead a reader who sees only the words.

A steep ramp is named by its threshold, as in "above 254", and a band by its two. A ramp that most
rows lie on is "the higher X is". Only a ramp between those gets a word such as "high", chosen by
how much of the rows and of the range it excludes.
"""

import math
from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fuzzc.model.reference import Floats
from fuzzc.model.text import HIGHER, LOWER, number
from fuzzc.model.types import EVERYWHERE, NOWHERE, NumericTerm, Term, Trapezoid
from fuzzc.training.refinement.axes import Axis

MISSING, KNOWN = "missing", "not missing"

# A broad ramp is named by how much it excludes, of the rows and of the range.
_LEVELS = (0.17, 0.33, 0.47, 0.78)
_RISING = ("not very low", "not low", "at least medium", "high", "very high")
_FALLING = ("not very high", "not high", "at most medium", "low", "very low")
_SHARP = 0.12
"""A ramp with less than this share of the rows and of its axis reads as a threshold."""
_LOPSIDED = 2
_GRADUAL = 0.75
"""A ramp with more than this share of the rows on it has no side that is simply true."""


def shape_name(shape: Trapezoid, axis: Axis, readings: Floats, mean: float) -> str:
    """`readings` are the rows' known ones, and `mean` the term's mean degree on them."""
    if shape in (NOWHERE, EVERYWHERE):
        return MISSING if shape == NOWHERE else KNOWN
    a, b, c, d = shape
    sloped = float((((readings > a) & (readings < b)) | ((readings > c) & (readings < d))).mean())
    top = readings[(readings >= b) & (readings <= c)]
    # A few values that the term tells apart exactly are named as they are.
    exact = not sloped and len(top) and np.array_equal(readings, readings.round())
    if not sloped and len(top) and not np.ptp(top) and (exact or len(axis.edges) == 2):
        return number(top[0])
    sides = [side for side in ((a, b), (c, d)) if math.isfinite(side[0])]
    sharp = sloped < _SHARP and all(np.ptp(axis.position_of(side)) < _SHARP for side in sides)
    if len(sides) == 2:
        if exact:
            return f"{number(top.min())} to {number(top.max())}"
        if sharp or not sloped:
            return f"between {_middle(a, b)} and {_middle(c, d)}"
        if b == c and max(b - a, d - c) < _LOPSIDED * min(b - a, d - c):
            return f"about {number(b)}"
        return f"about {_middle(a, b)} to {_middle(c, d)}"
    rises = math.isfinite(a)
    if exact:
        return f"at least {number(top.min())}" if rises else f"at most {number(top.max())}"
    if sharp or not sloped:
        return f"above {_middle(a, b)}" if rises else f"below {_middle(c, d)}"
    if ((readings >= sides[0][0]) & (readings <= sides[0][1])).mean() > _GRADUAL and sloped > 0.5:
        return HIGHER if rises else LOWER
    middle = float(axis.position_of(sides[0]).mean())
    excluded = ((middle if rises else 1 - middle) + 2 * (1 - mean)) / 3
    return (_RISING if rises else _FALLING)[bisect(_LEVELS, excluded)]


def _middle(low: float, high: float) -> str:
    """Where the degree is a half, to a tenth of the ramp."""
    return number(round((low + high) / 2, 1 - math.ceil(math.log10((high - low) / 2))))


def with_distinct_names(terms: Sequence[Term], fixed: Sequence[Term]) -> tuple[Term, ...]:
    """Numeric terms of one name get the readings between which they change, unless `fixed`."""
    counts = Counter(term.name for term in terms)

    def with_breakpoints(term: Term) -> Term:
        if not isinstance(term, NumericTerm) or counts[term.name] == 1 or term in fixed:
            return term
        changes = [point for point in term.lower if math.isfinite(point)]
        return replace(term, name=f"{term.name} ({number(changes[0])} to {number(changes[-1])})")

    return tuple(map(with_breakpoints, terms))
