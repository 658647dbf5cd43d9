"""Risks and amounts from the command line are those of the library."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest

import learner
from learner.exports import DIALECTS

GRADES = ["low", "mid", "high"]


@pytest.fixture
def run(command):
    rng = np.random.default_rng(0)
    size, grade = rng.integers(0, 100, 400), rng.integers(0, 3, 400)
    price = 1000 + 2000 * (size > 60) + 500 * grade + rng.integers(-50, 50, 400)
    is_late = rng.random(400) < 0.05 + 0.5 * (size > 50) * (grade > 0)
    rows = zip(size, grade, price, is_late, strict=True)
    lines = (f"{s};{GRADES[g]};{p // 1000}.{p % 1000:03},5;{'ny'[int(y)]}\n" for s, g, p, y in rows)
    Path("t.csv").write_text("size;grade;price;late\n" + "".join(lines).replace(";0.", ";"))
    return command


def column(printed, name):
    return [float(row[name]) for row in csv.DictReader(io.StringIO(printed.out))]


def test_the_wishes_of_an_analyst_reach_the_model(run):
    wishes = "--form card --event y --costs 3,1 --monotone size=up,grade=up --min-rows 30"
    run(f"fit t.csv --ignore price --order grade=low,mid,high {wishes} -o m.json")
    X, y = learner.files.read("t.csv", ignore="price")
    X.orders["grade"] = GRADES
    monotone = {"size": 1, "grade": 1}
    expected = learner.fit(
        X, y, form="card", event="y", cutoff=0.25, monotone=monotone, min_rows=30
    )
    assert run("show m.json").out == f"{expected}\n"
    run("check m.json --monotone grade")
    run("check m.json --monotone grade --decreasing", status=1)


def test_an_amount_from_fit_to_its_answers(run):
    assert "Amount of price" in run("fit t.csv --target price --ignore late -o m.json").out
    model = learner.load("m.json")
    X, y = learner.files.read("t.csv", like=model)
    printed = run("predict m.json t.csv --interval 0.8")
    assert column(printed, "prediction") == model.predict(X).tolist()
    assert 0.75 < np.mean((column(printed, "low") <= y) & (y <= column(printed, "high"))) < 0.9
    assert run("evaluate m.json t.csv").out == f"{model.evaluate(X, y)}\n"
    assert run("bounds m.json").out == f"{model.bounds()}\n"
    shares = run("shap m.json t.csv --background t.csv")
    total = np.add(column(shares, "shap(size)"), column(shares, "shap(grade)"))
    assert total == pytest.approx(model.predict(X) - model.predict(X).mean())
    row = "--set size=10 --set grade=low"
    assert "size: 10 -> 61" in run(f"counterfactual m.json {row} --at-least 2500").out
    assert "--task classes" in run("predict m.json t.csv --proba", status=2).err


def test_the_task_can_be_chosen(run):
    Path("n.csv").write_text("a,y\n" + "0,1\n1,2\n" * 20 + "1,-\n")
    assert "Amount of y" in run("fit n.csv --task amount").out
    assert "Amount" not in run("fit n.csv --task classes").out
    assert "40 rows" in run("fit n.csv --task amount --cv 2 --time a -o m.json").out
    assert "Test: 40 rows" in run("evaluate m.json n.csv").out


def test_each_of_several_outputs_gives_the_answers_that_it_has(run):
    run("fit t.csv --target price,late -o m.json")
    names = "prediction_price,low_price,high_price,prediction_late,risk_late\n"
    assert run("predict m.json t.csv --risk --interval").out.startswith(names)
    run("predict m.json t.csv --target price --risk", status=2)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_sql_in_each_dialect(dialect, run):
    run("fit t.csv -o m.json")
    expected = learner.load("m.json").to_sql("loans", dialect, probabilities=False)
    printed = run(f"export m.json --to sql --table loans --dialect {dialect} --no-proba")
    assert printed.out.strip() == expected.strip()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--cutoff 0.2", "Pass --event with"),
        ("--costs 3", "two numbers"),
        ("--event maybe", "no label 'maybe'"),
        ("--event y --monotone size=sideways", "COLUMN=up"),
        ("--event y --monotone grade=up", "--order"),
        ("--order grade=low,mid", "'high'"),
        ("--task amount", "line 2: column 'late'"),
    ],
)
def test_a_mistaken_wish_is_named(options, message, run):
    assert message in run(f"fit t.csv {options}", status=2).err


def test_special_codes_get_lines_of_their_own(command):
    rng = np.random.default_rng(0)
    months = rng.choice([-7, *range(1, 10)], 1500)
    is_bad = rng.random(1500) < np.where(months < 0, 0.8, 0.05 * months)
    Path("s.csv").write_text(
        "months,bad\n" + "".join(map("{},{:d}\n".format, months, is_bad.tolist()))
    )
    command("fit s.csv --special months=-7,-999 --monotone months=up -o m.json")
    model = learner.load("m.json")
    assert model.columns[0].special == (-999, -7)
    assert model.predict_proba({"months": [-7, 1]})[:, 1] == pytest.approx([0.8, 0.05], abs=0.1)
    assert "takes numbers" in command("fit s.csv --special months=none", status=2).err


def test_a_tariff_with_exposure(command):
    rng = np.random.default_rng(0)
    is_young, years = rng.integers(0, 2, 800), rng.integers(1, 9, 800) / 4
    claims = rng.poisson(years * (0.3 + 0.6 * is_young))
    rows = map("{},{},{}\n".format, is_young, years, claims)
    Path("c.csv").write_text("young,Years,claims\n" + "".join(rows))
    assert "Poisson deviance" in command("fit c.csv --exposure years --cv 2 -o m.json").out
    Path("new.csv").write_text("young,Years\n0,1\n0,2\n1,1\n")
    found = column(command("predict m.json new.csv"), "prediction")
    assert found == pytest.approx([0.3, 0.6, 0.9], rel=0.2) and found[1] == 2 * found[0]


def test_an_ordered_target_keeps_its_order(run):
    run("fit t.csv --target grade --ignore late --order grade=low,mid,high -o m.json")
    model = learner.load("m.json")
    assert model.classes == GRADES and model.target.is_ordered
    assert "'high'" in run("fit t.csv --target grade --order grade=low,mid", status=2).err


def test_a_card_without_interactions_has_no_nested_line(run):
    run("fit t.csv --ignore price --form card --no-interactions -o m.json")
    model = learner.load("m.json")
    assert model.card and not any(table.context for table in model.point_tables)


def test_reasons_are_those_of_the_library(run):
    run("fit t.csv --ignore price --form card -o m.json")
    model = learner.load("m.json")
    X, _ = learner.files.read("t.csv", like=model)
    rows = list(csv.DictReader(io.StringIO(run("predict m.json t.csv --reasons 2").out)))
    assert [int(row["total"]) for row in rows] == model.totals(X).tolist()
    names = [[name for name in (row["reason_1"], row["reason_2"]) if name] for row in rows]
    assert names == [list(own) for own in model.reasons(X, top=2)]
    assert run("export m.json --to sql --reasons 2").out.strip() == model.to_sql(reasons=2).strip()
    assert "--to sql" in run("export m.json --to python --reasons 2", status=2).err


def test_a_truth_table_is_learned_exactly(command):
    Path("majority.truth").write_text("11101000\n")
    command("fit majority.truth -o m.json")
    rows = [[a, b, c] for a in (0, 1) for b in (0, 1) for c in (0, 1)]
    assert learner.load("m.json").predict(rows).tolist() == [int(sum(row) > 1) for row in rows]
