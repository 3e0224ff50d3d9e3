"""The scan's kernels: histograms of the gradient and Hessian, and each term's gain from them.

A term's gain is the fall in the loss from one Newton step, g² / 2h, with only the intercept
adapting. A residual here is a negative gradient. Every numeric term is one rising ramp less
another, so the sums of a few dozen ramps of all widths score every ramp and band. For a category
feature, the categories are ordered by their shrunken Newton step, and a set is cut off at a
threshold, as gradient boosting does.
"""

from typing import Any, NamedTuple

import numpy as np

from fuzzc.training.kernels import kernel, subroutine
from fuzzc.training.refinement import vocabulary
from fuzzc.training.refinement.grid import ALWAYS, NEVER
from fuzzc.training.refinement.likelihood import LOG2_E
from fuzzc.training.refinement.vocabulary import MISSING_PRICE
from fuzzc.training.simd import (
    LANES,
    QUAD,
    exp2,
    if_above,
    load,
    load_quad,
    log2,
    maximum,
    splat,
    splat_quad,
    store,
    total,
)

_RESIDUAL, _HESSIAN, _SQUARED, _LIFT = range(QUAD)
"""A bin's sums, each over its rows times the prefix's degree; `_SQUARED` times that again."""
BASIS = np.eye(QUAD, dtype=np.float32)
MISSING_DEGREES = (None, 0, 1)
"""By mode. None is the term's mean degree."""
_SHRINKAGE = 1.0
"""The Hessian at which a category's own gradient counts for half."""
_THRESHOLDS = 16
_CHORD = 0.5
"""Of a rule's weight. More keeps its variants from dropping rows; less lets them move further."""
set_price = subroutine(vocabulary.set_price)


class Scoring(NamedTuple):
    """What turns a term's sums into its gain."""

    ridge: float
    unit: float
    band_price: float
    total_hessian: float
    price_against: float
    """What more a vote against the direction costs; infinite unless there are two classes."""


@kernel
def directional(
    weights: Any, state: Any, direction: Any, replaced: Any, scale: float, out: Any
) -> float:
    """Each row's residual and Hessian along `direction`, without `scale` × `replaced`'s vote.

    The loss is flat on rows that a heavy rule settles, yet they would suffer if it left them. So
    their Hessian is taken from a chord over a good part of its weight, where that is more.
    """
    count, residual_sum, hessian_sum, cross_sum = len(weights), splat(0.0), splat(0.0), splat(0.0)
    reach = min(_CHORD * scale, 20.0)
    for row in range(0, count, LANES):
        residual, mean, square, odds = splat(0.0), splat(0.0), splat(0.0), splat(1.0)
        shift = if_above(load(replaced, row), 0.5, -reach, reach)
        for label in range(len(direction)):
            if direction[label] > 0:
                p = load(state.probabilities, label * count + row)
                residual += direction[label] * load(state.residuals, label * count + row)
                mean += direction[label] * p
                square += direction[label] * direction[label] * p
                odds += p * (exp2(shift * (direction[label] * LOG2_E)) - 1.0)
        hessian = square - mean * mean
        if reach > 1:
            excess = log2(maximum(odds, 1e-9)) / LOG2_E - shift * mean
            hessian = maximum(hessian, excess * (2 / (reach * reach)))
        hessian *= load(weights, row)
        residual_sum += residual
        hessian_sum += hessian
        cross_sum += hessian * load(replaced, row)
        store(out, row, residual)
        store(out, count + row, hessian)
    total_hessian = max(total(hessian_sum), 1e-12)
    # Let the intercept adapt. If it is held at a bound, the residuals do not sum to 0, and any
    # term that is nearly constant would seem to gain without end.
    centre = (total(cross_sum) * scale + total(residual_sum)) / total_hessian
    for row in range(0, count, LANES):
        shift = load(replaced, row) * scale - centre
        store(out, row, load(out, row) + load(out, count + row) * shift)
    return float(total_hessian)


@kernel
def accumulate(bins: Any, prefix: Any, rows: Any, lift: Any, basis: Any, sums: Any) -> None:
    for at in range(0, sums.size, QUAD):
        store(sums, at, splat_quad(0.0))
    for row in range(len(prefix)):
        degree = prefix[row]
        if degree > 0:
            hessians = (
                load_quad(basis, _HESSIAN * QUAD) + load_quad(basis, _SQUARED * QUAD) * degree
            )
            amounts = load_quad(basis, _RESIDUAL * QUAD) * rows[0, row] + hessians * rows[1, row]
            amounts = (amounts + load_quad(basis, _LIFT * QUAD) * lift[row]) * degree
            for axis in range(bins.shape[1]):
                at = bins[row, axis]
                store(sums, at, load_quad(sums, at) + amounts)


