"""A fault in a pass or a back end is caught in every form of output, and nothing is written.

A fault in a pass reaches all that follows it, so the error bound and the self-test agree with it.
"""

import re
import zlib
from dataclasses import replace

import pytest

from fuzzc import build
from fuzzc.build import Options, compile_model, verify_output
from fuzzc.compiler import quantising
from fuzzc.compiler.c import emit
from fuzzc.compiler.lowering import lower
from fuzzc.compiler.program import Linear
from fuzzc.model.file import loads
from fuzzc.model.types import Scale
from fuzzc.verification.compare import VerificationError
from tests.support import PUMP, needs_tools

pytestmark = needs_tools("cc")

MODEL = loads("""
{"format": 2, "classes": ["ok", "worn", "dead"], "default": "ok",
 "decision": {"offsets": [0, 0.4, 0], "unsure_below": 0.1},
 "features": [
  {"name": "heat", "range": [0, 100], "lambda2": 2, "terms": {
    "high": {"lower": [30, 80, null, null], "upper": [30, 80, null, null]}}},
  {"name": "hum", "range": [0, 8], "terms": {
    "loud": {"lower": [2, 6, null, null], "upper": [2, 6, null, null]},
    "missing": {"missing": [1, 1]}}}],
 "rules": [
  {"if": {"heat": "high"}, "then": "worn", "weight": [1.5, 1.7],
   "also": [{"then": "dead", "weight": [0.5, 0.5]}]},
  {"if": {"hum": "loud"}, "then": "dead", "weight": [1.9, 2.1]},
  {"if": {"hum": "missing"}, "then": "dead", "weight": [0.7, 0.7]},
  {"if": {}, "then": "ok", "weight": [1, 1]}]}""")

QUICK = {"cflags": "-O0"}
FORMS = {
    "float": ("m.c", QUICK),
    "float predict": ("m.c", QUICK | {"only": "predict"}),
    "integer": ("m.c", QUICK | {"integer": True}),
    "integer predict": ("m.c", QUICK | {"integer": True, "only": "predict"}),
    "compact": ("m.c", QUICK | {"integer": True, "compact": True}),
    "compact predict": ("m.c", QUICK | {"integer": True, "compact": True, "only": "predict"}),
    "bin": ("m.bin", QUICK),
    "onnx": ("m.onnx", {}),
}
INTEGER_FORMS = [form for form in FORMS if not form.startswith(("float", "onnx"))]
OFF = 1.1


def with_vote(program, rule, vote, change):
    votes, rules = list(program.rules[rule].votes), list(program.rules)
    votes[vote] = change(votes[vote])
    rules[rule] = replace(rules[rule], votes=tuple(votes))
    return replace(program, rules=tuple(rules))


def heavier(vote):
    return vote._replace(lower=vote.lower * OFF, upper=vote.upper * OFF)


def with_heat(program, change):
    terms = (change(t) if isinstance(t, Linear) and t.feature == 0 else t for t in program.terms)
    return replace(program, terms=tuple(terms))


FAULTS = {
    "class": lambda p: with_vote(p, 0, 1, lambda vote: vote._replace(then=0)),
    "breakpoint": lambda p: with_heat(
        p, lambda t: replace(t, edges=(t.edges[0]._replace(foot=30 * OFF),))
    ),
    "weight": lambda p: with_vote(p, 1, 0, heavier),
    "base vote": lambda p: with_vote(p, 3, 0, heavier),
    "exponent": lambda p: with_heat(p, lambda t: replace(t, exponents=(2 * OFF,))),
    "offset": lambda p: replace(p, head=replace(p.head, offsets=(0, 0.4 * OFF**2, 0))),
}


def compiled(folder, form, model=MODEL, **more):
    name, options = FORMS[form]
    return compile_model(model, folder / name, Options(**options, **more))


def refused(folder, form, said="differs from the reference"):
    with pytest.raises(VerificationError, match=said):
        compiled(folder, form)
    return not list(folder.iterdir())


@pytest.mark.parametrize("form", FORMS)
def test_without_a_fault_every_form_passes(tmp_path, form):
    assert compiled(tmp_path, form).findings.agreement.rows > 1000


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_in_a_pass_is_caught(tmp_path, monkeypatch, fault, form):
    for module in (emit, build.onnx):
        monkeypatch.setattr(module, "lower", lambda plan: FAULTS[fault](lower(plan)))
    assert refused(tmp_path, form)


