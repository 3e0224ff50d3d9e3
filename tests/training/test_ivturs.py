import logging
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from fuzzc.model import reference
from fuzzc.model.types import Trapezoid
from fuzzc.training.ivturs import learn, mining
from fuzzc.training.ivturs.codings import GALAR, LINEAR, MIXED, PAIR, REDUCED, decode
from fuzzc.training.ivturs.mining import mine
from fuzzc.training.ivturs.partitions import as_term, degrees_of, partition
from fuzzc.training.ivturs.screening import screen
from fuzzc.training.pipeline import train
from fuzzc.training.ranges import with_ranges
from fuzzc.training.rows import distinct_rows
from fuzzc.training.settings import CODINGS, Settings
from tests.training.support import accuracy, example, noisy_corner, table, with_holes

PAPER = Settings(refine=False, minimize=False)


def measured(data):
    data = with_ranges(distinct_rows(data))
    return degrees_of(partition(data, PAPER), data)


def test_five_triangles_with_shoulders_and_half_again_as_wide_an_upper_base():
    data = with_ranges(table([[0.0, 1], [3.5, 2], [8, 3]], [0, 1, 1]))
    labels = partition(data, PAPER)
    terms = {(t.feature, t.name): as_term(t, data.features[t.feature]) for t in labels}
    assert terms[0, "medium"].lower == Trapezoid(2, 4, 4, 6)
    assert terms[0, "medium"].upper == Trapezoid(1, 4, 4, 7)
    assert terms[0, "very high"].upper == Trapezoid(5, 8, np.inf, np.inf)
    assert [name for f, name in terms if f == 1] == ["at most 1", "about 2", "at least 3"]


def test_mining_finds_what_a_search_of_every_conjunction_does():
    degrees = measured(example("haberman"))
    lower, weights = degrees.bounds[0].astype(float), degrees.weights.astype(float)
    own = slice(*degrees.starts[1:3])
    expected, extendable = set(), {()}
    for length in (1, 2, 3):
        for labels in combinations(range(degrees.do_not_care), length):
            parents = {labels[:-1], labels[:-2] + labels[-1:]} if length > 1 else {()}
            if parents <= extendable and len({*degrees.feature_of[list(labels)]}) == length:
                firing = weights * lower[list(labels)].prod(axis=0)
                if firing[own].sum() >= 0.05 * weights[own].sum():
                    confidence = firing[own].sum() / firing.sum()
                    expected |= {labels} if confidence > 0.4 else set()
                    extendable |= {labels} if confidence <= 0.8 else set()
    found, bounded = mine(degrees, 1, PAPER)
    assert {tuple(row[row < degrees.do_not_care]) for row in found.labels} == expected
    assert expected and not bounded


@pytest.mark.parametrize("then", [0, 1])
def test_lazy_screening_chooses_as_the_plain_method_does(then):
    degrees = measured(noisy_corner(200, features=4))
    candidates, _ = mine(degrees, then, PAPER)
    lower, upper = degrees.bounds.astype(float)[:, candidates.labels].prod(axis=2)
    weights, own = degrees.weights.astype(float), slice(*degrees.starts[then : then + 2])
    confidences = np.sort([(f * weights)[:, own].sum(1) / (f @ weights) for f in (lower, upper)], 0)
    covered, chosen = np.zeros(len(weights)), []
    while True:
        votes = lower * confidences[0][:, None] * np.where(covered < 2, weights / (covered + 1), 0)
        votes[chosen] = 0
        inside, everywhere = votes[:, own].sum(axis=1), votes.sum(axis=1) + 1e-300
        if not inside.any():
            break
        quality = inside * (inside / everywhere - weights[own].sum())
        chosen.append(int(np.where(inside > 0, quality, -np.inf).argmax()))
        covered += lower[chosen[-1]] > 0
    rules = screen(degrees, then, candidates, 2)
    # Late in the list, candidates that cover the same last rows tie.
    assert rules.labels[:6].tolist() == candidates.labels[chosen[:6]].tolist()
    assert len(rules.labels) == len(chosen)
    np.testing.assert_allclose(rules.weights[:6], confidences.T[chosen[:6]], atol=1e-5)


