"""The example scripts, on files that `fuzzc.compile` wrote."""

import json
import subprocess
import sys

import pytest

import fuzzc
from tests.onnx.support import NODE_ENV, needs_web
from tests.support import PUMP, ROOT

EXAMPLES = ROOT / "examples" / "onnx"


def test_the_python_script(tmp_path):
    model, table = tmp_path / "pump.onnx", tmp_path / "rows.csv"
    fuzzc.compile(PUMP, model)
    table.write_text("mode,vibration\nrun,7\nidle,7\nnew,7\nstop,\nstop,5.5\n")
    printed = subprocess.check_output([sys.executable, EXAMPLES / "predict.py", model, table])
    expected = zip(fuzzc.predict(PUMP, table), fuzzc.predict_proba(PUMP, table), strict=True)
    assert printed.decode().splitlines() == [f"{label}\t{p.max():.3f}" for label, p in expected]


@needs_web
@pytest.mark.parametrize(
    ("record", "line"),
    [({"vibration": 7, "mode": "run"}, "worn\t0.992"), ({"mode": "run"}, "ok\t0.928")],
)
def test_the_node_script(tmp_path, record, line):
    fuzzc.compile(PUMP, tmp_path / "pump.onnx", named_inputs=True)
    script = [EXAMPLES / "predict.cjs", tmp_path / "pump.onnx", json.dumps(record)]
    printed = subprocess.check_output(["node", "--liftoff-only", *script], env=NODE_ENV)
    assert printed.decode().strip() == line
