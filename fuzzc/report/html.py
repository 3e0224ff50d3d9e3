"""A model as one self-contained web page for a design review, or as a table in a notebook."""

from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import jinja2
import numpy as np

from fuzzc.evaluation.scores import scored
from fuzzc.model import identity, reference
from fuzzc.model.dataset import Dataset
from fuzzc.model.text import interval_text
from fuzzc.model.types import Interval, Model
from fuzzc.report import plots, text

_VOTES_AT_ONCE = 2**21
_MOST_CLASSES_IN_MATRIX = 30
# Okabe and Ito's colours, which colour-blind readers can tell apart, and then four more.
_COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#d6c800", "#777777"]
_COLOURS += ["#7b4fc9", "#8c564b", "#9ccc65", "#e7298a"]


class Evidence(NamedTuple):
    """The share of rows that a rule fires on, and of those in its class, each by its degree."""

    support: float
    precision: float | None


def page(model: Model, data: Dataset | None = None) -> str:
    """`data` is coded for the model, as `read_labelled` gives it."""
    return _render(
        "page.html.j2",
        model,
        data=data,
        classes=model.classes if data is None else data.classes,
        evidence=None if data is None else rule_evidence(model, data),
        scores=None if data is None else scored(model, data),
        most_classes=_MOST_CLASSES_IN_MATRIX,
        features=[_feature(model, *used, data) for used in text.used_terms(model).items()],
        unused=[model.features[i].name for i in _unused(model)],
        hashes={"Model": identity.model_hash(model), "interface": identity.interface_hash(model)},
        width=plots.WIDTH,
        height=plots.HEIGHT,
    )


def rule_table(model: Model) -> str:
    """The rules alone, as a fragment with no styles that could leak into a notebook."""
    return _render("rules.html.j2", model, evidence=None)


def rule_evidence(model: Model, data: Dataset) -> list[Evidence]:
    unweighted = replace(model, rules=tuple(replace(r, weight=Interval(1, 1)) for r in model.rules))
    thens = np.array([rule.then for rule in model.rules])
    fired, right = np.zeros((2, len(thens)))
    size = 1 + _VOTES_AT_ONCE // (1 + len(thens))
    for start in range(0, len(data.y), size):
        degrees = reference.midpoints(reference.firing(unweighted, data.x[start : start + size]))
        fired += degrees.sum(axis=0)
        right += (degrees * (data.y[start : start + size, None] == thens)).sum(axis=0)
    pairs = zip(fired.tolist(), right.tolist(), strict=True)
    return [Evidence(total / len(data.y), own / total if total else None) for total, own in pairs]


def _unused(model: Model) -> list[int]:
    return sorted(set(range(len(model.features))) - set(model.used_features))


def _feature(model: Model, index: int, used: list[int], data: Dataset | None) -> dict[str, Any]:
    feature = model.features[index]
    terms = [feature.terms[term] for term in used]
    rows = (np.empty(0), np.empty(0, np.intp)) if data is None else (data.x[:, index], data.y)
    plot = plots.plot(feature, terms, *rows)
    meanings = [text.meaning_text(feature, term) for term in used]
    return {
        "name": feature.name,
        "exponent": text.exponent_text(feature),
        "terms": list(zip(terms, meanings, plot.curves, strict=True)),
        "plot": plot,
    }


def _render(template: str, model: Model, **context: Any) -> str:
    return (
        _templates()
        .get_template(template)
        .render(
            model=model,
            size=text.size_text(model),
            numbers=text.rule_numbers(model),
            falls_back=text.falls_back(model),
            **context,
        )
    )


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fuzzc.templates", "report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "interval": interval_text,
        "percent": lambda share: "–" if share is None else f"{share:.1%}",
        "count": "{:,}".format,
        "colour": lambda index: _COLOURS[index % len(_COLOURS)],
        "printable": lambda name: text.printable(str(name)),
    }
    return environment
