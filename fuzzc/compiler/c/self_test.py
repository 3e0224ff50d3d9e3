"""The rows that generated code carries, to check itself on the board."""

import math

import numpy as np

from fuzzc.compiler.c.arithmetic import Arithmetic
from fuzzc.compiler.c.syntax import braces
from fuzzc.compiler.c.tables import Row
from fuzzc.model import reference
from fuzzc.model.types import CategoryTerm, Model, Rule, Term

_MOST_ROWS = 8
_MOST_CELLS = 1024


def built_in_rows(model: Model, numbers: Arithmetic) -> list[Row]:
    """A row with every input missing, then one inside each of the strongest rules."""
    rules = sorted((r for r in model.rules if r.conditions), key=lambda r: -r.weight.upper)
    classes = {rule.then: rule for rule in reversed(rules)}
    count = min(_MOST_ROWS, _MOST_CELLS // (len(model.used_features) + 1) + 1)
    chosen: list[Rule] = list(dict.fromkeys([*classes.values(), *rules]))[:count]
    x = np.full((1 + len(chosen), len(model.features)), np.nan)
    for row, rule in zip(x[1:], chosen, strict=True):
        for feature in model.used_features:
            row[feature] = _slope(model.features[feature].terms[0])
        for condition in rule.conditions:
            row[condition.feature] = _slope(model.term(condition))
    inputs, readings = numbers.inputs(x)
    scores = reference.scores(model, readings)
    rows = []
    for given, totals, label in zip(
        inputs, scores.sum(axis=2), reference.labels(model, scores).tolist(), strict=True
    ):
        best = float(totals[label])
        slack = numbers.slack(best)
        clear = best - np.delete(totals, label).max(initial=0) > 2 * slack
        cells = [numbers.input(v) for v in np.nan_to_num(given[list(model.used_features)]).tolist()]
        fields = (
            *map(numbers.sum, (best - slack, best + slack)),
            label,
            int(clear),
            braces(cells or ["0"]),
        )
        rows.append(Row(braces(fields), str(model.classes[label])))
    return rows


def _slope(term: Term) -> float:
    """A reading high on the term's side, where the arithmetic has something to do."""
    if isinstance(term, CategoryTerm):
        return float(np.argmax(term.upper))
    a, b, c, d = term.lower
    foot, top = (a, b) if math.isfinite(a) else (d, c)
    return 0.1 * foot + 0.9 * top if math.isfinite(foot) else 0.0
