"""The ridge-penalised log loss on one table, posed as a problem for the optimizer.

The kernels of `likelihood` do the arithmetic. This file adds the ridge, chooses between the exact
and the block diagonal Hessian, and shares the rows out among threads.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fuzzc.model.dataset import Dataset
from fuzzc.model.reference import Floats
from fuzzc.training.kernels import ParallelMap
from fuzzc.training.refinement import likelihood
from fuzzc.training.refinement.likelihood import BLOCK, InverseHessian, State, Targets, Votes
from fuzzc.training.refinement.optimizer import Problem
from fuzzc.training.simd import aligned_empty, aligned_zeros, padded

_INTERCEPT_RIDGE = 1e-3
_HELD_HESSIAN = 1e9
"""The Hessian that keeps a weight where it is."""
_EXACT_UP_TO = 2e7
"""Votes² × rows, past which the Hessian of over two classes is block diagonal."""
_NEWTON_UP_TO = 3e6
"""Votes² × rows, past which one Hessian serves for `_HESSIAN_INTERVAL` steps."""
_HESSIAN_INTERVAL = 4
_WORK_A_THREAD = 1e6
"""In multiplications. With less, handing it over takes longer than doing it."""


class Bounds(NamedTuple):
    """For each vote: the centre of its ridge, and the least and the most that it may be."""

    centre: Floats
    lower: Floats
    upper: Floats


class Loss:
    """The log loss, plus `ridge` × w² nats for a weight w. Rows sorted by class are quickest."""

    def __init__(self, data: Dataset, parallel_map: ParallelMap) -> None:
        self.classes, self.rows, self.parallel_map = (
            len(data.classes),
            padded(len(data.y)),
            parallel_map,
        )
        self.ridge = 1.0
        self.labels, self.row_weights = np.eye(self.classes)[:, data.y], data.row_weights
        self.targets = Targets(aligned_zeros(self.classes, self.rows), aligned_zeros(self.rows))
        self.set_targets(self.labels)

    def set_targets(self, shares: Floats, weight_scale: float = 1.0) -> None:
        """Set how each row is shared among the classes, and a factor on all the rows' weights."""
        weights = weight_scale * self.row_weights
        self.targets.weights[: len(weights)] = weights
        self.targets.shares[:, : len(weights)] = shares * weights
        self.weight_scale, self.effective_rows = weight_scale, float(weights.sum())

    def accuracy(self, state: State) -> float:
        labels = state.probabilities[:, : len(self.row_weights)].argmax(axis=0)
        return float(np.average(labels == self.labels.argmax(axis=0), weights=self.row_weights))

    def state(self, activations: NDArray[np.float32]) -> State:
        return State(activations, *aligned_empty(2, self.classes, self.rows))

    def pieces(self, work_a_row: int) -> tuple[ParallelMap, list[tuple[int, int]]]:
        """A way to map over stretches of rows, and those. The data alone decides them."""
        shares = work_a_row * self.rows / _WORK_A_THREAD
        count = 1 if shares < 1 else 2 if shares < 16 else 4
        ends = [*range(0, self.rows, padded(-(-self.rows // count), BLOCK)), self.rows]
        return map if len(ends) == 2 else self.parallel_map, list(pairwise(ends))

    def is_exact(self, votes: Votes) -> bool:
        """Whether the Hessian has how the classes interact."""
        return self.classes == 2 or len(votes.rule) ** 2 * self.rows <= _EXACT_UP_TO

    def problem(self, votes: Votes, state: State, bounds: Bounds) -> Problem:
        """The loss as a function of the votes' weights. Evaluating it fills in `state`."""
        ridge = self._ridges(votes)
        parallel_map, pieces = self.pieces(len(ridge) + 8 * self.classes)

        def evaluate(point: Floats) -> tuple[float, Floats]:
            def part(rows: tuple[int, int]) -> tuple[float, Floats]:
                gradient = np.zeros(len(point))
                loss = likelihood.log_loss(self.targets, votes, point, *rows, state, gradient)
                return loss, gradient

            offset = point - bounds.centre
            gradient = 2 * ridge * offset
            loss = float((gradient * offset).sum()) / 2
            for part_loss, part_gradient in parallel_map(part, pieces):
                loss, gradient = loss + part_loss, gradient + part_gradient
            return loss, gradient

        def preconditioner(held: NDArray[np.bool_]) -> tuple[InverseHessian, Floats]:
            held = held[: len(ridge)] | (bounds.lower == bounds.upper)
            return self.inverse_hessian(votes, state, held), np.empty(0)

        is_newton = self.is_exact(votes) and len(ridge) ** 2 * self.rows < _NEWTON_UP_TO
        return Problem(evaluate, preconditioner, *bounds[1:], 1 if is_newton else _HESSIAN_INTERVAL)

    def cross_hessian(
        self,
        votes: Votes,
        state: State,
        layout: InverseHessian,
        columns: NDArray[np.float32],
        candidates: Votes,
    ) -> tuple[Floats, Floats]:
        """The Hessian between votes of `columns` and the fitted ones, and of each with itself."""
        width, triangular = layout.inverse.shape[1], candidates is votes
        out, diagonal = np.zeros((len(candidates.rule), width)), np.zeros(len(candidates.rule))
        known = self.targets.weights, votes, state, layout.blocks, columns, candidates, triangular

        def part(classes: tuple[int, int]) -> None:
            scratch = likelihood.scratch_for(layout)
            likelihood.add_hessian(*known, *classes, scratch, out, diagonal)

        if (len(out) + width) * width * self.rows < 8 * _WORK_A_THREAD:
            part((0, self.classes))
        else:
            ends = np.unique(np.linspace(0, self.classes, 7).astype(int)).tolist()
            list(self.parallel_map(part, pairwise(ends)))
        return out, diagonal

    def inverse_hessian(
        self, votes: Votes, state: State, held: NDArray[np.bool_]
    ) -> InverseHessian:
        """With the `held` weights fixed."""
        blocks = np.empty((self.classes, 2), np.intp)
        if self.is_exact(votes):
            blocks[:] = 0, len(votes.rule)
        else:
            blocks[:, 0], blocks[:, 1] = votes.starts[:-1], votes.starts[1:]
        layout = InverseHessian(blocks, np.empty((0, padded(int(np.diff(blocks).max()), 4))))
        hessian, _ = self.cross_hessian(votes, state, layout, state.activations, votes)
        inverse_hessian = InverseHessian(blocks, hessian)
        likelihood.invert_blocks(inverse_hessian, 2 * self._ridges(votes) + _HELD_HESSIAN * held)
        return inverse_hessian

    def _ridges(self, votes: Votes) -> Floats:
        return np.where(votes.rule > 0, self.ridge, _INTERCEPT_RIDGE)
