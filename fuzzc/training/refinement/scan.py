"""Find the best next condition for a rule, on every feature at once.

This is the histogram method of gradient boosting. One pass over the rows sums the loss's gradient
and Hessian in each bin of each feature, with every row weighted by how strongly the rule fires so
far. The gain of every term on the grid then follows from those sums alone.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fuzzc.model.reference import Floats
from fuzzc.model.types import Trapezoid
from fuzzc.training.refinement import gains
from fuzzc.training.refinement.grid import grid_of
from fuzzc.training.refinement.objective import Fit, Objective
from fuzzc.training.refinement.vocabulary import (
    BAND_PRICE,
    CategorySet,
    Conjunction,
    Shape,
    TermSpec,
)
from fuzzc.training.simd import QUAD

_EXTRA_AXES = 6
"""Numeric axes that are scored in full, besides as many as were asked for."""
_PARALLEL_FROM_CELLS = 2**18
_PARTS = 4

RankedTerms = list[tuple[float, TermSpec]]
"""Terms with their gains less their prices, best first."""


class Extension(NamedTuple):
    """A rule to extend, which would vote in proportion to `direction`, a weight for each class."""

    prefix: Conjunction
    direction: Floats
    replaces: int = 0
    """The index of a rule whose vote is handed back, for its variants to compete for."""


class Scanner:
    def __init__(self, objective: Objective, knots: int, closed: Sequence[int] = ()) -> None:
        """Coarse ramps run between any two of `knots` edges. `closed` features are left out."""
        self.objective, vocabulary = objective, objective.vocabulary
        self.features = [
            f for f, axis in enumerate(vocabulary.axes) if axis.varies and f not in closed
        ]
        axes = [vocabulary.axes[feature] for feature in self.features]
        self._grid = grid_of(axes, vocabulary, knots, objective.loss.rows)
        kinds, few = self._grid.kinds, len(self.features) <= 2 * _EXTRA_AXES
        self._unscreened = (kinds[:, 0] < 0) | (kinds[:, 1] > 0) | few

    def best_terms(self, fit: Fit, extensions: Sequence[Extension], most: int) -> list[RankedTerms]:
        """For each job, the best term of each of the `most` best features."""
        if not extensions or not self.features:
            return [[] for _ in extensions]
        vocabulary = self.objective.vocabulary
        net_gains, choices, members = self._scan(fit, extensions, most + _EXTRA_AXES)
        orders, found = np.argsort(-net_gains, axis=1, kind="stable"), []
        for index, extension in enumerate(extensions):
            taken = vocabulary.features(extension.prefix)
            ranked = orders[index, : most + len(taken)].tolist()
            free = [axis for axis in ranked if self.features[axis] not in taken][:most]
            found.append(
                [
                    (gain, self._entry(axis, choices[index, axis].tolist(), members[index]))
                    for axis in free
                    if (gain := net_gains.item(index, axis)) > -math.inf
                ]
            )
        return found

    def _scan(
        self, fit: Fit, extensions: Sequence[Extension], shortlist: int
    ) -> tuple[Floats, NDArray[np.intp], NDArray[np.uint8]]:
        """[jobs, axes]: the best term's gain less its price, and its two ramps and missing mode.
        Then [jobs, bins]: which categories are in each axis's best set."""
        objective, grid = self.objective, self._grid
        vocabulary, loss, prices = objective.vocabulary, objective.loss, objective.prices
        prefixes = vocabulary.activations([extension.prefix for extension in extensions])
        directions = np.array([extension.direction for extension in extensions])
        scales, leads = directions.max(axis=1), directions.argmax(axis=1)
        directions /= scales[:, None]
        against = prices.votes[::-1] - prices.votes if objective.classes == 2 else None
        slopes, entry_prices = self._slopes(leads), prices.features
        entry_prices[[feature for rule in fit.rules for feature in vocabulary.features(rule)]] = 0
        entry_prices = entry_prices[self.features]

        best = np.empty((len(extensions), len(self.features)))
        choices = np.empty((*best.shape, 3), np.intp)
        bins = grid.bin_starts[-1]
        members = np.zeros((len(extensions), bins * (grid.kinds[:, 0] < 0).any()), np.uint8)
        widest = max(np.diff(grid.ramp_starts).max(), np.diff(grid.bin_starts).max()) + 1

        def scan(part: Sequence[int]) -> None:
            shapes = (2, loss.rows), (bins, QUAD), (2, widest, 2 * QUAD)
            rows, sums, work = (np.empty(shape, np.float32) for shape in shapes)
            for i in part:
                replaced_vote = (
                    fit.state.activations[extensions[i].replaces],
                    scales[i] * (extensions[i].replaces > 0),
                )
                total_hessian = gains.directional(
                    loss.targets.weights, fit.state, directions[i], *replaced_vote, rows
                )
                gains.accumulate(
                    grid.bins, prefixes[i], rows, objective.lift[leads[i]], gains.BASIS, sums
                )
                price_against = math.inf if against is None else against.item(leads[i])
                scoring = gains.Scoring(
                    loss.ridge,
                    prices.unit,
                    BAND_PRICE + prices.flash_price,
                    total_hessian,
                    price_against,
                )
                wanted = self._unscreened.copy()
                if not wanted.all():
                    gains.screen(grid, sums, scoring, best[i])
                    wanted[np.argsort(entry_prices - best[i], kind="stable")[:shortlist]] = True
                gains.choose(
                    grid, sums, scoring, slopes[i], work, wanted, best[i], choices[i], members[i]
                )

        if len(extensions) * grid.bins.size < _PARALLEL_FROM_CELLS:
            scan(range(len(extensions)))
        else:
            list(
                loss.parallel_map(
                    scan, [range(start, len(extensions), _PARTS) for start in range(_PARTS)]
                )
            )
        return best - entry_prices, choices, members

    def _slopes(self, leads: NDArray[np.intp]) -> NDArray[np.intp]:
        """[jobs, axes]: the only way that a term may slope when it votes for the job's class."""
        slopes = np.zeros((len(leads), len(self.features)), np.intp)
        for feature, then, direction in self.objective.constraints:
            if feature in self.features:
                column = slopes[:, self.features.index(feature)]
                column[(column == 0) | (leads == then)] = -direction
                column[leads == then] = direction
        return slopes

    def _entry(self, axis: int, choice: list[int], members: NDArray[np.uint8]) -> TermSpec:
        (rise, fall, mode), grid, feature = choice, self._grid, self.features[axis]
        missing = gains.MISSING_DEGREES[mode]
        if grid.kinds.item(axis, 0) < 0:
            bins = members[grid.bin_starts[axis] : grid.bin_starts[axis + 1] - 1]
            return CategorySet(feature, bins.tobytes(), missing)
        return Shape(feature, Trapezoid(*grid.ends(axis, rise), *grid.ends(axis, fall)), missing)
