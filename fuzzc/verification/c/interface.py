"""What a generated header offers, read from its declarations, and the harness that calls it."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fuzzc.errors import FuzzcError
from fuzzc.files import read_text
from fuzzc.model.types import Model, Scale
from fuzzc.verification.runner import Quantity, Rows

MAX_HEADER_BYTES = 2**28

Form = Literal["returns", "fills", "batch", "init", "names", "no arguments"]
_DTYPES = {"float": "f4", "int32_t": "i4", "int16_t": "i2", "uint16_t": "u2", "char": "u1"}


@dataclass(frozen=True)
class EntryPoint:
    """A public function. The harness wraps it as `wrapper(const takes *x, gives *out, rows)`."""

    function: str
    form: Form
    takes: str
    gives: str
    shape: tuple[int, ...] = ()  # of one row's result
    quantity: Quantity | None = None
    scale: float = 1.0  # the result that stands for 1

    @property
    def wrapper(self) -> str:
        return f"{self.function}_of_rows"

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def results(self, rows: int) -> NDArray[Any]:
        return np.zeros((rows, *self.shape), _DTYPES[self.gives])

    def in_model_units(self, results: NDArray[Any]) -> NDArray[Any]:
        return results if self.scale == 1 else results / self.scale


# Runs some entry points on the same rows, on the host or on a chip.
Machine = Callable[[Sequence[EntryPoint], Rows], list[NDArray[Any]]]


@dataclass(frozen=True)
class Interface:
    source: Path
    header: str
    name: str
    integer: bool
    features: int
    entries: dict[str, EntryPoint]  # by the function's name without prefix or suffix
    constants: dict[str, float]  # the numeric macros, without prefix

    @property
    def error_bound(self) -> float | None:
        """In the model's units; None for float code."""
        return self.constant("ERROR_BOUND") / self.constant("SCORE_SCALE") if self.integer else None

    def constant(self, name: str) -> float:
        return _constant(self.constants, name)

    def scales(self, model: Model) -> tuple[Scale | None, ...]:
        """Each feature's scale, as the header tells the firmware; None for a category."""
        steps = [name.removeprefix("STEP_") for name in self.constants if name.startswith("STEP_")]
        if len(steps) != sum(feature.categories is None for feature in model.features):
            raise FuzzcError("the header does not give every numeric feature's scale")
        scales = (Scale(self.constant(f"STEP_{n}"), self.constant(f"OFFSET_{n}")) for n in steps)
        return tuple(None if feature.categories else next(scales) for feature in model.features)

    def write_harness(self, folder: Path) -> list[Path]:
        """The sources that make up a program in which every entry point has its wrapper."""
        from jinja2 import Template

        text = files("fuzzc.templates").joinpath("harness/calls.c.j2").read_text()
        template = Template(text, trim_blocks=True, keep_trailing_newline=True)
        harness = folder / "calls.c"
        harness.write_text(template.render(entries=self.entries.values(), features=self.features))
        (folder / "model.h").write_text(self.header, "utf-8")
        return [self.source, harness]


def read_interface(source: Path) -> Interface:
    """The interface of `source`, from the header beside it."""
    header = read_text(source.with_suffix(".h"), MAX_HEADER_BYTES)
    code = re.sub(r"/\*.*?\*/", " ", header, flags=re.DOTALL)
    declared = re.search(r"\bint (\w+)_predict(_i16)?\(", code)
    prefix = re.search(r"#define (\w+)_MODEL_HASH\b", code)
    if not declared or not prefix:
        raise FuzzcError(f"{source.with_suffix('.h')} is not a header that fuzzc wrote")
    name, integer = declared[1], bool(declared[2])
    macros = re.findall(rf"#define {prefix[1]}_(\w+) +\(?(-?\d[\w.+-]*)", code)
    constants = {macro: _number(literal) for macro, literal in macros}
    features = int(_constant(constants, "N_FEATURES"))
    entries = _entry_points(name, integer, constants)
    return Interface(source.absolute(), header, name, integer, features, entries, constants)


def _number(literal: str) -> float:
    hexadecimal = "x" in literal
    digits = literal.rstrip("uUlL" if hexadecimal and "p" not in literal else "uUlLfF")
    try:
        return float.fromhex(digits) if hexadecimal else float(digits)
    except ValueError:
        raise FuzzcError(f"the header holds {literal}, which is not a number") from None


def _constant(constants: dict[str, float], name: str) -> float:
    if name not in constants:
        raise FuzzcError(f"the header does not define {name}")
    return constants[name]


def _entry_points(name: str, integer: bool, constants: dict[str, float]) -> dict[str, EntryPoint]:
    counts = (_constant(constants, f"N_{things}") for things in ("FEATURES", "CLASSES", "RULES"))
    features, classes, rules = map(int, counts)
    name_size = int(_constant(constants, "NAME_SIZE"))
    suffix, takes, score, share = ("", "float", "float", "float")
    one = certain = 1.0
    if integer:
        suffix, takes, score, share = ("_i16", "int16_t", "int32_t", "uint16_t")
        one, certain = (_constant(constants, f"{of}_SCALE") for of in ("SCORE", "PROBABILITY"))

    def entry(short: str, form: Form, gives: str, *rest: Any) -> tuple[str, EntryPoint]:
        return short, EntryPoint(f"{name}_{short}{suffix}", form, takes, gives, *rest)

    # Scores come first, since a fault in them says more than the wrong label that it leads to.
    entries = [
        entry("scores", "fills", score, (classes, 2), "scores", one),
        entry("firing", "fills", score, (rules, 2), "firing", one),
        entry("predict", "returns", "int32_t", (), "label"),
        entry("predict_batch", "batch", "int32_t", (), "label"),
        entry("probabilities", "fills", share, (classes,), "probabilities", certain),
        entry("margin", "returns", score, (), "margin", one),
        entry("status", "returns", "int32_t", (), "status"),
        entry("init", "init", takes, (features,)),
        ("self_test", EntryPoint(f"{name}_self_test", "no arguments", takes, "int32_t")),
        ("class_name", EntryPoint(f"{name}_class_name", "names", "int16_t", "char", (name_size,))),
    ]
    quantize = EntryPoint(f"{name}_quantize", "fills", "float", "int16_t", (features,))
    return dict(entries + [("quantize", quantize)] * integer)
