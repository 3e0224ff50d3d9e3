from dataclasses import fields

import pandas as pd
import pytest

from fuzzc import api
from fuzzc.cli.train import command
from fuzzc.model.file import dumps
from tests.cli.support import IRIS, QUICK, run, run_json
from tests.support import SHARED, needs_shared

SETTINGS = api.Settings(refine=False, minimize=False, evaluations=200)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "model.json"


def test_every_setting_is_an_option_with_its_default():
    parsed = command.make_context("train", ["data.csv", "-o", "model.json"]).params
    parsed["budget"] = parsed["max_flash"]  # which makes it
    assert {f.name: parsed[f.name] for f in fields(api.Settings)} == vars(api.Settings())


def test_a_file_a_pipe_and_a_frame_give_one_model(out):
    result = run("train", IRIS, "-o", out, *QUICK)
    assert "150 rows, 4 features" in result.stderr
    assert "1. if " in result.stdout
    assert "not an estimate" in result.stdout
    from_file = out.read_text()
    run("train", "-", "-o", out, *QUICK, stdin=IRIS.read_bytes())
    assert out.read_text() == from_file == dumps(api.train(pd.read_csv(IRIS), SETTINGS))


def test_the_summary_says_what_was_understood(out):
    rows = "".join(f"{i + 1},{i % 5 or ''},7,{'ab'[i % 2]},{i % 2}\n" for i in range(40))
    table = out.with_name("table.csv")
    table.write_text(f"id,size,fixed,mode,y\n{rows}41,1,7,a,2\n42,1,7,a,\n")
    arguments = ("train", table, "-o", out, *QUICK, "--class-weight", "2=0")
    result, said = run_json(*arguments), run(*arguments).output
    understood = result["table"]
    assert (understood["rows"], understood["unlabelled_rows"]) == (41, 1)
    assert [c["rows"] for c in understood["classes"]] == [20, 20, 1]
    assert [(f["kind"], f["missing"], f["unused"]) for f in understood["features"]] == [
        ("numeric", 8, None),
        ("numeric", 0, "constant"),
        ("categories", 0, None),
    ]
    assert understood["left_out"] == [{"name": "id", "reason": "a row number"}]
    assert (result["training"]["recall"], result["training"]["never_predicted"]) == ([1, 1, 0], [2])
    for text in ("8 missing", "constant", "a row number", "label: 1 row", "Never predicted: 2"):
        assert text in said


@pytest.mark.parametrize(
    ("options", "label"),
    [([], "0"), (["--weight", "w"], "1"), (["--class-weight", "balanced"], "1")],
)
def test_weights_decide_a_contested_region(out, options, label):
    rows = "1,1,0\n" * 12 + "1,5,1\n" * 8 + "9,1,0\n" * 60
    ignore = [] if "--weight" in options else ["--ignore", "w"]
    run("train", "-", "-o", out, *options, *ignore, stdin=f"x,w,y\n{rows}")
    assert run("predict", out, "-", stdin="x\n1\n").stdout == f"prediction\n{label}\n"


def test_declarations_reach_the_model_and_like_keeps_the_scales(out):
    declared = ("--scale", "petal_width=0.01,1", "--range", "petal_width=0,4")
    run("train", IRIS, "-o", out, *QUICK, *declared)
    old = api.load_model(out)
    assert (old.features[3].scale, old.features[3].range) == ((0.01, 1), (0, 4))
    later = pd.read_csv(IRIS).iloc[50:, ::-1]
    later["sepal_length"] *= 1.2
    again = ("train", "-", "-o", out, *QUICK, "--like", out)
    assert "is an input" in run(*again, stdin=later.to_csv(index=False), code=1).stderr
    run(*again, "--force", stdin=later.to_csv(index=False))
    new = api.load_model(out)
    assert [(f.name, f.scale) for f in new.features] == [(f.name, f.scale) for f in old.features]
    assert new.classes == old.classes
    assert new.features[0].range.upper > old.features[0].range.upper
    assert "expected COL=LOW,HIGH" in run("train", IRIS, "-o", out, "--range", "a=1", code=2).stderr


@needs_shared
def test_occupancy_untouched(out):
    folder = SHARED / "data" / "occupancy"
    run("train", folder / "datatraining.txt", "-o", out)
    names = ["Temperature", "Humidity", "Light", "CO2", "HumidityRatio"]
    assert [feature.name for feature in api.load_model(out).features] == names
    for name, rows in (("datatest.txt", 2665), ("datatest2.txt", 9752)):
        result = run_json("evaluate", out, folder / name)
        assert result["rows"] == rows
        assert result["accuracy"] > result["baselines"]["majority"]["accuracy"]
