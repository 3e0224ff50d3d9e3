"""Puts any function of a C output behind one signature, so that any machine can run it.

An `EntryPoint` says how to call a function on one row. The harness wraps each in a loop,
`int wrapper(const takes *x, gives *out, size_t rows)`, and that is all that the host and the
emulators know how to call. A classifier, a stream of samples and a controller differ only in
their entry points.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from fuzzc.model.reference import Rows
from fuzzc.verification.bounds import Fixed

DTYPES = {"float": "f4", "int32_t": "i4", "int16_t": "i2", "uint16_t": "u2", "char": "u1"}


@dataclass(frozen=True)
class EntryPoint:
    """A public function, and the C that calls it.

    `statement` runs once a row. `x` points at the row's `width` values of the C type `takes`, and
    `out` at its result, `shape` values of the type `gives`. With `whole_batch` it runs just once,
    and deals with all `rows` itself.

    `state` is a C type. One object of it, at the pointer `state`, lasts from row to row through
    a run, and the function `reset` is given that pointer before the first row.
    """

    function: str
    statement: str
    takes: str
    width: int
    gives: str
    shape: tuple[int, ...] = ()
    scale: float = 1.0  # the result that stands for 1
    state: str | None = None
    reset: str | None = None
    whole_batch: bool = False
    variant: str = ""  # tells apart two ways of calling one function
    fixed: Fixed = ()  # what a bound on its cost may assume of its arguments

    @property
    def wrapper(self) -> str:
        return f"{self.function}{self.variant}_of_rows"

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def inputs(self, x: Rows) -> Rows:
        """Rows as the wrapper reads them."""
        with np.errstate(over="ignore", under="ignore"):
            rows = np.require(x, DTYPES[self.takes], ["C", "A"])
        return rows.reshape(len(x), self.width)

    def results(self, rows: int) -> NDArray[Any]:
        return np.zeros((rows, *self.shape), DTYPES[self.gives])

    def in_model_units(self, results: NDArray[Any]) -> NDArray[Any]:
        return results if self.scale == 1 else results / self.scale


@dataclass(frozen=True)
class Harness:
    """A C file, whose header lies beside it, and the entry points to wrap."""

    source: Path
    entries: tuple[EntryPoint, ...]
    preamble: str = ""  # C that the statements need, such as a table

    def write(self, folder: Path) -> list[Path]:
        """The sources of a program in which every entry point has its wrapper."""
        from jinja2 import Template

        text = files("fuzzc.templates").joinpath("harness/calls.c.j2").read_text("utf-8")
        template = Template(text, trim_blocks=True, keep_trailing_newline=True)
        calls = folder / "calls.c"
        calls.write_text(template.render(entries=self.entries, preamble=self.preamble), "utf-8")
        (folder / "model.h").write_bytes(self.source.with_suffix(".h").read_bytes())
        return [self.source.absolute(), calls]


class Machine(Protocol):
    """A harness that is built and ready to run, on the host or on an emulated chip."""

    def run(self, entries: Sequence[EntryPoint], x: Rows) -> list[NDArray[Any]]:
        """Each entry point's results on the same rows. Any state starts afresh."""

    def affordable(self, entries: Sequence[EntryPoint], x: Rows) -> int:
        """How many rows like `x` these entry points can be run on in reasonable time."""

    def holds(self, entry: EntryPoint) -> bool:
        """Whether the function, one row and its result fit in memory."""


def spread(rows: Rows, count: int) -> Rows:
    """At most `count` of the rows, evenly spaced."""
    return rows[np.linspace(0, len(rows) - 1, min(count, len(rows)), dtype=np.intp)]
