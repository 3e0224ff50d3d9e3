"""The chips that fuzzc can emulate, and what passes between a build and an emulator."""

from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Chip:
    name: str
    compiler: str
    packages: str  # Debian's, for the compiler
    flags: tuple[str, ...]
    libraries: tuple[str, ...] = ("-lgcc",)

    @property
    def is_avr(self) -> bool:
        return self.compiler == "avr-gcc"


_ARM = ("arm-none-eabi-gcc", "gcc-arm-none-eabi libnewlib-arm-none-eabi")
_RISCV = ("riscv64-unknown-elf-gcc", "gcc-riscv64-unknown-elf")
_FPU = ("-mfpu=fpv4-sp-d16", "-mfloat-abi=hard")

CHIPS = {
    chip.name: chip
    for chip in (
        Chip("cortex-m0", *_ARM, ("-mcpu=cortex-m0plus", "-mthumb")),
        Chip("cortex-m4f", *_ARM, ("-mcpu=cortex-m4", "-mthumb", *_FPU)),
        Chip("rv32imc", *_RISCV, ("-march=rv32imc", "-mabi=ilp32", "-ffreestanding", "-mno-relax")),
        # AVR's floating point lives in libm.
        Chip("atmega328p", "avr-gcc", "gcc-avr avr-libc", ("-mmcu=atmega328p",), ("-lm", "-lgcc")),
    )
}


@dataclass(frozen=True)
class Build:
    """Object files for a chip, and the compiler command that made them."""

    chip: Chip
    command: tuple[str, ...]
    objects: tuple[Path, ...]
    folder: Path


@dataclass(frozen=True)
class Program:
    """One function linked alone, and the compiler command and inputs that link it again."""

    chip: Chip
    entry: str
    elf: Path
    command: tuple[str, ...]
    inputs: tuple[str, ...]

    def sizes(self) -> tuple[int, int]:
        """Bytes of flash and of static RAM."""
        from elftools.elf.constants import SH_FLAGS

        loaded = [
            s for s in read_elf(self.elf).iter_sections() if s["sh_flags"] & SH_FLAGS.SHF_ALLOC
        ]
        flash = sum(s["sh_size"] for s in loaded if s["sh_type"] != "SHT_NOBITS")
        return flash, sum(s["sh_size"] for s in loaded if s["sh_flags"] & SH_FLAGS.SHF_WRITE)


class Calls(NamedTuple):
    """What an emulator saw, for each row but `stack`."""

    returned: NDArray[np.int64]
    steps: NDArray[np.int64]
    records: bytes
    stack: int


def read_elf(path: Path) -> Any:
    from elftools.elf.elffile import ELFFile

    return ELFFile(BytesIO(path.read_bytes()))


def segments(path: Path) -> list[tuple[int, int, bytes]]:
    """Each loaded segment's address at run time, its address in flash, and its bytes."""
    loaded = read_elf(path).iter_segments("PT_LOAD")
    return [(s["p_vaddr"], s["p_paddr"], s.data()) for s in loaded]
