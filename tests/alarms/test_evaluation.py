"""Ranking, calibration, slices and recurrence, held to scikit-learn and to counts by hand."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics

import fuzzc
from fuzzc.evaluation import slices
from fuzzc.evaluation.curves import curve, ranking
from fuzzc.evaluation.recurrence import always_read, recurrence
from fuzzc.model import reference
from fuzzc.model.types import Interval, Trapezoid
from tests.alarms.support import GAUGE, rows, written
from tests.cli.support import QUICK, run, run_json
from tests.support import PUMP


@pytest.mark.parametrize("digits", [1, 6])
def test_auc_and_average_precision_are_scikit_learns(digits):
    data = rows(500)
    shares, own = reference.predict_proba(GAUGE, data.x)[:, 1].round(digits), data.y == 1
    found = curve(shares, own)
    assert found.auc == pytest.approx(metrics.roc_auc_score(own, shares))
    assert found.average_precision == pytest.approx(metrics.average_precision_score(own, shares))
    assert found.points()
    for point in found.points():
        raised = shares >= point.probability
        assert point[1:] == pytest.approx(
            (raised[~own].mean(), raised[own].mean(), own[raised].mean())
        )


def test_many_classes_get_the_mean_of_each_against_the_rest():
    random = np.random.default_rng(0)
    shares, y = random.dirichlet([1, 1, 1], 300), random.integers(3, size=300)
    found = ranking(shares, y, "abc", None)
    assert found.auc == pytest.approx(metrics.roc_auc_score(y, shares, multi_class="ovr"))
    assert found.thresholds == []
    assert ranking(shares, y * 0, "abc", 1).auc is None


def test_calibration_tells_true_probabilities_from_overconfident_ones():
    data = rows(20_000)
    true, loud = (
        ranking(reference.predict_proba(model, data.x), data.y, data.classes, None)
        for model in (GAUGE, replace(GAUGE, sharpness=20))
    )
    assert true.alarm == "worn"
    assert true.calibration_error < 0.006 < 0.04 < loud.calibration_error
    assert sum(each.rows for each in true.calibration) == 20_000


def test_numbers_are_parted_by_value_or_into_ranges():
    assert slices.of_numbers(np.array([3.0, np.nan, 1, 3])).of_row.tolist() == [1, 2, 0, 1]
    assert slices.of_numbers(np.array([np.nan])).names == ["(missing)"]
    assert slices.of_numbers(np.arange(100.0)).names[:2] == ["0 to 19", "20 to 39"]


def test_each_group_and_each_value_of_a_column_is_scored(tmp_path):
    data, site = rows(300), np.array(["north", "south", "west"])[np.arange(300) % 3]
    table = written(data, tmp_path / "a.csv", site=site, shift=np.arange(300) // 7 % 2)
    fuzzc.save(GAUGE, tmp_path / "m.json")
    right = reference.predict(GAUGE, data.x) == data.y
    found = run_json("evaluate", tmp_path / "m.json", table, "--group", "site", "--by", "shift")
    assert {g["value"]: g["accuracy"] for g in found["groups"]} == {
        name: right[site == name].mean() for name in ("north", "south", "west")
    }
    assert [part["value"] for part in found["by"]["shift"]] == ["0", "1"]
    assert found["precision"][1] == metrics.precision_score(
        data.y, reference.predict(GAUGE, data.x)
    )
    options = "--group", "site", "--by", "x", "--by", "shift", "--ignore", "shift"
    text = run("evaluate", table, *QUICK, *options).stdout
    for part in ("By group", "north", "By x", "By shift", "AUC", "Calibration", "Other thresholds"):
        assert part in text
    assert run_json("evaluate", table, *QUICK, "--folds", 2, "--alarm", "ok")["alarm"] == "ok"
    assert "did you mean 'shift'" in run("evaluate", table, "--by", "shfit", code=1).stderr


def test_a_rule_recurs_whatever_its_breakpoints_and_weight():
    def moved(*corners):
        term = replace(
            GAUGE.features[0].terms[0], lower=Trapezoid(*corners), upper=Trapezoid(*corners)
        )
        rules = (replace(GAUGE.rules[0], weight=Interval(1, 1)),) * 2
        return replace(GAUGE, features=(replace(GAUGE.features[0], terms=(term,)),), rules=rules)

    models = [GAUGE, moved(1, 2, np.inf, np.inf), moved(-np.inf, -np.inf, 1, 2), PUMP]
    assert [(str(rule), count) for rule, count in recurrence(models)] == [
        ("if x is higher then worn", 2),
        ("if x is lower then worn", 1),
        ("if mode is not idle and vibration is higher then worn", 1),
        ("if vibration is in a band then ok", 1),
    ]


def test_features_that_every_model_reads():
    assert always_read([PUMP, PUMP]) == ["vibration", "mode"]
    assert always_read([PUMP, replace(PUMP, rules=PUMP.rules[1:])]) == ["vibration"]
