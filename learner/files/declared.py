"""Weka's ARFF and C4.5's files, in which lines of values follow a declaration of the columns.

ARFF may be dense or sparse. C4.5's is read with those additions of C5.0 that need no computing.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from learner.files import delimited
from learner.files.fields import Declared, Field
from learner.files.source import Options, check_shape, decode, read_bytes
from learner.files.table import Table, blaming, named

COMMA = "\x1f"  # stands for a comma within a value while the lines are split

QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
# A bare value may hold spaces between commas, which Weka refuses but other programs write.
VALUE = re.compile(rf"""\s*+({QUOTED}|[^,'"%][^,%]*+|)\s*+(?:(,)|%.*|$)""")
WORD = re.compile(rf"{QUOTED}|[^\s,]+")
ATTRIBUTE = re.compile(rf"@attribute\s+({QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE | re.DOTALL)
BRACED = re.compile(rf"""\{{((?:{QUOTED}|[^}}])*+)\}}\s*(.*)""", re.DOTALL)
ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
ARFF_TYPES: dict[str, Declared] = {
    "numeric": "float",
    "real": "float",
    "integer": "float",
    "string": "category",
    "date": "date",
}
# Java's date letters as strptime's codes. A longer run has the code of the longest that is here.
DATE_LETTERS = {"y": "y", "yyy": "Y", "Y": "y", "YYY": "Y", "D": "j", "d": "d"}
DATE_LETTERS |= {"M": "m", "MMM": "b", "MMMM": "B", "E": "a", "EEEE": "A", "a": "p", "H": "H"}
DATE_LETTERS |= {"h": "I", "m": "M", "s": "S", "S": "f", "Z": "z", "X": "z", "z": "z"}
# The hours ahead of UTC of the named zones in RFC 822, and of those in central Europe.
ZONES = {"UTC": 0, "GMT": 0, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6}
ZONES |= {"PST": -8, "PDT": -7, "CET": 1, "CEST": 2}
YEARS_AHEAD = 20  # Java puts a two-digit year in the hundred years that end so long after today

C45_TYPES: dict[str, Declared] = {
    "continuous": "float",
    "time": "float",
    "date": "date",
    "timestamp": "date",
}
# While a C4.5 file is split, an escaped character hides in a private-use plane.
HIDDEN = 0xF0000
REVEAL = {HIDDEN + code: code for code in range(128)}


class Attribute(NamedTuple):
    name: str
    type: str  # one of the format's keywords, or "" for a list of values
    values: Sequence[str] = ()
    is_ordered: bool = False
    date_format: str | None = None


def _split_lines(
    lines: Sequence[str],
    numbers: Sequence[int],
    width: int,
    split: Callable[[str], list[str]],
    special: str = "",
) -> list[Any]:
    """The columns of the lines with these numbers, each of which must give `width` cells.

    `split` is needed only for a line with a `special` character or another number of commas.
    """

    def regular(number: int, line: str) -> str:
        if line.count(",") == width - 1 and not any(c in line for c in special):
            return line
        try:
            row = split(line)
        except ValueError as error:
            raise ValueError(f"line {number}: {error}") from None
        if len(row) != width:
            raise ValueError(
                f"line {number} has {len(row)} values, but {width} are declared. "
                "Give each row one value for each column, with ? for a blank."
            )
        return ",".join(cell.replace(",", COMMA) for cell in row)

    check_shape(len(lines), width)
    text = "\n".join(lines)
    if text.count(",") == len(lines) * (width - 1) and not any(c in text for c in special):
        columns, others = delimited.split(text.encode(), ",", width, False)
        if not others:
            return columns
    return delimited.split("\n".join(map(regular, numbers, lines)).encode(), ",", width, False)[0]


def _check_declared(attribute: Attribute, field: Field, lines: Sequence[int]) -> Field:
    """The field, unless it has a value that is not in its attribute's list."""
    known = {None, *attribute.values}
    for level in () if attribute.type else field.distinct[0]:
        if level not in known:
            raise ValueError(
                f"line {lines[field.rows_with(level)[0]]}: {level!r} is not a declared value of "
                f"{attribute.name!r}. Correct it, or add it to the declaration."
            )
    return field


def read_arff(data: bytes, options: Options) -> Table:
    stripped = enumerate(map(str.strip, decode(data, options.encoding).split("\n")), 1)
    lines = ((number, line) for number, line in stripped if line and line[0] != "%")
    attributes = _arff_header(lines)
    rows = dict(lines)
    zeros, numbers = list(map(_sparse_default, attributes)), list(rows)
    split = partial(_arff_row, zeros=zeros)
    columns = _split_lines(list(rows.values()), numbers, len(zeros), split, special="%{")
    fields = [_arff_field(*pair, numbers) for pair in zip(attributes, columns, strict=True)]
    return Table(named([attribute.name for attribute in attributes], fields), numbers)


def _arff_header(lines: Iterator[tuple[int, str]]) -> list[Attribute]:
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
                attributes.append(_arff_attribute(_unquote(match[1]), kind))
            except ValueError as error:
                raise ValueError(f"line {number}: {error}") from None
        elif keyword != "@relation":
            raise ValueError(f"line {number}: expected @attribute NAME TYPE, not {line[:40]!r}.")
    raise ValueError("an ARFF file needs @attribute lines and then @data.")


def _arff_attribute(name: str, kind: str) -> Attribute:
    if braced := BRACED.match(kind):
        return Attribute(name, "", [_unquote(value) for value in _arff_values(braced[1])])
    word, *rest = WORD.findall(kind.replace("[", " [", 1).partition("%")[0]) or [""]
    if word.lower() not in ARFF_TYPES:
        raise ValueError(
            f"the type {kind[:40]!r} is not supported. Use {', '.join(ARFF_TYPES)} or {{}}."
        )
    has_format = word.lower() == "date" and rest
    return Attribute(name, word.lower(), date_format=_unquote(rest[0]) if has_format else None)


def _arff_row(line: str, zeros: list[str]) -> list[str]:
    if line[-1] == "}" and re.search(r"[,}\s]\s*\{[\d.\s]+\}$", line):
        raise ValueError("row weights are not supported. Remove them, or repeat the rows.")
    return _sparse_row(line, zeros) if line[0] == "{" else _arff_values(line)


def _arff_values(text: str) -> list[str]:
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


def _sparse_default(attribute: Attribute) -> str:
    """What a sparse row means by leaving this attribute out."""
    if attribute.values:
        return repr(attribute.values[0])
    return "0" if ARFF_TYPES.get(attribute.type) == "float" else "?"


def _sparse_row(line: str, zeros: list[str]) -> list[str]:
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


def _arff_field(attribute: Attribute, cells: Any, lines: list[int]) -> Field:
    def read(cell: str) -> str | None:
        if (value := cell.strip()) in ("?", ""):
            return None
        value = _unquote(value.replace(COMMA, ",")) if value[0] in "'\"" else value
        return _iso_date(value, attribute.date_format) if attribute.date_format else value

    field = Field(cells, ARFF_TYPES.get(attribute.type, "category"), read)
    return _check_declared(attribute, field, lines)


def _iso_date(value: str, java_format: str) -> str:
    def code(match: re.Match[str]) -> str:
        if not match[2]:
            return (match[1] or "'").replace("%", "%%")
        runs = (match[0][:length] for length in range(4, 0, -1))
        return "%" + next((DATE_LETTERS[run] for run in runs if run in DATE_LETTERS), "!")

    pattern = re.sub(r"'(.*?)'|([a-zA-Z])\2*", code, java_format)
    text = re.sub(r"GMT(?=[-+])|(?<![A-Za-z])[A-Z]{3,4}\b", _zone_offset, value)
    # For a short year in the format, Java takes one of four digits too.
    for choice in dict.fromkeys([pattern, pattern.replace("%y", "%Y")]):
        with suppress(ValueError, re.error):
            found = datetime.strptime(text if "%z" in choice else value, choice)
            if "%y" in choice:
                last = date.today().year + YEARS_AHEAD
                found = found.replace(year=last - (last - found.year) % 100)
            return found.isoformat()
    raise ValueError(f"the date {value!r} does not fit its format {java_format!r}.")


def _zone_offset(name: re.Match[str]) -> str:
    if name.string.startswith(("+", "-"), name.end()):  # as in GMT+01:00
        return ""
    return f"{ZONES[name[0]]:+03}00" if name[0] in ZONES else name[0]


def read_c45(data: bytes, options: Options, names_path: Path) -> Table:
    with blaming(names_path.name):
        attributes, target = _c45_header(_c45_text(read_bytes(names_path), options))
    columns, lines = _c45_columns(_c45_text(data, options), len(attributes))
    fields = [_c45_field(*pair, lines) for pair in zip(attributes, columns, strict=True)]
    ignored = tuple(a.name for a in attributes if a.type in ("ignore", "label"))
    names = [a.name for a in attributes]
    weight = "case weight" if "case weight" in names else None
    orders = {a.name: tuple(a.values) for a in attributes if a.is_ordered}
    return Table(named(names, fields), lines, target, ignored, weight=weight, orders=orders)


def _c45_columns(text: str, width: int) -> tuple[list[Any], list[int]]:
    """The cells of each column, and the line that each row starts on."""
    rows: list[str] = []
    lines: list[int] = []
    goes_on = False
    for number, line in enumerate(map(str.rstrip, text.split("\n")), 1):
        if goes_on:
            line, number = rows.pop() + line, lines.pop()
        if line:
            goes_on = line[-1] == "," and line.count(",") < width
            rows.append(line if goes_on else line.removesuffix(".").removesuffix(","))
            lines.append(number)
    return _split_lines(rows, lines, width, lambda row: row.rstrip(", ").split(",")), lines


def _c45_text(data: bytes, options: Options) -> str:
    """The text without comments, and with escaped characters hidden."""
    text = decode(data, options.encoding)
    if "\\" in text:
        text = re.sub(r"\\([ -~])", lambda match: chr(HIDDEN + ord(match[1])), text)
    return re.sub(r"\|.*", "", text) if "|" in text else text


def _c45_name(text: str) -> str:
    name = " ".join(text.split())
    return name if name.isascii() else name.translate(REVEAL)


def _c45_header(text: str) -> tuple[list[Attribute], str]:
    """The columns of a row, and which of them is the class."""
    text = re.sub(r"([,:])\s+", r"\1", text)
    entries = [entry for entry in re.split(r"\.(?=\s|$)|\n", text) if entry.strip()]
    if len(entries) < 2:
        raise ValueError("it must list the classes, and then each attribute as name: type.")
    attributes = [_c45_attribute(entry) for entry in entries[1:]]
    if attributes[-1].name in ("attributes excluded", "attributes included"):
        *attributes, choice = attributes
        listed, is_out = choice.values or [choice.type], choice.name.endswith("excluded")
        attributes = [
            a._replace(type="ignore") if (a.name in listed) == is_out else a for a in attributes
        ]
    classes = [_c45_name(name) for name in entries[0].split(",")]
    names = {attribute.name for attribute in attributes}
    if len(classes) == 1 and classes[0] in names:
        return attributes, classes[0]
    if ":" in entries[0]:
        raise ValueError(f"it must start with the list of classes, not {entries[0][:40]!r}.")
    target = "class"
    while target in names:
        target += "_"
    return [*attributes, Attribute(target, "", classes)], target


def _c45_attribute(entry: str) -> Attribute:
    name, colon, kind = entry.partition(":")
    if not colon or not kind.strip():
        raise ValueError(f"expected name: type, not {_c45_name(entry)[:40]!r}.")
    if kind.startswith("="):
        raise ValueError(
            f"{_c45_name(name)!r} is computed with :=. Put its values in the data instead."
        )
    values = [_c45_name(value) for value in kind.strip().removeprefix("[ordered]").split(",")]
    is_keyword = values[0] in (*C45_TYPES, "ignore", "label")
    if len(values) == 1 and (is_keyword or re.fullmatch(r"discrete( \d+)?", values[0])):
        return Attribute(_c45_name(name), values[0])
    return Attribute(_c45_name(name), "", values, kind.strip().startswith("[ordered]"))


def _c45_field(attribute: Attribute, cells: Any, lines: Sequence[int]) -> Field:
    blanks = {"?", "N/A"}.difference(attribute.values)

    def read(cell: str) -> str | None:
        value = cell.strip() if attribute.type == "continuous" else _c45_name(cell)
        if value in blanks:
            return None
        if attribute.type == "time" and (clock := re.fullmatch(r"(\d+):(\d+):(\d+)", value)):
            return str(int(clock[1]) * 3600 + int(clock[2]) * 60 + int(clock[3]))
        return value

    field = Field(cells, C45_TYPES.get(attribute.type, "category"), read)
    return _check_declared(attribute, field, lines)
