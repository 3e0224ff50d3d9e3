"""Reads the .fis files of MATLAB, which Octave and fuzzylite also write, into a `System`.

A file has a section for the system, one for each variable, and a matrix of rules. A rule is a
term's number for each variable, where 0 leaves the variable out and a minus sign is NOT. Octave and
fuzzylite put a hedge in the number's decimals. Such additions also tell which tool wrote the file.
"""

import logging
import math
import re
from typing import Literal

from fuzzc.errors import FuzzcError
from fuzzc.model.control import Curve, Hedge
from fuzzc.model.curves import FUNCTIONS
from fuzzc.systems import syntax
from fuzzc.systems.syntax import Node
from fuzzc.systems.system import (
    Block,
    Clause,
    Group,
    Setting,
    Statement,
    System,
    Term,
    Variable,
    distinct,
    fault,
    unsupported,
)
from fuzzc.systems.tools import BY_NAME, FUZZYLITE, MATLAB, OCTAVE, Tool

TOOLS = ("matlab", "octave", "fuzzylite")

_log = logging.getLogger(__name__)
_OPERATORS = {
    "min": "minimum",
    "prod": "product",
    "algebraic_product": "product",
    "max": "maximum",
    "probor": "probabilistic sum",
    "algebraic_sum": "probabilistic sum",
    "bounded_sum": "bounded sum",
    "normalized_sum": "bounded sum",
    "sum": "sum",
}
_METHODS = {name: name for name in MATLAB.methods}
# Each shape as fuzzylite's, and where that finds its parameters if they are in another order.
_SHAPES: dict[str, tuple[str, tuple[int, ...]]] = {
    "trimf": ("triangle", ()),
    "trapmf": ("trapezoid", ()),
    "gaussmf": ("gaussian", (1, 0)),
    "gauss2mf": ("gaussianproduct", (1, 0, 3, 2)),
    "gbellmf": ("bell", (2, 0, 1)),
    "sigmf": ("sigmoid", (1, 0)),
    "dsigmf": ("sigmoiddifference", (1, 0, 2, 3)),
    "psigmf": ("sigmoidproduct", (1, 0, 2, 3)),
    "smf": ("sshape", ()),
    "zmf": ("zshape", ()),
    "pimf": ("pishape", ()),
    "rampmf": ("ramp", ()),
    "rectmf": ("rectangle", ()),
    "binarymf": ("binary", ()),
    "discretemf": ("discrete", ()),
    "constant": ("constant", ()),
    "linear": ("linear", ()),
}
# The hundredths after a term's number in a rule. To Octave they are tenths of a power.
_FUZZYLITE_HEDGES: dict[int, tuple[Hedge, ...]] = {
    1: ("seldom",),
    5: (0.5,),
    20: (2.0,),
    30: ("extremely",),
    40: (2.0, 2.0),
}


class _Section:
    def __init__(self, node: Node) -> None:
        title, *entries = node.children
        self.title, self.line = str(title), title.line
        self.terms = [entry.children for entry in entries if entry.data == "term"]
        self.rules = [entry.children for entry in entries if entry.data == "rule"]
        self.settings: dict[str, tuple[Node, int]] = {}
        for key, value in (entry.children for entry in entries if entry.data == "setting"):
            if key.lower() in self.settings:
                raise fault(key.line, f"{key} is set twice")
            self.settings[key.lower()] = value, key.line

    def text(self, key: str) -> str | None:
        if key not in self.settings:
            return None
        value, line = self.settings[key]
        if not isinstance(value, str):
            raise fault(line, "expected one value, not a list")
        return _unquoted(value)

    def number(self, key: str, default: float) -> float:
        text = self.text(key)
        return default if text is None else syntax.number(text, self.settings[key][1])

    def setting(self, key: str, meanings: dict[str, str]) -> Setting | None:
        text = self.text(key)
        return (
            None
            if text is None
            else syntax.setting(self.settings[key][0].update(value=text), meanings)
        )

    def require_count(self, key: str, found: int) -> None:
        if (stated := self.number(key.lower(), found)) != found:
            raise fault(
                self.settings[key.lower()][1], f"{key} is {stated:g}, but there are {found}"
            )


