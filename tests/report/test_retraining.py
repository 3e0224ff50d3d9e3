"""Firmware that was built once goes on working after a retrain with --like, and only then."""

import itertools
import subprocess

import numpy as np
import pandas as pd
import pytest

from fuzzc import api
from fuzzc.model.identity import layout_hash
from tests.cli.support import run
from tests.support import needs_tools

pytestmark = needs_tools("cc")

# It knows the slots, the codes and the scales by heart, as a driver's firmware does.
FIRMWARE = """
#include <stdio.h>
#include "pump.h"

_Static_assert(PUMP_LAYOUT_HASH == %(layout)du, "the inputs have changed");
_Static_assert(PUMP_CATEGORY_MODE_RUN == 1 && PUMP_CATEGORY_MODE_STOP == 2, "so have the modes");

int main(void) {
    static const char *const states[] = {"ok", "worn"};
    double vibration, heat;
    int running;
    while (scanf("%%lf %%lf %%d", &vibration, &heat, &running) == 3) {
        %(type)s x[3] = {%(vibration)s, %(heat)s, running ? 1 : 2};
        puts(states[%(predict)s(x)]);
    }
    return 0;
}
"""


def readings(seed, modes, reach):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "vibration": rng.uniform(0, 6 * reach, 400).round(1),
            "heat": rng.uniform(20, 20 + 40 * reach, 400).round(1),
            "mode": rng.choice(modes, 400),
        }
    )
    worn = (table["vibration"] > 3) & (table["mode"] == "run") | (table["heat"] > 30 + 20 * reach)
    return table.assign(state=np.where(worn, "worn", "ok"))


def firmware(model, integer):
    fields = {"layout": layout_hash(model, integer), "type": "int16_t" if integer else "float"}
    for feature in model.features[:2]:
        step, offset = feature.scale
        code = f"(int16_t)(({feature.name} - {offset}) / {step} + 0.5)"
        fields[feature.name] = code if integer else f"(float){feature.name}"
    return FIRMWARE % (fields | {"predict": "pump_predict_i16" if integer else "pump_predict"})


@pytest.mark.parametrize("form", [(), ("--integer",)])
def test_a_retrain_keeps_the_firmware_working_or_is_caught(form, tmp_path, monkeypatch):
    def cc(*arguments):
        return subprocess.run(["cc", *arguments], capture_output=True, text=True)

    def labels(main):
        assert cc(main, "pump.c", "-o", "device").returncode == 0
        lines = (f"{r.vibration} {r.heat} {int(r.mode == 'run')}\n" for r in field.itertuples())
        return subprocess.check_output("./device", input="".join(lines), text=True).split()

    monkeypatch.chdir(tmp_path)
    # Far from every border between classes, where integer rounding might tip a label.
    field = pd.DataFrame(
        itertools.product([0.5, 5.5], [25, 57, 80], ["run", "stop"]),
        columns=["vibration", "heat", "mode"],
    )
    readings(0, ["idle", "run", "stop"], 1).to_csv("first.csv", index=False)
    later = readings(1, ["boost", "eco", "run", "stop"], 1.7)
    later[["mode", "heat", "vibration", "state"]].to_csv("later.csv", index=False)

    run("train", "first.csv", "-o", "old.json")
    run("compile", "old.json", "-o", "pump.c", *form)
    (tmp_path / "main.c").write_text(firmware(api.load_model("old.json"), bool(form)))
    assert cc("-c", "main.c").returncode == 0
    before = labels("main.o")
    assert before == api.predict("old.json", field).tolist()

    run("train", "later.csv", "-o", "new.json", "--like", "old.json")
    assert "category 'boost' is new" in run("diff", "old.json", "new.json").stdout
    run("compile", "new.json", "-o", "pump.c", *form)
    expected = api.predict("new.json", field).tolist()
    assert labels("main.o") == labels("main.c") == expected != before

    run("train", "later.csv", "-o", "unlike.json")
    found = run("diff", "old.json", "unlike.json", code=1).stdout
    for change in ("'vibration' moved", "'idle' is gone", "'run' moved", "the integer scale was"):
        assert change in found
    assert (
        "'vibration' moved" in run("compile", "unlike.json", "-o", "pump.c", *form, code=1).stderr
    )
    assert labels("main.o") == expected

    run("compile", "unlike.json", "-o", "pump.c", *form, "--force")
    assert "the inputs have changed" in cc("-c", "main.c").stderr
