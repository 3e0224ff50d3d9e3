"""Move the terms' breakpoints by gradient, together with the weights.

A ramp's degree is piecewise linear in its two ends, so the loss has a gradient in them. L-BFGS
follows it, preconditioned by a diagonal Gauss-Newton Hessian. An end moves along its axis's
positions, where a step means the same on any scale of readings. Only the rows on a ramp give it a
gradient, so a ramp between two neighbouring readings stays where it is.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fuzzc.model.numbers import to_breakpoint
from fuzzc.model.reference import Floats
from fuzzc.model.types import Trapezoid
from fuzzc.training.kernels import kernel
from fuzzc.training.refinement.axes import Axis
from fuzzc.training.refinement.likelihood import BLOCK, InverseHessian
from fuzzc.training.refinement.objective import Fit, Objective
from fuzzc.training.refinement.optimizer import Problem, minimize
from fuzzc.training.refinement.vocabulary import STEEP_PRICE, Conjunction, Shape, activate, packed
from fuzzc.training.simd import LANES, aligned_zeros, if_above, load, maximum, splat, store, total

_NARROWEST = 1e-5
"""Of an axis."""
_DAMPING = 4.0
"""Keeps a step to about the width of its ramp, past which the gradient says nothing."""


class _Ramps:
    """The sides of a fit's own numeric terms that have readings on them, as positions."""

    def __init__(self, objective: Objective, fit: Fit) -> None:
        vocabulary = objective.vocabulary
        self.shapes, self.axes = own_shapes(objective, fit), vocabulary.axes
        self.sides = [
            (term, side)
            for term, shape in self.shapes.items()
            for side in (0, 1)
            if len(vocabulary.axes[shape.feature].between(*shape.corners[2 * side : 2 * side + 2]))
        ]
        self.terms, self.falls = np.array(self.sides, np.intp).reshape(-1, 2).T
        self.bands = np.flatnonzero(self.terms[:-1] == self.terms[1:])
        features = [self.shapes[term].feature for term, _ in self.sides]
        # All axes end to end, so that one interpolation serves them all.
        used = sorted(set(features))
        self.offsets = 2.0 * np.searchsorted(used, features)[:, None]
        self.positions = np.concatenate(
            [[], *(vocabulary.axes[f].positions + 2 * i for i, f in enumerate(used))]
        )
        self.edges = np.concatenate([[], *(vocabulary.axes[feature].edges for feature in used)])
        ends = [self.shapes[term].corners[2 * side : 2 * side + 2] for term, side in self.sides]
        self.start = np.array(
            [vocabulary.axes[f].position_of(e) for f, e in zip(features, ends, strict=True)]
        )
        self.lowest, self.highest = np.zeros((len(ends), 2)), np.ones((len(ends), 2))
        for index, (term, side) in enumerate(self.sides):  # a band's other side may be fixed
            feature, corners, _ = self.shapes[term]
            if (term, 1 - side) not in self.sides and math.isfinite(other := corners[2 - side]):
                (self.lowest if side else self.highest)[index] = vocabulary.axes[
                    feature
                ].position_of(other)

    def readings(self, positions: Floats) -> Floats:
        ends = np.interp(positions + self.offsets, self.positions, self.edges).astype(np.float32)
        ends[:, 1] = np.maximum(
            ends[:, 1], np.nextafter(ends[:, 0], np.float32(np.inf)) + np.float32(1e-30)
        )
        return np.asarray(ends, np.float64)

    def jacobian(self, positions: Floats) -> Floats:
        """How far the reading moves for a unit of position, on the inside of the ramp."""
        inward = positions + self.offsets + [1e-9, -1e-9]
        above = np.searchsorted(self.positions, inward).clip(1, len(self.positions) - 1)
        return np.asarray(
            (self.edges[above] - self.edges[above - 1])
            / (self.positions[above] - self.positions[above - 1])
        )

    def ordered(self, positions: Floats) -> Floats:
        tops = (positions[self.bands, 1] + positions[self.bands + 1, 0]) / 2
        positions[self.bands, 1] = np.minimum(positions[self.bands, 1], tops)
        positions[self.bands + 1, 0] = np.maximum(positions[self.bands + 1, 0], tops)
        middle = (positions.sum(axis=1) / 2).clip(_NARROWEST, 1 - _NARROWEST)
        narrow = positions[:, 1] - positions[:, 0] < _NARROWEST
        positions[narrow] = middle[narrow, None] + [-_NARROWEST / 2, _NARROWEST / 2]
        return positions

    def corners(self, positions: Floats) -> dict[int, list[float]]:
        corners = {term: list(shape.corners) for term, shape in self.shapes.items()}
        for (term, side), ends in zip(self.sides, self.readings(positions).tolist(), strict=True):
            corners[term][2 * side : 2 * side + 2] = _gap(
                self.axes[self.shapes[term].feature], *ends
            )
        return corners


