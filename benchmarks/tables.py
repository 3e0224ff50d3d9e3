"""The benchmark suites with their fixed folds, and the arithmetic and layout of results."""

import argparse
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fuzzc.model.dataset import Dataset
from fuzzc.model.types import Feature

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


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds the suites")
    parser.add_argument("--suite", default="keel27")
    parser.add_argument("--only", nargs="+", metavar="TABLE", help="just these tables")
    return parser


def suite(options: argparse.Namespace) -> Iterator[Table]:
    folder = options.data / options.suite
    for path in sorted(folder.glob("*.csv")):
        if not options.only or path.stem in options.only:
            folds = np.loadtxt(folder / "folds" / f"{path.stem}.txt", dtype=np.intp)
            yield Table(path.stem, dataset(pd.read_csv(path)), folds)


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
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"

    print("| " + " | ".join(header) + " |\n|" + "---|" * len(header))
    for row in rows:
        print("| " + " | ".join(map(cell, row)) + " |", flush=True)
    print()
