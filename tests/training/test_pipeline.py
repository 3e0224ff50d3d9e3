import logging
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from fuzzc.errors import FuzzcError
from fuzzc.model import file, reference
from fuzzc.model.types import Feature, Interval, Scale
from fuzzc.training.pipeline import train
from fuzzc.training.rows import distinct_rows, sample
from fuzzc.training.settings import Settings
from tests.training.support import accuracy, example, noisy_corner, table, with_holes

BOTH = pytest.mark.parametrize(
    "settings", [Settings(), Settings(refine=False, evaluations=2000)], ids=["refined", "papers"]
)


@BOTH
def test_neither_threads_nor_row_order_change_a_byte(settings):
    data = with_holes(noisy_corner(6000, features=8), 0.05)
    shuffled = data.take(np.random.default_rng(0).permutation(len(data.y)))
    one = file.dumps(train(data, replace(settings, threads=1)))
    assert one == file.dumps(train(shuffled, replace(settings, threads=3)))


@BOTH
def test_whole_weights_are_repeats_and_other_weights_have_no_unit(settings):
    data = example("haberman")
    counts = np.random.default_rng(0).integers(4, size=len(data.y))
    repeated = train(data.take(np.repeat(np.arange(len(counts)), counts)), settings)
    assert train(replace(data, weights=counts.astype(float)), settings) == repeated
    for weight in (1e-6, 1000.0):
        assert train(replace(data, weights=np.full(len(counts), weight)), settings) == train(
            data, settings
        )


@pytest.mark.parametrize("digits", [6, 1], ids=["continuous", "crowded"])
def test_weights_that_are_amounts_buy_no_rules(digits):
    data = noisy_corner(900, features=3, noise=0.2)
    data = replace(data, x=data.x.round(digits))
    amounts = np.random.default_rng(1).lognormal(8, 1.5, 900).round()
    amounts[0] = 1
    assert train(replace(data, weights=amounts), Settings()).rule_count <= 4


def test_what_copies_and_tallies_are_worth():
    def worth(data):
        return pytest.approx(distinct_rows(data).row_weights.sum())

    rows = noisy_corner(200)
    assert worth(rows.take(np.arange(200).repeat(10))) == 200
    assert worth(rows.take(np.r_[np.arange(200), np.zeros(5000, int)])) == 5200
    flags = np.random.default_rng(0).integers(2, size=(3000, 4))
    assert worth(table(flags[:, 1:], flags[:, 0])) == 3000
    cells, counts = np.unique(flags, axis=0, return_counts=True)
    assert worth(table(cells[:, 1:], cells[:, 0], weights=counts.astype(float))) == 3000


def test_whole_numbers_that_fit_int16_are_their_own_codes():
    counts = np.random.default_rng(0).integers(60, size=(200, 1))
    data = table(np.hstack([counts, counts * 1000, counts / 2]), counts[:, 0] > 20)
    own, *others = (feature.scale for feature in train(data, Settings()).features)
    assert own == Scale(1, 0) and Scale(1, 0) not in others


@BOTH
@pytest.mark.parametrize("weights", ["balanced", {1: 50}])
def test_class_weights_bring_out_a_rare_class(settings, weights):
    def rows(seed):
        rng = np.random.default_rng(seed)
        y = rng.random(3000) < 0.02
        return table(rng.normal(size=(3000, 3)) + 1.2 * y[:, None], y)

    def recall(model):
        test = rows(1)
        return reference.predict(model, test.x[test.y == 1]).mean()

    assert recall(train(rows(0), settings)) < 0.5
    assert recall(train(rows(0), replace(settings, class_weight=weights))) > 0.65


