"""The terms that refinement may use for one feature.

A feature gets a few knots, and each of its terms is linear between them. So a term is just its
degrees at the knots, and a reading is a knot and a fraction of the way to the next. A category
is a knot too, as is "missing", where each term has its mean degree.
"""

import math
from bisect import bisect
from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from fuzzc.model.dataset import Dataset
from fuzzc.model.numbers import LARGEST_BREAKPOINT, to_breakpoint
from fuzzc.model.reference import Floats

_RANK_SHARE = 0.3
_RARE = 0.05
_CLEAN = 0.8
_TAIL = 0.005
_STEEP_PRICE = 3.0
_HILL_PRICE = 2.0
_MOST_CATEGORIES = 64
_ALL_SETS_UP_TO = 5
_CLASSES_WITH_SETS = 16


@dataclass(frozen=True)
class Glossary:
    feature: int
    knots: Floats
    """Readings, or the codes of the commonest categories, after which the rest share a knot."""
    degrees: Floats
    """[knots + missing, terms]"""
    surcharges: Floats
    """What each term costs beyond the plainest, for being one choice among many."""
    mass: Floats
    """The share of the known readings at each knot."""
    places: Floats
    """Where each row lies among the knots."""
    corners: NDArray[np.intp] | None
    """For a numeric feature, each term's trapezoid as knots; -1 and one too many are shoulders."""


def glossary(data: Dataset, feature: int, most_knots: int) -> Glossary | None:
    """None for a feature that does not vary."""
    column = data.x[:, feature].astype(np.float64)
    known = ~np.isnan(column)
    values, weights = column[known], data.row_weights[known]
    if not len(values) or values.min() == values.max():
        return None
    corners = None
    if data.features[feature].categories is None:
        knots = _knots(values, weights, data.y[known], most_knots)
        if len(knots) < 2:
            return None
        corners, surcharges = _shapes(len(knots))
        degrees = _degrees(knots, corners)
        known_places = np.interp(values, knots, np.arange(len(knots)))
    else:
        knots, known_places = _common_categories(values.astype(np.intp), weights)
        degrees, surcharges = _sets(len(knots), known_places, weights, data.y[known])
    below = known_places.astype(np.intp)
    onward, count = (known_places - below) * weights, len(degrees) + 1
    mass = (np.bincount(below, weights - onward, count) + np.bincount(below + 1, onward, count))[
        :-1
    ]
    mass = mass / mass.sum()
    places = np.full(len(column), float(len(degrees)))
    places[known] = known_places
    degrees = np.vstack([degrees, np.einsum("k,kt->t", mass, degrees)])
    return Glossary(feature, knots, degrees, surcharges, mass, places, corners)


def _knots(values: Floats, weights: Floats, y: NDArray[np.intp], count: int) -> Floats:
    """Between even steps and even shares of the rows, ignoring outliers, and in few digits."""
    values = values.clip(-LARGEST_BREAKPOINT, LARGEST_BREAKPOINT)
    distinct, groups = np.unique(values, return_inverse=True)
    knots = distinct.tolist()
    if len(distinct) > count:
        # The root keeps one very common reading, such as 0, from claiming most of the knots.
        masses = weights / np.sqrt(np.bincount(groups, weights))[groups]
        # A rare class often lies in a tail, where there would else be no knot.
        masses *= np.maximum(1, _RARE * masses.sum() / np.bincount(y, masses)[y])
        mass = np.bincount(groups, masses)
        ranks = (np.cumsum(mass) - mass / 2) / mass.sum()
        low, first, third, high = np.interp([_TAIL, 0.25, 0.75, 1 - _TAIL], ranks, distinct)
        low, high = max(low, first - 3 * (third - first)), min(high, third + 3 * (third - first))
        steps = ((distinct - low) / (high - low or 1)).clip(0, 1)
        shares = _TAIL * _RANK_SHARE + (1 - 2 * _TAIL * _RANK_SHARE) * np.arange(count) / (
            count - 1
        )
        exact = np.interp(
            shares, _RANK_SHARE * ranks + (1 - _RANK_SHARE) * steps, distinct
        ).tolist()
        exact = _straddling(exact, distinct, groups, weights, y)
        gaps = [math.inf, *np.diff(exact).tolist(), math.inf]
        # No finer than the readings themselves, whose step float32 may have shortened a little.
        finest = 1.05 * np.diff(distinct).min()
        units = [max(min(gaps[i : i + 2]) / 3, finest) for i in range(len(exact))]
        knots = [round(k, -math.floor(math.log10(u))) for k, u in zip(exact, units, strict=True)]
    return np.array(sorted({to_breakpoint(knot) for knot in knots}))


