"""The tokens of a model's text, and the grammar of its conditions. Nothing here knows a column."""

import ast
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

import robdd
from learner.table.column import WORD
from learner.table.scalars import TIME_UNITS
from learner.text.words import QUOTED

MAX_BRACKETS = 20  # within each other

_UNSIGNED = r"(?:\d{1,400}(?:\.\d{1,400})?|\.\d{1,400})(?:[eE][-+]?\d{1,3})?"
_CLOCK = r"\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:[-+]\d\d:\d\d|Z)?"
_END = r"""(?=$|->|[\s,{}()\[\]<>=!?:;|#\u2264\u2265\u2260\u2192]|\.(?:\s|$))"""
_TOKEN = re.compile(
    rf"""(?P<comment>\#.*)
    | (?P<string>{QUOTED}|\u201c[^\u201d]*\u201d|\u2018[^\u2019]*\u2019)
    | <(?P<part>[^\W\d]\w*|{QUOTED})>
    | (?P<time>\d{{4}}-\d\d-\d\d(?:(?:\s+|T){_CLOCK})?){_END}
    | (?P<grouped>[-+\u2212]?[1-9]\d{{0,2}}(?:,\d{{3}})+(?:\.\d+)?%?){_END}
    | (?P<low>{_UNSIGNED})(?:[-\u2013](?P<high>{_UNSIGNED})|\+){_END}
    | (?P<number>[-+\u2212\u2013]?(?:{_UNSIGNED}%?|inf)){_END}
    | (?P<word>{WORD})
    | (?P<symbol>->|[<>!=]=|<>|[^\s|])""",
    re.VERBOSE,
)
_SYMBOLS = {"\u2264": "<=", "\u2265": ">=", "\u2260": "!=", "\u2192": "->", "==": "=", "<>": "!="}
ORDERS = ("<", "<=", ">", ">=")
_DASHES = str.maketrans("\u2212\u2013", "--")
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_ORDER_WORDS = {
    **dict.fromkeys(("under", "below", "less than"), "<"),
    **dict.fromkeys(("over", "above", "more than", "greater than"), ">"),
    **{"at least": ">=", "at most": "<=", "up to": "<="},
}
_OPEN_ENDS = {
    **dict.fromkeys(("or more", "or over", "or above", "or older", "and over", "and above"), ">="),
    **dict.fromkeys(("or less", "or under", "or below", "or fewer", "and under"), "to"),
}
_STOPS = ("and", "or", "if", "is", "then", "except", "pinned", "for each", "in {", "not in {")
_SIGNS = (".", "+", "-")  # which would else pass for words
_LAST_WORDS = ("no.", "names.", "stated.")  # of the printed sentences that are read
POINT_WORDS = ("points", "point", "pts", "pt")


Subject = tuple[str, bool]  # a name, and whether it is a part's and not a column's


class LineError(ValueError):
    """An error that names its line already."""


class Token(NamedTuple):
    kind: str  # "word", "string", "number", "percent", "time", "part", "symbol" or "end"
    text: str  # in lower case, if it is a word
    value: Any
    start: int
    stop: int


class Atom(NamedTuple):
    """The simplest condition. A blank meets only "missing".

    The operators are the four orders; "to", with a typed range's end and start; "in", "missing"
    and "yes" for a bare name, each also with "not " before it; "other"; and "slope".
    """

    subject: str  # a column's name, or a part's
    operator: str
    values: tuple[Any, ...] = ()
    is_part: bool = False


class Junction(NamedTuple):
    operator: str  # "and" or "or"
    members: tuple["Expression", ...]


Expression = Atom | Junction


def atoms_of(expression: Expression) -> Iterator[Atom]:
    if isinstance(expression, Atom):
        yield expression
    else:
        for member in expression.members:
            yield from atoms_of(member)


def _joined(operator: str, members: list[Expression]) -> Expression:
    return members[0] if len(members) == 1 else Junction(operator, tuple(members))


def _number(text: str, start: int, stop: int) -> Token:
    plain = text.replace(",", "").translate(_DASHES)
    if plain.endswith("%"):
        return Token("percent", plain, Decimal(plain[:-1]).scaleb(-2), start, stop)
    value = int(plain) if plain.lstrip("+-").isdigit() else float(plain)
    return Token("number", plain, value, start, stop)


