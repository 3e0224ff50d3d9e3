"""Runs a Cortex-M or RISC-V function in Unicorn, counting its instructions."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import unicorn
from unicorn import arm_const as arm
from unicorn import riscv_const as riscv

from fuzzc.model.reference import Rows
from fuzzc.verification.chips.targets import Calls, Program, read_elf, segments
from fuzzc.verification.compare import VerificationError

# The linkers' own scripts put the program in the first megabytes.
_PROGRAM_END = 0x0400_0000
_RETURN = _PROGRAM_END - 16
_STACK, _STACK_SIZE = 0x2000_0000, 0x10_0000
_ROW, _RECORD, _BUFFER_SIZE = 0x2100_0000, 0x2200_0000, 0x20_0000
_PAINT = b"\xa5"
_TIMEOUT_MICROSECONDS = 60_000_000


class _Registers(NamedTuple):
    arguments: tuple[int, ...]
    stack: int
    link: int
    counter: int


_ARM = _Registers(
    (arm.UC_ARM_REG_R0, arm.UC_ARM_REG_R1, arm.UC_ARM_REG_R2),
    arm.UC_ARM_REG_SP,
    arm.UC_ARM_REG_LR,
    arm.UC_ARM_REG_PC,
)
_RISCV = _Registers(
    (riscv.UC_RISCV_REG_A0, riscv.UC_RISCV_REG_A1, riscv.UC_RISCV_REG_A2),
    riscv.UC_RISCV_REG_SP,
    riscv.UC_RISCV_REG_RA,
    riscv.UC_RISCV_REG_PC,
)
_MODELS = {
    "cortex-m0": arm.UC_CPU_ARM_CORTEX_M0,
    "cortex-m4f": arm.UC_CPU_ARM_CORTEX_M4,
    "cortex-m33": arm.UC_CPU_ARM_CORTEX_M33,
    "rv32imc": riscv.UC_CPU_RISCV32_SIFIVE_E31,  # no floating point
}


class _Stopwatch:
    """Counts the instructions from a function's first to its return, a block of them at a time."""

    def __init__(self, machine: Any, registers: _Registers, start: int) -> None:
        self.steps = 0
        self.stack_top = _STACK + _STACK_SIZE
        self.returned: int | None = None
        self._machine, self._registers, self._start = machine, registers, start
        self._return: int | None = None
        self._size = cache(lambda at, size: _count(machine.mem_read(at, size), registers is _ARM))
        machine.hook_add(unicorn.UC_HOOK_BLOCK, self._enter)

    def _enter(self, _: Any, at: int, size: int, __: Any) -> None:
        if self._return is None and at == self._start:
            self._return = self._machine.reg_read(self._registers.link) & ~1
            self.stack_top = self._machine.reg_read(self._registers.stack)
        if at == self._return:
            self._stop()
        elif self._return is not None:
            self.steps += self._size(at, size)

    def _stop(self) -> None:
        self._return, self.returned = None, self._machine.reg_read(self._registers.arguments[0])

    def lap(self) -> tuple[int, int]:
        """The instructions since the last lap, and what the function returned."""
        if self._return is not None:  # it was the outermost, where the emulator stops unseen
            self._stop()
        if self.returned is None:
            raise VerificationError("it was never called, so it cannot be measured")
        steps, self.steps = self.steps, 0
        return steps, int(np.uint32(self.returned).view(np.int32))


def run(program: Program, rows: Rows, record_size: int, timed: str | None) -> Calls:
    thumb = program.chip.architecture == "thumb"
    machine, registers = _machine(program), _ARM if thumb else _RISCV
    entry = read_elf(program.elf)["e_entry"]
    watch = _Stopwatch(machine, registers, program.symbol(timed).start) if timed else None
    steps, returned = np.zeros((2, len(rows)), np.int64)
    records = bytearray()
    at_once = 1 if watch else min(256, _BUFFER_SIZE // max(record_size, rows[0].nbytes))
    for index in range(0, len(rows), at_once):
        batch = rows[index : index + at_once]
        machine.mem_write(_ROW, batch.tobytes())
        for register, value in zip(registers.arguments, (_ROW, _RECORD, len(batch)), strict=True):
            machine.reg_write(register, value)
        machine.reg_write(registers.stack, _STACK + _STACK_SIZE)
        machine.reg_write(registers.link, _RETURN | thumb)
        try:
            machine.emu_start(entry, _RETURN, _TIMEOUT_MICROSECONDS)
        except unicorn.UcError as error:
            raise VerificationError(f"it crashed: {error}") from None
        if machine.reg_read(registers.counter) != _RETURN:
            raise VerificationError("it did not return")
        if watch:
            steps[index], returned[index] = watch.lap()
        records += machine.mem_read(_RECORD, record_size * len(batch))
    stack = len(machine.mem_read(_STACK, watch.stack_top - _STACK).lstrip(_PAINT)) if watch else 0
    return Calls(returned, steps, bytes(records), stack)


def _machine(program: Program) -> Any:
    if program.chip.architecture == "thumb":
        # UC_MODE_MCLASS would force a Cortex-M33, which runs what an M0 cannot.
        machine = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
    else:
        machine = unicorn.Uc(unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32)
    machine.ctl_set_cpu_model(_MODELS[program.chip.name])
    machine.mem_map(0x1000, _PROGRAM_END - 0x1000)
    machine.mem_map(_STACK, _STACK_SIZE)
    machine.mem_map(_ROW, _BUFFER_SIZE, unicorn.UC_PROT_READ)
    machine.mem_map(_RECORD, _BUFFER_SIZE)
    machine.mem_write(_STACK, _PAINT * _STACK_SIZE)
    for address, _, content in segments(program.elf):
        machine.mem_write(address, content)
    return machine


def _count(code: bytes, thumb: bool) -> int:
    """The instructions in straight-line code, where the first halfword tells 2 bytes from 4."""
    halfwords = np.frombuffer(code, "<u2").tolist()
    count = at = 0
    while at < len(halfwords):
        wide = halfwords[at] >= 0xE800 if thumb else halfwords[at] & 3 == 3
        count, at = count + 1, at + 1 + wide
    return count
