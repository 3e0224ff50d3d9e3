"""`fuzzc minimize` on a model spares what the rows say nothing about, and names what it drops."""

import json
from dataclasses import replace

import numpy as np

import fuzzc
from fuzzc.model import monotone, reference
from fuzzc.model.dataset import Dataset
from fuzzc.model.file import dumps, loads
from fuzzc.model.types import Decision
from fuzzc.training.rrc.cautious import shrink
from fuzzc.training.rrc.guarded import minimize_model
from tests.cli.support import run, run_json
from tests.monotone_models import monotone_model
from tests.randomised import each_seed
from tests.support import random_rows


def ramp(a, b):
    shape = [a, b, None, None] if a < b else [None, None, b, a]
    return {"lower": shape, "upper": shape}


def rule(then, weight, locked=False, **conditions):
    return {"if": conditions, "then": then, "weight": [weight, weight], "locked": locked}


def tool(*rules):
    wear = {"name": "wear", "terms": {"past 254": ramp(240, 254), "sane": ramp(301, 300)}}
    torque = {"name": "torque", "terms": {"high": ramp(59, 60), "some": ramp(9, 10)}}
    head = {"format": 2, "target": "state", "classes": ["ok", "failure"], "default": "ok"}
    rules = [rule("failure", 12, torque="high"), *rules, rule("ok", 6)]
    return loads(json.dumps(head | {"features": [wear, torque], "rules": rules}))


def rows(model, *extra):
    """Wear reaches the foot of "past 254" and no further."""
    x = np.column_stack([np.arange(2440) % 244, np.arange(2440) % 71]).astype(np.float32)
    y = (x[:, 1] >= 60) ^ (np.arange(2440) % 40 == 0)
    x = np.vstack([x, *(row for row, _ in extra)]).astype(np.float32)
    y = np.append(y, [label for _, label in extra]).astype(np.intp)
    return Dataset(model.features, x, "state", model.classes, y)


WORN = np.array([[260, 30]], np.float32)


def test_a_rule_that_no_row_meets_is_kept_and_named(tmp_path):
    model = tool(rule("failure", 7, wear="past 254"), rule("ok", 0.01, torque="some"))
    data = rows(model)
    assert reference.predict(minimize_model(model, data), WORN) == [0]
    fuzzc.save(model, tmp_path / "m.json")
    lines = (f"{w},{t},{model.classes[k]}" for (w, t), k in zip(data.x, data.y, strict=True))
    (tmp_path / "rows.csv").write_text("wear,torque,state\n" + "\n".join(lines))
    command = "minimize", tmp_path / "m.json", "--data", tmp_path / "rows.csv", "-o"
    found = run_json(*command, tmp_path / "a.json")
    [dropped], [untested] = found["dropped"], found["untested"]
    assert "torque" in dropped
    assert "past 254" in untested
    assert fuzzc.predict(tmp_path / "a.json", WORN) == ["failure"]
    assert f"Dropped\n  {dropped}" in run(*command, tmp_path / "b.json").stdout


def test_a_few_rows_keep_a_rule_that_they_need_and_drop_one_that_they_refute():
    model = tool(rule("failure", 6.1, wear="past 254"))
    assert not shrink(model, rows(model, *[(WORN, 1)] * 3)).dropped
    assert shrink(model, rows(model, *[(WORN, 0)] * 3)).dropped == [model.rules[1]]


def test_a_condition_that_no_row_fails_is_kept():
    model = tool()
    guarded = replace(
        model.rules[0],
        conditions=tool(rule("ok", 1, wear="sane", torque="high")).rules[1].conditions,
    )
    model = replace(model, rules=(guarded, model.rules[1]))
    assert minimize_model(model, rows(model)).condition_count == 1
    assert shrink(model, rows(model)).model == model


def test_a_spared_rule_is_not_outvoted_by_dropping_its_helper():
    model = tool(rule("failure", 5.99, wear="past 254"), rule("failure", 0.02, torque="some"))
    assert reference.predict(model, WORN) == [1]
    assert reference.predict(shrink(model, rows(model)).model, WORN) == [1]


def test_a_locked_rule_stays_as_it_is():
    model = tool(rule("ok", 0.01, locked=True, torque="some"))
    assert shrink(model, rows(model)).model == model
    assert minimize_model(model, rows(model)).rule_count == 2


@each_seed(6)
def test_several_votes_constraints_and_a_decision_survive(seed):
    model = monotone_model(seed, classes=2 + seed % 3, exponents=False)
    model = replace(model, decision=Decision((0.1, *[0.0] * (len(model.classes) - 1))))
    x = random_rows(model, 60, seed)
    data = Dataset(model.features, x, "class", model.classes, reference.predict(model, x))
    for smaller in (minimize_model(model, data), shrink(model, data).model):
        smaller = loads(dumps(smaller))
        # The first six models have votes to spare; a random one may have none.
        assert smaller.vote_count <= model.vote_count - (seed < 6)
        assert smaller.decision == model.decision
        assert monotone.constraints(smaller.features) == monotone.constraints(model.features)
        np.testing.assert_array_equal(reference.predict(smaller, x), data.y)
