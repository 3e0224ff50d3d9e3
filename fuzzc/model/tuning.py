"""What a model's decision was asked to achieve, and what it is expected to do on new rows.

None of this bears on a prediction. The types are also the file's schema for these keys.
"""

from collections.abc import Iterator
from numbers import Real
from typing import Annotated, Any

from msgspec import Meta, Struct, structs

from fuzzc.errors import FuzzcError
from fuzzc.model.keys import Text

_Label = str | int | float | bool
_Amount = Annotated[float, Meta(ge=0, le=1e39)]
MOST_COST = 1e9


class _Record(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Goal(_Record, frozen=True):
    """An alarm at a rate, or a cost for each class's mistakes; and with either, a limit on errors.

    `false_alarms` is the share of the other classes' rows that may be labelled `alarm`, and
    `recall` the share of its own rows that must be. `cost` is what it costs to mislabel a row of
    each class, 1 where it is not given. `max_error` bounds the share of wrong labels among the
    rows that are not flagged as unsure.
    """

    alarm: _Label | None = None
    false_alarms: float | None = None
    recall: float | None = None
    cost: tuple[tuple[_Label, float], ...] = ()
    max_error: float | None = None

    def __post_init__(self) -> None:
        for name in ("false_alarms", "recall", "max_error"):
            rate = getattr(self, name)
            if rate is not None and not (isinstance(rate, Real) and 0 < float(rate) < 1):
                raise FuzzcError(f"{name} must be a rate between 0 and 1, not {rate!r}")
        for label, cost in self.cost:
            if not (isinstance(cost, Real) and 1 / MOST_COST <= float(cost) <= MOST_COST):
                raise FuzzcError(f"the cost of {label!r} must be from 1e-9 to 1e9, not {cost!r}")
        rates = (self.false_alarms is not None) + (self.recall is not None)
        if rates + bool(self.cost) > 1:
            raise FuzzcError("give one of --false-alarms, --recall and --cost: each sets the label")
        if rates and self.alarm is None:
            raise FuzzcError(
                "--false-alarms and --recall need --alarm, the class that is the alarm"
            )
        if not rates and self.alarm is not None and not self.cost:
            raise FuzzcError("--alarm needs --false-alarms, --recall or --cost")

    def __bool__(self) -> bool:
        return self != Goal()

    @property
    def asked(self) -> dict[str, float | None]:
        """The limits on rates, by their names in `Expected`."""
        return {"false_alarms": self.false_alarms, "recall": self.recall, "error": self.max_error}

    def after(self, old: "Goal") -> "Goal":
        """This goal, with the old one's part for the label, or for unsure rows, if it has none."""
        label = old if self.alarm is None and not self.cost else self
        return structs.replace(label, max_error=self.max_error or old.max_error)

    def as_keywords(self) -> dict[str, Any]:
        """As `Settings` and `tune` take it."""
        return structs.asdict(self) | {"cost": dict(self.cost) or None}


class Estimate(_Record, frozen=True):
    """A rate on new rows, with two 95% intervals.

    `interval` holds the rate that the next `rows` rows will show, counting only those that the
    rate is a share of. `long_run` holds the rate over very many.
    """

    rate: _Amount
    interval: tuple[_Amount, _Amount]
    rows: Annotated[int, Meta(ge=0)]
    long_run: tuple[_Amount, _Amount]


class Expected(_Record, frozen=True):
    false_alarms: Estimate | None = None
    recall: Estimate | None = None
    cost: Estimate | None = None
    """The mean cost of a row."""
    error: Estimate | None = None
    """Among the rows that are not flagged as unsure."""
    unsure: Estimate | None = None

    def items(self) -> Iterator[tuple[str, Estimate]]:
        return ((name, found) for name, found in structs.asdict(self).items() if found is not None)


class Tuning(_Record, frozen=True):
    goal: Goal
    expected: Expected
    basis: Text
    """The rows that the decision was set on, in words."""
    fingerprint: int
    """Of the rules and the decision that `expected` speaks of."""
