"""The accuracy of IVTURS's five ways of coding exponents as genes, as its paper compares them.

The aligned Friedman test asks whether any coding differs over the tables, and Holm's procedure
compares each with the best.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from benchmarks.cache import trained
from benchmarks.tables import FOLDS, Table, arguments, print_table, suite
from fuzzc.model import reference
from fuzzc.training.settings import CODINGS, Coding, Settings


def accuracy(table: Table, coding: Coding) -> float:
    settings = Settings(refine=False, minimize=False, coding=coding)
    splits = map(table.split, range(FOLDS))
    right = [np.mean(reference.predict(trained(a, settings), b.x) == b.y) for a, b in splits]
    return 100 * float(np.mean(right))


def aligned_friedman(results: NDArray[np.float64]) -> tuple[NDArray[np.float64], float]:
    """Each method's mean aligned rank (low is good), and the p-value that all are alike."""
    n, k = results.shape
    aligned = results - results.mean(axis=1, keepdims=True)
    ranks = stats.rankdata(-aligned.round(9)).reshape(n, k)
    between = (ranks.sum(axis=0) ** 2).sum() - k * n**2 / 4 * (k * n + 1) ** 2
    within = k * n * (k * n + 1) * (2 * k * n + 1) / 6 - (ranks.sum(axis=1) ** 2).sum() / k
    return ranks.mean(axis=0), float(stats.chi2.sf((k - 1) * between / within, k - 1))


def holm(ranks: NDArray[np.float64], tables: int) -> NDArray[np.float64]:
    """Adjusted p-values against the best-ranked method, whose own is NaN."""
    k = len(ranks)
    raw = 2 * stats.norm.sf((ranks - ranks.min()) / np.sqrt(k * (k * tables + 1) / 6))
    order = np.argsort(-ranks)[:-1]
    adjusted = np.full(k, np.nan)
    adjusted[order] = np.maximum.accumulate(raw[order] * np.arange(k - 1, 0, -1)).clip(0, 1)
    return adjusted


def main() -> None:
    tables = list(suite(arguments(__doc__).parse_args()))
    results = np.array([[accuracy(table, coding) for coding in CODINGS] for table in tables])
    print_table(["Table", *CODINGS], ([t.name, *r] for t, r in zip(tables, results, strict=True)))
    ranks, p_value = aligned_friedman(results)
    rows = zip(CODINGS, results.mean(axis=0), ranks, holm(ranks, len(tables)), strict=True)
    print_table(["Coding", "Mean accuracy", "Aligned rank", "Holm's p against the best"], rows)
    print(f"Aligned Friedman test: p = {p_value:.3g}")


if __name__ == "__main__":
    main()
