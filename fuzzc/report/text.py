"""A model as text for a terminal: its rules, then what each term that they use means."""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from fuzzc.model import identity
from fuzzc.model.fingerprint import is_as_made, is_as_tuned
from fuzzc.model.text import interval_text, rule_text, term_text
from fuzzc.model.types import (
    EVERYWHERE,
    NEVER,
    NOWHERE,
    CategoryTerm,
    Feature,
    Interval,
    Model,
    Rule,
    Term,
)
from fuzzc.report import control, decision

_LONGEST_LIST = 400
"""In characters. A longer list of categories is cut to the first few."""
_CATEGORIES_OF_MANY = 8


class Readable:
    """A result that a notebook shows as it prints, and not as a list of its fields."""

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(str(self))


def printable(text: str) -> str:
    """Spell out the characters that would steer a terminal or break a line."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def as_text(lines: Iterable[str]) -> str:
    return "\n".join(map(printable, lines))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def aligned(rows: Sequence[Sequence[object]], left: int = 1) -> list[str]:
    """A table whose first `left` columns are flush left and the rest flush right."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]

    def line(row: list[str]) -> str:
        pad = [str.ljust if i < left else str.rjust for i in range(len(row))]
        return "  ".join(f(cell, w) for f, cell, w in zip(pad, row, widths, strict=True))

    return [f"  {line(row)}".rstrip() for row in cells]


def rule_numbers(model: Model) -> dict[int, int]:
    """The number that reports give each rule, by its index. Base votes have none."""
    indexes = (index for index, rule in enumerate(model.rules) if rule.conditions)
    return {index: number for number, index in enumerate(indexes, 1)}


def used_terms(model: Model) -> dict[int, list[int]]:
    """The terms that rules use, by feature, both in the model's order."""
    terms: dict[int, list[int]] = {}
    for feature, term in sorted({c for rule in model.rules for c in rule.conditions}):
        terms.setdefault(feature, []).append(term)
    return terms


def falls_back(model: Model) -> bool:
    """Whether a row can get no vote at all, and so take the default class."""
    return not any(rule.weight.upper for rule in model.rules if not rule.conditions)


def size_text(model: Model) -> str:
    votes = f"{model.vote_count:,} votes, " if model.vote_count > model.rule_count else ""
    return (
        f"{counted(model.rule_count, 'rule')}, {counted(model.condition_count, 'condition')}, "
        f"{votes}{len(model.used_features):,} of {counted(len(model.features), 'feature')} used"
    )


def exponent_text(feature: Feature) -> str:
    """Nothing for the usual exponent of 1."""
    exponent = feature.lambda2 / feature.lambda1
    return "" if exponent == 1 else f"degrees raised to the power {exponent:.3g}"


def asks_if_missing(term: Term) -> bool:
    """Whether the term is "is missing" or "is not missing", and says nothing of the value."""
    if isinstance(term, CategoryTerm):
        only = {*term.lower, *term.upper}
        return (only, term.missing) in (({0}, (1, 1)), ({1}, NEVER))
    return term.upper == NOWHERE or (term.lower, term.missing) == (EVERYWHERE, NEVER)


def shape_text(feature: Feature, index: int) -> str:
    """The term in full, unless it holds for more categories than anyone would read."""
    term, categories = feature.terms[index], feature.categories or ()
    members = [code for code in range(len(categories)) if term.upper[code]]
    if (
        len(whole := term_text(feature, index)) <= _LONGEST_LIST
        or len(members) <= _CATEGORIES_OF_MANY
    ):
        return whole
    members.sort(key=lambda code: -term.lower[code] - term.upper[code])
    first, rest = members[:_CATEGORIES_OF_MANY], members[_CATEGORIES_OF_MANY:]
    named = (
        f"{categories[c]} ({interval_text(Interval(term.lower[c], term.upper[c]))})" for c in first
    )
    span = Interval(min(term.lower[c] for c in rest), max(term.upper[c] for c in rest))
    none = f"; 0 for {left:,}" if (left := len(categories) - len(members)) else ""
    return f"{', '.join(named)} and {len(rest):,} more ({interval_text(span)}){none}"


