"""C as a target: a source file with its header, or an Arduino library."""

import logging
from dataclasses import replace
from functools import partial
from pathlib import Path

from fuzzc.build.target import (
    CHECKS,
    Generated,
    Target,
    generated,
    guard_interface,
    interface_changes,
)
from fuzzc.compiler import arduino, c, compact
from fuzzc.compiler.c import control as control_c
from fuzzc.compiler.control import passes as control_passes
from fuzzc.compiler.passes import make_plan
from fuzzc.files import marked, read_text
from fuzzc.model.interface import Interface
from fuzzc.model.reference import Rows
from fuzzc.model.types import Model
from fuzzc.options import Checks, Options
from fuzzc.verification.c.examine import examine_c
from fuzzc.verification.c.header import MAX_HEADER_BYTES, read_header
from fuzzc.verification.controllers.c import examine_controller
from fuzzc.verification.controllers.self_test import self_test_rows
from fuzzc.verification.findings import Findings

_log = logging.getLogger(__name__)

COMPACT = c.Options(integer=True, compact=True)


def _code(model: Model, name: str, header: str, options: Options) -> c.Code:
    own = c.Options(name, options.integer, header, options.compact, options.functions, options.hold)
    if model.control is None:
        return c.generate(make_plan(model), own)
    program = control_passes.for_c(model, options.integer)
    test = control_c.SelfTest(*self_test_rows(model, options.integer))
    return control_c.generate(program, own, test)


def _generate_c(model: Model, out: Path, options: Options) -> Generated:
    code = _code(model, options.name or c.default_name(out.stem), f"{out.stem}.h", options)
    files = {Path(out.name): code.source.encode(), Path(f"{out.stem}.h"): code.header.encode()}
    return generated(files, code.program)


def _generate_library(model: Model, out: Path, options: Options) -> Generated:
    name = options.name or c.default_name(out.resolve().name)
    code = _code(model, name, f"{name}.h", options)
    texts = arduino.library_files(model, code, name)
    if arduino.SKETCH in texts and not options.force and arduino.is_edited(out / arduino.SKETCH):
        _log.info("%s is not as fuzzc wrote it, so it is left alone", out / arduino.SKETCH)
        del texts[arduino.SKETCH]
    return generated({path: text.encode() for path, text in texts.items()}, code.program)


def _interface_of_c(main: Path) -> Interface | None:
    header = main.with_suffix(".h")
    stated = c.read_interface(read_text(header, MAX_HEADER_BYTES)) if header.is_file() else None
    return None if stated is None else Interface.from_json(stated)


def _examine_c(model: Model, main: Path, rows: Rows | None, checks: Checks, run: bool) -> Findings:
    """Functions that take a table are tried on the model's own."""
    if model.control is not None:
        return examine_controller(model, main, rows, checks, run)
    takes_table = run and any(name.startswith("table_") for name in read_header(main).functions)
    table = compact.table(c.lowered(make_plan(model), COMPACT)) if takes_table else None
    return examine_c(model, main, rows, checks, run, table)


C = Target(
    name="C",
    suffix=".c",
    options=("name", "integer", "compact", "only", "hold", *CHECKS),
    controller_options=("name", "integer", "only", "arduino", "on", "cc", "cflags"),
    generate=_generate_c,
    examine=_examine_c,
    is_ours=marked(rb"Written by fuzzc \d"),
    changes=partial(interface_changes, _interface_of_c),
    model_hash=lambda main: read_header(main).constant("MODEL_HASH"),
    guard=partial(guard_interface, _interface_of_c),
)
LIBRARY = replace(
    C,
    suffix=None,
    options=(*C.options, "arduino"),
    generate=_generate_library,
    is_ours=marked(rb"Written by fuzzc \d|rules, compiled by fuzzc\."),
    main=arduino.source_of,
)
