"""Runs the programs that verification needs, and says how to get one that is missing."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from fuzzc.errors import FuzzcError
from fuzzc.verification.compare import VerificationError

_SHOWN_LINES = 20


def require(program: str, remedy: str) -> str:
    if shutil.which(program) is None:
        raise FuzzcError(f"{program} is not installed; {remedy}")
    return program


def words(text: str, option: str) -> list[str]:
    """A command or its flags, split as a shell would."""
    try:
        return shlex.split(text)
    except ValueError as error:
        raise FuzzcError(f"{option}: {str(error).lower()}") from None


def run_tool(command: Sequence[str | os.PathLike[str]]) -> None:
    """Run a compiler or a linker, whose failure is the output's."""
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise VerificationError(f"it does not build with {command[0]}:\n{excerpt(done.stderr)}")


def excerpt(messages: str) -> str:
    return "\n".join(f"  {line}" for line in messages.splitlines()[:_SHOWN_LINES])


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with TemporaryDirectory(prefix="fuzzc-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)
