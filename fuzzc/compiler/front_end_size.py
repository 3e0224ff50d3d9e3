"""The flash that a front end takes in compact code on a Cortex-M0+, without a cross compiler.

Each part's bytes were fitted to builds by arm-none-eabi-gcc 12 at -Os, as the least figures that
fall short of none. `python -m benchmarks.front_end_size` fits them again.
"""

from collections import Counter

from fuzzc.compiler.c.stream_table import fields_needed, fits_a_table, formula_of
from fuzzc.compiler.front_end import FrontEnd

_NEAR_BYTES = 124  # past this offset into the state, a member takes more instructions to reach
_TOTAL_BYTES = {"moments": 12, "energy": 8}
_LINEAR = ("mean", "minimum", "maximum", "range", "change")

STRAIGHT = {
    "any change": 27,
    "any energy": 103,
    "any highest": 58,
    "any lowest": 14,
    "any moments": 123,
    "any sum": 1,
    "any weakest": 32,
    "band": 45,
    "change": 42,
    "channel": 8,
    "energy of 1": 48,
    "highest": 15,
    "long hop": 10,
    "lowest": 18,
    "magnitude of 3": 51,
    "maximum of 1": 17,
    "minimum of 1": 15,
    "moments": 34,
    "odd hop": 3,
    "overlap": 154,
    "range of 1": 17,
    "ratio": 102,
    "ring of windows": 113,
    "root": 50,
    "roughness of 1": 3,
    "several energy": 43,
    "several highest": 9,
    "several moments": 75,
    "share of 3": 36,
    "shift": 59,
    "spread of 3": 1,
    "strongest": 54,
    "sum": 28,
    "thinning": 9,
    "wave": 2,
    "weakest": 28,
}
TABLED = {
    "MAGNITUDE": 76,
    "RANGE": 1,
    "ROUGHNESS": 13,
    "any lowest": 32,
    "any sum": 11,
    "byte of a row": 1,
    "extremes": 23,
    "field second": 9,
    "field third": 92,
    "frame": 103,
    "long hop": 17,
    "over 2 totals": 36,
    "overlap": 141,
    "ratio": 137,
    "ring of windows": 61,
    "root": 156,
    "several change": 43,
    "several features": 85,
    "several highest": 1,
    "shift": 91,
}
# For builds unlike any that were fitted. Straight-line code varies more.
_SPARE = {True: 28, False: 48}


def flash_of(front: FrontEnd) -> int:
    """Of `reset` and `push`, less that of the rules which `push` calls."""
    tabled = fits_a_table(front)
    sizes, parts = TABLED if tabled else STRAIGHT, parts_of(front)
    return sum(sizes.get(part, 0) * count for part, count in parts.items()) + _SPARE[tabled]


def parts_of(front: FrontEnd) -> Counter[str]:
    hop, kinds = front.window.hop, Counter(total.kind for total in front.totals)
    statistics = {(output.statistic, len(output.channels)) for output in front.outputs}
    linear = {(statistic, 1) for statistic in _LINEAR}
    flags = {
        "frame": True,
        "overlap": front.past > 0,
        "ring of windows": front.past > 1,
        "odd hop": hop & (hop - 1),
        "long hop": hop > 255,
        "shift": statistics & linear,
        "root": statistics - linear,
        "ratio": statistics & {("share", 3), ("roughness", 1)},
        **{f"any {kind}": True for kind in kinds},
        **{f"several {kind}": count > 1 for kind, count in kinds.items()},
    }
    own = _parts_of_tables(front) if fits_a_table(front) else _parts_of_straight_code(front)
    return own + Counter(part for part, present in flags.items() if present)


def _parts_of_tables(front: FrontEnd) -> Counter[str]:
    fields, totals = fields_needed(front), len(front.totals)
    widest = max(max(abs(output.bias), output.parts) for output in front.outputs)
    row = len(fields) + ("bias" in fields) * 5 + (widest > 255) * 2
    formulas = {formula_of(output) for output in front.outputs}
    parts = Counter([*(f"field {field}" for field in fields), *formulas])
    parts.update({"total": totals, "byte of a row": row * len(front.outputs)})
    sizes = {f"over {count} totals": totals > count for count in (1, 2, 5, 10, 20)}
    sizes["several features"] = len(front.outputs) > 1
    sizes["extremes"] = any(total.kind in ("lowest", "highest") for total in front.totals)
    return parts + Counter(part for part, present in sizes.items() if present)


def _parts_of_straight_code(front: FrontEnd) -> Counter[str]:
    bands = {total.band for total in front.totals if total.band}
    size = sum(_TOTAL_BYTES.get(total.kind, 4) for total in front.totals)
    parts = Counter[str](total.kind for total in front.totals)
    parts.update(f"{output.statistic} of {len(output.channels)}" for output in front.outputs)
    parts["channel"] = len(front.channels)
    parts["thinning"] = len({(t.every, t.kind == "change") for t in front.totals if t.every > 1})
    parts["band"], parts["wave"] = len(bands), sum(band.frame for band in bands)
    parts["bias"] = sum(bool(output.bias) for output in front.outputs)
    parts["far total"] = len(front.totals) * (size > _NEAR_BYTES)
    parts["far feature"] = len(front.outputs) * (2 * size > _NEAR_BYTES)
    return parts
