"""Run IVTURS's four stages and state the result as a model."""

import logging
from collections import Counter
from dataclasses import replace

import numpy as np

from fuzzc.model.dataset import Dataset
from fuzzc.model.numbers import significant
from fuzzc.model.types import Condition, Interval, Model, Rule, Term
from fuzzc.training.ivturs.evolution import Solution, evolve
from fuzzc.training.ivturs.mining import mine
from fuzzc.training.ivturs.partitions import Degrees, Triangle, as_term, degrees_of, partition
from fuzzc.training.ivturs.screening import RuleBase, screen
from fuzzc.training.ivturs.votes import fitness_problem
from fuzzc.training.kernels import ParallelMap
from fuzzc.training.rows import sample
from fuzzc.training.settings import Progress, Settings

_log = logging.getLogger(__name__)

_MOST_DEGREES = 2**24
"""Labels × rows. It bounds the memory."""
_MOST_VOTES = 2**22
"""Summed over the rows, for one evaluation of fitness. It bounds the evolution's time."""
_PARALLEL_FROM_DEGREES = 2**17


def ivturs(
    data: Dataset, settings: Settings, most_rows: int, parallel_map: ParallelMap, progress: Progress
) -> Model:
    """Learn from a sample where there are more than `most_rows`, or too many for memory."""
    model = Model(data.target, data.classes, int(data.class_totals.argmax()), data.features, ())
    rows = sample(data, most_rows)
    labels = partition(rows, settings)
    if not labels:
        return model
    if (room := _MOST_DEGREES // len(labels)) < most_rows:
        rows = sample(data, room)
    if rows is not data and not settings.refine:  # or it would seem that rows were thrown away
        sizes = f"{len(rows.y):,}", f"{len(data.y):,}"
        _log.info("IVTURS learns from a sample of %s of the %s distinct rows.", *sizes)
    degrees = degrees_of(labels, rows)
    rules = _initial_rules(degrees, settings, parallel_map)
    if not len(rules.then):
        return model
    problem = fitness_problem(degrees, rules)
    # More rows bring more rules, so the evolution's time would grow faster than the rows. It has
    # only a few hundred genes to set, though, and a sample sets them nearly as well.
    if settings.max_rows is None and (votes := np.count_nonzero(problem.rows.fires)) > _MOST_VOTES:
        rows = sample(rows, int(len(rows.y) * _MOST_VOTES / votes))
        _log.info("The evolution scores %s of the rows; --max-rows lifts that.", f"{len(rows.y):,}")
        problem = fitness_problem(degrees_of(labels, rows), rules)
    counts = Counter(label.feature for label in labels if label.name)
    tuned = sum(counts[f] for f in problem.features.tolist() if counts[f] == settings.labels)
    solution = evolve(problem, tuned, settings, parallel_map, progress)
    model = _with_rules(model, labels, RuleBase._make(field[solution.selected] for field in rules))
    return _with_exponents(model, problem.features.tolist(), solution)


def _initial_rules(degrees: Degrees, settings: Settings, parallel_map: ParallelMap) -> RuleBase:
    def for_class(then: int) -> tuple[RuleBase, bool]:
        candidates, bounded = mine(degrees, then, settings)
        return screen(degrees, then, candidates, int(settings.kt)), bounded

    each: ParallelMap = parallel_map if degrees.bounds[0].size > _PARALLEL_FROM_DEGREES else map
    bases, bounded = zip(*each(for_class, np.flatnonzero(np.diff(degrees.starts))), strict=True)
    if any(bounded) and not settings.refine:
        _log.info("The table is wide, so the miner extends only its most promising conjunctions.")
    return RuleBase(*map(np.concatenate, zip(*bases, strict=True)))


def _with_rules(model: Model, labels: list[Triangle], rules: RuleBase) -> Model:
    terms: list[list[Term]] = [[] for _ in model.features]
    conditions = {}
    for index in sorted(set(rules.labels.ravel().tolist()) - {len(labels)}):
        feature = labels[index].feature
        conditions[index] = Condition(feature, len(terms[feature]))
        terms[feature].append(as_term(labels[index], model.features[feature]))
    features = (replace(f, terms=tuple(t)) for f, t in zip(model.features, terms, strict=True))
    stated = (
        Rule(tuple(conditions[i] for i in indexes if i in conditions), then, Interval(*weight))
        for indexes, then, weight in zip(*(field.tolist() for field in rules), strict=True)
    )
    return replace(model, features=tuple(features), rules=tuple(stated))


def _with_exponents(model: Model, tuned: list[int], solution: Solution) -> Model:
    features = list(model.features)
    for index, pair in zip(tuned, solution.lambdas.tolist(), strict=True):
        lambda1, lambda2 = (significant(value, 6) for value in pair)
        # No exponent changes a crisp category term.
        if features[index].categories is None:
            features[index] = replace(features[index], lambda1=lambda1, lambda2=lambda2)
    return replace(model, features=tuple(features))
