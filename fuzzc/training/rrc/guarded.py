"""Minimize a trained rule base: RRC proposes, and the data must agree.

An edit stands if, against the model as it came, accuracy is within one standard error, each
class's recall within two, and the log loss within 2%. So a model that is right on every row
stays so, and the more rows there are, the less may be lost. Locked rules are never edited, and
monotone constraints hold throughout.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fuzzc.model import monotone, reference
from fuzzc.model.dataset import Dataset
from fuzzc.model.numbers import LARGEST_WEIGHT, significant
from fuzzc.model.reference import Floats
from fuzzc.model.types import Condition, Interval, Model, Rule, Vote
from fuzzc.model.votes import merged
from fuzzc.training.calibration import with_fitted_sharpness
from fuzzc.training.rows import sample
from fuzzc.training.rrc.patterns import rule_patterns
from fuzzc.training.terms import without_unused_terms

MOST_ROWS = 50_000
_PASSES = 4
_LOSS_ALLOWED = 1.02


class Edit(NamedTuple):
    """Rules of one class, and the conditions of the one rule that takes their place, if any."""

    removed: tuple[Rule, ...]
    conditions: tuple[Condition, ...] = ()
    without_vote: int | None = None
    """A class that the new rule no longer votes for."""


def minimize_model(model: Model, data: Dataset) -> Model:
    """A model of fewer conditions that does as well on `data`, which is of `distinct_rows`."""
    with np.errstate(under="ignore"):
        return with_rules(model, edited_rules(RuleEditor(model, sample(data, MOST_ROWS))))


def edited_rules(editor: "RuleEditor") -> list[Rule]:
    for _ in range(_PASSES):
        edits = dict.fromkeys(_edits(replace(editor.model, rules=tuple(editor.votes))))
        if not sum(map(editor.attempt, edits)):
            break
    return list(editor.votes)


def with_rules(model: Model, rules: list[Rule]) -> Model:
    ordered = sorted(rules, key=lambda rule: (not rule.conditions, rule.then))
    return without_unused_terms(replace(model, rules=tuple(ordered)))


def _edits(model: Model) -> Iterator[Edit]:
    """RRC's patterns, most efficient first; then the drop of each rule, condition and vote."""
    free = [rule for rule in model.rules if rule.conditions and not rule.locked]

    def absorbing(conditions: tuple[Condition, ...], then: int) -> Edit:
        rules = (r for r in free if r.then == then and {*conditions} <= {*r.conditions})
        return Edit(tuple(rules), conditions)

    yield from (absorbing(*pattern) for pattern in rule_patterns(model))
    yield from (Edit((rule,)) for rule in free)
    for rule in free:
        if len(rule.conditions) > 1:
            for fewer in combinations(rule.conditions, len(rule.conditions) - 1):
                yield absorbing(fewer, rule.then)
                yield Edit((rule,), fewer)
    yield from (Edit((rule,), rule.conditions, v.then) for rule in free for v in rule.also)


