"""Users' names stay text, and come back as they went in."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fuzzc.compiler import c
from fuzzc.compiler.c import syntax
from fuzzc.compiler.passes import make_plan
from fuzzc.errors import FuzzcError
from fuzzc.model.types import Feature
from tests.compiler.support import (
    both_kinds,
    category,
    model_of,
    number,
    output_of,
    run,
    term,
    written,
)
from tests.support import PUMP, needs_tools

pytestmark = needs_tools("gcc", "g++")

COLUMNS = ["a.b", "a_b", "a b", "a b 2", "width (cm)", "温度", "2nd", "int", "", "*/ oops /*"]
COLUMNS += ["??/", 'say "so"', "two\nlines", "ends in \\", "\u202eevil", "{{ 1 }} %s", "x" * 5000]
WORDS = ["007", "7", "None", "NA", "LOW", "HIGH", "DEFAULT", "it's", "été", "ete", "-1", "1"]
ARDUINO = ["-DLOW=0", "-DHIGH=1", "-DDEFAULT=1", "-DINPUT=0", "-Dabs(x)=0", "-Dbit(b)=0"]
PRINT_NAMES = """#include "m.h"
static void show(const char *name) { while (*name) printf("%02x", *name++ & 255); puts(""); }
int main(void) {
    char name[M_NAME_SIZE];
    int i, last = M_N_FEATURES - 1;
    for (i = 0; i < M_N_CLASSES; i++) show(m_class_name(i, name));
    for (i = 0; i < M_N_FEATURES; i++) {
        show(m_feature_name(i, name));
        if (m_feature_index(name) != i) return 1;
    }
    for (i = 0; *m_category_name(last, i, name); i++) {
        show(name);
        if (m_category_index(last, name) != i) return 1;
    }
    return m_self_test();
}"""


def names_from_c(model, folder, integer=False, cc=("gcc", "-std=c99")):
    printed = output_of(PRINT_NAMES, folder, written(model, folder, integer), cc=cc)
    return [bytes.fromhex(line).decode() for line in printed.splitlines()]


@pytest.mark.parametrize(
    ("integer", "cc"), [(False, ["gcc", "-std=c99"]), (True, ["g++", "-x", "c++"])]
)
def test_awkward_names_everywhere(tmp_path, integer, cc):
    features = [Feature(name, (term(0, 1, 2, 3, name=name),)) for name in COLUMNS]
    model = model_of([*features, category("LOW", WORDS)], classes=WORDS)
    names = names_from_c(model, tmp_path, integer, [*cc, *ARDUINO])
    assert names == [*WORDS, *COLUMNS, "LOW", *WORDS]


@pytest.mark.parametrize(
    ("labels", "constant"),
    [
        ((-1, 3, 10), "M_CLASS_MINUS_1"),
        ((False, True), "M_CLASS_FALSE"),
        ((0.5, 5.0), "M_CLASS_0_5"),
    ],
)
def test_labels_that_are_not_text(tmp_path, labels, constant):
    model = model_of([number("a", 0, 1)], classes=labels)
    assert names_from_c(model, tmp_path) == [*map(str, labels), "a"]
    assert f"{constant} = 0" in (tmp_path / "m.h").read_text()


@given(st.lists(st.text(max_size=4) | st.sampled_from(["a", "A", "a 2", "a_2", "unnamed 1"])))
def test_constants_are_distinct_and_keep_when_one_is_appended(names):
    words = syntax.constants(names)
    assert len(set(words)) == len(names)
    assert all(re.fullmatch(r"[A-Z0-9]+(_[A-Z0-9]+)*", word) for word in words)
    assert syntax.constants([*names, "a"])[:-1] == words


@given(st.text("*/?\\\n\r a"))
def test_no_text_escapes_a_comment(text):
    assert not re.search(r"\*/|/\*|\?\?|[\n\r]", syntax.comment(text)[2:-2])


@pytest.mark.parametrize("name", ["2-model", "my model", "", "_x", "fz", "a__b", "温度"])
def test_a_name_that_c_cannot_take_is_refused_with_one_that_it_can(name):
    with pytest.raises(FuzzcError, match=f"try --name {c.default_name(name)}"):
        c.generate(make_plan(PUMP), c.Options(name))
    assert c.generate(make_plan(PUMP), c.Options(c.default_name(name))).source


def test_a_header_that_cannot_be_included_is_refused():
    with pytest.raises(FuzzcError, match="cannot include"):
        c.generate(make_plan(PUMP), c.Options(header='a"b.h'))


@pytest.mark.parametrize("cc", [["gcc", "-std=c99"], ["g++", "-x", "c++"]], ids=["c", "c++"])
def test_two_models_and_one_header_in_two_files(tmp_path, cc):
    sources = written(PUMP, tmp_path, name="class"), written(PUMP, tmp_path, True, name="int")
    headers = '#include "class.h"\n#include "int.h"\n#include "class.h"\n'
    (tmp_path / "other.c").write_text(headers + "int other(void) { return int_self_test(); }\n")
    main = """int other(void);
    int main(void) {
        const float x[] = {7, CLASS_CATEGORY_MODE_RUN};
        int16_t codes[INT_N_FEATURES];
        int_quantize(x, codes);
        printf("%d %d", class_predict(x), int_predict_i16(codes));
        return other();
    }"""
    assert output_of(headers + main, tmp_path, *sources, tmp_path / "other.c", cc=cc) == "1 1"


@both_kinds
def test_code_of_the_other_kind_fails_to_link(tmp_path, integer):
    wrong = "m_predict" if integer else "m_predict_i16"
    main = f"int {wrong}(const void *);\nint main(void) {{ return {wrong}(0); }}"
    with pytest.raises(AssertionError, match=f"undefined reference to .{wrong}"):
        output_of(main, tmp_path, written(PUMP, tmp_path, integer))


def test_a_source_refuses_another_models_header(tmp_path):
    source = written(PUMP, tmp_path).rename(tmp_path / "old.c")
    written(model_of([number("a", 0, 1)]), tmp_path)
    with pytest.raises(AssertionError, match="written with another source"):
        run("gcc", "-fsyntax-only", source)
