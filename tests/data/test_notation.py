import json
import shlex

import pandas as pd
import pytest

from fuzzc import api
from fuzzc.data.training import read_training
from fuzzc.errors import FuzzcError
from tests.cli.support import run


def table(tmp_path, cells, name="table.csv"):
    rows = (f'"{cell}",{i % 7},{"ab"[i % 2]}' for i, cell in enumerate(cells))
    (tmp_path / name).write_text("\n".join(["cost,age,class", *rows]))
    return tmp_path / name


@pytest.mark.parametrize(
    ("form", "unit", "sign"),
    [("{}%", "%", 1), ("${:,.2f} ", "$", 1), ("-€{}", "€", -1), ("{} m/s", "m/s", 1)],
)
def test_the_advised_unit_gives_the_numbers(tmp_path, form, unit, sign):
    values = [100.5 * i for i in range(1, 40)]
    path = table(tmp_path, map(form.format, values))
    with pytest.raises(FuzzcError, match="line 2") as refusal:
        read_training(path)
    assert f"--unit {unit!r}" in str(refusal.value)
    data = read_training(api.TableFile(path, units=[unit])).data
    assert data.x[:, 0].tolist() == [sign * value for value in values]


def test_another_unit_in_the_column_is_still_refused(tmp_path):
    path = table(tmp_path, ["3 lb", *(f"{i}.5 kg" for i in range(40))])
    for units in (["kg"], ["kg", "lb"]):
        with pytest.raises(FuzzcError, match="'3 lb' in the column 'cost' is not a number"):
            read_training(api.TableFile(path, units=units))


def test_missing_is_advised_only_where_it_gets_past_every_word(tmp_path):
    numbers = [f"{i}.5" for i in range(60)]
    with pytest.raises(FuzzcError) as refusal:
        read_training(path := table(tmp_path, [*numbers, "tbd", "lost", "tbd"]))
    advised = shlex.split(str(refusal.value).split("pass ")[1].split(", or")[0])
    assert advised == ["--missing", "tbd", "--missing", "lost"]
    assert len(read_training(api.TableFile(path, missing=advised[1::2])).data.y) == 63
    with pytest.raises(FuzzcError, match=r"nor are .* and 2 more; mend them, or pass --categ"):
        read_training(table(tmp_path, [*numbers, *(f"{i} - {i + 9}" for i in range(5))]))


def test_every_faulty_column_is_named_at_once():
    cells = [*(f"{i}.5" for i in range(39)), "x"]
    frame = pd.DataFrame({"a": cells, "b": cells, "c": cells, "class": [0, 1] * 20})
    with pytest.raises(FuzzcError, match=r"column 'a' .* Also at fault: 'b', 'c'$"):
        read_training(frame)


def test_a_model_keeps_the_notation_of_its_table(tmp_path):
    path = table(tmp_path, [-999, -999, *(f"{i + 100 * (i % 2)}%" for i in range(60))])
    model, again = tmp_path / "model.json", tmp_path / "again.json"
    run("train", path, "-o", model, "--missing", "-999", "--unit", "%")
    run("train", path, "-o", again, "--like", model)
    for trained in (model, again):
        for rows in (path, pd.read_csv(path), [path, table(tmp_path, ["5%"], "more.csv")]):
            flags = next(api.prediction_tables(trained, rows, status=True))["input_missing"]
            assert flags[:4].to_list() == [True, True, False, False]
    assert json.loads(again.read_text())["notation"] == {"missing": ["-999"], "units": ["%"]}