def read(text: str, tool: str | None = None) -> System:
    sections = [_Section(node) for node in syntax.parse(text, "fis").children]
    kinds = _by_kind(sections)
    [head], rules = kinds["system"], [rule for each in kinds["rules"] for rule in each.rules]
    _check_type(head)
    head.require_count("NumInputs", len(kinds["input"]))
    head.require_count("NumOutputs", len(kinds["output"]))
    head.require_count("NumRules", len(rules))
    system = System(BY_NAME[tool] if tool else _writer(text, head, rules))
    inputs = len(kinds["input"])
    system.inputs = [_variable(section, system.tool, inputs) for section in kinds["input"]]
    system.outputs = [_variable(section, system.tool, inputs) for section in kinds["output"]]
    for output in system.outputs:
        output.method = head.setting("defuzzmethod", _METHODS)
        output.aggregation = head.setting("aggmethod", _OPERATORS)
        _set_default(output, system.tool)
    block = Block(*(head.setting(f"{key}method", _OPERATORS) for key in ("and", "or", "imp")))
    system.rules = [_statement(rule, block, system) for rule in rules]
    variables = [*system.inputs, *system.outputs]  # rules go by numbers, so names may repeat
    for variable, name in zip(variables, distinct(v.name for v in variables), strict=True):
        variable.name = name
    return system


def _unquoted(token: str) -> str:
    return token[1:-1].replace("''", "'") if token[0] in "'\"" else str(token)


def _value(token: Node) -> float:
    result = 1.0
    for operator, operand in re.findall(r"([*/]?)([^*/]+)", token):
        value = float(operand.replace("pi", repr(math.pi)))
        result = result * value if operator != "/" else result / value if value else math.nan
    return result


def _by_kind(sections: list[_Section]) -> dict[str, list[_Section]]:
    kinds: dict[str, list[_Section]] = {"system": [], "input": [], "output": [], "rules": []}
    for section in sections:
        kind = section.title.lower().rstrip("0123456789")
        numbered = kind in ("input", "output")
        if kind not in kinds:
            raise unsupported(section.line, f"the section [{section.title[:40]}]")
        if numbered and section.title.lower() != f"{kind}{len(kinds[kind]) + 1}":
            raise fault(section.line, f"expected [{kind.title()}{len(kinds[kind]) + 1}] here")
        misplaced = (section.terms and not numbered) or (section.rules and kind != "rules")
        if misplaced or (kinds[kind] and not numbered):
            raise fault(section.line, f"[{section.title}] is repeated, or holds another's lines")
        kinds[kind].append(section)
    if not kinds["system"]:
        raise FuzzcError("there is no [System] section")
    return kinds


def _check_type(head: _Section) -> None:
    kind = head.text("type") or "mamdani"
    if kind.lower() not in ("mamdani", "sugeno", "larsen", "unknown"):
        raise unsupported(head.settings["type"][1], f"the type of system {kind[:40]!r}")
    for key, (_, line) in head.settings.items():
        if key == "typereductionmethod":
            raise unsupported(line, "a type-2 system (TypeReductionMethod)")


def _writer(text: str, head: _Section, rules: list[Node]) -> Tool:
    """fuzzylite signs its files. MATLAB has no # comments, hedges or methods with long names, and
    writes no version below 2."""
    version = re.match(r"\d+", head.text("version") or "2")
    major = float(version[0]) if version else 2
    if re.search(r"(?im)^#.*generated with \w*fuzzylite", text) or major in (6, 7, 8):
        return FUZZYLITE
    codes = (float(code) for rule in rules for part in rule[:2] for code in part.children)
    methods = (head.text(f"{key}method") or "" for key in ("and", "or", "imp", "agg"))
    foreign = re.search(r"(?m)^[ \t]*#", text) or any("_" in method for method in methods)
    return OCTAVE if foreign or major < 2 or not all(c.is_integer() for c in codes) else MATLAB


def _variable(section: _Section, tool: Tool, inputs: int) -> Variable:
    section.require_count("NumMFs", len(section.terms))
    variable = Variable(section.text("name") or section.title.lower(), section.line)
    ends, line = section.settings.get("range", (None, section.line))
    variable.range = syntax.interval([_value(e) for e in getattr(ends, "children", ())], line)
    if section.number("enabled", 1) != 1:
        raise unsupported(section.line, f"a disabled variable ({variable.name!r})")
    variable.default = section.number("default", math.nan)
    variable.hold = section.number("lockprevious", 0) == 1
    variable.clamp = section.number("lockrange", 0) == 1
    for key, name, kind, values in section.terms:  # the tools go by their order, not their keys
        curve = _curve(_unquoted(kind), values, tool, inputs, key.line)
        variable.terms.append(Term(_unquoted(name), curve, key.line))
    return variable


