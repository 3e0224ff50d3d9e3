"""train --from: start from a model, and change only what the rows pay for."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from fuzzc import FuzzcError, FuzzyRuleClassifier, Settings, api
from fuzzc.model import file, interface
from fuzzc.model.text import rule_text
from tests.cli.support import run


def ramp(a, b):
    return {"lower": [a, b, None, None], "upper": [a, b, None, None]}


EXPERT = {
    "format": 2,
    "target": "state",
    "classes": ["ok", "worn"],
    "default": "ok",
    "sharpness": 4,
    "features": [
        {"name": "hum", "terms": {"loud": ramp(5, 7), "audible": ramp(1, 2)}},
        {"name": "wear", "terms": {"past 254": ramp(253, 254)}},
        {"name": "heat", "terms": {}},
        {
            "name": "mode",
            "categories": ["run", "idle"],
            "terms": {"idle": {"lower": [0, 1], "upper": [0, 1]}},
        },
    ],
    "rules": [
        {"if": {"wear": "past 254"}, "then": "worn", "weight": [3, 3]},
        {"if": {"hum": "loud"}, "then": "worn", "weight": [0.2, 0.2]},
        {"if": {"mode": "idle"}, "then": "ok", "weight": [0.1, 0.15], "locked": True},
        {"if": {}, "then": "ok", "weight": [0.5, 0.5]},
    ],
}


def rows(count=800, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "heat": rng.uniform(20, 90, count),
            "hum": rng.uniform(0, 10, count),
            "wear": rng.uniform(0, 200, count),
            "mode": rng.choice(["run", "idle", "boost"], count),
        }
    )
    worn = (table["hum"] + rng.normal(0, 0.5, count) > 6) | (table["heat"] > 85)
    return table.assign(state=np.where(worn, "worn", "ok"))


@pytest.fixture
def expert():
    return file.loads(json.dumps(EXPERT))


def test_an_experts_terms_and_rules_stay_and_the_rows_add_what_they_pay_for(expert):
    model = api.train(rows(), start=expert)
    assert file.loads(file.dumps(model)) == model
    assert not interface.incompatibilities(
        *(interface.interface_of(m, integer=False) for m in (expert, model))
    )
    assert model.features[0].terms[:2] == expert.features[0].terms
    unseen, refitted, locked, *others = model.rules
    assert (unseen, locked) == (expert.rules[0], expert.rules[2])
    assert refitted.conditions == expert.rules[1].conditions and refitted.weight.lower > 0.6
    assert any("heat is above" in rule_text(model, rule) for rule in others)
    assert api.evaluate(model, rows(seed=1)).scores.accuracy > 0.94


def test_weights_only_refits_nothing_else(expert):
    model = api.train(rows(), Settings(weights_only=True), start=expert)
    outline = [[(r.conditions, r.then) for r in m.rules if r.conditions] for m in (expert, model)]
    assert outline[0] == outline[1] and model.rules[1].weight != expert.rules[1].weight
    with pytest.raises(FuzzcError, match="needs --from"):
        api.train(rows(), Settings(weights_only=True))


def test_a_rule_that_the_rows_refute_goes_unless_it_is_locked(expert):
    wrong = replace(expert.rules[1], then=0)
    for locked in (False, True):
        old = replace(expert, rules=(replace(wrong, locked=locked),))
        kept = [
            r
            for r in api.train(rows(), start=old).rules
            if r.conditions == wrong.conditions and not r.then
        ]
        assert kept == [*old.rules] * locked


def test_a_new_constraint_cannot_drop_a_locked_rule(expert):
    old = replace(expert, rules=(replace(expert.rules[1], locked=True),))
    with pytest.raises(FuzzcError, match="breaks the constraint"):
        api.train(rows(), Settings(decreasing={"hum": "worn"}), start=old)


def test_a_few_more_rows_keep_the_rules_in_each_interface(tmp_path):
    table = rows(960)
    X, y = table.drop(columns="state"), table["state"]
    classifier = FuzzyRuleClassifier(warm_start=True).fit(X[:800], y[:800])
    old, path = classifier.model_, tmp_path / "model.json"
    classifier.save(path)
    table.to_csv(tmp_path / "rows.csv", index=False)
    run("train", tmp_path / "rows.csv", "--from", path, "-o", path, "--force")
    new = file.load(path)
    assert new.rules == classifier.fit(X, y).model_.rules
    assert [r.conditions for r in new.rules] == [r.conditions for r in old.rules]
    assert [f.terms for f in new.features] == [f.terms for f in old.features]
