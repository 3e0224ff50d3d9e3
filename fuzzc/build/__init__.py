"""Compiles a model to verified files, and verifies existing files against a model.

This is where the compiler and verification meet, since neither may import the other. An output is
generated into a scratch folder, compared with the file that it would replace, and run against the
reference. Only then is it written to its place. Each kind of output is one `Target` record, in `c`,
`onnx` or `table`, and the two drivers here know no more of it than that.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, replace
from pathlib import Path

from fuzzc.build.c import LIBRARY, C
from fuzzc.build.onnx import ONNX
from fuzzc.build.table import TABLE
from fuzzc.build.target import (
    Target,
    bulleted,
)
from fuzzc.compiler.plan import Step
from fuzzc.errors import FuzzcError
from fuzzc.files import StrPath, guard_output, write_files
from fuzzc.model import identity
from fuzzc.model.reference import Rows
from fuzzc.model.types import Model
from fuzzc.model.windows import check_hold
from fuzzc.options import Checks, Options
from fuzzc.verification.compare import VerificationError
from fuzzc.verification.findings import Findings
from fuzzc.verification.streams.findings import examine_chain
from fuzzc.verification.tools import scratch_folder

__all__ = ["Checks", "Options", "Report", "compile_model", "verify_output"]

TARGETS = (C, LIBRARY, ONNX, TABLE)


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
    with scratch_folder() as scratch:
        write_files({scratch / path: content for path, content in files.items()})
        if not options.force and (home / main).is_file():
            target.guard(home / main, scratch / main)
        try:
            findings = _examine(target, model, scratch / main, rows, options, options.verify)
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
            f"{out} was compiled from another model. Since then:{bulleted(changes)}"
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
    if model.control is None:
        return target
    if target.controller_options is None:
        raise FuzzcError(f"{target.name} holds a classifier; compile a controller to .c or .onnx")
    return replace(target, name=f"a controller's {target.name}", options=target.controller_options)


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
