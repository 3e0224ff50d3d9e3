import inspect
import logging
from dataclasses import fields, replace

import numpy as np
import pytest

import fuzzc
from fuzzc import build
from fuzzc.build import Options, compile_model, verify_output
from fuzzc.compiler import c
from fuzzc.compiler.passes import make_plan
from fuzzc.errors import FuzzcError
from fuzzc.model import reference
from fuzzc.model.types import Interval, Scale
from fuzzc.verification.c.compiled import CompiledModel
from fuzzc.verification.compare import VerificationError
from tests.support import PUMP, needs_tools, random_rows
from tests.verification.support import with_feature, with_rule

pytestmark = needs_tools("cc")

QUICK = Options(verify=False)
HEAVIER = with_rule(PUMP, 0, weight=Interval(0.8, 0.95))
RECODED = with_feature(PUMP, 1, categories=("run", "idle", "stop"))
COARSE = with_feature(PUMP, 0, scale=Scale(1.0), range=Interval(0, 8.5))
both_kinds = pytest.mark.parametrize("name", ["pump.c", "pump.onnx"])


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_compile_writes_two_files_whose_name_and_kind_verify_finds(tmp_path):
    out = tmp_path / "new folder" / "2-pump.c"
    report = compile_model(PUMP, out, Options(name="motor", integer=True))
    assert report.files == {path: len(text) for path, text in contents(tmp_path).items()}
    assert list(report.files) == [out, out.with_suffix(".h")]
    assert verify_output(PUMP, out) == report.findings
    assert {"motor_predict_i16", "motor_quantize"} <= set(report.findings.agreement.entry_points)


@both_kinds
def test_a_wrong_output_is_not_written_and_the_old_one_survives(tmp_path, monkeypatch, name):
    compile_model(PUMP, tmp_path / name, QUICK)
    before = contents(tmp_path)
    for target in (build.c, build.onnx):
        monkeypatch.setattr(target, "make_plan", lambda _: make_plan(HEAVIER))
    for out in (tmp_path / name, tmp_path / "new" / name):
        with pytest.raises(VerificationError, match="was not written"):
            compile_model(PUMP, out)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("during", ["fuzzc.verification.c.verify.compare", "shutil.copymode"])
def test_the_old_output_survives_ctrl_c(tmp_path, monkeypatch, during):
    def interrupt(*_):
        raise KeyboardInterrupt

    compile_model(PUMP, tmp_path / "pump.c", QUICK)
    before = contents(tmp_path)
    monkeypatch.setattr(during, interrupt)
    with pytest.raises(KeyboardInterrupt):
        compile_model(HEAVIER, tmp_path / "pump.c")
    assert contents(tmp_path) == before


