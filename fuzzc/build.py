"""The two drivers: compile a model to verified files, and verify files against a model.

Each kind of output is one `Target` record, and the drivers know no more of it than that.
"""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from fuzzc.compiler import arduino, c, compact
from fuzzc.compiler.c import control as control_c
from fuzzc.compiler.control import passes as control_passes
from fuzzc.compiler.control.program import ControlProgram
from fuzzc.compiler.dump import dump
from fuzzc.compiler.lowering import lower
from fuzzc.compiler.passes import make_plan
from fuzzc.compiler.plan import NOTHING, Step
from fuzzc.compiler.program import Program
from fuzzc.errors import FuzzcError
from fuzzc.files import Recognizer, StrPath, guard_output, marked, read_text, write_files
from fuzzc.model import identity
from fuzzc.model.interface import Interface, additions, incompatibilities, interface_of, newly_read
from fuzzc.model.reference import Rows
from fuzzc.model.types import Model
from fuzzc.model.windows import check_hold
from fuzzc.options import Checks, Options
from fuzzc.verification import control as control_checks
from fuzzc.verification.c.header import MAX_HEADER_BYTES, read_header
from fuzzc.verification.compare import VerificationError
from fuzzc.verification.findings import Findings, examine_c, examine_onnx
from fuzzc.verification.onnx import embedded_interface, embedded_metadata, signature_changes
from fuzzc.verification.streams.findings import examine_chain
from fuzzc.verification.tools import scratch_folder

__all__ = ["Checks", "Options", "Report", "compile_model", "verify_output"]

_log = logging.getLogger(__name__)
_SHOWN_CHANGES = 10


class Generated(NamedTuple):
    files: dict[Path, bytes]  # by their paths from the output's folder; the one that is run first
    steps: tuple[Step, ...]  # the passes, and what each saved in this output
    dump: Callable[[], str]  # the lowered program as text


@dataclass(frozen=True)
class Target:
    """A kind of output. `main` is the file that is run: the output, or one in its folder."""

    name: str
    suffix: str | None  # None for a folder
    options: tuple[str, ...]  # those that apply, beside `verify` and `force`
    generate: Callable[[Model, Path, Options], Generated]
    examine: Callable[[Model, Path, Rows | None, Checks, bool], Findings]
    is_ours: Recognizer
    changes: Callable[[Path, Model], list[str] | None]  # from main's interface; None if it has none
    model_hash: Callable[[Path], float | None]
    guard: Callable[[Path, Path], None]  # refuses a new main that would mislead the old's callers
    main: Callable[[Path], Path] = Path


@dataclass(frozen=True)
class Report:
    files: dict[Path, int]  # each file written, and its size
    steps: tuple[Step, ...]
    dump: Callable[[], str]
    findings: Findings


def compile_model(
    model: Model,
    out: StrPath,
    options: Options | None = None,
    rows: Rows | None = None,
    inputs: Iterable[object] = (),
) -> Report:
    """Generate `out`, verify it on the model's own rows and on `rows`, and only then write it.

    No file among `inputs` is replaced.
    """
    out, options, inputs = Path(out), options or Options(), tuple(inputs)
    target = _target(model, out, options.arduino)
    _check_request(model, target, options, rows)
    files, steps, listing = target.generate(model, out, options)
    home, main = out.parent if target.suffix else out, next(iter(files))
    for path in files:
        guard_output(home / path, target.is_ours, inputs, options.force)
    with scratch_folder() as draft:
        write_files({draft / path: content for path, content in files.items()})
        if not options.force and (home / main).is_file():
            target.guard(home / main, draft / main)
        try:
            findings = _examine(target, model, draft / main, rows, options, options.verify)
        except VerificationError as error:
            raise VerificationError(f"{out} was not written: {error}") from None
    write_files({home / path: content for path, content in files.items()})
    sizes = {home / path: len(content) for path, content in files.items()}
    return Report(sizes, steps, listing, findings)


def verify_output(
    model: Model, out: StrPath, options: Checks | None = None, rows: Rows | None = None
) -> Findings:
    """Raise `VerificationError` unless `out`, a file or an Arduino library, is this model's."""
    out, options = Path(out), options or Checks()
    if not out.exists():
        raise FuzzcError(f"cannot read {out}: No such file or directory")
    target = _target(model, out, out.is_dir())
    _check_request(model, target, options, rows)
    main = target.main(out)
    changes = target.changes(main, model)
    if changes is None:
        raise FuzzcError(f"{out} is not an output of fuzzc, or its header is missing")
    if changes:
        raise VerificationError(
            f"{out} was compiled from another model. Since then:{_list(changes)}"
        )
    foreign = target.model_hash(main) != identity.model_hash(model)
    verdict = "was compiled from another model" if foreign else "fails verification"
    try:
        findings = _examine(target, model, main, rows, options, True)
    except VerificationError as error:
        raise VerificationError(f"{out} {verdict}: {error}") from None
    if foreign:
        raise VerificationError(f"{out} {verdict}, though no row told the two apart")
    return findings


