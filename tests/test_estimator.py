import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import VotingClassifier
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

import learner
from learner import DecisionGraphClassifier, DecisionGraphRegressor


@pytest.fixture(scope="module")
def raw():
    """Text, categories, dates and blanks, with a label that depends on two columns."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": random.integers(18, 80, 240).astype(float),
            "town": random.choice(["Bath", "Hull", "York", None], 240),
            "plan": pd.Categorical(random.choice(["a", "b"], 240)),
            "joined": pd.to_datetime("2020-01-01") + pd.to_timedelta(np.arange(240) % 9, "D"),
        }
    )
    frame.loc[::11, "age"] = np.nan
    return frame, np.where((frame.age > 50) | (frame.town == "Hull"), "yes", "no")


@parametrize_with_checks([DecisionGraphClassifier(), DecisionGraphRegressor()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", [DecisionGraphClassifier, DecisionGraphRegressor])
def test_is_strict_about_column_names(kind):
    check_dataframe_column_names_consistency(kind.__name__, kind())


def test_learns_what_fit_learns(raw):
    classifier = DecisionGraphClassifier(max_nodes=1).fit(*raw)
    model = learner.fit(*raw, max_nodes=1)
    assert str(classifier.model_) == str(model)
    for copy in classifier, pickle.loads(pickle.dumps(classifier)), clone(classifier).fit(*raw):
        assert np.array_equal(copy.predict_proba(raw[0]), model.predict_proba(raw[0]))
    assert np.array_equal(classifier.apply(raw[0]), model.leaves(raw[0]))


def test_raw_frames_in_model_selection(raw):
    keep = make_column_transformer(("drop", ["plan"]), remainder="passthrough")
    pipeline = make_pipeline(keep.set_output(transform="pandas"), DecisionGraphClassifier())
    assert cross_val_score(pipeline, *raw, cv=3).mean() > 0.95
    grid = {"max_nodes": [1, None]}
    search = GridSearchCV(DecisionGraphClassifier(), grid, cv=3, scoring="roc_auc").fit(*raw)
    assert search.best_params_ == {"max_nodes": None}


@pytest.mark.parametrize(
    "make", [pl.DataFrame, pa.table, lambda d: list(zip(*d.values(), strict=True))]
)
def test_other_tables_keep_their_types(make):
    columns = {"size": list(range(0, 600, 10)), "town": ["Bath", "Hull", None] * 20}
    y = [size > 290 for size in columns["size"]]
    classifier = DecisionGraphClassifier().fit(make(columns), y)
    assert classifier.model_.n_nodes == 1
    assert classifier.predict(make(columns)).tolist() == y
    assert classifier.feature_importances_.tolist() == [1, 0]


def test_frames_with_numbered_columns_and_a_shuffled_index():
    frame = pd.DataFrame({0: ["a", "b"] * 20, 1: 0}, index=np.arange(40)[::-1] * 3)
    classifier = DecisionGraphClassifier().fit(frame, frame[0] == "a")
    assert classifier.feature_importances_.tolist() == [1, 0]
    assert classifier.predict([["b", 0]]).tolist() == [False]


def test_has_the_keywords_of_fit():
    keywords = dict(learner.fit.__kwdefaults__)
    del keywords["sample_weight"], keywords["feature_names"], keywords["task"]
    assert DecisionGraphRegressor().get_params().items() <= keywords.items()
    del keywords["exposure"]
    assert DecisionGraphClassifier().get_params() == keywords


def test_a_card_obeys_its_keywords_and_is_never_ordered():
    random = np.random.default_rng(0)
    X = random.normal(size=(800, 3))
    y = np.where(X[:, 0] + X[:, 1] / 2 + random.logistic(size=800) > 1, "bad", "good")
    options = {"form": "card", "event": "bad", "cutoff": 0.2, "monotone": {0: 1}, "min_rows": 20}
    classifier = DecisionGraphClassifier(**options).fit(X, y)
    risks = classifier.predict_proba(X)[:, 0]
    assert np.array_equal(classifier.predict(X) == "bad", risks >= 0.2)
    assert len(set(zip(classifier.apply(X), risks, strict=True))) == len(set(risks))
    assert classifier.feature_importances_.argsort().tolist() == [2, 1, 0]
    assert classifier.model_.form == "card" and "_ordered" not in vars(classifier.model_)


def test_the_estimator_decides_the_task():
    X = np.array([[0, 0], [0, 1], [1, 0], [1, 1]] * 50)
    regressor = DecisionGraphRegressor().fit(X, 3 * X[:, 0] + X[:, 1])
    assert regressor.predict(X[:4]) == pytest.approx([0, 1, 3, 4], abs=0.1)
    assert regressor.feature_importances_ == pytest.approx([0.75, 0.25], abs=0.03)
    assert regressor.predict_interval(X).shape == (200, 2)
    codes = np.arange(40) ** 2
    assert len(DecisionGraphClassifier(max_nodes=1).fit(X[:40], codes).classes_) == 40


def test_several_outputs():
    X = np.array([[0, 0, 7], [0, 1, 7], [1, 0, 7], [1, 1, 7]] * 20)
    y = pd.DataFrame({"first": X[:, 0], "second": 5 * X[:, 1]})
    classifier = DecisionGraphClassifier().fit(X, y)
    assert [classes.tolist() for classes in classifier.classes_] == [[0, 1], [0, 5]]
    assert np.array_equal(classifier.predict(X), y) and classifier.apply(X).shape == (80, 2)
    assert [logs.shape for logs in classifier.predict_log_proba(X)] == [(80, 2)] * 2
    assert classifier.feature_importances_.tolist() == [0.5, 0.5, 0]


def test_a_masked_cell_is_a_blank():
    X = np.ma.masked_array(np.zeros((40, 1)), np.arange(40) % 2)
    assert DecisionGraphClassifier().fit(X, np.arange(40) % 2).score(X, np.arange(40) % 2) == 1


def test_importances_credit_both_inputs_of_an_xor():
    X = np.random.default_rng(0).integers(0, 2, (400, 4))
    importances = DecisionGraphClassifier().fit(X, X[:, 0] ^ X[:, 2]).feature_importances_
    assert importances == pytest.approx([0.5, 0, 0.5, 0], abs=0.03)
    assert importances.sum() == pytest.approx(1)


def test_importances_follow_the_weights():
    X = np.array([[0, 0], [0, 1], [1, 0], [1, 1]] * 30)
    weights = np.where(X[:, 0] == 1, 30, 1)
    classifier = DecisionGraphClassifier().fit(X, X[:, 0] & X[:, 1], sample_weight=weights)
    assert 0 < classifier.feature_importances_[0] < 0.15


def test_a_constant_model_has_no_importances():
    classifier = DecisionGraphClassifier().fit([[1, 2]] * 4, [0, 1, 0, 0])
    assert classifier.feature_importances_.tolist() == [0, 0]


def test_scikit_learn_is_imported_only_when_asked_for():
    program = """
