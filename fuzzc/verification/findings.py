"""Verifies a C or ONNX file, finding out from the file itself what it offers."""

from dataclasses import dataclass
from pathlib import Path

from fuzzc.errors import FuzzcError
from fuzzc.model.types import Model
from fuzzc.verification import chips
from fuzzc.verification.c.interface import read_interface
from fuzzc.verification.c.rounding import LARGEST_LOSS, Rounding, rounding_cost
from fuzzc.verification.c.verify import verify_on_chip, verify_on_host
from fuzzc.verification.compare import Agreement, VerificationError, verify
from fuzzc.verification.onnx import onnx_runner
from fuzzc.verification.runner import Rows
from fuzzc.verification.tools import words


@dataclass(frozen=True)
class Checks:
    """How C is verified.

    `cc` and `cflags` are the user's compiler and flags: for the chip named by `on` if there is
    one, else for this machine. `accept_rounding` lets integer code pass whatever its inputs lose.
    """

    cc: str | None = None
    cflags: str = ""
    on: str | None = None
    accept_rounding: bool = False


@dataclass(frozen=True)
class Findings:
    """Each part is None where it does not apply or was not asked for."""

    agreement: Agreement | None = None
    error_bound: float | None = None
    rounding: Rounding | None = None
    chip_agreement: Agreement | None = None
    cost: chips.Cost | None = None


def examine_onnx(model: Model, path: Path, data: Rows | None) -> Findings:
    return Findings(verify(model, onnx_runner(model, path.read_bytes()), data))


def examine_c(model: Model, source: Path, data: Rows | None, checks: Checks, run: bool) -> Findings:
    """What rounding costs is found even when the code is not `run`, as that needs no compiler."""
    interface = read_interface(source)
    tools = words(checks.cc or "", "--cc"), words(checks.cflags, "--cflags")
    chip = chips.find_chip(checks.on, tools[0]) if checks.on else None
    agreement = rounding = on_chip = cost = None
    if run:
        agreement = verify_on_host(model, interface, data, *(((), ()) if chip else tools))
    if interface.integer:
        rounding = rounding_cost(model, interface.scales(model), data)
        if rounding.worst_loss > LARGEST_LOSS and not checks.accept_rounding:
            raise FuzzcError(
                f"{rounding}. The limit is {LARGEST_LOSS:.0%}: give the feature another scale in "
                "the model file, use float code, or pass --accept-rounding"
            )
    if chip:
        try:
            on_chip, cost = verify_on_chip(model, interface, data, chip, *tools)
        except VerificationError as error:
            raise VerificationError(f"on the {chip.name}, {error}") from None
    return Findings(agreement, interface.error_bound, rounding, on_chip, cost)
