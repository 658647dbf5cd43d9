"""New values against the training ones: other spellings, orders, codes, and what is kept."""

import io
import pickle
import re
import warnings
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse

import learner
from learner.table import Column, InSet, Threshold, UnseenWarning, match_labels
from learner.table.conditions import Condition
from learner.table.domain import Domain
from learner.table.frames import Columns
from learner.table.text_format import TextFormat


def fit_values(values, **options):
    return learner.fit({"x": list(values) * 30}, list(range(len(values))) * 30, **options)


def reloaded(model, folder):
    model.save(folder / "model.json")
    return learner.load(folder / "model.json")


def answers(model, values):
    """The labels of one column's values, which both ways of predicting give with no warning."""
    with warnings.catch_warnings(action="error"):
        labels = model.predict({"x": values}).tolist()
        assert labels == [model.predict_one({"x": value}) for value in values]
    return labels


@pytest.mark.parametrize(
    ("trained", "given"),
    [
        (["Yes", "No"], ["yes", " NO "]),
        (["1", "2", "x"], ["1.0", 2, "X"]),
        (["02139", "10001"], np.array([2139, 10001])),
        ([0.1, 0.7, 2], np.array([0.1, 0.7, 2], np.float32)),
        (np.array([0.1, 0.7], np.float32), [0.1, 0.7]),
        ([1, 2, "more"], pd.read_csv(io.StringIO("x\n1\n2\nmore\n"))["x"]),
        ([1, 2], ["1", "2.0"]),
        (["TRUE", "FALSE"], [True, False]),
        (["Zürich", "Bern"], ["ZU\u0308RICH", "bern"]),
        (["a", None], ["A", " "]),
    ],
)
def test_a_respelled_category_is_not_a_new_one(trained, given):
    assert answers(fit_values(trained, categorical="x"), given) == list(range(len(given)))


def test_a_spelling_that_fits_two_categories_is_refused_by_name():
    model = fit_values(["ab", "AB"])
    assert answers(model, ["ab", "AB"]) == [0, 1]
    with pytest.raises(ValueError, match=r"'x' holds 'Ab'.*\['AB', 'ab'\]"):
        model.predict({"x": ["Ab"]})


def test_an_unseen_category_gets_a_warning():
    model = fit_values(["red", "blue"])
    with pytest.warns(UnseenWarning, match="'x' holds 'mauve'"):
        model.predict({"x": ["red", "mauve"]})
    with pytest.warns(UnseenWarning, match="'x' holds 'mauve'"):
        model.predict_one({"x": "mauve"})


def test_labels_are_matched_or_refused_by_name():
    assert match_labels([1.0, 0.0], np.array(["0", "1"])).tolist() == [1, 0]
    assert match_labels(["true", "0"], np.array([False, True])).tolist() == [1, 0]
    assert match_labels(["a", "z"], np.array(["a", "b"]), allow_new=True).tolist() == [0, -1]
    for given, allow_new in (["a", "z"], False), (["z"], True), (["a", 7], True):
        with pytest.raises(ValueError, match=f"y holds {given[-1]!r}, but .* 'a', 'b'"):
            match_labels(given, np.array(["a", "b"]), allow_new=allow_new)


def test_a_named_tuple_is_never_matched_by_position():
    X = pd.DataFrame(np.random.default_rng(0).random((200, 2)), columns=["a b", "c"])
    model = learner.fit(X, X["a b"] > 0.5)
    with pytest.raises(ValueError, match=r"'a b'.*named tuple"):
        model.predict_one(next(X[["c", "a b"]].itertuples(index=False)))


def test_iso_text_is_dates(tmp_path):
    days = (np.datetime64("2020-01-01") + np.arange(200).astype("m8[D]")).astype(str)
    model = reloaded(learner.fit({"x": [*days, ""]}, [*(days > "2020-04-01"), True]), tmp_path)
    assert answers(model, ["2019-01-01", "2021-01-01T08:00", ""]) == [False, True, True]
    assert answers(model, [date(2020, 4, 1), date(2020, 4, 2)]) == [False, True]
    assert answers(fit_values([date(2020, 1, 1), date(2020, 3, 1)]), ["2021-01-01"]) == [1]


