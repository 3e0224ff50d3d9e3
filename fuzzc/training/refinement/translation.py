"""Between a model's terms and the vocabulary's, in both directions."""

from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from fuzzc.model import reference
from fuzzc.model.numbers import significant
from fuzzc.model.text import number
from fuzzc.model.types import (
    Condition,
    Feature,
    Interval,
    Model,
    NumericTerm,
    Rule,
    Term,
    Trapezoid,
)
from fuzzc.training.refinement.glossary import Glossary, breakpoints
from fuzzc.training.refinement.objective import Draft, Fit
from fuzzc.training.refinement.vocabulary import Vocabulary
from fuzzc.training.terms import value_set

# A ramp is named by how much it excludes, of the rows and of the range.
_LEVELS = (0.17, 0.33, 0.47, 0.78)
_RISING = ("not very low", "not low", "at least medium", "high", "very high")
_FALLING = ("not very high", "not high", "at most medium", "low", "very low")
_ABSENT_CLASS_LOGITS = 10.0


def drafts(model: Model, vocabulary: Vocabulary, classes: Sequence[int]) -> list[Draft]:
    """The model's rules, each term replaced by the vocabulary's nearest."""
    indexes = {glossary.feature: i for i, glossary in enumerate(vocabulary.glossaries)}

    @cache
    def nearest(condition: Condition) -> int:
        index = indexes[condition.feature]
        glossary, feature = vocabulary.glossaries[index], model.features[condition.feature]
        wanted = reference.degrees(feature, model.term(condition), glossary.knots).mean(axis=0)
        misses = (glossary.degrees[: len(wanted)] - wanted[:, None]) ** 2
        errors = np.einsum("k,kt->t", glossary.mass[: len(wanted)], misses)
        return int(vocabulary.packed.term_starts[index] + errors.argmin())

    rules = (r for r in model.rules if r.conditions and indexes.keys() >= dict(r.conditions).keys())
    found = (Draft(classes.index(r.then), tuple(map(nearest, r.conditions))) for r in rules)
    return list(dict.fromkeys(found))


def stated(
    fit: Fit, vocabulary: Vocabulary, blank: Model, classes: Sequence[int]
) -> tuple[Model, dict[Condition, int]]:
    """The fit as rules of the `blank` model, and each condition's number in the vocabulary.

    `classes` are those that have rows. Scores are log odds, so the sharpness is 1.
    """
    terms: list[list[Term]] = [[] for _ in blank.features]
    conditions = {}
    for term in sorted({term for rule in fit.rules for term in rule.terms}):
        glossary, local = vocabulary.look_up(term)
        conditions[term] = Condition(glossary.feature, len(terms[glossary.feature]))
        terms[glossary.feature].append(_term(glossary, local, blank.features[glossary.feature]))
    features = (
        replace(f, terms=_told_apart(t)) for f, t in zip(blank.features, terms, strict=True)
    )

    bases, weights = np.split(fit.votes.weights, [len(classes)])
    # Under huge row weights, rounding can leave a variance below 0.
    errors = np.sqrt(abs(fit.votes.covariance.diagonal()[len(classes) :]))
    rules = [
        Rule(tuple(conditions[term] for term in rule.terms), classes[rule.then], _weight(*numbers))
        for rule, *numbers in zip(fit.rules, weights.tolist(), errors.tolist(), strict=True)
    ]
    rules.sort(key=lambda rule: (rule.then, -sum(rule.weight)))
    bases = bases - bases.min() + _ABSENT_CLASS_LOGITS * (len(classes) < len(blank.classes))
    for then, base in zip(classes, bases.round(2).tolist(), strict=True):
        if base:
            rules.append(Rule((), then, Interval(base, base)))
    default = classes[int(bases.argmax())]
    model = replace(blank, features=tuple(features), rules=tuple(rules), default=default)
    return model, {condition: term for term, condition in conditions.items()}


def _weight(weight: float, error: float) -> Interval:
    """The fitted weight, give or take its standard error."""
    weight = significant(weight, 3)
    error = min(significant(error, 2), weight)
    return Interval(significant(weight - error, 6), significant(weight + error, 6))


def _term(glossary: Glossary, index: int, feature: Feature) -> Term:
    mean = significant(min(1.0, glossary.degrees[-1, index]), 3)
    if glossary.corners is not None:
        shape = Trapezoid(*breakpoints(glossary.knots, glossary.corners[index]).tolist())
        name = _name(shape, glossary, glossary.corners[index].tolist(), mean)
        return NumericTerm(name, shape, shape, Interval(mean, mean))
    assert feature.categories is not None
    holds = np.full(len(feature.categories), glossary.degrees[-2, index])
    holds[glossary.knots.astype(np.intp)] = glossary.degrees[:-2, index]
    members = set(np.flatnonzero(holds).tolist())
    return replace(value_set(feature.categories, members), missing=Interval(mean, mean))


def _name(shape: Trapezoid, glossary: Glossary, corners: list[int], mean: float) -> str:
    (a, b, c, d), last = corners, len(glossary.knots) - 1
    rises = a >= 0
    if rises and d <= last:
        return f"about {number(shape.b)}" + (f" to {number(shape.c)}" if b < c else "")
    low, high = (a, b) if rises else (c, d)
    if not ((glossary.places > low) & (glossary.places < high)).any():
        return f"at least {number(shape.b)}" if rises else f"at most {number(shape.c)}"
    middle = (low + high) / 2 / last
    excluded = ((middle if rises else 1 - middle) + 2 * (1 - mean)) / 3
    return (_RISING if rises else _FALLING)[bisect(_LEVELS, excluded)]


def _told_apart(terms: list[Term]) -> tuple[Term, ...]:
    """Numeric terms of one name get the readings between which they change."""
    counts = Counter(term.name for term in terms)

    def spelt_out(term: NumericTerm) -> Term:
        changes = [point for point in term.lower if np.isfinite(point)]
        return replace(term, name=f"{term.name} ({number(changes[0])} to {number(changes[-1])})")

    return tuple(
        spelt_out(term) if isinstance(term, NumericTerm) and counts[term.name] > 1 else term
        for term in terms
    )
