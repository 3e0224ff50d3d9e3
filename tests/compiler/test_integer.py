import re
from dataclasses import replace

import numpy as np
import pytest

from fuzzc.compiler import c
from fuzzc.compiler.passes import make_plan
from fuzzc.errors import FuzzcError
from fuzzc.model import reference
from fuzzc.model.scales import scale_for
from fuzzc.model.types import Feature, Interval, Scale
from fuzzc.verification.c.compiled import CompiledModel
from fuzzc.verification.c.integer import dequantize
from tests.compiler.support import (
    INF,
    as_tables,
    loaded,
    model_of,
    number,
    rule,
    term,
    verified,
    with_exponents,
    written,
)
from tests.support import PUMP, needs_tools, random_rows

pytestmark = needs_tools("gcc")

EVERY_CODE = np.arange(-(2**15), 2**15).astype(np.int16)
RAMPS = [
    term(10.2, 10.7, INF, INF),  # between two codes
    term(9.5, 12.5, 12.5, 15),  # a few codes wide, with its peak between two
    term(10.2, 10.4, 10.6, 10.8),  # on no code
    term(-40000, 40000, INF, INF),  # wider than int16
    term(-INF, -INF, -32767, 32767),
    term(-300, -200, -100, -50),
    term(5e4, 6e4, INF, INF),  # past the last code
    term(-INF, -INF, 5e4, 6e4),
]


def format_of(model):
    return c.generate(make_plan(model), c.Options(integer=True)).integer


@pytest.mark.parametrize(
    "form",
    [lambda m: m, as_tables, lambda m: with_exponents(m, 0.3), lambda m: with_exponents(m, 3.0)],
    ids=["inline", "tables", "root", "cube"],
)
def test_the_bound_holds_on_every_code_and_is_close_to_the_error(tmp_path, form):
    feature = Feature("a", tuple(RAMPS), range=Interval(-500, 500), scale=Scale(1))
    rules = [rule({0: i}, i, 3.3, 29.9) for i in range(len(RAMPS))]
    model = form(model_of([feature], rules, range(len(RAMPS))))
    codes = np.repeat(EVERY_CODE[:, None], len(model.features), axis=1)
    stated, compiled = format_of(model), loaded(model, tmp_path, integer=True)
    exact = reference.scores(model, dequantize(stated.scales, codes))
    scores = compiled.scores(codes)
    assert stated.error_bound / 4 < np.abs(scores - exact).max() <= stated.error_bound < 0.01
    np.testing.assert_array_equal(compiled.predict(codes), reference.labels(model, scores))


def test_the_largest_sums_do_not_overflow(tmp_path):
    model = model_of([number("a", 0, 5)], [rule({0: 0}, 1, 1e6)] * 3000)
    flags = "-fsanitize=undefined -fsanitize-undefined-trap-on-error"
    scores = CompiledModel(written(model, tmp_path, True), cflags=flags).scores([[5.0]])
    assert np.abs(scores[0, 1] - 3e9).max() <= format_of(model).error_bound < 3e6


def test_each_feature_has_its_own_scale(tmp_path):
    model = model_of(
        [number("small", 0, 0.01), number("large", 0, 1e6), number("far", 1e5, 100010)]
    )
    x = random_rows(model, 20_000)
    same = loaded(model, tmp_path, integer=True).predict(x) == reference.predict(model, x)
    assert same.mean() >= 0.9995


def test_quantize_saturates_and_never_onto_the_missing_code(tmp_path):
    model = model_of([number("a", 0, 5, scale=Scale(0.01, 2.0))])
    x = [[2.5], [2.504], [2.506], [-1e9], [-INF], [INF], [3e38], [-325.68], [np.nan]]
    codes = loaded(model, tmp_path, integer=True).quantize(x)[:, 0].tolist()
    assert codes == [50, 50, 51, -32767, -32767, 32767, 32767, -32767, -32768]


def test_a_scale_is_declared_or_comes_from_the_range_or_the_breakpoints(tmp_path):
    ranged = number("ranged", 0, 5)
    features = [replace(ranged, name="declared", scale=Scale(0.25, -3)), ranged]
    features += [Feature("bare", (term(0, 100, 200, 500),)), Feature("blank")]
    model = model_of(features)
    derived = scale_for(Interval(0, 5)), scale_for(Interval(0, 500))
    assert format_of(model).scales == (Scale(0.25, -3), *derived, Scale(1))
    assert verified(model, tmp_path, integer=True).error_bound == format_of(model).error_bound
    header = (tmp_path / "m.h").read_text()
    assert re.search(r"M_STEP_DECLARED 0.25\n#define M_OFFSET_DECLARED \(-3.0\)", header)


def test_an_exponent_that_needs_more_precision_is_refused_by_name():
    with pytest.raises(FuzzcError, match=r"limit of 1%.*'vibration' has the exponent 9000"):
        format_of(with_exponents(PUMP, 9000.0))


def test_a_scale_that_float32_cannot_hold_is_refused():
    with pytest.raises(FuzzcError, match="feature 'a': float32 cannot code"):
        format_of(model_of([number("a", 0, 5, scale=Scale(1e-60))]))
