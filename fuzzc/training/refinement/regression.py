"""One search for rules on one set of rows.

The right penalties depend on how noisy the labels are, and that shows only once some rules have
been fitted. So the search starts from the seed rules under weak penalties, estimates the noise from
what they leave unexplained, sets the penalties and the soft labels, and grows. Interactions pass
for noise until they are found, so it does this again whenever the estimate has fallen far.
"""

import math
from dataclasses import replace

import numpy as np

from fuzzc.model.dataset import Dataset
from fuzzc.model.types import Model
from fuzzc.training.kernels import ParallelMap
from fuzzc.training.refinement import inheritance, regularization
from fuzzc.training.refinement.conversion import candidates_from, to_model
from fuzzc.training.refinement.distillation import Teacher, with_synthetic_rows
from fuzzc.training.refinement.objective import Fit, Objective
from fuzzc.training.refinement.rounding import with_centred_ramps, with_rounded_breakpoints
from fuzzc.training.refinement.scan import Scanner
from fuzzc.training.refinement.search import SPARE_RULES, Search
from fuzzc.training.refinement.vocabulary import Vocabulary, axes_of
from fuzzc.training.rrc.patterns import rule_patterns
from fuzzc.training.settings import Progress, Settings

_DEFAULT_LIMIT, _HIGHEST_LIMIT = 200, 1000
_KNOTS, _MOST_KNOTS = 6, 11
"""The ends of the coarse ramps. More follow the rows more closely, noise included."""
_BINS, _MOST_BINS = 36, 160
"""The even bins of an axis. More find thinner bands, and take longer."""
_NOISE_FALL, _TEACHER_FALL = 0.6, 0.4
"""The penalties are set again when the noise, or the teacher's share, falls by these factors."""
_MOST_RESETS = 6
_NOTABLE_ACCURACY, _NOTABLE_TEACHER_SHARE = 0.01, 0.1


