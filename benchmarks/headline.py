"""The README's table: fuzzc beside its peers, in accuracy and in cost on a Cortex-M0+.

Accuracy and size are means over five folds. Instructions and flash are geometric means for the
models of fold 0, built with -O2, or with -Os for compact code. The accuracy of that very code on
fold 0 stands beside them.

A second table adds EBM, on the tables of two classes. At its defaults it takes some ten minutes for
one fold of those, and longer than that for a single fit of some tables with more classes.
"""

import warnings

import numpy as np

from benchmarks import accuracy
from benchmarks.cache import trained
from benchmarks.peer_programs import EBM, FORMS, peer_program
from benchmarks.programs import M0, Program, fuzzc_program
from benchmarks.tables import (
    FOLDS,
    Table,
    arguments,
    geometric_mean,
    of_two_classes,
    print_table,
    suite,
)

INTEGER, COMPACT = "fuzzc --integer", "fuzzc --integer --compact"


def program(form: str, table: Table) -> Program:
    training, test = table.split(0)
    if form in FORMS:
        return peer_program(form, training, test)
    ours = fuzzc_program(trained(training), test.x, integer=True, compact=form == COMPACT)
    return ours.for_size() if form == COMPACT else ours


def row(form: str, tables: list[Table], folds: int) -> list[object]:
    learner, costs, right = FORMS[form][0] if form in FORMS else "fuzzc", [], []
    for table in tables:
        y = table.split(0)[1].y
        costs.append(program(form, table).cost(M0, len(y)))
        right.append(100 * np.mean(costs[-1].returned == y))
    mean = accuracy.mean([accuracy.measure(learner, table, folds) for table in tables])
    instructions = geometric_mean(cost.mean for cost in costs)
    flash = geometric_mean(cost.flash for cost in costs)
    return [form, mean.accuracy, mean.rules, float(np.mean(right)), instructions, flash]


def print_forms(forms: list[str], tables: list[Table], folds: int) -> None:
    header = [f"{len(tables)} tables, {folds} of {FOLDS} folds", "Accuracy", "Rules or leaves"]
    header += ["Its C on fold 0", "Instructions", "Bytes of flash"]
    print_table(header, (row(form, tables, folds) for form in [INTEGER, COMPACT, *forms]))


def main() -> None:
    parser = arguments(__doc__)
    folds = "how many folds the second table has; 0 leaves it out"
    parser.add_argument("--ebm-folds", type=int, choices=range(FOLDS + 1), default=1, help=folds)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    tables = list(suite(options))
    print_forms([form for form in FORMS if form != EBM], tables, FOLDS)
    if options.ebm_folds and (pairs := of_two_classes(tables)):
        print_forms(list(FORMS), pairs, options.ebm_folds)


if __name__ == "__main__":
    main()
