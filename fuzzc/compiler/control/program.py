"""The lowered program of a controller: what a target computes, as data for a back end.

    inputs → terms → rules → levels → heads

As in a classifier's program, a *term* turns one input into one degree, and a rule's *strength* is
made of terms, here by any of the fuzzy operators. Its votes are gathered into *levels*: how far
each of an output's terms is switched on. A *head* turns an output's levels into its number.

`lowering.lower` makes a program. `stretches.sum_stretches`, `nesting.nest_checks` and
`quantising.quantise` are further passes, for the targets that want them.
"""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from fuzzc.compiler.plan import Step
from fuzzc.compiler.program import Block
from fuzzc.model.control import SCANNED, Disjunction, Hedge, Output
from fuzzc.model.types import Interval, Model, Scale

# Samples this close to the highest, as a share of it, count as maxima, and areas this close as
# equal. It is wide enough that float32 rounding does not decide a symmetric case.
TIE = 2.0**-20

Kind = Literal[
    "trapezoid",
    "points",
    "gaussian",
    "rising gaussian",
    "falling gaussian",
    "bell",
    "whole bell",
    "sigmoid",
]


class Input(NamedTuple):
    """A feature that is read, and the readings to which it is held."""

    feature: int
    clamp: Interval | None


@dataclass(frozen=True)
class Shape:
    """A term that is computed from an input. Its parameters are in `model.curves`' order.

    Those of "points" are four for each knot: x, and the degrees before, at and after it.
    A "whole bell" has a small whole slope.
    """

    kind: Kind
    input: int
    parameters: tuple[float, ...]
    name: str = field(default="", compare=False)


@dataclass(frozen=True)
class Operation:
    """`operator` is one of `model.control`'s operators or named hedges, or else:

    "power" and "scale", by `parameter`; "distance", |a - b|; "excess", a - b but at least 0;
    or "one", which has no operand.
    """

    operator: str
    operands: tuple["Degree", ...]
    parameter: float = 0


@dataclass(frozen=True)
class Derived:
    """A term that is computed from earlier terms, once for all the rules that name it."""

    value: Operation
    name: str = field(default="", compare=False)


Term = Shape | Derived
Degree = Term | Operation


class Level(NamedTuple):
    """Starts at 0, and takes in each vote by `gather`. That is None where it has but one."""

    gather: Disjunction | None
    name: str


class Vote(NamedTuple):
    level: int
    hedges: tuple[Hedge, ...]


class Rule(NamedTuple):
    """It votes only if its strength is at least `least`, where that is not 0."""

    strength: Degree
    votes: tuple[Vote, ...]
    least: float
    source: int  # its index in the model


class Stretch(NamedTuple):
    """Samples `first` to `last` on one straight line, whose lower end has the degree `low`."""

    first: int
    last: int
    low: float
    slope: float


class Piece(NamedTuple):
    """A set, clipped at the least of some levels, which counts `halves` / 2 times in a centroid."""

    levels: tuple[int, ...]  # counted from the head's first
    halves: int
    stretches: tuple[Stretch, ...]


@dataclass(frozen=True)
class Head:
    """An output is `origin + gain × position`, held within `limits`; the subclass finds a position.

    A level below `least` is 0. If nothing is left the output is `fallback`; None leaves it as it
    is.
    """

    output: Output
    levels: range
    least: float
    origin: float
    gain: float
    limits: Interval | None
    fallback: float | None
    divisor: int = field(default=1, kw_only=True)  # of `origin` and `gain`, in fixed point


@dataclass(frozen=True)
class WeightedHead(Head):
    """The mean, or the sum, of a function for each level, weighted by the level times its area.

    A function is a factor for each of `inputs`, then a constant.
    """

    inputs: tuple[int, ...]
    functions: tuple[tuple[float, ...], ...]
    areas: tuple[float, ...] | None = None


@dataclass(frozen=True)
class SampledHead(Head):
    """Each level clips, or else scales, its set. The position is counted in samples.

    `sum_stretches` gives each set its `stretches` if all are piecewise linear, and gives a
    centroid its `pieces` if they are few.
    """

    sets: tuple[tuple[float, ...], ...]
    clips: tuple[bool, ...]
    epsilon: float
    stretches: tuple[tuple[Stretch, ...], ...] | None = None
    pieces: tuple[Piece, ...] | None = None

    @property
    def scans(self) -> bool:
        """Whether each sample is compared with the highest so far, and not the highest of all."""
        return bool(self.epsilon) and self.output.method in SCANNED


class Segment(NamedTuple):
    """A term on the codes `first` to `last`: a `Stretch` in Q30."""

    term: int
    first: int
    last: int
    low: int
    slope: int


@dataclass(frozen=True)
class FixedPoint:
    """In a program that has this, every number is whole, and the degree 1 is `one`."""

    one: int
    position_scale: int  # the position that is one sample
    factor_scale: int  # what divides a weighted head's function, once it is summed
    scales: tuple[Scale, ...]  # of every feature
    output_scales: tuple[Scale, ...]
    segments: tuple[Segment, ...]
    error_bounds: tuple[int, ...]  # of each output, in codes, where some vote has the degree 1


@dataclass(frozen=True)
class ControlProgram:
    """`terms` holds the shapes, sorted by kind, and then what is derived from them."""

    model: Model
    inputs: tuple[Input, ...]
    terms: tuple[Term, ...]
    rules: tuple[Rule, ...]
    levels: tuple[Level, ...]
    heads: tuple[Head, ...]
    steps: tuple[Step, ...] = ()
    body: Block | None = None
    fixed: FixedPoint | None = None
