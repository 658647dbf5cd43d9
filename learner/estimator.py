"""`DecisionGraphClassifier`: `learner.fit` behind scikit-learn's estimator interface."""

from collections import defaultdict
from typing import Any, Self

import narwhals as nw
import numpy as np

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils import Tags
    from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data
except ImportError as error:
    raise ImportError(
        "DecisionGraphClassifier needs scikit-learn 1.6 or later: "
        'run pip install ".[sklearn]" in a clone of robdd-learner.'
    ) from error

from learner.api import Model
from learner.fitting import fit
from learner.table.routing import as_set, reach_sets
from learner.table.weights import read_sample_weight

IMPORTANCE_PAIRS = 4096  # pairs of training rows on which `feature_importances_` is measured


class DecisionGraphClassifier(ClassifierMixin, BaseEstimator):
    """A classifier that learns a small decision graph from raw columns, blanks included.

    The parameters are those of `learner.fit`. The search is deterministic, so there is no
    `random_state`.

    Attributes
    ----------
    model_ : Model
        The learned graph, with its pictures, exports and explanations.
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    feature_importances_ : ndarray of shape (n_features_in_,)
        How far the class probabilities move when one column's value is taken from another
        training row, scaled to sum to 1. All are 0 if the graph tests nothing.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Defined if the training columns all had strings for names.

    Examples
    --------
    >>> X = [[age, town] for age in range(30) for town in ("Bath", "Hull")]
    >>> classifier = DecisionGraphClassifier().fit(X, [town == "Hull" for _, town in X])
    >>> classifier.predict([[41, "Hull"]]), classifier.feature_importances_
    (array([ True]), array([0., 1.]))
    """

    def __init__(
        self,
        *,
        method: Any = "auto",
        form: str = "auto",
        graph_weight: float | None = None,
        max_nodes: int | None = None,
        time_limit: float | None = None,
        exact: bool | None = None,
        class_weight: Any = None,
        categorical: Any = None,
        identifiers: Any = None,
        knowledge: Any = None,
        symmetries: Any = None,
        n_jobs: int | None = None,
        progress: bool = False,
    ) -> None:
        self.method = method
        self.form = form
        self.graph_weight = graph_weight
        self.max_nodes = max_nodes
        self.time_limit = time_limit
        self.exact = exact
        self.class_weight = class_weight
        self.categorical = categorical
        self.identifiers = identifiers
        self.knowledge = knowledge
        self.symmetries = symmetries
        self.n_jobs = n_jobs
        self.progress = progress

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        tags.non_deterministic = self.time_limit is not None
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the graph from a frame, a 2-D array or a list of rows."""
        X = _as_table(X, self)
        validate_data(self, X, y, skip_check_array=True)
        if (y.ndim if hasattr(y, "ndim") else np.asarray(y, dtype=object).ndim) != 1:
            y = column_or_1d(y, warn=True)
        self.model_ = fit(X, y, sample_weight=sample_weight, **self.get_params(deep=False))
        self.classes_ = self.model_.class_array
        self.feature_importances_ = _importances(self.model_, X, sample_weight)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The label of each row."""
        X = self._checked(X)
        return self.model_.predict(X)

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of `classes_` for each row."""
        X = self._checked(X)
        return self.model_.predict_proba(X)

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def apply(self, X: Any) -> np.ndarray:
        """The leaf that each row reaches."""
        X = self._checked(X)
        return self.model_.leaves(X).astype(np.intp)

    def _checked(self, X: Any) -> Any:
        check_is_fitted(self, "model_")
        return validate_data(self, _as_table(X, self), reset=False, skip_check_array=True)


def _as_table(X: Any, estimator: BaseEstimator) -> Any:
    """A frame as it is, and anything else as a checked 2-D array that keeps each cell's type."""
    if nw.dependencies.is_into_dataframe(X):
        return X
    if type(X) is dict:
        raise TypeError("X is a dict. Make it a DataFrame, or pass it to learner.fit.")
    dtype = object if isinstance(X, list | tuple) else None
    if np.ma.isMaskedArray(X):
        X = np.where(np.ma.getmaskarray(X), np.array(None), X.data)
    return check_array(X, dtype=dtype, ensure_all_finite=False, estimator=estimator, input_name="X")


def _importances(model: Model, X: Any, sample_weight: Any) -> np.ndarray:
    """Each column's share of the mean total variation distance that swapping its values causes.

    Unlike the fall in impurity at each node, this credits every input of an XOR, not just the last.
    """
    moved = np.zeros(len(model.columns))
    if not model.tests:
        return moved
    weights = None if sample_weight is None else read_sample_weight(sample_weight, len(X))
    chances = None if weights is None else weights / weights.sum()
    drawn = np.random.default_rng(0).choice(len(X), (2, IMPORTANCE_PAIRS), p=chances)
    rows, positions = np.unique(drawn.ravel(), return_inverse=True)
    part = X[rows] if isinstance(X, np.ndarray) else nw.from_native(X)[rows].to_native()
    outcomes = model.outcomes(part)
    own, donated = (list(map(as_set, outcomes[half].T)) for half in positions.reshape(2, -1))
    before = _leaf_sets(model, own)
    swaps: dict[int, list[int]] = defaultdict(own.copy)
    for number, test in enumerate(model.tests):
        swaps[test.column.index][number] = donated[number]
    probabilities = model.leaf_probabilities
    for column, holds in swaps.items():
        for leaf, reached in _leaf_sets(model, holds).items():
            if newcomers := reached & ~before.get(leaf, 0):
                counts = [(newcomers & rows).bit_count() for rows in before.values()]
                distances = abs(probabilities[list(before)] - probabilities[leaf]).sum(axis=1)
                moved[column] += distances @ counts
    return moved / (moved.sum() or 1)


def _leaf_sets(model: Model, holds: list[int]) -> dict[int, int]:
    reached = reach_sets(model.graph, holds, IMPORTANCE_PAIRS)
    return {~ref: rows for ref, rows in reached if ref < 0}
