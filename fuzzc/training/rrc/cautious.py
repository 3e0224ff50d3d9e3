"""Minimize a model that may know more than the rows do.

A rule may hold what an expert knows, or what other rows taught. If few of these rows meet it, no
total would notice its loss. So besides the totals of `guarded`, an edit needs evidence about the
very place that it changes:

- A rule goes only if rows meet it, and those rows are labelled as well without it.
- A condition goes only if rows fail it, and the shorter rule still reads true.
- A rule that is locked, or that too few rows meet, must not be outvoted through edits to others.
  Synthetic rows are made to meet it, and those that it decides must keep their label.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fuzzc.model import reference
from fuzzc.model.dataset import Dataset
from fuzzc.model.types import NOWHERE, CategoryTerm, Condition, Model, Rule, Term
from fuzzc.training.rows import sample
from fuzzc.training.rrc.guarded import (
    MOST_ROWS,
    Edit,
    RuleEditor,
    edited_rules,
    lower_limit,
    with_rules,
)

_LEAST_SUPPORT = 3
"""Fewer rows than this that meet a rule, or fail a condition, say nothing about it."""
_PROBES = 100
"""The synthetic rows for each rule that is spared."""


class Shrunk(NamedTuple):
    """The rules index into the terms of the model as it came."""

    model: Model
    dropped: list[Rule]
    added: list[Rule]
    untested: list[Rule]
    """Kept because too few rows meet them."""


def shrink(model: Model, data: Dataset) -> Shrunk:
    """A model of fewer conditions that does as well on `data`, which is of `distinct_rows`."""
    data = sample(data, MOST_ROWS)
    with np.errstate(under="ignore"):
        editor = _CautiousEditor(model, data)
        rules = edited_rules(editor)
    dropped = [rule for rule in model.rules if rule not in rules]
    added = [rule for rule in rules if rule not in model.rules]
    return Shrunk(with_rules(model, rules) if dropped else model, dropped, added, editor.untested)


class _CautiousEditor(RuleEditor):
    """Its rows are the data's, and then the synthetic ones, which weigh nothing."""

    def __init__(self, model: Model, data: Dataset) -> None:
        self.halfway = _halfway(model, data)
        self.real = data.row_weights
        rules = [rule for rule in model.rules if rule.conditions]
        self.untested = [rule for rule in rules if not rule.locked and self._is_untested(rule)]
        spared = [rule for rule in rules if rule.locked or rule in self.untested]
        super().__init__(model, _with_probes(model, data, spared))

    def attempt(self, edit: Edit) -> bool:
        kept = {*edit.conditions}
        loosened = {c for rule in edit.removed for c in rule.conditions if kept and c not in kept}
        if any(self.real[~self.halfway[c]].sum() < _LEAST_SUPPORT for c in loosened):
            return False
        return not any(map(self._is_untested, edit.removed)) and super().attempt(edit)

    def _agrees(self, edit: Edit, rule: Rule | None, is_right: NDArray[np.bool_]) -> bool:
        count = len(self.real)
        if (self.was_right & ~is_right)[count:].any() or not super()._agrees(edit, rule, is_right):
            return False
        for removed in edit.removed:
            weights = self.real * self._meets(removed)
            least = lower_limit(weights[self.was_right[:count]].sum(), weights.sum(), 1)
            if weights[is_right[:count]].sum() < least:
                return False
        if rule is None or edit.without_vote is not None:
            return True
        usual = self.weights[self.y == rule.then].sum() / self.weights.sum()
        return bool(
            self._certainty_factor(self._strength(rule.conditions), rule.then).lower >= usual
        )

    def _meets(self, rule: Rule) -> NDArray[np.bool_]:
        return np.asarray(np.all([self.halfway[c] for c in rule.conditions], axis=0))

    def _is_untested(self, rule: Rule) -> bool:
        return bool(self.real[self._meets(rule)].sum() < _LEAST_SUPPORT)


def _halfway(model: Model, data: Dataset) -> dict[Condition, NDArray[np.bool_]]:
    """For each condition, the rows that are at least halfway up its term, before any exponent."""
    found = {}
    for condition in {c for rule in model.rules for c in rule.conditions}:
        feature = replace(model.features[condition.feature], lambda1=1.0, lambda2=1.0)
        values = reference.readings(feature, data.x[:, condition.feature])
        found[condition] = reference.degrees(feature, model.term(condition), values)[-1] >= 0.5
    return found


def _with_probes(model: Model, data: Dataset, rules: list[Rule]) -> Dataset:
    """Append copies of some rows for each rule, changed to meet it and labelled as it says."""
    x, y = [data.x], [data.y]
    for rule in rules:
        x.append(data.x[:_PROBES].copy())
        y.append(np.full(len(x[-1]), rule.then))
        for condition in rule.conditions:
            x[-1][:, condition.feature] = _top(model.term(condition))
    weights = np.append(data.row_weights, np.zeros(sum(map(len, y[1:]))))
    rows = np.concatenate(x), data.target, data.classes, np.concatenate(y)
    return Dataset(data.features, *rows, weights)


def _top(term: Term) -> float:
    """A reading that meets the term as well as any."""
    if isinstance(term, CategoryTerm):
        return float(np.argmax(term.lower)) if any(term.upper) else math.nan
    if term.upper == NOWHERE:
        return math.nan
    return next((end for end in (term.lower.b, term.lower.c) if math.isfinite(end)), 0.0)
