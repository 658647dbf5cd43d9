import contextlib
import math
import sqlite3
from datetime import UTC, date, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from export_checks import (
    DUCKDB,
    bit_rows,
    chain_model,
    counter_model,
    one_test_model,
    predictions,
    quote,
    run_duckdb,
    run_sqlite,
)
from hypothesis import given
from hypothesis import strategies as st
from models import build_model

import learner
from learner.exports import DIALECTS
from learner.graph import Graph
from learner.table import Column, InSet, Threshold

FLOAT = Column("x", 0, "float")
finite = st.floats(allow_nan=False, allow_infinity=False)
short_decimals = st.builds(lambda m, e: m / 10**e, st.integers(-(10**9), 10**9), st.integers(0, 12))


def labels(model, values, dialect, types=""):
    """What the query predicts for these values of the model's one column."""
    name, query = model.columns[0].name, model.to_sql(dialect=dialect)
    if dialect == "duckdb":
        return run_duckdb(query, pa.table({name: values}))["prediction"].to_pylist()
    return [row[-1] for row in run_sqlite(query, [{name: value} for value in values], types)[1]]


def check(test, values, dialect):
    assert labels(one_test_model(test), values, dialect) == [int(test.holds(v)) for v in values]


@pytest.mark.parametrize("dialect", DIALECTS)
@given(cut=finite | short_decimals, blank=st.booleans())
def test_any_double_is_an_exact_threshold(dialect, cut, blank):
    values = [math.nextafter(cut, to) for to in (-math.inf, cut, math.inf)]
    check(Threshold(FLOAT, (cut,), blank), [*values, math.nan, math.inf, None], dialect)


def test_sqlite_thresholds_survive_its_parser():
    """About one short decimal in a few thousand is read as its neighbour by some versions."""
    writer = DIALECTS["sqlite"](None)
    cuts = (np.random.default_rng(0).integers(1, 10**9, 8000) / 10**8).tolist()
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        assert [database.execute(f"SELECT {writer.number(c)}").fetchone()[0] for c in cuts] == cuts


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("cut", [2**53, 2**53 + 1, 2**53 + 3, -(2**62) - 1, 2**63 + 1])
def test_large_integers_in_integer_and_real_columns(dialect, cut):
    test = Threshold(Column("x", 0, "integer"), (cut,))
    check(test, [min(cut + step, 2**63 - 1) for step in range(-2, 3)], dialect)
    check(test, [math.nextafter(cut, to) for to in (-math.inf, cut, math.inf)], dialect)


@pytest.mark.parametrize("dialect", DIALECTS)
@given(st.lists(st.text(st.characters(codec="utf-8")), min_size=3, max_size=3, unique=True))
def test_any_text_stays_text(dialect, texts):
    name = texts[0].replace("\0", "") + "'\""
    test = InSet(Column(name, 0, "category", tuple(sorted(texts))), tuple(sorted(texts[:2])))
    model = one_test_model(test, np.array(texts[1:], dtype=object))
    assert labels(model, [*texts, None], dialect) == [texts[2], texts[2], texts[1], texts[1]]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_test_with_many_cuts(dialect):
    check(Threshold(FLOAT, tuple(range(2100))), [-1.0, 0.5, 2.0, 1200.5, 2099.0, None], dialect)


def test_sqlite_reads_numbers_imported_as_text():
    model = one_test_model(Threshold(FLOAT, (30,), blank=False))
    values = ["4", "30", "100", "3e1", " 7 ", "30.5", "", "?"]
    assert labels(model, values, "sqlite", "TEXT") == [1, 1, 0, 1, 1, 0, 0, 0]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_booleans_as_text_and_numbers(dialect):
    model = one_test_model(InSet(Column("x", 0, "boolean", (False, True)), (True,), blank=True))
    assert labels(model, ["True", "false", "0", "1", None], dialect) == [1, 0, 0, 1, 1]
    assert labels(model, [0.0, 1.0, math.nan], dialect) == [0, 1, 1]


