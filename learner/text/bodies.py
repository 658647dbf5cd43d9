"""The statements of a card, of rules and of a graph, read and then built as a written model.

Each class reads its statements when it is made, which notes their conditions with the resolver.
Its `build` may be called once the resolver has settled the columns.
"""

import math
import operator
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import takewhile
from typing import Any, NamedTuple

from learner.graph import Graph, Node
from learner.model.target import LineFacts
from learner.text.answers import Answer, read_answer
from learner.text.resolving import Clause, Resolver
from learner.text.syntax import POINT_WORDS, Atom, Expression, Junction, Statement, atoms_of
from learner.written import Count, Line, Rule, decision_list

MAX_DEPTH = 200  # of the branches within one block of a graph

_HEADER = re.compile(
    r"points for\b.*|[^\d=<>:?]*\bpoints( effect)?( rows)?( if missing)?|amount( rows)?( if missing)?"
)
_COMPARE = {
    "<": operator.lt,
    "<=": operator.le,
    "to": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class Leaves:
    """The distinct answers of one output, each with the first statement that gives it."""

    def __init__(self) -> None:
        self.statements: dict[Answer, Statement] = {}
        self._numbers: dict[Answer, int] = {}

    def read(self, statement: Statement) -> int:
        answer = read_answer(statement)
        self.statements.setdefault(answer, statement)
        return self._numbers.setdefault(answer, len(self._numbers))


class Entry(NamedTuple):
    """A card's line as it was read."""

    own: Clause
    context: Clause | None
    points: tuple[Fraction, ...] | None  # None if they are still to be fitted
    is_pinned: bool


class CardBody:
    """Lines with points, and any bands of totals with their answers."""

    def __init__(self, statements: list[Statement], resolver: Resolver, width: int) -> None:
        self.resolver, self.width = resolver, width
        self.entries: list[Entry] = []
        self.start: tuple[Fraction, ...] | None = None
        self.leaves = Leaves()
        self.bands: list[tuple[Expression, int, Statement]] = []
        self.period: int | None = None
        self.header: Statement | None = None
        if statements and is_header(statements[0]):
            self.header, statements = statements[0], statements[1:]
        end = next((at for at, own in enumerate(statements) if _starts_bands(own)), len(statements))
        self._read_lines(statements[:end])
        self.band_statements = statements[end:]

    def _read_lines(self, statements: list[Statement]) -> None:
        is_flush = self.header is not None and len({own.indent for own in statements}) == 1
        has_colons = any(_read_title(own, False) for own in statements)
        subject, head = None, None  # `head` opened a block in which levels stand bare
        for statement in statements:
            statement.at, statement.takes_numbers = 0, self.width == 1
            if statement.follows_gap:
                subject = head = None
            if statement.take("start from"):
                self.start = self._read_points(statement, None)[0]
                continue
            is_within = head is not None and (is_flush or statement.indent > head.indent)
            if title := _read_title(statement, not has_colons and not is_within):
                subject, head, is_within = title, statement, True
                if statement.is_done:
                    continue
            statement.subject = subject
            if statement.sees("and if") and self.entries and not title:
                own = Clause(self.entries[-1].own.expression, statement)
                statement.take("and")
            elif title and _is_only_points(statement):
                own = self.resolver.note(Atom(title[0], "yes", (), title[1]), statement)
            else:
                is_named = not (is_within or statement.starts_without_name())
                if subject is None and (not is_named or self._is_orphan(statement, statements)):
                    raise statement.fault("expected a column's name first, as in 'age: > 30'")
                own = self.resolver.note(statement.condition(is_within), statement)
                subject, head = (statement.subject, None) if is_named else (subject, head)
            has_context = statement.take(", if", "if")
            context = self.resolver.note(statement.condition(), statement) if has_context else None
            self.entries.append(Entry(own, context, *self._read_points(statement, _block_of(own))))

    def _is_orphan(self, statement: Statement, statements: list[Statement]) -> bool:
        """Whether a line stands where levels do in a printed card whose block has lost its name."""
        margin = min(own.indent for own in statements)
        return self.header is not None and statement.indent > margin + 2 and not statement.has("=")

    def _read_points(
        self, statement: Statement, subject: str | None
    ) -> tuple[tuple[Fraction, ...] | None, bool]:
        statement.take(":", "=", "->")
        points: list[Fraction] = []
        is_open = statement.is_done or (subject is not None and self._has_only_rows(statement))
        while statement.take("?"):
            is_open = True
        while not is_open and len(points) < self.width:
            sign = statement.take("+", "-")
            if statement.take("."):
                points.append(Fraction(0))
            elif statement.peek().kind == "number" and math.isfinite(float(statement.peek().text)):
                points.append(Fraction(statement.next().text) * (-1 if sign == "-" else 1))
            else:
                many = f"points for each of {self.width} classes"
                raise statement.expected(many if self.width > 1 else "points, such as +3 or ?")
        statement.take(*POINT_WORDS)
        is_pinned = bool(statement.take("pinned", "!"))
        statement.at += statement.peek().kind == "percent"  # the effect
        statement.at += statement.peek().kind == "number" and statement.peek().text[0].isdigit()
        if statement.take("as") and subject is not None:
            self.resolver.note_stand_in(Atom(subject, "in", (statement.value(),)), statement)
        is_pinned |= bool(statement.take("pinned", "!"))
        statement.finish("the end of the line, after the points")
        if is_pinned and is_open:
            raise statement.fault("a pinned line needs its points")
        return None if is_open else tuple(points), is_pinned

    def _has_only_rows(self, statement: Statement) -> bool:
        """Whether the points were deleted from a printed line, and its rows were left."""
        cells = takewhile(lambda token: token.text != "as", statement.tokens[statement.at :])
        rest = [token for token in cells if token.kind != "percent"]
        if self.header is None or not self.header.has("rows") or len(rest) != 1:
            return False
        if not (rest[0].kind == "number" and rest[0].text[0].isdigit() and rest[0].value):
            return False
        stop = statement.indent + rest[0].stop
        under = {
            token.text for token in self.header.tokens if self.header.indent + token.stop == stop
        }
        if not under:
            raise statement.fault(
                "this number may be the points or the rows. Give points a sign, as in +3, or write ? to have them fitted"
            )
        return under == {"rows"}

    def read_bands(self) -> None:
        """Read "total <= 3 -> low", or a table of totals and answers that runs down or across."""
        statements = self.band_statements
        if statements and statements[0].take("total", "score"):
            first = statements[0]
            if (
                not first.has("->")
                and not first.has(":")
                and len(statements) > 1
                and statements[1].take("risk")
            ):
                first.subject = "total", False
                while not (first.is_done and statements[1].is_done):
                    self.bands.append(
                        (first.condition(True), self.leaves.read(statements[1]), first)
                    )
                return
            is_header = all(token.kind == "word" for token in first.tokens)
            first.at, statements = 0, statements[is_header:]
        for statement in statements:
            statement.subject, statement.takes_numbers = ("total", False), False
            if statement.take("total mod"):
                self.period = statement.whole_number()
                if not 2 <= self.period <= len(statements):
                    raise statement.fault("expected a line for each remainder")
            statement.take("total", "score")
            is_rest = statement.take("always", "otherwise", "else")
            totals = Junction("and", ()) if is_rest else statement.condition(True)
            statement.take("->", ":")
            self.bands.append((totals, self.leaves.read(statement), statement))
            statement.finish()

    def band_of(self, total: Fraction) -> int:
        """The leaf of a total, or of a remainder."""
        met = [band for band in self.bands if _meets(band[0], total, band[2])]
        met = [band for band in met if band[0] != Junction("and", ())] or met
        if len(met) != 1:
            statement = (met or self.bands)[-1][2]
            raise statement.fault(
                f"a total of {float(total):g} is in {len(met) or 'no'} band{'s' * bool(met)}"
            )
        return met[0][1]

    def unit(self, *others: Fraction) -> Fraction:
        """The greatest number that divides all the points."""
        points = [own for entry in self.entries for own in entry.points or ()] + list(others)
        denominator = math.lcm(*(own.denominator for own in points))
        return Fraction(math.gcd(*(int(own * denominator) for own in points)) or 1, denominator)

    def build(self, unit: Fraction) -> tuple[list[Line], tuple[LineFacts, ...]]:
        """The lines, with their points counted in units."""
        tables: dict[Any, list[Clause]] = defaultdict(list)
        keys = []
        for own, context, *_ in self.entries:
            keys.append(
                (
                    context and context.expression,
                    _block_of(own),
                    len({atom.subject for atom in atoms_of(own.expression)}),
                )
            )
            tables[keys[-1]].append(own)
        lines, facts = [], []
        for (own, context, points, is_pinned), key in zip(self.entries, keys, strict=True):
            conditions = self.resolver.literals(context) if context else []
            conditions += self.resolver.literals(own, tables[key])
            if self.resolver.has_early_slope(conditions):
                raise own.statement.fault("a slope comes last, or before 'if', and only once")
            whole = tuple(int(number / unit) for number in points or [0] * self.width)
            lines.append(Line(tuple(conditions), whole))
            facts.append(LineFacts(is_pinned=is_pinned, is_unfitted=points is None))
        return lines, tuple(facts)


def _block_of(clause: Clause) -> str:
    return [atom.subject for atom in atoms_of(clause.expression)][-1]


def _read_title(statement: Statement, by_gap: bool) -> tuple[str, bool] | None:
    """The column that opens a block: before a colon or, failing that, before a wide gap."""
    first = statement.peek()
    if first.kind in ("word", "string", "part") and not statement.starts_without_name():
        name = statement.next().value if first.kind == "part" else statement.name()
        if statement.take(":"):
            return name, first.kind == "part"
        for at in range(1, statement.at + 1) if by_gap else ():
            statement.at = at
            gap = statement.text[statement.peek(-1).stop : statement.peek().start]
            is_level = statement.peek().kind in ("word", "string") and not statement.sees(
                "and", "or", "if", ".", "+", "-"
            )
            if (
                gap not in ("", " ")
                and (is_level or statement.starts_without_name())
                and not _is_only_points(statement)
            ):
                words = statement.text[first.start : statement.peek(-1).stop].split()
                return first.value if at == 1 else " ".join(words), first.kind == "part"
    statement.at = 0
    return None


def _is_only_points(statement: Statement) -> bool:
    rest = [
        t for t in statement.tokens[statement.at :] if t.text not in (*POINT_WORDS, "pinned", "!")
    ]
    return bool(rest) and (rest[0].text[0] in "+?" or (len(rest) == 1 and rest[0].kind == "number"))


def is_header(statement: Statement) -> bool:
    return bool(_HEADER.fullmatch(" ".join(token.text for token in statement.tokens)))


def ends_in_points(statement: Statement) -> bool:
    """Whether a line can only be a card's: it ends in a number that nothing is compared with."""
    *_, before, last = (statement.peek(len(statement.tokens)), *statement.tokens)
    if statement.has("->") or statement.sees("otherwise", "else") or statement.has("then"):
        return False
    is_number = last.kind == "number" and before.text not in (
        "<",
        "<=",
        ">",
        ">=",
        "=",
        "!=",
        ",",
        "to",
        "-",
        "\n",
    )
    is_worded = before.text in (
        "over",
        "under",
        "above",
        "below",
        "than",
        "least",
        "most",
        "is",
        "not",
        "and",
    )
    return (
        (is_number and not is_worded)
        or last.text == "?"
        or (last.text in POINT_WORDS and before.kind == "number")
    )


def is_band(statement: Statement) -> bool:
    """Whether a line with an arrow is about the total."""
    return (
        (
            statement.has("total")
            and statement.sees("total") is not None
            and statement.peek(1).text in (*_COMPARE, "=", "mod")
        )
        or bool(
            statement.sees("total", ahead=2)
            and statement.peek(3).kind == "symbol"
            and statement.peek().kind == "number"
        )
        or statement.starts_without_name()
    )


def _starts_bands(statement: Statement) -> bool:
    """Whether a card's lines end here, and what its totals mean begins."""
    if statement.has("->") and not (statement.peek(len(statement.tokens) - 1).text[0] == "+"):
        return bool(is_band(statement) or statement.sees("total", "score", "always"))
    if statement.sees("total") and statement.peek(1).kind != "word":
        return True
    return bool(
        statement.sees("total", "score")
        and statement.sees("risk", "class", "amount", "observed", "mod", ahead=1)
        and not ends_in_points(statement)
    )


def _meets(expression: Expression, total: Fraction, statement: Statement) -> bool:
    if isinstance(expression, Junction):
        combine = all if expression.operator == "and" else any
        return combine(_meets(member, total, statement) for member in expression.members)
    is_numbers = all(
        type(value) is int or (type(value) is float and math.isfinite(value))
        for value in expression.values
    )
    if (
        not is_numbers
        or expression.subject.lower() != "total"
        or expression.operator not in (*_COMPARE, "in")
    ):
        raise statement.fault("expected a band of totals, such as '0 to 3 -> low'")
    values = [Fraction(str(value)) for value in expression.values]
    return (
        total in values
        if expression.operator == "in"
        else _COMPARE[expression.operator](total, values[0])
    )


@dataclass
class Group:
    """Conditions under a title such as "any of" or "at least 3 of"."""

    accepts: Callable[[int, int], bool] | None  # of a total and the greatest; None for "any of"
    period: int | None
    items: list[tuple[int, Clause]]  # each with its points

    @classmethod
    def read_title(cls, statement: Statement) -> "Group":
        start, period = statement.at, None
        accepts: Callable[[int, int], bool] | None = None
        if not statement.has("of :"):
            return cls(None, None, [])
        if phrase := statement.take("an odd number", "an even number"):
            accepts, period = lambda total, _: total == (phrase == "an odd number"), 2
        elif statement.take("all"):
            accepts = operator.eq
        elif phrase := statement.take("at least", "at most"):
            bound, compare = (
                statement.whole_number(),
                operator.ge if "least" in phrase else operator.le,
            )
            accepts = lambda total, _: compare(total, bound)  # noqa: E731
        elif not statement.take("any"):
            statement.take("exactly")
            totals = [statement.whole_number()]
            while statement.take(","):
                totals.append(statement.whole_number())
            period = statement.whole_number() if statement.take("mod") else None
            accepts = lambda total, _: total in totals  # noqa: E731
        statement.take("points")
        if not statement.take("of :") or (period is not None and not 2 <= period <= 1000):
            statement.at = start
            raise statement.expected("a title such as 'any of:' or 'at least 2 of:'")
        return cls(accepts, period, [])

    def read_items(
        self, statement: Statement, resolver: Resolver, stops: Sequence[str] = ()
    ) -> None:
        while not statement.is_done and not statement.sees(*stops):
            points = 1
            if type(statement.peek().value) is int and statement.sees("for", ahead=1):
                points, _ = statement.next().value, statement.next()
            self.items.append((points, resolver.note(statement.condition(), statement)))
            if not statement.take(";") and not statement.sees(*stops):
                statement.finish("'and', 'or' or the end of the line")

    def rules(self, resolver: Resolver, end: int) -> list[Rule]:
        """A rule for each condition, and for each side of an "or" between columns."""
        found: list[Rule] = []
        for _, (expression, statement) in self.items:
            sides: Sequence[Expression] = [expression]
            is_mixed = len({(atom.subject, atom.is_part) for atom in atoms_of(expression)}) > 1
            if isinstance(expression, Junction) and expression.operator == "or":
                is_parts = any(atom.is_part for atom in atoms_of(expression))
                sides = expression.members if is_mixed or is_parts else sides
            found += ((resolver.literals(Clause(side, statement)), end) for side in sides)
        return found

    def count(self, resolver: Resolver) -> Count:
        assert self.accepts is not None
        lines = tuple(Line(tuple(resolver.literals(own)), (points,)) for points, own in self.items)
        least, most = (sum(pick(points, 0) for points, _ in self.items) for pick in (min, max))
        if most - least > MAX_COUNT_POINTS:
            raise self.items[0][1].statement.fault(
                f"a count has at most {MAX_COUNT_POINTS:,} points"
            )
        totals = range(self.period) if self.period else range(least, most + 1)
        return Count(
            lines, tuple(total for total in totals if self.accepts(total, most)), self.period
        )


MAX_COUNT_POINTS = 10_000


class RulesBody:
    """Steps, each with the leaf of the rows that meet its conditions, and a last leaf."""

    def __init__(self, statements: list[Statement], resolver: Resolver) -> None:
        self.resolver, self.leaves = resolver, Leaves()
        self.steps: list[tuple[Group, int, Statement]] = []
        *others, last = statements
        for statement in others:
            statement.take("else")
            is_arrow = statement.has("->") or statement.has("then")
            if is_arrow:
                statement.take("if")
                group = Group(None, None, [])
                group.read_items(statement, resolver, ("->", "then"))
                statement.require("->", "then")
                self.steps.append((group, self.leaves.read(statement), statement))
                statement.finish()
                continue
            if statement.has("if"):
                leaf, _ = self.leaves.read(statement), statement.require("if")
                self.steps.append((Group.read_title(statement), leaf, statement))
                statement.take(":")
            elif not self.steps:
                raise statement.fault("expected an answer and 'if', as in 'yes if any of:'")
            self.steps[-1][0].read_items(statement, resolver)
        if not last.take("otherwise", "else"):
            raise last.fault("expected 'otherwise' and an answer as the last of the rules")
        last.take("->", ":")
        self.otherwise = self.leaves.read(last)
        last.finish()
        for group, _, statement in self.steps:
            if not group.items or (group.accepts and len(self.steps) > 1):
                raise statement.fault(
                    "a count must be the only rule, or a part"
                    if group.items
                    else "expected conditions under this line"
                )

    def build(self) -> Graph:
        rules = [
            rule for group, leaf, _ in self.steps for rule in group.rules(self.resolver, ~leaf)
        ]
        return decision_list(rules, ~self.otherwise)


class Branching(NamedTuple):
    """A node of a graph as it was read. A child is a node, a leaf's number, or a block's name."""

    conditions: tuple[Clause, Clause]
    children: tuple[Any, Any]


class GraphBody:
    """Branches under each title, and then the blocks that they go to."""

    def __init__(self, statements: list[Statement], resolver: Resolver, has_titles: bool) -> None:
        self.resolver, self.leaves, self.queue = resolver, Leaves(), statements[::-1]
        self.roots: dict[str | None, Any] = {}
        self.blocks: dict[str, Any] = {}
        if not has_titles:
            is_constant = statements[0].take("always") or statements[0].sees("->")
            self.roots[None] = (
                self._ending(self.queue.pop()) if is_constant else self._node(statements[0], 0)
            )
        while self.queue:
            statement = self.queue.pop()
            if statement.sees("["):
                name = _block_name(statement)
                self.blocks[name] = self._node(statement, 0)
            elif has_titles and statement.peek().kind in ("word", "string"):
                title = statement.name()
                self.roots[title] = (
                    self._node(statement, 0) if statement.take(":") else self._ending(statement)
                )
            else:
                raise statement.fault("the graph is complete above this line")

    def _node(self, above: Statement, depth: int) -> Branching:
        if depth > MAX_DEPTH:
            raise above.fault(f"the branches lie more than {MAX_DEPTH} deep. Use 'go to [1]'")
        conditions, children = [], []
        for _ in range(2):
            if not self.queue or self.queue[-1].sees("["):
                raise above.fault(
                    "expected two branches from here on, each with '->' and an answer"
                )
            above = statement = self.queue.pop()
            conditions.append(self.resolver.note(statement.condition(), statement))
            is_inner = statement.is_done or (statement.sees("(") and not statement.has("->"))
            children.append(
                self._node(statement, depth + 1) if is_inner else self._ending(statement)
            )
        return Branching((conditions[0], conditions[1]), (children[0], children[1]))

    def _ending(self, statement: Statement) -> Any:
        statement.require("->")
        ending = (
            (_block_name(statement), statement)
            if statement.sees("go to [")
            else self.leaves.read(statement)
        )
        statement.finish()
        return ending

    def build(self) -> tuple[tuple[Node, ...], tuple[int, ...]]:
        """The nodes, children first, and the root of each title."""
        nodes: list[Node] = []
        made: dict[str, int] = {}

        def ref(child: Any) -> int:
            if isinstance(child, Branching):
                test, outcome = self.resolver.split(*child.conditions)
                second, first = map(ref, child.children[::-1])
                nodes.append((test, second, first) if outcome else (test, first, second))
                return len(nodes) - 1
            if isinstance(child, int):
                return ~child
            if child[0] not in made:
                raise child[1].fault(f"expected a block [{child[0]}] further down")
            return made[child[0]]

        for name, block in reversed(self.blocks.items()):
            made[name] = ref(block)
        roots = tuple(map(ref, self.roots.values()))
        return tuple(nodes), roots


def _block_name(statement: Statement) -> str:
    statement.take("go to")
    statement.require("[")
    name = statement.next().text
    statement.require("]")
    return name
