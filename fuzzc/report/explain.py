"""Why each row got its label: from each reading to its degree, and from each rule to the log odds.

The log odds are those of the row's label against its rival, the class that came second. Each rule
adds its vote for the one and takes away its vote for the other, so the rules' parts sum to them.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fuzzc.evaluation.effects import activations, row_blocks, vote_weights
from fuzzc.model import reference
from fuzzc.model.reference import Floats, Rows
from fuzzc.model.text import condition_text, interval_text, number, rule_text
from fuzzc.model.types import Condition, Interval, Model
from fuzzc.report.text import as_text, percent, rule_numbers

_ROWS_IN_NOTEBOOK = 5


@dataclass(frozen=True, eq=False)
class Explanation:
    """Arrays have one entry a row. Printed, it gives each row's account in words."""

    model: Model
    x: Rows
    labels: NDArray[np.intp]
    rivals: NDArray[np.intp]
    scores: Floats
    """[rows, classes, (lower, upper)]."""
    shares: Floats
    """[rows, rules]: each rule's part of all the votes cast, base votes included."""
    log_odds: Floats
    """[rows, rules]: each rule's signed part of the log odds of the label against its rival."""

    @property
    def fired(self) -> NDArray[np.bool_]:
        """Whether any rule fired, other than a base vote."""
        return np.asarray(self.shares[:, list(rule_numbers(self.model))].any(axis=1))

    def degrees(self, condition: Condition, rows: slice | Rows = slice(None)) -> Floats:
        """[rows, (lower, upper)]: how far each row meets one of a rule's conditions."""
        feature, term = self.model.features[condition.feature], self.model.term(condition)
        return reference.degrees(feature, term, self._readings(condition.feature, rows))[[0, -1]].T

    def _readings(self, feature: int, rows: slice | Rows) -> Floats:
        return reference.readings(self.model.features[feature], self.x[rows, feature])

    def columns(self) -> dict[str, pl.Series]:
        """What `predict --explain` adds to a table."""
        columns = {"rules": self._listing()}
        for index, label in enumerate(self.model.classes):
            for side, bound in enumerate(Interval._fields):
                ends = self.scores[:, index, side].astype(np.float32)
                columns[f"score_{bound}_{label}"] = pl.Series(ends)
        return columns | {
            "rival": pl.Series(self.model.classes).gather(self.rivals),
            "log_odds": pl.Series(self.log_odds.sum(axis=1).astype(np.float32)),
            "trace": self._traces(),
        }

    def _listing(self) -> pl.Series:
        """Such as "3 (worn) 71%; base (ok) 29%"."""
        model, numbers = self.model, rule_numbers(self.model)
        rows, rules = _largest_first(self.shares)
        names = [
            f"{numbers.get(index, 'base')} ({model.classes[rule.then]}) "
            for index, rule in enumerate(model.rules)
        ]
        percents = pl.Series(["<1%", *(f"{whole}%" for whole in range(1, 101))])
        parts = pl.Series(names, dtype=pl.String).gather(rules)
        parts += percents.gather(np.rint(100 * self.shares[rows, rules]).astype(np.intp))
        return _joined(parts, rows, len(self.labels))

    def _traces(self) -> pl.Series:
        """Such as "rule 3 +4.2 (vibration 5.5: 0.75, mode run: 1); base -1.5"."""
        numbers, parts = rule_numbers(self.model), [pl.Series(dtype=pl.String)]
        places, taken = np.empty(self.log_odds.shape, np.intp), 0
        for index, rule in enumerate(self.model.rules):
            rows = np.flatnonzero(self.log_odds[:, index])
            places[rows, index], taken = taken + np.arange(len(rows)), taken + len(rows)
            odds = self.log_odds[rows, index]
            name = f"rule {numbers[index]}" if index in numbers else "base"
            part = pl.Series([f"{name} +", f"{name} -"]).gather((odds < 0).astype(np.intp))
            part += _hundredths(np.abs(odds))
            for place, condition in enumerate(rule.conditions):
                part += f"{', ' if place else ' ('}{self.model.features[condition.feature].name} "
                part += self._cells(condition.feature, rows) + ": "
                part += _hundredths(self.degrees(condition, rows).mean(axis=1))
            parts.append(part + ")" * bool(rule.conditions))
        rows, rules = _largest_first(np.abs(self.log_odds))
        return _joined(pl.concat(parts).gather(places[rows, rules]), rows, len(self.labels))

    def _cells(self, feature: int, rows: Rows) -> pl.Series:
        readings = self._readings(feature, rows)
        if (categories := self.model.features[feature].categories) is not None:
            codes = np.nan_to_num(readings, nan=len(categories)).astype(np.intp)
            return pl.Series([*categories, "missing"]).gather(codes)
        cells = pl.Series(readings.astype(np.float32), nan_to_null=True).cast(pl.String)
        return cells.str.strip_suffix(".0").fill_null("missing")

    def text(self, row: int) -> str:
        model, numbers, odds = self.model, rule_numbers(self.model), self.log_odds[row]
        label, rival = self.labels[row], self.rivals[row]
        lines = [f"{model.target} is {model.classes[label]}{self._doubts(row)}"]
        for index in _largest_first(np.abs(odds)[None])[1].tolist():
            rule, place = model.rules[index], f"{numbers[index]}. " if index in numbers else ""
            lines.append(f"  {odds[index]:+7.2f}  {place}{rule_text(model, rule)}")
            lines += [f"{'':14}{line}" for line in self._condition_lines(rule.conditions, row)]
        own, other = reference.probabilities(model, self.scores[row, None])[0, [label, rival]]
        lines.append(
            f"  {odds.sum():+7.2f}  in all: the log odds of {model.classes[label]} "
            f"({percent(own)}) against {model.classes[rival]} ({percent(other)})"
        )
        offsets = model.decision.offsets if model.decision else None
        if offsets and (needed := model.sharpness * (offsets[rival] - offsets[label])):
            lines.append(f"  {needed:+7.2f}  is where the decision changes between the two")
        ends = zip(model.classes, self.scores[row].tolist(), strict=True)
        scores = (f"{name} {interval_text(Interval(*score))}" for name, score in ends)
        return as_text([*lines, f"  scores: {', '.join(scores)}"])

    def _doubts(self, row: int) -> str:
        flags = reference.Status(int(reference.status(self.model, self.x[row, None])[0]))
        doubts = [str(flag.name).lower().replace("_", " ") for flag in flags]
        return f" ({', '.join(doubts)})" if doubts else ""

    def _condition_lines(self, conditions: tuple[Condition, ...], row: int) -> Iterator[str]:
        for condition in conditions:
            [value] = self._readings(condition.feature, np.array([row])).tolist()
            [degree] = self.degrees(condition, np.array([row])).tolist()
            categories = self.model.features[condition.feature].categories
            if math.isnan(value):
                reading = "no reading"
            else:
                reading = (
                    f"reading {number(value) if categories is None else categories[int(value)]}"
                )
            holds = interval_text(Interval(*degree))
            yield f"{condition_text(self.model, condition)}: {reading}, degree {holds}"

    def __str__(self) -> str:
        return "\n\n".join(map(self.text, range(len(self.labels))))

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        """What a notebook shows: the first rows alone."""
        count = len(self.labels)
        more = [f"... of {count:,} rows; text(row) gives any one"] * (count > _ROWS_IN_NOTEBOOK)
        printer.text("\n\n".join([*map(self.text, range(min(count, _ROWS_IN_NOTEBOOK))), *more]))


