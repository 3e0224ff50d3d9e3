"""The text, the page, explanations and diffs say what the model does, and keep names as text."""

import json
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest

from fuzzc import api
from fuzzc.evaluation.effects import rule_evidence
from fuzzc.model import reference
from fuzzc.model.dataset import Dataset
from fuzzc.model.file import loads
from fuzzc.model.identity import model_hash
from fuzzc.model.types import Feature, Interval, NumericTerm, Trapezoid
from fuzzc.report import plots
from fuzzc.report.explain import explain
from fuzzc.report.html import page, rule_table
from fuzzc.report.text import model_text
from tests.cli.support import run, run_json
from tests.randomised import each_seed
from tests.support import PUMP, PUMP_JSON, random_model, random_rows

X = np.array([[7, 1], [4, 0], [0, 0], [7, 2]], dtype=np.float32)
ROWS = Dataset(PUMP.features, X, "state", PUMP.classes, np.array([1, 0, 0, 0]))
ROWS_CSV = "mode,vibration,state\nrun,7,worn\nidle,4,ok\nidle,0,ok\nstop,7,ok\n"


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


def with_suffix(suffix):
    text = PUMP_JSON
    for name in ("state", "worn", "vibration", "medium", "run"):
        text = text.replace(f'"{name}"', json.dumps(name + suffix))
    return loads(text)


@pytest.fixture
def saved(tmp_path):
    (tmp_path / "rows.csv").write_text(ROWS_CSV)

    def save(model, name="pump.json"):
        api.save(model, tmp_path / name)
        return tmp_path / name

    return save


def test_text_gives_the_rules_and_the_breakpoints_of_their_terms():
    text = model_text(PUMP)
    assert "1. if vibration is at least high and mode is not idle then worn" in text
    assert "0 up to 2, 1 at 4, 0 from 6" in text
    assert "power 2" in text
    assert "otherwise" not in text
    shorter = model_text(replace(PUMP, rules=PUMP.rules[:1]))
    assert "otherwise ok" in shorter
    assert "medium" not in shorter


def test_names_cannot_steer_a_terminal():
    model = with_suffix("温度\x1b[2J\n\u202e")
    for text in (model_text(model), str(explain(model, X)), str(api.diff(PUMP, model))):
        assert "worn温度\\x1b[2J\\n\\u202e" in text
        assert all(line.isprintable() for line in text.split("\n"))


def test_show_loads_no_heavy_library(saved):
    script = f"""
import sys
from fuzzc.cli import main
main(["show", {str(saved(PUMP))!r}], standalone_mode=False)
assert not {{"polars", "numba", "scipy", "sklearn", "onnx", "jinja2"}} & set(sys.modules)"""
    assert b"2 rules" in subprocess.check_output([sys.executable, "-c", script])


def test_show_writes_a_page_and_json(saved, tmp_path):
    path = saved(PUMP)
    run("show", path, "--html", tmp_path / "p.html", "--data", tmp_path / "rows.csv")
    assert (tmp_path / "p.html").read_text(encoding="utf-8") == page(PUMP, ROWS)
    assert run_json("show", path)["model_hash"] == model_hash(PUMP)
    run("show", path, "--html", path, code=1)
    assert api.load_model(path) == PUMP


def test_the_page_scores_rules_and_classes():
    assert rule_evidence(PUMP, ROWS)[0] == (0.5, 0.5, 2)
    text = " ".join(Page(page(PUMP, ROWS)).text.split())
    assert "Accuracy 75.0%" in text
    assert "ok366.7%100.0% 2 1" in text
    assert "Precision" not in page(PUMP)


def test_names_stay_text_in_a_page_that_needs_nothing_else():
    suffix = "\"'></svg><script>&amp;{{ 7 }}"
    model = with_suffix(suffix)
    for render in (lambda m: page(m, replace(ROWS, classes=m.classes)), rule_table):
        plain, odd = Page(render(PUMP)), Page(render(model))
        assert odd.tags == plain.tags
        assert f"vibration{suffix}" in odd.text
        assert all(value[0] == "#" for name, value in odd.attributes if name in ("src", "href"))


