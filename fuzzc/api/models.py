"""Load and save models."""

import os
from typing import Protocol

from fuzzc.errors import FuzzcError
from fuzzc.files import StrPath
from fuzzc.model import file
from fuzzc.model.types import Model


class Fitted(Protocol):
    @property
    def model_(self) -> Model: ...


ModelLike = Model | Fitted | StrPath


def load(model: ModelLike) -> Model:
    """The model in a file. A model is returned as it is, and a fitted estimator gives its own."""
    if isinstance(model, str | os.PathLike):
        return file.load(model)
    found = getattr(model, "model_", model)
    if not isinstance(found, Model):
        kind = type(model).__name__
        raise FuzzcError(f"expected a model, a fitted estimator or a path, not this {kind}")
    return found


def save(model: ModelLike, path: StrPath) -> None:
    """Write a model file. An old file at `path` survives any failure."""
    file.save(load(model), path)
