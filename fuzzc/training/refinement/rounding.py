"""Give a finished fit breakpoints that read well and generalise.

A breakpoint is rounded to the fewest digits that move it only a little along its ramp. A ramp that
spans a gap in the readings is moved to the gap's middle, for the widest margin.
"""

import math

import numpy as np

from fuzzc.model.numbers import to_breakpoint
from fuzzc.training.refinement.axes import Axis
from fuzzc.training.refinement.breakpoints import own_shapes, with_corners
from fuzzc.training.refinement.objective import Fit, Objective

_WIDE_GAP = 0.04
"""Of a ramp, and of its axis."""
_GAP_STEPS = 8
"""Usual steps between readings, short of which a gap is only their grain."""
_ROUNDINGS = (0.08, 0.01, 0.001)
"""The shares of its ramp by which a breakpoint may move, to lose a digit."""


def with_rounded_breakpoints(objective: Objective, fit: Fit) -> Fit:
    """With each breakpoint in as few digits as its ramp allows.

    A term keeps its corners if rounding them would cost a rule its lift, and is then tried with
    more digits.
    """
    waiting = own_shapes(objective, fit)
    for share in _ROUNDINGS:
        corners = {}
        for term, (feature, (a, b, c, d), _) in waiting.items():
            axis = objective.vocabulary.axes[feature]
            corners[term] = [*_short_ends(axis, a, b, share), *_short_ends(axis, c, d, share)]
        fit = with_corners(objective, fit.rules, fit.weights, corners)
        waiting = {
            term: shape
            for term, shape in own_shapes(objective, fit).items()
            if term in corners and list(shape.corners) != list(map(to_breakpoint, corners[term]))
        }
        if not waiting:
            break
    return fit


def with_centred_ramps(objective: Objective, fit: Fit) -> Fit:
    """With each ramp that spans a wide gap in the readings moved to the gap's middle, unless the
    rows object. They cannot tell where in a gap the boundary lies, and the middle is safest."""
    for term, (feature, corners, _) in own_shapes(objective, fit).items():
        axis = objective.vocabulary.axes[feature]
        moved = [*_gap_middle(axis, *corners[:2]), *_gap_middle(axis, *corners[2:])]
        if moved != list(corners):
            trial = with_corners(objective, fit.rules, fit.weights, {term: moved})
            fit = trial if trial.loss < fit.loss + objective.prices.unit else fit
    return fit


def _gap_middle(axis: Axis, low: float, high: float) -> tuple[float, float]:
    if math.isinf(low):
        return low, high
    points = np.array([low, *axis.between(low, high), high])
    gaps = np.diff(points)
    widest, (before, after) = gaps.max(), points[gaps.argmax() :][:2].tolist()
    wide = min(widest / (high - low), np.ptp(axis.position_of([before, after]))) > _WIDE_GAP
    if not wide or widest < _GAP_STEPS * np.median(np.diff(axis.distinct)):
        return low, high
    return before + widest / 4, after - widest / 4


def _short_ends(axis: Axis, low: float, high: float, share: float) -> tuple[float, float]:
    if math.isinf(low):
        return low, high
    room = share * (high - low)
    if len(axis.between(low, high)):
        return _shortest_within(low, room, room), _shortest_within(high, room, room)
    return _shortest_within(low, 0, 2 * room), _shortest_within(high, 2 * room, 0)


def _shortest_within(value: float, down: float, up: float) -> float:
    slack = 1e-7 * abs(value)  # float32 holds 0.3 as a little more
    for digits in range(-math.ceil(math.log10(abs(value) + down + up)) - 1, 60):
        step = 10.0**-digits
        for near in sorted(
            (math.floor(value / step), math.ceil(value / step)), key=lambda n: abs(n * step - value)
        ):
            if value - down - slack <= near * step <= value + up + slack:
                return near * step
    return value
