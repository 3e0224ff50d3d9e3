"""The nodes from the rules' products to the graph's outputs."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto

from fuzzc.compiler.onnx.factors import Sums
from fuzzc.compiler.onnx.graph import Graph, floats, indexes, per_row
from fuzzc.model.numbers import FLOAT32_MAX
from fuzzc.model.reference import NEGLIGIBLE
from fuzzc.model.types import Feature, Label, Model

OUTPUTS = ("label", "probabilities", "scores", "status", "margin")

# The order of classes is folded into float64 logits, in steps that float32 cannot see and
# float64 rounding cannot undo: a narrower interval wins a tie, and then an earlier class.
_PER_WIDTH = 2.0**-26
_PER_PLACE = 2.0**-49


def add_prediction(graph: Graph, model: Model, sums: Sums, votes: str) -> str:
    """Add `label`, `probabilities` and `scores`; return the float64 logits, [N, classes]."""
    count = len(model.classes)
    preference = model.sharpness / 2 * (1 - _PER_PLACE * np.arange(count))
    blend = np.outer(preference, [1 + _PER_WIDTH, 1 - _PER_WIDTH])
    weights = (sums.weights * blend).sum(axis=-1)
    weights[0, model.default] += model.sharpness * NEGLIGIBLE**2  # decides only if nothing fires
    wide = graph.node("wide", "Cast", votes, to=TensorProto.DOUBLE)
    logits = graph.node("logits", "Gemm", wide, weights, transA=1)
    _add_label(graph, model, logits)

    narrow = graph.node("narrow", "Cast", logits, to=TensorProto.FLOAT)
    graph.output("probabilities", TensorProto.FLOAT, [count], "Softmax", narrow)

    by_class = graph.node("sums", "MatMul", floats(sums.weights.transpose(1, 2, 0)), votes)
    graph.output("scores", TensorProto.FLOAT, [count, 2], "Transpose", by_class, perm=[2, 0, 1])
    return logits


def _add_label(graph: Graph, model: Model, logits: str) -> None:
    labels = _label_table(model.classes)
    kind = TensorProto.STRING if labels.dtype == object else TensorProto.INT64
    if labels.tolist() == list(range(len(labels))):
        graph.output("label", kind, [], "ArgMax", logits, axis=1, keepdims=0)
    else:
        winner = graph.node("winner", "ArgMax", logits, axis=1, keepdims=0)
        graph.output("label", kind, [], "GatherElements", labels, winner)


def _label_table(classes: tuple[Label, ...]) -> NDArray[Any]:
    if all(not isinstance(c, str) and c == int(c) and -(2**63) <= c < 2**63 for c in classes):
        return np.array([int(label) for label in classes], np.int64)
    return np.array([str(label) for label in classes], object)


def add_status(graph: Graph, model: Model, sums: Sums, columns: str, votes: str) -> None:
    """The flags of `reference.Status`: one matrix product counts the tests that raise each."""
    used = model.used_features or (0,)
    features = [model.features[index] for index in used]
    lowest, highest = zip(*map(_expected_readings, features), strict=True)
    readings = graph.node("used", "Gather", columns, indexes(used))
    read = np.full(len(used), bool(model.used_features))
    coded = read & [feature.categories is not None for feature in features]
    whole = graph.node("whole", "Equal", readings, graph.node("rounded", "Round", readings))
    below = graph.node("below", "Less", readings, per_row(lowest))
    above = graph.node("above", "Greater", readings, per_row(highest))
    # Each test, and for each of its rows the flag that it raises: fired, missing or out of range.
    fired, missing, outside = np.eye(3)
    beyond = np.outer(coded, missing) + np.outer(read & ~coded, outside)
    tests = {
        graph.node("fired", "Greater", votes, floats(0)): np.outer(
            [bool(product.factors) for product in sums.products], fired
        ),
        graph.node("absent", "IsNaN", readings): np.outer(read, missing),
        graph.node("fractional", "Not", whole): np.outer(coded, missing),
        graph.node("beyond", "Or", below, above): beyond,
    }
    held = graph.node("tests", "Concat", *tests, axis=0)
    held = graph.node("held", "Cast", held, to=TensorProto.FLOAT)
    counts = graph.node("counts", "Gemm", held, floats(np.vstack(list(tests.values()))), transA=1)
    flags = graph.node("flags", "Min", counts, floats(1))
    bits = graph.node("bits", "Gemm", flags, per_row([-1, 2, 4]), floats([1]))  # not fired
    flat = graph.node("flat", "Squeeze", bits, np.array([1], np.int64))
    graph.output("status", TensorProto.INT32, [], "Cast", flat, to=TensorProto.INT32)


def add_margin(graph: Graph, model: Model, logits: str) -> None:
    """The best midpoint less the best of the rest. (TopK crashes old runtimes on no rows.)"""
    unscaled = graph.node("unscaled", "Div", logits, np.array(model.sharpness, np.float64))
    middles = graph.node("middles", "Cast", unscaled, to=TensorProto.FLOAT)
    leader = graph.node("leader", "ArgMax", middles, axis=1)
    leads = graph.node("leads", "Equal", leader, np.arange(len(model.classes), dtype=np.int64))
    rest = graph.node("rest", "Where", leads, floats(0), middles)
    best, second = (
        graph.node("top", "ReduceMax", m, axes=[1], keepdims=0) for m in (middles, rest)
    )
    graph.output("margin", TensorProto.FLOAT, [], "Sub", best, second)


def _expected_readings(feature: Feature) -> tuple[float, float]:
    if feature.categories is not None:
        return 0, len(feature.categories) - 1
    # Infinity reads as the largest float32, so it is inside a range that ends there.
    lowest, highest = feature.range or (-FLOAT32_MAX, FLOAT32_MAX)
    return (
        lowest if lowest > -FLOAT32_MAX else -math.inf,
        highest if highest < FLOAT32_MAX else math.inf,
    )
