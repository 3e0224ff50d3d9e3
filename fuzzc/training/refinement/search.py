"""Add, edit and drop rules for as long as the cost falls."""

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from fuzzc.training.refinement.moves import (
    Move,
    additions,
    as_candidates,
    beam_search,
    drops,
    edits,
)
from fuzzc.training.refinement.objective import Draft, Fit, Objective
from fuzzc.training.refinement.proposals import Candidate

_ADDITIONS_A_CLASS = 2
_SWEEPS = 3
_TRIALS = 3
_EXCHANGED_UP_TO = 20


class Search:
    def __init__(
        self, objective: Objective, most_rules: int, depth: int, report: Callable[[int], None]
    ) -> None:
        self.objective, self.most_rules, self.depth = objective, most_rules, depth
        self.report = report

    def adopt(self, fit: Fit, offered: Sequence[Draft]) -> Fit:
        """Take those of the offered rules that pay, best first, and improve on them."""
        fit = self._add(fit, as_candidates(offered), len(offered))
        return self._polish(fit, fit.rules)

    def grow(self, fit: Fit, offered: Sequence[Draft]) -> Fit:
        """Alternate between new rules and better ones until neither pays."""
        sweeps = _SWEEPS
        while True:
            before = fit
            if len(fit.rules) < self.most_rules:
                pool = self._pool(fit, offered)
                fit = self._add(fit, pool, _ADDITIONS_A_CLASS * (self.objective.classes - 1))
                fit = self._polish(fit, [rule for rule in fit.rules if rule not in before.rules])
            elif sweeps and len(fit.rules) <= _EXCHANGED_UP_TO:
                fit = self._exchange(fit, self._pool(fit, offered))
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
        for then, terms in patterns:
            covered = tuple(r for r in fit.rules if r.then == then and set(terms) <= set(r.terms))
            if covered:
                fit = self._attempt(fit, [Move(0, then, covered, terms)]) or fit
        return fit

    def prune(self, fit: Fit) -> Fit:
        """Drop the least useful rules while there are too many, then those that do not pay."""
        while len(fit.rules) > self.most_rules:
            cheapest = sorted(drops(self.objective, fit), reverse=True)[:_TRIALS]
            fit = min((self._apply(fit, [move]) for move in cheapest), key=lambda each: each.cost)
        while True:
            smaller = self._attempt(fit, [m for m in drops(self.objective, fit) if m.saving > 0])
            if smaller is None:
                return fit
            fit = smaller

    def _pool(self, fit: Fit, offered: Sequence[Draft]) -> list[Candidate]:
        return beam_search(self.objective, fit, self.depth) + as_candidates(offered)

    def _add(self, fit: Fit, pool: list[Candidate], most: int) -> Fit:
        limit = min(len(fit.rules) + most, self.most_rules)
        while len(fit.rules) < limit:
            moves = sorted(additions(self.objective, fit, pool), reverse=True)
            larger = self._attempt(fit, moves, room=limit - len(fit.rules))
            if larger is None:
                break
            fit, pool = larger, as_candidates(Draft(move.then, move.new) for move in moves)
        return fit

    def _exchange(self, fit: Fit, pool: list[Candidate]) -> Fit:
        """At the limit, a new rule can only take an old one's place."""
        for move in sorted(additions(self.objective, fit, pool), reverse=True)[: _TRIALS + 1]:
            trial = self._apply(fit, [move])
            if trial.cost < math.inf:
                trial = self._polish(trial, trial.rules[-1:])
                trial = self._polish(trial, trial.rules)
            if trial.cost < fit.cost - self.objective.tolerance:
                return trial
        return fit

    def _polish(self, fit: Fit, rules: Sequence[Draft]) -> Fit:
        """Edit each of `rules`, and those that change again, then drop what no longer pays."""
        waiting = list(rules)
        while waiting := [rule for rule in waiting if rule in fit.rules]:
            turn = waiting[:1]
            if self.objective.rows.apart:  # the first of each class
                turn = [*{rule.then: rule for rule in reversed(waiting)}.values()]
            waiting = [rule for rule in waiting if rule not in turn]
            moves = [move for rule in turn for move in edits(self.objective, fit, rule, self.depth)]
            if edited := self._attempt(fit, moves):
                waiting += [rule for rule in edited.rules if rule not in fit.rules]
                fit = edited
        return self.prune(fit) if rules else fit

    def _attempt(self, fit: Fit, moves: list[Move], room: float = math.inf) -> Fit | None:
        """The fit after the first of the best few moves that lowers its cost.

        Where classes are fitted apart, each one's best is first tried at once.
        """
        ranked, bar = sorted(moves, reverse=True), fit.cost - self.objective.tolerance
        trials = [[move] for move in ranked[:_TRIALS]]
        if self.objective.rows.apart:
            best = sorted({move.then: move for move in reversed(ranked)}.values(), reverse=True)
            sizes = (int(min(room, len(best))) // 4**step for step in range(5))
            trials = [best[:size] for size in sizes if size > 1] + trials
        for trial in trials:
            if (changed := self._apply(fit, trial, bar)).cost < bar:
                self.report(len(changed.rules))
                return changed
        return None

    def _apply(self, fit: Fit, moves: list[Move], bar: float = math.inf) -> Fit:
        bases = self.objective.classes
        weights = dict(zip(fit.rules, fit.votes.weights[bases:].tolist(), strict=True))
        for move in moves:
            for rule in move.old:
                del weights[rule]
            if move.new:
                weights[Draft(move.then, move.new)] = move.weight
        start = np.array([*fit.votes.weights[:bases], *weights.values()])
        return self.objective.fit(list(weights), start, bar)
