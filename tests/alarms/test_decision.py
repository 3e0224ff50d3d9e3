"""A decision meets its goal on new rows, and the intervals that it states hold there."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

import fuzzc
import fuzzc.api
from fuzzc import FuzzcError, Settings
from fuzzc.model import reference
from fuzzc.model.file import dumps, loads
from fuzzc.model.fingerprint import is_as_made, is_as_tuned
from fuzzc.model.identity import model_hash
from fuzzc.model.tuning import Goal
from fuzzc.model.types import CategoryTerm, Condition, Decision, Feature, Interval, Provenance, Rule
from fuzzc.report.text import model_text
from fuzzc.training.decision.tune import deciding, on_new_rows
from tests.alarms.support import GAUGE, learner, rows, written
from tests.cli.support import IRIS, QUICK, run, run_json
from tests.randomised import seeds
from tests.support import EXAMPLE_DATA, ROOT, random_model, random_rows

FIVE = Goal("worn", false_alarms=0.05)


def threshold(model):
    """The reading from which the gauge says worn."""
    return 2.0986 + model.decision.offsets[0] - model.decision.offsets[1]


def false_alarms(model, data):
    return reference.predict(model, data.x[data.y == 0]).mean()


def test_the_threshold_is_the_quantile_and_leaves_the_probabilities():
    data = rows(50_000)
    tuned = on_new_rows(GAUGE, data, FIVE)
    assert threshold(tuned) == pytest.approx(norm.isf(0.05), abs=0.03)
    assert replace(tuned, decision=None) == GAUGE
    assert loads(dumps(tuned)) == tuned
    recalling = on_new_rows(GAUGE, data, Goal("worn", recall=0.9))
    assert threshold(recalling) == pytest.approx(norm.isf(0.9, 2), abs=0.06)
    expected = recalling.tuning.expected.false_alarms.rate
    assert expected == pytest.approx(false_alarms(recalling, rows(50_000, 1)), abs=0.01)


@pytest.mark.randomised
def test_both_intervals_hold_and_the_rate_is_met_on_average():
    long_run, batch, rates = [], [], []
    for seed in seeds(150):
        tuned = on_new_rows(GAUGE, rows(1000, seed), FIVE, independent=True)
        stated, true = tuned.tuning.expected.false_alarms, norm.sf(threshold(tuned))
        seen = np.random.default_rng(seed).binomial(stated.rows, true) / stated.rows
        long_run.append(stated.long_run[0] <= true <= stated.long_run[1])
        batch.append(stated.interval[0] <= seen <= stated.interval[1])
        rates.append(true)
    assert min(np.mean(long_run), np.mean(batch)) > 0.9
    assert 0.045 < np.mean(rates) < 0.051
    assert stated.long_run[1] - stated.long_run[0] < 0.035


@pytest.mark.filterwarnings("ignore:the rows come in too few groups")
@pytest.mark.randomised
def test_grouped_rows_count_as_fewer():
    def holds(data):
        tuned = on_new_rows(GAUGE, data, FIVE, independent=True)
        low, high = tuned.tuning.expected.false_alarms.long_run
        return low <= norm.sf(threshold(tuned) / math.sqrt(2)) <= high

    tables = [rows(3000, seed, groups=15, drift=1.0) for seed in seeds(60)]
    assert np.mean([holds(data) for data in tables]) >= 0.85
    assert np.mean([holds(replace(data, groups=None)) for data in tables]) < 0.5


def test_a_log_counts_as_fewer_rows_though_nothing_says_it_is_one():
    data = replace(rows(4000, groups=20, drift=2.0), groups=None)
    log, shuffled = (on_new_rows(GAUGE, data, FIVE, flag) for flag in (False, True))
    wide, narrow = (np.ptp(m.tuning.expected.false_alarms.long_run) for m in (log, shuffled))
    assert wide > 3 * narrow


def test_training_holds_out_whole_groups():
    seen, data = [], rows(2000, groups=10)
    model = learner(seen=seen)(data, Settings(alarm="worn", false_alarms=0.05))
    assert [len(set(part.groups)) for part in seen] == [10, 8, 8, 8, 8, 8]
    assert "by group" in model.tuning.basis
    assert learner(seen=seen)(data, Settings()).decision is None
    assert len(seen) == 7


def test_a_model_that_remembers_its_rows_is_judged_on_others():
    """Each row has its own category, and the learner clears the healthy ones that it has seen."""
    data = rows(3000)
    ids = Feature("id", categories=tuple(map(str, range(6000))))
    data = replace(data, x=np.column_stack([data.x, np.arange(3000, dtype=np.float32)]))

    def remembering(data, settings, progress):
        cleared = tuple(np.isin(np.arange(6000), data.x[data.y == 0, 1]) * 1.0)
        features = (*GAUGE.features, replace(ids, terms=(CategoryTerm("seen", cleared, cleared),)))
        rule = Rule((Condition(1, 0),), 0, Interval(1, 1))
        return replace(GAUGE, features=features, rules=(*GAUGE.rules, rule))

    model = deciding(remembering)(data, Settings(alarm="worn", false_alarms=0.05))
    assert false_alarms(model, data) < 0.01
    assert norm.sf(threshold(model)) == pytest.approx(0.05, abs=0.012)
    assert model.tuning.expected.false_alarms.rate == pytest.approx(0.05, abs=0.005)


def test_a_plateau_of_equal_scores_stays_on_the_safe_side():
    data = rows(5000)
    data = replace(data, x=np.round(data.x))
    tuned = on_new_rows(GAUGE, data, FIVE)
    assert 2.001 < threshold(tuned) < 3
    assert tuned.tuning.expected.false_alarms.rate == pytest.approx(norm.sf(2.5), abs=0.003)


def test_costs_give_bayes_threshold_even_from_bent_probabilities():
    best, data = 2.0986 - math.log(10) / 2, rows(30_000)
    bent = replace(GAUGE, sharpness=7, rules=(GAUGE.rules[0], Rule((), 0, Interval(9, 9))))
    for model, shift in ((GAUGE, 0), (bent, 9 - 12.0986)):
        tuned = on_new_rows(model, data, Goal(cost=(("worn", 10),)))
        assert threshold(tuned) + shift == pytest.approx(best, abs=0.05)
        low, high = tuned.tuning.expected.cost.long_run
        assert low < 0.9 * norm.sf(best) + norm.cdf(best - 2) < high


def test_unsure_rows_hold_the_errors():
    tuned, new = on_new_rows(GAUGE, rows(30_000), Goal(max_error=0.02)), rows(30_000, 1)
    unsure = reference.status(tuned, new.x) & reference.Status.UNSURE > 0
    wrong = reference.predict(tuned, new.x) != new.y
    assert wrong[~unsure].mean() == pytest.approx(0.02, abs=0.004)
    assert unsure.mean() == pytest.approx(tuned.tuning.expected.unsure.rate, abs=0.01)
    assert on_new_rows(GAUGE, new, Goal(max_error=0.2)).decision.unsure_below == 0


def test_an_alarm_among_many_classes_leaves_the_order_of_the_others():
    model = random_model(3, exponents=False, rules=30, classes=4)
    x = random_rows(model, 4000)
    before = reference.predict(model, x)
    y = np.where(np.arange(4000) % 3, before, np.arange(4000) % 4)
    data = replace(rows(4000), features=model.features, x=x, y=y, classes=model.classes)
    after = reference.predict(on_new_rows(model, data, Goal("c002", false_alarms=0.1)), x)
    assert 0.09 < (after[y != 2] == 2).mean() <= 0.1
    neither = (before != 2) & (after != 2)
    np.testing.assert_array_equal(before[neither], after[neither])


def test_weights_count_towards_the_rate():
    data = rows(20_000)
    data = replace(data, weights=np.where(data.x[:, 0] < 0, 0.0, 1.0))
    assert threshold(on_new_rows(GAUGE, data, FIVE)) == pytest.approx(norm.isf(0.025), abs=0.06)


@pytest.mark.parametrize(
    ("asked", "error"),
    [
        ({"alarm": "worn", "false_alarms": 0.001}, "takes 3,000 rows that are not 'worn'"),
        ({"alarm": "worn", "recall": 0.999}, "takes 3,000 rows of 'worn'"),
        ({"max_error": 0.001}, "takes 3,000 rows to show, and there are 1,000; these can show"),
        ({"alarm": "wron", "recall": 0.5}, "did you mean 'worn'"),
        ({"cost": {"bent": 2}}, "--cost: there is no class 'bent'"),
        ({"cost": {"worn": -1}}, "must be from"),
        ({"false_alarms": 0.1}, "need --alarm"),
        ({"alarm": "worn"}, "--alarm needs"),
        ({"alarm": "worn", "false_alarms": 5}, "between 0 and 1"),
        ({"alarm": "worn", "false_alarms": math.nan}, "between 0 and 1"),
        ({"alarm": "worn", "false_alarms": 0.1, "recall": 0.9}, "give one of"),
    ],
)
def test_what_cannot_be_met_is_refused_before_any_training(asked, error):
    seen = []
    with pytest.raises(FuzzcError, match=error):
        learner(seen=seen)(rows(1000), Settings(**asked))
    assert not seen


def test_an_error_rate_that_no_row_reaches_is_refused():
    data = rows(2000)
    with pytest.raises(FuzzcError, match="surest rows"):
        on_new_rows(GAUGE, replace(data, y=np.arange(2000) % 2), Goal(max_error=0.05))


def test_an_edit_by_hand_voids_the_rates():
    tuned = on_new_rows(GAUGE, rows(2000), FIVE)
    assert "in the long run" in model_text(tuned)
    for place, key, value in (("rules", "weight", [21, 21]), ("decision", "offsets", [0, 0.1])):
        document = json.loads(dumps(tuned))
        (document[place][0] if place == "rules" else document[place])[key] = value
        text = model_text(loads(json.dumps(document)))
        assert "has changed since" in text
        assert "in the long run" not in text
    assert is_as_tuned(replace(tuned, rules=(tuned.rules[1], replace(tuned.rules[0], locked=True))))


def test_tune_rewrites_the_file_and_remembers_its_goal(tmp_path):
    path, table = tmp_path / "m.json", written(rows(3000), tmp_path / "a.csv")
    fuzzc.save(GAUGE, path)
    assert "give --alarm" in run("tune", path, table, code=1).stderr
    assert (
        "false alarms" in run("tune", path, table, "--alarm", "worn", "--false-alarms", "5%").stdout
    )
    assert fuzzc.api.load_model(path) == fuzzc.tune(GAUGE, table, alarm="worn", false_alarms=0.05)
    drifted = rows(3000, 1)
    written(replace(drifted, x=drifted.x + 1), table)
    assert run_json("evaluate", path, table)["decision"]["false_alarms"]["folds_inside"] == 0
    found = run_json("tune", path, table, "-o", tmp_path / "new.json")["decision"]
    assert found["goal"] == {"alarm": "worn", "false_alarms": 0.05}
    new = fuzzc.api.load_model(tmp_path / "new.json")
    assert threshold(new) == pytest.approx(1 + norm.isf(0.05), abs=0.1)
    changes = fuzzc.diff(path, new).other_changes
    assert [change.partition(":")[0] for change in changes] == ["the decision"]


def test_the_command_the_call_and_the_classifier_agree(tmp_path):
    import polars as pl

    table, path = EXAMPLE_DATA / "crx.csv", tmp_path / "m.json"
    options = "--alarm", "positive", "--false-alarms", 0.05, "--max-error", 0.15, "--max-rules", 4
    run("train", table, "-o", path, *options)
    frame, loaded = pl.read_csv(table), fuzzc.load(path)
    assert (loaded.alarm, loaded.false_alarms, loaded.max_error) == ("positive", 0.05, 0.15)
    fitted = fuzzc.FuzzyRuleClassifier(**loaded.get_params()).fit(
        frame.drop("class"), frame["class"]
    )
    assert fitted.model_ == loaded.model_
    assert (fitted.predict(frame)[frame["class"] == "negative"] == "positive").mean() <= 0.05


def test_cross_validation_sets_the_decision_within_each_fold():
    options = "evaluate", IRIS, *QUICK, "--folds", 2, "--alarm", "Iris-virginica", "--false-alarms"
    found = run_json(*options, 0.2)
    assert found["alarm"] == "Iris-virginica"
    promise = found["decision"]["false_alarms"]
    assert promise["rate"] == sum(row[2] for row in found["confusion"][:2]) / 100
    assert promise["interval"][0] <= promise["expected"] <= promise["interval"][1]
    assert "of fold 1: --false-alarms 0.04 takes 75" in run(*options, 0.04, code=1).stderr


def test_tune_reads_groups_and_weights(tmp_path):
    data = rows(3000, groups=15, drift=1.0)
    table = written(data, tmp_path / "a.csv", unit=data.groups, w=(data.x[:, 0] > -1) * 1)
    asked = {"alarm": "worn", "false_alarms": 0.05, "independent_rows": True}
    plain, grouped, weighted = (
        fuzzc.tune(GAUGE, table, columns=fuzzc.Columns(**named), **asked)
        for named in ({}, {"group": "unit"}, {"weight": "w"})
    )
    narrow, wide = (np.ptp(m.tuning.expected.false_alarms.long_run) for m in (plain, grouped))
    assert wide > 3 * narrow
    assert threshold(weighted) > threshold(plain) == threshold(grouped)


def test_monotonic_cst_binds_the_second_class():
    data = rows(300)
    x, y = np.column_stack([data.x, data.x[::-1], -data.x]), np.array(["9", "10"])[data.y]
    quick = {"refine": False, "evaluations": 0}
    for signs in ([-1, 0, 1], {"x0": -1, "x2": 1}):
        model = fuzzc.FuzzyRuleClassifier(monotonic_cst=signs, **quick).fit(x, y).model_
        bound = [(f.increasing, f.decreasing) for f in model.features]
        nine = model.classes.index("9")
        assert bound == [(None, nine), (None, None), (nine, None)]
    assert fuzzc.load(model).decreasing == {"x0": "9"}
    for signs, error in (([1, 0], "each of 3 columns"), ([2, 0, 0], "only 1, 0 and -1")):
        with pytest.raises(FuzzcError, match=error):
            fuzzc.FuzzyRuleClassifier(monotonic_cst=signs).fit(x, y)


def test_a_saved_alarm_opens_whole_and_decides_the_same():
    path = ROOT / "tests" / "fixtures" / "format-2" / "alarm.json"
    model, saved = (
        fuzzc.api.load_model(path),
        json.loads(path.with_suffix(".predictions.json").read_text()),
    )
    x = np.array([case["x"] for case in saved])
    assert fuzzc.predict(model, x).tolist() == [case["label"] for case in saved]
    assert reference.status(model, x).tolist() == [case["status"] for case in saved]
    shares = [case["probabilities"] for case in saved]
    np.testing.assert_allclose(reference.predict_proba(model, x), shares, rtol=1e-8)
    assert json.loads(dumps(model)) == json.loads(path.read_text())
    assert (model_hash(model), is_as_tuned(model), is_as_made(model)) == (10466394, True, True)


def test_classes_that_lie_apart_do_not_use_up_the_rate():
    data = rows(5000)
    data = replace(data, x=data.x + np.float32(10) * data.y[:, None] - np.float32(5))
    for goal in (FIVE, Goal("worn", recall=0.9)):
        tuned = on_new_rows(GAUGE, data, goal)
        assert (reference.predict(tuned, data.x) == data.y).all()


def test_one_part_of_a_goal_leaves_the_other(tmp_path):
    table = written(rows(3000), tmp_path / "a.csv")
    alarm = fuzzc.tune(GAUGE, table, alarm="worn", false_alarms=0.01)
    both = fuzzc.tune(alarm, table, max_error=0.03)
    assert both.decision.offsets == alarm.decision.offsets
    assert fuzzc.tune(both, table, recall=0.5).tuning.goal == Goal("worn", None, 0.5, (), 0.03)
    by_hand = replace(GAUGE, decision=Decision((0.0, 0.25), 0.5))
    assert fuzzc.tune(by_hand, table, max_error=0.03).decision.offsets == (0, 0.25)
    assert fuzzc.tune(by_hand, table, cost={"worn": 2}).decision.unsure_below == 0.5


@pytest.mark.filterwarnings("ignore:the rows come in too few groups")
def test_groups_that_never_err_show_no_more_than_their_number_can():
    data = rows(5000, groups=10)
    data = replace(data, x=np.float32(5) * data.y[:, None].astype(np.float32))
    alone, grouped = (
        on_new_rows(GAUGE, d, FIVE, True) for d in (replace(rows(5000), x=data.x), data)
    )
    assert alone.tuning.expected.false_alarms.long_run[1] < 0.001
    assert 0.15 < grouped.tuning.expected.false_alarms.long_run[1] < 0.3


def test_folds_do_not_start_from_rules_that_were_learned_from_their_rows():
    starts = []

    def learn(data, settings, progress):
        starts.append(settings.start)
        return GAUGE

    expert, learned = replace(GAUGE.rules[0], locked=True), GAUGE.rules[1]
    old = replace(GAUGE, rules=(expert, learned), provenance=Provenance("0.2.0", "", 0, ()))
    deciding(learn)(rows(2000), Settings(start=old, alarm="worn", false_alarms=0.05))
    assert [start.rules for start in starts] == [old.rules] + [(expert,)] * 5
