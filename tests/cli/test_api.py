"""The calls take a model in any form, and each reaches what its command does."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from fuzzc import api
from fuzzc.errors import FuzzcError
from tests.support import PUMP

ROWS = pd.DataFrame({"vibration": [7, 1], "mode": ["run", "idle"], "state": ["worn", "ok"]})


def test_a_model_an_estimator_or_a_path(tmp_path):
    api.save(SimpleNamespace(model_=PUMP), tmp_path / "pump.json")
    for model in (PUMP, SimpleNamespace(model_=PUMP), tmp_path / "pump.json"):
        assert api.predict(model, ROWS).tolist() == ["worn", "ok"]
        assert api.evaluate(model, ROWS).scores.accuracy == 1
        assert "vibration is medium" in api.show(model)
        assert api.diff(model, PUMP, data=ROWS).identical
    with pytest.raises(FuzzcError, match="a fitted estimator"):
        api.load_model(SimpleNamespace())


def test_compile_and_verify_read_a_frame(tmp_path):
    out = tmp_path / "pump.onnx"
    assert list(api.compile(PUMP, out).files) == [out]
    alone, with_rows = api.verify(PUMP, out), api.verify(PUMP, out, data=ROWS)
    assert with_rows.agreement.rows == alone.agreement.rows + len(ROWS)


def test_minimize_takes_a_table_or_a_model_with_rows():
    table = pd.DataFrame({"a": list("xxyy"), "b": list("pqpq"), "go": list("nnyy")})
    assert api.minimize(table).after.conditions == 1
    assert api.minimize(PUMP, data=ROWS).after.accuracy == 1
    with pytest.raises(FuzzcError, match="against labelled rows"):
        api.minimize(PUMP)


def test_a_lone_string_is_one_name_and_not_its_letters(tmp_path):
    (path := tmp_path / "rows.csv").write_text("vibration,mode,state\n360,run,ok\n6,run,worn\n")
    table = api.read_table(api.TableFile(path, missing="360"), api.Columns(ignore="mode"))
    np.testing.assert_array_equal(table.data.x, [[np.nan], [6]])
    assert list(api.evaluate(PUMP, path, by="mode").by) == ["mode"]
    assert next(api.prediction_tables(PUMP, path, keep="mode")).columns == ["mode", "prediction"]


def test_results_print_as_the_commands_do_and_a_row_may_be_a_series():
    rows = pd.DataFrame({"vibration": [7, 1] * 4, "mode": "run", "state": ["worn", "ok"] * 4})
    assert api.predict(PUMP, rows.iloc[0]).tolist() == ["worn"]
    shown = []
    for result in (api.evaluate(PUMP, rows), api.diff(PUMP, PUMP), api.explain(PUMP, rows)):
        result._repr_pretty_(SimpleNamespace(text=shown.append), False)
    assert shown[0].startswith("The model on 8 rows\n")
    assert shown[1] == "The models are the same."
    assert shown[2].count("state is") == 5