@subroutine
def _gain(
    residual: float,
    hessian: float,
    squared: float,
    lift: float,
    mean: float,
    absent: Any,
    modes: int,
    scoring: Any,
    slope: int,
) -> tuple[float, int]:
    """A term's gain, and the best way for it to treat a missing reading.

    A vote must have the same sign as the lift, and as `slope` unless that is 0.
    """
    best, best_mode = -np.inf, 0
    for mode in range(modes):
        degree = mean if mode == 0 else mode - 1.0
        g, h = residual + degree * absent[_RESIDUAL], hessian + degree * absent[_HESSIAN]
        if g * (lift + degree * absent[_LIFT]) > 0 and g * slope >= 0:
            centred = squared + degree * degree * absent[_SQUARED] - h * h / scoring.total_hessian
            gain = 0.5 * g * g / (max(centred, 0.0) + 2 * scoring.ridge)
            gain -= scoring.unit * MISSING_PRICE * (mode > 0) + (
                scoring.price_against if g < 0 else 0
            )
            if gain > best:
                best, best_mode = gain, mode
    return best, best_mode


@kernel
def screen(grid: Any, sums: Any, scoring: Any, gains: Any) -> None:
    """Each axis's best gain from a crisp step or band, which ranks axes at little cost."""
    either_way = scoring.price_against < np.inf
    for axis in range(len(gains)):
        first, last = np.uintp(grid.bin_starts[axis]), np.uintp(grid.bin_starts[axis + 1] - 1)
        best = 0.0
        for turn in range(2):  # from each end, as only a band's far edge is free
            g = h = q = band_g = band_h = band_q = 0.0
            sign = -1.0 if turn and either_way else 1.0
            for step in range(last - first):
                at = np.uintp(last - 1 - step if turn else first + step)
                if sign * band_g <= 0:
                    band_g = band_h = band_q = 0.0
                g, band_g = g + sums[at, _RESIDUAL], band_g + sums[at, _RESIDUAL]
                h, band_h = h + sums[at, _HESSIAN], band_h + sums[at, _HESSIAN]
                q, band_q = q + sums[at, _SQUARED], band_q + sums[at, _SQUARED]
                for residual, cross_sum, replaced in ((g, h, q), (band_g, band_h, band_q)):
                    hessian = (
                        max(replaced - cross_sum * cross_sum / scoring.total_hessian, 0)
                        + _SHRINKAGE
                    )
                    if (residual > 0 or either_way) and residual * residual > 2 * best * hessian:
                        best = residual * residual / (2 * hessian)
        gains[axis] = best


@kernel
def choose(
    grid: Any,
    sums: Any,
    scoring: Any,
    slopes: Any,
    work: Any,
    wanted: Any,
    gains: Any,
    choices: Any,
    members: Any,
) -> None:
    for axis in range(len(gains)):
        first, last = grid.bin_starts[axis], grid.bin_starts[axis + 1] - 1
        modes, choice = 3 if grid.kinds[axis, 1] else 1, choices[axis]
        if not wanted[axis]:
            gains[axis] = -np.inf
        elif grid.kinds[axis, 0] < 0:
            gains[axis] = _best_set(
                sums[first : last + 1],
                grid.points[first:last],
                modes,
                scoring,
                choice,
                members[first:last],
            )
        else:
            _sum_ramps(grid, axis, sums, work)
            gains[axis] = _best_shape(
                grid, axis, work[1], sums[last], modes, scoring, slopes[axis], choice
            )


@subroutine
def _sum_ramps(grid: Any, axis: int, sums: Any, work: Any) -> None:
    """Leave in `work[1]` each ramp's sums by degree, and then by degree squared."""
    first, last = grid.bin_starts[axis], grid.bin_starts[axis + 1] - 1
    above, out, stride = work[0], work[1], 2 * QUAD
    running = splat_quad(0.0)
    for at in range(last - 1, first - 1, -1):
        store(above, (at - first) * stride, running)
        running += load_quad(sums, at * QUAD)
    for half in (0, QUAD):
        store(out, ALWAYS * stride + half, running)
        store(out, NEVER * stride + half, splat_quad(0.0))
    start = grid.ramp_starts[axis]
    for ramp in range(2, grid.ramp_starts[axis + 1] - start):
        low, high = first + grid.ramps[start + ramp, 0], first + grid.ramps[start + ramp, 1]
        plain = squared = load_quad(above, (high - first) * stride)
        foot = grid.points[low, 0]
        rise = 1 / (grid.points[high, 0] - foot)
        for at in range(low + 1, high + 1):
            degree = (grid.points[np.uintp(at), 1] - foot) * rise
            part = load_quad(sums, at * QUAD) * degree
            plain += part
            squared += part * degree
        store(out, ramp * stride, plain)
        store(out, ramp * stride + QUAD, squared)


