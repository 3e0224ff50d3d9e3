"""Builds generated C as a shared object and runs it in a process that is free to crash."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fuzzc.errors import FuzzcError
from fuzzc.verification.c.interface import EntryPoint, Interface, Machine
from fuzzc.verification.compare import VerificationError
from fuzzc.verification.runner import Rows
from fuzzc.verification.tools import excerpt, run_tool, words

_TIMEOUT_SECONDS = 120
_NO_COMPILER = (
    "Install one (Debian: apt install gcc; macOS: xcode-select --install; Windows: MSYS2's gcc) "
    "or name one with --cc. To compile without verifying, pass --no-verify"
)


def find_compiler(named: Sequence[str] = ()) -> Sequence[str]:
    """The user's compiler, else $CC, else the first of the usual ones that is installed."""
    named = named or words(os.environ.get("CC", ""), "$CC")
    for command in [named] if named else [["cc"], ["gcc"], ["clang"]]:
        if shutil.which(command[0]):
            return command
    which = f"the C compiler {named[0]} was not found" if named else "no C compiler was found"
    raise FuzzcError(f"{which}. {_NO_COMPILER}")


def build(interface: Interface, folder: Path, cc: Sequence[str], cflags: Sequence[str]) -> Path:
    library = folder / "model.so"
    command = [*find_compiler(cc), "-O2", *cflags, "-fPIC", "-fvisibility=default", "-shared"]
    run_tool([*command, *interface.write_harness(folder), "-o", library])
    return library


def host_machine(library: Path) -> Machine:
    """The child also keeps the floating-point mode that -ffast-math sets out of this process."""

    def run(entries: Sequence[EntryPoint], x: Rows) -> list[NDArray[Any]]:
        results = [entry.results(len(x)) for entry in entries]
        jobs = [f"{e.wrapper}:{out.nbytes}" for e, out in zip(entries, results, strict=True)]
        child = [sys.executable, "-P", str(Path(__file__).with_name("child.py"))]
        # Python is not built with ASan, whose runtime would otherwise insist on being loaded first.
        sanitizer = {"ASAN_OPTIONS": "verify_asan_link_order=0:detect_leaks=0"}
        try:
            done = subprocess.run(
                [*child, str(library), str(len(x)), *jobs],
                input=x.tobytes(),
                capture_output=True,
                timeout=_TIMEOUT_SECONDS,
                env=sanitizer | dict(os.environ),
            )
        except subprocess.TimeoutExpired:
            raise VerificationError(f"it did not return within {_TIMEOUT_SECONDS} s") from None
        start = 0
        for entry, out in zip(entries, results, strict=True):
            if start + out.nbytes > len(done.stdout):
                raise VerificationError(_crash_text(entry, done))
            out[...] = np.frombuffer(done.stdout, out.dtype, out.size, start).reshape(out.shape)
            start += out.nbytes
        return results

    return run


def _crash_text(entry: EntryPoint, done: subprocess.CompletedProcess[bytes]) -> str:
    if done.returncode < 0:
        return f"{entry.function} crashed: {signal.strsignal(-done.returncode)}"
    return f"{entry.function} could not be run:\n{excerpt(done.stderr.decode(errors='replace'))}"
