"""The words and numbers that text, pictures and reports of a model share."""

import math
import re
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from decimal import Decimal
from functools import cached_property, reduce
from itertools import compress
from operator import and_
from typing import Any
from typing import Literal as OneOf

import numpy as np

from learner.model.fitted import Fitted
from learner.model.points import block_of
from learner.model.readouts import Table
from learner.model.target import Counts, Target
from learner.table.column import Column, quoted
from learner.table.conditions import Condition
from learner.table.domain import Domain
from learner.table.scalars import round_digits
from learner.written import Literal

WIDTH, CONDITION_WIDTH = 100, 72
LISTED_CLASSES = 3  # whose shares a mixed leaf shows
BLANK_BIT = "A blank yes/no value counts as no."
BLANK_CATEGORY = "A blank category counts as one that no line names."
QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
# The second group is a space at which a line may break. The first passes over quoted text.
_BREAK = re.compile(rf"((?<![^\s{{(<])(?:{QUOTED}))|((?<=[,;]) | (?=and |or (?!missing)))")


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
    text = rows_text(rows)
    return text if np.isclose(rows, weight) else f"{text} of weight {count_text(weight)}"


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
    rounded = round_digits(amount, digits or 14) + 0.0
    return format(rounded, "+," if sign else ",").removesuffix(".0")


def exact_text(number: float | Decimal, sign: bool = False) -> str:
    """A number with all the digits that it takes to read it back.

    >>> exact_text(1250.0), exact_text(0.1 + 0.2), exact_text(Decimal("0.50"), sign=True)
    ('1,250', '0.30000000000000004', '+0.5')
    """
    exact = Decimal(str(number)).normalize() + 0
    return format(exact, ("+" if sign else "") + (",f" if -9 < exact.adjusted() < 16 else "g"))


def points_text(target: Target, points: int) -> str:
    """Points as the card shows them: in the target's own units if they add up to it."""
    if target.additive:
        return exact_text(points * Decimal(str(target.additive.step)), sign=bool(points))
    return f"{points:+}" if points else "0"


def label_text(label: Any) -> str:
    return quoted(label) if isinstance(label, str) else str(label)


def target_name(target: Target) -> str:
    return "y" if target.name is None else quoted(target.name)


def wrong_weight(target: Target) -> np.ndarray:
    """At each leaf, the training weight of the classes that it does not predict."""
    weights = target.leaves.weights
    places = np.arange(len(weights))
    return weights.sum(1) - weights[places, target.leaf_labels if target.has_leaves else places]


def is_risk(target: Target) -> bool:
    """Whether a target reads as a risk: it has an event, and its labels are not the whole story."""
    if target.event is None:
        return False
    if not isinstance(target.readout, Table) or target.cutoff is not None:
        return True
    if not target.leaves.rows.any():
        return bool((target.leaf_values % 1).any())
    return bool(wrong_weight(target).any())


def leaf_answer(target: Target, leaf: int) -> str:
    """What a leaf predicts: its amount, or its label and any risk."""
    values = target.leaf_values[leaf]
    if target.is_amount:
        return exact_text(float(values[0]))
    label = label_text(target.labels[target.leaf_labels[leaf]])
    return f"{label}, risk {share_text(values[target.event])}" if is_risk(target) else label


def leaf_facts(target: Target, leaf: int, counts: Counts | None = None) -> list[str]:
    """A leaf's training rows, or the part of them in `counts`, and its mix of classes."""
    counts, total = counts or target.leaves.take([leaf]), target.leaves.weights.sum()
    facts = [counts_text(counts)] if total else []
    if is_risk(target):
        return [*facts, f"{share_text(counts.weights.sum() / total)} of all"] if total else facts
    weights = counts.weights[0] if total else target.leaf_values[leaf]
    if target.is_amount or not np.delete(weights, target.leaf_labels[leaf]).any():
        return facts
    largest = np.argsort(-weights, kind="stable")[: min(LISTED_CLASSES, np.count_nonzero(weights))]
    shares = weights / weights.sum()
    return facts + [f"{share_text(shares[at])} {label_text(target.labels[at])}" for at in largest]


def leaf_text(
    target: Target, leaf: int, counts: Counts | None = None, is_shared: bool = False
) -> str:
    """A leaf's answer, and its facts in brackets."""
    answer, facts = leaf_answer(target, leaf), ", ".join(leaf_facts(target, leaf, counts))
    return f"{answer} ({'shared: ' if is_shared else ''}{facts})" if facts else answer


def wrapped(line: str, indent: str, width: int = WIDTH) -> list[str]:
    """A line, broken after commas or semicolons and before "and" or "or" if it is too long."""
    if len(line) <= width:
        return [line]
    breaks = [match.start() for match in _BREAK.finditer(line) if match[2]]
    lines = [""]
    for start, stop in zip([-1, *breaks], [*breaks, len(line)], strict=True):
        piece = line[start + 1 : stop]
        if len(lines[-1]) + len(piece) >= width and lines[-1].strip():
            lines.append(indent + piece)
        else:
            lines[-1] += f" {piece}" if lines[-1] else piece
    return lines


def wrapped_row(cells: list[str], indent: str) -> list[list[str]]:
    """A row of a table as several if its first cell is long. The others stand by its last line."""
    *above, last = wrapped(cells[0], indent, CONDITION_WIDTH)
    return [*([text, *[""] * (len(cells) - 1)] for text in above), [last, *cells[1:]]]


def is_yes_no(column: Column) -> bool:
    return column.is_bit or column.kind == "boolean"


