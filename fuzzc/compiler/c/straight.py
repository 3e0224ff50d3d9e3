"""Prints a small program as straight-line C, the evaluator that is fastest and easiest to review.

The program's tree of blocks (see nesting.py) becomes nested `if` statements. Within them each rule
is a comment, a call for each edge with its numbers as literals, and a statement for each vote. The
C compiler inlines those calls and folds the constants.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from fuzzc.compiler.c.spelling import Factor, Spelling, float_exponents, local_names
from fuzzc.compiler.c.syntax import comment, packed, single
from fuzzc.compiler.c.tables import Table
from fuzzc.compiler.program import Block, Check, Linear, Lookup
from fuzzc.model.text import number

_MASK_BITS = 32
_ROUTINES = {
    "RISING": "fz_rising",
    "FALLING": "fz_falling",
    "CONSTANT": "fz_if_present",
    "SET": "fz_in_wide_set",
    "LIST": "fz_look_up",
}


class Tracks(NamedTuple):
    """What the evaluator finds beside the sums, since some wanted function needs it."""

    fired: bool
    firing: bool


class Statements(NamedTuple):
    """The bodies of `fz_rules` and `fz_input_flags`."""

    rules: list[str]
    flags: list[str]


def statements(spelling: Spelling, tracks: Tracks) -> tuple[Statements, dict[str, Table]]:
    program = spelling.program
    assert program.body is not None
    kept = [index for block in program.body.walk() for index in block.terms]
    wide = [i for i in kept if isinstance(t := program.terms[i], Lookup) and not _fits_a_mask(t)]
    tables, firsts = spelling.lookups(wide)
    printer = _Printer(spelling, tracks, local_names(spelling, kept), firsts)
    return Statements(list(printer.body(program.body)), list(printer.flags())), tables


def _fits_a_mask(term: Lookup) -> bool:
    return term.is_crisp and len(term.degrees) <= _MASK_BITS


@dataclass(frozen=True)
class _Printer:
    spelling: Spelling
    tracks: Tracks
    names: dict[int, str]  # of the terms that blocks keep
    firsts: dict[int, int]  # where a wide lookup's cells start
    voted: set[int] = field(default_factory=set)  # the classes that have had a vote so far

    @property
    def kind(self) -> str:
        return "uint32_t" if self.spelling.integer else "float"

    def body(self, root: Block) -> Iterator[str]:
        """Base votes come last, so that until then the scores show whether any rule fired."""
        program, integer = self.spelling.program, self.spelling.integer
        labels = [self.spelling.label(index).text for index in range(program.head.classes)]
        base_votes = [index for index in root.rules if not program.rules[index].factors]
        rest = replace(root, rules=tuple(i for i in root.rules if i not in base_votes))
        yield f"{self.kind} score[FZ_CLASSES];"
        rules = list(self.block(rest))
        if any(line.lstrip().startswith("strength =") for line in rules):
            yield f"{self.kind} strength;"
        if not rules:
            yield "(void)x;"
        if not program.rules:
            yield from ["(void)side;", "(void)firing;"][: 1 + self.tracks.firing]
        yield from packed(
            [f"score[{label}] = {self.spelling.literal(0)};" for label in labels], " "
        )
        yield from rules
        if self.tracks.fired:
            plus = " | " if integer else " + "
            votes = f"\n   {plus}".join(packed([f"score[{label}]" for label in labels], plus))
            test = f"({votes}) != 0u" if integer else f"fz_bits({votes}) >= FZ_NEGLIGIBLE"
            yield f"const bool fired = {test};"
        for index in base_votes:
            first, *others = self.rule(index)
            yield from (f"{first} {comment(self.spelling.rule_note(index))}", *others)
        yield from packed([f"sums[{label}] = score[{label}];" for label in labels], " ")
        if self.tracks.fired:
            yield "return fired;"

    def block(self, block: Block, noted: bool = False) -> Iterator[str]:
        for index in block.terms:
            yield from self.kept(index)
        for index in block.rules:
            if not noted:
                yield comment(self.spelling.rule_note(index))
            yield from self.rule(index)
        for inner in block.blocks:
            alone = len(inner.rules) == 1 and not inner.blocks
            if alone:
                yield comment(self.spelling.rule_note(inner.rules[0]))
            tests = [self.check(check) for check in inner.checks]
            bracketed = (test if test.startswith("fz_may") else f"({test})" for test in tests)
            yield f"if ({' && '.join(bracketed if tests[1:] else tests)}) {{"
            yield from (f"    {line}" for line in self.block(inner, alone))
            yield "}"

    def check(self, check: Check) -> str:
        spelling, term = self.spelling, self.spelling.program.terms[check.term]
        if check.edge is None:
            name = self.names[check.term]
            return f"{name} != 0u" if spelling.integer else f"fz_bits({name}) != 0u"
        assert isinstance(term, Linear)
        x, rises = spelling.reading(term.feature), term.edges[check.edge].rises
        foot = list(spelling.factors(check.term))[check.edge].numbers["foot"]
        if not spelling.integer and foot == term.edges[check.edge].top:  # it has degree 1 there
            with np.errstate(under="ignore"):
                foot = float(
                    np.nextafter(np.float32(foot), np.float32(-np.inf if rises else np.inf))
                )
        routine = "fz_may_exceed" if rises else "fz_may_stay_under"
        return f"{routine}({x}, {spelling.literal(foot, signed=True)})"

    def kept(self, index: int) -> Iterator[str]:
        name, term = self.names[index], self.spelling.program.terms[index]
        steps = self.steps(index, "FZ_ONE", name)
        notes = f"{self.spelling.term_note(index)}: {'; '.join(note for _, note in steps)}"
        if len(steps) == 1:
            yield f"const {self.kind} {name} = {steps[0][0]}; {comment(notes)}"
        else:
            assert isinstance(term, Linear)
            yield f"{self.kind} {name} = {steps[0][0]}; {comment(notes)}"
            yield from (f"{name} = {step};" for step, _ in steps[1:])

    def steps(self, index: int, start: str, variable: str) -> list[tuple[str, str]]:
        """Expressions that multiply `start`, and then `variable`, by a term; each has a note."""
        spelling, term = self.spelling, self.spelling.program.terms[index]
        x, exponents = spelling.reading(term.feature), float_exponents(spelling, index)
        factors = list(spelling.factors(index, self.firsts.get(index, 0)))
        if not exponents:
            starts = (start, variable)
            return [(self.call(index, f, s), f.note) for f, s in zip(factors, starts, strict=False)]
        degree = "FZ_ONE"
        for factor in factors:
            degree = self.call(index, factor, degree)
        for exponent in exponents:
            degree = f"fz_raised({degree}, {x}, {single(exponent)})"
        note = "; ".join(factor.note for factor in factors)
        return [(degree if start == "FZ_ONE" else f"fz_times({start}, {degree})", note)]

    def call(self, index: int, factor: Factor, start: str) -> str:
        spelling, term = self.spelling, self.spelling.program.terms[index]
        x, routine = spelling.reading(term.feature), _ROUTINES[factor.kind]
        numbers = [
            f"{value}u"
            if name in ("count", "first")
            else spelling.literal(value, name in ("foot", "top"))
            for name, value in factor.numbers.items()
        ]
        if not isinstance(term, Lookup):
            if "exponent" in factor.numbers:
                routine = "fz_powered_edge"
            elif (
                float_exponents(spelling, index) and factor.numbers["foot"] != factor.numbers["top"]
            ):
                routine = "fz_shared_ramp"
            return f"{routine}({start}, {x}, {', '.join(numbers)})"
        if _fits_a_mask(term):
            pairs = zip(
                spelling.declared.inputs[term.feature].categories, term.degrees, strict=True
            )
            members = [
                f"FZ_BIT({spelling.prefix}_CATEGORY_{c.word})" for c, degree in pairs if degree
            ]
            routine, numbers[1] = "fz_in_set", " | ".join(members) or "0u"
        return f"{routine}({x}, {', '.join(numbers)})"

    def rule(self, index: int) -> Iterator[str]:
        spelling = self.spelling
        place = spelling.first_weights[index]
        for factors, votes in spelling.rules[index].products:
            statements, strength = self.product(factors)
            yield from statements
            for at, then in enumerate(vote.then for vote in votes):
                vote = spelling.vote(f"{place + at}u", strength)
                if self.tracks.firing and not at:
                    vote = f"fz_record_vote(firing, {index}u, {vote})"
                # No C compiler may drop a float's addition to 0, so a first vote is assigned.
                first = not spelling.integer and then not in self.voted
                self.voted.add(then)
                yield f"score[{spelling.label(then).text}] {'=' if first else '+='} {vote};"
            place += len(votes)

    def product(self, factors: tuple[int, ...]) -> tuple[list[str], str]:
        """The statements that multiply some terms, and the name that then holds the result."""
        statements, strength = [], "FZ_ONE"
        for term in factors:
            if term not in self.names:
                for step, note in self.steps(term, strength, "strength"):
                    # A float's literals are already in the feature's units.
                    remark = f" {comment(note)}" if self.spelling.integer else ""
                    statements.append(f"strength = {step};{remark}")
            elif strength != "FZ_ONE":
                statements.append(f"strength = fz_times({strength}, {self.names[term]});")
            strength = "strength" if statements else self.names[term]
        return statements, strength

    def flags(self) -> Iterator[str]:
        spelling = self.spelling
        yield "uint32_t flags = 0u;" if spelling.program.inputs else "(void)x;"
        for place, read in enumerate(spelling.program.inputs):
            x = spelling.reading(read.feature)
            if read.categories:
                yield f"flags = fz_check_category(flags, {x}, {read.categories}u);"
            else:
                ends = ", ".join(
                    spelling.literal(end, signed=True) for end in spelling.range(place)
                )
                note = spelling.integer and read.range and " to ".join(map(number, read.range))
                yield f"flags = fz_check_range(flags, {x}, {ends});" + (
                    f" {comment(note)}" if note else ""
                )
        yield "return flags;" if spelling.program.inputs else "return 0u;"
