"""Tables, labels and weights as users hold them."""

import math
from collections import namedtuple
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse

import learner
from learner.table import encode, read_training

COPIES = 12
MOMENT = datetime(2024, 3, 1, 12, 30)
LATER = MOMENT + timedelta(microseconds=1)
PAIRS = {
    "float": (0.1, math.nextafter(0.1, 1)),
    "infinite": (-math.inf, math.inf),
    "integer": (2**53, 2**53 + 1),
    "text": ("02139", "2139"),
    "boolean": (False, True),
    "date": (date(2024, 2, 28), date(2024, 2, 29)),
    "datetime": (MOMENT, LATER),
    "zoned": (MOMENT.replace(tzinfo=UTC), LATER.replace(tzinfo=UTC)),
    "duration": (timedelta(days=1), timedelta(days=1, microseconds=1)),
    "decimal": (Decimal("1.10"), Decimal("1.11")),
}
Row = namedtuple("Row", "x")
CONTAINERS = {
    "dict": lambda values: {"x": values},
    "records": lambda values: [{"x": value} for value in values],
    "named tuples": lambda values: [Row(value) for value in values],
    "lists": lambda values: [[value] for value in values],
    "object array": lambda values: np.array([[value] for value in values], dtype=object),
    "pandas object": lambda values: pd.DataFrame({"x": values}, dtype=object),
    "pandas nullable": lambda values: pd.DataFrame({"x": pd.array(values)}, [7] * len(values)),
    "pandas arrow": lambda values: pa.table({"x": values}).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda values: pl.DataFrame({"x": values}),
    "arrow": lambda values: pa.table({"x": values}),
    "arrow batch": lambda values: pa.record_batch({"x": values}),
    "arrow column": lambda values: {"x": pa.array(values)},
}


def fit_column(values, **options):
    """A model that must tell the values of one column apart."""
    return learner.fit({"x": values * COPIES}, list(range(len(values))) * COPIES, **options)


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("pair", PAIRS)
def test_every_container_keeps_close_values_and_blanks_apart(pair, container):
    values, labels = [*PAIRS[pair], None] * COPIES, [0, 1, 2] * COPIES
    table = CONTAINERS[container](values)
    reference = read_training({"x": values}, labels)
    training = read_training(table, labels, feature_names=["x"])
    assert training.columns == reference.columns
    tests = list(encode(training)[0])
    assert tests == list(encode(reference)[0])
    assert len({tuple(test.holds(value) for test in tests) for value in values}) == 3
    for test in tests:
        assert training.outcomes(test).tolist() == [test.holds(value) for value in values]


@pytest.mark.parametrize(
    "column",
    [
        np.array([2**64 - 2, 2**64 - 1], np.uint64),
        np.array([-(2**63), -(2**63) + 1]),
        np.array([-128, 127], np.int8),
        np.array([0.1, np.nextafter(np.float32(0.1), 1)], np.float32),
        np.array([1.5, 2.5], np.float16),
        np.array([1.5, 2.5], ">f8"),
        np.array(["a", "b"]),
        np.array([b"a", b"b"]),
        np.array(["2020-01", "2020-02"], "M8[M]"),
        np.array(["1960-01-01", "2020-01-01T00:00:01"], "M8[ns]"),
        np.array([2**70, 2**70 + 1]),
        np.array([2.0**53, 2**53 + 1], dtype=object),
        np.array([1, "1"], dtype=object),
        np.ma.array([1, 1], mask=[False, True]),
        pd.Categorical([10, 20], categories=[30, 20, 10]),
        pd.cut([1, 9], [0, 5, 10]),
        pd.period_range("2020-01", periods=2, freq="M").array,
        pd.arrays.SparseArray([0.0, 1.5], fill_value=0.0),
        pd.to_datetime(["2020-01-01 00:30", "2020-01-01 01:30"]).tz_localize("Asia/Tokyo").array,
    ],
    ids=lambda column: str(column.dtype),
)
def test_other_dtypes_are_learned_and_predicted(column):
    repeated = column.take([0, 1] * COPIES)
    model = learner.fit({"x": repeated}, ["a", "b"] * COPIES)
    assert model.predict({"x": column}).tolist() == ["a", "b"]
    assert [model.predict_one({"x": column[row]}) for row in (0, 1)] == ["a", "b"]


