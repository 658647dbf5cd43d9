"""A reader who has only the printed text gets the model's answers."""

import math
import re

import numpy as np
import pytest
from models import SHAPES, random_model

from learner.table import Column, InSet, IsMissing, Threshold

AGE = Column("age", 0, "integer", low=1, high=90)
PAY = Column("pay", 1, "float", low=0.0, high=9.0, has_blanks=True)
JOB = Column("job", 2, "category", ("cook", "nurse", "pilot"))
BIT = Column("a3", 3, "integer", low=0, high=1)
TESTS = [
    *(Threshold(AGE, (30,)), Threshold(AGE, (50,), blank=True)),
    *(Threshold(PAY, (2.5,), blank=True), IsMissing(PAY)),
    *(InSet(JOB, ("cook",)), InSet(JOB, ("cook", "nurse")), Threshold(BIT, (0,), below=False)),
]
VALUES = {
    "age": [30, 31, 50, 51, None],
    "pay": [2.5, 2.6, None],
    "job": ["cook", "nurse", "pilot", None],
    "a3": [0, 1, None],
}


class Reader:
    def __init__(self, text, row):
        text = re.sub(r"\n[| ]* {8}(?=and (?!.* {3})|\w+[,}])", " ", text)
        heading, *self.lines = (line for line in text.split("\n") if line)
        self.is_amount = heading.startswith("Amount")
        note = re.search(r"counts as: (.*?)\.(\s|$)", text, re.S)
        self.blanks = " ".join(note[1].split()).split("; ") if note else []
        self.row = {name: self.filled(name, value) for name, value in row.items()}

    def filled(self, name, value):
        """A value that a blank counts as, or one that meets what the note says of it."""
        if value is not None or name == "pay":
            return value
        said = [clause for clause in self.blanks if name in clause]
        for value in VALUES[name][:-1] if said else ():
            self.row = {name: value}
            if self.holds(said[0]):
                return value
        return {"job": "unnamed", "a3": 0}[name]

    def holds(self, text):
        text = text.strip()
        if " and " in text:
            return all(self.holds(part.strip("()")) for part in text.split(" and "))
        if text.endswith(" or missing"):
            return self.row["pay"] is None or self.holds(text.removesuffix(" or missing"))
        if " or " in text:
            return any(map(self.holds, text.split(" or ")))
        if text.startswith("not "):
            return not self.holds(text[4:])
        if text.startswith("<"):
            return self.part(text)
        name = re.search("age|pay|job|a3|total", text)[0]
        value, rest = self.row[name], text.partition(name)[2]
        if rest.startswith(" is "):
            truths = {"missing": value is None, "not missing": value is not None, "anything": True}
            return truths.get(rest[4:], False)
        if name == "job":
            return (value in re.findall(r"\w+", rest)) != rest.startswith((" !=", " not"))
        code = text.replace(" = ", " == ").replace(" mod ", " % ")
        return value is not None and bool(eval(code, {name: value}))

    def part(self, name):
        at = next(
            n for n, line in enumerate(self.lines) if line.startswith((f"{name} means", f"{name}:"))
        )
        meaning = self.lines[at].partition(" means ")[2]
        kind, _, terms = meaning.rpartition(": ")
        count = sum(map(self.holds, terms.split("; "))) if meaning else 0
        if meaning:
            return count == 1 if kind == "exactly one of" else count > 0
        return self.graph(at + 1) == "holds"

    def graph(self, at):
        while True:
            indent, condition, end = re.match(
                r"([| ]*)(.*?)(?: -> (.*)| \(.*rows?\))?$", self.lines[at]
            ).groups()
            if condition != "always" and not self.holds(condition):
                at += 1
                while self.lines[at].startswith(indent + "|"):
                    at += 1
            elif end is None:
                at += 1
            elif end.startswith("go to"):
                at += 1 + next(
                    n for n, line in enumerate(self.lines[at:]) if line.startswith(end[6:])
                )
            else:
                return self.answer(end)

    def answer(self, text):
        word = text.removeprefix("else ").split()[0]
        return float(word.replace(",", "")) if self.is_amount else word.rstrip(",")

    def rules(self):
        for at, line in enumerate(self.lines):
            if line.startswith("otherwise"):
                return self.answer(line.removeprefix("otherwise "))
            if not line.startswith(" "):
                end = next(n for n in range(at + 1, len(self.lines)) if self.lines[n][0] != " ")
                count = sum(map(self.holds, self.lines[at + 1 : end]))
                least = re.search(
                    r"at least (\d+)", line.replace("if all", f"at least {end - at - 1}")
                )
                if (
                    count % 2
                    if "an odd number" in line
                    else count >= (int(least[1]) if least else 1)
                ):
                    return self.answer(line)

    def card(self):
        end = next(n for n, line in enumerate(self.lines) if line.startswith("Add up"))
        total, above = 0, []
        for line in self.lines[1:end]:
            depth = (len(line) - len(line.lstrip())) // 4
            condition, points, *_ = re.split(" {3,}", line.strip())
            if condition == "start from":
                total += float(points.replace(",", ""))
                continue
            above[depth:] = [all(above[:depth]) and self.holds(condition.removeprefix("and "))]
            total += float(points) if above[-1] and points[0] in "+-" else 0
        formula = re.search(r"(Risk|y) = (.*)\.$", self.lines[end])
        if formula or self.is_amount:
            return eval(formula[2], {"exp": math.exp, "total": total}) if formula else total
        self.row["total"] = total
        readings = (line.split(" -> ") for line in self.lines[end + 1 :])
        return next(self.answer(answer) for condition, answer in readings if self.holds(condition))

    def prediction(self):
        if self.lines[0].endswith("Rows"):
            return self.card()
        return self.rules() if self.lines[0].endswith(":") else self.graph(0)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_text_determines_every_prediction(shape):
    random = np.random.default_rng(0)
    for _ in range(12):
        tests = [TESTS[at] for at in random.permutation(len(TESTS))[:5]]
        model = random_model(random, shape, [AGE, PAY, JOB, BIT], np.array(["no", "yes"]), tests)
        rows = [{name: v[random.integers(len(v))] for name, v in VALUES.items()} for _ in range(30)]
        rows = [
            row | {"age": row["age"] or 0} if AGE not in model.tested_columns else row
            for row in rows
        ]
        text = str(model)
        read = [Reader(text, row).prediction() for row in rows]
        if shape == "risk":
            assert read == pytest.approx(model.predict_proba(rows)[:, model.target.event]), text
        else:
            assert read == pytest.approx(model.predict(rows).tolist()), text
