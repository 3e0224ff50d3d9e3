"""Instructions, flash and accuracy on emulated chips, beside emlearn, on fold 0 of each table.

Builds use -O2, unless a row says -Os, and --gc-sections; flash includes library routines.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from benchmarks import programs
from benchmarks.paper_loop import paper_loop
from benchmarks.programs import Program
from benchmarks.tables import Table, arguments, geometric_mean, print_table, suite
from fuzzc.model import reference
from fuzzc.model.types import Model
from fuzzc.training.pipeline import train
from fuzzc.training.settings import Settings

CHIPS = ("cortex-m4f", "cortex-m0")
FLOAT, INTEGER, FOREST = "fuzzc, float", "fuzzc, integer", "emlearn, forest of 100"
SMALL = "-Os"


class Result(NamedTuple):
    """Instructions and bytes are in the order of `CHIPS`."""

    accuracy: float
    instructions: list[float]
    flash: list[int]


def contenders(model: Model, table: Table) -> Iterator[tuple[str, Program]]:
    training, test = table.split(0)
    for name in (FLOAT, INTEGER):
        program = programs.fuzzc_program(model, test.x, integer=name == INTEGER)
        yield name, program
        yield f"{name}, {SMALL}", replace(program, cflags=(SMALL,))
    yield "emlearn, tree", programs.emlearn_trees(1, training, test)
    yield "emlearn, forest of 10", programs.emlearn_trees(10, training, test)
    yield FOREST, programs.emlearn_trees(100, training, test)
    yield "emlearn, network", programs.emlearn_network(training, test)


def measure(program: Program, y: np.ndarray) -> Result:
    """Accuracy is that of the code on the first chip, on every test row."""
    costs = [program.cost(CHIPS[0], len(y)), *(program.cost(chip) for chip in CHIPS[1:])]
    accuracy = 100 * float(np.mean(costs[0].returned == y))
    return Result(accuracy, [cost.mean for cost in costs], [cost.flash for cost in costs])


def summary(results: list[Result]) -> Result:
    instructions, flash = (
        [geometric_mean(column) for column in zip(*rows, strict=True)]
        for rows in ([r.instructions for r in results], [r.flash for r in results])
    )
    return Result(float(np.mean([r.accuracy for r in results])), instructions, flash)


def costs(result: Result) -> list[float]:
    return [n for pair in zip(result.instructions, result.flash, strict=True) for n in pair]


def default_models(tables: Iterator[Table]) -> None:
    results: dict[str, list[Result]] = defaultdict(list)
    agreement = []

    def row(table: Table) -> list:
        training, test = table.split(0)
        model = train(training, Settings())
        for name, program in contenders(model, table):
            results[name].append(measure(program, test.y))
        x = table.data.x
        labels = programs.fuzzc_program(model, x, integer=True).cost(CHIPS[1], len(x)).returned
        agreement.append(100 * float(np.mean(labels == reference.predict(model, x))))
        ours = costs(results[FLOAT][-1])[:2] + costs(results[INTEGER][-1])[2:]
        return [table.name, model.rule_count, model.condition_count, *ours, agreement[-1]]

    header = ["Table", "Rules", "Conditions", "Float, M4F: instructions", "Bytes"]
    header += ["Integer, M0+: instructions", "Bytes", "Integer labels equal, %"]
    print_table(header, map(row, tables))
    means = {name: summary(each) for name, each in results.items()}
    print_table(
        ["Means", "Accuracy", "M4F instructions", "M4F bytes", "M0+ instructions", "M0+ bytes"],
        ([name, mean.accuracy, *costs(mean)] for name, mean in means.items()),
    )
    ratios = {name: np.divide(costs(means[FOREST]), costs(means[name])) for name in means}
    print_table(
        ["Against the forest of 100", "Times fewer instructions", "Times less flash"],
        [[f"{name}, M4F", *ratios[name][:2]] for name in ratios if name.startswith(FLOAT)]
        + [[f"{name}, M0+", *ratios[name][2:]] for name in ratios if name.startswith(INTEGER)],
    )
    print(f"Integer labels equal the reference's on {np.mean(agreement):.3f}% of a table's rows.\n")


def golden_models(models: Iterator[tuple[str, Model, np.ndarray]]) -> None:
    rows = []
    for name, model, x in models:
        ours, loop = (p(model, x).cost(CHIPS[0]) for p in (programs.fuzzc_program, paper_loop))
        if not np.mean(ours.returned == loop.returned) > 0.95:
            raise AssertionError(f"{name}: the two programs do not compute the same model")
        rows.append([name, loop.mean, loop.flash, ours.mean, ours.flash, loop.mean / ours.mean])
    if rows:
        means = [geometric_mean(column) for column in list(zip(*rows, strict=True))[1:]]
        header = ["Golden model, M4F", "The paper's loop: instructions", "Bytes"]
        header += ["fuzzc: instructions", "Bytes", "Times fewer instructions"]
        print_table(header, [*rows, ["Geometric mean", *means]])


def main() -> None:
    options = arguments(__doc__).parse_args()
    default_models(suite(options))
    golden_models(programs.golden_models(options.data.parent / "golden", options.only))


if __name__ == "__main__":
    main()
