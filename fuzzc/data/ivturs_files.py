"""Read the two files that the IVTURS authors' program writes.

Its "data base" lists each feature's interval-valued triangles and exponents, and its "rule base"
lists the rules with their weights. The KEEL file that it trained on gives the categories and the
classes.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from fuzzc.data.cells import NO_CODE
from fuzzc.data.options import Columns, Data
from fuzzc.data.sources import open_table
from fuzzc.data.table import quoted
from fuzzc.data.training import read_training
from fuzzc.data.vocabulary import matcher
from fuzzc.errors import FuzzcError
from fuzzc.files import StrPath, read_text
from fuzzc.limits import MAX_MODEL_BYTES
from fuzzc.model import numbers, reference
from fuzzc.model.dataset import Dataset
from fuzzc.model.text import number
from fuzzc.model.types import (
    CategoryTerm,
    Condition,
    Feature,
    Interval,
    Model,
    NumericTerm,
    Rule,
    Trapezoid,
)

_COUNT = r"([0-9]{1,9})"
_FIVE_LABELS = ("very low", "low", "medium", "high", "very high")


class _Lines:
    """The lines of a file that are not blank, each read against what should come next."""

    def __init__(self, path: StrPath) -> None:
        text = read_text(path, MAX_MODEL_BYTES)
        self._left = [(n, line.strip()) for n, line in enumerate(text.split("\n"), 1)]
        self._left = [pair for pair in reversed(self._left) if pair[1]]
        self._path, self._line = path, 0

    def next_starts(self, start: str) -> bool:
        return bool(self._left) and self._left[-1][1].startswith(start)

    def take(self, pattern: str, what: str) -> tuple[str, ...]:
        if not self._left:
            raise FuzzcError(f"{self._path}: the file ends where {what} should be")
        self._line, text = self._left.pop()
        match = re.fullmatch(pattern, text)
        if match is None:
            raise self.error(f"expected {what}")
        return match.groups()

    def numbers(self, listing: str, count: int, least: float, most: float) -> list[float]:
        try:
            values = [float(text) for text in listing.split(",")]
        except ValueError:
            values = []
        if len(values) != count or not all(least <= value <= most for value in values):
            many = "a number" if count == 1 else f"{count} numbers"
            raise self.error(f"expected {many} from {least:g} to {most:g}")
        return values

    def error(self, cause: str) -> FuzzcError:
        return FuzzcError(f"{self._path}, line {self._line}: {cause}")


def read_ivturs(database: StrPath, rulebase: StrPath, table: Data) -> tuple[Model, Dataset]:
    """The model as written, and the rows of the KEEL `table` that it was trained on."""
    with open_table(table) as header:
        declared = header.categories
        if not declared:
            raise header.error("expected the KEEL file, with its header, that the program read")
    numeric = [name for name in header.names if name not in declared]
    data = read_training(
        table, Columns(numeric=numeric, categorical=list(declared.keys() & header.names))
    ).data
    features = _features(_Lines(database), data.features, declared)
    blank = Model(data.target, data.classes, int(data.class_totals.argmax()), features, ())
    return replace(blank, rules=_rules(_Lines(rulebase), blank)), data


def _features(
    lines: _Lines, columns: Sequence[Feature], declared: Mapping[str, Sequence[str]]
) -> tuple[Feature, ...]:
    features = {feature.name: feature for feature in columns}
    names = []
    lines.take("@Using Triangular.*", "the program's data base, which starts @Using Triangular")
    while lines.next_starts("@Number of Labels"):
        (count,) = lines.take(f"@Number of Labels in Variable [0-9]+: {_COUNT}", "a label count")
        (name,) = lines.take("(.*):", "a variable's name")
        if name not in features or name in names:
            raise lines.error(f"{name!r} is listed twice, or is no input of the training table")
        names.append(name)
        labels = [_triangles(lines, index, int(count)) for index in range(int(count))]
        if name in declared:
            if len(labels) != len(declared[name]):
                raise lines.error(f"the training table lists other categories for {name!r}")
            features[name] = _with_category_terms(features[name], labels, declared[name])
        else:
            features[name] = _with_numeric_terms(features[name], labels)
    lines.take("@Values of the automorphisms:", "a variable or the automorphisms")
    for name in names:
        lines.take(rf"Variable [0-9]+ \({re.escape(name)}\):", f"the automorphisms of {name!r}")
        first, second = _exponent(lines, 1), _exponent(lines, 2)
        if not numbers.SMALLEST_EXPONENT <= second / first <= numbers.LARGEST_EXPONENT:
            raise lines.error("the ratio of the automorphisms must lie between 1e-4 and 1e4")
        features[name] = replace(features[name], lambda1=first, lambda2=second)
    return tuple(features.values())


def _triangles(lines: _Lines, index: int, count: int) -> tuple[Trapezoid, Trapezoid]:
    (listing,) = lines.take(rf"L_{index}\({count}\): \((.*)\)", f"the label L_{index}({count})")
    points = lines.numbers(listing, 6, -numbers.LARGEST_BREAKPOINT, numbers.LARGEST_BREAKPOINT)
    a, peak, d, wide_a, wide_peak, wide_d = map(numbers.to_breakpoint, points)
    if not wide_a <= a <= peak == wide_peak <= d <= wide_d:
        raise lines.error("expected two triangles with one peak, the second around the first")
    return Trapezoid(a, peak, peak, d), Trapezoid(wide_a, peak, peak, wide_d)


def _exponent(lines: _Lines, which: int) -> float:
    # The program spells the first one "Automosphism".
    (text,) = lines.take(f"Automo[rs]phism {which}:(.*)", f"automorphism {which}")
    return lines.numbers(text, 1, numbers.SMALLEST_EXPONENT, numbers.LARGEST_EXPONENT)[0]


def _with_numeric_terms(feature: Feature, labels: list[tuple[Trapezoid, Trapezoid]]) -> Feature:
    names: Sequence[str] = [f"about {number(lower.b)}" for lower, _ in labels]
    if len(labels) == len(_FIVE_LABELS):
        names = _FIVE_LABELS
    elif len(set(names)) < len(names):
        names = [f"L_{index}" for index in range(len(labels))]
    terms = (NumericTerm(name, *label) for name, label in zip(names, labels, strict=True))
    return replace(feature, terms=tuple(terms))


def _with_category_terms(
    feature: Feature, labels: list[tuple[Trapezoid, Trapezoid]], declared: Sequence[str]
) -> Feature:
    """The program lays its triangles over the categories' places in the header."""
    places = np.array(list(map(matcher(declared), feature.categories or ())), dtype=np.float64)
    terms = []
    for name, label in zip(declared, labels, strict=True):
        degrees = reference.degrees(feature, NumericTerm(name, *label), places).tolist()
        terms.append(CategoryTerm(name, tuple(degrees[0]), tuple(degrees[-1])))
    return replace(feature, terms=tuple(terms))


