"""Recordings as people save them."""

import csv
import io

import numpy as np
import pytest

import fuzzc
from fuzzc import Columns, FuzzcError, FuzzcWarning
from fuzzc.model import file
from fuzzc.model.windows import held
from tests.cli.support import run
from tests.recordings.support import few_features, save, tone

SLOW, FAST = tone(96, 0.03), tone(64, 0.3, seed=1)


def read(data, **columns):
    return fuzzc.read_recordings(data, 32, 16, columns=Columns(**columns)).data


def timed(samples, step=10, start=0):
    return np.column_stack([start + step * np.arange(len(samples)), samples])


def file_each(folder):
    save(folder / "slow.csv", SLOW)
    save(folder / "fast.csv", FAST)
    (folder / "README.txt").write_text("Recorded on the bench.\n")
    (folder / "._fast.csv").write_bytes(b"\0\5\26\7")
    return folder


def folder_each(folder):
    save(folder / "slow" / "1.csv", timed(SLOW), "time_ms,acc_x,acc_y,acc_z", "# logger 2.1\n")
    save(folder / "fast" / "1.csv", timed(FAST), "time_ms,acc_x,acc_y,acc_z")
    return folder


def long_file(folder):
    rows = [*([*s, "fast"] for s in FAST), *([*s, "slow"] for s in SLOW)]
    return save(folder / "all.csv", rows, "acc_x,acc_y,acc_z,state")


@pytest.mark.parametrize(
    "layout",
    [
        file_each,
        folder_each,
        long_file,
        lambda folder: sorted(file_each(folder).glob("[fs]*.csv")),
        lambda folder: f"{folder_each(folder)}/{{label}}/*.csv",
        lambda folder: f"{folder_each(folder)}/*/*.csv",
    ],
)
def test_every_layout_gives_the_same_windows(layout, tmp_path):
    data = read(layout(tmp_path))
    assert (data.classes, data.y.tolist()) == (("fast", "slow"), [0] * 3 + [1] * 5)
    assert [channel.name for channel in data.window.channels] == ["acc_x", "acc_y", "acc_z"]
    assert {channel.scale for channel in data.window.channels} == {(0.001, 0)}
    assert data.features[1].name == "spread of acc_x"
    assert data.x[[0, -1], 1] == pytest.approx([FAST[:32, 0].std(), SLOW[-32:, 0].std()])
    assert data.groups is None


def test_arrays_by_label_are_recordings():
    data = read({"fast": FAST, "slow": [SLOW, SLOW + 1]})
    assert np.bincount(data.y).tolist() == [3, 10]


def test_a_pattern_gives_the_person_and_a_folder_pairs_files_by_name(tmp_path):
    for label in ("walk", "run"):
        for name in ("s1_left", "s1_right", "s2_left"):
            save(tmp_path / label / f"{name}.csv", tone(32, 0.1))
    assert read(f"{tmp_path}/{{label}}/s{{group}}_*.csv").group_names == ("1", "2")
    assert read(tmp_path).group_names == ("s1_left", "s1_right", "s2_left")


def test_the_only_recording_of_a_class_is_held_out_in_runs(tmp_path):
    for name in ("a/1", "a/2", "b/3"):
        save(tmp_path / f"{name}.csv", tone(200, 0.1))
    data = read(tmp_path)
    assert [len(set(data.groups[data.y == label])) for label in (0, 1)] == [2, 5]


@pytest.mark.parametrize("jump", [500, -5000])
def test_no_window_spans_a_gap_or_a_step_back_in_time(jump, tmp_path):
    samples = timed(np.repeat([[0.0, 0, 0], [5, 5, 5]], [40, 56], axis=0))
    samples[:, 0] += np.random.default_rng(0).integers(-3, 4, 96) + jump * (np.arange(96) >= 40)
    save(tmp_path / "a.csv", samples, "t [ms],acc_x,acc_y,acc_z")
    save(tmp_path / "b.csv", timed(FAST), "t [ms],acc_x,acc_y,acc_z")
    data = read(tmp_path)
    assert data.x[data.y == 0, 0].tolist() == [0, 5, 5]
    assert data.window.rate == pytest.approx(100, rel=0.02)


def test_timestamps_give_the_rate(tmp_path):
    for label, day in (("a", "2024-05-01 "), ("b", "")):
        rows = [[f"{day}12:00:{i / 50:06.3f}", *sample] for i, sample in enumerate(SLOW)]
        save(tmp_path / f"{label}.csv", rows, "when,acc_x,acc_y,acc_z")
    assert read(tmp_path).window.rate == 50


def test_counters_ids_and_copies_of_the_label_are_no_channels(tmp_path):
    for code, label in enumerate("ab"):
        rows = [[i, code + 7, *sample, "on", code] for i, sample in enumerate(SLOW)]
        save(tmp_path / label / "1.csv", rows, "n,device,acc_x,acc_y,acc_z,power,label")
    assert [channel.name for channel in read(tmp_path).window.channels] == [
        "acc_x",
        "acc_y",
        "acc_z",
    ]


