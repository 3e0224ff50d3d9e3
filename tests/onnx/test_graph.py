"""The form of the file, and models at the edges of what a model file may say."""

import json
from dataclasses import replace

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from onnx import TensorProto

from fuzzc.compiler.lowering import lower
from fuzzc.compiler.onnx import generate
from fuzzc.compiler.passes import PASSES, make_plan
from fuzzc.errors import FuzzcError
from fuzzc.model import identity, interface
from fuzzc.verification.compare import verify
from fuzzc.verification.onnx import embedded_interface, embedded_metadata, onnx_runner
from tests.onnx.support import compiled, model_of, operators, rule, run_current, term
from tests.support import PUMP, random_model
from tests.verification.support import in_format_2

RAMP = {"terms": {"high": term(0, 1, None, None)}}


def verified(model, data=None, **options):
    return verify(model, onnx_runner(model, compiled(model, **options)), data)


def signature(values):
    def shape(value):
        return [dim.dim_param or dim.dim_value for dim in value.type.tensor_type.shape.dim]

    return [(value.name, value.type.tensor_type.elem_type, shape(value)) for value in values]


def ramps(features, rules):
    columns = {f"x{i}": RAMP for i in range(features)}
    pairs = ({f"x{i % features}": "high", f"x{i // 7 % features}": "high"} for i in range(rules))
    return model_of(columns, [rule({}, "c", 0.1), *(rule(p, "ab"[len(p) % 2]) for p in pairs)])


def test_is_old_standard_and_plain():
    proto = onnx.load_from_string(compiled(PUMP))
    onnx.checker.check_model(proto, full_check=True)
    onnx.shape_inference.infer_shapes(proto, check_type=True, strict_mode=True, data_prop=True)
    assert proto.ir_version == 7
    assert [(opset.domain, opset.version) for opset in proto.opset_import] == [("", 13)]
    assert signature(proto.graph.input) == [("X", TensorProto.FLOAT, ["N", 2])]
    assert signature(proto.graph.output) == [
        ("label", TensorProto.STRING, ["N"]),
        ("probabilities", TensorProto.FLOAT, ["N", 2]),
        ("scores", TensorProto.FLOAT, ["N", 2, 2]),
    ]


@pytest.mark.parametrize("named_inputs", [False, True])
def test_where_never_selects_booleans(named_inputs):
    proto = onnx.load_from_string(compiled(PUMP, status=True, named_inputs=named_inputs))
    graph = onnx.shape_inference.infer_shapes(proto, strict_mode=True).graph
    kinds = {name: kind for name, kind, _ in signature(graph.value_info)}
    assert {kinds[n.output[0]] for n in graph.node if n.op_type == "Where"} == {TensorProto.FLOAT}


@pytest.mark.parametrize("model", [PUMP, in_format_2(random_model(1))], ids=["pump", "format 2"])
def test_with_the_class_index_nothing_is_float64_or_text(model):
    proto = onnx.load_from_string(compiled(model, status=True, class_index=True))
    graph = onnx.shape_inference.infer_shapes(proto, strict_mode=True).graph
    kinds = {kind for _, kind, _ in signature([*graph.value_info, *graph.output])}
    kinds |= {constant.data_type for constant in graph.initializer}
    assert not kinds & {TensorProto.DOUBLE, TensorProto.STRING}
    verified(model, class_index=True)


def test_node_count_does_not_grow():
    assert operators(compiled(ramps(3, 9))) == operators(compiled(ramps(300, 500)))
    assert len(operators(compiled(ramps(3, 9)))) <= 16


def test_ties_get_nodes_only_where_classes_start_level():
    votes = [rule({"x": "high"}, "a", 0.25, 0.75), rule({"x": "high"}, "b", 0.5)]
    assert "ReduceMax" in operators(compiled(model_of({"x": RAMP}, votes)))
    apart = model_of({"x": RAMP}, [*votes, rule({}, "a", 0.1)])
    assert "ReduceMax" not in operators(compiled(apart))


def test_only_what_the_model_has_gets_nodes():
    assert {"Pow", "Round"} <= set(operators(compiled(PUMP)))
    assert not {"Pow", "Round", "ThresholdedRelu"} & set(operators(compiled(ramps(3, 9))))
    equal = replace(PUMP.features[0], lambda1=3.0, lambda2=3.0)
    assert "Pow" not in operators(compiled(replace(PUMP, features=(equal, PUMP.features[1]))))


def test_equal_edges_and_bounds_are_computed_once():
    terms = {"high": term(0, 1, None, None), "mid": term(0, 1, 2, 3), "unused": term(5, 6, 7, 8)}
    rules = [rule({"x": "mid"}, "a", 1, 2), rule({"x": "mid"}, "b"), rule({"x": "high"}, "b")]
    graph = onnx.load_from_string(compiled(model_of({"x": {"terms": terms}}, rules))).graph
    sizes = {constant.name: list(constant.dims) for constant in graph.initializer}
    gathered = {node.output[0]: sizes.get(node.input[-1]) for node in graph.node}
    assert gathered["readings"] == [3]  # a rising edge, a falling one, and the 1 that pads


