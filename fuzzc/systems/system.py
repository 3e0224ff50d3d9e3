"""A fuzzy system as its file states it, and the step from there to a model.

Readers translate a format's words and nothing more. Here names become indexes, everything is
checked, and the tool's habits are written into the model.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, get_args

from fuzzc.errors import FuzzcError, suggestion
from fuzzc.model import control, curves, numbers
from fuzzc.model.control import (
    Conclusion,
    Conjunction,
    Control,
    Curve,
    Disjunction,
    Hedge,
    Hedged,
    Logic,
    Operators,
    Output,
    OutputTerm,
    Premise,
)
from fuzzc.model.types import Condition, Feature, Interval, Model, Provenance, Rule
from fuzzc.systems.tools import Tool
from fuzzc.version import VERSION


def fault(line: int, cause: str) -> FuzzcError:
    return FuzzcError(f"line {line}: {cause}")


def unsupported(line: int, what: str) -> FuzzcError:
    return fault(line, f"{what} is not supported")


class Setting(NamedTuple):
    """An operator or a method: what it means to fuzzc, if anything, and how the file spells it.

    One that fuzzc lacks is refused only if some rule needs it.
    """

    meaning: str | None
    written: str
    line: int


class Term(NamedTuple):
    name: str
    curve: Curve
    line: int


@dataclass
class Variable:
    name: str
    line: int
    terms: list[Term] = field(default_factory=list)
    range: Interval | None = None
    clamp: bool = False
    method: Setting | None = None  # by MATLAB's names
    aggregation: Setting | None = None
    samples: int | None = None
    default: float = math.nan
    hold: bool = False


class Clause(NamedTuple):
    """A variable and its term, each by name or by index. Hedges apply in order."""

    variable: str | int
    term: str | int | None  # None is "any"
    hedges: tuple[Hedge, ...] = ()


class Group(NamedTuple):
    word: Literal["and", "or", "not"]
    operands: tuple["Group | Clause", ...]


class Block(NamedTuple):
    conjunction: Setting | None = None
    disjunction: Setting | None = None
    implication: Setting | None = None


class Statement(NamedTuple):
    """A rule."""

    premise: Group | Clause
    conclusions: tuple[Clause, ...]
    weight: float
    block: Block
    line: int


@dataclass
class System:
    tool: Tool
    inputs: list[Variable] = field(default_factory=list)
    outputs: list[Variable] = field(default_factory=list)
    rules: list[Statement] = field(default_factory=list)


def to_model(system: System, samples: int | None = None) -> Model:
    for kind, variables in (("input", system.inputs), ("output", system.outputs)):
        if not variables:
            raise FuzzcError(f"the system has no {kind}")
        _at_most(control.MAX_VARIABLES, variables, f"{kind}s")
    _at_most(control.MAX_CONTROL_RULES, system.rules, "rules")
    _require_distinct([*system.inputs, *system.outputs], "variable")
    for variable in (*system.inputs, *system.outputs):
        # The other tools let terms share a name, and mean the first.
        if system.tool.name != "jfuzzylogic":
            names = distinct(term.name for term in variable.terms)
            variable.terms = [
                t._replace(name=n) for t, n in zip(variable.terms, names, strict=True)
            ]
        _check_terms(variable, len(system.inputs))
    features = tuple(map(_feature, system.inputs))
    outputs = tuple(_output(variable, system.tool, samples) for variable in system.outputs)
    resolver = _Resolver(system, outputs)
    rules = tuple(filter(None, map(resolver.rule, system.rules)))
    clamped = (i for i, v in enumerate(system.inputs) if v.clamp and features[i].range is not None)
    tool = system.tool
    head = Control(tool.name, outputs, tuple(resolver.conclusions), tuple(clamped), tool.epsilon)
    made = Provenance(VERSION, options=(("command", "import"),))
    return control.make_model(features, rules, head, made)


def distinct(names: Iterable[str]) -> list[str]:
    """The names, with a number after each that repeats an earlier one."""
    seen: Counter[str] = Counter()
    result = []
    for name in names:
        seen[name] += 1
        result.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return result


def _at_most(limit: int, items: Sequence[Variable | Term | Statement], what: str) -> None:
    if len(items) > limit:
        raise fault(items[limit].line, f"there are {len(items):,} {what}; the limit is {limit:,}")


def _require_distinct(items: Iterable[Variable | Term], kind: str) -> None:
    lines: dict[str, int] = {}
    for item in items:
        if item.name in lines:
            raise fault(item.line, f"the {kind} {item.name!r} is also on line {lines[item.name]}")
        lines[item.name] = item.line


def _check_terms(variable: Variable, inputs: int) -> None:
    _at_most(control.MAX_TERMS, variable.terms, f"terms of {variable.name!r}")
    _require_distinct(variable.terms, "term")
    for name, curve, line in variable.terms:
        if cause := curves.fault(curve, inputs):
            raise fault(line, f"the term {name!r}: {cause}")


def _finite(variable: Variable) -> Interval | None:
    ends = variable.range
    if ends is not None and not ends.lower <= ends.upper:
        raise fault(variable.line, f"the range of {variable.name!r} must start below its end")
    if ends is None or max(map(abs, ends)) <= curves.LARGEST_PARAMETER:
        return ends
    if variable.clamp and min(map(abs, ends)) < math.inf:
        raise unsupported(variable.line, f"locking {variable.name!r} to so wide a range")
    return None


def _feature(variable: Variable) -> Feature:
    terms = []
    for name, curve, line in variable.terms:
        if cause := curves.input_fault(curve):
            raise fault(line, f"the term {name!r}: {cause}")
        terms.append(curves.input_term(name, curve))
    ends = _finite(variable)
    return Feature(
        variable.name, tuple(terms), range=ends and Interval(*map(numbers.to_float32, ends))
    )


def _output(variable: Variable, tool: Tool, samples: int | None) -> Output:
    if not variable.terms:
        raise fault(variable.line, f"the output {variable.name!r} has no terms")
    if variable.method is None:
        raise fault(variable.line, f"the output {variable.name!r} has no defuzzifier")
    meaning, written, line = variable.method
    if meaning is None or meaning not in tool.methods:
        raise unsupported(line, f"{tool.name}'s defuzzifier {written!r}")
    output = Output(
        variable.name,
        tuple(OutputTerm(name, curve) for name, curve, _ in variable.terms),
        tool.methods[meaning],
        "sum",
        _finite(variable),
        default=None if math.isnan(variable.default) else variable.default,
        hold=variable.hold,
    )
    output = replace(output, clamp=variable.clamp and output.range is not None)
    if output.weighted:
        for name, curve, at in variable.terms:
            if curve.shape not in curves.FUNCTIONS:
                raise unsupported(at, f"Tsukamoto inference ({written} on the curve {name!r})")
        if output.range is not None and output.range.lower == output.range.upper:
            output = replace(output, range=None, clamp=False)
    else:
        count = next(n for n in (samples, variable.samples, tool.samples) if n is not None)
        output = replace(output, samples=count, grid=tool.grid)
    if tool.merges_singletons or not output.weighted:
        aggregation = _operator(variable.aggregation, Disjunction, "aggregation", variable.line)
        output = replace(output, aggregation=aggregation)
    if cause := control.output_fault(output):
        raise fault(variable.line, f"the output {variable.name!r}: {cause}")
    return output


def _operator(
    setting: Setting | None, kind: object, role: str, line: int, needed: bool = True
) -> Any:
    if not needed and (setting is None or setting.meaning not in get_args(kind)):
        return get_args(kind)[0]
    if setting is None:
        raise fault(line, f"no {role} operator is set, and one is needed")
    if setting.meaning not in get_args(kind):
        raise unsupported(setting.line, f"the {role} operator {setting.written!r}")
    return setting.meaning


class _Resolver:
    """Turns statements into rules, and numbers their conclusions as it meets them."""

    def __init__(self, system: System, outputs: tuple[Output, ...]) -> None:
        self.system, self.outputs = system, outputs
        self.conclusions: dict[Conclusion, int] = {}
        self.inputs_by_name = {v.name: i for i, v in enumerate(system.inputs)}
        self.outputs_by_name = {v.name: i for i, v in enumerate(system.outputs)}
        self.terms_by_name = {
            variable.name: {term.name: i for i, term in enumerate(variable.terms)}
            for variable in (*system.inputs, *system.outputs)
        }

    def rule(self, statement: Statement) -> Rule | None:
        _, clauses, weight, block, line = statement
        if not 0 <= weight <= control.LARGEST_WEIGHT:
            raise fault(line, f"a weight must lie between 0 and {control.LARGEST_WEIGHT:g}")
        words: set[str] = set()
        premise = self._premise(statement.premise, words, line)
        if control.depth(premise) > control.MAX_NESTING:
            raise fault(line, f"the rule is nested more than {control.MAX_NESTING} deep")
        conclusions = [self._conclusion(clause, line) for clause in clauses]
        sampled = not all(self.outputs[conclusion.output].weighted for conclusion in conclusions)
        operators = Operators(
            _operator(block.conjunction, Conjunction, "AND", line, "and" in words),
            _operator(block.disjunction, Disjunction, "OR", line, "or" in words),
            _operator(block.implication, Conjunction, "implication", line, sampled),
        )
        votes = [self.conclusions.setdefault(c, len(self.conclusions)) for c in conclusions]
        return control.make_rule(Logic(premise, operators), votes, weight) if votes else None

    def _premise(self, node: Group | Clause, words: set[str], line: int) -> Premise:
        if isinstance(node, Group):
            parts = tuple(self._premise(operand, words, line) for operand in node.operands)
            if node.word == "not":
                return Hedged("not", parts[0])
            if len(parts) > 1:
                words.add(node.word)
            return control.joined(node.word, parts)
        if node.variable in self.outputs_by_name:
            raise unsupported(line, f"chaining (the output {node.variable!r} in a condition)")
        feature = _index(node.variable, self.inputs_by_name, "input", line)
        premise: Premise = control.ALWAYS
        variable = self.system.inputs[feature]
        is_any = str(node.term).lower() == "any" and (
            self.system.tool.name == "fuzzylite"
            or node.term not in self.terms_by_name[variable.name]
        )
        if node.term is not None and not is_any:
            premise = Condition(feature, self._term(variable, node.term, line))
        for hedge in node.hedges:
            premise = Hedged(hedge, premise)
        return premise

    def _conclusion(self, clause: Clause, line: int) -> Conclusion:
        index = _index(clause.variable, self.outputs_by_name, "output", line)
        output, tool = self.outputs[index], self.system.tool
        if clause.term is None:
            raise unsupported(line, "the hedge 'any' in a conclusion")
        term = self._term(self.system.outputs[index], clause.term, line)
        if output.weighted and tool.merges_singletons:
            term = [curve for _, curve in output.terms].index(output.terms[term].curve)
        if len(clause.hedges) > control.MAX_NESTING:
            raise fault(line, f"the rule is nested more than {control.MAX_NESTING} deep")
        if tool.name == "fuzzylite":
            return Conclusion(index, term, degree_hedges=clause.hedges)
        if not output.weighted or not clause.hedges:
            return Conclusion(index, term, term_hedges=clause.hedges)
        if tool.name != "octave":
            raise unsupported(line, f"NOT on {output.name!r}, a Sugeno output,")
        inverse = (hedge if isinstance(hedge, str) else 1 / hedge for hedge in clause.hedges)
        return Conclusion(index, term, degree_hedges=tuple(inverse))

    def _term(self, variable: Variable, term: str | int, line: int) -> int:
        return _index(term, self.terms_by_name[variable.name], f"term of {variable.name!r}", line)


def _index(key: str | int, known: dict[str, int], kind: str, line: int) -> int:
    """Names match exactly, or else in any letter case if that leaves one."""
    if isinstance(key, int):
        if key >= len(known):
            raise fault(line, f"there is no {kind} with the number {key + 1}")
        return key
    if key in known:
        return known[key]
    alike = [index for name, index in known.items() if name.casefold() == key.casefold()]
    if len(alike) != 1:
        raise fault(line, f"there is no {kind} called {key!r}{suggestion(key, known)}")
    return alike[0]