def test_sqlite_keeps_mixed_categories_apart():
    test = InSet(Column("x", 0, "category", (1, 2, "1", "2")), (1, "2"))
    check(test, [1, 1.0, "1", 2, "2", None], "sqlite")


def test_categories_keep_their_case_under_any_collation():
    model = one_test_model(InSet(Column("x", 0, "category", ("Red", "red")), ("red",)))
    assert labels(model, ["Red", "red"], "sqlite", "TEXT COLLATE NOCASE") == [0, 1]
    DUCKDB.execute("CREATE OR REPLACE TABLE cased (x VARCHAR COLLATE NOCASE)")
    DUCKDB.execute("INSERT INTO cased VALUES ('Red'), ('red')")
    assert DUCKDB.execute(model.to_sql("cased", "duckdb")).fetchall() == [("Red", 0), ("red", 1)]


def test_duckdb_widens_float32_as_predict_does():
    values = pa.array([0.1, 0.09999999], pa.float32())
    assert labels(one_test_model(Threshold(FLOAT, (0.1,))), values, "duckdb") == [0, 1]


def test_times_in_other_zones_and_units():
    noon = datetime(2020, 1, 1, 12, tzinfo=UTC)
    zoned = Threshold(Column("x", 0, "zoned"), (int(noon.timestamp()) * 10**6,))
    east = noon.astimezone(timezone(timedelta(hours=5, minutes=30)))
    steps = [timedelta(microseconds=step) for step in (-1, 0, 1)]
    texts = [(east + step).isoformat() for step in steps]
    assert labels(one_test_model(zoned), texts, "sqlite") == [1, 1, 0]
    naive = one_test_model(Threshold(Column("x", 0, "datetime"), zoned.cuts))
    texts = ["2020-01-01", "2020-01-01 12:00:00.000", "2020-01-01T12:00:00.000000001"]
    assert labels(naive, texts, "sqlite") == [1, 1, 0]
    stamps = pa.array(pd.to_datetime(texts, format="ISO8601"))
    assert labels(naive, stamps, "duckdb") == [1, 1, 0]


@pytest.mark.parametrize("table", ["stage0", "stage1", "input", "source", 'a "b".c'])
def test_other_columns_pass_through_whatever_their_names(table):
    model = counter_model(6)
    extra = dict.fromkeys(["node", "input", "original", "source", "stage1", "true"], 7)
    rows = [row | extra for row in bit_rows(model, 8)]
    expected = [(*r.values(), y) for r, y in zip(rows, predictions(model, rows), strict=True)]
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        pd.DataFrame(rows).to_sql(table, database, index=False)
        assert database.execute(model.to_sql(table, schema="main")).fetchall() == expected
    DUCKDB.register("rows", pa.Table.from_pylist(rows))
    DUCKDB.execute(f"CREATE OR REPLACE TABLE {quote(table)} AS FROM rows")
    assert DUCKDB.execute(model.to_sql(table, "duckdb")).fetchall() == expected
    DUCKDB.execute(f"DROP TABLE {quote(table)}")


@pytest.mark.parametrize("model", [counter_model(40), chain_model(40, True)])
def test_the_query_can_be_nested_and_filtered(model):
    rows = bit_rows(model, 30, 0.9)
    count = predictions(model, rows).count(1)
    outer = "WITH p AS (SELECT * FROM ({})) SELECT count(*) AS n FROM p WHERE prediction = 1"
    assert run_sqlite(outer.format(model.to_sql()), rows)[1] == [(count,)]
    found = run_duckdb(outer.format(model.to_sql(dialect="duckdb")), pa.Table.from_pylist(rows))
    assert found["n"].to_pylist() == [count]


def test_a_missing_column_is_an_error_and_not_a_string():
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        run_sqlite(one_test_model(Threshold(FLOAT, (1,))).to_sql(), [{"y": 1}])


