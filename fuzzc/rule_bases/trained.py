"""Shrink a trained or hand-written model with RRC, as far as some labelled rows agree."""

import logging
from dataclasses import replace

from fuzzc.data.inputs import read_labelled
from fuzzc.data.options import Data
from fuzzc.model import reference
from fuzzc.model.dataset import Dataset
from fuzzc.model.fingerprint import is_as_made, is_as_tuned, with_fingerprint
from fuzzc.model.text import rule_text
from fuzzc.model.types import Model, Provenance
from fuzzc.training.calibration import with_fitted_sharpness
from fuzzc.training.rows import data_hash, distinct_rows
from fuzzc.training.rrc.cautious import shrink
from fuzzc.training.rrc.exact import Measures, Minimized
from fuzzc.version import VERSION

_log = logging.getLogger(__name__)


def minimize_model(model: Model, data: Data, target: str | None = None) -> Minimized:
    """Shrink a model as far as the labelled `data` agrees. Its interface stays."""
    rows = read_labelled(model, data, target)
    known = distinct_rows(replace(rows.take(rows.y < len(model.classes)), classes=model.classes))
    smaller, *changes = shrink(model, known)
    if smaller != model:
        smaller = with_fitted_sharpness(smaller, known)
        made = model.provenance or Provenance(VERSION)
        options = dict(made.options) | {"minimized_on": data_hash(known)}
        smaller = replace(smaller, provenance=replace(made, options=tuple(options.items())))
        smaller = with_fingerprint(smaller) if is_as_made(model) else smaller
        if is_as_tuned(model):
            _log.warning("the decision's rates were for the old rules; `fuzzc tune` renews them")
    named = (tuple(rule_text(model, rule) for rule in rules) for rules in changes)
    return Minimized(smaller, _measures(model, rows), _measures(smaller, rows), [], *named)


def _measures(model: Model, data: Dataset) -> Measures:
    fired = reference.status(model, data.x) & reference.Status.NO_RULE_FIRED == 0
    right = reference.predict(model, data.x) == data.y
    return Measures(
        model.rule_count, model.condition_count, float(fired.mean()), float(right.mean())
    )
