"""What a set of rules costs: its fitted loss, and a price on each rule, condition and term."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fuzzc.model.dataset import Dataset
from fuzzc.model.reference import Floats
from fuzzc.training.refinement.likelihood import BLOCK, Rows, Votes, newton
from fuzzc.training.refinement.vocabulary import Terms, Vocabulary
from fuzzc.training.simd import aligned_zeros

_RULE_PRICE = 1.8
_CONDITION_PRICE = 1.2
_TERM_PRICE = 0.4
_BASE_RIDGE = 1e-3
_APART_FROM = 300_000


class Draft(NamedTuple):
    """A rule without its weight."""

    then: int
    terms: Terms


class Fit(NamedTuple):
    rules: tuple[Draft, ...]
    votes: Votes
    cost: float


class Objective:
    """A weight w costs `ridge` × w² nats, and a price of 1 is `unit` nats."""

    def __init__(self, data: Dataset, vocabulary: Vocabulary, ridge: float, unit: float) -> None:
        self.vocabulary, self.classes = vocabulary, len(data.classes)
        self.ridge, self.unit = ridge, unit
        count = vocabulary.columns.shape[1]
        apart = self.classes > 2 and count * self.classes**1.5 > _APART_FROM
        targets, weights = aligned_zeros(self.classes, count), aligned_zeros(count)
        self.rows = Rows(vocabulary.columns, targets, weights, apart)
        self.rows.weights[: len(data.y)] = data.row_weights
        self.scratch = aligned_zeros(self.classes, BLOCK)
        self._rounding = 1e-6 * float(data.row_weights.sum())
        self._largest = int(data.class_totals.argmax())
        self._term_prices = vocabulary.surcharges + _TERM_PRICE

    def aim_at(self, shares: Floats) -> None:
        """Set how each row is shared among the classes: [classes, rows]."""
        count = shares.shape[1]
        self.rows.targets[:, :count] = shares * self.rows.weights[:count]

    @property
    def tolerance(self) -> float:
        """Changes of cost below this are noise."""
        return 0.02 * self.unit + self._rounding

    def price(self, rules: Sequence[Draft]) -> float:
        used = [term for rule in rules for term in rule.terms]
        terms = sum(self._term_prices.item(term) for term in sorted(set(used)))
        return float(self.unit * (_RULE_PRICE * len(rules) + _CONDITION_PRICE * len(used) + terms))

    def price_of(self, rule: Draft, uses: Mapping[int, int]) -> float:
        """What dropping a rule would save, given how many rules use each term."""
        terms = sum(self._term_prices.item(term) for term in rule.terms if uses[term] == 1)
        return float(self.unit * (_RULE_PRICE + _CONDITION_PRICE * len(rule.terms) + terms))

    def condition_prices(self, rules: Sequence[Draft]) -> NDArray[np.float32]:
        """What one more condition would cost, for each term. A term is paid for only once."""
        prices: NDArray[np.float32] = (self.unit * (self._term_prices + _CONDITION_PRICE)).astype(
            np.float32
        )
        prices[[term for rule in rules for term in rule.terms]] = self.unit * _CONDITION_PRICE
        return prices

    def slots(self, rules: Sequence[Draft]) -> NDArray[np.intp]:
        return self.vocabulary.slots([()] * self.classes + [rule.terms for rule in rules])

    def fit(self, rules: Sequence[Draft], start: Floats, bar: float = math.inf) -> Fit:
        """Fit weights from `start`. A cost that cannot get below `bar` may come back infinite."""
        if len(set(rules)) < len(rules):  # the ridge would gladly split a weight between twins
            merged = dict.fromkeys(rules, 0.0)
            for rule, weight in zip(rules, start[self.classes :], strict=True):
                merged[rule] += weight
            rules, start = list(merged), np.append(start[: self.classes], list(merged.values()))
        size, price = len(start), self.price(rules)
        votes = Votes(
            slots=self.slots(rules),
            then=np.array([*range(self.classes), *(rule.then for rule in rules)], np.intp),
            weights=start.copy(),
            chances=np.empty_like(self.rows.targets),
            covariance=np.empty((size, size)),
        )
        ridge = np.full(size, self.ridge)
        ridge[: self.classes] = _BASE_RIDGE
        if not self.rows.apart:  # only differences between base votes matter, so one stays 0
            ridge[self._largest] = 1e9
        work = np.zeros((2, size))
        loss = newton(self.rows, votes, ridge, bar - price, self.tolerance / 2, self.scratch, work)
        weights = votes.weights[self.classes :]
        if loss == math.inf or not rules or weights.min() >= 0:
            return Fit(tuple(rules), votes, loss + price)
        if self.classes == 2:  # a vote against one class is a vote for the other
            signs = zip(rules, (weights < 0).tolist(), strict=True)
            turned = [Draft(rule.then ^ against, rule.terms) for rule, against in signs]
            weights[:] = abs(weights) + 1e-3
            return self.fit(turned, votes.weights, bar)
        worst = int(weights.argmin())
        kept = [*rules[:worst], *rules[worst + 1 :]]
        return self.fit(kept, np.delete(votes.weights, self.classes + worst), bar)

    def refit(self, fit: Fit) -> Fit:
        """After a change of prices or targets."""
        return self.fit(fit.rules, fit.votes.weights)
