"""The README's table: fuzzc beside its peers, in accuracy and in cost on a Cortex-M0+.

Accuracy and size are means over five folds. Instructions and flash are geometric means for the
models of fold 0, built with -O2, or with -Os for compact code. The accuracy of that very code on
fold 0 stands beside them. EBM takes hours for five folds, so by default it has only that one.
"""

import warnings

import numpy as np

from benchmarks import accuracy
from benchmarks.cache import trained
from benchmarks.peer_programs import FORMS, peer_program
from benchmarks.programs import M0, Program, fuzzc_program
from benchmarks.tables import FOLDS, Table, arguments, geometric_mean, print_table, suite

INTEGER, COMPACT = "fuzzc --integer", "fuzzc --integer --compact"


def program(form: str, table: Table) -> Program:
    training, test = table.split(0)
    if form in FORMS:
        return peer_program(form, training, test)
    ours = fuzzc_program(trained(training), test.x, integer=True, compact=form == COMPACT)
    return ours.for_size() if form == COMPACT else ours


def row(form: str, learner: str | None, tables: list[Table]) -> list[object]:
    costs, right, folded = [], [], [np.nan, np.nan]
    for table in tables:
        y = table.split(0)[1].y
        costs.append(program(form, table).cost(M0, len(y)))
        right.append(np.mean(costs[-1].returned == y))
    if learner:
        mean = accuracy.mean([accuracy.measure(learner, table) for table in tables])
        folded = [mean.accuracy, mean.rules]
    instructions, flash = (
        geometric_mean(c.mean for c in costs),
        geometric_mean(c.flash for c in costs),
    )
    return [form, *folded, 100 * float(np.mean(right)), instructions, flash]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--ebm-folds", type=int, choices=(0, 1, FOLDS), default=1)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    learners = {INTEGER: "fuzzc", COMPACT: "fuzzc"} | {form: FORMS[form][0] for form in FORMS}
    del learners["EBM, int16"]
    if options.ebm_folds:
        learners["EBM, int16"] = "EBM" if options.ebm_folds == FOLDS else None
    tables = list(suite(options))
    header = [
        "",
        "Accuracy",
        "Rules or leaves",
        "Its C on fold 0",
        "Instructions",
        "Bytes of flash",
    ]
    print_table(header, (row(form, learner, tables) for form, learner in learners.items()))


if __name__ == "__main__":
    main()
