"""A printed, edited or typed text gives the model that a reader would take it for."""

import re
from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from models import ALL_KINDS, ALL_SHAPES, NAMES, TEXTS, models_and_rows

import learner
from learner.model.readouts import Table
from learner.table.column import quoted
from learner.text.parsing.syntax import Statement

AWKWARD = [
    *NAMES,
    *("Total", "Amount", "Rows", "Risk", "a < b", "x is missing", "type 2", "for each 5", "if"),
    *("weight (kg)", "Classes", "a: b", "a -> b", "over", "not", "score", "points", "0", "a|b"),
]
seeded = settings(max_examples=150, deadline=None, derandomize=True)


def respaced(text, style):
    """The text with other spaces outside its quotes."""
    quote = r"""((?<![^\s{(<])(?:'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*"))"""
    spaces = {"collapsed": " ", "wide": " \t ", "flush": " "}[style]
    text = re.sub(quote + "| +", lambda match: match[1] or spaces, text)
    return re.sub(r"(?m)^ ", "", text) if style == "flush" else text


def assert_same_answers(parsed, model, rows):
    table = pd.DataFrame(rows, dtype=object)
    expected = model.predict(table).tolist()
    assert parsed.predict(table).tolist() == expected
    assert [parsed.predict_one(row) for row in rows] == expected
    if not isinstance(model.target.readout, Table):
        assert np.array_equal(parsed.values(table)[0], model.values(table)[0])


@seeded
@given(models_and_rows(kinds=ALL_KINDS, shapes=ALL_SHAPES, names=AWKWARD))
def test_the_parsed_text_predicts_exactly_as_the_model(case):
    model, rows = case
    parsed = learner.parse(str(model))
    assert_same_answers(parsed, model, rows)
    assert_same_answers(learner.parse(str(parsed)), model, rows)
    assert (parsed.task, parsed.cutoff) == (model.task, model.cutoff)
    if model.task == "classes":
        assert [(type(c), c) for c in parsed.classes] == [(type(c), c) for c in model.classes]
        assert parsed.event == model.event and parsed.target.is_ordered == model.target.is_ordered


@settings(seeded, max_examples=60)
@given(
    models_and_rows(kinds=ALL_KINDS, shapes=ALL_SHAPES, names=AWKWARD),
    st.sampled_from(["collapsed", "wide", "flush"]),
)
def test_spacing_is_free_and_the_heading_optional(case, style):
    model, rows = case
    body = str(model).partition("\n")[2]
    assert_same_answers(learner.parse(respaced(body, style)), model, rows)


@settings(seeded, max_examples=500)
@given(st.text() | st.lists(st.sampled_from([*TEXTS, *"-+.5%e", "in", "days"])).map(" ".join))
def test_any_name_is_read_back(name):
    statement = Statement(1, f"{quoted(name)} in {{{quoted(name)}, {quoted(name)}}} 0 12")
    assert tuple(statement.condition())[:3] == (name, "in", (name, name))


def totals(text, **columns):
    return learner.parse(text).totals(columns).tolist()


@pytest.mark.parametrize(
    "text",
    [
        "age >= 65  +2\nsex = female +1",
        "Wound score\n\nage 65 or more: 2 points\nsex is female: 1 point",
        "| Criterion | Points |\n|---|---|\n| age \u2265 65 | 2 |\n| sex = female | 1 |",
        "- age 65+ + 2   # elderly\n- sex == \u201cfemale\u201d 1",
        "age:\n  under 65  0\n  at least 65  +2\nsex:  female +1\n      any other 0",
        "age      < 65     0\n         >= 65    2\nsex      female   1\n         male     0",
        "1. age >= 65 (2 points)\n2) sex = female, +1",
        "\ufeffage>=65 +2\r\n\r\nsex in {female} +1.\r\n",
    ],
)
def test_a_score_may_be_typed_in_many_ways(text):
    rows = {"age": [65, 64.5, 80, None], "sex": ["female", "male", "Male", "Female"]}
    assert totals(text, **rows) == [3, 0, 2, 1]


def test_bare_names_are_yes_or_no_and_names_may_hold_numbers_and_units():
    text = "heart failure +1\ntype 2 diabetes 2\nweight (kg) over 100 +4\nnot insured +8"
    rows = {"heart failure": [1, 0], "type 2 diabetes": [False, True], "weight (kg)": [101, 100]}
    assert totals(text, **rows, insured=[True, False]) == [5, 10]


@pytest.mark.parametrize("text", ["smoker +2", "smoker = Yes +2", "smoker: yes +2\n  no 0"])
@pytest.mark.parametrize("values", [(True, False), (1, 0), ("yes", "No"), ("TRUE", "false")])
def test_a_typed_yes_meets_any_spelling_of_it(text, values):
    assert totals(text, smoker=[*values, None]) == [2, 0, 0]


