"""Prints a controller's membership functions as tables, for fuzzification.

Float code has one table of parameters for each kind of shape. Integer code has a single table of
straight segments, whatever the shapes were.
"""

import math
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from fuzzc.compiler.c import tables
from fuzzc.compiler.c.control.names import Names
from fuzzc.compiler.c.tables import Named, Row, Table
from fuzzc.compiler.control.program import (
    Shape,
)
from fuzzc.model.numbers import FLOAT32_MAX

_FIELDS = {
    "trapezoid": ("a", "b", "c", "d"),
    "bell": ("centre", "width", "power"),
    "whole bell": ("centre", "width", "slope"),
    "sigmoid": ("centre", "rate"),
}


class TermPrinter:
    def __init__(self, names: Names) -> None:
        self.names, self.program = names, names.program
        self.tables: dict[str, Table] = {}

    def shapes(self) -> list[tuple[str, int, Table]]:
        """Fills `tables`. Integer code has no routine for each shape, and so gets an empty list."""
        return self._segment_table() if self.program.fixed else self._shape_tables()

    def _shape_tables(self) -> list[tuple[str, int, Table]]:
        """For each kind of shape: its routine, its first slot, and its parameters."""
        shapes = [term for term in self.program.terms if isinstance(term, Shape)]
        if len(self.program.inputs) > 1 and shapes:
            read = [([shape.input for shape in shapes], "")]
            self.tables["inputs"] = tables.array(
                "fz_inputs", None, read, "The reading that each term takes."
            )
        result, start = [], 0
        for kind, group in groupby(shapes, key=lambda shape: shape.kind):
            own, routine = list(group), kind.replace(" ", "_")
            if kind == "points":
                table = self._knot_tables(own)
            else:
                fields = dict.fromkeys(_FIELDS.get(kind, ("mean", "rate")), "float")
                table = tables.records(
                    f"fz_{routine}s", fields, [(_parameters(s), s.name) for s in own]
                )
            self.tables[kind] = table
            result.append((routine, start, table))
            start += len(own)
        return result

    def _knot_tables(self, shapes: Sequence[Shape]) -> Table:
        knots: list[Row] = []
        ends: list[Row] = []
        for shape in shapes:
            own = np.reshape(shape.parameters, (-1, 4)).tolist()
            ends.append(((len(knots), len(knots) + len(own) - 1), shape.name))
            knots += [(knot, shape.name * (not i)) for i, knot in enumerate(own)]
        fields = dict.fromkeys(("x", "before", "at", "after"), "float")
        self.tables["knots"] = tables.records("fz_knots", fields, knots)
        return tables.records("fz_point_lists", {"first": None, "last": None}, ends)

    def _segment_table(self) -> list[tuple[str, int, Table]]:
        program, rows = self.program, []
        assert program.fixed is not None
        for term, first, last, low, slope in program.fixed.segments:
            shape = program.terms[term]
            assert isinstance(shape, Shape)
            feature = program.inputs[shape.input].feature
            places = (
                Named(self.names.feature(feature), feature),
                Named(self.names.terms[term], term),
            )
            rows.append(((low, slope, first, last, *places), ""))
        fields: dict[str, str | None] = {"low": "int32_t", "slope": "int32_t", "first": "int16_t"}
        fields |= {"last": "int16_t", "input": None, "term": None}
        about = "A term's degree in Q30 on the codes first to last: low at one end, and a slope."
        if program.terms:
            self.tables["segments"] = tables.records("fz_segments", fields, rows, about)
        return []


def _parameters(shape: Shape) -> Sequence[float]:
    """As the runtime's routine takes them. It works in powers of 2, where the model has e."""
    values = shape.parameters
    if shape.kind.endswith("gaussian"):
        return values[0], math.sqrt(math.log2(math.e) / 2) / abs(values[1])
    if shape.kind == "sigmoid":
        return values[0], values[1] * math.log2(math.e)
    if shape.kind == "bell":
        return *values[:2], 2 * values[2]
    return [min(max(value, -FLOAT32_MAX), FLOAT32_MAX) for value in values]
