"""What each rate of a decision counts: which rows it is a share of, and what each one scores."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fuzzc.errors import FuzzcError
from fuzzc.model import reference
from fuzzc.model.dataset import Dataset
from fuzzc.model.labels import class_index
from fuzzc.model.reference import Floats
from fuzzc.model.tuning import Goal
from fuzzc.model.types import Decision, Label, Model

Mask = NDArray[np.bool_]


class TooFewRows(FuzzcError):
    """The rows cannot show the rate that was asked for."""


@dataclass(frozen=True, eq=False)
class Scored:
    """A model's scores on labelled rows, kept so that decisions can be tried on them."""

    model: Model
    scores: Floats
    y: NDArray[np.intp]
    weights: Floats

    def deciding(self, decision: Decision) -> "Scored":
        return replace(self, model=replace(self.model, decision=decision))

    @property
    def logits(self) -> Floats:
        """[rows, classes]: the probabilities' logarithms, up to a constant for each row."""
        return self.model.sharpness * reference.midpoints(self.scores)

    @property
    def labels(self) -> NDArray[np.intp]:
        return reference.labels(self.model, self.scores)

    @property
    def margins(self) -> Floats:
        return reference.margins(self.model, self.scores)

    @property
    def signed_margins(self) -> Floats:
        """The margin in log odds, negated where the label is wrong."""
        return np.where(self.labels == self.y, 1, -1) * self.margins * self.model.sharpness

    def lead(self, label: int) -> Floats:
        """The log odds of one class against the likeliest of the others."""
        logits = self.logits
        lead: Floats = logits[:, label] - np.delete(logits, label, axis=1).max(axis=1)
        return lead


def score(model: Model, data: Dataset) -> Scored:
    return Scored(model, reference.scores(model, data.x), data.y, data.row_weights)


class Rate(NamedTuple):
    """A rate is the mean of `values` under `weights`, which are 0 for rows that it leaves out."""

    values: Floats
    weights: Floats

    @property
    def rate(self) -> float:
        return float((self.values * self.weights).sum() / (self.weights.sum() or 1))


def alarm_of(goal: Goal, classes: tuple[Label, ...]) -> int | None:
    return None if goal.alarm is None else class_index(goal.alarm, classes, "--alarm")


def costs_of(goal: Goal, classes: tuple[Label, ...]) -> Floats:
    costs = np.ones(len(classes))
    for label, cost in goal.cost:
        costs[class_index(label, classes, "--cost")] = cost
    return costs


def tallies(goal: Goal, *parts: Scored) -> dict[str, Rate]:
    """Each rate that the goal speaks of, by its name in `Expected`, over the rows of all parts."""
    classes = parts[0].model.classes
    y, weights, labels = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("y", "weights", "labels")
    )
    found: dict[str, tuple[Floats | Mask, Mask | bool]] = {}
    if (alarm := alarm_of(goal, classes)) is not None:
        found["false_alarms"] = labels == alarm, y != alarm
        found["recall"] = labels == alarm, y == alarm
    if goal.cost:
        costs = np.append(costs_of(goal, classes), 1)  # for labels that the model lacks
        found["cost"] = (labels != y) * costs[np.minimum(y, len(classes))], True
    if goal.max_error is not None:
        unsure = np.concatenate([_unsure(part) for part in parts])
        found["error"] = labels != y, ~unsure
        found["unsure"] = unsure, True
    return {name: Rate(v.astype(float), weights * rows) for name, (v, rows) in found.items()}


def _unsure(part: Scored) -> Mask:
    decision = part.model.decision
    return part.margins < (decision.unsure_below if decision else 0)
