"""Shrink a finished model until its code fits a budget of bytes.

This is a Lagrangian relaxation. Every ramp, vote and feature gets a further price for the flash
that it takes, and that price rises until the pruned model fits. Sizes move in steps, so the model
may then be well under its budget, and the room that is left is filled greedily.
"""

from fuzzc.training.refinement.objective import Fit
from fuzzc.training.refinement.regression import RuleRegression
from fuzzc.training.refinement.regularization import LIMITED_RIDGE
from fuzzc.training.refinement.rounding import with_rounded_breakpoints
from fuzzc.training.settings import Budget

_FIRST_PRICE = 0.4
_LEAST_RISE, _MOST_RISE = 1.2, 2.5
"""Factors from one price to the next. Smaller ones overshoot less, and take more fits."""
_MOST_REFILLS = 6


def within_budget(regression: RuleRegression, budget: Budget) -> Fit:
    """The best fit found that is within the budget, or else the smallest."""
    objective, search, fit = regression.objective, regression.search, regression.fit
    prices = objective.prices

    def size_ratio(fit: Fit) -> float:
        return budget.size(regression.model(fit)) / budget.limit

    def rounded(fit: Fit) -> Fit:
        return with_rounded_breakpoints(objective, fit)

    if regression.settings.weights_only or size_ratio(fit) <= 1:
        return fit
    objective.loss.ridge *= LIMITED_RIDGE
    too_large, low_price, price = fit, 0.0, _FIRST_PRICE
    while (ratio := size_ratio(fit)) > 1 and price < objective.loss.effective_rows / prices.unit:
        too_large, low_price = fit, prices.flash_price
        prices.flash_price = price = price * min(max(ratio**2, _LEAST_RISE), _MOST_RISE)
        fit = rounded(search.simplify(objective.refit(fit)))

    # Rules that need each other go together, so the last rise may have dropped far too many.
    prices.flash_price = low_price
    for limit in reversed(range(len(fit.rules), too_large.rule_count)):
        too_large = rounded(search.shrink(objective.refit(too_large), limit))
        if size_ratio(too_large) <= 1:
            fit = min(fit, too_large, key=lambda each: each.loss)
            break

    # The room that is left goes to better rules, and then to one more at a time.
    for more in (0, *[1] * _MOST_REFILLS):
        prices.flash_price = low_price if more else price
        limit = min(fit.rule_count + more, regression.limit)
        trial = rounded(search.grow(objective.refit(fit), regression.seed_rules, limit))
        if trial.loss < fit.loss and size_ratio(trial) <= 1:
            fit = trial
        elif more:
            break
    return fit