@pytest.mark.parametrize("holes", [0, 0.2])
@pytest.mark.parametrize("name", ["wine", "crx"])
def test_evolutions_fitness_is_the_references_accuracy(name, holes, monkeypatch):
    tunings, evolve = [], learn.evolve
    monkeypatch.setattr(learn, "evolve", lambda *a: tunings.append(evolve(*a)) or tunings[0])
    data = with_holes(example(name), holes)
    model = train(data, replace(PAPER, evaluations=1234))
    fired = reference.scores(model, data.x).any(axis=(1, 2))
    right = (fired & (reference.predict(model, data.x) == data.y)).sum()
    assert tunings[0].evaluations == 1234
    assert abs(tunings[0].fitness - right) <= 1


def test_evolution_beats_its_start_with_fewer_rules():
    data = example("haberman")
    start, end = train(data, replace(PAPER, evaluations=0)), train(data, PAPER)
    assert all(f.lambda1 == f.lambda2 == 1 for f in start.features)
    assert accuracy(end, data) > accuracy(start, data) + 0.03
    assert end.rule_count < start.rule_count


@pytest.mark.parametrize(
    ("coding", "genes", "exponents"),
    [
        (PAIR, [0.01, 0.5, 1, 1.5, 1.99], [0.01, 0.5, 1, 2, 100]),
        (REDUCED, [0.01, 1, 1.99], [0.01, 1, 100]),
        (GALAR, [0, 0.25, 0.5, 0.75, 1], [1e-4, 0.25, 1, 4, 1e4]),
        (MIXED, [0, 0.25, 0.5, 0.75, 1], [1e-4, 0.5, 1, 4, 1e4]),
        (LINEAR, [0.01, 0.505, 1, 1.495, 1.99], [1e-4, 0.50005, 1, 5000.5, 1e4]),
    ],
)
def test_codings_follow_the_paper(coding, genes, exponents):
    with np.errstate(divide="ignore"):
        decoded = [decode.py_func(np.float64(gene), coding) for gene in genes]
    np.testing.assert_allclose(decoded, exponents, rtol=1e-9)


@pytest.mark.parametrize("coding", CODINGS[1:])
def test_one_exponent_codings_are_stored_as_lambda2(coding):
    data = example("iris")
    model = train(data, replace(PAPER, coding=coding))
    assert all(f.lambda1 == 1 for f in model.features)
    assert any(f.lambda2 != 1 for f in model.features)
    assert accuracy(model, data) > 0.95


def test_the_papers_settings_take_effect():
    data, quick = example("wine"), replace(PAPER, evaluations=200)
    usual = train(data, quick)
    changes = {"labels": 3, "width": 0, "min_support": 0.3, "confidence": 0.5, "kt": 1}
    for name, value in (changes | {"population": 7, "seed": 1}).items():
        assert train(data, replace(quick, **{name: value})).rules != usual.rules, name
    assert {len(rule.conditions) for rule in train(data, replace(quick, depth=1)).rules} == {1}


def test_a_bounded_search_says_so_and_still_finds_the_signal(caplog, monkeypatch):
    monkeypatch.setattr(mining, "_MOST_JOINS", 2000)
    data = noisy_corner(300, features=60, noise=0)
    with caplog.at_level(logging.INFO, "fuzzc"):
        model = train(data, replace(PAPER, evaluations=2000))
    assert "most promising" in caplog.text
    assert accuracy(model, noisy_corner(1000, 1, features=60, noise=0)) > 0.8


def test_a_long_table_evolves_on_a_sample_unless_its_rows_are_asked_for(caplog, monkeypatch):
    data, quick = noisy_corner(3000, noise=0), replace(PAPER, evaluations=2000)
    whole = train(data, quick)
    monkeypatch.setattr(learn, "_MOST_VOTES", 10_000)
    assert train(data, replace(quick, max_rows=3000)).rules == whole.rules
    with caplog.at_level(logging.INFO, "fuzzc"):
        sampled = train(data, quick)
    assert "--max-rows" in caplog.text
    assert sampled.rules != whole.rules
    new = noisy_corner(3000, 1, noise=0)
    assert accuracy(sampled, new) > accuracy(whole, new) - 0.03
