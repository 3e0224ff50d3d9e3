"""Stepwise search: add, edit and drop rules, and move their breakpoints, while the cost falls.

A round of `grow` adds the best new rules from a beam search, tries variants of the rules so far,
tunes the breakpoints, and drops what no longer pays. The savings that `moves` gives are only
estimates, so a move is fitted before it is taken. Moves that hardly overlap are fitted together,
which is what makes a search for a hundred rules affordable.
"""

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from fuzzc.model.reference import Floats
from fuzzc.training.algebra import products
from fuzzc.training.refinement.breakpoints import with_tuned_breakpoints
from fuzzc.training.refinement.candidates import (
    Candidate,
    beam_search,
    interactions,
    substitutes,
    variants,
)
from fuzzc.training.refinement.moves import Move, MoveEstimator
from fuzzc.training.refinement.objective import Fit, Objective
from fuzzc.training.refinement.scan import Scanner
from fuzzc.training.refinement.vocabulary import Conjunction

_ADDITIONS_A_CLASS = 2
_GROWTH = 0.4
"""A round may add this share of the rules so far, if that is more."""
_TRIALS = 3
"""How many failures are borne before giving up. More finds little, and slowly."""
_OVERLAP = 0.3
"""The correlation past which two moves are not tried together."""
_MOST_TOGETHER = 200
_OVERLAP_ROWS = 4000
_LEAST_PROGRESS = 0.004
"""The share of the cost that a round must save for another to follow."""
_LEAST_COST = 0.25
"""Of the labels' entropy. A lower cost counts as this, or polishing clean rules would not end."""
_MOST_ROUNDS = 40
_PASSES = 4
"""How often one pool of candidates is estimated. More saves scans, but takes staler moves."""
_FIRST_WEIGHT = 0.3
"""The most that a new vote starts with."""
_TUNING_STEPS = 15
"""For the breakpoints, each round."""
SPARE_RULES = 3
"""How far a search may pass its limit before it shrinks back."""