@pytest.mark.parametrize("blank", [None, math.nan, pd.NA, pd.NaT, np.datetime64("NaT", "s"), ""])
def test_blanks_of_every_kind_are_one_value(blank):
    model = fit_column([1, 5, None])
    assert model.predict({"x": [blank, 5]}).tolist() == [2, 1]
    assert model.predict({"x": [blank]}).tolist() == [model.predict_one([blank])] == [2]
    assert str(fit_column([1, 5, blank])) == str(model)


def test_polars_categories_and_nan():
    frame = pl.DataFrame({"c": pl.Series(["b", None], dtype=pl.Categorical), "f": [math.nan, None]})
    first, second = read_training(frame, [0, 1]).columns
    assert (first.categories, first.has_blanks, second.low) == (("b",), True, None)


def test_zones_compare_as_instants():
    model = fit_column(list(PAIRS["zoned"]))
    elsewhere = [moment.astimezone(timezone(timedelta(hours=-7))) for moment in PAIRS["zoned"]]
    assert model.predict(pd.DataFrame({"x": elsewhere})).tolist() == [0, 1]


def test_categorical_turns_numbers_into_categories():
    table = {"zip": [1, 2, 3], "n": [1, 2, 3]}
    for chosen in "zip", ["zip"], [0], [True, False]:
        columns = read_training(table, [0, 1, 0], categorical=chosen).columns
        assert [column.kind for column in columns] == ["category", "integer"]


def test_the_callers_table_is_left_as_it_was():
    X = np.random.default_rng(0).random((5000, 1))
    y, weights = X[:, 0] > 0.5, np.full(5000, 2)
    for array in X, y, weights:
        array.flags.writeable = False
    assert (learner.fit(X, y).predict(X) == y).all()
    assert (learner.fit(X, y, sample_weight=weights).predict(X) == y).all()


@pytest.mark.parametrize(
    ("y", "kind"),
    [
        (["b", "a"], str),
        ([True, False], bool),
        ([2**63 + 1, 2**63], int),
        ([2.0, 1.0], float),
        (np.array([5, 3], np.int8), int),
        (np.array([["b"], ["a"]]), str),
        (pd.Series(["b", "a"], dtype="category", index=[9, 3]), str),
        (pd.Series([5, 3], dtype="Int64"), int),
        (pd.Series([True, False], dtype="boolean"), bool),
        (pd.Series(pd.to_datetime(["2021-01-01", "2020-01-01"])), datetime),
        (pl.Series([date(2021, 1, 1), date(2020, 1, 1)]), date),
        (pa.array(["b", "a"]), str),
        ([(2, 1), (1, 2)], tuple),
    ],
)
def test_labels_come_back_sorted_in_the_callers_type(y, kind):
    model = learner.fit([[0], [1]], y, sample_weight=[COPIES, COPIES])
    assert all(isinstance(label, kind) for label in model.classes)
    assert model.classes == sorted(model.classes)
    assert model.predict([[1], [0]]).tolist() == model.classes
    assert model.predict_one([1]) == model.classes[0]


def test_predict_returns_the_dtype_of_y():
    assert learner.fit([[0]], np.array([1], np.int8)).predict([[0]]).dtype == np.int8


@pytest.mark.parametrize("method", ["auto", "smog"])
@pytest.mark.parametrize(
    ("X", "y"),
    [([[1.5]], ["a"]), ([[1], [2]], ["a", "a"]), ([[1, None, "c"]] * 3, ["a", "a", "b"])],
)
def test_one_row_one_class_or_constant_columns_give_a_constant_model(X, y, method):
    model = learner.fit(X, y, method=method)
    assert (model.n_nodes, model.features, set(model.predict(X))) == (0, [], {"a"})


TWO = [[1], [2]]


