"""Controllers: how many of a folder's systems give their tool's numbers, and how fast.

The folder holds pairs SYSTEM.fll and SYSTEM.fld, as fuzzylite's `examples/` does. Each system is
compiled to C, ONNX and integer C, and held to its table. With --python, an interpreter that has
pyfuzzylite (which needs an older NumPy than fuzzc does), `predict` is timed beside that library.
"""

import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

import fuzzc
from benchmarks.tables import geometric_mean, plain_arguments

ROWS = 100_000
REPEATS = 3
# Loads an engine, times it on a batch, and saves its outputs. A slow engine is timed once.
DRIVER = """
import json, sys, time
import fuzzylite, numpy
engine, x = fuzzylite.FllImporter().from_file(sys.argv[1]), numpy.load(sys.argv[2])
times = []
while len(times) < int(sys.argv[4]) and sum(times) < 1:
    engine.restart()
    start = time.process_time()
    engine.input_values = x
    engine.process()
    y = engine.output_values
    times.append(time.process_time() - start)
numpy.save(sys.argv[3], y)
print(json.dumps(min(times)))
"""


def imported(folder: Path) -> dict[Path, fuzzc.Model]:
    models = {}
    for table in sorted(folder.rglob("*.fld")):
        try:
            models[table.with_suffix(".fll")] = fuzzc.import_system(table.with_suffix(".fll"))
        except fuzzc.FuzzcError as error:
            print("refused:", str(error).removeprefix(f"{folder}/"))
    return models


def check_tables(models: dict[Path, fuzzc.Model], scratch: Path) -> None:
    """`compile` holds the reference to the table, and the output to the reference on its rows."""
    for name, options in (("m.c", {}), ("m.onnx", {}), ("m.c", {"integer": True})):
        passed = 0
        for path, model in models.items():
            table = path.with_suffix(".fld")
            try:
                fuzzc.compile(model, scratch / name, data=table, force=True, **options)
            except fuzzc.FuzzcError as error:
                if "is for piecewise-linear systems" not in str(error):
                    print(f"FAILED {path}: {error}")
                continue
            passed += 1
        print(f"{name} {options or ''}: {passed} of {len(models)} match")


def time_predict(models: dict[Path, fuzzc.Model], python: str, scratch: Path) -> None:
    ratios: dict[str, list[float]] = {"Mamdani": [], "Sugeno": []}
    print("system, pyfuzzylite ms, fuzzc ms, ratio, share of equal outputs")
    for path, model in models.items():
        lower, upper = np.array([feature.range for feature in model.features]).T
        x = np.random.default_rng(0).uniform(lower, upper, (ROWS, len(lower)))
        np.save(scratch / "x.npy", x)
        command = [python, "-c", DRIVER, path, scratch / "x.npy", scratch / "y.npy", str(REPEATS)]
        theirs = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
        times = []
        for _ in range(REPEATS):
            start = time.process_time()
            y = fuzzc.predict(model, x)
            times.append(time.process_time() - start)
        other = np.load(scratch / "y.npy")
        equal = np.isclose(
            y, other, rtol=0, atol=1e-3 * np.nanmax(np.abs(y)), equal_nan=True
        ).mean()
        kind = "Sugeno" if all(output.weighted for output in model.control.outputs) else "Mamdani"
        ratios[kind].append(theirs / min(times))
        figures = (1e3 * theirs, 1e3 * min(times), ratios[kind][-1])
        print(path.stem, *(f"{figure:.1f}" for figure in figures), f"{equal:.4f}", sep=", ")
    for kind, own in (ratios | {"All": ratios["Mamdani"] + ratios["Sugeno"]}).items():
        print(f"{kind}: {geometric_mean(own):.1f}x by geometric mean over {len(own)}")


def main() -> None:
    parser = plain_arguments(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--python")
    parser.add_argument("--skip-tables", action="store_true")
    given = parser.parse_args()
    models = imported(given.folder)
    with tempfile.TemporaryDirectory() as scratch:
        if not given.skip_tables:
            check_tables(models, Path(scratch))
        if given.python:
            time_predict(models, given.python, Path(scratch))


if __name__ == "__main__":
    main()
