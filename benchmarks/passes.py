"""What each pass buys in generated C: the golden models on a Cortex-M4F, a pass more each row.

The paper, timing its whole method, found 1.95x for the fold, then 4.02x for the do-not-care and
compatibility checks. Here even the first row takes no power of a degree that is 0 or 1.
"""

import numpy as np

from benchmarks import programs
from benchmarks.tables import arguments, geometric_mean, print_table
from fuzzc.compiler.passes import PASSES


def main() -> None:
    options = arguments(__doc__).parse_args()
    models = list(programs.golden_models(options.data.parent / "golden", options.only))
    names = ["No pass", *(run.__name__ for run in PASSES)]
    instructions, labels = [], []

    def row(count: int) -> list:
        costs = [
            programs.fuzzc_program(model, x, passes=PASSES[:count]).cost("cortex-m4f")
            for _, model, x in models
        ]
        instructions.append(geometric_mean(cost.mean for cost in costs))
        labels.append(np.concatenate([cost.returned for cost in costs]))
        gains = instructions[-2:][0] / instructions[-1], instructions[0] / instructions[-1]
        flash = geometric_mean(cost.flash for cost in costs)
        return [names[count], instructions[-1], *gains, flash, int((labels[-1] != labels[0]).sum())]

    header = ["Passes up to", "Instructions", "Gain", "Gain in all", "Bytes", "Labels changed"]
    print_table(header, map(row, range(len(names))))


if __name__ == "__main__":
    main()