def _straddling(
    knots: list[float],
    distinct: Floats,
    groups: NDArray[np.intp],
    weights: Floats,
    y: NDArray[np.intp],
) -> list[float]:
    """If one threshold all but tells a class from the rest, put a knot close on each side of it."""
    below = np.cumsum(np.bincount(groups, weights))
    below, whole = below[:-1], below[-1]
    best, place = _CLEAN, None
    for label in np.flatnonzero(np.bincount(y))[:_CLASSES_WITH_SETS]:
        own = np.cumsum(np.bincount(groups, weights * (y == label)))
        spread = own[-1] * (whole - own[-1]) * below * (whole - below)
        explained = (own[:-1] * whole - own[-1] * below) ** 2 / (spread + 1e-14 * whole**4)
        if explained.max() > best:
            best, place = explained.max(), explained.argmax()
    if place is None:
        return knots
    middle, gap = distinct[place : place + 2].mean(), distinct[place + 1] - distinct[place]
    cell = min(max(bisect(knots, middle), 1), len(knots) - 1)
    reach = max(gap / 2, (knots[cell] - knots[cell - 1]) / 6)
    apart = [knot for knot in knots if abs(knot - middle) > 2 * reach]
    return sorted([*apart, float(middle - reach), float(middle + reach)])


@cache
def _shapes(count: int) -> tuple[NDArray[np.intp], Floats]:
    """Every ramp between two knots, and some even hills. Steep ones fit noise, so cost more."""
    pairs = list(combinations(range(count), 2))
    ramps = [(a, b, count, count) for a, b in pairs] + [(-1, -1, c, d) for c, d in pairs]
    hills = [
        (a, a + side, a + side + top, a + 2 * side + top)
        for side in (1, 2, 3, 4, 6, 8)
        for top in sorted({0, 1, side})
        for a in range(count - 2 * side - top)
    ]
    corners = np.array(ramps + hills)
    sides = np.maximum(corners[:, 1] - corners[:, 0], corners[:, 3] - corners[:, 2])
    is_hill = np.arange(len(corners)) >= len(ramps)
    return corners, _STEEP_PRICE * np.log((count - 1) / sides) + _HILL_PRICE * is_hill


def breakpoints(knots: Floats, corners: NDArray[np.intp]) -> Floats:
    return np.array([*knots, math.inf, -math.inf])[corners]


def _degrees(knots: Floats, corners: NDArray[np.intp]) -> Floats:
    a, b, c, d = breakpoints(knots, corners).T
    with np.errstate(invalid="ignore"):  # a shoulder's side is NaN, which fmin skips
        sides = (knots[:, None] - a) / (b - a), (d - knots[:, None]) / (d - c)
    degrees: Floats = np.fmin(*sides).clip(0, 1)
    return degrees


def _common_categories(codes: NDArray[np.intp], weights: Floats) -> tuple[Floats, Floats]:
    totals = np.bincount(codes, weights)
    count = min(_MOST_CATEGORIES, int(np.count_nonzero(totals)))
    common = np.sort(np.argsort(-totals, kind="stable")[:count])
    knot_of = np.full(len(totals), float(count))
    knot_of[common] = np.arange(count)
    return common.astype(np.float64), knot_of[codes]


def _sets(
    count: int, places: Floats, weights: Floats, y: NDArray[np.intp]
) -> tuple[Floats, Floats]:
    """Sets of categories and their complements: all, or those most and least like some class."""
    halves = range(1, count // 2 + 1)
    if count <= _ALL_SETS_UP_TO:
        sets = {members for size in halves for members in combinations(range(count), size)}
    else:
        sets, knots = {(knot,) for knot in range(count)}, places.astype(np.intp)
        for label in np.argsort(-np.bincount(y, weights), kind="stable")[:_CLASSES_WITH_SETS]:
            own = weights * (y == label)
            prior = own.sum() / weights.sum()
            rates = (np.bincount(knots, own) + 5 * prior) / (np.bincount(knots, weights) + 5)
            order = np.argsort(rates[:count], kind="stable").tolist()
            sets |= {tuple(sorted(end)) for size in halves for end in (order[:size], order[-size:])}
    ordered = sorted(sets, key=lambda members: (len(members), members))
    inside = np.zeros((count + 1, len(ordered)))
    for term, members in enumerate(ordered):
        inside[list(members), term] = 1
    surcharges = np.array([math.log(math.comb(count, len(s)) / min(count, 8)) for s in ordered])
    if count == 2:
        return inside, surcharges
    return np.hstack([inside, 1 - inside]), np.tile(surcharges, 2)
