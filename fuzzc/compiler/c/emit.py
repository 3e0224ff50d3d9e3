"""The driver of the C back end for classifiers: a plan becomes a source file and a header.

It lowers the plan, chooses one of the three evaluators by the options and the program's size, and
runs the passes that this evaluator needs. It then renders the templates, and has the linker keep
the definitions that the public functions reach.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fuzzc.compiler.c import compact, linking, looped, straight, syntax, tables
from fuzzc.compiler.c.codes import scale_table
from fuzzc.compiler.c.functions import chosen, offered
from fuzzc.compiler.c.header import Input, IntegerFormat, Named, declare
from fuzzc.compiler.c.rendering import render, rendered, runtime
from fuzzc.compiler.c.self_test import self_test_tables
from fuzzc.compiler.c.spelling import Spelling
from fuzzc.compiler.c.straight import Tracks
from fuzzc.compiler.c.stream import make_stream
from fuzzc.compiler.c.stream_functions import public_for_streams, stream_functions
from fuzzc.compiler.c.tables import Table
from fuzzc.compiler.compact import has_powers
from fuzzc.compiler.control.program import ControlProgram
from fuzzc.compiler.lowering import lower
from fuzzc.compiler.nesting import nest_checks
from fuzzc.compiler.plan import NOTHING, Plan
from fuzzc.compiler.program import Program
from fuzzc.compiler.quantising import quantise
from fuzzc.compiler.ties import may_tie
from fuzzc.errors import FuzzcError
from fuzzc.version import VERSION

# Terms, factors and votes together. Statements are several times faster than tables, and larger:
# this many take up to 20 KB of an ATmega328P's 32.
MOST_STRAIGHT = 320
# Float sums stay in registers if the search for the winner is unrolled, at some 16 bytes a class.
_MOST_UNROLLED_CLASSES = 8
# The definitions that state the model, which open the file.
_FIRST = (
    "fz_records",
    "fz_products",
    "fz_factors",
    "fz_edges",
    "fz_voted",
    "fz_rules",
    "fz_weights",
)


@dataclass(frozen=True)
class Options:
    """`name` starts every public symbol; the source includes `header`, by default NAME.h.

    `only` names the functions to keep. `compact` needs `integer`.
    """

    name: str = "model"
    integer: bool = False
    header: str | None = None
    compact: bool = False
    only: tuple[str, ...] | None = None
    hold: int = 1


@dataclass(frozen=True)
class Code:
    source: str
    header: str
    integer: IntegerFormat | None
    program: Program | ControlProgram | None = None


def lowered(plan: Plan, options: Options) -> Program:
    """The program that the code for these options prints."""
    if options.compact and not options.integer:
        raise FuzzcError("--compact is a form of integer code; pass --integer as well")
    program = lower(plan)
    if options.compact:
        program = program.reporting(NOTHING, "share terms", "order factors")
    elif _size(program) <= MOST_STRAIGHT or not program.inputs:
        program = nest_checks(program, edges_branch=options.integer).reporting(
            NOTHING, "order factors"
        )
    else:
        left = "each rule is left at its first condition that is 0"
        program = program.reporting(left, "add checks")
        if dict(program.steps).get("share terms") != NOTHING:
            program = program.reporting("the most used terms are computed once", "share terms")
    return quantise(program, options.compact) if options.integer else program


def _size(program: Program) -> int:
    products = (product for rule in program.rules for product in rule.products)
    return len(program.terms) + sum(len(factors) + len(votes) for factors, votes in products)


def generate(plan: Plan, options: Options) -> Code:
    syntax.check_name(options.name)
    header = syntax.checked_header(options.header or f"{options.name}.h")
    functions = offered(options.name, options.integer, options.compact)
    program = lowered(plan, options)
    if program.front is None:
        public, stream = chosen(functions, options.only), None
    else:
        functions = stream_functions(options.name, options.integer) | functions
        public = public_for_streams(functions, options.only, options.compact)
        stream = make_stream(program, options.hold)
    model, fixed = program.model, program.fixed
    integer = IntegerFormat(fixed.scales, fixed.score_scale, fixed.error_bound) if fixed else None
    spelling = Spelling(program, declare(model, integer), options.name.upper())
    context = _types(options.integer) | _head(spelling)
    context |= {
        "title": f"{options.name}: predicts {model.target} with {model.rule_count} fuzzy rules.",
        "version": VERSION,
        "name": options.name,
        "NAME": spelling.prefix,
        "header": header,
        "model": model,
        "program": program,
        "integer": integer,
        "compact": options.compact,
        "declared": spelling.declared,
        "functions": list(public.values()),
        "signatures": {short: function.signature for short, function in functions.items()},
        "tables": _common_tables(spelling) | (stream.tables(options.integer) if stream else {}),
        "stream": stream,
    }
    fired = bool({"classify", "status"} & set(public))
    # A private copy of the rules gains little where powers take most of the time, and doubles the
    # flash where a tie needs the shared copy too.
    worth_copying = bool(program.body) and not has_powers(program) and not context["may_tie"]
    context["inlines_rules"] = worth_copying and len(public) > 1
    tracks = Tracks(fired, "firing" in public)
    templates = [
        *_evaluator(spelling, tracks, context),
        "common.c.j2",
        *(stream.templates if stream else ()),
    ]
    known = {
        **runtime(options.integer, *(stream.runtime if stream else ())),
        **rendered(templates, context),
    }
    symbols = [function.symbol for function in public.values()]
    if "self_test" in public:
        # It sums the tables that the file holds in any case, so it is laid out twice.
        context["tables"] |= self_test_tables(spelling)
        known |= rendered(["self_test.c.j2"], context | {"checksummed": []})
        held = {each.names[0] for each in linking.reached(known, symbols)}
        checksummed = [table for table in context["tables"].values() if table.name in held]
        known |= rendered(["self_test.c.j2"], context | {"checksummed": checksummed})
    source = render("frame.c.j2", context | {"definitions": linking.link(known, symbols, _FIRST)})
    return Code(source, render("header.h.j2", context), integer, program)


def _evaluator(spelling: Spelling, tracks: Tracks, context: dict[str, Any]) -> list[str]:
    """Add to `context` what the program's one evaluator needs, and name its templates."""
    program = spelling.program
    if program.fixed and program.fixed.compact:
        layout, own = compact.byte_tables(spelling)
        context["tables"] |= own
        context |= {"layout": layout, "built_in": "FZ_ADDRESS(fz_facts), FZ_ADDRESS(fz_records), "}
        return ["compact.c.j2"]
    if program.body:
        context["statements"], own = straight.statements(spelling, tracks)
    else:
        context["loop_form"], own = looped.rule_tables(spelling)
        context["vote"] = spelling.vote("at", "strength")
    context["tables"] |= own | {"weights": spelling.weights()}
    context |= {"tracks": tracks, "built_in": ""}
    return ["terms.c.j2", "straight.c.j2" if program.body else "looped.c.j2", "head.c.j2"]


