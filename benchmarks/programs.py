"""A model as a C program with its test rows, and what that costs on an emulated chip."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from subprocess import check_output

import numpy as np
from numpy.typing import NDArray

from benchmarks.cache import kept, source_hash
from fuzzc.compiler import c
from fuzzc.compiler.passes import PASSES, Pass, make_plan
from fuzzc.model.types import Model
from fuzzc.verification import chips
from fuzzc.verification.c.integer import quantize
from fuzzc.verification.tools import scratch_folder

M0, M4F = "cortex-m0", "cortex-m4f"
TIMED_ROWS = 200


@dataclass(frozen=True, eq=False)
class Program:
    """`int entry(const T *row)` in model.c gives a class, T being the type of `rows`."""

    files: dict[str, str]
    entry: str
    rows: NDArray
    cflags: tuple[str, ...] = ()

    def write(self, folder: Path) -> Path:
        for name, text in self.files.items():
            (folder / name).write_text(text, "utf-8")
        return folder / "model.c"

    def for_size(self) -> "Program":
        return replace(self, cflags=(*self.cflags, "-Os"))

    def cost(self, chip: str, most_rows: int = TIMED_ROWS) -> chips.Cost:
        """It is built with -O2 and then `cflags`. Flash counts what it needs of the C library."""
        rows = self.rows[evenly(len(self.rows), most_rows)]

        def measure() -> chips.Cost:
            with scratch_folder() as folder:
                sources = [self.write(folder)]
                return chips.measure(chip, sources, self.entry, rows, self.cflags, ("-lm", "-lc"))

        emulator = source_hash("fuzzc/verification/chips/*.py")
        return kept((self.files, self.entry, self.cflags, rows, toolchain(chip), emulator), measure)


@cache
def toolchain(chip: str) -> str:
    """The chip's compiler flags, and that compiler's version."""
    found = chips.find_chip(chip)
    return f"{found.flags} {check_output([found.compiler, '--version'], text=True)}"


def evenly(count: int, most: int) -> NDArray[np.intp]:
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)


def fuzzc_program(
    model: Model,
    x: NDArray,
    integer: bool = False,
    passes: Sequence[Pass] = PASSES,
    compact: bool = False,
) -> Program:
    code = c.generate(make_plan(model, passes), c.Options("model", integer, compact=compact))
    files = {"model.c": code.source, "model.h": code.header}
    if code.integer:
        return Program(files, "model_predict_i16", quantize(model, code.integer.scales, x))
    return Program(files, "model_predict", x)
