"""The reader's rules: no value changed or row lost, and no column judged by its name alone."""

import multiprocessing
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

import fuzzc
from fuzzc.data import sources
from fuzzc.data.options import Columns, TableFile
from fuzzc.data.raw import read_cells, read_columns
from fuzzc.data.rows import read_rows
from fuzzc.data.sources import open_table
from fuzzc.data.tool_tables import read_tool_table
from fuzzc.data.training import dataset_from_arrays, read_labelled_table, read_training
from fuzzc.errors import FuzzcError, FuzzcWarning
from fuzzc.report.training import table_summary
from tests.controllers.support import FAN
from tests.data.support import as_text, read, reading_all, with_column, written
from tests.support import PUMP

NAN = np.nan
SHUFFLED = np.random.default_rng(1).permutation(60)


def columns_in(data, names=None):
    with open_table(data) as table:
        return read_columns(table, names or table.names)


def names(table):
    return [feature.name for feature in table.data.features]


def pump_rows(folder, text):
    return read_rows(PUMP, written(folder, text)).tolist()


def workbook(folder, rows):
    with xlsxwriter.Workbook(folder / "book.xlsx") as book:
        sheet = book.add_worksheet()
        for index, row in enumerate(rows):
            sheet.write_row(index, 0, row)
    return folder / "book.xlsx"


# A number's format is its own column's.


def test_an_unused_column_has_no_say_in_a_number(tmp_path):
    assert pump_rows(tmp_path, 'vibration,mode,pins\n3.750,run,"4,5"\n') == [[3.75, 1]]


@pytest.mark.parametrize("block", [sources.BLOCK_BYTES, 64])
@pytest.mark.parametrize("above", [0, 300])
@pytest.mark.parametrize("separator", ";\t,")
def test_thousands_are_doubted_on_any_line(tmp_path, monkeypatch, block, above, separator):
    monkeypatch.setattr(sources, "BLOCK_BYTES", block)
    speeds = ["875"] * above + ["3.400", "640"]
    rows = [["build", "vibration", "mode", "state"]]
    rows += [["4.2", speed, "run", "xy"[i % 2]] for i, speed in enumerate(speeds)]
    path = written(tmp_path, as_text(rows, delimiter=separator))
    for reader in (read_training, lambda path: read_rows(PUMP, path)):
        with pytest.raises(FuzzcError, match=f"line {above + 2}: '3.400' .* --decimal"):
            reader(path)
    assert read_rows(PUMP, TableFile(path, decimal=","))[above, 0] == 3400


def test_one_late_cell_proves_the_mark_for_the_whole_column(tmp_path):
    text = "a;b\n" + "1.200;1.200\n" * 300 + "7,5;7.5\n"
    columns = columns_in(written(tmp_path, text)).columns
    assert (columns["a"][0], columns["b"][0]) == (1200, 1.2)


