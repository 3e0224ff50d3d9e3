"""The record that describes a kind of output, and the parts that several kinds share."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import NamedTuple

from fuzzc.compiler.control import passes as control_passes
from fuzzc.compiler.control.program import ControlProgram
from fuzzc.compiler.dump import dump
from fuzzc.compiler.plan import Step
from fuzzc.compiler.program import Program
from fuzzc.errors import FuzzcError
from fuzzc.files import Recognizer
from fuzzc.model.interface import Interface, additions, incompatibilities, interface_of, newly_read
from fuzzc.model.reference import Rows
from fuzzc.model.types import Model
from fuzzc.options import Checks, Options
from fuzzc.verification.findings import Findings

_log = logging.getLogger(__name__)
_SHOWN_CHANGES = 10

CHECKS = tuple(field.name for field in fields(Checks))
"""The options that say how C is verified."""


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
    controller_options: tuple[str, ...] | None  # the same for a controller; None if it holds none
    generate: Callable[[Model, Path, Options], Generated]
    examine: Callable[[Model, Path, Rows | None, Checks, bool], Findings]
    is_ours: Recognizer
    changes: Callable[[Path, Model], list[str] | None]  # from main's interface; None if it has none
    model_hash: Callable[[Path], float | None]
    guard: Callable[[Path, Path], None]  # refuses a new main that would mislead the old's callers
    main: Callable[[Path], Path] = Path


def bulleted(changes: list[str]) -> str:
    more = [f"and {len(changes) - _SHOWN_CHANGES:,} more"] * (len(changes) > _SHOWN_CHANGES)
    return "".join(f"\n  {change}" for change in changes[:_SHOWN_CHANGES] + more)


def generated(files: dict[Path, bytes], program: Program | ControlProgram | None) -> Generated:
    assert program is not None
    if isinstance(program, ControlProgram):
        return Generated(files, program.steps, partial(control_passes.dump, program))
    return Generated(files, program.steps, partial(dump, program))


# C and ONNX state their interface in full, and share what follows.

_Reader = Callable[[Path], Interface | None]


def _stated(read: _Reader, main: Path) -> Interface | None:
    try:
        return read(main)
    except FuzzcError as error:
        raise FuzzcError(f"{main}: {error}") from None


def interface_changes(read: _Reader, main: Path, model: Model) -> list[str] | None:
    stated, own = _stated(read, main), interface_of(model)
    if stated is None:
        return None
    return incompatibilities(stated, own) + additions(stated, own)


def guard_interface(read: _Reader, main: Path, replacement: Path) -> None:
    old, new = _stated(read, main), read(replacement)
    if old is None or new is None:
        return
    if changes := incompatibilities(old, new):
        remedy = "Restore" if new.outputs else "Retrain with --like OLD.json to keep"
        raise FuzzcError(
            f"{main} has another interface, so code that calls it would go wrong:"
            f"{bulleted(changes)}\n{remedy} the interface, or pass --force"
        )
    for change in additions(old, new):
        _log.info("Since the last %s: %s", main.name, change)
    if unfilled := newly_read(old, new):
        names = ", ".join(map(repr, unfilled))
        _log.warning("%s now reads %s; make sure that its callers fill that in", main.name, names)
