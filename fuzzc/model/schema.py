"""What a classifier's model file may say, and how a decoded document becomes a `Model`.

msgspec checks each key's type and range. The rest, such as that a rule names a term which exists,
is checked here as names are turned into indexes. Every error names its place in the file.
"""

import math
from collections.abc import Hashable, Mapping
from typing import Annotated, Any

from msgspec import Meta, field

from fuzzc.errors import FuzzcError
from fuzzc.limits import MAX_CATEGORIES, MAX_CLASSES, MAX_FEATURES, MAX_RULES
from fuzzc.model import monotone, numbers
from fuzzc.model.keys import Finite, Strict, Text, convert, find, numbered, require
from fuzzc.model.tuning import Tuning
from fuzzc.model.types import (
    NOWHERE,
    CategoryTerm,
    Condition,
    Decision,
    Feature,
    Interval,
    Label,
    Model,
    Notation,
    NumericTerm,
    Provenance,
    Rule,
    Scale,
    Term,
    Trapezoid,
    Vote,
)
from fuzzc.model.window_file import MeasureKeys, WindowKeys, parse_window

FORMAT = 2
"""Format 2 only adds keys, so a document of format 1 is read as it stands."""

_Label = Text | Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)] | Finite | bool
_Degree = Annotated[float, Meta(ge=0, le=1)]
_Weight = Annotated[float, Meta(ge=0, le=numbers.LARGEST_WEIGHT)]
_Lambda = Annotated[float, Meta(ge=numbers.SMALLEST_EXPONENT, le=numbers.LARGEST_EXPONENT)]
_Categories = Annotated[tuple[Text, ...], Meta(min_length=1, max_length=MAX_CATEGORIES)]
_Corners = tuple[Finite | None, Finite | None, Finite | None, Finite | None]


class _NumericTerm(Strict):
    lower: _Corners | None = None
    upper: _Corners | None = None
    missing: tuple[_Degree, _Degree] = (0.0, 0.0)


class _CategoryTerm(Strict):
    lower: tuple[_Degree, ...]
    upper: tuple[_Degree, ...]
    missing: tuple[_Degree, _Degree] = (0.0, 0.0)


class ScaleKeys(Strict):
    step: Annotated[float, Meta(gt=0, le=1e39)]
    offset: Finite = 0.0


class _Feature(Strict):
    name: Text
    terms: dict[Text, Any] = field(default_factory=dict)
    categories: _Categories | None = None
    range: tuple[Finite, Finite] | None = None
    scale: ScaleKeys | None = None
    lambda1: _Lambda = 1.0
    lambda2: _Lambda = 1.0
    measure: MeasureKeys | None = None
    increasing: _Label | None = None
    decreasing: _Label | None = None


class _Vote(Strict):
    then: _Label
    weight: tuple[_Weight, _Weight] = (1.0, 1.0)


class _Rule(_Vote, kw_only=True):
    conditions: dict[str, str] = field(name="if")
    also: tuple[_Vote, ...] = ()
    locked: bool = False


class _Decision(Strict):
    offsets: tuple[_Weight, ...] | None = None
    unsure_below: _Weight = 0.0
    tuning: Tuning | None = None


class ProvenanceKeys(Strict):
    version: Text
    data: Text | None = None
    seed: int | None = None
    options: dict[Text, Text | int | Finite | bool | None] = field(default_factory=dict)
    fingerprint: int | None = None


class _Notation(Strict):
    missing: tuple[str, ...] = ()
    units: tuple[Text, ...] = ()


class _Model(Strict):
    format: int
    classes: Annotated[tuple[_Label, ...], Meta(min_length=1, max_length=MAX_CLASSES)]
    default: _Label
    features: Annotated[tuple[_Feature, ...], Meta(min_length=1, max_length=MAX_FEATURES)]
    rules: Annotated[tuple[_Rule, ...], Meta(max_length=MAX_RULES)]
    target: Text = "class"
    sharpness: Annotated[float, Meta(gt=0, le=numbers.LARGEST_WEIGHT)] = 1.0
    provenance: ProvenanceKeys | None = None
    decision: _Decision | None = None
    window: WindowKeys | None = None
    notation: _Notation = field(default_factory=_Notation)


def parse(document: object) -> Model:
    """The model that a decoded JSON document states."""
    if not isinstance(document, dict) or "format" not in document:
        raise FuzzcError('not a model file: it has no "format"')
    version = document["format"]
    if isinstance(version, int) and version > FORMAT:
        raise FuzzcError(f"format {version} is newer than this fuzzc's {FORMAT}; upgrade fuzzc")
    require(version in range(1, FORMAT + 1), "format", f"expected 1 to {FORMAT}")
    raw = convert(document, _Model, "")
    require(len(set(map(type, raw.classes))) == 1, "classes", "labels must be of one type")
    classes = numbered(raw.classes, "classes")
    features = tuple(_feature(f, f"features[{i}]", classes) for i, f in enumerate(raw.features))
    window, features = parse_window(raw.window, [f.measure for f in raw.features], features)
    names = numbered((f.name for f in features), "features")
    terms = [{term.name: i for i, term in enumerate(f.terms)} for f in features]

    def vote(raw: _Vote, place: str) -> Vote:
        then = find(raw.then, classes, f"{place}.then", "class")
        return Vote(then, _interval(raw.weight, f"{place}.weight"))

    def rule(raw: _Rule, place: str) -> Rule:
        conditions = []
        for name, term in raw.conditions.items():
            index = find(name, names, f"{place}.if", "feature")
            found = find(term, terms[index], f"{place}.if[{name!r}]", "term")
            conditions.append(Condition(index, found))
        first = vote(raw, place)
        also = tuple(vote(each, f"{place}.also[{i}]") for i, each in enumerate(raw.also))
        if also:
            numbered((each.then for each in (raw, *raw.also)), f"{place}.also")
            require(bool(conditions), f"{place}.also", "a base vote is for one class")
        return Rule(tuple(sorted(conditions)), *first, also, raw.locked)

    model = Model(
        target=raw.target,
        classes=raw.classes,
        default=find(raw.default, classes, "default", "class"),
        features=features,
        rules=tuple(rule(r, f"rules[{i}]") for i, r in enumerate(raw.rules)),
        sharpness=raw.sharpness,
        provenance=None if raw.provenance is None else provenance_of(raw.provenance),
        window=window,
        notation=Notation(raw.notation.missing, raw.notation.units),
        decision=None if raw.decision is None else _decision(raw.decision, classes),
    )
    monotone.check(model)
    return model


