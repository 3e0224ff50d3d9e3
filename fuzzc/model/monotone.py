"""Monotone constraints: a class's probability never moves the wrong way with a reading.

Probabilities are a softmax of the scores, so a class's probability cannot fall if its score gains
on every other class's. That holds for any values of the other readings when each rule that reads
the feature passes this test:

- Its term only rises, only falls, or is flat, in both bounds.
- If the term moves as the class's probability should, no class gets a larger vote than that one.
- If the term moves the other way, no class gets a smaller vote. A class that the rule does not name
  gets a vote of 0.

The other conditions and the exponents only scale or bend a degree, and base votes, sharpness and
offsets do not depend on the reading. A missing reading has no place in the order.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from fuzzc.errors import FuzzcError, suggestion
from fuzzc.model.labels import class_index
from fuzzc.model.types import NEVER, NOWHERE, Feature, Label, Model, NumericTerm, Rule, Term

RISES, FLAT, FALLS = 1, 0, -1


class Constraint(NamedTuple):
    """As the feature's reading grows, the probability of class `then` only RISES or only FALLS."""

    feature: int
    then: int
    direction: int


def constraints(features: Sequence[Feature]) -> list[Constraint]:
    return [
        Constraint(index, then, direction)
        for index, feature in enumerate(features)
        for then, direction in ((feature.increasing, RISES), (feature.decreasing, FALLS))
        if then is not None
    ]


def constrained(
    features: Sequence[Feature],
    classes: Sequence[Label],
    increasing: Mapping[str, Label] | None,
    decreasing: Mapping[str, Label] | None,
) -> tuple[Feature, ...]:
    """The features with these constraints, each a column's name and a class, in place of theirs."""
    increasing, decreasing = increasing or {}, decreasing or {}
    by_name = {feature.name: feature for feature in features}
    for name in [*increasing, *decreasing]:
        if name not in by_name:
            hint = suggestion(str(name), by_name)
            raise FuzzcError(f"there is no feature {name!r} to constrain{hint}")
        up, down = (
            class_index(asked[name], classes, f"the constraint on {name!r}")
            if name in asked
            else None
            for asked in (increasing, decreasing)
        )
        by_name[name] = replace(by_name[name], increasing=up, decreasing=down)
        if cause := misplaced(by_name[name], len(classes)):
            raise FuzzcError(f"cannot constrain {name!r}: {cause}")
    return tuple(by_name.values())


def misplaced(feature: Feature, classes: int) -> str | None:
    """Why the feature cannot have the constraints that it has, if it cannot."""
    if feature.increasing is None and feature.decreasing is None:
        return None
    if feature.categories is not None:
        return "categories have no order, so only a numeric feature can be monotone"
    if feature.increasing == feature.decreasing and classes > 1:
        return "it cannot be both increasing and decreasing for one class"
    return None


def slope(term: Term) -> int | None:
    """RISES, FALLS or FLAT; None for a term that does neither, such as a band or categories."""
    if not isinstance(term, NumericTerm):
        return None
    shapes = [shape for shape in (term.lower, term.upper) if shape != NOWHERE]
    rises = any(shape.b > -math.inf for shape in shapes)
    falls = any(shape.c < math.inf for shape in shapes)
    return None if rises and falls else rises - falls


def obeys(model: Model, rule: Rule, constraint: Constraint) -> bool:
    read = [model.term(c) for c in rule.conditions if c.feature == constraint.feature]
    if not read or (moves := slope(read[0])) == FLAT:
        return True
    if moves is None:
        return False
    votes = dict(rule.votes)
    own = votes.pop(constraint.then, NEVER)
    others = [*votes.values(), *[NEVER] * (len(votes) < len(model.classes) - 1)]
    sign = moves * constraint.direction
    return all(sign * (a - b) >= 0 for other in others for a, b in zip(own, other, strict=True))


def violations(model: Model) -> Iterator[tuple[int, Constraint]]:
    """Each rule, by its index, that might break a constraint."""
    for constraint in constraints(model.features):
        for index, rule in enumerate(model.rules):
            if not obeys(model, rule, constraint):
                yield index, constraint


def constraint_text(model: Model, constraint: Constraint) -> str:
    change = "less" if constraint.direction == RISES else "more"
    name, label = model.features[constraint.feature].name, model.classes[constraint.then]
    return f"a higher {name} never makes {model.target} {change} likely to be {label}"


def check(model: Model) -> None:
    """Raise unless the model obeys its constraints. The error names the place in its file."""
    for index, feature in enumerate(model.features):
        if cause := misplaced(feature, len(model.classes)):
            raise FuzzcError(f"features[{index}]: {cause}")
    for index, constraint in violations(model):
        [term] = (
            model.term(c) for c in model.rules[index].conditions if c.feature == constraint.feature
        )
        cause = "rises and falls" if slope(term) is None else "leads its votes the other way"
        raise FuzzcError(
            f"rules[{index}]: breaks the constraint that {constraint_text(model, constraint)!r}: "
            f"its term {term.name!r} {cause}"
        )


def without_violations(model: Model) -> Model:
    """Without the rules that break a constraint, unless one is locked, which is an error."""
    broken = {index for index, _ in violations(model) if not model.rules[index].locked}
    kept = replace(model, rules=tuple(r for i, r in enumerate(model.rules) if i not in broken))
    check(kept)
    return kept
