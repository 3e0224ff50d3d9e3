"""Why each row got its label: the rules that fired, their shares of the vote, and the scores."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fuzzc.model import reference
from fuzzc.model.reference import Floats, Rows
from fuzzc.model.text import interval_text, rule_text
from fuzzc.model.types import Interval, Model
from fuzzc.report.text import as_text, rule_numbers


@dataclass(frozen=True, eq=False)
class Explanation:
    """Arrays have one entry a row. Printed, it gives each row's account in words."""

    model: Model
    labels: NDArray[np.intp]
    scores: Floats
    """[rows, classes, (lower, upper)]."""
    shares: Floats
    """[rows, rules]: each rule's part of all the votes cast, base votes included."""

    @property
    def fired(self) -> NDArray[np.bool_]:
        """Whether any rule fired, other than a base vote."""
        return np.asarray(self.shares[:, list(rule_numbers(self.model))].any(axis=1))

    def columns(self) -> dict[str, pl.Series]:
        """`rules`, such as "3 (worn) 71%; base (ok) 29%", and the ends of each class's score."""
        columns = {"rules": self._listing()}
        for index, label in enumerate(self.model.classes):
            for side, bound in enumerate(Interval._fields):
                ends = self.scores[:, index, side].astype(np.float32)
                columns[f"score_{bound}_{label}"] = pl.Series(ends)
        return columns

    def _listing(self) -> pl.Series:
        model, numbers = self.model, rule_numbers(self.model)
        order = np.argsort(-self.shares, axis=1, kind="stable")
        ranked = np.take_along_axis(self.shares, order, axis=1)
        cast = ranked > 0
        names = [
            f"{numbers.get(index, 'base')} ({model.classes[rule.then]}) "
            for index, rule in enumerate(model.rules)
        ]
        percents = pl.Series(["<1%", *(f"{percent}%" for percent in range(1, 101))])
        parts = pl.Series(names, dtype=pl.String).gather(order[cast])
        parts += percents.gather(np.rint(100 * ranked[cast]).astype(np.intp))
        votes = pl.DataFrame({"row": np.nonzero(cast)[0], "part": parts}).set_sorted("row")
        joined = votes.group_by("row").agg(pl.col("part").str.join("; "))
        places = np.full(len(self.labels), len(joined))
        places[joined["row"].to_numpy()] = np.arange(len(joined))
        return joined["part"].extend_constant("", 1).gather(places)

    def text(self, row: int) -> str:
        model, numbers, shares = self.model, rule_numbers(self.model), self.shares[row]
        lines = [f"{model.target} is {model.classes[self.labels[row]]}"]
        if not shares[list(numbers)].any():
            lines[0] += " (no rule fired)"
        for index in np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)].tolist():
            number = f"{numbers[index]}. " if index in numbers else ""
            lines.append(f"  {shares[index]:4.0%}  {number}{rule_text(model, model.rules[index])}")
        ends = zip(model.classes, self.scores[row].tolist(), strict=True)
        scores = (f"{label} {interval_text(Interval(*score))}" for label, score in ends)
        return as_text([*lines, f"  scores: {', '.join(scores)}"])

    def __str__(self) -> str:
        return "\n\n".join(map(self.text, range(len(self.labels))))


def explain(model: Model, x: Rows) -> Explanation:
    scores = reference.scores(model, x)
    shares = reference.midpoints(reference.firing(model, x))
    totals = shares.sum(axis=1, keepdims=True)
    shares /= np.where(totals > 0, totals, 1)
    return Explanation(model, reference.labels(model, scores), scores, shares)
