"""Run fuzzc as users do, in a process of its own, on made-up inputs of any size."""

import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl

# A child's peak starts from its parent's, so a small process stands between.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def fuzzc(*words: object) -> tuple[float, int]:
    """The seconds that a command takes, and its peak memory in MB."""
    command = [sys.executable, "-c", _MEASURE, sys.executable, "-m", "fuzzc", *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    seconds, kilobytes = done.stdout.split()
    return float(seconds), int(kilobytes) // 1024


def write_table(path: Path, rows: int, features: int, classes: int, seed: int = 0) -> Path:
    """Two overlapping clusters a class, in at most ten of the features; the rest are noise."""
    centres = np.zeros((2 * classes, features))
    centres[:, :10] = np.random.default_rng(0).normal(size=(2 * classes, min(10, features)))
    rng = np.random.default_rng([1, seed])
    clusters = rng.integers(2 * classes, size=rows)
    x = (centres[clusters] + rng.normal(size=(rows, features))).round(3)
    frame = pl.DataFrame(x, schema=[f"x{i}" for i in range(features)], orient="row")
    frame.with_columns(pl.Series("class", clusters % classes)).write_csv(path)
    return path


def write_recordings(folder: Path, samples: int) -> None:
    """A machine in three states, each with its own hum under the noise, in five files a state."""
    rng = np.random.default_rng(0)
    for (state, label), take in product(enumerate(("idle", "steady", "worn")), range(5)):
        ticks = np.arange(samples // 15)[:, None]
        hum = (60 + 20 * state) * np.sin(ticks * (0.2 + 0.1 * state) + rng.uniform(0, 6, 3))
        readings = (hum + rng.normal(0, 100, hum.shape)).round().astype(int)
        (folder / label).mkdir(parents=True, exist_ok=True)
        pl.DataFrame(readings, ["ax", "ay", "az"], orient="row").write_csv(
            folder / label / f"{take}.csv"
        )


def write_controller(path: Path, terms: int) -> None:
    """A Mamdani system in MATLAB's format, with a rule for each pair of its two inputs' terms."""
    lines = ["[System]", "Name='grid'", "Type='mamdani'", "Version=2.0", "NumInputs=2"]
    lines += ["NumOutputs=1", f"NumRules={terms**2}", "AndMethod='min'", "OrMethod='max'"]
    lines += ["ImpMethod='min'", "AggMethod='max'", "DefuzzMethod='centroid'"]
    peaks, step = np.linspace(-8, 8, terms, retstep=True)
    for section, name in (("Input1", "x0"), ("Input2", "x1"), ("Output1", "y")):
        lines += [f"[{section}]", f"Name='{name}'", "Range=[-8 8]", f"NumMFs={terms}"]
        for number, peak in enumerate(peaks, 1):
            lines.append(
                f"MF{number}='t{number}':'trimf',[{peak - step:g} {peak:g} {peak + step:g}]"
            )
    pairs = product(range(1, terms + 1), repeat=2)
    lines += ["[Rules]", *(f"{a} {b}, {(a + b) // 2} (1) : 1" for a, b in pairs)]
    path.write_text("\n".join(lines) + "\n")
