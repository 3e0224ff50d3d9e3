"""A small plan as straight-line code: rules nested under the checks that they share."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from fuzzc.compiler.c.arithmetic import Arithmetic, is_crisp
from fuzzc.compiler.c.tables import Row, membership_name
from fuzzc.compiler.passes import support, zero_shares
from fuzzc.compiler.plan import Membership, Plan, PlannedRule
from fuzzc.model.text import rule_text
from fuzzc.model.types import CategoryTerm, NumericTerm

# Past these sizes the tables are much smaller, and compile in linear time.
_MOST_CHECKED = 400
_MOST_INLINE = 128
_MOST_CLASSES = 32
_MASK_BITS = 32
# What a condition costs in the tables, and what testing a known degree costs, in ramps.
_TABLE_COST = 10.0
_ZERO_TEST_COST = 0.2


class Vote(NamedTuple):
    """One rule. Each step is a statement that weakens `vote`; `lanes` are a batch's factors."""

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


@dataclass(frozen=True)
class Unrolled:
    """With `inline`, votes are computed in place; without, checks guard calls into the tables."""

    inline: bool
    body: Block
    base_votes: dict[int, Vote]  # the one that each class's sum starts from
    columns: list[Column]
    coded: list[Column]  # the categories whose codes the body uses
    shared: dict[int, Row]  # the degrees that are computed once, before the body
    ramps: list[Row]
    lanes: list[Row]


def unroll(plan: Plan, numbers: Arithmetic) -> Unrolled | None:
    model = plan.model
    if not plan.rules or model.condition_count + len(plan.rules) > _MOST_CHECKED:
        return None
    inline = _fits_inline(plan, numbers)
    terms = _Terms(plan, numbers, plan.memberships if inline else ())
    base_votes: dict[int, Vote] = {}
    guarded = []
    for index, rule in enumerate(plan.rules):
        factors = rule.factors if inline else ()
        vote = Vote(
            rule=index,
            then=rule.then,
            shift=numbers.weight(index).shift,
            note=f"{index}: {rule_text(model, model.rules[index])}",
            steps=tuple(step for i in factors for step in terms.steps[i]),
            lanes=tuple(lane for i in factors for lane in terms.lanes_of[i]),
        )
        if inline and not factors and rule.then not in base_votes:
            base_votes[rule.then] = vote
        else:
            guarded.append((tuple(_tests(plan, rule, numbers, inline, terms.shared)), vote))
    columns = [
        Column(f, len(model.features[f].categories or ()), model.features[f].name)
        for f in plan.features
    ]
    checked = {check.feature for check in plan.checks}
    return Unrolled(
        inline=inline,
        body=_nest(guarded),
        base_votes=base_votes,
        columns=columns,
        coded=[c for c in columns if 0 < c.categories < _MASK_BITS and c.feature in checked],
        shared=terms.shared,
        ramps=terms.ramps,
        lanes=terms.lanes,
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


class _Terms:
    """The code for each membership: `steps` for one row, and `lanes_of` for a batch."""

    def __init__(self, plan: Plan, numbers: Arithmetic, memberships: Iterable[Membership]) -> None:
        self.steps: list[list[str]] = []
        self.lanes_of: list[range] = []
        self.shared: dict[int, Row] = {}
        self.ramps: list[Row] = []
        self.lanes: list[Row] = []
        uses = Counter(i for rule in plan.rules for i in rule.factors)
        for index, membership in enumerate(memberships):
            f, term = membership.feature, membership.term
            name = membership_name(plan.model, membership)
            lane, first = f"lanes[{plan.features.index(f)}][row]", len(self.lanes)
            if isinstance(term, CategoryTerm):
                count, missing = len(term.upper), numbers.degree(term.missing.upper)
                members = _mask(code for code, degree in enumerate(term.upper) if degree)
                known = f"fz_choose(({lane} & {members}) != 0, FZ_ONE, 0)"
                choice = f"fz_choose({lane} == {_mask([count])}, {missing}, {known})"
                self.lanes.append(Row(choice, name))
                self.steps.append([f"if (code{f} == {count}) vote = fz_weaken(vote, {missing});"])
            else:
                steps, degree = [], "FZ_ONE"
                for ramp in numbers.ramps(membership):
                    rest = ", ".join([*map(str, ramp.arguments), f"&fz_ramps[{len(self.ramps)}]"])
                    self.ramps.append(Row(ramp.row, name))
                    self.lanes.append(Row(f"{ramp.function}_lane({lane}, {rest})", name))
                    steps.append(f"vote = {ramp.function}(vote, &x[{f}], {rest});")
                    degree = f"{ramp.function}({degree}, &x[{f}], {rest})"
                if uses[index] > 1:
                    self.shared[index] = Row(degree, name)
                    steps = [f"vote = fz_weaken(vote, term{index});"]
                self.steps.append(steps)
            self.lanes_of.append(range(first, len(self.lanes)))


def _mask(codes: Iterable[int]) -> str:
    return f"UINT32_C({sum(1 << code for code in codes):#x})"


def _tests(
    plan: Plan, rule: PlannedRule, numbers: Arithmetic, inline: bool, shared: dict[int, Row]
) -> Iterator[str]:
    """The sides of a rule's checks that are likely to save more work than they cost."""
    checks = {plan.checks[i].feature: plan.checks[i] for i in rule.checks}
    ramps = [
        i
        for i in rule.factors
        if isinstance(plan.memberships[i].term, NumericTerm) and i not in shared
    ]
    work = len(ramps) if inline else _TABLE_COST * len(rule.factors)
    for index in rule.factors:
        membership = plan.memberships[index]
        f, check = membership.feature, checks.get(membership.feature)
        feature, shares = plan.model.features[f], zero_shares(plan.model, membership)
        if check is None:
            continue
        if check.categories is not None:
            if (count := len(feature.categories or ())) < _MASK_BITS:
                yield f"({_mask([*check.categories, count])} >> code{f} & 1)"
        elif index in shared:
            if sum(shares) * work >= _ZERO_TEST_COST:
                yield f"!fz_is_zero(term{index})"
        else:
            sides = zip(shares, numbers.limits(check), numbers.checks(check), strict=True)
            for share, bound, function in sorted(sides, reverse=True):
                if math.isfinite(bound) and share * work >= numbers.check_cost:
                    yield f"{function}(&x[{f}], {numbers.input(bound)})"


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
