from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.tables import dataset
from fuzzc import FuzzcWarning
from fuzzc.model import monotone, reference
from fuzzc.model.text import rule_text
from fuzzc.model.types import Feature, Interval
from fuzzc.training.pipeline import train
from fuzzc.training.refinement import distillation, refine
from fuzzc.training.settings import Budget, Settings
from tests.randomised import each_seed
from tests.support import EXAMPLE_DATA
from tests.training.support import accuracy, example, noisy_corner, table, with_holes


def test_finds_a_planted_rule_and_is_calibrated():
    model, test = train(noisy_corner(1500), Settings()), noisy_corner(20_000, seed=1)
    assert model.rule_count <= 6 and {0, 1} <= set(model.used_features)
    best_possible = np.mean((test.x[:, :2].min(axis=1) > 0.4) == test.y)
    assert accuracy(model, test) > best_possible - 0.015
    probabilities = reference.predict_proba(model, test.x)[:, 1]
    for low in (0, 0.25, 0.5, 0.75):
        rows = (probabilities >= low) & (probabilities <= low + 0.25)
        assert test.y[rows].mean() == pytest.approx(probabilities[rows].mean(), abs=0.07)


def test_pure_noise_gets_next_to_no_rules():
    rng = np.random.default_rng(0)
    assert train(table(rng.random((500, 8)), rng.integers(2, size=500)), Settings()).rule_count <= 1


def test_finds_an_interaction_that_no_feature_shows_alone():
    x = np.random.default_rng(0).integers(2, size=(600, 8))
    data = table(x, x[:, 2] ^ x[:, 5])
    model = train(data, Settings())
    assert accuracy(model, data) == 1 and model.used_features == (2, 5)


def test_skew_and_outliers_do_not_ruin_the_terms_or_the_scale():
    def rows(seed):
        x = np.exp(np.random.default_rng(seed).normal(0, 2, (600, 1)))
        return table(np.vstack([x, [[1e12]], [[-np.inf]]]), [*(x[:, 0] > 0.5), 1, 0])

    model = train(rows(0), Settings())
    assert accuracy(model, rows(1)) > 0.96
    assert model.features[0].scale.step < 0.1


def test_a_strong_rule_is_not_repeated_under_idle_conditions():
    x = np.random.default_rng(0).normal(size=(3000, 6))
    x[:50, 0] += 12
    model = train(table(x, np.arange(3000) < 50), Settings(class_weight="balanced"))
    assert model.used_features == (0,) and model.rule_count <= 2


def test_a_rare_class_far_in_a_tail_is_found_without_class_weights():
    def rows(seed):
        rng = np.random.default_rng(seed)
        x, y = rng.normal(size=(10_000, 3)), rng.random(10_000) < 0.002
        x[y, 1] += 9
        return table(x, y)

    assert accuracy(train(rows(0), Settings()), rows(1)) > 0.9998


@pytest.mark.parametrize("threshold", [0.13, 0.37, 0.62])
def test_a_clean_threshold_is_met_closely(threshold):
    rows, test = (np.random.default_rng(seed).random((800, 3)) for seed in (0, 1))
    model = train(table(rows, rows[:, 0] > threshold), Settings())
    assert accuracy(model, table(test, test[:, 0] > threshold)) > 0.99


def test_a_set_of_categories_is_one_condition():
    codes = np.random.default_rng(0).integers(12, size=(600, 1))
    data = table(codes, np.isin(codes[:, 0], [1, 4, 9]))
    model = train(
        replace(data, features=(Feature("c", categories=(*"abcdefghijkl",)),)), Settings()
    )
    assert model.condition_count == 1
    assert model.features[0].terms[0].name in ("one of b, e, j", "none of b, e, j")


def decades(rng):
    y = rng.integers(5, size=600)
    return table(
        np.column_stack([10.0 ** (2 * y - 4) * rng.uniform(1, 9, 600), rng.random(600)]), y
    )


def thin_band(rng):
    x = rng.random((4000, 3))
    return table(x, abs(x[:, 1] - 0.712) < 0.006)


def band_only_when_hot(rng):
    x = rng.normal(size=(4000, 4))
    return table(x, (x[:, 0] > 0.8) & (abs(x[:, 3] + 0.3) < 0.15))


