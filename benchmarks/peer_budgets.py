"""The size of each peer that does best within a budget of flash on a Cortex-M0+.

The sizes are ranked by a 3-fold search on the training rows, and the first whose program fits is
taken. Where none fits, the peer gives the majority class.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from benchmarks.cache import kept
from benchmarks.peer_programs import in_emlearn, logistic_in_int16, network_in_int8, peers_key
from benchmarks.peers import network
from benchmarks.programs import M0, Program, evenly, toolchain
from benchmarks.tables import one_hot
from fuzzc.model.dataset import Dataset

BUDGETS = (512, 1024, 2048, 4096)
SIZED_PEERS = ("tree", "forest", "logistic, int16", "network, int8")
_SEARCHED_ROWS = 3000
_LEAST_SPLIT_BYTES = 4  # a comparison and a branch; it only spares builds that could not fit


class Size(NamedTuple):
    """One size of a peer, and the least bytes that it could take."""

    estimator: Any
    least_bytes: int
    printed: Callable[[Any, NDArray], list[Program]]


def tree_forms(fitted: Any, rows: NDArray) -> list[Program]:
    """Inline and as tables; either may be the one that fits."""
    methods = ["inline", "loadable"] if rows.shape[1] < 128 else ["inline"]
    return [in_emlearn(fitted, fitted.classes_, method, rows.astype("i2")) for method in methods]


def logistic_forms(fitted: Any, rows: NDArray) -> list[Program]:
    chooser, model = fitted
    return [logistic_in_int16(model, model.classes_, rows, chooser.get_support(indices=True))]


def network_forms(fitted: Any, rows: NDArray) -> list[Program]:
    return [network_in_int8(fitted, fitted.classes_, rows)]


def sizes(peer: str, features: int, classes: int) -> Iterator[Size]:
    outputs = classes if classes > 2 else 1
    if peer == "tree":
        for leaves in (4, 8, 16, 24, 40, 64, 100, 150, 220, 320, 440):
            tree = DecisionTreeClassifier(max_leaf_nodes=leaves, random_state=0)
            yield Size(tree, 0, tree_forms)
    elif peer == "forest":
        shapes = [(3, 4), (3, 8), (3, 24), (3, 64), (5, 4), (5, 12), (5, 32), (5, 80)]
        for trees, leaves in [*shapes, (9, 8), (9, 20), (9, 44), (15, 12), (15, 24), (25, 14)]:
            forest = RandomForestClassifier(trees, max_leaf_nodes=leaves, random_state=0)
            yield Size(forest, 0, tree_forms)
    elif peer == "logistic, int16":
        most = {min(features, (budget - 100) // (2 * outputs + 1) - 1) for budget in BUDGETS}
        for count in sorted(filter(lambda count: count > 0, most)):
            chooser = SelectFromModel(LogisticRegression(), threshold=-np.inf, max_features=count)
            model = make_pipeline(chooser, LogisticRegression(max_iter=300))
            yield Size(model, 2 * outputs * count, logistic_forms)
    else:
        most = {(budget - 170 - 2 * outputs) // (features + outputs + 2) for budget in BUDGETS}
        for units in sorted({min(count, 64) for count in {*most, 4} if count > 0}):
            yield Size(network(units), units * (features + outputs), network_forms)


def _search(peer: str, training: Dataset, test: Dataset) -> Iterator[float]:
    scaler = StandardScaler().fit(one_hot(training))
    x, rows = (scaler.transform(one_hot(data)) for data in (training, test))
    if peer in ("tree", "forest"):
        x, rows = (np.rint(each * 1000).clip(-32767, 32767) for each in (x, rows))
    some, folds = evenly(len(x), _SEARCHED_ROWS), KFold(3, shuffle=True, random_state=0)
    options = list(sizes(peer, x.shape[1], len(training.classes)))
    score = partial(cross_val_score, X=x[some], y=training.y[some], cv=folds)
    ranked = np.argsort([-score(size.estimator).mean() for size in options], kind="stable")

    @cache
    def built(index: int) -> tuple[int, list[Program]]:
        fitted = clone(options[index].estimator).fit(x, training.y)
        trees = getattr(fitted, "estimators_", [fitted] * hasattr(fitted, "tree_"))
        splits = sum(tree.get_n_leaves() - 1 for tree in trees)
        least = options[index].least_bytes + _LEAST_SPLIT_BYTES * splits
        return least, options[index].printed(fitted, rows)

    @cache
    def cost(program: Program) -> Any:
        return program.for_size().cost(M0, len(rows))

    for budget in BUDGETS:
        hopeful = (form for i in ranked if built(i)[0] <= budget for form in built(i)[1])
        best = next((form for form in hopeful if cost(form).flash <= budget), None)
        labels = training.class_totals.argmax() if best is None else cost(best).returned
        yield 100 * float(np.mean(labels == test.y))


def peer_accuracies(peer: str, training: Dataset, test: Dataset) -> list[float]:
    """The accuracy of the peer's code on the test rows, within each of `BUDGETS`."""
    key = peer, peers_key(training, test), toolchain(M0)
    with threadpool_limits(1):
        return kept(key, lambda: list(_search(peer, training, test)))
