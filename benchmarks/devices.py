"""Instructions, flash and accuracy on two emulated chips, beside the peers, on fold 0.

Builds use -O2, unless a row says -Os, and --gc-sections. Flash includes library routines. Each
program is run on every test row, and the means of instructions and flash are geometric.
"""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from benchmarks import programs
from benchmarks.cache import trained
from benchmarks.peer_programs import EBM, FORMS, peer_program
from benchmarks.programs import M0, M4F, Program
from benchmarks.tables import Table, arguments, geometric_mean, print_table, suite
from fuzzc.model import reference
from fuzzc.model.types import Model

CHIPS = (M4F, M0)
FLOAT, INTEGER, FOREST = "fuzzc, float", "fuzzc, integer", "forest of 100"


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
        yield f"{name}, -Os", program.for_size()
    for form in FORMS:
        if form != EBM:  # it is slow to fit, and `headline` measures it
            yield form, peer_program(form, training, test)


def measure(program: Program, y: np.ndarray) -> Result:
    costs = [program.cost(chip, len(y)) for chip in CHIPS]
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
        model = trained(training)
        for name, program in contenders(model, table):
            results[name].append(measure(program, test.y))
        x = table.data.x
        labels = programs.fuzzc_program(model, x, integer=True).cost(M0, len(x)).returned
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


def main() -> None:
    warnings.simplefilter("ignore")
    default_models(suite(arguments(__doc__).parse_args()))


if __name__ == "__main__":
    main()