def test_a_proof_that_comes_too_late_is_a_refusal(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_BYTES", 64)
    with pytest.raises(FuzzcError, match=r"line 2: '1\.200'"):
        columns_in(written(tmp_path, "a\tb\n" + "1.200\t1\n" * 300 + "7,5\t1\n"))


def test_decimal_commas_nearby_cast_doubt_but_decide_nothing(tmp_path):
    with pytest.raises(FuzzcError, match="two ways"):
        columns_in(written(tmp_path, "a\tb\n1.200\t0,5\n1.300\t0,6\n"))


def test_a_column_has_one_mark(tmp_path):
    with pytest.raises(FuzzcError, match=r"line 4: '2,5' .* decimal mark"):
        read(tmp_path, "a;class\n1.5;x\n3.5;y\n2,5;x\n")


def test_a_workbook_s_numbers_are_exact_and_its_text_is_doubted(tmp_path):
    path = workbook(tmp_path, [["a", "b"], [1.125, 640], [2.375, "3.400"], ["0,5", 720]])
    for file in (path, TableFile(path, decimal=",")):
        assert columns_in(file, ["a"]).columns["a"].tolist() == [1.125, 2.375, 0.5]
    with pytest.raises(FuzzcError, match=r"'3\.400' .* --decimal"):
        columns_in(path)


def test_readings_that_float32_cannot_tell_apart_are_refused(tmp_path):
    with pytest.raises(FuzzcError, match="float32's precision"):
        read(tmp_path, with_column("ticks", list(SHUFFLED + 7_000_000_000)))
    assert "sum" in names(read(tmp_path, with_column("sum", [0.1 + 0.2, 0.3] * 9)))


# No row is lost, and with a model there is one for each.


@pytest.mark.parametrize("blank", [",,", "-,-,-", "?,?,?"])
@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize("header", [["vibration,mode,state"], []])
def test_a_row_without_readings_is_predicted(tmp_path, blank, place, header):
    lines = ["1,run,ok", "2,idle,ok"]
    lines.insert(place, blank)
    wanted = np.insert([[1.0, 1], [2, 0]], place, NAN, axis=0)
    with pytest.warns(FuzzcWarning) as caught:
        np.testing.assert_array_equal(pump_rows(tmp_path, "\n".join(header + lines)), wanted)
    assert any(f"line {len(header) + place + 1} has no" in str(w.message) for w in caught)


def test_training_passes_over_rows_of_empty_cells_and_dashes_for_units(tmp_path):
    table = read(tmp_path, "a,b,class\n-,-,-\n1,2,x\n,,\n3,4,y\n,,\n")
    assert (len(table.data.y), table.unlabelled) == (2, 0)


def test_a_sparse_first_row_is_no_header(tmp_path):
    model = reading_all(read(tmp_path, "a,b,c,d,class\n1,2,3,4,x\n5,6,7,8,y\n").data)
    x = read_rows(model, written(tmp_path, ",0.5,,\n1,2,3,\n"))
    np.testing.assert_array_equal(x, [[NAN, 0.5, NAN, NAN], [1, 2, 3, NAN]])


def test_a_blank_line_is_a_missing_cell_in_a_single_column(tmp_path):
    model = replace(PUMP, rules=PUMP.rules[1:])
    x = read_rows(model, written(tmp_path, "vibration\n1\n\n3\n\n\n"))
    np.testing.assert_array_equal(x[:, 0], [1, NAN, 3])


def test_a_row_is_totals_only_if_it_adds_up(tmp_path):
    rows = "job,vibration,mode\nrinse,4,run\nspin,5,run\n"
    assert len(pump_rows(tmp_path, rows + "Total,6,run\n")) == 3
    with pytest.warns(FuzzcWarning, match="line 4, which holds totals"):
        assert len(pump_rows(tmp_path, rows + "Total,9,\n")) == 2


def test_a_spare_column_without_a_name_must_be_the_label(tmp_path):
    model = reading_all(read(tmp_path, "a,b,class\n1,2,x\n5,6,y\n").data)
    with pytest.raises(FuzzcError, match="none of its classes"):
        read_rows(model, written(tmp_path, "101,1.5,0.5\n102,2.5,0.2\n"))


def test_the_model_s_names_find_the_header(tmp_path):
    details = "".join(f"setting {i},{i},on\n" for i in range(9))
    assert pump_rows(tmp_path, details + "mode,vibration\nrun,2\n") == [[2, 1]]


@pytest.mark.parametrize("rest", ["0.{i},7.{i},{odd}", "1,{odd},0,1", "red,{odd}", "red,on{odd}"])
def test_an_id_on_the_first_line_does_not_make_it_a_header(tmp_path, rest):
    lines = [f"unit-{i}," + rest.format(i=i, odd=i % 2) for i in range(30)]
    assert len(read_cells(written(tmp_path, "\n".join(lines))).lines) == 30


def test_a_number_may_name_a_column_of_words(tmp_path):
    text = "site,2019\n" + "".join(f"s{i},grade {i % 3}\n" for i in range(12))
    assert list(read_cells(written(tmp_path, text)).columns) == ["site", "2019"]


@pytest.mark.parametrize("count", [2, 50])
def test_a_bare_decimal_comma_does_not_make_row_names(tmp_path, count):
    rows = "".join(f"{i},{i % 7},5,run\n" for i in range(count))
    with pytest.raises(FuzzcError, match="quote a decimal comma"):
        pump_rows(tmp_path, "id,vibration,mode\n" + rows)


def test_a_title_may_be_as_wide_as_a_table_of_words(tmp_path):
    text = "March readings\n\ndoor state\n" + "open on\nshut off\n" * 2
    assert list(read_cells(written(tmp_path, text)).columns) == ["door", "state"]


@pytest.mark.parametrize("header", [",door,state", "door,state"])
def test_a_header_above_row_names_may_be_repeated(tmp_path, header):
    text = f"{header}\n" + "".join(f"r{i},open,on\n" for i in range(250))
    cells = read_cells(written(tmp_path, text + f"{header}\nlast,shut,off\n"))
    assert cells.columns["door"] == ["open"] * 250 + ["shut"]


def test_a_missing_cell_is_no_unit(tmp_path):
    assert len(read(tmp_path, "force,class\nN/A,z\n1,x\n2,y\n3,x\n").data.y) == 4


def test_notes_beside_a_table_and_numbers_above_it(tmp_path):
    rows = [["load", "heat", "state"], *([i / 7, i % 9, "xy"[i % 2]] for i in SHUFFLED.tolist())]
    clean = read_training(workbook(tmp_path, rows)).data
    assert read_training(workbook(tmp_path, [[1, 2, 3], *rows])).data.x.tolist() == clean.x.tolist()
    noted = [[*row, None, f"note {i}" if i < 4 else None] for i, row in enumerate(rows)]
    with pytest.warns(FuzzcWarning, match="as notes"):
        assert read_training(workbook(tmp_path, noted)).data.x.tolist() == clean.x.tolist()
    with pytest.raises(FuzzcError, match=r"looks like notes.*--target"):
        read_training(workbook(tmp_path, [row[:3] + row[4:] for row in noted]))


# A column is left out for what it holds.


def test_a_swept_reading_is_no_row_number(tmp_path):
    rows = [[depth, depth * 7 % 5, "wet" if depth > 25 else "dry"] for depth in range(60)]
    with pytest.warns(FuzzcWarning, match="--ignore it if it is a row number"):
        assert names(read(tmp_path, as_text([["depth", "b", "soil"], *rows]))) == ["depth", "b"]
    assert names(read(tmp_path, as_text([["No", "b", "soil"], *rows]))) == ["b"]


def test_a_large_reading_is_no_timestamp(tmp_path):
    assert not read(tmp_path, with_column("hertz_at_dip", list(SHUFFLED * 1e6 + 1.8e9))).left_out


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("Tag", [f"{i % 28 + 1:02}.0{i % 9 + 1}.2023" for i in range(60)], "a timestamp"),
        ("date", list(SHUFFLED + 45_000), "a timestamp"),
        ("order id", [*map(str, SHUFFLED), "1,250", "X7"], "an id"),
        ("voucher", [f"V{min(i, 50 + i % 5)}" for i in range(80)], "an id"),
    ],
)
def test_a_column_that_is_left_out_causes_no_error(tmp_path, name, cells, reason):
    assert read(tmp_path, with_column(name, cells)).left_out == {name: reason}


