import contextlib
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fuzzc.errors import FuzzcError
from fuzzc.model import file, reference
from fuzzc.model.scales import LARGEST_CODE, scale_for
from fuzzc.model.types import Interval
from tests.randomised import scaled
from tests.support import PUMP, PUMP_JSON, random_model


@given(st.integers(0, 10**6))
def test_a_saved_model_opens_unchanged(seed):
    model = random_model(seed)
    assert file.loads(file.dumps(model)) == model


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 3', "format 3 is newer .* upgrade fuzzc"),
        ('"format": 1,', "", "not a model file"),
        ('"default": "ok"', '"default": "okay"', "default: there is no class 'okay'; did you mean"),
        ('["ok", "worn"]', '["ok", "worn", "ok"]', "classes: 'ok' is listed twice"),
        ('["ok", "worn"]', '["ok", "worn", 3]', "classes: labels must be of one type"),
        ("7.5", "NaN", "sharpness: expected"),
        ("7.5,", "7.5", "line 3, column 2"),
        ('"lambda1": 0.5', '"lambda1": 0', r"features\[0\].lambda1: expected"),
        ('"lambda1"', '"lamda1"', r"features\[0\]: .*unknown field `lamda1`"),
        ("[2, 4, 4, 6]", "[2, 5, 4, 6]", r"terms\['medium'\].lower: .*must not decrease"),
        ("[2, 4, 4, 6]", "[0, 4, 4, 6]", r"terms\['medium'\]: the lower shape must lie inside"),
        ("[4, 6, null, null]", "[4, 6, 7, null]", "an open shoulder is two nulls"),
        ('"lower": [0, 1, 1]', '"lower": [0, 1]', r"features\[1\].*expected 3 degrees"),
        ("[0.8, 0.9]", "[0.9, 0.8]", r"rules\[0\].weight: the lower end exceeds"),
        ("[0.8, 0.9]", "[-1, 0.8]", r"rules\[0\].weight\[0\]: expected"),
        ('"mode": "not idle"', '"mode": "idle"', r"rules\[0\].if\['mode'\]: there is no term"),
        ('"mode": "not idle"', '"vibration": "medium"', "'vibration' is written twice"),
        ('"name": "mode"', r'"name": "\ud800"', r"features\[1\].name: not valid Unicode"),
    ],
)
def test_an_error_names_its_place(old, new, message):
    assert old in PUMP_JSON
    with pytest.raises(FuzzcError, match=f"^pump.json: .*{message}"):
        file.loads(PUMP_JSON.replace(old, new), "pump.json")


def places(node):
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    for key in keys:
        yield node, key
        yield from places(node[key])


ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=4,
)


@settings(max_examples=scaled(300))
@given(st.integers(0, 10**6), ANY_JSON)
def test_a_damaged_file_gives_a_working_model_or_our_error(place, value):
    document = json.loads(PUMP_JSON)
    spots = list(places(document))
    node, key = spots[place % len(spots)]
    node[key] = value
    with contextlib.suppress(FuzzcError):
        model = file.loads(json.dumps(document))
        assert np.isfinite(reference.predict_proba(model, np.array([[5.0, 1.0]]))).all()


@pytest.mark.parametrize("content", [b"", b"\xff\xfe", b"[" * 100_000, b"9" * 5000, b"[1]"])
def test_other_files_are_refused(tmp_path, content):
    (tmp_path / "m.json").write_bytes(content)
    with pytest.raises(FuzzcError, match=r"m\.json"):
        file.load(tmp_path / "m.json")


def test_an_oversized_or_absent_file_is_refused(tmp_path):
    with pytest.raises(FuzzcError, match=r"cannot read .*No such file"):
        file.load(tmp_path / "m.json")
    with (tmp_path / "m.json").open("wb") as sparse:
        sparse.truncate(2**30)
    with pytest.raises(FuzzcError, match="limit of 64 MiB"):
        file.load(tmp_path / "m.json")


def test_an_interrupted_save_leaves_the_old_file_and_no_other(tmp_path, monkeypatch):
    def interrupt(path, content):
        path.write_text("half")
        raise KeyboardInterrupt

    (tmp_path / "m.json").write_text("old")
    monkeypatch.setattr(Path, "write_bytes", interrupt)
    with pytest.raises(KeyboardInterrupt):
        file.save(PUMP, tmp_path / "m.json")
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("m.json", "old")]


@given(st.floats(-1e9, 1e9), st.floats(1e-3, 1e6))
def test_a_scale_leaves_headroom_and_wastes_few_codes(low, span):
    step, offset = scale_for(Interval(low, low + span))
    assert offset - LARGEST_CODE * step <= low - span / 2
    assert offset + LARGEST_CODE * step >= low + span * 1.5
    assert span / step > 10_000