@pytest.mark.parametrize(
    ("samples", "header", "message"),
    [
        (timed(SLOW)[:, :3], "ms,acc_x,acc_y", "need the same channels"),
        (timed(SLOW)[:, [0, 1, 2, 3, 3]], "ms,acc_x,acc_y,acc_z,w", "need the same channels"),
        (timed(SLOW, step=20), "ms,acc_x,acc_y,acc_z", "50 samples a second"),
        (timed(SLOW[:31]), "ms,acc_x,acc_y,acc_z", "never lasts for a window"),
    ],
)
def test_a_file_that_does_not_fit_the_others_is_named(samples, header, message, tmp_path):
    for name in "bc":
        save(tmp_path / f"{name}.csv", timed(SLOW), "ms,acc_x,acc_y,acc_z")
    save(tmp_path / "a.csv", samples, header)
    with pytest.raises(FuzzcError, match=message) as caught:
        read(tmp_path)
    assert "a.csv" in str(caught.value)


def test_a_short_recording_beside_others_of_its_class_is_named_and_left_out(tmp_path):
    save(folder_each(tmp_path) / "fast" / "2.csv", timed(FAST[:5]), "time_ms,acc_x,acc_y,acc_z")
    with pytest.warns(FuzzcWarning, match=r"2\.csv"):
        assert len(read(tmp_path).y) == 8


def test_several_files_are_plain_rows_without_a_window(tmp_path):
    by_name = fuzzc.read_table(file_each(tmp_path / "a")).data
    assert (by_name.classes, by_name.x.shape) == (("fast", "slow"), (160, 3))
    rows = [[*sample, i % 2] for i, sample in enumerate(SLOW)]
    parts = [save(tmp_path / f"{month}.csv", rows, "a,b,c,failed") for month in ("may", "june")]
    by_column = fuzzc.read_table(parts).data
    assert (by_column.target, by_column.classes, by_column.x.shape) == ("failed", (0, 1), (192, 3))


def test_predict_gives_a_row_for_each_window_with_its_place(tmp_path):
    model = few_features()
    file.save(model, tmp_path / "m.json")
    samples = np.concatenate([tone(24, 0.3, 3), tone(40, 0.01, 0.01), tone(20, 0.3, 3)])
    rows = timed(samples)
    rows[64:, 0] += 1000
    path = save(tmp_path / "new.csv", rows[:, :2], "Time (ms),ACC_X")
    printed = run("predict", tmp_path / "m.json", path, "--explain", "--hold", 2).stdout
    table = list(csv.DictReader(io.StringIO(printed)))
    assert [int(row["start"]) for row in table] == [0, 8, 16, 24, 32, 40, 48, 64]
    assert [table[-1][name] for name in ("end", "Time (ms)")] == ["80", "1790"]
    alone = np.array([model.classes.index(row["unheld"]) for row in table])
    assert len(set(alone)) > 1 and all(row["rules"] for row in table)
    wanted = [model.classes[label] for label in (*held(alone[:7], 2), alone[7])]
    assert [row["prediction"] for row in table] == wanted == [*fuzzc.predict(model, path, hold=2)]


def test_a_recording_at_another_rate_or_too_short_is_refused(tmp_path):
    with pytest.raises(FuzzcError, match=r"fast\.csv has 200 samples a second"):
        fuzzc.predict(few_features(), save(tmp_path / "fast.csv", timed(SLOW, 5), "ms,acc_x,b,c"))
    with pytest.raises(FuzzcError, match=r"short\.csv has no whole window"):
        fuzzc.predict(few_features(), save(tmp_path / "short.csv", SLOW[:15]))


def test_a_last_column_holds_the_labels_only_if_they_are_the_models_classes(tmp_path):
    path = save(tmp_path / "hum.csv", [[*s, "calm"] for s in SLOW], "acc_x,acc_y,acc_z,state")
    assert fuzzc.evaluate(few_features(), path).scores.confusion[0].sum() == 11
    save(path, [[*s, "bench 2"] for s in SLOW], "acc_x,acc_y,acc_z,place")
    assert fuzzc.evaluate(few_features(), path).scores.confusion[1].sum() == 11


def test_the_page_draws_true_and_predicted_classes(tmp_path):
    rows = [[*sample, "hum" if i < 40 else "calm"] for i, sample in enumerate(SLOW)]
    path = save(tmp_path / "day.csv", rows, "acc_x,acc_y,acc_z,label")
    fuzzc.show(few_features(), html=tmp_path / "page.html", data=path)
    true, predicted = (
        (tmp_path / "page.html").read_text().split('class="true"')[1].split("</g>")[:2]
    )
    assert 'x="0.0" width="375.0"' in true and true.count("<rect") == 2
    assert 'x="140.62"' in predicted


def test_only_a_channel_that_moves_slowly_is_read_less_often():
    rng = np.random.default_rng(0)
    time = np.arange(12_000)
    slow = (1.5 + np.sin(time / 900)) * np.sin(time / 25)
    spiked = slow + 50 * (time % 1000 == 1)
    samples = np.column_stack([slow, rng.normal(size=len(time)), spiked])
    window = fuzzc.read_recordings({"a": samples, "b": samples + 1}, 128).data.window
    every = {(m.statistic, m.channels[0]): m.every for m in window.measures}
    assert [every["spread", channel] for channel in range(3)] == [4, 1, 1]
    assert every["maximum", 0] == 1


def test_hold_starts_afresh_in_each_file_of_a_block(tmp_path):
    model = few_features()
    paths = [save(tmp_path / f"{n}.csv", tone(64, 0.1, 3.0 * (n % 2), n)) for n in range(4)]
    apart = [fuzzc.predict(model, path, hold=5).tolist() for path in paths]
    assert apart[0][-1] != apart[1][0]
    together = [label for labels in apart for label in labels]
    assert fuzzc.predict(model, paths, hold=5).tolist() == together
    [table] = fuzzc.prediction_tables(model, paths, hold=5)
    assert table["prediction"].to_list() == together
