import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from fuzzc.build import Options, compile_model, verify_output
from fuzzc.errors import FuzzcError
from fuzzc.verification import chips
from fuzzc.verification.c import machines
from fuzzc.verification.compare import VerificationError
from tests.support import PUMP, ROOT, needs_tools, random_model

needs_arm = needs_tools("cc", "arm-none-eabi-gcc")
needs_avr = needs_tools("cc", "avr-gcc", "simavr")
needs_all = needs_tools("cc", "arm-none-eabi-gcc", "riscv64-unknown-elf-gcc", "avr-gcc", "simavr")
ROWS = np.array([[0], [1], [30_000]], np.int16)


@pytest.fixture
def few_rows(monkeypatch):
    monkeypatch.setattr(machines, "_STEPS", {"instructions": 2e7, "cycles": 2e7})
    monkeypatch.setattr(machines, "_MEASURED_ROWS", 50)


def measured(tmp_path, chip, body, **options):
    (tmp_path / "f.c").write_text(f"int f(const short *x) {{ {body} }}")
    return chips.measure(chip, [tmp_path / "f.c"], "f", ROWS, **options)


@needs_all
@pytest.mark.parametrize(
    ("chip", "nothing", "a_nop"),
    [
        ("cortex-m0", 2, 2),
        ("cortex-m4f", 2, 2),
        ("cortex-m33", 2, 2),
        ("rv32imc", 2, 2),
        ("atmega328p", 6, 2),
    ],
)
def test_steps_and_flash_are_counted_exactly(tmp_path, chip, nothing, a_nop):
    """Returning 0 takes a move and a return: on AVR two moves and a return of four cycles."""
    empty = measured(tmp_path, chip, "return 0;")
    nops = measured(tmp_path, chip, '__asm__ volatile(".rept 100\\n nop\\n .endr"); return 0;')
    assert (empty.mean, empty.worst, nops.mean) == (nothing, nothing, nothing + 100)
    assert nops.flash - empty.flash == 100 * a_nop


@needs_all
@pytest.mark.parametrize("chip", chips.CHIPS)
def test_results_stack_static_ram_and_long_calls_are_measured(tmp_path, chip):
    body = """static volatile char kept[24]; volatile char local[200]; int i;
        for (i = 0; i < *x; i++) local[0] = kept[0];
        return -*x;"""
    cost = measured(tmp_path, chip, body)
    assert cost.returned.tolist() == [0, -1, -30_000]
    assert cost.static_ram == 24 and 200 <= cost.stack_seen <= 232
    assert 3 <= cost.worst_seen / 30_000 <= 16


@needs_arm
def test_a_cortex_m0_faults_on_what_it_lacks(tmp_path):
    body = "return 1000 / (*x + 1);"
    assert measured(tmp_path, "cortex-m0", body).returned.tolist() == [1000, 500, 0]
    with pytest.raises(VerificationError, match="crashed: Invalid instruction"):
        measured(tmp_path, "cortex-m0", body, cflags=["-mcpu=cortex-m4"])


@needs_avr
def test_a_stack_too_deep_for_the_avr_is_named(tmp_path):
    with pytest.raises(VerificationError, match="stack overflows"):
        body = "volatile char local[2030]; for (int i = 20; i < 2030; i++) local[i] = 0; return 0;"
        measured(tmp_path, "atmega328p", "static volatile char s[30]; s[0] = 0;" + body)


@needs_all
@pytest.mark.parametrize("chip", chips.CHIPS)
@pytest.mark.parametrize("integer", [False, True])
def test_a_model_is_verified_on_each_chip(tmp_path, few_rows, chip, integer):
    findings = compile_model(PUMP, tmp_path / "pump.c", Options(integer=integer, on=chip)).findings
    assert findings.chip_agreement.entry_points == findings.agreement.entry_points
    assert findings.chip_agreement.rows >= 100
    assert findings.cost.static_ram == 0 < findings.cost.mean <= findings.cost.worst_seen
    assert findings.cost.unit == ("cycles" if chip == "atmega328p" else "instructions")


@needs_all
@pytest.mark.parametrize(("chip", "macro"), [("rv32imc", "__riscv"), ("atmega328p", "__AVR__")])
def test_a_fault_that_shows_only_on_the_chip_is_caught(tmp_path, few_rows, chip, macro):
    out = tmp_path / "pump.c"
    compile_model(PUMP, out, Options(verify=False))
    fault = "#undef pump_predict\nint pump_predict(const float *x) { return real(x) & FAULT; }\n"
    start = f"#define pump_predict real\n#ifndef {macro}\n#define FAULT 1\n#endif\n"
    out.write_text(start + out.read_text() + fault)
    with pytest.raises(VerificationError, match=f"on the {chip}, pump_predict differs"):
        verify_output(PUMP, out, Options(on=chip, cflags="-DFAULT=0"))


