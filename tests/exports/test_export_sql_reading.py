"""A query reads each stored value as `predict` reads it, or stops."""

import contextlib
import itertools
import math
from datetime import UTC, date, datetime, time, timedelta, timezone

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from databases import DUCKDB, SQLITE, each
from export_checks import one_test_model
from hypothesis import given, settings
from hypothesis import strategies as st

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


def check_stops(database, test, values, message=None):
    """Each value alone stops the query, with a message that shows it or says what is needed."""
    for value in values:
        with pytest.raises(Exception, match=message or "needs|(?i:invalid|convert|range)"):
            labels(database, test, [value])


def column_of(database, sql_type, values, test):
    """The labels of literals in a column of a type that Arrow does not have."""
    rows = " UNION ALL ".join(f"SELECT CAST({value} AS {sql_type}) AS x" for value in values)
    database.connection().execute(f"CREATE TEMPORARY TABLE typed AS {rows}")
    try:
        query = one_test_model(test).to_sql("typed", database.dialect)
        return [row[-1] for row in database.run(query)[1]]
    finally:
        database.connection().execute("DROP TABLE typed")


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
def test_large_integers_are_compared_exactly(database, cut):
    test = Threshold(Column("x", 0, "integer", text_format=TextFormat()), (cut,))
    whole = [min(cut + step, 2**63 - 1) for step in range(-2, 3)]
    check(database, test, whole)
    check(database, test, [*map(str, whole)])
    if database is not SQLITE:
        check_stops(database, test, [2.0**62], "all its digits")


@each("sqlite", "duckdb", "postgresql")
def test_a_test_with_many_cuts(database):
    check(database, Threshold(FLOAT, tuple(range(2100))), [-1.0, 0.5, 2.0, 1200.5, 2099.0, None])


@each()
@pytest.mark.parametrize("blank", [False, True])
@pytest.mark.parametrize("outcome", [False, True])
def test_a_special_code(database, blank, outcome):
    check(database, Threshold.equal_to(FLOAT, -999, blank, outcome), [-999, -999.5, 0, None])


@each()
def test_float32_is_the_number_that_a_client_fetches(database):
    for cut in 0.1, 10.55:
        found = database.score(one_test_model(Threshold(FLOAT, (cut,))), {"x": np.float32([cut])})
        ((fetched, *_, label),) = found[1]
        assert label == (fetched <= cut)


@each()
def test_booleans_in_any_type(database):
    flag = Column("x", 0, "boolean", (False, True), text_format=TextFormat(("",)))
    for values in (
        ["True", "false", "0", "1", "Yes", "no", "", None],
        [0.0, 1.0, math.nan],
        [True, False, None],
    ):
        check_both_ways(database, flag, (True,), values)
    check_stops(database, InSet(flag, (True,)), [2, "maybe"], "needs a boolean")
    check(database, Threshold(Column("x", 0, "integer", low=0, high=1), (0,)), [True, False, None])


@each()
def test_plain_text_is_read_as_numbers(database):
    column = Column("x", 0, "float", text_format=TextFormat(("", "NA"), "."))
    texts = ["4", "1234.5", "3e3", "1E+3", " 7 ", "-1234.51", "+1234.51", ".5", "", "NA", None]
    for blank in False, True:
        check(database, Threshold(column, (1234.5,), blank), texts)


@each()
def test_other_text_among_numbers_stops_the_query(database):
    texts = ["1,5", "many", "30d", "1f", "1_000", "0x10", "+-1", "1 2", "5%", "$5", "1.2.3"]
    check_stops(database, Threshold(FLOAT, (1,)), texts)


@each()
@pytest.mark.parametrize(
    "text_format",
    [TextFormat((), ".", ","), TextFormat((), ","), TextFormat((), ".", "", "%")],
    ids=["thousands", "decimal comma", "percent"],
)
def test_numbers_that_the_file_spelled_otherwise_need_a_numeric_type(database, text_format):
    test = Threshold(Column("x", 0, "float", text_format=text_format), (1234.5,))
    check(database, test, [1.5, 1234.5, 1234.567, None])
    check(database, test, [1234, 1235])
    check_stops(database, test, ["900.000", "12"], "column x needs a numeric type")


