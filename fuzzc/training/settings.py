"""Everything that training can be told, with the IVTURS paper's defaults."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Literal, NamedTuple, get_args

from fuzzc.errors import FuzzcError
from fuzzc.limits import MAX_RULES
from fuzzc.model.tuning import Goal
from fuzzc.model.types import Label, Model

Coding = Literal["pair", "reduced", "galar", "mixed", "linear"]
CODINGS: tuple[Coding, ...] = get_args(Coding)

Progress = Callable[[str, int, int | None], None]
"""Called with a stage's name, the steps done, and the steps in all where that is known."""


def no_progress(stage: str, done: int, total: int | None) -> None:
    pass


class Budget(NamedTuple):
    """A limit on a model's size, by a measure that training need not know."""

    size: Callable[[Model], int]
    limit: int


@dataclass(frozen=True)
class Settings:
    refine: bool = True
    minimize: bool = True
    max_rules: int | None = None
    max_conditions: int = 3
    max_rows: int | None = None
    """The size of the sample that a long table is learned from."""
    class_weight: Literal["balanced"] | Mapping[Label, float] | None = None
    independent_rows: bool = False
    """Count every row in full, even if the table looks like a log of slowly changing readings."""
    seed: int = 0
    threads: int | None = None
    """None means every core. It never changes the model."""

    start: Model | None = None
    """A model to retrain, of which only what the rows pay for is changed."""
    weights_only: bool = False
    budget: Budget | None = None
    increasing: Mapping[str, Label] | None = None
    """For a column, the class that a higher reading never makes less likely."""
    decreasing: Mapping[str, Label] | None = None
    alarm: Label | None = None
    """This and the next four are the `Goal` of the model's decision."""
    false_alarms: float | None = None
    recall: float | None = None
    cost: Mapping[Label, float] | None = None
    max_error: float | None = None

    labels: int = 5
    width: float = 0.25
    min_support: float = 0.05
    confidence: float = 0.8
    depth: int = 3
    kt: int = 2
    population: int = 50
    evaluations: int = 20_000
    coding: Coding = "pair"

    def __post_init__(self) -> None:
        for name, (kind, least, most) in _ALLOWED.items():
            value = getattr(self, name)
            if value is None and name in ("max_rules", "max_rows", "threads"):
                continue
            if not (isinstance(value, kind) and least <= float(value) <= most):
                noun = "a whole number" if kind is Integral else "a number"
                raise FuzzcError(f"{name} must be {noun} from {least} to {most}, not {value!r}")
        if self.coding not in CODINGS:
            raise FuzzcError(f"coding must be one of {', '.join(CODINGS)}, not {self.coding!r}")
        for name in ("increasing", "decreasing", "cost"):
            if not isinstance(value := getattr(self, name), Mapping | None):
                raise FuzzcError(f"{name} must be a mapping, not {value!r}")
        if self.start is not None and not self.refine:
            raise FuzzcError("--from retrains by refinement, so it cannot go with --no-refine")
        _ = self.goal  # which checks itself

    @property
    def goal(self) -> Goal:
        """As asked, or else as the model that is being retrained had it."""
        cost = tuple((self.cost or {}).items())
        asked = Goal(self.alarm, self.false_alarms, self.recall, cost, self.max_error)
        old = self.start and self.start.decision and self.start.decision.tuning
        return asked.after(old.goal) if old else asked

    def options(self) -> tuple[tuple[str, str | int | float | bool | None], ...]:
        """All that shapes a model but the seed and what the model itself holds, for its file."""
        held = (
            "start",
            "budget",
            "weights_only",
            "increasing",
            "decreasing",
            *Goal.__struct_fields__,
        )
        options = {name: value for name, value in vars(self).items() if name not in held}
        options |= {
            name: bool(options[name]) for name in ("refine", "minimize", "independent_rows")
        }
        for name, (kind, _, _) in _ALLOWED.items():
            if options[name] is not None:
                options[name] = (int if kind is Integral else float)(options[name])
        if isinstance(self.class_weight, Mapping):
            pairs = (f"{label}={float(weight)}" for label, weight in self.class_weight.items())
            options["class_weight"] = ",".join(sorted(pairs))
        del options["seed"], options["threads"]
        return tuple(options.items())


_ALLOWED: dict[str, tuple[type[Real], int, int]] = {
    "max_rules": (Integral, 1, MAX_RULES),
    "max_conditions": (Integral, 1, 8),
    "max_rows": (Integral, 100, 10**7),
    "seed": (Integral, 0, 2**32 - 1),
    "threads": (Integral, 1, 1024),
    "labels": (Integral, 2, 15),
    "width": (Real, 0, 1),
    "min_support": (Real, 0, 1),
    "confidence": (Real, 0, 1),
    "depth": (Integral, 1, 8),
    "kt": (Integral, 1, 100),
    "population": (Integral, 2, 10_000),
    "evaluations": (Integral, 0, 10**9),
}