def _types(integer: bool) -> dict[str, Any]:
    names = ("input", "reading", "sum", "score", "zero", "suffix")
    if integer:
        return dict(
            zip(names, ("int16_t", "int16_t ", "uint32_t", "int32_t", "0u", "_i16"), strict=True)
        )
    return dict(zip(names, ("float", "const float *", "float", "float", "0.0f", ""), strict=True))


def _head(spelling: Spelling) -> dict[str, Any]:
    head, fixed = spelling.program.head, spelling.program.fixed
    unsure_below = fixed.unsure_below if fixed else 2 * head.unsure_below
    rate = fixed.softmax_rate if fixed else (head.sharpness / math.log(4),)
    base_votes = (vote for rule in spelling.rules if not rule.factors for vote in rule.votes)
    return {
        "default": spelling.label(head.default).text,
        "unsure_below": unsure_below and spelling.literal(unsure_below),
        "softmax_rate": ", ".join(map(spelling.literal, rate)),
        "unrolls_winner": head.classes <= (1 if fixed else _MOST_UNROLLED_CLASSES),
        "may_be_silent": not any(vote.upper for vote in base_votes),
        # With two classes the quicker softmax is monotone too.
        "monotone": bool(fixed) and head.monotone and head.classes > 2,
        # Breaking a tie doubles the stack of the rules, which an integer stream counts as its RAM.
        "may_tie": may_tie(spelling.program) and not (fixed and spelling.program.front),
    }


def _common_tables(spelling: Spelling) -> dict[str, Table]:
    declared, head, fixed = spelling.declared, spelling.program.head, spelling.program.fixed
    named: dict[str, Sequence[Named | Input]] = {
        "class": declared.classes,
        "feature": declared.inputs,
        "category": declared.categories,
    }
    made = {
        f"{kind}_names": tables.names(f"fz_{kind}_names", [each.name for each in items])
        for kind, items in named.items()
        if items
    }
    firsts = [*(each.first_category for each in declared.inputs), len(declared.categories)]
    made["first_categories"] = tables.array("fz_first_categories", None, [(firsts, "")])
    if any(head.offsets):
        twice = [2 * offset for offset in head.offsets]
        cells = [offset << 15 - fixed.dropped_bits for offset in fixed.offsets] if fixed else twice
        notes = (f"{c.name}: {o:.6g}" for c, o in zip(declared.classes, head.offsets, strict=True))
        rows = [((cell,), note) for cell, note in zip(cells, notes, strict=True)]
        about = "The decision's offsets, each counted for the lower and for the upper score."
        made["offsets"] = tables.array("fz_offsets", "uint32_t" if fixed else "float", rows, about)
    if fixed:
        counts = [len(each.categories) for each in declared.inputs]
        made["scales"] = scale_table(fixed.scales, counts)
    return made