def test_metadata():
    content = compiled(PUMP)
    metadata = embedded_metadata(content)
    assert json.loads(metadata["features"]) == ["vibration", "mode"]
    assert json.loads(metadata["categories"]) == {"mode": ["idle", "run", "stop"]}
    assert json.loads(metadata["classes"]) == ["ok", "worn"]
    assert "if vibration is medium then ok" in metadata["rules"].splitlines()[1]
    assert "mode is not idle: run, stop" in metadata["terms"]
    assert int(metadata["model_hash"], 16) == identity.model_hash(PUMP)
    assert int(metadata["interface_hash"], 16) == identity.interface_hash(PUMP, integer=False)
    assert embedded_interface(content) == interface.interface_of(PUMP, integer=False)
    assert content == compiled(PUMP)


@pytest.mark.parametrize(
    ("classes", "expected"),
    [
        ([-1, 3, 10], [-1, 3, 10]),
        ([0, 1], [0, 1]),
        ([1, 0], [1, 0]),
        ([-(2**63), 2**63 - 1], [-(2**63), 2**63 - 1]),
        ([False, True], [0, 1]),
        ([-1.0, 1.0], [-1, 1]),
        ([0.5, 1.0], ["0.5", "1.0"]),
        ([1.0, 1e30], ["1.0", "1e+30"]),
        (["007", "7", "None", "NA", 'é"\n', ""], ["007", "7", "None", "NA", 'é"\n', ""]),
    ],
)
def test_labels_come_back_as_they_went_in(classes, expected):
    terms = {str(i): term(i - 1, i, i, i + 1) for i in range(len(classes))}
    rules = [rule({"x": str(i)}, label) for i, label in enumerate(classes)]
    model = model_of({"x": {"terms": terms}}, rules, classes)
    x = np.arange(len(classes), dtype=np.float32)[:, None]
    label = run_current(compiled(model), {"X": x})["label"]
    assert label.tolist() == expected
    assert label.dtype == (object if isinstance(expected[0], str) else np.int64)
    verified(model)


def test_named_inputs_take_categories_as_text():
    modes = np.array([["run"], ["idle"], ["unheard of"], [""]], object)
    feeds = {"vibration": np.full((4, 1), 7, np.float32), "mode": modes}
    results = run_current(compiled(PUMP, named_inputs=True, status=True), feeds)
    assert results["label"].tolist() == ["worn", "ok", "ok", "ok"]
    assert results["status"].tolist() == [0, 1, 3, 3]


def test_a_column_may_have_the_name_of_any_tensor():
    names = ["X", "label", "label_", "", "c0", "columns", "N", "width (cm)", "温度", "a\nb"]
    model = model_of(dict.fromkeys(names, RAMP), [rule({name: "high"}, "a") for name in names])
    graph = onnx.load_from_string(compiled(model, named_inputs=True)).graph
    assert [each.name for each in graph.input] == ["X", "label__", "label_", "_", *names[4:]]
    verified(model, named_inputs=True)
    lone = {"X": {"categories": ["p", "q"], "terms": {"p": term(1, 0)}}}
    verified(model_of(lone, [rule({"X": "p"}, "a")]), named_inputs=True)


@given(st.integers(0, 10**6), st.booleans(), st.booleans(), st.data())
def test_random_models_agree_with_the_reference(seed, exponents, status, data):
    model = random_model(seed, exponents)
    model = in_format_2(model, seed) if seed % 2 else model
    rows = data.draw(arrays(np.float32, (8, len(model.features))))
    assert verified(model, rows, status=status).tolerance_used < 1


@pytest.mark.parametrize("count", range(1, len(PASSES)))
def test_any_prefix_of_the_passes_gives_a_right_graph(count):
    model = random_model(3)
    verify(model, onnx_runner(model, generate(lower(make_plan(model, PASSES[:count])))))


@pytest.mark.parametrize("size", [1e-30, 1e-8, 1e9, 1e36])
@pytest.mark.parametrize("exponent", [1e-4, 1, 1e4])
def test_extreme_breakpoints_and_exponents(size, exponent):
    shapes = [(-9, -1, 0, 9), (1, 1.000001, 2, 2), (-1, -1, 0, 1)]
    terms = {str(i): term(*(size * p for p in shape)) for i, shape in enumerate(shapes)}
    rules = [rule({"x": name}, then, 1e-3, 1e6) for name, then in zip(terms, "abc", strict=True)]
    verified(model_of({"x": {"terms": terms, "lambda2": exponent}}, rules), status=True)


def test_many_features_rules_classes_and_categories():
    verified(random_model(5, features=257, rules=257, classes=129), status=True)
    codes = range(1000)
    terms = {"odd": term(*(code % 2 for code in codes), missing=(0.5, 0.5))}
    feature = {"categories": [f"k{code}" for code in codes], "terms": terms}
    verified(model_of({"c": feature}, [rule({"c": "odd"}, "a")]), named_inputs=True)


def test_a_model_too_large_for_one_file_is_refused(monkeypatch):
    monkeypatch.setattr("fuzzc.compiler.onnx.votes._MOST_WEIGHTS", 7)
    with pytest.raises(FuzzcError, match="2 rules and 2 classes are too many for an ONNX file"):
        compiled(PUMP)