def test_without_a_c_compiler_it_says_what_to_do(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CC", raising=False)
    with pytest.raises(FuzzcError, match=r"no C compiler was found.*apt install gcc.*--no-verify"):
        compile_model(PUMP, tmp_path / "pump.c")
    assert not contents(tmp_path)
    assert compile_model(PUMP, tmp_path / "pump.c", QUICK).findings.agreement is None
    assert len(contents(tmp_path)) == 2


@needs_tools("clang", "g++")
@pytest.mark.parametrize(
    ("cc", "cflags"),
    [("clang", "-O3 -ffast-math"), ("g++", "-Ofast -Wall -Wextra -Werror -fvisibility=hidden")],
)
def test_the_users_compiler_and_flags_are_used(tmp_path, cc, cflags):
    out = tmp_path / "pump.c"
    compile_model(PUMP, out, Options(cc=cc, cflags=cflags))
    out.write_text("#if __FAST_MATH__\n#error both were used\n#endif\n" + out.read_text())
    with pytest.raises(VerificationError, match=r"(?s)does not build with \S+:.*both were used"):
        verify_output(PUMP, out, Options(cc=cc, cflags=cflags))


@both_kinds
def test_an_output_of_another_model_fails(tmp_path, name):
    out = tmp_path / name
    compile_model(PUMP, out, QUICK)
    with pytest.raises(VerificationError, match=r"(?s)from another model.*reference:"):
        verify_output(HEAVIER, out)
    with pytest.raises(VerificationError, match="category 'idle' moved from code 0 to 1"):
        verify_output(RECODED, out)
    with pytest.raises(VerificationError, match="no row told the two apart"):
        verify_output(replace(PUMP, target="condition"), out)


@both_kinds
def test_a_file_that_is_missing_or_not_ours_fails(tmp_path, name):
    with pytest.raises(FuzzcError, match="No such file"):
        verify_output(PUMP, tmp_path / name)
    (tmp_path / name).write_text("int main(void) { return 0; }")
    with pytest.raises(FuzzcError, match="not an output of fuzzc"):
        verify_output(PUMP, tmp_path / name)


@pytest.mark.parametrize(
    ("name", "arduino"), [("pump.c", False), ("pump.onnx", False), ("Pump", True)]
)
def test_an_incompatible_interface_is_not_overwritten_unless_forced(tmp_path, name, arduino):
    out, options = tmp_path / name, replace(QUICK, arduino=arduino)
    compile_model(PUMP, out, options)
    compile_model(HEAVIER, out, options)
    before = contents(tmp_path)
    with pytest.raises(FuzzcError, match=r"(?s)'mode': category 'idle' moved.*--like.*--force"):
        compile_model(RECODED, out, options)
    assert contents(tmp_path) == before
    compile_model(RECODED, out, replace(options, force=True))
    assert contents(tmp_path) != before


def test_a_changed_scale_matters_to_integer_code_alone(tmp_path):
    finer = with_feature(PUMP, 0, scale=Scale(0.001))
    for model in (PUMP, finer):
        compile_model(model, tmp_path / "float.c", QUICK)
    compile_model(PUMP, tmp_path / "fixed.c", replace(QUICK, integer=True))
    with pytest.raises(FuzzcError, match="the integer scale was"):
        compile_model(finer, tmp_path / "fixed.c", replace(QUICK, integer=True))


def test_a_feature_that_is_newly_read_is_warned_of(tmp_path, caplog):
    compile_model(replace(PUMP, rules=PUMP.rules[1:]), tmp_path / "pump.c", QUICK)
    with caplog.at_level(logging.WARNING):
        compile_model(PUMP, tmp_path / "pump.c", QUICK)
    assert "now reads 'mode'" in caplog.text


@pytest.mark.parametrize("text", [b"void spin(void);", b"\xff", b'/* fuzzc interface: {"a": 1} */'])
def test_a_header_that_is_not_ours_is_not_overwritten_unless_forced(tmp_path, text):
    (tmp_path / "pump.h").write_bytes(text)
    with pytest.raises(FuzzcError, match=r"pump\.h"):
        compile_model(PUMP, tmp_path / "pump.c", QUICK)
    compile_model(PUMP, tmp_path / "pump.c", replace(QUICK, force=True))
    assert c.read_interface((tmp_path / "pump.h").read_text())["classes"] == ["ok", "worn"]


@pytest.mark.parametrize(
    ("name", "options", "said"),
    [
        ("pump.json", {}, "ends in .c, .onnx or .bin"),
        ("pump.c", {"arduino": True}, "with --arduino is a folder"),
        ("pump.onnx", {"integer": True}, "--integer does not apply to ONNX"),
        ("pump.onnx", {"on": "cortex-m0"}, "--on does not apply to ONNX"),
        ("pump.c", {"named_inputs": True}, "--named-inputs does not apply to C"),
        ("pump.c", {"on": "cortex-m0", "verify": False}, "cannot go with --no-verify"),
        ("pump.c", {"on": "cortex-m4"}, "did you mean 'cortex-m4f'"),
        ("pump.c", {"cc": "no-such-cc"}, "no-such-cc was not found"),
        ("pump.c", {"cflags": "'"}, "--cflags: no closing quotation"),
    ],
)
def test_a_request_that_makes_no_sense_is_refused(tmp_path, name, options, said):
    with pytest.raises(FuzzcError, match=said):
        compile_model(PUMP, tmp_path / name, Options(**options))
    assert not contents(tmp_path)


def test_rounding_that_costs_a_class_is_refused_unless_accepted(tmp_path):
    out = tmp_path / "pump.c"
    with pytest.raises(FuzzcError, match=r"random rows.*through 'vibration'.*--accept-rounding"):
        compile_model(COARSE, out, Options(integer=True))
    assert not contents(tmp_path)
    findings = compile_model(COARSE, out, Options(integer=True, accept_rounding=True)).findings
    assert findings.rounding.worst_loss > 0.01 and not findings.rounding.on_data


def test_rounding_is_judged_on_the_data_class_by_class(tmp_path):
    def cost(worn):
        # A reading of 5.4 is worn, and rounds to 5, which is ok.
        rows = np.float32([[1, 1]] * 1000 + [[7, 1]] * (worn - 1) + [[5.4, 1]])
        options = replace(QUICK, integer=True)
        return compile_model(COARSE, tmp_path / "pump.c", options, rows).findings.rounding

    rounding = cost(worn=100)
    assert (rounding.on_data, rounding.changed, rounding.worst_class) == (True, 1, "worn")
    with pytest.raises(FuzzcError, match=r"class 'worn' loses 1\.01%"):
        cost(worn=99)


@pytest.mark.parametrize("integer", [False, True])
def test_compiled_code_is_called_on_numpy_batches(tmp_path, integer):
    compile_model(PUMP, tmp_path / "pump.c", replace(QUICK, integer=integer))
    compiled = CompiledModel(tmp_path / "pump.c", cflags="-ffast-math")
    assert np.float32(2.0**-126) / np.float32(4) * np.float32(4) == 2.0**-126  # not flushed
    x = random_rows(PUMP, 10_000).round(2)[::2]
    x.flags.writeable = False
    scores = reference.scores(PUMP, x)
    assert (compiled.predict(x) == reference.predict(PUMP, x)).all()
    assert (compiled.predict(np.asfortranarray(x, float)) == compiled.predict(x)).all()
    assert (compiled.status(x) == reference.status(PUMP, x)).mean() > 0.99
    for given, wanted in [
        (compiled.scores(x), scores),
        (compiled.firing(x), reference.firing(PUMP, x)),
        (compiled.margins(x), reference.margins(PUMP, scores)),
        (compiled.predict_proba(x), reference.probabilities(PUMP, scores)),
    ]:
        np.testing.assert_allclose(given, wanted, atol=1e-3 if integer else 1e-5)
    assert compiled.scores(x[:0]).shape == (0, 2, 2)
    with pytest.raises(FuzzcError, match="expected rows of 2 numbers"):
        compiled.predict(x[:, :1])
    if integer:
        assert (compiled.predict(compiled.quantize(x)) == compiled.predict(x)).all()


def test_an_onnx_file_keeps_the_inputs_and_outputs_that_callers_use(tmp_path):
    out = tmp_path / "pump.onnx"
    compile_model(PUMP, out, Options(status=True))
    with pytest.raises(FuzzcError, match="'status' is gone"):
        compile_model(PUMP, out)
    with pytest.raises(FuzzcError, match="without --named-inputs"):
        compile_model(PUMP, out, Options(status=True, named_inputs=True))
    assert compile_model(PUMP, out, Options(force=True)).files


def test_the_python_calls_show_every_option_and_name_a_misspelt_one(tmp_path):
    for call, kind in ((fuzzc.compile, Options), (fuzzc.verify, build.Checks)):
        keywords = list(inspect.signature(call).parameters)
        assert keywords == ["model", "output", "data", *(field.name for field in fields(kind))]
        with pytest.raises(TypeError, match="has no option 'cflag'; did you mean 'cflags'"):
            call(PUMP, tmp_path / "pump.c", cflag="-O3")
