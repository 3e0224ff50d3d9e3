"""The three hashes that tell which model an output holds, and whether a caller can still use it.

Each is an unsigned 32-bit number, and coarser than the one before:

- `model_hash` changes with anything but provenance.
- `interface_hash` changes with the features, a code or a scale, also when a code is appended.
- `layout_hash` leaves the codes out, so a compatible retrain keeps it. Firmware that should
  survive one asserts this hash, and the value of any code that it does not take from the header.

Scales matter only to integer code: a float or ONNX output passes `integer=False`.
"""

import hashlib
import json
from dataclasses import replace

from fuzzc.model.file import dumps
from fuzzc.model.interface import interface_of
from fuzzc.model.types import Model
from fuzzc.model.window_file import measure_keys


def model_hash(model: Model) -> int:
    # Reading the text back makes 1 and 1.0 one number, as loading the file does.
    document = json.loads(dumps(replace(model, provenance=None)), parse_int=float)
    document["format"] = 1.0  # a model keeps its hash when a later format holds it
    return _hash([document, model.classes])


def interface_hash(model: Model, integer: bool = True) -> int:
    document = interface_of(model, integer).to_json()
    parts = [document["features"], document["classes"]]
    if (window := model.window) is not None:
        parts += [document["window"], [measure_keys(window, m) for m in window.measures]]
    return _hash(parts + document.get("outputs", []))


def layout_hash(model: Model, integer: bool = True) -> int:
    interface = interface_of(model, integer)
    if interface.window is not None:
        return _hash(interface.window.to_json())
    return _hash([(s.name, s.kind, s.scale) for s in interface.features + interface.outputs])


def _hash(document: object) -> int:
    return int.from_bytes(hashlib.sha256(json.dumps(document).encode()).digest()[:4])