def _unquoted(text: str) -> str:
    if text[0] not in "'\"":
        return text[1:-1] if text[0] in "\u201c\u2018" else text
    with warnings.catch_warnings(action="ignore"):  # a backslash that escapes nothing stays
        return ast.literal_eval(text)


def _tokens(text: str) -> Iterator[Token]:
    is_in_braces = False
    for match in _TOKEN.finditer(text):
        kind, found, (start, stop) = match.lastgroup, match[0], match.span()
        if kind in ("string", "part"):
            yield Token(kind, found, _unquoted(match[kind]), start, stop)
        elif kind == "time":
            stamp = " ".join(found.split())
            time = date.fromisoformat(stamp) if len(stamp) == 10 else datetime.fromisoformat(stamp)
            yield Token(kind, stamp, time, start, stop)
        elif kind == "grouped" and is_in_braces:
            for piece in re.split("(,)", found):
                yield (
                    Token("symbol", ",", ",", start, stop)
                    if piece == ","
                    else _number(piece, start, stop)
                )
        elif kind in ("grouped", "number"):
            yield _number(found, start, stop)
        elif kind in ("low", "high"):
            yield _number(match["low"], start, stop)
            words = ["to"] if match["high"] else ["or", "more"]
            yield from (Token("word", word, word, stop, stop) for word in words)
            yield from [_number(match["high"], stop, stop)] if match["high"] else []
        elif kind == "word":
            yield Token(kind, found.lower().translate(_DASHES), found, start, stop)
        elif kind == "symbol":
            is_in_braces = found == "{" or (is_in_braces and found != "}")
            yield Token(kind, _SYMBOLS.get(found, found), found, start, stop)


