"""Minimize a crisp decision table into a model that gives every row its decision.

Contradictions are resolved first. RRC then covers the rows of each class with patterns, the class
with the costliest cover becomes the default, and the other patterns become rules. The result is
checked against the table before it is returned.
"""

from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from fuzzc.errors import FuzzcError
from fuzzc.model.dataset import Dataset
from fuzzc.model.numbers import LARGEST_WEIGHT
from fuzzc.model.types import Condition, Feature, Interval, Label, Model, Rule
from fuzzc.training.calibration import with_fitted_sharpness
from fuzzc.training.rrc.check import keeps, readings
from fuzzc.training.rrc.contradictions import without_contradictions
from fuzzc.training.rrc.covering import cost, cover, improved, irredundant
from fuzzc.training.rrc.search import Pattern, Search
from fuzzc.training.rrc.significance import ranked_columns
from fuzzc.training.rrc.table import ANY, MISSING, Bits, DecisionTable, bits_of, members
from fuzzc.training.rrc.tree import prefix_tree, union
from fuzzc.training.settings import Progress, no_progress
from fuzzc.training.terms import value_set, without_unused_terms

MAX_RULES_TIMES_ROWS = 2**28
"""Bounds the time and memory of covering and checking."""

_STEPS = 5_000_000
_ROWS_PER_STEP = 6000
_EXPANDED_ROWS = 8192
_DEFAULT_VOTE = Interval(0.5, 0.5)


class Measures(NamedTuple):
    """`coverage` is the share of rows that fire a rule; `accuracy`, that keep their decision."""

    rules: int
    conditions: int
    coverage: float
    accuracy: float


@dataclass(frozen=True)
class Minimized:
    """`contradictions` are groups of row indexes that speak of one case and disagree.

    Where a model was minimized, the rest are rules in words: those that went, those that took their
    place, and those that were kept because the rows say nothing about them.
    """

    model: Model
    before: Measures
    after: Measures
    contradictions: list[tuple[int, ...]]
    dropped: tuple[str, ...] = ()
    added: tuple[str, ...] = ()
    untested: tuple[str, ...] = ()


class _Vote(NamedTuple):
    """A pattern as a rule. `reach` is the rows that it may fire for."""

    pattern: Pattern
    decision: int
    weight: float
    reach: Bits


def minimize_table(
    table: DecisionTable,
    features: tuple[Feature, ...],
    target: str,
    classes: tuple[Label, ...],
    progress: Progress = no_progress,
) -> Minimized:
    """`features` name the columns and their values, and `classes` the decisions."""
    blank = Model(target, classes, 0, features, ())
    consistent, contradictions = without_contradictions(table)
    models = [_minimized(blank, form, progress) for form in _forms(consistent)]
    model = min(models, key=lambda model: model.rule_count + model.condition_count)
    if not keeps(model, consistent).all():
        raise AssertionError("a minimized table lost a decision")
    data = Dataset(features, readings(table.cells), target, classes, table.decisions)
    accuracy = float(keeps(model, table).mean()) if contradictions else 1.0
    return Minimized(
        with_fitted_sharpness(model, data),
        Measures(len(table.cells), int((table.cells >= 0).sum()), 1.0, accuracy),
        Measures(model.rule_count, model.condition_count, _coverage(model, table), accuracy),
        contradictions,
    )


def _forms(table: DecisionTable) -> list[DecisionTable]:
    """The table, and if that is small its cases one by one, so that rules may share a row."""
    rows = np.column_stack([table.cells, table.decisions])
    for column in np.flatnonzero((table.cells == ANY).any(axis=0)):
        is_open, size = rows[:, column] == ANY, table.sizes[column]
        if len(rows) + (size - 1) * is_open.sum() > _EXPANDED_ROWS:
            return [table]
        cases = rows[is_open].repeat(size, axis=0)
        cases[:, column] = np.arange(len(cases)) % size
        rows = np.vstack([rows[~is_open], cases])
    if len(rows) == len(table.cells):
        return [table]
    return [table, DecisionTable(rows[:, :-1].astype(np.int32), rows[:, -1], table.sizes)]


