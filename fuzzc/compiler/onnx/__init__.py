"""The ONNX back end: one vectorised graph whose node count does not grow with the model."""

import numpy as np
from onnx import helper

from fuzzc.compiler.onnx.factors import lower
from fuzzc.compiler.onnx.graph import Graph
from fuzzc.compiler.onnx.inputs import matrix_input, named_input
from fuzzc.compiler.onnx.metadata import metadata
from fuzzc.compiler.onnx.outputs import OUTPUTS, add_margin, add_prediction, add_status
from fuzzc.compiler.onnx.votes import add_votes
from fuzzc.compiler.plan import Plan
from fuzzc.version import VERSION

# Pinned, because the onnx package's defaults are newer than most runtimes accept.
IR_VERSION = 7
OPSETS = {"": 13, "ai.onnx.ml": 2}


def generate(
    plan: Plan, name: str = "model", *, named_inputs: bool = False, status: bool = False
) -> bytes:
    """The bytes of an ONNX file. See docs/onnx.md.

    With `named_inputs` each feature is an input of its own, a category as a string. With `status`
    the outputs `status` and `margin` are added; a runtime computes them even when they are not
    asked for, which is why they are not always there.
    """
    model = plan.model
    graph = Graph(reserved=OUTPUTS)
    rows = named_input(graph, model) if named_inputs else matrix_input(graph, model)
    # With rows innermost, every later node runs along long, contiguous vectors.
    columns = graph.node("columns", "Transpose", rows)
    with np.errstate(under="ignore"):
        sums = lower(plan, exact_zeros=status)
        votes = add_votes(graph, sums, columns)
        logits = add_prediction(graph, model, sums, votes)
        if status:
            add_status(graph, model, sums, columns, votes)
            add_margin(graph, model, logits)
    proto = helper.make_model(
        graph.finish(name),
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid(d, v) for d, v in OPSETS.items() if d in graph.domains],
        producer_name="fuzzc",
        producer_version=VERSION,
    )
    helper.set_model_props(proto, metadata(model))
    return bytes(proto.SerializeToString())
