"""Each form of generated code, held to the reference."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fuzzc import build
from fuzzc.compiler import c
from fuzzc.compiler.passes import PASSES, make_plan
from fuzzc.model import identity, interface
from fuzzc.model.text import rule_text
from tests.compiler.support import (
    FORMAT_2,
    both_kinds,
    category,
    every_form,
    linear_model,
    loaded,
    model_of,
    number,
    output_of,
    rule,
    verified,
    with_exponents,
    written,
)
from tests.randomised import scaled
from tests.support import PUMP, needs_tools, random_model, random_rows

pytestmark = needs_tools("gcc")
SEEDS = st.integers(0, 2**32)


def source_of(model, integer=False):
    return c.generate(make_plan(model), c.Options("m", integer)).source


@settings(max_examples=scaled(2))
@given(SEEDS)
def test_models_with_any_exponents(tmp_path, seed):
    assert verified(random_model(seed), tmp_path).agreement.tolerance_used < 1


@every_form
@pytest.mark.parametrize(
    "model",
    [FORMAT_2, with_exponents(random_model(3), 0.5, 1.0, 4.0, 0.02, 11.5)],
    ids=["format 2", "intervals and exponents"],
)
def test_every_kind_of_model_in_every_form(tmp_path, model, evaluator, form):
    assert verified(model, tmp_path, **form).agreement.tolerance_used <= 1
    source = (tmp_path / "m.c").read_text()
    marks = {"straight": "score[M_CLASS_", "looped": "fz_degree(", "compact": "fz_run("}
    assert [name for name, mark in marks.items() if mark in source] == [evaluator]
    assert "asm" not in source


@pytest.mark.parametrize(
    ("count", "integer"), [*((count, False) for count in range(len(PASSES))), (0, True), (4, True)]
)
def test_the_code_is_right_after_any_number_of_passes(tmp_path, count, integer):
    model = linear_model(1) if count == 4 else random_model(0)
    source = written(model, tmp_path, integer, passes=PASSES[:count])
    assert build.verify_output(model, source, build.Checks(accept_rounding=True)).agreement.rows


@both_kinds
def test_a_batch_of_any_length_gives_the_labels_of_single_rows(tmp_path, integer):
    model = linear_model(2)
    compiled, x = loaded(model, tmp_path, integer), random_rows(model, 100)
    singly = [compiled.predict(row[None])[0] for row in x]
    for count in (0, 1, 100):
        assert compiled.predict(x[:count]).tolist() == singly[:count]
    np.testing.assert_array_equal(compiled.predict(np.asfortranarray(x)[::2]), singly[::2])


def test_a_shared_term_is_computed_once(tmp_path):
    rules = [rule({0: 0, 1: term}, term) for term in (0, 1, 0)]
    model = model_of([number("a", 0, 5), number("b", 0, 5)], rules)
    assert source_of(model).count("fz_rising(FZ_ONE, &x[M_FEATURE_A], 1.0f, 3.0f, 0.25f)") == 1
    assert verified(model, tmp_path, cflags="-Os").agreement.rows


@both_kinds
def test_each_rule_reads_as_a_comment_and_the_bytes_repeat(integer):
    for model in (PUMP, linear_model(0), linear_model(0, rules=300)):
        source = source_of(model, integer)
        assert all(rule_text(model, each) in source for each in model.rules)
        assert source == source_of(replace(model), integer)


@both_kinds
def test_the_header_states_its_interface(integer):
    model = model_of([number("a*/??/", 0, 5), category("b", "xyz")])
    header = c.generate(make_plan(model), c.Options("m", integer)).header
    assert interface.Interface.from_json(c.read_interface(header)) == interface.interface_of(
        model, integer
    )
    assert c.read_interface("int main;") is None


def test_inputs_are_filled_by_name_and_hashes_hold_in_a_static_assertion(tmp_path):
    unread = replace(PUMP, features=(*PUMP.features, number("spare", 0, 1)))
    main = f"""#include "pump.h"
    _Static_assert(PUMP_INTERFACE_HASH == {identity.interface_hash(unread, False)}u, "");
    _Static_assert(PUMP_READS_MODE && !PUMP_READS_SPARE, "");
    int main(void) {{
        float x[PUMP_N_FEATURES];
        char name[PUMP_NAME_SIZE];
        int mode = pump_feature_index("mode");
        pump_init(x);
        printf("%d ", pump_status(x) == PUMP_INPUT_MISSING);
        x[PUMP_FEATURE_VIBRATION] = 7;
        x[mode] = (float)pump_category_index(mode, "run");
        printf("%s %d ", pump_class_name(pump_predict(x), name), pump_status(x));
        printf("%d %d ", pump_feature_index("mod"), pump_category_index(0, "run"));
        printf("%d [%s]", pump_category_index(9, "run"), pump_category_name(mode, 3, name));
        return pump_self_test();
    }}"""
    source = written(unread, tmp_path, name="pump")
    assert output_of(main, tmp_path, source, cc=["gcc", "-std=c11"]) == "1 worn 0 -1 -1 -1 []"
