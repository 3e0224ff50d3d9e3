"""Rules and terms in plain words, the same in a terminal, a C comment and a web page.

The text holds the user's names as they are; each output escapes it in its own way.
"""

import math

from fuzzc.model.numbers import shortest
from fuzzc.model.types import CategoryTerm, Condition, Feature, Interval, Model, Rule, Trapezoid


def number(value: float) -> str:
    """A reading or a breakpoint, with every digit that float32 needs."""
    return repr(shortest(value)).removesuffix(".0")


def interval_text(interval: Interval) -> str:
    lower, upper = (f"{end:.3g}" for end in interval)
    return lower if lower == upper else f"{lower} to {upper}"


def condition_text(model: Model, condition: Condition) -> str:
    return f"{model.features[condition.feature].name} is {model.term(condition).name}"


def rule_text(model: Model, rule: Rule) -> str:
    vote = f"{model.classes[rule.then]} (weight {interval_text(rule.weight)})"
    if not rule.conditions:
        return f"always {vote}"
    return f"if {' and '.join(condition_text(model, c) for c in rule.conditions)} then {vote}"


def term_text(feature: Feature, index: int) -> str:
    """What a term means, in the user's units."""
    term = feature.terms[index]
    if isinstance(term, CategoryTerm):
        rows = zip(feature.categories or (), term.lower, term.upper, strict=True)
        members = [
            name if lower == 1 else f"{name} ({interval_text(Interval(lower, upper))})"
            for name, lower, upper in rows
            if upper > 0
        ]
        return ", ".join(members) or "no category"
    if term.lower == term.upper:
        return _shape_text(term.lower)
    return f"{_shape_text(term.lower)}; upper bound {_shape_text(term.upper)}"


def _shape_text(shape: Trapezoid) -> str:
    a, b, c, d = map(number, shape)
    if math.isinf(shape.b):
        top = "1 everywhere" if math.isinf(shape.c) else f"1 up to {c}"
    elif math.isinf(shape.c):
        top = f"1 from {b}"
    else:
        top = f"1 at {b}" if b == c else f"1 from {b} to {c}"
    before = [f"0 up to {a}"] if shape.a < shape.b else []
    after = [f"0 from {d}"] if shape.c < shape.d else []
    return ", ".join([*before, top, *after])
