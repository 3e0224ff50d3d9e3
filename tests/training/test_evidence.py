from itertools import product

import numpy as np
from scipy.signal import lfilter

from fuzzc.data.training import read_training
from fuzzc.training.evidence import independent_share
from fuzzc.training.pipeline import train
from fuzzc.training.settings import Settings
from tests.support import SHARED, needs_shared
from tests.training.support import accuracy, noisy_corner, table, with_holes


def drifting(seed, rows=4000):
    """The first reading decides, but for a slow disturbance that no column shows."""
    noise = np.random.default_rng(seed).normal(size=(rows, 6))
    slow = lfilter([0.1], [1, -0.995], noise, axis=0)
    return table(slow[:, 1:], slow[:, 1] + 0.5 * slow[:, 0] > 0)


def test_only_a_log_is_discounted():
    log, independent = drifting(0), noisy_corner(4000)
    assert independent_share(log) < 0.05 and independent_share(with_holes(log)) < 0.05
    grid = np.array([*product(range(60), repeat=2)])
    others = [
        independent,
        independent.take(np.argsort(independent.y)),
        independent.take(np.argsort(independent.x[:, 0])),
        independent.take(np.arange(200).repeat(30)),
        log.take(np.random.default_rng(0).permutation(4000)),
        table(grid, grid[:, 0] > grid[:, 1]),
    ]
    assert [independent_share(data) for data in others] == [1] * len(others)


def test_a_log_gets_fewer_rules_that_do_better_on_other_days():
    wary, trusting = (train(drifting(0), Settings(independent_rows=s)) for s in (False, True))
    later = drifting(1, 100_000)
    assert wary.rule_count * 3 < trusting.rule_count
    assert accuracy(wary, later) > accuracy(trusting, later) + 0.02


def test_a_rare_fault_in_a_log_is_still_learned():
    log = drifting(0, 20_000)
    fault = np.arange(20_000) % 5000 < 25
    data = table(log.x + 8 * np.outer(fault, [0, 1, 0, 0, 0]), fault)
    assert independent_share(data) < 1 and accuracy(train(data, Settings()), data) == 1


@needs_shared
def test_occupancy_holds_up_on_later_days():
    names = ("datatraining", "datatest", "datatest2")
    rows, *tests = (read_training(SHARED / "data/occupancy" / f"{n}.txt").data for n in names)
    model = train(rows, Settings())
    assert min(accuracy(model, test) for test in tests) >= 0.97
