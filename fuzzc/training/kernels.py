"""How inner loops are compiled, cached and spread over cores."""

import logging
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar, cast

from numba import config, njit
from numba.core import event

_log = logging.getLogger(__name__)
_F = TypeVar("_F", bound=Callable[..., Any])

Spread = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
"""Like `map`. Work is cut into pieces by the data alone, so cores never change a result."""

# Kernels allocate nothing, so they need no reference counts, and compile much faster without.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def kernel(function: _F) -> _F:
    """Compile a function that Python calls, and keep its machine code for the next run."""
    try:
        return cast(_F, njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # neither the package's folder nor the user's cache can be written
        return cast(_F, njit(**_OPTIONS)(function))


def subroutine(function: _F) -> _F:
    """Compile a function that only kernels call."""
    return cast(_F, njit(no_cpython_wrapper=True, **_OPTIONS)(function))


class _Announcer(event.Listener):  # type: ignore[misc]
    announced = False

    def on_start(self, event: object) -> None:
        if not self.announced:
            self.announced = True
            _log.info("compiling the training kernels; later runs reuse them")

    def on_end(self, event: object) -> None:
        pass


@contextmanager
def running_kernels(threads: int | None) -> Iterator[Spread]:
    threads = threads or config.NUMBA_DEFAULT_NUM_THREADS
    with event.install_listener("numba:compile", _Announcer()), ThreadPoolExecutor(threads) as pool:
        yield pool.map if threads > 1 else map
