"""How a program's inputs, classes, terms and weights are written in one file's C."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fuzzc.compiler.c import syntax, tables
from fuzzc.compiler.c.header import Declarations
from fuzzc.compiler.c.tables import Named, Row, Table
from fuzzc.compiler.fixed_point import ONE
from fuzzc.compiler.program import Constant, Linear, Lookup, Program, Rule, Vote
from fuzzc.model.numbers import FLOAT32_MAX, to_float32
from fuzzc.model.scales import LARGEST_CODE
from fuzzc.model.text import interval_text, number, rule_text
from fuzzc.model.types import Interval


class Factor(NamedTuple):
    """One multiplication of a strength, with the numbers that its routine takes."""

    kind: str  # RISING, FALLING, CONSTANT, SET or LIST
    numbers: dict[str, float]  # in the routine's order, `missing` last
    note: str


@dataclass(frozen=True)
class Spelling:
    program: Program
    declared: Declarations
    prefix: str

    @property
    def integer(self) -> bool:
        return self.program.fixed is not None

    @property
    def rules(self) -> tuple[Rule, ...]:
        """With the weights that the code holds."""
        return (self.program.fixed or self.program).rules

    def slot(self, feature: int) -> Named:
        return Named(f"{self.prefix}_FEATURE_{self.declared.inputs[feature].word}", feature)

    def label(self, index: int) -> Named:
        return Named(f"{self.prefix}_CLASS_{self.declared.classes[index].word}", index)

    def reading(self, feature: int) -> str:
        """A float is passed by its address, so that no compiler may assume that it is not NaN."""
        return f"{'' if self.integer else '&'}x[{self.slot(feature).text}]"

    def literal(self, value: float, signed: bool = False) -> str:
        return tables.literal(("int" if signed else "uint") if self.integer else "float", value)

    def rule_note(self, index: int) -> str:
        model = self.program.model
        return f"Rule {index}: {rule_text(model, model.rules[index])}"

    def term_note(self, index: int) -> str:
        term = self.program.terms[index]
        return f"{self.program.model.features[term.feature].name} is {term.name}"

    def vote(self, place: str, strength: str) -> str:
        """The expression for a vote, given its row in the weights."""
        fixed = self.program.fixed
        if fixed and fixed.dropped_bits:
            strength = f"({strength} >> {fixed.dropped_bits}u)"
        vote = f"fz_weight({place}, side) * {strength}"
        return f"fz_cut({vote})" if not fixed and self.program.cuts_votes else vote

    def factors(self, index: int, first: int = 0) -> Iterator[Factor]:
        """`first` is where a lookup's cells start in their table."""
        term, fixed = self.program.terms[index], self.program.fixed
        numbers = fixed.terms[index] if fixed else None
        missing, note = (numbers or term).missing, f"{term.missing:.6g} if missing"
        if isinstance(term, Lookup):
            cells = {"count": len(term.degrees), "first": first, "missing": missing}
            yield Factor("SET" if term.is_crisp else "LIST", cells, note)
        elif isinstance(term, Constant):
            degree = {"start": numbers.degrees[0]} if numbers else {"top": term.degree}
            yield Factor("CONSTANT", degree | {"missing": missing}, f"{term.degree:g}; {note}")
        else:
            for at, edge in enumerate(term.edges):
                own: dict[str, float] = {"foot": edge.foot, "top": edge.top}
                if numbers:
                    foot, top, _, start, slope = numbers.edges[at]
                    own = {"foot": foot, "top": top, "start": start >> 16, "slope": slope}
                    if numbers.exponent is not None:
                        own |= {"start": start, "exponent": numbers.exponent}
                own["missing"] = (ONE if numbers else 1) if at else missing
                shape = f"0 at {number(edge.foot)}, 1 at {number(edge.top)}"
                shape += f", to the power {term.exponent:.6g}" * (term.exponent != 1)
                kind = "RISING" if edge.rises else "FALLING"
                yield Factor(kind, own, shape if at else f"{shape}; {note}")

    def range(self, place: int) -> tuple[float, float]:
        """The lowest and highest value of an input that is within its training range."""
        if self.program.fixed:
            first, last = self.program.fixed.ranges[place]
            return (first, last) if first <= last else (LARGEST_CODE + 1,) * 2
        lowest, highest = self.program.inputs[place].range or (-FLOAT32_MAX, FLOAT32_MAX)
        return to_float32(lowest), to_float32(highest)

    @cached_property
    def first_weights(self) -> list[int]:
        """Each rule's first row in the weights, which has one for each vote of each product."""
        counts = (sum(len(product.votes) for product in rule.products) for rule in self.rules)
        return [0, *np.cumsum(list(counts), dtype=np.int64).tolist()]

    def weights(self) -> Table:
        votes: list[Vote] = []
        notes: list[str] = []
        for index, (rule, exact) in enumerate(zip(self.rules, self.program.rules, strict=True)):
            votes += [vote for product in rule.products for vote in product.votes]
            for then, *bounds in (vote for product in exact.products for vote in product.votes):
                name, weight = self.declared.classes[then].name, interval_text(Interval(*bounds))
                notes.append(f"{len(notes)}: rule {index} for {name}, {weight}")
        fixed = self.program.fixed
        with np.errstate(under="ignore"):
            ends = np.array([vote[1:] for vote in votes] or [(0, 0)], "i8" if fixed else "f4")
        cells = ends.cumsum(axis=1, dtype=ends.dtype).ravel().tolist()
        kind = tables.fitting([*cells, 256]) if fixed else "float"
        rows = (", ".join(map(self.literal, pair)) for pair in ends.tolist())
        lines = [(f"FZ_WEIGHT({row})", note) for row, note in zip(rows, notes or [""], strict=True)]
        about = "The lower and upper weight of each vote"
        if fixed:
            about += f", times {fixed.score_scale / (ONE >> fixed.dropped_bits):.15g}"
        text = tables.defined(f"{kind} fz_weights[{ends.size}]", lines, f"{about}.")
        return Table("fz_weights", text, len(ends), {"": kind}, tables.byte_sum(kind, cells))

    def lookups(self, wanted: list[int]) -> tuple[dict[str, Table], dict[int, int]]:
        """The tables that hold some lookups' cells, and where each one's start."""
        runs: dict[str, list[Row]] = {"sets": [], "degrees": []}
        firsts, sizes = {}, dict.fromkeys(runs, 0)
        for index in wanted:
            term, fixed = self.program.terms[index], self.program.fixed
            assert isinstance(term, Lookup)
            cells: Sequence[float] = list(fixed.terms[index].degrees if fixed else term.degrees)
            if term.is_crisp:
                cells = np.packbits(np.array(cells, bool), bitorder="little").tolist()
            table = "sets" if term.is_crisp else "degrees"
            firsts[index] = sizes[table]
            runs[table].append((cells, f"from {sizes[table]}: {self.term_note(index)}"))
            sizes[table] += len(cells)
        kinds = {"sets": "uint8_t", "degrees": "uint16_t" if self.integer else "float"}
        about = {"sets": "A bit for each category.", "degrees": "A degree for each category."}
        made = {t: tables.array(f"fz_{t}", kinds[t], r, about[t]) for t, r in runs.items() if r}
        return made, firsts


def float_exponents(spelling: Spelling, index: int) -> tuple[float, ...]:
    """The powers that float code takes of a whole term; integer code takes them of each edge."""
    term = spelling.program.terms[index]
    return term.exponents if isinstance(term, Linear) and not spelling.integer else ()


def local_names(spelling: Spelling, terms: list[int]) -> dict[int, str]:
    """A variable's name for each of some terms."""
    model, own = spelling.program.model, [spelling.program.terms[index] for index in terms]
    words = syntax.constants(f"{model.features[t.feature].name[:12]} {t.name[:14]}" for t in own)
    return {index: f"is_{word.lower()}" for index, word in zip(terms, words, strict=True)}
