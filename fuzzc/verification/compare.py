"""Compares what an output gave for some rows with what the reference gives.

Scores, margins and probabilities must lie within each row's tolerance. A label or a status flag
must be equal, unless the reference itself is within that tolerance of the other answer. The result
is an `Agreement`, or a `VerificationError` that shows the first wrong row.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fuzzc.errors import FuzzcError
from fuzzc.model import reference
from fuzzc.model.reference import Floats, Rows, Status
from fuzzc.model.text import number, rule_text
from fuzzc.model.types import Feature, Model
from fuzzc.verification import tolerance
from fuzzc.verification.ceiling import Ceiling
from fuzzc.verification.rows import verification_rows
from fuzzc.verification.runner import Output, Quantity, Runner

_BLOCK_CELLS = 2**21  # of rows times rules; more is quicker on a huge model, and takes more memory
_LEAST_BLOCK_ROWS = 128  # a block loops over every rule, so a huge model trades memory for time
_SHOWN = 12


class VerificationError(FuzzcError):
    """An output does not do what its model says."""


@dataclass(frozen=True)
class Agreement:
    """What a verification that passed saw."""

    rows: int
    entry_points: tuple[str, ...]
    close_calls: int  # rows labelled otherwise, between classes within twice the tolerance
    tolerance_used: float  # the largest error of any score or margin, as a share of its tolerance


@dataclass(frozen=True, eq=False)
class _Expected:
    """The reference's results for some rows, and how far from them an output may be."""

    model: Model
    x: Rows
    bound: float | None
    ceiling: Ceiling | None

    @cached_property
    def scores(self) -> Floats:
        return reference.scores(self.model, self.x)

    @cached_property
    def labels(self) -> NDArray[np.intp]:
        return reference.labels(self.model, self.scores)

    @cached_property
    def status(self) -> NDArray[np.int32]:
        return reference.status(self.model, self.x)

    @cached_property
    def votes(self) -> tuple[Floats, Floats]:
        return tolerance.votes_near_cut_off(self.model, self.x)

    @cached_property
    def fires_nothing(self) -> NDArray[np.bool_]:
        return np.asarray(~self.votes[1].any(axis=1))

    @cached_property
    def class_slack(self) -> Floats:
        """The tolerance of each score: [rows, classes]."""
        allowed = np.zeros(self.scores.shape[:2])
        if self.bound is None:
            allowed[:] = tolerance.score_tolerance(self.model, self.scores)[:, None]
        else:
            own = self.ceiling.on_rows(self.x) if self.ceiling else np.inf
            allowed[:] = np.minimum(own, self.bound)
        allowed[self.fires_nothing] = 0.0
        return allowed

    @cached_property
    def slack(self) -> Floats:
        return np.asarray(self.class_slack.max(axis=1))

    @cached_property
    def margins(self) -> Floats:
        return reference.margins(self.model, self.scores)

    @cached_property
    def offset_slack(self) -> Floats:
        """The tolerance of each score once its offset is added; 0 where nothing is rounded."""
        offsets = tolerance.offset_tolerance(self.model)
        if offsets and self.bound is not None:
            return np.where(self.fires_nothing[:, None], self.bound, self.class_slack)
        return self.class_slack + offsets

    @cached_property
    def margin_slack(self) -> Floats:
        return np.asarray(2 * self.offset_slack.max(axis=1))

    def wrong_labels(self, given: NDArray[Any]) -> NDArray[np.bool_]:
        """Another label is right only if no class surely scores higher."""
        known = (given >= 0) & (given < len(self.model.classes))
        middle = reference.midpoints(reference.with_offsets(self.model, self.scores))
        chosen, slack = (np.arange(len(given)), np.where(known, given, 0)), self.offset_slack
        close = (middle + slack)[chosen] >= (middle - slack).max(axis=1)
        return np.asarray((given != self.labels) & ~(known & close & (self.margin_slack > 0)))

    def wrong_status(self, wanted: NDArray[Any], given: NDArray[Any]) -> NDArray[np.bool_]:
        """A flag is open where the only votes are tiny, or the margin is close to its limit."""
        least, most = (v[:, [bool(r.conditions) for r in self.model.rules]] for v in self.votes)
        faint = most.any(axis=1) & ~(least > (self.bound or 0)).any(axis=1)
        either_way = faint * int(Status.NO_RULE_FIRED)
        if self.model.decision and (limit := self.model.decision.unsure_below):
            near = np.abs(self.margins - limit) <= self.margin_slack + tolerance.ROUNDING * limit
            either_way |= near * int(Status.UNSURE)
        return np.asarray((given ^ wanted) & ~either_way != 0)

    def of(self, quantity: Quantity) -> tuple[NDArray[Any], Floats]:
        """The reference's values, and their tolerance for each row, or each row and class."""
        match quantity:
            case "label":
                return self.labels, self.margin_slack
            case "status":
                return self.status, np.zeros(len(self.x))
            case "scores":
                return self.scores, self.class_slack
            case "firing":
                return reference.firing(self.model, self.x), self.slack
            case "margin":
                return self.margins, self.margin_slack
            case "probabilities" | "probability":
                softmax = tolerance.softmax_tolerance(self.model, integer=self.bound is not None)
                allowed = self.model.sharpness * self.slack + softmax
                return reference.probabilities(self.model, self.scores), allowed


