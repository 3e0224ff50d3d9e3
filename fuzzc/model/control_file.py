"""A controller in the model file: the keys that it has in place of a classifier's.

A premise is an object, which is the AND of its conditions as in any model, or a list that starts
with "and", "or" or a hedge: ["or", {"service": "poor"}, ["not", {"food": "good"}]].
"""

import math
from collections import Counter
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, field

from fuzzc.errors import FuzzcError
from fuzzc.model import control, curves, numbers
from fuzzc.model.control import (
    Conclusion,
    Conjunction,
    Control,
    Curve,
    Disjunction,
    Grid,
    Hedge,
    Hedged,
    Joined,
    Logic,
    Method,
    Operators,
    Output,
    OutputTerm,
    Premise,
    control_of,
    curve_of,
    logic_of,
)
from fuzzc.model.keys import Finite, Strict, Text, convert, find, numbered, require
from fuzzc.model.schema import FORMAT, ProvenanceKeys, ScaleKeys, provenance_of
from fuzzc.model.types import Condition, Feature, Interval, Model, Rule, Scale

Keys = dict[str, Any]

_Power = Annotated[float, Meta(ge=control.SMALLEST_POWER, le=control.LARGEST_POWER)]
_Hedge = Literal["not", "extremely", "seldom"] | _Power
_Hedges = Annotated[tuple[_Hedge, ...], Meta(max_length=control.MAX_NESTING)]


class _Operators(Strict):
    conjunction: Conjunction = field(name="and", default="minimum")
    disjunction: Disjunction = field(name="or", default="maximum")
    implication: Conjunction = "minimum"


class _Variable(Strict, kw_only=True):
    name: Text
    terms: Annotated[dict[Text, Keys], Meta(max_length=control.MAX_TERMS)] = field(
        default_factory=dict
    )
    range: tuple[Finite, Finite] | None = None
    scale: ScaleKeys | None = None
    clamp: bool = False


class _Output(_Variable, kw_only=True):
    method: Method
    aggregation: Disjunction
    samples: int = 0
    grid: Grid = "ends"
    default: Finite | None = None
    hold: bool = False


class _Conclusion(Strict):
    output: str
    term: str
    term_hedges: _Hedges = ()
    degree_hedges: _Hedges = ()


class _Rule(Strict):
    premise: Any = field(name="if")
    then: (
        Annotated[dict[str, str], Meta(min_length=1)]
        | Annotated[list[_Conclusion], Meta(min_length=1)]
    )
    weight: Annotated[float, Meta(ge=0, le=control.LARGEST_WEIGHT)] = 1.0
    operators: _Operators | None = None


class _Controller(Strict):
    format: Annotated[int, Meta(ge=2, le=FORMAT)]
    features: Annotated[list[_Variable], Meta(min_length=1, max_length=control.MAX_VARIABLES)]
    outputs: Annotated[list[_Output], Meta(min_length=1, max_length=control.MAX_VARIABLES)]
    rules: Annotated[list[_Rule], Meta(max_length=control.MAX_CONTROL_RULES)]
    classes: tuple[()] = ()
    tool: Text = "fuzzc"
    epsilon: Annotated[float, Meta(ge=0, le=1e-3)] = 0.0
    operators: _Operators = field(default_factory=_Operators)
    provenance: ProvenanceKeys | None = None


def is_controller(document: object) -> bool:
    if not isinstance(document, dict):
        return False
    return "outputs" in document and document.get("format") in range(2, FORMAT + 1)


def head_keys(model: Model) -> Keys:
    head = control_of(model)
    operators = _operator_keys(usual_operators(model))
    return {"classes": [], "tool": head.tool, "epsilon": head.epsilon, "operators": operators}


def usual_operators(model: Model) -> Operators:
    counts = Counter(logic_of(rule).operators for rule in model.rules)
    return counts.most_common(1)[0][0] if counts else Operators()


def _operator_keys(operators: Operators) -> Keys:
    return dict(zip(("and", "or", "implication"), operators, strict=True))


