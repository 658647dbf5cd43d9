from datetime import UTC, date, datetime, timedelta
from types import SimpleNamespace

import numpy as np
import pytest

import learner
from learner import files
from learner.table import Column
from learner.table.text_format import TextFormat

BIG = 2**53 + 1


@pytest.fixture
def column(saved, values):
    """Read these cells as a column."""

    def read(cells, separator=",", **options):
        rows = [f"a{separator}y", *(f'"{cell}"{separator}k' for cell in cells)]
        return values(saved("\n".join(rows)), **options)["a"]

    return read


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["02139", "10001"], ["02139", "10001"]),
        ([BIG, 1], [BIG, 1]),
        ([BIG, "", 0.5], [BIG, None, 0.5]),
        ([f"{BIG}.0", 10**30], [BIG, 10**30]),
        (["1e3", "-.5", "+2", "inf"], [1000, -0.5, 2, float("inf")]),
        (["1", "NA", "n/a", "?", "-", "NULL", "None", "#DIV/0!"], [1] + [None] * 7),
        (["1,234.5", "2,000"], [1234.5, 2000]),
        (["1,5", "-2,25", "", "3"], [1.5, -2.25, None, 3]),
        (["1.234,5", "2.000"], [1234.5, 2000]),
        (["1\xa0234,5", "7"], [1234.5, 7]),
        (["(3.5)", "2-", "\u22124", "\uff11\uff12"], [-3.5, -2, -4, 12]),
        (["$1,200.50", "-$3"], [1200.5, -3]),
        (["7%", "12.5 %"], [0.07, 0.125]),
        (["TRUE", "false", ""], [True, False, None]),
        (["2", "4", "more"], ["2", "4", "more"]),
        (["1.2.3", "1.2.4"], ["1.2.3", "1.2.4"]),
        (["red", "none", "None", "-", "NA", "?"], ["red", "none", "None", "-", None, None]),
        (["DE", "NA", ""], ["DE", "NA", None]),
        (["2021-03-04", ""], [date(2021, 3, 4), None]),
        (["03/04/2021", "31/01/2021"], [date(2021, 4, 3), date(2021, 1, 31)]),
        (["3/4/21", "1/31/21"], [date(2021, 3, 4), date(2021, 1, 31)]),
        (["4 Mar 2021", "2021/3/5"], [date(2021, 3, 4), date(2021, 3, 5)]),
        (["1/31/2021 12:30 AM"], [datetime(2021, 1, 31, 0, 30)]),
        (
            ["2021-01-04 11:00 PM", "2021-01-04 9:05", "2021-01-04 10:00:00.5"],
            [datetime(2021, 1, 4, *clock) for clock in ((23,), (9, 5), (10, 0, 0, 500_000))],
        ),
        (["2021-01-04 11:00:00 UTC"], [datetime(2021, 1, 4, 11, tzinfo=UTC)]),
        (["25:15:00", "1 days 01:15:00", "1 day, 1:15:00"], [timedelta(hours=25.25)] * 3),
        (["-0:30:00", "-1 days +23:30:00", ""], [timedelta(minutes=-30)] * 2 + [None]),
        (["0", "5%"], [0, 0.05]),
        (["2021-03-04T10:00+01:00"], [datetime(2021, 3, 4, 9, tzinfo=UTC)]),
    ],
)
def test_cells_get_their_meaning(cells, expected, column):
    assert column(cells) == expected


@pytest.mark.parametrize(
    ("cells", "separator", "message", "option", "expected"),
    [
        (["1,234"], ",", "line 2.*'1,234'.*--decimal", {"decimal": "."}, [1234]),
        (["1.234"], ";", "line 2.*'1.234'.*--decimal", {"decimal": ","}, [1234]),
        (["1.000", "2.000"], ";", "--decimal", {"decimal": ","}, [1000, 2000]),
        (["01/02/2024"], ",", "line 2.*--dates", {"dates": "dmy"}, [date(2024, 2, 1)]),
        (
            ["1.5", "2.5", "c. 3"],
            ",",
            "line 4.*'c. 3'",
            {"categorical": "a"},
            ["1.5", "2.5", "c. 3"],
        ),
        (["5%", "12"], ",", "line 3.*--percent", {"percent": "whole"}, [0.05, 0.12]),
        (["5%", "0.12"], ",", "line 3.*--percent", {"percent": "fraction"}, [0.05, 0.12]),
        (["$1", "€2"], ",", "currencies", {"categorical": ["a"]}, ["$1", "€2"]),
    ],
)
def test_an_ambiguity_needs_an_option(cells, separator, message, option, expected, column):
    with pytest.raises(ValueError, match=message):
        column(cells, separator)
    assert column(cells, separator, **option) == expected


