import collections
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from export_checks import counter_model, load_python, one_test_model
from hypothesis import given
from hypothesis import strategies as st

from learner.table import Column, InSet, IsMissing, Threshold
from learner.table.text_format import TextFormat

VALUES = [
    *(None, np.nan, np.float32("nan"), pd.NA, pd.NaT, np.datetime64("NaT", "s"), np.ma.masked),
    *(Decimal("NaN"), "", " ", "1", "a", np.str_("a"), b"a", "1970-01-02", np.inf, 10**400),
    *(0, 1, 2, 0.1, True, np.bool_(True), np.float32(0.1), np.int8(1), np.uint64(2**53 + 1)),
    *(Decimal("0.1"), Decimal(2**53 + 1), Fraction(1, 2), np.float64(2**53)),
    *(date(1970, 1, 2), datetime(1970, 1, 2, 0, 0, 0, 1), datetime(1970, 1, 2, tzinfo=UTC)),
    *(pd.Timestamp("1970-01-02 00:00:00.000000001"), pd.Timestamp("1970-01-02 01:00+01:00")),
    *(np.datetime64("1970-01-02"), np.datetime64("1970-01-02T00:00:00.000000001")),
    *("A ", "1.0", "TRUE", "0.10", "0,1", "NA", "b", "7", "1/2/1970", "1970-01-02T01:00+01:00"),
    *(timedelta(1), pd.Timedelta(days=1, nanoseconds=1), np.timedelta64(1, "D")),
]
DAY = 86_400 * 10**6
TESTS = [
    Threshold(Column("x", 0, "float"), (0.1,), blank=True),
    Threshold(Column("x", 0, "integer"), (0, 2**53)),
    IsMissing(Column("x", 0, "float")),
    InSet(Column("x", 0, "boolean", (False, True)), (True,)),
    InSet(Column("x", 0, "category", ("", "1970-01-02", "a")), ("", "1970-01-02", "a")),
    InSet(Column("x", 0, "category", (0.1, 1, np.inf)), (0.1, 1, np.inf), blank=True),
    InSet(Column("x", 0, "category", (1, "1", "a")), (1, "a")),
    *(Threshold(Column("x", 0, kind), (DAY,)) for kind in ("date", "zoned", "duration")),
    InSet(Column("x", 0, "category", ("1", "A", "a")), ("1", "a"), blank=True),
    Threshold.equal_to(Column("x", 0, "integer"), 1, blank=False, outcome=False),
]
SPELLINGS = [None, TextFormat(), TextFormat(("", "NA"), ",", dates="mdy", formats=("%m/%d/%Y",))]

pytestmark = pytest.mark.filterwarnings(
    "ignore::learner.table.UnseenWarning", "error::DeprecationWarning"
)


def answer(predict, row):
    try:
        return predict(row)
    except ValueError:
        return "refused"


@pytest.mark.parametrize("spelling", SPELLINGS, ids=["typed", "plain", "commas"])
@pytest.mark.parametrize("test", TESTS, ids=str)
def test_cells_are_read_or_refused_as_the_model_does(test, spelling):
    model = one_test_model(replace(test, column=replace(test.column, text_format=spelling)))
    predict = load_python(model)["predict"]
    for value in VALUES:
        assert answer(predict, {"x": value}) == answer(model.predict_one, {"x": value}), value


def test_rows_of_every_shape():
    model = counter_model(3)
    predict = load_python(model)["predict"]
    rows = [
        (1, 0, 0),
        np.array([1, 1, 0]),
        pd.Series({"x2": 1, "x1": 0, "x0": 0, "other": 1}),
        pd.Series([1, 0, 0]),
        collections.namedtuple("Row", "Index x0 x1 x2")(1, 1, 1, 0),
        collections.defaultdict(int, x0=1),
        {"x0": 1, "x1": 0},
        [1, 0],
    ]
    found = [answer(predict, row) for row in rows]
    assert found == [1, 0, 1, 1, 0, "refused", "refused", "refused"]
    assert found == [answer(model.predict_one, row) for row in rows]


@given(st.lists(st.text(), min_size=3, max_size=3, unique=True))
def test_any_text_stays_text(texts):
    test = InSet(Column(texts[0], 0, "category", tuple(sorted(texts))), (texts[1],))
    predict = load_python(one_test_model(test, texts[1:]))["predict"]
    assert [predict({texts[0]: text}) for text in texts] == [texts[1], texts[2], texts[1]]


def test_dates_as_labels():
    days = [date(2020, 1, 1), date(2021, 1, 1)]
    assert load_python(one_test_model(TESTS[0], days))["CLASSES"] == days


def test_columns_may_have_the_names_of_anything_in_the_module():
    for name in "row", "type", "total", "leaf", "math", "class", "BLANK", "_number", "1", "":
        predict = load_python(one_test_model(Threshold(Column(name, 0, "float"), (1,))))["predict"]
        assert [predict({name: 0}), predict({name: 2})] == [1, 0]


def test_the_module_runs_without_site_packages(tmp_path):
    column = Column("town", 0, "category", ("Bath", "Hull"), text_format=TextFormat())
    source = one_test_model(InSet(column, ("Hull",)), ["west", "east"]).to_python()
    (tmp_path / "shipped.py").write_text(source + "print(predict([' HULL']))")
    command = [sys.executable, "-I", "-S", tmp_path / "shipped.py"]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "east\n"
