from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from models import SHAPES, build_model, models_and_rows

import learner
from learner.graph import Graph
from learner.table import Column, InSet, Threshold


def slow_leaf(model, row):
    ref = model.graph.root
    while ref >= 0:
        index, low, high = model.graph.nodes[ref]
        test = model.tests[index]
        ref = high if test.holds(row[test.column.key]) else low
    return ~ref


@given(models_and_rows(shapes=SHAPES))
def test_every_way_to_predict_agrees_with_a_plain_walk_of_the_ordered_form(case):
    model, rows = case
    leaves = [slow_leaf(model, row) for row in rows]
    answers = model.target.leaf_predictions[leaves].tolist()
    lists = [list(row.values()) for row in rows]
    for twin in model, model.ordered():
        assert twin.leaves(rows).tolist() == leaves
        assert twin.predict(lists).tolist() == answers
        assert [twin.predict_one(row) for row in rows] == answers
        assert [twin.predict_one(row) for row in lists] == answers
    assert model.ordered().form == "graph" and model.ordered().is_ordered
    if model.task == "classes":
        shares = model.predict_proba(rows)
        if model.cutoff is None:
            assert [model.classes[k] for k in shares.argmax(1)] == answers
        else:
            is_event = shares[:, model.classes.index(model.event)] >= model.cutoff
            assert [answer == model.event for answer in answers] == is_event.tolist()


@given(models_and_rows())
def test_outcomes_match_each_test_on_frames(case):
    model, rows = case
    expected = [[test.holds(row[test.column.key]) for test in model.tests] for row in rows]
    assert model.outcomes(pd.DataFrame(rows, dtype=object)).tolist() == expected


def stump(column, test):
    """Predicts "yes" where the test on the second of three columns holds."""
    columns = [Column("before", 0, "float"), column, Column("after", 2, "float")]
    return build_model(columns, ["no", "yes"], [test], Graph(((0, ~0, ~1),), 0))


NUMBER = Column("x", 1, "float", low=0.0, high=1.0)
TEXT = Column("x", 1, "category", ("02139", "a"))
CODE = Column("x", 1, "category", (1, 2))
FLAG = Column("x", 1, "boolean", (False, True))
DAY = Column("x", 1, "date", low=0, high=10**12)
AT_MOST_5 = stump(NUMBER, Threshold(NUMBER, (5,)))


@pytest.mark.parametrize("dtype", ["f4", "f8", "i1", "i8", "u8", "?", "O"])
@pytest.mark.parametrize("cut", [0.1, 0.5, -0.5, 1, 300, 2**53 + 1, 2.0**53, 1e300, -1e300])
def test_numbers_of_any_dtype_are_compared_exactly(dtype, cut):
    values = np.array([0, 1, 100]).astype(dtype)
    if dtype in ("f4", "f8", "O"):
        values = np.array([0.1, 0.5, -0.5, 2.0**53, 2.0**53 + 2, -np.inf, np.inf], dtype)
    elif dtype in ("i8", "u8"):
        values = np.array([0, 2**53, 2**53 + 1, 2**53 + 2], dtype)
    model = stump(NUMBER, Threshold(NUMBER, (cut,)))
    expected = ["yes" if value <= cut else "no" for value in values.tolist()]
    assert model.predict({"x": values}).tolist() == expected
    assert [model.predict_one({"x": value}) for value in values] == expected


@pytest.mark.parametrize(
    ("test", "value", "label"),
    [
        (Threshold(NUMBER, (0.5,)), True, "no"),
        (InSet(CODE, (1,)), 1.0, "yes"),
        (InSet(CODE, (1,)), True, "yes"),
        (InSet(CODE, (1,)), 1.5, "no"),
        (InSet(FLAG, (True,)), 1, "yes"),
        (InSet(FLAG, (True,)), 0.0, "no"),
        (InSet(TEXT, ("02139",)), "2139", "yes"),
        (InSet(TEXT, ("a",), blank=True), np.nan, "yes"),
        (Threshold(DAY, (0,)), date(1970, 1, 1), "yes"),
        (Threshold(DAY, (0,)), pd.Timestamp(1), "no"),
        (Threshold(DAY, (0,)), np.datetime64(1, "ns"), "no"),
        (Threshold(DAY, (0,), blank=True), np.nan, "yes"),
    ],
)
def test_equal_values_of_another_type_take_the_same_branch(test, value, label):
    model = stump(test.column, test)
    assert model.predict_one({"x": value}) == label
    assert model.predict({"x": [value]}) == model.predict(pd.DataFrame({"x": [value]})) == [label]


