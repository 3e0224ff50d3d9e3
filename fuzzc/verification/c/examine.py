"""All the checks of a classifier's C in turn: rounding, the host, the header, and a chip."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from fuzzc.errors import FuzzcError
from fuzzc.model.reference import Rows
from fuzzc.model.types import Model
from fuzzc.options import Checks
from fuzzc.verification.c import integer, names
from fuzzc.verification.c.interface import read_interface
from fuzzc.verification.c.machines import on_chip, on_host
from fuzzc.verification.c.rounding import LARGEST_LOSS, rounding_cost
from fuzzc.verification.c.table import read_table
from fuzzc.verification.c.verify import verify_classifier
from fuzzc.verification.ceiling import Ceiling
from fuzzc.verification.compare import with_data
from fuzzc.verification.findings import Findings
from fuzzc.verification.rows import verification_rows

_MEASURED = ("predict", "classify_without_probability", "classify", "table_predict")


def examine_c(
    model: Model,
    source: Path,
    data: Rows | None,
    checks: Checks,
    run: bool,
    table: bytes | None = None,
) -> Findings:
    """What rounding costs is found even when the code is not `run`, as that needs no compiler.

    `table` is the content of a .bin, for compact code's functions that take one.
    """
    interface = read_interface(source, None if table is None else read_table(model, table))
    rounding = None
    if interface.integer:
        rounding = rounding_cost(model, interface.scales(model), data)
        if rounding.worst_loss > LARGEST_LOSS and not checks.accept_rounding:
            raise FuzzcError(
                f"{rounding}. The limit is {LARGEST_LOSS:.0%}: give the feature another scale in "
                "the model file, use float code, or pass --accept-rounding"
            )
    if not run:
        return Findings(None, interface.error_bound, rounding)
    lookups = names.lookups(model, interface.header)
    interface = replace(interface, entries=interface.entries | lookups)
    ceiling = Ceiling(model, interface.compact) if interface.integer else None
    x = with_data(verification_rows(model, ceiling), data)
    check = partial(verify_classifier, model, interface, x)
    agreement = on_host(interface.harness, checks, check)
    names.check_constants(model, interface.header)
    typical = x if data is None else x[-len(data) :]
    if interface.integer:
        typical = integer.quantize(model, interface.scales(model), typical)
    measured = [(interface.entries[n], typical) for n in _MEASURED if n in interface.entries]
    chip_agreement, costs = on_chip(interface.harness, checks, check, measured)
    return Findings(agreement, interface.error_bound, rounding, chip_agreement, costs)
