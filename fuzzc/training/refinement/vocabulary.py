"""The terms that the search has met, and the activations of their conjunctions.

A term gets a number when it is first met, so that a rule is a sorted tuple of numbers, cheap to
hash and compare. Each term has a price, and a row in a table from which a kernel computes its
degrees. A rule's activation is the product of its terms' degrees, which is the product t-norm.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fuzzc.model import monotone, reference
from fuzzc.model.dataset import Dataset
from fuzzc.model.types import EVERYWHERE, NOWHERE, Feature, NumericTerm, Term, Trapezoid
from fuzzc.training.kernels import kernel
from fuzzc.training.refinement.axes import Axis, axis_of, readings
from fuzzc.training.simd import (
    LANES,
    aligned_empty,
    aligned_zeros,
    if_above,
    load,
    maximum,
    padded,
    store,
)

Conjunction = tuple[int, ...]
"""The numbers of its terms, rising."""

TERM_PRICE = 0.4
"""A term is paid for once, so rules tend to share them."""
STEEP_PRICE = 3.0
"""For each factor e by which a ramp is narrower than its axis. Steep ramps fit noise."""
BAND_PRICE = 2.0
"""For having two sides."""
MISSING_PRICE = 4.0
"""For treating a missing reading as a sign, rather than as no news."""
_OPEN = 2e37
"""Stands for an infinite corner, as infinity would make NaN of a ramp."""


class Shape(NamedTuple):
    """A numeric term. A missing reading takes `missing`, or else the term's mean degree."""

    feature: int
    corners: Trapezoid
    missing: int | None = None


class CategorySet(NamedTuple):
    """A set of categories: a byte for each bin of the axis."""

    feature: int
    bins: bytes
    missing: int | None = None


class InheritedTerm(NamedTuple):
    """A term of an earlier model, which stays as it is."""

    feature: int
    term: Term


TermSpec = Shape | CategorySet | InheritedTerm


class TermTable(NamedTuple):
    """The terms as kernels read them."""

    sources: NDArray[np.intp]
    """[terms, (row of the readings, start in `lookups` or -1)]"""
    ramps: NDArray[np.float32]
    """[terms, (a, 1 / (b - a), d, 1 / (d - c), degree if missing)]"""
    lookups: NDArray[np.float32]


class Vocabulary:
    def __init__(
        self, data: Dataset, axes: list[Axis], narrowest: float, given: Sequence[InheritedTerm]
    ) -> None:
        """Ramps narrower than `narrowest` of an axis cost no more than that one."""
        self.axes, self.narrowest = axes, narrowest
        self.entries: list[TermSpec] = []
        self.prices: list[float] = []
        self.slopes: list[int | None] = []
        """As `monotone.slope` gives them."""
        self.readings = aligned_zeros(len(axes) + len(given), padded(len(data.y)))
        """A row for each feature, and then the degrees of each inherited term."""
        self.table = TermTable(
            np.empty((0, 2), np.intp), np.empty((0, 5), np.float32), np.empty(0, np.float32)
        )
        self._numbers: dict[TermSpec, int] = {}
        self._lookups_used = 0
        rows = self.readings[:, : len(data.y)]
        for index, axis in enumerate(axes):
            rows[index] = readings(data.x[:, index]) if axis.numeric else axis.bins
        for index, entry in enumerate(given, len(axes)):
            rows[index] = _degrees(
                data.features[entry.feature], entry.term, data.x[:, entry.feature]
            )
            identity = ramp_of(Trapezoid(0, 1, math.inf, math.inf))
            self._append(entry, (index, -1), (*identity, 0), 0.0, monotone.slope(entry.term))

    def number(self, entry: TermSpec) -> int:
        if entry not in self._numbers:
            if isinstance(entry, Shape):
                self._add_shape(entry)
            elif isinstance(entry, CategorySet):
                self._add_members(entry)
        return self._numbers[entry]

    def _add_shape(self, shape: Shape) -> None:
        axis, (_, b, c, _) = self.axes[shape.feature], shape.corners
        rises, falls = math.isfinite(b), math.isfinite(c)
        positions = axis.position_of(shape.corners).tolist()
        widths = [positions[1] - positions[0]] * rises + [positions[3] - positions[2]] * falls
        price = sum(map(self.steepness_price, widths)) / max(len(widths), 1)
        price += BAND_PRICE * (rises and falls) + MISSING_PRICE * (shape.missing is not None)
        missing: float | None = shape.missing
        if missing is None:
            missing = mean_degree(axis, shape.corners) if axis.has_missing else 0.0
        slope = None if rises and falls else rises - falls
        self._append(shape, (shape.feature, -1), (*ramp_of(shape.corners), missing), price, slope)

    def steepness_price(self, width: Any) -> Any:
        return STEEP_PRICE * np.log((1 + self.narrowest) / (width + self.narrowest))

    def _add_members(self, members: CategorySet) -> None:
        mass, holds = self.axes[members.feature].mass, np.frombuffer(members.bins, np.uint8)
        missing = (mass * holds).sum() if members.missing is None else members.missing
        start, self._lookups_used = self._lookups_used, self._lookups_used + len(holds) + 1
        self.table = self.table._replace(lookups=_with_room(self.table.lookups, self._lookups_used))
        self.table.lookups[start : self._lookups_used] = np.append(holds, missing)
        price = set_price(int(np.count_nonzero(mass)), int(np.count_nonzero(mass * holds)))
        price += MISSING_PRICE * (members.missing is not None)
        self._append(members, (members.feature, start), (0,) * 5, price, None)

    def _append(
        self,
        entry: TermSpec,
        source: tuple[int, int],
        ramp: Sequence[float],
        price: float,
        slope: int | None,
    ) -> None:
        number = self._numbers[entry] = len(self.entries)
        if number == len(self.table.ramps):
            sources, ramps = (_with_room(part, number + 1) for part in self.table[:2])
            self.table = TermTable(sources, ramps, self.table.lookups)
        self.table.sources[number], self.table.ramps[number] = source, ramp
        self.entries.append(entry)
        self.prices.append(0.0 if isinstance(entry, InheritedTerm) else TERM_PRICE + float(price))
        self.slopes.append(slope)

    def shape(self, term: int) -> Shape | None:
        """Of a numeric term, if it has just one."""
        entry = self.entries[term]
        if isinstance(entry, InheritedTerm) and isinstance(given := entry.term, NumericTerm):
            return Shape(entry.feature, given.lower) if given.lower == given.upper else None
        return entry if isinstance(entry, Shape) else None

    def opposite(self, term: int) -> int | None:
        """The term that holds as far as this one does not, unless it is a band or inherited."""
        entry = self.entries[term]
        if isinstance(entry, InheritedTerm) or (
            isinstance(entry, Shape) and self.slopes[term] is None
        ):
            return None
        missing = None if entry.missing is None else 1 - entry.missing
        if isinstance(entry, CategorySet):
            return self.number(
                CategorySet(entry.feature, bytes(1 - held for held in entry.bins), missing)
            )
        a, b, c, d = entry.corners
        corners = (
            Trapezoid(c, d, math.inf, math.inf)
            if a == -math.inf
            else Trapezoid(-math.inf, -math.inf, a, b)
        )
        return self.number(Shape(entry.feature, corners, missing))

    def features(self, conjunction: Conjunction) -> list[int]:
        return [self.entries[term].feature for term in conjunction]

    def activations(self, conjunctions: Sequence[Conjunction]) -> NDArray[np.float32]:
        """[conjunctions, rows]"""
        out = aligned_empty(len(conjunctions), self.readings.shape[1])
        activate(self.readings, self.table, packed(conjunctions), 0, out.shape[1], out)
        return out


