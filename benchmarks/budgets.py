"""Accuracy within 512 B, 1, 2 and 4 KB of flash on a Cortex-M0+, beside the peers that fit.

fuzzc is trained with --max-flash and compiled with --compact. Each peer takes the size that
benchmarks/peer_budgets.py finds best. Every program is built with -Os, linked alone, and run on the
test rows of fold 0 in an emulator. The picture adds the peers that have no budget, and a panel
of the tables of two classes, on which EBM is quick enough to fit at its defaults.
"""

import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import pictures
from benchmarks.cache import trained
from benchmarks.peer_budgets import BUDGETS, SIZED_PEERS, peer_accuracies
from benchmarks.peer_programs import EBM, peer_program
from benchmarks.programs import M0, fuzzc_program
from benchmarks.tables import (
    Table,
    arguments,
    geometric_mean,
    of_two_classes,
    print_table,
    read_table,
    table_paths,
)
from fuzzc.compiler.flash import compact_flash
from fuzzc.model.dataset import Dataset

UNBUDGETED = ("forest of 10", "forest of 100", "network, float")


def our_accuracies(training: Dataset, test: Dataset) -> list[float]:
    """From the largest budget down, since a model that fits a smaller one need not be retrained."""
    model, found = trained(training), []
    for budget in reversed(BUDGETS):
        if compact_flash(model) > budget:
            model = trained(training, max_flash=budget)
        program = fuzzc_program(model, test.x, integer=True, compact=True)
        cost = program.for_size().cost(M0, len(test.y))
        if cost.flash > budget:
            raise AssertionError(f"{cost.flash} bytes do not fit in {budget}")
        found.append(100 * float(np.mean(cost.returned == test.y)))
    return found[::-1]


def within_budgets(tables: list[Table], names: list[str]) -> dict[str, list[float]]:
    """Prints each table's accuracies, and gives their means."""
    results: dict[str, list[list[float]]] = {name: [] for name in names}

    def rows() -> Iterator[list[Any]]:
        for table in tables:
            for name, each in results.items():
                split = table.split(0)
                each.append(
                    our_accuracies(*split) if name == "fuzzc" else peer_accuracies(name, *split)
                )
                yield [table.name, name, *each[-1]]

    print_table(["Table", "Program", *(f"{budget:,} B" for budget in BUDGETS)], rows())
    return {name: np.mean(each, axis=0).tolist() for name, each in results.items()}


def without_budget(tables: list[Table], form: str) -> tuple[float, float]:
    """The geometric mean of a peer's flash, and the mean accuracy of its code."""
    flash, right = [], []
    for training, test in (table.split(0) for table in tables):
        cost = peer_program(form, training, test).cost(M0, len(test.y))
        flash.append(cost.flash)
        right.append(np.mean(cost.returned == test.y))
    return geometric_mean(flash), 100 * float(np.mean(right))


def panel(tables: list[Table], names: list[str], forms: Sequence[str]) -> pictures.Panel:
    classes = sorted({len(table.data.classes) for table in tables})
    span = " to ".join(map(str, sorted({classes[0], classes[-1]})))
    title, means = f"{len(tables)} tables of {span} classes", within_budgets(tables, names)
    print_table(
        [title, *(f"{budget:,} B" for budget in BUDGETS)], ([n, *m] for n, m in means.items())
    )
    points = {form: without_budget(tables, form) for form in forms}
    if points:
        print_table(["No budget", "Bytes", "Accuracy"], ([f, *p] for f, p in points.items()))
    return pictures.Panel(title, means, points)


def main() -> None:
    names = ["fuzzc", *SIZED_PEERS]
    parser = arguments(__doc__)
    parser.add_argument("--programs", nargs="+", choices=names, default=names, metavar="NAME")
    parser.add_argument("--plot", type=Path, help="draw accuracy against flash, a panel a suite")
    parser.add_argument("--without", nargs="+", default=[], metavar="TABLE", help="all but these")
    parser.add_argument("--no-ebm", action="store_true", help="leave EBM, which is slow, out")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    paths, panels = [path for path in table_paths(options) if path.stem not in options.without], []
    for suite in dict.fromkeys(path.parent.name for path in paths):
        tables = [read_table(path) for path in paths if path.parent.name == suite]
        panels.append(panel(tables, options.programs, UNBUDGETED if options.plot else ()))
        if options.plot and not options.no_ebm and (pairs := of_two_classes(tables)):
            panels.append(panel(pairs, options.programs, (*UNBUDGETED, EBM)))
    if options.plot:
        pictures.accuracy_against_flash(BUDGETS, panels, options.plot)


if __name__ == "__main__":
    main()
