"""What real compilers and linkers make of the code."""

import re

import pytest

from fuzzc.model import reference
from fuzzc.verification import chips
from tests.compiler.support import (
    WARNINGS,
    both_kinds,
    linear_model,
    loaded,
    run,
    with_exponents,
    written,
)
from tests.support import needs_tools, random_model, random_rows

COMPILERS = {
    "gcc": "-std=c99",
    "clang": "-std=c99",
    "g++": "-x c++ -std=c++11",
    "arm-none-eabi-gcc": "-std=c99 -mcpu=cortex-m0plus -mthumb",
    "avr-gcc": "-std=c99 -mmcu=atmega328p",
    "riscv64-unknown-elf-gcc": "-std=c99 -march=rv32imc -mabi=ilp32 -ffreestanding",
}
LINEAR = linear_model(2, classes=12)
POWERED = with_exponents(random_model(0, classes=40), 0.5, 2.0, 1.0)
pytestmark = needs_tools(*COMPILERS, "nm", "simavr")


def symbols(path):
    """Each symbol's kind, as nm gives it."""
    return {line.split()[-1]: line.split()[-2] for line in run("nm", path).splitlines()}


@both_kinds
@pytest.mark.parametrize("cc", COMPILERS)
def test_no_warning_no_library_and_no_writable_state(tmp_path, cc, integer):
    for model in (LINEAR, POWERED):
        flags = f"{COMPILERS[cc]} {WARNINGS} -O2 -c".split()
        run(cc, *flags, written(model, tmp_path, integer), "-o", tmp_path / "m.o")
        found = symbols(tmp_path / "m.o")
        needed = [name for name, kind in found.items() if kind == "U"]
        assert not [name for name in needed if not name.startswith("__") or "mem" in name]
        assert not {"__do_copy_data", "__do_clear_bss"} & set(needed)
        assert not [name for name, kind in found.items() if kind in "bBdDC"]
        assert all(name.startswith("m_") for name, kind in found.items() if kind in "TR")


@pytest.mark.parametrize("model", [LINEAR, POWERED], ids=["linear", "powered"])
def test_integer_code_neither_divides_nor_uses_floats_outside_quantize(tmp_path, model):
    chip, source = chips.find_chip("cortex-m0"), written(model, tmp_path, integer=True)
    build = chips.cross_compile(chip, [source], tmp_path, (), ())
    routines = {}
    for entry in re.findall(r"\b(m_\w+)\(", (tmp_path / "m.h").read_text()):
        linked = symbols(chips.link(build, entry).elf)
        routines[entry] = [name for name in linked if re.search("aeabi_[fd]|div", name)]
    assert routines.pop("m_quantize")
    assert len(routines) == 14
    assert not any(routines.values())


@both_kinds
def test_what_is_not_called_is_not_linked(tmp_path, integer):
    source = written(LINEAR, tmp_path, integer)
    build = chips.cross_compile(chips.find_chip("cortex-m4f"), [source], tmp_path, (), ())
    linked = symbols(chips.link(build, "m_predict" + "_i16" * integer).elf)
    kept = {name.split(".")[0] for name in linked if name.startswith(("fz_", "m_"))}
    tables = {"fz_ramps", "fz_totals", "fz_lowers"}
    assert kept <= tables | {
        "fz_score",
        "fz_along",
        "fz_float_category",
        "m_predict",
        "m_predict_i16",
    }


@both_kinds
@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_the_batch_loop_vectorises(tmp_path, cc, integer):
    source = written(LINEAR, tmp_path, integer)
    report = ["-fopt-info-vec-optimized"] if cc == "gcc" else ["-Rpass=loop-vectorize"]
    script = f"{cc} -O2 {report[0]} -c {source} -o {tmp_path / 'm.o'} 2>&1"
    vectorised = set(map(int, re.findall(r"m\.c:(\d+):.*vectorized", run("sh", "-c", script))))
    lines = source.read_text().splitlines()
    loop = next(i for i, line in enumerate(lines) if "const fz_value degree0" in line)
    assert loop in vectorised


@pytest.mark.parametrize(
    "model", [linear_model(5, rules=100), with_exponents(random_model(5, rules=100), 0.7)]
)
def test_the_uno_runs_a_hundred_rules_with_no_static_ram(tmp_path, model):
    x = random_rows(model, 20)
    on_host = loaded(model, tmp_path, integer=True)
    cost = chips.measure("atmega328p", [tmp_path / "m.c"], "m_predict_i16", on_host.quantize(x))
    assert (cost.static_ram, cost.flash < 16_000, cost.stack < 300) == (0, True, True)
    assert cost.returned.tolist() == on_host.predict(x).tolist()
    assert cost.returned.tolist() == reference.predict(model, x).tolist()


@both_kinds
def test_sixteen_bit_int_and_tables_in_flash(tmp_path, integer):
    for model in (LINEAR, POWERED):
        x, on_host = random_rows(model, 20), loaded(model, tmp_path, integer)
        build = chips.cross_compile(
            chips.find_chip("atmega328p"), [tmp_path / "m.c"], tmp_path, (), ()
        )
        rows = on_host.quantize(x) if integer else x
        for entry, wanted in [
            ("m_predict" + "_i16" * integer, on_host.predict(x)),
            ("m_status" + "_i16" * integer, on_host.status(x)),
        ]:
            assert chips.call(chips.link(build, entry), rows).returned.tolist() == wanted.tolist()
        assert chips.call(chips.link(build, "m_self_test"), rows[:1]).returned.tolist() == [0]
