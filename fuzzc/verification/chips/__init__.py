"""Cross-compiles C for a microcontroller, runs it in an emulator and measures what it costs.

Each function is linked alone, so that its flash is just what it reaches. Unicorn runs Cortex-M and
RISC-V code and counts instructions; simavr runs AVR code and counts cycles. The stack is measured
by painting it with a pattern first. `bounds` adds the worst case for any input.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fuzzc.errors import FuzzcError, suggestion
from fuzzc.model.reference import Rows
from fuzzc.verification.bounds import Bound, Image, find_bound
from fuzzc.verification.chips.targets import CHIPS, Build, Calls, Chip, Program
from fuzzc.verification.tools import require, run_tool, scratch_folder


@dataclass(frozen=True, eq=False)
class Cost:
    """What one function takes on a chip, with all that it calls, library routines included.

    `worst` and `stack` hold for any input. Where `bound` shows none, `worst` is None and `stack`
    is the deepest seen. The other counts are of the rows that it was run on.
    """

    chip: str
    function: str
    flash: int  # bytes of code, constants and initial values
    static_ram: int
    state: int  # bytes that the caller keeps for it
    unit: str  # what `steps` counts: "instructions" or "cycles"
    steps: NDArray[np.int64]  # for each row
    returned: NDArray[np.int64]  # for each row
    stack_seen: int
    image: Image = field(repr=False)
    variant: str = ""  # how it was called, if there are several ways

    @property
    def title(self) -> str:
        return f"{self.function} {self.variant}".strip()

    @property
    def mean(self) -> float:
        return float(self.steps.mean())

    @property
    def worst_seen(self) -> int:
        return int(self.steps.max())

    @property
    def worst(self) -> int | None:
        return self.bound.steps

    @property
    def stack(self) -> int:
        return self.bound.stack or self.stack_seen

    @cached_property
    def bound(self) -> Bound:
        if find_spec("pypcode") is None:
            return Bound(None, None, "pypcode is not installed; run: pip install pypcode")
        bound = find_bound(self.image)
        pairs = ((bound.steps, self.worst_seen), (bound.stack, self.stack_seen))
        if any(most is not None and most < seen for most, seen in pairs):
            return Bound(None, None, "the analysis of its code disagrees with the emulator")
        return bound

    def summary(self) -> dict[str, object]:
        parts = (
            "chip",
            "function",
            "variant",
            "flash",
            "static_ram",
            "state",
            "stack",
            "stack_seen",
            "unit",
        )
        figures = {part: getattr(self, part) for part in (*parts, "mean", "worst", "worst_seen")}
        _, stack, obstacle = self.bound
        return figures | {"stack_is_bound": stack is not None, "no_bound_because": obstacle}

    def __str__(self) -> str:
        stack = f"{'at least' if self.bound.stack is None else 'at most'} {self.stack:,} of stack"
        state = f", {self.state:,} of state" if self.state else ""
        sizes = f"{self.flash:,} bytes of flash, {stack}{state}, {self.static_ram:,} of static RAM"
        mean, seen = f"{self.mean:,.0f} {self.unit} on average", f"{self.worst_seen:,}"
        if self.worst is None:
            unbounded = f"No bound can be shown, as {self.bound.obstacle}"
            return f"{sizes}; {mean}, and {seen} the most seen. {unbounded}"
        return f"{sizes}; {mean}, {self.worst:,} at worst for any input ({seen} seen)"


def find_chip(name: str, compiler: Sequence[str] = ()) -> Chip:
    """The chip of that name, once every tool that it needs is known to be there."""
    if name not in CHIPS:
        hint = suggestion(name, CHIPS) or f"; choose from {', '.join(CHIPS)}"
        raise FuzzcError(f"there is no chip {name!r}{hint}")
    chip = CHIPS[name]
    require((compiler or [chip.compiler])[0], f"on Debian: apt install {chip.packages}")
    if chip.is_avr:
        require("simavr", "on Debian: apt install simavr")
    else:
        _require_package("unicorn", "unicorn")
    _require_package("pyelftools", "elftools")
    return chip


def _require_package(package: str, module: str) -> None:
    if find_spec(module) is None:
        raise FuzzcError(f"{package} is not installed; run: pip install unicorn pyelftools")


def measure(
    chip: str,
    sources: Sequence[Path],
    entry: str,
    rows: Rows,
    cflags: Sequence[str] = (),
    libraries: Sequence[str] = (),
    compiler: Sequence[str] = (),
) -> Cost:
    """Call `int entry(const T *row)` on each row, T being the rows' type.

    The sources are built with -O2 and then `cflags`, and linked with --gc-sections from `entry`.
    Only the compiler's own routines are there unless `libraries` adds some, as ("-lm", "-lc").
    """
    with scratch_folder() as folder:
        build = cross_compile(find_chip(chip, compiler), sources, folder, cflags, compiler)
        program = link(build, entry, libraries)
        return cost_of(program, call(program, rows, 0, entry))


def cross_compile(
    chip: Chip,
    sources: Sequence[Path],
    folder: Path,
    cflags: Sequence[str],
    cc: Sequence[str],
    caller: Path | None = None,
) -> Build:
    """Nothing is inlined into the source `caller`, so that what it calls can be measured."""
    sources = [*sources, *filter(None, [caller])]
    sections = ["-ffunction-sections", "-fdata-sections"]
    command = (*(cc or [chip.compiler]), *chip.flags, "-O2", *sections, *cflags)
    objects = tuple(folder / f"{index}.o" for index in range(len(sources)))
    for source, built in zip(sources, objects, strict=True):
        run_tool([*command, *["-fno-lto"] * (source == caller), "-c", source, "-o", built], folder)
    return Build(chip, command, objects, folder)


def link(
    build: Build, entry: str, libraries: Sequence[str] = (), also: Sequence[str] = ()
) -> Program:
    """The function `entry`, those in `also`, and all that they reach."""
    group = ("-Wl,--start-group", *libraries, *build.chip.libraries, "-Wl,--end-group")
    inputs = (*map(str, build.objects), "-Wl,--gc-sections", *group)
    program = Program(build.chip, entry, build.folder / f"{entry}.elf", build.command, inputs)
    rooted = [
        "-nostdlib",
        f"-Wl,--entry={entry}",
        *(f"-Wl,--require-defined={n}" for n in (entry, *also)),
    ]
    run_tool([*build.command, *rooted, *inputs, "-o", program.elf], build.folder)
    return program


def cost_of(program: Program, calls: Calls, state: int = 0) -> Cost:
    """`program` is the timed function linked alone."""
    chip, (flash, ram) = program.chip, program.sizes()
    seen = calls.steps, calls.returned, calls.stack
    return Cost(chip.name, program.entry, flash, ram, state, chip.unit, *seen, program.image())


def call(program: Program, rows: Rows, record_size: int, timed: str | None) -> Calls:
    """Run `entry(rows, records, count)`, and measure the function `timed` each time it is called.

    That is the entry itself, or a function of up to four pointers that it calls once a row.
    """
    if program.chip.is_avr:
        from fuzzc.verification.chips.in_simavr import run
    else:
        from fuzzc.verification.chips.in_unicorn import run
    little_endian = np.ascontiguousarray(rows, rows.dtype.newbyteorder("<"))
    return run(program, little_endian, record_size, timed)
