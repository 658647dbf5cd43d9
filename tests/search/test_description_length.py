"""`description_length`, against a slow count of the documented code from the finished model."""

import math
from collections import Counter
from decimal import Decimal
from itertools import groupby, pairwise

import numpy as np
import pandas as pd
import pytest

import learner
from learner.model.readouts import Table
from learner.table.tests import InSet, Ladder, Threshold
from learner.written import Count, rules_of

lg = math.log2


def choose(n, k):
    return lg(math.comb(n, k))


def whole(n):
    return lg((n + 1) * (n + 2))


def orders(n):
    return lg(math.factorial(n))


def signs(outcomes):
    return lg(len(outcomes) + 1) + choose(len(outcomes), sum(outcomes))


def decimal(number):
    _, digits, power = Decimal(str(number)).normalize().as_tuple()
    return 2 + whole(len(digits) - 1) + len(digits) * lg(10) + whole(abs(power))


def rice(numbers):
    """By writing the code out: a quotient in unary, a remainder in binary, and a sign."""

    def word(number, width):
        quotient, remainder = divmod(abs(number), 2**width)
        digits = format(remainder, f"0{width}b") if width else ""
        return "1" * quotient + "0" + digits + ("" if number == 0 else "01"[number < 0])

    lengths = [whole(width) + len("".join(word(n, width) for n in numbers)) for width in range(16)]
    return min(lengths) if numbers else 0


def question(test, X):
    values = X[test.column.name]
    known = {value for value in values if value is not None}
    if isinstance(test, Ladder):
        return 1 + decimal(test.start) + decimal(test.step) + whole(test.rungs) + lg(test.rungs + 1)
    bits = lg(3) if None in values else 0
    if len(known) > 2 and isinstance(test, Threshold):
        bits += whole(len(test.cuts) - 1) + choose(len(known) - 1, len(test.cuts))
    elif len(known) > 2 and isinstance(test, InSet):
        size = min(len(test.categories), len(known) - len(test.categories))
        bits += whole(max(size - 1, 0)) + choose(len(known), size)
    return bits