def axes_of(data: Dataset, steps: int, parallel_map: Any) -> list[Axis]:
    return list(
        parallel_map(lambda feature: axis_of(data, feature, steps), range(len(data.features)))
    )


def packed(conjunctions: Sequence[Conjunction]) -> NDArray[np.intp]:
    """[conjunctions, terms], filled up with -1."""
    width = max(map(len, conjunctions), default=0) or 1
    filler = (-1,) * width
    rows = [each + filler[len(each) :] for each in conjunctions]
    return np.array(rows, np.intp).reshape(len(rows), width)


def set_price(categories: int, members: int) -> float:
    """The nats that it takes to say which set this is, past those of naming one of a few."""
    ways = (
        math.lgamma(categories + 1)
        - math.lgamma(members + 1)
        - math.lgamma(categories - members + 1)
    )
    return max(0.0, ways - math.log(min(max(categories, 1), 8)))


def ramp_of(corners: Trapezoid) -> tuple[float, float, float, float]:
    if corners == NOWHERE:
        return _OPEN, 1.0, _OPEN, 1.0
    a, b, c, d = corners
    rise = (a, 1 / (b - a)) if math.isfinite(a) else (-_OPEN, 1.0)
    return (*rise, *((d, 1 / (d - c)) if math.isfinite(d) else (_OPEN, 1.0)))


def degrees_of(corners: Trapezoid, values: reference.Floats) -> reference.Floats:
    a, rise, d, fall = ramp_of(corners)
    return np.minimum((values - a) * rise, (d - values) * fall).clip(0, 1)


def mean_degree(axis: Axis, corners: Trapezoid) -> float:
    if corners == EVERYWHERE:
        return 1.0
    return min(1.0, float((axis.mass * degrees_of(corners, axis.centres)).sum()))


def _degrees(feature: Feature, term: Term, column: NDArray[np.float32]) -> reference.Floats:
    return np.asarray(reference.degrees(feature, term, reference.readings(feature, column)).mean(0))


def _with_room(array: NDArray[Any], size: int) -> NDArray[Any]:
    if size <= len(array):
        return array
    return np.concatenate([array, np.zeros((size + 256, *array.shape[1:]), array.dtype)])


@kernel
def activate(readings: Any, table: Any, rules: Any, start: int, stop: int, out: Any) -> None:
    """Write the product of each rule's degrees on these rows."""
    count = out.shape[1]
    for rule in range(len(rules)):
        sink = rule * count
        for row in range(start, stop):
            out[rule, np.uintp(row)] = 1
        for place in range(rules.shape[1]):
            term = rules[rule, place]
            if term < 0:
                break
            source, lookup = table.sources[term, 0], table.sources[term, 1]
            if lookup >= 0:
                for row in range(start, stop):
                    at = np.uintp(lookup + np.intp(readings[source, np.uintp(row)]))
                    out[rule, np.uintp(row)] *= table.lookups[at]
                continue
            ramp = table.ramps[term]
            a, rise, d, fall, missing = ramp[0], ramp[1], ramp[2], ramp[3], ramp[4]
            for row in range(start, stop, LANES):
                x = load(readings, source * count + row)
                rising, falling = (x - a) * rise, (d - x) * fall
                degree = maximum(if_above(rising, falling, falling, rising), 0.0)
                degree = if_above(x, -np.inf, if_above(degree, 1.0, 1.0, degree), missing)
                store(out, sink + row, load(out, sink + row) * degree)
