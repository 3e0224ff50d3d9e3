"""Prints a controller's rules as C statements.

Each rule's premise becomes one expression over the array of degrees, in the controller's own
t-norm, t-conorm and hedges. Its strength is then accumulated into the activation level of each
output term that it concludes.
"""

from collections.abc import Iterator, Sequence

from fuzzc.compiler.c import syntax
from fuzzc.compiler.c.control.names import Names
from fuzzc.compiler.control.lowering import hedged
from fuzzc.compiler.control.program import (
    Degree,
    Derived,
    Operation,
    Rule,
)
from fuzzc.compiler.program import Block
from fuzzc.model.control_text import rule_text

_LONGEST_CHAIN = 4  # a longer AND or OR is halved, as compilers limit how deeply calls nest
_MOST_WHOLE_POWER = 10


class RulePrinter:
    def __init__(self, names: Names) -> None:
        self.names, self.program = names, names.program
        self._written: dict[int, bool] = {}  # whether a level's first vote is sure to be cast

    def derived_terms(self) -> list[str]:
        """The statements that compute the terms which are made of other terms."""
        return [
            f"degree[{self.names.slots[term]}] = {self.expression(term.value)};"
            for term in self.program.terms
            if isinstance(term, Derived)
        ]

    def statements(self) -> list[str]:
        program = self.program
        body = list(self._block(program.body or Block(rules=tuple(range(len(program.rules))))))
        opening = ["fz_degree strength;"] * any(map(_needs_variable, program.rules))
        opening += [f"fz_clear(level, {len(program.levels)}u);"] * (not all(self._written.values()))
        return opening + body

    def expression(self, degree: Degree) -> str:
        if not isinstance(degree, Operation):
            return f"degree[{self.names.slots[degree]}]"
        operands = [self.expression(operand) for operand in degree.operands]
        if degree.operator == "not" and not isinstance(degree.operands[0], Operation):
            return f"(FZ_WHOLE - {operands[0]})"
        return self._apply(degree.operator, operands, degree.parameter)

    def _apply(self, operator: str, operands: Sequence[str], parameter: float = 0) -> str:
        if operator == "one":
            return "FZ_WHOLE"
        if operator == "scale":
            return self._apply("product", [operands[0], self.names.number(parameter)])
        if operator == "power" and parameter == 2:
            return f"fz_very({operands[0]})"
        if operator == "power" and parameter in range(1, _MOST_WHOLE_POWER + 1):
            return f"fz_whole_power({operands[0]}, {int(parameter)})"
        if operator == "power":
            return f"fz_any_power({operands[0]}, {syntax.single(parameter)})"
        if len(operands) > 2:
            cut = len(operands) // 2 if len(operands) > _LONGEST_CHAIN else len(operands) - 1
            halves = operands[:cut], operands[cut:]
            operands = [
                half[0] if len(half) == 1 else self._apply(operator, half) for half in halves
            ]
        if operator == "sum" or (operator == "product" and not self.program.fixed):
            return f"({operands[0]} {'+' if operator == 'sum' else '*'} {operands[1]})"
        return f"fz_{operator.replace(' ', '_')}({', '.join(operands)})"

    def _block(self, block: Block) -> Iterator[str]:
        for index in block.rules:
            yield from self._rule(self.program.rules[index], bool(block.checks))
        for inner in block.blocks:
            tests = " && ".join(
                f"degree[{self.names.terms[check.term]}] > FZ_NONE" for check in inner.checks
            )
            yield from (f"if ({tests}) {{", *(f"    {line}" for line in self._block(inner)), "}")

    def _rule(self, rule: Rule, checked: bool) -> Iterator[str]:
        model = self.program.model
        yield syntax.comment(f"{rule.source + 1}. {rule_text(model, model.rules[rule.source])}")
        strength = self.expression(rule.strength)
        if _needs_variable(rule):
            yield f"strength = {strength};"
            strength = "strength"
        votes = []
        for level, hedges in rule.votes:
            vote, slot = strength, f"level[{self.names.levels[level]}]"
            for hedge in hedges:
                operation = hedged(rule.strength, [hedge])
                assert isinstance(operation, Operation)
                vote = self._apply(operation.operator, [vote], operation.parameter)
            gather = self.program.levels[level].gather
            if gather is None or (level not in self._written and gather != "bounded sum"):
                votes.append(f"{slot} = {vote};")
            else:
                votes.append(
                    f"{slot} += {vote};"
                    if gather == "sum"
                    else f"{slot} = {self._apply(gather, [slot, vote])};"
                )
            self._written.setdefault(level, not (checked or rule.least or gather == "bounded sum"))
        if rule.least:
            votes = [
                f"if (strength >= {self.names.number(rule.least)}) {{",
                *(f"    {v}" for v in votes),
                "}",
            ]
        yield from votes


def _needs_variable(rule: Rule) -> bool:
    return bool(rule.least) or len(rule.votes) > 1
