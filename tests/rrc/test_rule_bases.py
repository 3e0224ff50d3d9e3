"""RRC's steps on rule bases, and the guard that the data keeps."""

from dataclasses import replace

import numpy as np

from fuzzc.model import reference
from fuzzc.model.dataset import Dataset
from fuzzc.model.file import dumps, loads
from fuzzc.model.identity import interface_hash
from fuzzc.model.types import Condition, Feature, Interval, Model, Rule
from fuzzc.training.rrc.guarded import minimize_model
from fuzzc.training.rrc.patterns import rule_patterns
from fuzzc.training.rrc.search import efficiency
from fuzzc.training.rrc.significance import ranked_columns
from fuzzc.training.rrc.table import DecisionTable
from fuzzc.training.terms import value_set
from tests.randomised import each_seed
from tests.support import random_model, random_rows

TERMS = tuple(value_set("01", {code}) for code in range(2))
FEATURES = tuple(Feature(name, TERMS, ("0", "1")) for name in "abc")


def conditions(text):
    """ "1-0" is a = 1 and c = 0."""
    return tuple(Condition(index, int(cell)) for index, cell in enumerate(text) if cell != "-")


def model_of(*rules):
    written = (Rule(conditions(text), then, Interval(1, 1)) for text, then in rules)
    return Model("class", (0, 1), 0, FEATURES, tuple(written))


def data_of(*rows, weights=None):
    x = np.array([list(map(int, text)) for text, _ in rows], dtype=np.float32)
    y = np.array([label for _, label in rows])
    return Dataset(FEATURES, x, "class", (0, 1), y, weights)


def test_efficiency_is_the_papers():
    assert efficiency(10, 0, 2) == 2
    assert efficiency(1033, 1, 3) == 1


def test_columns_rank_by_what_is_lost_without_them_and_then_by_what_they_decide_alone():
    def ranked(cells, decisions):
        return ranked_columns(DecisionTable(np.array(cells), np.array(decisions), (2, 2, 2)))

    assert ranked([[0, 0, 0], [0, 0, 1], [0, 1, 0], [1, 1, 1]], [0, 1, 1, 0])[2] == 0
    assert ranked([[0, 0, 0], [1, 0, 0], [0, 1, 1], [1, 1, 1]], [0, 0, 1, 1]) == [1, 2, 0]


def test_patterns_come_most_efficient_first():
    model = model_of(("00-", 0), ("100", 1), ("11-", 1), ("1-1", 1), ("01-", 0))
    assert rule_patterns(model) == [(conditions("1--"), 1), (conditions("0--"), 0)]


@each_seed(20)
def test_a_pattern_is_new_and_part_of_its_own_classs_rules_alone(seed):
    model = random_model(seed, rules=20)
    patterns = rule_patterns(model)
    assert patterns
    for pattern, then in patterns:
        assert {rule.then for rule in model.rules if {*pattern} <= {*rule.conditions}} == {then}
        assert all(rule.conditions != pattern for rule in model.rules)


def test_a_pattern_is_taken_only_if_the_data_agrees():
    model = model_of(("10-", 1), ("1-0", 1))
    model = replace(model, rules=(*model.rules, Rule((), 0, Interval(0.5, 0.5))))
    rows = [("100", 1), ("101", 1), ("110", 1), ("000", 0), ("001", 0), ("010", 0)]
    assert minimize_model(model, data_of(*rows)).condition_count == 1
    assert minimize_model(model, data_of(*rows, ("111", 0))).condition_count == 4


def test_the_only_rule_of_a_rare_class_stays():
    model = model_of(("1--", 1), ("0--", 0))
    rows = data_of(("000", 0), ("000", 1), ("100", 1), weights=np.array([1000, 1, 1.0]))
    assert reference.predict(minimize_model(model, rows), rows.x).tolist() == [0, 0, 1]


@each_seed(10)
def test_a_model_that_is_always_right_stays_so(seed):
    model = random_model(seed, rules=25)
    x = random_rows(model, 100, seed)
    y = reference.predict(model, x)
    smaller = loads(dumps(minimize_model(model, Dataset(model.features, x, "c", model.classes, y))))
    assert smaller.condition_count < model.condition_count
    assert reference.predict(smaller, x).tolist() == y.tolist()
    assert interface_hash(smaller) == interface_hash(model)


def test_a_rule_written_twice_keeps_both_votes():
    model = model_of(("1--", 1), ("1--", 1), ("-1-", 0))
    rows = data_of(("110", 1), ("010", 0), ("100", 1))
    assert reference.predict(minimize_model(model, rows), rows.x).tolist() == [1, 0, 1]


def test_a_model_without_rules_is_left_alone():
    assert rule_patterns(model_of()) == []
    assert minimize_model(model_of(), data_of(("000", 0))).rules == ()
