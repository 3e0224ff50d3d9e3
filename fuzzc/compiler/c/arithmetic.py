"""What differs between float and integer C: how each of a plan's numbers is written."""

from typing import NamedTuple, Protocol

import numpy as np

from fuzzc.compiler.plan import Check, Membership
from fuzzc.model.reference import NEGLIGIBLE, Floats, Rows
from fuzzc.model.types import CategoryTerm, Interval

_MOST_MULTIPLICATIONS = 8


class Ramp(NamedTuple):
    """One side of a term: the runtime function, its constant arguments and its table row."""

    function: str
    arguments: tuple[int, ...]
    row: str


class Weight(NamedTuple):
    """A rule's lower + upper and its lower, as literals, and how far its vote is shifted up."""

    total: str
    lower: str
    shift: int = 0


class Arithmetic(Protocol):
    """A `bound` is 0 for the lower membership and 1 for the upper."""

    @property
    def check_cost(self) -> float:
        """What one side of a check must save, in ramps, to repay its instructions and bytes."""

    def degree(self, value: float) -> str: ...

    def weight(self, rule: int) -> Weight: ...

    def shape(self, membership: Membership, bound: int) -> str:
        """A row of `fz_shape`."""

    def exponents(self, membership: Membership) -> list[str]: ...

    def ramps(self, membership: Membership) -> list[Ramp]:
        """Sides whose product is a linear numeric term; none if it cannot be written so."""

    def limits(self, check: Check) -> Interval:
        """A check's ends as inputs, infinite where every input passes."""

    def checks(self, check: Check) -> tuple[str, str]:
        """The runtime functions that test its lowest and its highest end."""

    def input(self, value: float) -> str: ...

    def inputs(self, x: Floats) -> tuple[Rows, Rows]:
        """The nearest inputs to some readings, NaN where missing, and the readings they mean."""

    def sum(self, value: float) -> str: ...

    def slack(self, total: float) -> float:
        """How far a right computation of a class's lower + upper can be from `total`."""

    def softmax_rate(self) -> str:
        """The arguments that give `fz_softmax` the model's sharpness."""


def whole_exponent(membership: Membership) -> int:
    """The exponent if multiplying is the cheaper way to apply it, else 0."""
    exponent = membership.exponent
    whole = len(membership.exponents) < 2 and exponent.is_integer()
    return int(exponent) if whole and exponent <= _MOST_MULTIPLICATIONS else 0


def category_degrees(membership: Membership, bound: int) -> Floats:
    """A category's power is taken here, once, and not on the chip."""
    assert isinstance(membership.term, CategoryTerm)
    degrees = np.array((membership.term.lower, membership.term.upper)[bound], dtype=np.float64)
    with np.errstate(under="ignore"):
        return np.where(degrees < NEGLIGIBLE, 0.0, degrees) ** membership.exponent


def is_crisp(membership: Membership) -> bool:
    term = membership.term
    return isinstance(term, CategoryTerm) and {*term.lower, *term.upper} <= {0, 1}
