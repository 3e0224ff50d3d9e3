"""Accuracy, log loss, size and time to fit, beside the peers, on the same five folds.

A fit's time is processor time on one thread, in a warm process. EBM takes many hours at its
defaults, so it runs only if --learners names it.
"""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.cache import timed_training
from benchmarks.peers import PEERS
from benchmarks.tables import FOLDS, Table, arguments, print_table, suite
from fuzzc.model import reference
from fuzzc.model.dataset import Dataset
from fuzzc.model.types import Interval, Model
from fuzzc.training.settings import Settings

OURS = {
    "fuzzc": Settings(),
    "fuzzc --max-rules 5": Settings(max_rules=5),
    "fuzzc --no-refine": Settings(refine=False),
    "fuzzc --no-refine --no-minimize": Settings(refine=False, minimize=False),
}
_LEAST_PROBABILITY = 1e-6  # keeps one confident error of a tree from deciding the mean log loss


class Outcome(NamedTuple):
    accuracy: float
    log_loss: float
    rules: float
    conditions: float
    votes: float
    backward: float
    seconds: float


def backward_rules(model: Model, rows: Dataset) -> int:
    """Rules whose first class is no likelier where they fire than in all the rows."""
    rules = [rule for rule in model.rules if rule.conditions]
    plain = replace(model, rules=tuple(replace(rule, weight=Interval(1, 1)) for rule in rules))
    degrees = reference.midpoints(reference.firing(plain, rows.x)).T
    own = (rows.y == rule.then for rule in rules)
    return sum(
        int(fired @ each <= fired.sum() * each.mean())
        for fired, each in zip(degrees, own, strict=True)
    )


def outcome(learner: str, rows: Dataset, test: Dataset) -> Outcome:
    if learner in OURS:
        model, seconds = timed_training(rows, OURS[learner])
        labels = reference.predict(model, test.x)
        probabilities = reference.predict_proba(model, test.x)
        size = (
            model.rule_count,
            model.condition_count,
            model.vote_count,
            backward_rules(model, rows),
        )
    else:
        peer = PEERS[learner]
        fit = peer.fitted(rows)
        labels, probabilities = peer.labels(fit, test), peer.probabilities(fit, test)
        size, seconds = (peer.size(fit.estimator), np.nan, np.nan, np.nan), fit.seconds
    own = probabilities[np.arange(len(test.y)), test.y].clip(_LEAST_PROBABILITY)
    return Outcome(100 * np.mean(labels == test.y), -np.log(own).mean(), *size, seconds)


def mean(outcomes: list[Outcome]) -> Outcome:
    return Outcome(*np.mean(outcomes, axis=0).tolist())


def measure(learner: str, table: Table, folds: int = FOLDS) -> Outcome:
    """The means over the first `folds` folds."""
    with warnings.catch_warnings(action="ignore"):
        return mean([outcome(learner, *table.split(fold)) for fold in range(folds)])


def main() -> None:
    learners = [*OURS, *PEERS]
    quick = [name for name in learners if name != "EBM"]
    parser = arguments(__doc__)
    parser.add_argument("--learners", nargs="+", choices=learners, default=quick, metavar="NAME")
    parser.add_argument("--folds", type=int, default=FOLDS, help="how many of the five to run")
    parser.add_argument("--plot", type=Path, help="draw accuracy against size into this file")
    options = parser.parse_args()
    results: dict[str, list[Outcome]] = {name: [] for name in options.learners}

    def row(table: Table) -> list[object]:
        for name, each in results.items():
            each.append(measure(name, table, options.folds))
        return [table.name, *(each[-1].accuracy for each in results.values())]

    print_table(["Accuracy", *results], map(row, suite(options)))
    means = {name: mean(each) for name, each in results.items()}
    header = ["Mean", "Accuracy", "Log loss", "Rules or leaves", "Conditions", "Votes"]
    print_table(
        [*header, "Backward rules", "Fit, s"], ([name, *row] for name, row in means.items())
    )
    if options.plot:
        from benchmarks.pictures import accuracy_against_rules

        accuracy_against_rules({n: (m.rules, m.accuracy) for n, m in means.items()}, options.plot)


if __name__ == "__main__":
    main()
