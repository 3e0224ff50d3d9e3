"""Compile a model to C, ONNX or a byte table, and verify what was compiled."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fuzzc.api.controllers import checked_rows, with_table
from fuzzc.api.models import ModelLike, load_model
from fuzzc.data.options import Data
from fuzzc.errors import FuzzcError
from fuzzc.files import StrPath
from fuzzc.model.types import Model
from fuzzc.options import Checks, Options

if TYPE_CHECKING:
    from fuzzc.build import Report
    from fuzzc.verification.findings import Findings
    from fuzzc.verification.runner import Rows

_TABLE_SUFFIXES = (".fld", ".csv", ".tsv", ".txt", ".xlsx")


def compile(
    model: ModelLike, output: StrPath, *, data: Data | None = None, **options: Any
) -> Report:
    """Write `output`: OUT.c with OUT.h, OUT.onnx, OUT.bin, or with `arduino` a library's folder.

    Nothing is written unless it agrees with the reference. The keywords are the options of
    `fuzzc compile`, which `fuzzc.options.Options` declares.
    """
    from fuzzc.build import compile_model

    wanted, loaded = Options(**options), load_model(model)
    if loaded.control is not None and data is not None:
        rows, table = checked_rows(loaded, data)
        report = compile_model(loaded, output, wanted, rows, inputs=(model, data))
        return replace(report, findings=with_table(report.findings, table))
    return compile_model(loaded, output, wanted, _rows(loaded, data), inputs=(model, data))


def verify(
    model: ModelLike, output: StrPath, *, data: Data | None = None, **options: Any
) -> Findings:
    """Run a compiled file, and raise `FuzzcError` unless it agrees with the model's reference.

    A controller is also held to the outputs in `data`, or in a table given as `output`.
    The keywords are the options of `fuzzc verify`, which `fuzzc.options.Checks` declares.
    """
    from fuzzc.build import verify_output

    checks, loaded = Checks(**options), load_model(model)
    if loaded.control is not None and Path(output).suffix.lower() in _TABLE_SUFFIXES:
        if data is not None or checks != Checks():
            raise FuzzcError(f"{output} is a table, so there is no code for an option to apply to")
        if (table := checked_rows(loaded, output)[1]) is None:
            raise FuzzcError(f"{output}: there is no column for an output ({loaded.target})")
        return with_table(None, table)
    if loaded.control is not None and data is not None:
        rows, table = checked_rows(loaded, data)
        return with_table(verify_output(loaded, output, checks, rows), table)
    return verify_output(loaded, output, checks, _rows(loaded, data))


def _rows(model: Model, data: Data | None) -> Rows | None:
    if data is None:
        return None
    from fuzzc.data.inputs import read_rows
    from fuzzc.data.recordings.rows import stretches
    from fuzzc.verification.streams.signals import as_stream

    if model.window is None:
        return read_rows(model, data)
    return as_stream(stretch.samples for stretch in stretches(model, data))