def _largest_first(sizes: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The row and the column of each entry above 0, row by row."""
    order = np.argsort(-sizes, axis=1, kind="stable")
    kept = np.take_along_axis(sizes, order, axis=1) > 0
    return np.nonzero(kept)[0], order[kept]


def _hundredths(values: Floats) -> pl.Series:
    return pl.Series(values.round(2)).cast(pl.String).str.strip_suffix(".0")


def _joined(parts: pl.Series, rows: NDArray[np.intp], count: int) -> pl.Series:
    """Each row's parts in one text, which is empty for a row with none."""
    votes = pl.DataFrame({"row": rows, "part": parts}).set_sorted("row")
    joined = votes.group_by("row").agg(pl.col("part").str.join("; "))
    places = np.full(count, len(joined))
    places[joined["row"].to_numpy()] = np.arange(len(joined))
    return joined["part"].extend_constant("", 1).gather(places)


def explain(model: Model, x: Rows) -> Explanation:
    scores = reference.scores(model, x)
    labels = reference.labels(model, scores)
    others = reference.midpoints(reference.with_offsets(model, scores))
    others[np.arange(len(x)), labels] = -np.inf
    rivals = others.argmax(axis=1)
    weights = vote_weights(model).transpose(1, 0, 2)
    log_odds, shares = np.empty((2, len(x), len(model.rules)))
    for rows in row_blocks(model, len(x)):
        fired, leads = activations(model, x[rows]), weights[labels[rows]] - weights[rivals[rows]]
        with np.errstate(under="ignore"):
            log_odds[rows] = model.sharpness * reference.midpoints(fired * leads)
            shares[rows] = reference.midpoints(fired * weights.sum(axis=0))
    totals = shares.sum(axis=1, keepdims=True)
    shares /= np.where(totals > 0, totals, 1)
    return Explanation(model, x, labels, rivals, scores, shares, log_odds)
