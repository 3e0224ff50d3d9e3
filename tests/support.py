"""Paths, skips and models that many tests share."""

import math
import shutil
from pathlib import Path

import numpy as np
import pytest

from fuzzc.model.file import loads
from fuzzc.model.numbers import to_breakpoint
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

ROOT = Path(__file__).parent.parent
EXAMPLE_DATA = ROOT / "examples" / "data"
SHARED = ROOT.parent / "shared"

needs_shared = pytest.mark.skipif(
    not (SHARED / "data").is_dir(), reason="the benchmark tables are not in ../shared"
)


def needs_tools(*programs):
    absent = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(absent), reason=f"not installed: {', '.join(absent)}")


PUMP_JSON = """
{"format": 1, "target": "state", "classes": ["ok", "worn"], "default": "ok", "sharpness": 7.5,
 "features": [
  {"name": "vibration", "range": [0, 8], "lambda1": 0.5, "lambda2": 1.0, "terms": {
    "medium": {"lower": [2, 4, 4, 6], "upper": [1, 4, 4, 7], "missing": [0.2, 0.3]},
    "at least high": {"lower": [4, 6, null, null], "upper": [3, 6, null, null]}}},
  {"name": "mode", "categories": ["idle", "run", "stop"], "terms": {
    "not idle": {"lower": [0, 1, 1], "upper": [0, 1, 1]}}}],
 "rules": [
  {"if": {"vibration": "at least high", "mode": "not idle"}, "then": "worn", "weight": [0.8, 0.9]},
  {"if": {"vibration": "medium"}, "then": "ok", "weight": [0.5, 0.6]},
  {"if": {}, "then": "ok", "weight": [0.2, 0.2]}]}
"""
PUMP = loads(PUMP_JSON)


def random_model(seed, exponents=True, features=5, rules=10, classes=3):
    """A model with every kind of term; with `exponents`, λ1 and λ2 lie across [0.01, 100]."""
    rng = np.random.default_rng(seed)
    columns = tuple(_random_feature(rng, f"x{i}", exponents) for i in range(features))

    def rule():
        used = sorted(rng.permutation(features)[: rng.integers(0, 4)].tolist())
        conditions = tuple(Condition(f, int(rng.integers(len(columns[f].terms)))) for f in used)
        weight = _random_interval(rng, 1 if conditions else 0.1)
        return Rule(conditions, int(rng.integers(classes)), weight)

    return Model(
        target="class",
        classes=tuple(f"c{i:03}" for i in range(classes)),
        default=int(rng.integers(classes)),
        features=columns,
        rules=tuple(rule() for _ in range(rules)),
        sharpness=float(rng.uniform(0.5, 10)),
    )


def random_rows(model, count, seed=0, missing=0.1):
    rng = np.random.default_rng(seed)
    columns = [
        rng.integers(len(f.categories), size=count)
        if f.categories
        else rng.uniform(*f.range, count)
        for f in model.features
    ]
    x = np.column_stack(columns).astype(np.float32)
    x[rng.random(x.shape) < missing] = np.nan
    return x


def _random_interval(rng, top=1):
    return Interval(*sorted(rng.uniform(0, top, 2).tolist()))


def _random_feature(rng, name, exponents):
    lambda1, lambda2 = (10 ** rng.uniform(-2, 2, 2)).tolist() if exponents else (1.0, 1.0)
    if rng.random() < 0.3:
        categories = tuple("abcde"[: rng.integers(1, 6)])
        terms = tuple(_random_category_term(rng, f"t{i}", len(categories)) for i in range(3))
        return Feature(name, terms, categories, lambda1=lambda1, lambda2=lambda2)
    span = 10 ** rng.uniform(-3, 4)
    low = span * rng.uniform(-2, 1)
    terms = tuple(_random_numeric_term(rng, f"t{i}", low, span) for i in range(3))
    ends = Interval(to_breakpoint(low), to_breakpoint(low + span))
    return Feature(name, terms, range=ends, lambda1=lambda1, lambda2=lambda2)


def _random_category_term(rng, name, count):
    lower, upper = np.sort(rng.choice([0, 0, 1, 1, 1 / 3, 0.9], (2, count)), axis=0).tolist()
    upper = upper if rng.random() < 0.5 else lower
    return CategoryTerm(name, tuple(lower), tuple(upper), _random_interval(rng))


def _random_numeric_term(rng, name, low, span):
    lower = np.sort(rng.uniform(low, low + span, 4))
    shape = rng.choice(["trapezoid", "triangle", "left", "right", "upright"])
    if shape == "triangle":
        lower[2] = lower[1]
    elif shape == "left":
        lower[:2] = -math.inf
    elif shape == "right":
        lower[2:] = math.inf
    elif shape == "upright":
        lower[0] = lower[1]
    widening = np.array([-0.2, -0.05, 0.05, 0.2]) * span * rng.integers(0, 2)
    bounds = (Trapezoid(*map(to_breakpoint, b.tolist())) for b in (lower, lower + widening))
    missing = _random_interval(rng) if rng.random() < 0.7 else Interval(0.0, 0.0)
    return NumericTerm(name, *bounds, missing)
