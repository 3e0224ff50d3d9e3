"""Alarms and steerable rules, on the tables of two classes. The rarer class is the alarm.

rates     false alarms on held-out rows, against the rate asked for and the stated interval
ranking   AUC and average precision, beside an explainable boosting machine (EBM)
monotone  the AUC that true constraints cost, and steps that break them on held-out rows
retrain   the rules that training from an old model keeps, given a fifth more rows
seeds     the rules that two seeds share, and two folds, by features, directions and class

The suite `named` holds tables as they were published, which fuzzc reads itself: ai4i2020, and if
they are put beside it, IBM's Telco churn sample and seaborn's titanic.
"""

import argparse
import itertools
import logging
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

import fuzzc
from benchmarks.cache import trained
from benchmarks.peers import PEERS, ebm
from benchmarks.tables import (
    FOLDS,
    Table,
    arguments,
    print_table,
    read_table,
    stratified_folds,
    table_paths,
)
from fuzzc.evaluation.recurrence import outlines
from fuzzc.model import monotone, reference
from fuzzc.model.dataset import Dataset
from fuzzc.model.types import Model
from fuzzc.training.decision.tune import deciding
from fuzzc.training.settings import Settings

NAMED = {"ai4i2020": "Machine failure", "telco": "Churn", "titanic": "survived"}
# What is known of each field, for the rarer class: the columns that raise it, and that lower it.
TRUE_CONSTRAINTS = {
    "named/ai4i2020": (["Tool wear [min]", "Air temperature [K]"], []),
    "named/telco": ([], ["tenure"]),
    "named/titanic": ([], ["pclass"]),
    "keel27/haberman": (["Positive"], []),
    "keel27/pima": (["Plas", "Mass", "Pedi"], []),
    "keel27/saheart": (["Sbp", "Tobacco", "Ldl", "Age"], []),
    "keel27/wisconsin": (["ClumpThickness", "CellSize", "CellShape", "BareNuclei"], []),
}


def tables(options: argparse.Namespace) -> Iterator[Table]:
    for path in table_paths(options):
        name = f"{path.parent.name}/{path.stem}"
        if path.parent.name != "named":
            if len((table := read_table(path)).data.classes) == 2:
                yield replace(table, name=name)
        elif path.stem in NAMED:
            data = fuzzc.read_table(path, fuzzc.Columns(target=NAMED[path.stem])).data
            yield Table(name, data, stratified_folds(data.y))


def rare(data: Dataset) -> int:
    return int(data.class_totals.argmin())


def quality(test: Dataset, alarm: int, probabilities: np.ndarray) -> tuple[float, float]:
    truth = test.y == alarm
    return roc_auc_score(truth, probabilities[:, alarm]), average_precision_score(
        truth, probabilities[:, alarm]
    )


def mean_quality(table: Table, predict: Callable[[Dataset, Dataset], np.ndarray]) -> list[float]:
    splits = map(table.split, range(FOLDS))
    found = [quality(test, rare(table.data), predict(own, test)) for own, test in splits]
    return np.mean(found, axis=0).tolist()


def with_means(rows: Iterator[list]) -> Iterator[list]:
    kept = []
    for row in rows:
        kept.append(row[1:])
        yield row
    yield ["mean", *np.mean(kept, axis=0).tolist()]


def rates(options: argparse.Namespace) -> None:
    def without_goal(data, settings, progress):
        return trained(data, replace(settings, alarm=None, false_alarms=None))

    def rows():
        inside = {0.01: [], 0.05: []}
        for table, asked in itertools.product(tables(options), inside):
            alarm, found = rare(table.data), []
            settings = Settings(alarm=table.data.classes[alarm], false_alarms=asked)
            for own, test in map(table.split, range(FOLDS)):
                try:
                    model = deciding(without_goal)(own, settings)
                except fuzzc.FuzzcError:
                    continue
                stated = model.decision.tuning.expected.false_alarms
                raised = reference.predict(model, test.x) == alarm
                seen = raised[test.y != alarm].mean()
                inside[asked].append(stated.interval[0] <= seen <= stated.interval[1])
                found.append([stated.rate, *stated.interval, seen, raised[test.y == alarm].mean()])
            if found:
                count = f"{sum(inside[asked][-len(found) :])} of {len(found)}"
                yield [table.name, asked, *np.mean(found, axis=0).tolist(), count]
            else:
                yield [table.name, asked, "refused", *[""] * 5]
        for asked, flags in inside.items():
            yield ["all", asked, *[""] * 5, f"{sum(flags)} of {len(flags)}"]

    print_table(["table", "asked", "expected", "from", "to", "seen", "recall", "inside"], rows())


