"""Holds every entry point of a C output to the reference, on any machine that can run it."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fuzzc.model.scales import MISSING_CODE
from fuzzc.model.types import Model
from fuzzc.verification import chips
from fuzzc.verification.c import host, integer
from fuzzc.verification.c.interface import EntryPoint, Interface, Machine
from fuzzc.verification.chips.targets import Build, Chip
from fuzzc.verification.compare import Agreement, VerificationError, compare, with_data
from fuzzc.verification.rows import verification_rows
from fuzzc.verification.runner import Output, Rows
from fuzzc.verification.tools import scratch_folder

_log = logging.getLogger(__name__)
_MEASURED_ROWS = 500
# Emulation runs every row while that takes fewer steps than this, and else an even sample.
_STEPS = {"instructions": 4e9, "cycles": 6e8}
_UART_CYCLES_A_BYTE = 250
_AVR_RESULT_BYTES = 1280


def verify_on_host(
    model: Model, interface: Interface, data: Rows | None, cc: Sequence[str], cflags: Sequence[str]
) -> Agreement:
    with scratch_folder() as folder:
        machine = host.host_machine(host.build(interface, folder, cc, cflags))
        x = with_data(verification_rows(model), data)
        return _verify(model, interface, machine, x, _inputs(model, interface, x))


def verify_on_chip(
    model: Model,
    interface: Interface,
    data: Rows | None,
    chip: Chip,
    cc: Sequence[str],
    cflags: Sequence[str],
) -> tuple[Agreement, chips.Cost]:
    """The cost is that of `predict` alone, on the user's data or else the verification rows."""
    x = with_data(verification_rows(model), data)
    inputs = _inputs(model, interface, x)
    if chip.is_avr and interface.entries["firing"].results(1).nbytes > _AVR_RESULT_BYTES:
        _log.info("The %s has no room for every rule's vote, so firing is not run on it", chip.name)
        rest = {name: entry for name, entry in interface.entries.items() if name != "firing"}
        interface = replace(interface, entries=rest)
    measured = inputs
    if data is not None:
        measured = x[-len(data) :]
        if interface.integer:
            measured = integer.quantize(model, interface.scales(model), measured)
    with scratch_folder() as folder:
        build = chips.cross_compile(chip, interface.write_harness(folder), folder, cflags, cc)
        predict = chips.link(build, interface.entries["predict"].function)
        cost = chips.cost_of(predict, _spread(measured, _MEASURED_ROWS))
        entries = interface.entries.values()
        sent = sum(entry.results(1).nbytes + 10 for entry in entries)
        a_row = len(entries) * cost.mean + chip.is_avr * _UART_CYCLES_A_BYTE * sent
        count = max(100, int(_STEPS[cost.unit] / a_row))
        machine = _chip_machine(build)
        return _verify(model, interface, machine, _spread(x, count), _spread(inputs, count)), cost


def _spread(rows: Rows, count: int) -> Rows:
    return rows[np.linspace(0, len(rows) - 1, min(count, len(rows)), dtype=np.intp)]


def _chip_machine(build: Build) -> Machine:
    """Each entry point is a program of its own, as a small chip may not hold them all at once."""
    program = cache(lambda entry: chips.link(build, entry.wrapper))

    def run_one(entry: EntryPoint, x: Rows) -> NDArray[Any]:
        out = entry.results(len(x))
        try:
            records = chips.call(program(entry), x, out[0].nbytes).records
        except VerificationError as error:
            raise VerificationError(f"{entry.function}: {error}") from None
        return np.frombuffer(records, out.dtype.newbyteorder("<")).reshape(out.shape)

    return lambda entries, x: [run_one(entry, x) for entry in entries]


def _inputs(model: Model, interface: Interface, x: Rows) -> Rows:
    return integer.verification_codes(model, interface.scales(model), x) if interface.integer else x


def _verify(
    model: Model, interface: Interface, machine: Machine, x: Rows, inputs: Rows
) -> Agreement:
    """`inputs` are what the code takes: the rows `x`, or codes."""
    checked = [(e.quantity, e) for e in interface.entries.values() if e.quantity and e.size]

    def run(rows: Rows) -> list[Output]:
        results = machine([entry for _, entry in checked], rows)
        return [
            Output(quantity, entry.function, entry.in_model_units(values))
            for (quantity, entry), values in zip(checked, results, strict=True)
        ]

    if interface.integer:
        scales, quantize = interface.scales(model), interface.entries["quantize"]
        integer.check_quantize(model, scales, quantize.function, x, machine([quantize], x)[0])
        readings = integer.dequantize(scales, inputs)
        agreement = compare(model, run, readings, interface.error_bound, inputs)
    else:
        agreement = compare(model, run, x)
    _check_class_names(model, interface.entries["class_name"], machine)
    _check_the_rest(interface, machine, inputs[:1])
    return replace(agreement, entry_points=tuple(e.function for e in interface.entries.values()))


def _check_class_names(model: Model, entry: EntryPoint, machine: Machine) -> None:
    (names,) = machine([entry], np.arange(len(model.classes), dtype=np.int16)[:, None])
    for index, (label, name) in enumerate(zip(model.classes, names, strict=True)):
        given, wanted = (text.partition(b"\0")[0] for text in (bytes(name), str(label).encode()))
        if given != wanted:
            text = given.decode(errors="replace")
            raise VerificationError(f"{entry.function} calls class {index} {text!r}, not {label!r}")


def _check_the_rest(interface: Interface, machine: Machine, any_row: Rows) -> None:
    init, self_test = interface.entries["init"], interface.entries["self_test"]
    blank, failed = machine([init, self_test], any_row)
    if not np.all(blank == MISSING_CODE if interface.integer else np.isnan(blank)):
        raise VerificationError(f"{init.function} does not mark every input missing")
    if failed[0]:
        raise VerificationError(f"{self_test.function} fails on its row {failed[0]}")