@pytest.mark.parametrize("cells", [["0.0", "1.0"], ["no", "yes"]])
def test_the_label_under_another_spelling_is_left_out(tmp_path, cells):
    text = with_column("flag", cells * 15)
    with pytest.warns(FuzzcWarning, match="left out 'flag'"):
        assert names(read(tmp_path, text)) == ["a", "b"]
    assert names(read(tmp_path, text, features=["flag", "b"])) == ["flag", "b"]
    assert "flag" in names(read(tmp_path, with_column("flag", cells * 14 + cells[::-1])))


def test_a_switch_may_decide_the_class_and_come_back_as_0_or_1(tmp_path):
    with pytest.warns(FuzzcWarning, match="alone gives every label"):
        data = read(tmp_path, with_column("lid", ["False", "True"] * 15)).data
    x = read_rows(reading_all(data), written(tmp_path, "a,lid,b\n0,1,0\n0,0,0\n0,1.0,0\n"))
    assert x[:, 1].tolist() == [1, 0, 1]
    assert read(tmp_path, with_column("is_y", ["False", "True"] * 15)).left_out


def test_na_is_a_category_among_initials(tmp_path):
    for cells, categories in [(["EMEA", "NA"], ("EMEA", "NA")), (["F", "NA", "M"], ("F", "M"))]:
        assert read(tmp_path, with_column("c", cells * 3)).data.features[1].categories == categories


def test_one_mark_among_blanks_is_not_constant(tmp_path):
    for mark in ("x", "1", "-"):
        table = read(tmp_path, with_column("stuck", [mark, "", ""] * 9))
        assert table_summary(table)["features"][1]["unused"] is None


