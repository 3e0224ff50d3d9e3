"""The learners that fuzzc is set beside, each with one choice of settings for every table.

EBM takes categories as they are, and the others take them one-hot coded. A fit is made on one
thread and kept in the cache with its processor time, since it does not depend on fuzzc.
"""

import time
import warnings
from collections.abc import Callable
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from benchmarks.cache import data_hash, kept
from benchmarks.tables import one_hot
from fuzzc.model.dataset import Dataset


class Fit(NamedTuple):
    estimator: Any
    classes: NDArray[np.intp]
    """The table's class for each of the estimator's: the training rows may lack a rare one."""
    seconds: float


class Peer(NamedTuple):
    make: Callable[[Dataset], Any]
    size: Callable[[Any], float] = lambda estimator: np.nan
    """Its rules or leaves."""
    package: str = "scikit-learn"
    inputs: Callable[[Dataset], NDArray[Any]] = one_hot

    def fit(self, rows: Dataset) -> Fit:
        (classes, y), x = np.unique(rows.y, return_inverse=True), self.inputs(rows)
        with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
            estimator, start = self.make(rows), time.process_time()
            estimator.fit(x, y)
            return Fit(estimator, classes, time.process_time() - start)

    def fitted(self, rows: Dataset) -> Fit:
        """`fit`, by way of the cache."""
        key = repr(self.make(rows)), version(self.package), data_hash(rows)
        return kept(key, lambda: self.fit(rows))

    def labels(self, fit: Fit, test: Dataset) -> NDArray[np.intp]:
        return fit.classes[np.asarray(fit.estimator.predict(self.inputs(test)), dtype=int)]

    def probabilities(self, fit: Fit, test: Dataset) -> NDArray[np.float64]:
        probabilities = np.zeros((len(test.y), len(test.classes)))
        with warnings.catch_warnings(action="ignore"):
            probabilities[:, fit.classes] = fit.estimator.predict_proba(self.inputs(test))
        return probabilities


def ex_fuzzy(rows: Dataset) -> Any:
    from ex_fuzzy import FuzzyRulesClassifier

    return FuzzyRulesClassifier(random_state=0)


def figs(rows: Dataset) -> Any:
    from imodels import FIGSClassifier

    return FIGSClassifier(max_rules=12)


def ebm(rows: Dataset) -> Any:
    """An explainable boosting machine, at its defaults."""
    from interpret.glassbox import ExplainableBoostingClassifier

    kinds = ["nominal" if feature.categories else "continuous" for feature in rows.features]
    return ExplainableBoostingClassifier(feature_types=kinds, n_jobs=1, random_state=0)


def tree(rows: Dataset) -> Any:
    sizes = {"max_leaf_nodes": [4, 8, 16, 32, 64]}
    return GridSearchCV(DecisionTreeClassifier(random_state=0), sizes, cv=3)


def forest(trees: int) -> Peer:
    return Peer(
        lambda rows: RandomForestClassifier(trees, random_state=0),
        lambda estimator: sum(each.get_n_leaves() for each in estimator.estimators_),
    )


def network(units: int = 16) -> MLPClassifier:
    return MLPClassifier((units,), solver="lbfgs", alpha=1, max_iter=100, random_state=0)


PEERS = {
    "ex-fuzzy": Peer(ex_fuzzy, lambda estimator: estimator.n_rules_, "ex-fuzzy"),
    "FIGS": Peer(figs, lambda estimator: estimator.complexity_, "imodels"),
    "tree": Peer(tree, lambda estimator: estimator.best_estimator_.get_n_leaves()),
    "forest of 10": forest(10),
    "forest of 100": forest(100),
    "logistic": Peer(lambda rows: make_pipeline(StandardScaler(), LogisticRegression())),
    "network": Peer(lambda rows: make_pipeline(StandardScaler(), network())),
    "EBM": Peer(ebm, package="interpret-core", inputs=lambda rows: rows.x.astype(float)),
}
