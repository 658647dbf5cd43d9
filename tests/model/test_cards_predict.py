"""Cards of every kind against a slow reading of their lines."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from models import CARD_SHAPES, build_model, models_and_rows

from learner.model.readouts import Formula
from learner.table import Column, InSet, Ladder, Threshold
from learner.written import Line, card_of

quick = settings(max_examples=80, deadline=None, derandomize=True)


def slow_total(model, row):
    total = np.array(model.target.readout.start) + 0 * np.array(model.card[0].points)
    for conditions, points in model.card:
        times = 1
        for number, outcome in conditions:
            test = model.tests[number]
            value = test.column.read(row[test.column.key])
            if not isinstance(test, Ladder):
                times *= test.holds(row[test.column.key]) == outcome
            elif value is None:
                times *= test.blank_rungs
            else:
                times *= sum(value >= rung for rung in test.values)
        total += times * np.array(points)
    return total.tolist()


@quick
@given(models_and_rows(shapes=CARD_SHAPES))
def test_a_total_is_the_sum_of_the_lines(case):
    model, rows = case
    table = pd.DataFrame(rows, dtype=object)
    predicted = model.predict(table).tolist()
    assert [model.predict_one(row) for row in rows] == predicted
    assert model.expanded().predict(table).tolist() == predicted
    if model.card:
        totals = model.totals(table).reshape(len(rows), -1).tolist()
        assert totals == [slow_total(model, row) for row in rows]


@settings(quick, max_examples=25)
@given(models_and_rows(shapes=("risk card", "grades card", "rate card"), max_tests=2))
def test_the_ordered_form_of_a_card_answers_as_the_card(case):
    model, rows = case
    table = pd.DataFrame(rows, dtype=object)
    assert np.array_equal(model.ordered().values(table)[0], model.values(table)[0])


def test_rungs_are_the_printed_decimals():
    ladder = Ladder(Column("x", 0, "float"), 0, 0.1, 8)
    assert ladder.values[2] == 0.3 and ladder.count_known(0.3) == 3
    assert Ladder(Column("x", 0, "float"), 100, 0.1, 2, is_log=True).values == (110, 121)


def test_tests_are_counted_as_a_reader_meets_them():
    age, job = Column("age", 0, "integer"), Column("job", 1, "category", ("a", "b", "c"))
    tests = [Threshold(age, (30,)), Threshold(age, (40,)), Ladder(age, 40, 5, 9)]
    tests += [InSet(job, (level,)) for level in "abc"]
    lines = [
        Line(((0, True),), (0,)),
        Line(((0, False), (1, True)), (2,)),
        Line(((1, False),), (3,)),
        Line(((2, True),), (1,)),
        *(Line(((3 + at, True),), (at,)) for at in range(3)),
        Line(((4, True), (2, True)), (1,)),
    ]
    model = build_model(
        [age, job], [0, 1], tests, card_of(lines), None, "card", Formula("logit", 0, 1)
    )
    assert model.card == tuple(lines) and model.n_nodes == 2 + 1 + 2 + 1


def test_an_exposure_multiplies_the_rate_and_may_not_be_blank():
    age, years = Column("age", 0, "integer"), Column("years", 1, "float")
    card, formula = card_of([Line(((0, True),), (1,))]), Formula("log", 0.5, 1.0)
    model = build_model([age, years], None, [Threshold(age, (30,))], card, None, "card", formula)
    model = model.with_target(exposure=years)
    assert model.predict({"age": [20, 50], "years": [3, 4]}).tolist() == [3, 2]
    with pytest.raises(ValueError, match="'years' is the exposure"):
        model.predict({"age": [20], "years": [None]})