def with_tuned_breakpoints(objective: Objective, fit: Fit, steps: int) -> Fit:
    ramps, vocabulary = _Ramps(objective, fit), objective.vocabulary
    if not ramps.sides:
        return fit
    state = objective.loss.state(aligned_zeros(*fit.state.activations.shape))
    has_lift = objective.allowed(fit.rules, fit.state.activations)[1]
    votes, weight_problem = objective.problem(fit.rules, fit.weights, state, has_lift)
    count, rules, weights = len(votes.rule), packed(fit.rules), fit.weights.copy()
    table = vocabulary.table._replace(ramps=vocabulary.table.ramps.copy())
    side_at = np.full((len(table.ramps), 2), -1)
    side_at[ramps.terms, ramps.falls] = np.arange(len(ramps.terms))
    # A band pays the mean of its sides.
    share = 2 / np.isfinite([ramps.shapes[term].corners for term, _ in ramps.sides]).sum(axis=1)
    parallel_map, pieces = objective.loss.pieces(4 * rules.size)
    hessian_diagonal = np.empty(ramps.start.shape)

    def derivatives(rows: tuple[int, int]) -> Floats:
        sums, work = np.zeros((len(share), 4)), aligned_zeros(2, BLOCK)
        known = (
            objective.loss.targets.weights,
            state,
            weights,
            vocabulary.readings,
            table,
            rules,
            side_at,
        )
        _derivatives(*known, *rows, work, sums)
        return sums

    def evaluate(point: Floats) -> tuple[float, Floats]:
        positions = point[count:].reshape(-1, 2)
        ends = ramps.readings(positions)
        widths, spans = (
            ends[:, 1] - ends[:, 0],
            positions[:, 1] - positions[:, 0] + vocabulary.narrowest,
        )
        table.ramps[ramps.terms, 2 * ramps.falls] = ends[np.arange(len(ends)), ramps.falls]
        table.ramps[ramps.terms, 2 * ramps.falls + 1] = 1 / widths
        list(
            parallel_map(
                lambda at: activate(
                    vocabulary.readings, table, rules, at[0], at[1], state.activations
                ),
                pieces,
            )
        )
        weights[votes.rule, votes.then] = point[:count]
        loss, gradient = weight_problem.evaluate(point[:count])
        sums = np.sum(list(parallel_map(derivatives, pieces)), axis=0)
        chain_factor = ramps.jacobian(positions) / widths[:, None]
        steepness = objective.prices.unit * STEEP_PRICE * share / spans
        end_gradients = sums[:, :2] * chain_factor + steepness[:, None] * [1, -1]
        hessian_diagonal[:] = (
            sums[:, 2:] * chain_factor**2
            + _DAMPING * objective.prices.unit / (spans[:, None] - vocabulary.narrowest) ** 2
        )
        price = (
            objective.prices.unit
            * (share * vocabulary.steepness_price(spans - vocabulary.narrowest)).sum()
        )
        return loss + float(price), np.concatenate([gradient, end_gradients.ravel()])

    def preconditioner(held: NDArray[np.bool_]) -> tuple[InverseHessian, Floats]:
        return weight_problem.preconditioner(held)[0], 1 / hessian_diagonal.ravel()

    def project(point: Floats) -> Floats:
        ramps.ordered(point[count:].reshape(-1, 2))
        return point

    lower, upper = (
        np.append(weight_problem.lower, ramps.lowest),
        np.append(weight_problem.upper, ramps.highest),
    )
    problem = Problem(evaluate, preconditioner, lower, upper, 6, project)
    # Readings just at a ramp's end resist its widening, which the gradient must see.
    widened = ramps.start + 1e-3 * np.diff(ramps.start) * [-1, 1]
    start = project(np.append(weights[votes.rule, votes.then], widened).clip(lower, upper))
    point, _ = minimize(problem, start, 2 * objective.precision(fit.cost), steps)
    return with_corners(objective, fit.rules, weights, ramps.corners(point[count:].reshape(-1, 2)))


