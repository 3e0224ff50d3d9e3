"""Models of recordings: accuracy on new people, cost on a Cortex-M0+, and time to train.

people  leaves out each of the watch's ten people in turn
device  trains on all of them, and measures `push` in an emulator
later   trains on the first two thirds of each file in DATA/recordings/air-blower, which you supply
scale   times `fuzzc train` on the watch's recordings, and on ten times as many

Windows are 128 samples, every 64. The forest beside fuzzc is given the whole bank of features.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.ensemble import RandomForestClassifier

from benchmarks.processes import fuzzc
from benchmarks.tables import arguments, print_table
from fuzzc import api
from fuzzc.data.recordings.training import WindowTable
from fuzzc.model.types import Model

WINDOW, HOP = 128, 64
TIMING = ("--window", WINDOW, "--hop", HOP)


def forest_accuracy(training: WindowTable, recordings: object) -> float:
    data = training.data
    whole_bank = Model(data.target, data.classes, 0, data.features, (), window=data.window)
    test = api.read_recordings(recordings, like=whole_bank).data
    forest = RandomForestClassifier(100, random_state=0).fit(data.x, data.y)
    return 100 * float(np.mean(forest.predict(test.x) == test.y))


def size_of(model: Model) -> tuple[int, int]:
    return model.rule_count, len(model.features)


def device_cost(model: Model, recordings: object, compact: bool) -> list[float]:
    """Instructions a window, those of the longest push, bytes of flash, and of state and stack."""
    with tempfile.TemporaryDirectory() as scratch:
        options = {"only": ["push"]} | ({"compact": True, "cflags": "-Os"} if compact else {})
        report = api.compile(
            model, Path(scratch, "har.c"), integer=True, on="cortex-m0", data=recordings, **options
        )
    cost, stream = report.findings.cost, report.findings.stream
    return [stream.steps_a_window, cost.worst_seen, cost.flash, cost.state, cost.stack]


def people(folder: Path, max_flash: int | None, forest: bool) -> Iterator[list[object]]:
    """Training is given plain files, so it does not know which of them are one person's."""
    paths, rows = sorted(folder.glob("*/*.csv")), []
    for name in sorted({path.name.split("_")[0] for path in paths}):
        own = [path for path in paths if path.name.startswith(f"{name}_")]
        training = api.read_recordings([path for path in paths if path not in own], WINDOW, HOP)
        model = api.train(training, max_flash=max_flash)
        scores = api.evaluate(model, own).scores
        beside = forest_accuracy(training, own) if forest else np.nan
        rows.append([scores.rows, 100 * scores.accuracy, beside, *size_of(model)])
        yield [name, *rows[-1]]
    table = np.array(rows)
    yield ["all", int(table[:, 0].sum()), *np.average(table[:, 1:], axis=0, weights=table[:, 0])]


def device(folder: Path, max_flash: int | None) -> Iterator[list[object]]:
    model = api.train(folder, window=WINDOW, hop=HOP, max_flash=max_flash)
    yield [*size_of(model), *device_cost(model, folder, bool(max_flash))]


def later(folder: Path) -> Iterator[list[object]]:
    whole = {path.stem: pl.read_csv(path) for path in sorted(folder.glob("*.csv"))}
    first = {label: frame[: 2 * len(frame) // 3] for label, frame in whole.items()}
    rest = {label: frame[2 * len(frame) // 3 :] for label, frame in whole.items()}
    training = api.read_recordings(first, WINDOW, HOP)
    model = api.train(training)
    scores, beside = api.evaluate(model, rest).scores, forest_accuracy(training, rest)
    yield ["the last third", scores.rows, 100 * scores.accuracy, beside, *size_of(model)]


def scale(folder: Path) -> Iterator[list[object]]:
    """Each copy has its own gains and noise, as another person's recordings would."""
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch:
        many, model = Path(scratch, "many"), Path(scratch, "model.json")
        for path in sorted(folder.glob("*/*.csv")):
            frame = pl.read_csv(path)
            (many / path.parent.name).mkdir(parents=True, exist_ok=True)
            for copy in range(10):
                gains, noise = rng.normal(1, 0.05, frame.width), rng.normal(0, 10, frame.shape)
                samples = (frame.to_numpy() * gains + noise).round().astype(int)
                varied = pl.DataFrame(samples, schema=frame.columns, orient="row")
                varied.write_csv(many / path.parent.name / f"{copy}{path.name}")
        fuzzc("train", folder, *TIMING, "-o", model)  # so that the kernels are cached
        for name, recordings in (("once", folder), ("ten times", many)):
            trained = fuzzc("train", recordings, *TIMING, "-o", model)
            yield [name, *trained, *fuzzc("predict", model, recordings)]


def main() -> None:
    parser = arguments(__doc__, suites=())
    parser.add_argument("part", choices=["people", "device", "later", "scale"])
    parser.add_argument("--max-flash", type=int, metavar="BYTES")
    parser.add_argument("--forest", action="store_true", help="score the forest on each person too")
    options = parser.parse_args()
    watch, blower = (options.data / "recordings" / name for name in ("watch", "air-blower"))
    scores = ["Held out", "Windows", "Accuracy", "Forest", "Rules", "Features"]
    costs = ["Rules", "Features", "Instructions", "Longest push", "Flash", "State", "Stack"]
    parts = {
        "people": (scores, people(watch, options.max_flash, options.forest)),
        "device": (costs, device(watch, options.max_flash)),
        "later": (scores, later(blower)),
        "scale": (["Recordings", "train, s", "MB", "predict, s", "MB"], scale(watch)),
    }
    print_table(*parts[options.part])


if __name__ == "__main__":
    main()