def test_two_moments_with_one_clock_reading_stay_apart():
    times = [datetime(2024, 11, 3, 5, tzinfo=UTC) + timedelta(minutes=k) for k in range(120)]
    local = [time.astimezone(ZoneInfo("America/New_York")) for time in times]
    model = learner.fit({"x": local}, [0] * 60 + [1] * 60)
    assert (model.n_nodes, answers(model, [local[90], local[30]])) == (1, [1, 0])


def test_text_is_read_as_the_training_file_spelled_it(tmp_path):
    X = Columns({"x": np.array([900, 900_000, None] * 30)})
    X.text_formats["x"] = TextFormat(decimal=",", blanks=("k.A.",))
    model = reloaded(learner.fit(X, [0, 1, 2] * 30), tmp_path)
    assert answers(model, ["900,000", "900.000", "k.A."]) == [0, 1, 2]
    with pytest.raises(ValueError, match=r"column 'x'.*'lots'"):
        model.predict({"x": ["lots"]})


LEVELS = ["low", "fair", "good", "high", "best"]
GRADES = ["low", "good", "high", "best"] * 30
ARROW = pa.DictionaryArray.from_arrays(list(map(LEVELS.index, GRADES)), LEVELS, ordered=True)
DECLARED = Columns({"x": np.array(GRADES, object)})
DECLARED.orders["x"] = tuple(LEVELS)


@pytest.mark.parametrize(
    "X",
    [
        pd.DataFrame({"x": pd.Categorical(GRADES, LEVELS, ordered=True)}),
        pl.DataFrame({"x": pl.Series(GRADES, dtype=pl.Enum(LEVELS))}),
        pa.table({"x": ARROW}),
        pa.table({"x": ARROW}).to_pandas(types_mapper=pd.ArrowDtype),
        DECLARED,
    ],
)
def test_ordered_categories_keep_their_order(X, tmp_path):
    model = reloaded(learner.fit(X, [0, 0, 1, 1] * 30), tmp_path)
    assert [model.tests[0].wording(side) for side in (True, False)] == ["x <= good", "x > good"]
    assert answers(model, LEVELS) == [0, 0, 0, 1, 1]


@pytest.mark.parametrize("code", [-999, 9999, -7])
@pytest.mark.parametrize("kind", [int, float])
def test_a_declared_code_is_named(code, kind, tmp_path):
    x = np.array([code] * 100 + list(range(60)) * 5) + (kind is float) * 0.5 * (np.arange(400) > 99)
    model = reloaded(learner.fit({"x": x.astype(kind)}, x == code, special={"x": code}), tmp_path)
    assert {model.tests[0].wording(side) for side in (0, 1)} == {f"x = {code}", f"x != {code}"}
    assert answers(model, [code, code - 1, code + 0.5, 30]) == [True, False, False, False]
    domain = Domain(model.columns[0], model.tests)
    assert all(0 <= choice.known <= 60 or choice.known == code for choice in domain.choices(code))


def test_a_proof_covers_fractions_in_a_column_of_whole_numbers():
    x = np.arange(100.0).repeat(3)
    model = learner.fit({"x": x}, np.where(x >= 50, "hi", "lo"))
    assert model.predict_one({"x": 49.5}) == "hi"
    assert not model.check_implies("x < 50", "lo")
    assert model.check_implies("x <= 49", "lo")


def test_a_model_keeps_no_value_that_it_does_not_need(tmp_path):
    random = np.random.default_rng(0)
    people, pay = random.integers(0, 100, 2000), random.integers(20_000, 900_000, 2000)
    X = {"mail": [f"p{k}@example.com" for k in people], "ssn": pay + 10**8, "pay": pay}
    for y, mails in (pay > 400_000, 0), (people == 7, 1):
        model = learner.fit(X | {"ssn": random.permutation(X["ssn"])}, y)
        assert (reloaded(model, tmp_path).predict(X) == y).all()
        saved = (tmp_path / "model.json").read_text()
        for text in saved, pickle.dumps(model).decode("latin-1"):
            assert {mail for mail in X["mail"] if mail in text} == set(["p7@example.com"][:mails])
        assert not any(str(end) in saved for end in (pay.min(), pay.max()))


