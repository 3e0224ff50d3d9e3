"""The L0 penalty: what each part of a rule base costs.

A price is the log likelihood, in nats, that a rule, condition, term, vote or feature must earn to
be kept, much as in the minimum description length principle. All prices are multiples of one unit,
which `regularization` sets for each table.
"""

from collections import Counter
from collections.abc import Callable, Container, Sequence
from itertools import chain

import numpy as np

from fuzzc.model.reference import Floats
from fuzzc.training.refinement.vocabulary import Conjunction, Vocabulary

# In `Prices.unit`s, as are the terms' own. Each trades accuracy for a shorter model.
_RULE = 1.55
_CONDITION = 1.2
_VOTE = 0.25
_COMMON_CLASS = 1.0
"""For each factor e by which the class of a two-class vote is the commoner."""
_SURCHARGE = 0.15
"""How much dearer each further rule is than the last, once they are too many to take in."""
_READABLE_RULES = 30
_INHERITED_RULE = 12.0
"""For dropping or editing an inherited rule, which someone has already reviewed."""
_VOTE_FLASH = 3 / 7
"""The bytes of a vote over those of a ramp."""


class Prices:
    def __init__(
        self,
        vocabulary: Vocabulary,
        priors: Floats,
        features: Floats,
        inherited: Container[Conjunction],
    ) -> None:
        """`features` is what it costs to read each at all, in conditions."""
        self._words, self._features, self._inherited = vocabulary, features, inherited
        commoner = np.log(priors / priors.min()) * (len(priors) == 2)
        self._votes = _VOTE + _COMMON_CLASS * commoner
        self.unit = 1.0
        """In nats."""
        self.flash_price = 0.0
        """Units more for each ramp that a rule evaluates, and in step for all else that takes room
        on a device."""

    @property
    def votes(self) -> Floats:
        """By class."""
        return np.asarray(self.unit * (self._votes + _VOTE_FLASH * self.flash_price))

    @property
    def features(self) -> Floats:
        return self.unit * (_CONDITION + self.flash_price) * self._features

    @property
    def least_rule(self) -> float:
        return self.unit * (_RULE + _CONDITION + _VOTE + self.flash_price)

    def of(self, rules: Sequence[Conjunction], weights: Floats) -> float:
        """The first rule, which holds the intercepts, is free."""
        paid = [index for index, rule in enumerate(rules) if rule and rule not in self._inherited]
        terms = tuple(sorted(set(chain.from_iterable(rules))))
        units = sum(map(self._of_rule, rules[1:])) + sum(self._words.prices[t] for t in terms)
        units += _SURCHARGE * _rules_past_readable(rules) ** 2 / 2
        features = self.features[sorted(set(self._words.features(terms)))].sum()
        return float(self.unit * units + ((weights[paid] > 0) * self.votes).sum() + features)

    def change(self, rules: Sequence[Conjunction]) -> Callable[[Conjunction, Conjunction], float]:
        """What it would cost, votes aside, to swap an old rule for a new. Either may be ()."""
        uses = Counter(chain.from_iterable(rules))
        reads = Counter(self._words.features(tuple(uses.elements())))
        entries, terms, features = self._words.entries, self._words.prices, self.features.tolist()
        surcharge = _SURCHARGE * _rules_past_readable(rules)

        def change(old: Conjunction, new: Conjunction) -> float:
            price = 0.0
            for rule, other, sign in ((new, old, 1), (old, new, -1)):
                if rule:
                    price += sign * self.unit * (self._of_rule(rule) + surcharge)
                for term in rule:
                    if uses[term] == (sign < 0) and term not in other:  # no other rule shares it
                        price += sign * self.unit * terms[term]
                        feature = entries[term].feature
                        if reads[feature] == any(entries[t].feature == feature for t in old):
                            price += sign * features[feature]
            return price

        return change

    def _of_rule(self, rule: Conjunction) -> float:
        price = -_INHERITED_RULE if rule in self._inherited else _RULE + _CONDITION * len(rule)
        if not self.flash_price:
            return price
        ramps = sum(2 if self._words.slopes[term] is None else 1 for term in rule)
        return price + self.flash_price * ramps


def _rules_past_readable(rules: Sequence[Conjunction]) -> int:
    return max(0, len(rules) - 1 - _READABLE_RULES)
