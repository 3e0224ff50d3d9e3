"""The geometry of a feature's plot: its terms, over a histogram of the rows of each class.

Coordinates are SVG's, in a box of WIDTH by HEIGHT. Degrees come from the reference, exponent and
all, so the picture shows what the rules compute.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fuzzc.model import reference
from fuzzc.model.numbers import FLOAT32_MAX
from fuzzc.model.reference import Floats, Rows
from fuzzc.model.types import Feature, Interval, NumericTerm, Term

WIDTH, HEIGHT = 460, 44

_BINS = 46
_SAMPLES = 116
_LETTER_WIDTH = 6.5


class Curves(NamedTuple):
    """Points of a term's two bounds, and of the band between them."""

    lower: str
    upper: str
    band: str


@dataclass(frozen=True)
class Plot:
    curves: list[Curves]
    bars: dict[int, str]
    """The path of each class's part of the stacked histogram."""
    ticks: list[tuple[float, str]]


def plot(feature: Feature, terms: list[Term], column: Rows, classes: NDArray[np.intp]) -> Plot:
    """`column` holds readings, and `classes` their rows' classes. Both may be empty."""
    values = reference.readings(feature, column)
    values, classes = values[~np.isnan(values)], classes[~np.isnan(values)]
    if feature.categories is None:
        view = _view(feature, terms, values)
        samples = places = _samples(terms, view)
        edges, ticks = _bin_edges(view, values), _round_numbers(view)
    else:
        count = len(feature.categories)
        view, edges = Interval(-0.5, count - 0.5), np.linspace(-0.5, count - 0.5, count + 1)
        samples, places = np.arange(count, dtype=np.float64).repeat(2), edges.repeat(2)[1:-1]
        ticks = _category_ticks(feature.categories)
    return Plot(
        [_curves(_across(places, view), reference.degrees(feature, t, samples)) for t in terms],
        _bars(edges, view, values, classes),
        [(float(_across(np.array(place), view)), text) for place, text in ticks],
    )


def _across(values: Floats, view: Interval) -> Floats:
    return np.round(np.clip((values - view.lower) / (view.upper - view.lower), 0, 1) * WIDTH, 1)


def _breakpoints(terms: list[Term]) -> Floats:
    points = np.array([(*t.lower, *t.upper) for t in terms if isinstance(t, NumericTerm)])
    return np.unique(points[np.isfinite(points)])


def _view(feature: Feature, terms: list[Term], values: Floats) -> Interval:
    """The breakpoints and the bulk of the rows, but no tail so long that it hides the terms."""
    points = _breakpoints(terms)
    bulk = np.percentile(values, [0.5, 99.5]) if len(values) else np.array(feature.range or ())
    if len(points) > 1:
        bulk = np.clip(bulk, points[0] - 8 * np.ptp(points), points[-1] + 8 * np.ptp(points))
    if feature.range is not None and feature.range.lower < feature.range.upper:
        points = np.clip(points, *feature.range)
    shown = [*points.tolist(), *bulk.tolist()] or [0.0]
    low, high = min(shown), max(shown)
    room = (high - low) * (0.04 if len(bulk) else 0.25) or abs(low) / 2 or 1.0
    return Interval(max(low - room, -FLOAT32_MAX), min(high + room, FLOAT32_MAX))


def _samples(terms: list[Term], view: Interval) -> Floats:
    """Evenly spaced readings, and those just beside each breakpoint, where a cliff may be."""
    points = _breakpoints(terms)
    beside = points[:, None] + (view.upper - view.lower) * np.array([-3e-3, -1e-6, 0, 1e-6, 3e-3])
    return np.unique(np.clip([*np.linspace(*view, _SAMPLES), *beside.ravel()], *view))


def _curves(across: Floats, degrees: Floats) -> Curves:
    def points(heights: Floats) -> list[str]:
        down = np.round(HEIGHT * (1 - heights), 1)
        corner = np.ones(len(down), dtype=bool)
        corner[1:-1] = (down[1:-1] != down[:-2]) | (down[1:-1] != down[2:])
        return [f"{x:g},{y:g}" for x, y in zip(across[corner], down[corner], strict=True)]

    lower, upper = points(degrees[0]), points(degrees[-1])
    return Curves(" ".join(lower), " ".join(upper), " ".join(upper + lower[::-1]))


def _bin_edges(view: Interval, values: Floats) -> Floats:
    """Bins are a whole number of the readings' own steps wide, lest some hold one step more."""
    width, start = (view.upper - view.lower) / _BINS, view.lower
    distinct = np.unique(values)
    if len(distinct) > 2 and (step := np.median(np.diff(distinct))) < 4 * width:
        width = max(1, round(width / step)) * step
        start = distinct[np.abs(distinct - view.lower).argmin()] - step / 2
        start -= math.ceil((start - view.lower) / width) * width
    return np.asarray(start + width * np.arange(math.ceil((view.upper - start) / width) + 1))


def _bars(edges: Floats, view: Interval, values: Floats, y: NDArray[np.intp]) -> dict[int, str]:
    counts = {k: np.histogram(values[y == k], edges)[0] for k in np.unique(y).tolist()}
    # Square roots, or one common reading would flatten every other bar.
    totals = np.maximum(1, sum(counts.values()))
    scale = HEIGHT / np.sqrt(totals * np.max(totals))
    across, floor = _across(edges, view), np.full(len(edges) - 1, float(HEIGHT))
    paths = {}
    for label, rows in counts.items():
        top = floor - scale * rows
        paths[label] = "".join(
            f"M{across[i]:g} {floor[i]:.1f}V{top[i]:.1f}H{across[i + 1]:g}V{floor[i]:.1f}z"
            for i in np.flatnonzero(rows)
        )
        floor = top
    return paths


def _round_numbers(view: Interval) -> list[tuple[float, str]]:
    rough = (view.upper - view.lower) / 7
    step = next(
        s for m in (1, 2, 5, 10) if (s := m * 10.0 ** math.floor(math.log10(rough))) >= rough
    )
    multiples = range(math.ceil(view.lower / step), math.floor(view.upper / step) + 1)
    return [(step * multiple, f"{step * multiple:.10g}") for multiple in multiples]


def _category_ticks(categories: tuple[str, ...]) -> list[tuple[float, str]]:
    """As many names as fit, cut short where they must be."""
    every = math.ceil(len(categories) / 20)
    letters = int(WIDTH / len(categories) * every / _LETTER_WIDTH)
    names = (name if len(name) <= letters else f"{name[: letters - 1]}…" for name in categories)
    return [(float(code), name) for code, name in enumerate(names) if code % every == 0]
