"""Builds generated C as a shared library and runs it in a process that is free to crash."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fuzzc.errors import FuzzcError
from fuzzc.model.reference import Rows
from fuzzc.verification import tools
from fuzzc.verification.c.harness import EntryPoint, Harness
from fuzzc.verification.compare import VerificationError
from fuzzc.verification.tools import excerpt, run_tool, words

_TIMEOUT_SECONDS = 120
_USUAL_COMPILERS = ("cc", "gcc", "clang")
_NO_COMPILER = (
    "Install one (Debian: apt install gcc; macOS: xcode-select --install; Windows: MSYS2's gcc) "
    "or name one with --cc. To compile without verifying, pass --no-verify"
)


def find_compiler(named: Sequence[str] = ()) -> Sequence[str]:
    """The user's compiler, else $CC, else the first of the usual ones that is installed."""
    named = named or words(os.environ.get("CC", ""), "$CC")
    usual = _USUAL_COMPILERS + ("cl",) * tools.WINDOWS
    for command in [named] if named else [[name] for name in usual]:
        if shutil.which(command[0]):
            return command
    which = f"the C compiler {named[0]} was not found" if named else "no C compiler was found"
    raise FuzzcError(f"{which}. {_NO_COMPILER}")


def library_command(
    cc: Sequence[str], cflags: Sequence[str], sources: Sequence[Path], library: Path
) -> list[str]:
    """The user's flags follow ours, so that they win. With cl, any `/link` among them ends it."""
    if PureWindowsPath(cc[0]).stem.lower() in ("cl", "clang-cl") or "--driver-mode=cl" in cc:
        places = [f"/Fo{library.parent}{os.sep}", f"/Fe{library}"]
        return [*cc, "/nologo", "/O2", "/utf-8", "/LD", *places, *map(str, sources), *cflags]
    # Windows has no such options: the harness exports its functions itself.
    loadable = [] if tools.WINDOWS else ["-fPIC", "-fvisibility=default"]
    return [*cc, "-O2", *cflags, *loadable, "-shared", *map(str, sources), "-o", str(library)]


@dataclass(frozen=True)
class Host:
    """The `Machine` that this is. Its child also keeps -ffast-math's float mode to itself."""

    library: Path

    def run(self, entries: Sequence[EntryPoint], x: Rows) -> list[NDArray[Any]]:
        if not entries:
            return []
        results = [entry.results(len(x)) for entry in entries]
        jobs = [f"{e.wrapper}:{out.nbytes}" for e, out in zip(entries, results, strict=True)]
        done = self._child(entries[0].inputs(x), jobs)
        start = 0
        for entry, out in zip(entries, results, strict=True):
            if start + out.nbytes > len(done.stdout):
                raise VerificationError(_crash_text(entry.function, done))
            out[...] = np.frombuffer(done.stdout, out.dtype, out.size, start).reshape(out.shape)
            start += out.nbytes
        return results

    def affordable(self, entries: Sequence[EntryPoint], x: Rows) -> int:
        return len(x)

    def holds(self, entry: EntryPoint) -> bool:
        return True

    def load(self) -> None:
        done = self._child(np.zeros(0), [])
        if done.returncode:
            raise VerificationError(_crash_text("it", done))

    def _child(self, x: Rows, jobs: Sequence[str]) -> subprocess.CompletedProcess[bytes]:
        child = [sys.executable, "-P", str(Path(__file__).with_name("child.py"))]
        # Python is not built with ASan, whose runtime would otherwise insist on being loaded first.
        sanitizer = {"ASAN_OPTIONS": "verify_asan_link_order=0:detect_leaks=0"}
        try:
            return subprocess.run(
                [*child, str(self.library), str(len(x)), *jobs],
                input=x.tobytes(),
                capture_output=True,
                timeout=_TIMEOUT_SECONDS,
                env=sanitizer | dict(os.environ),
            )
        except subprocess.TimeoutExpired:
            raise VerificationError(f"it did not return within {_TIMEOUT_SECONDS} s") from None


def build(
    harness: Harness, folder: Path, cc: Sequence[str] = (), cflags: Sequence[str] = ()
) -> Host:
    """A failure is the compiler's, and not the output's, if a trivial program fails as well."""
    compiler = find_compiler(cc)
    try:
        return _loadable(compiler, cflags, harness.write(folder), folder)
    except VerificationError:
        trivial = folder / "trivial.c"
        trivial.write_text("int trivial(void);\nint trivial(void) { return 0; }\n")
        try:
            _loadable(compiler, cflags, [trivial], folder)
        except VerificationError as error:
            origin = "--cc" if cc else "$CC" if os.environ.get("CC") else "the default compiler"
            raise FuzzcError(
                f"{origin} ({' '.join([*compiler, *cflags])}) cannot build a library for this "
                "machine. A chip's compiler and flags go with --on CHIP, in --cc and --cflags; "
                f"$CC must be this machine's. Even for a trivial program, {error}"
            ) from None
        raise


def _loadable(cc: Sequence[str], cflags: Sequence[str], sources: list[Path], folder: Path) -> Host:
    host = Host(folder / ("model.dll" if tools.WINDOWS else "model.so"))
    run_tool(library_command(cc, cflags, sources, host.library), folder)
    host.load()
    return host


def _crash_text(function: str, done: subprocess.CompletedProcess[bytes]) -> str:
    if done.returncode < 0:
        return f"{function} crashed: {signal.strsignal(-done.returncode)}"
    if done.returncode >= 0xC000_0000:  # how Windows ends a process that faults
        return f"{function} crashed: exception {done.returncode:#x}"
    return f"{function} could not be run:\n{excerpt(done.stderr.decode(errors='replace'))}"
