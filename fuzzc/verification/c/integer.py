"""The int16 coding of rows, and the check that generated code quantizes as its header says."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fuzzc.model import reference
from fuzzc.model.reference import Rows
from fuzzc.model.scales import LARGEST_CODE, MISSING_CODE
from fuzzc.model.text import number
from fuzzc.model.types import Feature, Model, Scale
from fuzzc.verification.compare import VerificationError
from fuzzc.verification.rows import row_limit
from fuzzc.verification.tolerance import ROUNDING

Codes = NDArray[np.int16]
Scales = Sequence[Scale | None]  # None for a category

_INDEX = Scale(1.0)


def quantize(model: Model, scales: Scales, x: Rows) -> Codes:
    codes = np.empty(x.shape, np.int16)
    for index, (feature, scale) in enumerate(zip(model.features, scales, strict=True)):
        exact = _exact_codes(feature, scale or _INDEX, x[:, index])
        codes[:, index] = np.nan_to_num(np.rint(exact), nan=MISSING_CODE)
    return codes


def _exact_codes(feature: Feature, scale: Scale, column: Rows) -> reference.Floats:
    with np.errstate(over="ignore", under="ignore"):
        codes = (reference.readings(feature, column) - scale.offset) / scale.step
    return np.clip(codes, -LARGEST_CODE, LARGEST_CODE)


def dequantize(scales: Scales, codes: Codes) -> NDArray[np.float32]:
    step, offset = np.array([scale or _INDEX for scale in scales]).T
    with np.errstate(over="ignore", under="ignore"):
        return np.where(codes == MISSING_CODE, np.nan, offset + step * codes).astype(np.float32)


def verification_codes(model: Model, scales: Scales, x: Rows) -> Codes:
    """The rows' codes and those either side of them. Infinities give the ends of int16.

    An unknown category keeps its code, as it would in firmware that does not call quantize.
    """
    codes = quantize(model, scales, x)
    numeric = np.array([scale is not None for scale in scales])
    raw = np.clip(np.nan_to_num(x[:, ~numeric], nan=MISSING_CODE), MISSING_CODE, LARGEST_CODE)
    codes[:, ~numeric] = np.floor(raw)
    # The rows on edges come first.
    first = codes[: row_limit(model) // 4].astype(np.int32)
    movable = numeric & (first != MISSING_CODE)
    moved = [np.clip(first + by, -LARGEST_CODE, LARGEST_CODE) for by in (-1, 1)]
    rows = np.concatenate([codes, *(np.where(movable, m, first) for m in moved)]).astype(np.int16)
    whole_rows = np.ascontiguousarray(rows).view(f"V{rows[0].nbytes}")
    return rows[np.sort(np.unique(whole_rows, return_index=True)[1])]


def check_quantize(model: Model, scales: Scales, function: str, x: Rows, codes: Codes) -> None:
    """Each code must be the nearest, but for what float32 arithmetic cannot tell apart."""
    for index, (feature, scale) in enumerate(zip(model.features, scales, strict=True)):
        step, offset = scale or _INDEX
        exact, given = _exact_codes(feature, scale or _INDEX, x[:, index]), codes[:, index]
        slack = 0.5 + ROUNDING * (4 * np.abs(exact) + abs(offset) / step)
        missing = given == MISSING_CODE
        wrong = (missing != np.isnan(exact)) | (np.abs(given - exact) > slack)
        if wrong.any():
            row = int(wrong.argmax())
            wanted = np.nan_to_num(np.rint(exact[row]), nan=MISSING_CODE)
            raise VerificationError(
                f"{function} turns {feature.name} = {number(x[row, index])} "
                f"into {given[row]}, not {wanted:.0f}"
            )
