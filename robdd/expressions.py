"""Boolean expressions as text, in the syntax of the `dd` package."""

import json
import re
from functools import partial
from typing import Any, NoReturn

from robdd.building import OPERATORS, Builder
from robdd.handles import Function
from robdd.store import Store

MAX_NESTING = 2000  # plus two for each variable, so that whatever `write` gives can be read
MAX_CHARACTERS = 100_000_000
SHORT = 4000  # characters

NAME = re.compile(r"[^\W\d][\w']*")
TOKEN = re.compile(
    NAME.pattern
    + r"""
    | \(\* [\s\S]*? (?:\*\)|\Z) | \\\* .*  # comments
    | "(?:[^"\\]|\\.)*+"? | @\d{1,12}
    | <=> | <-> | => | -> | && | \|\| | /\\ | \\[/AES] | \S
    """,
    re.VERBOSE,
)
CONSTANTS = {"TRUE": 1, "True": 1, "FALSE": 0, "False": 0}
BRACKET, BINDER, NOT = 0, 1, 8
PRECEDENCE = {
    symbol: strength
    for strength, symbols in enumerate(
        ["<=> <->", "=> ->", "-", "# ^", "| || \\/", "& && /\\"], BINDER + 1
    )
    for symbol in symbols.split()
}


class Parser:
    """Dijkstra's shunting yard. It reads the whole text before any operator is applied, so a
    mistake is reported at once however costly the expression."""

    def __init__(self, bdd: Builder, text: str) -> None:
        self.bdd = bdd
        self.text = text
        self.tokens = [token for token in TOKEN.findall(text) if not _is_comment(token)] + [""]
        self.position = -1  # of the token last taken
        self.program: list[tuple[int, Any]] = []  # postfix (operand count, callable or function)
        self.pending: list[tuple[int, int, Any]] = []  # (precedence, operand count, callable)
        self.brackets: list[int] = []  # the commas that each open bracket still needs

    def evaluate(self) -> Function:
        self._read_operand()
        while self._read_operator():
            self._read_operand()
        stack: list[Function] = []
        for arity, item in self.program:
            if arity:
                stack[-arity:] = [item(*stack[-arity:])]
            else:
                stack.append(item)
        return stack[0]

    def _take(self) -> str:
        self.position += 1
        return self.tokens[self.position]

    def _read_operand(self) -> None:
        """Read any prefixes and opening brackets, and the atom after them."""
        while True:
            token = self._take()
            if token in ("~", "!"):
                self.pending.append((NOT, *OPERATORS[token]))
            elif token == "(":
                self.pending.append((BRACKET, 0, None))
                self.brackets.append(0)
            elif token == "ite":
                self._expect("(")
                self.pending.append((BRACKET, 3, self.bdd.ite))
                self.brackets.append(2)
            elif token in ("\\A", "\\E", "\\S"):
                self.pending.append((BINDER, 1, self._read_binder(token)))
            else:
                return self.program.append((0, self._atom(token)))
            if len(self.pending) > (limit := MAX_NESTING + 2 * len(self.bdd.vars)):
                self._fail(f"nested more than {limit} deep; build it in parts")

    def _read_operator(self) -> bool:
        """Read any closing brackets, and what follows. Returns whether an operand must be next."""
        while True:
            token = self._take()
            strength = PRECEDENCE.get(token, BINDER)
            while self.pending and self.pending[-1][0] >= strength:
                self.program.append(self.pending.pop()[1:])
            if strength > BINDER:
                self.pending.append((strength, *OPERATORS[token]))
                return True
            wanted = "" if not self.brackets else "," if self.brackets[-1] else ")"
            if token != wanted:
                self._unexpected(f"an operator or {_describe(wanted)}")
            if token == "":
                return False
            if token == ",":
                self.brackets[-1] -= 1
                return True
            self.brackets.pop()
            _, arity, call = self.pending.pop()
            if arity:
                self.program.append((arity, call))

    def _read_binder(self, binder: str) -> Any:
        r"""Read the rest of `\A x, y:`, `\E x, y:` or `\S new / old, ...:`."""
        names = {}
        separator = ","
        while separator == ",":
            old = new = self._name(self._take())
            if binder == "\\S":
                self._expect("/")
                old = self._name(self._take())
            names[old] = new
            separator = self._take()
        if separator != ":":
            self._unexpected("',' or ':'")
        calls: dict[str, Any] = {"\\A": self.bdd.forall, "\\E": self.bdd.exist, "\\S": self.bdd.let}
        return partial(calls[binder], names)

    def _atom(self, token: str) -> Function:
        if token in CONSTANTS:
            return self.bdd._wrap(Function, CONSTANTS[token])
        if token.startswith("@") and token != "@":
            try:
                return self.bdd._add_int(int(token[1:]))
            except ValueError as error:
                self._fail(str(error))
        return self.bdd.var(self._name(token))

    def _name(self, token: str) -> str:
        if token.startswith('"'):
            try:
                token = json.loads(token)
            except ValueError:
                self._fail("a quoted name must be a JSON string")
        elif not NAME.match(token):
            self._unexpected("a variable")
        if token not in self.bdd.vars:
            self._fail(f"unknown variable {_describe(token)}; declare() it first")
        return token

    def _expect(self, token: str) -> None:
        if self._take() != token:
            self._unexpected(repr(token))

    def _unexpected(self, wanted: str) -> NoReturn:
        self._fail(f"expected {wanted} but found {_describe(self.tokens[self.position])}")

    def _fail(self, problem: str) -> NoReturn:
        starts = [m.start() for m in TOKEN.finditer(self.text) if not _is_comment(m.group())]
        offset = [*starts, len(self.text)][self.position]
        line, column = (
            self.text.count("\n", 0, offset) + 1,
            offset - self.text.rfind("\n", 0, offset),
        )
        raise ValueError(f"line {line}, column {column} of the expression: {problem}")


