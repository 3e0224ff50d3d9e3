"""Chooses the rows of a controller's built-in self-test, and the outputs that they may give.

The expected outputs come from the reference, so the test on the chip does not repeat a fault of the
compiler. The rows are a greedy set cover of the rules.
"""

import numpy as np

from fuzzc.model import control_reference
from fuzzc.model.control import control_of
from fuzzc.model.reference import Rows
from fuzzc.model.types import Model
from fuzzc.verification.c.harness import spread
from fuzzc.verification.controllers.codes import input_scales, output_scales, to_codes, to_values
from fuzzc.verification.controllers.degrees import Precision
from fuzzc.verification.controllers.envelope import allowed_outputs
from fuzzc.verification.controllers.rows import (
    verification_rows,
)

_SELF_TEST_ROWS = 16  # each one costs flash
_SELF_TEST_CANDIDATES = 600
_CLEARLY_FIRES = 0.1


def self_test_rows(model: Model, integer: bool) -> tuple[Rows, Rows, Rows]:
    """A few rows for C to carry, with the lowest and highest that each output may be on them.

    Each row is the one that fires the most rules that the rows before it left out.
    """
    x = verification_rows(model)
    precision = Precision.of_integers(model) if integer else Precision()
    given = x = spread(x[np.isfinite(x).all(axis=1)], _SELF_TEST_CANDIDATES)
    if integer:
        given = to_codes(input_scales(model), x)
        x = to_values(input_scales(model), given)
    allowed, outputs = list(allowed_outputs(model, x, precision)), control_of(model).outputs
    limits = np.array([(o.clamp and o.range) or (-np.inf, np.inf) for o in outputs]).T
    lowest, highest = np.clip(np.array([each[2:4] for each in allowed]).transpose(1, 2, 0), *limits)
    sure = ~np.any([each.may_fall_back for each in allowed], axis=0)
    sure &= (np.maximum(np.abs(lowest), np.abs(highest)) < 1e30).all(axis=1)
    fired = (control_reference.firing(model, x) > _CLEARLY_FIRES) & sure[:, None]
    chosen: list[int] = []
    while fired.any() and len(chosen) < _SELF_TEST_ROWS:
        chosen.append(int(fired.sum(axis=1).argmax()))
        fired &= ~fired[chosen[-1]]
    ends = np.array([lowest[chosen], highest[chosen]])
    room = np.array([-1, 1])[:, None, None]
    if integer:
        ends = to_codes(
            output_scales(model), ends + room * 0.6 * np.array(output_scales(model))[:, 0]
        )
    else:
        ends += room * np.abs(ends) * 2.0**-22
    return given[chosen], ends[0], ends[1]
