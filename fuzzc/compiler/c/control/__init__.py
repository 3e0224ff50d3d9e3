"""The C back end for controllers: a lowered program becomes a source file and a header.

The code fuzzifies the inputs from tables (terms.py), runs the rules as statements (rules.py), and
defuzzifies each output (outputs.py). The linker, tables and header are those of classifiers.
"""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from fuzzc.compiler.c import linking, syntax, tables
from fuzzc.compiler.c.control.names import Names
from fuzzc.compiler.c.control.outputs import OutputPrinter
from fuzzc.compiler.c.control.rules import RulePrinter
from fuzzc.compiler.c.control.terms import TermPrinter
from fuzzc.compiler.c.emit import Code, Options
from fuzzc.compiler.c.functions import Function, chosen
from fuzzc.compiler.c.header import IntegerFormat, declare
from fuzzc.compiler.c.rendering import render, rendered, runtime, runtime_parts
from fuzzc.compiler.control.program import (
    TIE,
    ControlProgram,
    Input,
    WeightedHead,
)
from fuzzc.version import VERSION


class SelfTest(NamedTuple):
    """Rows of inputs, and the lowest and highest that each output may be on them."""

    rows: NDArray[Any]
    lowest: NDArray[Any]
    highest: NDArray[Any]


def generate(program: ControlProgram, options: Options, test: SelfTest) -> Code:
    syntax.check_name(options.name)
    model, fixed, name = program.model, program.fixed, options.name
    functions = _offered(name, bool(fixed))
    public = chosen(functions, options.only)
    integer = IntegerFormat(fixed.scales, fixed.one, 0.0) if fixed else None
    declared = declare(model, integer)
    parts = _parts(Names(program, name.upper(), [each.word for each in declared.inputs]))
    number = "int16_t" if fixed else "float"
    about = ("The inputs of each row.", "The least that each output may be.", "The most.")
    context = parts | {
        "title": f"{name}: sets {model.target} with {model.rule_count} fuzzy rules.",
        "version": VERSION,
        "name": name,
        "NAME": name.upper(),
        "header": syntax.checked_header(options.header or f"{name}.h"),
        "model": model,
        "integer": integer,
        "fixed": fixed,
        "number": number,
        "tie": round(1 / TIE),
        "declared": declared,
        "functions": list(public.values()),
        "signatures": {short: function.signature for short, function in functions.items()},
        "checksummed": list(parts["tables"].values()),
        "tests": [
            tables.grid(f"fz_test_{field}", number, [(row, "") for row in part.tolist()], text)
            for field, part, text in zip(test._fields, test, about, strict=True)
            if len(part)
        ],
    }
    headers = ("control.h", "control_fixed.h" if fixed else "control_float.h")
    known = {
        **runtime(bool(fixed)),
        **runtime_parts(*headers),
        **rendered(["control.c.j2", "control_heads.c.j2"], context),
    }
    symbols = [function.symbol for function in public.values()]
    source = render(
        "frame.c.j2", context | {"definitions": linking.link(known, symbols, ["fz_rules"])}
    )
    return Code(source, render("control.h.j2", context), integer, program)


def _offered(name: str, integer: bool) -> dict[str, Function]:
    prefix, number = name.upper(), "int16_t" if integer else "float"
    evaluate = f"{name}_evaluate{'_i16' * integer}"
    return {
        "evaluate": Function(
            evaluate,
            f"void {evaluate}(const {number} *x, {number} *y)",
            f"Sets the {prefix}_N_OUTPUTS outputs in y from the {prefix}_N_FEATURES inputs in x. "
            "While an input that is read is missing, no rule fires.",
        ),
        "self_test": Function(
            f"{name}_self_test",
            f"int {name}_self_test(void)",
            "0 if all is well on this chip; -1 if a table is damaged; else the number of the first "
            "built-in row that gives a wrong result.",
        ),
    }


def _parts(names: Names) -> dict[str, Any]:
    program = names.program
    terms, rules, outputs = TermPrinter(names), RulePrinter(names), OutputPrinter(names)
    plain = [Input(feature, None) for feature in range(len(program.inputs))]
    parts = {
        "terms": names.terms,
        "levels": names.levels,
        "shapes": terms.shapes(),
        "outputs": outputs.outputs(),
        "inputs": [
            {"slot": names.feature(feature), "clamp": clamp and [*map(names.number, clamp)]}
            for feature, clamp in program.inputs
        ],
        "reads_codes": any(isinstance(h, WeightedHead) and h.inputs for h in program.heads),
        "derived": rules.derived_terms(),
        "statements": rules.statements(),
        "reads_in_a_loop": not program.fixed and len(plain) > 2 and [*program.inputs] == plain,
    }
    return parts | {"tables": terms.tables | outputs.tables}
