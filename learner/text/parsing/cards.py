"""The statements of a card: its lines with their points, and what a total means.

The reader takes its statements when it is made, which notes their conditions with the resolver. It
can build once the resolver has settled the columns.
"""

import math
import operator
import re
from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction
from itertools import takewhile
from typing import Any, NamedTuple

from learner.model.points import point_tables, possible_scores
from learner.model.readouts import Readout
from learner.model.target import LineFacts
from learner.text.parsing.answers import Output, TargetText
from learner.text.parsing.formulas import Reading, formula_readout
from learner.text.parsing.resolving import Clause, Resolver
from learner.text.parsing.syntax import (
    ORDERS,
    POINT_WORDS,
    Atom,
    Expression,
    Junction,
    Statement,
    Subject,
    atoms_of,
)
from learner.written import Line, card_of

MAX_LINES = 2000
LARGE_POINTS = 1000  # without a formula, larger points are taken for amounts

_HEADER = re.compile(r"points for\b.*|([^\d=<>:?]*\bpoints( effect)?|amount)( rows)?( if missing)?")
_BEFORE_VALUES = re.compile(r"[<>!]?=|[<>,-]|to|is|not|and|over|under|above|below|than|least|most")
_COMPARE = dict(zip(ORDERS, (operator.lt, operator.le, operator.gt, operator.ge), strict=True))
_TASKS = {"logit": "risk", "softmax": "classes", "log": "amount", "identity": "amount"}
_TOTAL = "total", False
_ALWAYS = Junction("and", ())


class Entry(NamedTuple):
    """A line as it was read."""

    own: Clause
    context: Clause | None
    points: tuple[Fraction, ...] | None  # None if they are still to be fitted
    is_pinned: bool


class Band(NamedTuple):
    totals: Expression
    leaf: int
    statement: Statement


def ends_in_points(statement: Statement) -> bool:
    """Whether a line can only be a card's: it ends in a number that nothing is compared with."""
    if len(statement.tokens) < 2 or statement.sees("otherwise", "else"):
        return False
    if statement.has("->") or statement.has("then"):
        return False
    before, last = statement.tokens[-2:]
    if last.text in POINT_WORDS:
        return before.kind == "number"
    return last.text == "?" or (last.kind == "number" and not _BEFORE_VALUES.fullmatch(before.text))


def starts_bands(statement: Statement, is_card: bool = True) -> bool:
    """Whether a line is about the total, and not about a column."""
    if statement.sees("total"):
        words = "mod", "risk", "class", "amount"
        return statement.peek(1).kind != "word" or bool(statement.sees(*words, ahead=1))
    if statement.sees("score risk", "score class"):
        return not ends_in_points(statement)
    is_total = statement.sees("total", ahead=2) or (is_card and statement.sees("score", "always"))
    is_nameless = statement.starts_without_name() or bool(is_total)
    return is_nameless and statement.has("->") and statement.tokens[-1].text[0] != "+"


