"""Retraining keeps the old model's interface, and declared scales and ranges are kept."""

from dataclasses import replace

import numpy as np
import pytest

from fuzzc.errors import FuzzcError
from fuzzc.model.types import Scale
from tests.data.support import read
from tests.support import PUMP

OLD = replace(PUMP, features=(replace(PUMP.features[0], scale=Scale(0.001)), PUMP.features[1]))
NEW = "state,mode,spare,vibration\nworn,stop,1,9\nbent,boost,5,2\nworn,idle,2,1\n"


def test_order_codes_and_scales_are_kept(tmp_path, caplog):
    table = read(tmp_path, NEW, like=OLD)
    vibration, mode = table.data.features
    assert (vibration.scale, vibration.range, vibration.terms) == (Scale(0.001), None, ())
    assert mode.categories == ("idle", "run", "stop", "boost")
    assert (table.data.classes, table.data.y.tolist()) == (("ok", "worn", "bent"), [1, 2, 1])
    assert table.data.x.tolist() == [[9, 2], [2, 3], [1, 0]]
    assert table.left_out == {"spare": "not in the old model"}
    assert not caplog.text


def test_a_new_column_is_appended_only_when_asked_for(tmp_path):
    features = read(tmp_path, NEW, like=OLD, numeric=["spare"]).data.features
    assert [feature.name for feature in features] == ["vibration", "mode", "spare"]


def test_kinds_are_kept(tmp_path):
    text = "vibration,mode,state\n1,7,ok\n2,8,worn\n"
    assert read(tmp_path, text, like=OLD).data.features[1].categories[3:] == ("7", "8")
    with pytest.raises(FuzzcError, match="must stay the kind"):
        read(tmp_path, text, like=OLD, numeric=["mode"])
    with pytest.raises(FuzzcError, match="'high' in the column 'vibration'"):
        read(tmp_path, text.replace("1,7", "high,7"), like=OLD)


def test_a_column_that_is_gone_keeps_its_slot_only_when_asked(tmp_path):
    text = "vibration,state\n1,ok\n2,worn\n"
    with pytest.raises(FuzzcError, match=r"no column 'mode'.*--ignore"):
        read(tmp_path, text, like=OLD)
    data = read(tmp_path, text, like=OLD, ignore=["mode"]).data
    assert data.features[1].categories == ("idle", "run", "stop")
    assert np.isnan(data.x[:, 1]).all()


def test_labels_keep_their_type(tmp_path):
    text = "vibration,mode,state\n1,run,{}\n2,run,{}\n"
    assert read(tmp_path, text.format(1, 2), like=OLD).data.classes == ("ok", "worn", "1", "2")
    numbered = replace(OLD, classes=(3, 5))
    assert read(tmp_path, text.format("5.0", 1), like=numbered).data.classes == (3, 5, 1)
    with pytest.raises(FuzzcError, match="old ones' type"):
        read(tmp_path, text.format(5, "bent"), like=numbered)


def test_readings_past_a_scale_or_a_range_are_reported(tmp_path, caplog):
    wide = NEW.replace(",9\n", ",90\n")
    read(tmp_path, wide, like=OLD)
    assert "what its scale can code, -32.767 to 32.767" in caplog.text
    caplog.clear()
    declared = {"scales": {"vibration": (0.01, 5)}, "ranges": {"vibration": (0, 50)}}
    feature = read(tmp_path, wide, like=OLD, **declared).data.features[0]
    assert (feature.scale, feature.range) == (Scale(0.01, 5), (0, 50))
    assert "its declared range, 0 to 50" in caplog.text
    assert "scale can code" not in caplog.text


@pytest.mark.parametrize(
    "declared",
    [
        {"scales": {"vibration": (0, 0)}},
        {"scales": {"vibration": (1, np.nan)}},
        {"ranges": {"vibration": (5, 1)}},
        {"ranges": {"mode": (0, 1)}},
    ],
)
def test_impossible_declarations_are_refused(tmp_path, declared):
    with pytest.raises(FuzzcError, match=r"vibration|mode"):
        read(tmp_path, NEW, target="state", **declared)
