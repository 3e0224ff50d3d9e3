"""Compile inner loops with Numba, cache their machine code, and run them on several cores.

A kernel is a function over NumPy arrays that allocates nothing and releases the interpreter's lock,
so plain threads run kernels in parallel.
"""

import hashlib
import logging
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import config, njit
from numba.core import event

_log = logging.getLogger(__name__)
_F = TypeVar("_F", bound=Callable[..., Any])

ParallelMap = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
"""Like `map`. Work is cut into pieces by the data alone, so cores never change a result."""

# Kernels allocate nothing, so they need no reference counts, and compile much faster without.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


@cache
def _sources_digest() -> str:
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    return hashlib.sha256(b"".join(text for text in sources if b"kernel" in text)).hexdigest()[:12]


class _KernelCache:
    """Numba's cache for one kernel, made so that no fault in it can stop training.

    It lies beside the source, or else in the user's cache folder. Two things are done through
    Numba's private names; a version that lacks them gets its cache as it comes.
    """

    def __init__(self, numbas: Any) -> None:
        self._numbas = numbas
        # Numba looks only at a kernel's own file, and would keep old code of those that it calls.
        with suppress(AttributeError, TypeError):
            name = f"{numbas._impl.filename_base}-{_sources_digest()}"
            numbas._cache_file = type(numbas._cache_file)(numbas.cache_path, name, source_stamp=0)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._numbas, name)

    def load_overload(self, *key: Any) -> Any:
        # The public call first imports all that Numba can compile, a third of a small training.
        load = getattr(self._numbas, "_load_overload", self._numbas.load_overload)
        try:
            return load(*key)
        except Exception as error:  # unpickling a damaged file can raise anything
            _log.debug("compiling again, as the kernel cache cannot be read: %r", error)
            with suppress(OSError):
                self._numbas.flush()
            return None

    def save_overload(self, *entry: Any) -> None:
        try:
            self._numbas.save_overload(*entry)
        except Exception as error:
            _log.debug("the kernel cache cannot be written: %r", error)


def kernel(function: _F) -> _F:
    """Compile a function that Python calls, and keep its machine code for the next run."""
    try:
        compiled = njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # there is no folder that can be written
        return cast(_F, njit(**_OPTIONS)(function))
    with suppress(AttributeError):
        compiled._cache = _KernelCache(compiled._cache)
    return cast(_F, compiled)


def subroutine(function: _F) -> _F:
    """Compile a function that only kernels call."""
    return cast(_F, njit(no_cpython_wrapper=True, **_OPTIONS)(function))


class _Announcer(event.Listener):  # type: ignore[misc]
    announced = False

    def on_start(self, event: object) -> None:
        if not self.announced:
            self.announced = True
            _log.info("Compiling the training kernels, which later runs will reuse.")

    def on_end(self, event: object) -> None:
        pass


@contextmanager
def running_kernels(threads: int | None) -> Iterator[ParallelMap]:
    threads = threads or config.NUMBA_DEFAULT_NUM_THREADS
    with event.install_listener("numba:compile", _Announcer()), ThreadPoolExecutor(threads) as pool:
        yield pool.map if threads > 1 else map