def dead_sensor(rng):
    x, y = rng.normal(size=(800, 3)), rng.random(800) < 0.2
    x[y, 2] = np.nan
    return table(x, y)


def marks_and_blanks(rng):
    marked = rng.random((200, 3)) < 0.5
    features = tuple(Feature(name, categories=("t",)) for name in "abc")
    return replace(table(np.where(marked, 0, np.nan), marked[:, 1]), features=features)


def hundreds_of_sites(rng):
    site, good = rng.integers(500, size=8000), np.random.default_rng(9).random(500) < 0.4
    return replace(
        table(site[:, None], good[site]),
        features=(Feature("site", categories=(*map(str, range(500)),)),),
    )


@pytest.mark.parametrize(
    "shape",
    [decades, thin_band, band_only_when_hot, dead_sensor, marks_and_blanks, hundreds_of_sites],
)
def test_clean_shapes_of_device_data_are_learned_in_few_rules(shape):
    rows, test = (shape(np.random.default_rng(seed)) for seed in (0, 1))
    model = train(rows, Settings())
    right = reference.predict(model, test.x) == test.y
    assert np.mean([right[test.y == label].mean() for label in np.unique(test.y)]) > 0.96
    assert model.rule_count <= len(rows.classes) + 1


def any_sensor_too_hot(rng):
    x = rng.normal(60, 5, (3000, 16))
    return table(x, x.max(axis=1) > 71)


def twin_sensors_disagree(rng, rows=2000):
    level, fault = rng.uniform(0, 100, rows), rng.random(rows) < 0.15
    error = fault * rng.choice([-1, 1], rows) * rng.uniform(8, 20, rows)
    return table(np.column_stack([level, level + error]) + rng.normal(0, 0.3, (rows, 2)), fault)


def too_long_for_a_teacher(rng):
    return twin_sensors_disagree(rng, 12_000)


def ratio_across_decades(rng):
    current, ohms = 10 ** rng.uniform(-2, 2, 1500), rng.uniform(1, 4, 1500)
    return table(np.column_stack([current, current * ohms]), ohms > 2.5)


@pytest.mark.parametrize(
    ("shape", "least"),
    [
        (any_sensor_too_hot, 0.98),
        (twin_sensors_disagree, 0.9),
        (too_long_for_a_teacher, 0.95),
        (ratio_across_decades, 0.92),
    ],
)
def test_faults_that_no_one_reading_shows_are_learned(shape, least):
    rows, test = (shape(np.random.default_rng(seed)) for seed in (0, 1))
    right = reference.predict(train(rows, Settings()), test.x) == test.y
    assert np.mean([right[test.y == label].mean() for label in (0, 1)]) > least


def test_missing_is_a_condition_only_where_it_pays():
    assert any(
        "x2 is missing then 1" in text for text in sentences(dead_sensor(np.random.default_rng(0)))
    )
    model = train(with_holes(noisy_corner(1500)), Settings())
    terms = [term for feature in model.features for term in feature.terms]
    assert terms and all(0 < term.missing.lower < 1 for term in terms)


def test_no_rule_remembers_a_few_individuals():
    data, rng = noisy_corner(600, features=2, noise=0.2), np.random.default_rng(0)
    ticket = rng.permutation(600) + 1.0
    ticket[np.flatnonzero((data.y == 1) & (data.x.min(axis=1) < 0.25))[:7]] = 0
    features = (*data.features, Feature("ticket", categories=(*map(str, range(601)),)))
    data = replace(data, features=features, x=np.column_stack([data.x, ticket]).astype(np.float32))
    assert 2 not in train(data, Settings()).used_features


def test_a_rule_votes_for_several_classes_and_reads_as_a_sentence():
    rng = np.random.default_rng(0)
    switches = rng.integers(2, size=(1200, 3))
    data = table(switches + rng.normal(0, 0.1, switches.shape), switches @ [1, 2, 4])
    model = train(data, Settings())
    assert accuracy(model, data) > 0.99 and model.rule_count <= 5 < model.vote_count
    assert all(sum(vote.weight) <= sum(r.weight) + 0.1 for r in model.rules for vote in r.also)
    assert any(", or else " in rule_text(model, rule) for rule in model.rules)
    assert not any(rule.also for rule in train(example("crx"), Settings()).rules)


