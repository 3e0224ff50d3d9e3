"""One numeric term in fixed point, and what runtime/fixed*.h computes for it on every code."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fuzzc.model.reference import Floats
from fuzzc.model.scales import LARGEST_CODE

Integers = NDArray[np.int64]

ONE = 2**15
FULL_HEIGHT = 2**31
EXPONENT_ONE = 2**16
CODES = np.arange(-LARGEST_CODE, LARGEST_CODE + 1)


class Side(NamedTuple):
    """A row of `fz_side`: `start + steps × slope` for `span` codes in from `first`."""

    start: int
    slope: int
    first: int
    span: int


def fit_sides(heights: Floats, peak: int, linear: bool) -> tuple[Side, Side]:
    """The rising and falling sides for a membership given on every code.

    `peak` is the place of the first code that is past the rising side.
    """
    inside = np.flatnonzero(heights)
    if not len(inside):
        return Side(0, 0, 1, 0), Side(0, 0, 0, 0)
    first, last = int(inside[0]), int(inside[-1])
    rising, falling = heights[first:peak], heights[peak : last + 1][::-1]
    return (
        _fit(rising, first - LARGEST_CODE, linear),
        _fit(falling[falling < 1], last - LARGEST_CODE, linear),
    )


def _fit(heights: Floats, first: int, linear: bool) -> Side:
    """The line through the first and the last code, so one a few codes wide is exact."""
    if not len(heights):
        return Side(0, 0, first, 0)
    # A small exponent magnifies the foot, so only a linear term can spare the low 16 bits.
    start = round(heights[0] * ONE) << 16 if linear else max(round(heights[0] * FULL_HEIGHT), 1)
    steps = max(len(heights) - 1, 1)
    slope = max(round((heights[-1] * FULL_HEIGHT - start) / steps), 0) if len(heights) > 1 else 0
    return Side(start, min(slope, (FULL_HEIGHT - start) // steps), first, len(heights))


def heights_of(rising: Side, falling: Side) -> Integers:
    """`fz_height_at`. Having every value it can take is also the proof that none passes 1."""
    heights = np.zeros(len(CODES), np.int64)
    inside = heights[rising.first + LARGEST_CODE : falling.first + LARGEST_CODE + 1]
    inside[:] = FULL_HEIGHT
    for side, inward in ((falling, inside[::-1]), (rising, inside)):
        inward[: side.span] = side.start + side.slope * np.arange(side.span)
    assert heights.max() <= FULL_HEIGHT
    return heights


def degrees_of(heights: Integers, whole: int, exponent: int) -> Integers:
    """`fz_whole_power`, or else `fz_power`, and then `fz_degree`."""
    degrees = heights >> 16
    for _ in range(whole - 1):
        degrees = degrees * (heights >> 16) >> 15
    if not whole:
        partial = (heights > 0) & (heights < FULL_HEIGHT)
        degrees[partial] = exp2(log2(heights[partial]) * exponent >> 16) >> 6
    return degrees


def log2(heights: Integers) -> Integers:
    shifts = 32 - np.frexp(heights)[1].astype(np.int64)
    result, heights = shifts << 16, heights << shifts
    for bit in reversed(range(16)):
        heights = (heights >> 16) ** 2
        carry = heights >> 31
        result, heights = result - (carry << bit), heights << 1 - carry
    return result


def exp2(y: Integers) -> Integers:
    fraction, total = y & 0xFFFF, np.full_like(y, 452)
    for coefficient in (3496, 15698, 45421, 65536):
        total = coefficient - (fraction * total >> 16)
    powers: Integers = total << 5 >> np.minimum(y >> 16, 22)
    return powers
