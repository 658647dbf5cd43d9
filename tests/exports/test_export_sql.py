"""The shape of a query: its columns, its names and its refusals."""

import math
import sqlite3
from datetime import date

import numpy as np
import pyarrow as pa
import pytest
from databases import SQLITE, each
from export_checks import (
    bit_model,
    bit_rows,
    chain_model,
    counter_model,
    load_python,
    one_test_model,
)
from hypothesis import example, given, settings
from hypothesis import strategies as st
from models import FORMULAS, build_model, simple_card

from learner.exports import DIALECTS
from learner.graph import NO, YES, Graph
from learner.model.readouts import Formula, Softmax
from learner.table import Column, InSet, Ladder, Threshold
from learner.written import Count, Line, Written, card_of, decision_list

FLOAT = Column("x", 0, "float")
ONE = one_test_model(Threshold(FLOAT, (1,)))
BITS = bit_model(4, [])
CARD = card_of(
    [Line(((0, True),), (3,)), Line(((1, True),), (5,)), Line(((1, True), (2, True)), (2,))]
)


def on_bits(written, classes=("no", "yes"), **options):
    return build_model(BITS.columns, classes, BITS.tests, written, **options)


def flat(model, dialect="duckdb"):
    return " ".join(model.to_sql(dialect=dialect).replace('input."', "").replace('"', "").split())


def test_a_card_reads_as_its_lines_and_its_formula():
    query = flat(on_bits(CARD, form="card", formula=FORMULAS["risk"]).with_cutoff(0.6))
    lines = ("x0 > 0 THEN 3", "x1 > 0 THEN 5", "x1 > 0 AND x2 > 0 THEN 2")
    assert " + ".join(f"CASE WHEN {line} ELSE 0 END" for line in lines) in query
    assert "1 / (1 + exp(1.3e0 - 0.25e0 * score.total))" in query
    amounts = flat(on_bits(CARD, None, form="card", formula=Formula("identity", 900.0, 50.0)))
    assert "900e0 + CASE WHEN x0 > 0 THEN 150 ELSE 0 END" in amounts


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_plain_column_adds_few_lines(dialect):
    columns = [Column("age", 0, "float"), Column("job", 1, "category", ("cook", "nurse"))]
    tests = [Threshold(columns[0], (30,)), InSet(columns[1], ("cook",))]
    lengths = []
    for count in 1, 2:
        card = simple_card([2, 3][:count])
        model = build_model(columns, [0, 1], tests[:count], card, None, "card", FORMULAS["risk"])
        lengths.append(len(model.to_sql(dialect=dialect).splitlines()))
    allowed = 2 if dialect in ("sqlite", "postgresql") else 5
    assert lengths[1] <= 25 and lengths[1] - lengths[0] <= allowed


def test_the_bands_of_a_column_are_one_case():
    tests = [Threshold(FLOAT, (cut,), blank=cut > 1) for cut in (1, 2)]
    bands = Line(((0, True),), (9,)), Line(((0, False), (1, True)), (4,))
    model = build_model([FLOAT], [0, 1], tests, card_of(bands), None, "card", FORMULAS["risk"])
    assert "CASE WHEN x <= 1 THEN 9 WHEN x > 1 AND x <= 2 OR x IS NULL THEN 4 ELSE 0" in flat(model)


def slope_model(ladder):
    formula = Formula("identity", 0.0, 1.0)
    return build_model([ladder.column], None, [ladder], simple_card([1]), None, "card", formula)


def test_a_plain_slope_is_as_long_with_any_number_of_rungs():
    for step in 5, 0.25:
        short, long = (slope_model(Ladder(FLOAT, 60, step, rungs)) for rungs in (4, 900))
        assert len(long.to_sql()) < len(short.to_sql()) + 10
        assert len(long.to_python()) < len(short.to_python()) + 10
    assert "CAST(floor((x - 60) / 5) AS INTEGER)" in flat(slope_model(Ladder(FLOAT, 60, 5, 22)))


@each()
def test_a_slope_is_exact_at_each_rung_and_beside_it(database):
    starts = -1000, -2.5, 0, 0.07, 60, 1e9 + 0.1, 1e-9
    ladders = [Ladder(FLOAT, start, step, 40) for start in starts for step in (0.1, 0.003, 3, 1e15)]
    ladders += [Ladder(FLOAT, a, step, 40, True) for a in (0.07, 20) for step in (0.01, 0.25, 1)]
    for ladder in ladders[:: 5 if database.dialect == "spark" else 1]:
        rungs = map(ladder.rung, range(42))
        values = [math.nextafter(at, to) for at in rungs for to in (-math.inf, at, math.inf)]
        expected = [sum(value >= rung for rung in ladder.values) for value in values]
        assert database.predict(slope_model(ladder), {"x": values}) == expected, ladder
        predict = load_python(slope_model(ladder))["predict"]
        assert [predict([value]) for value in values] == expected


