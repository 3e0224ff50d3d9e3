"""A small plan as straight-line code: rules nested under the checks that they share."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from fuzzc.compiler.c.arithmetic import Arithmetic, Ramp, is_crisp
from fuzzc.compiler.c.tables import Row, membership_name
from fuzzc.compiler.passes import support
from fuzzc.compiler.plan import Check, Membership, Plan
from fuzzc.model.text import rule_text
from fuzzc.model.types import CategoryTerm

# Past these sizes the tables are much smaller, and compile in linear time.
_MOST_CHECKED = 400
_MOST_INLINE = 128
_MOST_CLASSES = 32
_MASK_BITS = 32
# What a check costs, as a share of the work that it can save in place and in the tables.
_CHECK_COST_INLINE = 1 / 6
_CHECK_COST_TABLES = 1 / 30


class Vote(NamedTuple):
    """One rule. Each step is a statement that weakens `vote`."""

    rule: int
    then: int
    shift: int
    note: str
    steps: tuple[str, ...]
    lanes: tuple[int, ...]


class Block(NamedTuple):
    """Votes, and further blocks, that count only if every test passes."""

    tests: tuple[str, ...]
    votes: tuple[Vote, ...]
    blocks: tuple["Block", ...]

    def in_order(self) -> Iterator[Vote]:
        yield from self.votes
        for block in self.blocks:
            yield from block.in_order()


class Column(NamedTuple):
    """A feature that the code reads; `categories` is 0 for a number."""

    feature: int
    categories: int
    name: str


class _Factor(NamedTuple):
    """A side or a set: the statement that applies it, and its degree on one lane of a batch."""

    step: str
    lane: str


@dataclass(frozen=True)
class Unrolled:
    """With `inline`, votes are computed in place; without, checks guard calls into the tables."""

    inline: bool
    body: Block
    base_votes: dict[int, Vote]  # the one that each class's sum starts from
    columns: list[Column]
    coded: list[Column]
    ramps: list[Row]
    lanes: list[Row]


def unroll(plan: Plan, numbers: Arithmetic) -> Unrolled | None:
    model = plan.model
    if not plan.rules or model.condition_count + len(plan.rules) > _MOST_CHECKED:
        return None
    inline = _fits_inline(plan, numbers)
    ramps: dict[str, Row] = {}
    lanes: dict[str, Row] = {}
    factors = [
        _factors(plan, membership, numbers, ramps, lanes) if inline else []
        for membership in plan.memberships
    ]
    cost = _CHECK_COST_INLINE if inline else _CHECK_COST_TABLES
    tests = [_tests(plan, check, numbers, cost) for check in plan.checks]
    base_votes: dict[int, Vote] = {}
    guarded = []
    for index, rule in enumerate(plan.rules):
        parts = [factor for i in rule.factors for factor in factors[i]]
        note = f"{index}: {rule_text(model, model.rules[index])}"
        steps = tuple(part.step for part in parts if part.step)
        places = tuple(list(lanes).index(part.lane) for part in parts)
        vote = Vote(index, rule.then, numbers.weight(index).shift, note, steps, places)
        if inline and not rule.factors and rule.then not in base_votes:
            base_votes[rule.then] = vote
        else:
            guarded.append((tuple(test for i in rule.checks for test in tests[i]), vote))
    columns = [
        Column(f, len(model.features[f].categories or ()), model.features[f].name)
        for f in plan.features
    ]
    coded = {check.feature for check, some in zip(plan.checks, tests, strict=True) if some}
    coded |= {m.feature for m, parts in zip(plan.memberships, factors, strict=True) if parts}
    return Unrolled(
        inline=inline,
        body=_nest(guarded),
        base_votes=base_votes,
        columns=columns,
        coded=[column for column in columns if column.categories and column.feature in coded],
        ramps=list(ramps.values()),
        lanes=list(lanes.values()),
    )


def _fits_inline(plan: Plan, numbers: Arithmetic) -> bool:
    """Every term is one or two straight sides, or a set that its rule's check has tested."""

    def simple(membership: Membership) -> bool:
        term = membership.term
        if term is None or membership.is_interval:
            return False
        if isinstance(term, CategoryTerm):
            tested = support(membership) in plan.checks
            return is_crisp(membership) and len(term.upper) < _MASK_BITS and tested
        return not membership.exponents and bool(numbers.ramps(membership))

    model = plan.model
    small = 0 < model.condition_count <= _MOST_INLINE and len(model.classes) <= _MOST_CLASSES
    return small and all(map(simple, plan.memberships))


