"""The C and ONNX of models of recordings, and that verification sees a fault in any link."""

import re
import subprocess

import numpy as np
import pytest

import fuzzc
from benchmarks.front_end_size import built_size, random_model
from fuzzc import FuzzcError
from fuzzc.compiler.front_end import lower_window
from fuzzc.compiler.front_end_size import flash_of
from fuzzc.model import file
from fuzzc.model.windows import held
from tests.cli.support import run_json
from tests.randomised import each_seed
from tests.recordings.support import few_features, model_of, save, tone
from tests.support import needs_tools

pytestmark = needs_tools("cc")
FORMS = {"float": {}, "integer": {"integer": True}, "compact": {"integer": True, "compact": True}}
STRICT = "-std=c99 -Wall -Wextra -Wconversion -Wshadow -Wpedantic -Werror"


def one_of_each(measure):
    return measure.channels in ((0,), (0, 1, 2)) or measure[:2] == ("mean", (3,))


@pytest.mark.parametrize(
    ("form", "length", "hop"),
    [
        ("float", 128, 64),
        ("float", 7, 1),
        ("float", 10, 25),
        ("integer", 255, 64),
        ("integer", 100, 33),
        ("compact", 24, 8),
    ],
)
def test_every_statistic_agrees_with_the_reference(form, length, hop, tmp_path):
    options = FORMS[form] | {"cflags": STRICT, "only": ["push"]}
    report = fuzzc.compile(model_of(length, hop, one_of_each), tmp_path / "m.c", hold=2, **options)
    assert report.findings.stream.windows > 30


@pytest.mark.parametrize(
    ("length", "hop", "statistics"),
    [
        (40, 16, "mean spread minimum maximum range change roughness share magnitude"),
        (16, 16, "change"),
        (9, 1, "minimum"),
        (16, 8, "spread"),
    ],
)
def test_compact_code_walks_a_table_of_features(length, hop, statistics, tmp_path):
    def chosen(measure):
        needs_code = measure.statistic in ("minimum", "maximum") and len(measure.channels) > 1
        return measure.statistic in statistics.split() and one_of_each(measure) and not needs_code

    options = FORMS["compact"] | {"cflags": STRICT, "only": ["advance"]}
    report = fuzzc.compile(model_of(length, hop, chosen), tmp_path / "m.c", **options)
    assert report.findings.stream.windows > 25 and "fz_outputs" in (tmp_path / "m.c").read_text()


def test_the_longest_window_does_not_overflow(tmp_path):
    model = model_of(32768, 32768, lambda m: one_of_each(m) and m.band in (None, (2, 64)))
    options = {"integer": True, "only": ["push"]}
    assert fuzzc.compile(model, tmp_path / "m.c", **options).findings.stream.windows > 20


def test_floats_hold_under_fast_math(tmp_path):
    model = model_of(64, 32, one_of_each)
    report = fuzzc.compile(model, tmp_path / "m.c", cflags="-O3 -ffast-math", only=["push"])
    assert report.findings.stream.windows > 30


def test_a_model_with_no_rules_still_answers_each_hop(tmp_path):
    model = few_features()
    model = type(model)(**vars(model) | {"rules": model.rules[-1:]})
    assert fuzzc.compile(model, tmp_path / "m.c", cflags=STRICT).findings.stream.windows > 30


def test_a_caller_gets_the_labels_that_predict_prints(tmp_path):
    model = few_features()
    samples = np.concatenate([tone(40, 0.3, 3), tone(64, 0.01, 0.01), tone(40, 0.3, 3)])
    samples = np.column_stack([samples, np.zeros((len(samples), 2))])
    fuzzc.compile(model, tmp_path / "m.c", integer=True, hold=3, verify=False)
    rows = ",".join(f"{{{round(1000 * x)}, 0, 0, 0, 0}}" for x in samples[:, 0])
    (tmp_path / "main.c").write_text(
        f'#include <stdio.h>\n#include "m.h"\nconst int16_t s[][M_N_CHANNELS] = {{{rows}}};\n'
        "int main(void) { m_state state; m_reset(&state);\n"
        "for (size_t i = 0; i < sizeof s / sizeof *s; i++)\n"
        'printf("%d ", m_push_i16(&state, s[i])); }'
    )
    subprocess.run(["cc", "main.c", "m.c", "-o", "main"], cwd=tmp_path, check=True)
    answers = np.array(subprocess.check_output([tmp_path / "main"]).split(), int)
    alone = np.array([model.classes.index(label) for label in fuzzc.predict(model, samples)])
    assert np.flatnonzero(answers >= 0).tolist() == list(range(15, len(samples), 8))
    assert answers[answers >= 0].tolist() == held(alone, 3).tolist() != alone.tolist()


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    for form in ("float", "integer"):
        options = FORMS[form] | {"only": ["push"], "hold": 2, "verify": False}
        fuzzc.compile(few_features(), folder / form / "m.c", **options)
    return folder


