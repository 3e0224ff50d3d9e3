"""The passes: pure functions from one plan to the next, each of which records what it did."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from fuzzc.compiler.plan import Check, Membership, Plan, Step, literal_plan
from fuzzc.model.types import CategoryTerm, Model

Pass = Callable[[Plan], Plan]

_UNKNOWN_SHARE = 1 / 3
_MEAN_TO_SHARE = 1.5  # a term that is not 0 averages about 2/3


def fold_exponents(plan: Plan) -> Plan:
    """(μ^λ2)^(1/λ1) is μ^(λ2/λ1), and needs no power at all where that is 1."""

    def fold(membership: Membership) -> Membership:
        feature = plan.model.features[membership.feature]
        exponent = feature.lambda2 / feature.lambda1
        return replace(membership, exponents=() if exponent == 1 else (exponent,))

    folded = replace(plan, memberships=tuple(map(fold, plan.memberships)))
    return _record(folded, "fold exponents", _removed(_powers(plan), _powers(folded), "powers"))


def drop_do_not_care(plan: Plan) -> Plan:
    """A feature that a rule does not name has degree 1."""
    rules = tuple(
        replace(rule, factors=tuple(i for i in rule.factors if plan.memberships[i].term))
        for rule in plan.rules
    )
    before, after = (sum(len(rule.factors) for rule in each) for each in (plan.rules, rules))
    effect = _removed(before, after, "factors")
    return _record(replace(plan, rules=rules), "drop do-not-care", effect)


def drop_unused(plan: Plan) -> Plan:
    """Terms that no rule uses go, and then the features that no term reads."""
    used = sorted({i for rule in plan.rules for i in rule.factors})
    kept = _renumber(plan, {i: i for i in used})
    kept = replace(kept, features=tuple(sorted({m.feature for m in kept.memberships})))
    terms = _removed(_terms(plan), _terms(kept), "terms")
    features = f"{len(plan.features) - len(kept.features)} of {len(plan.features)} features"
    return _record(kept, "drop unused", f"{terms} and {features}")


def share_terms(plan: Plan) -> Plan:
    """Equal memberships become one, whatever their terms are called."""
    first: dict[Membership, int] = {}
    same = {
        i: first.setdefault(replace(m, term=m.term and replace(m.term, name="")), i)
        for i, m in enumerate(plan.memberships)
    }
    shared = _renumber(plan, same)
    return _record(shared, "share terms", _removed(_terms(plan), _terms(shared), "evaluations"))


def order_factors(plan: Plan) -> Plan:
    """The factor most often 0 goes first, so that a target can leave a rule early."""
    shares = [-sum(zero_shares(plan.model, m)) for m in plan.memberships]
    rules = tuple(
        replace(rule, factors=tuple(sorted(rule.factors, key=shares.__getitem__)))
        for rule in plan.rules
    )
    moved = sum(old != new for old, new in zip(plan.rules, rules, strict=True))
    effect = f"put the most selective condition first in {moved} of {plan.model.rule_count} rules"
    return _record(replace(plan, rules=rules), "order factors", effect)


def add_checks(plan: Plan) -> Plan:
    """Each rule gets the ranges, from its upper memberships, outside which it cannot fire."""
    supports = [support(m) for m in plan.memberships]
    known: dict[Check, int] = {}
    rules = []
    for rule in plan.rules:
        checks = filter(None, (supports[i] for i in rule.factors))
        rules.append(replace(rule, checks=tuple(known.setdefault(c, len(known)) for c in checks)))
    guarded = sum(1 for rule in rules if rule.checks)
    effect = f"{len(known)} checks can skip {guarded} of {plan.model.rule_count} rules"
    return _record(replace(plan, rules=tuple(rules), checks=tuple(known)), "add checks", effect)


PASSES: tuple[Pass, ...] = (
    fold_exponents,
    drop_do_not_care,
    drop_unused,
    share_terms,
    order_factors,
    add_checks,
)


def make_plan(model: Model, passes: Sequence[Pass] = PASSES) -> Plan:
    """The model's plan after `passes`, which may be any prefix of `PASSES`."""
    plan = literal_plan(model)
    for run in passes:
        plan = run(plan)
    return plan


def support(membership: Membership) -> Check | None:
    """Where a term's upper degree is above 0, unless that is everywhere."""
    term = membership.term
    if term is None:
        return None
    if isinstance(term, CategoryTerm):
        codes = tuple(code for code, degree in enumerate(term.upper) if degree > 0)
        check = Check(membership.feature, 0, len(term.upper) - 1, codes)
        return check if len(codes) < len(term.upper) else None
    a, b, c, d = term.upper
    with np.errstate(under="ignore"):
        lowest = float(np.nextafter(np.float32(a), np.float32(math.inf))) if a < b else a
        highest = float(np.nextafter(np.float32(d), np.float32(-math.inf))) if c < d else d
    if (lowest, highest) == (-math.inf, math.inf):
        return None
    return Check(membership.feature, lowest, highest)


def zero_shares(model: Model, membership: Membership) -> tuple[float, float]:
    """A guess at the shares of rows that lie below a term's support, and above it."""
    term, ends = membership.term, model.features[membership.feature].range
    if term is None:
        return 0.0, 0.0
    if isinstance(term, CategoryTerm):
        return term.upper.count(0) / len(term.upper), 0.0
    a, _, _, d = term.upper
    below, above = (_UNKNOWN_SHARE * math.isfinite(foot) for foot in (a, d))
    if ends is not None and (span := ends.upper - ends.lower):
        below, above = (min(max(gap / span, 0.0), 1.0) for gap in (a - ends.lower, ends.upper - d))
    # Readings often pile up at an end of the range. A trained term shows that in its degree for a
    # missing reading, which is its mean.
    piled = 1 - _MEAN_TO_SHARE * term.missing.upper if term.missing.upper else 0.0
    if math.isinf(a) != math.isinf(d):
        return (0.0, max(above, piled)) if math.isinf(a) else (max(below, piled), 0.0)
    return below, above


def _renumber(plan: Plan, stand_in: dict[int, int]) -> Plan:
    """Keep only the memberships that stand in for some other, or for themselves."""
    place = {old: new for new, old in enumerate(sorted(set(stand_in.values())))}
    rules = tuple(
        replace(rule, factors=tuple(place[stand_in[i]] for i in rule.factors))
        for rule in plan.rules
    )
    return replace(plan, memberships=tuple(plan.memberships[i] for i in place), rules=rules)


def _powers(plan: Plan) -> int:
    counts = [len(membership.exponents) for membership in plan.memberships]
    return sum(counts[i] for rule in plan.rules for i in rule.factors)


def _terms(plan: Plan) -> int:
    return sum(1 for membership in plan.memberships if membership.term)


def _removed(before: int, after: int, things: str) -> str:
    return f"removed {before - after} of {before} {things}"


def _record(plan: Plan, name: str, effect: str) -> Plan:
    return replace(plan, steps=(*plan.steps, Step(name, effect)))
