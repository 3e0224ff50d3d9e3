"""Runs an ONNX file in ONNX Runtime as a caller would, by its inputs, outputs and metadata."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from fuzzc.model import reference
from fuzzc.model.interface import Interface
from fuzzc.model.reference import Rows
from fuzzc.model.types import Feature, Model
from fuzzc.verification.compare import VerificationError, verify
from fuzzc.verification.findings import Findings
from fuzzc.verification.runner import Output, Quantity, Runner

Tensors = Mapping[str, NDArray[Any]]

MATRIX_INPUT = {"X": "tensor(float)"}
_REQUIRED = ("label", "probabilities", "scores")
# A runtime has other kernels for one row and for few, so some rows go through those.
_BATCH_STARTS = (1, 2, 3, 4, 6, 9, 16)


class Session:
    """Any ONNX file in ONNX Runtime, once it has passed onnx's full checker."""

    def __init__(self, content: bytes) -> None:
        import onnx
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4  # failures are raised; they need not be printed as well
        with _blaming_the_file("it is not a valid ONNX model"):
            onnx.checker.check_model(content, full_check=True)
            self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        self.inputs = {each.name: each.type for each in self._session.get_inputs()}
        self.metadata: Mapping[str, str] = self._session.get_modelmeta().custom_metadata_map

    def run(self, feeds: Tensors) -> Tensors:
        """Every output by its name. The rows go through in batches of several sizes."""
        names = [each.name for each in self._session.get_outputs()]
        batches = zip(*(np.split(tensor, _BATCH_STARTS) for tensor in feeds.values()), strict=True)
        with _blaming_the_file("it does not run in ONNX Runtime"):
            results = [self._session.run(None, dict(zip(feeds, b, strict=True))) for b in batches]
            return dict(zip(names, map(np.concatenate, zip(*results, strict=True)), strict=True))


def examine_onnx(model: Model, path: Path, data: Rows | None) -> Findings:
    return Findings(verify(model, onnx_runner(model, path.read_bytes()), data))


def onnx_runner(model: Model, content: bytes) -> Runner:
    """A runner for a classifier in either input form."""
    session = Session(content)
    indexed = gives_class_index(session.metadata)
    return lambda x: outputs(model, session.run(feeds(model, session.inputs, x)), indexed)


def gives_class_index(metadata: Mapping[str, str]) -> bool:
    return metadata.get("label") == "index"


def feeds(model: Model, inputs: Mapping[str, str], x: Rows) -> Tensors:
    """Coded rows for a graph whose inputs have these names and types: `X`, or a column each."""
    if inputs == MATRIX_INPUT or len(inputs) != len(model.features):
        return {"X": x}
    columns = (_column(feature, x[:, [i]]) for i, feature in enumerate(model.features))
    return dict(zip(inputs, columns, strict=True))


def _column(feature: Feature, column: Rows) -> NDArray[Any]:
    if feature.categories is None:
        return column
    unknown = max(feature.categories, key=len) + "?"
    codes = np.nan_to_num(reference.readings(feature, column), nan=-1).astype(np.intp)
    return np.array([*feature.categories, unknown], object)[codes]


def outputs(model: Model, tensors: Tensors, indexed: bool = False) -> list[Output]:
    """A graph's results in the reference's terms."""
    for name in _REQUIRED:
        if name not in tensors:
            raise VerificationError(f"it has no output {name!r}")
    results = tensors if indexed else {**tensors, "label": _class_indexes(model, tensors["label"])}
    quantities = [name for name in get_args(Quantity) if name in results]
    return [Output(name, f"output {name!r}", results[name]) for name in quantities]


def _class_indexes(model: Model, labels: NDArray[Any]) -> NDArray[np.intp]:
    """A label that is no class's is -1. In Python 1, 1.0 and True are the same key."""
    as_text = labels.dtype.kind in "OU"
    places = {str(label) if as_text else label: i for i, label in enumerate(model.classes)}
    found = [places.get(label, -1) for label in labels.ravel().tolist()]
    return np.array(found, np.intp).reshape(labels.shape)


def embedded_metadata(content: bytes) -> dict[str, str]:
    """The file's metadata; none if it is not an ONNX file."""
    from google.protobuf.message import DecodeError
    from onnx import ModelProto

    try:
        return {entry.key: entry.value for entry in ModelProto.FromString(content).metadata_props}
    except DecodeError:
        return {}


def embedded_interface(content: bytes) -> Interface | None:
    """The interface that fuzzc recorded in the file, if it did."""
    try:
        document = json.loads(embedded_metadata(content)["interface"])
    except (KeyError, ValueError):
        return None
    return Interface.from_json(document)


def signature_changes(old: bytes, new: bytes) -> list[str]:
    """What a caller of one file would miss in the other, beyond features and codes."""
    from onnx import ModelProto

    before, after = (ModelProto.FromString(content).graph for content in (old, new))
    was_named, is_named = ([i.name for i in graph.input] != ["X"] for graph in (before, after))
    changes = []
    if was_named != is_named:
        changes.append(f"it was compiled {'with' if was_named else 'without'} --named-inputs")
    was_index, is_index = (gives_class_index(embedded_metadata(each)) for each in (old, new))
    if was_index != is_index:
        changes.append(f"it was compiled {'with' if was_index else 'without'} --class-index")
    kinds = {output.name: output.type.tensor_type.elem_type for output in after.output}
    for output in before.output:
        if output.name not in kinds:
            changes.append(f"output {output.name!r} is gone; --status keeps it")
        elif kinds[output.name] != output.type.tensor_type.elem_type:
            changes.append(f"output {output.name!r} has another type")
    return changes


@contextmanager
def _blaming_the_file(cause: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the errors of onnx and its runtime have no narrower base class
        raise VerificationError(f"{cause}: {str(error).partition(chr(10))[0]}") from None