import sys, learner
learner.fit([[0], [1]], [0, 1]).to_sql()
assert "sklearn" not in sys.modules
sys.modules["sklearn"] = None
learner.DecisionGraphClassifier
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert 'pip install ".[sklearn]"' in done.stderr.splitlines()[-1]


UNIFORM = np.random.default_rng(0).uniform(size=(300, 2))
THIRDS = (UNIFORM[:, 0] * 3).astype(int)


def test_columns_with_numbers_for_labels_are_found_by_position():
    classifier = DecisionGraphClassifier().fit(pd.DataFrame(UNIFORM, columns=[1, 0]), THIRDS)
    for X in UNIFORM, pd.DataFrame(UNIFORM), pd.DataFrame(UNIFORM, columns=[7, 9]):
        assert classifier.score(X, THIRDS) == 1


def test_a_class_of_no_weight_stays_among_the_classes():
    weights = 1.0 * (THIRDS > 0)
    for classifier in (
        DecisionGraphClassifier().fit(UNIFORM, THIRDS, weights),
        DecisionGraphClassifier(class_weight={0: 0}).fit(UNIFORM, THIRDS),
    ):
        assert classifier.classes_.tolist() == [0, 1, 2]
        probabilities = classifier.predict_proba(UNIFORM)
        assert np.array_equal(probabilities.argmax(axis=1), THIRDS.clip(min=1))
        assert not probabilities[:, 0].any()
    voters = [("graph", DecisionGraphClassifier()), ("tree", DecisionTreeClassifier())]
    vote = VotingClassifier(voters, voting="soft").fit(UNIFORM, THIRDS, sample_weight=weights)
    assert vote.score(UNIFORM, THIRDS, sample_weight=weights) == 1


def test_one_number_may_weigh_every_row():
    assert DecisionGraphClassifier().fit(UNIFORM, THIRDS, 2.0).score(UNIFORM, THIRDS) == 1


@pytest.mark.parametrize("is_ordered", [False, True])
def test_cards_of_many_classes_keep_the_sorted_order(is_ordered):
    random = np.random.default_rng(0)
    X, levels = random.normal(size=(600, 3)), ["low", "medium", "high"]
    grades = np.digitize(2 * X[:, 0] + X[:, 1] + random.logistic(size=600), [-1, 1])
    y = pd.Series(pd.Categorical.from_codes(grades, levels, ordered=is_ordered))
    classifier = DecisionGraphClassifier(form="card", interactions=False).fit(X, y)
    assert classifier.classes_.tolist() == sorted(levels)
    assert classifier.model_.classes == (levels if is_ordered else sorted(levels))
    likeliest = classifier.classes_[classifier.predict_proba(X).argmax(axis=1)]
    assert np.array_equal(likeliest, classifier.predict(X))
    assert classifier.feature_importances_.argsort().tolist() == [2, 1, 0]
    assert len(set(zip(classifier.apply(X), likeliest, strict=True))) == len(
        set(classifier.apply(X))
    )


def test_exposure_groups_and_codes_reach_the_model():
    random = np.random.default_rng(0)
    age = np.where(random.random(2000) < 0.2, -1, random.integers(18, 80, 2000))
    X = pd.DataFrame({"age": age, "years": random.uniform(0.2, 3, 2000)})
    firms = random.integers(0, 400, 2000)
    y = random.poisson(X.years * np.where(age < 0, 3, age / 50))
    options = {"exposure": "years", "special": {"age": [-1]}, "monotone": {"age": 1}}
    regressor = DecisionGraphRegressor(**options).fit(X, y, groups=firms)
    assert str(regressor.model_) == str(learner.fit(X, y, groups=firms, **options))
    assert regressor.predict(X).sum() == pytest.approx(y.sum(), rel=0.005)
    assert regressor.predict(X.assign(years=2 * X.years)) == pytest.approx(2 * regressor.predict(X))
    by_name = DecisionGraphRegressor(groups="firm", **options).fit(X.assign(firm=firms), y)
    assert np.array_equal(by_name.predict(X.assign(firm=0)), regressor.predict(X))
    assert by_name.feature_importances_.tolist() == [1, 0, 0]
