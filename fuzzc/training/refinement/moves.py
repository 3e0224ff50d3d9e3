"""Estimate what a change to a fit would save, without fitting it.

A candidate is a new rule, alone or in place of an old one. Its estimate takes the loss as quadratic
and lets every other weight adapt. That is a score test for each vote that it might cast, less a
Wald test for each vote of the rule that it replaces. A rule in place of itself may so change its
votes. A candidate that promises to pay becomes a move.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from fuzzc.model.reference import Floats
from fuzzc.training.algebra import products
from fuzzc.training.refinement.candidates import Candidate
from fuzzc.training.refinement.likelihood import InverseHessian, Votes, project_out, votes_of
from fuzzc.training.refinement.objective import Fit, Objective
from fuzzc.training.refinement.vocabulary import Conjunction

_LARGEST_STEP = 8.0
"""In log odds. Past this a quadratic says nothing of the loss."""
_OPTIMISM = 1.3
"""A score test understates the gain of a large weight, and a trial has the last word."""
_DROP_OPTIMISM = 1.2
"""A Wald test is rough too. More tries more drops that then fail."""
_CELLS_AT_ONCE = 2**22


class Move(NamedTuple):
    saving: float
    old: Conjunction
    new: Conjunction
    weights: Floats
    """A first guess at the new rule's, by class."""


class MoveEstimator:
    """Estimates what candidates would save against one fit, from its gradient and Hessian."""

    def __init__(self, objective: Objective, fit: Fit) -> None:
        self.objective, self.fit = objective, fit
        self.votes, self.inverse_hessian = objective.inverse_hessian(fit)
        self.index = {rule: index for index, rule in enumerate(fit.rules)}
        self.price_change = objective.prices.change(fit.rules)
        self.vote_prices = objective.prices.votes
        self.vote_at = np.full(fit.weights.shape, -1)
        """Each rule's vote for each class, if it has one that can go."""
        self.vote_at[self.votes.rule, self.votes.then] = np.arange(len(self.votes.rule))
        self.vote_at[0] = -1
        self.variances = np.full(fit.weights.shape, np.inf)
        self.variances[self.votes.rule, self.votes.then] = variances(
            self.votes, self.inverse_hessian
        )
        self.variances[0] = np.inf
        paid = np.array([bool(rule) and rule not in objective.inherited for rule in fit.rules])
        refunds = ((fit.weights > 0) * self.vote_prices).sum(axis=1) * paid
        self.wald_gains = (fit.weights**2 / self.variances / 2).sum(axis=1) - refunds
        """What each rule's votes bring, less their prices."""

    def is_free(self, rule: Conjunction) -> bool:
        inherited = self.objective.inherited.get(rule)
        return rule in self.index and (inherited is None or not rule or not inherited.locked.any())

    def drops(self) -> list[Move]:
        """One for each rule that may go."""
        none = np.zeros(self.objective.classes)

        def refund(rule: Conjunction) -> float:
            return -_DROP_OPTIMISM * self.price_change(rule, ())

        return [
            Move(refund(rule) - self.wald_gains.item(index), rule, (), none)
            for index, rule in enumerate(self.fit.rules)
            if rule and self.is_free(rule)
        ]

    def moves(self, candidates: Iterable[Candidate]) -> list[Move]:
        """Those that look like paying."""
        usable = [
            each
            for each in dict.fromkeys(candidates)
            if self.is_free(each.old)
            and each.new not in self.objective.inherited
            and (each.new not in self.index or each.new == each.old)
        ]
        size = max(32, _CELLS_AT_ONCE // self.objective.loss.rows)
        return [
            move
            for at in range(0, len(usable), size)
            for move in self._estimate(usable[at : at + size])
        ]

    def _estimate(self, candidates: Sequence[Candidate]) -> list[Move]:
        objective, fit = self.objective, self.fit
        news = [each.new for each in candidates]
        olds = np.array([self.index[each.old] for each in candidates])
        columns = objective.vocabulary.activations(news)
        allowed, has_lift = objective.allowed(news, columns)
        scores = products(columns, fit.state.residuals).astype(np.float64)
        replaced = self.vote_at[olds]
        trials = votes_of(allowed & ((scores > 0) | (replaced >= 0) | (objective.classes == 2)))
        pairs = trials.rule, trials.then
        cross_hessian, own = objective.loss.cross_hessian(
            self.votes, fit.state, self.inverse_hessian, columns, trials
        )
        if objective.classes == 2:  # a vote against a class is a vote for the other
            replaced = np.broadcast_to(replaced.max(axis=1, keepdims=True), replaced.shape)
        projected, work = np.zeros((2, len(own))), np.empty(cross_hessian.shape[1])
        project_out(self.inverse_hessian, trials, cross_hessian, replaced[pairs], projected, work)
        explained, displacement = projected

        # Each is an addition to the fit without the old rule, whose loss it must make up.
        old = (
            olds[trials.rule],
            np.where(replaced[pairs] < 0, trials.then, self.votes.then[replaced[pairs]]),
        )
        score = scores[pairs] + fit.weights[old] / self.variances[old] * displacement
        hessian = (
            np.maximum(own - explained, 0)
            + 2 * objective.loss.ridge
            + displacement**2 / self.variances[old]
        )
        step = (score / hessian).clip(0, _LARGEST_STEP + fit.weights[old] * (old[0] > 0))
        gains, weights = np.zeros((2, *allowed.shape))
        weights[pairs] = step
        # No vote may be heavier than the heaviest with lift.
        step = np.minimum(step, (weights * has_lift).max(axis=1)[trials.rule])
        optimism = np.where(old[0] > 0, 1, _OPTIMISM)
        gains[pairs] = (
            optimism * step * (score - hessian * step / 2) - self.vote_prices[trials.then]
        )
        weights[pairs] = step
        weights *= gains > 0
        totals = (np.maximum(gains, 0).sum(axis=1) - self.wald_gains[olds]).tolist()
        moves = []
        for index in np.flatnonzero((has_lift & (gains > 0)).any(axis=1)).tolist():
            old_rule, new_rule = candidates[index]
            if (
                old_rule == new_rule
                and ((weights[index] > 0) == (fit.weights[olds[index]] > 0)).all()
            ):
                continue
            saving = totals[index] - self.price_change(old_rule, new_rule)
            if saving > objective.tolerance:
                moves.append(Move(saving, old_rule, new_rule, weights[index]))
        return moves


def variances(votes: Votes, inverse_hessian: InverseHessian) -> Floats:
    """Of each weight. Under huge row weights, rounding can leave one below 0."""
    index = np.arange(len(votes.rule))
    return np.asarray(
        abs(inverse_hessian.inverse[index, index - inverse_hessian.blocks[votes.then, 0]]) + 1e-300
    )
