"""Builds a harness for this machine and for a chip, and runs one check on both."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fuzzc.model.reference import Rows
from fuzzc.options import Checks
from fuzzc.verification import chips
from fuzzc.verification.c import host
from fuzzc.verification.c.harness import EntryPoint, Harness, Machine, spread
from fuzzc.verification.chips.targets import Build, Calls, Program
from fuzzc.verification.compare import Agreement, VerificationError
from fuzzc.verification.tools import scratch_folder, words

_MEASURED_ROWS = 500
# Counting instructions calls Python at every branch, so a slow function is measured on fewer rows.
_MEASURED_INSTRUCTIONS = 2e6
_FEWEST_MEASURED_ROWS = 50
_MEASURED_STREAM = 4096  # rows with state cannot be sampled, so these are the first ones
# Emulation runs every row while that takes fewer steps than this, and else a sample.
_STEPS = {"instructions": 1e9, "cycles": 6e8}
_FEWEST_ROWS = 100
_TRIAL_ROWS = 16  # that tell what a row costs
_UART_CYCLES_A_BYTE = 250
# Of its 32,768 and 2,048 bytes; the rest is for the code that tests it, and the stack.
_AVR_FLASH, _AVR_RAM = 31_000, 1400


class Emulator:
    """A chip as a `Machine`. Each entry point is a program, as all may not fit at once."""

    def __init__(self, build: Build) -> None:
        self._chip = build.chip
        self._link = cache(lambda *roots: chips.link(build, *roots))

    def run(self, entries: Sequence[EntryPoint], x: Rows) -> list[NDArray[Any]]:
        results = [entry.results(len(x)) for entry in entries]
        for entry, out in zip(entries, results, strict=True):
            records = self._call(entry, x, timed=False).records
            out[...] = np.frombuffer(records, out.dtype.newbyteorder("<")).reshape(out.shape)
        return results

    def affordable(self, entries: Sequence[EntryPoint], x: Rows) -> int:
        steps = self._steps_a_row(entries[0], x) if entries else 0
        sent = sum(entry.results(1).nbytes + 10 for entry in entries)
        a_row = 1 + len(entries) * steps + self._chip.is_avr * _UART_CYCLES_A_BYTE * sent
        return min(len(x), max(_FEWEST_ROWS, int(_STEPS[self._chip.unit] / a_row)))

    def holds(self, entry: EntryPoint) -> bool:
        if not self._chip.is_avr:
            return True
        flash, ram = self._link(entry.wrapper).sizes()
        buffers = entry.results(1).nbytes + entry.inputs(np.zeros((1, entry.width))).nbytes
        return flash <= _AVR_FLASH and ram + buffers <= _AVR_RAM

    def cost(self, entry: EntryPoint, x: Rows) -> chips.Cost:
        """What the function takes without the harness. Its reset counts towards its flash."""
        rows = x[:_MEASURED_STREAM] if entry.state else spread(x, self._measurable(entry, x))
        alone = self._link(entry.function, (), tuple(filter(None, [entry.reset])))
        wrapped = self._link(entry.wrapper)
        state = len(wrapped.symbol(wrapped.memory))
        cost = chips.cost_of(alone, self._call(entry, rows, timed=True), state)
        variant = entry.variant.replace("_", " ").strip()
        return replace(cost, variant=variant, image=replace(cost.image, fixed=entry.fixed))

    def _measurable(self, entry: EntryPoint, x: Rows) -> int:
        if self._chip.is_avr:  # where the chip's own timer counts
            return _MEASURED_ROWS
        rows = int(_MEASURED_INSTRUCTIONS / self._steps_a_row(entry, x))
        return min(max(rows, _FEWEST_MEASURED_ROWS), _MEASURED_ROWS)

    def _steps_a_row(self, entry: EntryPoint, x: Rows) -> float:
        return float(self._call(entry, spread(x, _TRIAL_ROWS), timed=True).steps.mean())

    def _call(self, entry: EntryPoint, x: Rows, timed: bool) -> Calls:
        program: Program = self._link(entry.wrapper)
        size = entry.results(1).nbytes
        try:
            return chips.call(program, entry.inputs(x), size, entry.function if timed else None)
        except VerificationError as error:
            raise VerificationError(f"{entry.function}: {error}") from None


Check = Callable[[Machine], Agreement]


def on_host(harness: Harness, checks: Checks, check: Check) -> Agreement:
    """With a chip named, the user's compiler and flags are the chip's, and not used here."""
    cc, cflags = _tools(checks)
    if checks.on:
        chips.find_chip(checks.on, cc)  # a missing tool is worth knowing before the wait
        cc = cflags = []
    with scratch_folder() as folder:
        return check(host.build(harness, folder, cc, cflags))


def on_chip(
    harness: Harness, checks: Checks, check: Check, measured: Sequence[tuple[EntryPoint, Rows]]
) -> tuple[Agreement | None, tuple[chips.Cost, ...]]:
    """Run the check on the chip, if one is named, and measure some entry points on their rows."""
    if not checks.on:
        return None, ()
    cc, cflags = _tools(checks)
    chip = chips.find_chip(checks.on, cc)
    with scratch_folder() as folder:
        try:
            *sources, calls = harness.write(folder)
            emulator = Emulator(chips.cross_compile(chip, sources, folder, cflags, cc, calls))
            agreement = check(emulator)
            fitting = [*measured[:1], *(pair for pair in measured[1:] if emulator.holds(pair[0]))]
            return agreement, tuple(emulator.cost(entry, x) for entry, x in fitting)
        except VerificationError as error:
            raise VerificationError(f"on the {chip.name}, {error}") from None


def _tools(checks: Checks) -> tuple[list[str], list[str]]:
    return words(checks.cc or "", "--cc"), words(checks.cflags, "--cflags")
