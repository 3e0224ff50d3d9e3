from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from fuzzc.model import reference
from fuzzc.model.reference import Status
from fuzzc.model.types import (
    EVERYWHERE,
    Condition,
    Feature,
    Interval,
    Model,
    NumericTerm,
    Rule,
    Trapezoid,
)
from fuzzc.verification.ceiling import Ceiling
from fuzzc.verification.compare import VerificationError, compare
from fuzzc.verification.rows import random_rows, verification_rows
from fuzzc.verification.tolerance import score_tolerance
from tests.randomised import each_seed
from tests.support import PUMP, random_model
from tests.verification.support import mutants, reference_runner, with_rule


def caught(model, mutant, x, *quantities):
    try:
        compare(model, reference_runner(mutant, *quantities), x)
    except VerificationError:
        return True
    return False


def test_rows_hold_every_breakpoint_and_its_neighbours():
    readings = set(verification_rows(PUMP)[:, 0].tolist())
    for point in np.float32([1, 2, 3, 4, 6, 7, 8]):
        assert {*np.nextafter(point, np.float32([0, 9])).tolist(), point} <= readings
    assert {-(2.0**-126), 0, 2.0**-126, np.inf, -np.inf} <= readings
    assert not [value for value in readings if 0 < abs(value) < 2.0**-126]


def test_rows_hold_unknown_categories_missing_values_and_every_status():
    x = verification_rows(PUMP)
    assert {-1, 0, 1, 1.5, 2, 3, 256} <= set(x[:, 1].tolist())
    assert np.isnan(x).all(axis=1).any()
    assert np.bitwise_or.reduce(reference.status(PUMP, x)) == sum(Status) - Status.UNSURE


def test_a_feature_that_no_rule_reads_is_tried_with_nan_and_infinity():
    x = verification_rows(replace(PUMP, rules=PUMP.rules[1:]))
    others = x[np.isfinite(x[:, 0]), 1]
    assert np.isnan(others).any() and {np.inf, -np.inf} <= set(others.tolist())


def test_rows_are_the_same_on_every_run():
    model = random_model(1)
    assert verification_rows(model).tobytes() == verification_rows(model).tobytes()


def test_rows_are_bounded_for_a_huge_model_and_still_fire_its_rules():
    model = random_model(2, exponents=False, features=4000, rules=600)
    x = verification_rows(model)
    assert x.nbytes < 2**28
    possible = [
        index
        for index, rule in enumerate(model.rules)
        if all(max(model.term(c).upper) != 0 for c in rule.conditions)
    ]
    assert (reference.firing(model, x[:600])[:, possible, 1].max(axis=0) > 0).all()


def test_labels_alone_show_each_change_that_moves_a_border():
    x = verification_rows(PUMP)
    grid = np.stack(np.meshgrid(np.linspace(0, 8, 20_001), [0, 1]), axis=-1).reshape(-1, 2)
    labels = reference.predict(PUMP, grid)
    moving = [m for _, m in mutants(PUMP) if (reference.predict(m, grid) != labels).sum() > 2]
    assert len(moving) > 15
    assert all(caught(PUMP, mutant, x, "label") for mutant in moving)


@each_seed(3)
def test_scores_show_each_change_that_matters(seed):
    """A change matters if a search of many more rows finds it three times past the tolerance."""
    model = random_model(seed, exponents=seed % 3 > 0)
    x, search = verification_rows(model), random_rows(model, 50_000, np.random.default_rng(9))
    scores = reference.scores(model, search)
    allowed = 3 * score_tolerance(model, scores)
    seen = Counter()
    for kind, mutant in mutants(model):
        if caught(model, mutant, x, "scores"):
            seen[kind] += 1
        else:
            errors = np.abs(reference.scores(mutant, search) - scores).max(axis=(1, 2))
            assert (errors <= allowed).all(), kind
    assert set(seen) == {"class", "weight", "exponent", "breakpoint"}


def test_labels_of_compact_code_show_a_small_vote_among_many_large_ones():
    """The twenty large votes are exact where their term holds fully, so they excuse nothing."""
    shape = Trapezoid(0, 1, np.inf, np.inf)
    hum = Feature("hum", (NumericTerm("high", shape, shape),))
    large = [Rule((Condition(0, 0),), then, Interval(8, 8)) for then in (0, 1) * 10]
    small = Rule((Condition(1, 0),), 1, Interval(2, 2)), Rule((), 0, Interval(1, 1))
    always = Feature("load", (NumericTerm("any", EVERYWHERE, EVERYWHERE),))
    model = Model("state", ("ok", "worn"), 0, (always, hum), (*small, *large))
    ceiling, mutant = Ceiling(model, compact=True), with_rule(model, 0, weight=Interval(2.4, 2.4))
    x = verification_rows(model, ceiling)
    assert ceiling.anywhere > 0.3
    compare(model, reference_runner(model, "label"), x, ceiling.anywhere, None, ceiling)
    with pytest.raises(VerificationError, match="in its label"):
        compare(model, reference_runner(mutant, "label"), x, ceiling.anywhere, None, ceiling)
