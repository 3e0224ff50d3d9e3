"""Run fuzzc as users do, in a process of its own, on made-up tables of any size."""

import subprocess
import sys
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