def _decision(raw: _Decision, classes: Mapping[Hashable, int]) -> Decision:
    count = len(classes)
    offsets = (0.0,) * count if raw.offsets is None else raw.offsets
    require(len(offsets) == count, "decision.offsets", f"expected {count}, one a class")
    if raw.tuning is not None:
        for label in (raw.tuning.goal.alarm, *(label for label, _ in raw.tuning.goal.cost)):
            _class(label, classes, "decision.tuning.goal")
    return Decision(offsets, raw.unsure_below, raw.tuning)


def _class(label: Label | None, classes: Mapping[Hashable, int], place: str) -> int | None:
    return None if label is None else find(label, classes, place, "class")


def provenance_of(raw: ProvenanceKeys) -> Provenance:
    return Provenance(raw.version, raw.data, raw.seed, tuple(raw.options.items()), raw.fingerprint)


def _feature(raw: _Feature, place: str, classes: Mapping[Hashable, int]) -> Feature:
    require(
        numbers.SMALLEST_EXPONENT <= raw.lambda2 / raw.lambda1 <= numbers.LARGEST_EXPONENT,
        place,
        "lambda2 / lambda1 must lie between 1e-4 and 1e4",
    )
    if raw.categories is not None:
        numbered(raw.categories, f"{place}.categories")
        numeric = raw.range or raw.scale
        require(not numeric, place, "a feature with categories has no range or scale")
    ends = raw.range and (numbers.to_float32(raw.range[0]), numbers.to_float32(raw.range[1]))
    return Feature(
        name=raw.name,
        terms=tuple(_term(n, t, raw, f"{place}.terms[{n!r}]") for n, t in raw.terms.items()),
        categories=raw.categories,
        range=_interval(ends, f"{place}.range") if ends else None,
        scale=None if raw.scale is None else Scale(raw.scale.step, raw.scale.offset),
        lambda1=raw.lambda1,
        lambda2=raw.lambda2,
        increasing=_class(raw.increasing, classes, f"{place}.increasing"),
        decreasing=_class(raw.decreasing, classes, f"{place}.decreasing"),
    )


def _term(name: str, document: object, feature: _Feature, place: str) -> Term:
    if feature.categories is None:
        numeric = convert(document, _NumericTerm, place)
        missing = _interval(numeric.missing, f"{place}.missing")
        if numeric.lower is None or numeric.upper is None:
            only_missing = numeric.lower == numeric.upper and missing.upper > 0
            require(only_missing, place, "expected `lower` and `upper`, or `missing` alone")
            return NumericTerm(name, NOWHERE, NOWHERE, missing)
        lower = _trapezoid(numeric.lower, f"{place}.lower")
        upper = _trapezoid(numeric.upper, f"{place}.upper")
        inside = upper.a <= lower.a and upper.b <= lower.b
        inside &= lower.c <= upper.c and lower.d <= upper.d
        require(inside, place, "the lower shape must lie inside the upper")
        return NumericTerm(name, lower, upper, missing)
    raw = convert(document, _CategoryTerm, place)
    count = len(feature.categories)
    complete = len(raw.lower) == len(raw.upper) == count
    require(complete, place, f"expected {count} degrees in each bound, one a category")
    ordered = all(lower <= upper for lower, upper in zip(raw.lower, raw.upper, strict=True))
    require(ordered, place, "a lower degree exceeds the upper")
    return CategoryTerm(name, raw.lower, raw.upper, _interval(raw.missing, f"{place}.missing"))


def _trapezoid(corners: _Corners, place: str) -> Trapezoid:
    a, b, c, d = corners
    paired = (a is None) == (b is None) and (c is None) == (d is None)
    require(paired, place, "an open shoulder is two nulls")
    for value in filter(None, corners):
        require(
            numbers.SMALLEST_BREAKPOINT <= abs(value) <= numbers.LARGEST_BREAKPOINT,
            place,
            "a breakpoint is 0 or between 1e-30 and 1e37 in size",
        )
    open_ends = (-math.inf, -math.inf, math.inf, math.inf)
    points = [
        end if value is None else numbers.to_breakpoint(value)
        for value, end in zip(corners, open_ends, strict=True)
    ]
    require(points == sorted(points), place, "breakpoints must not decrease")
    return Trapezoid(*points)


def _interval(ends: tuple[float, float], place: str) -> Interval:
    require(ends[0] <= ends[1], place, "the lower end exceeds the upper")
    return Interval(*ends)
