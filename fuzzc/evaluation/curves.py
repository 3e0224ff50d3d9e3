"""Judge a model's probabilities, wherever its threshold lies.

Each row's probabilities and true class go in. Sorting the rows by one class's probability gives the
ROC and precision-recall curves, with their areas (AUC and average precision). Binning the rows by
probability gives a reliability diagram and the expected calibration error.
"""

from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fuzzc.model.reference import Floats
from fuzzc.model.types import Label

_FALSE_ALARM_RATES = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5)
_BINS = 10


class Point(NamedTuple):
    """An alarm on each row whose probability is at least `probability`."""

    probability: float
    false_alarms: float
    recall: float
    precision: float


@dataclass(frozen=True, eq=False)
class Curve:
    """One class against the rest, at each distinct probability from the highest down."""

    probability: Floats
    false_alarms: Floats
    recall: Floats
    precision: Floats

    @property
    def auc(self) -> float:
        """The chance that a row of the class outranks another row; a tie counts as half."""
        return float(np.trapezoid(np.append(0, self.recall), np.append(0, self.false_alarms)))

    @property
    def average_precision(self) -> float:
        return float((np.diff(self.recall, prepend=0) * self.precision).sum())

    def points(self) -> list[Point]:
        """The best recall within each of some round rates of false alarms."""
        within = np.searchsorted(self.false_alarms, _FALSE_ALARM_RATES, side="right") - 1
        places = np.unique(np.searchsorted(self.recall, self.recall[within[within >= 0]]))
        columns = np.column_stack([getattr(self, name)[places] for name in Point._fields])
        return [Point(*row) for row in columns.tolist() if row[2]]


def curve(probabilities: Floats, own: NDArray[np.bool_]) -> Curve | None:
    """None unless there are rows of both kinds."""
    if own.all() or not own.any():
        return None
    order = np.argsort(-probabilities)
    ranked = probabilities[order]
    last = np.flatnonzero(ranked != np.append(ranked[1:], -1))
    hits = np.cumsum(own[order])[last]
    wrong = last + 1 - hits
    return Curve(ranked[last], wrong / wrong[-1], hits / hits[-1], hits / (last + 1))


class Bin(NamedTuple):
    """Rows within one tenth of probability: its mean, and the share of them that came true."""

    rows: int
    predicted: float
    observed: float


def calibration(probabilities: Floats, came_true: NDArray[np.bool_]) -> list[Bin]:
    bins = np.minimum(probabilities * _BINS, _BINS - 1).astype(np.intp)
    rows, predicted, observed = (
        np.bincount(bins, weights).tolist() for weights in (None, probabilities, came_true)
    )
    return [
        Bin(int(n), p / n, o / n) for n, p, o in zip(rows, predicted, observed, strict=True) if n
    ]


@dataclass(frozen=True, eq=False)
class Ranking:
    """`alarm` is the class of `curve` and `calibration`. Without one, each row's likeliest is."""

    auc_by_class: dict[Label, float]
    average_precision_by_class: dict[Label, float]
    alarm: Label | None
    curve: Curve | None
    calibration: list[Bin]

    @property
    def auc(self) -> float | None:
        """The alarm's, or else the mean over the classes."""
        return self._summary(self.auc_by_class)

    @property
    def average_precision(self) -> float | None:
        return self._summary(self.average_precision_by_class)

    @property
    def thresholds(self) -> list[Point]:
        return [] if self.curve is None else self.curve.points()

    @property
    def calibration_error(self) -> float:
        """The mean gap between a row's bin's probability and what came true of it."""
        gaps = [abs(each.predicted - each.observed) for each in self.calibration]
        return fmean(gaps, [each.rows for each in self.calibration])

    def _summary(self, by_class: dict[Label, float]) -> float | None:
        if self.alarm is not None:
            return by_class.get(self.alarm)
        return fmean(by_class.values()) if by_class else None

    def as_json(self, classes: tuple[Label, ...]) -> dict[str, Any]:
        return {
            "alarm": self.alarm,
            "auc": self.auc,
            "average_precision": self.average_precision,
            "auc_by_class": [self.auc_by_class.get(label) for label in classes],
            "average_precision_by_class": [self.average_precision_by_class.get(c) for c in classes],
            "calibration_error": self.calibration_error,
            "calibration": [each._asdict() for each in self.calibration],
            "thresholds": [point._asdict() for point in self.thresholds],
        }


def rarer_of_two(y: NDArray[np.intp]) -> int:
    return int(np.count_nonzero(y == 1) <= np.count_nonzero(y == 0))


def ranking(
    probabilities: Floats, y: NDArray[np.intp], classes: tuple[Label, ...], alarm: int | None
) -> Ranking:
    """`probabilities` has a column for each of the model's classes, with which `classes` begins.

    Of two classes, the rarer is the alarm unless `alarm` says otherwise.
    """
    if alarm is None and probabilities.shape[1] == 2:
        alarm = rarer_of_two(y)
    auc, precision, kept = {}, {}, None
    for code, column in enumerate(probabilities.T):
        if (found := curve(column, y == code)) is not None:
            auc[classes[code]], precision[classes[code]] = found.auc, found.average_precision
            kept = found if code == alarm else kept
    if alarm is None:
        return Ranking(
            auc,
            precision,
            None,
            None,
            calibration(probabilities.max(axis=1), probabilities.argmax(axis=1) == y),
        )
    return Ranking(
        auc, precision, classes[alarm], kept, calibration(probabilities[:, alarm], y == alarm)
    )
