"""The one interface through which every target is verified."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

from numpy.typing import NDArray

from fuzzc.model.reference import Rows

Quantity = Literal["label", "scores", "probabilities", "probability", "status", "margin", "firing"]


class Output(NamedTuple):
    """What one entry point gave for some rows, in the units and shape of the reference:

    label [rows], as an index into the classes; scores [rows, classes, 2];
    probabilities [rows, classes]; status [rows]; margin [rows]; firing [rows, rules, 2];
    probability [rows, 2], which is a class and its probability.
    """

    quantity: Quantity
    entry_point: str
    values: NDArray[Any]


# Takes float32 rows [rows, features] and gives an output for every entry point of the target.
# Several may give the same quantity: each is checked, as each may be separate code.
Runner = Callable[[Rows], Sequence[Output]]
