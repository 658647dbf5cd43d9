"""`learner.fit` behind scikit-learn's estimator interface."""

from typing import Any, ClassVar, Self

import narwhals as nw
import numpy as np

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.utils import Tags
    from sklearn.utils.validation import check_array, check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "The estimators need scikit-learn 1.6 or later: "
        'run pip install ".[sklearn]" in a clone of robdd-learner.'
    ) from error

from learner.evaluation.importances import importances
from learner.fitting import fit
from learner.table.cells import read_cells
from learner.table.frames import read_frame
from learner.table.targets import label_column, read_labels, split_outputs


class _DecisionGraph(BaseEstimator):
    _task: ClassVar[str]
    time_limit: float | None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        tags.input_tags.sparse = True
        tags.target_tags.multi_output = True
        tags.non_deterministic = self.time_limit is not None
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn the model from a frame, a 2-D array or a list of rows.

        `groups` has a value for each row, and replaces the parameter that names a column of them.
        """
        X = _as_table(X, self)
        validate_data(self, X, y, skip_check_array=True)
        if hasattr(y, "__array__") and not hasattr(y, "shape"):
            y = np.asarray(y)
        settings = self.get_params(deep=False)
        if groups is not None:
            settings["groups"] = groups
        self.model_ = fit(X, y, sample_weight=sample_weight, task=self._task, **settings)
        self.n_outputs_ = len(self.model_.targets)
        self.feature_importances_ = importances(self.model_, X, sample_weight)
        self._read_target(y)
        return self

    def _read_target(self, y: Any) -> None:
        """Keep what scikit-learn wants to know of `y` and the model does not say."""

    def predict(self, X: Any) -> np.ndarray:
        """The prediction for each row, with a column for each output if there are several."""
        X = self._checked(X)
        return self.model_.predict(X)

    def apply(self, X: Any) -> np.ndarray:
        """The leaf that each row reaches, with a column for each output if there are several.

        A card with points for each class has no leaves, and gives the likeliest class's number.
        """
        X = self._checked(X)
        found = [
            model.leaves(X) if model.target.has_leaves else model.predict_proba(X).argmax(axis=1)
            for model in map(self.model_.output, range(self.n_outputs_))
        ]
        return (np.column_stack(found) if self.n_outputs_ > 1 else found[0]).astype(np.intp)

    def _checked(self, X: Any) -> Any:
        """The table with the model's own column names, since scikit-learn goes by position."""
        check_is_fitted(self, "model_")
        X = validate_data(self, _as_table(X, self), reset=False, skip_check_array=True)
        frame = read_frame(X)
        if frame.keys in (None, [column.key for column in self.model_.columns]):
            return X
        return {column.key: frame.source(column.index) for column in self.model_.columns}