AFTERNOON = plain(datetime(2021, 1, 4, 13, 30))[1]
DAY_FIRST = TextFormat(("",), dates="dmy", formats=("%d/%m/%Y",))


@each()
@pytest.mark.parametrize("text_format", [None, DAY_FIRST], ids=["typed", "day first"])
def test_times_are_typed_or_iso_text(database, text_format):
    test = Threshold(Column("x", 0, "datetime", text_format=text_format), (AFTERNOON,), True)
    clocks = ["", " 13:30", "T13:31", " 13:30:00.000", " 13:30:00.000001", " 13:29:59.9"]
    check(database, test, [*(f"2021-01-04{clock}" for clock in clocks), "", None])
    check(database, test, [datetime(2021, 1, 4), datetime(2021, 1, 5), None])
    check(database, test, [date(2021, 1, 4), date(2021, 1, 5)])
    clocks = [" 3:00 PM", " 03:00 PM", " 9:00", " 24:00", " 12:00Z", " 12:00:00+01:00", " 12:00:60"]
    others = ["03/04/2021", "2021-13-01", "2021-02-30", "2021-1-4", "now", "epoch", "2021"]
    check_stops(database, test, [*(f"2021-01-04{clock}" for clock in clocks), *others])


@each()
def test_times_with_a_zone_need_one(database):
    test = Threshold(Column("x", 0, "zoned"), (AFTERNOON,))
    clocks = [
        "13:30:00Z",
        "13:30:00.5Z",
        "14:30:00+01:00",
        "14:31:00+01:00",
        "03:30:00.000001-10:00",
    ]
    check(database, test, [f"2021-01-04T{clock}" for clock in clocks])
    others = ["2021-01-04", "2021-01-04 13:30:00", "2021-02-30 13:30Z", "2021-01-04 13:30 CET"]
    check_stops(database, test, [*others, datetime(2021, 1, 4)])


ODD_TEXTS = [
    *(
        "",
        " ",
        "NA",
        "na",
        "nan",
        "NaN",
        "-nan",
        "0X1",
        "inf",
        "-Infinity",
        "1e999",
        "null",
        "?",
    ),
    *("1", "01", "1.", "+1", "1e0", "1e", "1,0", "1.000", "1\t", "\n1", "1\xa0", "\u0661", "1\n2"),
    *("0b1", "0o7", "1L", "1 AM", "(1)", "1-", "2", "true", "TRUE", "t", "on", "yes", " no"),
    *("2021-01-04", "2021-01-04\n", "2021-01-04 14", "2021-01-04t14:00", "2021-01-04 14:00:00."),
    *("2021-01-04 14:00 BC", "2021-01-04 14:00:00+01", "2021-01-04 14:00:00+99:00", "0001-01-01"),
    *("2021-01-04 13:30:00.0000009", "20210105", "2021-W02-1", "2021-01-04 1:30", "2021-01-04 "),
]
PLAIN = TextFormat(("", "NA"), ".")
ODD_TESTS = [
    Threshold(Column("x", 0, "float", text_format=PLAIN), (1,)),
    Threshold(Column("x", 0, "float", text_format=PLAIN), (0,), blank=True),
    InSet(Column("x", 0, "boolean", (False, True), text_format=PLAIN), (True,)),
    InSet(Column("x", 0, "category", (1, 2), text_format=PLAIN), (1,)),
    InSet(Column("x", 0, "category", ("1", "na", "no"), text_format=PLAIN), ("1", "na", "no")),
    Threshold(Column("x", 0, "datetime", text_format=PLAIN), (AFTERNOON,), below=False),
    Threshold(Column("x", 0, "zoned", text_format=PLAIN), (AFTERNOON,)),
]


