"""Fit the byte counts in fuzzc/compiler/front_end_size.py, which --max-flash relies on.

Random sets of window features are compiled for a Cortex-M0+. An integer linear program then finds
the bytes for each part of the code that overestimate the builds least, and underestimate none.
"""

import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.optimize import linprog

from fuzzc.compiler import c
from fuzzc.compiler.c.stream_table import fits_a_table
from fuzzc.compiler.front_end import FrontEnd, lower_window
from fuzzc.compiler.front_end_size import flash_of, parts_of
from fuzzc.compiler.passes import make_plan
from fuzzc.model import bank
from fuzzc.model.types import (
    Channel,
    Condition,
    Feature,
    Interval,
    Model,
    NumericTerm,
    Rule,
    Trapezoid,
    Window,
)
from fuzzc.model.window_scales import with_scale

BUILDS = 360
FLAGS = "-mcpu=cortex-m0plus -mthumb -Os -ffreestanding -ffunction-sections -fdata-sections"
RARE = [("minimum", 3), ("maximum", 3)]
TIMINGS = [(128, 64)] * 4 + [(64, 64), (100, 50), (128, 32), (100, 33), (32, 1), (1024, 512)]


def random_model(seed: int) -> Model:
    rng = np.random.default_rng(seed)
    names = [sensor + axis for sensor in "awm" for axis in "xyz"][: rng.choice([1, 3, 6, 6, 9])]
    window = bank.with_bank(Window(*rng.choice(TIMINGS).tolist(), tuple(map(Channel, names))))
    if rng.random() < 0.5:  # as many that fit a table as that do not
        plain = (
            m
            for m in window.measures
            if m.band is None and (m.statistic, len(m.channels)) not in RARE
        )
        window = window._replace(measures=tuple(plain))
    odds = np.array([bank.price_of(window, measure) for measure in window.measures])
    odds **= -rng.uniform(0, 2)
    count = min(rng.integers(1, 17), len(odds))
    chosen = [
        window.measures[i] for i in sorted(rng.choice(len(odds), count, False, odds / sum(odds)))
    ]
    every = min(int(rng.choice([1, 2])), window.hop)
    thin = ("mean", "spread", "magnitude", "share", "roughness")
    measures = tuple(m._replace(every=every) if m.statistic in thin else m for m in chosen)
    ramp = Trapezoid(0.0, 1.0, np.inf, np.inf)

    def feature(index: int) -> Feature:
        seen = Interval(float(rng.choice([0] * 9 + [900])), 1000.0)
        plain = Feature(f"f{index}", (NumericTerm("high", ramp, ramp),), range=seen)
        return with_scale(plain, window, measures[index], seen)

    rules = tuple(Rule((Condition(i, 0),), i % 3, Interval(1, 1)) for i in range(count))
    model = Model("class", ("a", "b", "c"), 0, tuple(map(feature, range(count))), rules)
    return replace(model, window=window._replace(measures=measures))


def built_size(model: Model) -> int:
    """That of `reset` and `push`, less that of `predict`."""
    code = c.generate(make_plan(model), c.Options("m", True, compact=True, only=("push",)))
    with tempfile.TemporaryDirectory() as scratch:

        def run(command: str) -> str:
            return subprocess.check_output(command.split(), cwd=scratch, text=True)

        def linked(entry: str, more: str = "") -> int:
            run(f"arm-none-eabi-gcc {FLAGS} -nostdlib -Wl,--gc-sections,-e{entry}{more} m.o -lgcc")
            return int(run("arm-none-eabi-size a.out").splitlines()[1].split()[0])

        Path(scratch, "m.c").write_text(code.source)
        Path(scratch, "m.h").write_text(code.header)
        run(f"arm-none-eabi-gcc {FLAGS} -c m.c")
        return linked("m_push_i16", ",-um_reset") - linked("m_predict_i16")


def fitted(fronts: list[FrontEnd], sizes: np.ndarray) -> dict[str, int]:
    spare = np.array(list(map(flash_of, fronts))) - sizes
    print(f"Now {spare.min()} to {spare.max()} bytes over, {spare.mean():.0f} on average")
    parts = list(map(parts_of, fronts))
    names = sorted({name for each in parts for name in each})
    counts = np.array([[each[name] for name in names] for each in parts], float)
    fit = linprog(counts.sum(axis=0), -counts, -sizes, integrality=1, options={"time_limit": 5})
    spare = counts @ fit.x - sizes
    print(f"Fitted to {len(sizes)}, up to {spare.max():.0f} over, {spare.mean():.0f} on average")
    return {name: round(size) for name, size in zip(names, fit.x, strict=True) if round(size)}


def main() -> None:
    models = [random_model(seed) for seed in range(BUILDS)]
    fronts, sizes = list(map(lower_window, models)), np.array(list(map(built_size, models)))
    for name, tabled in (("STRAIGHT", False), ("TABLED", True)):
        own = [index for index, front in enumerate(fronts) if fits_a_table(front) == tabled]
        print(name, "=", fitted([fronts[index] for index in own], sizes[own]))


if __name__ == "__main__":
    main()
