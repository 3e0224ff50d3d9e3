"""How inner loops are compiled, cached and spread over cores."""

import hashlib
import logging
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import config, njit
from numba.core import caching, event

_log = logging.getLogger(__name__)
_F = TypeVar("_F", bound=Callable[..., Any])

Spread = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
"""Like `map`. Work is cut into pieces by the data alone, so cores never change a result."""

# Kernels allocate nothing, so they need no reference counts, and compile much faster without.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


@cache
def _sources_digest() -> str:
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    return hashlib.sha256(b"".join(text for text in sources if b"kernel" in text)).hexdigest()[:12]


class _KernelCache(caching.FunctionCache):  # type: ignore[misc]
    """Numba's cache, which lies beside the source or else in the user's cache folder."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # Numba looks only at a kernel's own file, and would keep old code of those that it calls.
        name = f"{self._impl.filename_base}-{_sources_digest()}"
        self._cache_file = caching.IndexDataCacheFile(self.cache_path, name, source_stamp=0)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import all that it can compile, a third of a small training's time.
        return self._load_overload(signature, context)


def kernel(function: _F) -> _F:
    """Compile a function that Python calls, and keep its machine code for the next run."""
    compiled = njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # there is no folder that can be written
        compiled._cache = _KernelCache(function)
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
def running_kernels(threads: int | None) -> Iterator[Spread]:
    threads = threads or config.NUMBA_DEFAULT_NUM_THREADS
    with event.install_listener("numba:compile", _Announcer()), ThreadPoolExecutor(threads) as pool:
        yield pool.map if threads > 1 else map
