"""Prints the front end of a model of recordings as C.

A `FrontEnd` goes in, and a `Stream` comes out for the templates to lay out. It holds the members of
the caller's state, the running totals that each sample updates, and the formula that turns a
window's totals into each feature, in float or in fixed point.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fuzzc.compiler.c.codes import scale_table
from fuzzc.compiler.c.stream_table import Layout, fits_a_table, lay_out
from fuzzc.compiler.c.syntax import comment, constants, single, unsigned_type
from fuzzc.compiler.c.tables import Table, grid
from fuzzc.compiler.front_end import FrontEnd, Kind, Output, Total
from fuzzc.compiler.program import Program
from fuzzc.model.types import Band, Window
from fuzzc.model.windows import LARGEST_READING, band_gain, kernel

_MOST_SHORT = 255
_FLOAT_TOP = single(LARGEST_READING)
# Each kind's C type, and its value before the first sample. A Cortex-M0+ loads a whole word in
# one instruction, and a signed half in two.
_INTEGER_TOTALS = {
    "sum": ("int32_t", "0"),
    "change": ("uint32_t", "0u"),
    "lowest": ("int32_t", "INT16_MAX"),
    "highest": ("int32_t", "INT16_MIN"),
    "weakest": ("uint32_t", "UINT32_MAX"),
    "strongest": ("uint32_t", "0u"),
    "energy": ("uint64_t", "0u"),
}
_FLOAT_STARTS = {"lowest": _FLOAT_TOP, "highest": f"-{_FLOAT_TOP}", "weakest": "3e38f"}
_COMPARISONS = {"lowest": "<", "weakest": "<", "highest": ">", "strongest": ">"}
_ORDER = ("lowest", "highest", "moments", "sum", "change", "weakest", "strongest", "energy")


class Array(NamedTuple):
    """The totals of one kind. `beats` compares two of a kind that keeps the better."""

    kind: str
    type: str
    start: str
    beats: str | None
    of: list[str]


class Update(NamedTuple):
    """One total's part in a push. `slot` is its place in its array."""

    kind: Kind
    slot: int
    channels: list[str]  # their constants
    band: Band | None


@dataclass(frozen=True)
class Stream:
    """What the templates/c/stream* lay out."""

    front: FrontEnd
    hold: int
    channels: list[str]  # each one's part of a constant's name
    arrays: list[Array]
    changes: dict[int, list[Update]]  # by how many samples apart they run
    updates: dict[int, list[Update]]  # all others
    kernels: dict[Band, Table]
    formulas: dict[int, str]  # by feature
    features_of: dict[int, list[int]]  # by channel; a missing reading makes them missing
    count_type: str  # for hops
    layout: Layout | None  # of tables, if loops over them take the place of straight-line code
    integer: bool
    short: bool  # whether moments fit two words; compact code spends the RAM to save flash

    @property
    def runtime(self) -> tuple[str, ...]:
        fixed = ("window_fixed.h", "window_short.h") if self.short else ("window_fixed.h",)
        return fixed if self.integer else ("window_float.h",)

    @property
    def moments(self) -> str:
        """The members of that type."""
        if not self.integer:
            return "float count; float pivot; float mean; float squares;"
        if self.short:
            return "uint32_t sum_and_carries; uint32_t squares;"
        return "int32_t sum; uint32_t squares; uint32_t carries;"

    @property
    def templates(self) -> list[str]:
        return ["stream.c.j2", "stream_table.c.j2" if self.layout else "stream_straight.c.j2"]

    @property
    def oldest(self) -> str:
        """The totals of the window that ends next."""
        slot = "state->oldest" if self.front.past > 1 else "0"
        return f"state->windows[{slot}]" if self.front.past else "state->hop"

    def count(self, kind: Kind) -> int:
        return sum(total.kind == kind for total in self.front.totals)

    def band_scale(self, band: Band) -> str:
        return single(1 / band_gain(band))

    @property
    def lost_from(self) -> str:
        return f"0x{np.float32(LARGEST_READING).view(np.uint32):08X}u"

    @property
    def next_position(self) -> str:
        hop = self.front.window.hop
        if hop & (hop - 1):
            return f"((position == {hop - 1}u) ? 0u : (position + 1u))"
        return f"((position + 1u) & {hop - 1}u)"

    def tables(self, integer: bool) -> dict[str, Table]:
        made = {table.name: table for table in self.kernels.values()}
        made |= self.layout.tables if self.layout else {}
        if integer:
            names, scales = zip(*self.front.window.channels, strict=True)
            made["sample_scales"] = scale_table(scales, [0] * len(names), "fz_sample_scales")
        return made


