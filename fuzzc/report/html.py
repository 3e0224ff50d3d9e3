"""A model as one self-contained web page for a design review, or as a table in a notebook."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import jinja2
import numpy as np

from fuzzc.evaluation.curves import ranking, rarer_of_two
from fuzzc.evaluation.effects import net_effect, rule_evidence
from fuzzc.evaluation.scores import scored
from fuzzc.model import identity, reference
from fuzzc.model.dataset import Dataset
from fuzzc.model.reference import Rows
from fuzzc.model.text import condition_text, interval_text
from fuzzc.model.types import Condition, Model
from fuzzc.report import charts, decision, plots, text

_MOST_CLASSES_IN_MATRIX = 30
_BACKGROUND_ROWS = 2000
"""A net effect is averaged over this many rows."""
_MOST_EFFECTS = 6
"""Of many classes, a feature's plot shows those that it moves the most."""
# Okabe and Ito's colours, which colour-blind readers can tell apart, and then four more.
_COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#d6c800", "#777777"]
_COLOURS += ["#7b4fc9", "#8c564b", "#9ccc65", "#e7298a"]


def page(model: Model, data: Dataset | None = None, timelines: Sequence[object] = ()) -> str:
    """`data` is coded for the model, as `read_labelled` gives it; `timelines` draw recordings."""
    alarm, background = _alarm(model, data), _background(model, data)
    scores, drawn = None, []
    if data is not None:
        probabilities = reference.predict_proba(model, data.x)
        scores = scored(model, data)
        drawn = charts.charts(ranking(probabilities, data.y, data.classes, alarm), scores)
    return render(
        "page.html.j2",
        **_rules(model),
        data=data,
        classes=model.classes if data is None else data.classes,
        evidence=None if data is None else rule_evidence(model, data),
        scores=scores,
        charts=drawn,
        timelines=timelines,
        most_classes=_MOST_CLASSES_IN_MATRIX,
        constraints=decision.constraint_sentences(model),
        decision=decision.decision_sentences(model),
        expected=decision.expectation_rows(model),
        features=[
            _feature(model, index, terms, data, background, alarm)
            for index, terms in text.used_terms(model).items()
        ],
        unused=[f.name for i, f in enumerate(model.features) if i not in model.used_features],
        hashes={"Model": identity.model_hash(model), "interface": identity.interface_hash(model)},
        origin=text.origin_text(model),
    )


def rule_table(model: Model) -> str:
    """The rules alone, as a fragment with no styles that could leak into a notebook."""
    return render("rules.html.j2", **_rules(model), evidence=None)


class _Words(NamedTuple):
    """A condition, parted around its feature's name."""

    before: str
    name: str
    after: str
    is_gradual: bool
    """Whether it reads "the higher x is", which comes last in a sentence."""


def _words(condition: Condition, model: Model) -> _Words:
    name, sentence = model.features[condition.feature].name, condition_text(model, condition)
    is_gradual = sentence != f"{name} is {model.term(condition).name}"
    start = sentence.rindex(f"{name} is") if is_gradual else 0
    return _Words(sentence[:start], name, sentence[start + len(name) :], is_gradual)


def _rules(model: Model) -> dict[str, Any]:
    return {
        "model": model,
        "size": text.size_text(model),
        "numbers": text.rule_numbers(model),
        "falls_back": text.falls_back(model),
    }


def _alarm(model: Model, data: Dataset | None) -> int | None:
    """The class that the page speaks of: the alarm, or the rarer of two."""
    tuning = model.tuning
    if tuning and tuning.goal.alarm is not None:
        return model.classes.index(tuning.goal.alarm)
    if len(model.classes) != 2:
        return None
    return 1 - model.default if data is None else rarer_of_two(data.y)


def _background(model: Model, data: Dataset | None) -> Rows:
    """Some of the rows, or for want of any, readings spread evenly over each feature's plot."""
    random = np.random.default_rng(0)
    if data is not None:
        return data.x[random.permutation(len(data.x))[:_BACKGROUND_ROWS]]
    x = np.zeros((_BACKGROUND_ROWS, len(model.features)), np.float32)
    for index in model.used_features:
        feature = model.features[index]
        if feature.categories is None:
            ends = feature.range or plots.axis(feature, list(feature.terms), np.empty(0)).view
            x[:, index] = random.uniform(*ends, len(x))
        else:
            x[:, index] = random.integers(len(feature.categories), size=len(x))
    return x


def _feature(
    model: Model,
    index: int,
    used: list[int],
    data: Dataset | None,
    background: Rows,
    alarm: int | None,
) -> dict[str, Any]:
    feature = model.features[index]
    terms = [feature.terms[term] for term in used]
    rows = (np.empty(0), np.empty(0, np.intp)) if data is None else (data.x[:, index], data.y)
    plot = plots.plot(feature, terms, *rows)
    logits = net_effect(model, index, np.append(plot.axis.samples, np.nan), background)
    # Each class's logit against the mean of the others': for two classes, the log odds.
    count = len(model.classes)
    effects = (logits - logits.mean(axis=1, keepdims=True)) * count / max(count - 1, 1)
    swings = np.argsort(-np.ptp(effects, axis=0), kind="stable")
    shown = sorted(swings[:_MOST_EFFECTS].tolist()) if alarm is None else [alarm]
    meanings = [text.meaning_text(feature, term) for term in used]
    return {
        "name": feature.name,
        "notes": [note for note in (text.exponent_text(feature), plot.axis.note) if note],
        "terms": list(zip(terms, meanings, plot.curves, strict=True)),
        "plot": plot,
        "effect": plots.lines(plot.axis, {label: effects[:-1, label] for label in shown}),
        "if_missing": {label: round(float(effects[-1, label]), 2) + 0.0 for label in shown},
    }


def render(template: str, **context: Any) -> str:
    return _templates().get_template(template).render(**context)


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
    environment.globals |= {
        "width": plots.WIDTH,
        "height": plots.HEIGHT,
        "tall": plots.TALL,
        "side": charts.SIDE,
    }
    environment.filters |= {
        "interval": interval_text,
        "words": _words,
        "percent": lambda share: "–" if share is None else f"{share:.1%}",
        "times": lambda factor: "–" if factor is None else f"{factor:.{1 + (factor < 10)}f}×",
        "count": "{:,}".format,
        "colour": lambda index: _COLOURS[index % len(_COLOURS)],
        "printable": lambda name: text.printable(str(name)),
    }
    return environment
