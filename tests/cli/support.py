"""Run commands in this process."""

import json
import sys

from click.testing import CliRunner

from fuzzc.cli import main
from tests.support import EXAMPLE_DATA

IRIS = EXAMPLE_DATA / "iris.csv"
QUICK = ("--no-refine", "--no-minimize", "--evaluations", "200")
FUZZC = (sys.executable, "-m", "fuzzc")


def run(*arguments, stdin=None, code=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), stdin, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def run_json(*arguments):
    return json.loads(run(*arguments, "--json").stdout)
