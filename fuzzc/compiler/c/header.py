"""What a header declares about one model, and how to read its interface back."""

import json
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from fuzzc.compiler.c.syntax import constants
from fuzzc.model import identity
from fuzzc.model.interface import interface_of
from fuzzc.model.text import number
from fuzzc.model.types import Feature, Model, Scale

_INTERFACE = re.compile(r"^/\* fuzzc interface: (\{.*\}) \*/\r?$", re.MULTILINE)


@dataclass(frozen=True)
class IntegerFormat:
    """What a caller of integer code must know. The error bound is in the model's units."""

    scales: tuple[Scale | None, ...]
    score_scale: float
    error_bound: float


class Named(NamedTuple):
    """A word for constants, and the name as it was written."""

    word: str
    name: str


class Input(NamedTuple):
    word: str
    name: str
    note: str
    read: bool
    categories: list[Named]
    first_category: int  # its place among the categories of all features
    scale: Scale | None


@dataclass(frozen=True)
class Declarations:
    inputs: list[Input]
    classes: list[Named]
    categories: list[Named]
    hashes: dict[str, int]
    interface: str


def declare(model: Model, integer: IntegerFormat | None) -> Declarations:
    scales = integer.scales if integer else (None,) * len(model.features)
    words = constants(feature.name for feature in model.features)
    pairs = [(w, c) for w, f in zip(words, model.features, strict=True) for c in f.categories or ()]
    joined = constants((f"{word} {_signed(name)}" for word, name in pairs), parts=2)
    categories = [Named(word, name) for word, (_, name) in zip(joined, pairs, strict=True)]
    inputs, first, used = [], 0, set(model.used_features)
    for index, (word, feature, scale) in enumerate(zip(words, model.features, scales, strict=True)):
        own = categories[first : first + len(feature.categories or ())]
        inputs.append(
            Input(
                word,
                feature.name,
                _note(feature, model.control is not None),
                index in used,
                own,
                first,
                scale,
            )
        )
        first += len(own)
    labels = [str(label) for label in model.classes]
    interface = json.dumps(interface_of(model, bool(integer)).to_json())
    return Declarations(
        inputs=inputs,
        classes=list(map(Named, constants(map(_signed, labels)), labels)),
        categories=categories,
        hashes={
            "MODEL": identity.model_hash(model),
            "INTERFACE": identity.interface_hash(model, bool(integer)),
            "LAYOUT": identity.layout_hash(model, bool(integer)),
        },
        interface=interface.replace("*", r"\u002a").replace("?", r"\u003f"),
    )


def read_interface(header: str) -> dict[str, Any] | None:
    """The JSON of the interface that a generated header states, if it states one."""
    found = _INTERFACE.search(header)
    try:
        return json.loads(found[1]) if found else None
    except json.JSONDecodeError:
        return None


def _signed(name: str) -> str:
    return re.sub(r"^-(?=\d)", "minus ", name)


def _note(feature: Feature, is_designed: bool) -> str:
    if feature.range is None:
        return feature.name
    origin = "from" if is_designed else "trained on"
    return f"{feature.name}, {origin} {' to '.join(map(number, feature.range))}"
