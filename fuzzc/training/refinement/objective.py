"""Fit the weights of a set of rules, and give its cost, which is its loss plus its prices.

Two constraints hold for every fit, whatever the search tries. Every rule has lift, which means that
the class of its heaviest vote is likelier where the rule fires than in the whole table, so that the
rule is true when read on its own. And no vote goes against a monotone constraint. Both are kept by
forbidding votes and by bounding weights.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fuzzc.model import monotone
from fuzzc.model.dataset import Dataset
from fuzzc.model.reference import Floats
from fuzzc.training.algebra import products
from fuzzc.training.kernels import ParallelMap
from fuzzc.training.refinement.likelihood import InverseHessian, State, Votes, votes_of
from fuzzc.training.refinement.loss import Bounds, Loss
from fuzzc.training.refinement.optimizer import Problem, minimize
from fuzzc.training.refinement.prices import Prices
from fuzzc.training.refinement.vocabulary import Conjunction, Vocabulary
from fuzzc.training.simd import aligned_zeros

_RARE_ODDS = 1 / 3
"""Of two classes, one with lower odds than this never wins by its intercept alone."""
_LEAST_LIFT = 1.05
"""The odds of a rule's class where it fires, over those in the whole table."""
_PRECISION = 2e-4
"""The share of a cost that is worth a fit. Less finds slightly better rules, far more slowly."""
_NEGLIGIBLE = 1e-9
_FIT_STEPS = 60


class InheritedRule(NamedTuple):
    """The weights of an earlier model's rule, by class. They are the centre of its ridge."""

    weights: Floats
    locked: Floats
    """The part of each that may not change."""


@dataclass(eq=False)
class Fit:
    rules: tuple[Conjunction, ...]
    """The first has no conditions, and its weights are the intercepts."""
    weights: Floats
    """[rules, classes]"""
    loss: float
    cost: float
    state: State

    @property
    def rule_count(self) -> int:
        return len(self.rules) - 1

    def by_rule(self) -> dict[Conjunction, Floats]:
        return dict(zip(self.rules, self.weights, strict=True))


