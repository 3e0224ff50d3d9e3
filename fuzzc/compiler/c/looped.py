"""Prints a large program as tables, for the one loop in templates/c/looped.c.j2 to run.

The rules are stored in compressed sparse row form: `fz_products` says where each rule's run ends in
`fz_factors` and in `fz_voted`. Edges are sorted by how many rules use them, so that the loop can
memoise the first few in a small array on the stack.
"""

from collections import Counter
from typing import NamedTuple

from fuzzc.compiler.c import tables
from fuzzc.compiler.c.spelling import Spelling, float_exponents
from fuzzc.compiler.c.tables import Cell, Named, Row, Table
from fuzzc.compiler.program import Linear, Lookup

_NUMBERS = ("foot", "top", "start", "slope", "exponent", "missing", "count", "first")
_MOST_CACHED = 64  # edges; each takes 2 bytes of stack in integer code, and 4 in float


class Loop(NamedTuple):
    kinds: list[str]  # the names of the kinds of edge that occur
    cached: int  # how many of the first edges are computed at most once
    checked: bool  # whether a rule is left at its first 0


def rule_tables(spelling: Spelling) -> tuple[Loop, dict[str, Table]]:
    program = spelling.program
    lookups = [index for index, term in enumerate(program.terms) if isinstance(term, Lookup)]
    made, firsts = spelling.lookups(lookups)
    uses = Counter(i for rule in program.rules for each in rule.products for i in each.factors)
    order = sorted(range(len(program.terms)), key=lambda index: -uses[index])
    kinds, edges, places = _edges(spelling, order, firsts)
    shared = sum(len(places[index]) for index in order if uses[index] > 1)
    loop = Loop(kinds, min(shared, _MOST_CACHED), any(rule.checked for rule in program.rules))
    products: list[Row] = []
    factors: list[Row] = []
    voted: list[Row] = []
    factors_end = votes_end = 0
    for index, rule in enumerate(spelling.rules):
        for half, (terms, votes) in enumerate(rule.products):
            own = [place for term in terms for place in places[term]]
            factors.append((own, ""))
            voted.append(([spelling.label(vote.then) for vote in votes], ""))
            factors_end, votes_end = factors_end + len(own), votes_end + len(votes)
            note = "its lower bound" if half else spelling.rule_note(index)
            products.append(((factors_end, votes_end, index), note))
    ends = dict.fromkeys(("factors_end", "votes_end", "rule"))
    about = "The rules: where each one's factors and votes end, and the next one's start."
    return loop, made | {
        "products": tables.records("fz_products", ends, products, about),
        "factors": tables.array("fz_factors", None, factors, "Rows of fz_edges."),
        "edges": edges,
        "voted": tables.array("fz_voted", None, voted, "The class of each vote."),
        "inputs": _inputs(spelling),
    }


def _edges(
    spelling: Spelling, order: list[int], firsts: dict[int, int]
) -> tuple[list[str], Table, dict[int, range]]:
    """Each term's rows, with only the fields that some term needs."""
    kinds: dict[str, int] = {}
    rows: list[tuple[dict[str, Cell], str]] = []
    places = {}
    for index in order:
        term, start = spelling.program.terms[index], len(rows)
        for kind, numbers, note in spelling.factors(index, firsts.get(index, 0)):
            cells: dict[str, Cell] = dict(numbers)
            if isinstance(term, Linear) and float_exponents(spelling, index):
                cells["exponent"] = term.exponent
            name = f"FZ_{kind}{'_POWER' * ('exponent' in cells)}"
            cells["kind"] = Named(name, kinds.setdefault(name, len(kinds)))
            cells["feature"] = spelling.slot(term.feature)
            rows.append((cells, f"{len(rows)}: {spelling.term_note(index)}: {note}"))
        places[index] = range(start, len(rows))
    used = {field for cells, _ in rows for field in cells}
    fields = {
        field: None if spelling.integer or field in ("count", "first") else "float"
        for field in _NUMBERS
        if field in used
    }
    fields |= {field: "int32_t" for field in ("foot", "top") if spelling.integer and field in used}
    fields |= {"feature": None, "kind": None}
    filled = [([cells.get(field, 0) for field in fields], note) for cells, note in rows]
    table = tables.records(
        "fz_edges", fields, filled, "The terms, as one or two edges each, the most used first."
    )
    return list(kinds), table, places


def _inputs(spelling: Spelling) -> Table:
    kind = "int32_t" if spelling.integer else "float"
    rows = [
        ((*spelling.range(place), read.categories, spelling.slot(read.feature)), "")
        for place, read in enumerate(spelling.program.inputs)
    ]
    fields = {"lowest": kind, "highest": kind, "categories": None, "feature": None}
    return tables.records("fz_inputs", fields, rows, "The slots that are read, and their ranges.")
