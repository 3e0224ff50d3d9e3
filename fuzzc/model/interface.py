"""The interface of a model: what code that calls it must know, and which changes would mislead it.

An interface lists the inputs in their order, the codes of categories and classes, and for integer
code the scales. Every C header and ONNX file holds its interface as JSON. `compile` compares that
with the new one before it replaces a file, and `diff` compares those of two models.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from fuzzc.errors import FuzzcError
from fuzzc.model.scales import output_scale, scale_of
from fuzzc.model.types import Feature, Label, Model, Scale, Window


@dataclass(frozen=True)
class Slot:
    """One value that a caller passes or gets. Only integer code gives a number a `scale`."""

    name: str
    categories: tuple[str, ...] | None = None
    scale: Scale | None = None

    @property
    def kind(self) -> str:
        return "a number" if self.categories is None else "a category"

    def to_json(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if value is not None}


@dataclass(frozen=True)
class Windowing:
    """How a model of recordings takes its samples."""

    length: int
    hop: int
    rate: float | None
    channels: tuple[Slot, ...]

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"channels": [channel.to_json() for channel in self.channels]}


@dataclass(frozen=True)
class Interface:
    """`reads` indexes the features that some rule reads. A controller has `outputs`, no classes."""

    classes: tuple[Label, ...]
    features: tuple[Slot, ...]
    reads: tuple[int, ...]
    window: Windowing | None = None
    outputs: tuple[Slot, ...] = ()

    def __post_init__(self) -> None:
        if not all(0 <= index < len(self.features) for index in self.reads):
            raise ValueError("it reads a feature that it lacks")

    @property
    def inputs(self) -> tuple[Slot, ...]:
        """What a caller passes. With a window, the features are the compiled code's own affair."""
        return self.features if self.window is None else self.window.channels

    def to_json(self) -> dict[str, Any]:
        """The document that outputs hold and that hashes are taken of, so it must never change."""
        features = [feature.to_json() for feature in self.features]
        document: dict[str, Any] = {"classes": self.classes, "features": features}
        document["reads"] = self.reads
        if self.window is not None:
            document["window"] = self.window.to_json()
        if self.outputs:
            document["outputs"] = [output.to_json() for output in self.outputs]
        return document

    @staticmethod
    def from_json(document: object) -> "Interface":
        try:
            return msgspec.convert(document, Interface)
        except msgspec.ValidationError:
            raise FuzzcError("the interface that it states is damaged") from None


def interface_of(model: Model, integer: bool = True) -> Interface:
    """Float code and ONNX have no scales, and pass `integer=False`."""
    outputs = () if model.control is None else model.control.outputs
    return Interface(
        model.classes,
        tuple(_slot(feature, integer) for feature in model.features),
        model.used_features,
        None if model.window is None else _windowing(model.window, integer),
        tuple(_slot(Feature(o.name, scale=output_scale(model, o)), integer) for o in outputs),
    )


def _windowing(window: Window, integer: bool) -> Windowing:
    channels = (_slot(Feature(name, scale=scale), integer) for name, scale in window.channels)
    return Windowing(window.length, window.hop, window.rate, tuple(channels))


def _slot(feature: Feature, integer: bool) -> Slot:
    if feature.categories is None and integer:
        return Slot(feature.name, scale=Scale(*map(float, scale_of(feature))))
    return Slot(feature.name, feature.categories)


def incompatibilities(old: Interface, new: Interface) -> list[str]:
    """Each change that would mislead a caller written for `old`; none if `new` can replace it."""
    timing = f"it took {_timing(old)}, and takes {_timing(new)}"
    return [
        *[timing] * (_timing(old) != _timing(new)),
        *_slot_changes("output", old.outputs, new.outputs),
        *_slot_changes("feature" if new.window is None else "channel", old.inputs, new.inputs),
        *_moved("class", old.classes, new.classes, "code"),
    ]


def additions(old: Interface, new: Interface) -> list[str]:
    """The new categories and classes, which a caller written for `old` does not know."""
    changes = [
        f"feature {after.name!r}: category {name!r} is new"
        for before, after in _namesakes(old.inputs, new.inputs)
        if before.categories and after.categories
        for name in _added(before.categories, after.categories)
    ]
    return changes + [f"class {name!r} is new" for name in _added(old.classes, new.classes)]


def newly_read(old: Interface, new: Interface) -> list[str]:
    """The features that only `new` reads: harmless if the caller fills their slots."""
    if new.window is not None:
        return []
    before = {old.features[index].name for index in old.reads}
    return [name for index in new.reads if (name := new.features[index].name) not in before]


def _slot_changes(noun: str, old: Sequence[Slot], new: Sequence[Slot]) -> Iterator[str]:
    """An added slot counts even if no rule uses it, since the caller's array is then too short."""
    old_names, new_names = ([slot.name for slot in slots] for slots in (old, new))
    yield from _moved(noun, old_names, new_names, "position")
    yield from (f"{noun} {name!r} is new" for name in _added(old_names, new_names))
    for before, after in _namesakes(old, new):
        subject = f"{noun} {before.name!r}"
        if before.kind != after.kind:
            yield f"{subject} was {before.kind} and is {after.kind}"
        elif before.categories and after.categories:
            codes = _moved("category", before.categories, after.categories, "code")
            yield from (f"{subject}: {change}" for change in codes)
        elif before.scale and after.scale and before.scale != after.scale:
            was, now = _scale_text(before.scale), _scale_text(after.scale)
            yield f"{subject}: the integer scale was {was} and is {now}"


def _timing(interface: Interface) -> str:
    if (window := interface.window) is None:
        return "rows"
    rate = f" at {window.rate:g} Hz" if window.rate else ""
    return f"windows of {window.length} samples every {window.hop}{rate}"


def _scale_text(scale: Scale) -> str:
    return f"steps of {scale.step:.15g}" + (f" from {scale.offset:.15g}" if scale.offset else "")


def _namesakes(old: Sequence[Slot], new: Sequence[Slot]) -> list[tuple[Slot, Slot]]:
    by_name = {slot.name: slot for slot in new}
    return [(slot, by_name[slot.name]) for slot in old if slot.name in by_name]


# Labels are compared by their repr, because 1, 1.0 and True are equal in Python alone.
def _moved(kind: str, old: Sequence[Label], new: Sequence[Label], place: str) -> Iterator[str]:
    places = {repr(name): index for index, name in enumerate(new)}
    for index, name in enumerate(map(repr, old)):
        if name not in places:
            yield f"{kind} {name} is gone"
        elif places[name] != index:
            yield f"{kind} {name} moved from {place} {index} to {places[name]}"


def _added(old: Sequence[Label], new: Sequence[Label]) -> list[Label]:
    known = set(map(repr, old))
    return [name for name in new if repr(name) not in known]