def feature_keys(model: Model, index: int) -> Keys:
    feature = model.features[index]
    keys: Keys = {
        "name": feature.name,
        "range": feature.range and [numbers.shortest(end) for end in feature.range],
        "scale": feature.scale and feature.scale._asdict(),
        "clamp": index in control_of(model).clamped,
    }
    terms = {}
    for place, term in enumerate(feature.terms):
        curve = curve_of(model, Condition(index, place))
        short = curve._replace(parameters=tuple(map(numbers.shortest, curve.parameters)))
        terms[term.name] = _curve_keys(short)
    return _stated(keys) | {"terms": terms}


def output_keys(output: Output) -> Keys:
    keys: Keys = {
        "name": output.name,
        "range": output.range,
        "scale": output.scale and output.scale._asdict(),
        "method": output.method,
        "aggregation": output.aggregation,
        **({} if output.weighted else {"samples": output.samples, "grid": output.grid}),
        "default": output.default,
        "hold": output.hold,
        "clamp": output.clamp,
    }
    return _stated(keys) | {"terms": {name: _curve_keys(curve) for name, curve in output.terms}}


def _stated(keys: Keys) -> Keys:
    return {key: value for key, value in keys.items() if value is not None and value is not False}


def _curve_keys(curve: Curve) -> Keys:
    values = [None if math.isinf(value) else value for value in curve.parameters]
    return {curve.shape: values} | ({} if curve.height == 1 else {"height": curve.height})


def rule_keys(model: Model, rule: Rule, usual: Operators) -> Keys:
    head, (premise, operators) = control_of(model), logic_of(rule)
    then: list[Keys] = []
    for conclusion in (head.conclusions[vote.then] for vote in rule.votes):
        output = head.outputs[conclusion.output]
        names = {"output": output.name, "term": output.terms[conclusion.term].name}
        then.append({key: value for key, value in conclusion._asdict().items() if value} | names)
    plain = {each["output"]: each["term"] for each in then if len(each) == 2}
    keys = {
        "if": _premise_keys(model, premise),
        "then": plain if len(plain) == len(then) else then,
        "weight": None if rule.weight.upper == 1 else rule.weight.upper,
        "operators": None if operators == usual else _operator_keys(operators),
    }
    return _stated(keys)


def _premise_keys(model: Model, premise: Premise) -> Any:
    if isinstance(premise, Hedged):
        return [premise.hedge, _premise_keys(model, premise.operand)]
    if not isinstance(premise, Joined):
        return {model.features[premise.feature].name: model.term(premise).name}
    parts = [_premise_keys(model, operand) for operand in premise.operands]
    if premise.word == "and" and all(isinstance(part, dict) for part in parts):
        merged = {name: term for part in parts for name, term in part.items()}
        if len(merged) == len(parts):
            return merged
    return [premise.word, *parts]


