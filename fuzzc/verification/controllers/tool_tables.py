"""Holds a controller's reference to the table of inputs and outputs that its design tool wrote.

Such a table is rounded, inputs and all. So a row agrees if some inputs that round to its inputs can
give an output that rounds to its output.
"""

from collections.abc import Mapping

import numpy as np

from fuzzc.model import control_reference, curves
from fuzzc.model.control import control_of
from fuzzc.model.reference import Floats, Rows
from fuzzc.model.types import Model
from fuzzc.verification.compare import VerificationError
from fuzzc.verification.controllers.degrees import Precision
from fuzzc.verification.controllers.envelope import allowed_outputs
from fuzzc.verification.controllers.findings import TableAgreement
from fuzzc.verification.controllers.rows import (
    row_text,
)

_FEWEST_DECIMALS, _MOST_DECIMALS = 2, 12
_FEWEST_DIGITS, _MOST_DIGITS = 4, 12
_NEIGHBOURS = 32  # of a row that does not agree as it stands
_BLOCK_ROWS = 256


def verify_table(
    model: Model, source: str, x: Floats, y: Mapping[int, Floats], lines: Rows
) -> TableAgreement:
    outputs, halves = control_of(model).outputs, _half_digits(np.column_stack([x, *y.values()]))
    spans = np.array([np.abs(curves.span(feature)).max() for feature in model.features])
    reach = halves[:, : x.shape[1]] + 2.0**-22 * spans
    corners = np.random.default_rng(0).choice([-1.0, 0.0, 1.0], (_NEIGHBOURS, x.shape[1]))
    corners = np.vstack([np.zeros(x.shape[1]), corners, -corners])
    expected, largest = control_reference.run(model, x), 0.0
    for (index, stated), half in zip(y.items(), halves.T[x.shape[1] :], strict=True):
        output, gap = outputs[index], np.abs(stated - expected[:, index])
        before = np.append(output.resting_value, stated[:-1])
        fallback = before if output.hold else np.full(len(x), output.resting_value)
        fell_back = (np.isnan(stated) & np.isnan(fallback)) | (np.abs(stated - fallback) <= half)
        doubtful = np.flatnonzero(
            ~((gap <= half) | (np.isnan(stated) & np.isnan(expected[:, index])))
        )
        for rows in np.split(doubtful, range(_BLOCK_ROWS, len(doubtful), _BLOCK_ROWS)):
            near = (x[rows, None] + reach[rows, None] * corners).reshape(-1, x.shape[1])
            if not len(near):
                continue
            allowed = list(allowed_outputs(model, near, Precision()))[index]
            shaped = (np.reshape(part, (len(rows), -1)) for part in allowed[2:6])
            lowest, highest, may_fall_back, may_fire = shaped
            lowest = np.where(may_fire, lowest, np.inf).min(axis=1)
            highest = np.where(may_fire, highest, -np.inf).max(axis=1)
            if output.clamp and output.range:
                lowest, highest = (
                    np.minimum(lowest, output.range.upper),
                    np.maximum(highest, output.range.lower),
                )
            slack = half[rows] + np.maximum(highest - lowest, 0) / 4  # for the corners not tried
            with np.errstate(invalid="ignore"):
                agrees = (lowest - slack <= stated[rows]) & (stated[rows] <= highest + slack)
            if len(wrong := rows[~(agrees | (fell_back[rows] & may_fall_back.any(axis=1)))]):
                row, tool = wrong[0], control_of(model).tool
                raise VerificationError(
                    f"{source}, line {lines[row]}: {output.name} is {stated[row]:.9g} there, and "
                    f"the model gives {expected[row, index]:.9g}.\n{row_text(model, x[row])}\n"
                    f"The model computes as {tool} does; if another tool made the table, or "
                    "took more samples, import the system with --tool or --samples"
                )
        largest = max(largest, float(gap[np.isfinite(gap)].max(initial=0.0)))
    return TableAgreement(source, len(x), tuple(outputs[index].name for index in y), largest)


def _half_digits(table: Floats) -> Floats:
    """Half of each cell's last digit. A tool writes so many decimals, or so many digits,
    throughout."""
    sizes = np.abs(np.nan_to_num(table, posinf=0.0, neginf=0.0))
    decades = 10 ** (np.floor(np.log10(np.where(sizes > 0, sizes, 1e-30))) + 1)

    def fewest(values: Floats, least: int, most: int) -> int:
        whole = (
            np.allclose(np.round(values, n), values, rtol=1e-14, atol=0) for n in range(least, most)
        )
        return least + next((extra for extra, holds in enumerate(whole) if holds), most - least)

    decimals = fewest(sizes, _FEWEST_DECIMALS, _MOST_DECIMALS)
    digits = fewest(sizes / decades, _FEWEST_DIGITS, _MOST_DIGITS)
    return np.asarray(0.5001 * np.maximum(10.0**-decimals, decades * 10.0**-digits))
