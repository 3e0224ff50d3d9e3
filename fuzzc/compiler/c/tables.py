"""The plan as tables, which one loop in the generated code walks. Their size is linear."""

from collections import Counter
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from fuzzc.compiler.c.arithmetic import Arithmetic, category_degrees, is_crisp, whole_exponent
from fuzzc.compiler.c.syntax import braces, unsigned_type
from fuzzc.compiler.plan import Check, Membership, Plan
from fuzzc.model.text import rule_text, term_text
from fuzzc.model.types import CategoryTerm, Interval, Model

_MOST_CACHED = 32  # one bit each in a word


class Row(NamedTuple):
    """Initialisers, and what they mean."""

    code: str
    note: str


class _Pool:
    """Rows that are each stored once. A row may fill several places of its table."""

    def __init__(self) -> None:
        self.rows: list[Row] = []
        self.size = 0
        self._places: dict[str, int] = {}

    def add(self, items: list[str], note: str) -> int:
        code = ", ".join(items)
        if code not in self._places:
            self._places[code] = self.size
            self.rows.append(Row(code, note))
            self.size += len(items)
        return self._places[code]


@dataclass(frozen=True)
class Tables:
    """A table with no rows is left out of the code, as C has no empty arrays."""

    shapes: list[Row]
    sets: list[Row]
    lists: list[Row]
    terms: list[Row]
    factors: list[Row]
    rules: list[Row]
    totals: list[Row]
    lowers: list[Row]
    used: list[Row]
    index_type: str
    bounds: int  # 2 if some term's lower and upper differ
    powers: int  # calls of fz_power for a term whose exponent is not whole
    whole_powers: bool
    cached: int  # the first terms, which several rules share
    has_widths: bool  # whether classes that tie can differ in width
    never_silent: bool  # one of the first two classes has a base vote, so no best score is 0
    leaves_early: bool


def make_tables(plan: Plan, numbers: Arithmetic) -> Tables:
    model = plan.model
    uses = Counter(i for rule in plan.rules for i in rule.factors if plan.memberships[i].term)
    order = sorted(range(len(plan.memberships)), key=lambda i: -uses[i])
    places = {old: new for new, old in enumerate(order)}
    memberships = [plan.memberships[i] for i in order] or [Membership(0, None, ())]
    numeric = [m for m in memberships if not isinstance(m.term, CategoryTerm)]
    powers = max((len(numbers.exponents(m)) for m in numeric if not whole_exponent(m)), default=0)
    whole_powers = any(whole_exponent(m) > (0 if powers else 1) for m in numeric)
    bounds = [0, 1] if any(m.is_interval for m in memberships) else [1]
    pools = {kind: _Pool() for kind in ("FZ_SHAPE", "FZ_SET", "FZ_LIST")}

    def term_row(membership: Membership) -> Row:
        name, feature = membership_name(model, membership), model.features[membership.feature]
        stored = [_stored(membership, bound, numbers) for bound in bounds]
        missing = membership.term.missing if membership.term else Interval(1, 1)
        fields = [
            *([braces((numbers.exponents(membership) * powers)[:powers])] if powers else []),
            braces(numbers.degree(missing[bound]) for bound in bounds),
            len(feature.categories or ()),
            braces(pools[kind].add(items, name) for kind, items in stored),
            membership.feature,
            stored[0][0],
            *([whole_exponent(membership)] if whole_powers else []),
        ]
        return Row(braces(fields), name)

    terms = [term_row(membership) for membership in memberships]
    notes = [f"{i}: {rule_text(model, rule)}" for i, rule in enumerate(model.rules)]
    weights = [numbers.weight(i) for i in range(len(plan.rules))]
    starts = list(accumulate((len(rule.factors) for rule in plan.rules), initial=0))
    rules = [
        Row(braces((start, len(rule.factors), rule.then, weight.shift)), note)
        for rule, start, weight, note in zip(plan.rules, starts, weights, notes, strict=False)
    ]
    sizes = (starts[-1], len(terms), len(model.features), len(model.classes))
    return Tables(
        shapes=pools["FZ_SHAPE"].rows,
        sets=pools["FZ_SET"].rows,
        lists=pools["FZ_LIST"].rows,
        terms=terms,
        factors=[
            Row(", ".join(str(places[i]) for i in rule.factors), f"rule {index}")
            for index, rule in enumerate(plan.rules)
            if rule.factors
        ]
        or [Row("0", "no rule has a condition")],
        rules=rules or [Row("{0, 0, 0, 0}", "no rules")],
        totals=[Row(w.total, f"rule {i}") for i, w in enumerate(weights)] or [Row("0", "none")],
        lowers=[Row(w.lower, f"rule {i}") for i, w in enumerate(weights)] or [Row("0", "none")],
        used=[_used_row(model, feature, numbers) for feature in model.used_features],
        index_type=unsigned_type(max(*sizes, *(pool.size for pool in pools.values()))),
        bounds=len(bounds),
        powers=powers,
        whole_powers=whole_powers,
        cached=min(sum(count > 1 for count in uses.values()), _MOST_CACHED),
        has_widths=len(bounds) > 1 or any(r.weight.lower < r.weight.upper for r in plan.rules),
        never_silent=any(
            not rule.factors and rule.then < 2 and weight.total != numbers.degree(0)
            for rule, weight in zip(plan.rules, weights, strict=True)
        ),
        leaves_early=bool(plan.checks),
    )


def membership_name(model: Model, membership: Membership) -> str:
    feature = model.features[membership.feature]
    if membership.term is None:
        return f"{feature.name} is anything"
    name = f"{feature.name} is {membership.term.name}"
    if isinstance(membership.term, CategoryTerm):
        return name
    return f"{name}: {term_text(feature, feature.terms.index(membership.term))}"


def _stored(membership: Membership, bound: int, numbers: Arithmetic) -> tuple[str, list[str]]:
    """The kind of a term, and what its pool holds for one bound."""
    if not isinstance(membership.term, CategoryTerm):
        return "FZ_SHAPE", [numbers.shape(membership, bound)]
    degrees = category_degrees(membership, bound)
    if is_crisp(membership):
        return "FZ_SET", [f"{byte:#04x}" for byte in np.packbits(degrees > 0, bitorder="little")]
    return "FZ_LIST", [numbers.degree(degree) for degree in degrees.tolist()]


def _used_row(model: Model, index: int, numbers: Arithmetic) -> Row:
    feature = model.features[index]
    ends = numbers.limits(Check(index, *(feature.range or (-np.inf, np.inf))))
    fields = (*map(numbers.input, ends), len(feature.categories or ()), index)
    return Row(braces(fields), feature.name)
