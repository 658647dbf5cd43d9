import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import learner


@pytest.fixture
def run(command):
    """Run a command on a frame saved as t.csv, and give what it printed."""

    def run(line, frame=None, status=0):
        if frame is not None:
            frame.to_csv("t.csv", index=False)
        printed = command(line, status=status)
        return printed.err if status else printed.out

    return run


def errors(text):
    """Those of the cross-validations, in percent."""
    return [float(e) for e in re.findall(r"^Cross-validation.*error (.*)%", text, re.MULTILINE)]


def loans():
    random = np.random.default_rng(0)
    rate = random.integers(5, 25, 600)
    bad = random.random(600) < np.where(rate > 18, 0.7, 0.1)
    return pd.DataFrame({"rate": rate, "n": random.integers(1, 4, 600), "bad": bad.astype(int)})


def test_evaluate_prints_what_python_gives(run):
    frame = loans()
    run("fit t.csv --ignore n -o m.json", frame)
    model = learner.load("m.json")
    assert run("evaluate m.json t.csv") == f"{model.evaluate(frame, frame.bad)}\n"
    weighed = run("evaluate m.json t.csv --weight n -o r.html")
    assert weighed == f"{model.evaluate(frame, frame.bad, frame.n)}\n"
    assert Path("r.html").read_text() == model.to_report(frame, frame.bad, frame.n)
    run("export m.json -o e.html")
    assert Path("e.html").read_text() == model.to_report()
    assert "report.html" in run("evaluate m.json t.csv -o other.csv", status=2)


def test_figures_by_a_column_that_the_model_does_not_use(run):
    frame = loans()
    frame.loc[3, "bad"] = None  # a skipped row must not shift the groups
    run("fit t.csv --ignore n -o m.json", frame)
    model, frame = learner.load("m.json"), frame.dropna().astype(int)
    found = model.evaluate(frame, frame.bad, by="n")
    assert run("evaluate m.json t.csv --by N -o r.html") == f"{found}\n"
    assert list(found.groups) == [1, 2, 3] and "Figures by n" in Path("r.html").read_text()


def test_cross_validation_gives_the_same_figures(run):
    text = run("fit t.csv --cv 3", loans()).partition("Cross-validation")[2]
    for words in "of 600 rows", "AUC 0.", "log loss 0.", "expected", "recall", "PSI", "in AUC":
        assert words in text


def test_copies_stay_in_one_fold(run):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.random((40, 4)).round(3)).add_prefix("c")
    frame = frame.assign(y=random.integers(0, 2, 40)).loc[np.arange(40).repeat(5)]
    text = run("fit t.csv --cv 2 --exact", frame)
    assert "copies kept together" in text and errors(text)[0] > 30


def test_amounts_and_several_outputs(run):
    frame = loans().assign(cost=lambda t: 10.5 * t.rate + t.n, late=lambda t: t.n > 2)
    text = run("fit t.csv --target cost --cv 2 -o m.json", frame).partition("Cross-val")[2]
    assert re.search("R2 (0.9|1.0)", text) and "90% interval" in text and "in R2" in text
    assert run("evaluate m.json t.csv") == f"{learner.load('m.json').evaluate(frame, frame.cost)}\n"
    text = run("fit t.csv --target bad,late --ignore cost --cv 2").partition("Cross-val")[2]
    assert re.search(r"late +0.00%", text)


def test_a_group_stays_in_one_fold(run):
    """Each patient has a height of their own, which says nothing about another's illness."""
    patient = np.arange(300) % 6
    frame = pd.DataFrame({"patient": patient, "height": 150 + 5 * patient, "ill": patient % 2})
    assert errors(run("fit t.csv --ignore patient --cv 3", frame))[0] < 10
    assert errors(run("fit t.csv --ignore patient --cv 3 --group patient"))[0] > 30


def test_a_group_serves_the_fit_too(run):
    """Sixty people, seen seven times each, whose illness has nothing to do with their figures."""
    random = np.random.default_rng(0)
    people = pd.DataFrame(random.random((60, 4)).round(3)).add_prefix("c")
    frame = people.assign(person=range(60), ill=random.integers(0, 2, 60)).loc[
        np.arange(60).repeat(7)
    ]
    frame.insert(0, "pulse", random.integers(50, 99, 420))
    run("fit t.csv --group person -o m.json", frame)
    assert learner.load("m.json").n_nodes == 0


def seasons():
    """The label flips every 40 days, which no one could foresee."""
    day = np.random.default_rng(0).integers(0, 400, 500)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(day, "D")
    return pd.DataFrame({"day": days, "size": day % 7, "y": day // 40 % 2})


def test_a_model_that_tests_a_date_is_also_tested_in_its_order(run):
    text = run("fit t.csv --cv 3", seasons())
    shuffled, forward = errors(text)
    assert shuffled < 10 and forward > 35 and "3 folds forward in day" in text
    assert errors(run("fit t.csv --cv 3 --time day")) == [forward]
    assert len(errors(run("fit t.csv --cv 3 --ignore day"))) == 1


def test_an_early_period_may_lack_the_event(run):
    frame = seasons().assign(y=lambda t: np.where(t.day > "2020-12", "late", "paid"))
    text = run("fit t.csv --event late --cutoff 0.2 --cv 2 --time day", frame)
    assert f": {(frame.y == 'late').sum()} of" in text.partition("forward in day")[2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--time size", "Add --cv"),
        ("--cv 9 --group size", "there are 7"),
        ("--cv 2 --time town", "holds categories"),
        ("--cv 2 --time paid", "line 3"),
        ("--cv 2 --time nothing", "nothing"),
    ],
)
def test_mistakes(run, options, message):
    frame = seasons().assign(town="Hull", paid=[1, None] * 250)
    assert message in run(f"fit t.csv --target y {options}", frame, status=2)