def parse_controller(document: object) -> Model:
    raw = convert(document, _Controller, "")
    count = len(raw.features)
    features = tuple(_feature(f, f"features[{i}]", count) for i, f in enumerate(raw.features))
    outputs = tuple(_output(o, f"outputs[{i}]", count) for i, o in enumerate(raw.outputs))
    numbered((variable.name for variable in (*raw.features, *raw.outputs)), "features and outputs")
    inputs_at = numbered((feature.name for feature in features), "features")
    outputs_at = numbered((output.name for output in outputs), "outputs")
    terms_at = {v.name: numbered(list(v.terms), "terms") for v in (*raw.features, *raw.outputs)}
    conclusions: dict[Conclusion, int] = {}

    def premise(node: Any, place: str, depth: int) -> Premise:
        require(depth <= control.MAX_NESTING, place, "nested too deeply")
        if not isinstance(node, list):
            conditions = [
                Condition(find(n, inputs_at, place, "feature"), find(t, terms_at[n], place, "term"))
                for n, t in convert(node, dict[str, str], place).items()
            ]
            return control.joined("and", conditions)
        require(len(node) > 1, place, 'expected "and", "or" or a hedge, and what it applies to')
        parts = [premise(part, f"{place}[{i}]", depth + 1) for i, part in enumerate(node[1:], 1)]
        if node[0] in ("and", "or"):
            return control.joined(node[0], parts)
        require(len(parts) == 1, place, "a hedge applies to one premise")
        hedge: Hedge = convert(node[0], _Hedge, f"{place}[0]")  # type: ignore[arg-type]
        return Hedged(hedge, parts[0])

    def vote(each: _Conclusion, place: str) -> int:
        output = find(each.output, outputs_at, place, "output")
        term = find(each.term, terms_at[each.output], place, "term")
        require(not (each.term_hedges and outputs[output].weighted), place, "no set to hedge")
        conclusion = Conclusion(output, term, each.term_hedges, each.degree_hedges)
        return conclusions.setdefault(conclusion, len(conclusions))

    def rule(each: _Rule, place: str) -> Rule:
        then = (
            each.then
            if isinstance(each.then, list)
            else [_Conclusion(*pair) for pair in each.then.items()]
        )
        operators = Operators(*msgspec.structs.astuple(each.operators or raw.operators))
        logic = Logic(premise(each.premise, f"{place}.if", 0), operators)
        return control.make_rule(logic, [vote(c, f"{place}.then") for c in then], each.weight)

    rules = tuple(rule(each, f"rules[{i}]") for i, each in enumerate(raw.rules))
    clamped = tuple(index for index, feature in enumerate(raw.features) if feature.clamp)
    head = Control(raw.tool, outputs, tuple(conclusions), clamped, raw.epsilon)
    made = None if raw.provenance is None else provenance_of(raw.provenance)
    return control.make_model(features, rules, head, made)


def _curves(raw: _Variable, place: str, inputs: int) -> dict[str, Curve]:
    require(raw.range is not None or not raw.clamp, place, "`clamp` needs a range")
    result = {}
    for name, keys in raw.terms.items():
        where = f"{place}.terms[{name!r}]"
        shapes = [key for key in keys if key != "height"]
        require(len(shapes) == 1, where, "expected one shape, with its parameters")
        values = convert(keys[shapes[0]], list[float | None], where)
        ends = (-math.inf if 2 * i < len(values) else math.inf for i in range(len(values)))
        filled = tuple(end if v is None else v for v, end in zip(values, ends, strict=True))
        result[name] = Curve(shapes[0], filled, convert(keys.get("height", 1), float, where))
        _require_legal(curves.fault(result[name], inputs), where)
    return result


def _require_legal(cause: str | None, place: str) -> None:
    if cause is not None:
        raise FuzzcError(f"{place}: {cause}")


def _scale(raw: _Variable) -> Scale | None:
    return None if raw.scale is None else Scale(raw.scale.step, raw.scale.offset)


def _feature(raw: _Variable, place: str, inputs: int) -> Feature:
    shapes = _curves(raw, place, inputs)
    for name, curve in shapes.items():
        _require_legal(curves.input_fault(curve), f"{place}.terms[{name!r}]")
    ends = raw.range and Interval(*map(numbers.to_float32, raw.range))
    require(
        not ends or ends.lower <= ends.upper, f"{place}.range", "the lower end exceeds the upper"
    )
    terms = tuple(curves.input_term(name, curve) for name, curve in shapes.items())
    return Feature(raw.name, terms, range=ends, scale=_scale(raw))


def _output(raw: _Output, place: str, inputs: int) -> Output:
    terms = tuple(OutputTerm(*pair) for pair in _curves(raw, place, inputs).items())
    settings = raw.samples, raw.grid, raw.default, raw.hold, raw.clamp, _scale(raw)
    ends = raw.range and Interval(*raw.range)
    output = Output(raw.name, terms, raw.method, raw.aggregation, ends, *settings)
    _require_legal(control.output_fault(output), place)
    return output
