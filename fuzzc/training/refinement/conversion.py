"""Convert between a model and a fit.

One way, IVTURS's rules become candidates for the search, with each triangle replaced by the nearest
coarse term. The other way, a fit becomes a model: terms get names, each weight becomes an interval
of one standard error, and each intercept becomes a rule with no conditions.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy as np

from fuzzc.model import reference
from fuzzc.model.numbers import significant
from fuzzc.model.reference import Floats
from fuzzc.model.types import (
    CategoryTerm,
    Condition,
    Feature,
    Interval,
    Model,
    NumericTerm,
    Rule,
    Term,
    Trapezoid,
    Vote,
)
from fuzzc.training.refinement import naming
from fuzzc.training.refinement.grid import coarse_knots
from fuzzc.training.refinement.moves import variances
from fuzzc.training.refinement.objective import Fit, Objective
from fuzzc.training.refinement.vocabulary import (
    CategorySet,
    Conjunction,
    InheritedTerm,
    Shape,
    Vocabulary,
    degrees_of,
)
from fuzzc.training.terms import value_set

_ABSENT_CLASS_LOGITS = 10.0
_MOST_NAMED = 8
"""Categories in a term's name. Past that the name counts them, and `show` lists them."""


def candidates_from(
    model: Model, vocabulary: Vocabulary, features: Sequence[int], knots: int
) -> list[Conjunction]:
    """The conditions of the model's rules on `features`, each as the nearest coarse term."""

    @cache
    def coarse_shapes(feature: int) -> tuple[Floats, Floats]:
        axis = vocabulary.axes[feature]
        points = axis.edges[coarse_knots(axis, knots)].tolist()
        pairs, inf = list(combinations(points, 2)), math.inf
        shapes = [(*pair, inf, inf) for pair in pairs] + [(-inf, -inf, *pair) for pair in pairs]
        shapes += [
            (points[at - side], points[at], points[at + top], points[at + top + side])
            for side in (1, 2, 3)
            for top in (0, 1)
            for at in range(side, len(points) - top - side)
        ]
        a, b, c, d = (corners := np.array(shapes).reshape(-1, 4)).T[:, :, None]
        with np.errstate(invalid="ignore"):  # an open side is NaN, which fmin skips
            sides = (axis.centres - a) / (b - a), (d - axis.centres) / (d - c)
        return corners, np.fmin(*sides).clip(0, 1)

    @cache
    def nearest(condition: Condition) -> int | None:
        index, axis = condition.feature, vocabulary.axes[condition.feature]
        readings = axis.centres if axis.numeric else axis.edges
        wanted = reference.degrees(model.features[index], model.term(condition), readings).mean(0)
        if not axis.numeric:
            holds = np.append(wanted > 0.5, False)
            useful = axis.least_mass < (holds * axis.mass).sum() < 1 - axis.least_mass
            return vocabulary.number(CategorySet(index, holds.tobytes())) if useful else None
        corners, degrees = coarse_shapes(index)
        if not len(corners):
            return None
        standard_errors = ((degrees - wanted) ** 2 * axis.mass).sum(axis=1)
        return vocabulary.number(
            Shape(index, Trapezoid(*corners[standard_errors.argmin()].tolist()))
        )

    usable = set(features)
    found = ([nearest(c) for c in rule.conditions if c.feature in usable] for rule in model.rules)
    rules = (tuple(sorted(term for term in terms if term is not None)) for terms in found)
    return [rule for rule in dict.fromkeys(rules) if rule]


