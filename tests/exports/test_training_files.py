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
    "numbers": ["-", "1e-3", "0.25", "0.5", "7", "inf"],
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
MISREAD_BY_DUCKDB = {
    "points between thousands": ["1.200", "900.000", "950.000", "990.500"],
    "days that could be years": [f"{day:%d/%m/%y}" for day in DAYS],
}


def trained(folder, texts, **options):
    """A file, the model of it, and the labels that it predicts there."""
    path = folder / "table.csv"
    labels = ["AB"[2 * at >= len(texts)] for at in range(len(texts))] * 30
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file).writerows([("x", "y"), *zip(texts * 30, labels, strict=True)])
    X, y = learner.files.read(path, **options)
    model = learner.fit(X, y)
    assert model.predict(X).tolist() == labels
    return path, model, labels


@pytest.fixture(scope="module", params=COLUMNS)
def case(request, tmp_path_factory):
    return trained(tmp_path_factory.mktemp("file"), COLUMNS[request.param])


def in_duckdb(path, model, options=""):
    DUCKDB.connection().execute(f"CREATE OR REPLACE TABLE t AS FROM read_csv('{path}'{options})")
    return [row[-1] for row in DUCKDB.run(model.to_sql(dialect="duckdb"))[1]]


@each()
def test_loaded_as_text(case, database):
    """As SQLite's .import, PostgreSQL's COPY into text columns and Spark's reader leave it."""
    path, model, labels = case
    with path.open(newline="", encoding="utf-8-sig") as file:
        assert database.predict(model, pa.Table.from_pylist([*csv.DictReader(file)])) == labels


def test_loaded_by_duckdb(case):
    path, model, labels = case
    assert in_duckdb(path, model) == labels


def test_loaded_by_dict_reader(case):
    path, model, labels = case
    with path.open(newline="", encoding="utf-8") as file:
        assert list(map(load_python(model)["predict"], csv.DictReader(file))) == labels


@pytest.mark.parametrize("name", MISREAD_BY_DUCKDB)
def test_a_column_that_duckdb_misreads_stops_the_query(name, tmp_path):
    options = {"decimal": ","} if "points" in name else {}
    path, model, labels = trained(tmp_path, MISREAD_BY_DUCKDB[name], **options)
    with pytest.raises(Exception, match=r"column x needs .*text, as"):
        in_duckdb(path, model)
    assert in_duckdb(path, model, ", all_varchar = true") == labels
