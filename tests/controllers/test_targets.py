"""C and ONNX give the reference's numbers, and verification notices when they do not."""

import re
from dataclasses import replace

import numpy as np
import pytest

import fuzzc
from fuzzc import FuzzcError
from fuzzc.compiler.control import passes
from fuzzc.compiler.control.stretches import share_samples, stretches_of
from fuzzc.model import sampling
from fuzzc.systems import parse_system, tools
from tests.controllers.support import FAN, SAMPLED, WEIGHTED, fll, random_fll
from tests.controllers.test_reading import FLL
from tests.controllers.test_tools import TIPPER
from tests.randomised import each_seed, seeds
from tests.support import needs_tools

STRICT = "-O1 -std=c99 -pedantic -Wall -Wextra -Wconversion -Wshadow -Wdouble-promotion -Werror"
RIGHT_FOR_C = passes.for_c
FORMS = {
    "onnx": ("m.onnx", {}),
    "float": ("m.c", {"cflags": STRICT}),
    "integer": ("m.c", {"integer": True, "cflags": STRICT}),
}


def compiled(model, folder, form, **more):
    name, options = FORMS[form]
    return fuzzc.compile(model, folder / name, force=True, **options | more)


def as_if_from(tool, model):
    """The same system, sampled and defuzzified in another tool's way."""
    names = {method: name for name, method in tools.FUZZYLITE.methods.items()}
    outputs = tuple(
        o
        if o.weighted
        else replace(o, grid=tool.grid, method=tool.methods.get(names[o.method], "bisector"))
        for o in model.control.outputs
    )
    return replace(model, control=replace(model.control, epsilon=tool.epsilon, outputs=outputs))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("method", SAMPLED + WEIGHTED)
@each_seed(1)
def test_random_systems_verify(tmp_path, method, form, seed):
    chosen = [tools.FUZZYLITE, tools.MATLAB, *[tools.OCTAVE] * (method == "Centroid")]
    for turn, tool in enumerate(chosen + [tools.JFUZZYLOGIC] * (method == "Bisector")):
        text = random_fll(10 * (len(method) + seed) + turn, method, form == "integer" or turn == 1)
        seen = compiled(as_if_from(tool, fll(text)), tmp_path, form).findings.agreement
        # A probabilistic sum can flatten near 1 past float32's precision, where any maximum ties.
        flattens = seed and "aggregation: AlgebraicSum" in text and "OfMaximum" in text
        assert seen.rows > 1000 and (flattens or seen.close_calls < seen.rows / 20)


@pytest.mark.randomised
def test_stretches_give_back_the_samples():
    for seed in seeds(20):
        output = fll(random_fll(seed, "Centroid", straight=True)).control.outputs[0]
        for samples in sampling.sampled_terms(output)[1]:
            stretches = stretches_of(samples)
            lines = [
                s.low + abs(s.slope) * np.arange(s.last - s.first + 1)[:: -1 if s.slope < 0 else 1]
                for s in stretches
            ]
            np.testing.assert_allclose(np.concatenate(lines), samples, atol=1e-12)
            assert len(stretches) <= 8


def test_moved_copies_of_a_curve_share_their_samples():
    x = np.arange(101)
    sets = [tuple(np.exp(-(((x - mean) / 20) ** 2))) for mean in (50, 100, 0, 33.3)]
    table, starts = share_samples(sets)
    assert len(table) == 201 + 101
    for each in sets:
        np.testing.assert_allclose(table[starts[each] :][:101], each, rtol=1e-9)


@needs_tools("arm-none-eabi-gcc")
def test_more_samples_cost_nothing_on_a_piecewise_linear_output(tmp_path):
    few, many = (
        fuzzc.compile(
            fuzzc.import_system(FAN, samples=n), tmp_path / "m.c", on="cortex-m4f", cflags="-Os"
        ).findings.cost
        for n in (101, 1001)
    )
    assert many.flash <= few.flash + 16 and many.mean < 1.05 * few.mean
    assert few.flash < 1200 and few.mean < 650


@needs_tools("arm-none-eabi-gcc", "avr-gcc", "simavr")
@pytest.mark.parametrize(("chip", "form"), [("cortex-m0", "integer"), ("atmega328p", "float")])
def test_chips_need_no_library(tmp_path, chip, form):
    flags = "-Os -mgeneral-regs-only" if form == "integer" else "-Os"
    model = fuzzc.import_system(FAN) if form == "integer" else parse_system(TIPPER, ".fis")
    assert (
        compiled(model, tmp_path, form, on=chip, cflags=flags).findings.chip_agreement.rows >= 100
    )


