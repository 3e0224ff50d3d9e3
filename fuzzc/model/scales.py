"""The int16 coding of readings that integer targets take: reading = offset + step × code.

This is affine quantisation, with the lowest code kept for a missing reading. A scale that the model
does not state follows from its ranges, so the compiler and verification find the same one.
"""

import math

from fuzzc.model.control import Output
from fuzzc.model.numbers import significant
from fuzzc.model.types import Feature, Interval, Model, Scale

MISSING_CODE = -32768
LARGEST_CODE = 32767


def scale_of(feature: Feature) -> Scale:
    """A numeric feature's declared scale, else one that covers its range, else its breakpoints."""
    points = feature.range or [
        point for term in feature.terms for point in term.lower + term.upper if math.isfinite(point)
    ]
    return feature.scale or (scale_for(Interval(min(points), max(points))) if points else Scale(1))


def output_scale(model: Model, output: Output) -> Scale:
    """An output's declared scale, else one that covers all that it can be while the inputs stay
    within their ranges."""
    ends = [*(output.range or ()), *([] if output.default is None else [output.default])]
    if output.weighted and not output.clamp:
        spans = [feature.range or Interval(0.0, 0.0) for feature in model.features]
        for _, (_, (*factors, constant), _) in output.terms:
            parts = [(f * a, f * b) for f, (a, b) in zip(factors, spans, strict=False)]
            ends += [constant + sum(map(min, parts)), constant + sum(map(max, parts))]
        if output.method == "weighted sum":
            weights = sum(rule.weight.upper * len(rule.votes) for rule in model.rules)
            ends = [0.0, *(end * max(1.0, weights) for end in ends)]
    return output.scale or scale_for(Interval(min(ends, default=0.0), max(ends, default=0.0)))


def scale_for(readings: Interval, common: float | None = None) -> Scale:
    """A scale whose codes reach past `readings` by at least half their span on each side.

    The step is 1, 2 or 5 times a power of ten, so decimal readings are coded without loss. Where
    it is too coarse for that, a `common` reading at least gets a code of its own.
    """
    span = readings.upper - readings.lower or abs(readings.upper) or 1.0
    finest = 1.1 * span / LARGEST_CODE
    decade = math.floor(math.log10(finest))
    step = next(s for m in (1, 2, 5, 10) if (s := float(f"{m}e{decade}")) >= finest)
    offset = round(math.remainder(common or 0, step), 4 - decade) + 0.0
    if max(-readings.lower, readings.upper) + span / 2 >= (LARGEST_CODE - 1) * step:
        offset += round((readings.lower + readings.upper) / 2 / (1000 * step)) * 1000 * step
    return Scale(step, significant(offset, 15))
