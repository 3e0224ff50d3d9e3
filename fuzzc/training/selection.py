"""Cut a rule base down to a number of rules, keeping what training accuracy it can."""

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

    def right_without(place: int) -> float:
        trial = totals.copy()
        trial[rules[place].then] = total(rules[place].then, place)
        labels = np.where(trial.any(axis=0), trial.argmax(axis=0), model.default)
        return float(data.row_weights[labels == data.y].sum())

    while len(rules) > most_rules:
        totals[:] = [total(then, -1) for then in range(len(totals))]
        place = max(range(len(rules)), key=right_without)
        del rules[place], votes[place]
    return replace(model, rules=tuple(rules))
