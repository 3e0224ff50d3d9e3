from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fuzzc.compiler import passes
from fuzzc.compiler.passes import PASSES, make_plan
from fuzzc.compiler.plan import Check, dump, literal_plan
from fuzzc.model import reference
from fuzzc.model.types import Feature
from tests.compiler.support import INF, category, model_of, number, rule, term
from tests.support import PUMP, random_model, random_rows

MODEL = model_of(
    [number("a", 0, 5, lambda1=2.0, lambda2=2.0), number("idle", 0, 5), category("c", "xyz")],
    [rule({0: 0, 2: 1}, 0), rule({0: 0}, 1), rule({}, 1)],
)


def votes(plan, x):
    """What a plan says, read literally."""
    result = np.zeros((len(x), len(plan.rules), 2))
    columns = {f: reference.readings(plan.model.features[f], x[:, f]) for f in plan.features}
    for index, planned in enumerate(plan.rules):
        vote = np.tile(planned.weight, (len(x), 1))
        for membership in (plan.memberships[i] for i in planned.factors):
            feature = plan.model.features[membership.feature]
            feature = replace(feature, lambda1=1.0, lambda2=membership.exponent)
            if membership.term:
                vote *= reference.degrees(feature, membership.term, columns[membership.feature]).T
        for check in (plan.checks[i] for i in planned.checks):
            values = columns[check.feature]
            passing = (values >= check.lowest) & (values <= check.highest)
            if check.categories is not None:
                passing = np.isin(values, check.categories)
            vote[~passing & ~np.isnan(values)] = 0
        result[:, index] = vote
    return result


@given(st.integers(0, 2**32))
def test_every_prefix_of_the_passes_keeps_the_votes(seed):
    model = random_model(seed)
    x = random_rows(model, 50)
    for count in range(len(PASSES) + 1):
        with np.errstate(under="ignore"):
            given = votes(make_plan(model, PASSES[:count]), x)
        np.testing.assert_allclose(given, reference.firing(model, x), rtol=1e-9, atol=1e-30)


def test_the_literal_plan_takes_two_powers_of_every_feature():
    plan = literal_plan(MODEL)
    assert [len(each.factors) for each in plan.rules] == [3, 3, 0]
    assert {len(membership.exponents) for membership in plan.memberships} == {2}


def test_folding_leaves_one_exponent_or_none():
    plan = passes.fold_exponents(literal_plan(PUMP))
    assert {(m.feature, m.exponents) for m in plan.memberships} == {(0, (2.0,)), (1, ())}
    assert plan.steps[-1].effect == "removed 6 of 8 powers"


def test_do_not_care_factors_go():
    plan = passes.drop_do_not_care(literal_plan(MODEL))
    assert [len(each.factors) for each in plan.rules] == [2, 1, 0]
    assert plan.steps[-1].effect == "removed 3 of 6 factors"


def test_unused_terms_and_features_go():
    plan = passes.drop_unused(passes.drop_do_not_care(literal_plan(MODEL)))
    assert (plan.features, len(plan.memberships)) == ((0, 2), 3)
    assert plan.steps[-1].effect == "removed 6 of 9 terms and 1 of 3 features"


def test_equal_terms_are_shared_unless_their_missing_degrees_differ():
    shapes = [term(0, 1, 2, 3, name=n, missing=m) for n, m in (("p", 0), ("q", 0), ("r", 1))]
    plan = make_plan(model_of([Feature("a", tuple(shapes))]))
    assert [each.factors for each in plan.rules] == [(0,), (0,), (1,)]


def test_the_most_selective_factor_comes_first():
    wide, narrow = (term(foot, 5, INF, INF, missing=0) for foot in (1, 4))
    features = [replace(number(n, 0, 5), terms=(t,)) for n, t in (("a", wide), ("b", narrow))]
    plan = make_plan(model_of(features, [rule({0: 0, 1: 0}, 0)]))
    assert [plan.memberships[i].feature for i in plan.rules[0].factors] == [1, 0]


@pytest.mark.parametrize(
    ("corners", "ends"),
    [
        ((1, 2, 3, 4), (1 + 2**-23, 4 - 2**-22)),
        ((2, 2, 3, 3), (2, 3)),
        ((-INF, -INF, 3, 3), (-INF, 3)),
        ((-INF, -INF, INF, INF), None),
    ],
)
def test_a_check_is_exactly_the_upper_support(corners, ends):
    plan = make_plan(model_of([Feature("a", (term(*corners),))]))
    assert plan.checks == ((Check(0, *ends),) if ends else ())


def test_rules_share_a_check():
    plan = make_plan(MODEL)
    assert len(plan.checks) == 2
    assert set(plan.rules[1].checks) < set(plan.rules[0].checks)


def test_the_dump_shows_every_pass_and_item():
    lines = dump(make_plan(PUMP)).splitlines()
    assert sum(line.startswith(";") for line in lines) == len(PASSES)
    assert "score 'worn' += [0.8 to 0.9] * m0 * m1 if c0 and c1" in lines
    assert "c1 = x1 in [1, 2]" in lines
