"""Compile a model to C, ONNX or a byte table, and verify what was compiled."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import wraps
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, ParamSpec, Protocol, TypeVar

from fuzzc.api.controllers import checked_rows, with_table
from fuzzc.api.models import ModelLike, load_model
from fuzzc.data.options import Data
from fuzzc.errors import FuzzcError, suggestion
from fuzzc.files import StrPath
from fuzzc.model.types import Model
from fuzzc.options import Checks, Options

if TYPE_CHECKING:
    from fuzzc.build import Report
    from fuzzc.model.reference import Rows
    from fuzzc.verification.findings import Findings

_TABLE_SUFFIXES = (".fld", ".csv", ".tsv", ".txt", ".xlsx")

_Keywords = ParamSpec("_Keywords")
_Record = TypeVar("_Record")
_Result = TypeVar("_Result", covariant=True)


@dataclass(frozen=True, kw_only=True)
class _Data:
    data: Data | None = None


@dataclass(frozen=True, kw_only=True)
class _CompileKeywords(Options, _Data):
    pass


@dataclass(frozen=True, kw_only=True)
class _VerifyKeywords(Checks, _Data):
    pass


class _Call(Protocol[_Keywords, _Result]):
    def __call__(
        self, model: ModelLike, output: StrPath, *args: _Keywords.args, **kwargs: _Keywords.kwargs
    ) -> _Result: ...


def _with_keywords(
    record: Callable[_Keywords, _Record],
) -> Callable[[Callable[[ModelLike, StrPath, _Record], _Result]], _Call[_Keywords, _Result]]:
    """Let callers pass the fields of `record` as keywords, in place of a function's last argument.

    So each option is declared once, and type checkers, editors and `help` still see every one.
    """
    keywords = signature(record).parameters

    def decorate(function: Callable[..., _Result]) -> _Call[_Keywords, _Result]:
        @wraps(function)
        def call(
            model: ModelLike, output: StrPath, *args: _Keywords.args, **kwargs: _Keywords.kwargs
        ) -> _Result:
            for name in sorted(kwargs.keys() - keywords.keys()):
                hint = suggestion(name, keywords)
                raise TypeError(f"{function.__name__}() has no option {name!r}{hint}")
            return function(model, output, record(*args, **kwargs))

        own = signature(function)
        *leading, _ = own.parameters.values()
        vars(call)["__signature__"] = own.replace(parameters=[*leading, *keywords.values()])
        return call

    return decorate


@_with_keywords(_CompileKeywords)
def compile(model: ModelLike, output: StrPath, options: _CompileKeywords) -> Report:
    """Write `output`: OUT.c with OUT.h, OUT.onnx, OUT.bin, or with `arduino` a library's folder.

    Nothing is written unless it agrees with the reference, also on the rows of `data`. The other
    keywords are the options of `fuzzc compile`.
    """
    from fuzzc.build import compile_model

    loaded, data = load_model(model), options.data
    if loaded.control is not None and data is not None:
        rows, table = checked_rows(loaded, data)
        report = compile_model(loaded, output, options, rows, inputs=(model, data))
        return replace(report, findings=with_table(report.findings, table))
    return compile_model(loaded, output, options, _rows(loaded, data), inputs=(model, data))


@_with_keywords(_VerifyKeywords)
def verify(model: ModelLike, output: StrPath, checks: _VerifyKeywords) -> Findings:
    """Run a compiled file, and raise `FuzzcError` unless it agrees with the model's reference.

    A controller is also held to the outputs in `data`, or in a table given as `output`.
    The other keywords are the options of `fuzzc verify`.
    """
    from fuzzc.build import verify_output

    loaded, data = load_model(model), checks.data
    if loaded.control is not None and Path(output).suffix.lower() in _TABLE_SUFFIXES:
        if data is not None or checks != _VerifyKeywords():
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