@pytest.mark.parametrize(
    ("form", "right", "wrong", "message"),
    [
        ("integer", r"moments->sum_and_carries \+= 0x1000000u;", "", "spread of acc_x"),
        ("integer", r"\(position == 7u\)", "(position == 6u)", "no window ends"),
        ("integer", r"(spoiled\[0\]) = 2u", r"\1 = 3u", "differs from the reference"),
        ("integer", r"agreeing == 2u", "agreeing == 1u", "M_HOLD"),
        ("integer", r"state->waiting = 2u;", "state->waiting = 1u;", "no window ends"),
        ("float", r"moments->pivot = reading;", "", "spread of acc_x|roughness"),
        ("float", r"/ 15\.0f", "/ 16.0f", "roughness of acc_x"),
    ],
)
def test_a_fault_in_the_chain_is_caught(form, right, wrong, message, sources, tmp_path):
    faulty, count = re.subn(right, wrong, (sources / form / "m.c").read_text())
    assert count
    (tmp_path / "m.c").write_text(faulty)
    (tmp_path / "m.h").write_text((sources / form / "m.h").read_text())
    with pytest.raises(FuzzcError, match=message):
        fuzzc.verify(few_features(), tmp_path / "m.c")


@needs_tools("arm-none-eabi-gcc", "avr-gcc", "simavr")
@pytest.mark.parametrize("chip", ["cortex-m0", "atmega328p"])
def test_a_chip_runs_the_chain_and_reports_its_cost(chip, tmp_path):
    file.save(model_of(16, 8, lambda m: m.channels == (0,)), tmp_path / "m.json")
    data = save(tmp_path / "field.csv", tone(300, 0.1))
    options = ("--integer", "--only", "push", "--on", chip, "--data", data)
    found = run_json("compile", tmp_path / "m.json", "-o", tmp_path / "m.c", *options)
    cost, stream = found["cost"], found["stream"]
    assert cost["function"] == "m_push_i16" and 0 < cost["state"] < 200
    assert 8 * stream["steps_a_sample"] < stream["steps_a_window"] < 8 * cost["worst"]
    assert cost["worst"] >= cost["worst_seen"]
    assert stream["changed_by_rounding"] == 0


@pytest.mark.parametrize(("length", "hop"), [(128, 64), (50, 20)])
def test_onnx_takes_windows(length, hop, tmp_path):
    import onnxruntime

    model = model_of(length, hop, one_of_each)
    fuzzc.compile(model, tmp_path / "m.onnx")
    windows = np.random.default_rng(0).normal(size=(20, length, 5)).astype(np.float32)
    windows *= np.geomspace(0.01, 10, 20, dtype=np.float32)[:, None, None]
    (labels,) = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(["label"], {"X": windows})
    assert labels.tolist() == fuzzc.predict(model, windows).tolist()
    with pytest.raises(FuzzcError, match="--hold"):
        fuzzc.compile(model, tmp_path / "m.onnx", hold=2)


@needs_tools("arm-none-eabi-gcc")
@each_seed(3, first=1001)
def test_the_flash_of_a_front_end_is_estimated_closely(seed):
    model = random_model(seed)
    assert 0 <= flash_of(lower_window(model)) - built_size(model) <= 250


@needs_tools("arduino-builder", "avr-gcc")
def test_the_sketch_feeds_push_and_builds(tmp_path):
    fuzzc.compile(few_features(), tmp_path / "libraries" / "Hum", arduino=True, integer=True)
    sketch = tmp_path / "libraries" / "Hum" / "examples" / "Classify" / "Classify.ino"
    assert "Hum_push(&state, sample)" in sketch.read_text()
    assert "MICROSECONDS_A_SAMPLE = 10000UL" in sketch.read_text()
    (tmp_path / "build").mkdir()
    command = ["arduino-builder", "-fqbn", "arduino:avr:uno", "-tools", "/usr/bin"]
    for folder in ("/usr/share/arduino/hardware", "/usr/share/arduino-builder"):
        command += ["-hardware", folder]
    command += ["-prefs=compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__"]
    command += ["-libraries", tmp_path / "libraries", "-build-path", tmp_path / "build", sketch]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
