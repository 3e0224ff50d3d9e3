"""Batch throughput of generated C on this machine, beside emlearn's and m2cgen's forests.

Every program is built with the same compiler and flags and labels the same rows of fold 0.
"""

import shlex
from collections.abc import Iterator
from dataclasses import replace

import m2cgen
import numpy as np
from cffi import FFI

from benchmarks import programs
from benchmarks.cache import trained
from benchmarks.peer_programs import peer_program
from benchmarks.peers import PEERS
from benchmarks.programs import Program
from benchmarks.tables import Table, arguments, geometric_mean, one_hot, print_table, suite, timed
from fuzzc.model.dataset import Dataset
from fuzzc.verification.c.host import find_compiler
from fuzzc.verification.tools import run_tool, scratch_folder

_ROWS = 100_000
_TYPES = {"float32": "float", "float64": "double", "int16": "int16_t"}
_BATCH = """
#include <stddef.h>
void batch(const {kind} *x, size_t rows, int *labels)
{{
    for (size_t i = 0; i < rows; i++) labels[i] = classify(x + i * {width});
}}
"""
_LARGEST_SCORE = """
static int classify(const double *x)
{{
    double scores[{count}];
    static const int classes[] = {{{classes}}};
    int best = 0;
    score((double *)x, scores);
    for (int c = 1; c < {count}; c++) if (scores[c] > scores[best]) best = c;
    return classes[best];
}}
"""


def m2cgen_forest(trees: int, training: Dataset, test: Dataset) -> Program:
    fitted, present, _ = PEERS[f"forest of {trees}"].fitted(training)
    classes = ", ".join(map(str, present))
    text = m2cgen.export_to_c(fitted)
    text += _LARGEST_SCORE.format(count=len(fitted.classes_), classes=classes)
    return Program({"model.c": text}, "classify", one_hot(test).astype(np.float64))


def batched(program: Program) -> Program:
    """fuzzc has a batch function; a peer gets a loop in the same file, where it can be inlined."""
    if program.entry != "classify":
        return replace(program, entry=program.entry.replace("predict", "predict_batch"))
    loop = _BATCH.format(kind=_TYPES[program.rows.dtype.name], width=program.rows.shape[1])
    return replace(program, files={"model.c": program.files["model.c"] + loop}, entry="batch")


def contenders(table: Table) -> Iterator[tuple[str, Program]]:
    training, test = table.split(0)
    model = trained(training)
    yield "fuzzc, float", programs.fuzzc_program(model, test.x)
    yield "fuzzc, integer", programs.fuzzc_program(model, test.x, integer=True)
    for trees in (10, 100):
        yield f"emlearn, forest of {trees}", peer_program(f"forest of {trees}", training, test)
        yield f"m2cgen, forest of {trees}", m2cgen_forest(trees, training, test)


def run(program: Program, y: np.ndarray, cflags: list[str]) -> tuple[float, float]:
    """Nanoseconds a row, and accuracy. Rows are drawn at random, so no order can be learned."""
    drawn = np.random.default_rng(0).integers(len(y), size=_ROWS)
    x, labels, ffi = program.rows[drawn], np.empty(_ROWS, np.intc), FFI()
    ffi.cdef(f"void {program.entry}(const void *, size_t, void *);")
    with scratch_folder() as folder:
        flags = [*cflags, *program.cflags, "-fPIC", "-fno-semantic-interposition", "-shared"]
        run_tool([*find_compiler(), *flags, program.write(folder), "-o", folder / "model.so"])
        library = ffi.dlopen(str(folder / "model.so"))
    batch = getattr(library, program.entry)
    _, seconds = timed(lambda: batch(ffi.from_buffer(x), _ROWS, ffi.from_buffer(labels)), 3)
    return 1e9 * seconds / _ROWS, 100 * float(np.mean(labels == y[drawn]))


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--cflags", default="-O2", type=shlex.split)
    options = parser.parse_args()
    results: dict[str, list[tuple[float, float]]] = {}
    for table in suite(options):
        for name, program in contenders(table):
            result = run(batched(program), table.split(0)[1].y, options.cflags)
            results.setdefault(name, []).append(result)
    times = {name: geometric_mean(time for time, _ in each) for name, each in results.items()}
    print_table(
        ["Program", "Accuracy", "ns a row", "Times fuzzc's float"],
        (
            [name, float(np.mean(results[name], axis=0)[1]), time, time / times["fuzzc, float"]]
            for name, time in times.items()
        ),
    )


if __name__ == "__main__":
    main()
