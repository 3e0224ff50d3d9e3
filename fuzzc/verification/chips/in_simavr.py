"""Runs an AVR function in simavr, counting its cycles with the chip's own timer."""

import re
import subprocess
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import numpy as np

from fuzzc.verification.chips.targets import Calls, Program, segments
from fuzzc.verification.compare import VerificationError
from fuzzc.verification.runner import Rows
from fuzzc.verification.tools import run_tool

_FLASH, _RAM = 32_768, 2_048
_TIMEOUT_SECONDS = 120
_REPORT = [("returned", "<i2"), *((name, "<u2") for name in ("fine", "coarse", "stack", "spare"))]
# What the timer counts besides the function: the arguments, the call and storing the result.
_OVERHEAD = 18


def run(program: Program, rows: Rows, record_size: int) -> Calls:
    """simavr takes no input, so each run has as many rows as fit in flash after the program."""
    firmware = _with_main(program, rows[0].nbytes, record_size)
    ram = firmware.sizes()[1]
    image = b"".join(content for _, _, content in segments(firmware.elf))
    batch = (_FLASH - len(image) - 2) // rows[0].nbytes
    if batch < 1 or ram > _RAM:
        raise VerificationError(
            f"with the code that tests it, it takes {len(image):,} bytes of flash and {ram:,} of "
            f"RAM; the {program.chip.name} has {_FLASH:,} and {_RAM:,}"
        )
    report = np.dtype([*_REPORT, ("record", "u1", (record_size,))])
    parts = [
        _simulate(firmware, image, rows[i : i + batch], report) for i in range(0, len(rows), batch)
    ]
    reports = np.concatenate(parts)
    fine, coarse = (reports[name].astype(np.int64) for name in ("fine", "coarse"))
    cycles = fine + 65_536 * np.rint((1024 * coarse - fine) / 65_536).astype(np.int64) - _OVERHEAD
    stack = max(int(part["stack"][-1]) for part in parts)
    return Calls(reports["returned"].astype(np.int64), cycles, reports["record"].tobytes(), stack)


def _with_main(program: Program, row_size: int, record_size: int) -> Program:
    main = program.elf.with_name("main.c")
    main.write_bytes(files("fuzzc.templates").joinpath("harness/avr.c").read_bytes())
    macros = [f"-DENTRY={program.entry}", f"-DROW_SIZE={row_size}", f"-DRECORD_SIZE={record_size}"]
    # Always the same compiler and flags, so that the timer's overhead is a constant.
    plain = [program.chip.compiler, *program.chip.flags, "-std=gnu99", "-Os"]
    run_tool([*plain, *macros, "-c", main, "-o", main.with_suffix(".o")])
    firmware = replace(program, elf=main.with_suffix(".elf"))
    run_tool([*program.command, main.with_suffix(".o"), *program.inputs, "-o", firmware.elf])
    return firmware


def _simulate(firmware: Program, image: bytes, rows: Rows, report: np.dtype[np.void]) -> Rows:
    chip = firmware.chip.name
    flash = _hex_file(image + len(rows).to_bytes(2, "little") + rows.tobytes(), firmware.elf)
    try:
        command = ["simavr", "-m", chip, "-f", "16000000", str(flash)]
        text = subprocess.run(command, capture_output=True, timeout=_TIMEOUT_SECONDS).stderr
    except subprocess.TimeoutExpired:
        raise VerificationError("it did not return") from None
    digits = np.frombuffer(b"".join(re.findall(rb"m([A-P]+)\.", text)), np.uint8) - ord("A")
    if len(digits) != 2 * report.itemsize * len(rows):
        raise VerificationError("it crashed")
    reports = (digits[::2] << 4 | digits[1::2]).view(report)
    if reports["spare"][-1] == 0:
        raise VerificationError(f"its stack overflows the {_RAM:,} bytes of RAM")
    return reports


def _hex_file(content: bytes, beside: Path) -> Path:
    binary, text = beside.with_suffix(".bin"), beside.with_suffix(".hex")
    binary.write_bytes(content)
    run_tool(["avr-objcopy", "-I", "binary", "-O", "ihex", binary, text])
    return text