def make_stream(program: Program, hold: int) -> Stream:
    assert program.front is not None
    integer, compact = program.fixed is not None, bool(program.fixed and program.fixed.compact)
    front = program.front if integer else program.front.with_moments_for_sums()
    names = [channel.name for channel in front.window.channels]
    words = constants(names)
    kinds = {kind: [t for t in front.totals if t.kind == kind] for kind in _ORDER}
    changes: dict[int, list[Update]] = {}
    updates: dict[int, list[Update]] = {}
    for total in sorted(front.totals, key=lambda total: (total.every, total.channels)):
        kind, channels, every, band = total
        update = Update(kind, kinds[kind].index(total), [words[c] for c in channels], band)
        (changes if kind == "change" else updates).setdefault(every, []).append(update)

    def member(total: Total) -> str:
        return f"window->{total.kind}[{kinds[total.kind].index(total)}]"

    formula = _integer_formula if integer else _float_formula
    arrays = [_array(kind, each, names, integer) for kind, each in kinds.items() if each]
    readings = [o.parts for o in front.outputs if any(t.kind == "moments" for t in o.totals)]
    layout = None
    if compact and fits_a_table(front):
        layout = lay_out(front, [feature.name for feature in program.model.features])
        arrays = [Array("each", "", "", None, [total.kind for total in layout.totals])]
    return Stream(
        front=front,
        hold=hold,
        channels=words,
        arrays=arrays,
        layout=layout,
        integer=integer,
        short=integer and not compact and all(n <= _MOST_SHORT for n in readings),
        updates=updates,
        changes=changes,
        kernels={t.band: _kernel_table(t.band) for t in front.totals if t.band},
        formulas={o.feature: formula(o, [*map(member, o.totals)]) for o in front.outputs},
        features_of={
            c: [o.feature for o in front.outputs if c in o.channels] for c in front.channels
        },
        count_type=unsigned_type(front.past + 1),
    )


def sketch_context(window: Window) -> dict[str, Any]:
    """What templates/arduino/Stream.ino.j2 needs."""
    names = [channel.name for channel in window.channels]
    channels = [*zip(constants(names), map(comment, names), strict=True)]
    return {"channels": channels, "period": window.rate and max(1, round(1e6 / window.rate))}


def _kernel_table(band: Band) -> Table:
    about = f"{band.cycles} cycles of a cosine and a sine, under a Hann window."
    rows = [(pair, "") for pair in kernel(band).tolist()]
    return grid(f"fz_wave_{band.cycles}_{band.frame}", "int8_t", rows, about)


def _array(kind: str, totals: list[Total], names: list[str], integer: bool) -> Array:
    def text(total: Total) -> str:
        band = f" at {total.band.cycles}/{total.band.frame}" if total.band else ""
        every = f" every {total.every}" if total.every > 1 else ""
        return " ".join(names[channel] for channel in total.channels) + band + every

    floating = ("" if kind == "moments" else "float", _FLOAT_STARTS.get(kind, "0.0f"))
    c_type, start = _INTEGER_TOTALS.get(kind, ("", "")) if integer else floating
    return Array(kind, c_type, start, _COMPARISONS.get(kind), [*map(text, totals)])


def _integer_formula(output: Output, totals: list[str]) -> str:
    count, first = f"{output.parts}u", totals[0]
    variances = [f"fz_variance(&{total}, {count})" for total in totals]
    linear = {
        "mean": f"fz_sum_of(&{first})" if output.totals[0].kind == "moments" else first,
        "range": f"{first} - {totals[-1]}",
        "change": f"(int32_t){first}",
    }
    if len(output.channels) == 1:
        linear |= dict.fromkeys(("minimum", "maximum"), first)
    if output.statistic in linear:
        bias = f" {'-' if output.bias > 0 else '+'} {abs(output.bias)}" if output.bias else ""
        return f"fz_shifted({linear[output.statistic]}{bias}, {output.shift}u)"
    square = {
        "spread": " + ".join(variances),
        "magnitude": " + ".join(f"fz_mean_square(&{total}, {count})" for total in totals),
        "share": f"fz_ratio({variances[0]}, {' + '.join(variances)})",
        # The changes sum to at most twice the root of the scaled variance.
        "roughness": f"fz_ratio(fz_wide_product({first}, {first}), {variances[-1]} << 2u)",
    }
    return f"fz_shifted_root({square.get(output.statistic, first)}, {output.shift}u)"


def _float_formula(output: Output, totals: list[str]) -> str:
    first = totals[0]
    variances = [f"fz_variance(&{total})" for total in totals]
    change = f"{first} / {single(output.parts - 1)}"
    return {
        "mean": f"fz_mean(&{first})",
        "range": f"{first} - {totals[-1]}",
        "change": change,
        "spread": f"fz_root({' + '.join(variances)})",
        "magnitude": f"fz_root({' + '.join(f'fz_mean_square(&{total})' for total in totals)})",
        "share": f"fz_ratio(fz_root({variances[0]}), fz_root({' + '.join(variances)}))",
        "roughness": f"fz_ratio({change}, fz_root({variances[-1]}))",
        "energy": f"fz_root({first} / {single(output.parts)})",
    }.get(output.statistic, first if len(output.channels) == 1 else f"fz_root({first})")
