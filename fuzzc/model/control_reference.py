"""The reference for a controller: what its outputs are, in plain NumPy and float64.

Readings give the terms their degrees, and those give each rule its degree. A Sugeno output is the
weighted average, or sum, of the functions that the rules name. For a Mamdani output each rule clips
or scales a term, the results are aggregated into one set at every sample of the output's range, and
that set is defuzzified into a number.

Every target is held to this file, and the tests hold it to the design tools. The compiler reads
the same curves and samples, as a part of what the model says, but infers and defuzzifies by itself.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np

from fuzzc.errors import FuzzcError
from fuzzc.model import curves
from fuzzc.model.control import (
    SCANNED,
    Conclusion,
    Conjunction,
    Control,
    Curve,
    Hedge,
    Hedged,
    Joined,
    Operators,
    Output,
    Premise,
    control_of,
    curve_of,
    logic_of,
)
from fuzzc.model.reference import NEGLIGIBLE, Floats, Rows, Status, readings
from fuzzc.model.sampling import hedged, preference, sample_weights, sampled_terms
from fuzzc.model.types import Condition, Model

# Sums and degrees this close, as a share of their size, are tied. Without it rounding would choose
# between the two samples on either side of a symmetric peak.
TIE = 2.0**-40
# Blocks of this many rows, and of this many cells of an aggregated set, stay in cache.
_BLOCK_ROWS = 16_384
_BLOCK_CELLS = 2**17

OPERATORS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "minimum": np.minimum,
    "product": np.multiply,
    "maximum": np.maximum,
    "probabilistic sum": lambda a, b: a + b - a * b,
    "bounded sum": lambda a, b: np.minimum(a + b, 1.0),
    "sum": np.add,
}


class Activation(NamedTuple):
    """A vote for an output, with its degree on each row."""

    conclusion: Conclusion
    implication: Conjunction
    degree: Floats


def evaluate(model: Model, x: Rows) -> Floats:
    """[rows, outputs]. Where no rule fires an output is its default, or NaN if it holds."""
    outputs = control_of(model).outputs
    return np.column_stack(
        [settle(output, y) for output, y in zip(outputs, _defuzzified(model, x), strict=True)]
    )


def run(model: Model, x: Rows, previous: Floats | None = None) -> Floats:
    """`evaluate` on rows that follow one another, after a row that gave `previous`."""
    y = evaluate(model, x)
    for index, output in enumerate(control_of(model).outputs):
        if output.hold:
            start = output.resting_value if previous is None else previous[index]
            values = np.append(start, y[:, index])
            known = np.where(np.isnan(values), 0, np.arange(len(values)))
            y[:, index] = values[np.maximum.accumulate(known)][1:]
    return y


def status(model: Model, x: Rows) -> Rows:
    """Each row's `Status` flags. `NO_RULE_FIRED` is set if any output got no vote."""
    flags = np.isnan(_defuzzified(model, x)).any(axis=0) * int(Status.NO_RULE_FIRED)
    for index in model.used_features:
        feature = model.features[index]
        values = readings(feature, x[:, index])
        flags |= np.isnan(values) * int(Status.INPUT_MISSING)
        if feature.range is not None:
            outside = (values < feature.range.lower) | (values > feature.range.upper)
            flags |= outside * int(Status.INPUT_OUT_OF_RANGE)
    return np.asarray(flags, np.int32)


def firing(model: Model, x: Rows) -> Floats:
    """Each rule's degree, its weight included: [rows, rules]."""
    result = np.zeros((len(model.rules), len(x)))
    for out, degree in zip(result, rule_degrees(model, *inputs(model, x)), strict=True):
        out[:] = degree
    return result.T