@pytest.mark.parametrize("code", ["-999", "-9", "-200", "9999"])
def test_a_sentinel_is_pointed_out(tmp_path, code):
    text = with_column("level", [*(SHUFFLED * 2 + 1), "NA", code, code, code])
    with pytest.warns(FuzzcWarning, match=f"'level': {code} is in 3 rows.* --missing {code}"):
        read(tmp_path, text)
    assert np.isnan(read(tmp_path, text, {"missing": [code]}).data.x[:, 1]).sum() == 4


@pytest.mark.filterwarnings("error")
def test_an_ordinary_end_of_a_range_is_no_sentinel(tmp_path):
    read(tmp_path, with_column("level", [*(SHUFFLED - 9), -9, -9, 99, 99]))


def test_columns_of_one_name_are_an_error_only_if_they_differ_and_are_used(tmp_path):
    text = "score,vibration,score,mode,mode,state\n1,2,3,run,run,ok\n4,5,6,idle,idle,worn\n"
    assert pump_rows(tmp_path, text) == [[2, 1], [5, 0]]
    assert names(read(tmp_path, text, ignore=["score"])) == ["vibration", "mode"]
    assert names(read(tmp_path, text, features=["mode"])) == ["mode"]


def test_kept_columns_groups_and_times_follow_the_labelled_rows(tmp_path):
    text = "day,site,mode,vibration,state\n"
    text += "2024-03-02,q,run,1,ok\n2024-03-09,q,run,2,\n2024-03-01,p,idle,3,worn\n"
    path, columns = written(tmp_path, text), Columns(group="site")
    for table in (
        read_training(path, columns, keep=["Vibration"]),
        read_labelled_table(PUMP, path, columns, keep=["Vibration"]),
    ):
        assert table.kept["Vibration"].to_list() == ["1", "3"]
        assert (table.data.groups.tolist(), table.data.times.tolist()) == ([1, 0], [1, 0])
    frame = pd.read_csv(path).dropna()
    data = dataset_from_arrays(frame.iloc[:, :-1], frame["state"], columns=columns)
    assert (data.groups.tolist(), data.times.tolist()) == ([1, 0], [1, 0])


# Formats.


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
@pytest.mark.parametrize("above", [0, 300])
def test_an_encoding_is_found_and_named(tmp_path, monkeypatch, caplog, encoding, above):
    monkeypatch.setattr(sources, "BLOCK_BYTES", 64)
    caplog.set_level("INFO")
    text = "a\tclass\r\n" + "1\tcold\r\n" * above + "2\ttiède\r\n3\tcold\r\n"
    assert read(tmp_path, text.encode(encoding)).data.classes == ("cold", "tiède")
    assert f"read as {encoding.replace('cp', 'windows-')}" in caplog.text


def test_a_block_may_end_inside_a_character(tmp_path, monkeypatch):
    for size in (10, 12, 14):
        monkeypatch.setattr(sources, "BLOCK_BYTES", size)
        assert read(tmp_path, "a,class\n1,温度計\n2,y\n").data.classes == ("y", "温度計")


def test_a_quoted_cell_keeps_its_spaces(tmp_path):
    for line in ('"3"" , bolt",1', ' "3"" , bolt" , 1'):
        cells = read_cells(written(tmp_path, f"part,n\n{line}\nnut,2\n"))
        assert cells.columns["part"] == ['3" , bolt', "nut"]


def test_orange_s_header_marks_the_class(tmp_path):
    text = "state\tload\nd\tc\nclass\t\nok\t1.5\nworn\t2.5\nok\t0.5\n"
    data = read(tmp_path, text).data
    assert (data.target, data.x.tolist()) == ("state", [[1.5], [2.5], [0.5]])


ARFF = r"""% a comment
@relation 'a b'
@attribute 'wear\tlevel' numeric % in mm
@attribute "it's" {'?' "5% up"	plain}
@attribute bay string
@attribute class {ok, 'not ok'}
@data
1.5, '?', 07, ok % it's fine
2	"5% up" '1'  'not ok' {2}
?,?,"a,\"b",ok, {0.5}
{0 4, 2 07}
{1 plain,3 "not ok"}, {3}
"""


