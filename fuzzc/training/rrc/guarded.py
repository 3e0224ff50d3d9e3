"""Minimize a trained rule base: RRC proposes, and the data must agree."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from fuzzc.model import reference
from fuzzc.model.dataset import Dataset
from fuzzc.model.types import Condition, Model, Rule
from fuzzc.training.rrc.patterns import rule_patterns
from fuzzc.training.terms import without_unused_terms


class _Edit(NamedTuple):
    """Rules of one class, and the conditions of the one rule that takes their place, if any."""

    removed: tuple[Rule, ...]
    conditions: tuple[Condition, ...] = ()


def minimize_model(model: Model, data: Dataset) -> Model:
    """A smaller model that is right on as much of `data`, by the rows' weights."""
    floor = data.row_weights[reference.predict(model, data.x) == data.y].sum()
    for edit in _edits(model):
        if all(rule in model.rules for rule in edit.removed):
            rules = [r for r in model.rules if r not in edit.removed]
            if edit.conditions:
                rules.append(replace(edit.removed[0], conditions=edit.conditions))
            trial = replace(model, rules=tuple(rules))
            if data.row_weights[reference.predict(trial, data.x) == data.y].sum() >= floor:
                model = trial
    return without_unused_terms(model)


def _edits(model: Model) -> Iterator[_Edit]:
    for conditions, then in rule_patterns(model):
        covered = (
            r for r in model.rules if r.then == then and set(conditions) <= set(r.conditions)
        )
        yield _Edit(tuple(covered), conditions)
    yield from (_Edit((rule,)) for rule in model.rules if rule.conditions)
