from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax

from fuzzc.model import reference
from fuzzc.model.types import Feature
from fuzzc.training.pipeline import train
from fuzzc.training.refinement.objective import Draft, Objective
from fuzzc.training.refinement.proposals import estimate, extensions, residuals
from fuzzc.training.refinement.translation import stated
from fuzzc.training.refinement.vocabulary import Vocabulary
from fuzzc.training.rows import distinct_rows
from fuzzc.training.settings import Settings
from tests.training.support import accuracy, example, noisy_corner, table, with_holes

RIDGE = 0.05


def grown(data, rules):
    """An objective, and its fit with each class's best two-condition rules."""
    objective = Objective(data, Vocabulary(data, 7, 100), RIDGE, 1.0)
    objective.aim_at(np.eye(len(data.classes))[data.y].T)
    fit, prices = objective.fit([], np.zeros(len(data.classes))), objective.condition_prices([])
    for step in range(rules):
        left = residuals(objective, fit, step % len(data.classes))
        first = extensions(objective, (), left, prices, 1, 0)[0][1]
        best = extensions(objective, first.terms, left, prices, 1, 0)[0][1]
        drafts = [*fit.rules, Draft(best.then, best.terms)]
        fit = objective.fit(drafts, np.append(fit.votes.weights, 0))
    return objective, fit


def test_newton_finds_the_optimum_that_scipy_does():
    data = distinct_rows(example("wine"))
    objective, fit = grown(data, 4)
    columns = objective.rows.columns[objective.slots(fit.rules), : len(data.y)].astype(float)

    def loss(weights):
        logits = np.eye(3)[fit.votes.then].T @ (weights[:, None] * columns)
        likelihood = log_softmax(logits, axis=0)[data.y, np.arange(len(data.y))].sum()
        return RIDGE * (weights[3:] ** 2).sum() - likelihood

    best = minimize(loss, np.zeros(len(columns)))
    assert fit.cost - objective.price(fit.rules) == pytest.approx(best.fun, abs=0.1)


def test_the_scan_and_the_estimate_agree_with_plain_sums():
    data = distinct_rows(with_holes(example("crx")))
    objective, fit = grown(data, 0)
    left, free = residuals(objective, fit, 0), np.zeros_like(objective.condition_prices([]))
    prefix = extensions(objective, (), left, free, 1, 0)[0][1].terms
    gains, candidates = zip(*extensions(objective, prefix, left, free, 14, 2), strict=True)
    columns = objective.rows.columns[objective.vocabulary.slots(c.terms for c in candidates)]
    centred = columns - (columns @ left.stiffness / left.stiffness.sum())[:, None]
    curvature = centred**2 @ left.stiffness + 2 * RIDGE
    np.testing.assert_allclose(gains, (columns @ left.pulls) ** 2 / curvature / 2, rtol=1e-3)
    np.testing.assert_allclose(estimate(objective, fit, candidates).curvature, curvature, rtol=1e-3)


def test_missing_cells_and_categories_are_trained_on_as_they_are_predicted():
    data = distinct_rows(with_holes(example("crx")))
    objective, fit = grown(data, 6)
    blank = replace(train(data, Settings(max_rules=1)), features=data.features, rules=())
    model, _ = stated(fit, objective.vocabulary, blank, [0, 1])
    chances = fit.votes.chances[:, : len(data.y)].T
    np.testing.assert_allclose(reference.predict_proba(model, data.x), chances, atol=0.01)


def test_finds_a_planted_rule_and_is_calibrated():
    model, test = train(noisy_corner(1500), Settings()), noisy_corner(20_000, seed=1)
    assert model.rule_count <= 6 and {0, 1} <= set(model.used_features)
    best_possible = np.mean((test.x[:, :2].min(axis=1) > 0.4) == test.y)
    assert accuracy(model, test) > best_possible - 0.015
    chances = reference.predict_proba(model, test.x)[:, 1]
    for low in (0, 0.25, 0.5, 0.75):
        rows = (chances >= low) & (chances <= low + 0.25)
        assert test.y[rows].mean() == pytest.approx(chances[rows].mean(), abs=0.07)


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


@pytest.mark.parametrize("name", ["wine", "crx", "haberman"])
def test_names_say_which_way_a_term_points(name):
    for feature in train(example(name), Settings()).features:
        for term in feature.terms if feature.categories is None else ():
            upward = term.name.startswith(
                ("at least", "high", "very high", "not low", "not very l")
            )
            assert upward == (term.lower.d == np.inf), term
            assert term.name.startswith("about") == np.isfinite(term.lower).all(), term


@pytest.mark.parametrize("refine", [True, False])
def test_limits_on_size_hold(refine):
    data = example("wine")
    model = train(data, Settings(refine=refine, max_rules=3, max_conditions=2, depth=2))
    assert model.rule_count == 3 and max(len(rule.conditions) for rule in model.rules) <= 2
    assert accuracy(model, data) > 0.88
