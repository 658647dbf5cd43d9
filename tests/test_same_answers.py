"""A random table, written in each format, gets the same answers by every road."""

import csv
import io
import pickle
import re
import sqlite3
from contextlib import closing, redirect_stderr, redirect_stdout
from datetime import date, timedelta

import duckdb
import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import learner
from learner import files
from learner.cli import main

ROW_COUNT = 300
WORDS = (
    ["yes", "no"],
    ["t", "f"],
    ["red", "light blue", "Zoë", "it's"],
    ["02139", "10001", "00501"],
    ["08:00", "09:30"],
)


def random_table(rng, task):
    """Columns of each type, some with blanks, and a target that hangs on three of them."""
    words = WORDS[rng.integers(len(WORDS))]
    draws = {
        "count": lambda k: int(k * 7001),
        "size": lambda k: round(k * 13.37 - 900, 2),
        "kind": lambda k: words[k % len(words)],
        "flag": lambda k: k % 2 == 0,
        "born": lambda k: date(1945, 1, 13) + timedelta(days=97 * k),
    }
    table, effects = {}, []
    for name, draw in draws.items():
        steps, is_blank = (
            rng.integers(0, 200, ROW_COUNT),
            rng.random(ROW_COUNT) < rng.choice([0, 0.2]),
        )
        table[name] = [
            None if b else draw(k) for k, b in zip(steps.tolist(), is_blank, strict=True)
        ]
        is_high = steps % 2 == 0 if name in ("kind", "flag") else steps > rng.integers(60, 140)
        effects.append(np.where(is_blank, rng.integers(2), is_high))
    score = np.array([3, 2, 2]) @ rng.permutation(effects)[:3]
    y = {
        "classes": np.array(["low", "mid", "high"])[score // 3],
        "risk": np.where(rng.random(ROW_COUNT) < (score + 0.3) / 9, "bad", "good"),
        "amount": (1000 + 250 * score + rng.normal(0, 40, ROW_COUNT)).round(1),
    }
    return table | {"y": y[task].tolist()}


def lines(table, spell, separator=","):
    rows = zip(*table.values(), strict=True)
    return "".join(separator.join(map(spell, row)) + "\n" for row in rows)


def plain(value, blank=""):
    return blank if value is None else str(value)


def american(value):
    if type(value) in (int, float):
        return f'"{value:,}"'
    if isinstance(value, date):
        return f"{value.month}/{value.day}/{value:%y}"
    return str(value).upper() if isinstance(value, bool) else plain(value, "N/A")


def german(value):
    if type(value) in (int, float):
        return f"{value:,}".translate(str.maketrans(".,", ",."))
    return f"{value:%d.%m.%Y}" if isinstance(value, date) else plain(value)


def delimited(spell, separator):
    def write(table, path):
        path.write_text(separator.join(table) + "\n" + lines(table, spell, separator), "utf-8")

    return write


def sheet(table, path):
    book = openpyxl.Workbook()
    for row in list(table), *zip(*table.values(), strict=True):
        book.active.append(row)
    book.save(path)


def declared(table, number, day, listing):
    for name, cells in table.items():
        known = sorted({cell for cell in cells if cell is not None})
        kinds = {int: number, float: number, date: day}
        yield name, kinds.get(type(known[0])) or listing(known)


def arff(table, path):
    def spell(value):
        return f'"{value}"' if isinstance(value, str) else plain(value, "?")

    kinds = declared(table, "real", "date yyyy-MM-dd", lambda v: f"{{{','.join(map(spell, v))}}}")
    head = "".join(f"@attribute {name} {kind}\n" for name, kind in kinds)
    path.write_text(f"{head}@data\n{lines(table, spell)}", "utf-8")


def c45(table, path):
    def spell(value):
        return plain(value, "?").replace(":", "\\:")

    kinds = declared(table, "continuous", "date", lambda values: ", ".join(map(spell, values)))
    names = "y.\n" + "".join(f"{name}: {kind}.\n" for name, kind in kinds)
    path.with_suffix(".names").write_text(names, "utf-8")
    path.write_text(lines(table, spell), "utf-8")


FORMATS = {  # the writer, and the separator if a database would load the file as CSV
    "plain.csv": (delimited(plain, ","), ","),
    "padded.csv": (delimited(lambda value: f" {plain(value, '?')}", ","), ","),
    "american.csv": (delimited(american, ","), ","),
    "german.csv": (delimited(german, ";"), ";"),
    "t.tsv": (delimited(lambda value: plain(value, "NULL"), "\t"), "\t"),
    "t.xlsx": (sheet, None),
    "t.parquet": (lambda table, path: pq.write_table(pa.table(table), path), None),
    "t.arff": (arff, None),
    "t.data": (c45, None),
}


def command(*words):
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        assert main(list(map(str, words))) == 0, err.getvalue()
    return out.getvalue()


def exported(model, path, separator, table):
    """The answers of each export, on the file as its own tools load it."""
    with closing(duckdb.connect()) as duck, closing(sqlite3.connect(":memory:")) as lite:
        if separator:
            with open(path, encoding="utf-8", newline="") as file:
                rows = list(csv.DictReader(file, delimiter=separator))
            yield "predict on text", model.predict(rows).tolist()
            lite.execute(f"CREATE TABLE t({', '.join(f'{name} TEXT' for name in table)})")
            marks = ", ".join(f":{name}" for name in table)
            lite.executemany(f"INSERT INTO t VALUES ({marks})", rows)
            duck.execute("CREATE TABLE loaded AS FROM read_csv(?)", [str(path)])
            for road, database, query in (
                ("SQLite on text", lite, model.to_sql()),
                ("DuckDB on the file", duck, model.to_sql("loaded", "duckdb")),
            ):
                try:
                    yield road, [row[-1] for row in database.execute(query).fetchall()]
                except (sqlite3.Error, duckdb.Error) as error:  # other spellings may stop a query
                    assert path.name != "plain.csv"
                    assert re.search(r"column \w+ needs|Could not convert string", str(error))
        else:
            rows = pa.table(table).to_pylist()
        duck.register("t", pa.table(table))
        yield "DuckDB", [row[-1] for row in duck.execute(model.to_sql("t", "duckdb")).fetchall()]
    module = {}
    exec(model.to_python(), module)
    yield "Python", list(map(module["predict"], rows))
    if model.task == "classes":
        rules = model.to_rules()
        yield "rules", [next(rule.label for rule in rules if rule.matches(row)) for row in rows]


def check(folder, name, task, seed):
    table, path = random_table(np.random.default_rng(seed), task), folder / name
    write, separator = FORMATS[name]
    write(table, path)
    X, y = files.read(path)
    assert y.tolist() == table["y"]
    model = learner.fit(X, y)
    assert model.n_nodes >= 2
    if name in ("t.arff", "t.data"):  # these formats have no booleans
        table["flag"] = [None if flag is None else str(flag) for flag in table["flag"]]
    expected = model.predict(table).tolist()

    command("fit", path, "-o", folder / "m.json")
    loaded = learner.load(folder / "m.json")
    assert str(loaded) == str(model)
    printed = command("predict", folder / "m.json", path).split()[1:]
    answers = {
        "library": model.predict(X).tolist(),
        "command line": list(map(type(expected[0]), printed)),
        "reloaded": loaded.predict(files.read(path, like=loaded)[0]).tolist(),
        "pickled": pickle.loads(pickle.dumps(model)).predict(X).tolist(),
        **dict(exported(loaded, path, separator, table)),
    }
    same = pytest.approx(expected) if task == "amount" else expected
    assert [road for road, found in answers.items() if found != same] == []


@pytest.mark.parametrize("task", ["classes", "risk", "amount"])
@pytest.mark.parametrize("name", FORMATS)
def test_every_road_gives_the_same_answers(name, task, tmp_path):
    check(tmp_path, name, task, seed=[list(FORMATS).index(name), len(task)])