def rare_failures(rng):
    x = rng.normal(size=(4000, 4))
    risk = np.maximum(x[:, 0] - x[:, 1] - 2.6, abs(x[:, 2]) - 2.4)
    return table(x, risk + rng.normal(0, 0.2, 4000) > 0)


def test_an_interaction_is_not_taken_for_noise():
    def rows(seed):
        x = np.random.default_rng(seed).random((3000, 2))
        return table(x, (x * 4).astype(int).sum(axis=1) % 3)

    assert accuracy(train(rows(0), Settings()), rows(1)) > 0.97


def test_made_up_rows_help_a_small_clean_table_of_many_classes(monkeypatch):
    def rows(seed, count):
        centres, rng = np.random.default_rng(9).normal(size=(12, 30)), np.random.default_rng(seed)
        y = np.arange(count) % 12
        return table(centres[y] + rng.normal(size=(count, 30)), y)

    taught = train(rows(0, 120), Settings())
    monkeypatch.setattr(distillation, "_MOST_AUGMENTED", 0)
    untaught, test = train(rows(0, 120), Settings()), rows(1, 6000)
    assert accuracy(taught, test) > accuracy(untaught, test) + 0.02


@pytest.mark.parametrize("name", ["wine", "crx", "haberman", "rare"])
def test_every_rule_is_true_on_its_own(name):
    data = rare_failures(np.random.default_rng(0)) if name == "rare" else example(name)
    model = train(data, Settings())
    unweighted = replace(model, rules=tuple(replace(r, weight=Interval(1, 1)) for r in model.rules))
    degrees = reference.firing(unweighted, data.x)[:, :, 0].T
    for rule, fired in zip(model.rules, degrees, strict=True):
        if rule.conditions:
            assert np.average(data.y == rule.then, weights=fired) > np.mean(data.y == rule.then)
        elif name == "rare":
            assert rule.then == 0
    if name == "rare":
        assert np.mean([rule.then for rule in model.rules if rule.conditions]) > 0.5


def sentences(data):
    model = train(data, Settings())
    return [rule_text(model, rule) for rule in model.rules if rule.conditions]


@pytest.mark.parametrize(
    ("readings", "probability", "words"),
    [
        (
            lambda u: u * 70,
            lambda x: 1 / (1 + np.exp(3 - x / 15)),
            "the higher x0 is, the likelier is 1",
        ),
        (lambda u: u > 0.3, lambda x: x == 0, "if x0 is 0 then 1"),
        (lambda u: np.floor(u * 9), lambda x: x >= 6, "if x0 is at least 6 then 1"),
        (lambda u: np.floor(u * 12), lambda x: (x >= 3) & (x <= 5), "if x0 is 3 to 5 then 1"),
        (lambda u: u * 300, lambda x: x > 254, "if x0 is above 25"),
        (lambda u: u, lambda x: (x > 0.4) & (x < 0.5), "if x0 is between 0.4 and 0.5"),
    ],
)
def test_names_tell_the_truth(readings, probability, words):
    rng = np.random.default_rng(0)
    x = readings(rng.random(1500))
    assert words in sentences(table(x[:, None], rng.random(1500) < probability(x)))[0]