def _is_comment(token: str) -> bool:
    return token[1:2] == "*" and (
        token[0] == "\\" or (token[0] == "(" and token[2:].endswith("*)"))
    )


def _describe(token: str) -> str:
    return repr(token[:40]) if token else "the end"


def write(s: Store, root: int) -> str:
    """Nested `ite(variable, high, low)`.

    A long text is kept as a tuple of its parts, or a chain would be copied once for each node.
    """
    texts: dict[int, Any] = {0: "FALSE", 1: "TRUE"}
    long: dict[int, int] = {}  # the lengths of the texts that are not short
    level, name = -1, ""
    for u in reversed(s.top_down([root])):
        if s.level[u] != level:
            level = s.level[u]
            name = _quote(s.names[level])
        low, high = s.low[u], s.high[u]
        if low == 0 and high == 1:
            texts[u] = name
        elif low not in long and high not in long:
            texts[u] = text = f"ite({name}, {texts[high]}, {texts[low]})"
            if len(text) > SHORT:
                long[u] = len(text)
        else:
            texts[u] = parts = (")", texts[low], ", ", texts[high], f"ite({name}, ")
            long[u] = len(parts[-1]) + 3 + sum(long.get(v, len(texts[v])) for v in (low, high))
            if long[u] > MAX_CHARACTERS:
                raise ValueError(
                    f"the expression would pass {MAX_CHARACTERS:,} characters, as text cannot "
                    "share nodes; use dump() or to_nodes()"
                )
    pieces, stack = [], [texts[root]]
    while stack:
        text = stack.pop()
        if type(text) is str:
            pieces.append(text)
        else:
            stack += text
    return "".join(pieces)


def _quote(name: str) -> str:
    plain = NAME.fullmatch(name) and name not in CONSTANTS and name != "ite"
    return name if plain else json.dumps(name, ensure_ascii=False)