def test_arff_is_read_as_weka_reads_it(tmp_path):
    data = read(tmp_path, ARFF).data
    assert [(feature.name, feature.categories) for feature in data.features] == [
        ("wear\tlevel", None),
        ("it's", ("5% up", "?", "plain")),
        ("bay", ("07", "1", 'a,"b')),
    ]
    np.testing.assert_array_equal(
        data.x, [[1.5, 1, 0], [2, 0, 1], [NAN, NAN, 2], [4, 1, 0], [0, 2, NAN]]
    )
    assert [data.classes[code] for code in data.y] == ["ok", "not ok", "ok", "ok", "not ok"]
    assert data.weights.tolist() == [1, 2, 0.5, 1, 3]


def test_keel_s_values_may_hold_spaces(tmp_path):
    text = "@attribute a {very low, high}\n@attribute c {x,y}\n@data\nvery low, x\n\nhigh, y\n"
    data = read(tmp_path, text).data
    assert (data.features[0].categories, data.weights) == (("high", "very low"), None)


# Python gives the command line's answers.


def test_a_duration_is_its_seconds():
    spans = pd.to_timedelta(["90s", None, "2h"])
    for frame in (pd.DataFrame({"on": spans}), pl.DataFrame({"on": spans.to_numpy()})):
        np.testing.assert_array_equal(dataset_from_arrays(frame, [0, 1, 0]).x.T, [[90, NAN, 7200]])


def test_a_frame_is_matched_by_name_after_loading():
    features = tuple(replace(f, name=f"x{i}") for i, f in enumerate(PUMP.features))
    classifier = fuzzc.load(replace(PUMP, features=features))
    frame = pd.DataFrame({"x1": ["run", "idle"], "x0": [7.0, 4.0]})
    assert classifier.predict(frame).tolist() == ["worn", "ok"]


@pytest.mark.parametrize("rows", [[[7, 1], [4, 0]], [[7.0, "run"], [4.0, "idle"]]])
def test_the_call_and_the_classifier_take_an_array_alike(rows):
    classifier = fuzzc.load(PUMP)
    for data in (
        rows,
        np.array(rows),
    ):
        assert fuzzc.predict(classifier, data).tolist() == ["worn", "ok"]
        assert classifier.predict(data).tolist() == ["worn", "ok"]
    classifier.feature_names_in_ = np.array(["id", "vibration", "mode"], object)
    classifier.n_features_in_ = 3  # as a fit that left out an id does
    with_ids = np.array([[101, *rows[0]], [102, *rows[1]]])
    assert fuzzc.predict(classifier, with_ids).tolist() == ["worn", "ok"]


def test_loaded_classes_are_sorted_as_metrics_expect():
    classifier = fuzzc.load(replace(PUMP, classes=("9", "10")))
    assert classifier.classes_.tolist() == ["10", "9"]
    assert classifier.predict([[7, 1]])[0] == "10"
    assert classifier.predict_proba([[7, 1]]).argmax() == 0


def predicted(frame):
    return fuzzc.load(PUMP).predict(frame).tolist(), fuzzc.predict(PUMP, frame).tolist()


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("vibration", [[7.0, 4.5], ["7", "?"]])
def test_a_forked_process_predicts_a_frame_with_text(tmp_path, kind, vibration):
    pump_rows(tmp_path, "vibration,mode\n1,run\n")  # so that Polars has started its threads
    frame = kind({"vibration": vibration * 20_000, "mode": ["run", " idle"] * 20_000})
    with multiprocessing.get_context("fork").Pool(1) as pool:
        answer = pool.apply_async(predicted, [frame]).get(timeout=60)
    assert answer == (["worn", "ok"] * 20_000,) * 2


def test_a_design_tool_s_table_may_hold_a_damaged_column_that_nothing_uses(tmp_path):
    model = fuzzc.import_system(FAN)
    header = [*(f.name for f in model.features), model.control.outputs[0].name, "gain"]
    rows = [[i, 1, 2 * i, "2.o" if i == 9 else i / 7] for i in range(30)]
    table = read_tool_table(model, written(tmp_path, as_text([header, *rows])))
    assert table.x.tolist() == [row[:2] for row in rows]
    assert table.y[0].tolist() == [row[2] for row in rows]


def test_every_fourth_row_number_is_a_row_number(tmp_path):
    rows = "".join(f"{1 + 4 * i},{i % 7},{'xy'[i % 3 == 0]}\n" for i in range(300))
    assert read_training(written(tmp_path, f"UDI,heat,state\n{rows}")).left_out == {
        "UDI": "a row number"
    }
