"""Evaluate training by k-fold cross-validation, or a saved model on new rows.

Both come down to a list of trials, each a model with rows that it was not trained on. A saved model
has one trial, and cross-validation has one for each fold. Every score pools the rows of all trials.
"""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fuzzc.errors import FuzzcError
from fuzzc.evaluation.baselines import best_threshold, majority
from fuzzc.evaluation.curves import Ranking, ranking
from fuzzc.evaluation.promises import Promise, promises
from fuzzc.evaluation.recurrence import Outline, always_read, recurrence
from fuzzc.evaluation.scores import Scores, compared, pooled, scored
from fuzzc.evaluation.sensors import Failure, Trial, failures
from fuzzc.evaluation.slices import Partition, Slice, groups_of, slices
from fuzzc.model import reference
from fuzzc.model.dataset import Dataset
from fuzzc.model.labels import class_index
from fuzzc.model.tuning import Goal
from fuzzc.model.types import Label, Model
from fuzzc.training.decision.rates import TooFewRows
from fuzzc.training.folds import Folds
from fuzzc.training.settings import Progress, Settings

_LEAST_PROBABILITY = 1e-15
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    """Scores over every tested row, and the mean size of the models that gave them."""

    scores: Scores
    fold_accuracies: tuple[float, ...]
    log_loss: float
    rules: float
    conditions: float

    def as_json(self) -> dict[str, Any]:
        return self.scores.as_json() | {k: v for k, v in vars(self).items() if k != "scores"}


@dataclass(frozen=True, eq=False)
class Evaluation:
    method: str | None
    """How the folds were made. None for a saved model, whose baselines see the tested rows."""
    outcome: Outcome
    majority: Scores
    threshold: Scores
    sweep: dict[int, Outcome]
    """By the limit on rules."""
    failures: tuple[Failure, ...]
    ranking: Ranking
    promises: dict[str, Promise]
    """The rates that the decision's goal speaks of, such as `false_alarms`."""
    groups: list[Slice]
    by: dict[str, list[Slice]]
    """By the values of each column that was asked for."""
    recurrence: list[tuple[Outline, int]]
    """In how many folds' models each rule appears."""
    always_read: list[str]
    """The features that every fold's model reads."""
    predicted: NDArray[np.intp]
    """Each row's label as an index, from the model that did not see it."""

    @property
    def scores(self) -> Scores:
        return self.outcome.scores

    def as_json(self) -> dict[str, Any]:
        classes = self.scores.classes
        return {
            "method": self.method or "saved model",
            "rows": self.scores.rows,
            **self.outcome.as_json(),
            **self.ranking.as_json(classes),
            "decision": {name: each._asdict() for name, each in self.promises.items()},
            "groups": [each.as_json(classes) for each in self.groups],
            "by": {name: [s.as_json(classes) for s in parts] for name, parts in self.by.items()},
            "recurrence": [{"rule": str(rule), "folds": count} for rule, count in self.recurrence],
            "always_read": self.always_read,
            "baselines": {
                "majority": self.majority.as_json(),
                "threshold": self.threshold.as_json(),
            },
            "sweep": [{"max_rules": limit} | each.as_json() for limit, each in self.sweep.items()],
            "failed_sensors": [
                {"feature": each.feature, "fault": each.fault} | each.scores.as_json()
                for each in self.failures
            ],
        }


def on_new_rows(
    model: Model,
    data: Dataset,
    failed_sensors: bool,
    by: Mapping[str, Partition] | None = None,
    alarm: Label | None = None,
) -> Evaluation:
    trials = [(model, data)]
    failed = tuple(failures(trials, data)) if failed_sensors else ()
    details = _details(trials, [np.ones(len(data.y), bool)], data, goal_of(model), alarm, by)
    return Evaluation(
        None,
        _outcome(trials),
        *_baselines(data, data, data),
        {},
        failed,
        recurrence=[],
        always_read=[],
        **details,
    )


def goal_of(model: Model) -> Goal:
    return Goal() if model.tuning is None else model.tuning.goal


