"""Generated C, called from Python on NumPy batches."""

from collections.abc import Iterator
from contextlib import contextmanager
from ctypes.util import find_library
from pathlib import Path
from typing import Any

import numpy as np
from cffi import FFI
from numpy.typing import ArrayLike, NDArray

from fuzzc.errors import FuzzcError
from fuzzc.files import StrPath
from fuzzc.verification.c import host
from fuzzc.verification.c.interface import read_interface
from fuzzc.verification.tools import scratch_folder, words


class CompiledModel:
    """Builds the C at `path` and loads it into this process.

    Rows are [rows, features] in the model's order, with a category as its index. Integer code
    takes an int16 array as codes, and passes any other through its own quantize function.
    Results are in the model's units and have the shapes of the reference's.
    """

    def __init__(self, path: StrPath, cc: str | None = None, cflags: str = "") -> None:
        self._interface = read_interface(Path(path))
        self._ffi = FFI()
        for entry in self._interface.entries.values():
            self._ffi.cdef(f"int {entry.wrapper}(const void *, void *, size_t);")
        with scratch_folder() as folder, _keeping_float_mode():
            flags = words(cc or "", "cc"), words(cflags, "cflags")
            self._library = self._ffi.dlopen(str(host.build(self._interface, folder, *flags)))

    def predict(self, x: ArrayLike) -> NDArray[np.int32]:
        """Each row's index into the model's classes."""
        return self._call("predict_batch", x)

    def predict_proba(self, x: ArrayLike) -> NDArray[np.floating]:
        return self._call("probabilities", x)

    def scores(self, x: ArrayLike) -> NDArray[np.floating]:
        return self._call("scores", x)

    def firing(self, x: ArrayLike) -> NDArray[np.floating]:
        return self._call("firing", x)

    def margins(self, x: ArrayLike) -> NDArray[np.floating]:
        return self._call("margin", x)

    def status(self, x: ArrayLike) -> NDArray[np.int32]:
        return self._call("status", x)

    def quantize(self, x: ArrayLike) -> NDArray[np.int16]:
        if not self._interface.integer:
            raise FuzzcError(f"{self._interface.source.name} is float code; it has no quantize")
        return self._call("quantize", x)

    def _call(self, name: str, x: ArrayLike) -> NDArray[Any]:
        entry, rows, features = (
            self._interface.entries[name],
            np.asarray(x),
            self._interface.features,
        )
        if rows.ndim != 2 or rows.shape[1] != features or rows.dtype.kind not in "biuf":
            raise FuzzcError(f"expected rows of {features} numbers, got {rows.dtype} {rows.shape}")
        if entry.takes == "float":
            with np.errstate(over="ignore", under="ignore"):
                rows = np.require(rows, np.float32, ["C", "A"])
        else:
            rows = (
                np.require(rows, None, ["C", "A"])
                if rows.dtype == np.int16
                else self.quantize(rows)
            )
        out = entry.results(len(rows))
        function = getattr(self._library, entry.wrapper)
        function(self._ffi.from_buffer(rows), self._ffi.from_buffer(out), len(rows))
        return entry.in_model_units(out)


@contextmanager
def _keeping_float_mode() -> Iterator[None]:
    """Loading a library linked with -ffast-math makes the whole thread flush subnormals to zero."""
    ffi = FFI()
    ffi.cdef("int fegetenv(void *); int fesetenv(const void *);")
    libm, saved = ffi.dlopen(find_library("m") or "ucrtbase"), ffi.new("long long[64]")
    libm.fegetenv(saved)
    try:
        yield
    finally:
        libm.fesetenv(saved)
