"""Time each export, and the exported code, on models of the usual size and of ten times that.

    python benchmarks/exports.py [writing] [running] [--rows 50000]

A query is timed as it fills a table, beside one that only copies the rows. PostgreSQL is included
if LEARNER_TEST_POSTGRES holds a connection string.
"""

import argparse
import os
import sqlite3
import tempfile
from dataclasses import replace
from functools import partial
from operator import methodcaller
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
from report import best_seconds, parse_parts, print_row, print_table, timed

import learner
import robdd


def table(row_count, width):
    """Numbers and words, and a log-odds to which each column adds."""
    rng, columns, logit = np.random.default_rng(0), {}, 0
    for at in range(width):
        codes = rng.integers(0, 8, row_count)
        logit = logit + rng.normal(0, 3 / width**0.5, 8).cumsum()[codes] / 2
        words = np.array([f"Kind-{k}" for k in range(8)])[codes]
        columns[f"x{at}"] = words if at % 4 == 3 else (codes + rng.random(row_count)).round(2)
    chance = 1 / (1 + np.exp(logit.mean() - logit))
    return pd.DataFrame(columns), rng.random(row_count) < chance


def fitted():
    for form, row_count, width, options in (
        ("card", 12_000, 8, {"max_nodes": 20}),
        ("card", 30_000, 80, {"max_nodes": 200, "graph_weight": 0.1}),
        ("graph", 12_000, 8, {"max_nodes": 20}),
        ("graph", 2_000, 12, {"exact": True}),
    ):
        model = learner.fit(*table(row_count, width), form=form, **options)
        yield f"{form} of {model.n_nodes}", model, width


def writing(models, _):
    def reloaded(model):
        with tempfile.TemporaryDirectory() as folder:
            model.save(Path(folder, "model.json"))
            return learner.load(Path(folder, "model.json"))

    calls = {"`str`": str, "`save`, `load`": reloaded}
    for form in "sql", "python", "rules", "svg", "report", "aiger":
        calls[f"`to_{form}`"] = methodcaller(f"to_{form}")
    calls["`to_bdd`"] = methodcaller("to_bdd", True)

    def cell(call, model):
        """On a copy, so that nothing is remembered between runs."""
        try:
            seconds = min(timed(call, replace(model))[0] for _ in range(2))
        except (ValueError, robdd.NodeLimitError):
            return "refused"
        return f"{1000 * seconds:,.{int(seconds < 0.01)}f}"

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
    parser.add_argument("--rows", type=int, default=50_000, help="that each query scores")
    args = parse_parts(parser, writing, running)
    models = list(fitted())
    for part in args.parts:
        part(models, args.rows)


if __name__ == "__main__":
    main()
