"""The envelope: how far a controller's output may lie from the reference's on each row.

An output divides by its rules' degrees, and a bisector or a maximum jumps from one sample to
another. So no fixed tolerance is right: it would be too wide where rules fire well, or too narrow
where they barely do. Instead, the intervals that `degrees` finds for the votes are carried through
aggregation and defuzzification, to the outputs that a correct target could give.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fuzzc.model import control_reference, sampling
from fuzzc.model.control import (
    Output,
    control_of,
)
from fuzzc.model.control_reference import Activation
from fuzzc.model.reference import Floats, Rows
from fuzzc.model.scales import output_scale, scale_of
from fuzzc.model.types import Model
from fuzzc.verification.controllers.degrees import (
    OVERFLOW,
    UNDERFLOW,
    Precision,
    rule_bounds,
    vote_bounds,
)
from fuzzc.verification.tolerance import ROUNDING

_NEAR_TIE = 2.0**-18  # samples closer than this share of their size may swap places


class Allowed(NamedTuple):
    """For each row: the interval in which a value must lie, and the wider one of a near tie."""

    lowest: Floats
    highest: Floats
    tie_lowest: Floats
    tie_highest: Floats
    may_fall_back: Rows
    may_fire: Rows
    strongest: Floats  # the degree of the strongest vote, in the reference


def allowed_outputs(model: Model, x: Rows, precision: Precision) -> Iterator[Allowed]:
    """What each output may be on the rows `x`, before its clamp."""
    control = control_of(model)
    values, known = control_reference.inputs(model, x)
    degrees = control_reference.rule_degrees(model, values, known)
    bounds = rule_bounds(model, values, precision)
    for index, output in enumerate(control.outputs):
        votes = control_reference.activations(model, index, degrees)
        y = control_reference.defuzzify(control, index, votes, values)
        strongest = np.max(
            [np.zeros(len(x)), *(vote.degree for vote in _effective(output, votes))], axis=0
        )
        lower, upper = vote_bounds(model, index, bounds, known, precision)
        if output.weighted:
            parts = _weighted(model, output, lower, upper, y, values, precision)
        else:
            votes = control_reference.grouped(output, votes)
            blocks = control_reference.row_blocks(output, len(x))
            parts = np.hstack(
                [
                    _sampled(output, votes, lower, upper, b, y[b], control.epsilon, precision)
                    for b in blocks
                ]
            )
        least, most, *ends = parts
        # Where nothing need fire, whatever does may outweigh the rest.
        ends = [
            np.where(least > 0, end, sign * np.inf)
            for end, sign in zip(ends, (-1, 1, -1, 1), strict=True)
        ]
        size = 8 * ROUNDING * max(map(abs, output.range or (0,))) * (not output.weighted)
        size += output_scale(model, output).step * 0.6 if precision.unit else 0.0
        widened = (end + sign * size for end, sign in zip(ends, (-1, 1, -1, 1), strict=True))
        yield Allowed(*widened, least <= 0, most > 0, strongest)  # type: ignore[call-arg]


def _effective(output: Output, votes: Sequence[Activation]) -> list[Activation]:
    """Without the votes for a term that no sample meets."""
    if output.weighted:
        return list(votes)
    _, table = sampling.sampled_terms(output)
    return [
        v
        for v in votes
        if sampling.hedged(table[v.conclusion.term], v.conclusion.term_hedges).any()
    ]


def _weighted(
    model: Model,
    output: Output,
    lower: list[Activation],
    upper: list[Activation],
    y: Floats,
    values: Floats,
    precision: Precision,
) -> Floats:
    """The least and most total weight, and the four ends."""
    least, most, moved, size = np.zeros((4, len(y)))
    summed = output.method == "weighted sum"
    rounding = ROUNDING * (8 + 2 * len(model.rules) + 2 * len(model.features))
    # A clamp that falls between two codes moves a reading by up to a step.
    clamped = control_of(model).clamped if precision.unit else ()
    steps = np.array(
        [scale_of(f).step * (i in clamped) + 0.0 for i, f in enumerate(model.features)]
    )
    step = output_scale(model, output).step if precision.unit else 0.0
    for low, high in zip(lower, upper, strict=True):
        curve = output.terms[low.conclusion.term].curve
        sizes = curve._replace(parameters=tuple(map(abs, curve.parameters)))
        value, magnitude = (
            control_reference.function(curve, values),
            control_reference.function(sizes, np.abs(values)),
        )
        width = (
            high.degree
            - low.degree
            + precision.unit
            * len(model.rules)
            * (high.degree > 0)
            * (output.aggregation == "probabilistic sum")
        )
        moved += width * np.abs(value if summed else value - np.nan_to_num(y))
        drift = sum(
            factor * each for factor, each in zip(sizes.parameters[:-1], steps, strict=False)
        )
        moved += high.degree * (magnitude * rounding + drift + step / 4)
        least, most = least + low.degree, most + high.degree
        size = np.maximum(size, magnitude * (high.degree > 0) * max(1, len(model.rules)))
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        slack = np.where(size < OVERFLOW, moved if summed else moved / least, np.inf)
    # A product with a weak degree may underflow.
    slack += 1e-44 * len(lower) / (1 if summed else np.maximum(least, UNDERFLOW))
    return np.array([least, most, y - slack, y + slack, y - slack, y + slack])


def _sampled(
    output: Output,
    votes: list[Activation],
    lower: list[Activation],
    upper: list[Activation],
    rows: slice,
    y: Floats,
    epsilon: float,
    precision: Precision,
) -> Floats:
    points, _ = sampling.sampled_terms(output)
    weights = sampling.sample_weights(output)[:, None]
    low, high = (
        control_reference.aggregate(output, each, rows) * weights for each in (lower, upper)
    )
    # An integer stretch drifts from its line by up to a unit a sample.
    slack = precision.relative * (4 + len(votes)) * high
    slack = slack + precision.unit * (output.samples + 2) * len(votes) * (high > 0)
    low, high = np.maximum(low - slack, 0.0), high + slack
    least, most = low.sum(axis=0), high.sum(axis=0)
    gap = points[1] - points[0]
    summing = ROUNDING * (32 + output.samples) * (not precision.unit)
    # Positions have at least four fractional bits in integer code.
    fine = gap * (1 / 16 if precision.unit else 0.0) * min(1.0, output.samples**2 * 2.0**-24)
    fine += (points[-1] - points[0]) * ROUNDING * (32 + output.samples / 4)
    with np.errstate(divide="ignore", invalid="ignore"):
        if output.method == "centroid":
            moved = fine + ((high - low) * np.abs(points[:, None] - y)).sum(axis=0) / least
            return np.array([least, most, y - moved, y + moved, y - moved, y + moved])
        if output.method.endswith("bisector"):
            fine = fine + gap * np.minimum(
                1, 2 * (most - least) / least
            ) * output.method.startswith("interpolated")
            tie = _bisector_tie(output, low, high, summing + _NEAR_TIE, epsilon + precision.unit)
        else:
            tie = _maximum_tie(output, votes, lower, upper, rows, low, high, epsilon, precision)
    tied = ~np.isnan(tie[0])
    return np.array(
        [
            least,
            most,
            y - fine,
            y + fine,
            np.where(tied, tie[0], y) - fine,
            np.where(tied, tie[1], y) + fine,
        ]
    )


def _bisector_tie(output: Output, low: Floats, high: Floats, tie: float, epsilon: float) -> Floats:
    """Where rounding can move the sample at which the halves meet, how far; elsewhere NaN."""
    points, _ = sampling.sampled_terms(output)
    between = output.method == "interpolated bisector"

    def count(left: Floats, right: Floats, favour: float) -> Rows:
        before = np.cumsum(left, axis=0) - left * between
        after = right.sum(axis=0) - np.cumsum(right, axis=0)
        slack = favour * (2 * tie * high.sum(axis=0) + epsilon * (favour > 0))
        return np.asarray((before <= after + slack).sum(axis=0))

    fewest, most = count(high, low, -1), count(low, high, 1)
    assert output.range is not None
    places = np.append(points, output.range.upper)
    return np.where(fewest == most, np.nan, [places[np.maximum(fewest - between, 0)], places[most]])


def _maximum_tie(
    output: Output,
    votes: list[Activation],
    lower: list[Activation],
    upper: list[Activation],
    rows: slice,
    low: Floats,
    high: Floats,
    epsilon: float,
    precision: Precision,
) -> Floats:
    """Where rounding can change which samples are highest, all that can be; elsewhere NaN.

    Intervals alone would call every plateau a tie, although its samples move together. So a row
    is a tie if some other sample may reach the top, or if moving one vote changes the top.
    """
    points, _ = sampling.sampled_terms(output)

    def top(each: list[Activation]) -> Rows:
        degrees = control_reference.aggregate(output, each, rows)
        return np.asarray(degrees >= degrees.max(axis=0) * (1 - control_reference.TIE) - epsilon)

    sure = top(votes)
    creep = control_reference.creep(control_reference.aggregate(output, votes, rows), epsilon)
    possible = (
        high >= low.max(axis=0) * (1 - _NEAR_TIE) - epsilon * (1 + 2 * creep) - precision.unit
    )
    tied = (possible != sure).any(axis=0) | (creep > 0)
    for index, (least, most) in enumerate(zip(lower, upper, strict=True)):
        if most.degree[rows].any():
            for moved in (
                least._replace(degree=least.degree * (1 - _NEAR_TIE)),
                most._replace(degree=most.degree * (1 + _NEAR_TIE)),
            ):
                tied |= (top([*votes[:index], moved, *votes[index + 1 :]]) != sure).any(axis=0)
    ends = points[possible.argmax(axis=0)], points[::-1][possible[::-1].argmax(axis=0)]
    return np.where(tied, ends, np.nan)
