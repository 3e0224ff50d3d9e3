"""Whole-process times of the commands that must feel instant, and of predict on a large table."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks.tables import arguments, print_table, timed


def fuzzc(*words: object) -> None:
    command = [sys.executable, "-m", "fuzzc", *map(str, words)]
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000, help="how many rows to predict")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    ten_columns, iris = options.data / "keel27" / "magic.csv", options.data / "keel27" / "iris.csv"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        model, rows = folder / "model.json", folder / "rows.csv"
        table = pl.read_csv(ten_columns, infer_schema=False).drop("class")
        table.sample(options.rows, with_replacement=True, seed=0).write_csv(rows)
        fuzzc("train", ten_columns, "-o", model)
        commands = {
            "--help": ["--help"],
            "show": ["show", model],
            "train --no-refine, iris": ["train", iris, "-o", folder / "iris.json", "--no-refine"],
            "compile to C, verified": ["compile", model, "-o", folder / "model.c"],
            "compile to ONNX, verified": ["compile", model, "-o", folder / "model.onnx"],
            f"predict, {options.rows:,} rows of 10 columns": ["predict", model, rows],
        }
        print_table(
            ["fuzzc", "seconds"],
            (
                (name, timed(partial(fuzzc, *words), options.repeats)[1])
                for name, words in commands.items()
            ),
        )


if __name__ == "__main__":
    main()
