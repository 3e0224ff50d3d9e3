"""Parses a file with Lark, and reads the parts of a parse tree that the formats share.

Those are numbers, ranges, fuzzylite's names for membership functions, and a rule in words. A syntax
error becomes one line that names the place and what was expected there.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from itertools import groupby, pairwise
from typing import Any

from lark import Lark, Token, Tree, UnexpectedInput, UnexpectedToken

from fuzzc.model.control import MAX_NESTING, Curve, Hedge
from fuzzc.model.types import Interval
from fuzzc.systems.system import Block, Clause, Group, Setting, Statement, fault, unsupported

Node = Any  # a Lark tree, whose children are trees, tokens or None

_HEDGES: dict[str, Hedge] = {
    "not": "not",
    "very": 2.0,
    "somewhat": 0.5,
    "extremely": "extremely",
    "seldom": "seldom",
}
# fuzzylite's terms that only need another name, and the count of their parameters before a height.
_SHAPES = {
    "triangle": ("triangle", 3),
    "trapezoid": ("trapezoid", 4),
    "gaussian": ("gaussian", 2),
    "gaussianproduct": ("gaussian pair", 4),
    "bell": ("bell", 3),
    "sigmoid": ("sigmoid", 2),
    "sigmoidproduct": ("sigmoid product", 4),
    "sigmoiddifference": ("sigmoid difference", 4),
    "sshape": ("s", 2),
    "zshape": ("z", 2),
    "pishape": ("pi", 4),
    "ramp": ("ramp", 2),
    "rectangle": ("rectangle", 2),
    "binary": ("binary", 2),
    "constant": ("constant", 1),
}


@cache
def _parser(language: str) -> Lark:
    parts = [language] if language == "fis" else [language, "rule"]
    grammar = "\n".join(
        (files(__package__) / f"grammars/{p}.lark").read_text("utf-8") for p in parts
    )
    return Lark(grammar, parser="lalr", start=["start", "sum"] if language == "fcl" else "start")


def parse(text: str, language: str, start: str = "start") -> Node:
    parser = _parser(language)
    try:
        return parser.parse(text, start=start)
    except UnexpectedInput as error:
        rest = text[error.pos_in_stream or 0 :].partition("\n")[0].strip()
        ended = isinstance(error, UnexpectedToken) and error.token.type == "$END"
        found = "the end of the file" if ended else repr(rest[:40]) if rest else "the line's end"
        expected = getattr(error, "expected", None) or getattr(error, "allowed", None) or ()
        names = sorted({_spoken(parser, name) for name in expected})
        wanted = f"; expected {', '.join(names)}" if 0 < len(names) <= 8 else ""
        line = text.count("\n") if ended else error.line
        raise fault(line, f"not valid {language.upper()} at {found}{wanted}") from None


def _spoken(parser: Lark, terminal: str) -> str:
    words = {"$END": "the end of the file", "<END-OF-FILE>": "the end of the file"}
    words |= {"_NEWLINE": "a new line", "_ASSIGN": "':='", "NUMBER": "a number"}
    words |= dict.fromkeys(("NAME", "KEY", "WORD", "TITLE"), "a name")
    words |= {"TEXT": "a value", "FORMULA": "a formula"}
    if terminal in words:
        return words[terminal]
    pattern = parser.get_terminal(terminal).pattern
    return repr(pattern.value) if pattern.type == "str" else terminal.lstrip("_")


def number(text: str, line: int) -> float:
    try:
        return float(text.replace("_", "?"))  # Python alone reads 1_000
    except ValueError:
        raise fault(line, f"expected a number, not {text[:40]!r}") from None


def interval(values: Sequence[float], line: int) -> Interval:
    if len(values) != 2 or not values[0] <= values[1]:
        raise fault(line, "a range is two numbers, the lower first")
    return Interval(*values)


def setting(token: Token, meanings: Mapping[str, str]) -> Setting | None:
    word = token.strip()
    if word.lower() in ("", "none"):
        return None
    return Setting(meanings.get(word.lower()), word, token.line or 0)


def parameter_count(kind: str) -> int | None:
    """How many parameters one of fuzzylite's shapes takes, if it is one with a fixed count."""
    return _SHAPES[kind][1] if kind in _SHAPES else None


