"""How cells are written, as --missing and --unit say, and a model's record of that.

A code such as -999 that meant no reading in training must not pass for a reading in prediction. So
a model keeps these two options in its provenance, and tables that are read for it get them too.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from fuzzc.data.options import Data, TableFile
from fuzzc.data.recordings.finding import is_several
from fuzzc.model.types import Model


class Notation(NamedTuple):
    missing: tuple[str, ...] = ()
    units: tuple[str, ...] = ()

    def added_to(self, file: TableFile) -> TableFile:
        missing, units = (*file.missing, *self.missing), (*file.units, *self.units)
        return replace(file, missing=missing, units=units)

    def recorded_in(self, model: Model) -> Model:
        """Each text becomes an option of its own, such as `"missing -999": true`."""
        if model.provenance is None:
            return model
        said = [f"{name} {text}" for name, texts in self._asdict().items() for text in texts]
        options = dict(model.provenance.options) | dict.fromkeys(said, True)
        return replace(model, provenance=replace(model.provenance, options=tuple(options.items())))


def notation_of(model: Model | None, data: Data = None) -> Notation:
    """What the model records, and what the files in `data` say besides."""
    options = model.provenance.options if model and model.provenance else ()
    recorded = [key.partition(" ") for key, _ in options]

    def texts(name: str) -> tuple[str, ...]:
        old = [text for kind, space, text in recorded if kind == name and space]
        return (*old, *(text for file in _files(data) for text in getattr(file, name)))

    return Notation(*map(texts, Notation._fields))


def _files(data: Data) -> list[TableFile]:
    if is_several(data) and isinstance(data, Mapping | list | tuple):
        parts = data.values() if isinstance(data, Mapping) else data
        return [file for part in parts for file in _files(part)]
    return [data] if isinstance(data, TableFile) else []
