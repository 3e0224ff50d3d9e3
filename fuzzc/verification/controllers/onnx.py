"""Runs a controller's ONNX graph in ONNX Runtime, and holds it to the reference."""

from pathlib import Path

import numpy as np

from fuzzc.model.control import control_of
from fuzzc.model.reference import Rows
from fuzzc.model.types import Model
from fuzzc.verification.compare import VerificationError
from fuzzc.verification.controllers.compare import compare
from fuzzc.verification.controllers.degrees import Precision
from fuzzc.verification.controllers.findings import ControlFindings
from fuzzc.verification.controllers.rows import (
    rows_with_data,
)
from fuzzc.verification.onnx import Session

_BLOCK_CELLS = 2**22  # of rows times samples, which bounds the runtime's memory


def examine_controller(model: Model, path: Path, data: Rows | None) -> ControlFindings:
    session, x = Session(path.read_bytes()), rows_with_data(model, data)
    outputs = control_of(model).outputs
    size = 1 + _BLOCK_CELLS // max(1, *(output.samples for output in outputs))
    results = []
    for start in range(0, len(x), size):
        y = session.run({"X": x[start : start + size]}).get("Y")
        if y is None or y.shape[1:] != (len(outputs),):
            raise VerificationError("it has no output 'Y' with a column for each of the model's")
        results.append(y.astype(np.float64))
    return ControlFindings(compare(model, x, np.concatenate(results), "output 'Y'", Precision()))
