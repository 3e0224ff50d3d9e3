"""Reads the FuzzyLite Language, fuzzylite's own format, into a `System`.

A file is a list of `key: value` lines. Some keys open a section (the engine, a variable or a block
of rules), and the lines after them belong to it.
"""

from fuzzc.systems import syntax
from fuzzc.systems.syntax import Node
from fuzzc.systems.system import Block, System, Term, Variable, fault, unsupported
from fuzzc.systems.tools import FUZZYLITE

TOOLS = ("fuzzylite",)

_SECTIONS = ("engine", "inputvariable", "outputvariable", "ruleblock")
_LEAVES = ("setting", "term", "clause")
_OPERATORS = {
    "minimum": "minimum",
    "algebraicproduct": "product",
    "maximum": "maximum",
    "algebraicsum": "probabilistic sum",
    "boundedsum": "bounded sum",
    "normalizedsum": "bounded sum",  # (a + b) / max(1, a + b)
    "unboundedsum": "sum",
}
_METHODS = {
    "centroid": "centroid",
    "bisector": "bisector",
    "smallestofmaximum": "som",
    "largestofmaximum": "lom",
    "meanofmaximum": "mom",
    "weightedaverage": "wtaver",
    "weightedsum": "wtsum",
}


def read(text: str, tool: str | None = None) -> System:
    sections: list[tuple[Node, list[Node]]] = []
    for entry in syntax.parse(text, "fll").children:
        if entry.data == "setting" and entry.children[0].lower() in _SECTIONS:
            sections.append((entry, []))
        elif sections:
            sections[-1][1].append(entry)
        else:
            raise fault(_line(entry), "expected Engine, a variable or a RuleBlock first")
    system = System(FUZZYLITE)
    inputs = sum(head.children[0].lower() == "inputvariable" for head, _ in sections)
    for head, entries in sections:
        key, name = head.children
        if key.lower() == "ruleblock":
            _read_block(entries, system)
        elif key.lower() == "engine":
            for entry in entries:
                _pair(entry, ("description",))
        else:
            is_input = key.lower() == "inputvariable"
            variable = Variable((name or "").strip() or "unnamed", key.line)
            for entry in entries:
                _read_entry(entry, variable, is_input, inputs)
            (system.inputs if is_input else system.outputs).append(variable)
    return system


def _line(entry: Node) -> int:
    line: int = next(t for t in entry.iter_subtrees_topdown() if t.data in _LEAVES).children[0].line
    return line


def _pair(entry: Node, known: tuple[str, ...]) -> tuple[str, Node]:
    """A setting's key and value, if it is one that belongs here."""
    key = entry.children[0].lower() if entry.data == "setting" else str(entry.data)
    if key not in known:
        raise fault(_line(entry), f"{key[:40]!r} does not belong here")
    name, value = entry.children
    return key, name.update(value="") if value is None else value.update(value=value.strip())


def _flag(value: Node) -> bool:
    if value.lower() not in ("true", "false"):
        raise fault(value.line, f"expected true or false, not {value[:40]!r}")
    return bool(value.lower() == "true")


def _read_entry(entry: Node, variable: Variable, is_input: bool, inputs: int) -> None:
    if entry.data == "term":
        name, kind, rest = entry.children
        words = [] if kind.lower() == "function" else (rest or "").split()
        values = [syntax.number(word, name.line) for word in words]
        curve = syntax.fuzzylite_curve(str(kind), values, inputs, name.line)
        variable.terms.append(Term(str(name), curve, name.line))
        return
    known = ("description", "enabled", "range", "lock-range")
    more = ("aggregation", "accumulation", "defuzzifier", "default", "lock-previous", "lock-valid")
    key, value = _pair(entry, known if is_input else known + more)
    if key == "enabled" and not _flag(value):
        raise unsupported(value.line, f"a disabled variable ({variable.name!r})")
    if key == "range":
        ends = [syntax.number(word, value.line) for word in value.split()]
        variable.range = syntax.interval(ends, value.line)
    elif key == "lock-range":
        variable.clamp = _flag(value)
    elif key in ("lock-previous", "lock-valid"):
        variable.hold = _flag(value)
    elif key == "default":
        variable.default = syntax.number(value, value.line)
    elif key in ("aggregation", "accumulation"):
        variable.aggregation = syntax.setting(value, _OPERATORS)
    elif key == "defuzzifier":
        _read_method(value, variable)


def _read_method(value: Node, variable: Variable) -> None:
    name, *rest = value.split() or [""]
    variable.method = syntax.setting(value.update(value=name), _METHODS)
    detail = " ".join(rest)
    if detail.isdecimal() and len(detail) < 10:
        variable.samples = int(detail)
    elif detail.lower() not in ("", "automatic", "takagisugeno"):
        raise unsupported(value.line, f"the defuzzifier {value[:60]!r}")


def _read_block(entries: list[Node], system: System) -> None:
    known = ("description", "enabled", "activation", *Block._fields)
    settings = dict(_pair(entry, known) for entry in entries if entry.data != "rule")
    if "enabled" in settings and not _flag(settings["enabled"]):
        return
    if "activation" in settings:
        activation = settings["activation"]
        if activation.lower() in ("minimum", "algebraicproduct"):  # its meaning before 6.0
            settings.setdefault("implication", activation)
        elif activation.lower() not in ("general", "none", ""):
            raise unsupported(activation.line, f"the activation method {activation[:40]!r}")
    block = Block(
        *(syntax.setting(settings[k], _OPERATORS) if k in settings else None for k in Block._fields)
    )
    system.rules += [syntax.statement(e, block, "fuzzylite") for e in entries if e.data == "rule"]
