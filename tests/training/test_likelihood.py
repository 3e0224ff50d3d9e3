"""Refinement's kernels, held to plain NumPy and SciPy."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax

from fuzzc.model import reference
from fuzzc.model.types import Model, Trapezoid
from fuzzc.training.refinement import loss as losses
from fuzzc.training.refinement import optimizer
from fuzzc.training.refinement.breakpoints import with_tuned_breakpoints
from fuzzc.training.refinement.candidates import Candidate, beam_search
from fuzzc.training.refinement.conversion import to_model
from fuzzc.training.refinement.moves import MoveEstimator
from fuzzc.training.refinement.objective import Objective
from fuzzc.training.refinement.scan import Extension, Scanner
from fuzzc.training.refinement.vocabulary import TERM_PRICE, Shape, Vocabulary, axes_of
from fuzzc.training.rows import distinct_rows
from tests.training.support import example, table, with_holes

RIDGE = 0.05


def posed(data):
    data = distinct_rows(data)
    data = data.take(np.argsort(data.y, kind="stable"))
    objective = Objective(data, Vocabulary(data, axes_of(data, 30, map), 0.02, ()), {}, map)
    objective.loss.ridge = RIDGE
    return data, objective, Scanner(objective, 6)


def grown(scanner, rules):
    """A fit with the best few rules of the beam, taken one at a time."""
    objective, fit = scanner.objective, scanner.objective.first_fit()
    for _ in range(rules):
        best = max(
            MoveEstimator(objective, fit).moves(beam_search(scanner, fit, 2)),
            key=lambda m: m.saving,
        )
        fit = objective.fit({**fit.by_rule(), best.new: best.weights})
    return fit


@pytest.mark.parametrize("exact_up_to", [0, np.inf], ids=["block diagonal", "exact"])
def test_a_fit_finds_the_optimum_that_scipy_does(exact_up_to, monkeypatch):
    monkeypatch.setattr(losses, "_EXACT_UP_TO", exact_up_to)
    data, objective, scanner = posed(example("wine"))
    rules = grown(scanner, 3).rules
    columns = objective.vocabulary.activations(rules)[:, : len(data.y)].astype(float)
    state = objective.loss.state(objective.vocabulary.activations(rules))
    votes, problem = objective.problem(rules, np.ones((len(rules), 3)), state)
    start = np.full(len(votes.rule), 0.1).clip(problem.lower, problem.upper)
    found, least = optimizer.minimize(problem, start, 0.01, 60)

    def loss(flat):
        weights = flat.reshape(-1, 3)
        likelihood = log_softmax(weights.T @ columns, axis=0)[data.y, np.arange(len(data.y))].sum()
        return RIDGE * (weights[1:] ** 2).sum() - likelihood

    bounds = [(None, None)] * 3 + [(0, None)] * (3 * len(rules) - 3)
    assert least == pytest.approx(minimize(loss, np.zeros(len(bounds)), bounds=bounds).fun, abs=0.2)
    assert found[votes.rule > 0].min() == pytest.approx(0, abs=1e-9)


def test_the_scan_agrees_with_plain_sums():
    _, objective, scanner = posed(with_holes(example("crx")))
    objective.prices.unit, fit, vocabulary = 0.0, objective.first_fit(), objective.vocabulary
    [[(_, first)]] = scanner.best_terms(fit, [Extension((), np.array([1.0, 0]))], 1)
    prefix = (vocabulary.number(first),)
    [found] = scanner.best_terms(fit, [Extension(prefix, np.array([1.0, 0]))], 14)
    gains, entries = zip(*found, strict=True)
    columns = vocabulary.activations(
        [(*prefix, vocabulary.number(entry)) for entry in entries]
    ).astype(float)
    p = fit.state.probabilities[0]
    curvature = objective.loss.targets.weights * p * (1 - p)
    centred = columns - (columns @ curvature / curvature.sum())[:, None]
    expected = (columns @ fit.state.residuals[0]) ** 2 / (centred**2 @ curvature + 2 * RIDGE) / 2
    assert len(gains) == 14
    np.testing.assert_allclose(gains, expected, rtol=0.03)  # a bin's rows stand at its mean


def test_an_estimate_is_close_to_what_a_small_edit_saves():
    _, objective, _ = posed(example("haberman"))
    vocabulary, inf = objective.vocabulary, np.inf
    rough, better = ((vocabulary.number(Shape(2, Trapezoid(0, b, inf, inf))),) for b in (40, 10))
    old, new = (
        objective.fit({(): np.zeros(2), rule: np.array([0, 1.0])}) for rule in (rough, better)
    )
    [move] = MoveEstimator(objective, old).moves([Candidate(rough, better)])
    assert vocabulary.prices[better[0]] > vocabulary.prices[rough[0]] > TERM_PRICE
    assert move.saving == pytest.approx(old.cost - new.cost, abs=2)


def test_the_gradient_takes_a_ramp_to_the_boundary():
    x = np.random.default_rng(0).random((2000, 1))
    _, objective, _ = posed(table(x, x[:, 0] > 0.62))
    rough = objective.vocabulary.number(Shape(0, Trapezoid(0.25, 0.75, np.inf, np.inf)))
    fit = with_tuned_breakpoints(
        objective, objective.fit({(): np.zeros(2), (rough,): np.array([0, 1.0])}), 40
    )
    a, b, _, _ = objective.vocabulary.entries[fit.rules[1][0]].corners
    assert 0.59 < a < 0.62 < b < 0.65


@pytest.mark.parametrize("name", ["crx", "wine"])
def test_missing_cells_and_categories_are_trained_on_as_they_are_predicted(name):
    data, objective, scanner = posed(with_holes(example(name)))
    fit = grown(scanner, 5)
    blank = Model("y", data.classes, 0, tuple(replace(f, terms=()) for f in data.features), ())
    model, _ = to_model(objective, fit, blank, range(len(data.classes)))
    expected = fit.state.probabilities[:, : len(data.y)].T
    np.testing.assert_allclose(reference.predict_proba(model, data.x), expected, atol=0.015)
