"""The rows on which a controller is verified, made from the model alone and the same each time."""

import numpy as np

from fuzzc.model import curves
from fuzzc.model.control import curve_of
from fuzzc.model.reference import Floats, Rows
from fuzzc.model.text import number
from fuzzc.model.types import Condition, Model
from fuzzc.verification.c.harness import spread

TYPICAL_ROWS = 1000
# Fewer rows for each rule in a large system, as every row costs every rule.
_ROWS_A_RULE, _MOST_RULE_ROWS, _MOST_EDGE_ROWS = 4, 4000, 3000
_SHOWN_INPUTS = 12


def typical_rows(model: Model) -> Rows:
    """Rows spread evenly at random over the inputs' ranges."""
    lower, upper = np.array([curves.span(feature) for feature in model.features]).T
    return np.random.default_rng(0).uniform(lower, upper, (TYPICAL_ROWS, len(lower))).astype("f4")


def verification_rows(model: Model) -> Rows:
    """Typical rows; rows that fire each rule; readings on and beside each corner; odd readings."""
    typical, random = typical_rows(model), np.random.default_rng(1)
    likely = {c: _likely(model, c) for c in {c for rule in model.rules for c in rule.conditions}}
    count = max(1, min(_ROWS_A_RULE, _MOST_RULE_ROWS // max(1, len(model.rules))))
    firing = typical[random.integers(len(typical), size=(len(model.rules), count))]
    for rows, rule in zip(firing, model.rules, strict=True):
        for condition in rule.conditions:
            rows[:, condition.feature] = random.choice(likely[condition], count)
    firing = firing.reshape(-1, len(model.features))
    starts, edges = np.vstack([firing, typical[: len(firing) + 1]]), []
    for index in model.used_features:
        feature, (lower, upper) = model.features[index], curves.span(model.features[index])
        shapes = (curve_of(model, Condition(index, term)) for term in range(len(feature.terms)))
        marks = np.unique(
            [lower, upper, *(m for shape in shapes for m in curves.landmarks(shape))]
        ).astype("f4")
        beside = [np.nextafter(marks, np.float32(side)) for side in (-np.inf, np.inf)]
        far = np.array([-10, -0.3, 1.3, 10]) * (upper - lower) + lower
        readings = np.concatenate([marks, marks, *beside, far, [np.nan, np.inf, -np.inf, 0, 1e30]])
        edges.append(starts[random.integers(len(starts), size=len(readings))])
        edges[-1][:, index] = readings
    corners = spread(np.vstack(edges), _MOST_EDGE_ROWS) if edges else typical[:0]
    return np.vstack([typical, firing, corners])


def _likely(model: Model, condition: Condition) -> Floats:
    """Readings at which a term's degree is not slight."""
    curve = curve_of(model, condition)
    marks = [*curves.landmarks(curve)]
    readings = np.append(np.linspace(min(marks), max(marks), 23), marks)
    degrees = curves.degrees(curve, readings)
    return np.asarray(readings[degrees >= degrees.max() / 4])


def row_text(model: Model, row: Rows) -> str:
    shown = [f"{model.features[i].name} = {number(row[i])}" for i in model.used_features]
    return f"The row: {', '.join(shown[:_SHOWN_INPUTS])}{', ...' * (len(shown) > _SHOWN_INPUTS)}"


def rows_with_data(model: Model, data: Rows | None) -> Rows:
    rows = verification_rows(model)
    return rows if data is None else np.vstack([rows, data.astype(np.float32)])
