"""What rounding the inputs is judged to cost when there are no rows of data."""

import math

import pytest

from fuzzc.model.types import (
    Condition,
    Feature,
    Interval,
    Model,
    NumericTerm,
    Rule,
    Scale,
    Trapezoid,
)
from fuzzc.verification.c.rounding import LARGEST_LOSS, rounding_cost


def threshold(highest, ramp):
    shape = Trapezoid(*ramp, math.inf, math.inf)
    feature = Feature("x", (NumericTerm("high", shape, shape),), range=Interval(0, highest))
    rules = Rule((Condition(0, 0),), 1, Interval(1, 1)), Rule((), 0, Interval(0.4, 0.4))
    return Model("y", ("a", "b"), 0, (feature,), rules)


@pytest.mark.parametrize(
    ("highest", "ramp", "step", "refused"),
    [
        pytest.param(9, (2.2, 3.4), 1, False, id="a count"),
        pytest.param(9.5, (2.2, 3.4), 1, True, id="fractions coded as a count"),
        pytest.param(100, (50.001, 50.014), 0.005, False, id="a sharp ramp"),
        pytest.param(0.01, (0.003, 0.005), 1, True, id="a whole range in one code"),
        pytest.param(1e9, (5, 10), 5e4, True, id="a ramp crowded out by an outlier"),
    ],
)
def test_only_a_scale_that_loses_likely_readings_is_refused(highest, ramp, step, refused):
    model = threshold(highest, ramp)
    assert (rounding_cost(model, [Scale(step)], None).worst_loss > LARGEST_LOSS) == refused


def test_a_class_that_random_rows_seldom_reach_is_not_refused_for_one_chance_row():
    rounding = rounding_cost(threshold(2000, (2.2, 3.4)), [Scale(0.3)], None)
    rows_of_the_class = rounding.rows * 2.68 / 2000
    assert rounding.changed / rows_of_the_class > LARGEST_LOSS > rounding.worst_loss
