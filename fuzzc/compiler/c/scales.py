"""Which reading each int16 code stands for."""

from functools import lru_cache

import numpy as np

from fuzzc.compiler.c.fixed_terms import CODES
from fuzzc.compiler.c.syntax import braces, single
from fuzzc.errors import FuzzcError
from fuzzc.model.numbers import FLOAT32_MAX, to_float32
from fuzzc.model.reference import Floats
from fuzzc.model.scales import LARGEST_CODE, scale_of
from fuzzc.model.types import Feature, Interval, Scale

_STEPS = Interval(1e-37, 1e37)


def checked_scale(feature: Feature) -> Scale | None:
    if feature.categories is not None:
        return None
    scale = scale_of(feature)
    if not _STEPS.lower <= scale.step <= _STEPS.upper or abs(scale.offset) > FLOAT32_MAX:
        raise FuzzcError(
            f"feature {feature.name!r}: float32 cannot code steps of {scale.step:g} "
            f"from {scale.offset:g}; give it another scale"
        )
    return scale


@lru_cache(maxsize=16)
def readings_of(scale: Scale) -> Floats:
    """What the reference sees for each code, in rising order."""
    exact = np.clip(scale.offset + scale.step * CODES, -FLOAT32_MAX, FLOAT32_MAX)
    with np.errstate(under="ignore"):
        return exact.astype(np.float32).astype(np.float64)


def scale_row(feature: Feature, scale: Scale | None) -> str:
    """A row of `fz_scale`."""
    step, offset = scale or Scale(1)
    centre = to_float32(offset)
    reach = 2 * LARGEST_CODE * step + abs(offset) * 2.0**-22
    numbers = (offset - reach, offset + reach, centre, 1 / step, (centre - offset) / step)
    return braces([*(single(to_float32(n)) for n in numbers), len(feature.categories or ())])