@pytest.mark.parametrize("bands", [("18 to 25", "26 to 35"), ("18-26", "26\u201335")])
def test_no_value_falls_between_typed_ranges_or_into_two(bands):
    text = f"age {bands[0]} +1\n    {bands[1]} +2"
    assert totals(text, age=[17.9, 18, 25, 25.5, 26, 35, 35.1]) == [0, 1, 1, 1, 2, 2, 0]


def test_slopes_nested_lines_and_dates_as_the_manual_types_them():
    text = """
    income      for each 25% above 20, up to 120         +2
                and if urban                             +1
    joined      for each 7 days above 2024-01-01, up to 2024-03-01; missing as 2024-01-15   -1
    """
    rows = {"income": [31.25, 31.2, 1e9], "urban": [True, False, False]}
    assert totals(text, **rows, joined=[date(2024, 1, 8), None, date(2020, 1, 1)]) == [5, 0, 16]


@pytest.mark.parametrize(
    "bands",
    [
        "total 0 to 1 -> 2%\ntotal 2 -> 10%\ntotal >= 3 -> risk 60%",
        "score 0 to 1 -> 2%\nscore 2 -> 10%\nscore over 2 -> 60%",
        "Total   Risk\n0-1     2%\n2       10%\n3+      60%",
        "Total   0-1   2    3\nRisk    2%    10%  60%",
    ],
)
def test_a_table_of_bands_gives_the_risks(bands):
    model = learner.parse(f"a +1\nb +2\n\n{bands}")
    rows = {"a": [1, 0, 1], "b": [0, 1, 1]}
    assert model.predict_proba(rows)[:, 1].tolist() == pytest.approx([0.02, 0.1, 0.6])
    assert model.predict(rows).tolist() == [0, 0, 1]


def test_an_or_between_columns_counts_once():
    model = learner.parse("sbp < 90 or dbp <= 60  +1\nage > 64 and (stroke or tia)  +2")
    rows = {"sbp": [80, 80, None, 120], "dbp": [50, 70, 60, 80], "age": [70, 70, 60, 70]}
    rows |= {"stroke": [1, 0, 1, 0], "tia": [1, 0, 1, 1]}
    assert model.totals(rows).tolist() == totals(str(model), **rows) == [3, 1, 1, 2]


@pytest.mark.parametrize(
    "formula",
    ["log odds = -3 + total / 2", "p = exp(0.5 * total - 3) / (1 + exp(0.5 * total - 3))"],
)
def test_a_risk_may_be_typed_as_papers_give_it(formula):
    risks = learner.parse(f"a +6\n{formula}").predict_proba({"a": [1, 0]})[:, 1]
    assert risks.tolist() == pytest.approx([0.5, 1 / (1 + np.exp(3))])


def test_half_points_keep_their_bands_and_their_formula():
    lines, rows = "a +1.5\nb +3\n", {"a": [1, 0, 1], "b": [0, 1, 1]}
    model = learner.parse(lines + "total <= 4 -> unlikely\ntotal > 4 -> likely")
    assert model.predict(rows).tolist() == ["unlikely", "unlikely", "likely"]
    model = learner.parse(lines + "Risk = 1 / (1 + exp(-(-3 + total)))")
    assert model.predict_proba(rows)[1, 1] == 0.5
    assert learner.parse(lines).predict(rows).tolist() == [1.5, 3, 4.5]


def test_a_card_without_points_or_formula_names_refit():
    model = learner.parse("Risk that died = 1\nage > 60 ?\nsmoker\nbmi > 30 +2 pinned")
    assert [(f.is_unfitted, f.is_pinned) for f in model.target.lines] == [(1, 0), (1, 0), (0, 1)]
    assert learner.parse(str(model)).target.lines == model.target.lines
    row = {"age": 70, "smoker": True, "bmi": 31}
    for ask in model.predict, model.predict_proba, model.totals:
        with pytest.raises(ValueError, match="refit"):
            ask([row])
    model = learner.parse("Risk that died = 1\nage > 60 +2")
    assert model.totals([row]).tolist() == [2] and model.classes == [0, 1]
    with pytest.raises(ValueError, match="refit"):
        model.predict_one(row)


@pytest.mark.parametrize(
    "text",
    [
        "if age > 60 and smoker then high\nelse if age > 80 then high\nelse low",
        "age > 60 and smoker or age > 80 -> high\notherwise -> low",
        "high if any of: age > 60 and smoker; age > 80\notherwise low",
        "<B> means age > 80\n\nhigh if:\n <A> or <B>\nelse low\n<A> means all of: age > 60; smoker",
    ],
)
def test_rules_may_be_typed_in_many_ways(text):
    rows = {"age": [61, 61, 81, None], "smoker": [True, False, False, True]}
    assert learner.parse(text).predict(rows).tolist() == ["high", "low", "high", "low"]


