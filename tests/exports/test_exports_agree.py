"""Every export gives the label that `predict` gives, on every row."""

import numpy as np
import pytest
from export_checks import (
    arrow_table,
    bit_rows,
    chain_model,
    counter_model,
    load_python,
    predictions,
    run_duckdb,
    run_sqlite,
)
from hypothesis import given, settings
from models import KINDS, models_and_rows

import robdd

LARGE = {
    "parity of 20": (counter_model(20), 0.5),
    "200 levels, 1,000 nodes": (counter_model(200, 5), 0.5),
    "a list that nests": (chain_model(200, True), 0.99),
    "a list that falls through": (chain_model(200, False), 0.01),
}


def outcome_matrix(model, rows):
    found = [[test.holds(row[test.column.key]) for test in model.tests] for row in rows]
    return np.array(found, bool).reshape(len(rows), -1)


def check_sqlite(model, rows):
    names, found = run_sqlite(model.to_sql(), rows)
    assert names == [*rows[0], "prediction"]
    assert [row[-1] for row in found] == predictions(model, rows)


def check_duckdb(model, rows):
    table = arrow_table(model, rows)
    found = run_duckdb(model.to_sql(dialect="duckdb"), table)
    assert found.column_names == [*rows[0], "prediction"]
    assert found["prediction"].to_pylist() == model.predict(table).tolist()


def check_python(model, rows):
    module, expected = load_python(model), predictions(model, rows)
    found = [module["predict"](row) for row in rows]
    assert found == expected and list(map(type, found)) == list(map(type, expected))
    assert [module["predict"](list(row.values())) for row in rows] == expected
    probabilities = model.predict_proba([list(row.values()) for row in rows])
    assert [module["predict_proba"](row) for row in rows] == probabilities.tolist()


def check_bdd(model, rows):
    bdd = robdd.BDD()
    functions = {label: model.to_bdd(label, bdd) for label in model.classes}
    for outcomes, label in zip(outcome_matrix(model, rows), predictions(model, rows), strict=True):
        values = dict(zip(bdd.order, outcomes.tolist(), strict=True))
        assert [found for found, f in functions.items() if bdd.evaluate(f, values)] == [label]


@settings(max_examples=100)
@given(models_and_rows(kinds=tuple(kind for kind in KINDS if kind != "duration"), max_tests=9))
def test_sqlite(case):
    check_sqlite(*case)


@given(models_and_rows(max_tests=9))
def test_duckdb(case):
    check_duckdb(*case)


@given(models_and_rows(max_tests=9))
def test_python_and_bdd(case):
    check_python(*case)
    check_bdd(*case)


@given(models_and_rows(max_tests=9))
def test_rules(case):
    model, rows = case
    rules = model.to_rules()
    for row, label in zip(rows, predictions(model, rows), strict=True):
        assert {rule.label for rule in rules if rule.matches(row)} == {label}


@pytest.mark.parametrize("name", LARGE)
@pytest.mark.parametrize("check", [check_sqlite, check_duckdb, check_python, check_bdd])
def test_large_graphs(name, check):
    model, chance = LARGE[name]
    check(model, bit_rows(model, 20, chance))


@pytest.mark.parametrize(
    "export",
    [
        lambda model: model.to_sql(),
        lambda model: model.to_sql(dialect="duckdb"),
        lambda model: model.to_python(),
        lambda model: model.to_verilog(),
        lambda model: model.to_aiger(),
        lambda model: model.to_dot(),
    ],
)
def test_size_grows_with_the_nodes(export):
    assert len(export(counter_model(40))) < 2.3 * len(export(counter_model(20)))