@each()
@pytest.mark.parametrize("exposure", [None, -1.0, math.inf, math.nan])
def test_a_bad_exposure_stops_the_query(database, exposure):
    model = on_bits(CARD, None, form="card", formula=FORMULAS["rate"])
    model = model.with_target(exposure=model.columns[3])
    table = {"x0": [0], "x1": [0], "x2": [0], "x3": pa.array([exposure], pa.float64())}
    with pytest.raises(Exception, match="column x3 is the exposure"):
        database.predict(model, table)


@each()
def test_a_softmax_too_steep_for_exp(database):
    card = card_of([Line(((0, True),), (0, 2000, -2000))])
    model = on_bits(card, [*"abc"], form="card", formula=Softmax((1000, 0, 0), 1.0))
    rows = database.score(model, {f"x{at}": [0, 1] for at in range(4)})[1]
    assert np.array([row[4:-1] for row in rows]) == pytest.approx(np.eye(3)[:2])
    assert [row[-1] for row in rows] == ["a", "b"]


def test_rules_are_one_case_and_a_part_is_defined_once():
    part = decision_list([([(2, True), (3, True)], YES)], NO)
    rules = decision_list([([(0, True), (~0, True)], YES), ([(1, True), (~0, False)], YES)], NO)
    query = flat(on_bits(Written(rules.nodes, (rules.root,), (), (part,)), form="rules"))
    assert query.count("x2 > 0 AND x3 > 0") == 1
    arms = "WHEN x0 > 0 AND step1.part_a = 1 THEN 1 WHEN x1 > 0 AND step1.part_a = 0 THEN 1"
    assert f"CASE {arms} ELSE 0 END" in query


@each()
def test_a_part_that_counts_is_one_sum(database):
    votes = tuple(Line(((at, True),), (-1 - at,)) for at in range(4))
    rules = Written.of(decision_list([([(~0, True), (~1, False)], YES)], NO))
    written = rules.with_definitions([Count(votes, (1, 2), period=3), Count(votes, (-4, -10))])
    model = on_bits(written, form="rules")
    assert "step2" not in model.to_sql(dialect=database.dialect)
    table = pa.Table.from_pylist(bit_rows(model, 60))
    assert database.predict(model, table) == model.predict(table).tolist()


@each()
def test_many_reasons_with_ties_and_another_name(database):
    bits, card = bit_model(12, []), simple_card([1 + at % 3 for at in range(12)])
    model = build_model(bits.columns, [0, 1], bits.tests, card, None, "card", FORMULAS["risk"])
    table = {f"x{at}": [1, int(at == 4)] for at in range(12)}
    names, rows = database.score(model, table, reasons=13, output="new", probabilities=False)
    assert names[12:] == ["new_total", *(f"new_reason_{k}" for k in range(1, 14)), "new"]
    ranked = (f"x{at}" for at in (2, 5, 8, 11, 1, 4, 7, 10, 0, 3, 6, 9))
    assert [row[12:-1] for row in rows] == [(24, *ranked, None), (2, "x4", *[None] * 12)]


@each()
def test_the_added_columns(database):
    table = {"x": [0.0]}
    assert database.score(ONE, table)[0] == ["x", "p_0", "p_1", "prediction"]
    assert database.score(ONE, table, probabilities=False) == (["x", "prediction"], [(0, 1)])
    assert database.score(ONE, table, output="value")[0] == ["x", "value_p_0", "value_p_1", "value"]
    named = one_test_model(Threshold(Column("Prediction", 0, "float"), (1,)))
    assert database.score(named, {"Prediction": [0.0]})[0][-1] == "prediction_"
    labels = ["Red", "red", "long" * 20, "long" * 21]
    names = database.score(one_test_model(ONE.tests[0], labels), table)[0]
    assert names[1:3] == ["p_Red", "p_red_"] and len(set(names)) == 6


@each()
@pytest.mark.parametrize("model", [ONE, build_model([FLOAT], [1, 0], [], Graph((), ~0))])
def test_an_old_prediction_never_stands_in_for_the_new_one(model, database):
    database.store(pa.table({"x": [0.0], "prediction": [7], "p_1": [7.0]}))
    query = f"SELECT prediction FROM ({model.to_sql(dialect=database.dialect)}) AS scored"
    if database.dialect == "duckdb":
        assert database.run(query)[1] == [(1,)]
        assert database.run(model.to_sql(dialect="duckdb"))[0].count("p_1") == 1
    else:
        with pytest.raises(Exception, match=r"(?i)ambiguous"):
            database.run(query)
    assert database.run(model.to_sql(dialect=database.dialect, output="new"))[1][0][-1] == 1