@each()
@pytest.mark.parametrize("test", ODD_TESTS, ids=str)
def test_no_text_is_misread(database, test):
    """The query gives what `predict` gives, or stops. It stops wherever `predict` does."""
    query, misread = one_test_model(test).to_sql(dialect=database.dialect), []
    for text in ODD_TEXTS:
        expected = found = None
        with contextlib.suppress(ValueError):
            expected = test.holds(text)
        database.store(pa.table({"x": [text]}))
        with contextlib.suppress(Exception):
            found = database.run(query)[1][0][-1]
        if found not in (expected, None) or (text == "NA" and found is None):
            misread.append(text)
    assert not misread


def test_sqlite_names_the_column_of_a_date_stored_as_a_number():
    check_stops(SQLITE, Threshold(Column("x", 0, "date"), (0,)), [1616544000], "x needs a date")


@each()
def test_respelled_categories(database):
    words = Column("x", 0, "category", ("New York", "No", "Yes", "Élan", "Москва", "北京"))
    values = ["Yes", "yes ", "\tYES\r", "no", "true", "new\xa0york", "\ufeffYes", " ", "else"]
    values += ["ÉLAN", "élan", "E\u0301lan", "Elan", "мОсква", "Омск", "北京", "上海", None]
    check_both_ways(database, words, ("New York", "Yes", "Élan", "Москва", "北京"), values)
    check_stops(database, InSet(words, ("Yes",)), [1, 2.5], "needs text")
    check(database, InSet(words, ("Yes",), True), pa.array([None], pa.int64()))
    fractions = Column("x", 0, "category", (0.1, 0.7, 1, 1.3), text_format=TextFormat(("NA",)))
    for values in pa.array([0.1, 0.7, 1, 1.3, 0.2], pa.float32()), ["0.10", "1.0", "0.7", "NA"]:
        check_both_ways(database, fractions, (0.1, 1), values)


@each()
def test_codes_are_matched_by_their_text(database):
    codes = Column("x", 0, "category", ("02139", "1.1", "1.10", "7", "TRUE", "other"))
    members = "02139", "1.1", "7", "TRUE"
    check_both_ways(database, codes, members, ["02139", "1.1", "1.10", "true", "Other", "8", None])
    check(database, InSet(codes, ("7",)), [7, 8])
    check_stops(database, InSet(codes, members), ["2139", 1.1, "7.0", "1"], "as in training")


@each()
def test_categories_that_differ_only_in_case(database):
    test = InSet(Column("x", 0, "category", ("Red", "blue", "red")), ("red",))
    check(database, test, ["Red", "red", "BLUE", None])
    check_stops(database, test, ["RED"], "as in training, not RED")


@each("duckdb", "postgresql", "spark")
def test_yes_and_no_loaded_as_booleans(database):
    test = InSet(Column("x", 0, "category", ("No", "Yes")), ("Yes",))
    assert labels(database, test, [True, False, None]) == [1, 0, 0]


@each("postgresql")
def test_postgresql_domains_are_their_base_types(database):
    database.connection().execute(
        "CREATE DOMAIN pg_temp.stamp AS timestamptz; CREATE DOMAIN pg_temp.words AS text;"
        "CREATE DOMAIN pg_temp.price AS numeric; SET timezone = 'Asia/Tokyo'"
    )
    try:
        zoned = Threshold(Column("x", 0, "zoned"), (AFTERNOON,))
        times = "'2021-01-04 13:30Z'", "'2021-01-04 13:31Z'"
        assert column_of(database, "pg_temp.stamp", times, zoned) == [1, 0]
        commas = Threshold(Column("x", 0, "float", text_format=TextFormat((), ",", ".")), (1000,))
        assert column_of(database, "pg_temp.price", ["900.000"], commas) == [1]
        with pytest.raises(Exception, match="needs a numeric type"):
            column_of(database, "pg_temp.words", ["'900.000'"], commas)
    finally:
        database.set_zone("UTC")