def fuzzylite_curve(kind: str, values: Sequence[float], inputs: int, line: int) -> Curve:
    """A term as fuzzylite names it and orders its parameters."""
    if kind.lower() == "function":
        raise unsupported(line, f"a formula term ({kind})")
    if kind.lower() == "linear":
        return Curve("linear", (*values, 0.0) if len(values) == inputs else tuple(values))
    if kind.lower() == "discrete":
        pairs = tuple(values[: len(values) // 2 * 2])
        repeated = len(pairs) > 2 and pairs[-2] == pairs[-4]  # the last point then wins
        return Curve("points", pairs + pairs[-2:] * repeated, *values[len(pairs) :])
    if kind.lower() not in _SHAPES:
        raise unsupported(line, f"the term shape {kind[:40]!r}")
    shape, count = _SHAPES[kind.lower()]
    if len(values) not in (count, count + 1):
        raise fault(line, f"{kind} takes {count} parameters, not {len(values)}")
    own, height = tuple(values[:count]), values[count:]
    if shape in ("sigmoid product", "sigmoid difference"):
        own = (own[0], own[1], own[3], own[2])
    elif shape == "rectangle":
        shape, own = "trapezoid", (own[0], own[0], own[1], own[1])
    elif shape in ("ramp", "binary"):
        if not abs(own[0] - own[1]) > 0:
            raise fault(line, f"{kind} needs two different numbers")
        top = own[1] if shape == "ramp" else own[0]
        rises = own[0] < own[1]
        shape = "trapezoid"
        own = (own[0], top, math.inf, math.inf) if rises else (-math.inf, -math.inf, top, own[0])
    return Curve(shape, own, *height)


def statement(rule: Node, block: Block, tool: str) -> Statement:
    """A rule in words. In fuzzylite AND binds tighter than OR; jFuzzyLogic goes left to right."""
    premise, then = rule.children
    parts: list[Node] = [part.children for part in then.children if isinstance(part, Tree)]
    line = next(t for t in premise.iter_subtrees_topdown() if t.data == "clause").children[0].line
    if any(weight is not None for _, weight in parts[:-1]):
        raise unsupported(line, "a weight for each conclusion (WITH before the rule's end)")
    conclusions = tuple(_clause(clause) for clause, _ in parts)
    if tool == "fuzzylite":
        conclusions = carry_hedges(conclusions)
    weight = 1.0 if parts[-1][1] is None else float(parts[-1][1])
    return Statement(_premise(premise, tool, line, 0), conclusions, weight, block, line)


def has_or_before_and(rule: Node) -> bool:
    """Whether the rule holds `a OR b AND c`, which the tools group differently."""
    premises = (node.children[1::2] for node in rule.iter_subtrees() if node.data == "premise")
    return any(("or", "and") in pairwise(map(str.lower, joints)) for joints in premises)


def carry_hedges(conclusions: Sequence[Clause]) -> tuple[Clause, ...]:
    """In fuzzylite a conclusion's hedges change the rule's degree for the later conclusions too."""
    result: list[Clause] = []
    for clause in conclusions:
        hedges = (result[-1].hedges if result else ()) + clause.hedges
        result.append(clause._replace(hedges=hedges[: MAX_NESTING + 1]))
    return tuple(result)


def _premise(node: Node, tool: str, line: int, depth: int) -> Group | Clause:
    if node.data == "clause":
        return _clause(node)
    joints = [token.lower() for token in node.children[1::2]]
    runs = [(word, len(list(run))) for word, run in groupby(joints)]
    depth += 1 if tool == "fuzzylite" else max(1, len(runs))
    if depth > MAX_NESTING:
        raise fault(line, f"the rule is nested more than {MAX_NESTING} deep")
    operands = [_premise(child, tool, line, depth) for child in node.children[::2]]
    if node.data == "negation":
        return Group("not", tuple(operands))
    if tool == "fuzzylite":
        terms = [[operands[0]]]
        for joint, operand in zip(joints, operands[1:], strict=True):
            terms += [[]] * (joint == "or")
            terms[-1].append(operand)
        return Group("or", tuple(Group("and", tuple(term)) for term in terms))
    result, taken = operands[0], 1
    for word, count in runs:
        result = Group(word, (result, *operands[taken : taken + count]))
        taken += count
    return result


def _clause(node: Node) -> Clause:
    variable, *words, term = node.children
    if len(words) > MAX_NESTING:
        raise fault(variable.line, f"the rule is nested more than {MAX_NESTING} deep")
    for word in words:
        if word.lower() not in _HEDGES:
            raise fault(word.line, f"expected AND, OR, THEN or a hedge near {word[:40]!r}")
    hedges = tuple(_HEDGES[word.lower()] for word in reversed(words))
    return Clause(str(variable), str(term), hedges)
