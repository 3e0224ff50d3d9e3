"""Find out whether the folds' models tell the same story.

Two fits never agree on their breakpoints and weights. So each rule is reduced to an outline, such
as "if torque is higher then failure", and the outlines are counted over the models.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fuzzc.model import monotone
from fuzzc.model.types import NOWHERE, CategoryTerm, Feature, Label, Model, Rule, Term

_MOST_NAMED = 6
"""A longer list of categories is all one direction, since no two fits would agree on it."""


class Outline(NamedTuple):
    """A rule without its breakpoints and weights."""

    conditions: tuple[tuple[str, str], ...]
    """Each a feature's name and a direction, such as "higher"."""
    then: Label

    def __str__(self) -> str:
        conditions = " and ".join(f"{name} is {direction}" for name, direction in self.conditions)
        return f"if {conditions} then {self.then}"


def outline(model: Model, rule: Rule) -> Outline:
    features = [(model.features[c.feature], model.term(c)) for c in rule.conditions]
    conditions = sorted((feature.name, _direction(feature, term)) for feature, term in features)
    return Outline(tuple(conditions), model.classes[rule.then])


def outlines(model: Model) -> list[Outline]:
    """Each once, in the order of the rules. Base votes have none."""
    return list(dict.fromkeys(outline(model, rule) for rule in model.rules if rule.conditions))


def recurrence(models: Iterable[Model]) -> list[tuple[Outline, int]]:
    """Each outline with the number of models that have it, the commonest first."""
    return Counter(found for model in models for found in outlines(model)).most_common()


def always_read(models: Sequence[Model]) -> list[str]:
    """The features that every model reads, whatever rules it puts them in."""
    shared = set.intersection(*(set(model.used_features) for model in models))
    return [models[0].features[index].name for index in sorted(shared)]


def _direction(feature: Feature, term: Term) -> str:
    if term.upper == NOWHERE or (not any(term.upper) and isinstance(term, CategoryTerm)):
        return "missing"
    if isinstance(term, CategoryTerm):
        return _members(feature.categories or (), term.upper)
    names = {monotone.RISES: "higher", monotone.FALLS: "lower", monotone.FLAT: "not missing"}
    slope = monotone.slope(term)
    return "in a band" if slope is None else names[slope]


def _members(categories: tuple[str, ...], degrees: tuple[float, ...]) -> str:
    half = (min(degrees) + max(degrees)) / 2
    inside = [name for name, degree in zip(categories, degrees, strict=True) if degree >= half]
    outside = [name for name, degree in zip(categories, degrees, strict=True) if degree < half]
    if not outside:
        return "not missing"
    if min(len(inside), len(outside)) > _MOST_NAMED:
        return "one of many"
    return " or ".join(inside) if len(inside) <= len(outside) else f"not {' or '.join(outside)}"
