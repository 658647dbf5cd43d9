"""Parquet and xlsx."""

import sys
from datetime import UTC, date, datetime, time, timedelta

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

import learner
from learner import files


def test_parquet_keeps_its_types(tmp_path, values):
    table = {
        "big": [2**53 + 1, None],
        "whole": [1, -2],
        "real": [None, 0.5],
        "flag": [True, False],
        "text": ["NA", None],
        "digits": ["1", "2"],
        "day": [date(2020, 1, 2), None],
        "zoned": [datetime(2020, 1, 2, tzinfo=UTC), None],
        "y": ["p", "q"],
    }
    coded = table | {"y": pa.array(table["y"]).dictionary_encode()}
    pq.write_table(pa.table(coded), tmp_path / "t.parquet", row_group_size=1)
    assert values(tmp_path / "t.parquet") == table


def test_a_pandas_index_is_neither_input_nor_label(tmp_path, values):
    pd.DataFrame({"a": [1, 2, 3], "b": [0, 1, 0]}, index=[7, 3, 4]).to_parquet(tmp_path / "t.pq")
    assert values(tmp_path / "t.pq") == {"a": [1, 2, 3], "y": [0, 1, 0]}


def test_parquet_numbers_meet_categories_from_text(tmp_path, values):
    model = learner.fit({"a": ["1", "x"] * 20}, ["p", "q"] * 20)
    pq.write_table(pa.table({"a": [1], "y": ["p"]}), tmp_path / "t.parquet")
    assert values(tmp_path / "t.parquet", like=model)["a"] == ["1"]


@pytest.fixture
def workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("data")
    for row in (
        ["Report"],
        [],
        ["zip", "size", "day", "ok", "y"],
        ["02139", 1.234, date(2020, 1, 2), True, 1],
        ["10001", "n/a", None, False, 0],
    ):
        sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    return book, tmp_path / "t.xlsx"


def test_xlsx_finds_the_table(workbook, values):
    assert values(workbook[1]) == {
        "zip": ["02139", "10001"],
        "size": [1.234, None],
        "day": [date(2020, 1, 2), None],
        "ok": [True, False],
        "y": [1, 0],
    }
    with pytest.raises(ValueError, match=r"no sheet 'z'.*data"):
        files.read(workbook[1], sheet="z")


def test_a_merged_cell_belongs_to_each_of_its_rows(workbook, values):
    book, path = workbook
    book["data"].merge_cells("A4:A5")
    book.save(path)
    assert values(path)["zip"] == ["02139", "02139"]


def test_a_stray_far_cell_does_not_fill_the_memory(workbook):
    book, path = workbook
    book["data"]["XFD1000000"] = 1
    book.save(path)
    with pytest.raises(ValueError, match="past the limits"):
        files.read(path)


def test_written_xlsx_holds_text_as_text(saved):
    cells = ["=1+1", "02139", 2**53 + 1, 0.5]
    path = saved(files.table_bytes({"a": np.array(cells, dtype=object)}, "t.xlsx"), "t.xlsx")
    found = [(cell.value, cell.data_type) for cell in openpyxl.load_workbook(path).active["A"][1:]]
    assert found == [("=1+1", "s"), ("02139", "s"), (str(2**53 + 1), "s"), (0.5, "n")]


@pytest.mark.parametrize("name", ["t.parquet", "t.xlsx"])
def test_a_damaged_file(name, saved):
    with pytest.raises(ValueError, match="damaged"):
        files.read(saved("a,b\n1,2\n", name))


def test_a_missing_library_gets_an_install_hint(saved, monkeypatch):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[cli\]"'):
        files.read(saved("", "t.xlsx"))


def test_parquet_with_no_rows_or_only_blanks(tmp_path, values):
    for cells in [], [None]:
        columns = {"a": pa.array(cells, pa.float64()), "y": pa.array(cells, pa.string())}
        pq.write_table(pa.table(columns), tmp_path / "t.parquet")
        assert values(tmp_path / "t.parquet") == {"a": cells, "y": cells}


def test_parquet_times_as_categories_match_those_of_a_frame(tmp_path):
    frame = pd.DataFrame({"day": pd.date_range("2021-03-24", periods=3).repeat(30)})
    frame["y"] = frame["day"].dt.day == 25
    frame.to_parquet(tmp_path / "t.parquet")
    model = learner.fit(*files.read(tmp_path / "t.parquet", categorical="day"))
    assert model.predict(frame).tolist() == frame["y"].tolist()


