"""What a reviewer of the generated C asks for, and what must not be overwritten for it."""

import re
import subprocess

import numpy as np
import pytest

from fuzzc import api
from fuzzc.compiler import c
from fuzzc.compiler.c.functions import offered
from fuzzc.compiler.passes import make_plan
from fuzzc.errors import FuzzcError
from fuzzc.model.file import dumps
from fuzzc.verification import chips
from tests.compiler.support import (
    FORMAT_2,
    WARNINGS,
    both_kinds,
    every_form,
    linear_model,
    model_of,
    number,
    rule,
    run,
    with_exponents,
    written,
)
from tests.support import PUMP, ROOT, needs_tools

pytestmark = needs_tools("gcc", "clang", "cppcheck", "arm-none-eabi-gcc")
EVERYTHING = with_exponents(FORMAT_2, 1.0, 1.0, 1.0, 0.5)
integer_forms = pytest.mark.parametrize(
    "evaluator", ["straight", "looped", "compact"], indirect=True
)


@integer_forms
def test_misra_finds_only_the_documented_deviations(tmp_path, evaluator):
    source = written(EVERYTHING, tmp_path, True, compact=evaluator == "compact")
    command = ["cppcheck", "--quiet", "--addon=misra", "--std=c99", "--template={id}", source]
    found = set(subprocess.run(command, capture_output=True, text=True, check=True).stderr.split())
    section = (ROOT / "docs" / "c.md").read_text("utf-8").split("## MISRA")[1].split("\n## ")[0]
    documented = {f"misra-c2012-{rule}" for rule in re.findall(r"(?m)^\| (\d+\.\d+) ", section)}
    assert found
    assert found <= documented
    assert len(documented) <= 5


@integer_forms
def test_integer_code_needs_no_floating_point_register(tmp_path, evaluator):
    source = written(EVERYTHING, tmp_path, True, compact=evaluator == "compact")
    for cc in ("arm-none-eabi-gcc -mcpu=cortex-m4 -mfloat-abi=hard", "clang --target=aarch64-elf"):
        flags = ["-ffreestanding", "-mgeneral-regs-only", "-c", "-o", tmp_path / "m.o"]
        run(*cc.split(), *flags, source)


@every_form
def test_each_function_builds_alone_with_nothing_unused(tmp_path, evaluator, form):
    """Without `inline`, the compiler objects to any routine or table that is not reached."""
    sources = []
    for short, function in offered("m", form["integer"], form.get("compact", False)).items():
        (folder := tmp_path / short).mkdir()
        sources.append(written(EVERYTHING, folder, only=(short,), **form))
        declared = re.findall(r"\b(m_\w+)\(", (folder / "m.h").read_text())
        assert declared == [function.symbol]
    strict = ["-Dinline=", "-Wunused-const-variable", "-Wmissing-prototypes", *WARNINGS.split()]
    run("clang", "-std=c99", "-fsyntax-only", *strict, *sources)


def test_the_rules_come_first_in_the_headers_names_with_their_own_numbers():
    source = c.generate(make_plan(PUMP), c.Options("pump")).source
    assert re.search(r"(\w+)\([^;{]*\) \{", source.split("\n\n/* The rules")[1])[1] == "fz_rules"
    assert not re.search(r"(?m)^\w.*\) \{", source.split("/* The rules")[0])
    assert "&x[PUMP_FEATURE_VIBRATION], 4.0f, 6.0f, 0.0f)" in source
    assert "FZ_BIT(PUMP_CATEGORY_MODE_RUN) | FZ_BIT(PUMP_CATEGORY_MODE_STOP)" in source
    assert re.search(r"score\[PUMP_CLASS_WORN\] \+?= ", source)
    assert "FZ_WEIGHT(0.2f, 0.2f)" in source
    assert not re.search(r"\bx\[\d", source)


def test_only_takes_text_or_a_list_and_suggests_a_name(tmp_path):
    for only in ("predict, status_i16", ["status", "predict"]):
        api.compile(PUMP, tmp_path / "m.c", integer=True, only=only, verify=False)
        declared = re.findall(r"\b(m_\w+)\(", (tmp_path / "m.h").read_text())
        assert declared == ["m_predict_i16", "m_status_i16"]
    with pytest.raises(FuzzcError, match=r"no function 'predit'.*'predict'"):
        api.compile(PUMP, tmp_path / "m.c", only="predit")
    with pytest.raises(FuzzcError, match="--only does not apply to ONNX"):
        api.compile(PUMP, tmp_path / "m.onnx", only="predict")


def test_a_build_without_optimisation_stays_small(tmp_path):
    source, row = written(linear_model(0, rules=20), tmp_path, True), np.zeros((1, 5), np.int16)
    cost = chips.measure("cortex-m0", [source], "m_predict_i16", row, ["-O0"])
    assert cost.flash < 4000
    assert cost.stack < 400


@both_kinds
def test_a_tie_costs_no_second_copy_of_the_rules_and_a_build_for_size_stays_fast(tmp_path, integer):
    features = [number(name, 1, 6) for name in "abcdef"]
    rows = np.full((1, 6), 3, np.int16 if integer else np.float32)

    def cost(last_weight, level):
        rules = [rule({f: 2}, 0, 2.0**f, 2.0 ** (f + 1)) for f in range(5)]
        model = model_of(features, [*rules, rule({5: 2}, 1, last_weight)])
        source = written(model, tmp_path, integer)
        assert ("fz_break_tie" in source.read_text()) == (last_weight == 1.5)
        return chips.measure("cortex-m4f", [source], "m_predict" + "_i16" * integer, rows, [level])

    plain, tied, small = cost(1.7, "-O2"), cost(1.5, "-O2"), cost(1.7, "-Os")
    assert tied.flash < 1.5 * plain.flash
    assert small.mean < 2.2 * plain.mean


@pytest.mark.parametrize("name", ["m.c", "m.h", "m.onnx", "m.bin", "lib/library.json"])
def test_a_file_that_is_not_fuzzcs_is_kept_unless_forced(tmp_path, name):
    theirs = tmp_path / name
    theirs.parent.mkdir(exist_ok=True)
    theirs.write_text("mine")
    out = {"m.h": tmp_path / "m.c", "lib/library.json": theirs.parent}.get(name, theirs)
    options = {"arduino": out.is_dir(), "verify": False}
    with pytest.raises(FuzzcError, match=re.escape(theirs.name)):
        api.compile(PUMP, out, **options)
    assert theirs.read_text() == "mine"
    api.compile(PUMP, out, force=True, **options)
    assert theirs.read_bytes() != b"mine"
    assert api.compile(PUMP, out, **options).files


def test_the_model_is_never_its_own_output(tmp_path):
    (path := tmp_path / "m.bin").write_text(dumps(PUMP))
    with pytest.raises(FuzzcError, match="is an input"):
        api.compile(path, path)


def test_an_edited_sketch_outlives_a_new_compile(tmp_path):
    sketch = tmp_path / "examples" / "Classify" / "Classify.ino"
    api.compile(PUMP, tmp_path, name="pump", arduino=True, verify=False)
    assert sketch in api.compile(PUMP, tmp_path, name="pump", arduino=True, verify=False).files
    sketch.write_text(edited := sketch.read_text().replace("9600", "115200"))
    api.compile(PUMP, tmp_path, name="pump", arduino=True, verify=False)
    assert sketch.read_text() == edited
    assert re.search(r"(?m)^url=https://", (tmp_path / "library.properties").read_text())
