"""A query reads each stored value as `predict` reads it, or stops."""

import math
import sqlite3
from datetime import UTC, datetime, time, timedelta, timezone

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from databases import DUCKDB, SQLITE, each
from export_checks import one_test_model
from hypothesis import given, settings
from hypothesis import strategies as st

import learner
from learner.exports import DIALECTS
from learner.table import Column, InSet, Threshold
from learner.table.scalars import as_category, plain
from learner.table.text_format import TextFormat

pytestmark = pytest.mark.filterwarnings("ignore::learner.table.UnseenWarning")

FLOAT = Column("x", 0, "float")
finite = st.floats(allow_nan=False, allow_infinity=False)
short_decimals = st.builds(lambda m, e: m / 10**e, st.integers(-(10**9), 10**9), st.integers(0, 12))


def labels(database, test, values):
    return database.predict(one_test_model(test), {"x": values})


def check(database, test, values):
    given = values.to_pylist() if isinstance(values, pa.Array) else values
    assert labels(database, test, values) == [int(test.holds(value)) for value in given]


def check_both_ways(database, column, members, values):
    for blank in False, True:
        check(database, InSet(column, members, blank), values)


@each()
def test_any_double_is_an_exact_threshold(database):
    @settings(max_examples=30)
    @given(finite | short_decimals, st.booleans())
    def one(cut, blank):
        values = [math.nextafter(cut, to) for to in (-math.inf, cut, math.inf)]
        check(database, Threshold(FLOAT, (cut,), blank), [*values, math.nan, math.inf, None])

    one()


def test_sqlite_thresholds_survive_its_parser():
    """About one short decimal in a few thousand is read as its neighbour by some versions."""
    cuts = (np.random.default_rng(0).integers(1, 10**9, 8000) / 10**8).tolist()
    assert [SQLITE.run(f"SELECT {DIALECTS['sqlite'].number(c)}")[1][0][0] for c in cuts] == cuts


@each()
@pytest.mark.parametrize("cut", [2**53, 2**53 + 1, 2**53 + 3, -(2**62) - 1, 2**63 + 1])
def test_large_integers_in_integer_real_and_text_columns(database, cut):
    test = Threshold(Column("x", 0, "integer", text_format=TextFormat()), (cut,))
    whole = [min(cut + step, 2**63 - 1) for step in range(-2, 3)]
    check(database, test, whole)
    check(database, test, [*map(str, whole)])
    check(database, test, [math.nextafter(cut, to) for to in (-math.inf, cut, math.inf)])


@each("sqlite", "duckdb", "postgresql")
def test_a_test_with_many_cuts(database):
    check(database, Threshold(FLOAT, tuple(range(2100))), [-1.0, 0.5, 2.0, 1200.5, 2099.0, None])


@each()
@pytest.mark.parametrize("blank", [False, True])
@pytest.mark.parametrize("outcome", [False, True])
def test_a_special_code(database, blank, outcome):
    check(database, Threshold.equal_to(FLOAT, -999, blank, outcome), [-999, -999.5, 0, None])


@each()
def test_float32_is_widened_as_in_predict(database):
    check(database, Threshold(FLOAT, (0.1,)), pa.array([0.1, 0.09999999], pa.float32()))


@each()
def test_booleans_in_any_type(database):
    flag = Column("x", 0, "boolean", (False, True), text_format=TextFormat())
    for values in ["True", " false", "0", "1", "", None], [0.0, 1.0, math.nan], [True, False, None]:
        check_both_ways(database, flag, (True,), values)
    check(database, Threshold(Column("x", 0, "integer", low=0, high=1), (0,)), [True, False, None])


NUMBERS = {
    "plain": (
        TextFormat(("-",), "."),
        ["4", "1234.5", "3e3", " 7 ", "1234.51", "", "?", "-", "-inf"],
    ),
    "groups": (TextFormat((), ".", ","), ["1,234.5", "1,234.6", "999", "1,23,456", "-2,000"]),
    "commas": (TextFormat((), ",", "."), ["1.234,5", "1234,6", "900.000", "1.234", "0,5", "N/A"]),
    "commas alone": (TextFormat((), ","), ["1234,5", "1234,6", "1.235"]),
    "spaces": (TextFormat((), ",", " '"), ["1 234,5", "1\xa0235", "1'236", "12"]),
    "money": (
        TextFormat((), ".", ",", "$€(-"),
        ["$1,235", "($2,000)", "€ 1234.5", "2000-", "-$5000"],
    ),
    "shares": (TextFormat((), ".", "", "%"), ["123450%", "123451 %", "2000", "5.5%"]),
}