class Statement:
    """One line of the text, with the lines that continue it, and a place in its tokens."""

    def __init__(self, number: int, text: str, indent: int = 0, follows_gap: bool = False) -> None:
        self.number, self.text, self.indent, self.follows_gap = number, text, indent, follows_gap
        self.at = 0
        self.subject: Subject | None = None  # the name that a condition may leave out
        self.takes_numbers = True  # whether "stage 2 +3" has the name "stage 2"
        try:
            self.tokens = list(_tokens(text))
        except (ValueError, SyntaxError) as error:
            raise self.fault(f"a date or a quoted text cannot be read ({error})") from None
        last = self.tokens[-1]
        if last.text == "." and last.start and not text[last.start - 1].isspace():
            self.tokens.pop()  # a full stop
        elif last.kind == "word" and last.text in _LAST_WORDS:
            self.tokens[-1] = last._replace(text=last.text[:-1])

    def fault(self, problem: str) -> LineError:
        return LineError(f"Line {self.number}: {problem}.\n    {' '.join(self.text.split())[:200]}")

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Give this line's number to any complaint that has none yet."""
        try:
            yield
        except LineError:
            raise
        except (ValueError, OverflowError, robdd.NodeLimitError) as error:
            raise self.fault(str(error)) from None

    def expected(self, what: str) -> ValueError:
        token = self.peek()
        found = (
            "the line ends" if self.is_done else f"found {self.text[token.start : token.stop]!r}"
        )
        return self.fault(f"expected {what}, but {found}")

    @property
    def is_done(self) -> bool:
        return self.at >= len(self.tokens)

    def peek(self, ahead: int = 0) -> Token:
        at = self.at + ahead
        return self.tokens[at] if at < len(self.tokens) else Token("end", "\n", None, 0, 0)

    def next(self) -> Token:
        self.at += 1
        return self.peek(-1)

    def sees(self, *phrases: str, ahead: int = 0) -> str | None:
        """The first of some runs of words and symbols that stands here."""
        first = self.peek(ahead).text
        for phrase in phrases:
            if phrase.startswith(first):
                words = enumerate(phrase.split(" "), ahead)
                if all(self.peek(at).text == word for at, word in words):
                    return phrase
        return None

    def take(self, *phrases: str) -> str | None:
        if phrase := self.sees(*phrases):
            self.at += len(phrase.split())
        return phrase

    def require(self, *phrases: str) -> str:
        if phrase := self.take(*phrases):
            return phrase
        raise self.expected(" or ".join(map(repr, phrases)))

    def has(self, phrase: str) -> bool:
        return any(self.sees(phrase, ahead=ahead) for ahead in range(len(self.tokens) - self.at))

    def finish(self, what: str = "the end of the line") -> None:
        if not self.is_done:
            raise self.expected(what)

    def whole_number(self) -> int:
        if type(self.peek().value) is not int:
            raise self.expected("a whole number")
        return self.next().value

    def number_between(self, low: float, high: float, what: str) -> Any:
        if self.peek().kind not in ("number", "percent") or not low <= self.peek().value <= high:
            raise self.expected(what)
        value = self.next().value
        return float(value) if isinstance(value, Decimal) else value

    def sees_name(self) -> bool:
        return self.peek().kind in ("word", "string") and not self.sees(*_SIGNS)

    def name(self, what: str = "a column's name", stops: tuple[str, ...] = ()) -> str:
        """Quoted text, or the words up to the next keyword, symbol or number."""
        if self.peek().kind == "string":
            return self.next().value
        if not self.sees_name():
            raise self.expected(what)
        first = self.next()
        while length := self._continuation(stops):
            self.at += length
        return " ".join(self.text[first.start : self.peek(-1).stop].split())

    def _continuation(self, stops: tuple[str, ...]) -> int:
        """How many of the next tokens still belong to a name."""
        token, after = self.peek(), self.peek(1)
        if token.kind == "word":
            return 0 if self.sees(*_STOPS, *_SIGNS, *stops) or self._sees_order_word() else 1
        if type(token.value) is int and token.text.isdigit() and self.takes_numbers:
            is_word = after.kind == "word" and not self.sees(
                *_STOPS, *_SIGNS, *POINT_WORDS, "to", "as", ahead=1
            )
            is_points = after.kind == "number" and after.text[0] in "+-"
            return int(is_word or is_points or after.text in (*ORDERS, "=", "!="))
        if token.text == "(" and "(" not in stops and after.kind == "word":
            ends = (k for k in range(2, 8) if self.peek(k).text == ")")  # as in "weight (kg)"
            return next(ends, -1) + 1
        return 0

    def _sees_order_word(self) -> str | None:
        phrase = self.sees(*_ORDER_WORDS, "between")
        token = self.peek(len(phrase.split())) if phrase else None
        return (
            phrase if token and token.kind in ("number", "time") and token.text[0] != "+" else None
        )

    def value(self, stops: tuple[str, ...] = ()) -> Any:
        """A number, date, time, duration, boolean or text."""
        token = self.peek()
        if token.kind not in ("number", "time"):
            text = self.name("a value", ("to", *stops))
            return (
                {"true": True, "false": False}.get(text.lower(), text)
                if token.kind == "word"
                else text
            )
        self.at += 1
        unit = self.peek().text.removesuffix("s")
        if token.kind == "number" and unit in TIME_UNITS and abs(token.value) < 1e18:
            self.at += 1
            microseconds = round(Decimal(token.text) * TIME_UNITS[unit])
            if abs(microseconds) >= 2**63:
                raise self.fault("the duration is too long")
            return timedelta(microseconds=microseconds)
        return token.value

    def values(self, stops: tuple[str, ...] = ()) -> tuple[Any, ...]:
        found = [self.value(stops)]
        while self.sees(",") and not self.sees("if", "or", ahead=1) and self.peek(1).text[0] != "+":
            self.at += 1
            found.append(self.value(stops))
        return tuple(found)

    def condition(self, has_levels: bool = False, depth: int = 0) -> Expression:
        """Atoms joined by "and" and "or". With `has_levels`, bare words are levels."""
        if depth > MAX_BRACKETS:
            raise self.fault(f"it has more than {MAX_BRACKETS} brackets within each other")
        terms: list[Expression] = []
        while not terms or self.take("or", ", or"):
            factors = [self._factor(has_levels, depth)]
            while not self.sees("and if") and self.take("and"):
                factors.append(self._factor(False, depth))
            terms.append(_joined("and", factors))
        return _joined("or", terms)

    def starts_without_name(self) -> bool:
        """Whether the condition that stands here is plainly about the column named before."""
        if self.peek().kind in ("number", "time"):
            ahead = 1 + (self.peek(1).kind == "word")
            return self.peek(ahead).text not in ORDERS or self.peek(ahead + 1).kind not in (
                "word",
                "string",
            )
        openings = "=", "!=", "is", "in {", "not in {", "for each", "missing", "not missing"
        return bool(
            self.sees(*ORDERS, *openings, "any other", "any value except")
            or self._sees_order_word()
        )

    def _factor(self, has_levels: bool, depth: int) -> Expression:
        if self.take("("):
            inner = self.condition(has_levels, depth + 1)
            self.require(")")
            return inner
        if self.starts_without_name():
            if self.subject is None:
                raise self.expected("a column's name")
            return self._predicate() or self._levels()
        if self.peek().kind in ("number", "time") or self._sees_level_between():
            low, order = self.value(), self.require(*ORDERS)
            self.subject = self.name(), False
            first = self._atom(_MIRRORED[order], low)
            return Junction("and", (first, rest)) if (rest := self._comparison()) else first
        if has_levels and not self._sees_comparison():
            return self._levels()
        is_negated = bool(self.take("not"))
        self.subject = (
            (self.next().value, True) if self.peek().kind == "part" else (self.name(), False)
        )
        if is_negated or self.subject[1]:
            return self._atom("not yes" if is_negated else "yes")
        return self._predicate() or self._atom("yes")

    def _sees_level_between(self) -> bool:
        """Whether a range of ranked levels stands here, as in "B <= grade <= D"."""
        start, orders = self.at, 0
        while orders < 2 and self.sees_name():
            self.name()
            if not self.take("<", "<="):
                break
            orders += 1
        self.at = start
        return orders == 2

    def _sees_comparison(self) -> bool:
        """Whether a name stands here, with an operator after it."""
        if not self.sees_name():
            return False
        start, subject = self.at, self.name()
        found = self.sees(*ORDERS, "=", "!=", "is", "in {", "not in {")
        self.at = start
        return bool(found) and (subject, False) == self.subject

    def _atom(self, operator: str, *values: Any) -> Atom:
        assert self.subject is not None
        return Atom(self.subject[0], operator, values, self.subject[1])

    def _range(self, low: Any, high: Any) -> Expression:
        return Junction("and", (self._atom(">=", low), self._atom("to", high, low)))

    def _levels(self) -> Expression:
        values = self.values()
        if len(values) == 1 and self.take("to"):
            return self._range(values[0], self.value())
        return self._atom("in", *values)

    def _predicate(self) -> Expression | None:
        """What may follow a column's name."""
        if self.take("is missing", "missing"):
            return self._atom("missing")
        if self.take("is not missing", "not missing"):
            return self._atom("not missing")
        if phrase := self.take("is impossible", "is anything"):
            known = self._atom("not missing"), self._atom("missing")
            return Junction("and" if phrase == "is impossible" else "or", known)
        if self.take("any other"):
            return self._atom("other")
        if self.take("for each"):
            return self._slope()
        if phrase := self.take("in {", "not in {"):
            atom = self._atom(phrase.removesuffix(" {"), *self.values())
            self.require("}")
            return atom
        if self.take("!=", "is not"):
            return self._atom("not in", *self.values())
        has_equals = bool(self.take("=", "is"))
        found = self._atom("not missing") if self.take("any value") else self._comparison()
        if found is None:
            return self._atom("in", *self.values()) if has_equals else None
        return self._excepting(found)

    def _excepting(self, found: Expression) -> Expression:
        if self.take("except", "; except", ", except"):
            return Junction("and", (self._atom("not in", *self.values()), found))
        return found

    def _comparison(self) -> Expression | None:
        """A bound such as "< 5" or "over 5", or a range such as "1 to 5" or "5 or more"."""
        if order := self.take(*ORDERS):
            return self._atom(order, self.value())
        if phrase := self._sees_order_word():
            self.take(phrase)
            if phrase != "between":
                return self._atom(_ORDER_WORDS[phrase], self.value())
            low = self.value()
            self.require("and")
            return self._range(low, self.value())
        if self.peek().kind in ("number", "time"):
            start, low = self.at, self.value()
            if phrase := self.take(*_OPEN_ENDS):
                return self._atom(_OPEN_ENDS[phrase], low)
            if self.take("to") or (self.peek(1).text[:1].isdigit() and self.take("-")):
                return self._range(low, self.value())
            self.at = start
        return None

    def _slope(self) -> Expression:
        """The values are its step, start and top, and what a blank counts as."""
        step = self.next().value if self.peek().kind == "percent" else self.value()
        self.require("above", "over", "from")
        start = self.value()
        if not self.take(", up to", "up to"):
            raise self.expected("the end of the slope, as in 'for each 5 above 60, up to 170'")
        top = self.value()
        blank = self.value() if self.take("; missing as", ", missing as", "missing as") else None
        return self._excepting(self._atom("slope", step, start, top, blank))
