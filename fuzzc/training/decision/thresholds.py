"""Choose a decision from scores on rows that their models did not see.

Thresholds are found in log odds, over the held-out rows of all the folds together. The model that
is shipped is none of the folds' models, though, and a threshold carried over to it may land on the
wrong side of a plateau of equal scores. So each model must also meet the rate on its own training
rows, where it does better than it will on others.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fuzzc.model.numbers import LARGEST_WEIGHT, significant
from fuzzc.model.reference import Floats
from fuzzc.model.tuning import Goal
from fuzzc.model.types import Decision
from fuzzc.training.decision.rates import Scored, TooFewRows, alarm_of, costs_of
from fuzzc.training.weights import effective_count

LEAST_EVENTS = 3
"""A rate takes 3 / rate rows: with no event among them, it is met with 95% confidence."""
_ROOM = 0.02
"""Log odds within which a threshold moves to the widest gap between rows, clear of rounding."""
_LEAST_FOR_A_GAP = 50
"""With fewer rows of the other side, a gap before the nearest of them may be chance."""
_PRIOR = 1.0
"""How firmly recalibration believes the model's own probabilities, in rows."""


class FoldScores(NamedTuple):
    """One model on the rows that it was trained on, and on others."""

    seen: Scored
    held_out: Scored


def decisions(goal: Goal, final: Scored, fold_scores: Sequence[FoldScores]) -> list[Decision]:
    """The decision of the final model, and then that of each trial's."""
    seen = [final, *(fold.seen for fold in fold_scores)]
    classes = final.model.classes
    if goal.cost:
        shifts = _by_cost(costs_of(goal, classes), fold_scores)
        chosen = [_decision(part, shifts) for part in seen]
    elif (alarm := alarm_of(goal, classes)) is not None:
        favoured = np.arange(len(classes)) == alarm
        levels = _alarm_levels(goal, alarm, seen, fold_scores)
        chosen = [_decision(p, -level * favoured) for p, level in zip(seen, levels, strict=True)]
    else:
        chosen = [part.model.decision or Decision((0.0,) * len(classes)) for part in seen]
    if goal.max_error is None:
        return chosen
    held_out = [t.held_out.deciding(d) for t, d in zip(fold_scores, chosen[1:], strict=True)]
    least = _least_sure(goal.max_error, held_out, 0.0)
    # The final model must meet the rate on its own rows too, wherever its plateaus lie.
    own = _least_sure(goal.max_error, [final.deciding(chosen[0])], least)
    return [
        replace(decision, unsure_below=_in_votes(part, own if part is final else least))
        for part, decision in zip(seen, chosen, strict=True)
    ]


def _in_votes(part: Scored, log_odds: float) -> float:
    return significant(min(log_odds / part.model.sharpness, LARGEST_WEIGHT), 6)


def _decision(part: Scored, shifts: Floats) -> Decision:
    """A least sure margin that was written by hand stays."""
    offsets = tuple(_in_votes(part, shift) for shift in shifts - shifts.min() + 0.0)
    return Decision(offsets, part.model.decision.unsure_below if part.model.decision else 0.0)


def _alarm_levels(
    goal: Goal, alarm: int, seen: Sequence[Scored], fold_scores: Sequence[FoldScores]
) -> list[float]:
    """For each model, the log odds from which it raises the alarm.

    A recall is a limit on misses, and so the mirror image of a limit on false alarms.
    """
    sign, rate = (1, goal.false_alarms) if goal.recall is None else (-1, 1 - goal.recall)
    assert rate is not None

    def at_risk(part: Scored, limited: bool = True) -> tuple[Floats, Floats]:
        """The leads and weights of the rows that the rate is a share of, or of the others."""
        rows = (((part.y == alarm) == (sign < 0)) == limited) & (part.weights > 0)
        return sign * part.lead(alarm)[rows], part.weights[rows]

    leads, weights = zip(*(at_risk(fold.held_out) for fold in fold_scores), strict=True)
    pooled = _cutoff(np.concatenate(leads), np.concatenate(weights), rate)
    others = np.concatenate([at_risk(fold.held_out, False)[0] for fold in fold_scores])

    def level(part: Scored) -> float:
        limit = max(pooled, _cutoff(*at_risk(part), rate))
        # Where the classes lie apart, using up the whole rate would buy nothing.
        if len(others) >= _LEAST_FOR_A_GAP and np.isfinite(limit):
            nearest = min(others.min(), at_risk(part, False)[0].min(initial=np.inf))
            limit = max(limit, (limit + nearest) / 2)
        return sign * _clear_of(sign * part.lead(alarm), limit)

    return [level(part) for part in seen]