@pytest.mark.parametrize("form", ["csr_matrix", "coo_array", "lil_matrix"])
def test_a_sparse_matrix_is_its_dense_one(form):
    random = np.random.default_rng(0)
    X = (random.random((300, 8)) < 0.3) * np.array([1, 1, 1, 1, -2, 0.5, 300, 1])
    y, sparse = (X[:, 4] < 0) & (X[:, 5] > 0), getattr(scipy.sparse, form)(X)
    model = learner.fit(sparse, y)
    assert str(model) == str(learner.fit(X, y))
    assert (model.predict(sparse) == y).all()


def test_wording():
    def both(test):
        return test.wording(True), test.wording(False)

    bit = Column("a3", 0, "integer", low=0, high=1)
    assert both(Threshold(bit, (0,), below=False)) == ("a3", "not a3")
    assert both(InSet(Column("a3", 0, "boolean", (False, True)), (True,))) == ("a3", "not a3")
    letters = Column("c", 0, "category", tuple("abcdefghij"))
    assert both(InSet(letters, tuple("abcdefgh"))) == (
        "c in {a, b, c, d, e, f, g, h}",
        "c not in {a, b, c, d, e, f, g, h}",
    )
    assert str(Threshold(Column("p", 0, "float"), (2e-5,))) == "p <= 0.00002"
    assert str(Threshold(Column("t", 0, "duration"), (5400 * 10**6,))) == "t <= 90 minutes"
    months = Column("m", 0, "integer", low=0, high=60)
    domain = Domain(months, [Threshold.equal_to(months, -9, False, False), Threshold(months, (5,))])
    known, short = (Condition(domain, cells) for cells in domain.passing.values())
    assert (str(known & short), str(~known)) == ("m <= 5 and m != -9", "m = -9")


def test_a_column_of_many_categories_warns_of_new_ones_without_keeping_the_old(tmp_path):
    towns = [f"town{at}" for at in range(60)]
    learner.fit({"town": towns * 20}, [town == "town7" for town in towns] * 20).save(tmp_path / "m")
    model = learner.load(tmp_path / "m")
    assert len(re.findall(r"town\d", (tmp_path / "m").read_text())) < 5
    with warnings.catch_warnings(action="error"):
        model.predict({"town": [*towns, " TOWN31"]})
    with pytest.warns(UnseenWarning, match="'Atlantis'"):
        model.predict({"town": ["Atlantis"]})
    assert sum(model.columns[0].is_unseen(f"city{at}") for at in range(1000)) > 950


def test_categories_that_may_be_people_leave_no_trace():
    people = [f"person{at}" for at in range(60)] * 2 + ["staff"] * 60
    model = learner.fit({"who": people}, [who == "staff" for who in people])
    assert model.features == ["who"] and not model.columns[0].traces


@pytest.mark.parametrize(("trained", "given"), [("1.1", "1.10"), ("1.10", "1.1"), ("7", "007")])
def test_a_text_code_with_other_digits_is_unseen(trained, given):
    model = fit_values([trained, "2.5", "x"])
    for ask in lambda: model.predict({"x": [given]}), lambda: model.predict_one({"x": given}):
        with pytest.warns(UnseenWarning, match=f"'x' holds '{given}'"):
            ask()


def test_categories_that_differ_only_in_case_are_named():
    (note,) = fit_values(["Staff", "staff", "guest"], task="classes").notes
    assert "'Staff', 'staff'" in note
    assert fit_values(["Staff", "1.1", "1.10"], task="classes").notes == ()


def test_one_odd_cell_does_not_turn_dates_into_categories():
    days = (np.datetime64("2021-01-01") + np.arange(60).astype("m8[D]")).astype(str).tolist()
    y = [False] * 30 + [True] * 31
    assert learner.fit({"x": [*days, "2021-06-04 11:00 AM"]}, y).columns[0].kind == "datetime"
    with pytest.raises(ValueError, match=r"'x' holds dates and also \['2021-02-30'\]"):
        learner.fit({"x": [*days, "2021-02-30"]}, y)


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_long_arrow_columns_from_polars(dtype):
    table = pa.table(pl.DataFrame({"x": pl.Series(["cook", "nurse", None] * 2000, dtype=dtype)}))
    for X in table, table.to_pandas(types_mapper=pd.ArrowDtype):
        assert learner.fit(X, [0, 1, 2] * 2000).predict(X)[:3].tolist() == [0, 1, 2]