RNG = np.random.default_rng(0)
RAMP = np.arange(40.0)[:, None]
ODD_TABLES = {
    "two rows": table([[0], [1]], [0, 1]),
    "a class of one row": table(RAMP, [0] * 20 + [1] * 19 + [2]),
    "a class of none": table(RAMP, [0] * 20 + [2] * 20, classes=4),
    "only constants": table(np.ones((10, 2)), [0] * 4 + [1] * 6),
    "an empty column": table(np.hstack([RAMP, RAMP * np.nan]), RAMP[:, 0] > 20),
    "more features than rows": table(RNG.random((8, 60)), [0, 1] * 4),
    "tiny and huge": table(np.hstack([RAMP * 1e-8, 1e9 + RAMP * 64]), RAMP[:, 0] > 20),
    "the ends of float32": table(np.hstack([RAMP * 1e-42, (RAMP - 20) * 1.6e37]), RAMP[:, 0] > 20),
    "infinities": table([[-np.inf], [0], [1], [np.inf]] * 9, [0, 0, 1, 1] * 9),
    "adjacent floats": table([[1e8], [1e8 + 8]] * 20, [0, 1] * 20),
    "a class a row": table(RAMP, range(40)),
}


@BOTH
@pytest.mark.parametrize("name", ODD_TABLES)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_odd_tables_give_valid_models(settings, name):
    data = ODD_TABLES[name]
    model = train(data, settings)
    assert file.loads(file.dumps(model)) == model
    assert accuracy(model, data) >= data.class_totals.max() / len(data.y)
    assert set(reference.predict(model, data.x)) <= set(data.y)


def test_declared_ranges_and_scales_are_kept_and_others_filled_in():
    declared = Feature("x0", range=Interval(-5, 5), scale=Scale(0.01))
    data = noisy_corner(100, features=2)
    first, second = train(replace(data, features=(declared, data.features[1])), Settings()).features
    assert (first.range, first.scale) == (declared.range, declared.scale)
    assert second.range == (data.x[:, 1].min(), data.x[:, 1].max()) and second.scale.step == 5e-5


def test_a_scale_reaches_the_outliers_that_a_rule_is_about():
    x = np.random.default_rng(0).normal(size=(3000, 1))
    x[:10] += 5000
    step, offset = train(table(x, np.arange(3000) < 10), Settings()).features[0].scale
    assert offset + 32767 * step > x.max()


def test_a_sample_keeps_each_classs_weight_and_the_rare_rows():
    data = distinct_rows(table(np.arange(10_000.0)[:, None], np.arange(10_000) < 12))
    rows = sample(data, 500)
    assert len(rows.y) <= 500 and rows.y.sum() == 12
    np.testing.assert_allclose(rows.class_totals, data.class_totals)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (table([[0], [1]], [1, 1]), {}, "only one class, 1"),
        (table([[0], [1]], [0, 1], weights=np.array([1, -1.0])), {}, "not negative"),
        (table([[0], [1]], [0, 1], weights=np.zeros(2)), {}, "no row to train on"),
        (table([[0], [1]], [0, 1]), {"class_weight": {2: 1}}, "there is no class 2"),
        (table([[0], [1]], [0, 1]), {"labels": 1}, "labels must be a whole number from 2"),
        (table([[0], [1]], [0, 1]), {"coding": "grey"}, "coding must be one of"),
    ],
)
def test_bad_input_is_named(data, options, message):
    with pytest.raises(FuzzcError, match=message):
        train(data, Settings(**options))


def test_sampling_is_announced(caplog):
    with caplog.at_level(logging.INFO, "fuzzc"):
        train(noisy_corner(3000), Settings())
        assert not caplog.text
        for refine in (True, False):
            train(noisy_corner(3000), Settings(refine=refine, max_rows=500, evaluations=100))
    assert caplog.text.count("of the 3,000 distinct rows") == 2


def test_a_kernel_is_announced_once_and_cached_outside_an_unwritable_package(tmp_path):
    (tmp_path / "__pycache__").write_text("a file, so that not even root can write a cache here")
    (tmp_path / "one.py").write_text(
        "import logging\n"
        "from fuzzc.training.kernels import kernel, running_kernels\n"
        "logging.basicConfig(level=logging.INFO)\n"
        "@kernel\ndef one(): return 1\n"
        "with running_kernels(1): one()\n"
    )
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "c"), "NUMBA_CACHE_DIR": ""}
    command = [sys.executable, tmp_path / "one.py"]
    runs = [subprocess.run(command, env=environment, capture_output=True, check=True) for _ in "12"]
    assert [run.stderr.count(b"Compiling") for run in runs] == [1, 0]
