"""What each form of generated C costs, as geometric means over fold 0 of each table.

Instructions and flash are those of one function linked alone. `classify` gives the class, the
margin and the status, without the probability. Lines are those of the table named wine.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from benchmarks import programs
from benchmarks.cache import trained
from benchmarks.programs import Program
from benchmarks.tables import arguments, geometric_mean, print_table, suite
from fuzzc.compiler import c
from fuzzc.compiler.passes import make_plan
from fuzzc.model import reference
from fuzzc.verification import chips
from fuzzc.verification.tools import scratch_folder

FORMS = {
    "Float, M4F, -O2": ("cortex-m4f", {}, "-O2"),
    "Integer, M0+, -O2": ("cortex-m0", {"integer": True}, "-O2"),
    "Compact, M0+, -Os": ("cortex-m0", {"integer": True, "compact": True}, "-Os"),
}
_CALLER = """#include "model.h"
int classify(const {0} *x) {{ {1} m; int s; return model_classify{2}(x, 0, &m, &s); }}
int idle(const {0} *x, void *p, {1} *m, int *s);
int caller_alone(const {0} *x) {{ {1} m; int s; return idle(x, 0, &m, &s); }}
"""
_IDLE = "void idle(void) {}"  # one instruction


def costs(program: Program, chip: str, level: str, timed: NDArray) -> tuple[list[float], NDArray]:
    """The figures on the `timed` rows, and every row's label. classify's caller is not counted."""
    integer = program.rows.dtype == np.int16
    types = ("int16_t", "int32_t", "_i16") if integer else ("float", "float", "")
    files = program.files | {"caller.c": _CALLER.format(*types), "idle.c": _IDLE}
    with scratch_folder() as folder:
        replace(program, files=files).write(folder)
        sources = [folder / name for name in files if name.endswith(".c")]
        build = chips.cross_compile(chips.find_chip(chip), sources, folder, [level], ())

        def run(entry: str, rows: NDArray) -> chips.Cost:
            linked = chips.link(build, entry)
            return chips.cost_of(linked, chips.call(linked, rows, 0, entry))

        predict, rows = run(program.entry, program.rows), program.rows[timed]
        classify = run("classify", rows).mean - run("caller_alone", rows[:1]).mean + 1
    mean = float(predict.steps[timed].mean())
    return [mean, predict.flash, classify, classify / mean], predict.returned


def main() -> None:
    results: dict[str, list[list[float]]] = defaultdict(list)
    for table in suite(arguments(__doc__).parse_args()):
        model, tested = trained(table.split(0)[0]), np.flatnonzero(table.folds == 0)
        timed = tested[programs.evenly(len(tested), programs.TIMED_ROWS)]
        for name, (chip, options, level) in FORMS.items():
            program = programs.fuzzc_program(model, table.data.x, **options)
            figures, labels = costs(program, chip, level, timed)
            kept = 100 * np.mean(labels == reference.predict(model, table.data.x))
            results[name].append([*figures, kept])
        if table.name == "wine":
            forms = (c.Options("wine", True, only=only) for only in (None, ("predict",)))
            lines = [c.generate(make_plan(model), form).source.count("\n") for form in forms]
            print("Lines of integer C for wine: {} in all, {} with --only predict\n".format(*lines))
    summary = {n: list(map(geometric_mean, zip(*rows, strict=True))) for n, rows in results.items()}
    header = ["Form", "predict: instructions", "Bytes", "classify: instructions", "Times predict's"]
    print_table(
        [*header, "Labels kept, %"],
        ([name, *means[:-1], f"{means[-1]:.3f}"] for name, means in summary.items()),
    )


if __name__ == "__main__":
    main()