class RuleEditor:
    """The rules as they stand, each with its first vote, lower + upper, on every row."""

    def __init__(self, model: Model, data: Dataset) -> None:
        self.model, self.y, self.weights = model, data.y, data.row_weights
        self.constraints = monotone.constraints(model.features)
        offsets = model.decision.offsets if model.decision else [0.0]
        self.offsets = 2 * np.array(offsets)[:, None]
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
            self._add(rule)
        self.totals = np.array([self._total(then, ()) for then in range(len(model.classes))])
        self.sharpness = with_fitted_sharpness(model, data).sharpness
        self.was_right = self._is_right(self.totals)
        right, rows = self._by_class(self.was_right), data.class_totals
        self.least_right = lower_limit(right.sum(), rows.sum(), 1)
        # A decision was set for its rates, so there no class may lose a row.
        self.least_by_class = lower_limit(right, rows, 2 if model.decision is None else 0)
        self.most_loss = _LOSS_ALLOWED * self._loss(self.totals)

    def attempt(self, edit: Edit) -> bool:
        """Make the edit if the rows agree, with whichever weights fit them best."""
        if not (edit.removed and all(rule in self.votes for rule in edit.removed)):
            return False
        strength, rest = self._strength(edit.conditions), self._totals_without(edit.removed)
        allowed = []
        for rule in self._replacements(edit, strength):
            totals = rest.copy()
            for then, weight in rule.votes if rule else ():
                totals[then] += _vote(strength, weight)
            if self._agrees(edit, rule, self._is_right(totals)):
                allowed.append((self._loss(totals), rule.weight if rule else (), rule))
        loss, _, rule = min(allowed, key=lambda each: each[:2], default=(np.inf, (), None))
        if loss > self.most_loss:
            return False
        for removed in edit.removed:
            del self.votes[removed]
        if rule is not None and any(weight.upper for _, weight in rule.votes):
            self._add(rule)
        for then in {vote.then for removed in edit.removed for vote in removed.votes}:
            self.totals[then] = self._total(then, ())
        return True

    def _agrees(self, edit: Edit, rule: Rule | None, is_right: NDArray[np.bool_]) -> bool:
        right = self._by_class(is_right)
        if right.sum() < self.least_right or (right < self.least_by_class).any():
            return False
        return rule is None or all(monotone.obeys(self.model, rule, c) for c in self.constraints)

    def _replacements(self, edit: Edit, strength: Floats) -> list[Rule | None]:
        """A pattern of votes as it is; scaled to fit the votes that it replaces; and more.

        For one vote the pattern is its certainty factor. Several keep their proportions.
        """
        if not edit.conditions:
            return [None]
        pattern = replace(reduce(merged, edit.removed), conditions=edit.conditions)
        if edit.without_vote is not None:
            also = tuple(vote for vote in pattern.also if vote.then != edit.without_vote)
            return [replace(pattern, also=also)]
        if not pattern.also:
            pattern = replace(pattern, weight=self._certainty_factor(strength, pattern.then))
        vote = _vote(strength, pattern.weight)
        before = sum(self.votes[rule] for rule in edit.removed)
        fit = (self.weights * vote * before).sum() / max((self.weights * vote**2).sum(), 1e-300)
        return [_scaled(pattern, scale) for scale in (1.0, float(fit), 1.5 * fit)]

    def _certainty_factor(self, strength: Floats, then: int) -> Interval:
        weighted = strength * self.weights
        own = (weighted * (self.y == then)).sum(axis=1)
        return Interval(*sorted((own / np.maximum(weighted.sum(axis=1), 1e-300)).tolist()))

    def _add(self, rule: Rule) -> None:
        """A rule that is there already takes both weights."""
        heaviest = max(weight.upper for _, weight in rule.votes)
        while rule in self.votes and (heaviest := 2 * heaviest) <= LARGEST_WEIGHT:
            del self.votes[rule]
            rule = merged(rule, rule)
        self.votes[rule] = _vote(self._strength(rule.conditions), rule.weight)

    def _strength(self, conditions: tuple[Condition, ...]) -> Floats:
        product = np.ones((2, len(self.y)))
        for condition in conditions:
            product *= self.degrees[condition]
        return product

    def _totals_without(self, removed: tuple[Rule, ...]) -> Floats:
        """Further votes are many, and so are subtracted; `attempt` sums afresh what it keeps."""
        totals = self.totals.copy()
        totals[removed[0].then] = self._total(removed[0].then, removed)
        for rule in removed:
            for then, weight in rule.also:
                totals[then] -= _vote(self._strength(rule.conditions), weight)
        return totals

    def _total(self, then: int, without: tuple[Rule, ...]) -> Floats:
        # Summed afresh: subtracting would leave rounding errors that outvote faint rules.
        total = np.zeros(len(self.y))
        for rule, vote in self.votes.items():
            if rule.then == then and rule not in without:
                total += vote
            elif (weight := dict(rule.also).get(then)) and rule not in without:
                total += _vote(self._strength(rule.conditions), weight)
        return total

    def _is_right(self, totals: Floats) -> NDArray[np.bool_]:
        totals = totals + self.offsets
        labels = np.where(totals.any(axis=0), totals.argmax(axis=0), self.model.default)
        return np.asarray(labels == self.y)

    def _by_class(self, rows: NDArray[np.bool_]) -> Floats:
        return np.bincount(self.y, self.weights * rows, len(self.model.classes)).astype(float)

    def _loss(self, totals: Floats) -> float:
        odds = np.exp(self.sharpness / 2 * (totals - totals.max(axis=0)))
        own = odds[self.y, np.arange(len(self.y))] / odds.sum(axis=0)
        return float(-(self.weights * np.log(np.maximum(own, 1e-9))).sum())


def _scaled(rule: Rule, scale: float) -> Rule:
    first, *also = (
        Vote(then, Interval(*(significant(min(scale * end, LARGEST_WEIGHT), 4) for end in weight)))
        for then, weight in rule.votes
    )
    return replace(rule, weight=first.weight, also=tuple(also))


def _vote(strength: Floats, weight: Interval) -> Floats:
    vote: Floats = strength[0] * weight.lower + strength[1] * weight.upper
    vote *= vote >= reference.NEGLIGIBLE
    return vote


def lower_limit(right: Floats, rows: Floats, errors: int) -> Floats:
    """A count of right rows less some standard errors. No class may lose half of what it has."""
    error = np.sqrt(right * np.maximum(rows - right, 0) / np.maximum(rows, 1e-300))
    least: Floats = np.maximum(right - errors * error, right / 2)
    return least * (1 - 1e-12)  # sums of the same weights may round differently
