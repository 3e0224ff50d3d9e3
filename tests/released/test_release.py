"""Programs that follow the manual of release 0.1.0 keep working."""

import re
from pathlib import Path

import pytest

from tests.blocks import case, run_blocks

_TEXT = Path(__file__).with_name("examples.md").read_text("utf-8")
_, *_PARTS = re.split(r"^## (\S+\.md)$", _TEXT, flags=re.MULTILINE)


@pytest.mark.parametrize("blocks", list(map(case, _PARTS[::2], _PARTS[1::2])))
def test_the_released_examples_run(blocks, tmp_path):
    run_blocks(blocks, tmp_path)