def _minimized(blank: Model, table: DecisionTable, progress: Progress) -> Model:
    """The costliest class becomes the default.

    A rule for a row with a missing cell cannot help firing for the rows that fill it in. Where
    that makes one wrong, a further round outvotes it. Each round's rows have fewer missing cells.
    """
    order = ranked_columns(table)
    steps = _STEPS * _ROWS_PER_STEP // (_ROWS_PER_STEP + len(table.cells))
    covers = _covers(table, order, table.rows, steps, progress)
    most = _most_rules(table)
    default = max(covers, key=lambda d: (len(covers[d]) > most, cost(covers[d])))
    del covers[default]
    votes: list[_Vote] = []
    while True:
        votes += [_outvoting(votes, d, p, table) for d, found in covers.items() for p in found]
        _require_few(len(votes), table)
        model = _model(replace(blank, default=default), votes)
        if not (table.cells == MISSING).any() or not (wrong := bits_of(~keeps(model, table))):
            return model
        covers = _covers(table, order, wrong, steps // 20, progress)


def _covers(
    table: DecisionTable, order: list[int], rows: Bits, steps: int, progress: Progress
) -> dict[int, list[Pattern]]:
    """Patterns for each decision among `rows`. One cover at most is cut short at the limit."""
    decisions = [d for d in np.unique(table.decisions).tolist() if table.deciding(d) & rows]
    incomplete = union(holding[MISSING] for holding in table.holding)
    steps //= 2 * len(decisions)
    covers: dict[int, list[Pattern]] = {}
    for decision in decisions:
        progress("minimizing", len(covers), len(decisions))
        own = table.deciding(decision)
        wanted, others = own & rows, table.rows ^ own
        for row in members(wanted & incomplete):
            others ^= table.matching(table.cells[row].tolist(), others)
        search = Search(prefix_tree(table, order, own, others, value_sets=True))
        patterns = list(islice(cover(search, wanted, steps), _most_rules(table) + 1))
        if len(patterns) <= _most_rules(table):
            patterns = improved(search, irredundant(patterns, wanted), wanted, steps)
        covers[decision] = sorted(patterns, key=lambda pattern: -pattern.efficiency(wanted))
        counts = [len(found) for found in covers.values()]
        _require_few(sum(counts) - max(counts), table)
    progress("minimizing", len(covers), len(decisions))
    return covers


def _most_rules(table: DecisionTable) -> int:
    return MAX_RULES_TIMES_ROWS // len(table.cells)


def _require_few(rules: int, table: DecisionTable) -> None:
    if rules > _most_rules(table):
        raise FuzzcError(
            f"the table needs more than {_most_rules(table):,} rules, the limit for "
            f"{len(table.cells):,} distinct rows; for noisy data, use `fuzzc train`"
        )


def _outvoting(
    earlier: list[_Vote], decision: int, pattern: Pattern, table: DecisionTable
) -> _Vote:
    rivals = (v for v in earlier if v.decision != decision and v.reach & pattern.covers)
    weight = 1.0 + sum(vote.weight for vote in rivals)
    if weight > LARGEST_WEIGHT:
        raise FuzzcError("rows with missing cells overrule each other through too many levels")
    reach = table.rows
    for branch in pattern.branches:
        reach &= branch.rows | table.holding[branch.column][ANY]
    return _Vote(pattern, decision, weight, reach)


def _model(blank: Model, votes: list[_Vote]) -> Model:
    """The default has a base vote that any rule beats, so that probabilities favour it."""
    terms: list[dict[Bits, int]] = [{} for _ in blank.features]
    rules = []
    for vote in votes:
        conditions = (
            Condition(column, terms[column].setdefault(values, len(terms[column])))
            for column, values, _ in vote.pattern.branches
        )
        weight = Interval(vote.weight, vote.weight)
        rules.append(Rule(tuple(sorted(conditions)), vote.decision, weight))
    rules.append(Rule((), blank.default, _DEFAULT_VOTE))
    features = (
        replace(f, terms=tuple(value_set(f.categories or (), set(members(v))) for v in sets))
        for f, sets in zip(blank.features, terms, strict=True)
    )
    return without_unused_terms(replace(blank, features=tuple(features), rules=tuple(rules)))


def _coverage(model: Model, table: DecisionTable) -> float:
    """Found by asking whether "some rule fires" keeps a decision that every row has."""
    rules = tuple(replace(rule, then=1) for rule in model.rules if rule.conditions)
    fires = replace(model, classes=(False, True), default=0, rules=rules)
    return float(keeps(fires, replace(table, decisions=np.ones_like(table.decisions))).mean())
