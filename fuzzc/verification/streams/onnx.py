"""Runs windows through the ONNX file of a model of recordings."""

import numpy as np

from fuzzc.model.reference import Rows
from fuzzc.model.types import Model
from fuzzc.model.windows import cut
from fuzzc.verification.compare import Agreement, VerificationError, compare, verify
from fuzzc.verification.onnx import Session, gives_class_index, onnx_runner, outputs
from fuzzc.verification.runner import Output
from fuzzc.verification.streams import features, signals
from fuzzc.verification.streams.c import StreamFindings

_FEATURES = "features"
_BLOCK_READINGS = 2**22


def examine_windows(
    model: Model, content: bytes, data: Rows | None
) -> tuple[Agreement, StreamFindings]:
    """`data` is the user's recordings, as a stream."""
    window, session = model.window, Session(content)
    assert window is not None
    stream = signals.trial_stream(model, integer=False)
    stream = stream if data is None else np.concatenate([stream, data])
    size = max(1, _BLOCK_READINGS // (window.length * len(window.channels)))
    results = []
    for _, samples in signals.recordings_of(stream):
        windows = cut(window, samples)
        for start in range(0, len(windows), size):
            block = np.ascontiguousarray(windows[start : start + size])
            results.append(session.run({"X": block}))
            if _FEATURES not in results[-1]:
                raise VerificationError(f"it has no output {_FEATURES!r}")
            features.check_floats(model, block, results[-1][_FEATURES], f"output {_FEATURES!r}")
    whole = {name: np.concatenate([each[name] for each in results]) for name in results[0]}
    x = whole[_FEATURES]

    def results_at(places: Rows) -> list[Output]:
        tensors = {name: tensor[places] for name, tensor in whole.items()}
        return outputs(model, tensors, gives_class_index(session.metadata))

    compare(model, results_at, x, None, np.arange(len(x)))
    agreement = verify(model, onnx_runner(model, _rules_alone(content)))
    return agreement, StreamFindings(len(stream), len(x))


def _rules_alone(content: bytes) -> bytes:
    """The part of the graph after the features, which it then takes as `X`."""
    from onnx import ModelProto
    from onnx.utils import Extractor

    whole = ModelProto.FromString(content)
    answers = [output.name for output in whole.graph.output if output.name != _FEATURES]
    part = Extractor(whole).extract_model([_FEATURES], answers)
    part.metadata_props.extend(whole.metadata_props)
    part.graph.input[0].name = "X"
    for node in part.graph.node:
        node.input[:] = ["X" if name == _FEATURES else name for name in node.input]
    return bytes(part.SerializeToString())
