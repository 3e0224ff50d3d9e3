"""The lowered program: what a target computes for one row, as data for a back end.

    inputs → terms → rules → votes → head

A *term* turns one input into one degree from 0 to 1. A rule's *strength* is the product of some
terms. Each of its *votes* adds a weight times that strength to one sum, so the votes are a sparse
matrix from rules to sums. The *head* turns the sums into the answer.

Intervals are gone from the terms: a model's interval-valued term is two terms here, and a rule
that has one lists a second set of factors for its lower bound.

`lowering.lower` makes a program. Two further passes each fill one field, for the targets that
want it: `nesting.nest_checks` fills `body`, and `quantising.quantise` fills `fixed`.

A front end, such as a window over samples, computes the inputs and needs nothing below them.
Another kind of term is a class in `Term`, and another kind of answer a class beside `ClassHead`.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from fuzzc.compiler.front_end import FrontEnd
from fuzzc.compiler.plan import Step
from fuzzc.model.types import Interval, Model, Scale


class Input(NamedTuple):
    """A feature that some term reads. `categories` is their count, or 0 for a number."""

    feature: int
    categories: int
    range: Interval | None  # of the training rows


class Edge(NamedTuple):
    """One side of a trapezoid: 0 up to `foot`, and 1 from `top` on. Both are finite float32s.

    Where they are equal the edge is upright, and that reading itself has degree 1.
    """

    foot: float
    top: float
    rises: bool


@dataclass(frozen=True)
class Linear:
    """A trapezoid: the product of one or two edges, raised to each exponent in turn.

    One edge is 1 wherever the other is not, so their product is also their minimum. In every kind
    of term a missing reading has the degree `missing`, to which no exponent is applied.
    """

    feature: int
    edges: tuple[Edge, ...]
    exponents: tuple[float, ...]
    missing: float
    name: str = field(default="", compare=False)

    @property
    def exponent(self) -> float:
        return math.prod(self.exponents, start=1.0)


@dataclass(frozen=True)
class Lookup:
    """A degree for each category, with the exponent applied. Any other code is missing."""

    feature: int
    degrees: tuple[float, ...]
    missing: float
    name: str = field(default="", compare=False)

    @property
    def is_crisp(self) -> bool:
        return set(self.degrees) <= {0.0, 1.0}


@dataclass(frozen=True)
class Constant:
    """One degree, 0 or 1, for every number that is present: "is missing" and its opposite."""

    feature: int
    degree: float
    missing: float
    name: str = field(default="", compare=False)


Term = Linear | Lookup | Constant


class Vote(NamedTuple):
    """A rule adds `lower` times its lower strength and `upper` times its upper one to a sum."""

    then: int
    lower: float
    upper: float


class Product(NamedTuple):
    """A rule, or one bound of it: one strength, which multiplies both weights of each vote."""

    factors: tuple[int, ...]
    votes: tuple[Vote, ...]


@dataclass(frozen=True)
class Rule:
    """`factors` index the terms whose product is the upper strength; a base vote has none.

    `lower_factors` do the same for the lower strength, and are equal to them unless a term is
    interval-valued. A `checked` rule may be left as soon as one of its `factors` is known to be 0.
    """

    factors: tuple[int, ...]
    lower_factors: tuple[int, ...]
    votes: tuple[Vote, ...]
    checked: bool = False

    @property
    def products(self) -> tuple[Product, ...]:
        """The same sums with no intervals of strength: one product, or the upper and the lower."""
        if self.factors == self.lower_factors:
            return (Product(self.factors, self.votes),)
        return (
            Product(self.factors, tuple(vote._replace(lower=0) for vote in self.votes)),
            Product(self.lower_factors, tuple(vote._replace(upper=0) for vote in self.votes)),
        )


@dataclass(frozen=True)
class ClassHead:
    """The class with the largest lower + upper + 2 × offset wins, or `default` if all are 0.

    A tie goes to the larger lower sum, then to the earlier class. Probabilities are a softmax of
    `sharpness` times the midpoints, without the offsets.
    """

    classes: int
    default: int
    sharpness: float
    offsets: tuple[float, ...]
    unsure_below: float
    monotone: bool = False  # whether some probability must never fall as a reading moves one way


class Check(NamedTuple):
    """A test that passes wherever a term can be above 0, and costs less than the term.

    With an `edge` it compares the reading with that edge's foot, and a missing one passes.
    Without, it compares the term's degree, which is already known, with 0.
    """

    term: int
    edge: int | None


@dataclass(frozen=True)
class Block:
    """If all `checks` pass: compute and keep `terms`, then run `rules`, then `blocks`.

    A factor that no enclosing block keeps is computed by the one rule that uses it.
    """

    checks: tuple[Check, ...] = ()
    terms: tuple[int, ...] = ()
    rules: tuple[int, ...] = ()
    blocks: tuple["Block", ...] = ()

    def walk(self) -> Iterator["Block"]:
        yield self
        for block in self.blocks:
            yield from block.walk()


class FixedEdge(NamedTuple):
    """An edge on int16 codes: 0 up to the code `foot`, and 1 from the code `top` on.

    The first code between them has the height `start`, and each further one `slope` more, in Q31.
    """

    foot: int
    top: int
    rises: bool
    start: int
    slope: int


@dataclass(frozen=True)
class FixedTerm:
    """A term in fixed point. `degrees` are a lookup's, or a constant's one; all are in Q15."""

    missing: int
    edges: tuple[FixedEdge, ...] = ()
    exponent: int | None = None  # in Q16
    degrees: tuple[int, ...] = ()


@dataclass(frozen=True)
class FixedPoint:
    """A program's numbers as integers. `terms` and `rules` run parallel to the program's.

    A strength is in Q15 and is rounded down after each factor. It then loses its lowest
    `dropped_bits`, and a vote is exactly its weight times the rest, so that the difference of two
    sums is as monotone as the model's. A sum of `score_scale` stands for 1.
    """

    scales: tuple[Scale | None, ...]  # of every feature; None for a category
    terms: tuple[FixedTerm, ...]
    rules: tuple[Rule, ...]  # whose weights are whole numbers
    ranges: tuple[tuple[int, int], ...]  # each input's lowest and highest code that is in range
    dropped_bits: int
    score_scale: float
    offsets: tuple[int, ...]  # as weights of lower + upper, like a base vote's
    unsure_below: int  # of the gap between the two best sums of lower + upper
    softmax_rate: tuple[int, int]  # a gap, times the first, shifted by the second, is bits in Q16
    error_bound: float  # of any score or vote, in the model's units
    compact: bool  # whether the numbers are those that a byte table can hold


@dataclass(frozen=True)
class Program:
    """`rules[i]` computes `model.rules[i]`. A back end reads `model` only for names and hashes.

    The reference counts a degree or a vote below 2^-100 as 0. `cuts_degrees` says that some edge
    can be that low, and `cuts_votes` that a vote that low could decide a label.
    """

    model: Model
    inputs: tuple[Input, ...]
    terms: tuple[Term, ...]
    rules: tuple[Rule, ...]
    head: ClassHead
    cuts_degrees: bool
    cuts_votes: bool
    steps: tuple[Step, ...] = ()
    front: FrontEnd | None = None  # how samples become the inputs, if they do
    body: Block | None = None
    fixed: FixedPoint | None = None

    def reporting(self, effect: str, *passes: str) -> "Program":
        """With what some passes really saved, which can depend on the target."""
        steps = (Step(step.name, effect) if step.name in passes else step for step in self.steps)
        return replace(self, steps=tuple(steps))