class CardReader:
    """Lines with points, read by formulas, by bands of totals, or by nothing."""

    def __init__(
        self,
        statements: list[Statement],
        resolver: Resolver,
        target: TargetText,
        formulas: Sequence[Reading],
    ) -> None:
        self.resolver, self.target, self.formulas = resolver, target, formulas
        self.entries: list[Entry] = []
        self.bands: list[Band] = []
        self.period: int | None = None
        self.notes: list[str] = []
        self.link = self._read_link()
        is_open = not (formulas or target.is_ordered or any(map(starts_bands, statements)))
        is_softmax = self.link == "softmax" or (is_open and len(target.classes) > 2)
        self.width = len(target.classes) if is_softmax else 1
        self.start = (Fraction(0),) * self.width
        if len(statements) > 1 and statements[1].follows_gap and _is_title(statements):
            statements = statements[1:]
        self.header = statements[0] if statements and _is_header(statements[0]) else None
        if self.header is not None:
            statements = statements[1:]
        lines = list(takewhile(lambda own: not starts_bands(own), statements))
        if len(lines) > MAX_LINES:
            raise lines[MAX_LINES].fault(f"a card has at most {MAX_LINES:,} lines")
        self._read_lines(lines)
        rest = statements[len(lines) :]
        if rest and not formulas:
            self._read_bands(rest)
        for statement in rest if formulas else ():  # the printed table of totals is passed over
            if statement.has("->") or any(token.text[0] in "+?" for token in statement.tokens):
                raise statement.fault("a card with a formula has no bands, and no lines down here")

    def _read_link(self) -> str | None:
        """The link of the formulas, which also says what the task is."""
        if not self.formulas:
            return None
        target, (first, *others) = self.target, self.formulas
        if any((own.link, own.step) != ("logit", first.step) for own in self.formulas) and others:
            raise others[-1].statement.fault("only grades have several formulas, all with one step")
        task = "classes" if others else _TASKS[first.link]
        if target.task and (target.task == "amount") != (task == "amount"):
            raise first.statement.fault("this formula does not fit the heading")
        if first.link == "softmax" and not target.classes:
            raise first.statement.fault("expected a line such as 'Classes: a, b, c' as well")
        target.task = task
        return first.link

    def _read_lines(self, statements: list[Statement]) -> None:
        margin = min((statement.indent for statement in statements), default=0)
        is_flush = self.header is not None and all(own.indent == margin for own in statements)
        has_colons = any(_read_title(statement, by_gap=False) for statement in statements)
        subject: Subject | None = None
        head: Statement | None = None  # which opened a block, whose levels stand bare
        for statement in statements:
            statement.at, statement.takes_numbers = 0, self.width == 1
            if statement.follows_gap:
                subject = head = None
            is_within = head is not None and (is_flush or statement.indent > head.indent)
            with statement.blamed():
                if statement.take("start from"):
                    self.start = self._read_points(statement)
                    statement.finish()
                    continue
                if title := _read_title(statement, by_gap=not (has_colons or is_within)):
                    subject, head, is_within = title, statement, True
                is_named = not (is_within or statement.starts_without_name())
                is_indented = self.header is not None and statement.indent > margin + 2
                if subject is None and (not is_named or (is_indented and not statement.has("="))):
                    raise ValueError("expected a column's name first, as in 'age: > 30'")
                statement.subject = subject
                if not statement.is_done:
                    own = self._read_own(statement, title, is_within)
                    subject, head = (statement.subject, None) if is_named else (subject, head)
                    self._read_rest(statement, own)

    def _read_own(self, statement: Statement, title: Subject | None, is_within: bool) -> Clause:
        if self.entries and not title and statement.sees("and if"):
            statement.take("and")
            return Clause(self.entries[-1].own.expression, statement)
        if title and _is_only_points(statement):
            return self.resolver.note(Atom(title[0], "yes", (), title[1]), statement)
        return self.resolver.note_line(statement.condition(has_levels=is_within), statement)

    def _read_rest(self, statement: Statement, own: Clause) -> None:
        """Read a line's context, its points, and the columns that follow them."""
        context = points = None
        if statement.take(", if", "if"):
            context = self.resolver.note_line(statement.condition(), statement)
        statement.take(":", "=", "->", ",", "(")
        if not (statement.is_done or statement.sees("?") or self._has_only_rows(statement)):
            points = self._read_points(statement)
        while statement.take("?", ")", *POINT_WORDS):
            pass
        is_pinned = bool(statement.take("pinned", "!"))
        if statement.peek().kind == "percent":  # the effect
            statement.next()
        if statement.peek().kind == "number" and statement.peek().text[0].isdigit():  # the rows
            statement.next()
        if statement.take("as"):
            *_, last = atoms_of(own.expression)
            self.resolver.note_stand_in(
                last._replace(operator="in", values=(statement.value(),)), statement
            )
        is_pinned |= bool(statement.take("pinned", "!"))
        statement.finish("the end of the line, after the points")
        if is_pinned and points is None:
            raise ValueError("a pinned line needs its points")
        self.entries.append(Entry(own, context, points, is_pinned))

    def _read_points(self, statement: Statement) -> tuple[Fraction, ...]:
        points = []
        for _ in range(self.width):
            sign, token = statement.take("+", "-"), statement.peek()
            if token.text != "." and (token.kind != "number" or not abs(token.value) < 1e300):
                many = f"points for each of {self.width} classes"
                raise statement.expected(many if self.width > 1 else "points, such as +3 or ?")
            number = Fraction(0 if statement.next().text == "." else token.text)
            points.append(-number if sign == "-" else number)
        return tuple(points)

    def _has_only_rows(self, statement: Statement) -> bool:
        """Whether the points were deleted from a printed line, and its rows were left."""
        cells = takewhile(lambda token: token.text != "as", statement.tokens[statement.at :])
        rest, header = [token for token in cells if token.kind != "percent"], self.header
        if header is None or not header.has("rows") or len(rest) != 1:
            return False
        if not (rest[0].kind == "number" and rest[0].text[0].isdigit() and rest[0].value):
            return False
        end = statement.indent + rest[0].stop
        titles = [token.text for token in header.tokens if header.indent + token.stop == end]
        if not titles:
            raise ValueError(
                "this number may be the points or the rows. Give points a sign, as in +3, or "
                "write ? to have them fitted"
            )
        return titles == ["rows"]

    def _read_bands(self, statements: list[Statement]) -> None:
        """Read lines such as "total <= 3 -> low", or a table that runs down or across."""
        first, *others = statements
        if others and others[0].take("risk") and first.take("total"):
            first.subject = _TOTAL
            while not (first.is_done and others[0].is_done):
                with first.blamed():
                    totals = first.condition(has_levels=True)
                with others[0].blamed():
                    self.bands.append(Band(totals, self.target.read_leaf(others[0]), first))
            return
        is_header = all(token.kind == "word" for token in first.tokens)
        for statement in others if is_header else statements:
            statement.at, statement.subject, statement.takes_numbers = 0, _TOTAL, False
            with statement.blamed():
                if statement.take("total mod"):
                    self.period = statement.whole_number()
                    if not 2 <= self.period <= len(statements):
                        raise ValueError("expected a line for each remainder")
                statement.take("total", "score")
                is_rest = statement.take("always", "otherwise", "else")
                totals = _ALWAYS if is_rest else statement.condition(has_levels=True)
                statement.take("->", ":")
                self.bands.append(Band(totals, self.target.read_leaf(statement), statement))
                statement.finish()

    def outputs(self) -> list[Output]:
        target = self.target
        is_sum = self.link == "identity" or not (self.link or self.bands or target.task != "amount")
        unit = self._unit(is_sum)
        if unit != 1 and not is_sum:
            self.notes.append(f"The points were multiplied by {1 / unit} to make them whole.")
        lines = self._lines(unit)
        try:
            tables = point_tables(lines, list(self.resolver.tests))
        except ValueError as error:
            raise ValueError(f"{error} of their smallest step. Give them fewer digits") from None
        readout: Readout
        if not self.bands:
            readout = formula_readout(self.formulas, target, unit, self.start)
        elif self.period and (unit != 1 or self.start[0]):
            raise ValueError("remainders need whole points, and no start")
        else:
            scores = possible_scores(tables).tolist()
            readout = target.table_of_totals(
                scores, self.period, lambda score: self._leaf(score * unit + self.start[0])
            )
        facts = tuple(
            LineFacts(is_pinned=entry.is_pinned, is_unfitted=entry.points is None)
            for entry in self.entries
        )
        has_formula = bool(self.link or self.bands or is_sum)
        return [Output(card_of(lines), "card", readout, target.name, facts, has_formula)]

    def _unit(self, is_sum: bool) -> Fraction:
        """What a point stands for. Amounts are counted in their greatest common divisor."""
        numbers = [own for entry in self.entries for own in entry.points or ()]
        numbers += [] if self.link == "identity" else self.start
        denominator = math.lcm(*(own.denominator for own in numbers))
        if self.link == "identity" or (is_sum and max(map(abs, numbers)) > LARGE_POINTS):
            return Fraction(
                math.gcd(*(int(own * denominator) for own in numbers)) or 1, denominator
            )
        return Fraction(1, denominator)

    def _lines(self, unit: Fraction) -> list[Line]:
        """The lines, with their points counted in units."""
        keys, siblings = [], defaultdict[Any, list[Clause]](list)
        for own, context, *_ in self.entries:
            subjects = dict.fromkeys(atom.subject for atom in atoms_of(own.expression))
            keys.append((context and context.expression, *subjects))
            siblings[keys[-1]].append(own)
        lines = {}
        is_base = [entry.points is not None and not any(entry.points) for entry in self.entries]
        for at in sorted(range(len(keys)), key=lambda at: not is_base[at]):
            own, context, points, _ = self.entries[at]
            conditions = self.resolver.literals(context) if context else []
            conditions += self.resolver.line_literals(own, siblings[keys[at]], is_base[at])
            whole = tuple(int(number / unit) for number in points or [0] * self.width)
            lines[at] = Line(tuple(conditions), whole)
        return [lines[at] for at in range(len(keys))]

    def _leaf(self, total: Fraction) -> int:
        """The leaf of a total, or of a remainder."""
        met = [band for band in self.bands if _meets(band.totals, total, band.statement)]
        met = [band for band in met if band.totals != _ALWAYS] or met
        if len(met) != 1:
            where = "more than one band" if met else "no band"
            statement = (met or self.bands)[-1].statement
            raise statement.fault(f"a total of {float(total):g} is in {where}")
        return met[0].leaf


