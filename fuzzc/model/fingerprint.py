"""Tell whether a model's rules are still those that its records speak of.

The file is meant to be edited by hand. Its seed and its expected rates then describe another model,
so each is stored with a fingerprint of what it described: the rules with the shapes of their terms.
Names of terms, locks, ranges, scales and the order of features change no score, and are left out.
"""

import json
import zlib
from dataclasses import replace

from fuzzc.model.types import Condition, Model


def fingerprint(model: Model, with_decision: bool = False) -> int:
    def condition(which: Condition) -> tuple[str, int]:
        feature, term = model.features[which.feature], model.term(which)
        exponent = feature.lambda2 / feature.lambda1
        return feature.name, _hash([*term.lower, *term.upper, *term.missing, exponent])

    known = {c: condition(c) for c in {c for rule in model.rules for c in rule.conditions}}
    rules = sorted(
        (sorted(known[c] for c in rule.conditions), [(int(k), _hash([*w])) for k, w in rule.votes])
        for rule in model.rules
    )
    numbers = [model.default, model.sharpness]
    if with_decision and model.decision is not None:
        numbers += [*model.decision.offsets, model.decision.unsure_below]
    return zlib.crc32(json.dumps([rules, _hash(numbers)]).encode())


def _hash(numbers: list[float]) -> int:
    """1 and 1.0 are one number, as are both zeros."""
    return zlib.crc32(repr([float(number) + 0.0 for number in numbers]).encode())


def with_fingerprint(model: Model) -> Model:
    """The model with its provenance marked as describing these very rules."""
    if model.provenance is None:
        return model
    return replace(model, provenance=replace(model.provenance, fingerprint=fingerprint(model)))


def is_as_made(model: Model) -> bool | None:
    """Whether the rules are those that the provenance describes; None if it cannot be told."""
    if model.provenance is None or model.provenance.fingerprint is None:
        return None
    return model.provenance.fingerprint == fingerprint(model)


def is_as_tuned(model: Model) -> bool:
    """Whether the decision's expected rates were worked out for these rules and offsets."""
    tuning = model.tuning
    return tuning is not None and tuning.fingerprint == fingerprint(model, with_decision=True)
