"""The reference: what a classifier predicts, in plain NumPy and float64.

Each reading gets a degree from each term's trapezoid or list of categories. A rule's activation is
the product of its degrees (the product t-norm), and its vote for a class is that times a weight.
A class's score is the sum of its votes. The highest score gives the label, and a softmax of the
scores gives the probabilities. All of these are intervals until the last step.

Every target is held to this file, which imports nothing from the compiler. Rows `x` are
[rows, features] in the model's order, with a category as its index.
"""

from collections.abc import Callable, Iterator
from enum import IntFlag
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fuzzc.errors import FuzzcError
from fuzzc.model.numbers import FLOAT32_MAX
from fuzzc.model.numbers import NEGLIGIBLE as NEGLIGIBLE
from fuzzc.model.types import CategoryTerm, Condition, Feature, Interval, Model, Term, Trapezoid

Floats = NDArray[np.float64]
Rows = NDArray[Any]
"""An array with one entry for each row of a table, or for each sample of a recording."""

_BLOCK_CELLS = 2**21
_BLOCK_ROWS = 8192
_ONE = np.ones((1, 1))


class Status(IntFlag):
    """Reasons not to trust a prediction."""

    NO_RULE_FIRED = 1
    INPUT_MISSING = 2
    INPUT_OUT_OF_RANGE = 4
    UNSURE = 8


def readings(feature: Feature, column: Rows) -> Floats:
    """A column as the model sees it: rounded to float32, finite, and NaN where it is missing."""
    with np.errstate(over="ignore", under="ignore", invalid="ignore"):
        values = column.astype(np.float32).astype(np.float64)
    if feature.categories is None:
        return np.clip(values, -FLOAT32_MAX, FLOAT32_MAX, out=values)
    known = (values >= 0) & (values < len(feature.categories)) & (values == np.floor(values))
    return np.where(known, values, np.nan)


def degrees(feature: Feature, term: Term, values: Floats) -> Floats:
    """A term's degrees on `readings`, after the exponent: [2, rows], or [1, rows] if equal."""
    single = term.lower == term.upper and term.missing.lower == term.missing.upper
    bounds = 1 if single else 2
    missing = np.isnan(values)
    if isinstance(term, CategoryTerm):
        table = np.array([term.lower, term.upper][:bounds], dtype=np.float64)
        result = table.take(np.where(missing, 0, values).astype(np.intp), axis=1)
    else:
        result = np.empty((bounds, len(values)))
        for out, shape in zip(result, (term.lower, term.upper), strict=False):
            membership(shape, values, out)
    result *= result >= NEGLIGIBLE
    if feature.lambda1 != feature.lambda2:
        with np.errstate(under="ignore"):
            result **= feature.lambda2 / feature.lambda1
    if missing.any():
        result[:, missing] = np.array(term.missing)[:bounds, None]
    return result


def membership(shape: Trapezoid, values: Floats, out: Floats) -> None:
    a, b, c, d = shape
    if a < b and c == np.inf:  # a shoulder, as most terms are, has one side to work out
        line = (values - a) / (b - a)
    elif c < d and b == -np.inf:
        line = (d - values) / (d - c)
    else:
        rising = (values - a) / (b - a) if a < b else values >= b
        falling = (d - values) / (d - c) if c < d else values <= c
        line = np.minimum(rising, falling)
    line.clip(0.0, 1.0, out=out)


def _activations(model: Model, x: Rows) -> Iterator[Floats]:
    """The product of each rule's conditions, which broadcasts to [2, rows]."""
    columns = {f: readings(model.features[f], x[:, f]) for f in model.used_features}
    known: dict[Condition, Floats] = {}
    for rule in model.rules:
        product = _ONE
        for condition in rule.conditions:
            if (factor := known.get(condition)) is None:
                feature = model.features[condition.feature]
                term = feature.terms[condition.term]
                factor = known[condition] = degrees(feature, term, columns[condition.feature])
            product = factor if product is _ONE else product * factor
        yield product


def _vote(activation: Floats, weight: Interval) -> Floats:
    vote: Floats = activation * np.array(weight)[:, None]
    vote *= vote >= NEGLIGIBLE
    return vote


def _scores(model: Model, x: Rows) -> Floats:
    totals = np.zeros((len(model.classes), 2, len(x)))
    for rule, activation in zip(model.rules, _activations(model, x), strict=True):
        for then, weight in rule.votes:
            totals[then] += _vote(activation, weight)
    return totals.transpose(2, 0, 1)


def _firing(model: Model, x: Rows) -> Floats:
    result = np.empty((len(model.rules), 2, len(x)))
    for out, rule, activation in zip(result, model.rules, _activations(model, x), strict=True):
        out[:] = _vote(activation, rule.weight)
    return result.transpose(2, 0, 1)


