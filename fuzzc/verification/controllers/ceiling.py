"""The most that a controller's integer code may state as its error bound.

A compiler that got a number wrong would measure the damage and state that as its bound. So the
bound is believed only up to this ceiling, which is worked out from the model alone.
"""

import numpy as np

from fuzzc.model import control_reference, curves, sampling
from fuzzc.model.control import control_of
from fuzzc.model.scales import output_scale
from fuzzc.model.types import Model
from fuzzc.verification.controllers.degrees import Precision, rule_bounds
from fuzzc.verification.controllers.rows import (
    verification_rows,
)


def error_ceiling(model: Model, index: int, precision: Precision) -> float:
    """The bound of an output whose degrees were all as far off as `precision` allows."""
    control, values = (
        control_of(model),
        control_reference.inputs(model, verification_rows(model))[0],
    )
    output = control.outputs[index]
    widths = (np.ptp(bounds, axis=0).max() for bounds in rule_bounds(model, values, precision))
    error = 0.0
    for rule, width in zip(model.rules, widths, strict=True):
        for conclusion in (control.conclusions[vote.then] for vote in rule.votes):
            floor = 2.0**-13 * max(1.0, rule.weight.upper) * (1 + len(rule.conditions))
            error += (
                (conclusion.output == index)
                * (width + floor + control.epsilon)
                * 4 ** len(conclusion.degree_hedges)
            )
    step = output_scale(model, output).step
    if output.weighted:
        spans = np.array([np.abs(curves.span(feature)).max() for feature in model.features])[
            :, None
        ]
        sizes = (c._replace(parameters=tuple(map(abs, c.parameters))) for _, c in output.terms)
        return 3 * step + 2 * error * max(
            float(control_reference.function(c, spans)[0]) for c in sizes
        )
    points, table = sampling.sampled_terms(output)
    if output.method != "centroid":
        return 3 * step + float(points[1] - points[0]) * (output.method == "interpolated bisector")
    areas = np.array([table.sum(axis=1), (1 - table).sum(axis=1), (table**4).sum(axis=1)])
    hedged = any(c.term_hedges for c in control.conclusions)
    areas = areas[: 3 if hedged else 1]
    error += len(model.rules) * output.samples * precision.unit
    least = float(areas[areas > 0].min(initial=output.samples))
    return 3 * step + error * float(np.ptp(points)) * 2 * output.samples / least
