"""Every export gives the answers that `predict` and `predict_proba` give, on every row."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from databases import SQLITE, each
from export_checks import (
    arrow_table,
    bit_model,
    bit_rows,
    chain_model,
    counter_model,
    load_python,
    predictions,
)
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from models import (
    ALL_SHAPES,
    CARD_SHAPES,
    CLASS_ARRAYS,
    CLASS_SHAPES,
    FORMULAS,
    KINDS,
    SHAPES,
    build_model,
    models_and_rows,
    random_model,
)

import robdd
from learner.written import Line, Written, card_of, decision_list

pytestmark = pytest.mark.filterwarnings("ignore::learner.table.UnseenWarning")


def on_bits(count, graph, classes=(0, 1), **options):
    bits = bit_model(count, [])
    return build_model(bits.columns, classes and np.array(classes), bits.tests, graph, **options)


def nested_card(count, shape):
    terms = ()
    for test in range(count):
        terms = (
            *terms,
            Line(tuple((t, True) for t in range(count - 1, test - 1, -1)), (2,)),
            Line(((test, False),), (1,)),
        )
    classes = (0, 1) if shape == "risk" else None
    return on_bits(count, card_of(terms), classes, form="card", formula=FORMULAS[shape])


LONG_LIST = [([(at, False), (at + 1, True)], ~(at % 3)) for at in range(0, 300, 2)]
LONG_CARD = card_of([Line(((at % 50, at % 3 > 0),), (at % 7 - at,)) for at in range(150)])
LARGE = {
    "parity of 20": (counter_model(20), 0.5),
    "100 levels, 500 nodes": (counter_model(100, 5), 0.5),
    "a list that nests": (chain_model(200, True), 0.99),
    "a list that falls through": (chain_model(200, False), 0.01),
    "150 rules": (on_bits(300, decision_list(LONG_LIST, ~0), form="rules"), 0.99),
    "a long card": (on_bits(50, LONG_CARD, form="card", formula=FORMULAS["risk"]), 0.9),
    "a deep card": (nested_card(20, "risk"), 0.9),
    "a deep card of amounts": (nested_card(20, "amount"), 0.9),
}


def check_sql(database, model, rows):
    table = arrow_table(model, rows)
    names, found = database.score(model, table)
    assert names[: len(rows[0])] == [*rows[0]] and names[-1] == "prediction"
    expected = model.predict(table).tolist()
    if model.task == "amount":
        assert len(names) == len(rows[0]) + 1
        assert [row[-1] for row in found] == pytest.approx(expected, rel=1e-13)
    else:
        assert [row[-1] for row in found] == expected
        shares = np.array([row[len(rows[0]) : -1] for row in found])
        assert shares == pytest.approx(model.predict_proba(table), rel=1e-12, abs=1e-15)


def check_python(model, rows):
    module, expected = load_python(model), predictions(model, rows)
    found = [module["predict"](row) for row in rows]
    assert list(map(type, found)) == list(map(type, expected))
    assert [module["predict"](list(row.values())) for row in rows] == found
    if model.task == "amount":
        assert found == pytest.approx(expected, rel=1e-13)
        with pytest.raises(ValueError, match="predicts an amount"):
            module["predict_proba"](rows[0])
    else:
        assert found == expected
        shares = np.array([module["predict_proba"](row) for row in rows])
        probabilities = model.predict_proba([list(row.values()) for row in rows])
        assert shares == pytest.approx(probabilities, rel=1e-12, abs=1e-15)


def check_bdd(model, rows):
    bdd = robdd.BDD()
    functions = {label: model.to_bdd(label, bdd) for label in model.classes}
    for row, label in zip(rows, predictions(model, rows), strict=True):
        outcomes = [test.holds(row[test.column.key]) for test in model.expanded().tests]
        values = dict(zip(bdd.order, outcomes, strict=True))
        assert [found for found, f in functions.items() if bdd.evaluate(f, values)] == [label]


@each()
def test_sql(database):
    kinds = tuple(kind for kind in KINDS if (kind, database.dialect) != ("duration", "sqlite"))

    @settings(max_examples=120 if database.dialect == "sqlite" else 60)
    @given(models_and_rows(kinds=kinds, max_tests=9, shapes=ALL_SHAPES))
    def check(case):
        check_sql(database, *case)

    check()


@given(models_and_rows(kinds=("float", "date"), names=["x"], max_tests=7, shapes=CARD_SHAPES))
def test_cards_on_one_column(case):
    check_sql(SQLITE, *case)
    check_python(*case)


@settings(max_examples=100)
@given(models_and_rows(max_tests=9, shapes=ALL_SHAPES))
def test_python(case):
    check_python(*case)


@given(models_and_rows(max_tests=9, shapes=(*CLASS_SHAPES, "counting parts")))
def test_bdd(case):
    check_bdd(*case)


@given(models_and_rows(shapes=("risk card", "scaled card", "grades card", "softmax card")))
def test_bdd_of_a_card_with_slopes(case):
    model, rows = case
    check_bdd(model if model.target.has_leaves else model.with_cutoff(None), rows)


@each()
def test_reasons_in_sql(database):
    kinds = tuple(kind for kind in KINDS if (kind, database.dialect) != ("duration", "sqlite"))
    shapes = [shape for shape in (*CARD_SHAPES, *list(FORMULAS)[:3]) if shape != "softmax card"]

    @settings(max_examples=100 if database.dialect == "sqlite" else 25)
    @given(models_and_rows(kinds=kinds, shapes=shapes), st.integers(1, 4))
    def check(case, top):
        model, rows = case
        assume(model.form == "card")
        table = arrow_table(model, rows)
        names, found = database.score(model, table, reasons=top)
        columns = dict(zip(names, map(list, zip(*found, strict=True)), strict=True))
        expected = model.reasons(table, top=top).to_dict()
        assert names[-top - 2 :] == [*expected, "prediction"]
        assert {name: columns[name] for name in expected} == {
            name: list(values) for name, values in expected.items()
        }
        assert columns["prediction"] == database.predict(model, table)

    check()


@each()
@pytest.mark.parametrize("name", LARGE)
def test_large_models_in_sql(name, database):
    model, chance = LARGE[name]
    check_sql(database, model, bit_rows(model, 20, chance))


@pytest.mark.parametrize("name", LARGE)
def test_large_models_in_python(name):
    model, chance = LARGE[name]
    check_python(model, bit_rows(model, 20, chance))


@pytest.mark.parametrize("name", list(LARGE)[:4])
def test_large_models_as_bdds(name):
    model, chance = LARGE[name]
    check_bdd(model, bit_rows(model, 20, chance))


def several_outputs(shapes, seed):
    bits, random, targets = bit_model(6, []), np.random.default_rng(seed), []
    singles = [random_model(random, s, bits.columns, CLASS_ARRAYS[0], bits.tests) for s in shapes]
    written, orders = Written.joined([single.written for single in singles])
    for at, (single, order) in enumerate(zip(singles, orders, strict=True)):
        nodes, passing = (c and c.take(order) for c in (single.target.nodes, single.target.passing))
        targets.append(replace(single.target, name=f"y{at}", nodes=nodes, passing=passing))
    return replace(singles[0], written=written, targets=tuple(targets))


@each()
def test_several_outputs_in_sql(database):
    @settings(max_examples=12)
    @given(st.lists(st.sampled_from(SHAPES), min_size=2, max_size=4), st.integers(0, 99))
    def check(shapes, seed):
        model = several_outputs(shapes, seed)
        table = pa.Table.from_pylist(bit_rows(model, 30))
        names, found = database.score(model, table)
        assert names[-len(shapes) :] == [f"prediction_{name}" for name in model.outputs]
        columns = dict(zip(names, map(list, zip(*found, strict=True)), strict=True))
        for name in model.outputs:
            single = model.output(name)
            assert columns[f"prediction_{name}"] == pytest.approx(single.predict(table).tolist())
            if single.task == "classes":
                shares = single.predict_proba(table)[:, 1].tolist()
                assert columns[f"prediction_{name}_p_yes"] == pytest.approx(shares)

    check()


@settings(max_examples=20)
@given(st.lists(st.sampled_from(CLASS_SHAPES), min_size=2, max_size=4), st.integers(0, 99))
def test_several_outputs_in_python_rules_and_bdds(shapes, seed):
    model, bdd = several_outputs(shapes, seed), robdd.BDD()
    module, rules = load_python(model), model.to_rules()
    functions = [model.to_bdd("yes", bdd, output=name) for name in model.outputs]
    assert module["CLASSES"] == model.classes
    for row in bit_rows(model, 20):
        labels = model.predict_one(row)
        assert module["predict"](row) == labels
        shares = np.array(model.predict_proba([list(row.values())]))[:, 0]
        assert np.array(module["predict_proba"](row)) == pytest.approx(shares)
        met = {(rule.output, rule.label) for rule in rules if rule.matches(row)}
        assert met == set(zip(model.outputs, labels, strict=True))
        values = {name: bool(bit) for name, bit in row.items()}
        assert [bdd.evaluate(f, values) for f in functions] == [y == "yes" for y in labels]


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
