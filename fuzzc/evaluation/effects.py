"""What each rule and each feature does to the log odds, and how true each rule is on some rows.

A class's log odds are a sum over the rules, and each rule is a product of its conditions. So both
can be taken apart exactly, with no sampling of coalitions and no surrogate model.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fuzzc.model import reference
from fuzzc.model.dataset import Dataset
from fuzzc.model.reference import Floats, Rows
from fuzzc.model.types import Interval, Model, Rule

_CELLS_AT_ONCE = 2**17  # rows times rules; more would take memory and gain no speed


def activations(model: Model, x: Rows) -> Floats:
    """The product of each rule's conditions: [rows, rules, (lower, upper)]."""
    bare = (Rule(rule.conditions, 0, Interval(1, 1)) for rule in model.rules)
    return reference.firing(replace(model, rules=tuple(bare)), x)


def vote_weights(model: Model) -> Floats:
    """[rules, classes, (lower, upper)], with 0 where a rule has no vote for a class."""
    weights = np.zeros((len(model.rules), len(model.classes), 2))
    for index, rule in enumerate(model.rules):
        for then, weight in rule.votes:
            weights[index, then] = weight
    return weights


def row_blocks(model: Model, rows: int) -> Iterator[slice]:
    size = 1 + _CELLS_AT_ONCE // (1 + len(model.rules))
    return (slice(start, start + size) for start in range(0, rows, size))


class Evidence(NamedTuple):
    """A row counts by the degree to which it fires the rule."""

    support: float
    """The share of the rows that the rule fires on."""
    precision: float | None
    """The share of those that are in the class that it names first."""
    lift: float | None
    """Its precision over that class's share of all rows."""


def rule_evidence(model: Model, data: Dataset) -> list[Evidence]:
    thens = np.array([rule.then for rule in model.rules], np.intp)
    fired, right = np.zeros((2, len(thens)))
    for block in row_blocks(model, len(data.y)):
        degrees = reference.midpoints(activations(model, data.x[block]))
        fired += degrees.sum(axis=0)
        right += (degrees * (data.y[block, None] == thens)).sum(axis=0)
    shares = np.bincount(data.y, minlength=len(model.classes))[thens] / len(data.y)
    return [
        Evidence(
            total / len(data.y),
            own / total if total else None,
            own / total / share if total and share else None,
        )
        for total, own, share in zip(fired.tolist(), right.tolist(), shares.tolist(), strict=True)
    ]


def net_effect(model: Model, feature: int, values: Floats, x: Rows) -> Floats:
    """[values, classes]: how far setting one reading to each value moves the logits.

    This is Friedman's partial dependence over the rows `x`, less their logits' own mean.
    """
    column = model.features[feature]
    reading = [(r, c) for r in model.rules for c in r.conditions if c.feature == feature]
    own = replace(model, rules=tuple(rule for rule, _ in reading))
    others = (replace(r, conditions=tuple(o for o in r.conditions if o != c)) for r, c in reading)
    rest = activations(replace(model, rules=tuple(others)), x).mean(axis=0)
    values = reference.readings(column, values)
    scores = -reference.scores(own, x).mean(axis=0) + np.zeros((len(values), 1, 1))
    for (_, condition), mean, weights in zip(reading, rest, vote_weights(own), strict=True):
        degrees = reference.degrees(column, model.term(condition), values)
        scores += (degrees.T * mean)[:, None] * weights
    return model.sharpness * reference.midpoints(scores)
