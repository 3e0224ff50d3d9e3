"""Give a model the decision that meets a goal, and record the rates to expect of it.

The scores come from new rows, or else from cross-validation, which trains five more models.
"""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import wraps
from typing import Protocol

import numpy as np
from msgspec import structs

from fuzzc.errors import FuzzcError
from fuzzc.model.dataset import Dataset
from fuzzc.model.fingerprint import fingerprint, with_fingerprint
from fuzzc.model.tuning import Expected, Goal, Tuning
from fuzzc.model.types import Model
from fuzzc.training.decision import rates
from fuzzc.training.decision.intervals import Clusters, clusters_of, effective_size, estimate
from fuzzc.training.decision.rates import Rate, Scored, score, tallies
from fuzzc.training.decision.thresholds import LEAST_EVENTS, FoldScores, decisions
from fuzzc.training.folds import make_folds
from fuzzc.training.settings import Progress, Settings, no_progress
from fuzzc.training.terms import without_unused_terms
from fuzzc.training.weights import effective_count

_FOLDS = 5
_OTHER_MODEL = 1.5
"""Rows that the folds' models were tested on say this much less about the final model."""
_QUIET = logging.ERROR + 1
_log = logging.getLogger(__name__)


class Learner(Protocol):
    def __call__(self, data: Dataset, settings: Settings, progress: Progress = ...) -> Model: ...


def deciding(learn: Callable[[Dataset, Settings, Progress], Model]) -> Learner:
    """Make a learner stamp its models, and meet the goal in its settings by out-of-fold scores."""

    @wraps(learn)
    def train(data: Dataset, settings: Settings, progress: Progress = no_progress) -> Model:
        if goal := settings.goal:
            _require_enough_rows(goal, data)
        model = with_fingerprint(learn(data, settings, progress))
        return _out_of_fold(model, data, settings, learn, progress) if goal else model

    return train


def on_new_rows(model: Model, data: Dataset, goal: Goal, independent: bool = False) -> Model:
    """Meet the goal on rows that the model was not trained on."""
    if len(model.classes) < 2:
        raise FuzzcError("the model has only one class, so there is no decision to set")
    _require_enough_rows(goal, data, len(model.classes))
    scored, basis = score(model, data), f"{len(data.y):,} rows given to tune"
    return _decided(
        goal, scored, [FoldScores(scored, scored)], clusters_of(data, independent), basis
    )


def _out_of_fold(
    model: Model,
    data: Dataset,
    settings: Settings,
    learn: Callable[[Dataset, Settings, Progress], Model],
    progress: Progress,
) -> Model:
    data = data.take(data.row_weights > 0)
    if data.groups is not None and data.groups.min() == data.groups.max():
        data = replace(data, groups=None)
    count = min(_FOLDS, int(np.bincount(data.y).max()))
    folds = make_folds(data, max(count, 2), settings.seed, settings.independent_rows)
    tests = [folds.of_row == fold for fold in np.unique(folds.of_row)]
    fold_settings, fold_scores = _unlearned(settings), []
    for done, test in enumerate(tests):
        progress("out-of-fold scores", done, len(tests))
        training = data.take(data.training_rows_for(test))
        if np.count_nonzero(training.class_totals) < 2:
            other = replace(model, rules=(), default=int(training.class_totals.argmax()))
        else:
            with _quietly():
                other = learn(training, fold_settings, no_progress)
        fold_scores.append(FoldScores(score(other, training), score(other, data.take(test))))
    clusters = clusters_of(data, settings.independent_rows)
    clusters = None if clusters is None else np.concatenate([clusters[test] for test in tests])
    basis = f"{len(data.y):,} rows in {len(tests)} folds, {folds.method}"
    return _decided(settings.goal, score(model, data), fold_scores, clusters, basis)


def _unlearned(settings: Settings) -> Settings:
    """Without what an old model learned, which may be from the very rows that a fold holds out."""
    old = settings.start
    if old is None or old.provenance is None or settings.weights_only:
        return settings
    locked = tuple(rule for rule in old.rules if rule.locked)
    return replace(settings, start=without_unused_terms(replace(old, rules=locked)))


@contextmanager
def _quietly() -> Iterator[None]:
    """Remarks on a model that is thrown away would be taken for remarks on the one that is kept."""
    logger = logging.getLogger("fuzzc.training")
    level = logger.level
    logger.setLevel(_QUIET)
    try:
        yield
    finally:
        if level != _QUIET:  # else another thread set it, and will restore it
            logger.setLevel(level)


