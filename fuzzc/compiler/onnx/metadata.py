"""What an ONNX file says about its model, for people and for programs that have only the file."""

import json

from fuzzc.model import control_text, identity
from fuzzc.model.interface import interface_of
from fuzzc.model.text import rule_text, term_text
from fuzzc.model.types import Model


def metadata(model: Model) -> dict[str, str]:
    categories = {f.name: f.categories for f in model.features if f.categories is not None}
    used = sorted({condition for rule in model.rules for condition in rule.conditions})
    terms = (
        f"{model.features[c.feature].name} is {model.term(c).name}: "
        + term_text(model.features[c.feature], c.term)
        for c in used
    )
    rules = (rule_text(model, rule) for rule in model.rules)
    if model.control is not None:
        rules = (control_text.rule_text(model, rule) for rule in model.rules)
        terms = (f"{name}: {text}" for name, text in control_text.term_meanings(model).items())
    return {
        "target": model.target,
        "features": _json([feature.name for feature in model.features]),
        "categories": _json(categories),
        "classes": _json(model.classes),
        "rules": "\n".join(rules),
        "terms": "\n".join(terms),
        "model_hash": f"0x{identity.model_hash(model):08x}",
        "interface_hash": f"0x{identity.interface_hash(model, integer=False):08x}",
        "layout_hash": f"0x{identity.layout_hash(model, integer=False):08x}",
        "interface": _json(interface_of(model, integer=False).to_json()),
    }


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