def _factors(
    plan: Plan,
    membership: Membership,
    numbers: Arithmetic,
    ramps: dict[str, Row],
    lanes: dict[str, Row],
) -> list[_Factor]:
    """A membership's factors, whose table rows and lanes are added unless they are there."""
    f, term = membership.feature, membership.term
    name, lane = membership_name(plan.model, membership), f"lanes[{plan.features.index(f)}][row]"

    def side(ramp: Ramp) -> _Factor:
        ramps.setdefault(ramp.row, Row(ramp.row, name))
        rest = ", ".join([*map(str, ramp.arguments), f"&fz_ramps[{list(ramps).index(ramp.row)}]"])
        step = f"vote = {ramp.function}(vote, &x[{f}], {rest});"
        return _Factor(step, f"{ramp.function}_lane({lane}, {rest})")

    if isinstance(term, CategoryTerm):
        count, missing = len(term.upper), numbers.degree(term.missing.upper)
        members = _mask(code for code, degree in enumerate(term.upper) if degree)
        step = f"if (code{f} == {count}) vote = fz_weaken(vote, {missing});"
        known = f"fz_choose(({lane} & {members}) != 0, FZ_ONE, 0)"
        factors = [_Factor(step, f"fz_choose({lane} == {_mask([count])}, {missing}, {known})")]
    else:
        factors = [side(ramp) for ramp in numbers.ramps(membership)]
    for factor in factors:
        lanes.setdefault(factor.lane, Row(factor.lane, name))
    return factors


def _mask(codes: Iterator[int] | list[int]) -> str:
    return f"UINT32_C({sum(1 << code for code in codes):#x})"


def _tests(plan: Plan, check: Check, numbers: Arithmetic, cost: float) -> list[str]:
    """The sides of a check that reject enough of the feature's range to repay their cost."""
    f, feature = check.feature, plan.model.features[check.feature]
    if check.categories is not None:
        count = len(feature.categories or ())
        return [f"({_mask([*check.categories, count])} >> code{f} & 1)"] * (count < _MASK_BITS)
    low, high = feature.range or (-math.inf, math.inf)
    worthwhile = cost * (high - low)
    lowest, highest = numbers.limits(check)
    tests = []
    if lowest > -math.inf and check.lowest - low >= worthwhile:
        function = "fz_from_unsigned" if low >= 0 and lowest > 0 else "fz_from"
        tests.append((check.lowest - low, f"{function}(&x[{f}], {numbers.input(lowest)})"))
    if highest < math.inf and high - check.highest >= worthwhile:
        tests.append((high - check.highest, f"fz_up_to(&x[{f}], {numbers.input(highest)})"))
    return [test for _, test in sorted(tests, reverse=True)]


def _nest(guarded: list[tuple[tuple[str, ...], Vote]], outer: tuple[str, ...] = ()) -> Block:
    """The rules that share the most common test go under it together, again and again."""
    votes = tuple(vote for tests, vote in guarded if not tests)
    rest = [(tests, vote) for tests, vote in guarded if tests]
    blocks = []
    while rest:
        [(commonest, _)] = Counter(test for tests, _ in rest for test in tests).most_common(1)
        group = [(tests, vote) for tests, vote in rest if commonest in tests]
        shared = tuple(test for test in group[0][0] if all(test in tests for tests, _ in group))
        inner = [(tuple(t for t in tests if t not in shared), vote) for tests, vote in group]
        blocks.append(_nest(inner, shared))
        rest = [(tests, vote) for tests, vote in rest if commonest not in tests]
    return Block(outer, votes, tuple(blocks))
