"""Lowers a plan to a program.

Each interval-valued membership becomes one term for each bound, or a single one if they are equal.
A trapezoid becomes its sloping edges, a term over categories becomes a lookup table, and the rules'
weights become a sparse matrix. The pass also works out whether any degree or vote can be small
enough to need cutting off at 2^-100, so that most programs can leave that out.
"""

import math

from fuzzc.compiler.front_end import lower_window
from fuzzc.compiler.plan import Membership, Plan
from fuzzc.compiler.program import (
    ClassHead,
    Constant,
    Edge,
    Input,
    Linear,
    Lookup,
    Program,
    Rule,
    Term,
    Vote,
)
from fuzzc.model.numbers import NEGLIGIBLE
from fuzzc.model.types import CategoryTerm, Decision, Model

# Beside a base vote of this size, a negligible vote is far below the rounding of the best score.
_SOLID_BASE_VOTE = 2.0**-40


def lower(plan: Plan) -> Program:
    model = plan.model
    terms: list[Term] = []
    places = []  # of each membership's lower and upper term
    for membership in plan.memberships:
        both = [lower_term(model, membership, bound) for bound in (0, 1)]
        distinct = both[1:] if both[0] == both[1] else both
        places.append((len(terms), len(terms) + len(distinct) - 1))
        terms += distinct
    rules = [
        Rule(
            factors=tuple(places[i][1] for i in planned.factors),
            lower_factors=tuple(places[i][0] for i in planned.factors),
            votes=tuple(Vote(then, *map(_cut, weight)) for then, weight in rule.votes),
            checked=planned.checked,
        )
        for planned, rule in zip(plan.rules, model.rules, strict=True)
    ]
    decision = model.decision or Decision((0.0,) * len(model.classes))
    head = ClassHead(
        len(model.classes),
        model.default,
        model.sharpness,
        decision.offsets,
        decision.unsure_below,
        monotone=any((f.increasing, f.decreasing) != (None, None) for f in model.features),
    )
    read = ((index, model.features[index]) for index in model.used_features)
    inputs = tuple(Input(index, len(f.categories or ()), f.range) for index, f in read)
    edges = (edge for term in terms if isinstance(term, Linear) for edge in term.edges)
    return Program(
        model=model,
        inputs=inputs,
        terms=tuple(terms),
        rules=tuple(rules),
        head=head,
        front=model.window and lower_window(model),
        cuts_degrees=any(_least_height(edge) < 4 * NEGLIGIBLE for edge in edges),
        cuts_votes=_may_decide_by_a_negligible_vote(terms, rules),
        steps=plan.steps,
    )


def _cut(value: float) -> float:
    return value if value >= NEGLIGIBLE else 0.0


def lower_term(model: Model, membership: Membership, bound: int) -> Term:
    """A membership's lower (0) or upper (1) half."""
    feature, term = membership.feature, membership.term
    if term is None:
        count = len(model.features[feature].categories or ())
        name = "anything"
        return Lookup(feature, (1.0,) * count, 1, name) if count else Constant(feature, 1, 1, name)
    missing = term.missing[bound]
    if isinstance(term, CategoryTerm):
        degrees = (
            _cut(degree) ** membership.exponent for degree in (term.lower, term.upper)[bound]
        )
        return Lookup(feature, tuple(map(_cut, degrees)), missing, term.name)
    a, b, c, d = (term.lower, term.upper)[bound]
    if b == math.inf or c == -math.inf:
        return Constant(feature, 0.0, missing, term.name)
    edges = tuple(edge for edge in (Edge(a, b, True), Edge(d, c, False)) if math.isfinite(edge.top))
    if not edges:
        return Constant(feature, 1.0, missing, term.name)
    return Linear(feature, edges, membership.exponents, missing, term.name)


def _least_height(edge: Edge) -> float:
    """No float32 reading has a height between 0 and this."""
    if edge.foot == edge.top:
        return 1.0
    return min(max(abs(edge.foot) * 2.0**-24, 2.0**-149) / abs(edge.top - edge.foot), 1.0)


def _least_degree(term: Term) -> float:
    if isinstance(term, Linear):
        least = min(map(_least_height, term.edges)) ** term.exponent
    else:
        least = min(filter(None, term.degrees), default=1.0) if isinstance(term, Lookup) else 1.0
    return min(least, term.missing or 1.0)


def _may_decide_by_a_negligible_vote(terms: list[Term], rules: list[Rule]) -> bool:
    """It cannot beside a base vote that dwarfs it, nor where no rule can be so weak and not 0."""
    if any(v.upper > _SOLID_BASE_VOTE for rule in rules if not rule.factors for v in rule.votes):
        return False
    least = list(map(_least_degree, terms))
    return any(
        math.prod((least[i] for i in factors), start=min(filter(None, (*vote[1:], 1.0))))
        < 4 * NEGLIGIBLE
        for rule in rules
        for factors, votes in rule.products
        for vote in votes
    )
