"""IVTURS beside its authors' program: a fit on one core, the whole command, and the first run."""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.tables import Table, arguments, geometric_mean, print_table, suite, timed
from fuzzc.model.dataset import Dataset
from fuzzc.training.pipeline import train
from fuzzc.training.settings import Settings

PAPER = Settings(refine=False, minimize=False, threads=1)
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


def run_jar(jar: Path, table: Table, folder: Path) -> float:
    for name, rows in zip(("train.dat", "test.dat"), table.split(0), strict=True):
        (folder / name).write_text(keel_text(rows, table.data))
    (folder / "settings.txt").write_text(JAR_SETTINGS)
    (folder / "o4.txt").unlink(missing_ok=True)
    seconds = run(["java", "-jar", jar, "settings.txt"], folder)
    assert "CF:" in (folder / "o4.txt").read_text(), "the jar wrote no rules"
    return seconds


def compare_commands(jar: Path, table: Table, folder: Path) -> None:
    theirs = statistics.median(run_jar(jar, table, folder) for _ in range(5))
    command = [sys.executable, "-m", "fuzzc", "train", "train.dat", "-o", "model.json"]
    rows = []
    for flags in (["--no-refine"], []):
        with tempfile.TemporaryDirectory() as cache:
            first, *warm = (run(command + flags, folder, NUMBA_CACHE_DIR=cache) for _ in range(6))
        ours = statistics.median(warm)
        rows.append([" ".join(["train", *flags]), first, ours, theirs, theirs / ours])
    print_table(
        [f"{table.name}, whole process", "First run, s", "Later, s", "Jar, s", "Ratio"], rows
    )


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--jar", type=Path, required=True, help="the path of IVTURSfast.jar")
    options = parser.parse_args()
    jar, tables, ratios = options.jar.resolve(), list(suite(options)), []

    def compare_fits(table: Table) -> list[object]:
        rows = table.split(0)[0]
        theirs, ours = run_jar(jar, table, folder), timed(lambda: train(rows, PAPER), 3)[1]
        ratios.append(theirs / ours)
        return [table.name, theirs, ours * 1000, ratios[-1]]

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        compare_commands(jar, min(tables, key=lambda table: table.data.x.size), folder)
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
        print_table(["Fold 0, one core", "Jar, s", "fuzzc, ms", "Ratio"], map(compare_fits, tables))
    print(f"Geometric mean of the ratios: {geometric_mean(ratios):.0f}")


if __name__ == "__main__":
    main()
