"""A model as text for a terminal: its rules, then what each term that they use means."""

from collections.abc import Iterable
from typing import Any

from fuzzc.model import identity
from fuzzc.model.text import interval_text, rule_text, term_text
from fuzzc.model.types import NEVER, Feature, Model


def printable(text: str) -> str:
    """Spell out the characters that would steer a terminal or break a line."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def as_text(lines: Iterable[str]) -> str:
    return "\n".join(map(printable, lines))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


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
    return (
        f"{counted(model.rule_count, 'rule')}, {counted(model.condition_count, 'condition')}, "
        f"{len(model.used_features):,} of {counted(len(model.features), 'feature')} used"
    )


def exponent_text(feature: Feature) -> str:
    """Nothing for the usual exponent of 1."""
    exponent = feature.lambda2 / feature.lambda1
    return "" if exponent == 1 else f"degrees raised to the power {exponent:.3g}"


def meaning_text(feature: Feature, index: int) -> str:
    """What a term's name leaves unsaid, which for a few categories may be nothing."""
    term, shape = feature.terms[index], term_text(feature, index)
    parts = [] if term.name in (shape, f"one of {shape}") else [shape]
    if term.missing != NEVER:
        parts.append(f"{interval_text(term.missing)} if missing")
    return "; ".join(parts)


def model_text(model: Model) -> str:
    """What `fuzzc show` prints, with no line break at the end."""
    lines = [f"{model.target}: {size_text(model)}", "", *_rule_lines(model)]
    for index, terms in used_terms(model).items():
        lines += _feature_lines(model.features[index], terms)
    return as_text(lines)


def model_json(model: Model) -> dict[str, Any]:
    """What `fuzzc show --json` prints: what a script cannot simply read in the model file."""
    return {
        "rules": model.rule_count,
        "conditions": model.condition_count,
        "reads": [model.features[index].name for index in model.used_features],
        "text": [rule_text(model, rule) for rule in model.rules],
        "model_hash": identity.model_hash(model),
        **{
            kind: {
                "interface_hash": identity.interface_hash(model, integer),
                "layout_hash": identity.layout_hash(model, integer),
            }
            for kind, integer in (("float", False), ("integer", True))
        },
    }


def _rule_lines(model: Model) -> list[str]:
    numbers = rule_numbers(model)
    width = len(str(len(numbers)))
    lines = [f"  {n:>{width}}. {rule_text(model, model.rules[i])}" for i, n in numbers.items()]
    others = [rule_text(model, rule) for rule in model.rules if not rule.conditions]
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
