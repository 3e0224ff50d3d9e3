"""Cut IVTURS's rules down to a given number, by backward elimination on training accuracy."""

from dataclasses import replace

import numpy as np

from fuzzc.model import reference
from fuzzc.model.dataset import Dataset
from fuzzc.model.types import Model


def with_at_most(model: Model, most_rules: int, data: Dataset) -> Model:
    """Drop, one at a time, the rule whose loss costs the least."""
    rules = list(model.rules)
    votes = list(reference.firing(model, data.x).sum(axis=2).T)
    totals = np.zeros((len(model.classes), len(data.y)))

    def total(then: int, without: int) -> reference.Floats:
        # Summed afresh: subtracting would leave rounding errors that outvote faint rules.
        own = (votes[i] for i, rule in enumerate(rules) if rule.then == then and i != without)
        return sum(own, np.zeros(len(data.y)))

    def outcome_without(place: int) -> tuple[float, int]:
        """The weight of the rows labelled rightly, and the default that is then best."""
        trial = totals.copy()
        trial[rules[place].then] = total(rules[place].then, place)
        fired = trial.any(axis=0)
        rest = np.bincount(data.y, data.row_weights * ~fired, len(totals))
        right = data.row_weights[fired & (trial.argmax(axis=0) == data.y)].sum() + rest.max()
        return float(right), int(rest.argmax()) if rest.any() else model.default

    default = model.default
    while len(rules) > most_rules:
        totals[:] = [total(then, -1) for then in range(len(totals))]
        (_, default), place = max((outcome_without(place), place) for place in range(len(rules)))
        del rules[place], votes[place]
    return replace(model, rules=tuple(rules), default=default)