def moved_term(program):
    if program.fixed is None:
        other = parse_system(FAN.read_text().replace("25 40]", "25 39.95]"), ".fis")
        return replace(RIGHT_FOR_C(other), model=program.model)
    first, *rest = program.fixed.segments
    wrong = first._replace(low=first.low * 99 // 100)
    return replace(program, fixed=replace(program.fixed, segments=(wrong, *rest)))


def with_head(program, **changes):
    return replace(program, heads=(replace(program.heads[0], **changes),))


FAULTS = {
    "breakpoint": moved_term,
    "lost rule": lambda p: replace(p, rules=p.rules[:3] + p.rules[4:], body=None),
    "weight": lambda p: replace(
        p,
        rules=(
            p.rules[0],
            p.rules[1]._replace(strength=p.rules[1].strength.operands[0]),
            *p.rules[2:],
        ),
    ),
    "overlap": lambda p: with_head(p, pieces=p.heads[0].pieces[:1] + p.heads[0].pieces[2:]),
    "default": lambda p: with_head(p, fallback=0),
    "half a sample": lambda p: with_head(
        p,
        origin=p.heads[0].origin
        + p.heads[0].gain * (p.fixed.position_scale // 2 if p.fixed else 0.5),
    ),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_in_a_pass_is_caught(tmp_path, monkeypatch, fault, form):
    name = "for_onnx" if form == "onnx" else "for_c"
    right = getattr(passes, name)
    monkeypatch.setattr(passes, name, lambda *given: FAULTS[fault](right(*given)))
    with pytest.raises(FuzzcError, match=r"was not written: .* gives speed = "):
        compiled(FAN, tmp_path, form)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("pattern", "new", "error"),
    [
        (r"(ERROR_BOUND_SPEED) \d+", r"\1 5000", "this model needs at most"),
        (r"(ERROR_BOUND_SPEED) \d+", r"\1 0", "its header promises 0"),
        (r"(Y_STEP_SPEED) \S+", r"\1 0.01", "scale for SPEED is not the model's"),
        (r"(FEATURE_TREND =) 1", r"\1 0", "does not number"),
    ],
)
def test_the_header_is_not_taken_on_trust(tmp_path, pattern, new, error):
    assert compiled(FAN, tmp_path, "integer", verify=False).findings.output_bounds["speed"] < 0.05
    header = tmp_path / "m.h"
    header.write_text(re.sub(pattern, new, header.read_text()))
    with pytest.raises(FuzzcError, match=error):
        fuzzc.verify(FAN, tmp_path / "m.c")


def test_the_self_test_notices_a_changed_table_that_no_output_shows(tmp_path):
    compiled(FAN, tmp_path, "float", verify=False)
    source = tmp_path / "m.c"
    source.write_text(source.read_text().replace("25.0f, 40.0f}", "25.000002f, 40.0f}"))
    with pytest.raises(FuzzcError, match="self_test returns -1"):
        fuzzc.verify(FAN, source)


def test_integer_code_refuses_a_curve_by_name(tmp_path):
    with pytest.raises(FuzzcError, match=r"piecewise-linear .* 'bright' is a gaussian curve"):
        compiled(fll(FLL), tmp_path, "integer")


STRAIGHT = FLL.replace("Gaussian 1 0.3", "Ramp 0.4 1")
ODD = {
    "no rules": re.sub("  rule:.*\n", "", STRAIGHT),
    "no condition": re.sub("if .* then", "if light is any then", STRAIGHT),
    "terms outside the range": STRAIGHT.replace("range: 0 2", "range: 5 6"),
    "awkward names": STRAIGHT.replace("light", "2.LOW")
    .replace("power", "温度")
    .replace("dark", "int"),
    "tiny and huge": STRAIGHT.replace("0 1\n", "0 1e-8\n")
    .replace("0.6 0.1", "6e-9 1e-9")
    .replace("0.4 1", "4e-9 1e-8")
    .replace("0 2\n", "-1e9 1e9\n")
    .replace("0.5 1 2 2", "0 1e8 2e8 9e8"),
    "a long rule": STRAIGHT.replace("light is dark and", "light is dark and " * 400),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", ODD)
def test_odd_systems_compile(tmp_path, kind, form):
    assert compiled(fll(ODD[kind]), tmp_path, form).findings.agreement.rows >= 1000
