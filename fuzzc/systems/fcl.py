"""Reads the Fuzzy Control Language of IEC 61131-7 into a `System`.

A function block declares its variables, gives their terms under FUZZIFY and DEFUZZIFY, and lists
rules in words. jFuzzyLogic and fuzzylite each write a dialect, with shapes and defaults of its own,
so the reader first tells which of them wrote the file.
"""

import logging
import math
import re

from fuzzc.errors import FuzzcError
from fuzzc.model import curves
from fuzzc.model.control import MAX_NESTING, Curve
from fuzzc.model.types import Interval
from fuzzc.systems import syntax
from fuzzc.systems.syntax import Node
from fuzzc.systems.system import Block, Setting, System, Term, Variable, fault, unsupported
from fuzzc.systems.tools import BY_NAME, FUZZYLITE, JFUZZYLOGIC, Tool

TOOLS = ("jfuzzylogic", "fuzzylite")

_log = logging.getLogger(__name__)
_OPERATORS = {
    "min": "minimum",
    "prod": "product",
    "max": "maximum",
    "asum": "probabilistic sum",
    "probor": "probabilistic sum",
    "bsum": "bounded sum",
    "nsum": "bounded sum",  # both tools compute (a + b) / max(1, a + b)
    "sum": "sum",
    "unboundedsum": "sum",
}
_DUALS = {
    "min": "MAX",
    "prod": "ASUM",
    "max": "MIN",
    "asum": "PROD",
    "bsum": "BDIF",
    "bdif": "BSUM",
}
_METHODS = {
    "cog": "centroid",
    "coa": "bisector",
    "lm": "som",
    "rm": "lom",
    "mm": "mom",
    "cogs": "wtaver",
    "cogf": "wtaver",
    "cogss": "wtsum",
}
# jFuzzyLogic's shapes, and where each of fuzzc's parameters stands among theirs.
_SHAPES = {
    "trian": ("triangle", (0, 1, 2)),
    "trape": ("trapezoid", (0, 1, 2, 3)),
    "gauss": ("gaussian", (0, 1)),
    "gauss2": ("gaussian pair", (0, 1, 2, 3)),
    "gbell": ("bell", (2, 0, 1)),
    "sigm": ("sigmoid", (1, 0)),
    "dsigm": ("sigmoid excess", (1, 0, 3, 2)),
}


def read(text: str, tool: str | None = None) -> System:
    first, *others = syntax.parse(text, "fcl").children
    if others:
        raise unsupported(others[0].children[0].line, "a second FUNCTION_BLOCK in one file")
    sections = first.children[2:]
    system = System(BY_NAME[tool] if tool else _writer(text, sections))
    for section in sections:
        _declare(section, system)
    for section in sections:
        if section.data in ("fuzzify", "defuzzify"):
            _define(section, system)
    for section in sections:
        if section.data == "rule_block":
            _read_block(section, system)
    if system.tool is JFUZZYLOGIC:
        for output in system.outputs:
            _complete(output)
    return system


def _writer(text: str, sections: list[Node]) -> Tool:
    """Each tool refuses the other's place for ACCU, and only fuzzylite has its names for shapes."""
    parts = [(s.data, part) for s in sections for part in s.children if hasattr(part, "data")]
    places = {w for w, p in parts if p.data == "setting" and p.children[0].lower() == "accu"}
    shapes = (part.children[1] for _, part in parts if part.data == "term")
    names = {shape.children[0].lower() for shape in shapes if shape.data == "shape"}
    own = any(syntax.parameter_count(name) or name == "linear" for name in names)
    signed = re.search(r"(?i)generated with \w*fuzzylite", text)
    return FUZZYLITE if "rule_block" not in places and (places or own or signed) else JFUZZYLOGIC


def _declare(section: Node, system: System) -> None:
    if section.data == "locals":
        raise unsupported(section.children[0].line, "a local variable (VAR)")
    if section.data in ("inputs", "outputs"):
        for declaration in section.children:
            *names, kind, ends = declaration.children
            if kind.upper() not in ("REAL", "LREAL"):
                raise unsupported(kind.line, f"the type {kind[:40]!r}")
            declared = [
                Variable(str(name), name.line, range=ends and _range(ends)) for name in names
            ]
            (system.inputs if section.data == "inputs" else system.outputs).extend(declared)


def _range(node: Node) -> Interval:
    return syntax.interval([float(end) for end in node.children], node.children[0].line)


