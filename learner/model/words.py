"""The words and numbers that text, pictures and reports of a model share."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from functools import cached_property, reduce
from operator import and_
from typing import Any

import numpy as np

from learner.model.census import Counts
from learner.model.fitted import Fitted
from learner.model.readouts import Table
from learner.model.target import Target
from learner.table.column import quoted
from learner.table.conditions import Condition
from learner.table.domain import Domain
from learner.written import Literal

WIDTH, CONDITION_WIDTH = 100, 72
BLANK_BIT = "A blank yes/no value counts as no"
BLANK_CATEGORY = "A blank category counts as one that no line names"
_BREAK = re.compile(r"(?<=[,;]) | (?=and )|(?<=\.) (?=A blank)")


def aligned(rows: Sequence[Sequence[str]], left: Container[int] = (0,), gap: int = 2) -> list[str]:
    """Rows of cells as lines of columns, flush right except for those in `left`.

    >>> aligned([["age", "7"], ["income", "12"]])
    ['age      7', 'income  12']
    """
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    forms = [f"{'<' if at in left else '>'}{width}" for at, width in enumerate(widths)]
    return [(" " * gap).join(map(format, row, forms)).rstrip() for row in rows]


def count_text(count: float) -> str:
    """A number of rows or a weight, with no more digits than a reader needs.

    >>> count_text(1200.0), count_text(2.46), count_text(0.004)
    ('1,200', '2.5', '0.004')
    """
    return f"{count:,.1f}".removesuffix(".0") if count >= 1 else f"{count:.2g}"


def rows_text(count: float) -> str:
    text = count_text(count)
    return f"{text} row" if text == "1" else f"{text} rows"


def counts_text(counts: Counts, place: int | slice = slice(None)) -> str:
    """The real rows at one place or at all, and their weight if that differs."""
    rows, weight = counts.rows[place].sum(), counts.weights[place].sum()
    return rows_text(rows) + f" of weight {count_text(weight)}" * (not np.isclose(rows, weight))


def share_text(share: float) -> str:
    """A risk or a share, which never rounds to 0% or 100% unless it is that.

    >>> [share_text(share) for share in (0.283, 0.0412, 0.00004, 0.9991, 1)]
    ['28%', '4.1%', '0.004%', '99.9%', '100%']
    """
    if 0 < share < 1e-5 or 0.9995 < share < 1:
        return "<0.001%" if share < 0.5 else ">99.9%"
    if 0 < share < 0.00995:
        return f"{100 * share:.2g}%"
    return f"{share:.1%}" if 0 < share < 0.0995 or 0.99 < share < 1 else f"{share:.0%}"


def amount_text(amount: float, digits: int | None = None, sign: bool = False) -> str:
    """An amount to so many significant digits, or to all that are not rounding noise.

    >>> amount_text(125000.0), amount_text(0.1 + 0.2, sign=True), amount_text(1234.5, 3)
    ('125,000', '+0.3', '1,230')
    """
    rounded = float(f"{amount:.{digits or 14}g}") + 0.0
    return f"{rounded:{'+' * sign},}".removesuffix(".0")


def label_text(label: Any) -> str:
    return quoted(label) if isinstance(label, str) else str(label)


def target_name(target: Target) -> str:
    return "y" if target.name is None else quoted(target.name)


def wrong_weight(target: Target) -> np.ndarray:
    """At each leaf, the training weight of the classes that it does not predict."""
    weights = target.leaves.weights
    return weights.sum(1) - weights[np.arange(len(weights)), target.leaf_labels]


def wrong_at(target: Target, leaf: int, counts: Counts) -> float:
    """The weight in `counts` of the classes that a leaf does not predict."""
    return float(np.delete(counts.weights, target.leaf_labels[leaf], axis=1).sum())


def is_risk(target: Target) -> bool:
    """Whether a target reads as a risk: it has an event, and its labels are not the whole story."""
    if target.event is None:
        return False
    is_graded = not isinstance(target.readout, Table) or target.cutoff is not None
    return is_graded or bool(wrong_weight(target).any())


def leaf_text(target: Target, leaf: int, counts: Counts | None = None) -> str:
    """A leaf's answer, and in brackets its training rows, or the part of them in `counts`."""
    counts, values = counts or target.leaves.take([leaf]), target.leaf_values[leaf]
    total, facts = target.leaves.weights.sum(), [counts_text(counts)]
    if target.is_amount:
        answer = amount_text(values[0])
    else:
        answer = label_text(target.labels[target.leaf_labels[leaf]])
    if is_risk(target):
        answer += f", risk {share_text(values[target.event])}"
        facts.append(f"{share_text(counts.weights.sum() / (total or 1))} of all")
    elif not target.is_amount and (wrong := wrong_at(target, leaf, counts)):
        is_weighted = "weight" in facts[0]
        facts.append(f"{'weight ' * is_weighted}{count_text(wrong)} wrong")
    return f"{answer} ({', '.join(facts)})" if total else answer


