"""Gathers what the templates lay out."""

import re
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import jinja2

from fuzzc.compiler.c import syntax
from fuzzc.compiler.c.arithmetic import Arithmetic
from fuzzc.compiler.c.fixed import IntegerFormat, fixed_arithmetic
from fuzzc.compiler.c.floating import FloatArithmetic, may_be_negligible
from fuzzc.compiler.c.header import declare
from fuzzc.compiler.c.scales import scale_row
from fuzzc.compiler.c.self_test import built_in_rows
from fuzzc.compiler.c.tables import Row, make_tables
from fuzzc.compiler.c.unrolled import unroll
from fuzzc.compiler.plan import Plan
from fuzzc.errors import FuzzcError
from fuzzc.version import VERSION


@dataclass(frozen=True)
class Options:
    """`name` starts every public symbol; the source includes `header`, by default NAME.h."""

    name: str = "model"
    integer: bool = False
    header: str | None = None


@dataclass(frozen=True)
class Code:
    source: str
    header: str
    integer: IntegerFormat | None


def generate(plan: Plan, options: Options) -> Code:
    model, header = plan.model, options.header or f"{options.name}.h"
    syntax.check_name(options.name)
    if re.search(r"""["'\\]|\?\?|/[*/]""", header) or not header.isprintable():
        raise FuzzcError(f"C cannot include a file named {header!r}; choose another name")
    fixed = fixed_arithmetic(plan) if options.integer else None
    numbers: Arithmetic = fixed or FloatArithmetic(plan)
    integer = fixed.format if fixed else None
    unrolled = unroll(plan, numbers)
    kind = "fixed" if fixed else "float"
    parts = ["base", kind, f"{kind}_power", "names"]
    parts += [f"{kind}_checks"] * bool(unrolled)
    parts += ["batch", f"{kind}_ramps"] * bool(unrolled and unrolled.inline)
    scales = zip(model.features, integer.scales if integer else (), strict=False)
    context = {
        "version": VERSION,
        "model": model,
        "name": options.name,
        "NAME": options.name.upper(),
        "header": header,
        "suffix": "_i16" if integer else "",
        "integer": integer,
        "declared": declare(model, integer),
        "runtime": [files("fuzzc.runtime").joinpath(f"{p}.h").read_text("utf-8") for p in parts],
        "cut": not fixed and may_be_negligible(plan),
        "tables": make_tables(plan, numbers),
        "unrolled": unrolled,
        "scales": [Row(scale_row(feature, scale), feature.name) for feature, scale in scales],
        "softmax_rate": numbers.softmax_rate(),
        "tests": built_in_rows(model, numbers),
    }
    source, declarations = (
        _templates().get_template(template).render(context)
        for template in ("source.c.j2", "header.h.j2")
    )
    return Code(source, declarations, integer)


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fuzzc.templates", "c"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "comment": syntax.comment,
        "c_string": syntax.string,
        "width": lambda named: 1 + max((len(each.name.encode()) for each in named), default=0),
    }
    return environment
