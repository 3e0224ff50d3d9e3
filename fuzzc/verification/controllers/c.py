"""Checks a controller's C, float or integer: its header, its outputs and its self-test."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from fuzzc.model.control import control_of
from fuzzc.model.reference import Rows
from fuzzc.model.scales import LARGEST_CODE, MISSING_CODE
from fuzzc.model.types import Model
from fuzzc.options import Checks
from fuzzc.verification.c.harness import EntryPoint, Harness, Machine, spread
from fuzzc.verification.c.header import Header, read_header
from fuzzc.verification.c.machines import on_chip, on_host
from fuzzc.verification.compare import Agreement, VerificationError
from fuzzc.verification.controllers.ceiling import error_ceiling
from fuzzc.verification.controllers.codes import input_scales, output_scales, to_codes, to_values
from fuzzc.verification.controllers.compare import compare
from fuzzc.verification.controllers.degrees import Precision
from fuzzc.verification.controllers.findings import ControlFindings
from fuzzc.verification.controllers.rows import (
    TYPICAL_ROWS,
    rows_with_data,
    typical_rows,
)
from fuzzc.verification.findings import Findings

# What y holds before a call: an output that holds must leave it, and any other must not.
_UNTOUCHED = {False: -1.2345678e33, True: MISSING_CODE}


def examine_controller(
    model: Model, source: Path, data: Rows | None, checks: Checks, run: bool
) -> Findings:
    header = read_header(source)
    bounds = _stated_bounds(model, header) if header.integer else []
    findings = ControlFindings(
        output_bounds={o.name: b for o, b in zip(control_of(model).outputs, bounds, strict=False)}
    )
    if not run:
        return findings
    _check_slots(model, header)
    entries = _entry_points(model, header)
    harness = Harness(source, tuple(entries.values()))
    check = partial(_check_c, model, entries, rows_with_data(model, data), bounds)
    agreement = on_host(harness, checks, check)
    typical = typical_rows(model) if data is None else data
    measured = [
        (entries["evaluate"], to_codes(input_scales(model), typical) if bounds else typical)
    ]
    chip_agreement, costs = on_chip(harness, checks, check, measured)
    return replace(findings, agreement=agreement, chip_agreement=chip_agreement, costs=costs)


def _check_slots(model: Model, header: Header) -> None:
    counts = {"FEATURE": len(model.features), "OUTPUT": len(control_of(model).outputs)}
    for kind, count in counts.items():
        slots = [header.constant(f"{kind}_{word}") for word in header.words(kind)]
        if header.count(f"{kind}S") != count or slots != list(range(count)):
            raise VerificationError(
                f"the header does not number the model's {count} {kind.lower()}s in order"
            )


def _stated_bounds(model: Model, header: Header) -> list[float]:
    """Each output's error bound in its own units, once the scales and the ceiling are checked."""
    own = {"FEATURE": input_scales(model), "OUTPUT": output_scales(model)}
    for kind, scales in own.items():
        lead = "Y_" * (kind == "OUTPUT")
        for word, scale in zip(header.words(kind), scales, strict=False):
            stated = tuple(header.constant(f"{lead}{part}_{word}") for part in ("STEP", "OFFSET"))
            if not np.allclose(stated, scale, rtol=1e-7, atol=0):
                raise VerificationError(f"the header's scale for {word} is not the model's")
    bounds, precision = [], Precision.of_integers(model)
    for index, (word, scale) in enumerate(zip(header.words("OUTPUT"), own["OUTPUT"], strict=False)):
        bounds.append(header.constant(f"ERROR_BOUND_{word}") * scale.step)
        if bounds[-1] > (ceiling := error_ceiling(model, index, precision)):
            raise VerificationError(
                f"the error bound of {word} is {bounds[-1]:.3g}, "
                f"and this model needs at most {ceiling:.3g}"
            )
    return bounds


def _entry_points(model: Model, header: Header) -> dict[str, EntryPoint]:
    name, inputs, outputs = header.name, len(model.features), len(control_of(model).outputs)
    kind, suffix = ("int16_t", "_i16") if header.integer else ("float", "")
    before = f"{_UNTOUCHED[header.integer]}{'' if header.integer else 'f'}"
    call = f"for (int i = 0; i < {outputs}; i++) {{ out[i] = {before}; }} "
    call += f"{name}_evaluate{suffix}(x, out);"
    offered = {
        "evaluate": EntryPoint(f"{name}_evaluate{suffix}", call, kind, inputs, kind, (outputs,)),
        "self_test": EntryPoint(
            f"{name}_self_test", f"*out = {name}_self_test();", "float", 1, "int32_t"
        ),
    }
    entries = {
        k: e for k, e in offered.items() if e.function.removeprefix(f"{name}_") in header.functions
    }
    if "evaluate" not in entries:
        raise VerificationError(f"the header does not declare {offered['evaluate'].function}")
    return entries


def _check_c(
    model: Model, entries: dict[str, EntryPoint], x: Rows, bounds: Sequence[float], machine: Machine
) -> Agreement:
    entry, precision = entries["evaluate"], Precision()
    given = x
    if bounds:
        given, precision = to_codes(input_scales(model), x), Precision.of_integers(model)
        movable = np.abs(given.astype(int)) < LARGEST_CODE
        nudges = np.random.default_rng(2).integers(-1, 2, given.shape) * movable
        given = np.vstack([given, (given + nudges)[TYPICAL_ROWS:].astype(np.int16)])
    given = spread(given, machine.affordable([entry], given))
    x = to_values(input_scales(model), given).astype(np.float32) if bounds else given
    [results] = machine.run([entry], given)
    y = to_values(output_scales(model), results) if bounds else results.astype(np.float64)
    for index, output in enumerate(control_of(model).outputs):
        if output.hold and not bounds:
            if np.isnan(y[:, index]).any() and not output.weighted:
                raise VerificationError(
                    f"{entry.function} sets {output.name} to NaN, and should hold it"
                )
            y[results[:, index] == np.float32(_UNTOUCHED[False]), index] = np.nan
    agreement = compare(model, x, y, entry.function, precision, bounds)
    if "self_test" in entries:
        [[failed]] = machine.run([entries["self_test"]], np.zeros((1, 1)))
        if failed:
            raise VerificationError(f"{entries['self_test'].function} returns {failed}")
    return replace(agreement, entry_points=tuple(each.function for each in entries.values()))
