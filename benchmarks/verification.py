"""The time and memory of `fuzzc verify` on a random model at the limit of 100,000 rules.

It is the whole process, with the C compiler's share.
"""

import tempfile
from pathlib import Path

from benchmarks.processes import fuzzc
from benchmarks.tables import plain_arguments, print_table
from fuzzc import api
from fuzzc.limits import MAX_RULES
from tests.support import random_model

FORMS = {
    "float": ("model.c", {}),
    "integer": ("model.c", {"integer": True, "accept_rounding": True}),
    "onnx": ("model.onnx", {}),
}


def main() -> None:
    parser = plain_arguments(__doc__)
    parser.add_argument("form", choices=FORMS)
    form = parser.parse_args().form
    model = random_model(1, exponents=False, features=50, rules=MAX_RULES, classes=5)
    name, options = FORMS[form]
    with tempfile.TemporaryDirectory() as scratch:
        path, output = Path(scratch, "model.json"), Path(scratch, name)
        api.save(model, path)
        api.compile(model, output, verify=False, **options)
        cost = fuzzc("verify", path, output, *["--accept-rounding"] * (form == "integer"))
    print_table(["Output", "Seconds", "Peak MB"], [[form, *cost]])


if __name__ == "__main__":
    main()
