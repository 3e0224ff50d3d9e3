"""Default models against a 100-tree forest, in ONNX Runtime and in Python, on one thread.

Both learn from the training rows of fold 0, and are timed in turns on the same rows.
"""

import tracemalloc
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from skl2onnx import to_onnx
from sklearn.ensemble import RandomForestClassifier
from threadpoolctl import threadpool_limits

import fuzzc
from benchmarks import tables
from benchmarks.cache import trained

BATCH_ROWS = 10_000
SINGLE_ROWS = 500
PYTHON_ROWS = 100_000
MEMORY_ROWS = (100_000, 1_000_000, 10_000_000)


class Contender(NamedTuple):
    estimator: Any
    graph: bytes
    rows: NDArray[np.float32]


def contenders(table: tables.Table) -> tuple[Contender, Contender]:
    """fuzzc and the forest. Both give the table's own labels, and plain tensors."""
    training, _ = table.split(0)
    rows = table.data.take(np.random.default_rng(0).integers(len(table.data.y), size=PYTHON_ROWS))
    model = trained(training)
    with TemporaryDirectory() as folder:
        path = Path(folder, f"{table.name}.onnx")
        fuzzc.compile(model, path, verify=False)
        ours = Contender(fuzzc.load(model), path.read_bytes(), rows.x)
    x, y = tables.one_hot(training), np.array(training.classes)[training.y]
    forest = RandomForestClassifier(random_state=0).fit(x, y)
    graph = to_onnx(forest, x[:1], options={"zipmap": False}).SerializeToString()
    return ours, Contender(forest, graph, tables.one_hot(rows))


def in_runtime(contender: Contender, batches: Sequence[NDArray[np.float32]]) -> Callable[[], None]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(contender.graph, options, ["CPUExecutionProvider"])
    feeds = [{"X": batch} for batch in batches]

    def work() -> None:
        for feed in feeds:
            session.run(None, feed)

    return work


def best_in_turns(works: Sequence[Callable[[], object]], rounds: int) -> NDArray[np.float64]:
    return np.min([[tables.timed(work, 2)[1] for work in works] for _ in range(rounds)], axis=0)


def measure(pair: Sequence[Contender], rounds: int) -> list[float]:
    """Each measure for fuzzc and then for the forest."""
    batch = [in_runtime(c, [c.rows[:BATCH_ROWS]]) for c in pair]
    single = [in_runtime(c, list(c.rows[:SINGLE_ROWS, None])) for c in pair]
    python = [partial(c.estimator.predict, c.rows) for c in pair]
    return [
        *best_in_turns(batch, rounds) / BATCH_ROWS * 1e9,
        *best_in_turns(single, rounds) / SINGLE_ROWS * 1e6,
        *(len(c.graph) for c in pair),
        *best_in_turns(python, (rounds + 3) // 4) / PYTHON_ROWS * 1e9,
    ]


def extra_memory(ours: Contender, count: int) -> float:
    """The MB that `predict` allocates at its peak, beyond its result."""
    rows = np.tile(ours.rows, (count // len(ours.rows), 1))
    tracemalloc.start()
    labels = ours.estimator.predict(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return float(peak - labels.nbytes) / 1e6


def main() -> None:
    parser = tables.arguments(__doc__)
    parser.add_argument("--rounds", type=int, default=2, help="turns that each timing gets")
    options = parser.parse_args()
    measured: list[list[float]] = []
    kept: dict[str, Contender] = {}

    def rows() -> Iterator[list[object]]:
        for table in tables.suite(options):
            ours, forest = contenders(table)
            measured.append(measure((ours, forest), options.rounds))
            if not kept:
                kept[table.name] = ours
            nodes = len(onnx.load_from_string(ours.graph).graph.node)
            yield [table.name, ours.estimator.model_.rule_count, nodes, *measured[-1]]

    units = ("batch, ns a row", "one row, µs", "bytes", "predict, ns a row")
    with threadpool_limits(1):
        header = [cell for unit in units for cell in (unit, "forest")]
        tables.print_table(["table", "rules", "nodes", *header], rows())

    means = np.reshape([tables.geometric_mean(each) for each in np.transpose(measured)], (-1, 2))
    names = (
        f"ONNX Runtime, batches of {BATCH_ROWS:,}, ns a row",
        "ONNX Runtime, one row, µs",
        "File size, bytes",
        f"`predict` on {PYTHON_ROWS:,} rows, ns a row",
    )
    tables.print_table(
        ["geometric mean", "fuzzc", "forest", "forest / fuzzc"],
        ([name, a, b, b / a] for name, (a, b) in zip(names, means, strict=True)),
    )
    for name, ours in kept.items():
        tables.print_table(
            [f"`predict` on {name}, rows", "MB beyond input and output"],
            ([f"{count:,}", extra_memory(ours, count)] for count in MEMORY_ROWS),
        )


if __name__ == "__main__":
    main()
