"""The lowered program and its passes, simulated and held to the reference."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fuzzc.compiler import fixed_point, simulation
from fuzzc.compiler.dump import dump
from fuzzc.compiler.lowering import lower
from fuzzc.compiler.nesting import nest_checks
from fuzzc.compiler.passes import PASSES, make_plan
from fuzzc.compiler.program import Check, Constant
from fuzzc.compiler.quantising import quantise
from fuzzc.model import reference
from fuzzc.model.scales import MISSING_CODE
from fuzzc.model.types import Feature, Interval, Scale, Vote
from fuzzc.verification.c import integer
from tests.compiler.support import (
    FORMAT_2,
    INF,
    RAMPS,
    category,
    linear_model,
    model_of,
    number,
    rule,
    term,
    with_exponents,
)
from tests.randomised import scaled
from tests.support import PUMP, random_model, random_rows

EVERY_CODE = np.arange(-(2**15), 2**15).astype(np.int16)[:, None]
both_precisions = pytest.mark.parametrize("compact", [False, True], ids=["integer", "compact"])


def lowered(model):
    return lower(make_plan(model))


def integer_error(model, program, codes):
    exact = reference.scores(model, integer.dequantize(program.fixed.scales, codes))
    return np.abs(simulation.run(program, codes)[0] / program.fixed.score_scale - exact).max()


@settings(max_examples=scaled(20))
@given(st.integers(0, 2**32))
def test_every_prefix_of_the_passes_keeps_the_scores(seed):
    model = random_model(seed) if seed else FORMAT_2
    x = random_rows(model, 50)
    for count in range(len(PASSES) + 1):
        sums, _ = simulation.run(lower(make_plan(model, PASSES[:count])), x)
        np.testing.assert_allclose(sums, reference.scores(model, x), rtol=1e-9, atol=1e-29)


def test_is_missing_and_its_opposite_are_constants():
    constants = [t for t in lowered(FORMAT_2).terms if isinstance(t, Constant)]
    assert {(each.degree, each.missing) for each in constants} == {(0, 1), (1, 0)}


@settings(max_examples=scaled(20))
@given(st.integers(0, 2**32))
def test_nesting_keeps_each_rule_once_and_each_term_before_its_use(seed):
    program = nest_checks(lowered(linear_model(seed, rules=25) if seed % 2 else random_model(seed)))
    kept = [t for block in program.body.walk() for t in block.terms]
    seen = []

    def visit(block, known, checked):
        assert all((c.term in known) == (c.edge is None) for c in block.checks)
        known, checked = known | set(block.terms), checked | {c.term for c in block.checks}
        for index in block.rules:
            own = program.rules[index]
            assert checked <= set(own.factors)
            assert {*own.factors, *own.lower_factors} & set(kept) <= known
            seen.append(index)
        for inner in block.blocks:
            visit(inner, known, checked)

    visit(program.body, set(), set())
    assert sorted(seen) == list(range(len(program.rules)))
    assert len(kept) == len(set(kept))


def test_rules_that_share_a_check_go_under_it_together():
    rules = [rule({0: each, 1: 1}, each) for each in (0, 1)]
    program = nest_checks(lowered(model_of([number("a", 0, 5), category("b", "xyz")], rules)))
    (shared,) = program.body.blocks
    assert shared.checks == (Check(program.body.terms[0], None),)
    assert dict(program.steps)["add checks"].endswith("can skip 2 of 2 rules")


@both_precisions
@pytest.mark.parametrize("exponent", [1.0, 0.3, 3.0])
def test_the_bound_holds_on_every_code_and_is_close_to_the_error(compact, exponent):
    feature = Feature("a", tuple(RAMPS), range=Interval(-500, 500), scale=Scale(1))
    rules = [rule({0: i}, i, 3.3, 29.9) for i in range(len(RAMPS))]
    model = with_exponents(model_of([feature], rules, range(len(RAMPS))), exponent)
    program = quantise(lowered(model), compact)
    bound = program.fixed.error_bound
    assert bound / 4 < integer_error(model, program, EVERY_CODE) <= bound
    assert bound < (0.15 if compact else 0.01)


@both_precisions
@settings(max_examples=scaled(10))
@given(st.integers(0, 2**32))
def test_the_bound_holds_on_any_model(compact, seed):
    model = with_exponents(random_model(seed, rules=60), 1.0, 0.4) if seed else FORMAT_2
    program = quantise(nest_checks(lowered(model)), compact)
    codes = integer.quantize(model, program.fixed.scales, random_rows(model, 500))
    assert integer_error(model, program, codes) <= program.fixed.error_bound


@both_precisions
def test_a_monotone_model_stays_monotone_to_the_last_bit(compact):
    """Each rising rule votes a little more for the first class than for the second."""
    terms = (term(-900.3, 2000.7, INF, INF), term(-INF, -INF, -20000, 31000.5))
    other = Feature("b", (term(0, 7, INF, INF),), scale=Scale(1))
    rules = [
        replace(rule({0: i % 2, 1: 0}, i % 2, w + 0.001), also=(Vote(1 - i % 2, Interval(w, w)),))
        for i, w in enumerate(np.linspace(0.3, 3, 70).tolist())
    ]
    program = quantise(
        lowered(model_of([Feature("a", terms, scale=Scale(1)), other], rules)), compact
    )
    codes = EVERY_CODE[EVERY_CODE[:, 0] != MISSING_CODE]
    totals = simulation.run(program, np.hstack([codes, np.full_like(codes, 3)]))[0].sum(axis=2)
    steps = np.diff(totals[:, 0] - totals[:, 1])
    assert steps.min() == 0 < steps.max()


def test_the_integer_exponential_never_turns_back():
    y = np.arange(23 << 16)
    assert np.diff(fixed_point.exp2(y)).max() <= 0
    np.testing.assert_allclose(fixed_point.exp2(y) / 2**21, 2 ** (-y / 2**16), atol=1.2e-4)


def test_the_dump_shows_every_pass_term_check_and_weight():
    text = dump(quantise(nest_checks(lowered(PUMP))))
    assert all(
        f"; {name}: " in text for name in ("fold exponents", "drop do-not-care", "add checks")
    )
    assert "rising(x0, 3, 6) ^ 2, 0 if missing" in text
    assert "score += {'worn': [0.8 0.9]} * [t" in text
    assert "x0 >= 3" in text
    assert "fixed: codes" in text
