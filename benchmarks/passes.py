"""What each of the compiler's passes buys, on models that the IVTURS authors' program trained.

The models are compiled with one pass more in each row of the first table, and run on a Cortex-M4F.
The second table sets the finished code beside the paper's inference written as a plain loop.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks import programs
from benchmarks.paper_loop import paper_loop
from benchmarks.programs import M4F
from benchmarks.tables import ROOT, geometric_mean, plain_arguments, print_table
from fuzzc.compiler.passes import PASSES
from fuzzc.data.ivturs_files import read_ivturs
from fuzzc.data.rows import read_rows
from fuzzc.model.types import Model

Imported = tuple[str, Model, NDArray]


def imported(folder: Path) -> Iterator[Imported]:
    """Each model's name, the model, and its test rows."""
    for path in sorted(folder.glob("*/rulebase.txt")):
        model, _ = read_ivturs(path.with_name("database.txt"), path, path.with_name("train.dat"))
        yield path.parent.name, model, read_rows(model, path.with_name("test.dat"))


def pass_by_pass(models: list[Imported]) -> None:
    names = ["No pass", *(run.__name__ for run in PASSES)]
    instructions, labels = [], []

    def row(count: int) -> list:
        costs = [
            programs.fuzzc_program(model, x, passes=PASSES[:count]).cost(M4F)
            for _, model, x in models
        ]
        instructions.append(geometric_mean(cost.mean for cost in costs))
        labels.append(np.concatenate([cost.returned for cost in costs]))
        gains = instructions[-2:][0] / instructions[-1], instructions[0] / instructions[-1]
        flash = geometric_mean(cost.flash for cost in costs)
        return [names[count], instructions[-1], *gains, flash, int((labels[-1] != labels[0]).sum())]

    header = ["Passes up to", "Instructions", "Gain", "Gain in all", "Bytes", "Labels changed"]
    print_table(header, map(row, range(len(names))))


def beside_the_loop(models: list[Imported]) -> None:
    rows = []
    for name, model, x in models:
        ours, loop = (write(model, x).cost(M4F) for write in (programs.fuzzc_program, paper_loop))
        if not np.mean(ours.returned == loop.returned) > 0.95:
            raise AssertionError(f"{name}: the two programs do not compute the same model")
        rows.append([name, loop.mean, loop.flash, ours.mean, ours.flash, loop.mean / ours.mean])
    means = [geometric_mean(column) for column in list(zip(*rows, strict=True))[1:]]
    header = ["Model", "The paper's loop: instructions", "Bytes"]
    header += ["fuzzc: instructions", "Bytes", "Times fewer instructions"]
    print_table(header, [*rows, ["Geometric mean", *means]])


def main() -> None:
    parser = plain_arguments(__doc__)
    runs = "a folder of that program's runs, each with its two outputs, train.dat and test.dat"
    parser.add_argument("--golden", type=Path, default=ROOT / "tests" / "golden", help=runs)
    models = list(imported(parser.parse_args().golden))
    pass_by_pass(models)
    beside_the_loop(models)


if __name__ == "__main__":
    main()