def cross_validate(
    data: Dataset,
    folds: Folds,
    settings: Settings,
    sweep: Sequence[int],
    failed_sensors: bool,
    progress: Progress,
    by: Mapping[str, Partition] | None = None,
    alarm: Label | None = None,
) -> Evaluation:
    from fuzzc.training.weights import with_class_weights

    tests = [folds.of_row == fold for fold in np.unique(folds.of_row)]
    _warn_of_unseen_classes(data, folds)
    if alarm is not None:  # a mistyped name should not cost the whole study
        class_index(alarm, data.classes, "--alarm")
    limits = list(dict.fromkeys([settings.max_rules, *sorted(sweep)]))
    trials: dict[int | None, list[Trial]] = {limit: [] for limit in limits}
    variants = {limit: replace(settings, max_rules=limit) for limit in limits}
    baselines = []
    for done, test in enumerate(tests):
        training, held_out = data.take(data.training_rows_for(test)), data.take(test)
        for step, limit in enumerate(limits):
            progress("cross-validation", done * len(limits) + step, len(tests) * len(limits))
            try:
                trials[limit].append((_trained(training, variants[limit]), held_out))
            except TooFewRows as error:
                raise FuzzcError(f"on the training rows of fold {done + 1}: {error}") from None
        weighted = with_class_weights(training, settings.class_weight)
        baselines.append(_baselines(training, weighted, held_out))
    by_majority, by_threshold = map(pooled, zip(*baselines, strict=True))
    return Evaluation(
        folds.method,
        _outcome(trials[settings.max_rules]),
        by_majority,
        by_threshold,
        {limit: _outcome(trials[limit]) for limit in sorted(sweep)},
        tuple(failures(trials[settings.max_rules], data)) if failed_sensors else (),
        recurrence=recurrence(model for model, _ in trials[settings.max_rules]),
        always_read=always_read([model for model, _ in trials[settings.max_rules]]),
        **_details(trials[settings.max_rules], tests, data, settings.goal, alarm, by),
    )


def _details(
    trials: Sequence[Trial],
    tests: Sequence[NDArray[np.bool_]],
    data: Dataset,
    goal: Goal,
    alarm: Label | None,
    by: Mapping[str, Partition] | None,
) -> dict[str, Any]:
    """The fields of an `Evaluation` that take each row's own label and probabilities."""
    classes = trials[0][0].classes
    predicted, probabilities = np.empty(len(data.y), np.intp), np.empty((len(data.y), len(classes)))
    for (model, rows), test in zip(trials, tests, strict=True):
        scores = reference.scores(model, rows.x)
        predicted[test] = reference.labels(model, scores)
        probabilities[test] = reference.probabilities(model, scores)
    alarm = goal.alarm if alarm is None else alarm
    code = None if alarm is None else class_index(alarm, classes, "--alarm")
    groups = groups_of(data)
    return {
        "ranking": ranking(probabilities, data.y, data.classes, code),
        "promises": promises(goal, trials),
        "groups": [] if groups is None else slices(data, predicted, groups),
        "by": {name: slices(data, predicted, parts) for name, parts in (by or {}).items()},
        "predicted": predicted,
    }


def _trained(data: Dataset, settings: Settings) -> Model:
    from fuzzc.training.pipeline import train

    if np.count_nonzero(data.class_totals) < 2:
        return Model(data.target, data.classes, majority(data), data.features, rules=())
    return train(data, settings)


def _warn_of_unseen_classes(data: Dataset, folds: Folds) -> None:
    for code, label in enumerate(data.classes):
        if len(np.unique(folds.of_row[data.y == code])) == 1:
            _log.warning("class %r lies wholly in one fold, so it is tested unlearned", label)


def _baselines(training: Dataset, weighted: Dataset, test: Dataset) -> tuple[Scores, Scores]:
    """The threshold is fitted to the same class weights as the rules that it stands beside."""
    constant = np.full(len(test.y), majority(training))
    return compared(test, constant), compared(test, best_threshold(weighted).predict(test))


def _outcome(trials: Sequence[Trial]) -> Outcome:
    parts = [scored(model, rows) for model, rows in trials]
    scores = pooled(parts)
    return Outcome(
        scores,
        tuple(part.accuracy for part in parts),
        sum(_loss(model, rows) for model, rows in trials) / scores.rows,
        fmean(model.rule_count for model, _ in trials),
        fmean(model.condition_count for model, _ in trials),
    )


def _loss(model: Model, data: Dataset) -> float:
    """A label that the model lacks has no probability."""
    known = data.y < len(model.classes)
    own = reference.predict_proba(model, data.x)[np.arange(len(data.y)), data.y * known] * known
    return float(-np.log(np.maximum(own, _LEAST_PROBABILITY)).sum())
