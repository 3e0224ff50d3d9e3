"""Runs a Cortex-M or RISC-V function in Unicorn, counting its instructions."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import unicorn
from unicorn import arm_const as arm
from unicorn import riscv_const as riscv

from fuzzc.verification.chips.targets import Calls, Program, read_elf, segments
from fuzzc.verification.compare import VerificationError
from fuzzc.verification.runner import Rows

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
_CORTEX = {"cortex-m0": arm.UC_CPU_ARM_CORTEX_M0, "cortex-m4f": arm.UC_CPU_ARM_CORTEX_M4}


def run(program: Program, rows: Rows, record_size: int) -> Calls:
    chip = program.chip.name
    thumb = chip in _CORTEX
    machine, registers = _machine(program), _ARM if thumb else _RISCV
    entry = read_elf(program.elf)["e_entry"]
    returned, steps = np.zeros((2, len(rows)), np.int64)
    blocks: list[tuple[int, int]] = []
    if not record_size:
        # A hook on each instruction would be several times slower.
        machine.hook_add(unicorn.UC_HOOK_BLOCK, lambda _, at, size, __: blocks.append((at, size)))
    instructions = cache(lambda at, size: _count(machine.mem_read(at, size), thumb))
    records = bytearray()
    at_once = min(256, _BUFFER_SIZE // max(record_size, rows[0].nbytes)) if record_size else 1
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
        returned[index] = np.uint32(machine.reg_read(registers.arguments[0])).view(np.int32)
        steps[index] = sum(instructions(*block) for block in blocks if block[0] != _RETURN)
        blocks.clear()
        records += machine.mem_read(_RECORD, record_size * len(batch))
    stack = len(machine.mem_read(_STACK, _STACK_SIZE).lstrip(_PAINT))
    return Calls(returned, steps, bytes(records), stack)


def _machine(program: Program) -> Any:
    if program.chip.name in _CORTEX:
        # UC_MODE_MCLASS would force a Cortex-M33, which runs what an M0 cannot.
        machine = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
        machine.ctl_set_cpu_model(_CORTEX[program.chip.name])
    else:
        machine = unicorn.Uc(unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32)
        machine.ctl_set_cpu_model(riscv.UC_CPU_RISCV32_SIFIVE_E31)  # no floating point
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
