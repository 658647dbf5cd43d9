"""A card is fitted, edited as text, refitted, scaled and compared from the command line."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import learner


@pytest.fixture
def loans(command):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"age": random.integers(18, 70, 1500)})
    frame["job"] = random.choice(["staff", "none"], 1500)
    frame["opened"] = random.choice(["01/02/2020", "03/04/2020"], 1500)  # no fit could read it
    log_odds = -2.5 + 1.5 * (frame.age < 30) + 1.0 * (frame.job == "none")
    frame["loan"] = np.where(random.random(1500) < 1 / (1 + np.exp(-log_odds)), "bad", "good")
    frame.to_csv("t.csv", index=False)
    command("fit t.csv --ignore opened --form card -o first.json")
    return frame


def test_a_text_stands_for_its_model(command, loans):
    command("fit t.csv --ignore opened --form card -o first.txt")
    assert Path("first.txt").read_text() == command("show first.json").out
    scored = [command(f"predict first.{end} t.csv --risk").out for end in ("txt", "json")]
    assert scored[0] == scored[1]
    assert (
        "1,500 rows of t.csv, 0 get another"
        in command("diff first.txt first.json --data t.csv").out
    )


def test_typed_lines_get_their_points_and_classes_from_the_file(command, loans):
    Path("card.txt").write_text("age < 30\njob = none\n")
    out = command("refit card.txt t.csv --test t.csv -o card.json").out
    model = learner.load("card.json")
    assert out.startswith(str(model)) and "Training:" in out and "Test:" in out
    assert (model.event, model.target.name) == ("bad", "loan")
    expected = learner.parse("age < 30\njob = none").refit(
        loans.drop(columns=["loan", "opened"]), loans.loan
    )
    assert (model.predict_proba(loans) == expected.predict_proba(loans)).all()
    odds = model.predict_proba({"age": [20, 40], "job": ["staff"] * 2})
    assert np.diff(np.log(odds[:, 0] / odds[:, 1])) == pytest.approx(-1.5, abs=0.3)


def test_the_base_alone_follows_a_new_period(command, loans):
    later = pd.concat([loans[loans.loan == "bad"], loans[loans.loan == "good"][:400]])
    later.to_csv("later.csv", index=False)
    command("refit first.json later.csv --base-only -o later.json")
    first, model = learner.load("first.json"), learner.load("later.json")
    assert model.card == first.card
    assert model.predict_proba(later)[:, 0].mean() == pytest.approx(
        (later.loan == "bad").mean(), abs=0.01
    )


def test_scale_and_lines_are_those_of_the_library(command, loans):
    scaled = learner.load("first.json").scaled(500, odds=9, double=20)
    assert (
        command("scale first.json --points 500 --odds 9 --double 20 -o s.json").out == f"{scaled}\n"
    )
    command("lines s.json -o lines.csv")
    assert pd.read_csv("lines.csv").points.tolist() == [line["points"] for line in scaled.lines]
    assert len(command("lines s.json").out.splitlines()) == 1 + len(scaled.lines)


def test_a_comparison_on_rows_counts_the_changed_labels(command, loans):
    first = learner.load("first.json")
    first.with_cutoff(0.15).save("strict.json")
    changed = (first.predict(loans) != first.with_cutoff(0.15).predict(loans)).sum()
    out = command("diff first.json strict.json --data t.csv", status=1).out
    assert changed and f"good -> bad: {changed:,} rows" in out and "moves by 0.0 " in out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("refit card.txt t.csv -o card.txt", "also an input"),
        ("refit card.txt t.csv --base-only", "no points yet"),
        ("predict card.txt t.csv", "learner refit"),
        ("refit wrong.txt t.csv", "wrong.txt: .*ine 2"),
        ("refit other.txt t.csv", "no column 'height'"),
    ],
)
def test_mistakes(command, loans, line, message):
    Path("card.txt").write_text("age < 30\n")
    Path("wrong.txt").write_text("age < 30\nage >>> 4 +\n")
    Path("other.txt").write_text("height < 30\n")
    assert re.search(message, command(line, status=2).err)
