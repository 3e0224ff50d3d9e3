"""Retrain from an earlier model, changing only what the new rows pay for.

Its terms stay as they are. Its rules are already paid for, and their weights are drawn toward the
old values rather than toward 0, so a rule that the new rows say nothing about stays as it was.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from fuzzc.errors import FuzzcError
from fuzzc.model.dataset import Dataset
from fuzzc.model.types import CategoryTerm, Condition, Feature, Interval, Model, Rule, Term, Vote
from fuzzc.training.refinement.objective import InheritedRule
from fuzzc.training.refinement.vocabulary import Conjunction, InheritedTerm, Vocabulary

_UNCHANGED = 0.03
"""A weight that moves by less than this share keeps its old interval."""


def carried_over(old: Model, data: Dataset) -> Model:
    """The old rules and terms on the features and classes of `data`, which extend the old ones."""
    positions = {feature.name: index for index, feature in enumerate(data.features)}
    known = {feature.name: feature for feature in old.features}
    if not known.keys() <= positions.keys() or data.classes[: len(old.classes)] != old.classes:
        raise FuzzcError("the rows were not read with the features and classes of the old model")
    features = tuple(_carried_feature(known.get(new.name, new), new) for new in data.features)

    def moved(rule: Rule) -> Rule:
        conditions = (
            Condition(positions[old.features[f].name], term) for f, term in rule.conditions
        )
        return replace(rule, conditions=tuple(sorted(conditions)))

    # A decision that was set to meet a goal is set afresh. One that was written by hand stays.
    decision = None if old.decision is None or old.decision.tuning else old.decision
    if decision is not None:
        added = len(data.classes) - len(old.classes)
        decision = replace(decision, offsets=decision.offsets + (0.0,) * added)
    rules = tuple(map(moved, old.rules))
    return Model(
        old.target, data.classes, old.default, features, rules, old.sharpness, decision=decision
    )


def _carried_feature(old: Feature, new: Feature) -> Feature:
    def extended(term: Term) -> Term:
        if not isinstance(term, CategoryTerm):
            return term
        # A new category was unknown, and so missing, to the old model.
        added = len(new.categories or ()) - len(term.lower)
        lower, upper = ((end,) * added for end in term.missing)
        return replace(term, lower=term.lower + lower, upper=term.upper + upper)

    constrained = old if new.increasing is None and new.decreasing is None else new
    return replace(
        new,
        terms=tuple(map(extended, old.terms)),
        lambda1=old.lambda1,
        lambda2=old.lambda2,
        increasing=constrained.increasing,
        decreasing=constrained.decreasing,
    )


def inherited_terms(old: Model) -> list[InheritedTerm]:
    return [
        InheritedTerm(index, term)
        for index, feature in enumerate(old.features)
        for term in feature.terms
    ]


def inherited_rules(old: Model, vocabulary: Vocabulary) -> dict[Conjunction, InheritedRule]:
    """By their conditions, in log odds. Rules with the same conditions are one."""
    found: dict[Conjunction, InheritedRule] = {(): InheritedRule(*np.zeros((2, len(old.classes))))}
    for rule in old.rules:
        terms = tuple(
            sorted(
                vocabulary.number(InheritedTerm(c.feature, old.term(c))) for c in rule.conditions
            )
        )
        weights, locked = found.setdefault(terms, InheritedRule(*np.zeros((2, len(old.classes)))))
        for then, weight in rule.votes:
            weights[then] += old.sharpness * sum(weight) / 2
            locked[then] += rule.locked * old.sharpness * sum(weight) / 2
    return found


def in_old_order(new: Model, old: Model, keep_all: bool) -> Model:
    """Put back the old rules that were locked or hardly moved, in their order, before new ones.

    `new` states what the locked rules leave to be voted, on the old terms and then its own.
    """
    fresh: dict[object, Rule] = {
        (r.conditions, not r.conditions and r.then + 1): r for r in new.rules
    }
    rules = []
    for rule in old.rules:
        key = rule.conditions, not rule.conditions and rule.then + 1
        if rule.locked:
            rules.append(rule)
        elif (refitted := fresh.pop(key, None)) is not None:
            rules.append(
                rule if _hardly_moved(dict(rule.votes), dict(refitted.votes)) else refitted
            )
        elif keep_all and rule.conditions:
            none = Interval(0.0, 0.0)
            rules.append(
                replace(rule, weight=none, also=tuple(Vote(v.then, none) for v in rule.also))
            )
    rules += fresh.values()
    return replace(new, rules=tuple(sorted(rules, key=lambda rule: not rule.conditions)))


def _hardly_moved(old: Mapping[int, Interval], new: Mapping[int, Interval]) -> bool:
    return old.keys() == new.keys() and all(
        abs(sum(new[then]) - sum(weight)) <= _UNCHANGED * sum(weight)
        for then, weight in old.items()
    )