def ranking(options: argparse.Namespace) -> None:
    def ours(own, test):
        sizes.append((model := trained(own, Settings())).rule_count)
        return reference.predict_proba(model, test.x)

    def theirs(own, test):
        peer, bags = PEERS["EBM"], options.ebm_bags
        if bags:
            peer = peer._replace(make=lambda rows: ebm(rows).set_params(outer_bags=bags))
        return peer.probabilities(peer.fitted(own), test)

    def rows():
        for table in tables(options):
            peer = [] if options.no_ebm else mean_quality(table, theirs)
            yield [table.name, *mean_quality(table, ours), float(np.mean(sizes[-FOLDS:])), *peer]

    sizes: list[int] = []
    peer = [] if options.no_ebm else ["EBM's AUC", "EBM's average precision"]
    print_table(["table", "AUC", "average precision", "rules", *peer], with_means(rows()))


def wrong_steps(model: Model, test: Dataset) -> int:
    count = 0
    for feature, then, direction in monotone.constraints(model.features):
        steps = np.unique(test.x[:, feature][~np.isnan(test.x[:, feature])])
        x = np.repeat(test.x[:200, None], len(steps), axis=1)
        x[:, :, feature] = steps
        probabilities = reference.predict_proba(model, x.reshape(-1, x.shape[2]))[:, then]
        count += int((direction * np.diff(probabilities.reshape(x.shape[:2])) < -1e-12).sum())
    return count


def constraints(options: argparse.Namespace) -> None:
    def row(table: Table) -> list:
        label = table.data.classes[rare(table.data)]
        up, down = (dict.fromkeys(names, label) for names in TRUE_CONSTRAINTS[table.name])
        free, bound, steps = [], [], 0
        for own, test in map(table.split, range(FOLDS)):
            for found, settings in (
                (free, Settings()),
                (bound, Settings(increasing=up, decreasing=down)),
            ):
                model = trained(own, settings)
                probabilities = reference.predict_proba(model, test.x)
                found.append(quality(test, rare(table.data), probabilities)[0])
            assert len(monotone.constraints(model.features)) == len(up) + len(down)
            steps += wrong_steps(model, test)
        return [table.name, np.mean(free), np.mean(bound), np.mean(free) - np.mean(bound), steps]

    rows = (row(table) for table in tables(options) if table.name in TRUE_CONSTRAINTS)
    print_table(["table", "free AUC", "monotone AUC", "lost", "wrong steps"], with_means(rows))


def shared(first: Model, second: Model) -> float:
    """The share of the first model's rules that the second has too."""
    own = set(outlines(first))
    return len(own & set(outlines(second))) / len(own) if own else float(not outlines(second))


def retrain(options: argparse.Namespace) -> None:
    def row(table: Table) -> list:
        found = []
        for own, test in map(table.split, range(options.repeats)):
            old = trained(
                own.take(np.random.default_rng(0).permutation(len(own.y)) % 6 > 0), Settings()
            )
            models = trained(own, Settings(start=old)), trained(own, Settings())
            probabilities = (reference.predict_proba(model, test.x) for model in models)
            found.append(
                [shared(old, model) for model in models]
                + [quality(test, rare(table.data), each)[0] for each in probabilities]
            )
        return [table.name, *np.mean(found, axis=0).tolist()]

    header = ["table", "kept by --from", "kept afresh", "AUC by --from", "AUC afresh"]
    print_table(header, with_means(map(row, tables(options))))


def seeds(options: argparse.Namespace) -> None:
    def in_common(models: list[Model]) -> float:
        return float(np.mean([shared(*pair) for pair in itertools.permutations(models, 2)]))

    def row(table: Table) -> list:
        parts = [table.split(fold)[0] for fold in range(FOLDS)]
        by_seed = [trained(parts[0], Settings(seed=seed)) for seed in range(1 + options.repeats)]
        by_fold = [trained(part, Settings()) for part in parts]
        return [table.name, in_common(by_seed), in_common(by_fold)]

    header = ["table", "shared by two seeds", "by two folds"]
    print_table(header, with_means(map(row, tables(options))))


def main() -> None:
    studies = {"rates": rates, "ranking": ranking, "monotone": constraints}
    studies |= {"retrain": retrain, "seeds": seeds}
    parser = arguments(__doc__, suites=("named", "keel27", "large"))
    parser.add_argument("studies", nargs="+", choices=studies)
    parser.add_argument("--repeats", type=int, default=2, help="folds to retrain; further seeds")
    parser.add_argument("--no-ebm", action="store_true")
    parser.add_argument("--ebm-bags", type=int, help="fewer than its 14 are quicker, and worse")
    options = parser.parse_args()
    logging.getLogger("fuzzc").setLevel(logging.ERROR)
    for name in options.studies:
        studies[name](options)


if __name__ == "__main__":
    main()