def test_the_output_never_hides_a_column():
    model = one_test_model(Threshold(Column("Prediction", 0, "float"), (1,)))
    assert run_sqlite(model.to_sql(), [{"Prediction": 0}])[0] == ["Prediction", "prediction_"]
    assert run_sqlite(model.to_sql(output="y"), [{"Prediction": 0}])[0] == ["Prediction", "y"]


def test_other_labels_come_out_as_text():
    model = one_test_model(Threshold(FLOAT, (1,)), [date(2020, 1, 1), date(2021, 1, 1)])
    assert labels(model, [2, 0], "sqlite") == ["2020-01-01", "2021-01-01"]


def test_refusals_name_the_cause():
    model = one_test_model(Threshold(FLOAT, (1,)))
    with pytest.raises(ValueError, match="Choose sqlite or duckdb"):
        model.to_sql(dialect="oracle")
    with pytest.raises(ValueError, match="NUL"):
        model.to_sql("a\0b")
    with pytest.raises(ValueError, match="no type for the durations"):
        one_test_model(Threshold(Column("x", 0, "duration"), (1,))).to_sql()
    columns, graph = [FLOAT, Column("X", 1, "float")], Graph(((0, ~0, ~1),), 0)
    with pytest.raises(ValueError, match="cannot tell the columns 'x' and 'X' apart"):
        build_model(columns, [0, 1], model.tests, graph).to_sql()


MIDNIGHT = datetime(2021, 3, 24)
STEPS = [timedelta(*step) for step in [(0,), (1,), (0, 45_000), (-3, 0, 500_000), (9,)]]
INDIA = timezone(timedelta(hours=5.5))


@pytest.mark.parametrize(
    "times",
    [
        [MIDNIGHT.date() + timedelta(days) for days in range(5)],
        [MIDNIGHT + step for step in STEPS],
        [MIDNIGHT.replace(tzinfo=INDIA) + step for step in STEPS],
        STEPS,
        ["2021-03-24", "2021-03-24 00:00:00", "0:00:01", "2021-03-24T00:00", "other"],
    ],
    ids=["dates", "times", "zoned", "durations", "text"],
)
def test_times_as_categories_are_known_in_the_database(times):
    rows = [{"when": value} for value in [*times, None]]
    for chosen in times[:4]:
        X = {"when": times[:4] * 30}
        model = learner.fit(X, [int(value == chosen) for value in X["when"]], categorical=["when"])
        expected = predictions(model, rows)
        assert expected[:4] == [int(value == chosen) for value in times[:4]]
        for table in pa.Table.from_pylist(rows), pa.table({"when": [*model.columns[0].categories]}):
            found = run_duckdb(model.to_sql(dialect="duckdb"), table)["prediction"].to_pylist()
            assert found == predictions(model, table.to_pylist())
        if times is STEPS:
            with pytest.raises(sqlite3.OperationalError, match="durations as categories"):
                run_sqlite(model.to_sql(), [{"when": 10**9}])
        stored = [{"when": str(value)} for value in times] + rows[-1:]
        assert [row[-1] for row in run_sqlite(model.to_sql(), stored)[1]] == expected


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("float", "1,5"),
        ("float", "many"),
        ("date", "24/03/2021"),
        ("date", 1616544000),
        ("date", "2021-13-01"),
    ],
)
def test_sqlite_stops_at_a_value_that_it_cannot_read(kind, value):
    query = one_test_model(Threshold(Column("it's", 0, kind, low=0, high=9), (0,), True)).to_sql()
    assert [row[-1] for row in run_sqlite(query, [{"it's": v} for v in (None, "", " N/A")])[1]] == [
        1
    ] * 3
    with pytest.raises(sqlite3.OperationalError, match=f"needs .*, not {value}"):
        run_sqlite(query, [{"it's": value}])