def _require_enough_rows(goal: Goal, data: Dataset, classes: int | None = None) -> None:
    rates.costs_of(goal, data.classes[:classes])
    alarm, weights = rates.alarm_of(goal, data.classes[:classes]), data.row_weights
    own = data.y == alarm
    name = None if alarm is None else repr(data.classes[alarm])
    if alarm is not None and not (weights[own].any() and weights[~own].any()):
        raise FuzzcError(f"an alarm is set on rows of {name} and rows of other classes, not on one")
    misses = None if goal.recall is None else 1 - goal.recall
    for option, asked, rate, rows, kind in (
        ("--false-alarms", goal.false_alarms, goal.false_alarms, ~own, f"rows that are not {name}"),
        ("--recall", goal.recall, misses, own, f"rows of {name}"),
        ("--max-error", goal.max_error, goal.max_error, own | ~own, "rows"),
    ):
        count = effective_count(weights[rows])
        if rate is not None and count < (needed := math.ceil(LEAST_EVENTS / rate - 1e-6)) - 1e-6:
            limit = math.ceil(LEAST_EVENTS / count * 1e5) / 1e5
            limit_text = f"{1 - limit if option == '--recall' else limit:.5g}"
            advice = f"; these can show {limit_text}" if limit < 1 else ""
            raise rates.TooFewRows(
                f"{option} {asked:g} takes {needed:,} {kind} to show, "
                f"and there are {count:,.0f}{advice}"
            )


def _decided(
    goal: Goal,
    final: Scored,
    fold_scores: Sequence[FoldScores],
    clusters: Clusters,
    basis: str,
) -> Model:
    classes = final.model.classes
    decision, *others = decisions(goal, final, fold_scores)
    seen, held_out = (
        [fold[side].deciding(other) for fold, other in zip(fold_scores, others, strict=True)]
        for side in (0, 1)
    )
    is_new = fold_scores[0].seen is fold_scores[0].held_out
    final = final.deciding(decision)
    own, theirs = tallies(goal, final), tallies(goal, *seen)
    signed_margins = np.concatenate([part.signed_margins for part in held_out])
    expected = {}
    for name, measured in tallies(goal, *held_out).items():
        unit = max(1.0, rates.costs_of(goal, classes).max()) if name == "cost" else 1.0
        # The final model's own rate, plus the optimism that the folds' models showed (Efron's).
        rate = min(max((own[name].rate + measured.rate - theirs[name].rate) / unit, 0.0), 1.0)
        # The threshold meets the goal both ways, so any excess is noise in that optimism.
        if (asked := goal.asked.get(name)) is not None:
            better, worse = (max, min) if name == "recall" else (min, max)
            rate = better(rate, worse(asked, measured.rate))
        known = effective_size(
            Rate(measured.values / unit, measured.weights), clusters, signed_margins
        )
        rows = math.ceil(np.count_nonzero(measured.weights) / _FOLDS)
        discount = 1 if is_new else _OTHER_MODEL
        expected[name] = estimate(rate, known / discount, known / _FOLDS, rows, float(unit))
    tuning = Tuning(
        _in_own_labels(goal, final.model),
        Expected(**expected),
        basis,
        fingerprint(final.model, with_decision=True),
    )
    _warn_if_in_doubt(tuning)
    return replace(final.model, decision=replace(decision, tuning=tuning))


def _in_own_labels(goal: Goal, model: Model) -> Goal:
    """One goal has one spelling in the file, whether it came from Python or the command line."""
    alarm, costs = rates.alarm_of(goal, model.classes), rates.costs_of(goal, model.classes)
    numbers = {
        name: float(value)
        for name in ("false_alarms", "recall", "max_error")
        if (value := getattr(goal, name)) is not None
    }
    return structs.replace(
        goal,
        alarm=None if alarm is None else model.classes[alarm],
        cost=tuple(zip(model.classes, costs.tolist(), strict=True)) if goal.cost else (),
        **numbers,
    )


def _warn_if_in_doubt(tuning: Tuning) -> None:
    goal, alarms, recall = tuning.goal, tuning.expected.false_alarms, tuning.expected.recall
    if alarms is None or recall is None:
        return
    if not recall.rate:
        _log.warning("at this rate the alarm is not expected to catch any row of %r", goal.alarm)
    elif alarms.rate == 1:
        _log.warning("at this rate the alarm is expected to go off on every row")
    elif goal.false_alarms is not None and alarms.long_run[1] > 4 * goal.false_alarms:
        _log.warning(
            "the rows come in too few groups or runs to pin the false alarms down: "
            "in the long run they may reach %s",
            f"{alarms.long_run[1]:.1%}",
        )
