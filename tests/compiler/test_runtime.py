"""The hand-written C, without any generated code."""

import ctypes

import numpy as np
import pytest

from fuzzc.compiler import fixed_point
from fuzzc.compiler.c import linking
from fuzzc.compiler.c.rendering import runtime
from tests.compiler.support import WARNINGS, run
from tests.support import needs_tools

pytestmark = needs_tools("gcc")
RNG = np.random.default_rng(0)
TYPES = {"float32": "float", "uint32": "uint32_t", "int16": "int16_t"}


@pytest.fixture
def mapped(tmp_path):
    """Evaluates a C expression of `a` and `b` over two arrays."""

    def evaluate(integer, expression, result, a, b=None):
        b = a if b is None else b
        out = np.empty(len(a), result)
        kinds = [TYPES[array.dtype.name] for array in (a, b, out)]
        function = f"""void map_rows(const {kinds[0]} *as, const {kinds[1]} *bs, {kinds[2]} *out) {{
            for (size_t i = 0; i < {len(a)}; i++) {{
                const {kinds[0]} a = as[i]; const {kinds[1]} b = bs[i]; (void)b;
                out[i] = ({kinds[2]})({expression});
            }}
        }}"""
        source = "".join(f"#include <std{name}.h>\n" for name in ("bool", "def", "int"))
        source += linking.link({**runtime(integer), **linking.definitions(function)}, ["map_rows"])
        library = tmp_path / f"{len(list(tmp_path.iterdir()))}.so"
        (tmp_path / "map.c").write_text(source)
        options = ["-std=c99", "-O2", "-shared", "-fPIC", *WARNINGS.split()]
        run("gcc", *options, tmp_path / "map.c", "-o", library)
        ctypes.CDLL(str(library)).map_rows(*(ctypes.c_void_p(v.ctypes.data) for v in (a, b, out)))
        return out

    return evaluate


def test_a_float_power_is_within_a_few_roundings_of_its_logarithm(mapped):
    heights = (2 ** -(10 ** RNG.uniform(-7, 1.99, 100_000))).astype("f4")
    exponents = (10 ** RNG.uniform(-4, 4, len(heights))).astype("f4")
    given = mapped(False, "fz_power(a, b)", "f4", heights, exponents)
    logarithm = exponents * np.log(heights.astype(float))
    kept = logarithm > -80
    error = np.abs(given[kept] / np.exp(logarithm[kept]) - 1) / 2**-24
    assert (error <= 4 - 5 * logarithm[kept]).all()
    assert given.max() <= 1
    assert not given[logarithm < -88].any()


def test_a_fixed_power_is_the_one_that_the_error_bound_is_measured_on(mapped):
    heights = (2 ** RNG.uniform(0, 31, 100_000)).astype("u4")
    for exponent in (1e-4, 0.37, 1e4):
        units = np.full(len(heights), round(exponent * 2**16), "u4")
        given = mapped(True, "fz_power(a, b)", "u4", heights, units)
        simulated = (
            fixed_point.exp2(fixed_point.log2(heights.astype(np.int64)) * int(units[0]) >> 16) >> 6
        )
        np.testing.assert_array_equal(given, simulated)
        if exponent < 1:
            np.testing.assert_allclose(given / 2**15, (heights / 2**31) ** exponent, atol=2e-4)


def test_long_division_rounds_to_the_nearest(mapped):
    totals = RNG.integers(1, 2**31, 10_000)
    parts = np.where(totals % 9, RNG.integers(0, totals), totals)
    arrays = parts.astype("u4"), totals.astype("u4")
    given = mapped(True, "fz_divide_q15(a, b)", "u4", *arrays)
    assert np.abs(given - parts / totals * 2**15).max() <= 0.5


def test_only_whole_codes_in_range_are_categories(mapped):
    x = np.float32([0, -0.0, 1, 2, 3, -1, 1.5, 1e-40, np.nan, -np.nan, np.inf, 2**32])
    given = mapped(False, "fz_category(&a)", "u4", x)
    assert np.minimum(given, 3).tolist() == [0, 0, 1, 2] + [3] * 8


def test_a_float_check_never_stops_a_reading_in_range_or_a_missing_one(mapped):
    values = np.float32([0, 1e-30, 1e-9, 1, 1 + 2**-23, 3e18, 1e19, 1e37, 3.4e38])
    values = np.concatenate([values, -values[1:]])
    nans = np.uint32([0x7F800001, 0x7FFFFFFF, 0xFF800001, 0xFFC00000]).view("f4")
    readings = np.concatenate([values, nans, np.float32([np.inf, -np.inf, -0.0])])
    x, bound = (grid.ravel() for grid in np.meshgrid(readings, values))
    with np.errstate(invalid="ignore"):
        below, above, present = x < bound, x > bound, ~np.isnan(x)
    for test, wanted in (("fz_below", below), ("fz_above", above)):
        given = mapped(False, f"{test}(&a, b)", "u4", x, bound)
        np.testing.assert_array_equal(given[present], wanted[present])
    assert mapped(False, "fz_may_exceed(&a, b)", "u4", x, bound)[above | ~present].all()
    assert mapped(False, "fz_may_stay_under(&a, b)", "u4", x, bound)[below | ~present].all()
