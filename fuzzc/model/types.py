"""The records of which a model is made. All are frozen, so a change makes a new model.

Degrees and weights are intervals, as in the IVTURS paper (interval-valued fuzzy sets): each term
has a lower and an upper membership function. Where the two are equal it is an ordinary fuzzy set.
"""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from fuzzc.model.tuning import Tuning

if TYPE_CHECKING:
    from fuzzc.model.control import Control, Curve, Logic

Label = str | int | float | bool


class Interval(NamedTuple):
    lower: float
    upper: float


NEVER = Interval(0.0, 0.0)


class Trapezoid(NamedTuple):
    """0 up to `a`, 1 from `b` to `c`, 0 from `d`; an upright edge belongs to the top.

    Breakpoints are float32 values. An open shoulder is a pair of infinities.
    """

    a: float
    b: float
    c: float
    d: float


NOWHERE = Trapezoid(math.inf, math.inf, math.inf, math.inf)
"""The shape that no reading meets: that of the term "is missing"."""
EVERYWHERE = Trapezoid(-math.inf, -math.inf, math.inf, math.inf)


@dataclass(frozen=True)
class NumericTerm:
    name: str
    lower: Trapezoid
    upper: Trapezoid
    missing: Interval = NEVER
    curve: "Curve | None" = None
    """In a controller, the shape. The bounds then only say how far it reaches."""


@dataclass(frozen=True)
class CategoryTerm:
    """A degree for each of the feature's categories."""

    name: str
    lower: tuple[float, ...]
    upper: tuple[float, ...]
    missing: Interval = NEVER


Term = NumericTerm | CategoryTerm


class Scale(NamedTuple):
    """How integer targets code a reading: reading = offset + step × code."""

    step: float
    offset: float = 0.0


@dataclass(frozen=True)
class Feature:
    """A column of the table: numeric, or with `categories` whose index is the reading.

    A higher reading never makes the class `increasing` less likely, nor `decreasing` more.
    """

    name: str
    terms: tuple[Term, ...] = ()
    categories: tuple[str, ...] | None = None
    range: Interval | None = None
    scale: Scale | None = None
    lambda1: float = 1.0
    lambda2: float = 1.0
    increasing: int | None = None
    decreasing: int | None = None


class Condition(NamedTuple):
    """Indexes into the model's features and into that feature's terms."""

    feature: int
    term: int


class Vote(NamedTuple):
    then: int
    weight: Interval


@dataclass(frozen=True)
class Rule:
    """Conditions on distinct features, in feature order. With none it is a class's base vote.

    It votes for `then`, and for each other class in `also`. No command changes a `locked` rule.
    """

    conditions: tuple[Condition, ...]
    then: int
    weight: Interval
    also: tuple[Vote, ...] = ()
    locked: bool = False
    logic: "Logic | None" = None
    """In a controller, how the conditions are joined; they may then share a feature."""

    @property
    def votes(self) -> tuple[Vote, ...]:
        return (Vote(self.then, self.weight), *self.also)


@dataclass(frozen=True)
class Decision:
    """How scores become a label, where the largest should not simply win.

    Each class's offset is added to both bounds of its score for the label and the margin, and
    never for probabilities. A margin below `unsure_below` sets a status flag.
    """

    offsets: tuple[float, ...]
    unsure_below: float = 0.0
    tuning: Tuning | None = None


class Channel(NamedTuple):
    """One reading of a sample, and how integer targets code it."""

    name: str
    scale: Scale = Scale(1.0)


class Band(NamedTuple):
    """The frequencies around `cycles` in each `frame` samples."""

    cycles: int
    frame: int


class Measure(NamedTuple):
    """How a window becomes one feature: a statistic of some channels, read `every` few samples."""

    statistic: str
    channels: tuple[int, ...]
    every: int = 1
    band: Band | None = None


class Window(NamedTuple):
    """A model's first stage, if it takes samples: `length` of them, every `hop`, make one row.

    `measures` has an entry for each feature. The recordings' `rate` is in hertz; where their time
    column had no unit, `interval` holds its usual step.
    """

    length: int
    hop: int
    channels: tuple[Channel, ...]
    measures: tuple[Measure, ...] = ()
    rate: float | None = None
    interval: float | None = None


class Notation(NamedTuple):
    """How the model's tables are written: the spellings of a missing cell, and units by numbers."""

    missing: tuple[str, ...] = ()
    units: tuple[str, ...] = ()


@dataclass(frozen=True)
class Provenance:
    """What it takes to make the model again."""

    version: str
    data: str | None = None
    seed: int | None = None
    options: tuple[tuple[str, str | int | float | bool | None], ...] = ()
    fingerprint: int | None = None
    """Of the rules as they were made, by which a later edit shows."""


@dataclass(frozen=True)
class Model:
    """`default` and each rule's `then` index into `classes`."""

    target: str
    classes: tuple[Label, ...]
    default: int
    features: tuple[Feature, ...]
    rules: tuple[Rule, ...]
    sharpness: float = 1.0
    provenance: Provenance | None = None
    decision: Decision | None = None
    window: Window | None = None
    control: "Control | None" = None
    """A controller's numeric outputs, which it has in place of classes."""
    notation: Notation = Notation()  # noqa: RUF009 (a tuple)

    @property
    def rule_count(self) -> int:
        """Base votes are not counted."""
        return sum(1 for rule in self.rules if rule.conditions or rule.logic)

    @property
    def condition_count(self) -> int:
        return sum(len(rule.conditions) for rule in self.rules)

    @property
    def tuning(self) -> Tuning | None:
        return None if self.decision is None else self.decision.tuning

    @property
    def vote_count(self) -> int:
        """Base votes are not counted."""
        return sum(len(rule.votes) for rule in self.rules if rule.conditions)

    @property
    def used_features(self) -> tuple[int, ...]:
        """The features that some rule reads, in order."""
        named = {c.feature for rule in self.rules for c in rule.conditions}
        return tuple(sorted(named if self.control is None else named | self.control.reads))

    def term(self, condition: Condition) -> Term:
        return self.features[condition.feature].terms[condition.term]
