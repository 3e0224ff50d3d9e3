"""Prints what the defuzzification of each of a controller's outputs needs.

A Takagi-Sugeno output gets a table of its linear functions. A Mamdani output gets its terms as
samples, or as the straight stretches of `compiler/control/stretches.py`. The loops that read these
tables are in templates/c/control_heads.c.j2.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fuzzc.compiler.c import syntax, tables
from fuzzc.compiler.c.control.names import Names
from fuzzc.compiler.c.tables import Row, Table
from fuzzc.compiler.control.program import (
    Head,
    SampledHead,
    Stretch,
    WeightedHead,
)
from fuzzc.compiler.control.stretches import share_samples
from fuzzc.model import sampling
from fuzzc.model.control_text import fallback_text, method_text
from fuzzc.model.scales import MISSING_CODE


class OutputPrinter:
    def __init__(self, names: Names) -> None:
        self.names, self.program = names, names.program
        self.tables: dict[str, Table] = {}
        self._kind = "int32_t" if self.program.fixed else "float"
        self._sides: list[Row] = []
        self._stretches: list[Row] = []
        sampled = (h for h in self.program.heads if isinstance(h, SampledHead) and not h.stretches)
        self._samples, starts = share_samples(each for head in sampled for each in head.sets)
        self._starts: dict[object, int] = dict(starts.items())
        self._pieces: list[tuple[tuple[int, ...], tuple[int, ...], str]] = []

    def outputs(self) -> list[dict[str, Any]]:
        """What the templates need of each output. Fills `tables`."""
        words = syntax.constants(head.output.name for head in self.program.heads)
        outputs = [self._output(index, word) for index, word in enumerate(words)]
        self._set_tables()
        return outputs

    def _output(self, index: int, word: str) -> dict[str, Any]:
        head, fixed = self.program.heads[index], self.program.fixed
        output, function = head.output, f"fz_output{index}_{word.lower()}"
        fallback = "it is left as it is" if output.hold else fallback_text(output)
        found = {
            "head": head,
            "index": index,
            "word": word,
            "function": function,
            "note": f"{output.name}; if no rule fires, {fallback}",
            "method": f"{output.name}: {method_text(output)}.",
            "least": self.names.number(head.least),
            "value": self._value(head, f"place{index}"),
            "fallback": self._fallback(head.fallback),
            "scale": fixed and fixed.output_scales[index],
            "error_bound": fixed and fixed.error_bounds[index],
        }
        names = [level.name for level in self.program.levels[head.levels.start : head.levels.stop]]
        if isinstance(head, WeightedHead):
            fields = [*(f"factor{n}" for n in range(1, len(head.inputs) + 1)), "constant"]
            areas = [(area,) for area in head.areas] if head.areas else [()] * len(names)
            rows = [((*f, *a), n) for f, a, n in zip(head.functions, areas, names, strict=True)]
            types = dict.fromkeys(fields + ["area"] * bool(head.areas), self._kind)
            self.tables[function] = tables.records(f"{function}_functions", types, rows)
            return found | {"form": "weighted"}
        return found | (
            self._sampled(head, function, names) if isinstance(head, SampledHead) else {}
        )

    def _value(self, head: Head, place: str) -> str:
        if self.program.fixed:
            assert head.limits is not None
            raised = f"(({place} * {head.gain}LL) + {head.origin}LL) / {head.divisor}LL"
            return f"fz_code({raised}, {head.limits.lower}, {head.limits.upper})"
        value = place if head.gain == 1 else f"({place} * {syntax.single(head.gain)})"
        value = f"({value} + {syntax.single(head.origin)})" if head.origin else value
        if head.limits is None:
            return value
        lowest, highest = map(syntax.single, head.limits)
        return f"fz_minimum(fz_maximum({value}, {lowest}), {highest})"

    def _fallback(self, value: float | None) -> str | None:
        if value is None:
            return None
        if self.program.fixed and value == MISSING_CODE:
            return f"{self.names.prefix}_MISSING"
        return "fz_float(0x7FC00000u) /* NaN */" if math.isnan(value) else self.names.number(value)

    def _sampled(self, head: SampledHead, function: str, names: Sequence[str]) -> dict[str, Any]:
        if head.pieces:
            start = len(self._pieces)
            for levels, halves, stretches in head.pieces:
                name = " and ".join(names[level] for level in levels)
                first = self._add_sides(stretches, name)
                self._pieces.append((levels, (halves, first, first + len(stretches)), name))
            return {"form": "pieces", "pieces": range(start, len(self._pieces))}
        if head.stretches:
            starts = list(map(self._add_stretches, head.stretches, names))
        else:
            starts = [self._starts[samples] for samples in head.sets]
        fields = dict.fromkeys(("start", "clips")[: len(set(head.clips))])
        rows = [
            ((s, int(c))[: len(fields)], n)
            for s, c, n in zip(starts, head.clips, names, strict=True)
        ]
        self.tables[function] = tables.records(f"{function}_sets", fields, rows)
        output, inner = head.output, int(head.output.method == "inner bisector")
        # Of two samples the later is the nearer to 0 if their places add up to less than this.
        points = sampling.sample_points(output)
        pivot = np.clip(-2 * points[0] / (points[1] - points[0]), -1, 2 * output.samples)
        return {
            "form": "stretches" if head.stretches else "samples",
            "start": inner,
            "stop": output.samples - inner,
            "epsilon": self.names.number(head.epsilon),
            "nearest": int(np.argmin(np.round(np.abs(points) / np.ptp(points), 9))),
            "pivots": (math.floor(pivot + 1e-6), math.ceil(pivot - 1e-6)),
        }

    def _add_stretches(self, stretches: tuple[Stretch, ...], name: str) -> int:
        if stretches not in self._starts:
            self._starts[stretches] = len(self._stretches)
            for place, (first, last, low, slope) in enumerate(stretches):
                self._stretches.append(((low, slope, first, last), name * (not place)))
        return self._starts[stretches]

    def _add_sides(self, stretches: tuple[Stretch, ...], name: str) -> int:
        if (stretches, "sides") not in self._starts:
            self._starts[stretches, "sides"] = len(self._sides)
            for place, (first, last, low, slope) in enumerate(stretches):
                origin = 2 * (-last if slope < 0 else first) - 1
                self._sides.append(
                    ((low, abs(slope), origin, last - first + 1), name * (not place))
                )
        return self._starts[stretches, "sides"]

    def _set_tables(self) -> None:
        if self._samples:
            about = "The output terms at each sample. Those of one shape overlap here."
            self.tables["samples"] = tables.array(
                "fz_samples", "float", [(self._samples, "")], about
            )
        if self._stretches:
            fields = {"low": self._kind, "slope": self._kind, "first": "int16_t", "last": "int16_t"}
            about = "The output terms on the samples first to last: low at one end, and a slope."
            self.tables["stretches"] = tables.records(
                "fz_stretches", fields, self._stretches, about
            )
        if self._pieces:
            fields = {
                "low": self._kind,
                "step": self._kind,
                "origin": "int16_t",
                "count": "int16_t",
            }
            about = "The straight stretches of the pieces, as fz_clipped takes them."
            self.tables["sides"] = tables.records("fz_sides", fields, self._sides, about)
            depth = max(len(levels) for levels, _, _ in self._pieces)
            columns = {f"level{n}": None for n in range(1, depth + 1)}
            rows = [((*(own * depth)[:depth], *rest), name) for own, rest, name in self._pieces]
            about = "Terms and their overlaps, which are added to or taken from the aggregate."
            types = {**columns, "halves": "int8_t", "first": None, "stop": None}
            self.tables["pieces"] = tables.records("fz_pieces", types, rows, about)