@each("postgresql")
@pytest.mark.parametrize("style", ["German", "SQL, DMY", "Postgres, MDY"])
def test_no_answer_depends_on_postgresql_date_style(database, style):
    days = "2021-03-02", "2021-03-04"
    tests = [
        InSet(Column("x", 0, "category", days), days[:1]),
        Threshold(Column("x", 0, "date"), (plain(date(2021, 3, 3))[1],)),
    ]
    database.connection().execute(f"SET datestyle = '{style}'")
    try:
        for test, sql_type in itertools.product(tests, ["date", "text"]):
            assert column_of(database, sql_type, map(repr, days), test) == [1, 0]
    finally:
        database.connection().execute("RESET datestyle")


@each("spark")
@pytest.mark.parametrize("is_ansi", ["true", "false"])
def test_spark_collations_and_modes(database, is_ansi):
    def label(test, text):
        database.run(f"CREATE OR REPLACE TEMP VIEW t AS SELECT '{text}' COLLATE UTF8_LCASE AS x")
        return database.run(one_test_model(test).to_sql(dialect="spark"))[1][0][-1]

    database.connection().conf.set("spark.sql.ansi.enabled", is_ansi)
    try:
        red = InSet(Column("x", 0, "category", ("Red", "red")), ("red",))
        assert (label(red, "Red"), label(red, "red")) == (0, 1)
        assert label(Threshold(FLOAT, (100,)), "90.000") == 1
        commas = Column("x", 0, "float", text_format=TextFormat((), ",", "."))
        for column, text in (
            (commas, "90.000"),
            (FLOAT, "many"),
            (Column("x", 0, "date"), "2021-02-30"),
        ):
            with pytest.raises(Exception, match="column x needs"):
                label(Threshold(column, (100,)), text)
    finally:
        database.connection().conf.unset("spark.sql.ansi.enabled")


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
        if kind == "zoned":
            for values in zoned, [at.isoformat() for at in zoned]:
                assert labels(database, test, values) == [1, 1, 0]
        else:
            for values in naive, [*map(str, naive)]:
                assert labels(database, test, values) == [1, 1, 0]
            if (database.dialect, zone) == ("spark", "UTC"):
                assert labels(database, test, zoned) == [1, 1, 0]
            else:
                check_stops(database, test, zoned[:1], "column x needs a date")
    finally:
        database.set_zone("UTC")


def test_nanoseconds():
    test = Threshold(Column("x", 0, "datetime"), (plain(datetime(2020, 1, 1, 12))[1],))
    texts = ["2020-01-01", "2020-01-01 12:00:00.000", "2020-01-01T12:00:00.000000001"]
    check_stops(SQLITE, test, texts[2:])
    assert labels(DUCKDB, test, pa.array(pd.to_datetime(texts, format="ISO8601"))) == [1, 1, 0]


MIDNIGHT = datetime(2021, 3, 24)
STEPS = [timedelta(*step) for step in [(0,), (1,), (0, 45_000), (-3, 0, 500_000), (9,)]]
INDIA = timezone(timedelta(hours=5.5))
TIMES = {
    "dates": [MIDNIGHT.date() + timedelta(days) for days in range(5)],
    "times": [MIDNIGHT + step for step in STEPS],
    "zoned": [MIDNIGHT.replace(tzinfo=INDIA) + step for step in STEPS],
}


@each()
@pytest.mark.parametrize("name", TIMES)
def test_times_as_categories_are_known_in_the_database(database, name):
    times = TIMES[name]
    column = Column("x", 0, "category", tuple(sorted(as_category(*plain(t)) for t in times[:4])))
    for members in column.categories[:2], column.categories[1::2]:
        check(database, InSet(column, members), [*times, None])
        check(database, InSet(column, members), [*column.categories])


@each()
def test_times_of_day_are_read_as_the_model_prints_them_or_stop_the_query(database):
    printed = InSet(Column("x", 0, "category", ("08:00:00", "09:00:00")), ("08:00:00",))
    check(database, printed, ["08:00:00", "09:00:00", "10:00:00"])
    check_stops(database, printed, ["08:00:00.000000"])  # as pandas stores them in SQLite
    if database.dialect in ("duckdb", "postgresql"):
        check(database, printed, [time(8), time(9)])
        typed = InSet(Column("x", 0, "category", ("8:00", "9:00")), ("8:00",))
        check_stops(database, typed, [time(8)])
