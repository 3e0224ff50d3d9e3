"""Add, edit and drop rules for as long as the cost falls."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import numpy as np

from fuzzc.model.reference import Floats
from fuzzc.training.refinement.objective import Draft, Fit, Objective
from fuzzc.training.refinement.proposals import Candidate, estimate, extensions, residuals
from fuzzc.training.refinement.vocabulary import Terms

BEAM = 4
SHORTLIST = 6
EDIT_FEATURES = 3
ADDS = 2
SWEEPS = 3
MOST_CANDIDATES = 400
_TRIALS = 2
_T = TypeVar("_T")


class Search:
    def __init__(
        self, objective: Objective, most_rules: int, depth: int, report: Callable[[int], None]
    ) -> None:
        self.objective, self.most_rules, self.depth = objective, most_rules, depth
        self.report = report

    def adopt(self, fit: Fit, offered: Sequence[Draft]) -> Fit:
        """Take those of the offered rules that pay, best first, and improve on them."""
        fit = self._add_while_they_pay(fit, _as_candidates(offered), len(offered))
        return self._polish(fit, fit.rules)

    def grow(self, fit: Fit, offered: Sequence[Draft]) -> Fit:
        """Alternate between new rules and better ones until neither pays."""
        sweeps = SWEEPS
        while True:
            self.report(len(fit.rules))
            pool, before = self._beam_search(fit) + _as_candidates(offered), fit
            if len(fit.rules) < self.most_rules:
                fit = self._add_while_they_pay(fit, pool, ADDS * (self.objective.classes - 1))
                fit = self._polish(fit, [rule for rule in fit.rules if rule not in before.rules])
            elif sweeps:
                fit = self._exchange(fit, pool)
            if fit is before and sweeps:
                fit, sweeps = self._polish(fit, fit.rules), sweeps - 1
            if fit is before:
                return fit

    def shrink(self, fit: Fit, most_rules: int, offered: Sequence[Draft]) -> Fit:
        """Lower the limit a rule at a time, letting the others make up for each."""
        if len(fit.rules) <= most_rules:
            return fit
        while len(fit.rules) > most_rules:
            self.most_rules = len(fit.rules) - 1
            fit = self.prune(fit)
            fit = self._polish(fit, fit.rules)
        self.most_rules = most_rules
        return self.grow(fit, offered)

    def merge(self, fit: Fit, patterns: Iterable[Draft]) -> Fit:
        """Put each pattern in place of the rules that it covers, where that pays."""
        for pattern in patterns:
            covered = [
                place
                for place, rule in enumerate(fit.rules)
                if rule.then == pattern.then and set(pattern.terms) <= set(rule.terms)
            ]
            if covered:
                rules, weights = self._without(fit, covered)
                fit = self._if_better(fit, [*rules, pattern], np.append(weights, 0)) or fit
        return fit

    def prune(self, fit: Fit) -> Fit:
        """Drop the rules that do not pay, and the least useful while there are too many."""
        objective, first = self.objective, self.objective.classes
        while fit.rules:
            too_many, price = len(fit.rules) > self.most_rules, objective.price(fit.rules)
            losses = (fit.votes.weights**2 / fit.votes.covariance.diagonal() / 2)[first:]
            others = (_omitting(fit.rules, place) for place in range(len(fit.rules)))
            savings = np.array([price - objective.price(rules) for rules in others])
            places = np.argsort(losses - savings, kind="stable")[: _TRIALS + 1].tolist()
            if too_many:
                trials = (objective.fit(*self._without(fit, [place])) for place in places)
                fit = min(trials, key=lambda trial: trial.cost)
                continue
            likely = (place for place in places if losses[place] < 1.2 * savings[place])
            smaller = _first(self._if_better(fit, *self._without(fit, [p])) for p in likely)
            if smaller is None:
                break
            fit = smaller
        return fit

    def _if_better(self, fit: Fit, rules: Sequence[Draft], weights: Floats) -> Fit | None:
        bar = fit.cost - self.objective.tolerance
        trial = self.objective.fit(rules, weights, bar)
        return trial if trial.cost < bar else None

    def _without(self, fit: Fit, places: list[int]) -> tuple[list[Draft], Floats]:
        rules = [rule for place, rule in enumerate(fit.rules) if place not in places]
        return rules, np.delete(fit.votes.weights, np.add(places, self.objective.classes))

    def _beam_search(self, fit: Fit) -> list[Candidate]:
        objective, pool = self.objective, []
        prices = objective.condition_prices(fit.rules)
        # With two classes, a rule's weight may take either sign, so one search serves both.
        for then in range(objective.classes if objective.classes > 2 else 1):
            left = residuals(objective, fit, then)
            prefixes: list[Terms] = [()]
            for _ in range(self.depth):
                found = {}
                for prefix in prefixes:
                    paid = float(sum(prices[term] for term in prefix))
                    for gain, candidate in extensions(objective, prefix, left, prices, BEAM + 1)[
                        : BEAM + 1
                    ]:
                        found[candidate.terms] = (gain - paid, candidate)
                ranked = sorted(found.values(), reverse=True)[:SHORTLIST]
                prefixes = [candidate.terms for _, candidate in ranked[:BEAM]]
                pool += ranked
        return [candidate for _, candidate in sorted(pool, reverse=True)[:MOST_CANDIDATES]]

    def _ranked_additions(self, fit: Fit, pool: list[Candidate]) -> list[tuple[float, Candidate]]:
        """Each candidate's estimated gain less the price of its conditions, best first."""
        pool = _new(fit, pool)[:MOST_CANDIDATES]
        if not pool:
            return []
        found, prices = (
            estimate(self.objective, fit, pool),
            self.objective.condition_prices(fit.rules),
        )
        gains = self._gains(found.descent, found.curvature).tolist()
        nets = (gain - sum(prices[t] for t in c.terms) for gain, c in zip(gains, pool, strict=True))
        return sorted(zip(map(float, nets), pool, strict=True), reverse=True)

    def _gains(self, descent: Floats, curvature: Floats) -> Floats:
        descent = descent if self.objective.classes == 2 else np.maximum(descent, 0)
        return descent * descent / curvature / 2

    def _add_while_they_pay(self, fit: Fit, pool: list[Candidate], most: int) -> Fit:
        for _ in range(min(most, self.most_rules - len(fit.rules))):
            ranked = self._ranked_additions(fit, pool)
            pool = [candidate for net, candidate in ranked if net > 0]
            larger = _first(self._if_better(fit, *_with(fit, c)) for c in pool[:_TRIALS])
            if larger is None:
                break
            fit = larger
        return fit

    def _exchange(self, fit: Fit, pool: list[Candidate]) -> Fit:
        """At the limit, a new rule can only take an old one's place."""
        for net, candidate in self._ranked_additions(fit, pool)[: 2 * _TRIALS]:
            if net <= 0:
                break
            trial = self.objective.fit(*_with(fit, candidate))
            if trial.cost < math.inf:
                trial = self.prune(self._edit(trial, len(trial.rules) - 1) or trial)
                trial = self._polish(trial, trial.rules)
            if trial.cost < fit.cost - self.objective.tolerance:
                return trial
        return fit

    def _polish(self, fit: Fit, rules: Sequence[Draft]) -> Fit:
        """Edit each of `rules`, and those that change again, then drop what no longer pays."""
        waiting = list(rules)
        while waiting:
            rule = waiting.pop(0)
            if rule in fit.rules and (edited := self._edit(fit, fit.rules.index(rule))):
                waiting += [rule for rule in edited.rules if rule not in fit.rules]
                fit = edited
        return self.prune(fit) if rules else fit

    def _edit(self, fit: Fit, place: int) -> Fit | None:
        """Swap, drop or add one of a rule's conditions."""
        objective, rule, vote = self.objective, fit.rules[place], self.objective.classes + place
        prices = objective.condition_prices(_omitting(fit.rules, place))
        weight, covariance = fit.votes.weights[vote], fit.votes.covariance[vote]
        # Hand the rule's own vote back to the residuals, so that its variants compete for it.
        left = residuals(objective, fit, rule.then)
        column = objective.rows.columns[objective.vocabulary.slots([rule.terms])[0]]
        centred = column - (left.stiffness * column).sum() / max(left.stiffness.sum(), 1e-30)
        left = left._replace(pulls=left.pulls + left.stiffness * centred * np.float32(weight))

        prefixes = [_omitting(rule.terms, index) for index in range(len(rule.terms))]
        variants = _as_candidates(Draft(rule.then, terms) for terms in prefixes if terms)
        for prefix in prefixes + [rule.terms] * (len(rule.terms) < self.depth):
            found = extensions(objective, prefix, left, prices, EDIT_FEATURES)
            variants += [candidate for _, candidate in found]
        variants = _new(fit, variants)
        if not variants:
            return None

        # Estimate each as an addition to the fit without the rule, whose loss it must make up.
        each = estimate(objective, fit, variants)
        shift = -weight * covariance / covariance[vote]
        descent = each.descent - np.einsum("cv,v->c", each.couplings, shift)
        curvature = each.curvature + each.adaptation[:, vote] ** 2 / covariance[vote]
        paid = [
            float(sum(prices[term] for term in each.terms))
            for each in (*_as_candidates([rule]), *variants)
        ]
        nets = self._gains(descent, curvature) - weight**2 / covariance[vote] / 2
        nets += paid[0] - np.array(paid[1:])
        for index in np.argsort(-nets, kind="stable")[: _TRIALS + 1].tolist():
            if nets[index] < objective.tolerance:
                break
            rules, weights = list(fit.rules), fit.votes.weights.copy()
            rules[place] = Draft(rule.then, variants[index].terms)
            weights[vote] = descent[index] / curvature[index]
            if edited := self._if_better(fit, rules, weights):
                return edited
        return None


def _as_candidates(rules: Iterable[Draft]) -> list[Candidate]:
    return [Candidate(rule.then, rule.terms[:-1], rule.terms[-1]) for rule in rules]


def _new(fit: Fit, candidates: list[Candidate]) -> list[Candidate]:
    present = set(fit.rules)
    return [each for each in candidates if (each.then, each.terms) not in present]


def _with(fit: Fit, candidate: Candidate) -> tuple[list[Draft], Floats]:
    return [*fit.rules, Draft(candidate.then, candidate.terms)], np.append(fit.votes.weights, 0)


def _omitting(items: tuple[_T, ...], place: int) -> tuple[_T, ...]:
    return items[:place] + items[place + 1 :]


def _first(fits: Iterable[Fit | None]) -> Fit | None:
    return next(filter(None, fits), None)
