"""Time each export, and the exported code, on the large cards that a default fit gives.

    python benchmarks/exports.py [writing] [running] [--rows 20000]

The tables are wide and every column matters, so the cards are as long as defaults let them be. A
query is timed, with its planning, as it fills a table, beside one that only copies the rows.
PostgreSQL is included if LEARNER_TEST_POSTGRES holds a connection string.
"""

import argparse
import os
import sqlite3
import tempfile
import time
from dataclasses import replace
from functools import partial
from operator import methodcaller
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
from report import best_seconds, parse_parts, print_row, print_table

import learner
import robdd

CLASSES = 10


def table(row_count, width, task="risk"):
    """Skewed numbers, even numbers and words, each of which adds to the target."""
    rng, columns = np.random.default_rng(0), {}
    effects = rng.normal(0, 3 / width**0.5, (width, CLASSES))
    sums = np.zeros((row_count, CLASSES))
    for at, effect in enumerate(effects):
        value = rng.normal(size=row_count)
        sums += value[:, None] * effect
        words = np.array([f"Kind-{k}" for k in range(8)])[(2 * value + 4).clip(0, 7).astype(int)]
        choices = (50 + 10 * value).round(), value.round(2), (100 * np.exp(value)).round(2), words
        columns[f"x{at}"] = choices[at % 4]
    noisy = sums + rng.gumbel(size=sums.shape)
    targets = {"risk": noisy[:, 0] > noisy[:, 1], "amount": noisy[:, 0], "classes": noisy.argmax(1)}
    return pd.DataFrame(columns), targets[task]


def fitted():
    for task, width, options in (
        ("risk", 12, {}),
        ("risk", 60, {}),
        ("amount", 60, {}),
        ("classes", 24, {}),
        ("risk", 12, {"form": "graph"}),
    ):
        model = learner.fit(*table(12_000, width, task), **options)
        yield f"{task}: {model.form} of {model.n_nodes}", model, width


def writing(models, _):
    def reloaded(model):
        with tempfile.TemporaryDirectory() as folder:
            model.save(Path(folder, "model.json"))
            return learner.load(Path(folder, "model.json"))

    calls = {"`str`": str, "`save`, `load`": reloaded}
    for form in "sql", "python", "rules", "aiger", "verilog":
        calls[f"`to_{form}`"] = methodcaller(f"to_{form}")
    calls["`to_sql(reasons=3)`"] = methodcaller("to_sql", reasons=3)
    calls["`to_bdd`"] = lambda model: model.to_bdd(model.classes[0])

    def cell(call, model):
        """On a copy, so that nothing is remembered between runs."""
        start, remark = time.process_time(), ""
        try:
            call(replace(model))
        except (ValueError, robdd.NodeLimitError):
            remark = " to refuse"
        seconds = time.process_time() - start
        return f"{1000 * seconds:,.{int(seconds < 0.01)}f}{remark}"

    for call in calls.values():
        cell(call, learner.fit(*table(300, 4), form="card"))  # imports what the export needs
    print_table(["ms to write", *(title for title, _, _ in models)])
    for name, call in calls.items():
        print_row(name, *(cell(call, model) for _, model, _ in models))


def connections(frame):
    lite, duck = sqlite3.connect(":memory:"), duckdb.connect(config={"threads": 1})
    frame.to_sql("t", lite, index=False)
    duck.from_df(frame).create("t")
    yield from {"sqlite": lite, "duckdb": duck}.items()
    if address := os.environ.get("LEARNER_TEST_POSTGRES"):
        import psycopg

        with psycopg.connect(address, autocommit=True) as server:
            types = (
                f"{name} {'float8' if frame[name].dtype == float else 'text'}" for name in frame
            )
            server.execute(f"CREATE TEMPORARY TABLE t ({', '.join(types)})")
            with server.cursor().copy("COPY t FROM STDIN (FORMAT csv)") as copy:
                copy.write(frame.to_csv(header=False, index=False))
            server.execute("ANALYZE t")
            yield "postgresql", server


def fill(database, query):
    database.execute(f"CREATE TEMPORARY TABLE filled AS {query}")
    database.execute("DROP TABLE filled")


def running(models, row_count):
    found = {}
    for _, model, width in models:
        frame = table(row_count, width)[0]
        for name, database in connections(frame):
            queries = model.to_sql(dialect=name), "SELECT * FROM t"
            ours, copy = (best_seconds(partial(fill, database, q), 0.2, 1) for q in queries)
            cell = f"{1e6 * ours / row_count:.2g} ({1e6 * copy / row_count:.2g})"
            found.setdefault(name, []).append(cell)
        module, rows = {}, frame[:5000].to_dict("records")
        exec(model.to_python(), module)
        for name, call in ("Python", module["predict"]), ("`predict_one`", model.predict_one):
            seconds = best_seconds(lambda call=call, rows=rows: list(map(call, rows)), 0.1, 1)
            found.setdefault(name, []).append(f"{1e6 * seconds / len(rows):.2g}")
    heading = ["µs a row (to copy it)", *(title for title, _, _ in models)]
    print_table(heading, *([name, *cells] for name, cells in found.items()))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=20_000, help="that each query scores")
    args = parse_parts(parser, writing, running)
    models = list(fitted())
    for part in args.parts:
        part(models, args.rows)


if __name__ == "__main__":
    main()