@each_seed(8)
def test_any_model_and_rows_can_be_drawn(seed):
    model = random_model(seed, rules=3 * (seed % 8))
    x = random_rows(model, 1 + 20 * (seed % 8), seed)
    x[:, 0], x[::3, 1], x[1::3, 1], x[:, 2] = np.nan, np.inf, -np.inf, 0
    data = Dataset(model.features, x, "class", model.classes, reference.predict(model, x))
    for drawn in (Page(page(model)), Page(page(model, data))):
        pictures = [value for name, value in drawn.attributes if name == "aria-label"]
        terms = {c for rule in model.rules for c in rule.conditions}
        assert sum("degree of" in picture for picture in pictures) == len(terms)
        assert sum("net effect" in picture for picture in pictures) == len(model.used_features)
        shapes = "".join(value for name, value in drawn.attributes if name in ("d", "points"))
        assert "nan" not in shapes
        assert "inf" not in shapes


def test_a_curve_is_the_degree_after_the_exponent():
    ramp = Trapezoid(0, 10, np.inf, np.inf)
    feature = Feature("x", (NumericTerm("high", ramp, ramp),), range=Interval(0, 10), lambda2=2)
    plot = plots.plot(feature, list(feature.terms), np.empty(0), np.empty(0, np.intp))
    across, down = np.array([p.split(",") for p in plot.curves[0].lower.split()], dtype=float).T
    at_six = next(x for x, text in plot.axis.ticks if text == "6")
    assert 1 - np.interp(at_six, across, down) / plots.HEIGHT == pytest.approx(0.36, abs=0.01)


def test_an_explanation_gives_each_rules_share():
    found = explain(PUMP, X)
    assert found.shares[0] == pytest.approx([0.85 / 1.05, 0, 0.2 / 1.05])
    assert found.fired.tolist() == [True, True, False, True]
    columns = found.columns()
    assert columns["rules"][0] == "1 (worn) 81%; base (ok) 19%"
    assert columns["score_upper_worn"][0] == pytest.approx(0.9)
    assert found.text(2).startswith("state is ok (no rule fired)")


def test_a_row_with_no_vote_keeps_its_place_in_an_explanation():
    model = replace(PUMP, rules=PUMP.rules[:1])
    assert explain(model, X[1:]).columns()["rules"].to_list() == ["", "", "1 (worn) 100%"]
    assert explain(model, X[:0]).columns()["rules"].is_empty()


def test_diff_lists_rules_sensors_labels_and_recall(saved, tmp_path):
    old, new = saved(replace(PUMP, rules=PUMP.rules[1:]), "old.json"), saved(PUMP)
    found = run_json("diff", old, new, "--data", tmp_path / "rows.csv")
    assert found["compatible"]
    assert found["newly_read"] == ["mode"]
    assert (len(found["rules_added"]), found["rules_removed"]) == (1, [])
    assert found["on_rows"]["relabelled"] == [{"old": "ok", "new": "worn", "rows": 2}]
    assert found["on_rows"]["recall"] == {"ok": [1, 2 / 3], "worn": [0, 1]}
    text = run("diff", old, new, "--data", tmp_path / "rows.csv", "--no-new-sensors", code=1).stdout
    assert "worn: 0.0% -> 100.0%" in text
    assert run("diff", new, new).stdout == "The models are the same.\n"


def test_diff_matches_by_name_what_has_moved(saved, tmp_path):
    document = json.loads(PUMP_JSON.replace("[4, 6, null", "[5, 6, null").replace("0.9]", "1]"))
    document["features"].reverse()
    document["classes"].reverse()
    found = api.diff(PUMP, loads(json.dumps(document)), data=tmp_path / "rows.csv")
    assert not found.compatible
    assert found.rules_added == found.rules_removed == found.on_rows.relabelled == []
    weight, term = found.other_changes
    assert weight.endswith("now has weight 0.8 to 1")
    assert "-> 0 up to 5, 1 from 6" in term
