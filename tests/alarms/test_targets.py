"""Monotone constraints and a decision hold in every compiled target, as their callers see them."""

from dataclasses import replace

import numpy as np
import onnxruntime
import pytest

import fuzzc
from fuzzc.model import monotone, reference
from fuzzc.model.tuning import Goal
from fuzzc.model.types import Decision, Interval
from fuzzc.training.decision.tune import on_new_rows
from tests.alarms.support import GAUGE, rows
from tests.monotone_models import monotone_model, sweeps
from tests.randomised import each_seed
from tests.support import EXAMPLE_DATA, needs_tools

pytestmark = needs_tools("cc")
OPTIONS = {
    "float": {},
    "integer": {"integer": True},
    "compact": {"integer": True, "compact": True},
    "onnx": {"status": True},
}
# One step of the type that holds a probability, with a little to spare.
ROUNDING = {"float": 1e-6, "onnx": 1e-6, "integer": 2**-13}


class Onnx:
    def __init__(self, path, classes):
        self.session, self.classes = onnxruntime.InferenceSession(str(path)), classes

    def output(self, name, x):
        return self.session.run([name], {"X": x})[0]

    def predict(self, x):
        return (self.output("label", x)[:, None] == np.array(self.classes)).argmax(axis=1)

    def predict_proba(self, x):
        return self.output("probabilities", x)

    def status(self, x):
        return self.output("status", x)


def compiled(model, target, folder):
    path = folder / ("m.onnx" if target == "onnx" else "m.c")
    fuzzc.compile(model, path, verify=False, **OPTIONS[target])
    return Onnx(path, model.classes) if target == "onnx" else fuzzc.CompiledModel(path)


@pytest.mark.parametrize("target", OPTIONS)
@each_seed(4)
def test_no_step_goes_the_wrong_way(target, seed, tmp_path):
    model = monotone_model(seed, classes=2 + seed % 3, exponents=seed % 4 == 3)
    constraints = monotone.constraints(model.features)
    probes = [sweeps(model, constraint.feature, seed, count=100) for constraint in constraints]
    # Offsets that level the classes, so that labels do change along the sweeps.
    level = reference.midpoints(reference.scores(model, np.vstack(probes[0]))).mean(axis=0)
    model = replace(model, decision=Decision(tuple((level.max() - level).round(3).tolist())))
    try:
        code, changes = compiled(model, target, tmp_path), 0
    except fuzzc.FuzzcError as error:
        assert "has the exponent" in str(error)
        pytest.skip("integer code refuses so large an exponent")
    for (_, then, direction), x in zip(constraints, probes, strict=True):
        flat = np.vstack(x)
        steps = direction * np.diff((code.predict(flat) == then).reshape(x.shape[:2]).astype(int))
        assert steps.min() >= 0
        changes += steps.sum()
        if target in ROUNDING:
            shares = code.predict_proba(flat)[:, then].reshape(x.shape[:2]).astype(float)
            assert (direction * np.diff(shares)).min() >= -ROUNDING[target]
    assert changes


@pytest.mark.parametrize("target", OPTIONS)
def test_the_alarm_and_the_unsure_flag_keep_their_rates(target, tmp_path):
    gauge = replace(GAUGE, features=(replace(GAUGE.features[0], range=Interval(-6, 8)),))
    model = on_new_rows(gauge, rows(20_000), Goal("worn", false_alarms=0.01, max_error=0.02))
    code, new = compiled(model, target, tmp_path), rows(20_000, seed=1)
    labels, unsure = code.predict(new.x), code.status(new.x) & fuzzc.Status.UNSURE > 0
    assert (labels != reference.predict(model, new.x)).sum() <= 2
    assert (reference.predict(gauge, new.x) != labels).sum() > 100
    for name, seen in (
        ("false_alarms", labels[new.y == 0].mean()),
        ("error", (labels != new.y)[~unsure].mean()),
        ("unsure", unsure.mean()),
    ):
        low, high = getattr(model.tuning.expected, name).interval
        assert low <= seen <= high


def test_a_learned_constraint_holds_where_the_rows_say_otherwise():
    """Versicolor lies between the others, so free rules rise and then fall for it."""
    asked = {
        "increasing": {"petal_length": "Iris-versicolor"},
        "decreasing": {"petal_width": "Iris-setosa"},
    }
    model = fuzzc.train(EXAMPLE_DATA / "iris.csv", fuzzc.Settings(**asked))
    constraints = monotone.constraints(model.features)
    assert len(constraints) == 2
    assert {2, 3} & {*model.used_features}
    for feature, then, direction in constraints:
        x = sweeps(model, feature)
        shares = reference.predict_proba(model, np.vstack(x))[:, then].reshape(x.shape[:2])
        assert (direction * np.diff(shares)).min() > -1e-12
