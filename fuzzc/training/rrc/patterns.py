"""RRC on a rule base: the shorter rules that its decision table suggests.

These are only proposals. Fuzzy rules overlap and vote, so a condition that the table does not
need may still matter to the data.
"""

from collections.abc import Iterator

import numpy as np

from fuzzc.model.types import Condition, Model
from fuzzc.training.rrc.covering import cover
from fuzzc.training.rrc.search import Pattern, Search
from fuzzc.training.rrc.significance import ranked_columns
from fuzzc.training.rrc.table import MISSING, DecisionTable
from fuzzc.training.rrc.tree import prefix_tree

Proposal = tuple[tuple[Condition, ...], int]

_STEPS_PER_RULE = 2000


def rule_patterns(model: Model) -> list[Proposal]:
    """(conditions, class) of each new rule in RRC's cover of the model's, most efficient first.

    A pattern stands for those rules of its class that have all of its conditions.
    """
    used = model.used_features
    rated = [
        (pattern.efficiency(search.tree.own), (_conditions(pattern, used), decision))
        for decision, search in _searches(model)
        for pattern in cover(search, search.tree.own, _STEPS_PER_RULE * model.rule_count)
    ]
    present = {(rule.conditions, rule.then) for rule in model.rules}
    rated.sort(key=lambda pair: -pair[0])
    return [proposal for _, proposal in rated if proposal[0] and proposal not in present]


def _searches(model: Model) -> Iterator[tuple[int, Search]]:
    if not model.rule_count:
        return
    table = _decision_table(model)
    order = ranked_columns(table)
    for decision in sorted(set(table.decisions.tolist())):
        own = table.deciding(decision)
        yield decision, Search(prefix_tree(table, order, own, table.rows ^ own, value_sets=False))


def _decision_table(model: Model) -> DecisionTable:
    """One column a used feature, whose values are its terms. A rule that is silent has none."""
    rules = [rule for rule in model.rules if rule.conditions]
    columns = {feature: column for column, feature in enumerate(model.used_features)}
    cells = np.full((len(rules), len(columns)), MISSING, dtype=np.int32)
    for row, rule in enumerate(rules):
        for feature, term in rule.conditions:
            cells[row, columns[feature]] = term
    sizes = tuple(len(model.features[feature].terms) for feature in columns)
    return DecisionTable(cells, np.array([rule.then for rule in rules]), sizes)


def _conditions(pattern: Pattern, used: tuple[int, ...]) -> tuple[Condition, ...]:
    return tuple(
        sorted(Condition(used[b.column], b.values.bit_length() - 1) for b in pattern.branches)
    )