def meaning_text(feature: Feature, index: int) -> str:
    """What a term's name leaves unsaid, which for a few categories may be nothing."""
    term, shape = feature.terms[index], shape_text(feature, index)
    if asks_if_missing(term) and term.name == (
        "missing" if term.missing.lower == 1 else "not missing"
    ):
        return ""
    parts = [] if term.name in (shape, f"one of {shape}") else [shape]
    if term.missing != NEVER:
        parts.append(f"{interval_text(term.missing)} if missing")
    return "; ".join(parts)


def model_text(model: Model) -> str:
    """What `fuzzc show` prints, with no line break at the end."""
    title = f"{model.target}: {size_text(model)}"
    if model.control is not None:
        return as_text([title, *control.controller_lines(model)])
    lines = [title, *window_lines(model), "", *_rule_lines(model)]
    for index, terms in used_terms(model).items():
        lines += _feature_lines(model.features[index], terms)
    if constraints := decision.constraint_sentences(model):
        lines += ["", "Whatever the other readings", *(f"  {line}" for line in constraints)]
    return as_text(lines + ([] if model.decision is None else ["", *decision_lines(model)]))


def window_lines(model: Model) -> list[str]:
    if (window := model.window) is None:
        return []
    rate = f" at {window.rate:g} Hz" if window.rate else ""
    channels = ", ".join(channel.name for channel in window.channels)
    return [f"Over windows of {window.length:,} samples{rate}, every {window.hop:,}, of {channels}"]


def decision_lines(model: Model) -> list[str]:
    lines = ["The decision", *(f"  {line}" for line in decision.decision_sentences(model))]
    expected = decision.expectation_rows(model)
    return [*lines, "", *aligned(expected)] if expected else lines


def origin_text(model: Model) -> str:
    """A seed is given only where it would make these very rules again."""
    if (made := model.provenance) is None:
        return ""
    if (as_made := is_as_made(model)) is False:
        return f"Made by fuzzc {made.version}, and edited since."
    replayable = as_made and made.seed is not None and "minimized_on" not in dict(made.options)
    return f"Made by fuzzc {made.version}{f' with seed {made.seed}' if replayable else ''}."


def model_json(model: Model) -> dict[str, Any]:
    """What `fuzzc show --json` prints: what a script cannot simply read in the model file."""
    return {
        "rules": model.rule_count,
        "conditions": model.condition_count,
        "reads": [model.features[index].name for index in model.used_features],
        "text": control.rule_lines(model)[1]
        if model.control
        else [rule_text(model, rule) for rule in model.rules],
        "votes": model.vote_count,
        "monotone": decision.constraint_sentences(model),
        "decision": _decision_json(model),
        "edited": None if (as_made := is_as_made(model)) is None else not as_made,
        "model_hash": identity.model_hash(model),
        **{
            kind: {
                "interface_hash": identity.interface_hash(model, integer),
                "layout_hash": identity.layout_hash(model, integer),
            }
            for kind, integer in (("float", False), ("integer", True))
        },
    }


def _decision_json(model: Model) -> dict[str, Any] | None:
    if model.decision is None:
        return None
    fields: dict[str, Any] = msgspec.to_builtins(model.decision)
    tuning = fields.pop("tuning") or {}
    expected = tuning["expected"] if is_as_tuned(model) else None
    return fields | {"goal": tuning.get("goal"), "expected": expected}


def rule_line(model: Model, rule: Rule) -> str:
    return rule_text(model, rule) + " [locked]" * rule.locked


def _rule_lines(model: Model) -> list[str]:
    numbers = rule_numbers(model)
    width = len(str(len(numbers)))
    lines = [f"  {n:>{width}}. {rule_line(model, model.rules[i])}" for i, n in numbers.items()]
    others = [rule_line(model, rule) for rule in model.rules if not rule.conditions]
    if falls_back(model):
        others.append(f"otherwise {model.classes[model.default]}")
    return lines + [" " * (width + 4) + line for line in others]


def _feature_lines(feature: Feature, terms: list[int]) -> list[str]:
    exponent = exponent_text(feature)
    meanings = {feature.terms[i].name: text for i in terms if (text := meaning_text(feature, i))}
    if not meanings:
        return []
    width = min(24, max(map(len, meanings)))
    title = f"{feature.name} ({exponent})" if exponent else feature.name
    return ["", title, *(f"  {name:<{width}}  {text}" for name, text in meanings.items())]