@subroutine
def _best_shape(
    grid: Any, axis: int, ramps: Any, absent: Any, modes: int, scoring: Any, slope: int, choice: Any
) -> float:
    """Try every ramp both ways, every coarse band, and bands with the best ramp as a side."""
    start, coarse = grid.ramp_starts[axis], grid.kinds[axis, 0]
    count = grid.ramp_starts[axis + 1] - start
    ends, stats = grid.ramps[start:], grid.ramp_stats[start:]
    best, sharpest, anchor = -np.inf, -np.inf, 0
    for turn in range(coarse + 1 if slope == 0 else 2):
        partner = turn if turn < coarse else anchor
        if turn == coarse and anchor < coarse:
            break
        for other in range(count if partner < 2 or turn == coarse else partner):
            rise, fall = (partner, other) if partner == ALWAYS else (other, partner)
            band = partner >= 2
            if band and ends[rise, 1] > ends[fall, 0]:
                rise, fall = fall, rise
            if band and (other < 2 or ends[rise, 1] > ends[fall, 0]):
                continue
            up, down = ramps[np.uintp(rise)], ramps[np.uintp(fall)]
            gain, mode = _gain(
                up[_RESIDUAL] - down[_RESIDUAL],
                up[_HESSIAN] - down[_HESSIAN],
                up[QUAD + _SQUARED] - 2 * down[_SQUARED] + down[QUAD + _SQUARED],
                up[_LIFT] - down[_LIFT],
                stats[rise, 1] - stats[fall, 1],
                absent,
                modes,
                scoring,
                slope * (int(rise >= 2) - int(fall >= 2)),
            )
            if other < 2 and (mode == 0 or rise == fall == ALWAYS):
                continue  # a constant
            if not band and gain > sharpest:
                sharpest, anchor = gain, other
            price = stats[rise, 0] + stats[fall, 0]
            gain -= scoring.unit * (price / 2 + scoring.band_price if band else price)
            if gain > best:
                best, choice[0], choice[1], choice[2] = gain, rise, fall, mode
    return best


@subroutine
def _best_set(sums: Any, points: Any, modes: int, scoring: Any, choice: Any, members: Any) -> float:
    count, present = len(points), 0
    for at in range(count):
        present += points[at, 2] > 0
    best, best_side, best_threshold = -np.inf, 1, np.inf
    for turn in range(-1, min(count, _THRESHOLDS) + 1):
        for side in (1, -1):
            if turn < 0:  # the empty set and the full one, for missing readings alone
                threshold = side * np.inf
            elif turn < min(count, _THRESHOLDS):
                threshold = side * _newton_step(sums[turn * count // min(count, _THRESHOLDS)])
            else:
                threshold = -np.inf
                for at in range(count):
                    threshold = max(threshold, side * _newton_step(sums[at]))
            residual = hessian = squared = lift = mean = 0.0
            size = 0
            for at in range(count):
                if points[at, 2] > 0 and side * _newton_step(sums[at]) >= threshold:
                    residual += sums[at, _RESIDUAL]
                    hessian += sums[at, _HESSIAN]
                    squared += sums[at, _SQUARED]
                    lift += sums[at, _LIFT]
                    mean += points[at, 2]
                    size += 1
            gain, mode = _gain(
                residual, hessian, squared, lift, mean, sums[count], modes, scoring, 0
            )
            if (size == 0 and mode != 2) or (size == present and mode != 1):
                continue
            if 0 < size < present and min(mean, 1 - mean) < points[0, 3]:
                continue
            gain -= scoring.unit * set_price(present, size)
            if gain > best:
                best, best_side, best_threshold, choice[2] = gain, side, threshold, mode
    inside = 0
    for at in range(count):
        members[at] = points[at, 2] > 0 and best_side * _newton_step(sums[at]) >= best_threshold
        inside += members[at]
    for at in range(count):
        if points[at, 2] == 0:  # categories with no rows go with the many
            members[at] = 2 * inside > present
    return best


@subroutine
def _newton_step(sums: Any) -> float:
    return float(sums[_RESIDUAL] / (sums[_SQUARED] + _SHRINKAGE))