def _examine(
    target: Target, model: Model, main: Path, rows: Rows | None, checks: Checks, run: bool
) -> Findings:
    """For a model of recordings, `rows` are a stream of samples."""
    if model.window is None:
        return target.examine(model, main, rows, checks, run)
    return examine_chain(target.examine, model, main, rows, checks, run)


def _target(model: Model, out: Path, folder: bool) -> Target:
    by_suffix = {target.suffix: target for target in TARGETS}
    if folder == (out.suffix in by_suffix):
        raise FuzzcError(
            f"{out}: an output ends in .c, .onnx or .bin, or with --arduino is a folder"
        )
    target = by_suffix[None if folder else out.suffix]
    return target if model.control is None else _for_controller(target)


def _check_request(model: Model, target: Target, options: Checks, rows: Rows | None) -> None:
    for field in fields(Options):
        applies = field.name in (*target.options, "verify", "force")
        if not applies and getattr(options, field.name, None) not in (field.default, None):
            raise FuzzcError(f"--{field.name.replace('_', '-')} does not apply to {target.name}")
    if options.on and not getattr(options, "verify", True):
        raise FuzzcError("--on verifies on a chip, so it cannot go with --no-verify")
    check_hold(model, getattr(options, "hold", 1))
    if model.window is not None and getattr(options, "named_inputs", False):
        raise FuzzcError("--named-inputs does not apply to a model of recordings")
    width = len(model.features) if model.window is None else 1 + len(model.window.channels)
    if rows is not None and (rows.shape[1:] != (width,) or not len(rows)):
        raise FuzzcError(f"expected some rows of {width} features, got {rows.shape}")


def _list(changes: list[str]) -> str:
    more = [f"and {len(changes) - _SHOWN_CHANGES:,} more"] * (len(changes) > _SHOWN_CHANGES)
    return "".join(f"\n  {change}" for change in changes[:_SHOWN_CHANGES] + more)


def _generated(files: dict[Path, bytes], program: Program | ControlProgram | None) -> Generated:
    assert program is not None
    if isinstance(program, ControlProgram):
        return Generated(files, program.steps, partial(control_passes.dump, program))
    return Generated(files, program.steps, partial(dump, program))


# An output that states its interface in full: C and ONNX.

_Reader = Callable[[Path], Interface | None]


def _stated(read: _Reader, main: Path) -> Interface | None:
    try:
        return read(main)
    except FuzzcError as error:
        raise FuzzcError(f"{main}: {error}") from None


def _changes(read: _Reader, main: Path, model: Model) -> list[str] | None:
    stated, own = _stated(read, main), interface_of(model)
    if stated is None:
        return None
    return incompatibilities(stated, own) + additions(stated, own)


def _guard_interface(read: _Reader, main: Path, draft: Path) -> None:
    old, new = _stated(read, main), read(draft)
    if old is None or new is None:
        return
    if changes := incompatibilities(old, new):
        remedy = "Restore" if new.outputs else "Retrain with --like OLD.json to keep"
        raise FuzzcError(
            f"{main} has another interface, so code that calls it would go wrong:{_list(changes)}\n"
            f"{remedy} the interface, or pass --force"
        )
    for change in additions(old, new):
        _log.info("Since the last %s: %s", main.name, change)
    if unfilled := newly_read(old, new):
        names = ", ".join(map(repr, unfilled))
        _log.warning("%s now reads %s; make sure that its callers fill that in", main.name, names)


# C, as two files or as an Arduino library.


def _code(model: Model, name: str, header: str, options: Options) -> c.Code:
    own = c.Options(name, options.integer, header, options.compact, options.functions, options.hold)
    if model.control is None:
        return c.generate(make_plan(model), own)
    program = control_passes.for_c(model, options.integer)
    test = control_c.SelfTest(*control_checks.self_test_rows(model, options.integer))
    return control_c.generate(program, own, test)


def _generate_c(model: Model, out: Path, options: Options) -> Generated:
    code = _code(model, options.name or c.default_name(out.stem), f"{out.stem}.h", options)
    files = {Path(out.name): code.source.encode(), Path(f"{out.stem}.h"): code.header.encode()}
    return _generated(files, code.program)


def _generate_library(model: Model, out: Path, options: Options) -> Generated:
    name = options.name or c.default_name(out.resolve().name)
    code = _code(model, name, f"{name}.h", options)
    texts = arduino.library_files(model, code, name)
    if arduino.SKETCH in texts and not options.force and arduino.is_edited(out / arduino.SKETCH):
        _log.info("%s is not as fuzzc wrote it, so it is left alone", out / arduino.SKETCH)
        del texts[arduino.SKETCH]
    return _generated({path: text.encode() for path, text in texts.items()}, code.program)


def _interface_of_c(main: Path) -> Interface | None:
    header = main.with_suffix(".h")
    stated = c.read_interface(read_text(header, MAX_HEADER_BYTES)) if header.is_file() else None
    return None if stated is None else Interface.from_json(stated)