def verify(model: Model, run: Runner, data: Rows | None = None) -> Agreement:
    """Check a float target on the verification rows and on the user's `data`."""
    return compare(model, run, with_data(verification_rows(model), data))


def with_data(rows: Rows, data: Rows | None) -> Rows:
    with np.errstate(over="ignore", under="ignore"):
        return rows if data is None else np.concatenate([rows, data.astype(np.float32)])


def compare(
    model: Model,
    run: Runner,
    x: Rows,
    bound: float | None = None,
    codes: Rows | None = None,
    ceiling: Ceiling | None = None,
) -> Agreement:
    """Raise `VerificationError` unless every output of `run` agrees with the reference on `x`.

    Integer code is run on the `codes` that stand for `x`, and held to the `bound` that it states,
    or on any row where that is lower, to the `ceiling`.
    """
    decidable = ~tolerance.on_a_cliff(model, x)
    x, inputs = x[decidable], (x if codes is None else codes)[decidable]
    width = len(model.rules) + len(model.classes) + len(model.features)
    size = max(_LEAST_BLOCK_ROWS, _BLOCK_CELLS // width)
    entry_points: dict[str, None] = {}
    close_calls, used = 0, 0.0
    for start in range(0, len(x), size):
        expected = _Expected(model, x[start : start + size], bound, ceiling)
        differs = np.zeros(len(expected.x), dtype=bool)
        for output in run(inputs[start : start + size]):
            entry_points[output.entry_point] = None
            used = max(used, _check(expected, output))
            if output.quantity == "label":
                differs |= output.values != expected.labels
        close_calls += int(differs.sum())
    return Agreement(len(x), tuple(entry_points), close_calls, used)


def _check(expected: _Expected, output: Output) -> float:
    """The share of the tolerance that the output's scores use, if it is right."""
    wanted, allowed = expected.of(output.quantity)
    given, used = output.values, 0.0
    if output.quantity == "probability":  # of the class that it gave, which is checked apart
        wanted, given = wanted[np.arange(len(given)), given[:, 0].astype(np.intp)], given[:, 1]
    if given.shape != wanted.shape:
        raise VerificationError(
            f"{output.entry_point} gives an array of shape {given.shape}, not {wanted.shape}"
        )
    if output.quantity == "label":
        wrong = expected.wrong_labels(given)
    elif output.quantity == "status":
        wrong = expected.wrong_status(wanted, given)
    else:
        with np.errstate(invalid="ignore"):
            error = np.abs(given - wanted).reshape(*allowed.shape, -1).max(axis=-1, initial=0)
        beyond = ~(error <= allowed).reshape(len(given), -1)  # so that NaN is wrong
        wrong = beyond.any(axis=1)
        if output.quantity in ("scores", "margin"):
            used = float((error[allowed > 0] / allowed[allowed > 0]).max(initial=0))
    if wrong.any():
        row = int(wrong.argmax())
        model = expected.model
        lines = [
            f"{output.entry_point} differs from the reference in its {output.quantity} "
            f"on {wrong.sum():,} of {len(wrong):,} rows. The first:",
            f"  row:       {row_text(model, expected.x[row])}",
            *_results_text(model, output.quantity, wanted[row], given[row]),
        ]
        if output.quantity not in ("label", "status"):
            lines.append(f"  tolerance: {np.ravel(allowed[row])[beyond[row].argmax()]:.3g}")
        raise VerificationError("\n".join(lines))
    return used


def row_text(model: Model, row: Rows) -> str:
    """The readings that the rules use, and any other that is not finite."""
    shown = sorted({*model.used_features, *np.flatnonzero(~np.isfinite(row)).tolist()})
    cells = (f"{model.features[i].name} = {_reading(model.features[i], row[i])}" for i in shown)
    return ", ".join(cells) or "any"


def _reading(feature: Feature, value: float) -> str:
    if feature.categories and not np.isnan(reference.readings(feature, np.array([value]))[0]):
        return f"{feature.categories[int(value)]} ({int(value)})"
    return number(value)


def _results_text(model: Model, quantity: Quantity, wanted: Any, given: Any) -> list[str]:
    def text(value: Any) -> str:
        if quantity == "label":
            known = 0 <= value < len(model.classes)
            return str(model.classes[value]) if known else f"no class ({value})"
        if quantity == "status":
            return " | ".join(str(flag.name) for flag in Status if value & flag) or str(value)
        if quantity in ("margin", "probability"):
            return f"{value:.9g}"
        # Of many classes or rules, those that differ most.
        errors = np.abs(wanted - given).reshape(len(wanted), -1).max(axis=1)
        worst = sorted(np.argsort(errors)[-1 if quantity == "firing" else -_SHOWN :])
        return "; ".join(f"{name(i)}: {_numbers(value[i])}" for i in worst)

    def name(index: int) -> object:
        if quantity == "firing":
            return rule_text(model, model.rules[index])
        return model.classes[index]

    return [f"  reference: {text(wanted)}", f"  output:    {text(given)}"]


def _numbers(values: Any) -> str:
    return " to ".join(f"{value:.9g}" for value in np.ravel(values))
