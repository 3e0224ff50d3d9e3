"""Runs an AVR function in simavr, counting its cycles with the chip's own timer."""

import re
import subprocess
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import numpy as np

from fuzzc.model.reference import Rows
from fuzzc.verification.chips.targets import Calls, Program, segments
from fuzzc.verification.compare import VerificationError
from fuzzc.verification.tools import run_tool

_FLASH, _RAM = 32_768, 2_048
_TIMEOUT_SECONDS = 120
_REPORT = [("returned", "<i2"), *((name, "<u2") for name in ("ticks", "stack", "spare"))]
# The timer has 16 bits, so a run is timed twice: by these settings of its clock.
_EVERY_CYCLE, _EVERY_1024_CYCLES = 1, 5
# What the timer counts besides the function: the call, and starting and reading the timer.
_OVERHEAD = 6


def run(program: Program, rows: Rows, record_size: int, timed: str | None) -> Calls:
    firmware = _with_main(program, rows[0].nbytes, record_size, timed)
    report = np.dtype([*_REPORT, ("record", "u1", (record_size,))])
    reports = _in_batches(firmware, rows, report, _EVERY_CYCLE)
    cycles = reports["ticks"].astype(np.int64)
    if timed:
        coarse = _in_batches(firmware, rows, report, _EVERY_1024_CYCLES)["ticks"].astype(np.int64)
        cycles += 65_536 * np.rint((1024 * coarse - cycles) / 65_536).astype(np.int64) - _OVERHEAD
    returned, stack = reports["returned"].astype(np.int64), int(reports["stack"].max())
    return Calls(returned, cycles, reports["record"].tobytes(), stack)


def _with_main(program: Program, row_size: int, record_size: int, timed: str | None) -> Program:
    main, folder = program.elf.with_name("main.c"), program.elf.parent
    main.write_bytes(files("fuzzc.templates").joinpath("harness/avr.c").read_bytes())
    macros = {"ENTRY": program.entry, "ROW_SIZE": row_size, "RECORD_SIZE": record_size}
    if size := len(program.symbol(program.memory)):
        macros |= {"MEMORY": program.memory, "MEMORY_SIZE": size}
        macros |= {"STARTED": f"{program.entry}_started"}
    if timed:
        macros |= {"TIMED": f"__wrap_{timed}", "UNTIMED": f"__real_{timed}"}
    # Always the same compiler and flags, so that the timer's overhead is a constant.
    plain = [program.chip.compiler, *program.chip.flags, "-std=gnu99", "-Os"]
    defined = [f"-D{name}={value}" for name, value in macros.items()]
    run_tool([*plain, *defined, "-c", main, "-o", main.with_suffix(".o")], folder)
    firmware = replace(program, elf=main.with_suffix(".elf"))
    inputs = [
        str(main.with_suffix(".o")),
        *program.inputs,
        *([f"-Wl,--wrap={timed}"] if timed else []),
    ]
    run_tool([*program.command, *inputs, "-o", firmware.elf], folder)
    return firmware


def _in_batches(firmware: Program, rows: Rows, report: np.dtype[np.void], clock: int) -> Rows:
    """simavr takes no input, so each run has as many rows as fit in flash after the program.

    What the harness keeps from row to row is sent back at the end, and goes into the next run.
    """
    image, ram = b"".join(content for _, _, content in segments(firmware.elf)), firmware.sizes()[1]
    size = len(firmware.symbol(firmware.memory))
    kept = bytes(size and size + 1)
    batch = (_FLASH - len(image) - len(kept) - 3) // rows[0].nbytes
    if batch < 1 or ram > _RAM:
        raise VerificationError(
            f"with the code that tests it, it takes {len(image):,} bytes of flash and {ram:,} of "
            f"RAM; the {firmware.chip.name} has {_FLASH:,} and {_RAM:,}"
        )
    parts = []
    for some in np.split(rows, range(batch, len(rows), batch)):
        job = len(some).to_bytes(2, "little") + bytes([clock]) + kept + some.tobytes()
        sent = _simulate(firmware, image + job)
        if len(sent) != report.itemsize * len(some) + len(kept):
            raise VerificationError("it crashed")
        parts.append(np.frombuffer(sent, report, len(some)))
        kept = sent[parts[-1].nbytes :]
        if parts[-1]["spare"][-1] == 0:
            raise VerificationError(f"its stack overflows the {_RAM:,} bytes of RAM")
    return np.concatenate(parts)


def _simulate(firmware: Program, flash: bytes) -> bytes:
    """What the chip sends through its UART."""
    command = ["simavr", "-m", firmware.chip.name, "-f", "16000000", _hex_file(flash, firmware.elf)]
    try:
        text = subprocess.run(command, capture_output=True, timeout=_TIMEOUT_SECONDS).stderr
    except subprocess.TimeoutExpired:
        raise VerificationError("it did not return") from None
    digits = np.frombuffer(b"".join(re.findall(rb"m((?:[A-P]{2})+)\.", text)), np.uint8) - ord("A")
    return (digits[::2] << 4 | digits[1::2]).tobytes()


def _hex_file(content: bytes, beside: Path) -> str:
    binary, text = beside.with_suffix(".bin"), beside.with_suffix(".hex")
    binary.write_bytes(content)
    run_tool(["avr-objcopy", "-I", "binary", "-O", "ihex", binary, text])
    return str(text)