def test_parquet_with_delta_encodings(tmp_path, values):
    table, coding = {"a": ["p", "q"], "y": [0, 1]}, {"a": "DELTA_BYTE_ARRAY"}
    pq.write_table(pa.table(table), tmp_path / "t.pq", use_dictionary=False, column_encoding=coding)
    assert values(tmp_path / "t.pq") == table


def test_ordered_categories_keep_their_levels(tmp_path):
    levels, table = ["low", "mid", "high"], {"a": ["high", "low"], "y": [0, 1]}
    ordered = pd.CategoricalDtype(levels, ordered=True)
    pd.DataFrame(table).astype({"a": ordered}).to_parquet(tmp_path / "pandas.pq")
    pl.DataFrame(table).cast({"a": pl.Enum(levels)}).write_parquet(tmp_path / "polars.pq")
    for name in "pandas.pq", "polars.pq":
        assert files.read(tmp_path / name)[0].orders == {"a": tuple(levels)}


def sheet_of(path, rows):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for at, row in enumerate(rows):
            sheet.write_row(at, 0, row)
    return path


@pytest.mark.parametrize("decimal", [None, ","])
def test_a_stored_number_is_never_reread(decimal, tmp_path, values):
    rows = [["o", "a", "b", "y"], ["1,2", 1.234, 1.234, "p"], ["2,5", 2.125, "2,5", "q"]]
    found = values(sheet_of(tmp_path / "t.xlsx", rows), decimal=decimal)
    assert (found["a"], found["b"]) == ([1.234, 2.125], [1.234, 2.5])


def test_a_formula_with_no_stored_value_is_no_blank(workbook, tmp_path):
    book, path = workbook
    book["data"]["B5"] = "=B4*2"
    book.save(path)
    zeroed = sheet_of(tmp_path / "z.xlsx", [["zip", "size", "y"], [1, "=A2*2", "p"]])
    for source in path, zeroed:
        with pytest.raises(ValueError, match="'size' has a formula with no stored value"):
            files.read(source)
        assert "zip" in files.read(source, ignore="size")[0]


def test_a_formula_gives_its_stored_value(tmp_path, values):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["a", "y"])
        sheet.write_formula(1, 0, "=1+2", None, 3)
        sheet.write_formula(1, 1, "=1-1", None, 0)
    assert values(tmp_path / "t.xlsx") == {"a": [3], "y": [0]}


def test_int96_times_keep_their_year(tmp_path, values):
    table = {"ends": [datetime(9999, 12, 31), datetime(1500, 1, 1), None], "y": [0, 1, 0]}
    as_spark = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    pq.write_table(pa.table(table), tmp_path / "t.parquet", **as_spark)
    assert values(tmp_path / "t.parquet") == table


@pytest.mark.parametrize(("frequency", "first"), [("M", "2020-01"), ("Q", "2020Q1")])
def test_periods_are_read_as_in_their_frame(frequency, first, tmp_path, values):
    periods = pd.period_range("2020-01", periods=3, freq=frequency).insert(3, pd.NaT)
    frame = pd.DataFrame({"when": periods.repeat(20), "y": np.repeat([0, 1, 0, 1], 20)})
    frame.to_parquet(tmp_path / "t.parquet")
    found = values(tmp_path / "t.parquet")["when"]
    assert (found[0], found[-1]) == (first, None)
    model = learner.fit(*files.read(tmp_path / "t.parquet"))
    assert model.predict(frame).tolist() == frame["y"].tolist()


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.csv"])
def test_durations_and_times_of_day_are_ordered(name, saved, values):
    waits = [timedelta(minutes=15 * k) for k in range(1, 201)]
    starts = [time(k // 10, k % 10) for k in range(200)]
    table = {"wait": waits, "start": starts, "y": [k > 99 for k in range(200)]}
    path = saved(files.table_bytes({k: np.array(v, object) for k, v in table.items()}, name), name)
    found = values(path)
    assert (found["wait"], found["start"][95]) == (waits, timedelta(hours=9, minutes=5))
    for ignored in "wait", "start":
        model = learner.fit(*files.read(path, ignore=ignored))
        assert model.n_nodes == 1
        assert model.predict(files.read(path, like=model)[0]).tolist() == table["y"]
        assert model.predict(table).tolist() == table["y"]


def test_an_ordered_target_keeps_its_levels(tmp_path):
    levels = ("low", "mid", "high")
    grade = pd.Categorical(["high", "low"], levels, ordered=True)
    pd.DataFrame({"a": [1, 2], "grade": grade}).to_parquet(tmp_path / "t.parquet")
    X, _ = files.read(tmp_path / "t.parquet")
    assert X.orders[X.target_name] == levels