def _rules(lines: _Lines, model: Model) -> tuple[Rule, ...]:
    (count,) = lines.take(f"@Number of rules: {_COUNT}(?: .*)?", "the program's rule base")
    conditions = {
        f"{feature.name} IS L_{term}({len(feature.terms)})": Condition(index, term)
        for index, feature in enumerate(model.features)
        for term in range(len(feature.terms))
    }
    class_of = matcher(model.classes)
    rules = []
    for index in range(1, int(count) + 1):
        (text,) = lines.take(rf"{index}: (.*)\]", f"rule {index} of {count}")
        text, _, weight = text.rpartition(" CF: [")
        antecedent, _, label = text.partition("): ")
        parts = f"{antecedent})".split(" AND ")
        lower, upper = lines.numbers(weight, 2, 0, numbers.LARGEST_WEIGHT)
        if unknown := [part for part in parts if part not in conditions]:
            raise lines.error(f"the data base has no label for {quoted(unknown[0])}")
        found = sorted(conditions[part] for part in parts)
        if len({condition.feature for condition in found}) < len(found):
            raise lines.error("the rule has two conditions on one variable")
        if class_of(label) == NO_CODE:
            raise lines.error(f"the training table has no class {quoted(label)}")
        if lower > upper:
            raise lines.error("the weight's lower end exceeds the upper")
        rules.append(Rule(tuple(found), class_of(label), Interval(lower, upper)))
    if lines.next_starts(f"{len(rules) + 1}:"):
        raise lines.error(f"more than the {count} rules that the first line counts")
    return tuple(rules)
