"""Every target against the reference on random models, and each shown to fail when it is wrong."""

import re
import subprocess
from dataclasses import replace

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import numpy_helper

from fuzzc.build import Options, compile_model, verify_output
from fuzzc.model.file import loads
from fuzzc.model.identity import model_hash
from fuzzc.verification.c.integer import verification_codes
from fuzzc.verification.c.interface import read_interface
from fuzzc.verification.compare import VerificationError
from fuzzc.verification.rows import verification_rows
from fuzzc.verification.tools import scratch_folder
from tests.randomised import scaled
from tests.support import PUMP, needs_tools, random_model
from tests.verification.support import in_format_2

pytestmark = needs_tools("cc")

# Its numbers are easy to find in generated output.
MARKED = loads("""
{"format": 1, "classes": ["cold", "hot"], "default": "cold",
 "features": [{"name": "t", "range": [0, 99], "lambda2": 1.375, "terms": {
   "low":  {"lower": [null, null, 21.5, 47.25], "upper": [null, null, 21.5, 47.25]},
   "high": {"lower": [33.75, 81.5, null, null], "upper": [33.75, 81.5, null, null]}}}],
 "rules": [{"if": {"t": "low"}, "then": "cold", "weight": [0.6875, 0.6875]},
           {"if": {"t": "high"}, "then": "hot", "weight": [0.8125, 0.9375]}]}""")
MARKS = {"breakpoint": 47.25, "weight": 0.8125, "exponent": 1.375}


def in_either_format(seed, **sizes):
    model = random_model(seed, **sizes)
    return in_format_2(model, seed) if seed % 2 else model


def models(exponents):
    return st.builds(
        in_either_format,
        seed=st.integers(0, 2**32),
        exponents=exponents,
        features=st.integers(1, 7),
        rules=st.integers(0, 24),
        classes=st.integers(1, 5),
    )


def agrees(model, name, **options):
    with scratch_folder() as folder:
        agreement = compile_model(model, folder / name, Options(**options)).findings.agreement
    return agreement.rows > 700 and agreement.tolerance_used <= 1


@settings(max_examples=scaled(6))
@given(models(st.booleans()))
def test_float_c_agrees_with_the_reference(model):
    assert agrees(model, "m.c")


@settings(max_examples=scaled(8))
@given(models(st.just(False)), st.booleans())
def test_integer_c_keeps_to_its_bound(model, compact):
    with scratch_folder() as folder:
        options = Options(integer=True, compact=compact, accept_rounding=True)
        findings = compile_model(model, folder / "m.c", options).findings
    assert findings.agreement.tolerance_used <= 1
    assert findings.error_bound < (0.5 if compact else 0.05)


@given(models(st.booleans()), st.booleans(), st.booleans())
def test_onnx_agrees_with_the_reference(model, named_inputs, status):
    assert agrees(model, "m.onnx", named_inputs=named_inputs, status=status)


def edited(path, pattern, replacement):
    text, count = re.subn(pattern, replacement, path.read_text())
    assert count, f"{pattern} is no longer in the generated code"
    path.write_text(text)


def unverified(model, out, **options):
    compile_model(model, out, Options(verify=False, **options))
    return out


@pytest.mark.parametrize("value", MARKS.values(), ids=MARKS)
def test_a_number_moved_by_one_percent_in_c_is_caught(tmp_path, value):
    out = unverified(MARKED, tmp_path / "m.c")
    edited(out, rf"\b{value}f", f"{value * 1.01}f")
    with pytest.raises(VerificationError, match=r"(?s)fails verification.*row: +t = .*reference:"):
        verify_output(MARKED, out)


@pytest.mark.parametrize("integer", [False, True])
def test_a_changed_class_in_c_is_caught(tmp_path, integer):
    other = replace(MARKED, rules=(replace(MARKED.rules[0], then=1), MARKED.rules[1]))
    out = unverified(other, tmp_path / "m.c", integer=integer)
    for path in (out, out.with_suffix(".h")):  # so that the hash does not give it away
        text = path.read_text()
        path.write_text(text.replace(f"{model_hash(other):08X}", f"{model_hash(MARKED):08X}"))
    with pytest.raises(VerificationError, match=r"fails verification: m_scores\w* differs"):
        verify_output(MARKED, out)


def edit_tensors(path, edit):
    graph = onnx.load(path)
    before = graph.SerializeToString()
    for tensor in graph.graph.initializer:
        tensor.CopyFrom(numpy_helper.from_array(edit(numpy_helper.to_array(tensor)), tensor.name))
    assert graph.SerializeToString() != before
    onnx.save(graph, path)


@pytest.mark.parametrize("value", MARKS.values(), ids=MARKS)
def test_a_number_moved_by_one_percent_in_onnx_is_caught(tmp_path, value):
    out = unverified(MARKED, tmp_path / "m.onnx")
    edit_tensors(out, lambda a: np.where(a == value, a * 1.01, a) if a.dtype.kind == "f" else a)
    with pytest.raises(VerificationError, match=r"(?s)fails verification.*row: +t = .*reference:"):
        verify_output(MARKED, out)


def test_a_changed_class_in_onnx_is_caught(tmp_path):
    out = unverified(MARKED, tmp_path / "m.onnx")
    edit_tensors(out, lambda a: a[::-1] if a.dtype == object else a)
    with pytest.raises(VerificationError, match="differs from the reference in its label"):
        verify_output(MARKED, out)


