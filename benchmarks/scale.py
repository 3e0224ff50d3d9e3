"""The time and memory of `fuzzc train` on long, wide and many-class tables.

Each run is the whole process, from a CSV file of made-up overlapping clusters. The model is then
scored on new rows, to show what any sampling has cost.
"""

import tempfile
from pathlib import Path

from benchmarks.processes import fuzzc, write_table
from benchmarks.tables import plain_arguments, print_table
from fuzzc import api

IVTURS = "--no-refine --no-minimize"
RUNS = [
    (10_000, 20, 5, ""),
    (100_000, 20, 5, ""),
    (1_000_000, 20, 5, ""),
    (2_000, 1_000, 2, ""),
    (20_000, 20, 50, ""),
    (5_000, 20, 5, f"{IVTURS} --threads 1"),
    (50_000, 20, 5, f"{IVTURS} --threads 1"),
    (50_000, 20, 5, f"{IVTURS} --threads 2"),
    (1_000_000, 20, 5, "--no-refine"),
    (2_000, 1_000, 2, "--no-refine"),
]


def measure(folder: Path, rows: int, features: int, classes: int, options: str) -> list[object]:
    table, model = write_table(folder / "table.csv", rows, features, classes), folder / "model.json"
    cost = fuzzc("train", table, "-o", model, *options.split())
    test = api.read_table(write_table(folder / "test.csv", 5000, features, classes, seed=1))
    right = (api.predict(model, test.data.x) == test.data.y).mean()
    shape = f"{rows:,} × {features:,}, {classes} classes"
    return [shape, options, *cost, api.load_model(model).rule_count, 100 * right]


def main() -> None:
    parser = plain_arguments(__doc__)
    parser.add_argument("--runs", type=int, nargs="+", default=range(len(RUNS)), metavar="INDEX")
    runs = [RUNS[index] for index in parser.parse_args().runs]
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(scratch), 200, 5, 2, "")  # so that the kernels are cached
        header = ["Table", "Options", "Seconds", "Peak MB", "Rules", "Accuracy on new rows"]
        print_table(header, (measure(Path(scratch), *run) for run in runs))


if __name__ == "__main__":
    main()
