"""The time and peak memory of every command and public call, on three sizes of input.

The inputs are made up: a table of ten features and three classes, recordings of three channels in
three states, and a Mamdani controller of two inputs. A command is timed as a whole process, and its
memory is that process's peak. A call is timed in a warm process, and its memory is what Python and
NumPy allocate during it.
"""

import shutil
import tempfile
import tracemalloc
import warnings
from collections.abc import Callable
from contextlib import chdir
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import polars as pl

import fuzzc
from benchmarks import processes
from benchmarks.cache import load_kernels
from benchmarks.tables import ROOT, plain_arguments, print_table, timed


class Size(NamedTuple):
    rows: int
    samples: int
    terms: int
    """For each of the controller's two inputs, which has a rule for each pair."""

    def __str__(self) -> str:
        return f"{self.rows:,} rows, {self.samples:,} samples or {self.terms**2} rules"


SIZES = {
    "tiny": Size(100, 3_000, 2),
    "usual": Size(2_000, 60_000, 5),
    "large": Size(20_000, 600_000, 16),
}
STREAMED_ROWS = 2_000_000
# Each runs in a folder of its size's inputs, and may read what an earlier one wrote.
COMMANDS = {
    "tables": (
        "--help",
        "train table.csv -o model.json",
        "train table.csv -o papers.json --no-refine",
        "train table.csv -o small.json --max-flash 400",
        "train later.csv -o renewed.json --from model.json",
        "train table.csv -o alarm.json --alarm 0 --false-alarms 20%",
        "tune alarm.json later.csv -o tuned.json",
        "evaluate table.csv",
        "evaluate model.json later.csv",
        "predict model.json table.csv",
        "predict model.json table.csv --explain",
        "show model.json",
        "show model.json --html model.html --data table.csv",
        "compile model.json -o model.c",
        "compile model.json -o whole.c --integer --data table.csv",
        "compile model.json -o compact.c --integer --compact",
        "compile model.json -o model.bin",
        "compile model.json -o Library --arduino",
        "compile model.json -o model.onnx",
        "verify model.json model.c",
        "verify model.json whole.c --on cortex-m0",
        "diff model.json papers.json --data table.csv",
        "minimize model.json --data table.csv -o less.json",
        "minimize decisions.csv -o decisions.json",
        "import database.txt rulebase.txt --data train.dat -o imported.json",
    ),
    "recordings": (
        "train recordings --window 128 -o motion.json",
        "evaluate recordings --window 128",
        "evaluate motion.json recordings",
        "predict motion.json recordings",
        "compile motion.json -o motion.c --integer",
        "compile motion.json -o motion.onnx",
    ),
    "controllers": (
        "import system.fis -o system.json",
        "predict system.json inputs.csv",
        "show system.json --html system.html",
        "compile system.json -o system.c",
        "compile system.json -o fixed.c --integer",
        "compile system.json -o system.onnx",
        "verify system.json system.c --data inputs.csv",
    ),
}
Calls = dict[str, Callable[[], object]]


def write_ivturs_run(rows: int) -> None:
    """What the authors' program learned from wine, with its training rows repeated to `rows`."""
    shutil.copytree(ROOT / "tests" / "golden" / "wine", ".", dirs_exist_ok=True)
    header, body = Path("train.dat").read_text().split("@data\n")
    lines = islice(cycle(body.splitlines()), rows)
    Path("train.dat").write_text("\n".join([f"{header}@data", *lines]))


def write_inputs(size: Size) -> None:
    table = processes.write_table(Path("table.csv"), size.rows, 10, 3)
    processes.write_table(Path("later.csv"), size.rows, 10, 3, seed=1)
    processes.write_recordings(Path("recordings"), size.samples)
    processes.write_controller(Path("system.fis"), size.terms)
    write_ivturs_run(size.rows)
    readings = pl.read_csv(table).drop("class")
    readings.select("x0", "x1").write_csv("inputs.csv")
    decision = (pl.col("x0") > 0) & (pl.col("x1") == 0) | (pl.col("x2") < 0) & (pl.col("x3") != 1)
    grades = readings.select((pl.all() / 2).round().cast(int))
    grades.with_columns(decision=decision).write_csv("decisions.csv")


