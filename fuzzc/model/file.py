"""The model file: versioned JSON with one term or rule a line, so that it diffs well."""

import json
import math
from pathlib import Path
from typing import Any

import msgspec

from fuzzc.errors import FuzzcError
from fuzzc.files import StrPath, read_text, write_files
from fuzzc.limits import MAX_MODEL_BYTES
from fuzzc.model import control_file
from fuzzc.model.numbers import shortest
from fuzzc.model.schema import FORMAT, parse
from fuzzc.model.types import NEVER, NOWHERE, Model, NumericTerm, Rule, Term
from fuzzc.model.window_file import measure_keys, window_keys


def load(path: StrPath) -> Model:
    return loads(read_text(path, MAX_MODEL_BYTES), str(path))


def loads(text: str, source: str = "model") -> Model:
    try:
        document = json.loads(text, object_pairs_hook=_without_repeats)
        is_controller = control_file.is_controller(document)
        return control_file.parse_controller(document) if is_controller else parse(document)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise FuzzcError(f"{source}: not a model file: {error.msg} at {place}") from None
    except RecursionError:
        raise FuzzcError(f"{source}: not a model file: nested too deeply") from None
    except ValueError as error:
        raise FuzzcError(f"{source}: {error}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for key, value in pairs:
        if key in result:
            raise FuzzcError(f"the key {key!r} is written twice in one object")
        result[key] = value
    return result


def save(model: Model, path: StrPath) -> None:
    text = dumps(model)
    loads(text, f"cannot save {path}")  # never write a file that would not open
    write_files({Path(path): text.encode()})


def dumps(model: Model) -> str:
    head: dict[str, Any] = {"format": FORMAT}
    if model.control is not None:
        head |= control_file.head_keys(model)
    else:
        head |= {"target": model.target, "classes": model.classes}
        head |= {"default": model.classes[model.default], "sharpness": model.sharpness}
    if model.decision is not None:
        head["decision"] = _without_none(msgspec.to_builtins(model.decision), "tuning")
    if model.window is not None:
        head["window"] = window_keys(model.window)
    if any(model.notation):
        head["notation"] = model.notation._asdict()
    if model.provenance is not None:
        made = vars(model.provenance) | {"options": dict(model.provenance.options)}
        head["provenance"] = _without_none(made, "fingerprint")
    lines = [f"{_json(key)}: {_json(value)}" for key, value in head.items()]
    lines += [f'"{key}": {_block("[]", items, depth=2)}' for key, items in _lists(model).items()]
    return _block("{}", lines, depth=1) + "\n"


def _lists(model: Model) -> dict[str, list[str]]:
    indexes = range(len(model.features))
    if model.control is None:
        rules = [_rule(model, rule) for rule in model.rules]
        return {"features": [_feature(model, index) for index in indexes], "rules": rules}
    usual = control_file.usual_operators(model)
    return {
        "features": [_with_terms(control_file.feature_keys(model, index)) for index in indexes],
        "outputs": [_with_terms(control_file.output_keys(each)) for each in model.control.outputs],
        "rules": [_json(control_file.rule_keys(model, rule, usual)) for rule in model.rules],
    }


def _with_terms(fields: dict[str, Any]) -> str:
    """A variable on one line, and each of its terms on another."""
    terms = [f"{_json(name)}: {_json(keys)}" for name, keys in fields.pop("terms").items()]
    return f'{_json(fields)[:-1]}, "terms": {_block("{}", terms, depth=3)}}}'


def _without_none(fields: dict[str, Any], key: str) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name != key or value is not None}


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _block(brackets: str, lines: list[str], depth: int) -> str:
    if not lines:
        return brackets
    body = ",\n".join("  " * depth + line for line in lines)
    return f"{brackets[0]}\n{body}\n{'  ' * (depth - 1)}{brackets[1]}"


def _feature(model: Model, index: int) -> str:
    feature = model.features[index]
    fields: dict[str, Any] = {"name": feature.name}
    if model.window is not None:
        fields["measure"] = measure_keys(model.window, model.window.measures[index])
    if feature.categories is not None:
        fields["categories"] = feature.categories
    if feature.range is not None:
        fields["range"] = [shortest(end) for end in feature.range]
    if feature.scale is not None:
        fields["scale"] = feature.scale._asdict()
    if (feature.lambda1, feature.lambda2) != (1, 1):
        fields |= {"lambda1": feature.lambda1, "lambda2": feature.lambda2}
    for key in ("increasing", "decreasing"):
        if (then := getattr(feature, key)) is not None:
            fields[key] = model.classes[then]
    return _with_terms(fields | {"terms": {term.name: _term(term) for term in feature.terms}})


def _term(term: Term) -> dict[str, Any]:
    def bound(values: tuple[float, ...]) -> list[float | None]:
        if isinstance(term, NumericTerm):
            return [None if math.isinf(value) else shortest(value) for value in values]
        return [int(value) if value in (0, 1) else value for value in values]

    fields: dict[str, Any] = {}
    if term.upper != NOWHERE:
        fields |= {"lower": bound(term.lower), "upper": bound(term.upper)}
    if term.missing != NEVER:
        fields["missing"] = term.missing
    return fields


def _rule(model: Model, rule: Rule) -> str:
    conditions = {model.features[c.feature].name: model.term(c).name for c in rule.conditions}
    first, *also = ({"then": model.classes[then], "weight": weight} for then, weight in rule.votes)
    extras = {"also": also, "locked": rule.locked}
    return _json({"if": conditions, **first, **{k: v for k, v in extras.items() if v}})