def _define(section: Node, system: System) -> None:
    name, *parts = section.children
    is_input = section.data == "fuzzify"
    declared = system.inputs if is_input else system.outputs
    alike = [v for v in declared if v.name == name] or [
        v for v in declared if v.name.lower() == name.lower()
    ]
    if not alike:
        if not is_input and system.tool is JFUZZYLOGIC:
            alike = [Variable(str(name), name.line)]
            declared += alike
        elif any(output.name == name for output in system.outputs):
            raise unsupported(name.line, f"chaining (FUZZIFY of the output {str(name)!r})")
        else:
            raise fault(name.line, f"{name[:40]!r} is not in VAR_{'IN' if is_input else 'OUT'}PUT")
    variable = alike[0]
    for part in parts:
        if part.data == "range":
            variable.range = _range(part)
        elif part.data == "term":
            title, body = part.children
            curve = _curve(body, system, is_input, title.line)
            variable.terms.append(Term(str(title), curve, title.line))
        else:
            _set(variable, is_input, *part.children)


def _set(variable: Variable, is_input: bool, key: Node, *values: Node) -> None:
    words, name = [value.upper() for value in values], key.upper()
    if name == "ENABLED" and words == ["FALSE"]:
        raise unsupported(key.line, f"a disabled variable ({variable.name!r})")
    if name == "ENABLED" and words == ["TRUE"]:
        return
    if name == "LOCK" and {*words} <= {"PREVIOUS", "RANGE"}:
        variable.hold |= "PREVIOUS" in words
        variable.clamp = "RANGE" in words
    elif (
        is_input
        or name not in ("METHOD", "ACCU", "DEFAULT")
        or len(values) > 1 + (name == "DEFAULT")
    ):
        raise fault(key.line, f"{key[:40]} {' | '.join(values)[:40]} does not belong here")
    elif name == "METHOD":
        variable.method = syntax.setting(values[0], _METHODS)
    elif name == "ACCU":
        variable.aggregation = syntax.setting(values[0], _OPERATORS)
    else:
        variable.hold |= "NC" in words
        for value in (value for value in values if value.upper() != "NC"):
            variable.default = syntax.number(value, key.line)


def _curve(body: Node, system: System, is_input: bool, line: int) -> Curve:
    if body.data == "formula":
        if is_input or system.tool is FUZZYLITE:
            raise unsupported(line, "a formula term (FUNCTION)")
        return _linear(body.children[0][len("FUNCTION") :], system.inputs, line)
    parts: list[Node] = body.children if body.data == "shape" else ["", *body.children]
    kind, *tokens = parts
    for token in tokens:
        if token.type != "NUMBER":
            raise unsupported(line, f"a term that depends on a variable ({token[:40]!r})")
    values = tuple(map(float, tokens))
    if body.data == "singleton":
        return Curve("trapezoid", values * 4) if is_input else Curve("constant", values)
    if body.data == "points" and system.tool is JFUZZYLOGIC:
        return Curve("points", values)
    if kind.lower() == "singletons" and is_input and len(values) % 2 == 0:
        spikes = sorted(zip(values[::2], values[1::2], strict=True))
        return Curve("points", tuple(v for x, y in spikes for v in (x, 0.0, x, y, x, 0.0)))
    if kind.lower() not in _SHAPES:
        return syntax.fuzzylite_curve(str(kind) or "discrete", values, len(system.inputs), line)
    shape, order = _SHAPES[kind.lower()]
    if len(values) != len(order):
        raise fault(line, f"{kind} takes {len(order)} parameters, not {len(values)}")
    if shape == "gaussian pair" and values[0] > values[2]:
        raise unsupported(line, f"{kind} with its left mean above its right")
    return Curve(shape, tuple(values[index] for index in order))


def _linear(formula: str, inputs: list[Variable], line: int) -> Curve:
    """jFuzzyLogic writes a Sugeno term as a formula. One that is linear in the inputs is taken."""
    places = {variable.name: index for index, variable in enumerate(inputs)}
    refusal = unsupported(line, "a formula term (FUNCTION) that is not linear in the inputs")

    def factors(node: Node, depth: int) -> dict[int, float]:
        """By the input's index, with the constant last."""
        if depth > 8 * MAX_NESTING:
            raise fault(line, "the formula is too long")
        if isinstance(node, str):
            if getattr(node, "type", None) == "NUMBER":
                return {len(inputs): float(node)}
            if node not in places:
                raise refusal
            return {places[node]: 1.0}
        *first, sign, second = node.children
        left, right = factors(first[0], depth + 1) if first else {}, factors(second, depth + 1)
        if sign in "+-":
            turn = -1 if sign == "-" else 1
            return {i: left.get(i, 0.0) + turn * right.get(i, 0.0) for i in left | right}
        if sign == "*" and set(left) == {len(inputs)}:
            left, right = right, left
        if set(right) != {len(inputs)} or (sign == "/" and not right[len(inputs)]):
            raise refusal
        by = right[len(inputs)]
        return {i: value * by if sign == "*" else value / by for i, value in left.items()}

    try:
        tree = syntax.parse(formula, "fcl", "sum")
    except FuzzcError:
        raise refusal from None
    found = factors(tree, 0)
    return Curve("linear", tuple(found.get(index, 0.0) for index in range(len(inputs) + 1)))