class Objective:
    def __init__(
        self,
        data: Dataset,
        vocabulary: Vocabulary,
        inherited: Mapping[Conjunction, InheritedRule],
        parallel_map: ParallelMap,
        real: NDArray[np.bool_] | bool = True,
    ) -> None:
        """Lift is measured on the `real` rows, which are those that are not synthetic."""
        self.vocabulary, self.inherited, self.classes = vocabulary, inherited, len(data.classes)
        self.constraints, self.loss = monotone.constraints(data.features), Loss(data, parallel_map)
        self.priors = np.maximum(data.class_totals / data.class_totals.sum(), 1e-12)
        features = np.zeros(len(data.features)) if data.prices is None else data.prices
        self.prices = Prices(vocabulary, self.priors, features, inherited)

        labels, weights = self.loss.labels, data.row_weights * real
        shares = np.average(labels, axis=1, weights=weights)
        needed = _LEAST_LIFT * shares / (1 + (_LEAST_LIFT - 1) * shares)
        self.lift = aligned_zeros(self.classes, self.loss.rows)
        """Summed over a rule's activations, this is positive where it has lift."""
        self.lift[:, : len(data.y)] = (labels - needed[:, None]) * weights
        self._absent, self._last_cost = data.class_totals == 0, 1.0

    @property
    def tolerance(self) -> float:
        """Changes of cost below this are noise."""
        return 0.02 * self.prices.unit + 2e-6 * self.loss.effective_rows

    @property
    def entropy(self) -> float:
        """The loss of a model with no rules."""
        return -self.loss.effective_rows * float((self.priors * np.log(self.priors)).sum())

    def precision(self, cost: float) -> float:
        """The change in this cost that is worth a fit."""
        return max(self.tolerance, _PRECISION * cost)

    def allowed(
        self, rules: Sequence[Conjunction], activations: NDArray[np.float32]
    ) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """[rules, classes]: the votes that each may cast, and those of them that have lift."""
        allowed, vocabulary = np.ones((len(rules), self.classes), dtype=bool), self.vocabulary
        for feature, then, direction in self.constraints:
            own = np.arange(self.classes) == then
            for index, rule in enumerate(rules):
                for slope in (
                    vocabulary.slopes[t] for t in rule if vocabulary.entries[t].feature == feature
                ):
                    if slope != monotone.FLAT:
                        allowed[index] &= slope is not None and own == (slope == direction)
        has_lift = allowed & (products(activations, self.lift) > 0)
        return has_lift if self.classes == 2 else allowed & has_lift.any(
            axis=1, keepdims=True
        ), has_lift

    def have_lift(
        self, rules: Sequence[Conjunction], weights: Floats, activations: NDArray[np.float32]
    ) -> NDArray[np.bool_]:
        """Whether each rule's heaviest vote has lift."""
        heaviest = (weights * self.allowed(rules, activations)[1]).max(axis=1)
        return np.asarray((heaviest > 0) & (heaviest >= weights.max(axis=1) - _NEGLIGIBLE))

    def first_fit(self) -> Fit:
        """Of the inherited rules, or of none."""
        rules = {rule: each.weights for rule, each in self.inherited.items()}
        return self.fit(rules or {(): np.log(self.priors / self.priors.max())})

    def refit(self, fit: Fit) -> Fit:
        """After a change of prices or targets."""
        return self.fit(fit.by_rule())

    def fit(self, start: Mapping[Conjunction, Floats], cutoff: float = math.inf) -> Fit:
        """Fit the votes that start above 0. A cost that must exceed `cutoff` may be infinite."""
        rules, weights = tuple(start), np.array(list(start.values()))
        state = self.loss.state(self.vocabulary.activations(rules))
        has_lift = self.allowed(rules, state.activations)[1]
        votes, problem = self.problem(rules, weights, state, has_lift)
        point = weights[votes.rule, votes.then].clip(problem.lower, problem.upper)
        precision = self.precision(cutoff if cutoff < math.inf else self._last_cost) / 2
        # A rule may fall to 0 and take its price with it, so the cutoff leaves room for one.
        cutoff += self.prices.least_rule - self.prices.of(rules, weights)
        point, loss = minimize(problem, point, precision, _FIT_STEPS, cutoff)
        if loss == math.inf:
            return Fit(rules, weights, loss, loss, state)

        weights[votes.rule, votes.then] = np.where(abs(point) < _NEGLIGIBLE, 0, point)
        votes_at_all = np.append(True, (weights[1:] > 0).any(axis=1))
        exempt = np.array([not rule or rule in self.inherited for rule in rules])
        is_valid = exempt | (has_lift & (weights > 0)).any(axis=1)
        if (votes_at_all & ~is_valid).any():
            return self.fit({rules[index]: weights[index] for index in np.flatnonzero(is_valid)})
        if not votes_at_all.all():
            rules = tuple(rule for rule, kept in zip(rules, votes_at_all, strict=True) if kept)
            weights, state = (
                weights[votes_at_all],
                state._replace(activations=state.activations[votes_at_all]),
            )
        self._last_cost = loss + self.prices.of(rules, weights)
        return Fit(rules, weights, loss, self._last_cost, state)

    def problem(
        self,
        rules: Sequence[Conjunction],
        weights: Floats,
        state: State,
        has_lift: NDArray[np.bool_] | None = None,
    ) -> tuple[Votes, Problem]:
        """The intercepts and the votes above 0, and the loss as a function of their weights.

        If told which votes have lift, one of those stays each rule's heaviest.
        """
        present = weights > 0
        present[0] = True
        votes = votes_of(present)
        bounds = self._bounds(rules, votes)
        if has_lift is not None and self.classes > 2:
            own = np.array([bool(rule) and rule not in self.inherited for rule in rules])
            _bound_votes_without_lift(bounds, votes, weights * own[:, None], has_lift)
        return votes, self.loss.problem(votes, state, bounds)

    def inverse_hessian(self, fit: Fit) -> tuple[Votes, InverseHessian]:
        votes, problem = self.problem(fit.rules, fit.weights, fit.state)
        point = fit.weights[votes.rule, votes.then]
        held = (point <= problem.lower) | (point >= problem.upper)
        return votes, self.loss.inverse_hessian(votes, fit.state, held)

    def _bounds(self, rules: Sequence[Conjunction], votes: Votes) -> Bounds:
        centre, lower, upper = np.zeros((3, len(votes.rule)))
        intercepts = votes.starts[:-1]
        upper[:], lower[intercepts] = math.inf, -math.inf
        one_is_rare = self.classes == 2 and self.priors.min() < _RARE_ODDS * self.priors.max()
        if one_is_rare and not self.inherited:
            upper[intercepts] = 0
        for index, rule in enumerate(rules if self.inherited else ()):
            if rule in self.inherited:
                own = votes.rule == index
                centre[own] = self.inherited[rule].weights[votes.then[own]]
                locked = own & (self.inherited[rule].locked[votes.then] > 0) & bool(rule)
                lower[locked] = upper[locked] = centre[locked]
        # Only differences between intercepts matter, so one is held, as are those with no rows.
        largest = np.arange(self.classes) == self.priors.argmax()
        held = intercepts[self._absent | (largest & self.loss.is_exact(votes))]
        lower[held] = upper[held] = centre[held]
        return Bounds(centre, lower, upper)


def _bound_votes_without_lift(
    bounds: Bounds, votes: Votes, weights: Floats, has_lift: NDArray[np.bool_]
) -> None:
    """Put a bound between each rule's heaviest vote with lift and its votes without.

    A bound cannot tie one weight to another, but it follows them from one fit to the next.
    """
    lead, rival = (weights * has_lift).max(axis=1), (weights * ~has_lift).max(axis=1)
    cutoff = np.where((lead > 0) & (rival > 0), (lead + rival) / 2, 0)[votes.rule]
    leads = (cutoff > 0) & (votes.then == (weights * has_lift).argmax(axis=1)[votes.rule])
    lacks_lift = (cutoff > 0) & ~has_lift[votes.rule, votes.then]
    bounds.lower[leads], bounds.upper[lacks_lift] = cutoff[leads], cutoff[lacks_lift]
