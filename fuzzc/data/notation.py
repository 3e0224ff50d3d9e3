"""How cells are written, as --missing and --unit say, and a model's record of that.

A code such as -999 that meant no reading in training must not pass for a reading in prediction. So
a model keeps these two options, and tables that are read for it get them too.
"""

from collections.abc import Mapping
from dataclasses import replace

from fuzzc.data.options import Data, TableFile
from fuzzc.data.recordings.finding import is_several
from fuzzc.model.types import Model, Notation


def with_notation(file: TableFile, notation: Notation) -> TableFile:
    missing, units = (*file.missing, *notation.missing), (*file.units, *notation.units)
    return replace(file, missing=missing, units=units)


def notation_of(model: Model | None, data: Data = None) -> Notation:
    """What the model records, and what the files in `data` say besides."""
    sources: list[Notation | TableFile] = [*([model.notation] if model else []), *_files(data)]
    missing = dict.fromkeys(text for source in sources for text in source.missing)
    units = dict.fromkeys(text for source in sources for text in source.units)
    return Notation(tuple(missing), tuple(units))


def _files(data: Data) -> list[TableFile]:
    if is_several(data) and isinstance(data, Mapping | list | tuple):
        parts = data.values() if isinstance(data, Mapping) else data
        return [file for part in parts for file in _files(part)]
    return [data] if isinstance(data, TableFile) else []
