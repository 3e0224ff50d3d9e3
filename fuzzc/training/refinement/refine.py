"""Run refinement: from IVTURS's rules to the few that pay for themselves."""

import logging
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fuzzc.model.dataset import Dataset
from fuzzc.model.types import Model
from fuzzc.training.refinement.moves import MOST_CANDIDATES
from fuzzc.training.refinement.objective import Draft, Objective
from fuzzc.training.refinement.search import Search
from fuzzc.training.refinement.teacher import softened
from fuzzc.training.refinement.translation import drafts, stated
from fuzzc.training.refinement.vocabulary import Vocabulary
from fuzzc.training.rows import sample
from fuzzc.training.rrc.patterns import rule_patterns
from fuzzc.training.settings import Progress, Settings

_log = logging.getLogger(__name__)

_USUAL_ROWS = 500
_MOST_ROWS = 30_000
_MOST_CELLS = 2**23
_MOST_KNOTS = 24
_MOST_RULES = 200
_HIGHEST_LIMIT = 1000
_SPARE_RULES = 3
_PRUNING_RIDGE = 0.05
_FINAL_RIDGE = 1.3


class _Freedom(NamedTuple):
    """How closely each rule may follow the rows, on a table of usual length."""

    knots: int
    ridge: float
    least_noise: float = 0.1
    """The share of the labels that is taken to be noise, however well rules explain them."""


_USUAL = _Freedom(knots=6, ridge=0.08)
_CRAMPED = _Freedom(knots=10, ridge=0.015)


def refine(
    start: Model, data: Dataset, share: float, settings: Settings, progress: Progress
) -> Model:
    """The rows count as `share` of their weight in evidence."""
    rows = _rows_to_search(data, share)
    # A log's few situations are easily told apart by chance, so a close fit earns it no trust.
    usual, cramped = (f._replace(least_noise=1) if share < 1 else f for f in (_USUAL, _CRAMPED))
    if settings.max_rules is None:
        return _search(start, rows, settings, usual, (_MOST_RULES, _MOST_RULES), progress)
    limit = min(int(settings.max_rules), _HIGHEST_LIMIT)
    roomy = limit + _SPARE_RULES
    model = _search(start, rows, settings, usual, (roomy, roomy), progress)
    if model.rule_count <= limit:
        return model
    # Fewer rules than the data would pay for cannot overfit it, so each may do more.
    return _search(model, rows, settings, cramped, (roomy, limit), progress)


def _rows_to_search(data: Dataset, share: float) -> Dataset:
    rows = sample(data, min(_MOST_ROWS, max(2000, _MOST_CELLS // len(data.features))))
    if rows is not data:
        counts = f"{len(rows.y):,}", f"{len(data.y):,}"
        _log.info("Refinement uses a sample of %s of the %s distinct rows.", *counts)
    # A sample, too, is only so much evidence.
    return replace(rows, weights=rows.row_weights * min(share, len(rows.y) / len(data.y)))


def _search(
    start: Model,
    data: Dataset,
    settings: Settings,
    freedom: _Freedom,
    limits: tuple[int, int],
    progress: Progress,
) -> Model:
    """Grow to at most the first of `limits`, then shrink to the second."""
    blank = replace(start, features=data.features, rules=())
    classes = np.flatnonzero(data.class_totals).tolist()
    data = replace(data, classes=tuple(classes), y=np.searchsorted(classes, data.y))
    totals, labels = data.class_totals, np.eye(len(classes))[:, data.y]

    length = min(len(data.y), totals.sum()) / _USUAL_ROWS
    knots = min(_MOST_KNOTS, round(freedom.knots * max(1, length) ** 0.4))
    depth = int(settings.max_conditions)
    vocabulary = Vocabulary(data, knots, depth * (limits[0] + MOST_CANDIDATES + 2))
    objective = Objective(data, vocabulary, freedom.ridge, (totals.sum() / _USUAL_ROWS) ** 0.2)
    objective.aim_at(labels)
    uninformed = objective.fit([], np.log(totals / totals.max()))
    if not vocabulary.glossaries:
        return stated(uninformed, vocabulary, blank, classes)[0]

    search = Search(objective, limits[0], depth, lambda rules: progress("refining", rules, None))
    offered = [Draft(then, terms[:depth]) for then, terms in drafts(start, vocabulary, classes)]
    fit = search.adopt(uninformed, offered)

    # The less these first rules leave unexplained, and the softer the labels, the less noise
    # there is for further rules to fit, and the cheaper they can be.
    targets, softness = softened(data, vocabulary, labels, fit.votes.chances[:, : len(data.y)])
    unexplained = max(fit.cost / uninformed.cost, freedom.least_noise)
    objective.unit *= 0.78 * unexplained**0.45 * (1 - softness)
    objective.aim_at(targets)
    fit = search.shrink(search.grow(objective.refit(fit), offered), limits[1], offered)

    # The true labels have the last word. A weight split between two rules that say the same
    # pays less ridge, so the ridge is eased while they are judged.
    objective.aim_at(labels)
    objective.ridge = _PRUNING_RIDGE * freedom.ridge
    fit = search.prune(objective.refit(fit))
    if settings.minimize:
        model, numbers = stated(fit, vocabulary, blank, classes)
        patterns = (
            Draft(classes.index(then), tuple(numbers[condition] for condition in conditions))
            for conditions, then in rule_patterns(model)
        )
        fit = search.merge(fit, patterns)
    objective.ridge = _FINAL_RIDGE * freedom.ridge
    return stated(objective.refit(fit), vocabulary, blank, classes)[0]