def _examine_c(model: Model, main: Path, rows: Rows | None, checks: Checks, run: bool) -> Findings:
    """Functions that take a table are tried on the model's own."""
    takes_table = run and any(name.startswith("table_") for name in read_header(main).functions)
    table = compact.table(c.lowered(make_plan(model), _COMPACT)) if takes_table else None
    return examine_c(model, main, rows, checks, run, table)


_CHECKS = tuple(field.name for field in fields(Checks))
C = Target(
    name="C",
    suffix=".c",
    options=("name", "integer", "compact", "only", "hold", *_CHECKS),
    generate=_generate_c,
    examine=_examine_c,
    is_ours=marked(rb"Written by fuzzc \d"),
    changes=partial(_changes, _interface_of_c),
    model_hash=lambda main: read_header(main).constant("MODEL_HASH"),
    guard=partial(_guard_interface, _interface_of_c),
)
LIBRARY = replace(
    C,
    suffix=None,
    options=(*C.options, "arduino"),
    generate=_generate_library,
    is_ours=marked(rb"Written by fuzzc \d|rules, compiled by fuzzc\."),
    main=arduino.source_of,
)


# ONNX.


def _generate_onnx(model: Model, out: Path, options: Options) -> Generated:
    from fuzzc.compiler import onnx

    program = lower(make_plan(model)).reporting(NOTHING, "order factors")
    forms = {name: getattr(options, name) for name in ONNX.options if name != "name"}
    content = onnx.generate(program, options.name or out.stem, **forms)
    return _generated({Path(out.name): content}, program)


def _interface_of_onnx(main: Path) -> Interface | None:
    return embedded_interface(main.read_bytes())


def _model_hash_of_onnx(main: Path) -> int | None:
    try:
        return int(embedded_metadata(main.read_bytes())["model_hash"], 16)
    except (KeyError, ValueError):
        return None


def _guard_onnx(main: Path, draft: Path) -> None:
    _guard_interface(_interface_of_onnx, main, draft)
    if main.stat().st_size and (
        changes := signature_changes(main.read_bytes(), draft.read_bytes())
    ):
        raise FuzzcError(
            f"{main} would lose what its callers use:{_list(changes)}\nOr pass --force"
        )


ONNX = Target(
    name="ONNX",
    suffix=".onnx",
    options=("name", "named_inputs", "status", "class_index"),
    generate=_generate_onnx,
    examine=lambda model, main, rows, _, run: (
        examine_onnx(model, main, rows) if run else Findings()
    ),
    is_ours=lambda path: "interface" in embedded_metadata(path.read_bytes()),
    changes=partial(_changes, _interface_of_onnx),
    model_hash=_model_hash_of_onnx,
    guard=_guard_onnx,
)


# A byte table, which compact C loads on the device.

_COMPACT = c.Options(integer=True, compact=True)


def _generate_table(model: Model, out: Path, _: Options) -> Generated:
    program = c.lowered(make_plan(model), _COMPACT)
    return _generated({Path(out.name): compact.table(program)}, program)


def _examine_table(
    model: Model, main: Path, rows: Rows | None, checks: Checks, run: bool
) -> Findings:
    """It is run by the interpreter that this model's own compact C holds."""
    loading = replace(_COMPACT, only=("table_check", "table_predict", "table_classify"))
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


def _guard_table(main: Path, draft: Path) -> None:
    old, new = (_table_field("INTERFACE_HASH", path) for path in (main, draft))
    if old not in (None, new):
        raise FuzzcError(
            f"{main} has another interface, so a device that takes it would refuse the new table.\n"
            "Retrain with --like OLD.json to keep the interface, or pass --force"
        )


TABLE = Target(
    name="a .bin table",
    suffix=".bin",
    options=("integer", "compact", *_CHECKS),
    generate=_generate_table,
    examine=_examine_table,
    is_ours=marked(rb"\AFZC[\x01-\x1f]"),
    changes=_table_changes,
    model_hash=partial(_table_field, "MODEL_HASH"),
    guard=_guard_table,
)

TARGETS = (C, LIBRARY, ONNX, TABLE)


# The same targets for a controller, which has numbers in place of classes.


def _generate_control_onnx(model: Model, out: Path, options: Options) -> Generated:
    from fuzzc.compiler.onnx import control

    program = control_passes.for_onnx(model)
    return _generated(
        {Path(out.name): control.generate(program, options.name or out.stem)}, program
    )


def _for_controller(target: Target) -> Target:
    if target is TABLE:
        raise FuzzcError("a .bin table holds a classifier; compile a controller to .c or .onnx")
    kept = ("name", "integer", "only", "arduino", "on", "cc", "cflags")
    options = tuple(option for option in target.options if option in kept)
    own = replace(target, name=f"a controller's {target.name}", options=options)
    if target is ONNX:
        return replace(own, generate=_generate_control_onnx, examine=control_checks.examine_onnx)
    return replace(own, examine=control_checks.examine_c)
