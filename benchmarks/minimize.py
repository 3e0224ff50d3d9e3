"""RRC on decision tables beside rule learners, and on the rule bases that IVTURS learns.

The decision tables are the ARFF files that --tables names, such as the RRC paper's two, UCI's
mushroom and Ljubljana breast cancer. Every method is scored on the rows that it was given, since
the aim is to keep each row's decision. The rule bases are scored on held-out rows.
"""

import re
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.cache import trained
from benchmarks.tables import FOLDS, Table, arguments, print_table, suite, timed
from fuzzc import api
from fuzzc.data.raw import read_cells
from fuzzc.evaluation.scores import scored
from fuzzc.training.rows import distinct_rows
from fuzzc.training.rrc.guarded import minimize_model
from fuzzc.training.settings import Settings

Row = list[Any]


def with_rrc(path: Path) -> Row:
    result, seconds = timed(lambda: api.minimize(path))
    after = result.after
    return ["fuzzc minimize", after.rules, after.conditions, 100 * after.accuracy, seconds]


def with_ripper(path: Path) -> Row:
    """Rules for the rarer class, as RIPPER is meant to be run."""
    from wittgenstein import RIPPER

    cells = read_cells(path)
    x = pd.DataFrame(cells.columns, dtype=object)
    labels = x.pop(cells.target)
    y = (labels == labels.value_counts().idxmin()).to_numpy()
    peer = RIPPER(random_state=0)
    _, seconds = timed(lambda: peer.fit(x, y, pos_class=True))
    size = len(peer.ruleset_.rules), peer.ruleset_.count_conds()
    return ["RIPPER (wittgenstein)", *size, 100 * np.mean(peer.predict(x) == y), seconds]


def with_weka(path: Path, jar: Path, learner: str) -> Row:
    """Seconds include starting Java."""
    command = ["java", "-cp", jar, f"weka.classifiers.rules.{learner}", "-t", path, "-no-cv"]
    output, seconds = timed(lambda: subprocess.check_output(command, text=True))
    listing, summary = output.split("Number of Rules")
    rules = int(re.findall(r"\d+", summary)[0]) - 1  # Weka counts the default
    accuracy = float(re.findall(r"Correctly Classified Instances +\S+ +(\S+)", summary)[0])
    return [f"{learner} (Weka)", rules, listing.count(" = "), accuracy, seconds]


def decision_tables(paths: list[Path], weka: Path | None) -> Iterator[Row]:
    methods = [with_rrc, with_ripper]
    methods += [partial(with_weka, jar=weka, learner=name) for name in ("JRip", "PART") if weka]
    for path in paths:
        yield from ([path.stem, *method(path)] for method in methods)


def rule_bases(table: Table) -> list[float]:
    """Means over the folds: accuracy, rules and conditions, each before and after; seconds."""
    results = []
    for fold in range(FOLDS):
        rows, test = table.split(fold)
        model = trained(rows, Settings(refine=False, minimize=False))
        smaller, seconds = timed(partial(minimize_model, model, distinct_rows(rows)))
        sizes = [
            (100 * scored(m, test).accuracy, m.rule_count, m.condition_count)
            for m in (model, smaller)
        ]
        results.append([*np.transpose(sizes).ravel(), seconds])
    return np.mean(results, axis=0).tolist()


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--tables", type=Path, nargs="+", default=[], metavar="ARFF")
    parser.add_argument("--weka", type=Path, metavar="JAR", help="Weka's jar, for PART and JRip")
    options = parser.parse_args()
    if options.tables:
        header = ["Table", "Method", "Rules, without the default", "Conditions", "Rows right, %"]
        print_table([*header, "Seconds"], decision_tables(options.tables, options.weka))
    results = {table.name: rule_bases(table) for table in suite(options)}
    mean = results["mean"] = np.mean(list(results.values()), axis=0).tolist()
    print_table(
        ["Table", "Accuracy", "after", "Rules", "after", "Conditions", "after", "Seconds"],
        ([name, *row] for name, row in results.items()),
    )
    print(f"{1 - mean[5] / mean[4]:.1%} fewer conditions, {mean[1] - mean[0]:+.2f} points")


if __name__ == "__main__":
    main()