def wrapped(line: str, indent: str, width: int = WIDTH) -> list[str]:
    """A line, broken after commas or semicolons and before "and" if it is too long."""
    lines = [""]
    for piece in _BREAK.split(line) if len(line) > width else [line]:
        if len(lines[-1]) + len(piece) >= width and lines[-1].strip():
            lines.append(indent + piece)
        else:
            lines[-1] += " " * bool(lines[-1]) + piece
    return lines


def wrapped_row(cells: list[str], indent: str) -> list[list[str]]:
    """A row of a table as several if its first cell is long. The others stand by its last line."""
    *above, last = wrapped(cells[0], indent, CONDITION_WIDTH)
    return [*([text, *[""] * (len(cells) - 1)] for text in above), [last, *cells[1:]]]


class Wording:
    """The conditions of one model in words."""

    def __init__(self, model: Fitted) -> None:
        self.model = model

    @cached_property
    def domains(self) -> dict[int, Domain]:
        by_column = defaultdict(list)
        for test in self.model.tests:
            by_column[test.column.index].append(test)
        return {index: Domain(tests[0].column, tests) for index, tests in by_column.items()}

    def column(self, test: int) -> int:
        """The position of the column that a test reads. A part is a column of its own."""
        return test if test < 0 else self.model.tests[test].column.index

    def literal(self, test: int, outcome: bool) -> str:
        if test < 0:
            return "not " * (not outcome) + f"<{self.model.written.part_name(~test)}>"
        return self.model.tests[test].wording(outcome)

    def condition(self, literals: Sequence[Literal]) -> Condition:
        """The values that meet literals which are all on one column."""
        domain = self.domains[self.column(literals[0][0])]
        passing = (Condition(domain, domain.passing[self.model.tests[t]]) for t, _ in literals)
        pairs = zip(passing, literals, strict=True)
        return reduce(and_, (held if outcome else ~held for held, (_, outcome) in pairs))

    def merged(self, literals: Sequence[Literal]) -> str:
        """Literals on one column as one condition."""
        if len(literals) == 1 or literals[0][0] < 0:
            return " and ".join(self.literal(*literal) for literal in literals)
        return self.condition(literals).wording()

    def conjunction(self, literals: Iterable[Literal]) -> str:
        """Literals joined by "and", with those on one column merged, in the columns' order."""
        by_column = defaultdict(list)
        for literal in literals:
            by_column[self.column(literal[0])].append(literal)
        texts = [self.merged(by_column[column]) for column in sorted(by_column)]
        return " and ".join(f"({t})" if " or " in t and len(texts) > 1 else t for t in texts)

    def blanks(self) -> str | None:
        """Where a blank goes in the columns whose conditions do not say, as training had none."""
        named, as_yes, usual, special = [], [], set[str](), set[str]()
        for index, domain in sorted(self.domains.items()):
            column, tests = domain.column, self.model.tests
            literals = [(at, t.blank) for at, t in enumerate(tests) if t.column.index == index]
            is_bit = column.is_bit or column.kind == "boolean"
            bits = [
                k for k in (0, 1) * is_bit if all(tests[t].holds_known(k) == b for t, b in literals)
            ]
            rule = BLANK_BIT if is_bit else BLANK_CATEGORY * (not column.is_ordered)
            is_usual = 0 in bits if is_bit else rule and not any(blank for _, blank in literals)
            (usual if is_usual and not column.has_blanks else special).add(rule)
            if is_usual or column.has_blanks:
                continue
            if bits:
                as_yes.append(quoted(column.name))
            elif self.condition(literals).cells == 1 << domain.blank:
                named.append(" and ".join(self.literal(*literal) for literal in literals))
            else:
                named.append(self.merged(literals))
        sentences = [f"A blank counts as: {'; '.join(named)}."] * bool(named)
        sentences += [f"A blank counts as yes in {', '.join(as_yes)}."] * bool(as_yes)
        sentences += (f"{r}{', unless stated' * (r in special)}." for r in sorted(usual))
        return " ".join(sentences) or None