def own_shapes(objective: Objective, fit: Fit) -> dict[int, Shape]:
    entries = {term: objective.vocabulary.entries[term] for rule in fit.rules for term in rule}
    return {term: entry for term, entry in sorted(entries.items()) if isinstance(entry, Shape)}


def _gap(axis: Axis, low: float, high: float) -> tuple[float, float]:
    """A ramp with no reading on it may as well reach those on each side. Others stay."""
    if math.isinf(low) or len(axis.between(low, high)):
        return low, high
    above = min(max(int(axis.distinct.searchsorted(high)), 1), len(axis.distinct) - 1)
    return axis.distinct.item(above - 1), axis.distinct.item(above)


def with_corners(
    objective: Objective,
    rules: tuple[Conjunction, ...],
    weights: Floats,
    corners: Mapping[int, list[float]],
) -> Fit:
    """The fit of these rules once their terms have new corners."""
    vocabulary, numbers = objective.vocabulary, {}
    for term, points in corners.items():
        a, b, c, d = map(to_breakpoint, points)
        if b > c:  # the top closes toward the broader side, which feels it less
            b = c = b if b - a < d - c else c
        entry = vocabulary.entries[term]
        if isinstance(entry, Shape) and (a < b or math.isinf(a)) and (c < d or math.isinf(d)):
            numbers[term] = vocabulary.number(entry._replace(corners=Trapezoid(a, b, c, d)))
    while True:
        moved = [tuple(sorted(numbers.get(term, term) for term in rule)) for rule in rules]
        has_lift = objective.have_lift(moved, weights, vocabulary.activations(moved))
        # A rule that would lose its lift keeps its old terms.
        reverted = {
            term for index in np.flatnonzero(~has_lift) for term in rules[index]
        } & numbers.keys()
        if not reverted:
            break
        numbers = {old: new for old, new in numbers.items() if old not in reverted}
    start: dict[Conjunction, Floats] = {}
    for rule, own in zip(moved, weights, strict=True):
        start[rule] = start.get(rule, 0) + own
    return objective.fit(start)


@kernel
def _derivatives(
    row_weights: Any,
    state: Any,
    weights: Any,
    readings: Any,
    table: Any,
    rules: Any,
    side_at: Any,
    start: int,
    stop: int,
    work: Any,
    sums: Any,
) -> None:
    """Add up the loss's gradient and Gauss-Newton Hessian in the two ends of each side.

    `sums` is [sides, (two gradients, two Hessians)], for a move of one ramp's width.
    """
    count = len(row_weights)
    for first in range(start, stop, BLOCK):
        length = min(stop - first, BLOCK)
        for rule in range(1, len(rules)):
            for at in range(0, length, LANES):
                store(work, at, splat(0.0))
                store(work, BLOCK + at, splat(0.0))
            for label in range(weights.shape[1]):
                weight, source = np.float32(weights[rule, label]), label * count + first
                for at in range(0, length if weight > 0 else 0, LANES):
                    p = load(state.probabilities, source + at)
                    store(work, at, load(work, at) + weight * load(state.residuals, source + at))
                    store(
                        work, BLOCK + at, load(work, BLOCK + at) + weight * weight * p * (1.0 - p)
                    )
            for place in range(rules.shape[1]):
                term = rules[rule, place]
                for falls in range(2 if term >= 0 else 0):
                    side = side_at[term, falls]
                    if side < 0:
                        continue
                    foot, slope = table.ramps[term, 2 * falls], table.ramps[term, 2 * falls + 1]
                    slope, source = (
                        -slope if falls else slope,
                        table.sources[term, 0] * count + first,
                    )
                    at_foot, at_top, foot_hessian, top_hessian = (
                        splat(0.0),
                        splat(0.0),
                        splat(0.0),
                        splat(0.0),
                    )
                    for at in range(0, length, LANES):
                        degree = (load(readings, source + at) - foot) * slope
                        fired = load(state.activations, rule * count + first + at)
                        top = if_above(degree, 0.0, if_above(0.999999, degree, fired, 0.0), 0.0)
                        rest = top / maximum(degree, 1e-20) - top
                        residual = load(work, at)
                        hessian = load(work, BLOCK + at) * load(row_weights, first + at)
                        at_foot += residual * rest
                        at_top += residual * top
                        foot_hessian += hessian * rest * rest
                        top_hessian += hessian * top * top
                    sign = -1 if falls else 1
                    sums[side, falls] += sign * total(at_foot)
                    sums[side, 1 - falls] += sign * total(at_top)
                    sums[side, 2 + falls] += total(foot_hessian)
                    sums[side, 3 - falls] += total(top_hessian)