def to_model(
    objective: Objective, fit: Fit, blank: Model, classes: Sequence[int]
) -> tuple[Model, dict[Condition, int]]:
    """The fit as rules of the `blank` model, and each condition's number in the vocabulary.

    `classes` are those that were fitted. Scores times the model's sharpness are log odds. What
    locked rules vote is left out.
    """
    vocabulary, conditions = objective.vocabulary, {}
    terms = [list(feature.terms) for feature in blank.features]
    for term in sorted(
        {t for rule in fit.rules for t in rule}, key=lambda t: _reading_order(vocabulary, t)
    ):
        entry = vocabulary.entries[term]
        own = terms[entry.feature]
        if not isinstance(entry, InheritedTerm):
            own.append(_term(objective, entry, blank.features[entry.feature]))
        conditions[term] = Condition(
            entry.feature,
            own.index(entry.term) if isinstance(entry, InheritedTerm) else len(own) - 1,
        )
    features = (
        replace(f, terms=naming.with_distinct_names(t, f.terms)) if t else f
        for f, t in zip(blank.features, terms, strict=True)
    )

    votes, inverse_hessian = objective.inverse_hessian(fit)
    standard_errors = np.zeros(fit.weights.shape)
    standard_errors[votes.rule, votes.then] = np.sqrt(variances(votes, inverse_hessian))
    has_lift = objective.allowed(fit.rules, fit.state.activations)[1]
    unlocked = fit.weights.copy()
    for index, rule in enumerate(fit.rules):
        unlocked[index] -= objective.inherited[rule].locked if rule in objective.inherited else 0
    unlocked, standard_errors, rules = (
        unlocked / blank.sharpness,
        standard_errors / blank.sharpness,
        [],
    )
    for rule, weights, error, lifts in list(
        zip(fit.rules, unlocked, standard_errors, has_lift, strict=True)
    )[1:]:
        if not (order := sorted(np.flatnonzero(weights > 0).tolist(), key=lambda k: -weights[k])):
            continue
        order.insert(0, order.pop(int(lifts[order].argmax())))
        first, *also = (Vote(classes[k], _weight(weights[k], error[k])) for k in order)
        rules.append(Rule(tuple(sorted(conditions[term] for term in rule)), *first, tuple(also)))
    rules.sort(key=lambda rule: (rule.then, -sum(rule.weight)))
    intercepts = unlocked[0] - unlocked[0].min()
    intercepts += _ABSENT_CLASS_LOGITS * (len(classes) < len(blank.classes))
    for then, intercept in zip(
        classes,
        intercepts.round(2 + max(0, round(math.log10(blank.sharpness)))).tolist(),
        strict=True,
    ):
        if intercept:
            rules.append(Rule((), then, Interval(intercept, intercept)))
    default = classes[int(intercepts.argmax())]
    model = replace(blank, features=tuple(features), rules=tuple(rules), default=default)
    return model, {condition: term for term, condition in conditions.items()}


def _reading_order(vocabulary: Vocabulary, term: int) -> tuple[float, ...]:
    shape = vocabulary.shape(term)
    return (*(shape.corners if shape else (0,) * 4), term)


def _weight(weight: float, error: float) -> Interval:
    """The fitted weight, give or take its standard error."""
    weight = significant(weight, 3)
    error = min(significant(error, 2), weight)
    return Interval(significant(weight - error, 6), significant(weight + error, 6))


def _term(objective: Objective, entry: Shape | CategorySet, feature: Feature) -> Term:
    term: Term
    vocabulary = objective.vocabulary
    axis = vocabulary.axes[entry.feature]
    if isinstance(entry, Shape):
        known = axis.bins < len(axis.mass)
        readings = vocabulary.readings[entry.feature, : len(known)][known].astype(np.float64)
        mean = float(
            np.average(
                degrees_of(entry.corners, readings), weights=objective.loss.row_weights[known]
            )
        )
        name = naming.shape_name(entry.corners, axis, readings, mean)
        term = NumericTerm(name, entry.corners, entry.corners)
    else:
        inside = np.frombuffer(entry.bins, np.uint8)
        mean = float((axis.mass * inside).sum())
        term = _category_term(feature.categories or (), axis.edges, inside, entry.missing)
    missing = significant(min(mean, 1.0), 3) if entry.missing is None else float(entry.missing)
    if entry.missing is not None and term.name not in (naming.MISSING, naming.KNOWN):
        term = replace(
            term, name=f"{term.name} or missing" if entry.missing else f"known and {term.name}"
        )
    return replace(term, missing=Interval(missing, missing))


def _category_term(
    categories: Sequence[str], common: Floats, inside: reference.Rows, missing: int | None
) -> Term:
    holds = np.full(len(categories), inside[-1])
    holds[common.astype(np.intp)] = inside[:-1]
    if holds.any() != holds.all() or missing is None:
        term = value_set(categories, set(np.flatnonzero(holds).tolist()))
        named = min(np.count_nonzero(holds), np.count_nonzero(holds == 0))
        if named <= _MOST_NAMED:
            return term
        return replace(
            term, name=f"{'one' if named == holds.sum() else 'none'} of {named:,} values"
        )
    degrees = tuple(holds.astype(float).tolist())
    # A column of one mark and blanks reads best by its mark.
    known = categories[0] if len(categories) == 1 else naming.KNOWN
    return CategoryTerm(known if holds.all() else naming.MISSING, degrees, degrees)