def test_other_columns_settle_the_decimal_mark(saved, values):
    assert values(saved("a;b;y\n1.234;0,5;k\n"))["a"] == [1234]
    assert values(saved("a;b;y\n1.234;0.5;k\n"))["a"] == [1.234]


def test_padded_amounts_are_noted_and_can_be_numbers(column, caplog):
    assert column(["007", "120"]) == ["007", "120"]
    assert "--numeric" in caplog.text
    assert column(["007", "120"], numeric=["a"]) == [7, 120]


def test_none_can_be_a_label(saved, values):
    assert values(saved("a,y\n1,none\n2,1\n3,2\n"))["y"] == ["none", "1", "2"]


def trained(first, second):
    return learner.fit({"a": [first, second] * 20}, ["p", "q"] * 20)


@pytest.mark.parametrize(
    ("training", "cells", "expected"),
    [
        (("02139", "10001"), ["10001"], ["10001"]),
        (("1", "x"), ["1", "2", "NA"], ["1", "2", None]),
        (("NA", "Asia"), ["NA", ""], ["NA", None]),
        ((" padded", "e\u0301"), ["padded", "é"], [" padded", "e\u0301"]),
        ((1, 500), ["007", ""], [7, None]),
        ((False, True), ["1", "FALSE"], [True, False]),
        ((date(2020, 1, 1), date(2021, 1, 1)), ["31.12.2020"], [date(2020, 12, 31)]),
    ],
)
def test_a_column_is_read_as_in_training(training, cells, expected, column):
    assert column(cells, like=trained(*training)) == expected


def test_numbers_that_were_categories(column):
    model = learner.fit({"a": [1, 2] * 20}, ["p", "q"] * 20, categorical=["a"])
    assert column(["1.0", "2", "3", "-"], like=model) == [1, 2, 3, None]


def test_text_where_training_had_numbers(column):
    with pytest.raises(ValueError, match=r"line 3.*'many'.*numbers in training"):
        column(["1", "many"], like=trained(1, 500))


def test_only_tested_columns_are_read_and_in_any_case(saved, values):
    path = saved("when,A,y\n01/02/2024,5,p\n")
    assert values(path, like=trained(1, 500)) == {"a": [5], "y": ["p"]}


def test_written_text_is_no_formula():
    cells = ["=1+1", "@x", "+a", "-b", " =c", "-2", "-", "a;=b", 'say "x"', None]
    lines = files.csv_text({"=h": np.array(cells, dtype=object)}).split("\n")
    quoted = ['"a;=b"', '"say ""x"""']
    assert lines[:10] == ["'=h", "'=1+1", "'@x", "'+a", "'-b", "' =c", "-2", "-", *quoted]


def test_an_ambiguous_comma_far_down_the_file_is_not_guessed(saved, values):
    path = saved("a\ty\n" + "1\tp\n" * 80 + "1,500\tq\n")
    with pytest.raises(ValueError, match=r"line 82.*--decimal"):
        values(path)
    assert values(path, decimal=",")["a"][-1] == 1.5


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.5", "NA"], TextFormat(("NA",), ".")),
        (["$1,200.50", "(3)", "-"], TextFormat(("-",), ".", ",", "$(")),
        (["1.234,5%", "7%"], TextFormat((), ",", ".", "%")),
        (
            ["31/01/2021 1:30 PM"],
            TextFormat(dates="dmy", formats=("%d/%m/%Y %I:%M %p",), first_year=1972),
        ),
        (["1940-06-01", "1999-06-01"], TextFormat(first_year=1920)),
    ],
)
def test_the_format_of_a_column_is_handed_on(cells, expected, saved):
    X, _ = files.read(saved("a,y\n" + "".join(f'"{cell}",k\n' for cell in cells)))
    assert (X.text_formats["a"], X.target_name) == (expected, "y")


@pytest.mark.parametrize("years", [(1940, 1955, 1965), (1955, 1985, 2005), (2019, 2024, 2031)])
def test_two_digit_years_form_one_run(years, column):
    assert column([f"3/24/{year % 100:02}" for year in years]) == [date(y, 3, 24) for y in years]


def test_two_digit_years_fall_around_those_of_training(column):
    model = trained(date(1940, 1, 1), date(1999, 1, 1))
    assert column(["3/24/55", "24-Mar-05"], like=model) == [date(1955, 3, 24), date(2005, 3, 24)]


def test_a_list_of_choices_does_not_make_a_point_a_thousands_mark(saved, values):
    assert values(saved("o\ta\ty\n1,2\t1.234\tk\nall\t2.125\tk\n"))["a"] == [1.234, 2.125]
    with pytest.raises(ValueError, match="--decimal"):
        values(saved('o,a,y\n"1,2",1.234,k\n'))


