"""Training and evaluating on recordings, as the commands do."""

import numpy as np
import pytest

import fuzzc
from fuzzc.model import identity
from tests.cli.support import run, run_json
from tests.recordings.support import save, tone


@pytest.fixture(scope="module")
def machines(tmp_path_factory):
    """Two hums of one size, which differ in pitch alone, on three machines."""
    folder = tmp_path_factory.mktemp("machines")
    for machine in range(3):
        for label, pitch in (("good", 0.05), ("worn", 0.2)):
            save(folder / label / f"m{machine}.csv", tone(640, pitch, 1 + machine / 4, machine))
    return folder


def test_a_model_keeps_only_the_features_that_it_reads_and_a_retrain_keeps_those(
    machines, tmp_path
):
    run("train", machines, "--window", 32, "-o", tmp_path / "a.json")
    old = fuzzc.api.load_model(tmp_path / "a.json")
    assert (old.window.length, old.window.hop) == (32, 16)
    assert len(old.used_features) == len(old.features) <= 2
    assert set(fuzzc.predict(old, tone(200, 0.2, 1.5))) == {"worn"}
    new = fuzzc.train(f"{machines}/{{label}}/m?.csv", like=old)
    assert identity.interface_hash(new) == identity.interface_hash(old)


def test_evaluate_scores_each_machine_held_out(machines):
    found = run_json("evaluate", f"{machines}/{{label}}/m{{group}}.csv", "--window", 32)
    assert (found["method"], found["rows"], len(found["groups"])) == ("by group", 234, 3)
    assert found["accuracy"] > 0.95


def test_overlapping_windows_do_not_flatter_labels_that_mean_nothing():
    rng = np.random.default_rng(0)
    walks = {label: [rng.normal(size=(100, 1)).cumsum(axis=0) for _ in range(12)] for label in "ab"}
    assert fuzzc.cross_validate(walks, window=64, hop=2, folds=3).scores.accuracy < 0.7


def test_the_shortest_window_that_tells_the_classes_apart_is_chosen():
    rng = np.random.default_rng(0)
    knocks = rng.normal(size=(3000, 1)) + 20 * (np.arange(3000) % 30 == 0)[:, None]
    recordings = {"calm": rng.normal(size=(3000, 1)), "knocking": knocks}
    assert fuzzc.read_recordings(recordings, [64, 8, 32]).data.window.length == 32


def test_a_quirk_of_many_files_is_told_of_a_few(tmp_path):
    rng = np.random.default_rng(0)
    for index in range(12):
        (folder := tmp_path / "rows" / ("calm", "rough")[index % 2]).mkdir(
            parents=True, exist_ok=True
        )
        samples = rng.normal(0, 1 + 9 * (index % 2), (64, 2))
        np.savetxt(folder / f"{index}.csv", samples, "%.2f", ",")
    remarks = run("train", tmp_path / "rows", "--window", 16, "-o", tmp_path / "m.json").stderr
    assert remarks.count("as a row of data") == 3
    assert "further such files" in remarks
