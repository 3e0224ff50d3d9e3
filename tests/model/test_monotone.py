"""The structural test accepts only models whose probabilities obey the constraint."""

import json
from dataclasses import replace

import numpy as np
import pytest

from fuzzc import FuzzcError
from fuzzc.model import monotone, reference
from fuzzc.model.file import dumps, loads
from fuzzc.model.types import Interval, Vote
from tests.monotone_models import monotone_model, sweeps
from tests.randomised import each_seed
from tests.support import PUMP, PUMP_JSON


def with_key(key, label, rules=slice(None), feature=0):
    document = json.loads(PUMP_JSON)
    document["features"][feature][key] = label
    document["rules"] = document["rules"][rules]
    return loads(json.dumps(document))


def test_a_constraint_is_kept_in_the_file():
    model = with_key("increasing", "worn", slice(0, 3, 2))
    assert monotone.constraints(model.features) == [(0, 1, monotone.RISES)]
    assert loads(dumps(model)) == model
    assert with_key("decreasing", "ok", slice(0, 3, 2)).features[0].decreasing == 0


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (("increasing", "worn"), r"rules\[1\]: .*a higher vibration never.*'medium' rises and"),
        (("increasing", "ok", slice(1)), r"rules\[0\]: .* the other way"),
        (("increasing", "wron"), r"features\[0\].increasing: .*did you mean 'worn'"),
        (("increasing", "worn", slice(1), 1), r"features\[1\]: categories have no order"),
    ],
)
def test_a_broken_constraint_is_refused_on_opening(arguments, error):
    with pytest.raises(FuzzcError, match=error):
        with_key(*arguments)


def test_options_name_columns_and_classes_as_text():
    features = monotone.constrained(PUMP.features, (0, 1), {"vibration": "1"}, {"vibration": 0})
    assert (features[0].increasing, features[0].decreasing) == (1, 0)
    with pytest.raises(FuzzcError, match="did you mean 'vibration'"):
        monotone.constrained(PUMP.features, (0, 1), {"vibraton": 1}, None)
    with pytest.raises(FuzzcError, match="both increasing and decreasing"):
        monotone.constrained(PUMP.features, (0, 1), {"vibration": 1}, {"vibration": 1})


def worst_step(model, constraint, seed):
    x = sweeps(model, constraint.feature, seed)
    shares = reference.predict_proba(model, x.reshape(-1, x.shape[2]))[:, constraint.then]
    return (constraint.direction * np.diff(shares.reshape(x.shape[:2]))).min()


@each_seed(30)
def test_what_passes_is_monotone(seed):
    model = loads(dumps(monotone_model(seed, classes=2 + seed % 3)))
    for constraint in monotone.constraints(model.features):
        assert worst_step(model, constraint, seed) > -1e-12


def test_the_sweep_finds_what_the_test_refuses():
    model = monotone_model(0, classes=3)
    first = monotone.constraints(model.features)[0]
    flipped = first._replace(direction=-first.direction)
    assert not all(monotone.obeys(model, rule, flipped) for rule in model.rules)
    assert worst_step(model, flipped, 0) < -1e-4


def test_a_term_that_moves_against_a_class_gives_it_the_least_vote():
    model = replace(with_key("decreasing", "ok", slice(1)), classes=("ok", "worn", "bent"))
    assert not list(monotone.violations(model))
    faint, rule = Vote(0, Interval(0.1, 0.1)), model.rules[0]
    assert list(monotone.violations(replace(model, rules=(replace(rule, also=(faint,)),))))
    matched = replace(rule, also=(faint, faint._replace(then=2)))
    assert not list(monotone.violations(replace(model, rules=(matched,))))
