"""The int16 coding of a controller's inputs and outputs, by the model's own scales."""

from collections.abc import Sequence

import numpy as np

from fuzzc.model.control import control_of
from fuzzc.model.reference import Floats, Rows
from fuzzc.model.scales import LARGEST_CODE, MISSING_CODE, output_scale, scale_of
from fuzzc.model.types import Model, Scale


def input_scales(model: Model) -> list[Scale]:
    return [scale_of(feature) for feature in model.features]


def output_scales(model: Model) -> list[Scale]:
    return [output_scale(model, output) for output in control_of(model).outputs]


def to_codes(scales: Sequence[Scale], values: Rows) -> Rows:
    steps, offsets = np.array(scales).T
    codes = np.clip(
        np.rint((values.astype(np.float64) - offsets) / steps), -LARGEST_CODE, LARGEST_CODE
    )
    return np.asarray(np.nan_to_num(codes, nan=MISSING_CODE).astype(np.int16))


def to_values(scales: Sequence[Scale], codes: Rows) -> Floats:
    steps, offsets = np.array(scales).T
    return np.where(codes == MISSING_CODE, np.nan, offsets + steps * codes)
