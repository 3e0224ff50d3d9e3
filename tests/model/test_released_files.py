"""Files that a release saved must open, whole, in every later one. Never regenerate them."""

import json

import numpy as np
import pytest

from fuzzc.model import control_reference, file, identity, reference
from tests.support import ROOT

FORMAT_1 = ROOT / "tests" / "fixtures" / "format-1"
FORMAT_1_HASHES = {
    "refined": (0x85569BFD, 0x97DA8B7C, 0x6B91F8CC),
    "ivturs": (0x9AACC35E, 0x4FCEBAA9, 0x918839FA),
    "minimized": (0x9BBBD23C, 0xADBEE9EA, 0x5DEE2455),
    "imported": (0x422A3585, 0x09667C69, 0x949509FC),
}
FORMAT_2 = FORMAT_1.with_name("format-2")
FORMAT_2_HASHES = {
    "alarm": (0x009FB45A, 0x1E16AAD4, 0x33330B3C),
    "constrained": (0xEB150A5F, 0x3E9B4306, 0xF2E28ECE),
    "controller": (0xA2A43527, 0x1492BA42, 0x502ACE3F),
    "hedged-controller": (0xBCFF26BB, 0x86E5D2FC, 0x6041A653),
    "imported": (0x9B0E5C8F, 0x146EFC48, 0x6FFAFAFB),
    "minimized": (0xE651D746, 0xC3A715F0, 0x483F793B),
    "notation": (0x1D2FC7C1, 0xACD06592, 0xF682A025),
    "recordings": (0xC94E4667, 0x524E6FC0, 0x15764D68),
    "shared-votes": (0xAC93447D, 0xACD06592, 0xF682A025),
    "sugeno": (0x25436F1E, 0x2A53457C, 0xF249A3F8),
}


def hashes(model):
    return identity.model_hash(model), identity.interface_hash(model), identity.layout_hash(model)


def predicting_as_saved(path):
    model = file.load(path)
    saved = json.loads(path.with_suffix(".predictions.json").read_text())
    rows = np.array([case["x"] for case in saved], dtype=float)
    if model.control is not None:
        y = control_reference.run(model, rows)
        np.testing.assert_allclose(y, [case["y"] for case in saved], rtol=1e-9)
        return model
    assert [model.classes[i] for i in reference.predict(model, rows)] == [c["label"] for c in saved]
    for key, compute in (("scores", reference.scores), ("probabilities", reference.predict_proba)):
        np.testing.assert_allclose(compute(model, rows), [c[key] for c in saved], rtol=1e-8)
    return model


@pytest.mark.parametrize("kind", FORMAT_1_HASHES)
def test_format_1_still_predicts_the_same(kind):
    model = predicting_as_saved(FORMAT_1 / f"{kind}.json")
    document = json.loads((FORMAT_1 / f"{kind}.json").read_text())
    assert json.loads(file.dumps(model)) == document | {"format": 2}
    assert hashes(model) == FORMAT_1_HASHES[kind]


@pytest.mark.parametrize("kind", FORMAT_2_HASHES)
def test_format_2_opens_whole_and_keeps_its_hashes(kind):
    path = FORMAT_2 / f"{kind}.json"
    model = file.load(path)
    assert file.dumps(model) == path.read_text("utf-8")
    assert hashes(model) == FORMAT_2_HASHES[kind]


# The tests of alarms and of recordings hold those two to their saved results.
@pytest.mark.parametrize("kind", sorted(FORMAT_2_HASHES.keys() - {"alarm", "recordings"}))
def test_format_2_still_predicts_the_same(kind):
    predicting_as_saved(FORMAT_2 / f"{kind}.json")