@pytest.mark.parametrize(
    ("X", "y", "options", "message"),
    [
        (TWO, [0], {}, "2 rows but y has 1"),
        ([], [], {}, "no rows"),
        (pd.DataFrame({"x": []}), [], {}, "no rows"),
        (np.zeros((2, 0)), [0, 1], {}, "no columns"),
        ([1, 2], [0, 1], {}, "Reshape"),
        (np.zeros((2, 2, 2)), [0, 1], {}, "Reshape"),
        ("data.csv", [0], {}, "X is a str"),
        ([[1], [2, 3]], [0, 1], {}, "Row 1 has 2 values"),
        ({"a": [1, 2], "b": [1]}, [0, 1], {}, "'b' has 1 values"),
        ({"a": 1}, [0], {}, "not a list of values"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), [0], {}, r"duplicate.*'a'"),
        (pa.table([[1], [2]], names=["a", "a"]), [0], {}, r"duplicate.*'a'"),
        (pl.LazyFrame({"a": [1]}), [0], {}, "collect"),
        (scipy.sparse.eye(50_000), [0, 1], {}, "sparse matrix of 50,000 rows"),
        ({"a": [[1], [2]]}, [0, 1], {}, "column 'a'.*list"),
        (np.array([[1j]]), [0], {}, "complex"),
        ({"t": [MOMENT, PAIRS["zoned"][0]]}, [0, 1], {}, "time zone"),
        ({"a": [*range(30), "?"]}, [0] * 31, {}, r"also the text \['\?'\]"),
        (TWO, None, {}, "label for each row"),
        (TWO, "target", {}, "label for each row"),
        (TWO, ["a", None], {}, "missing labels"),
        (TWO, np.array([1, np.nan]), {}, "missing labels"),
        (TWO, pd.array([1, None]), {}, "missing labels"),
        (TWO, [0.5, 1.7], {"task": "classes"}, "continuous"),
        (TWO, [Decimal("9.99"), Decimal("12.50")], {"task": "classes"}, "continuous"),
        (TWO, [1, "a"], {}, "int and str"),
        (TWO, np.zeros((2, 2)), {}, "one label for each row"),
        (TWO, [0, 1], {"sample_weight": [1]}, "one weight for each row"),
        (TWO, [0, 1], {"sample_weight": [1, -1]}, "negative"),
        (TWO, [0, 1], {"sample_weight": [1, math.nan]}, "missing"),
        (TWO, [0, 1], {"sample_weight": [0, 0]}, "zero"),
        (TWO, [0, 1], {"class_weight": "even"}, "balanced"),
        (TWO, [0, 1], {"class_weight": {"0": 2}}, "does not hold"),
        (TWO, [0, 1], {"categorical": ["nope"]}, "nope"),
        (TWO, [0, 1], {"identifiers": [3]}, "identifiers names"),
        (TWO, [0, 1], {"feature_names": ["a", "b"]}, "one name for each column"),
        ({"a": [1]}, [0], {"feature_names": ["b"]}, "differs"),
    ],
)
def test_bad_input_names_its_cause(X, y, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        read_training(X, y, **options)


def test_a_number_past_the_range_of_floats_is_refused():
    with pytest.raises(ValueError, match="past 1e308"):
        learner.fit({"a": [10**400, 1, 2]}, [0, 1, 1])


def class_totals(y, **options):
    return learner.fit(np.zeros((len(y), 1)), y, **options).leaf_counts[0]


def test_counts_are_sums_of_the_callers_own_weights():
    y, weights = np.arange(100) < 20, np.random.default_rng(0).dirichlet(np.ones(100))
    assert class_totals(y, sample_weight=np.full(100, 2.5)).tolist() == [200, 50]
    assert class_totals(y, sample_weight=weights) == pytest.approx(np.bincount(y, weights))
    assert class_totals(y, class_weight="balanced").tolist() == [80, 80]
    assert class_totals(y, class_weight={False: 0.1, True: 0.3}).tolist() == [80, 60]


def test_a_row_of_weight_zero_leaves_no_trace():
    training = read_training({"c": ["a", "b", "z"]}, ["p", "q", None], sample_weight=[1, 1, 0])
    assert (training.columns[0].categories, list(training.class_array)) == (("a", "b"), ["p", "q"])
    assert read_training(TWO, [0, 1], class_weight={0: 0, 1: 1}).class_array.tolist() == [1]


@pytest.mark.parametrize("container", ["polars", "arrow"])
def test_long_text_columns_are_numbered_by_their_own_library(container):
    values = ["b", None, "a", ""] * 1500
    training = read_training(CONTAINERS[container](values), [0, 1] * 3000)
    assert training.columns[0].categories == ("", "a", "b")
    assert training.cells[0].data.tolist() == [2, -1, 1, 0] * 1500


@pytest.mark.parametrize(
    ("values", "note"),
    [
        (np.arange(30).astype("M8[ns]"), "finer than a microsecond"),
        ([f"{k}.5" for k in range(30)], "numbers as text"),
        ([1, 2, "many"] * 10, "mixes numbers and text"),
    ],
)
def test_a_note_says_when_a_column_is_not_read_as_it_may_look(values, note):
    assert note in " ".join(read_training({"x": values}, [0, 1] * 15).notes)


def test_polars_integers_wider_than_numpy_has():
    frame = pl.DataFrame({"x": pl.Series([2**100, 2**100 + 1, None], dtype=pl.Int128)})
    assert read_training(frame, [0, 1, 0]).columns[0].high == 2**100 + 1
