"""Holds the outputs that a controller's code gave to the envelope around the reference's."""

from collections.abc import Sequence

import numpy as np

from fuzzc.model import control_reference, curves
from fuzzc.model.control import Output, control_of
from fuzzc.model.reference import Floats, Rows
from fuzzc.model.scales import LARGEST_CODE, output_scale
from fuzzc.model.types import Model
from fuzzc.verification.compare import Agreement, VerificationError
from fuzzc.verification.controllers.degrees import Precision
from fuzzc.verification.controllers.envelope import Allowed, allowed_outputs
from fuzzc.verification.controllers.rows import (
    row_text,
)

_BLOCK_CELLS = 2**22  # of rows times rules, which bounds the memory


def compare(
    model: Model, x: Rows, y: Floats, who: str, precision: Precision, bounds: Sequence[float] = ()
) -> Agreement:
    """Raise unless a correct target could give `y`, in which NaN is an output that holds.

    `bounds` are the errors that integer code states for its outputs.
    """
    outputs, near_ties, used = control_of(model).outputs, 0, 0.0
    size = 1024 + _BLOCK_CELLS // (1 + len(model.rules))
    for start in range(0, len(x), size):
        rows, given = x[start : start + size], y[start : start + size]
        expected = control_reference.evaluate(model, rows)
        for index, allowed in enumerate(allowed_outputs(model, rows, precision)):
            output, got, want = outputs[index], given[:, index], expected[:, index]
            wrong, ties, share = _judge(model, output, allowed, got, want, precision)
            why = "rounding cannot explain that"
            if bounds and not wrong.any():
                wrong = _beyond_bound(model, output, rows, allowed, got - want, bounds[index])
                why = f"its header promises {bounds[index]:.3g} over the strongest rule's degree"
            if wrong.any():
                row = int(wrong.argmax())
                raise VerificationError(
                    f"{who} gives {output.name} = {got[row]:.7g} where the reference gives "
                    f"{want[row]:.7g}, and {why}.\n{row_text(model, rows[row])}"
                )
            near_ties, used = near_ties + ties, max(used, share)
    return Agreement(len(x), (who,), near_ties, used)


def _judge(
    model: Model, output: Output, allowed: Allowed, got: Floats, want: Floats, precision: Precision
) -> tuple[Rows, int, float]:
    """The wrong rows, the count of near ties, and the largest share of the tolerance used."""
    limits, half_step = np.array([-np.inf, np.inf]), 0.0
    if precision.unit:
        step, offset = output_scale(model, output)
        limits, half_step = offset + step * LARGEST_CODE * np.array([-1, 1]), 0.6 * step
    if output.clamp and output.range:
        limits = np.array(output.range)
    slack = half_step + 2.0**-23 * np.abs(np.nan_to_num(got))
    lowest, highest, tie_lowest, tie_highest = np.clip(allowed[:4], *limits)
    fallback = np.nan if output.hold else output.resting_value
    fell_back = np.isnan(got) if np.isnan(fallback) else np.abs(got - fallback) <= slack
    with np.errstate(invalid="ignore"):
        near = allowed.may_fire & (lowest - slack <= got) & (got <= highest + slack)
        tied = allowed.may_fire & (tie_lowest - slack <= got) & (got <= tie_highest + slack) & ~near
        overflows = ~allowed.may_fall_back & np.isinf(allowed.highest)
        overflows |= allowed.may_fire & np.isinf(allowed.highest) & output.weighted & np.isnan(got)
        used = np.abs(got - np.clip(want, *limits)) / (slack + (highest - lowest) / 2 + 1e-300)
    right = near | tied | overflows | (fell_back & allowed.may_fall_back)
    counted = near & ~allowed.may_fall_back & np.isfinite(used)
    return ~right, int(tied.sum()), float(used[counted].max(initial=0.0))


def _beyond_bound(
    model: Model, output: Output, x: Rows, allowed: Allowed, error: Floats, bound: float
) -> Rows:
    """The promise covers readings within range on which a rule surely fires, but no near tie."""
    lower, upper = np.array([curves.span(feature) for feature in model.features]).T
    covered = ((lower <= x) & (x <= upper))[:, list(model.used_features)].all(axis=1)
    covered &= (
        ~allowed.may_fall_back
        & (allowed.tie_lowest == allowed.lowest)
        & (allowed.tie_highest == allowed.highest)
    )
    step, offset = output_scale(model, output)
    covered &= (
        np.maximum(np.abs(allowed.lowest - offset), np.abs(allowed.highest - offset))
        < step * LARGEST_CODE
    )
    return np.asarray(covered & (np.abs(error) * np.minimum(allowed.strongest, 1) > bound))
