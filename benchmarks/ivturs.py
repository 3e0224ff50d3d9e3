"""IVTURS beside its authors' Java program, on fold 0 with the same settings, on one core.

The jar runs only as a process, which starts Java and reads and writes files. The like comparison is
therefore the whole `fuzzc train --no-refine --no-minimize` process on the same file. A fit in a
warm Python process stands beside it, since that is what a loop over folds or settings pays.
The jar is IVTURSfast.jar, from github.com/JoseanSanz/IVTURS.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.cache import load_kernels
from benchmarks.tables import Table, arguments, geometric_mean, print_table, suite, timed
from fuzzc.model.dataset import Dataset
from fuzzc.training.pipeline import train
from fuzzc.training.settings import Settings

PAPER = Settings(refine=False, minimize=False, threads=1)
TRAIN = [sys.executable, "-m", "fuzzc", "train", "train.dat", "-o", "model.json"]
PAPER_FLAGS = ["--no-refine", "--no-minimize", "--threads", "1"]
JAR_SETTINGS = """algorithm = FARC-HD

inputData = "train.dat" "train.dat" "test.dat"
outputData = "o1.txt" "o2.txt" "o3.txt" "o4.txt" "o5.txt" "o6.txt" "o7.txt" "o8.txt"

Seed = 1
Number of Labels = {labels}
Minimum Support = {min_support}
Minimum Confidence = {confidence}
Deph of Trees = {depth}
Kt = {kt}
Maximum Evaluations = {evaluations}
Population Size = {population}
Alpha = 0.02
Bits per Gene = 30
Type of Inference = 1
""".format(**vars(PAPER))


def keel_text(rows: Dataset, whole: Dataset) -> str:
    lines, columns = ["@relation r"], []
    names = [f"x{i}" for i in range(len(rows.features))]
    for name, feature, values, every in zip(names, rows.features, rows.x.T, whole.x.T, strict=True):
        if feature.categories:
            lines.append(f"@attribute {name} {{{', '.join(feature.categories)}}}")
            columns.append(np.array(feature.categories)[values.astype(int)])
        else:
            kind, cast = ("real", np.float32) if (every % 1).any() else ("integer", int)
            lines.append(f"@attribute {name} {kind} [{cast(every.min())!s}, {cast(every.max())!s}]")
            columns.append(values.astype(cast).astype(str))
    classes = np.array(rows.classes).astype(str)
    lines += [f"@attribute class {{{', '.join(classes)}}}", f"@inputs {', '.join(names)}"]
    lines += [
        "@outputs class",
        "@data",
        *map(",".join, zip(*columns, classes[rows.y], strict=True)),
    ]
    return "\n".join(lines) + "\n"


def run(command: list[str | Path], folder: Path, **environment: str) -> float:
    options = {"cwd": folder, "env": os.environ | environment, "capture_output": True}
    return timed(lambda: subprocess.run(command, check=True, **options))[1]


def write_fold(table: Table, folder: Path) -> None:
    for name, rows in zip(("train.dat", "test.dat"), table.split(0), strict=True):
        (folder / name).write_text(keel_text(rows, table.data))


def run_jar(jar: Path, folder: Path) -> float:
    (folder / "settings.txt").write_text(JAR_SETTINGS)
    (folder / "o4.txt").unlink(missing_ok=True)
    seconds = run(["java", "-jar", jar, "settings.txt"], folder)
    assert "CF:" in (folder / "o4.txt").read_text(), "the jar wrote no rules"
    return seconds


def compare(jar: Path, table: Table, folder: Path) -> list[float]:
    write_fold(table, folder)
    rows = table.split(0)[0]
    theirs, process = run_jar(jar, folder), run(TRAIN + PAPER_FLAGS, folder)
    warm = timed(lambda: train(rows, PAPER), 3)[1]
    return [theirs, process, theirs / process, 1000 * warm, theirs / warm]


def first_run(flags: list[str], folder: Path) -> list[object]:
    """With no kernel compiled yet, and then again."""
    with tempfile.TemporaryDirectory() as cache:
        first, *later = (run(TRAIN + flags, folder, NUMBA_CACHE_DIR=cache) for _ in range(3))
    return [" ".join(["train", *flags]), first, min(later)]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--jar", type=Path, required=True, help="the path of IVTURSfast.jar")
    options = parser.parse_args()
    jar, tables, results = options.jar.resolve(), list(suite(options)), []

    def rows() -> Iterator[list[object]]:
        for table in tables:
            results.append(compare(jar, table, folder))
            yield [table.name, *results[-1]]
        yield ["Geometric mean", *map(geometric_mean, zip(*results, strict=True))]

    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    load_kernels()
    with tempfile.TemporaryDirectory() as scratch:
        folder, smallest = Path(scratch), min(tables, key=lambda table: table.data.x.size)
        header = ["Table", "Jar, s", "fuzzc's process, s", "Ratio", "Warm fit, ms", "Ratio"]
        print_table(header, rows())
        write_fold(smallest, folder)
        header = [f"The process on {smallest.name}", "First run, s", "Later, s"]
        print_table(header, (first_run(flags, folder) for flags in (["--no-refine"], [])))


if __name__ == "__main__":
    main()