def _curve(kind: str, node: Node, tool: Tool, inputs: int, line: int) -> Curve:
    if isinstance(node, str) or kind.lower() == "function":
        raise unsupported(line, f"a formula term ({kind[:40]})")
    values = [_value(value) for value in node.children]
    if kind.lower() in ("linsmf", "linzmf") and len(values) == 2:
        corners = [*values, math.inf, math.inf]
        return Curve(
            "trapezoid", tuple(corners if kind.lower() == "linsmf" else [-math.inf] * 2 + values)
        )
    if kind.lower() not in _SHAPES:
        raise unsupported(line, f"the term shape {kind[:40]!r}")
    shape, order = _SHAPES[kind.lower()]
    if tool is not FUZZYLITE:
        values = _without_surplus(shape, values, tool, inputs, line)
    if len(values) >= len(order):
        values[: len(order)] = [values[index] for index in order]
    curve = syntax.fuzzylite_curve(shape, values, inputs, line)
    if curve.shape == "sigmoid difference" and tool.signed_difference:
        return curve._replace(shape="sigmoid excess")
    return curve


def _without_surplus(
    shape: str, values: list[float], tool: Tool, inputs: int, line: int
) -> list[float]:
    """MATLAB reads as many parameters as a curve has, and its first versions wrote four for every
    shape. No tool but fuzzylite reads a further one as a height."""
    count = inputs + 1 if shape == "linear" else syntax.parameter_count(shape) or len(values)
    has_surplus = any(values[count:])
    if len(values) < count or (has_surplus and (tool is not MATLAB or shape in FUNCTIONS)):
        raise fault(line, f"expected {count} parameters, not {len(values)}")
    if has_surplus:
        _log.warning("line %d: as in MATLAB, only the first %d parameters count", line, count)
    return values[:count]


def _set_default(output: Variable, tool: Tool) -> None:
    """When no rule fires MATLAB takes the range's middle, and Octave finds all samples highest."""
    assert output.range is not None
    lower, upper = output.range
    if tool is MATLAB:
        output.default = (lower + upper) / 2
    elif tool is OCTAVE and output.method is not None:
        flat = {"mom": (lower + upper) / 2, "som": lower, "lom": upper}
        output.default = flat.get(output.method.meaning or "", math.nan)


def _statement(rule: Node, block: Block, system: System) -> Statement:
    left, right, weight, joint = rule
    line = weight.line
    counts = len(system.inputs), len(system.outputs)
    if (len(left.children), len(right.children)) != counts:
        raise fault(
            line, "a rule has a number for each of {} inputs and {} outputs".format(*counts)
        )
    if float(joint) not in (1, 2):
        raise fault(line, "a rule ends in 1 for AND or 2 for OR")
    clauses = _clauses(left, system.tool, line)
    if not clauses:
        raise fault(line, "the rule has no condition")
    conclusions = _clauses(right, system.tool, line)
    if system.tool is FUZZYLITE:
        conclusions = syntax.carry_hedges(conclusions)
    elif system.tool is MATLAB:
        conclusions = _with_zeros(conclusions, system.outputs, line)
    word: Literal["and", "or"] = "and" if float(joint) == 1 else "or"
    return Statement(Group(word, clauses), conclusions, float(weight), block, line)


def _clauses(codes: Node, tool: Tool, line: int) -> tuple[Clause, ...]:
    clauses = []
    for variable, token in enumerate(codes.children):
        if not abs(code := float(token)) < 1e9:
            raise fault(line, f"{token[:40]} is not the number of a term")
        term, hundredths = divmod(round(abs(code) * 100), 100)
        negation: tuple[Hedge, ...] = ("not",) if code < 0 else ()
        if tool is FUZZYLITE and hundredths == 99:
            clauses.append(Clause(variable, None, negation))
        elif code:
            hedges = (hundredths / 10,) if tool is OCTAVE else _FUZZYLITE_HEDGES.get(hundredths)
            if not term or (hundredths and (tool is MATLAB or hedges is None)):
                raise fault(line, f"{tool.name} has no term or hedge with the number {token[:40]}")
            clauses.append(
                Clause(variable, term - 1, (*(hedges or ()) * bool(hundredths), *negation))
            )
    return tuple(clauses)


def _with_zeros(
    clauses: tuple[Clause, ...], outputs: list[Variable], line: int
) -> tuple[Clause, ...]:
    """MATLAB divides every Sugeno output by the degrees of all rules. So a rule that leaves an
    output alone is a vote for 0."""
    result = {clause.variable: clause for clause in clauses}
    for index, output in enumerate(outputs):
        if index not in result and output.method and output.method.meaning in ("wtaver", "wtsum"):
            if not output.terms or output.terms[-1].name != "(unset)":
                output.terms.append(Term("(unset)", Curve("constant", (0.0,)), line))
                _log.warning(
                    "line %d: as in MATLAB, a rule that does not set %r votes for 0",
                    line,
                    output.name,
                )
            result[index] = Clause(index, len(output.terms) - 1)
    return tuple(result[index] for index in sorted(result))
