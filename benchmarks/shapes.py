"""Balanced accuracy beside a forest's, on made-up tables in the shapes that device data takes.

A shape is a function from a random generator to (X, y) to train on, and (X, y) to test on.
"""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import balanced_accuracy_score

from benchmarks.cache import load_kernels
from benchmarks.tables import dataset, plain_arguments, print_table, timed
from fuzzc.model import reference
from fuzzc.training.pipeline import train
from fuzzc.training.settings import Settings

Shape = Callable[[np.random.Generator], Any]


def halves(columns: Any, y: Any) -> Any:
    table, half = pd.DataFrame(columns).rename(columns=str), len(y) // 2
    return (table[:half], y[:half]), (table[half:], y[half:])


def drift(rng: np.random.Generator, rows: int, columns: int, rho: float = 0.99) -> Any:
    """Readings that change slowly, as in a log."""
    return lfilter([np.sqrt(1 - rho**2)], [1, -rho], rng.standard_normal((rows, columns)), axis=0)


def decades(rng: np.random.Generator) -> Any:
    """A load that is off, on standby or heating, decades apart."""
    y = rng.integers(0, 3, 1200)
    watts = rng.uniform(np.array([0, 2, 600])[y], np.array([0.2, 5, 2200])[y])
    return halves({"watts": watts, "noise": rng.random(len(y))}, y)


def narrow_band(rng: np.random.Generator) -> Any:
    """A fault in a fiftieth of one reading's range."""
    X = rng.random((6000, 3))
    return halves(X, abs(X[:, 0] - 0.37) < 0.01)


def rare_class(rng: np.random.Generator) -> Any:
    """One row in a thousand is a fault."""
    X, y = rng.standard_normal((20000, 4)), np.arange(20000) % 1000 == 0
    X[y, 1] += 9
    return halves(X, y)


def missing_means_fault(rng: np.random.Generator) -> Any:
    """A sensor that gives no reading when there is a fault."""
    X, y = rng.standard_normal((4000, 3)), rng.random(4000) < 0.3
    X[y, 0] = np.nan
    return halves(X, y)


def many_categories(rng: np.random.Generator) -> Any:
    """Three hundred sites, each good or bad."""
    site, good = rng.integers(0, 300, 24000), rng.random(300) < 0.5
    return halves({"site": [f"s{s}" for s in site], "noise": rng.random(len(site))}, good[site])


def alarm_log(rng: np.random.Generator) -> Any:
    """A log whose alarm follows from four limits."""
    X = drift(rng, 20000, 6)
    a, b, c, d, e, f = X.T
    return halves(X, (a > 1.2) & (b > 0) | (c < -1.5) | (d > 1.7) | (e > 0.8) & (f < -0.8))


def checkerboard_log(rng: np.random.Generator) -> Any:
    """A log whose class alternates along two readings."""
    X = drift(rng, 20000, 2)
    return halves(X, np.digitize(X, [-0.43, 0.43]).sum(axis=1) % 2)


def sorted_by_a_column(rng: np.random.Generator) -> Any:
    """Independent rows that look like a log because they are sorted."""
    z = rng.random(10000)
    X = z[:, None] + 0.02 * rng.standard_normal((10000, 2))
    order = np.r_[np.argsort(X[:5000, 0]), 5000:10000]
    return halves(X[order], (z[order] * 8).astype(int) % 2)


def many_bands(rng: np.random.Generator) -> Any:
    """Three classes that take turns in narrow bands of two readings."""
    air = rng.choice(rng.uniform(-25, 40, 400).round(2), 60000)
    probe, humidity = air + rng.normal(0, 0.3, len(air)), rng.uniform(30, 70, len(air)).round()
    y = (air // 2.5 + humidity // 10).astype(int) % 3
    return halves({"air": air, "probe": probe.round(2), "humidity": humidity}, y)


def wrapped_angle(rng: np.random.Generator) -> Any:
    """Four headings, of which north lies on both sides of 0."""
    degrees = rng.uniform(0, 360, 4000)
    return halves({"heading": degrees, "speed": rng.random(4000)}, (degrees + 45) // 90 % 4)


def sentinel_and_rail(rng: np.random.Generator) -> Any:
    """A converter that sticks at either rail, with healthy readings right beside them."""
    counts = rng.normal(2048, 1100, 6000).round().clip(0, 4095)
    return halves({"adc": counts, "noise": rng.random(6000)}, np.isin(counts, [0, 4095]))


def limit_by_mode(rng: np.random.Generator) -> Any:
    """Each of eight modes has its own limit on the current."""
    mode, amps = rng.integers(8, size=8000), rng.uniform(0, 20, 8000)
    return halves({"mode": [f"m{m}" for m in mode], "amps": amps}, amps > 3 + 2 * mode)


def small_difference(rng: np.random.Generator) -> Any:
    """Two temperatures that swing together, and a fault when they part."""
    inlet, rise = rng.uniform(10, 60, 6000), rng.normal(4, 2, 6000)
    return halves({"inlet": inlet, "outlet": inlet + rise}, rise > 6)


def ring_among_noise(rng: np.random.Generator) -> Any:
    """A magnitude within limits, among thirty idle channels."""
    x = rng.standard_normal((8000, 32))
    return halves(x, abs(np.hypot(x[:, 0], x[:, 1]) - 1.2) < 0.4)


SHAPES = (
    decades,
    narrow_band,
    rare_class,
    missing_means_fault,
    many_categories,
    alarm_log,
    checkerboard_log,
    sorted_by_a_column,
    many_bands,
    wrapped_angle,
    sentinel_and_rail,
    limit_by_mode,
    small_difference,
    ring_among_noise,
)


def measure(shape: Shape, seed: int) -> list[float]:
    (X, y), (new_X, new_y) = shape(np.random.default_rng(seed))
    both = dataset(pd.concat([X.assign(label=y), new_X.assign(label=new_y)]))
    first = np.arange(len(both.y)) < len(y)
    rows, test = both.take(first), both.take(~first)
    model, seconds = timed(lambda: train(rows, Settings()))
    # The forest takes a category as its code; one column for each of hundreds would slow it.
    forest = RandomForestClassifier(100, random_state=0, n_jobs=-1)
    forest_seconds = timed(lambda: forest.fit(rows.x, rows.y))[1]
    labels = reference.predict(model, test.x), forest.predict(test.x)
    ours, theirs = (100 * balanced_accuracy_score(test.y, each) for each in labels)
    return [ours, theirs, theirs - ours, model.rule_count, seconds, forest_seconds]


def main() -> None:
    parser = plain_arguments(__doc__)
    parser.add_argument("--only", nargs="+", metavar="SHAPE", help="just these shapes")
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    load_kernels()

    def row(shape: Shape) -> list[Any]:
        found = np.array([measure(shape, seed) for seed in range(options.seeds)])
        means = found.mean(axis=0).tolist()
        return [shape.__name__, *means[:2], float(found[:, 2].max()), *means[3:]]

    header = ["Shape", "fuzzc", "Forest", "Worst gap", "Rules", "Fit, s", "Forest's fit, s"]
    shapes = [each for each in SHAPES if not options.only or each.__name__ in options.only]
    print_table(header, map(row, shapes))


if __name__ == "__main__":
    main()