class Wording:
    """The conditions of one model in words.

    A condition says "or missing" if a blank meets it, unless `place` says where else that is told.
    With "note", a column that had no blanks in training is left to the sentences of `blanks`. With
    "blocks", a card's block says once which value a blank counts as. With "lines", nothing is left.
    """

    def __init__(self, model: Fitted, place: OneOf["note", "blocks", "lines"] = "note") -> None:
        self.model, self.place = model, place

    @cached_property
    def domains(self) -> dict[int, Domain]:
        by_column = defaultdict(list)
        for test in self.model.tests:
            by_column[test.column.index].append(test)
        return {index: Domain(tests[0].column, tests) for index, tests in by_column.items()}

    def column(self, test: int) -> int:
        """The position of the column that a test reads. A part is a column of its own."""
        return block_of(test, self.model.tests)

    def part(self, number: int) -> str:
        name = self.model.written.part_name(number)
        return f"<{name if name.isidentifier() else repr(name)}>"

    def literal(self, test: int, outcome: bool) -> str:
        if test < 0:
            return self.part(~test) if outcome else f"not {self.part(~test)}"
        return self.model.tests[test].wording(outcome, self.mentions_blanks(self.column(test)))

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
        return self.condition(literals).wording(self.mentions_blanks(self.column(literals[0][0])))

    def conjunction(self, literals: Iterable[Literal]) -> str:
        """Literals joined by "and", with those on one column merged, in the columns' order."""
        by_column = defaultdict(list)
        for literal in literals:
            by_column[self.column(literal[0])].append(literal)
        order = sorted(by_column, key=lambda at: (at >= 0, abs(at)))
        texts = [self.merged(by_column[column]) for column in order]
        return " and ".join(f"({t})" if " or " in t and len(texts) > 1 else t for t in texts)

    def mentions_blanks(self, index: int) -> bool:
        return index not in self._stand_ins

    def follow(self, whole: "Wording") -> None:
        """Mention blanks as the wording of all outputs does, since they share one note."""
        self._stand_ins = whole._stand_ins

    @cached_property
    def _stand_ins(self) -> dict[int, Condition]:
        """For each column whose conditions leave blanks out, the values that a blank acts like."""
        if self.place != "note":
            return self._block_stand_ins() if self.place == "blocks" else {}
        alike, usual = {}, {BLANK_BIT: True, BLANK_CATEGORY: True}
        for index, domain in sorted(self.domains.items()):
            condition, rule = _like_blank(domain), _usual_rule(domain.column)
            if condition and not domain.column.has_blanks:
                alike[index] = condition
            elif rule and not _is_usual(condition):
                usual[rule] = False  # a reader could apply the rule to this column too
        return {
            index: condition
            for index, condition in alike.items()
            if not _is_usual(condition) or usual[_usual_rule(condition.domain.column)]
        }

    def _block_stand_ins(self) -> dict[int, Condition]:
        """Those of the ordered columns with a block, where a blank meets a line with points."""
        model, met = self.model, set()
        for line, facts in zip(model.card, model.target.lines, strict=True):
            columns = {self.column(test) for test, _ in line.conditions}
            failed = {
                self.column(test)
                for test, outcome in line.conditions
                if test < 0 or model.tests[test].blank != outcome
            }
            met |= columns - failed if any(line.points) or facts.is_unfitted else set()
        blocks = met & {table.block for table in model.point_tables}
        alike = {index: _like_blank(self.domains[index]) for index in blocks}
        return {
            index: own
            for index, own in alike.items()
            if own and own.domain.column.is_ordered and math.isfinite(_first_value(own))
        }

    def block_stand_ins(self) -> dict[int, str]:
        """By column position, the value that its block must give for a blank."""
        alike = self._stand_ins.items() if self.place == "blocks" else ()
        return {index: own.domain.column.text(_first_value(own)) for index, own in alike}

    def blanks(self) -> list[str]:
        """Sentences on where a blank goes in the columns whose conditions do not say."""
        alike = list(self._stand_ins.values()) if self.place == "note" else []
        unusual = [own for own in alike if not _is_usual(own)]
        is_yes = [
            is_yes_no(own.domain.column) and own.has(own.domain.locate(True)) for own in unusual
        ]
        named = [own.wording(False) for own, yes in zip(unusual, is_yes, strict=True) if not yes]
        flags = [quoted(own.domain.column.name) for own in compress(unusual, is_yes)]
        sentences = [f"A blank counts as: {'; '.join(named)}"] if named else []
        if flags:
            sentences.append(f"A blank counts as yes in: {', '.join(flags)}")
        for rule in BLANK_CATEGORY, BLANK_BIT:
            usual = [_is_usual(own) for own in alike if _usual_rule(own.domain.column) == rule]
            if any(usual):
                sentences.append(rule if all(usual) else rule.replace(".", ", unless stated."))
        return sentences


def _like_blank(domain: Domain) -> Condition:
    """The known values on which every test of a column answers as on a blank."""
    cells = domain.state_cells[domain.state_of[domain.blank]] & ~(1 << domain.blank)
    return Condition(domain, cells)


def _first_value(values: Condition) -> Any:
    return values.domain.cells[values.runs()[0][0]].first


def _usual_rule(column: Column) -> str:
    return BLANK_BIT if is_yes_no(column) else "" if column.is_ordered else BLANK_CATEGORY


def _is_usual(values: Condition) -> bool:
    """Whether these values include "no", or in a column of categories the unnamed ones."""
    domain = values.domain
    if is_yes_no(domain.column):
        return values.has(domain.locate(False))
    return not domain.column.is_ordered and values.has(len(domain.categories))
