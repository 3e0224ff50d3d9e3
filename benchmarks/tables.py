"""What the benchmarks share: the suites with their fixed folds, and how results are printed."""

import time
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.model_selection import StratifiedKFold

from fuzzc.model.dataset import Dataset
from fuzzc.model.types import Feature

ROOT = Path(__file__).parent.parent
DATA = ROOT / "build" / "data"
FOLDS = 5
_T = TypeVar("_T")


@dataclass(frozen=True)
class Table:
    name: str
    data: Dataset
    folds: NDArray[np.intp]

    def split(self, fold: int) -> tuple[Dataset, Dataset]:
        """The training rows and the test rows."""
        return self.data.take(self.folds != fold), self.data.take(self.folds == fold)


def stratified_folds(labels: ArrayLike) -> NDArray[np.intp]:
    """The test fold of each row."""
    folds = np.empty(len(labels), np.intp)
    splits = StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(labels, labels)
    for fold, (_, test) in enumerate(splits):
        folds[test] = fold
    return folds


def plain_arguments(description: str | None) -> ArgumentParser:
    return ArgumentParser(description=description, formatter_class=RawDescriptionHelpFormatter)


def arguments(description: str | None, suites: Sequence[str] = ("keel27",)) -> ArgumentParser:
    """A parser that takes --data and, if the benchmark reads `suites`, a choice of tables."""
    parser = plain_arguments(description)
    parser.add_argument("--data", type=Path, default=DATA, help="the folder of the suites")
    if suites:
        parser.add_argument("--suite", nargs="+", default=suites)
        parser.add_argument("--only", nargs="+", metavar="TABLE", help="just these tables")
    return parser


def table_paths(options: Namespace) -> list[Path]:
    every = (path for name in options.suite for path in sorted((options.data / name).glob("*.csv")))
    paths = [path for path in every if not options.only or path.stem in options.only]
    if not paths:
        raise SystemExit(f"{options.data} has no such tables; `make data` writes the suites")
    return paths


def read_table(path: Path) -> Table:
    folds = np.loadtxt(path.parent / "folds" / f"{path.stem}.txt", dtype=np.intp)
    return Table(path.stem, dataset(pd.read_csv(path)), folds)


def suite(options: Namespace) -> Iterator[Table]:
    return map(read_table, table_paths(options))


def of_two_classes(tables: Iterable[Table]) -> list[Table]:
    return [table for table in tables if len(table.data.classes) == 2]


def dataset(frame: pd.DataFrame) -> Dataset:
    """Code every column, so that fuzzc and its peers see the same table. The class is last."""
    features, columns = [], []
    for name, column in frame.iloc[:, :-1].items():
        if pd.api.types.is_numeric_dtype(column):
            features.append(Feature(str(name)))
            columns.append(column.to_numpy(float))
        else:
            codes, categories = pd.factorize(column, sort=True)
            features.append(Feature(str(name), categories=tuple(categories)))
            columns.append(np.where(codes < 0, np.nan, codes))
    y, classes = pd.factorize(frame.iloc[:, -1], sort=True)
    x = np.column_stack(columns).astype(np.float32)
    return Dataset(tuple(features), x, str(frame.columns[-1]), tuple(classes.tolist()), y)


def one_hot(data: Dataset) -> NDArray[np.float32]:
    """The rows as peers without categories take them."""
    columns = [
        data.x[:, [i]] == np.arange(len(feature.categories))
        if feature.categories
        else data.x[:, [i]]
        for i, feature in enumerate(data.features)
    ]
    return np.hstack(columns).astype(np.float32)


def timed(work: Callable[[], _T], repeats: int = 1) -> tuple[_T, float]:
    """The result of `work` and its shortest time in seconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return result, min(times)


def geometric_mean(values: Iterable[float]) -> float:
    return float(np.exp(np.mean(np.log(list(values)))))


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """A Markdown table, each row printed as soon as it is known."""

    def cell(value: Any) -> str:
        if not isinstance(value, float):
            return str(value)
        if np.isnan(value):
            return ""
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"

    print("| " + " | ".join(header) + " |\n|" + "---|" * len(header))
    for row in rows:
        print("| " + " | ".join(map(cell, row)) + " |", flush=True)
    print()