def _read_block(section: Node, system: System) -> None:
    start, _, *parts = section.children
    settings: dict[str, Setting | None] = {}
    for key, value, *more in (p.children for p in parts if getattr(p, "data", "") == "setting"):
        name = key.upper()
        if more or name not in ("AND", "OR", "ACT", "ACCU", "ENABLED"):
            raise fault(key.line, f"{key[:40]} does not belong here")
        if name == "ENABLED" and value.upper() == "FALSE":
            return
        settings[name] = syntax.setting(value, _OPERATORS)
        if name in ("AND", "OR") and system.tool is JFUZZYLOGIC:
            _set_dual(settings, "OR" if name == "AND" else "AND", value)
    stated = settings.get("ACCU")
    if system.tool is JFUZZYLOGIC:
        for name, word in {"AND": "MIN", "OR": "MAX", "ACT": "MIN", "ACCU": "SUM"}.items():
            settings.setdefault(name, Setting(_OPERATORS[word.lower()], word, start.line))
    block = Block(settings.get("AND"), settings.get("OR"), settings.get("ACT"))
    trees = [part for part in parts if getattr(part, "data", "") == "rule"]
    rules = [syntax.statement(tree, block, system.tool.name) for tree in trees]
    system.rules += rules
    mixed = [r.line for r, tree in zip(rules, trees, strict=True) if syntax.has_or_before_and(tree)]
    if mixed and system.tool is JFUZZYLOGIC:
        more = f" and {len(mixed) - 1} more" * (len(mixed) > 1)
        _log.warning(
            "line %d%s: as in jFuzzyLogic, `a OR b AND c` is read as `(a OR b) AND c`",
            mixed[0],
            more,
        )
    named = {str(clause.variable).lower() for rule in rules for clause in rule.conclusions}
    for output in (output for output in system.outputs if output.name.lower() in named):
        if stated and output.aggregation and stated.meaning != output.aggregation.meaning:
            raise unsupported(stated.line, f"a second ACCU method for {output.name!r}")
        output.aggregation = output.aggregation or settings.get("ACCU")


def _set_dual(settings: dict[str, Setting | None], other: str, value: Node) -> None:
    """In jFuzzyLogic AND and OR come as a pair, and the later line sets both."""
    written = _DUALS.get(value.lower(), f"the dual of {value}")
    dual, before = (
        Setting(_OPERATORS.get(written.lower()), written, value.line),
        settings.get(other),
    )
    if before is not None and before.meaning != dual.meaning:
        _log.warning(
            "line %d: as in jFuzzyLogic, this also sets %s to %s", value.line, other, written
        )
    settings[other] = dual


def _complete(output: Variable) -> None:
    """What jFuzzyLogic assumes. With no range, it samples as far as the terms reach."""
    output.method = output.method or Setting("centroid", "COG", output.line)
    output.aggregation = output.aggregation or Setting("sum", "SUM", output.line)
    output.hold |= math.isnan(output.default)
    legal = (
        t.curve for t in output.terms if t.curve.shape != "linear" and not curves.fault(t.curve, 0)
    )
    ends = [end for curve in legal for end in _reach(curve)]
    if output.range is None and ends and output.method.meaning != "wtaver":
        output.range = Interval(min(ends), max(ends))


def _reach(curve: Curve) -> list[float]:
    shape, values, _ = curve
    sides = list(zip(values[::2], values[1::2], strict=False))
    if shape == "points":
        return [values[0], values[-2]]
    if shape.startswith("gaussian"):
        return [sides[0][0] - 4 * sides[0][1], sides[-1][0] + 4 * sides[-1][1]]
    if shape == "bell":
        sides = [(values[0], values[1] * math.exp(min(math.log(999) / (2 * values[2]), 700)))]
    elif shape.startswith("sigmoid"):
        sides = [(centre, 9 / abs(slope) if slope else math.inf) for centre, slope in sides]
    else:
        return list(values)
    return [centre + sign * half for centre, half in sides for sign in (-1, 1)]
