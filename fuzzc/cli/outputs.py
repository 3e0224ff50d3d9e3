"""Keep a mistyped command from writing over what it reads."""

from pathlib import Path

from fuzzc.errors import FuzzcError
from fuzzc.files import StrPath


def refuse_to_replace(output: StrPath, *inputs: StrPath | None) -> None:
    if Path(output).exists():
        for path in filter(None, inputs):
            if Path(path).exists() and Path(output).samefile(path):
                raise FuzzcError(f"{output} is an input; the output needs a file of its own")