@each()
def test_any_text_stays_text(database):
    banned = "\0" * (database.dialect == "postgresql")
    tricky = st.sampled_from(["${user}", "\\'", "a\\", "';--", "`", "%s", "İ", "ß", "Σ", "/*"])
    texts = st.text(st.characters(codec="utf-8", exclude_characters=banned)) | tricky

    @settings(max_examples=15)
    @example(["a\\", "${user}", "\\'--"])
    @given(st.lists(texts, min_size=3, max_size=3, unique=True))
    def check(texts):
        name = texts[0].replace("\0", "").replace("${", "$")[:12] + "'\"`"
        test = InSet(Column(name, 0, "category", tuple(sorted(texts))), tuple(sorted(texts[:2])))
        model = one_test_model(test, np.array(texts[1:], dtype=object))
        database.store(pa.table({name: [*texts, None]}))
        found = database.run(model.to_sql(dialect=database.dialect))[1]
        assert [row[-1] for row in found] == [texts[2], texts[2], texts[1], texts[1]]

    check()


@each()
@pytest.mark.parametrize("table", ["rows1", "step1", "input", "t", 'a "b" c'])
def test_other_columns_pass_through_whatever_their_names(table, database):
    model = counter_model(6)
    extra = ["node1", "input", "original", "t", "step1", "true", "score", "leaf", "value"]
    rows = [row | dict.fromkeys(extra, 7) for row in bit_rows(model, 8)]
    database.store(pa.Table.from_pylist(rows), table)
    schema = {"sqlite": "main", "duckdb": "main", "postgresql": "pg_temp"}.get(database.dialect)
    for place in None, schema:
        query = model.to_sql(table, database.dialect, schema=place, probabilities=False)
        assert database.run(query)[1] == [(*r.values(), model.predict_one(r)) for r in rows]


@each()
@pytest.mark.parametrize("model", [counter_model(40), chain_model(40, True)])
def test_the_query_can_be_nested_and_filtered(model, database):
    table = pa.Table.from_pylist(bit_rows(model, 30, 0.9))
    database.store(table)
    inner = f"SELECT * FROM ({model.to_sql(dialect=database.dialect)}) AS scored"
    outer = f"WITH p AS ({inner}) SELECT count(*) AS n FROM p WHERE prediction = 1"
    assert database.run(outer)[1] == [(model.predict(table).sum(),)]


@each()
def test_a_risk_too_steep_for_exp(database):
    model = on_bits(CARD, form="card", formula=Formula("logit", -800.0, 200.0))
    rows = database.score(model, {f"x{at}": [0, 1] for at in range(4)})[1]
    assert np.array([row[-3:-1] for row in rows]) == pytest.approx(np.eye(2))


def test_a_missing_column_is_an_error_and_not_a_string():
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        SQLITE.score(ONE, {"y": [1]})


def test_other_labels_come_out_as_text():
    model = one_test_model(ONE.tests[0], [date(2020, 1, 1), date(2021, 1, 1)])
    assert SQLITE.predict(model, {"x": [2, 0]}) == ["2020-01-01", "2021-01-01"]


def test_refusals_name_the_cause():
    with pytest.raises(ValueError, match="Choose one of sqlite, duckdb, postgresql, spark"):
        ONE.to_sql(dialect="oracle")
    with pytest.raises(ValueError, match='form="card"'):
        ONE.to_sql(reasons=3)
    with pytest.raises(ValueError, match="reasons must be a count"):
        ONE.to_sql(reasons=-1)
    with pytest.raises(ValueError, match="NUL"):
        ONE.to_sql("a\0b")
    with pytest.raises(ValueError, match="Spark cannot hold"):
        ONE.to_sql("${a}", "spark")
    with pytest.raises(ValueError, match="no type for durations"):
        one_test_model(Threshold(Column("x", 0, "duration"), (1,))).to_sql()
    with pytest.raises(ValueError, match="probabilities=False"):
        one_test_model(ONE.tests[0], np.arange(2000)).to_sql()
    columns, graph = [FLOAT, Column("X", 1, "float")], Graph(((0, ~0, ~1),), 0)
    with pytest.raises(ValueError, match="cannot tell the columns 'x' and 'X' apart"):
        build_model(columns, [0, 1], ONE.tests, graph).to_sql()
