"""Minimise a smooth function within bounds, by L-BFGS that starts from a real inverse Hessian.

Where that Hessian is exact and is renewed at each step, this is Newton's method. Where it is block
diagonal, or diagonal as for breakpoints, the remembered steps supply what it leaves out.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fuzzc.model.reference import Floats
from fuzzc.training.kernels import kernel, subroutine
from fuzzc.training.refinement.likelihood import InverseHessian

_MEMORY = 8
_BACKTRACKS = 5
_PATIENCE = 3
"""How many times the promised fall a function might still fall."""
_LONGEST_STEP = 4.0
"""In log odds."""


class Problem(NamedTuple):
    evaluate: Callable[[Floats], tuple[float, Floats]]
    """The value and the gradient."""
    preconditioner: Callable[[NDArray[np.bool_]], tuple[InverseHessian, Floats]]
    """At the point last evaluated, with some variables held: the inverse Hessian of the first
    variables, and its diagonal for the rest."""
    lower: Floats
    upper: Floats
    hessian_interval: int
    """The steps for which one Hessian serves."""
    project: Callable[[Floats], Floats] | None = None
    """Keeps any constraints besides the bounds."""


def minimize(
    problem: Problem, point: Floats, tolerance: float, most_steps: int, cutoff: float = math.inf
) -> tuple[Floats, float]:
    """The best point, which was the last evaluated, and its value; or infinity for a value as soon
    as it clearly cannot get below `cutoff`."""
    value, gradient = problem.evaluate(point)
    history, work = np.zeros((2, _MEMORY, len(point))), np.empty((2, max(len(point), _MEMORY)))
    values, pairs, predicted, restart = [value], 0, math.inf, True
    for steps in range(most_steps):
        if restart or (steps % problem.hessian_interval == 0 and predicted > 10 * tolerance):
            held = np.where(gradient > 0, point <= problem.lower, point >= problem.upper)
            blocks, diagonal = problem.preconditioner(held)
            pairs *= problem.hessian_interval > 1 and not restart
        step = np.empty_like(point)
        _two_loop(gradient, held, history, pairs, blocks, diagonal, work, step)
        predicted = _clip_to_bounds(
            point, problem.lower, problem.upper, gradient, held, blocks, step
        )
        if abs(predicted) < tolerance:
            break
        if predicted < 0:  # the remembered steps misled
            restart = True
            continue
        recent = values[-3] - value if steps > 3 and len(values) > 2 else math.inf
        if (
            value - _PATIENCE * min(predicted * (1 + (problem.hessian_interval > 1)), recent)
            > cutoff
        ):
            return point, math.inf
        if recent < tolerance:
            break
        longest = abs(step).max()
        if restart := longest > _LONGEST_STEP:
            step *= _LONGEST_STEP / longest
        for _ in range(_BACKTRACKS):
            trial = np.minimum(np.maximum(point + step, problem.lower), problem.upper)
            trial = trial if problem.project is None else problem.project(trial)
            new_value, new_gradient = problem.evaluate(trial)
            if new_value < value:
                break
            step *= 0.3
        else:
            return point, problem.evaluate(point)[0]
        history[0, pairs % _MEMORY] = trial - point
        history[1, pairs % _MEMORY] = new_gradient - gradient
        point, value, gradient, pairs = trial, new_value, new_gradient, pairs + 1
        values.append(value)
    return point, value


@kernel
def _clip_to_bounds(
    point: Any, lower: Any, upper: Any, gradient: Any, held: Any, inverse_hessian: Any, step: Any
) -> float:
    """Hold each weight that the step would take past a bound at that bound, and let the rest of its
    block make up for it. Returns the fall that the step then promises."""
    blocks, inverse = inverse_hessian
    for label in range(len(blocks)):
        low, high = blocks[label, 0], blocks[label, 1]
        while label == 0 or low != blocks[label - 1, 0]:
            worst, excess = -1, 0.0
            for vote in range(low, high):
                reached = point[vote] + step[vote]
                past = min(reached - lower[vote], 0) + max(reached - upper[vote], 0)
                if not held[vote] and abs(past) > abs(excess):
                    worst, excess = vote, past
            if worst < 0:
                break
            held[worst], pivot = True, inverse[worst, worst - low]
            step[worst] -= excess
            for vote in range(low, high):
                if not held[vote]:
                    share = inverse[vote, worst - low] / pivot
                    step[vote] -= share * excess
                    for other in range(high - low):
                        inverse[vote, np.uintp(other)] -= share * inverse[worst, np.uintp(other)]
    predicted = 0.0
    for index in range(len(step)):
        predicted -= step[index] * gradient[index] / 2
    return predicted


@kernel
def _two_loop(
    gradient: Any,
    held: Any,
    history: Any,
    pairs: int,
    inverse_hessian: Any,
    diagonal: Any,
    work: Any,
    step: Any,
) -> None:
    """The two-loop recursion."""
    size, slope, alphas = len(step), work[0], work[1]
    for index in range(size):
        slope[index] = 0 if held[index] else -gradient[index]
    oldest = max(0, pairs - _MEMORY)
    for age in range(pairs - 1, oldest - 1, -1):
        moved, change = history[0, age % _MEMORY], history[1, age % _MEMORY]
        alphas[age % _MEMORY] = alpha = _over_curvature(moved, slope, moved, change)
        for index in range(size):
            slope[index] -= alpha * change[index]
    blocks, inverse = inverse_hessian
    for index in range(size):
        slope[index] = 0 if held[index] else slope[index]
        step[index] = diagonal[index - len(inverse)] * slope[index] if index >= len(inverse) else 0
    for label in range(len(blocks)):
        low, high = blocks[label, 0], blocks[label, 1]
        for vote in range(low, high if label == 0 or low != blocks[label - 1, 0] else low):
            for other in range(low, high):
                step[np.uintp(other)] += inverse[vote, np.uintp(other - low)] * slope[vote]
    for age in range(oldest, pairs):
        moved, change = history[0, age % _MEMORY], history[1, age % _MEMORY]
        alpha = alphas[age % _MEMORY] - _over_curvature(change, step, moved, change)
        for index in range(size):
            step[index] += alpha * moved[index]
    for index in range(size):
        step[index] = 0 if held[index] else step[index]


@subroutine
def _over_curvature(a: Any, b: Any, moved: Any, change: Any) -> float:
    """a · b over the curvature along a remembered step; 0, to skip it, if there is none."""
    above = below = 0.0
    for index in range(len(moved)):
        above += a[index] * b[index]
        below += moved[index] * change[index]
    return above / below if below > 1e-12 else 0.0
