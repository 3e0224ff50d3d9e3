"""Propose rules for the search to consider.

New rules come from a beam search, which extends the best conjunctions of each class by one
condition at a time. Variants of an existing rule have one condition swapped, dropped or added.
When those dry up, a look-ahead tries pairs of conditions that say nothing singly. All three ask the
scan for the terms that best match the fit's residuals.
"""

import math
from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from fuzzc.model.reference import Floats
from fuzzc.model.types import Trapezoid
from fuzzc.training.refinement.axes import Axis
from fuzzc.training.refinement.objective import Fit, Objective
from fuzzc.training.refinement.scan import Extension, Scanner
from fuzzc.training.refinement.vocabulary import Conjunction, Shape, TermSpec

_BEAM, _SHORTLIST = 4, 6
"""The conjunctions that are extended, and estimated, for each class and length."""
_EDIT_FEATURES = 3
"""The features that are tried in place of each condition."""
_MOST_LOOKAHEADS = 64
"""Scans for interactions. More reaches wider tables, at a cost on all of them."""
_NEAR = 0.3
"""A proposed term gives way to one in use whose corners lie within this share of its ramps."""


class Candidate(NamedTuple):
    old: Conjunction
    new: Conjunction


def beam_search(scanner: Scanner, fit: Fit, depth: int) -> list[Candidate]:
    """Conjunctions of each length that match what the fit leaves unexplained."""
    objective, number = scanner.objective, _numbering(scanner.objective, fit)
    directions, found = _directions(objective.classes), []
    classes = range(len(directions))
    width = (_BEAM if len(classes) <= 8 else _BEAM // 2) + len(fit.rules) // (4 * objective.classes)
    beams: list[list[Conjunction]] = [[()] for _ in classes]
    for _ in range(depth):
        extensions = [
            Extension(prefix, directions[label]) for label in classes for prefix in beams[label]
        ]
        results = iter(scanner.best_terms(fit, extensions, width + 1))
        for label in classes:
            rated = []
            for prefix in beams[label]:
                paid = objective.prices.unit * sum(
                    objective.vocabulary.prices[term] for term in prefix
                )
                rated += [(gain - paid, prefix, entry) for gain, entry in next(results)]
            rated.sort(key=lambda each: -each[0])
            rules = (_joined(prefix, number(entry)) for _, prefix, entry in rated[: 2 * width])
            ranked = list(dict.fromkeys(rules))[: _SHORTLIST * width // _BEAM]
            beams[label] = ranked[:width]
            found += ranked
    return [Candidate((), rule) for rule in found]


def interactions(scanner: Scanner, fit: Fit) -> list[Candidate]:
    """Pairs of conditions whose first is one side of a feature's median, however little that tells.

    A beam extends only conditions that pay on their own, and so misses an exclusive or.
    """
    objective, vocabulary = scanner.objective, scanner.objective.vocabulary
    halves = [
        (vocabulary.number(Shape(feature, corners)),)
        for feature in scanner.features
        for corners in _halves(vocabulary.axes[feature])
    ]
    directions = _directions(objective.classes)
    extensions = [Extension(half, direction) for half in halves for direction in directions]
    if len(extensions) > _MOST_LOOKAHEADS:
        return []
    found = zip(extensions, scanner.best_terms(fit, extensions, 1), strict=True)
    return [
        Candidate((), _joined(extension.prefix, vocabulary.number(entry)))
        for extension, terms in found
        for gain, entry in terms
        if gain > objective.prices.least_rule
    ]


def _directions(classes: int) -> Floats:
    """A vote for each class that needs a scan. With two, one scan scores the votes for both."""
    return np.eye(classes)[: classes if classes > 2 else 1]


def _halves(axis: Axis) -> list[Trapezoid]:
    if not axis.numeric or len(axis.edges) < 2:
        return []
    middle = min(int(np.searchsorted(axis.mass.cumsum(), 0.5)), len(axis.edges) - 2)
    low, high = axis.edges[middle : middle + 2].tolist()
    return [Trapezoid(low, high, math.inf, math.inf), Trapezoid(-math.inf, -math.inf, low, high)]


def variants(
    scanner: Scanner, fit: Fit, rules: Iterable[Conjunction], depth: int
) -> list[Candidate]:
    """Each rule with a condition swapped, dropped or added."""
    number, extensions = _numbering(scanner.objective, fit), []
    for rule in rules:
        index = fit.rules.index(rule)
        prefixes = [rule[:place] + rule[place + 1 :] for place in range(len(rule))]
        prefixes += [rule] * (len(rule) < depth)
        extensions += [Extension(prefix, fit.weights[index], index) for prefix in prefixes]
    found = []
    for extension, terms in zip(
        extensions, scanner.best_terms(fit, extensions, _EDIT_FEATURES), strict=True
    ):
        news = [extension.prefix, *(_joined(extension.prefix, number(entry)) for _, entry in terms)]
        found += [Candidate(fit.rules[extension.replaces], new) for new in news if new]
    return found


def substitutes(scanner: Scanner, fit: Fit, feature: int) -> dict[Conjunction, Conjunction]:
    """Each rule that reads `feature`, with the best condition on another feature in its place."""
    vocabulary, number = scanner.objective.vocabulary, _numbering(scanner.objective, fit)
    extensions = [
        Extension(
            tuple(t for t in rule if vocabulary.entries[t].feature != feature), weights, index
        )
        for index, (rule, weights) in enumerate(zip(fit.rules, fit.weights, strict=True))
        if feature in vocabulary.features(rule)
    ]
    found = {}
    for extension, terms in zip(extensions, scanner.best_terms(fit, extensions, 2), strict=True):
        others = [number(entry) for _, entry in terms if entry.feature != feature]
        found[fit.rules[extension.replaces]] = tuple(sorted((*extension.prefix, *others[:1])))
    return found


def _joined(prefix: Conjunction, term: int) -> Conjunction:
    return tuple(sorted((*prefix, term)))


def _numbering(objective: Objective, fit: Fit) -> Callable[[TermSpec], int]:
    """Numbers a proposed term, or one in use that is nearly the same and already paid for."""
    vocabulary = objective.vocabulary
    in_use: dict[int, list[tuple[int, Shape]]] = {}
    for term in sorted({term for rule in fit.rules for term in rule}):
        if (shape := vocabulary.shape(term)) is not None:
            in_use.setdefault(shape.feature, []).append((term, shape))

    @cache
    def number(entry: TermSpec) -> int:
        if isinstance(entry, Shape):
            a, b, c, d = entry.corners
            rise, fall = (
                _NEAR * (high - low) if low < high else 0 for low, high in ((a, b), (c, d))
            )
            for term, (_, (p, q, r, s), missing) in in_use.get(entry.feature, ()):
                rises_alike = a - rise <= p <= a + rise and b - rise <= q <= b + rise
                if (
                    rises_alike
                    and c - fall <= r <= c + fall
                    and d - fall <= s <= d + fall
                    and missing == entry.missing
                ):
                    return term
        return vocabulary.number(entry)

    return number