@each()
@pytest.mark.parametrize("name", NUMBERS)
def test_numbers_as_the_training_file_spelled_them(database, name):
    spelling, texts = NUMBERS[name]
    column = Column("x", 0, "float", low=-math.inf if name == "plain" else 0, text_format=spelling)
    for blank in False, True:
        check(database, Threshold(column, (1234.5,), blank), [*texts, None])
    check(database, Threshold(column, (1234.5,)), [1.5, 1234.5, 1234.567])


DATES = {
    "dmy": (
        TextFormat(dates="dmy", formats=("%d/%m/%Y",)),
        ["3/4/1955", "04/04/1955", "2/12/1954"],
    ),
    "dots": (
        TextFormat(dates="dmy", formats=("%d.%m.%Y %H:%M",)),
        ["3.4.1955 13:30", "3.4.1955 13:31"],
    ),
    "short": (
        TextFormat(dates="mdy", formats=("%m/%d/%y",), first_year=1920),
        ["4/3/55", "4/4/55", "1/1/19", "1/1/20"],
    ),
    "names": (
        TextFormat(formats=("%d-%b-%Y", "%B %d, %Y %I:%M %p", "%Y/%m/%d")),
        [
            *("3-Apr-1955", "4-APR-1955", "April 3, 1955 1:30 PM", "April 3, 1955 1:31 pm"),
            *("April 3, 1955 12:40 AM", "April 3, 1955 12:40 PM", "1955/4/3", "1955/04/04"),
        ],
    ),
}


@each()
@pytest.mark.parametrize("name", DATES)
def test_dates_as_the_training_file_spelled_them(database, name):
    spelling, texts = DATES[name]
    cut = plain(datetime(1955, 4, 3, 13, 30))[1]
    test = Threshold(Column("x", 0, "datetime", text_format=spelling), (cut,), blank=True)
    check(database, test, [*texts, "1955-04-03", " 1955-04-03T13:31", "", None])
    check(database, test, [datetime(1955, 4, 3), datetime(1955, 4, 4), None])


@each()
@pytest.mark.parametrize(
    ("kind", "spelling", "value"),
    [
        ("float", None, "1,5"),
        ("float", None, "many"),
        ("float", TextFormat((), ",", "."), "1.5"),
        ("float", TextFormat((), ",", "."), "0.125"),
        ("float", TextFormat((), ".", ","), "12,50"),
        ("date", None, "24/03/2021"),
        ("date", None, "2021-13-01"),
        ("date", DATES["dmy"][0], "3/24/2021"),
        ("date", DATES["dmy"][0], "3/4/21"),
    ],
)
def test_the_query_stops_at_a_value_that_it_cannot_read(database, kind, spelling, value):
    test = Threshold(Column("x", 0, kind, low=0, high=9, text_format=spelling), (0,), True)
    assert labels(database, test, [None, "", " N/A"]) == [1] * 3
    with pytest.raises(Exception, match=f"{value}|range|(?i:invalid)"):
        labels(database, test, [value])


def test_sqlite_names_the_column_of_a_date_stored_as_a_number():
    with pytest.raises(sqlite3.OperationalError, match="column x needs ISO 8601 text, not 1616"):
        labels(SQLITE, Threshold(Column("x", 0, "date"), (0,)), [1616544000])


@each()
def test_respelled_categories(database):
    words = Column("x", 0, "category", ("New York", "No", "Yes", "Élan"))
    values = [
        "Yes",
        "yes ",
        "\tYES",
        "no",
        "true",
        "new\xa0york",
        "ÉLAN",
        "E\u0301lan",
        " ",
        "else",
    ]
    check_both_ways(database, words, ("New York", "Yes", "Élan"), [*values, None])
    codes = Column("x", 0, "category", ("02139", "1.5", "7", "TRUE", "other"))
    for values in (
        ["2139", "02139", "2139.0", "1.50", "7.0", "1", "true", "Other", "8", None],
        [2139.0, 1.5, 7.0, 1.0, 8.0, math.nan],
        [True, False],
    ):
        check_both_ways(database, codes, ("02139", "1.5", "TRUE"), values)
    fractions = Column("x", 0, "category", (0.1, 0.7, 1, 1.3), text_format=TextFormat())
    for values in pa.array([0.1, 0.7, 1, 1.3, 0.2], pa.float32()), ["0.10", "1.0", "0.7", "NA"]:
        check_both_ways(database, fractions, (0.1, 1), values)


@each()
def test_categories_that_differ_only_in_spelling(database):
    test = InSet(Column("x", 0, "category", ("1", "1.0", "Red", "blue", "red")), ("1.0", "red"))
    check(database, test, ["Red", "red", "1", "1.0", "BLUE", None])
    for unclear in "RED", "01":
        with pytest.raises(Exception, match=f"exactly as in training, not {unclear}"):
            labels(database, test, [unclear])


