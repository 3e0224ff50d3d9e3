"""The changes that could be made to a fit, each with an estimate of what it would save."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fuzzc.model.reference import Floats
from fuzzc.training.refinement.objective import Draft, Fit, Objective
from fuzzc.training.refinement.proposals import Candidate, estimate, extensions, residuals
from fuzzc.training.refinement.vocabulary import Terms

MOST_CANDIDATES = 400
_BEAM = 4
_SHORTLIST = 6
_EDIT_FEATURES = 3


class Move(NamedTuple):
    """Rules of one class to take out, and one to put in with a first guess at its weight."""

    saving: float
    then: int
    old: tuple[Draft, ...] = ()
    new: Terms = ()
    weight: float = 0.0


def as_candidates(rules: Iterable[Draft]) -> list[Candidate]:
    return [Candidate(rule.then, rule.terms[:-1], rule.terms[-1], rule.terms) for rule in rules]


def beam_search(objective: Objective, fit: Fit, depth: int) -> list[Candidate]:
    """Conjunctions of each length that match what the fit leaves unexplained."""
    pool, prices = [], objective.condition_prices(fit.rules)
    # With two classes, a rule's weight may take either sign, so one search serves both.
    for then in range(objective.classes if objective.classes > 2 else 1):
        left = residuals(objective, fit, then)
        prefixes: list[Terms] = [()]
        for _ in range(depth):
            found = {}
            for prefix in prefixes:
                paid = sum(map(prices.item, prefix))
                for gain, each in extensions(objective, prefix, left, prices, _BEAM + 1, 0):
                    found[each.terms] = (gain - paid, each)
            ranked = sorted(found.values(), reverse=True)[:_SHORTLIST]
            prefixes = [candidate.terms for _, candidate in ranked[:_BEAM]]
            pool += ranked
    return [candidate for _, candidate in sorted(pool, reverse=True)[:MOST_CANDIDATES]]


def additions(objective: Objective, fit: Fit, pool: list[Candidate]) -> list[Move]:
    """Those that would pay for their conditions; whether for the rule too is left to a trial."""
    pool = _unused(fit, pool)[:MOST_CANDIDATES]
    if not pool:
        return []
    each, prices = estimate(objective, fit, pool), objective.condition_prices(fit.rules)
    gains = _gains(objective, each.descent, each.curvature).tolist()
    savings = (gain - sum(map(prices.item, c.terms)) for gain, c in zip(gains, pool, strict=True))
    return [Move(s, c.then, new=c.terms) for s, c in zip(savings, pool, strict=True) if s > 0]


def drops(objective: Objective, fit: Fit) -> list[Move]:
    """One for each rule. The estimate is generous, since it is rough for a large weight."""
    losses = (fit.votes.weights**2 / fit.votes.covariance.diagonal() / 2)[objective.classes :]
    uses = Counter(term for rule in fit.rules for term in rule.terms)
    return [
        Move(1.2 * objective.price_of(rule, uses) - loss, rule.then, (rule,))
        for rule, loss in zip(fit.rules, losses.tolist(), strict=True)
    ]


def edits(objective: Objective, fit: Fit, rule: Draft, depth: int) -> list[Move]:
    """Those that swap, drop or add one of a rule's conditions, and look like paying."""
    vote = objective.classes + fit.rules.index(rule)
    prices = objective.condition_prices([other for other in fit.rules if other != rule])
    weight, covariance = fit.votes.weights[vote], fit.votes.covariance[vote]
    # Hand the rule's own vote back to the residuals, so that its variants compete for it.
    left = residuals(objective, fit, rule.then)
    column = objective.vocabulary.column(rule.terms)
    centred = column - (left.stiffness * column).sum() / max(left.stiffness.sum(), 1e-30)
    left = left._replace(pulls=left.pulls + left.stiffness * centred * np.float32(weight))

    prefixes = [rule.terms[:place] + rule.terms[place + 1 :] for place in range(len(rule.terms))]
    variants = as_candidates(Draft(rule.then, terms) for terms in prefixes if terms)
    for prefix in prefixes + [rule.terms] * (len(rule.terms) < depth):
        variants += [c for _, c in extensions(objective, prefix, left, prices, _EDIT_FEATURES, 2)]
    variants = _unused(fit, variants)
    if not variants:
        return []

    # Estimate each as an addition to the fit without the rule, whose loss it must make up.
    each = estimate(objective, fit, variants)
    descent = each.descent + weight / covariance[vote] * each.adaptation[:, vote]
    curvature = each.curvature + each.adaptation[:, vote] ** 2 / covariance[vote]
    gains = _gains(objective, descent, curvature) - weight**2 / covariance[vote] / 2
    gains += sum(map(prices.item, rule.terms))
    moves = (
        Move(gain - sum(map(prices.item, c.terms)), rule.then, (rule,), c.terms, guess)
        for gain, c, guess in zip(gains.tolist(), variants, descent / curvature, strict=True)
    )
    return [move for move in moves if move.saving > objective.tolerance]


def _gains(objective: Objective, descent: Floats, curvature: Floats) -> Floats:
    descent = descent if objective.classes == 2 else np.maximum(descent, 0)
    return descent * descent / curvature / 2


def _unused(fit: Fit, candidates: list[Candidate]) -> list[Candidate]:
    present = set(fit.rules)
    return [each for each in candidates if (each.then, each.terms) not in present]
