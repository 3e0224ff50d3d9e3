"""Say what changed between two models.

Their interfaces are compared first, which tells whether code written for the old one can call the
new one. Rules are then paired by their wording, so that a moved weight or breakpoint is a change
and not a new rule. Given rows, both models label them, and the labels are compared.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

from fuzzc.data.options import Data
from fuzzc.model import identity, interface, reference
from fuzzc.model.text import interval_text, number, rule_text, term_text
from fuzzc.model.types import NEVER, Decision, Interval, Label, Model, Rule
from fuzzc.model.votes import merged
from fuzzc.report import control
from fuzzc.report.decision import constraint_sentences, goal_text, offsets_text
from fuzzc.report.text import (
    Readable,
    as_text,
    counted,
    exponent_text,
    rule_line,
    size_text,
    used_terms,
)

_MOST_MOVED = 8


@dataclass(frozen=True)
class Relabelled:
    old: Label
    new: Label
    rows: int


@dataclass(frozen=True)
class OnRows:
    rows: int
    relabelled: list[Relabelled]
    recall: dict[str, tuple[float, float]]
    """Old and new, by class. Empty where the rows have no labels."""
    accuracy: tuple[float, float] | None


@dataclass(frozen=True)
class Diff(Readable):
    """Each change is a sentence. Printed, it is what `fuzzc diff` prints."""

    identical: bool
    sizes: tuple[str, str]
    incompatible: list[str]
    """What would mislead a caller that was written for the old model."""
    additions: list[str]
    newly_read: list[str]
    no_longer_read: list[str]
    rules_removed: list[str]
    rules_added: list[str]
    other_changes: list[str]
    on_rows: OnRows | None = None
    outputs_moved: list[str] | None = None
    """For controllers, in place of `on_rows`."""

    @property
    def compatible(self) -> bool:
        return not self.incompatible

    def as_json(self) -> dict[str, Any]:
        return {"compatible": self.compatible, **asdict(self)}

    def __str__(self) -> str:
        return as_text(self._lines())

    def _lines(self) -> Iterator[str]:
        verdict = "compatible" if self.compatible else "INCOMPATIBLE"
        yield "The models are the same." if self.identical else f"The interface is {verdict}."
        hint = " (train --like keeps the interface)" * (self.outputs_moved is None)
        sections = {
            f"Changes that break callers{hint}": self.incompatible,
            "Added to the interface": self.additions,
            "Features newly read (callers must fill their slots)": self.newly_read,
            "Features no longer read": self.no_longer_read,
            "Size": [] if self.identical else [f"old: {self.sizes[0]}", f"new: {self.sizes[1]}"],
            "Rules removed": self.rules_removed,
            "Rules added": self.rules_added,
            "Other changes": self.other_changes,
            "Outputs moved": self.outputs_moved or [],
        }
        if self.on_rows is not None:
            sections |= _row_sections(self.on_rows)
        for title, lines in sections.items():
            if lines:
                yield from ["", title, *(f"  {line}" for line in lines)]


def _row_sections(found: OnRows) -> dict[str, list[str]]:
    changed = sum(change.rows for change in found.relabelled)
    moves = [f"{m.old} -> {m.new}: {counted(m.rows, 'row')}" for m in found.relabelled]
    accuracy = {} if found.accuracy is None else {"all rows": found.accuracy}
    shares = [*found.recall.items(), *accuracy.items()]
    return {
        "Labels changed": [f"{changed:,} of {counted(found.rows, 'row')}", *moves],
        "Recall": [f"{name}: {old:.1%} -> {new:.1%}" for name, (old, new) in shares],
    }


def diff(
    old: Model, new: Model, data: Data = None, target: str | None = None, integer: bool = True
) -> Diff:
    """With `integer` off, scales do not count: float and ONNX callers never see them."""
    before, after = interface.interface_of(old, integer), interface.interface_of(new, integer)
    found = Diff(
        identical=identity.model_hash(old) == identity.model_hash(new),
        sizes=(size_text(old), size_text(new)),
        incompatible=interface.incompatibilities(before, after),
        additions=interface.additions(before, after),
        newly_read=interface.newly_read(before, after),
        no_longer_read=interface.newly_read(after, before),
        rules_removed=[],
        rules_added=[],
        other_changes=[],
    )
    if old.control is not None or new.control is not None:
        return replace(found, **control.changes(old, new, data))
    old_rules, new_rules = _by_wording(old), _by_wording(new)
    return replace(
        found,
        rules_removed=[rule_line(old, r) for key, r in old_rules.items() if key not in new_rules],
        rules_added=[rule_line(new, r) for key, r in new_rules.items() if key not in old_rules],
        other_changes=list(_other_changes(old, new)),
        on_rows=None if data is None else _on_rows(old, new, data, target),
    )


def _by_wording(model: Model) -> dict[object, Rule]:
    """Rules by their names alone, whatever the order of features. Equal rules add their votes."""
    rules: dict[object, Rule] = {}
    for rule in model.rules:
        names = ((model.features[c.feature].name, model.term(c).name) for c in rule.conditions)
        key = frozenset(names), model.classes[rule.then]
        rules[key] = merged(rules[key], rule) if key in rules else rule
    return rules


def _other_changes(old: Model, new: Model) -> Iterator[str]:
    new_rules = _by_wording(new)
    for key, rule in _by_wording(old).items():
        if key in new_rules:
            yield from (
                f"{rule_text(old, rule)} {c}" for c in _rule_changes(old, rule, new, new_rules[key])
            )
    before, after = _meanings(old), _meanings(new)
    for what, was in before.items():
        now = after.get(what, was)
        if isinstance(was, dict) and isinstance(now, dict):
            yield from (f"{what}: {change}" for change in _moved_degrees(was, now))
        elif now != was and type(now) is type(was):
            yield f"{what}: {was} -> {now}"
    held, holds = constraint_sentences(old), constraint_sentences(new)
    yield from (f"no longer guaranteed: {line}" for line in held if line not in holds)
    yield from (f"now guaranteed: {line}" for line in holds if line not in held)


def _rule_changes(old: Model, was: Rule, new: Model, now: Rule) -> Iterator[str]:
    before, after = ({m.classes[k]: w for k, w in r.votes} for m, r in ((old, was), (new, now)))
    if before != after and not now.also:
        yield f"now has weight {interval_text(now.weight)}{' and no other vote' * bool(was.also)}"
    elif before != after:
        yield f"now votes {', '.join(f'{label} {interval_text(w)}' for label, w in after.items())}"
    if was.locked != now.locked:
        yield "is now locked" if now.locked else "is no longer locked"


Degrees = dict[str, Interval]


def _moved_degrees(was: Degrees, now: Degrees) -> Iterator[str]:
    """The categories whose degrees differ, the largest change first. A new one had none."""
    pairs = {name: (was.get(name, NEVER), now.get(name, NEVER)) for name in was | now}
    moved = [(name, *pair) for name, pair in pairs.items() if pair[0] != pair[1]]
    moved.sort(key=lambda each: -abs(sum(each[1]) - sum(each[2])))
    parts = [f"{n} {interval_text(a)} -> {interval_text(b)}" for n, a, b in moved[:_MOST_MOVED]]
    if len(moved) > _MOST_MOVED:
        parts.append(f"and {len(moved) - _MOST_MOVED:,} more categories")
    if parts:
        yield ", ".join(parts)


def _meanings(model: Model) -> dict[str, str | Degrees]:
    """All else that a prediction depends on, in words or by category."""
    decision = model.decision or Decision((0.0,) * len(model.classes))
    offsets = sorted((str(c), o) for c, o in zip(model.classes, decision.offsets, strict=True) if o)
    amounts = ", ".join(f"{label} {offset:g}" for label, offset in offsets)
    meanings: dict[str, str | Degrees] = {
        "the default class": str(model.classes[model.default]),
        "the sharpness": f"{model.sharpness:g}",
        "the decision": offsets_text(model) + (f" (offsets: {amounts})" if amounts else ""),
        "the decision's goal": goal_text(decision.tuning.goal) if decision.tuning else "none",
        "the margin below which a row is unsure": f"{decision.unsure_below:g}",
    }
    for index, terms in used_terms(model).items():
        feature = model.features[index]
        meanings[f"the exponent of {feature.name}"] = exponent_text(feature) or "none"
        if feature.range is not None:
            meanings[f"the range of {feature.name}"] = " to ".join(map(number, feature.range))
        for place in terms:
            term = feature.terms[place]
            condition = f"{feature.name} is {term.name}"
            if feature.categories is None:
                meanings[condition] = term_text(feature, place)
            else:
                degrees = map(Interval, term.lower, term.upper)
                meanings[condition] = dict(zip(feature.categories, degrees, strict=True))
            meanings[f"{condition}, if missing"] = interval_text(term.missing)
    return meanings


def _on_rows(old: Model, new: Model, data: Data, target: str | None) -> OnRows:
    """Each model reads the table by its own names and codes, and labels are compared as text."""
    from fuzzc.data.inputs import read_maybe_labelled
    from fuzzc.evaluation.scores import scored

    predictions, scores = [], []
    for model in (old, new):
        x, labelled = read_maybe_labelled(model, data, target)
        predictions.append(reference.predict(model, x).tolist())
        if labelled is not None:
            scores.append(scored(model, labelled))
    pairs = Counter(zip(*predictions, strict=True)).most_common()
    moves = (Relabelled(old.classes[a], new.classes[b], rows) for (a, b), rows in pairs)
    relabelled = [move for move in moves if str(move.old) != str(move.new)]
    if len(scores) < 2:
        return OnRows(len(x), relabelled, {}, None)
    before, after = ({str(label): r for label, r in each.recall.items()} for each in scores)
    recall = {label: (before.get(label, 0.0), share) for label, share in after.items()}
    return OnRows(len(x), relabelled, recall, (scores[0].accuracy, scores[1].accuracy))
