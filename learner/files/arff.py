"""Weka's ARFF, dense and sparse."""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

from learner.files.arrow import Strings
from learner.files.declared import COMMA, check_declared, split_lines
from learner.files.fields import Declared
from learner.files.source import Options, decode
from learner.files.table import Table, named

QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
# A bare value may hold spaces between commas, which Weka refuses but other programs write.
VALUE = re.compile(rf"""\s*+({QUOTED}|[^,'"%][^,%]*+|)\s*+(?:(,)|%.*|$)""")
WORD = re.compile(rf"{QUOTED}|[^\s,]+")
ATTRIBUTE = re.compile(rf"@attribute\s+({QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE | re.DOTALL)
BRACED = re.compile(rf"""\{{((?:{QUOTED}|[^}}])*+)\}}\s*(.*)""", re.DOTALL)
ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
TYPES: dict[str, Declared] = {
    "numeric": "number",
    "real": "number",
    "integer": "number",
    "string": "category",
    "date": "date",
}
# Java's date letters as strptime's codes. A longer run has the code of the longest that is here.
DATE_LETTERS = {
    "y": "Y",
    "yy": "y",
    "yyy": "Y",
    "Y": "Y",
    "YY": "y",
    "YYY": "Y",
    "D": "j",
    "d": "d",
}
DATE_LETTERS |= {"M": "m", "MMM": "b", "MMMM": "B", "E": "a", "EEEE": "A", "a": "p", "H": "H"}
DATE_LETTERS |= {"h": "I", "m": "M", "s": "S", "S": "f", "Z": "z", "X": "z", "z": "Z"}


class Attribute(NamedTuple):
    name: str
    type: Declared
    values: list[str] | None = None  # of a nominal attribute
    date_format: str | None = None

    @property
    def zero(self) -> str:
        """What a sparse row means by leaving this attribute out."""
        return repr(self.values[0]) if self.values else "0" if self.type == "number" else "?"


def read_arff(data: bytes, options: Options) -> Table:
    stripped = enumerate(map(str.strip, decode(data, options.encoding).split("\n")), 1)
    lines = ((number, line) for number, line in stripped if line and line[0] != "%")
    attributes = _header(lines)
    rows = dict(lines)
    zeros, numbers = [attribute.zero for attribute in attributes], list(rows)
    split = partial(_split, zeros=zeros)
    columns = split_lines(list(rows.values()), numbers, len(zeros), split, special="%{")
    fields = [_field(*pair, numbers) for pair in zip(attributes, columns, strict=True)]
    return Table(named([attribute.name for attribute in attributes], fields), numbers)


def _header(lines: Iterator[tuple[int, str]]) -> list[Attribute]:
    attributes: list[Attribute] = []
    for number, line in lines:
        keyword = line.split(maxsplit=1)[0].lower()
        if keyword == "@data" and attributes:
            return attributes
        if match := ATTRIBUTE.fullmatch(line):
            kind = match[2]
            if kind.startswith("{") and not BRACED.match(kind):  # the list goes on below
                for _, more in lines:
                    kind += more
                    if "}" in more:
                        break
            try:
                attributes.append(_attribute(_unquote(match[1]), kind))
            except ValueError as error:
                raise ValueError(f"line {number}: {error}") from None
        elif keyword != "@relation":
            raise ValueError(f"line {number}: expected @attribute NAME TYPE, not {line[:40]!r}.")
    raise ValueError("an ARFF file needs @attribute lines and then @data.")


def _attribute(name: str, kind: str) -> Attribute:
    if braced := BRACED.match(kind):
        return Attribute(name, "category", [_unquote(value) for value in _values(braced[1])])
    word, *rest = WORD.findall(kind.replace("[", " [", 1).partition("%")[0]) or [""]
    if word.lower() not in TYPES:
        raise ValueError(
            f"the type {kind[:40]!r} is not supported. Use {', '.join(TYPES)} or {{}}."
        )
    has_format = word.lower() == "date" and rest
    return Attribute(name, TYPES[word.lower()], None, _unquote(rest[0]) if has_format else None)


def _split(line: str, zeros: list[str]) -> list[str]:
    if line[-1] == "}" and re.search(r"[,}\s]\s*\{[\d.\s]+\}$", line):
        raise ValueError("row weights are not supported. Remove them, or repeat the rows.")
    return _sparse(line, zeros) if line[0] == "{" else _values(line)


def _values(text: str) -> list[str]:
    """The values of a list, still in their quotes."""
    values, position = [], 0
    while match := VALUE.match(text, position):
        values.append(match[1])
        if not match[2]:
            while len(values) > 1 and not values[-1]:  # Weka allows commas at the end
                values.pop()
            return values if len(values) > 1 else WORD.findall(values[0])
        position = match.end()
    if "," not in text:
        return WORD.findall(text)
    raise ValueError(f"a quote is out of place in {text[position:][:40]!r}.")


def _sparse(line: str, zeros: list[str]) -> list[str]:
    braced, row = BRACED.match(line), zeros.copy()
    words = WORD.findall(braced[1]) if braced else [""]
    if len(words) % 2 or not all(at.isdecimal() and int(at) < len(row) for at in words[::2]):
        raise ValueError(f"a sparse row is {{index value, ...}} with indices below {len(row)}.")
    for position, value in zip(words[::2], words[1::2], strict=True):
        row[int(position)] = value
    return row


def _unquote(value: str) -> str:
    value = value.strip()
    if not value.startswith(("'", '"')):
        return value
    if len(value) < 2 or value[-1] != value[0]:
        raise ValueError(f"the quote in {value[:40]!r} is not closed, or its row lacks a value.")
    return re.sub(r"\\(.)", lambda match: ESCAPES.get(match[1], match[1]), value[1:-1])


def _field(attribute: Attribute, cells: Any, lines: list[int]) -> Strings:
    def read(cell: str) -> str | None:
        if (value := cell.strip()) in ("?", ""):
            return None
        value = _unquote(value.replace(COMMA, ",")) if value[0] in "'\"" else value
        return _iso_date(value, attribute.date_format) if attribute.date_format else value

    text = Strings(cells, attribute.type, read)
    if attribute.values is not None:
        check_declared(attribute.name, text.text(), attribute.values, lines)
    return text


def _iso_date(value: str, java_format: str) -> str:
    def code(match: re.Match[str]) -> str:
        if not match[2]:
            return (match[1] or "'").replace("%", "%%")
        runs = (match[0][:length] for length in range(4, 0, -1))
        return "%" + next((DATE_LETTERS[run] for run in runs if run in DATE_LETTERS), "!")

    pattern = re.sub(r"'(.*?)'|([a-zA-Z])\2*", code, java_format)
    try:
        return datetime.strptime(value, pattern).isoformat()
    except (ValueError, re.error):
        raise ValueError(f"the date {value!r} does not fit its format {java_format!r}.") from None
