"""Holds every entry point of a classifier's C to the reference, on any machine that can run it."""

import logging
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fuzzc.model.reference import Rows
from fuzzc.model.scales import MISSING_CODE
from fuzzc.model.types import Model
from fuzzc.verification.c import integer, names
from fuzzc.verification.c.harness import EntryPoint, Machine, spread
from fuzzc.verification.c.interface import CInterface
from fuzzc.verification.c.table import check_the_check
from fuzzc.verification.ceiling import Ceiling
from fuzzc.verification.compare import Agreement, VerificationError, compare
from fuzzc.verification.runner import Output, Quantity

_log = logging.getLogger(__name__)
_QUANTITIES: dict[str, Quantity] = {
    "scores": "scores",
    "firing": "firing",
    "predict": "label",
    "predict_batch": "label",
    "table_predict": "label",
    "classify_alone": "label",
    "probabilities": "probabilities",
    "margin": "margin",
    "status": "status",
}
_CLASSIFIERS = ("classify", "classify_without_probability", "table_classify")
_PROBABILITY_SCALE = 32768
_ANY_ROW = np.zeros((1, 1))


def verify_classifier(model: Model, interface: CInterface, x: Rows, machine: Machine) -> Agreement:
    """Integer code is run on the codes that stand for `x`, and on their neighbours."""
    entries = {name: entry for name, entry in interface.entries.items() if machine.holds(entry)}
    for name in interface.entries.keys() - entries.keys():
        _log.info("The chip has too little memory to test %s", interface.entries[name].function)
    if interface.table and "table_check" in entries:  # as firmware would, before it runs the table
        check_the_check(interface.table, entries["table_check"], machine)
    agreement = _compare(model, interface, entries, x, machine)
    if quantize := entries.get("quantize"):
        rows = spread(x, machine.affordable([quantize], x))
        (codes,) = machine.run([quantize], rows)
        integer.check_quantize(model, interface.scales(model), quantize.function, rows, codes)
    for name, entry in entries.items():
        if name.endswith(("_name", "_index")):
            names.check_lookup(model, name, entry, machine)
    if init := entries.get("init"):
        (blank,) = machine.run([init], _ANY_ROW)
        if not np.all(blank == MISSING_CODE if interface.integer else np.isnan(blank)):
            raise VerificationError(f"{init.function} does not mark every input missing")
    if (test := entries.get("self_test")) and (failed := machine.run([test], _ANY_ROW)[0][0]):
        cause = f"fails on its row {failed}" if failed > 0 else "finds its tables damaged"
        raise VerificationError(f"{test.function} {cause}")
    functions = dict.fromkeys(entry.function for entry in entries.values())
    return replace(agreement, entry_points=tuple(functions))


def _compare(
    model: Model, interface: CInterface, entries: dict[str, EntryPoint], x: Rows, machine: Machine
) -> Agreement:
    compared = {n: e for n, e in entries.items() if n in (*_QUANTITIES, *_CLASSIFIERS) and e.size}
    if not compared and any(name in interface.entries for name in (*_QUANTITIES, *_CLASSIFIERS)):
        raise VerificationError("it does not fit in memory beside the code that tests it")
    certain = _PROBABILITY_SCALE if interface.integer else 1

    def run(rows: Rows) -> list[Output]:
        results = zip(compared.items(), machine.run(list(compared.values()), rows), strict=True)
        return [out for pair, values in results for out in _outputs(*pair, values, certain)]

    scales = interface.scales(model) if interface.integer else ()
    inputs = integer.verification_codes(model, scales, x) if interface.integer else x
    inputs = spread(inputs, machine.affordable(list(compared.values()), inputs))
    if (bound := interface.error_bound) is None:
        return compare(model, run, inputs)
    ceiling = Ceiling(model, interface.compact)
    agreement = compare(model, run, integer.dequantize(scales, inputs), bound, inputs, ceiling)
    if bound > ceiling.anywhere:
        raise VerificationError(
            f"it states an error bound of {bound:.3g}, but at its precision this model can lose "
            f"only {ceiling.anywhere:.3g}"
        )
    return agreement


def _outputs(name: str, entry: EntryPoint, values: Rows, certain: int) -> Iterator[Output]:
    if name in _QUANTITIES:
        yield Output(_QUANTITIES[name], entry.function, entry.in_model_units(values))
        return
    label, probability, margin, status = values.T
    yield Output("margin", entry.function, entry.in_model_units(margin))
    yield Output("label", entry.function, label.astype(np.intp))
    yield Output("status", entry.function, status.astype(np.intp))
    if not entry.variant:
        yield Output("probability", entry.function, np.column_stack([label, probability / certain]))