CARD = """Risk that y = 1: 3 tests, 90 rows

               Points   Rows
pay:    > 9        +4     12

age:    <= 30       0     40
        > 30       +3     50

Risk = 1 / (1 + exp(2 - 0.5 * total))
"""


def test_deleting_points_leaves_a_line_to_be_fitted_and_not_worth_its_rows():
    model = learner.parse(CARD.replace("+3", "  "))
    assert [facts.is_unfitted for facts in model.target.lines] == [False, False, True]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CARD.replace("age:    <= 30       0     40\n", ""), "Line 6: expected a column's name"),
        (CARD.replace("+3     50", "3"), "Line 7: this number may be the points or the rows"),
        (CARD.replace("exp(2", "exp(total * total + 2"), "Line 9: expected a formula"),
        (CARD.replace("exp(2", "__import__('os').exit(2"), "Line 9"),
        ("a +1\nage >= 65 years +1", "Line 2: expected points, .* but found 'years'"),
        ("age >= +", "Line 1: expected a value"),
        ("a and (b or c) -> 1\nelse 0", "Line 1: 'or' between columns cannot stand inside"),
        ("age > 3 +1\nage = old +2", "Line 1: 'age' is compared by size, but also with the text"),
        ("age > 3 +1\nage > 2020-01-01 +2", "Line 1: .* other kinds of value"),
        ("day > 2020-13-01 +1", "Line 1: a date"),
        ("age for each 5 above 60 +1", "Line 1: expected the end of the slope"),
        ("age for each 0.001 above 0, up to 99 +1", "Line 1: a slope has from 1 to 1,000 steps"),
        ("a +1\nb +1\n0 -> low\n2 -> high", "Line 4: a total of 1 is in no band"),
        ("a > 1 -> yes\na <= 2 -> no", "Line 2: expected the opposite of the condition on line 1"),
        ("a -> go to [2]\nnot a -> no", r"Line 1: expected a block \[2\]"),
        ("yes if:\n <A>\notherwise no", "Line 2: <A> is not defined"),
        ("(" * 999 + "a +1", "Line 1: it has more than 20 brackets"),
        ("a +0.0000001\nb +5", "Line 1: .* Give them fewer digits"),
        ("# nothing", "no lines of a model"),
    ],
)
def test_an_error_gives_the_line_and_what_was_expected(text, message):
    with pytest.raises(ValueError, match=message):
        learner.parse(text)


@settings(seeded, max_examples=25)
@given(models_and_rows(kinds=ALL_KINDS, shapes=ALL_SHAPES, row_count=1), st.randoms())
def test_any_slip_gives_a_model_or_an_error_with_its_line(case, random):
    words = re.split("( +|\n)", str(case[0]))
    for _ in range(8):
        slipped = list(words)
        slipped[random.randrange(len(words))] = random.choice([*words, "", "1e999", "'", "?"])
        try:
            str(learner.parse("".join(slipped)))
        except ValueError as error:
            assert re.match(r"Line \d+: |The text has no lines", str(error))


def test_constraints_and_codes_survive_and_a_text_file_loads(tmp_path):
    random = np.random.default_rng(0)
    table = {"months": random.choice([-7, *range(30)], 600), "pay": random.normal(size=600)}
    y = np.where(table["pay"] + random.normal(size=600) > 0.2 * table["months"] - 2, "bad", "ok")
    model = learner.fit(table, y, special={"months": [-7]}, monotone={"pay": 1}, event="bad")
    (tmp_path / "card.TXT").write_text(str(model.with_cutoff(0.125)), encoding="utf-8-sig")
    parsed = learner.load(tmp_path / "card.TXT")
    by_name = {column.name: column for column in parsed.columns}
    assert by_name["months"].special == (-7,) and parsed.monotone == {by_name["pay"].index: 1}
    assert (parsed.cutoff, parsed.event, parsed.n_nodes) == (0.125, "bad", model.n_nodes)
    parsed.save(tmp_path / "json.txt")
    assert str(learner.load(tmp_path / "json.txt")) == str(parsed)
    with pytest.raises(ValueError, match="with names"):
        parsed.predict(np.zeros((1, 2)))


def test_columns_without_names_and_several_outputs_are_read_back():
    bits = np.random.default_rng(0).integers(0, 2, (300, 7))
    both = bits[:, 1] & bits[:, 4]
    for other in both | bits[:, 2], bits[:, :5].sum(1) % 2, bits[:, 1:6].sum(1) > 2:
        y = np.column_stack([both, other])
        model = learner.fit(bits, y)
        assert np.array_equal(learner.parse(str(model)).predict(bits), y)
