"""Results that the benchmarks keep in build/cache, so that no model is fitted twice.

A result is filed under all that it depends on. For fuzzc's models that includes the source of the
learner, so a change to it is never answered from the cache. Deleting the folder is always safe.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from typing import Any, TypeVar

import joblib
import pandas as pd

from benchmarks.tables import ROOT, dataset
from fuzzc.budget import train_within
from fuzzc.model.dataset import Dataset
from fuzzc.model.types import Model
from fuzzc.training.pipeline import train
from fuzzc.training.settings import Settings

_T = TypeVar("_T")
_LEARNER = ("fuzzc/training/**/*.py", "fuzzc/model/**/*.py", "fuzzc/limits.py")
_FLASH_ESTIMATE = ("fuzzc/budget.py", "fuzzc/compiler/**/*.py")


@joblib.Memory(ROOT / "build" / "cache", verbose=0).cache(ignore=["work"])
def _filed(key, work):
    return work()


def kept(key: Any, work: Callable[[], _T]) -> _T:
    """What `work` gives, or gave before under an equal `key`."""
    return _filed(joblib.hash(key), work)


@cache
def source_hash(*patterns: str) -> str:
    """A hash of the project's files that match."""
    return joblib.hash([path.read_bytes() for each in patterns for path in sorted(ROOT.glob(each))])


def data_hash(data: Dataset) -> str:
    return joblib.hash((data.x, data.y, repr([(f.name, f.categories) for f in data.features])))


def trained(data: Dataset, settings: Settings | None = None, max_flash: int | None = None) -> Model:
    return timed_training(data, settings, max_flash)[0]


def timed_training(
    data: Dataset, settings: Settings | None = None, max_flash: int | None = None
) -> tuple[Model, float]:
    """fuzzc's model of these rows, and the processor time that it took on one thread."""
    settings = replace(settings or Settings(), threads=1)
    source = source_hash(*_LEARNER, *(_FLASH_ESTIMATE if max_flash else ()))

    def work() -> tuple[Model, float]:
        load_kernels()
        start = time.process_time()
        model = train_within(data, settings, max_flash) if max_flash else train(data, settings)
        return model, time.process_time() - start

    versions = version("numba"), version("numpy")
    return kept((source, versions, data_hash(data), repr(settings), max_flash), work)


@cache
def load_kernels() -> None:
    """So that the first fit is not charged with loading or compiling them."""
    iris = dataset(pd.read_csv(ROOT / "examples" / "data" / "iris.csv"))
    for refine in (True, False):
        train(iris, Settings(refine=refine, threads=1))
