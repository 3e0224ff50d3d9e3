"""Files that a release saved must open, whole, in every later one. Never regenerate them."""

import json

import numpy as np
import pytest

from fuzzc.model import file, reference
from tests.support import ROOT

FORMAT_1 = ROOT / "tests" / "fixtures" / "format-1"


@pytest.mark.parametrize("kind", ["refined", "ivturs", "minimized", "imported"])
def test_format_1_still_predicts_the_same(kind):
    model = file.load(FORMAT_1 / f"{kind}.json")
    saved = json.loads((FORMAT_1 / f"{kind}.predictions.json").read_text())
    rows = np.array([case["x"] for case in saved], dtype=float)
    assert [model.classes[i] for i in reference.predict(model, rows)] == [c["label"] for c in saved]
    for key, compute in (("scores", reference.scores), ("probabilities", reference.predict_proba)):
        np.testing.assert_allclose(compute(model, rows), [c[key] for c in saved], rtol=1e-8)
    assert json.loads(file.dumps(model)) == json.loads((FORMAT_1 / f"{kind}.json").read_text())