@pytest.mark.parametrize("form", INTEGER_FORMS)
def test_a_wrong_scale_is_caught_though_the_code_and_its_header_agree(tmp_path, monkeypatch, form):
    real = quantising.checked_scale
    monkeypatch.setattr(quantising, "checked_scale", lambda f: Scale(real(f).step * OFF))
    assert refused(tmp_path, form, "STEP_HEAT is")


@pytest.mark.parametrize("form", ["integer", "compact", "bin"])
def test_a_wrong_scale_of_scores_is_caught(tmp_path, monkeypatch, form):
    def quantise(*arguments):
        program = quantising.quantise(*arguments)
        fixed = replace(program.fixed, score_scale=program.fixed.score_scale / 2)
        return replace(program, fixed=fixed)

    monkeypatch.setattr(emit, "quantise", quantise)
    assert refused(tmp_path, form)


@pytest.mark.parametrize("form", INTEGER_FORMS)
def test_a_bound_that_grows_to_cover_a_halved_base_vote_is_no_excuse(tmp_path, monkeypatch, form):
    sound, real = compiled(tmp_path, form, verify=False), quantising._fit_weights

    def halved(vote):
        return vote._replace(lower=vote.lower / 2, upper=vote.upper / 2)

    monkeypatch.setattr(
        quantising, "_fit_weights", lambda p, *rest: real(with_vote(p, 3, 0, halved), *rest)
    )
    faulty = compiled(tmp_path, form, verify=False)
    assert sound.findings.error_bound < 0.05 and faulty.findings.error_bound > 0.5
    with pytest.raises(VerificationError, match="differs from the reference"):
        compiled(tmp_path, form)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_table_that_a_back_end_got_wrong_is_caught_by_a_sound_one(tmp_path, monkeypatch, fault):
    with monkeypatch.context() as patch:
        patch.setattr(emit, "lower", lambda plan: FAULTS[fault](lower(plan)))
        compiled(tmp_path, "bin", verify=False)
    with pytest.raises(VerificationError, match=r"fails verification: \w+ differs"):
        verify_output(MODEL, tmp_path / "m.bin", Options(**QUICK))


def with_crc(table):
    return table[:4] + zlib.crc32(table[8:]).to_bytes(4, "little") + table[8:]


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda table: table[:-1], "cut short"),
        (lambda table: table[:-1] + bytes([table[-1] ^ 1]), "CRC-32"),
        (lambda table: with_crc(table[:23] + b"\x40" + table[24:]), "can lose only"),
        (lambda table: with_crc(table[:36] + b"\xff" + table[37:]), "refuses the table"),
    ],
    ids=["truncated", "a flipped bit", "a huge bound", "a wrong offset"],
)
def test_a_damaged_table_is_named(tmp_path, damage, said):
    compiled(tmp_path, "bin", verify=False)
    out = tmp_path / "m.bin"
    out.write_bytes(damage(out.read_bytes()))
    with pytest.raises(VerificationError, match=said):
        verify_output(MODEL, out, Options(**QUICK))


@pytest.mark.parametrize(
    ("pattern", "replacement", "said"),
    [
        (r"(CLASS_OK = )0(.*CLASS_WORN = )1", r"\g<1>1\g<2>0", "M_CLASS_OK = 1 where 'ok' = 0"),
        (r"MODE_IDLE(.*)MODE_STOP", r"MODE_STOP\1MODE_IDLE", "MODE_STOP = 0 where 'MODE idle'"),
        (r"(READS_MODE )1", r"\g<1>0", "M_READS_MODE is 0, not 1"),
        (r"(LAYOUT_HASH 0x)\w{8}", r"\g<1>00000000", "M_LAYOUT_HASH is 0"),
    ],
)
def test_a_wrong_constant_in_the_header_is_caught(tmp_path, pattern, replacement, said):
    """The code keeps the true header, so it is only a caller that would go wrong."""
    source, header = tmp_path / "m.c", tmp_path / "m.h"
    compile_model(PUMP, source, Options(verify=False, only="predict"))
    source.write_text(source.read_text().replace('#include "m.h"', header.read_text()))
    header.write_text(re.sub(pattern, replacement, header.read_text(), count=1, flags=re.DOTALL))
    with pytest.raises(VerificationError, match=said):
        verify_output(PUMP, source, Options(**QUICK))