@pytest.mark.parametrize(
    ("training", "cells", "percent"),
    [
        ("{}%", ["12", "80"], "whole"),
        ("{}%", ["0.12", "0.8"], "fraction"),
        ("{}", ["12%", "80%"], "whole"),
        ("0.{:02}", ["12%", "80%"], "fraction"),
    ],
)
def test_a_percent_sign_in_one_file_only_is_not_guessed(training, cells, percent, saved, column):
    rows = "".join(f"{training.format(k)},{'hi' if k > 50 else 'lo'}\n" for k in range(1, 100))
    model = learner.fit(*files.read(saved("a,y\n" + rows * 3, "training.csv")))
    with pytest.raises(ValueError, match=r"line 2.*percent sign.*--percent"):
        column(cells, like=model)
    with pytest.raises(ValueError, match=r"column 'a'.*percent sign"):
        model.predict({"a": cells})
    X = {"a": column(cells, like=model, percent=percent)}
    assert model.predict(X).tolist() == ["lo", "hi"]
    assert model.predict({"a": [training.format(12), training.format(80)]}).tolist() == ["lo", "hi"]


def test_a_time_zone_in_only_some_cells_is_refused(column):
    with pytest.raises(ValueError, match=r"line 3.*time zone"):
        column(["2021-03-04T10:00Z", "2021-03-04T11:00"])


def test_a_comma_between_semicolons_is_no_thousands_mark_by_default(saved, column):
    model = learner.fit(*files.read(saved("a,y\n" + "0.5,p\n7.5,q\n" * 20, "training.csv")))
    assert column(["1.234"], ";", like=model) == [1.234]
    with pytest.raises(ValueError, match="--decimal"):
        column(["1,234"], ";", like=model)


@pytest.mark.parametrize("seed", range(10))
def test_the_cast_of_a_whole_column_agrees_with_the_parser(seed, column):
    random = np.random.default_rng(seed)
    numbers = random.normal(size=30) * 10.0 ** random.integers(-5, 12, 30)
    forms = random.choice(["{:.0f}", "{:.2f}", "{:e}", "{}", "", "NA"], 30)
    cells = [form.format(number) for form, number in zip(forms, numbers.tolist(), strict=True)]
    parsed = [TextFormat(decimal=".").read(cell, "float") for cell in cells]
    assert column(cells) == parsed
    assert column([*cells, "(1)"]) == [*parsed, -1]  # which no cast can read


@pytest.mark.parametrize("typo", ["GOOD", "good.", "\uff47ood"])
def test_a_mistyped_label_does_not_become_a_class(typo, saved, values):
    path = saved("a,y\n" + "1,good\n2,bad\n" * 20 + f"1,{typo}\n")
    with pytest.raises(ValueError, match=r"line 42.*20 rows have 'good'"):
        files.read(path)
    (note,) = learner.fit(*files.read(path, categorical="y")).notes
    assert repr(typo) in note


def test_labels_may_differ_in_case_alone(saved, values):
    assert set(values(saved("a,y\n" + "1,AA\n2,Aa\n3,Aa\n4,aa\n" * 20))["y"]) == {"AA", "Aa", "aa"}


@pytest.mark.parametrize("last", ["2021-03-01", "to come"])
def test_dates_that_are_read_as_categories_stay_so(last, saved):
    days = [*(np.datetime64("2021-01-01") + np.arange(25).astype("m8[D]")).astype(str), last]
    rows = "".join(f"{day},{day == last}\n" for day in days)
    model = learner.fit(*files.read(saved("a,y\n" + rows * 10), categorical="a"))
    assert (model.columns[0].kind, model.predict_one({"a": last})) == ("category", True)


@pytest.mark.parametrize(
    ("kind", "listed", "cells", "expected"),
    [
        ("float", (), ["1.234,5", "007", "-"], [1234.5, 7, None]),
        ("date", (), ["24/03/55", "01/02/70"], [date(1955, 3, 24), date(1970, 2, 1)]),
        ("boolean", (False, True), ["Yes", "0", ""], [True, False, None]),
        ("category", (2, 4), ["2,0", "3", "more", "NA"], [2, 3, "more", None]),
        ("category", ("cook",), ["Cook", "7", ""], ["cook", "7", None]),
        ("category", (), ["1,5", "any", "NA"], ["1,5", "any", None]),
    ],
)
def test_a_column_that_is_known_only_from_its_tests(kind, listed, cells, expected, saved):
    """A parsed model has no text format, no range, and only the categories that it names."""
    column = Column("a", 0, kind, listed, is_partial=kind == "category")
    model = SimpleNamespace(columns=[column], input_columns=[column], is_named=True)
    path = saved("a;b\n" + "".join(f"{cell};k\n" for cell in cells))
    found = files.open_table(path).inputs_like(model)["a"]
    assert list(map(column.read, found)) == list(map(column.read, expected))
    assert [column.read(value) is None for value in found] == [v is None for v in expected]
