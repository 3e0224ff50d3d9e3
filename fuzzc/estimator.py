"""fuzzc as a scikit-learn classifier. Coding, training and prediction are the command line's."""

import secrets
from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, replace
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array, check_random_state, column_or_1d, estimator_html_repr
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fuzzc import api
from fuzzc.api.models import load_classifier_model
from fuzzc.data.frames import block_rows, rows_of
from fuzzc.data.notation import notation_of
from fuzzc.data.options import Columns
from fuzzc.data.roles import columns_of
from fuzzc.data.rows import is_coded, read_rows
from fuzzc.data.table import Header, numbered_names
from fuzzc.data.training import dataset_from_arrays
from fuzzc.errors import FuzzcError
from fuzzc.files import StrPath
from fuzzc.model import reference
from fuzzc.model.dataset import Dataset
from fuzzc.model.types import Label, Model
from fuzzc.training.settings import Coding, Settings

_SHARED_SETTINGS = tuple(
    field.name
    for field in fields(Settings)
    if field.name not in ("seed", "threads", "start", "budget")
)


class FuzzyRuleClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A few readable fuzzy rules, which `fuzzc.compile` turns into verified C or ONNX.

    `X` is an array, or a pandas or Polars frame whose columns may hold categories. Missing values
    need no filling in. Every parameter is described in docs/python.md.

    Parameters
    ----------
    refine, minimize : whether IVTURS is followed by refinement, and by RRC.
    max_rules, max_conditions : the most rules in the model, and conditions in a rule.
    max_rows : the most rows to sample from a long table.
    class_weight : "balanced", or a weight for each label.
    independent_rows : count every row in full, even where neighbours are alike, as in a log.
    random_state : the seed, a `RandomState` to draw it from, or None for a new one at each fit.
    n_jobs : threads; None is one and -1 is every core. It never changes the model.
    columns : a `fuzzc.Columns` that declares kinds, ranges, scales or columns to ignore.
    like : a `Model` or a model file whose feature order, codes and scales are kept.
    start : one whose terms and rules are kept too, but for changes that the rows pay for.
    warm_start, weights_only : start from the last fit; and refit nothing but the weights.
    increasing, decreasing : for a column, a class that a higher reading never makes less (or more)
        likely.
    monotonic_cst : the same for the second of two classes: 1, 0 or -1 for each column, or by name.
    alarm, false_alarms, recall, cost, max_error : where `predict` changes its label, and when
        `predict_status` is unsure. They are met on out-of-fold scores, and leave `predict_proba`.
    labels, width, min_support, confidence, depth, kt, population, evaluations, coding : IVTURS's.

    Attributes
    ----------
    model_ : the rules, as a `fuzzc.Model`.
    classes_ : the labels, in the order of the columns of `predict_proba`.
    n_features_in_, feature_names_in_ : the columns of `X`, with any that the model left out.
    """

    model_: Model
    classes_: NDArray[Any]

    def __init__(
        self,
        *,
        refine: bool = Settings.refine,
        minimize: bool = Settings.minimize,
        max_rules: int | None = Settings.max_rules,
        max_conditions: int = Settings.max_conditions,
        max_rows: int | None = Settings.max_rows,
        class_weight: Literal["balanced"] | Mapping[Label, float] | None = Settings.class_weight,
        independent_rows: bool = Settings.independent_rows,
        random_state: int | np.random.RandomState | None = Settings.seed,
        n_jobs: int | None = None,
        columns: Columns | None = None,
        like: Model | StrPath | None = None,
        start: Model | StrPath | None = None,
        warm_start: bool = False,
        weights_only: bool = False,
        increasing: Mapping[str, Label] | None = None,
        decreasing: Mapping[str, Label] | None = None,
        monotonic_cst: Mapping[str, int] | ArrayLike | None = None,
        alarm: Label | None = None,
        false_alarms: float | None = None,
        recall: float | None = None,
        cost: Mapping[Label, float] | None = None,
        max_error: float | None = None,
        labels: int = Settings.labels,
        width: float = Settings.width,
        min_support: float = Settings.min_support,
        confidence: float = Settings.confidence,
        depth: int = Settings.depth,
        kt: int = Settings.kt,
        population: int = Settings.population,
        evaluations: int = Settings.evaluations,
        coding: Coding = Settings.coding,
    ) -> None:
        self.refine = refine
        self.minimize = minimize
        self.max_rules = max_rules
        self.max_conditions = max_conditions
        self.max_rows = max_rows
        self.class_weight = class_weight
        self.independent_rows = independent_rows
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.columns = columns
        self.like = like
        self.start = start
        self.warm_start = warm_start
        self.weights_only = weights_only
        self.increasing = increasing
        self.decreasing = decreasing
        self.monotonic_cst = monotonic_cst
        self.alarm = alarm
        self.false_alarms = false_alarms
        self.recall = recall
        self.cost = cost
        self.max_error = max_error
        self.labels = labels
        self.width = width
        self.min_support = min_support
        self.confidence = confidence
        self.depth = depth
        self.kt = kt
        self.population = population
        self.evaluations = evaluations
        self.coding = coding

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn rules. Weights say how rows compare, and a row of weight 0 is left out."""
        from fuzzc.training.pipeline import train

        settings = self._settings()
        columns = self.columns or Columns()
        if columns.weight is not None:
            raise FuzzcError("pass row weights to fit as sample_weight, not as a column")
        X = _frame_or_array(X, least_rows=1)
        labels = _checked_labels(y)
        target = columns.target or getattr(y, "name", None)
        like = None if self.like is None else load_classifier_model(self.like, "`like`")
        like = settings.start or like
        data = dataset_from_arrays(X, labels, sample_weight, target, columns, like)
        model = train(data, self._with_monotonic_cst(settings, X, data))
        model = replace(model, notation=notation_of(like))
        validate_data(self, X, skip_check_array=True)  # only now: a failed fit changes nothing
        self.model_ = model
        # scikit-learn's metrics take classes to be sorted; the model has "10" after "9".
        self.classes_ = np.sort(_label_array(model, labels.dtype))
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's label."""
        check_is_fitted(self)
        labels = _label_array(self.model_, self.classes_.dtype)
        return self._in_blocks(X, lambda x: labels.take(reference.predict(self.model_, x)))

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """[rows, classes]."""
        order = self._class_order()
        return self._in_blocks(X, lambda x: reference.predict_proba(self.model_, x)[:, order])

    def predict_scores(self, X: Any) -> NDArray[np.float64]:
        """The sum of each class's votes: [rows, classes, (lower, upper)]."""
        order = self._class_order()
        return self._in_blocks(X, lambda x: reference.scores(self.model_, x)[:, order])

    def predict_status(self, X: Any) -> NDArray[np.int32]:
        """Each row's `fuzzc.Status` flags: 0 where there is no reason for distrust."""
        return self._in_blocks(X, lambda x: reference.status(self.model_, x))

    def predict_margin(self, X: Any) -> NDArray[np.float64]:
        """How far the middle of each row's best score lies above that of the next."""
        return self._in_blocks(X, lambda x: reference.predict_margin(self.model_, x))

    def save(self, path: StrPath, *, force: bool = False) -> None:
        """Write the model file that `fuzzc.load` and the command line read."""
        check_is_fitted(self)
        api.save(self.model_, path, force=force)

    def _repr_html_(self) -> str:
        """What a notebook shows: once fitted, the rules."""
        from fuzzc.report.html import rule_table

        fitted = self.__sklearn_is_fitted__()
        return rule_table(self.model_) if fitted else str(estimator_html_repr(self))

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_()}

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _settings(self) -> Settings:
        from joblib import effective_n_jobs

        shared = {name: getattr(self, name) for name in _SHARED_SETTINGS}
        threads = 1 if self.n_jobs is None else effective_n_jobs(self.n_jobs)
        old = self.model_ if self.warm_start and self.__sklearn_is_fitted__() else self.start
        start = None if old is None else load_classifier_model(old, "`start`")
        return Settings(**shared, seed=_seed(self.random_state), threads=threads, start=start)

    def _with_monotonic_cst(self, settings: Settings, X: Any, data: Dataset) -> Settings:
        signs: Any = self.monotonic_cst
        if signs is None:
            return settings
        if len(data.classes) != 2:
            raise FuzzcError("monotonic_cst is for two classes; pass increasing or decreasing")
        if not isinstance(signs, Mapping):
            if np.shape(signs) != X.shape[1:]:
                raise FuzzcError(f"monotonic_cst needs a value for each of {X.shape[1]} columns")
            names = X.columns if _has_names(X) else numbered_names(X.shape[1])
            signs = dict(zip(names, signs, strict=True))
        if any(sign not in (-1, 0, 1) for sign in signs.values()):
            raise FuzzcError("monotonic_cst may hold only 1, 0 and -1")
        up, down = ({n: max(data.classes) for n in signs if signs[n] == s} for s in (1, -1))
        return replace(
            settings,
            increasing={**(settings.increasing or {}), **up},
            decreasing={**(settings.decreasing or {}), **down},
        )

    def _class_order(self) -> list[int]:
        check_is_fitted(self)
        return [self.model_.classes.index(label) for label in self.classes_.tolist()]

    def _in_blocks(self, X: Any, compute: Callable[[NDArray[Any]], NDArray[Any]]) -> NDArray[Any]:
        """Rows are coded a block at a time, so that no copy of a large table is ever made."""
        check_is_fitted(self)
        X = _frame_or_array(X, least_rows=0)
        result = None
        for start, x in self._coded_blocks(X):
            part = compute(x)
            if result is None:
                result = np.empty((len(X), *part.shape[1:]), part.dtype)
            result[start : start + len(part)] = part
        assert result is not None
        return result

    def _coded_blocks(self, X: Any) -> Iterator[tuple[int, NDArray[Any]]]:
        model = self.model_
        kept = self.feature_places(X)
        size = block_rows(X.shape[1] + len(model.classes))
        for start in range(0, max(len(X), 1), size):
            block = X if len(X) <= size else rows_of(X, start, start + size)
            if kept is not None:
                block = _as_array(block)[:, kept]
            try:
                yield start, block if is_coded(model, block) else read_rows(model, block)
            except FuzzcError as error:
                place = f" (counting from row {start + 1:,})" if start else ""
                raise FuzzcError(f"{error}{place}") from None

    def feature_places(self, X: Any) -> slice | list[int] | None:
        """Where the model's features are among the columns of `X`; None if they go by name."""
        named, width = hasattr(self, "feature_names_in_"), X.shape[1]
        # A saved model does not say whether x0 and x1 were a frame's names or an array's.
        if _has_names(X) and (
            named or not set(numbered_names(self.n_features_in_)).isdisjoint(X.columns)
        ):
            return None
        if width != self.n_features_in_:
            raise FuzzcError(
                f"X has {width} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        names = tuple(self.feature_names_in_) if named else numbered_names(width)
        found = columns_of(self.model_.features, Header("X", names, named=named))
        places: dict[str | None, int] = {name: index for index, name in enumerate(names)}
        kept = [places.get(name, 0) for name in found]  # no rule reads a feature without a column
        return slice(None) if kept == list(range(width)) else kept


def load(model: api.ModelLike) -> FuzzyRuleClassifier:
    """A fitted classifier from a model file or a `Model`, with the settings that it records."""
    model = load_classifier_model(model, "fuzzc.load, which gives an estimator,")
    classifier = FuzzyRuleClassifier()
    if model.provenance is not None:
        recorded = {k: v for k, v in model.provenance.options if k in _SHARED_SETTINGS}
        recorded.pop("weights_only", None)  # it needs a model to start from
        if recorded.get("class_weight") != "balanced":
            recorded.pop("class_weight", None)  # weights by class are recorded as text alone
        classifier.set_params(**recorded, random_state=model.provenance.seed or 0)
    for key in ("increasing", "decreasing"):
        codes = {feature.name: getattr(feature, key) for feature in model.features}
        asked = {name: model.classes[code] for name, code in codes.items() if code is not None}
        classifier.set_params(**{key: asked or None})
    if model.decision is not None and model.decision.tuning is not None:
        classifier.set_params(**model.decision.tuning.goal.as_keywords())
    classifier.model_ = model
    classifier.classes_ = np.sort(_label_array(model, np.dtype(object)))
    classifier.n_features_in_ = len(model.features)
    names = tuple(feature.name for feature in model.features)
    if names != numbered_names(len(names)):
        classifier.feature_names_in_ = np.array(names, object)
    return classifier


def _seed(random_state: Any) -> int:
    """None does not draw from NumPy's global generator, which would change it."""
    if random_state is None:
        return secrets.randbits(32)
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))


