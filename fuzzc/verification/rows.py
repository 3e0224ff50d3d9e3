"""The rows on which a classifier is verified, made from the model alone and the same on every run.

Random rows seldom meet a narrow term or a border between classes, which is where faults show. So
most rows are aimed, as in boundary-value testing: at the peak of each rule, on and beside each
breakpoint, at extreme and missing readings, and by bisection to either side of each border.
"""

import math

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from fuzzc.model import reference
from fuzzc.model.numbers import FLOAT32_MAX
from fuzzc.model.reference import Floats, Rows
from fuzzc.model.types import (
    NOWHERE,
    CategoryTerm,
    Condition,
    Feature,
    Model,
    NumericTerm,
    Rule,
    Term,
)
from fuzzc.verification.ceiling import Ceiling
from fuzzc.verification.tolerance import offset_tolerance, score_tolerance

# One reading changed in one row: (that row's index, the feature, the reading).
Change = tuple[int, int, float]

_SMALLEST_NORMAL = 2.0**-126
_RANDOM_ROWS = 512
_BACKGROUNDS = 16
_BORDER_LINES = 1536
_BISECTIONS = 22
_BISECTED_RULES = 800_000  # steps times rules, so that a huge model takes fewer steps
_ON_THE_BORDER = 8
# Rows times the model's size: what bounds the time and memory that a huge model takes.
_WORK = 2**24
_FEWEST_ROWS, _MOST_ROWS = 64, 20_000


