"""The pass that arranges rules as straight-line code: a tree of blocks under shared checks.

Most rules do not fire on most rows, and comparing a reading with the foot of an edge finds that
out sooner than the arithmetic would. A check is kept only where it is likely to save more than it
costs. Rules that share a check go under it together, and a term that several of them use is
computed once, in the innermost block that holds them all.
"""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from fuzzc.compiler.plan import NOTHING
from fuzzc.compiler.program import Block, Check, Constant, Edge, Linear, Lookup, Program, Rule, Term
from fuzzc.model.types import Interval

# Costs, in edges: these trade the instructions of a check against those that it skips.
_EDGE_CHECK_COST = 0.55
_ZERO_CHECK_COST = 0.15
_POWER_COST = 6.0
_PRODUCT_COST = 0.25
_VOTE_COST = 0.4
# The guess at how often an edge is 0 where the feature has no range.
_UNKNOWN_SHARE = 1 / 3
# A term that is not 0 averages about 2/3, so its mean degree shows how often it is not 0.
_MEAN_TO_SHARE = 1.5

_Guarded = tuple[tuple[Check, ...], int]  # the checks that a rule still needs, and the rule


def nest_checks(program: Program, edges_branch: bool = False) -> Program:
    """The program with a `body`. It takes time that grows with the square of the rules.

    With `edges_branch`, the target's edges compare a reading with their foot in any case, so a rule
    whose only term is its own needs no check.
    """
    uses = Counter(term for rule in program.rules for term in _terms_of(rule))
    kept = {i for i, count in uses.items() if count > 1 or isinstance(program.terms[i], Lookup)}
    ranges = {each.feature: each.range for each in program.inputs}

    def checks_itself(rule: Rule) -> bool:
        terms = _terms_of(rule)
        return edges_branch and len(terms) == len(rule.votes) == 1 and terms[0] not in kept

    guarded = [
        (() if checks_itself(rule) else tuple(_checks(program, rule, kept, ranges)), index)
        for index, rule in enumerate(program.rules)
    ]
    body = _with_terms(program, _nest(guarded), kept)
    checks = sum(len(block.checks) for block in body.walk())
    skipped = sum(1 for needed, _ in guarded if needed)
    effect = f"{checks} checks can skip {skipped} of {program.model.rule_count} rules"
    return replace(program, body=body).reporting(effect if checks else NOTHING, "add checks")


def _terms_of(rule: Rule) -> list[int]:
    return [term for product in rule.products for term in product.factors]


def _checks(
    program: Program, rule: Rule, kept: set[int], ranges: dict[int, Interval | None]
) -> Iterator[Check]:
    """Those that are likely to repay their cost, the one that fails most often first."""
    if not rule.checked:
        return
    work = _VOTE_COST * len(rule.votes) * len(rule.products)
    work += sum(_PRODUCT_COST if i in kept else _cost(program.terms[i]) for i in _terms_of(rule))
    candidates = []
    for index in rule.factors:
        term = program.terms[index]
        shares = zero_shares(term, ranges.get(term.feature))
        if index in kept:
            candidates.append((sum(shares), _ZERO_CHECK_COST, Check(index, None)))
        elif isinstance(term, Linear):
            candidates += [(s, _EDGE_CHECK_COST, Check(index, e)) for e, s in enumerate(shares)]
    for share, cost, check in sorted(candidates, key=lambda each: -each[0] / each[1]):
        if share * work >= cost:
            yield check


def _cost(term: Term) -> float:
    if isinstance(term, Linear):
        return len(term.edges) + _POWER_COST * len(term.exponents)
    return 1.0


def zero_shares(term: Term, ends: Interval | None) -> tuple[float, ...]:
    """A guess at the share of rows on which a term is 0: one for each edge, if it has edges."""
    if isinstance(term, Constant):
        return (1.0 - term.degree,)
    if isinstance(term, Lookup):
        return (term.degrees.count(0) / len(term.degrees),)
    shares = tuple(_share_past_foot(edge, ends) for edge in term.edges)
    # Readings often pile up at an end of the range. A trained term shows that in its degree for a
    # missing reading, which is its mean.
    if len(shares) == 1 and term.missing:
        return (max(shares[0], 1 - _MEAN_TO_SHARE * term.missing),)
    return shares


def _share_past_foot(edge: Edge, ends: Interval | None) -> float:
    if ends is None or not 0 < (span := ends.upper - ends.lower) < math.inf:
        return _UNKNOWN_SHARE
    gap = edge.foot - ends.lower if edge.rises else ends.upper - edge.foot
    return min(max(gap / span, 0.0), 1.0)


def _nest(guarded: list[_Guarded], outer: tuple[Check, ...] = ()) -> Block:
    """The rules that share the most common check go under it together, again and again."""
    rest = [(checks, rule) for checks, rule in guarded if checks]
    blocks = []
    while rest:
        [(commonest, _)] = Counter(c for checks, _ in rest for c in checks).most_common(1)
        group = [(checks, rule) for checks, rule in rest if commonest in checks]
        shared = tuple(c for c in group[0][0] if all(c in checks for checks, _ in group))
        inner = [(tuple(c for c in checks if c not in shared), rule) for checks, rule in group]
        blocks.append(_nest(inner, shared))
        rest = [(checks, rule) for checks, rule in rest if commonest not in checks]
    return Block(outer, (), tuple(rule for checks, rule in guarded if not checks), tuple(blocks))


def _with_terms(program: Program, block: Block, waiting: set[int]) -> Block:
    """Place each waiting term here, unless only one inner block needs it, after its checks."""
    needs = [
        {t for b in inner.walk() for r in b.rules for t in _terms_of(program.rules[r])}
        for inner in block.blocks
    ]
    here = {t for rule in block.rules for t in _terms_of(program.rules[rule])}
    here |= {check.term for inner in block.blocks for check in inner.checks}
    here |= {t for t, count in Counter(t for each in needs for t in each).items() if count > 1}
    blocks = tuple(_with_terms(program, inner, waiting - here) for inner in block.blocks)
    return replace(block, terms=tuple(sorted(waiting & here)), blocks=blocks)