def _frame_or_array(X: Any, least_rows: int) -> Any:
    if (hasattr(X, "iloc") and X.ndim == 2) or hasattr(X, "iter_slices"):
        return X
    return check_array(X, dtype=None, ensure_all_finite=False, ensure_min_samples=least_rows)


def _has_names(X: Any) -> bool:
    return hasattr(X, "columns") and all(isinstance(name, str) for name in X.columns)


def _as_array(block: Any) -> NDArray[Any]:
    """A frame's cells without its names, so that its columns are matched by position."""
    if not hasattr(block, "iloc"):
        return np.asarray(block)
    array: NDArray[Any] = block.to_numpy()
    return array if array.dtype != object else block.astype(object).to_numpy(na_value=None)


def _checked_labels(y: ArrayLike) -> NDArray[Any]:
    labels: NDArray[Any] = column_or_1d(y, warn=True)
    if labels.dtype.kind == "f":  # the coder names the faults of labels of other types
        with np.errstate(invalid="ignore"):
            check_classification_targets(labels)
    return labels


def _label_array(model: Model, like: np.dtype[Any]) -> NDArray[Any]:
    """The model's classes in the type of the labels that `fit` was given, where they fit it."""
    labels = np.array(model.classes)
    if labels.dtype.kind == "U":
        return labels if like.kind == "U" else np.array(model.classes, object)
    narrowed = labels if like.kind not in "fiub" else labels.astype(like)
    return narrowed if np.array_equal(narrowed, labels) else labels