def table_calls() -> Calls:
    frame, later = pl.read_csv("table.csv"), pl.read_csv("later.csv")
    x, y = frame.drop("class"), frame["class"]
    fitted = fuzzc.FuzzyRuleClassifier().fit(x, y)
    other = fuzzc.minimize(fitted, data=frame).model
    fuzzc.compile(fitted, "called.c", verify=False)
    compiled, array = fuzzc.CompiledModel("called.c"), x.to_numpy()
    return {
        "read_table": lambda: fuzzc.read_table("table.csv"),
        "train": lambda: fuzzc.train(frame),
        "FuzzyRuleClassifier.fit": lambda: fuzzc.FuzzyRuleClassifier().fit(x, y),
        "FuzzyRuleClassifier.predict": lambda: fitted.predict(x),
        "FuzzyRuleClassifier.predict_proba": lambda: fitted.predict_proba(x),
        "FuzzyRuleClassifier.predict_scores": lambda: fitted.predict_scores(x),
        "FuzzyRuleClassifier.predict_status": lambda: fitted.predict_status(x),
        "FuzzyRuleClassifier.predict_margin": lambda: fitted.predict_margin(x),
        "predict": lambda: fuzzc.predict(fitted, x),
        "predict_proba": lambda: fuzzc.predict_proba(fitted, x),
        "prediction_tables": lambda: list(fuzzc.prediction_tables(fitted, x, status=True)),
        "explain": lambda: fuzzc.explain(fitted, x),
        "evaluate": lambda: fuzzc.evaluate(fitted, later),
        "cross_validate": lambda: fuzzc.cross_validate(frame),
        "tune": lambda: fuzzc.tune(fitted, later, alarm=0, false_alarms=0.2),
        "save": lambda: fuzzc.save(fitted, "saved.json"),
        "load": lambda: fuzzc.load("saved.json"),
        "show": lambda: fuzzc.show(fitted),
        "diff": lambda: fuzzc.diff(fitted, other, data=frame),
        "minimize": lambda: fuzzc.minimize(fitted, data=frame),
        "compile": lambda: fuzzc.compile(fitted, "called.c"),
        "verify": lambda: fuzzc.verify(fitted, "called.c"),
        "CompiledModel": lambda: fuzzc.CompiledModel("called.c"),
        "CompiledModel.predict": lambda: compiled.predict(array),
        "import_ivturs": lambda: fuzzc.import_ivturs("database.txt", "rulebase.txt", "train.dat"),
    }


def recording_calls() -> Calls:
    model = fuzzc.train("recordings", window=128)
    return {
        "read_recordings": lambda: fuzzc.read_recordings("recordings", 128),
        "train, on recordings": lambda: fuzzc.train("recordings", window=128),
        "predict, on recordings": lambda: fuzzc.predict(model, "recordings"),
    }


def controller_calls() -> Calls:
    model, x = fuzzc.import_system("system.fis"), pl.read_csv("inputs.csv")
    return {
        "import_system": lambda: fuzzc.import_system("system.fis"),
        "predict, of a controller": lambda: fuzzc.predict(model, x),
    }


CALLS = {"tables": table_calls, "recordings": recording_calls, "controllers": controller_calls}


def command_cost(command: str, folder: Path) -> str:
    with chdir(folder):
        return "{:.2f} s, {} MB".format(*processes.fuzzc(*command.split()))


def call_cost(call: Callable[[], object], folder: Path) -> str:
    """Tracing slows a call, so its time and its memory come from different runs."""
    with chdir(folder):
        tracemalloc.start()
        call()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return f"{timed(call)[1] * 1000:,.1f} ms, {peak / 2**20:.0f} MB"


def time_commands(kinds: list[str], folders: dict[str, Path]) -> None:
    commands = (command for kind in kinds for command in COMMANDS[kind])
    rows = ([f"`{c}`", *(command_cost(c, folder) for folder in folders.values())] for c in commands)
    print_table(["Command", *folders], rows)


def time_calls(kinds: list[str], folders: dict[str, Path]) -> None:
    columns = []
    for folder in folders.values():
        with chdir(folder):
            calls = {name: call for kind in kinds for name, call in CALLS[kind]().items()}
        columns.append([call_cost(call, folder) for call in calls.values()])
    print_table(["Call", *folders], zip((f"`{name}`" for name in calls), *columns, strict=True))


def time_streaming(folder: Path) -> None:
    with chdir(folder):
        fuzzc.save(fuzzc.train("table.csv"), "streamed.json")
        long = processes.write_table(Path("long.csv"), STREAMED_ROWS, 10, 3)
        seconds, peak = processes.fuzzc("predict", "streamed.json", long)
    print(f"predict, {STREAMED_ROWS:,} rows: {STREAMED_ROWS / seconds:,.0f} a second in {peak} MB")


def main() -> None:
    parts = ("commands", "calls", "streaming")
    parser = plain_arguments(__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--kinds", nargs="+", choices=COMMANDS, default=list(COMMANDS))
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    options = parser.parse_args()
    warnings.simplefilter("ignore", fuzzc.FuzzcWarning)
    load_kernels()
    with tempfile.TemporaryDirectory() as scratch:
        folders = {str(SIZES[name]): Path(scratch, name) for name in options.sizes}
        for folder in folders.values():
            folder.mkdir()
            with chdir(folder):
                write_inputs(SIZES[folder.name])
        if "commands" in options.parts:
            time_commands(options.kinds, folders)
        if "calls" in options.parts:
            time_calls(options.kinds, folders)
        if "streaming" in options.parts:
            time_streaming(folder)


if __name__ == "__main__":
    main()
