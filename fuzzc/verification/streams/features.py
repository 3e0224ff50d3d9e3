"""Holds an output's window features to the reference's."""

import numpy as np

from fuzzc.model.reference import Floats, Rows
from fuzzc.model.scales import LARGEST_CODE, MISSING_CODE, scale_of
from fuzzc.model.text import number
from fuzzc.model.types import Measure, Model, Window
from fuzzc.model.windows import measured
from fuzzc.verification.compare import VerificationError

_EPSILON = 2.0**-23
_UNDERFLOW = 1e-17  # a smaller spread has a square that float32 cannot hold
_CODES = 1.01  # a code is the exact value, rounded either way
_RATIO_CODES = 3.01  # a ratio's two parts are rounded first


def check_floats(model: Model, windows: Rows, given: Rows, function: str) -> None:
    """Each sample may add one rounding, of the feature itself or of the window's range.

    The size of the readings does not enter, so a spread that is lost on an offset is caught.
    """
    window = model.window
    assert window is not None
    wanted = measured(window, windows)
    whole = window._replace(measures=tuple(_range_of(measure) for measure in window.measures))
    cancels = [measure.statistic in ("mean", "energy") for measure in window.measures]
    size = np.where(cancels, measured(whole, windows), np.abs(wanted))
    roundings = 16 + min(window.hop, window.length) + window.length // window.hop
    allowed = _EPSILON * (2 * np.abs(wanted) + roundings * size) + _UNDERFLOW
    _compare(model, windows, wanted, given, allowed, function)


def _range_of(measure: Measure) -> Measure:
    return Measure("range", measure.channels[:1])


def check_codes(model: Model, windows: Rows, codes: Rows, function: str) -> None:
    """`windows` hold the readings that the samples' codes stand for."""
    window = model.window
    assert window is not None
    step, offset = np.array([scale_of(feature) for feature in model.features]).T
    reach = LARGEST_CODE * step
    wanted = measured(window, windows).clip(offset - reach, offset + reach)
    given = np.where(codes == MISSING_CODE, np.nan, offset + step * codes)
    ratios = [measure.statistic in ("share", "roughness") for measure in window.measures]
    allowed = np.broadcast_to(step * np.where(ratios, _RATIO_CODES, _CODES), wanted.shape)
    _compare(model, windows, wanted, given, allowed, function)


def _compare(
    model: Model, windows: Rows, wanted: Floats, given: Rows, allowed: Floats, function: str
) -> None:
    if given.shape != wanted.shape:
        raise VerificationError(f"{function} gives the shape {given.shape}, not {wanted.shape}")
    with np.errstate(invalid="ignore"):
        right = (np.abs(given - wanted) <= allowed) | (np.isnan(given) & np.isnan(wanted))
    for index in model.used_features:
        if len(wrong := np.flatnonzero(~right[:, index])):
            assert model.window is not None
            first = (wrong[0], index)
            raise VerificationError(
                f"{function} differs from the reference in {model.features[index].name!r} on "
                f"{len(wrong):,} of {len(right):,} windows. The first:\n"
                f"  samples:   {_samples_text(model.window, index, windows[wrong[0]])}\n"
                f"  reference: {wanted[first]:.9g}\n"
                f"  output:    {given[first]:.9g}\n"
                f"  tolerance: {allowed[first]:.3g}"
            )


def _samples_text(window: Window, feature: int, samples: Rows) -> str:
    channel = window.measures[feature].channels[0]
    return f"{window.channels[channel].name} = {', '.join(map(number, samples[:6, channel]))}, ..."
