"""Warn where a model is poorer than it need be, and name the option that would mend it."""

import logging

import numpy as np

from fuzzc.model import reference
from fuzzc.model.dataset import Dataset
from fuzzc.model.types import Model
from fuzzc.training.rows import sample
from fuzzc.training.settings import Settings

_EXAMINED_ROWS = 60_000
_NOTABLE_GAP = 0.015
"""Of accuracy between the rows that were searched and the others."""
_MOST_NAMED = 8
_log = logging.getLogger(__name__)


def warn_of_lost_classes(model: Model, data: Dataset, settings: Settings) -> None:
    predicted = reference.predict(model, sample(data, _EXAMINED_ROWS).x)
    lost = [repr(data.classes[code]) for code in np.setdiff1d(data.y, predicted)]
    if not lost or settings.goal.alarm is not None or settings.cost:
        return
    names = ", ".join(lost[:_MOST_NAMED]) + (" and more" if len(lost) > _MOST_NAMED else "")
    advice = "the columns may not tell it apart"
    if settings.max_rules is not None and model.rule_count >= settings.max_rules:
        advice = "a higher --max-rules may find it"
    elif settings.class_weight is None:
        advice = "--class-weight balanced or --alarm trades accuracy for it"
    _log.warning("the model never predicts %s on its training rows; %s", names, advice)


def warn_of_rule_limit(limit: int) -> None:
    rules = "rule" if limit == 1 else "rules"
    _log.warning("the limit of %d %s cost accuracy; --max-rules lifts it", limit, rules)


def warn_of_row_limit(model: Model, searched: Dataset, data: Dataset) -> None:
    """More rows help as far as the model fits those that it saw better than the rest."""
    seen, overall = (
        _accuracy(model, rows)
        for rows in (searched, data.take(np.arange(len(data.y))[-_EXAMINED_ROWS:]))
    )
    if seen - overall > _NOTABLE_GAP:
        _log.warning(
            "the rules are right on %.1f%% of their sample of %s rows, but on %.1f%% of the table; "
            "--max-rows takes a larger sample",
            100 * seen,
            f"{len(searched.y):,}",
            100 * overall,
        )


def _accuracy(model: Model, data: Dataset) -> float:
    return float(np.average(reference.predict(model, data.x) == data.y, weights=data.weights))