def _status(model: Model, x: Rows) -> NDArray[np.int32]:
    fired, missing, outside, unsure = np.zeros((4, len(x)), dtype=bool)
    for rule, activation in zip(model.rules, _activations(model, x), strict=True):
        if rule.conditions:
            heaviest = max((vote.weight for vote in rule.votes), key=lambda weight: weight.upper)
            fired |= _vote(activation, heaviest)[1] > 0
    if model.decision is not None and model.decision.unsure_below:
        unsure = margins(model, _scores(model, x)) < model.decision.unsure_below
    for index in model.used_features:
        feature = model.features[index]
        values = readings(feature, x[:, index])
        missing |= np.isnan(values)
        if feature.range is not None:
            outside |= (values < feature.range.lower) | (values > feature.range.upper)
    flags = zip(Status, (~fired, missing, outside, unsure), strict=True)
    return np.array(sum(int(flag) * rows for flag, rows in flags), dtype=np.int32)


@np.errstate(under="ignore")
def _in_blocks(model: Model, x: Rows, compute: Callable[[Model, Rows], Rows]) -> Rows:
    """Blocks of rows keep the work in cache and the memory flat."""
    if x.ndim != 2 or x.shape[1] != len(model.features):
        raise FuzzcError(f"expected rows of {len(model.features)} features, got shape {x.shape}")
    size = min(_BLOCK_ROWS, 256 + _BLOCK_CELLS // (model.condition_count + len(model.classes)))
    first = compute(model, x[:size])
    result = np.empty((len(x), *first.shape[1:]), first.dtype)
    result[:size] = first
    for start in range(size, len(x), size):
        result[start : start + size] = compute(model, x[start : start + size])
    return result


def firing(model: Model, x: Rows) -> Floats:
    """Each rule's first vote, its conditions times its weight: [rows, rules, (lower, upper)]."""
    return _in_blocks(model, x, _firing)


def scores(model: Model, x: Rows) -> Floats:
    """The sum of each class's votes: [rows, classes, (lower, upper)]."""
    return _in_blocks(model, x, _scores)


def status(model: Model, x: Rows) -> NDArray[np.int32]:
    """Each row's `Status` flags. Base votes are not rules, and only used features count."""
    return _in_blocks(model, x, _status)


def predict(model: Model, x: Rows) -> NDArray[np.intp]:
    """Each row's index into `model.classes`."""
    return _in_blocks(model, x, lambda model, rows: labels(model, _scores(model, rows)))


def predict_proba(model: Model, x: Rows) -> Floats:
    return _in_blocks(model, x, lambda model, rows: probabilities(model, _scores(model, rows)))


def predict_margin(model: Model, x: Rows) -> Floats:
    return _in_blocks(model, x, lambda model, rows: margins(model, _scores(model, rows)))


def with_offsets(model: Model, scores: Floats) -> Floats:
    """The scores as the label and the margin see them."""
    if model.decision is None:
        return scores
    return scores + np.array(model.decision.offsets, np.float64)[:, None]


def labels(model: Model, scores: Floats) -> NDArray[np.intp]:
    """The largest lower + upper, then the narrower interval, then the earlier class."""
    scores = with_offsets(model, scores)
    totals = scores[..., 0] + scores[..., 1]
    best = totals.max(axis=1)
    leads = totals == best[:, None]
    # Where one class leads, this sum is its index; it is far quicker than argmax on few classes.
    places = np.arange(len(model.classes), dtype=np.int32)
    winners: NDArray[np.intp] = (leads * places).sum(axis=1, dtype=np.int32).astype(np.intp)
    tied = np.flatnonzero(leads.sum(axis=1, dtype=np.int32) != 1)
    widths = scores[tied, :, 1] - scores[tied, :, 0]
    winners[tied] = np.where(leads[tied], widths, np.inf).argmin(axis=1)
    winners[best == 0] = model.default
    return winners


def midpoints(scores: Floats) -> Floats:
    return (scores[..., 0] + scores[..., 1]) / 2


def probabilities(model: Model, scores: Floats) -> Floats:
    """A softmax of the midpoints times the model's sharpness."""
    middle = midpoints(scores)
    with np.errstate(under="ignore"):
        odds = np.exp(model.sharpness * (middle - middle.max(axis=1, keepdims=True)))
        result: Floats = odds / odds.sum(axis=1, keepdims=True)
    return result


def margins(model: Model, scores: Floats) -> Floats:
    """How far the best midpoint lies above the next (above 0, for a model of one class)."""
    ranked = np.sort(midpoints(with_offsets(model, scores)), axis=1)
    return ranked[:, -1] - (ranked[:, -2] if ranked.shape[1] > 1 else 0.0)