def _defuzzified(model: Model, x: Rows) -> Floats:
    """[outputs, rows], with NaN where no rule fires."""
    if x.ndim != 2 or x.shape[1] != len(model.features):
        raise FuzzcError(f"expected rows of {len(model.features)} features, got shape {x.shape}")
    control = control_of(model)
    result = np.empty((len(control.outputs), len(x)))
    size = min(_BLOCK_ROWS, 256 + 2**22 // (1 + len(model.rules)))
    for start in range(0, len(x), size):
        values, known = inputs(model, x[start : start + size])
        degrees = rule_degrees(model, values, known)
        for index, out in enumerate(result):
            votes = activations(model, index, degrees)
            out[start : start + size] = defuzzify(control, index, votes, values)
    return result


def inputs(model: Model, x: Rows) -> tuple[Floats, Rows]:
    """The readings, [features, rows], and the rows in which none that is used is missing."""
    values = np.zeros((len(model.features), len(x)))
    for index in model.used_features:
        feature = model.features[index]
        values[index] = readings(feature, x[:, index])
        if index in control_of(model).clamped and feature.range is not None:
            np.clip(values[index], *feature.range, out=values[index])
    missing = np.isnan(values)
    values[missing] = 0.0
    return values, np.asarray(~missing.any(axis=0))


def threshold(control: Control) -> float:
    """The least degree at which a rule fires."""
    return max(control.epsilon, NEGLIGIBLE)


def rule_degrees(model: Model, values: Floats, known: Rows) -> list[Floats]:
    terms: dict[Condition, Floats] = {}

    def degree(premise: Premise, operators: Operators) -> Floats:
        if isinstance(premise, Hedged):
            return hedged(degree(premise.operand, operators), [premise.hedge])
        if isinstance(premise, Joined):
            parts = [degree(operand, operators) for operand in premise.operands]
            join = OPERATORS[operators.of(premise)]
            return reduce(join, parts) if parts else np.ones(len(known))
        if premise not in terms:
            terms[premise] = curves.degrees(curve_of(model, premise), values[premise.feature])
        return terms[premise]

    least, complete, result = threshold(control_of(model)), known.all(), []
    with np.errstate(under="ignore"):
        for rule in model.rules:
            strength = degree(*logic_of(rule))
            if rule.weight.upper != 1:
                strength = strength * rule.weight.upper
            unfired = (
                (strength < least) & (strength > 0) if complete else (strength < least) | ~known
            )
            result.append(np.where(unfired, 0.0, strength) if unfired.any() else strength)
    return result


def activations(model: Model, output: int, degrees: Sequence[Floats]) -> list[Activation]:
    conclusions, result = control_of(model).conclusions, []
    for rule, degree in zip(model.rules, degrees, strict=True):
        for conclusion in (conclusions[vote.then] for vote in rule.votes):
            if conclusion.output == output:
                hedges = conclusion.degree_hedges
                vote = hedged(degree, hedges) * (degree > 0) if hedges else degree
                result.append(Activation(conclusion, logic_of(rule).operators.implication, vote))
    return result


def grouped(output: Output, votes: Iterable[Activation]) -> list[Activation]:
    """One vote for each term, where aggregating the degrees first gives the same set."""
    if not output.weighted and output.aggregation != "maximum":
        return list(votes)
    groups: dict[tuple[Conclusion, Conjunction], Floats] = {}
    for conclusion, implication, degree in votes:
        key = conclusion._replace(degree_hedges=()), "product" if output.weighted else implication
        groups[key] = (
            OPERATORS[output.aggregation](groups[key], degree) if key in groups else degree
        )
    return [Activation(*key, degree) for key, degree in groups.items()]


def defuzzify(control: Control, index: int, votes: list[Activation], values: Floats) -> Floats:
    """An output on each row of `values`, or NaN where its votes amount to nothing."""
    output, rows = control.outputs[index], values.shape[1]
    votes = grouped(output, votes)
    with np.errstate(invalid="ignore", under="ignore"):
        if output.weighted:
            total, weight = np.zeros((2, rows))
            for conclusion, _, degree in votes:
                total += degree * function(output.terms[conclusion.term].curve, values)
                weight += degree
            if output.method == "weighted average":
                return total / weight
            return np.where(weight > 0, total, np.nan)
        result = np.empty(rows)
        for part in row_blocks(output, rows):
            result[part] = crisp(output, aggregate(output, votes, part), control.epsilon)
    return result


def row_blocks(output: Output, rows: int) -> list[slice]:
    size = 16 + _BLOCK_CELLS // output.samples
    return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]


def function(curve: Curve, values: Floats) -> Floats:
    """A Sugeno term on each row. Its parameters are a factor for each input, then a constant."""
    *factors, constant = curve.parameters
    return np.array(factors) @ values + constant if any(factors) else np.array([constant])


def aggregate(output: Output, votes: Iterable[Activation], rows: slice) -> Floats:
    """The aggregated set: [samples, rows]."""
    result, spare = np.empty((2, output.samples, rows.stop - rows.start))
    result[:] = 0.0
    join = OPERATORS[output.aggregation]
    for conclusion, implication, degree in votes:
        part, term = _sampled_set(output, conclusion.term, conclusion.term_hedges)
        shape = np.minimum if implication == "minimum" else np.multiply
        shaped = shape(term, degree[rows], out=spare[: len(term)])
        if isinstance(join, np.ufunc):
            join(result[part], shaped, out=result[part])
        else:
            result[part] = join(result[part], shaped)
    return np.asarray(result)


