"""The entry points of a classifier: those of the documented functions that its header declares."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fuzzc.model.scales import scale_of
from fuzzc.model.types import Model, Scale
from fuzzc.verification.c import table as tables
from fuzzc.verification.c.harness import EntryPoint, Harness
from fuzzc.verification.c.header import Header, read_header
from fuzzc.verification.c.table import Table
from fuzzc.verification.compare import VerificationError

_RETURNS = "*out = {f}(x);"
_FILLS = "{f}(x, out);"
# A call takes no multiple of a vector's width, and on AVR one row. Volatile: no call to memcpy.
_BATCH = """int labels[sizeof(size_t) == 2 ? 1 : 4099];
while (rows) {{
    size_t row, most = sizeof labels / sizeof *labels, count = rows < most ? rows : most;
    {f}(x, count, labels);
    for (row = 0; row < count; row++)
        *(volatile int32_t *)out++ = labels[row];
    x += count * {width}u;
    rows -= count;
}}"""
# The class, its probability, the margin and the status, each as the type of a score.
_CLASSIFY = """{share} probability = 99;
{score} margin = -1;
int status = -1;
out[0] = ({score}){{f}}({arguments});
out[1] = ({score})probability;
out[2] = margin;
out[3] = ({score})status;"""


@dataclass(frozen=True)
class CInterface:
    """A C output's header and functions. With a `table`, those that take one are given it."""

    source: Path
    header: Header
    entries: dict[str, EntryPoint]  # by the function's name without prefix or suffix
    table: Table | None = None

    @property
    def integer(self) -> bool:
        return self.header.integer

    @property
    def compact(self) -> bool:
        return bool(self.header.constants.get("COMPACT"))

    @property
    def harness(self) -> Harness:
        uses_table = self.table and any(name.startswith("table_") for name in self.entries)
        preamble = self.table.in_c if self.table and uses_table else ""
        return Harness(self.source, tuple(self.entries.values()), preamble)

    @property
    def error_bound(self) -> float | None:
        """What the output claims, in the model's units; None for float code."""
        if not self.integer:
            return None
        own = self.constant("ERROR_BOUND") / self.constant("SCORE_SCALE")
        return max(own, self.table.error_bound) if self.table else own

    def constant(self, name: str) -> float:
        return self.header.constant(name)

    def scales(self, model: Model) -> tuple[Scale | None, ...]:
        """The model's scales, None for a category, once the header is seen to state the same."""
        scales = tuple(None if f.categories else scale_of(f) for f in model.features)
        for word, scale in zip(self.header.words("FEATURE"), scales, strict=False):
            for name, value in zip(("STEP", "OFFSET"), scale or (), strict=False):
                if not math.isclose(given := self.constant(f"{name}_{word}"), value, rel_tol=1e-12):
                    constant = f"{self.header.prefix}_{name}_{word}"
                    raise VerificationError(f"in its header {constant} is {given}, not {value}")
        return scales


def read_interface(source: Path, table: Table | None = None) -> CInterface:
    """The interface of `source`, from the header beside it."""
    header = read_header(source)
    return CInterface(source.absolute(), header, _entry_points(header, table), table)


def _entry_points(header: Header, table: Table | None) -> dict[str, EntryPoint]:
    features, classes, rules = map(header.count, ("FEATURES", "CLASSES", "RULES"))
    one, certain = (header.constants.get(f"{of}_SCALE", 1.0) for of in ("SCORE", "PROBABILITY"))
    suffix, reading, score, share = ("", "float", "float", "float")
    if header.integer:
        suffix, reading, score, share = ("_i16", "int16_t", "int32_t", "uint16_t")
    entries = {}

    def add(short: str, call: str, gives: str, *shape: int, **rest: Any) -> None:
        for declared in header.functions & {short, short + suffix}:
            function = f"{header.name}_{declared}"
            rest = {"takes": reading, "width": features, **rest}
            statement = call.format(f=function, width=features)
            entry = EntryPoint(function, statement, gives=gives, shape=shape, **rest)
            entries[short + entry.variant] = entry

    def add_classify(short: str, arguments: str, **rest: Any) -> None:
        call = _CLASSIFY.format(share=share, score=score, arguments=arguments)
        add(short, call, score, 4, **rest)

    # Scores come first, since a fault in them says more than the wrong label that it leads to.
    add("scores", _FILLS, score, classes, 2, scale=one)
    add("firing", _FILLS, score, rules, 2, scale=one)
    add("predict", _RETURNS, "int32_t")
    add("predict_batch", _BATCH, "int32_t", whole_batch=True)
    add("probabilities", _FILLS, share, classes, scale=certain)
    add("margin", _RETURNS, score, scale=one)
    add("status", _RETURNS, "int32_t")
    add_classify("classify", "x, &probability, &margin, &status", scale=one)
    without: dict[str, Any] = {"variant": "_without_probability", "fixed": ((1, None),)}
    add_classify("classify", "x, NULL, &margin, &status", scale=one, **without)
    add("classify", "*out = {f}(x, NULL, NULL, NULL);", "int32_t", variant="_alone")
    add("quantize", _FILLS, "int16_t", features, takes="float")
    add("init", "{f}(out);", reading, features, width=1)
    add("self_test", "*out = {f}();", "int32_t", width=1)
    if table:
        given = f"{tables.IN_C}, x"
        add("table_check", tables.CHECK, "int32_t", takes="int32_t", width=3)
        add_classify(
            "table_classify", f"{given}, &probability, &margin, &status", scale=table.score_scale
        )
        add("table_predict", f"*out = {{f}}({given});", "int32_t", fixed=((0, table.content),))
    return entries
