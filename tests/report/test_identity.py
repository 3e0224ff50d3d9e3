"""What each hash sees, and which changes of interface are compatible."""

import json
from dataclasses import replace

import pytest

from fuzzc.model import identity, interface
from fuzzc.model.file import dumps, loads
from fuzzc.model.types import Feature, Provenance, Scale
from tests.randomised import each_seed
from tests.support import PUMP, random_model

VIBRATION, MODE = PUMP.features


def with_features(*features):
    return replace(PUMP, features=features, rules=())


def with_modes(*names):
    return with_features(VIBRATION, Feature("mode", categories=names))


def hashes(model):
    return identity.model_hash(model), identity.interface_hash(model), identity.layout_hash(model)


def incompatibilities(old, new, integer=True):
    stated = interface.Interface.from_json(
        json.loads(json.dumps(interface.interface_of(old, integer).to_json()))
    )
    return interface.incompatibilities(stated, interface.interface_of(new, integer))


def test_hashes_stay_what_firmware_has_asserted():
    assert hashes(PUMP) == (0xEA02A737, 0x93B838AA, 0x302C05A1)


@each_seed(5)
def test_hashes_survive_the_file_and_ignore_provenance(seed):
    model = replace(random_model(seed), sharpness=2)
    assert hashes(loads(dumps(model))) == hashes(model)
    assert hashes(replace(model, provenance=Provenance("9", "abc", 3))) == hashes(model)


@pytest.mark.parametrize(
    ("new", "changed"),
    [
        (replace(PUMP, rules=PUMP.rules[1:]), 1),
        (with_modes("idle", "run", "stop", "boost"), 2),
        (replace(PUMP, classes=("ok", "worn", "broken")), 2),
    ],
)
def test_a_compatible_change_keeps_the_layout_hash(new, changed):
    differing = [a != b for a, b in zip(hashes(PUMP), hashes(new), strict=True)]
    assert differing == [True] * changed + [False] * (3 - changed)
    assert incompatibilities(PUMP, new) == []


@pytest.mark.parametrize(
    ("new", "message"),
    [
        (with_features(MODE, VIBRATION), "'vibration' moved from position 0 to 1"),
        (with_features(VIBRATION), "'mode' is gone"),
        (with_features(VIBRATION, MODE, Feature("heat")), "'heat' is new"),
        (with_features(VIBRATION, Feature("mode")), "was a category and is a number"),
        (with_features(replace(VIBRATION, scale=Scale(0.01, 4)), MODE), "steps of 0.01 from 4"),
        (with_modes("idle", "run"), "category 'stop' is gone"),
        (with_modes("boost", "idle", "run", "stop"), "'idle' moved from code 0 to 1"),
        (replace(PUMP, classes=("worn", "ok")), "class 'ok' moved"),
    ],
)
def test_an_incompatible_change_is_named(new, message):
    assert message in incompatibilities(PUMP, new)[0]
    assert identity.interface_hash(new) != identity.interface_hash(PUMP)


def test_a_labels_type_counts():
    assert incompatibilities(replace(PUMP, classes=(0, 1)), replace(PUMP, classes=(False, True)))


def test_scales_matter_only_to_integer_code():
    new = with_features(replace(VIBRATION, scale=Scale(0.01)), MODE)
    assert incompatibilities(PUMP, new, integer=False) == []
    assert identity.layout_hash(new, False) == identity.layout_hash(PUMP, False)
    assert identity.layout_hash(new) != identity.layout_hash(PUMP)