def verification_rows(model: Model, ceiling: Ceiling | None = None) -> Rows:
    """Rows on every edge, inside every rule, between classes, at the extremes and at random.

    Integer code has a `ceiling` on its error, which widens the borders between classes.
    """
    rng = np.random.default_rng(0)
    limit = row_limit(model)
    scattered = random_rows(model, min(_RANDOM_ROWS, limit // 4), rng)
    gappy = np.where(rng.random(scattered.shape) < 0.25, np.float32("nan"), scattered)[::2]
    rules = [model.rules[i] for i in _sample(len(model.rules), limit // 4, rng)]
    inside = _inside(model, rules, scattered, limit, rng)
    edges = _changed(inside, _edge_changes(model, rules, limit, rng))
    extremes = _changed(scattered, _extreme_changes(model, len(scattered), limit // 2, rng))
    uniform = np.full((4, len(model.features)), [[np.nan], [np.inf], [-np.inf], [0]], np.float32)
    starts = np.concatenate([inside.repeat(32, axis=0), edges, scattered, gappy])
    lines = min(limit // 8, _BORDER_LINES)
    if ceiling is not None:  # its wider tolerance leaves fewer rows on which a fault shows
        lines = min(limit // 3, _BORDER_LINES * len(model.classes) // 2)
    starts = starts[_sample(len(starts), lines, rng)]
    between = _between_classes(model, starts, ceiling, rng)
    return np.concatenate([inside, edges, between, extremes, uniform, scattered, gappy])


def row_limit(model: Model) -> int:
    """The most rows of one kind."""
    size = model.condition_count + model.vote_count + len(model.features) + len(model.classes)
    terms = (model.term(c) for c in {c for rule in model.rules for c in rule.conditions})
    categories = sum(len(term.lower) for term in terms if isinstance(term, CategoryTerm))
    return min(max(_WORK // size, _FEWEST_ROWS), _MOST_ROWS + categories)


def random_rows(model: Model, count: int, rng: Generator) -> Rows:
    """Readings between each feature's breakpoints, every gap as likely as another."""
    x = np.empty((count, len(model.features)), np.float32)
    for index, feature in enumerate(model.features):
        if feature.categories is not None:
            x[:, index] = rng.integers(len(feature.categories), size=count)
        else:
            knots = knots_of(feature)
            x[:, index] = np.interp(rng.uniform(0, len(knots) - 1, count), range(len(knots)), knots)
    return x


def knots_of(feature: Feature) -> list[float]:
    """The breakpoints and the range's ends; without a range, a point past each outer one."""
    points = sorted({p for t in feature.terms for p in _breakpoints(t)} | set(feature.range or ()))
    if feature.range is not None and len(points) > 1:
        return points
    points = points or [0.0]
    reach = (points[-1] - points[0] or abs(points[0]) or 1.0) / 4
    return [max(points[0] - reach, -FLOAT32_MAX), *points, min(points[-1] + reach, FLOAT32_MAX)]


def _breakpoints(term: Term) -> list[float]:
    if isinstance(term, CategoryTerm):
        return []
    return [point for point in term.lower + term.upper if math.isfinite(point)]


def _with_neighbours(point: float) -> list[float]:
    """Zero's neighbours are the smallest normal numbers, as a chip may flush the others to zero."""
    if abs(point) <= _SMALLEST_NORMAL:
        return [-_SMALLEST_NORMAL, 0.0, _SMALLEST_NORMAL]
    with np.errstate(over="ignore"):
        below, above = np.nextafter(np.float32(point), np.array([-np.inf, np.inf], "f4")).tolist()
    return [below, point, above]


def _peak(term: Term) -> float:
    """A reading on which the term holds as fully as it can."""
    if isinstance(term, CategoryTerm):
        degrees = np.add(term.lower, term.upper)
        return float(degrees.argmax()) if degrees.max() >= sum(term.missing) else math.nan
    if term.upper == NOWHERE:
        return math.nan
    top = [point for point in (term.lower.b, term.lower.c) if math.isfinite(point)]
    return sum(top) / len(top) if top else 0.0


def _inside(model: Model, rules: list[Rule], pool: Rows, limit: int, rng: Generator) -> Rows:
    """For each rule, a row where it holds fully and the other rules say as little as they can.

    The tolerance is relative to the best score, so this is where an error in the rule shows most.
    """
    tries = min(_BACKGROUNDS, max(1, limit // (len(rules) + 1)))
    quiet_first = pool[np.argsort(reference.scores(model, pool).max(axis=(1, 2)), kind="stable")]
    x = quiet_first[(rng.random((len(rules), tries)) ** 3 * len(pool)).astype(int)]
    for rows, rule in zip(x, rules, strict=True):
        for condition in rule.conditions:
            rows[:, condition.feature] = _peak(model.term(condition))
    best = reference.scores(model, x.reshape(-1, pool.shape[1])).max(axis=(1, 2))
    result: Rows = x[np.arange(len(rules)), best.reshape(len(rules), tries).argmin(axis=1)]
    return result


def _edge_changes(model: Model, rules: list[Rule], limit: int, rng: Generator) -> list[Change]:
    """Each condition of each rule swept over its term. Past the limit, once a term comes first."""
    sweeps: dict[Condition, list[float]] = {}
    first: list[Change] = []
    again: list[Change] = []
    for row, rule in sorted(enumerate(rules), key=lambda pair: -pair[1].weight.upper):
        for condition in rule.conditions:
            changes = again if condition in sweeps else first
            if condition not in sweeps:
                sweeps[condition] = _sweep(model.features[condition.feature], model.term(condition))
            if len(changes) < 16 * limit:
                changes += [(row, condition.feature, value) for value in sweeps[condition]]
    first = [first[i] for i in _sample(len(first), limit, rng)]
    return first + [again[i] for i in _sample(len(again), limit - len(first), rng)]


def _sweep(feature: Feature, term: Term) -> list[float]:
    if not isinstance(term, NumericTerm):
        return [*range(len(term.lower)), math.nan]
    values = {value for point in _breakpoints(term) for value in _with_neighbours(point)}
    # Where a rule's range check that is out by 1% cuts off the most.
    values |= {point * ratio for point in _breakpoints(term) for ratio in (0.991, 1.009)}
    # An error in an exponent shows most where the power is 1/e.
    heights = (0.1, 0.5, 0.9, max(math.exp(-feature.lambda1 / feature.lambda2), 1e-20))
    for a, b, c, d in (term.lower, term.upper):
        ramps = [(foot, top) for foot, top in ((a, b), (d, c)) if foot != top]
        values |= {foot + height * (top - foot) for foot, top in ramps for height in heights}
    normal = [value for value in sorted(values) if not 0 < abs(value) < _SMALLEST_NORMAL]
    return [*normal, -math.inf, math.inf, math.nan]


def _extreme_changes(model: Model, rows: int, limit: int, rng: Generator) -> list[Change]:
    """Readings that no training row had, also in the features that no rule reads."""
    used = set(model.used_features)
    cells = []
    for index, feature in enumerate(model.features):
        values = [math.nan, math.inf, -math.inf]
        if index in used:
            values += [FLOAT32_MAX, -FLOAT32_MAX, -0.0, *_past_the_range(feature)]
        cells += [(index, value) for value in values]
    return [(i % rows, *cells[i]) for i in _sample(len(cells), limit, rng)]


def _past_the_range(feature: Feature) -> list[float]:
    if feature.categories is not None:
        # The last three wrap round to a known category in 8, 16 and 32 bits.
        count = len(feature.categories)
        return [-1, -0.5, 0.5, 1.5, count - 0.5, count, 2**8, 2**16, 2**32]
    low, *_, high = knots_of(feature)
    ends = [value for end in feature.range or () for value in _with_neighbours(end)]
    reaches = [times * (high - low) for times in (0.25, 1, 1000)]
    past = [value for reach in reaches for value in (low - reach, high + reach)]
    return ends + [value for value in past if abs(value) <= FLOAT32_MAX]


def _between_classes(model: Model, starts: Rows, ceiling: Ceiling | None, rng: Generator) -> Rows:
    """Rows either side of a border, just far enough from it for their answers to count.

    An entry point that gives only a label or a status is checked by these: any error in it moves
    a border. One lies between two classes, and one where the margin becomes unsure. Each is found
    on a line along which the start's class loses its lead.
    """
    ends = random_rows(model, len(starts), rng)
    categorical = np.array([feature.categories is not None for feature in model.features])
    held = rng.random(starts.shape) < rng.uniform(0, 0.7, (len(starts), 1))
    sides = np.stack([starts, np.where(~np.isfinite(starts) | categorical | held, starts, ends)])
    first, last = (reference.scores(model, rows) for rows in sides)
    labels = reference.labels(model, first)
    borders = np.zeros(len(starts))
    borders[::3] = model.decision.unsure_below if model.decision else 0
    crossing = np.flatnonzero(_leads(model, last, labels) <= borders).repeat(2)
    sides, labels = sides[:, crossing], labels[crossing]
    borders = borders[crossing]
    rounding = score_tolerance(model, np.maximum(first, last)[crossing]) + offset_tolerance(model)
    distances = 2.5 * rounding
    steps = min(_BISECTIONS, _BISECTED_RULES // (len(model.rules) or 1)) if len(crossing) else 0
    if ceiling is not None:
        border = _bisected(model, sides, labels, borders, steps // 2)[0]
        spread = 2 ** rng.uniform(0, 1, len(crossing))  # rounding to codes moves the rows a little
        distances = np.maximum(distances, spread * _lead_tolerance(model, ceiling, border))
    distances[1::2] *= -1
    distances[:_ON_THE_BORDER] = 0
    rows = np.arange(len(crossing))
    result: Rows = _bisected(model, sides, labels, borders + distances, steps)[rows % 2, rows]
    return result


def _bisected(model: Model, sides: Rows, labels: Rows, leads: Floats, steps: int) -> Rows:
    """Close in, from both `sides` of each line, on where its class in `labels` leads so far."""
    sides, rows = sides.copy(), np.arange(len(labels))
    for _ in range(steps):
        middle = sides.mean(axis=0, dtype=np.float64).astype(np.float32)
        past = _leads(model, reference.scores(model, middle), labels) < leads
        sides[past.astype(int), rows] = middle
    return sides


def _lead_tolerance(model: Model, ceiling: Ceiling, x: Rows) -> Floats:
    """How far integer code may be off in the difference between each row's two best classes."""
    middle = reference.midpoints(reference.with_offsets(model, reference.scores(model, x)))
    best = np.argsort(middle, axis=1)[:, -2:]
    return np.asarray(np.take_along_axis(ceiling.on_rows(x), best, axis=1).sum(axis=1))


def _leads(model: Model, scores: Floats, labels: NDArray[np.intp]) -> Floats:
    """How far each row's class in `labels` lies above the best of the others."""
    middle = reference.midpoints(reference.with_offsets(model, scores))
    own = labels[:, None] == np.arange(len(model.classes))
    return np.asarray(middle[own] - np.where(own, 0, middle).max(axis=1))


def _changed(rows: Rows, changes: list[Change]) -> Rows:
    result = rows[[row for row, _, _ in changes]]
    for out, (_, feature, value) in zip(result, changes, strict=True):
        out[feature] = value
    return result


def _sample(count: int, limit: int, rng: Generator) -> list[int]:
    """At most `limit` of the first `count` indexes, in order."""
    return sorted(rng.permutation(count)[:limit].tolist())
