"""What the window features mean, and how a model file states them."""

import json
from dataclasses import replace

import numpy as np
import pytest

from fuzzc.errors import FuzzcError
from fuzzc.model import bank, file, identity, interface, reference
from fuzzc.model.dataset import Dataset
from fuzzc.model.types import Band, Channel, Measure, Scale, Window
from fuzzc.model.windows import cut, held, measured
from tests.recordings.support import AXES, few_features, model_of
from tests.support import ROOT


def features(samples, length=None, hop=None):
    window = bank.with_bank(Window(length or len(samples), hop or len(samples), AXES))
    names = [bank.name_of(window, measure) for measure in window.measures]
    return dict(zip(names, measured(window, cut(window, samples)).T, strict=True))


def test_the_statistics_of_a_window_worked_by_hand():
    found = features(np.array([[1, 0, 0], [3, 4, 0], [1, 0, 0], [3, 0, 4]]))
    wanted = {
        "mean of acc_x": 2,
        "spread of acc_x": 1,
        "minimum of acc_x": 1,
        "maximum of acc_y": 4,
        "range of acc_x": 2,
        "change of acc_y": 8 / 3,
        "roughness of acc_x": 2,
        "magnitude of acc_xyz": 13**0.5,
        "minimum magnitude of acc_xyz": 1,
        "maximum magnitude of acc_xyz": 5,
        "spread of acc_xyz": 7**0.5,
        "share of acc_y in acc_xyz": (3 / 7) ** 0.5,
    }
    assert {name: found[name][0] for name in wanted} == pytest.approx(wanted)


@pytest.mark.parametrize("share", [4, 8, 16, 32])
@pytest.mark.parametrize("phase", [0, 1])
def test_a_band_gives_the_rms_of_a_tone_at_its_centre_and_little_two_octaves_away(share, phase):
    wave = 500 + 2**0.5 * np.sin(2 * np.pi * np.arange(128) / share + phase)
    found = features(np.column_stack([wave] * 3), hop=64)
    assert found[f"energy of acc_x near fs/{share}"] == pytest.approx(1, rel=0.01)
    far = share * 4 if share < 16 else share // 4
    assert found[f"energy of acc_x near fs/{far}"] < 0.2


def test_a_missing_reading_spoils_its_channel_in_the_windows_that_hold_it_and_no_more():
    samples = np.random.default_rng(0).normal(size=(40, 3))
    clean = features(samples, 8, 4)
    samples[13, 1] = np.nan
    for name, values in features(samples, 8, 4).items():
        spoiled = [2, 3] if "acc_y" in name or "xyz" in name else []
        assert np.flatnonzero(np.isnan(values)).tolist() == spoiled
        assert np.array_equal(np.delete(values, spoiled), np.delete(clean[name], spoiled))


@pytest.mark.parametrize(
    ("names", "found"),
    [
        (["ax", "ay", "az", "wx", "wy"], {"axyz": (0, 1, 2)}),
        (["Z (g)", "Y (g)", "X (g)"], {"XYZ (g)": (2, 1, 0)}),
        (["flux_x", "flux_y", "flux_z", "max"], {"flux_xyz": (0, 1, 2)}),
    ],
)
def test_the_axes_of_a_sensor_are_known_by_their_names(names, found):
    assert bank.sensors(names) == found


def test_a_band_is_named_in_hertz_where_the_rate_is_known():
    window = Window(64, 64, AXES, rate=416.0)
    assert bank.name_of(window, Measure("energy", (2,), band=Band(3, 8))).endswith("near 156 Hz")


def test_hold_keeps_the_answer_until_enough_windows_agree():
    labels = np.array([2, 0, 0, 1, 0, 0, 0, 2, 2, 1, 1, 1])
    assert held(labels, 3).tolist() == [2, 2, 2, 2, 2, 2, 0, 0, 0, 0, 0, 1]


def test_training_is_kept_apart_from_the_windows_that_overlap_a_test():
    times = np.array([0, 1, 2, 3, 4, 5, 6, 7, 11, 12])
    data = Dataset((), np.zeros((10, 0)), "", (), times, times=times, window=Window(9, 3, AXES))
    apart = data.training_rows_for(np.isin(times, [3, 7]))
    assert times[apart].tolist() == [0, 11, 12]


def test_a_model_file_holds_the_window():
    model = model_of()
    assert file.loads(file.dumps(model)) == model


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("measure", {"statistic": "spred", "of": ["acc_x"]}, "did you mean 'spread'"),
        ("measure", {"statistic": "mean", "of": ["acc"]}, "no channel 'acc'"),
        ("measure", {"statistic": "share", "of": ["acc_x"]}, "takes 3 different channels"),
        ("measure", {"statistic": "mean", "of": ["acc_x"], "every": 3}, "power of two"),
        ("measure", {"statistic": "energy", "of": ["acc_x"], "band": [2, 16]}, "fit in the hop"),
        ("measure", None, "each feature has a measure"),
        ("scale", {"step": 0.3}, "remove `scale`"),
    ],
)
def test_a_feature_that_no_target_could_compute_is_refused(key, value, message):
    document = json.loads(file.dumps(few_features()))
    document["features"][1][key] = value
    with pytest.raises(FuzzcError, match=rf"features\[1\]: .*{message}"):
        file.loads(json.dumps(document))


def test_only_the_samples_and_their_timing_are_the_interface():
    old = few_features()

    def changes(new):
        return interface.incompatibilities(interface.interface_of(old), interface.interface_of(new))

    other = model_of(16, 8, lambda measure: measure.statistic == "maximum")
    assert not changes(other)
    assert identity.layout_hash(other) == identity.layout_hash(old)
    assert identity.interface_hash(other) != identity.interface_hash(old)
    assert "takes windows of 32 samples" in changes(few_features(32))[0]
    coarse = (Channel("acc_x", Scale(0.01)), *old.window.channels[1:])
    rescaled = replace(old, window=old.window._replace(channels=coarse))
    assert "channel 'acc_x': the integer scale" in changes(rescaled)[0]


def test_a_saved_model_of_recordings_still_gives_the_same_features_and_labels():
    path = ROOT / "tests" / "fixtures" / "format-2" / "recordings.json"
    model, saved = file.load(path), json.loads(path.with_suffix(".predictions.json").read_text())
    x = measured(model.window, cut(model.window, np.array(saved["samples"], float)))
    np.testing.assert_allclose(x, np.array(saved["features"], float), rtol=1e-7)
    assert [model.classes[label] for label in reference.predict(model, x)] == saved["labels"]
    assert json.loads(file.dumps(model)) == json.loads(path.read_text())
    assert [identity.model_hash(model), identity.interface_hash(model)] == saved["hashes"]