class Code:
    """The bits of one model's graphs, rules and tallies. A part is one more column."""

    def __init__(self, model, X):
        self.model, self.X, self.width = model, X, len(X) + len(model.written.parts)

    def name(self, test):
        return lg(self.width) + (question(self.model.tests[test], self.X) if test >= 0 else 0)

    def term(self, literals):
        return sum(self.name(test) + 2 for test, _ in literals) - orders(len(literals))

    def graph(self, nodes, ends):
        if not nodes:
            return 1 + lg(ends)
        size, tests = len(nodes), {test for test, _, _ in nodes}
        exits = sum(child < 0 for node in nodes for child in node[1:])
        joins, repeats = size + 1 - exits, size - len(tests)
        bits = 2 * size + 1 + lg(size) + choose(size + 1, joins)
        bits += exits * lg(ends) + joins * lg(size) + sum(map(self.name, tests))
        return bits + lg(size) + choose(size - 1, repeats) + repeats * lg(len(tests))

    def rules(self, graph, ends):
        rules = rules_of(graph)[0]
        outcomes = [outcome for literals, _ in rules for _, outcome in literals]
        bits = 1 + lg(ends) + signs(outcomes) - len(outcomes)
        for _, run in groupby(rules, key=lambda rule: rule[1]):
            terms = [1 + self.term(literals) for literals, _ in run]
            bits += 1 + lg(ends - 1) + sum(terms) - orders(len(terms))
        return bits

    def tally(self, lines, leaves, period, classes):
        tests, outcomes = zip(*(line.conditions[0] for line in lines), strict=True)
        points, size = [line.points[0] for line in lines], len(lines)
        bits = whole(size) + 1 + sum(map(self.name, tests))
        columns = {self.model.tests[test].column.name if test >= 0 else test for test in tests}
        if len(columns) == size:
            bits += choose(self.width, size) - size * lg(self.width)
        else:
            bits -= orders(size)
        bits += whole(max(points) - 1) + size * lg(max(points)) + signs(outcomes)
        if period:
            return bits + 2 + whole(leaves - 2) + leaves * lg(classes)
        bits += lg(classes) + (leaves - 1) * lg(max(classes - 1, 1))
        return (
            bits + choose(sum(points), leaves - 1) + (1 if leaves == 2 else 2 + lg(sum(points) + 1))
        )

    def part(self, part):
        if isinstance(part, Count):
            totals = range(1 + sum(line.points[0] for line in part.lines))
            bands = 1 + sum(
                (a in part.accepted) != (b in part.accepted) for a, b in pairwise(totals)
            )
            return lg(3) + self.tally(part.lines, part.period or bands, part.period, 2)
        try:
            return lg(3) + min(self.rules(part, 2), self.graph(part.nodes, 2))
        except ValueError:
            return lg(3) + self.graph(part.nodes, 2)

    def card(self):
        model, readout, parts = (
            self.model,
            self.model.target.readout,
            self.model.written.definitions,
        )
        lines = [line for line in model.card if set(line.points) != {0}]
        bits = (
            whole(len(lines)) + 1 + (whole(len(parts)) if parts else 0) + sum(map(self.part, parts))
        )
        asked = [test for line in lines for test, _ in line.conditions]
        columns = [model.tests[test].column.name if test >= 0 else test for test in asked]
        for at, test in enumerate(asked):
            if test in asked[:at]:
                bits += 3 + lg(len(set(asked[:at])))
            else:
                bits += 5 + self.name(test) - lg(self.width) * (columns[:at][-1:] == [columns[at]])
        slopes = {at for at, test in enumerate(model.tests) if isinstance(test, Ladder)}
        for kind in True, False:
            own = [line for line in lines if (line.conditions[-1][0] in slopes) == kind]
            bits += rice([points for line in own for points in line.points])
        bits += 1 + decimal(readout.step)
        if hasattr(readout, "bases"):
            return bits + rice(readout.bases)
        if hasattr(readout, "cutoffs"):
            return bits + sum(map(decimal, readout.cutoffs))
        bits += decimal(readout.base) + 1 + (decimal(readout.start) if readout.start else 0)
        return bits + sum(1 + (0 if math.isinf(end) else decimal(end)) for end in readout.limits)

    def total(self, row_count):
        model, written, readout = self.model, self.model.written, self.model.target.readout
        classes = 1 if model.task == "amount" else len(model.classes)
        mean = lg(row_count + 1) / 2
        if not isinstance(readout, Table):
            return self.card()
        leaves = len(readout.values)
        bits = leaves * mean * (model.task == "amount")
        if written.parts:
            bits += whole(len(written.parts)) + sum(map(self.part, written.definitions))
        if not written.nodes:
            return bits + self.graph((), classes)
        if model.form == "card":
            return bits + self.tally(model.card, leaves, readout.period, classes)
        exits = sum(child < 0 for node in written.nodes for child in node[1:])
        if model.form == "graph" and exits == leaves:
            return bits + 1 + self.graph(written.nodes, classes)
        bits += 1 + whole(leaves) + leaves * lg(classes)
        if model.form == "graph":
            return bits + self.graph(written.nodes, leaves)
        return bits + self.rules(written.graph, leaves)


def leaf_of(model, row):
    """By a walk, one test at a time."""
    written = model.written

    def score(nodes, ref, points):
        total = 0
        while ref >= 0:
            test = nodes[ref][0]
            if test >= 0:
                holds = model.tests[test].holds(row[model.tests[test].column.name])
            else:
                holds = score(*written.parts[~test], None) == 1
            total += sum(points[ref][holds]) if points else 0
            ref = nodes[ref][1 + holds]
        return total + ~ref

    return int(model.target.readout.leaves(score(written.nodes, written.roots[0], written.points)))


def label_bits(model, X, y):
    """As exceptions, or row by row from the counts so far in the row's leaf."""
    rows = [dict(zip(X, values, strict=True)) for values in zip(*X.values(), strict=True)]
    pairs = [(leaf_of(model, row), label) for row, label in zip(rows, y, strict=True)]
    counts, classes = Counter(pairs), len(model.classes)
    own = {leaf: max(model.classes, key=lambda k: counts[leaf, k]) for leaf, _ in pairs}
    errors = sum(label != own[leaf] for leaf, label in pairs)
    lengths = [whole(errors) + choose(len(y), errors) + errors * lg(classes - 1)]
    for extra in 0, 2, 8, 32, 128:
        for spread in 0.25, 1, 4, 16:
            seen, bits = Counter(), lg(20)
            for leaf, label in pairs:
                share = seen[leaf, label] + spread / classes + extra * (label == own[leaf])
                bits -= lg(share / (seen[leaf] + spread + extra))
                seen.update([(leaf, label), leaf])
            lengths.append(bits)
    return 1 + min(lengths)