class RuleRegression:
    """Call `train`, then `finish`, then `model`. A second `train` goes on from the first."""

    def __init__(
        self,
        start: Model,
        data: Dataset,
        settings: Settings,
        parallel_map: ParallelMap,
        progress: Progress,
        synthetic: int = 0,
    ) -> None:
        """The rules of `start` are candidates. The last `synthetic` rows are the teacher's.

        `settings.start`, the model being retrained if any, is already carried over to `data`.
        """
        self.settings, self._old = settings, settings.start
        self._blank = replace(start, features=data.features, rules=())
        self._classes = np.flatnonzero(data.class_totals).tolist()
        if self._old is not None:
            self._blank = replace(self._old, rules=())
            self._classes = list(range(len(data.classes)))
        order = np.argsort(data.y, kind="stable")
        data = replace(data.take(order), features=self._blank.features)
        self._rows = data = _of_classes(data, self._classes)
        self._may_distil = not synthetic and self._old is None

        length = max(1, min(len(data.y), data.row_weights.sum()) / regularization.USUAL_ROWS)
        bins = min(_MOST_BINS, round(_BINS * length**0.4))
        knots = min(_MOST_KNOTS, round(_KNOTS * length**0.3))
        old_terms = inheritance.inherited_terms(self._blank)
        vocabulary = Vocabulary(data, axes_of(data, bins, parallel_map), 0.5 / bins, old_terms)
        old_rules = inheritance.inherited_rules(self._old, vocabulary) if self._old else {}
        is_real = order < len(order) - synthetic
        self.objective = Objective(data, vocabulary, old_rules, parallel_map, is_real)
        # An old feature's exponent would bend a new term too, so such a feature gets none.
        closed = [i for i, f in enumerate(data.features) if f.lambda1 != f.lambda2]
        scanner, depth = Scanner(self.objective, knots, closed), int(settings.max_conditions)
        self.search = Search(scanner, depth, lambda rules: progress("refining", rules, None))
        candidates = candidates_from(start, vocabulary, scanner.features, knots)
        self.seed_rules = [rule[:depth] for rule in candidates]
        self.seed_rules += [(vocabulary.number(term),) for term in old_terms]
        self.limit = min(int(settings.max_rules or _DEFAULT_LIMIT), _HIGHEST_LIMIT)

        self.fit: Fit
        self.needs_more_rules = False
        """Whether the limit on rules kept out some that would have labelled more rows rightly."""
        self._is_trained = self._limit_binds = False
        self._teacher_share = 0.0

    @property
    def is_distilled(self) -> bool:
        return self._teacher_share > _NOTABLE_TEACHER_SHARE

    def train(self, weight_scale: float = 1.0) -> None:
        """Search with each row's weight multiplied by `weight_scale`."""
        objective, search = self.objective, self.search
        objective.loss.set_targets(objective.loss.labels, weight_scale)
        self._teacher_share = 0.0
        regularization.set_first_penalties(objective)
        fit = objective.refit(self.fit) if self._is_trained else objective.first_fit()
        if search.scanner.features and not self.settings.weights_only:
            if not self._is_trained:
                fit = search.start_from(fit, self.seed_rules, self.limit + SPARE_RULES)
            fit = self._within_limit(self._grown(fit))
        self.fit, self._is_trained = fit, True

    def _grown(self, fit: Fit) -> Fit:
        objective, loss, noise = self.objective, self.objective.loss, math.inf
        teacher = Teacher(objective, self._rows, self._may_distil)

        def is_cleaner(fit: Fit) -> bool:
            return regularization.noise_of(objective, fit) < _NOISE_FALL * noise

        for _ in range(_MOST_RESETS):
            has_less_noise = is_cleaner(fit)
            if not (has_less_noise or self.is_distilled):
                break
            on_true_labels = fit
            if self._teacher_share:
                loss.set_targets(loss.labels, loss.weight_scale)
                on_true_labels = objective.refit(fit)
            share = teacher.share_beside(on_true_labels)
            if not has_less_noise and share >= _TEACHER_FALL * self._teacher_share:
                loss.set_targets(teacher.soft_labels(self._teacher_share), loss.weight_scale)
                break
            noise, self._teacher_share = regularization.noise_of(objective, on_true_labels), share
            loss.set_targets(teacher.soft_labels(share), loss.weight_scale)
            regularization.set_penalties(objective, on_true_labels, noise, share)
            fit = objective.refit(on_true_labels)
            fit = self.search.grow(fit, self.seed_rules, self.limit + SPARE_RULES, is_cleaner)
        return fit

    def _within_limit(self, fit: Fit) -> Fit:
        self._limit_binds = fit.rule_count > self.limit
        if not self._limit_binds:
            return fit
        loss = self.objective.loss
        unlimited_accuracy = loss.accuracy(fit.state)
        loss.ridge *= regularization.LIMITED_RIDGE
        fit = self.search.fit_within(self.objective.refit(fit), self.seed_rules, self.limit)
        lost = unlimited_accuracy - loss.accuracy(fit.state)
        self.needs_more_rules = self.settings.max_rules is None or lost > _NOTABLE_ACCURACY
        return fit

    def augmented_rows(self) -> Dataset | None:
        """The rows and then synthetic ones, if a new search on those is likely to do better."""
        if not self._may_distil or self._limit_binds:
            return None
        if (rows := with_synthetic_rows(self.objective, self.fit, self._rows)) is None:
            return None
        y = np.array(self._classes)[rows.y]
        return replace(rows, features=self._blank.features, classes=self._blank.classes, y=y)

    def finish(self) -> None:
        """Drop what does not pay, try RRC's shorter rules, and round the breakpoints."""
        if self.settings.weights_only:
            return
        objective, search, ridge = self.objective, self.search, self.objective.loss.ridge
        fit = search.drop_features(self.fit)
        if self._old is None:  # or else the ridge is what holds the old weights in place
            objective.loss.ridge = regularization.PRUNING_RIDGE * ridge
        fit = search.prune(objective.refit(fit))
        if self.settings.minimize:
            model, numbers = to_model(objective, fit, self._blank, self._classes)
            patterns = (tuple(sorted(numbers[c] for c in each)) for each, _ in rule_patterns(model))
            fit = search.merge(fit, patterns)
        fit = search.negate_majority_rules(fit)
        objective.loss.ridge = ridge
        fit = with_centred_ramps(objective, objective.refit(fit))
        self.fit = with_rounded_breakpoints(objective, fit)

    def model(self, fit: Fit | None = None) -> Model:
        model = to_model(self.objective, fit or self.fit, self._blank, self._classes)[0]
        if self._old is None:
            return model
        return inheritance.in_old_order(model, self._old, bool(self.settings.weights_only))


def _of_classes(data: Dataset, classes: list[int]) -> Dataset:
    """With only these classes, numbered afresh; a constraint on any other names class -1."""

    def code(label: int | None) -> int | None:
        return None if label is None else classes.index(label) if label in classes else -1

    features = tuple(
        replace(f, increasing=code(f.increasing), decreasing=code(f.decreasing))
        for f in data.features
    )
    return replace(
        data, features=features, classes=tuple(classes), y=np.searchsorted(classes, data.y)
    )
