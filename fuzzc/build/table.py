"""A byte table as a target: the .bin that compact C loads on the device."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from fuzzc.build.c import COMPACT
from fuzzc.build.target import (
    CHECKS,
    Generated,
    Target,
    generated,
)
from fuzzc.compiler import c, compact
from fuzzc.compiler.passes import make_plan
from fuzzc.errors import FuzzcError
from fuzzc.files import marked, write_files
from fuzzc.model import identity
from fuzzc.model.reference import Rows
from fuzzc.model.types import Model
from fuzzc.options import Checks, Options
from fuzzc.verification.c.examine import examine_c
from fuzzc.verification.findings import Findings
from fuzzc.verification.tools import scratch_folder


def _generate_table(model: Model, out: Path, _: Options) -> Generated:
    program = c.lowered(make_plan(model), COMPACT)
    return generated({Path(out.name): compact.table(program)}, program)


def _examine_table(
    model: Model, main: Path, rows: Rows | None, checks: Checks, run: bool
) -> Findings:
    """It is run by the interpreter that this model's own compact C holds."""
    loading = replace(COMPACT, only=("table_check", "table_predict", "table_classify"))
    code = c.generate(make_plan(model), loading)
    with scratch_folder() as folder:
        source, header = folder / "model.c", folder / "model.h"
        write_files({source: code.source.encode(), header: code.header.encode()})
        return examine_c(model, source, rows, checks, run, table=main.read_bytes())


def _table_field(field: str, main: Path) -> int | None:
    with main.open("rb") as file:
        return compact.stated(file.read(compact.HEADER_SIZE), field)


def _table_changes(main: Path, model: Model) -> list[str] | None:
    stated = _table_field("INTERFACE_HASH", main)
    changed = stated != identity.interface_hash(model)
    return None if stated is None else ["a feature, a code, a scale or a class changed"] * changed


def _guard_table(main: Path, replacement: Path) -> None:
    old, new = (_table_field("INTERFACE_HASH", path) for path in (main, replacement))
    if old not in (None, new):
        raise FuzzcError(
            f"{main} has another interface, so a device that takes it would refuse the new table.\n"
            "Retrain with --like OLD.json to keep the interface, or pass --force"
        )


TABLE = Target(
    name="a .bin table",
    suffix=".bin",
    options=("integer", "compact", *CHECKS),
    controller_options=None,
    generate=_generate_table,
    examine=_examine_table,
    is_ours=marked(rb"\AFZC[\x01-\x1f]"),
    changes=_table_changes,
    model_hash=partial(_table_field, "MODEL_HASH"),
    guard=_guard_table,
)