def _is_header(statement: Statement) -> bool:
    return bool(_HEADER.fullmatch(" ".join(token.text for token in statement.tokens)))


def _is_title(statements: Sequence[Statement]) -> bool:
    """Whether the first line is only words, although other lines have points."""
    is_words = all(token.kind == "word" for token in statements[0].tokens)
    return is_words and not _is_header(statements[0]) and any(map(ends_in_points, statements))


def _read_title(statement: Statement, by_gap: bool) -> Subject | None:
    """Read the column that opens a block: before a colon or, failing that, before a wide gap."""
    first = statement.peek()
    if first.kind == "part" and statement.sees(":", ahead=1):
        statement.at += 2
        return first.value, True
    if statement.sees_name() and not statement.starts_without_name():
        name, length = statement.name(), statement.at
        if statement.take(":"):
            return name, False
        for statement.at in range(1, length + 1) if by_gap else ():
            stop = statement.peek(-1).stop
            is_wide = statement.text[stop : statement.peek().start] not in ("", " ")
            is_level = statement.sees_name() and not statement.sees("and", "or", "if")
            if (
                is_wide
                and (is_level or statement.starts_without_name())
                and not _is_only_points(statement)
            ):
                if first.kind != "string":
                    name = " ".join(statement.text[first.start : stop].split())
                return name, False
    statement.at = 0
    return None


def _is_only_points(statement: Statement) -> bool:
    """Whether no condition stands between here and the points."""
    marks = (*POINT_WORDS, "pinned", "!")
    rest = [token for token in statement.tokens[statement.at :] if token.text not in marks]
    return bool(rest) and (rest[0].text[0] in "+?" or (len(rest) == 1 and rest[0].kind == "number"))


def _meets(totals: Expression, total: Fraction, statement: Statement) -> bool:
    if isinstance(totals, Junction):
        combine = all if totals.operator == "and" else any
        return combine(_meets(member, total, statement) for member in totals.members)
    order = "<=" if totals.operator == "to" else totals.operator
    is_numbers = all(type(value) in (int, float) and abs(value) < 1e300 for value in totals.values)
    if not is_numbers or totals.subject.lower() != "total" or order not in (*ORDERS, "in"):
        raise statement.fault("expected a band of totals, such as '0 to 3 -> low'")
    values = [Fraction(str(value)) for value in totals.values]
    return total in values if order == "in" else _COMPARE[order](total, values[0])
