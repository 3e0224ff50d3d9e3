"""What rounding the inputs to int16 costs, measured with the reference alone.

Each row is labelled before and after its readings are rounded to codes. The rows are the user's, or
else random ones over the features' ranges. If a class loses too many, the features are rounded one
at a time to find the one to blame.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from fuzzc.model import reference
from fuzzc.model.reference import Rows
from fuzzc.model.types import Feature, Label, Model, Scale
from fuzzc.verification.c.integer import Scales, dequantize, quantize
from fuzzc.verification.rows import knots_of, random_rows

LARGEST_LOSS = 0.01
_RANDOM_ROWS = 20_000
_WORK = 2**25
_LEAST_RANDOM_ROWS = 300
"""A class counts as having this many, or one chance row on a boundary would refuse the model."""
_SUSPECTS = 256


@dataclass(frozen=True)
class Rounding:
    """The rows whose label changes when their readings are rounded to codes."""

    rows: int
    on_data: bool  # else on random rows
    changed: int
    worst_class: Label  # the one that loses the largest share of its rows
    worst_loss: float
    culprit: str | None  # the feature whose rounding alone changes most of those, if too many

    def __str__(self) -> str:
        rows = "rows of the data" if self.on_data else "random rows"
        text = f"rounding the inputs changes the label of {self.changed:,} of {self.rows:,} {rows}"
        if self.changed:
            text += f"; class {self.worst_class!r} loses {self.worst_loss:.2%} of its rows"
        return text + (f", mostly through {self.culprit!r}" if self.culprit else "")


def rounding_cost(model: Model, scales: Scales, data: Rows | None) -> Rounding:
    count = min(_RANDOM_ROWS, 256 + _WORK // (len(model.features) + model.condition_count))
    x = _likely_rows(model, scales, count) if data is None else data
    rounded = dequantize(scales, quantize(model, scales, x))
    before = reference.predict(model, x)
    changed = before != reference.predict(model, rounded)
    totals, lost = (np.bincount(y, minlength=len(model.classes)) for y in (before, before[changed]))
    losses = lost / np.maximum(totals, _LEAST_RANDOM_ROWS if data is None else 1)
    worst = int(losses.argmax())
    suspects = np.flatnonzero(changed & (before == worst))[:_SUSPECTS]
    loss = float(losses[worst])
    culprit = (
        _culprit(model, x[suspects], rounded[suspects], worst) if loss > LARGEST_LOSS else None
    )
    return Rounding(len(x), data is not None, int(lost.sum()), model.classes[worst], loss, culprit)


def _likely_rows(model: Model, scales: Scales, count: int) -> Rows:
    rng = np.random.default_rng(0)
    x = random_rows(model, count, rng)
    for index in model.used_features:
        if scale := scales[index]:
            x[:, index] = _likely_readings(model.features[index], scale, count, rng)
    return x


def _likely_readings(feature: Feature, scale: Scale, count: int, rng: Generator) -> Rows:
    """Even over the feature's range, so that a sharp ramp gets few, and whole if it is a count.

    Where three knots share one code, the readings that made them must be dense. Such a gap gets
    as many as if all gaps were equally wide.
    """
    knots = np.array(knots_of(feature))
    shares = np.diff(knots) / (knots[-1] - knots[0])
    crowded = np.flatnonzero(knots[2:] - knots[:-2] < scale.step)
    shares[np.union1d(crowded, crowded + 1)] += 1 / len(shares)
    readings = np.interp(rng.uniform(0, shares.sum(), count), [0, *shares.cumsum()], knots)
    counts = scale == Scale(1) and all(end == round(end) for end in feature.range or [0.5])
    return np.asarray(np.rint(readings) if counts else readings)


def _culprit(model: Model, x: Rows, rounded: Rows, label: int) -> str | None:
    used = np.array(model.used_features)
    count = max(1, _WORK // (len(used) * (x.shape[1] + model.condition_count)))
    # Each row once for each feature, with that one alone rounded.
    alone = np.where(np.arange(x.shape[1]) == used[:, None, None], rounded[:count], x[:count])
    changed = reference.predict(model, alone.reshape(-1, x.shape[1])) != label
    counts = changed.reshape(len(used), -1).sum(axis=1)
    return model.features[used[counts.argmax()]].name if counts.any() else None
