"""fuzzc minimize, from files to files."""

import pytest

from fuzzc import api
from fuzzc.data.raw import read_cells
from fuzzc.model.identity import interface_hash
from tests.cli.support import run, run_json
from tests.support import ROOT, SHARED, needs_shared

TABLES = SHARED / "data" / "tables"
LOANS = """rule,income,children,owner,decision
r1,high,*,*,grant
r2,low,0,yes,grant
r3,low,0,no,refuse
r4,low,1,*,refuse
r5,low,2,?,refuse
"""


@pytest.fixture
def minimize(tmp_path):
    def command(text, *options, name="table.csv", code=0):
        (tmp_path / name).write_text(text)
        return run("minimize", tmp_path / name, "-o", tmp_path / "m.json", *options, code=code)

    return command


def wrong_lines(table, model):
    cells = read_cells(table)
    rows = zip(cells.lines, api.predict(model, table), cells.columns[cells.target], strict=True)
    return {line for line, label, decision in rows if label != decision}


@needs_shared
def test_mushroom_takes_at_most_four_rules(tmp_path):
    result = run_json("minimize", TABLES / "mushroom.arff", "-o", tmp_path / "m.json")
    assert result["before"]["rules"] == 8124
    assert result["after"]["rules"] <= 4
    assert result["after"]["conditions"] <= 7
    assert not wrong_lines(TABLES / "mushroom.arff", tmp_path / "m.json")
    api.compile(tmp_path / "m.json", tmp_path / "m.onnx")


@needs_shared
def test_breast_cancer_is_right_on_every_row_that_contradicts_no_other():
    with pytest.warns(UserWarning, match="contradict each other"):
        result = api.minimize(TABLES / "breast-cancer.arff")
    wrong = wrong_lines(TABLES / "breast-cancer.arff", result.model)
    assert len(wrong) == len(result.contradictions) == 6
    assert all(len(wrong.intersection(lines)) == 1 for lines in result.contradictions)
    assert result.after.accuracy == result.before.accuracy == 280 / 286
    assert result.after.rules <= 25


def test_numbers_are_categories_and_row_names_are_left_out(minimize, tmp_path):
    result = minimize(LOANS)
    assert "left out 'rule'" in result.stderr
    assert result.stdout.splitlines()[-2].split() == ["before", "5", "11", "100.0%", "100.00%"]
    model = api.load_model(tmp_path / "m.json")
    assert [f.categories for f in model.features][:2] == [("high", "low"), ("0", "1", "2")]
    assert (model.rule_count, model.condition_count) == (2, 3)


def test_a_key_that_decides_is_kept(minimize, tmp_path):
    minimize("code,size,action\na,big,go\nb,big,stop\nc,small,go\nd,small,stop\n")
    assert not wrong_lines(tmp_path / "table.csv", tmp_path / "m.json")


def test_contradictions_are_named_by_their_lines(minimize):
    result = minimize("a,b,class\nx,p,yes\nx,q,yes\n*,p,no\nx,p,yes\ny,q,no\n")
    assert "lines 2, 4, 5 contradict" in result.stderr
    assert "80.00%" in result.stdout


def test_a_star_is_every_declared_value(minimize, tmp_path):
    header = (
        "@relation r\n@attribute a {x, y, z}\n@attribute b {p}\n@attribute c {no, yes}\n@data\n"
    )
    minimize(header + "x,*,no\n*,p,yes\n", name="table.arff")
    (tmp_path / "new.csv").write_text("a,b\nx,p\ny,p\nz,p\n")
    assert api.predict(tmp_path / "m.json", tmp_path / "new.csv").tolist() == ["no", "yes", "yes"]


def test_one_decision_and_columns_without_values_need_no_rule(minimize):
    assert "0 rules" in minimize("a,b,class\n*,?,yes\n*,?,yes\n").stdout


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a,class\nx,yes\ny,?\n", (), "line 3 has no 'class'"),
        ("a,class\nx,yes\n", ("--ignore", "a"), "no column besides 'class'"),
        (LOANS, ("--ignore", "incom"), "did you mean 'income'"),
        (LOANS, ("--target", "decison"), "did you mean 'decision'"),
    ],
)
def test_a_fault_is_named(minimize, text, options, message):
    assert message in minimize(text, *options, code=1).stderr


def test_a_model_shrinks_and_keeps_its_interface(tmp_path):
    folder = ROOT / "tests" / "golden" / "crx"
    train, old, new = folder / "train.dat", tmp_path / "old.json", tmp_path / "new.json"
    api.save(api.import_ivturs(folder / "database.txt", folder / "rulebase.txt", train), old)
    assert "pass --data" in run("minimize", old, "-o", new, code=1).stderr
    result = run_json("minimize", old, "--data", train, "-o", new)
    assert result["after"]["conditions"] <= result["before"]["conditions"] / 2
    assert result["after"]["accuracy"] == api.evaluate(new, train).scores.accuracy
    assert result["after"]["accuracy"] > result["before"]["accuracy"] - 0.015
    assert interface_hash(api.load_model(new)) == interface_hash(api.load_model(old))


def test_a_value_typed_in_two_ways_is_pointed_out(tmp_path, caplog):
    (tmp_path / "t.csv").write_text(
        "income,decision\nhigh,grant\nlow,refuse\nLow,refuse\nlow,refuse\n"
    )
    api.minimize(tmp_path / "t.csv")
    assert "'income' holds both 'Low' and 'low'" in caplog.text