def test_breakpoints_have_few_digits():
    model = train(example("wine"), Settings())
    points = [p for f in model.features for t in f.terms for p in t.lower if np.isfinite(p)]
    assert all(np.float32(f"{point:.3g}") == point for point in points)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_constraint_holds_against_the_rows(classes):
    x = np.random.default_rng(0).random((900, 2))
    y = np.where(abs(x[:, 0] - 0.6) < 0.25, 1, (x[:, 1] > 0.5) * (classes - 1) // 2 * 2)
    model = train(table(x, y), Settings(increasing={"x0": 1}))
    monotone.check(model)
    line = np.column_stack([np.linspace(0, 1, 200), np.full(200, 0.3)])
    probabilities = reference.predict_proba(model, line)[:, 1]
    assert (np.diff(probabilities) >= -1e-12).all() and probabilities[-1] > probabilities[0] + 0.3


@pytest.mark.parametrize("seed", [0, 1, 4])
def test_a_feature_with_a_price_gives_way_to_its_cheap_twin(seed):
    data = noisy_corner(800, seed, features=2)
    twin = data.x[:, :1] + np.random.default_rng(seed + 1).normal(0, 0.02, (800, 1))
    data = table(np.hstack([data.x, twin]), data.y)
    for prices, read in (([0, 0, 20], (0, 1)), ([20, 0, 0], (1, 2))):
        assert (
            train(replace(data, prices=np.array(prices, float)), Settings()).used_features == read
        )


@pytest.mark.parametrize("limit", [12, 20])
def test_a_budget_is_filled_even_where_rules_only_pay_together(limit):
    x = np.random.default_rng(0).random((1500, 2))
    data = table(x, (x * 4).astype(int) @ [1, 4])

    def size(model):
        return model.condition_count + model.vote_count

    model = train(data, Settings(budget=Budget(size, limit)))
    assert limit / 2 < size(model) <= limit and accuracy(model, data) > 3 / 16


@each_seed(3)
def test_a_boundary_in_a_gap_lies_near_its_middle(seed):
    x = np.random.default_rng(seed).uniform(0, 1, (4000, 2))
    x[:8, 0] += 3
    model = train(table(x, np.arange(4000) < 8), Settings())
    assert reference.predict(model, np.array([[1.4, 0.5], [2.6, 0.5]])).tolist() == [0, 1]


def test_rules_that_outdo_their_teacher_leave_it():
    def rows(seed):
        rng = np.random.default_rng(seed)
        inlet, rise = rng.uniform(10, 60, 3000), rng.normal(4, 2, 3000)
        return table(np.column_stack([inlet, inlet + rise]), rise > 6)

    test = rows(1)
    assert reference.predict(train(rows(0), Settings()), test.x[test.y == 1]).mean() > 0.8


def test_the_seed_does_not_change_the_story():
    data = rare_failures(np.random.default_rng(0))
    assert train(data, Settings(seed=1)).rules == train(data, Settings(seed=2)).rules


def test_a_poor_fit_is_said_aloud(monkeypatch):
    noise = np.random.default_rng(0).random((300, 2))
    with pytest.warns(FuzzcWarning, match="never predicts 1 .*--class-weight balanced"):
        train(table(noise, np.arange(300) % 20 == 0), Settings())
    with pytest.warns(FuzzcWarning) as caught:
        train(decades(np.random.default_rng(0)), Settings(max_rules=1))
    assert "limit of 1 rule cost accuracy; --max-rules" in str(caught[0].message)
    assert "a higher --max-rules" in str(caught[1].message)
    monkeypatch.setattr(refine, "_MOST_ROWS", 700)
    with pytest.warns(FuzzcWarning, match="sample of 700 rows.*--max-rows"):
        train(hundreds_of_sites_with_noise(), Settings())


def hundreds_of_sites_with_noise():
    rng = np.random.default_rng(0)
    site, good = rng.integers(120, size=5000), rng.random(120) < 0.5
    features = (Feature("site", categories=(*map(str, range(120)),)), Feature("noise"))
    return replace(table(np.column_stack([site, rng.random(5000)]), good[site]), features=features)


@pytest.mark.parametrize("refine", [True, False])
def test_limits_on_size_hold(refine):
    data = example("wine")
    model = train(data, Settings(refine=refine, max_rules=3, max_conditions=2, depth=2))
    assert model.rule_count == 3 and max(len(rule.conditions) for rule in model.rules) <= 2
    assert accuracy(model, data) > 0.88


def test_breakpoints_are_rounded_even_under_a_rule_that_barely_has_lift():
    table = pd.read_csv(EXAMPLE_DATA / "ai4i2020.csv").iloc[:, 2:]
    model = train(dataset(table[table.index % 4 != 0]), Settings())
    terms = [term for f in model.features if f.categories is None for term in f.terms]
    corners = np.float32([corner for term in terms for corner in term.lower])
    assert terms and [np.float32(f"{corner:.5g}") for corner in corners] == corners.tolist()