@pytest.mark.parametrize(
    ("test", "value"),
    [
        (Threshold(NUMBER, (5,)), "3"),
        (Threshold(NUMBER, (5,)), date(2020, 1, 1)),
        (InSet(Column("x", TEXT.index, "category", ("a", "b")), ("a",)), 2139),
        (InSet(CODE, (1,)), "one"),
        (InSet(FLAG, (True,)), "True"),
        (InSet(FLAG, (True,)), 2),
        (Threshold(DAY, (0,)), "1/2/2020"),
        (Threshold(DAY, (0,)), 5),
        (Threshold(DAY, (0,)), datetime(2020, 1, 1, tzinfo=UTC)),
    ],
)
def test_values_that_cannot_be_compared_are_refused(test, value):
    model = stump(test.column, test)
    with pytest.raises(ValueError, match=r"Column 'x' held .* in training"):
        model.predict_one({"x": value})
    with pytest.raises(ValueError, match=r"Column 'x' held .* in training"):
        model.predict({"x": [None, value]})


def test_named_input_needs_only_the_tested_columns_in_any_order():
    frame = pd.DataFrame({"other": [[], []], "x": [9, 1]}, index=["p", "p"])
    assert AT_MOST_5.features == ["x"]
    assert AT_MOST_5.predict(frame).tolist() == ["no", "yes"]
    for row in frame.iloc[1], next(frame[1:].itertuples()), frame.to_records()[1], (9, 1, 9):
        assert AT_MOST_5.predict_one(row) == "yes"


@pytest.mark.parametrize(
    ("call", "given", "message"),
    [
        ("predict", {"a": [1], "b": [1], "c": [1]}, r"\['x'\].*missing"),
        ("predict", [[1, 2]], "2 columns but the model was trained on 3"),
        ("predict", pd.DataFrame([[1, 2]], columns=["x", "x"]), "duplicate"),
        ("predict", {"x": 1}, "predict_one"),
        ("predict", [1, 2, 3], "predict_one"),
        ("predict_one", {"y": 1}, r"\['x'\].*missing"),
        ("predict_one", {}, r"\['x'\].*missing"),
        ("predict_one", [1], "1 columns but the model was trained on 3"),
        ("predict_one", np.zeros((1, 3)), "one row"),
        ("predict_one", 5, "mapping"),
    ],
)
def test_input_of_the_wrong_shape_is_refused(call, given, message):
    with pytest.raises((ValueError, TypeError), match=message):
        getattr(AT_MOST_5, call)(given)


@pytest.mark.parametrize("empty", [[], np.zeros((0, 3)), pd.DataFrame({"x": []})])
def test_no_rows_give_no_predictions(empty):
    assert AT_MOST_5.predict(empty).shape == (0,)
    assert AT_MOST_5.predict_proba(empty).shape == (0, 2)


def test_large_tables_are_predicted_in_blocks_whatever_their_layout():
    X = np.random.default_rng(0).uniform(0, 10, (300_001, 3))
    X[::7, 1] = np.nan
    for table in X, np.asfortranarray(X), pd.DataFrame(X):
        assert ((AT_MOST_5.predict(table) == "yes") == (X[:, 1] <= 5)).all()


def test_integer_column_names_are_kept():
    model = learner.fit(pd.DataFrame({5: [0, 1] * 20, 3: 0}), [0, 1] * 20)
    assert model.features == [5]
    assert model.predict_one({5: 1}) == model.predict(pd.DataFrame({3: [0], 5: [1]}))[0] == 1


def test_a_frame_cut_from_an_array_is_found_by_its_numbers():
    X = np.array([[0, 0], [0, 1]] * 20)
    model = learner.fit(X, X[:, 1])
    assert model.features == ["x1"]
    assert model.predict(pd.DataFrame(X)[[1, 0]]).tolist() == X[:, 1].tolist()
    assert model.predict_one({1: 1}) == model.predict_one({"x1": 1}) == 1
    with pytest.raises(ValueError, match="by name or by position"):
        model.predict(pd.DataFrame(X, columns=["x1", "x2"]))
