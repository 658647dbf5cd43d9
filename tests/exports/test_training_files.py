"""Exports agree with `predict` on the model's own training file, as other tools load it."""

import csv
from datetime import date, datetime, timedelta

import pyarrow as pa
import pytest
from databases import DUCKDB, each
from export_checks import load_python

import learner

DAYS = [date(2021, 3, 9) + timedelta(5 * step) for step in range(8)]
BIRTHS = [date(1935 + 9 * step, 3, 24) for step in range(8)]
HOURS = [datetime(2021, 3, 27, 9) + timedelta(hours=step) for step in range(8)]

# The texts of a column. The first half get one label, and the rest the other.
COLUMNS = {
    "yes/no": ["yes", "no"],
    "Yes/No with blanks": ["Yes", "", "No", "No"],
    "t/f": ["t", "f"],
    "y/n": ["y", "n"],
    "True/False": ["True", "False"],
    "0/1 with blanks": ["1", "NA", "0", "0"],
    "empty text": ["", "red", "blue", "green"],
    "? text": ["?", "?", "red", "blue"],
    "blank or not": ["", "", "", "", "a", "b", "c", "d"],
    "padded": [" red", "red ", " blue", "blue"],
    "accents": ["Élan", "Ko\u0308ln", "New\xa0York", "élite", "Koln", "York"],
    "hh:mm": ["8:00", "10:15", "09:30", "11:00"],
    "codes": ["007", "02139", "010", "12"],
    "numbers among words": ["1.0", "many", "2", "few"],
    "numbers": ["-", "1e-3", "0.25", "0.5", "7", "1e9"],
    "special codes": ["-999", "-999", "-999", "-999", "1", "2", "3", "4"],
    "thousands": ["950", "1,200", "1,250.5", "1,000,000"],
    "decimal commas": ["0,5", "900,25", "1.200,5", "2.000"],
    "money": ["($1,200)", "$5", "$80.50", "$1,200"],
    "shares": ["0.5%", "7%", "7.1%", "100%"],
    "large integers": [str(2**53 + step) for step in range(4)],
    "ISO dates": ["", *map(str, DAYS[1:])],
    "day first": [f"{day:%d/%m/%Y}" for day in DAYS],
    "month first": [f"{day.month}/{day.day}/{day.year}" for day in DAYS],
    "births": [f"{day:%m/%d/%y}" for day in BIRTHS],
    "births, day first": [f"{day:%d/%m/%y}" for day in BIRTHS],
    "month names": [f"{day:%d-%b-%Y}" for day in DAYS],
    "times": [f"{hour:%m/%d/%Y %I:%M %p}" for hour in HOURS],
    "offsets": [f"{hour:%Y-%m-%dT%H:%M:%S}+01:00" for hour in HOURS],
}
# A query does not read these as text.
SPELLED_OTHERWISE = {"thousands", "decimal commas", "money", "shares", "day first", "month first"}
SPELLED_OTHERWISE |= {"births", "births, day first", "month names", "times"}


def trained(folder, texts):
    """A file, the model of it, and the labels that it predicts there."""
    path = folder / "table.csv"
    labels = ["AB"[2 * at >= len(texts)] for at in range(len(texts))] * 30
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file).writerows([("x", "y"), *zip(texts * 30, labels, strict=True)])
    X, y = learner.files.read(path)
    model = learner.fit(X, y)
    assert model.predict(X).tolist() == labels
    return path, model, labels


@pytest.fixture(scope="module", params=COLUMNS)
def case(request, tmp_path_factory):
    return request.param, *trained(tmp_path_factory.mktemp("file"), COLUMNS[request.param])


@each()
def test_loaded_as_text(case, database):
    """As SQLite's .import, PostgreSQL's COPY into text columns and Spark's reader leave it."""
    name, path, model, labels = case
    with path.open(newline="", encoding="utf-8-sig") as file:
        table = pa.Table.from_pylist([*csv.DictReader(file)])
    if name in SPELLED_OTHERWISE:
        with pytest.raises(Exception, match="column x needs"):
            database.predict(model, table)
    else:
        assert database.predict(model, table) == labels


def test_loaded_by_duckdb(case):
    name, path, model, labels = case
    DUCKDB.connection().execute(f"CREATE OR REPLACE TABLE t AS FROM read_csv('{path}')")
    query = model.to_sql(dialect="duckdb")
    if name in ("thousands", "decimal commas", "money", "shares", "month names", "times", "hh:mm"):
        with pytest.raises(Exception, match="column x needs"):
            DUCKDB.run(query)
    else:  # it guesses the centuries of births for itself
        expected = (
            model.predict(pa.table(DUCKDB.connection().table("t"))) if "births" in name else labels
        )
        assert [row[-1] for row in DUCKDB.run(query)[1]] == list(expected)


def test_loaded_by_dict_reader(case):
    _, path, model, labels = case
    with path.open(newline="", encoding="utf-8") as file:
        assert list(map(load_python(model)["predict"], csv.DictReader(file))) == labels