class Search:
    def __init__(self, scanner: Scanner, depth: int, report: Callable[[int], None]) -> None:
        self.scanner, self.objective, self.depth = scanner, scanner.objective, depth
        self.report = report
        self._estimator: MoveEstimator | None = None
        self._failed: set[Candidate] = set()

    def start_from(self, fit: Fit, seed_rules: Sequence[Conjunction], limit: int) -> Fit:
        """Take those of the seed rules that pay, best first, and improve on them."""
        pool = [Candidate((), rule) for rule in seed_rules]
        # Or a clean threshold would be pieced together from broad terms that only come near it.
        pool += beam_search(self.scanner, fit, depth=1)
        fit = self._take(fit, pool, limit, len(pool))
        return self._polish(fit)

    def grow(
        self,
        fit: Fit,
        seed_rules: Sequence[Conjunction],
        limit: int,
        until: Callable[[Fit], bool] = lambda _: False,
    ) -> Fit:
        """Alternate between new rules and better ones while either pays."""
        thorough, least_cost = False, _LEAST_COST * self.objective.entropy
        for _ in range(_MOST_ROUNDS):
            before, count = fit, fit.rule_count
            if count < limit:
                pool = beam_search(self.scanner, fit, self.depth)
                pool += [Candidate((), rule) for rule in seed_rules]
                pool += interactions(self.scanner, fit) if thorough and self.depth > 1 else []
                more = max(_ADDITIONS_A_CLASS * (self.objective.classes - 1), int(_GROWTH * count))
                fit = self._take(fit, pool, min(limit, count + more), 2 * _PASSES)
            fresh = [rule for rule in fit.rules[1:] if thorough or rule not in before.rules]
            fit = self._edit(fit, fresh)
            fit = self.prune(self.tune(fit) if fit is not before or not thorough else fit)
            stalled = before.cost - fit.cost < _LEAST_PROGRESS * max(fit.cost, least_cost)
            if (stalled and thorough) or until(fit):
                break
            thorough = stalled or fit.rule_count <= count + _GROWTH * count / 2
        return fit

    def fit_within(self, fit: Fit, seed_rules: Sequence[Conjunction], limit: int) -> Fit:
        """The best fit within `limit`, found by growing a little past it and shrinking back."""
        best = fit = self.grow(self.shrink(fit, limit), seed_rules, limit)
        for _ in range(_TRIALS):
            fit = self.shrink(self.grow(best, seed_rules, limit + SPARE_RULES), limit)
            if fit.cost > best.cost - self.objective.tolerance:
                break
            best = fit
        return best

    def simplify(self, fit: Fit) -> Fit:
        """After prices have risen: fewer and shorter rules, which make up for each other."""
        return self._polish(self.prune(fit))

    def negate_majority_rules(self, fit: Fit) -> Fit:
        """With two classes, restate "if A then common" as "if not A then rare" where that pays."""
        for rule in fit.rules if self.objective.classes == 2 else ():
            opposite = self.objective.vocabulary.opposite(rule[0]) if len(rule) == 1 else None
            start = fit.by_rule()
            if opposite is None or rule not in start or (opposite,) in self.objective.inherited:
                continue
            weights = start.pop(rule)
            if weights.argmax() == self.objective.priors.argmax():
                intercepts = start[()] + weights
                start[()] = intercepts - intercepts[weights.argmax()]
                is_twin = (opposite,) in start  # the two only split one weight
                start[(opposite,)] = start.get((opposite,), 0) + weights[::-1]
                negated = self.objective.fit(start)
                fit = negated if is_twin or negated.cost < fit.cost else fit
        return fit

    def drop_features(self, fit: Fit) -> Fit:
        """Try to do without each feature that has a price, the dearest first.

        Its price is saved only once every rule has left it, which no move of one rule can see.
        """
        objective, prices = self.objective, self.objective.prices.features
        for feature in np.argsort(-prices, kind="stable")[: np.count_nonzero(prices)].tolist():
            swaps = substitutes(self.scanner, fit, feature)
            if not swaps or swaps.keys() & objective.inherited.keys():
                continue
            start: dict[Conjunction, Floats] = {}
            for rule, weights in fit.by_rule().items():
                if (new := swaps.get(rule, rule)) or not rule:
                    start[new] = start.get(new, 0) + weights
            trial = objective.fit(start)
            if trial.cost < fit.cost + prices[feature]:  # near enough for polishing to decide
                fit = min(fit, self._polish(trial), key=lambda each: each.cost)
        return fit

    def merge(self, fit: Fit, patterns: Iterable[Conjunction]) -> Fit:
        """Put each pattern in place of the rules that it covers, where that pays."""
        pool = [
            Candidate(rule, each)
            for each in patterns
            for rule in fit.rules
            if set(each) < set(rule)
        ]
        return self.prune(self._take(fit, pool, fit.rule_count, _PASSES))

    def prune(self, fit: Fit) -> Fit:
        """Drop the rules that do not pay."""
        self._failed.clear()
        while moves := self._untried(self._estimates(fit).drops()):
            fit = self._attempt(fit, moves) or fit
        return fit

    def tune(self, fit: Fit) -> Fit:
        moved = with_tuned_breakpoints(self.objective, fit, _TUNING_STEPS)
        return moved if moved.cost < fit.cost - self.objective.tolerance else fit

    def _polish(self, fit: Fit) -> Fit:
        return self.prune(self.tune(self._edit(fit, fit.rules[1:])))

    def shrink(self, fit: Fit, limit: int) -> Fit:
        """Drop the least useful rules a few at a time, letting the others make up for them."""
        while (excess := fit.rule_count - limit) > 0:
            cheapest = sorted(self._estimates(fit).drops(), key=lambda move: -move.saving)
            if not cheapest:
                break
            together = self._independent(fit, cheapest[: 1 + excess // 2])
            trials = [together] if len(together) > 1 else [[move] for move in cheapest[:_TRIALS]]
            fit = min((self._apply(fit, trial) for trial in trials), key=lambda each: each.cost)
            fit = self.tune(self._edit(fit, fit.rules[1:]))
        return fit

    def _edit(self, fit: Fit, rules: Sequence[Conjunction]) -> Fit:
        """Edit each of `rules`, and those that change once more."""
        for _ in range(2):
            if not (rules := [rule for rule in rules if self._estimates(fit).is_free(rule)]):
                break
            before, pool = fit, variants(self.scanner, fit, rules, self.depth)
            pool += [Candidate(rule, rule) for rule in fit.rules[1:] if self.objective.classes > 2]
            fit = self._take(fit, pool, fit.rule_count, _PASSES)
            rules = [rule for rule in fit.rules if rule not in before.rules]
        return fit

    def _take(self, fit: Fit, pool: list[Candidate], limit: int, passes: int) -> Fit:
        """Take the best candidates, estimating the good ones again after each change."""
        for _ in range(passes):
            room = limit - fit.rule_count
            pool = [candidate for candidate in pool if candidate.old or room > 0]
            moves = self._untried(self._estimates(fit).moves(pool) if pool else [])
            changed = self._attempt(fit, moves, room) if moves else None
            if changed is None:
                break
            fit, pool = changed, [Candidate(move.old, move.new) for move in moves]
        return fit

    def _untried(self, moves: list[Move]) -> list[Move]:
        """Those that promise to pay and have not failed lately, best first."""
        fresh = (m for m in moves if m.saving > 0 and Candidate(m.old, m.new) not in self._failed)
        return sorted(fresh, key=lambda move: -move.saving)

    def _attempt(self, fit: Fit, ranked: list[Move], room: int = 0) -> Fit | None:
        """The fit after the best moves that lower its cost: many together, or else one."""
        cutoff, together = fit.cost - self.objective.tolerance, self._independent(fit, ranked, room)
        sizes = (len(together) // 3**step for step in range(5))
        trials = [together[:size] for size in sizes if size > 1]
        least = 2 * self.objective.precision(fit.cost)
        for trial in trials + [[move] for move in ranked[:_TRIALS]]:
            is_promising = sum(move.saving for move in trial) > least
            if is_promising and (changed := self._apply(fit, trial, cutoff)).cost < cutoff:
                self.report(changed.rule_count)
                return changed
            if len(trial) == 1:
                self._failed.add(Candidate(trial[0].old, trial[0].new))
        return None

    def _independent(self, fit: Fit, ranked: list[Move], room: int = 0) -> list[Move]:
        """The best move, and each further one that overlaps with none before it."""
        firsts: dict[object, Move] = {}
        for move in ranked:
            firsts.setdefault(move.old or (move.new,), move)
        ranked = list(firsts.values())[:_MOST_TOGETHER]
        if len(ranked) < 2:
            return ranked
        overlapping = _overlapping(self.objective, fit, ranked)
        chosen, blocked, news = [], np.zeros(len(ranked), dtype=bool), set()
        for place, move in enumerate(ranked):
            if not blocked[place] and move.new not in news and (move.old or room > 0):
                chosen.append(move)
                blocked |= overlapping[place]
                news |= {move.new} - {()}
                room -= not move.old
        return chosen

    def _apply(self, fit: Fit, moves: list[Move], cutoff: float = math.inf) -> Fit:
        start = fit.by_rule()
        for move in moves:
            old = start.pop(move.old) if move.old else 0
            if move.new:
                # The estimate had the other weights adapt; without that a large one overshoots.
                start[move.new] = np.minimum(move.weights, old + _FIRST_WEIGHT)
        return self.objective.fit(start, cutoff)

    def _estimates(self, fit: Fit) -> MoveEstimator:
        if self._estimator is None or self._estimator.fit is not fit:
            self._estimator = MoveEstimator(self.objective, fit)
        return self._estimator


def _overlapping(objective: Objective, fit: Fit, moves: list[Move]) -> NDArray[np.bool_]:
    """[moves, moves]: whether two would shift the same classes on the same uncertain rows."""
    squares = (fit.state.probabilities**2).sum(axis=0)
    rows = slice(None, None, 1 + len(squares) // _OVERLAP_ROWS)
    uncertainty = (objective.loss.targets.weights * (1 - squares))[rows] + 1e-9
    columns = objective.vocabulary.activations([move.new or move.old for move in moves])[:, rows]
    columns -= (columns * uncertainty).sum(axis=1, keepdims=True) / uncertainty.sum()
    columns *= np.sqrt(uncertainty)
    weights = fit.by_rule()
    votes = np.array([move.weights + (weights[move.old] if move.old else 0) for move in moves])
    votes -= votes.mean(axis=1, keepdims=True)
    overlaps = abs(products(columns, columns) * products(votes, votes))
    sizes = np.sqrt(overlaps.diagonal())
    return np.asarray(overlaps > _OVERLAP * np.outer(sizes, sizes))