class DecisionGraphClassifier(ClassifierMixin, _DecisionGraph):
    """A classifier that learns a small graph, rules or a card from raw columns, blanks included.

    The parameters are those of `learner.fit`. The search is deterministic, so there is no
    `random_state`.

    Attributes
    ----------
    model_ : Model
        The learned model, with its pictures, exports and explanations.
    classes_ : ndarray of shape (n_classes,), or a list of them for several outputs
        The sorted labels. One whose rows have no weight is among them, with probability 0.
    feature_importances_ : ndarray of shape (n_features_in_,)
        How far the class probabilities move when one column's value is taken from another
        training row, scaled to sum to 1. All are 0 if the model tests nothing.
    n_features_in_, n_outputs_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Defined if the training columns all had strings for names.

    Examples
    --------
    >>> X = [[age, town] for age in range(30) for town in ("Bath", "Hull")]
    >>> classifier = DecisionGraphClassifier().fit(X, [town == "Hull" for _, town in X])
    >>> classifier.predict([[41, "Hull"]]), classifier.feature_importances_
    (array([ True]), array([0., 1.]))
    """

    _task = "classes"

    def __init__(
        self,
        *,
        form: str = "auto",
        method: Any = "auto",
        event: Any = None,
        cutoff: float | None = None,
        monotone: Any = None,
        min_rows: int | None = None,
        interactions: bool = True,
        exact: bool | None = None,
        graph_weight: float | None = None,
        max_nodes: int | None = None,
        time_limit: float | None = None,
        class_weight: Any = None,
        groups: Any = None,
        special: Any = None,
        categorical: Any = None,
        identifiers: Any = None,
        knowledge: Any = None,
        symmetries: Any = None,
        n_jobs: int | None = None,
        progress: bool = False,
    ) -> None:
        self.form = form
        self.method = method
        self.event = event
        self.cutoff = cutoff
        self.monotone = monotone
        self.min_rows = min_rows
        self.interactions = interactions
        self.exact = exact
        self.graph_weight = graph_weight
        self.max_nodes = max_nodes
        self.time_limit = time_limit
        self.class_weight = class_weight
        self.groups = groups
        self.special = special
        self.categorical = categorical
        self.identifiers = identifiers
        self.knowledge = knowledge
        self.symmetries = symmetries
        self.n_jobs = n_jobs
        self.progress = progress

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _read_target(self, y: Any) -> None:
        """scikit-learn wants every label of `y`, sorted, even if it is ordered or has no weight."""
        self._classes = []
        for column in (split_outputs(y) or {"": y}).values():
            labels = label_column(column, len(column))
            if (blanks := read_cells(labels).blanks()) is not None:
                labels = labels[~blanks]  # a masked row, or one of weight 0, needs no label
            self._classes.append(read_labels(labels)[0])
        self.classes_ = self._classes if self.n_outputs_ > 1 else self._classes[0]

    def predict_proba(self, X: Any) -> Any:
        """The probability of each of `classes_` for each row; a list for several outputs."""
        X = self._checked(X)
        found = []
        for at, classes in enumerate(self._classes):
            model = self.model_.output(at)
            known, own = model.predict_proba(X), np.asarray(model.target.class_array).tolist()
            position = {label: place for place, label in enumerate(classes.tolist())}
            found.append(np.zeros((len(known), len(classes))))
            found[-1][:, [position[label] for label in own]] = known
        return found if self.n_outputs_ > 1 else found[0]

    def predict_log_proba(self, X: Any) -> Any:
        """The logarithm of `predict_proba`."""
        found = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return list(map(np.log, found)) if self.n_outputs_ > 1 else np.log(found)


class DecisionGraphRegressor(RegressorMixin, _DecisionGraph):
    """A regressor that learns a card of amounts from raw columns, blanks included.

    The parameters are those of `learner.fit`, and the attributes those of
    `DecisionGraphClassifier` without `classes_`.

    Examples
    --------
    >>> X = [[rooms, town] for rooms in range(30) for town in ("Bath", "Hull")]
    >>> prices = [300 if town == "Bath" else 100 for _, town in X]
    >>> DecisionGraphRegressor().fit(X, prices).predict([[4, "Bath"]]).round(-1)
    array([300.])
    """

    _task = "amount"

    def __init__(
        self,
        *,
        form: str = "auto",
        monotone: Any = None,
        min_rows: int | None = None,
        interactions: bool = True,
        graph_weight: float | None = None,
        max_nodes: int | None = None,
        time_limit: float | None = None,
        exposure: Any = None,
        groups: Any = None,
        special: Any = None,
        categorical: Any = None,
        identifiers: Any = None,
        n_jobs: int | None = None,
        progress: bool = False,
    ) -> None:
        self.form = form
        self.monotone = monotone
        self.min_rows = min_rows
        self.interactions = interactions
        self.graph_weight = graph_weight
        self.max_nodes = max_nodes
        self.time_limit = time_limit
        self.exposure = exposure
        self.groups = groups
        self.special = special
        self.categorical = categorical
        self.identifiers = identifiers
        self.n_jobs = n_jobs
        self.progress = progress

    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """(rows, 2): the ends of an interval that should hold this share of the true amounts."""
        X = self._checked(X)
        return self.model_.predict_interval(X, coverage)


def _as_table(X: Any, estimator: BaseEstimator) -> Any:
    """A frame as it is, and anything else as a checked 2-D array that keeps each cell's type."""
    if nw.dependencies.is_into_dataframe(X):
        return X
    if type(X) is dict:
        raise TypeError("X is a dict. Make it a DataFrame, or pass it to learner.fit.")
    dtype = object if isinstance(X, list | tuple) else None
    if np.ma.isMaskedArray(X):
        X = np.where(np.ma.getmaskarray(X), np.array(None), X.data)
    # Sparse formats without an array of their values are converted, so that they can be checked.
    options = {"accept_sparse": ["csc", "csr"], "ensure_all_finite": False, "input_name": "X"}
    return check_array(X, dtype=dtype, estimator=estimator, **options)