def _cutoff(values: Floats, weights: Floats, rate: float) -> float:
    """The least of the values that a new one passes with a chance of at most `rate`.

    Of n + 1 values, the new one is as likely as any to be among the k largest.
    """
    if not len(values):
        return -np.inf
    order, count = np.argsort(-values, kind="stable"), effective_count(weights)
    passing = np.cumsum(weights[order]) * (count / weights.sum())
    allowed = np.searchsorted(passing, rate * (count + 1) - 1 + 1e-9, side="right")
    return float(values[order[min(int(allowed), len(values) - 1)]])


def _clear_of(values: Floats, level: float) -> float:
    """The middle of the widest gap between the values just above `level`."""
    near = values[(values > level) & (values < level + _ROOM)]
    edges = np.unique([level, *near, level + _ROOM])
    widest = np.diff(edges).argmax()
    return float(edges[widest : widest + 2].mean())


def _by_cost(costs: Floats, fold_scores: Sequence[FoldScores]) -> Floats:
    """Bayes' rule, in log odds: label a row as the class that it would cost most to have missed.

    That needs true probabilities, and class weights or overfitting bend a model's. So a factor on
    the logits and a bias for each class are first fitted to the held-out rows.
    """
    from scipy import optimize, special

    parts = [fold.held_out for fold in fold_scores]
    y = np.concatenate([part.y for part in parts])
    known = y < len(costs)
    logits = np.concatenate([part.logits for part in parts])[known]
    weights, y = np.concatenate([part.weights for part in parts])[known], y[known]
    weights = weights * (effective_count(weights) / weights.sum())
    logits, truth = logits - logits.mean(axis=1, keepdims=True), np.eye(len(costs))[y]

    def loss(guess: Floats) -> tuple[float, Floats]:
        factor = np.exp(guess[0])
        logs = special.log_softmax(factor * logits + guess[1:], axis=1)
        errors = (np.exp(logs) - truth) * weights[:, None]
        gradient = np.append(factor * (errors * logits).sum(), errors.sum(axis=0))
        log_loss = -(weights * logs[np.arange(len(y)), y]).sum()
        return log_loss + _PRIOR / 2 * (guess**2).sum(), gradient + _PRIOR * guess

    bounds = [(-5, 5)] + [(None, None)] * len(costs)
    fit = optimize.minimize(loss, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds)
    shifts: Floats = (fit.x[1:] + np.log(costs)) / np.exp(fit.x[0])
    return shifts


def _least_sure(rate: float, parts: Sequence[Scored], floor: float) -> float:
    """The least margin from `floor` up, in log odds, whose rows are wrong at most at `rate`."""
    margins = np.concatenate([part.margins * part.model.sharpness for part in parts])
    wrong = np.concatenate([part.labels != part.y for part in parts])
    weights = np.concatenate([part.weights for part in parts])
    weights = weights * (effective_count(weights) / weights.sum())
    order = np.argsort(-margins, kind="stable")[: np.count_nonzero(margins >= floor)]
    ranked, kept = margins[order], np.cumsum(weights[order])
    errors = (np.cumsum((wrong * weights)[order]) + 1) / (kept + 1)
    shown = np.maximum(errors, LEAST_EVENTS / (kept + 1e-6))
    shown[ranked == np.append(ranked[1:], -1)] = 1  # equal margins are flagged together
    met = np.flatnonzero(shown <= rate)
    if not len(met):
        raise TooFewRows(
            f"even the model's surest rows do not show --max-error {rate:g}; "
            f"the least that they show is about {shown.min(initial=1):.2g}"
        )
    last = met[-1]
    if last == len(ranked) - 1:
        return floor
    return float(max(ranked[last] - _ROOM / 2, ranked[last : last + 2].mean()))
