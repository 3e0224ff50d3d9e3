"""Every command and Python call on a tiny, a usual and a ten-times-usual table of ten features."""

import tempfile
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import polars as pl

import fuzzc
from benchmarks import processes
from benchmarks.tables import print_table, timed

ROWS = (100, 2_000, 20_000)
STREAMED_ROWS = 2_000_000
COMMANDS = (
    "--help",
    "train {table} -o {model}",
    "train {table} -o {other} --no-refine",
    "evaluate {table}",
    "evaluate {model} {table}",
    "predict {model} {table}",
    "predict {model} {table} --explain",
    "show {model}",
    "show {model} --html {out}.html --data {table}",
    "compile {model} -o {out}.c --force",
    "compile {model} -o {out}.c --force --integer --data {table}",
    "compile {model} -o {out}.onnx --force",
    "verify {model} {out}.c --on cortex-m0",
    "diff {model} {other} --data {table}",
    "minimize {model} --data {table} -o {other}",
    "minimize {decisions} -o {other}",
)


def files(folder: Path, rows: int) -> dict[str, Path]:
    paths = {name: folder / f"{name}{rows}.json" for name in ("model", "other")}
    table = processes.write_table(folder / f"table{rows}.csv", rows, 10, 3)
    grades = pl.read_csv(table).drop("class").select((pl.all() / 2).round().cast(int))
    decision = (pl.col("x0") > 0) & (pl.col("x1") == 0) | (pl.col("x2") < 0) & (pl.col("x3") != 1)
    grades.with_columns(decision=decision).write_csv(decisions := folder / f"decisions{rows}.csv")
    return paths | {"table": table, "decisions": decisions, "out": folder / f"out{rows}"}


def calls(paths: dict[str, Path]) -> dict[str, Callable[[], object]]:
    frame = pl.read_csv(paths["table"])
    x, y = frame.drop("class"), frame["class"]
    fitted = fuzzc.FuzzyRuleClassifier().fit(x, y)
    other, output = fuzzc.train(frame, fuzzc.Settings(max_rules=2)), paths["out"].with_suffix(".c")
    return {
        "read_table": lambda: fuzzc.read_table(paths["table"]),
        "train": lambda: fuzzc.train(frame),
        "FuzzyRuleClassifier.fit": lambda: fuzzc.FuzzyRuleClassifier().fit(x, y),
        "FuzzyRuleClassifier.predict": lambda: fitted.predict(x),
        "predict_proba": lambda: fuzzc.predict_proba(fitted, x),
        "explain": lambda: fuzzc.explain(fitted, x),
        "evaluate": lambda: fuzzc.evaluate(fitted, frame),
        "cross_validate": lambda: fuzzc.cross_validate(frame),
        "save": lambda: fuzzc.save(fitted, paths["other"]),
        "load": lambda: fuzzc.load(paths["other"]),
        "show": lambda: fuzzc.show(fitted),
        "diff": lambda: fuzzc.diff(fitted, other, data=frame),
        "minimize": lambda: fuzzc.minimize(fitted, data=frame),
        "compile": lambda: fuzzc.compile(fitted, output, force=True),
        "verify": lambda: fuzzc.verify(fitted, output),
    }


def command_cost(command: str, paths: dict[str, Path]) -> str:
    words = [word.format(**paths) for word in command.split()]
    return "{:.2f} s, {} MB".format(*min(processes.fuzzc(*words) for _ in range(2)))


def call_cost(call: Callable[[], object]) -> str:
    """The memory is what Python and NumPy allocate during the call."""
    seconds = timed(call)[1]
    seconds = timed(call, 3)[1] if seconds < 1 else seconds
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{seconds * 1000:,.1f} ms, {peak / 2**20:.0f} MB"


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        sizes = [files(Path(scratch), rows) for rows in ROWS]
        header = [f"{rows:,} rows" for rows in ROWS]
        plain = str.maketrans("", "", "{}")
        costs = (
            [f"`{c.translate(plain)}`", *(command_cost(c, s) for s in sizes)] for c in COMMANDS
        )
        print_table(["Command", *header], costs)
        each = [calls(paths) for paths in sizes]
        costs = ([f"`{name}`", *(call_cost(size[name]) for size in each)] for name in each[0])
        print_table(["Call", *header], costs)
        long = processes.write_table(Path(scratch) / "long.csv", STREAMED_ROWS, 10, 3)
        seconds, peak = processes.fuzzc("predict", sizes[1]["model"], long)
    print(f"predict, {STREAMED_ROWS:,} rows: {STREAMED_ROWS / seconds:,.0f} a second in {peak} MB")


if __name__ == "__main__":
    main()