@pytest.mark.parametrize(
    ("chip", "absent", "said"),
    [
        ("cortex-m0", "arm-none-eabi-gcc", "apt install gcc-arm-none-eabi"),
        ("atmega328p", "simavr", "apt install simavr"),
        ("rv32imc", "unicorn", "pip install unicorn"),
    ],
)
def test_a_missing_tool_is_named_with_how_to_get_it(monkeypatch, chip, absent, said):
    monkeypatch.setattr(shutil, "which", lambda name: None if name == absent else name)
    monkeypatch.setattr(chips, "find_spec", lambda name: None if name == absent else name)
    with pytest.raises(FuzzcError, match=f"{absent} is not installed.*{said}"):
        chips.find_chip(chip)


@needs_all
@pytest.mark.parametrize("chip", ["cortex-m0", "atmega328p"])
def test_link_time_optimisation_does_not_hide_what_is_measured(tmp_path, few_rows, chip):
    options = Options(integer=True, only="predict", on=chip, cflags="-flto")
    cost = compile_model(PUMP, tmp_path / "pump.c", options).findings.cost
    assert 20 < cost.mean < cost.worst_seen <= cost.worst


@needs_avr
def test_a_table_too_large_for_the_unos_ram_is_left_out_or_refused(tmp_path, few_rows):
    model = random_model(7, exponents=False, features=20, rules=60, classes=4)
    options = Options(integer=True, compact=True, on="atmega328p", accept_rounding=True)
    both = replace(options, only="predict,table_predict")
    findings = compile_model(model, tmp_path / "m.c", both).findings
    assert findings.chip_agreement.entry_points == ("m_predict_i16",)
    with pytest.raises(VerificationError, match="does not fit in memory"):
        compile_model(model, tmp_path / "m.bin", options)


@needs_avr
def test_the_uno_runs_a_hundred_integer_rules_with_no_static_ram(tmp_path, few_rows):
    model = random_model(7, exponents=False, features=20, rules=180, classes=4)
    assert model.rule_count >= 100
    options = Options(integer=True, on="atmega328p", accept_rounding=True)
    findings = compile_model(model, tmp_path / "big.c", options).findings
    assert findings.chip_agreement.rows >= 100
    assert "big_firing_i16" not in findings.chip_agreement.entry_points  # too large for its RAM
    assert findings.cost.static_ram == 0 and findings.cost.stack_seen < 1024


@needs_tools("cc", "arduino-builder", "simavr")
@pytest.mark.parametrize("integer", [False, True])
def test_the_arduino_example_builds_for_the_uno_and_runs(tmp_path, integer):
    library, built = tmp_path / "libraries" / "Pump", tmp_path / "built"
    compile_model(PUMP, library, Options(arduino=True, integer=integer, verify=False))
    assert verify_output(PUMP, library).agreement.rows > 1000
    sketch = library / "examples" / "Classify" / "Classify.ino"
    # simavr exits only on sleep with interrupts off.
    stop = 'Serial.flush(); cli(); SMCR = 1; asm("sleep");'
    sketch.write_text(sketch.read_text().replace("delay(1000);", stop))
    built.mkdir()
    command = [
        "arduino-builder",
        "-fqbn",
        "arduino:avr:uno",
        "-tools",
        "/usr/bin",
        "-hardware",
        "/usr/share/arduino/hardware",
        "-hardware",
        "/usr/share/arduino-builder",
        "-prefs=compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__",
    ]
    places = ["-libraries", library.parent, "-build-path", built, sketch]
    subprocess.run([*command, *places], check=True)
    simulate = ["simavr", "-m", "atmega328p", "-f", "16000000", built / "Classify.ino.hex"]
    serial = subprocess.run(simulate, capture_output=True, text=True, timeout=60).stderr
    assert "self-test passed" in serial and "ok." in serial


@needs_tools("cc", "make", "arm-none-eabi-gcc", "qemu-system-arm")
def test_the_examples_run_on_the_host_and_in_qemu(tmp_path):
    def run(*command):
        done = subprocess.run(command, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    fuzzc = f"{sys.executable} -m fuzzc"
    console = run("make", "-C", ROOT / "examples/cortex-m", f"BUILD={tmp_path}", f"FUZZC={fuzzc}")
    assert "self-test passed\nAdelie\nGentoo\n" in console

    run(*fuzzc.split(), "train", ROOT / "examples/data/wine.csv", "-o", tmp_path / "wine.json")
    run(*fuzzc.split(), "compile", tmp_path / "wine.json", "-o", tmp_path / "host/wine.c")
    sources = [ROOT / "examples/c/main.c", tmp_path / "host/wine.c"]
    run("cc", "-Wall", "-Werror", f"-I{tmp_path}/host", *sources, "-o", tmp_path / "wine")
    console = run(tmp_path / "wine")
    assert "first wine: cultivar 1" in console and "last wine: cultivar 3" in console
