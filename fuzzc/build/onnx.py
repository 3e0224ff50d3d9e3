"""ONNX as a target."""

from functools import partial
from pathlib import Path

from fuzzc.build.target import (
    Generated,
    Target,
    bulleted,
    generated,
    guard_interface,
    interface_changes,
)
from fuzzc.compiler.control import passes as control_passes
from fuzzc.compiler.lowering import lower
from fuzzc.compiler.passes import make_plan
from fuzzc.compiler.plan import NOTHING
from fuzzc.errors import FuzzcError
from fuzzc.model.interface import Interface
from fuzzc.model.reference import Rows
from fuzzc.model.types import Model
from fuzzc.options import Checks, Options
from fuzzc.verification.controllers.findings import ControlFindings
from fuzzc.verification.controllers.onnx import examine_controller
from fuzzc.verification.findings import Findings
from fuzzc.verification.onnx import (
    embedded_interface,
    embedded_metadata,
    examine_onnx,
    signature_changes,
)


def _generate_onnx(model: Model, out: Path, options: Options) -> Generated:
    from fuzzc.compiler import onnx
    from fuzzc.compiler.onnx import control

    path, name = Path(out.name), options.name or out.stem
    if model.control is not None:
        controller = control_passes.for_onnx(model)
        return generated({path: control.generate(controller, name)}, controller)
    program = lower(make_plan(model)).reporting(NOTHING, "order factors")
    forms = {form: getattr(options, form) for form in ONNX.options if form != "name"}
    return generated({path: onnx.generate(program, name, **forms)}, program)


def _examine_onnx(model: Model, main: Path, rows: Rows | None, _: Checks, run: bool) -> Findings:
    if model.control is not None:
        return examine_controller(model, main, rows) if run else ControlFindings()
    return examine_onnx(model, main, rows) if run else Findings()


def _interface_of_onnx(main: Path) -> Interface | None:
    return embedded_interface(main.read_bytes())


def _model_hash_of_onnx(main: Path) -> int | None:
    try:
        return int(embedded_metadata(main.read_bytes())["model_hash"], 16)
    except (KeyError, ValueError):
        return None


def _guard_onnx(main: Path, replacement: Path) -> None:
    guard_interface(_interface_of_onnx, main, replacement)
    if main.stat().st_size and (
        changes := signature_changes(main.read_bytes(), replacement.read_bytes())
    ):
        raise FuzzcError(
            f"{main} would lose what its callers use:{bulleted(changes)}\nOr pass --force"
        )


ONNX = Target(
    name="ONNX",
    suffix=".onnx",
    options=("name", "named_inputs", "status", "class_index"),
    controller_options=("name",),
    generate=_generate_onnx,
    examine=_examine_onnx,
    is_ours=lambda path: "interface" in embedded_metadata(path.read_bytes()),
    changes=partial(interface_changes, _interface_of_onnx),
    model_hash=_model_hash_of_onnx,
    guard=_guard_onnx,
)
