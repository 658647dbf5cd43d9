"""A model reads a file as it read its training file, and copies cells unchanged."""

from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

DOTTED = [f"{price:,}".replace(",", ".") for price in range(50_000, 1_500_000, 7000)]
PLAIN = list(range(0, 1000, 5))
HALVES = [f"{number},5" for number in PLAIN]
DAYS = [f"{day:02}/{month:02}/2021" for month in range(1, 13) for day in range(1, 29, 2)]


@pytest.fixture
def predict(command):
    """Learn that the first half of some cells is low and the rest high, and predict a file."""

    def run(cells, text, *options, separator=",", status=0):
        labels = ("low" if 2 * at < len(cells) else "high" for at in range(len(cells)))
        rows = (f"{cell}{separator}{label}\n" for cell, label in zip(cells, labels, strict=True))
        Path("t.csv").write_text(f"a{separator}y\n" + "".join(rows))
        Path("new.csv").write_text(text)
        command("fit t.csv -o m.json")
        out, err = command("predict m.json new.csv", *options, status=status)
        return err if status else out.splitlines()[1:]

    return run


def test_marks_and_orders_are_those_of_training(predict):
    assert predict(DOTTED, "n\ta\n1\t900.000\n", separator="\t") == ["high"]
    assert predict(PLAIN, 'a,choices\n"1,500","1,2"\n') == ["high"]
    assert predict(DAYS, "a\n01/12/2021\n12/01/2021\n") == ["high", "low"]


def test_a_file_of_another_convention_is_read_only_where_it_is_clear(predict):
    assert predict(HALVES, "a,b\n700.25,1\n", separator=";") == ["high"]
    assert "--decimal" in predict(HALVES, "a,b\n1.234,1\n", separator=";", status=2)
    assert predict(HALVES, "a,b\n1.234,1\n", "--decimal", ".", separator=";") == ["low"]
    assert "--decimal" in predict(PLAIN, "a;b\n1,234;0,5\n", status=2)
    assert predict(DAYS, "a\n12/24/2021\n") == ["high"]
    assert "--dates" in predict(DAYS, "a\n12/24/2021\n12/01/2021\n", status=2)


def test_a_row_called_total_gets_a_prediction(predict):
    assert predict(PLAIN, "firm,a,n\nShell,600,1\nBP,20,2\nTotal,620,3\n") == [
        "high",
        "low",
        "high",
    ]


def test_evaluate_scores_the_column_that_was_learned(command):
    Path("t.csv").write_text(
        "a,y,old\n" + "".join(f"{10 * n},{n // 50},{n % 2}\n" for n in range(100))
    )
    command("fit t.csv --target y -o m.json")
    assert " 0 of 100" in command("evaluate m.json t.csv").out
    Path("new.csv").write_text("a,old\n1,1\n")
    assert "no column 'y'" in command("evaluate m.json new.csv", status=2).err


def test_unseen_categories_are_named(command):
    Path("t.csv").write_text("a,y\n" + "red,p\nblue,q\n" * 20)
    Path("new.csv").write_text("a\ngreen\n")
    command("fit t.csv -o m.json")
    assert command("predict m.json new.csv").err.startswith("learner: Column 'a' holds 'green'")


def test_kept_text_is_unchanged_unless_it_could_run(predict):
    cells = "+44 (0)20 7946-0958,@ann,  x ,1.50,NA"
    found = predict(PLAIN, f"b,c,d,e,f,g,h,a\n{cells},@SUM(1),-1+1,5\n", "--keep-all")
    assert found == [f"{cells},'@SUM(1),'-1+1,5,low"]


def test_kept_cells_of_a_sheet_keep_their_types(predict, command):
    row = [1, 500.5, datetime(2024, 1, 2), True, "007"]
    book = openpyxl.Workbook()
    book.active.append(["id", "a", "day", "ok", "code"])
    book.active.append(row)
    book.save("k.xlsx")
    long = f"a,note\n5,{'x' * 40_000}\n"
    assert "32,767" in predict(PLAIN, long, "--keep-all", "-o", "o.xlsx", status=2)
    command("predict m.json k.xlsx --keep-all -o o.xlsx")
    found = [cell.value for cell in openpyxl.load_workbook("o.xlsx").active[2]]
    assert repr(found) == repr([*row, "high"])


def test_kept_columns_of_parquet_keep_their_types(predict, command):
    predict(PLAIN, "a\n1\n")
    moments = pa.array([datetime(2024, 1, 1)], pa.timestamp("ns"))
    cells = {"a": pa.array([0.1], pa.float32()), "t": moments, "l": [[1]], "d": [date(2024, 1, 2)]}
    table = pa.table(cells | {"m": [Decimal("1.10")]})
    pq.write_table(table, "k.parquet")
    line = command("predict m.json k.parquet --keep-all").out.splitlines()[1]
    assert line == "0.1,2024-01-01 00:00:00,[1],2024-01-02,1.10,low"
    command("predict m.json k.parquet --keep-all -o o.parquet")
    assert pq.read_table("o.parquet").drop_columns("prediction") == pq.read_table("k.parquet")