@lru_cache(maxsize=256)
def _sampled_set(output: Output, term: int, hedges: tuple[Hedge, ...]) -> tuple[slice, Floats]:
    """The samples outside which a term is 0, and its degrees within them as a column."""
    degrees = hedged(sampled_terms(output)[1][term], hedges)
    reach = np.flatnonzero(degrees)
    part = slice(reach[0], reach[-1] + 1) if len(reach) else slice(0)
    return part, degrees[part, None]


def crisp(output: Output, degrees: Floats, epsilon: float, tie: float = TIE) -> Floats:
    """The number that an aggregated set stands for, or NaN if the set is empty."""
    points, _ = sampled_terms(output)
    weights = sample_weights(output)
    area, moment = np.array([weights, weights * points]) @ degrees
    if output.method == "centroid":
        return np.asarray(moment / area)
    if output.method.endswith("bisector"):
        result = _bisector(output, degrees * weights[:, None], epsilon, tie)
    else:
        highest = degrees.max(axis=0)
        result = _maximum(output, degrees >= highest * (1 - tie) - epsilon)
        if epsilon and output.method in SCANNED and (rows := creep(degrees, epsilon) > 0).any():
            result[rows] = _scanned(output, degrees[:, rows], epsilon)
    return np.where(area > 0, result, np.nan)


def _bisector(output: Output, degrees: Floats, epsilon: float, tie: float) -> Floats:
    points, _ = sampled_terms(output)
    running = np.cumsum(degrees, axis=0)
    area = running[-1]
    if output.method == "bisector":
        return np.asarray(points.take((2 * running < area * (1 - tie)).sum(axis=0), mode="clip"))
    if output.method == "inner bisector":
        return np.asarray(points.take((2 * running <= area * (1 + tie)).sum(axis=0), mode="clip"))
    # Two sides take samples from the ends inwards, the lighter side first, until they meet.
    taken = np.maximum((2 * running - degrees <= area * (1 + tie) + epsilon).sum(axis=0), 1)
    share = running[taken - 1, np.arange(len(area))] / area
    assert output.range is not None
    left, right = points[taken - 1], np.append(points, output.range.upper)[taken]
    return np.asarray(left + share * (right - left))


def creep(degrees: Floats, epsilon: float) -> Rows:
    """How many steps near the top are too small to notice. Only they let a scan stray from it."""
    steps = np.abs(np.diff(degrees, axis=0))
    near = degrees[1:] >= degrees.max(axis=0) - 2 * epsilon * len(degrees)
    return np.asarray((near & (steps > 0) & (steps < 2 * epsilon)).sum(axis=0))


def _scanned(output: Output, degrees: Floats, epsilon: float) -> Floats:
    best = np.full(degrees.shape[1], -1.0)
    first, last = np.zeros((2, len(best)))
    level = np.zeros(len(best), dtype=bool)
    for point, degree in zip(sampled_terms(output)[0], degrees, strict=True):
        higher, no_lower = degree >= best + epsilon, degree > best - epsilon
        if output.method == "largest of maximum":
            higher = no_lower
        level = higher | (level & no_lower)
        best[higher], first[higher], last[level] = degree[higher], point, point
    return np.asarray((first + last) / 2 if output.method == "middle of first maximum" else first)


def _maximum(output: Output, highest: Rows) -> Floats:
    points, _ = sampled_terms(output)
    if output.method == "mean of maximum":
        return np.asarray(points @ highest / highest.sum(axis=0))
    if output.method == "middle of first maximum":
        ended = np.logical_or.accumulate(highest, axis=0) & ~highest
        last = np.where(ended.any(axis=0), ended.argmax(axis=0), len(points)) - 1
        return np.asarray((points[highest.argmax(axis=0)] + points[last]) / 2)
    order = preference(output)
    return np.asarray(points[order[highest[order].argmax(axis=0)]])


def settle(output: Output, y: Floats) -> Floats:
    """Apply the clamp and the default to what `defuzzify` gave."""
    if output.clamp and output.range is not None:
        y = np.clip(y, *output.range)
    return y if output.hold else np.where(np.isnan(y), output.resting_value, y)
