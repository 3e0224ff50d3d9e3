"""Load and save models."""

import json
import os
from pathlib import Path
from typing import Protocol

from fuzzc.errors import FuzzcError
from fuzzc.files import StrPath, guard_output, read_text
from fuzzc.limits import MAX_MODEL_BYTES
from fuzzc.model import file
from fuzzc.model.types import Model
from fuzzc.systems import is_system, read_system


class Fitted(Protocol):
    @property
    def model_(self) -> Model: ...


ModelLike = Model | Fitted | StrPath


def load_model(model: ModelLike) -> Model:
    """The model in a file. A model is returned as it is, and a fitted estimator gives its own.

    A .fis, .fcl or .fll file is imported.
    """
    if isinstance(model, str | os.PathLike):
        return read_system(model) if is_system(model) else file.load(model)
    found = getattr(model, "model_", model)
    if not isinstance(found, Model):
        kind = type(model).__name__
        raise FuzzcError(f"expected a model, a fitted estimator or a path, not this {kind}")
    return found


def load_classifier_model(model: ModelLike, purpose: str) -> Model:
    """`load_model`, for a `purpose` that makes no sense for numeric outputs."""
    found = load_model(model)
    if found.control is not None:
        raise FuzzcError(
            f"{purpose} needs a classifier, and this is a controller with numeric outputs; "
            "it works with predict, show, compile, verify and diff"
        )
    return found


def save(model: ModelLike, path: StrPath, *, force: bool = False) -> None:
    """Write a model file. It replaces another model, but any other file only with `force`."""
    guard_model_output(path, force=force)
    file.save(load_model(model), path)


def guard_model_output(path: StrPath, *inputs: object, force: bool = False) -> None:
    """Refuse a path for a model that holds one of `inputs`, or anything but a model."""
    guard_output(path, _holds_a_model, inputs, force)


def _holds_a_model(path: Path) -> bool:
    try:
        document = json.loads(read_text(path, MAX_MODEL_BYTES))
    except (ValueError, RecursionError):
        return False
    return isinstance(document, dict) and document.keys() >= {"format", "features", "rules"}
