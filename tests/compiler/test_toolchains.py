"""What real compilers and linkers make of the code."""

import re

import numpy as np
import pytest

from fuzzc.verification import chips
from fuzzc.verification.c.compiled import CompiledModel
from tests.compiler.support import (
    FORMAT_2,
    WARNINGS,
    both_kinds,
    every_form,
    linear_model,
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


def tables_in(source):
    return re.findall(r"(fz_\w+)(?:\[\d+\])+ FZ_FLASH", source.read_text())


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
def test_integer_code_neither_divides_nor_uses_floats(tmp_path, model):
    chip, source = chips.find_chip("cortex-m0"), written(model, tmp_path, integer=True)
    build = chips.cross_compile(chip, [source], tmp_path, (), ())
    routines = {}
    for entry in re.findall(r"\b(m_\w+)\(", (tmp_path / "m.h").read_text()):
        linked = symbols(chips.link(build, entry).elf)
        routines[entry] = [name for name in linked if re.search("aeabi_[fd]|div", name)]
    assert len(routines) == 16
    assert not any(routines.values())


@both_kinds
def test_what_is_not_called_is_not_linked(tmp_path, integer):
    source = written(LINEAR, tmp_path, integer)
    build = chips.cross_compile(chips.find_chip("cortex-m4f"), [source], tmp_path, (), ())
    linked = symbols(chips.link(build, "m_predict" + "_i16" * integer).elf)
    kept = {name.split(".")[0] for name in linked if name.startswith(("fz_", "m_"))}
    assert {name for name in linked if name in tables_in(source)} <= {"fz_weights"}
    assert len(tables_in(source)) > 4
    assert not kept & {"fz_exponentiate", "fz_exp2", "fz_input_flags"}


@every_form
def test_sixteen_bit_int_and_tables_in_flash(tmp_path, evaluator, form):
    source = written(FORMAT_2, tmp_path, **form)
    x, on_host = random_rows(FORMAT_2, 12), CompiledModel(source)
    rows, suffix = (on_host.quantize(x), "_i16") if form["integer"] else (x, "")
    for entry, wanted in [
        (f"m_predict{suffix}", on_host.predict(x)),
        (f"m_status{suffix}", on_host.status(x)),
        ("m_self_test", np.zeros(1, int)),
    ]:
        cost = chips.measure("atmega328p", [source], entry, rows[: len(wanted)], ["-Os"])
        assert (cost.returned.tolist(), cost.static_ram) == (wanted.tolist(), 0)
