"""Imported models give the labels of the authors' program, and damaged files our own error."""

import csv
import ctypes
import random
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from fuzzc import api
from fuzzc.data.rows import read_rows
from fuzzc.errors import FuzzcError
from fuzzc.model import reference
from fuzzc.model.file import dumps, loads
from tests.cli.support import IRIS, run
from tests.support import SHARED, needs_shared, needs_tools

HERE = Path(__file__).parent
FILES = ("database.txt", "rulebase.txt", "train.dat")
OTHERS = ("cleveland", "ecoli", "hayes-roth", "heart", "penbased", "spectfheart")
FOLDERS = [pytest.param(HERE / name, id=name) for name in ("crx", "haberman", "iris", "wine")]
FOLDERS += [pytest.param(SHARED / "golden" / name, id=name, marks=needs_shared) for name in OTHERS]


def imported(folder):
    return api.import_ivturs(*(folder / name for name in FILES))


def in_reference(model, x, folder):
    return [model.classes[index] for index in reference.predict(model, x)]


def in_c(model, x, folder):
    api.compile(model, folder / "golden.c")
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-o", "golden.so", "golden.c"], cwd=folder, check=True
    )
    predict = ctypes.CDLL(str(folder / "golden.so")).golden_predict
    return [model.classes[predict(ctypes.c_void_p(row.ctypes.data))] for row in x]


def in_onnx(model, x, folder):
    api.compile(model, folder / "golden.onnx")
    return onnxruntime.InferenceSession(folder / "golden.onnx").run(["label"], {"X": x})[0]


@pytest.mark.parametrize(
    "target", [in_reference, pytest.param(in_c, marks=needs_tools("cc")), in_onnx]
)
@pytest.mark.parametrize("folder", FOLDERS)
def test_every_row_without_a_note_gets_the_authors_label(folder, target, tmp_path):
    model = loads(dumps(imported(folder)))
    x = np.vstack([read_rows(model, folder / name) for name in ("train.dat", "test.dat")])
    expected = csv.DictReader((folder / "labels.csv").read_text().splitlines())
    pairs = zip(target(model, np.ascontiguousarray(x), tmp_path), expected, strict=True)
    assert [row for label, row in pairs if not row["note"] and str(label) != row["label"]] == []


@pytest.fixture
def crx(tmp_path):
    return shutil.copytree(HERE / "crx", tmp_path / "crx")


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def test_the_command_completes_the_model_and_says_what_it_assumes(crx):
    database, rulebase, train = (crx / name for name in FILES)
    result = run("import", database, rulebase, "--data", train, "-o", crx / "m.json")
    assert "additive voting" in result.stderr
    assert "if A9 is f then negative" in result.stdout
    model = api.load_model(crx / "m.json")
    assert model.sharpness != 1
    assert all(f.categories or (f.range and f.scale) for f in model.features)
    assert all(term.missing.upper > 0 for term in model.features[0].terms)
    run("import", database, rulebase, "--data", train, "-o", rulebase, code=1)
    assert rulebase.read_text().startswith("@Number of rules")


def test_labels_follow_the_headers_order_of_categories(crx):
    edit(crx / "train.dat", "A4 {l, u, y}", "A4 {y, l, u}")
    feature = imported(crx).features[3]
    assert feature.categories == ("l", "u", "y")
    first = feature.terms[0]
    assert (first.name, first.lower) == ("y", (0, 0, 1))
    assert first.upper == pytest.approx((1 / 3, 0, 1))


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("database.txt", "@Using", "Using", "line 1: expected the program's data base"),
        ("database.txt", "A2:", "B2:", "line 10: 'B2' is .* no input"),
        ("database.txt", "(-1.0,0.0,1.0,", "(1.0,0.0,1.0,", "line 5: expected two triangles"),
        ("database.txt", "(-1.0,", "(NaN,", "line 5: expected 6 numbers"),
        ("database.txt", "Automorphism 2:", "Automorphism 2:-", "expected a number from"),
        ("rulebase.txt", "rules: 41", "rules: 42", "expected rule 42 of 42"),
        ("rulebase.txt", "rules: 41", "rules: 40", "more than the 40 rules"),
        ("rulebase.txt", "A9 IS L_0(2)", "A9 IS L_2(2)", "line 3: the data base has no label"),
        ("rulebase.txt", "AND A3 IS L_0(5)", "AND A1 IS L_1(2)", "two conditions on one"),
        ("rulebase.txt", ": negative", ": neutral", "no class 'neutral'"),
        ("rulebase.txt", "[0.7357", "[0.9957", "lower end exceeds"),
        ("train.dat", "A4 {l, u, y}", "A4 {l, u, y, z}", "other categories for 'A4'"),
    ],
)
def test_a_fault_is_named_with_its_place(crx, name, old, new, message):
    edit(crx / name, old, new)
    with pytest.raises(FuzzcError, match=message):
        imported(crx)


def test_a_table_without_a_header_of_categories_is_refused():
    with pytest.raises(FuzzcError, match="KEEL"):
        api.import_ivturs(HERE / "iris" / FILES[0], HERE / "iris" / FILES[1], IRIS)


def test_damaged_files_give_a_sound_model_or_our_own_error(crx):
    rng, refused = random.Random(0), 0
    scraps = [b"", b"\n", b"\xff", b"\0", b"-", b"9" * 5000, b"e999", b"(", b",", b" AND ", b"0"]
    for attempt in range(100):
        path = crx / FILES[attempt % 3]
        whole = path.read_bytes()
        start = rng.randrange(min(len(whole), 1000 if path.suffix == ".dat" else 6000))
        end = start + rng.choice([0, 1, 1, 5, 80, len(whole)])
        path.write_bytes(whole[:start] + rng.choice(scraps) + whole[end:])
        try:
            model = imported(crx)
        except FuzzcError:
            refused += 1
        else:
            assert loads(dumps(model)).rule_count == 41
        path.write_bytes(whole)
    assert 50 < refused < 100
