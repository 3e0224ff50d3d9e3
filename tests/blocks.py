"""Find the `sh` and `python` blocks of a page, and run them as a reader would."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT, needs_tools

BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
TOOLS = ("arm-none-eabi-gcc", "avr-gcc", "simavr", "qemu-system-arm", "arduino-builder")
# `fuzzc` runs in the page's own Python process, which spares a second of imports a command.
DRIVER = """
import shlex, subprocess
from fuzzc.cli import main

names = {"__name__": "__main__"}
for language, code in %r:
    lines = code.splitlines()
    if language == "python":
        exec(code, names)
    elif all(line.startswith("fuzzc ") and not {*"|>&\\\\"} & {*line} for line in lines):
        for line in lines:
            assert not main(shlex.split(line, comments=True)[1:], standalone_mode=False), line
    else:
        subprocess.run(["bash", "-euc", code], check=True)
"""


def case(name, text):
    """A page's blocks as a test's parameter."""
    crosses = name.endswith(("devices.md", "cortex-m/README.md", "recordings/README.md"))
    return pytest.param(BLOCK.findall(text), id=name, marks=needs_tools("cc", *TOOLS * crosses))


def run_blocks(blocks, folder):
    shutil.copytree(ROOT / "examples", folder / "examples")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        [sys.executable, "-c", DRIVER % blocks],
        cwd=folder,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