@pytest.mark.parametrize(
    ("function", "body", "said"),
    [
        ("int m_predict(const float *x)", "return x[0] > 5;", "m_predict differs"),
        (
            "void m_predict_batch(const float *x, size_t n, int *y)",
            "real(x, n, y); if (n > 40) y[40] ^= 1;",
            "m_predict_batch differs",
        ),
        ("int m_status(const float *x)", "return real(x) & 3;", "INPUT_OUT_OF_RANGE"),
        ("float m_margin(const float *x)", "return real(x) * 1.01f;", "m_margin differs"),
        ("void m_firing(const float *x, float *v)", "real(x, v); v[6] = 0;", "wrote past the end"),
        ("void m_probabilities(const float *x, float *p)", "", "m_probabilities differs"),
        ("void m_init(float *x)", "x[0] = x[1] = 0;", "m_init does not mark"),
        ("int m_self_test(void)", "return 2;", "m_self_test fails on its row 2"),
        (
            "char *m_class_name(int i, char *s)",
            "return real(1 - i, s);",
            "gives 'worn' for 0, not 'ok'",
        ),
        ("int m_feature_index(const char *s)", "return *s == 'm';", "gives 1 for 'mode\\?'"),
        (
            "int m_category_index(int f, const char *s)",
            "return real(f, s) & 1;",
            "0 for 'stop', not 2",
        ),
        ("char *m_feature_name(int i, char *s)", "return real(i & 1, s);", "'mode' for -1"),
        (
            "char *m_category_name(int f, int i, char *s)",
            "return real(f, i % 2, s);",
            "gives 'idle' for 2, not 'stop'",
        ),
        (
            "int m_classify(const float *x, float *p, float *m, int *s)",
            "int c = real(x, p, m, s); if (p) *p *= 0.99f; return c;",
            "m_classify differs from the reference in its probability",
        ),
        (
            "int m_classify(const float *x, float *p, float *m, int *s)",
            "return real(x, p, m, p ? s : 0);",
            "m_classify differs from the reference in its status",
        ),
        ("int m_predict(const float *x)", "return *(volatile int *)8;", "m_predict crashed: Segm"),
        ("int m_predict(const float *x)", "return }", "does not build with"),
        (
            "void m_quantize(const float *x, int16_t *q)",
            "real(x, q); if (q[0] == -32767) q[0]--;",
            "m_quantize turns vibration = -.* into -32768, not -32767",
        ),
        (
            "int m_predict_i16(const int16_t *x)",
            "return x[0] == 32767 ? 0 : real(x);",
            "m_predict_i16 differs",
        ),
    ],
)
def test_a_fault_in_any_one_entry_point_is_caught(tmp_path, function, body, said):
    out = unverified(PUMP, tmp_path / "m.c", integer="int16_t" in function)
    name = re.search(r"m_\w+", function)[0]
    out.write_text(
        f"#define {name} real\n{out.read_text()}\n#undef {name}\n{function} {{{body}}}\n"
    )
    with pytest.raises(VerificationError, match=said):
        verify_output(PUMP, out, Options(cflags="-O0"))


def test_integer_code_that_states_too_small_a_bound_is_caught(tmp_path):
    out = unverified(PUMP, tmp_path / "m.c", integer=True)
    edited(out.with_suffix(".h"), r"(#define M_ERROR_BOUND \d+)\d", r"\1")
    with pytest.raises(VerificationError, match="m_scores_i16 differs"):
        verify_output(PUMP, out)


# Each row and each result is a heap block of its exact size, so that ASan sees any step past it.
SANITIZED_MAIN = r"""
#include <stdio.h>
#include <stdlib.h>
#define RUN(function, path, takes, gives) { \
    int function(const void *, void *, size_t); \
    FILE *rows = fopen(path, "rb"); \
    void *row = malloc(takes), *out = malloc(gives); \
    for (; fread(row, takes, 1, rows); calls++) function(row, out, 1); \
    free(row); free(out); fclose(rows); }
int main(void) { int calls = 0; STEPS printf("%d", calls); }
"""


@needs_tools("gcc")
@pytest.mark.parametrize(("integer", "exponents"), [(False, False), (False, True), (True, False)])
def test_the_sanitizers_find_nothing_on_the_verification_rows(tmp_path, integer, exponents):
    model = random_model(5, exponents)
    out = unverified(model, tmp_path / "m.c", integer=integer, accept_rounding=True)
    interface, x = read_interface(out), verification_rows(model)
    inputs = {"float": x}
    if integer:
        inputs["int16_t"] = verification_codes(model, interface.scales(model), x)
    steps = []
    for entry in (e for e in interface.entries.values() if e.width > 1):
        rows = inputs[entry.takes]
        rows.tofile(tmp_path / entry.takes)
        sizes = f"{rows[0].nbytes}, {entry.results(1).nbytes}"
        steps.append(f'RUN({entry.wrapper}, "{entry.takes}", {sizes})')
    (tmp_path / "main.c").write_text(SANITIZED_MAIN.replace("STEPS", "\n".join(steps)))
    flags = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
    sources = [*interface.harness.write(tmp_path), "main.c"]
    subprocess.run(["gcc", *flags, *sources, "-o", "run"], cwd=tmp_path, check=True)
    done = subprocess.run(["./run"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert int(done.stdout) >= len(steps) * 1000
