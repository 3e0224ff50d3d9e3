"""Minimize a trained rule base: RRC proposes, and the data must agree.

An edit stands if, against the model as it came, accuracy is within one standard error, each
class's recall within two, and the log loss within 2%. So a model that is right on every row
stays so, and the more rows there are, the less may be lost.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from fuzzc.model import reference
from fuzzc.model.dataset import Dataset
from fuzzc.model.numbers import LARGEST_WEIGHT, significant
from fuzzc.model.reference import Floats
from fuzzc.model.types import NEVER, Condition, Interval, Model, Rule
from fuzzc.training.calibration import with_fitted_sharpness
from fuzzc.training.rows import sample
from fuzzc.training.rrc.patterns import rule_patterns
from fuzzc.training.terms import without_unused_terms

_ROWS = 50_000
_PASSES = 4
_LOSS_ALLOWED = 1.02


class _Edit(NamedTuple):
    """Rules of one class, and the conditions of the one rule that takes their place, if any."""

    removed: tuple[Rule, ...]
    conditions: tuple[Condition, ...] = ()


def minimize_model(model: Model, data: Dataset) -> Model:
    """A model of fewer conditions that does as well on `data`, which is of `distinct_rows`."""
    with np.errstate(under="ignore"):
        ballot = _Ballot(model, sample(data, _ROWS))
        for _ in range(_PASSES):
            edits = dict.fromkeys(_edits(replace(model, rules=tuple(ballot.votes))))
            if not sum(map(ballot.attempt, edits)):
                break
    return without_unused_terms(replace(model, rules=tuple(sorted(ballot.votes, key=_place))))


def _place(rule: Rule) -> tuple[bool, int]:
    return not rule.conditions, rule.then


def _edits(model: Model) -> Iterator[_Edit]:
    """RRC's patterns, most efficient first; then each rule's drop; then each condition's."""

    def absorbing(conditions: tuple[Condition, ...], then: int) -> _Edit:
        rules = (r for r in model.rules if r.then == then and {*conditions} <= {*r.conditions})
        return _Edit(tuple(rules), conditions)

    yield from (absorbing(*pattern) for pattern in rule_patterns(model))
    yield from (_Edit((rule,)) for rule in model.rules if rule.conditions)
    for rule in model.rules:
        if len(rule.conditions) > 1:
            for fewer in combinations(rule.conditions, len(rule.conditions) - 1):
                yield absorbing(fewer, rule.then)
                yield _Edit((rule,), fewer)


class _Ballot:
    """The rules as they stand, each with its lower + upper vote on every row."""

    def __init__(self, model: Model, data: Dataset) -> None:
        self.y, self.weights, self.default = data.y, data.row_weights, model.default
        self.degrees = {
            condition: reference.degrees(
                model.features[condition.feature],
                model.term(condition),
                reference.readings(model.features[condition.feature], data.x[:, condition.feature]),
            )
            for condition in {c for rule in model.rules for c in rule.conditions}
        }
        self.votes: dict[Rule, Floats] = {}
        for rule in model.rules:
            self._add(rule, self._strength(rule.conditions))
        self.totals = np.array([self._total(then, ()) for then in range(len(model.classes))])
        self.sharpness = with_fitted_sharpness(model, data).sharpness
        right, rows = self._right(self.totals), data.class_totals
        self.least_right = _less_errors(right.sum(), rows.sum(), 1)
        self.least_by_class = _less_errors(right, rows, 2)
        self.most_loss = _LOSS_ALLOWED * self._loss(self.totals)

    def attempt(self, edit: _Edit) -> bool:
        """Make the edit if the rows agree, with whichever weight fits them best."""
        if not all(rule in self.votes for rule in edit.removed):
            return False
        then = edit.removed[0].then
        strength, rest = self._strength(edit.conditions), self._total(then, edit.removed)
        allowed = []
        for weight in self._weights(edit, strength):
            totals = self.totals.copy()
            totals[then] = rest + _vote(strength, weight)
            right = self._right(totals)
            if right.sum() >= self.least_right and (right >= self.least_by_class).all():
                allowed.append((self._loss(totals), weight))
        loss, weight = min(allowed, default=(np.inf, NEVER))
        if loss > self.most_loss:
            return False
        for rule in edit.removed:
            del self.votes[rule]
        if weight.upper:
            self._add(Rule(edit.conditions, then, weight), strength)
        self.totals[then] = self._total(then, ())
        return True

    def _weights(self, edit: _Edit, strength: Floats) -> list[Interval]:
        """The new rule's certainty factor; that scaled to fit the votes it replaces; and more."""
        if not edit.conditions:
            return [NEVER]
        weighted = strength * self.weights
        own = (weighted * (self.y == edit.removed[0].then)).sum(axis=1)
        certainty = Interval(*sorted((own / np.maximum(weighted.sum(axis=1), 1e-300)).tolist()))
        vote, before = _vote(strength, certainty), sum(self.votes[rule] for rule in edit.removed)
        fit = (self.weights * vote * before).sum() / max((self.weights * vote**2).sum(), 1e-300)
        return [
            Interval(*(significant(min(scale * end, LARGEST_WEIGHT), 4) for end in certainty))
            for scale in (1.0, float(fit), 1.5 * fit)
        ]

    def _add(self, rule: Rule, strength: Floats) -> None:
        """A rule that is there already takes both weights."""
        while rule in self.votes and 2 * rule.weight.upper <= LARGEST_WEIGHT:
            del self.votes[rule]
            rule = replace(rule, weight=Interval(2 * rule.weight.lower, 2 * rule.weight.upper))
        self.votes[rule] = _vote(strength, rule.weight)

    def _strength(self, conditions: tuple[Condition, ...]) -> Floats:
        product = np.ones((2, len(self.y)))
        for condition in conditions:
            product *= self.degrees[condition]
        return product

    def _total(self, then: int, without: tuple[Rule, ...]) -> Floats:
        # Summed afresh: subtracting would leave rounding errors that outvote faint rules.
        total = np.zeros(len(self.y))
        for rule, vote in self.votes.items():
            if rule.then == then and rule not in without:
                total += vote
        return total

    def _right(self, totals: Floats) -> Floats:
        """The weight of each class's rows that are labelled rightly."""
        labels = np.where(totals.any(axis=0), totals.argmax(axis=0), self.default)
        return np.bincount(self.y, self.weights * (labels == self.y), len(totals)).astype(float)

    def _loss(self, totals: Floats) -> float:
        odds = np.exp(self.sharpness / 2 * (totals - totals.max(axis=0)))
        chances = odds[self.y, np.arange(len(self.y))] / odds.sum(axis=0)
        return float(-(self.weights * np.log(np.maximum(chances, 1e-9))).sum())


def _vote(strength: Floats, weight: Interval) -> Floats:
    vote: Floats = strength[0] * weight.lower + strength[1] * weight.upper
    vote *= vote >= reference.NEGLIGIBLE
    return vote


def _less_errors(right: Floats, rows: Floats, errors: int) -> Floats:
    """A count of right rows less some standard errors. No class may lose half of what it has."""
    error = np.sqrt(right * np.maximum(rows - right, 0) / np.maximum(rows, 1e-300))
    least: Floats = np.maximum(right - errors * error, right / 2)
    return least * (1 - 1e-12)  # sums of the same weights may round differently