def amount_bits(y, predictions):
    """Normal errors in steps of 1/4096 of the standard deviation, with the best of three shapes."""
    step, lengths = np.std(y) / 4096, []
    for power in (0, 1, 2) if min(y) >= 0 < min(predictions) else (0,):
        squares, shapes = ((y - predictions) / step) ** 2, predictions**power
        variances = np.maximum(shapes * np.mean(squares / shapes), 1)
        lengths.append(sum(np.log2(2 * np.pi * variances) + squares / variances / math.log(2)) / 2)
    return min(lengths)


def check(model, X, y):
    if model.task == "amount":
        expected = amount_bits(y, model.predict(X))
    elif isinstance(model.target.readout, Table):
        expected = label_bits(model, X, y.tolist())
    else:
        places = [model.classes.index(label) for label in y.tolist()]
        expected = -np.log2(model.predict_proba(X)[np.arange(len(y)), places]).sum()
    assert model.description_length.graph_bits == pytest.approx(Code(model, X).total(len(y)))
    assert model.description_length.error_bits == pytest.approx(expected, abs=0.05)


def table(seed, count=400):
    random = np.random.default_rng(seed)
    age, debt = random.integers(18, 80, count), random.normal(size=count).round(2)
    job, owns = random.integers(0, 6, count), random.random(count) < 0.5
    X = {
        "age": age.tolist(),
        "debt": np.where(random.random(count) < 0.1, None, debt).tolist(),
        "job": [f"job {k}" for k in job],
        "owns": owns.tolist(),
    }
    score = (age - 50) / 15 + debt + 2 * (job % 3 == 0) - 2 * owns * (age > 40)
    return X, score + random.normal(size=count) / 2


TARGETS = {
    "two classes": lambda score: score > 0,
    "four classes": lambda score: np.array(list("abcd"))[np.digitize(score, [-1, 0.5, 2])],
    "amount": lambda score: score,
    "cost": lambda score: np.exp(score / 2),
}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    "options",
    [
        {"form": "graph"},
        {"form": "rules"},
        {"form": "card"},
        {"method": "smog"},
        {"max_nodes": 0},
        {"form": "graph", "min_rows": 40},
    ],
    ids=str,
)
def test_every_form_and_task(options, target):
    X, score = table(len(str(options)))
    y = TARGETS[target](score)
    check(learner.fit(X, y, **options), X, y)


CONCEPTS = {
    "parity": ("card", 0, lambda B: B[:, :4].sum(1) % 2 == 1),
    "vote": ("card", 0, lambda B: B[:, :7] @ [2, -1, 1, 1, 1, 2, 1] > 3),
    "parts": ("rules", 2, lambda B: (B[:, :5].sum(1) > 3) | (B[:, 5:10].sum(1) % 3 == 0)),
}


@pytest.mark.parametrize("name", CONCEPTS)
def test_tallies_and_parts(name):
    form, part_count, concept = CONCEPTS[name]
    bits = np.random.default_rng(0).random((900, 11)) < 0.5
    X, y = {f"b{at}": column.tolist() for at, column in enumerate(bits.T)}, concept(bits)
    model = learner.fit(X, y)
    assert (model.form, len(model.written.parts)) == (form, part_count)
    check(model, X, y)


@pytest.mark.parametrize("kind", ["grades", "tariff", "scaled", "parts"])
def test_the_other_kinds_of_card(kind):
    X, score = table(1, 800)
    y = score > 0
    if kind == "grades":
        grades = pd.cut(score, [-99, -1, 0, 1, 2, 99], labels=list("abcde"))
        model, y = learner.fit(X, grades, form="card"), np.array(grades)
        assert hasattr(model.target.readout, "cutoffs")
    elif kind == "tariff":
        years = np.linspace(0.5, 3, len(y))
        y = np.random.default_rng(0).poisson(years * np.exp(score / 3))
        model = learner.fit(X | {"years": years}, y, form="card", exposure="years")
        assert model.description_length.graph_bits == pytest.approx(Code(model, X).card())
        return
    elif kind == "scaled":
        model = learner.parse(str(learner.fit(X, y, form="card").scaled())).refit(X, y)
        X = {name: X[name] for name in model.features}
    else:
        text = "<A> means any of: owns; debt < 0\n\n<A> ?\nage > 40 ?\njob = 'job 3' ?"
        model = learner.parse(text).refit(X, y)
        assert len(model.written.parts) == 1
    check(model, X, y)
