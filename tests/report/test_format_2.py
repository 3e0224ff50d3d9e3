"""Reports on several votes, locks, missing readings, many categories, constraints and decisions."""

import json
from dataclasses import replace

import numpy as np

from fuzzc import api
from fuzzc.evaluation.effects import net_effect
from fuzzc.model import reference
from fuzzc.model.dataset import Dataset
from fuzzc.model.file import dumps, loads
from fuzzc.model.fingerprint import with_fingerprint
from fuzzc.model.types import Decision, Provenance
from fuzzc.report import plots
from fuzzc.report.explain import explain
from fuzzc.report.html import page
from fuzzc.report.text import model_text
from tests.alarms.support import GAUGE
from tests.monotone_models import monotone_model
from tests.randomised import each_seed
from tests.report.test_reports import Page
from tests.support import PUMP, random_rows

GRADES = [round(code % 100 / 99, 2) for code in range(3000)]
RAMP = [2, 6, None, None]


def document():
    heat = {"high": {"lower": RAMP, "upper": RAMP}, "missing": {"missing": [1, 1]}}
    return {
        "format": 2,
        "classes": ["ok", "worn", "bent"],
        "default": "ok",
        "decision": {"offsets": [0, 1, 0], "unsure_below": 0.3},
        "features": [
            {"name": "heat", "range": [0, 8], "increasing": "worn", "terms": heat},
            {
                "name": "part",
                "categories": [f"p{code}" for code in range(3000)],
                "terms": {"risky": {"lower": [*GRADES], "upper": [*GRADES]}},
            },
        ],
        "rules": [
            {
                "if": {"heat": "high", "part": "risky"},
                "then": "worn",
                "weight": [4, 4],
                "also": [{"then": "bent", "weight": [1, 1]}],
            },
            {"if": {"heat": "missing"}, "then": "bent", "weight": [5, 5], "locked": True},
            {"if": {}, "then": "ok", "weight": [2, 2]},
        ],
    }


MODEL = loads(json.dumps(document()))


def test_the_text_is_whole_and_short():
    text = model_text(MODEL)
    for part in ("3 votes", "[locked]", "a higher heat never makes", "over 0.368 times", "unsure"):
        assert part in text
    assert len(text) < 1500


def test_the_page_is_whole_and_small():
    x = random_rows(MODEL, 5000)
    source = page(
        MODEL, Dataset(MODEL.features, x, "class", MODEL.classes, reference.predict(MODEL, x))
    )
    text = Page(source).text
    for part in (
        "(locked)",
        "Lift",
        "Net effect",
        "12 of its 3,000",
        "The decision",
        "Calibration",
    ):
        assert part in text
    assert len(source) < 30_000


def test_a_trace_goes_from_readings_to_log_odds():
    found = explain(MODEL, np.array([[4, 99], [np.nan, 0], [3.2, 99]], np.float32))
    assert found.log_odds[0].tolist() == [2, 0, -2]
    assert found.columns()["trace"].to_list()[:2] == [
        "rule 1 +2 (heat 4: 0.5, part p99: 1); base -2",
        "rule 2 +5 (heat missing: 1); base -2",
    ]
    assert "reading 4, degree 0.5" in found.text(0)
    assert "-1.00  is where the decision changes" in found.text(0)
    assert found.text(2).startswith("class is worn (unsure)")


@each_seed(4)
def test_the_rules_parts_sum_to_the_log_odds(seed):
    model = replace(monotone_model(seed, classes=4), decision=Decision((0, 0.2, 0, 0.1)))
    x = random_rows(model, 50, seed)
    found, logs = explain(model, x), np.log(reference.predict_proba(model, x))
    odds = logs[np.arange(50), found.labels] - logs[np.arange(50), found.rivals]
    np.testing.assert_allclose(found.log_odds.sum(axis=1), odds, atol=1e-9)
    assert (found.labels != found.rivals).all()


@each_seed(4)
def test_a_net_effect_is_the_partial_dependence(seed):
    model = monotone_model(seed, classes=3)
    x = random_rows(model, 40, seed)

    def logits(rows):
        return model.sharpness * reference.midpoints(reference.scores(model, rows)).mean(axis=0)

    for index in model.used_features:
        for value in (*x[:3, index], np.nan):
            changed = np.where(np.arange(x.shape[1]) == index, value, x)
            [found] = net_effect(model, index, np.array([value]), x)
            np.testing.assert_allclose(found, logits(changed) - logits(x), atol=1e-9)


def test_a_rare_class_has_bars_that_can_be_seen():
    column, classes = np.append(np.linspace(0, 8, 10_000), 4.0), np.append(np.zeros(10_000, int), 1)
    bar = plots.plot(PUMP.features[0], list(PUMP.features[0].terms), column, classes).bars[1]
    floor, top = bar.split()[1].split("H")[0].split("V")
    assert float(floor) - float(top) > plots.HEIGHT / 2


def test_a_seed_is_claimed_only_for_the_rules_that_it_made():
    made = loads(dumps(with_fingerprint(replace(GAUGE, provenance=Provenance("1", seed=7)))))
    assert "with seed 7" in page(made)
    edited = page(loads(dumps(made).replace("[20.0, 20.0]", "[19, 20]")))
    assert "seed" not in edited
    assert "edited since" in edited
    assert "seed" not in page(replace(GAUGE, provenance=Provenance("1", seed=7)))


def test_diff_names_each_kind_of_change():
    changed = document()
    changed["rules"][0]["also"][0]["weight"] = [2, 2]
    changed["features"][1]["terms"]["risky"]["upper"][:20] = [1] * 20
    del changed["rules"][1]["locked"], changed["features"][0]["increasing"], changed["decision"]
    found = api.diff(MODEL, loads(json.dumps(changed)))
    votes, lock, decision, unsure, degrees, constraint = found.other_changes
    assert votes.endswith("now votes worn 4, bent 2")
    assert lock.endswith("is no longer locked")
    assert decision.endswith("-> the likeliest class wins")
    assert unsure.endswith("0.3 -> 0")
    assert "p0 0 -> 0 to 1" in degrees
    assert degrees.endswith("and 12 more categories")
    assert constraint.startswith("no longer guaranteed")
