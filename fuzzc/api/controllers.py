"""Import fuzzy systems, and work out their numeric outputs."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fuzzc.data.options import Data
from fuzzc.errors import FuzzcError
from fuzzc.files import StrPath, write_files
from fuzzc.model import reference
from fuzzc.model.types import Model

if TYPE_CHECKING:
    from fuzzc.model.reference import Floats, Rows
    from fuzzc.verification.controllers.findings import TableAgreement
    from fuzzc.verification.findings import Findings


def import_system(path: StrPath, *, tool: str | None = None, samples: int | None = None) -> Model:
    """The controller in a .fis, .fcl or .fll file, computed as the tool that wrote it does.

    `tool` names another: matlab, octave, fuzzylite or jfuzzylogic. `samples` replaces the count of
    points at which the tool samples a Mamdani output.
    """
    from fuzzc.systems import read_system

    return read_system(path, tool, samples)


def show_controller(model: Model, html: StrPath | None, data: Data | None) -> str:
    from fuzzc.report.text import model_text

    if data is not None:
        raise FuzzcError("a controller's page takes no --data; verify holds it to a table")
    if html is not None:
        from fuzzc.report.control_page import page

        write_files({Path(html): page(model).encode()})
    return model_text(model)


def checked_rows(model: Model, data: Data) -> tuple[Rows, TableAgreement | None]:
    """The rows of `data`, once the reference is held to any outputs that it states for them."""
    from fuzzc.data.tool_tables import read_tool_table
    from fuzzc.verification.controllers.tool_tables import verify_table

    table = read_tool_table(model, data)
    seen = verify_table(model, table.source, table.x, table.y, table.lines) if table.y else None
    with np.errstate(over="ignore"):
        return table.x.astype(np.float32), seen


def with_table(findings: Findings | None, table: TableAgreement | None) -> Findings:
    from fuzzc.verification.controllers.findings import ControlFindings

    return replace(
        findings if isinstance(findings, ControlFindings) else ControlFindings(), table=table
    )


def outputs_of(model: Model, data: Data) -> Floats:
    """[rows, outputs]."""
    from fuzzc.data.rows import read_rows
    from fuzzc.model.control_reference import run

    return run(model, read_rows(model, data))


class OutputColumns:
    """The columns that `predict` prints for blocks of rows that follow one another."""

    def __init__(self, model: Model, status: bool, explain: bool) -> None:
        self._model, self._status, self._explain = model, status or explain, explain
        self._previous: Floats | None = None

    def __call__(self, x: Rows) -> dict[str, Any]:
        import polars as pl

        from fuzzc.model import control_reference
        from fuzzc.model.control import control_of
        from fuzzc.report.control import fired_rules

        model = self._model
        y = control_reference.run(model, x, self._previous)
        self._previous = y[-1] if len(y) else self._previous
        with np.errstate(over="ignore"):
            values = y.T.astype(np.float32)
        names = (output.name for output in control_of(model).outputs)
        columns: dict[str, Any] = dict(zip(names, map(pl.Series, values), strict=True))
        extras: dict[str, Any] = {}
        if self._status:
            flags = control_reference.status(model, x)
            shown = (flag for flag in reference.Status if flag != flag.UNSURE)
            extras = {str(flag.name).lower(): flags & flag.value > 0 for flag in shown}
        if self._explain:
            extras["rules_fired"] = pl.Series(fired_rules(model, x), dtype=pl.String)
        return columns | {name + "_" * (name in columns): v for name, v in extras.items()}