def test_sqlite_keeps_mixed_categories_apart():
    model = one_test_model(InSet(Column("x", 0, "category", (1, 2, "1", "2")), (1, "2")))
    SQLITE.store_values({"x": [1, 1.0, "1", 2, "2", None]})
    assert [row[-1] for row in SQLITE.run(model.to_sql())[1]] == [1, 1, 0, 0, 1, 0]


def test_categories_keep_their_case_under_any_collation():
    model = one_test_model(InSet(Column("x", 0, "category", ("Red", "red")), ("red",)))
    SQLITE.store_values({"x": ["Red", "red"]}, types="TEXT COLLATE NOCASE")
    DUCKDB.connection().execute("CREATE OR REPLACE TABLE t (x VARCHAR COLLATE NOCASE)")
    DUCKDB.connection().execute("INSERT INTO t VALUES ('Red'), ('red')")
    for database in SQLITE, DUCKDB:
        query = model.to_sql(dialect=database.dialect, probabilities=False)
        assert database.run(query)[1] == [("Red", 0), ("red", 1)]


@each()
@pytest.mark.parametrize("zone", ["Asia/Tokyo", "UTC"])
@pytest.mark.parametrize("kind", ["zoned", "datetime"])
def test_no_answer_depends_on_the_time_zone_of_the_connection(database, kind, zone):
    noon = datetime(2020, 1, 1, 12)
    test = Threshold(Column("x", 0, kind), (plain(noon)[1],))
    naive = [noon + timedelta(microseconds=step) for step in (-1, 0, 1)]
    zoned = [at.replace(tzinfo=UTC).astimezone(INDIA) for at in naive]
    database.set_zone(zone)
    try:
        for values in naive, [*map(str, naive)], [at.isoformat() for at in zoned]:
            assert labels(database, test, values) == [1, 1, 0]
        if (database.dialect, kind, zone) == ("spark", "datetime", "Asia/Tokyo"):
            with pytest.raises(Exception, match="needs TIMESTAMP_NTZ"):
                labels(database, test, zoned)
        else:
            assert labels(database, test, zoned) == [1, 1, 0]
    finally:
        database.set_zone("UTC")


def test_nanoseconds():
    test = Threshold(Column("x", 0, "datetime"), (plain(datetime(2020, 1, 1, 12))[1],))
    texts = ["2020-01-01", "2020-01-01 12:00:00.000", "2020-01-01T12:00:00.000000001"]
    assert labels(SQLITE, test, texts) == [1, 1, 0]
    assert labels(DUCKDB, test, pa.array(pd.to_datetime(texts, format="ISO8601"))) == [1, 1, 0]


MIDNIGHT = datetime(2021, 3, 24)
STEPS = [timedelta(*step) for step in [(0,), (1,), (0, 45_000), (-3, 0, 500_000), (9,)]]
INDIA = timezone(timedelta(hours=5.5))
TIMES = {
    "dates": [MIDNIGHT.date() + timedelta(days) for days in range(5)],
    "times": [MIDNIGHT + step for step in STEPS],
    "zoned": [MIDNIGHT.replace(tzinfo=INDIA) + step for step in STEPS],
    "durations": STEPS,
    "text": ["2021-03-24", "2021-03-24 00:00:00", "0:00:01", "2021-03-24T00:00", "other"],
}


@each()
@pytest.mark.parametrize("name", TIMES)
def test_times_as_categories_are_known_in_the_database(database, name):
    times = TIMES[name]
    column = Column("x", 0, "category", tuple(sorted(as_category(*plain(t)) for t in times[:4])))
    for members in column.categories[:2], column.categories[1::2]:
        check(database, InSet(column, members), [*times, None])
        check(database, InSet(column, members), [*column.categories])


def test_times_of_day_and_durations_as_pandas_stores_them_in_sqlite():
    hours = [time(hour) for hour in range(10)] * 10
    model = learner.fit({"x": hours}, [hour.hour > 4 for hour in hours])
    pd.DataFrame({"x": hours}).to_sql("clock", SQLITE.connection(), if_exists="replace")
    assert [row[-1] for row in SQLITE.run(model.to_sql("clock"))[1]] == [h.hour > 4 for h in hours]
    with pytest.raises(sqlite3.OperationalError, match="durations as the text"):
        labels(
            SQLITE, InSet(Column("x", 0, "category", ("0:00:01", "0:00:02")), ("0:00:01",)), [10**9]
        )
