"""C4.5's .names, .data and .test files, with the additions of C5.0 that need no computing."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from learner.files.arrow import Strings
from learner.files.declared import check_declared, split_lines
from learner.files.fields import Declared
from learner.files.source import Options, decode, read_bytes
from learner.files.table import Table, blaming, named

# While a file is split, an escaped character hides in a private-use plane.
HIDDEN = 0xF0000
REVEAL = {HIDDEN + code: code for code in range(128)}

TYPES: dict[str, Declared] = {"continuous": "number", "date": "date", "timestamp": "date"}


class Attribute(NamedTuple):
    name: str
    type: str  # a keyword, or "" for a list of values
    values: list[str]
    is_ordered: bool = False


def read_c45(data: bytes, options: Options, names_path: Path) -> Table:
    with blaming(names_path.name):
        attributes, target = _names(_plain(read_bytes(names_path), options))
    columns, lines = _columns(_plain(data, options), len(attributes))
    fields = [_field(*pair, lines) for pair in zip(attributes, columns, strict=True)]
    ignored = tuple(a.name for a in attributes if a.type in ("ignore", "label"))
    names = [a.name for a in attributes]
    weight = "case weight" if "case weight" in names else None
    orders = {a.name: tuple(a.values) for a in attributes if a.is_ordered}
    return Table(named(names, fields), lines, target, ignored, weight=weight, orders=orders)


def _columns(text: str, width: int) -> tuple[list[Any], list[int]]:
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
    return split_lines(rows, lines, width, lambda row: row.rstrip(", ").split(",")), lines


def _plain(data: bytes, options: Options) -> str:
    """The text without comments, and with escaped characters hidden."""
    text = decode(data, options.encoding)
    if "\\" in text:
        text = re.sub(r"\\([ -~])", lambda match: chr(HIDDEN + ord(match[1])), text)
    return re.sub(r"\|.*", "", text) if "|" in text else text


def _name(text: str) -> str:
    name = " ".join(text.split())
    return name if name.isascii() else name.translate(REVEAL)


def _names(text: str) -> tuple[list[Attribute], str]:
    """The columns of a row, and which of them is the class."""
    text = re.sub(r"([,:])\s+", r"\1", text)
    entries = [entry for entry in re.split(r"\.(?=\s|$)|\n", text) if entry.strip()]
    if len(entries) < 2:
        raise ValueError("it must list the classes, and then each attribute as name: type.")
    attributes = [_attribute(entry) for entry in entries[1:]]
    if attributes[-1].name in ("attributes excluded", "attributes included"):
        *attributes, choice = attributes
        listed, is_out = choice.values or [choice.type], choice.name.endswith("excluded")
        attributes = [
            a._replace(type="ignore") if (a.name in listed) == is_out else a for a in attributes
        ]
    classes = [_name(name) for name in entries[0].split(",")]
    names = {attribute.name for attribute in attributes}
    if len(classes) == 1 and classes[0] in names:
        return attributes, classes[0]
    if ":" in entries[0]:
        raise ValueError(f"it must start with the list of classes, not {entries[0][:40]!r}.")
    target = "class"
    while target in names:
        target += "_"
    return [*attributes, Attribute(target, "", classes)], target


def _attribute(entry: str) -> Attribute:
    name, colon, kind = entry.partition(":")
    if not colon or not kind.strip():
        raise ValueError(f"expected name: type, not {_name(entry)[:40]!r}.")
    if kind.startswith("="):
        raise ValueError(
            f"{_name(name)!r} is computed with :=. Put its values in the data instead."
        )
    values = [_name(value) for value in kind.strip().removeprefix("[ordered]").split(",")]
    is_keyword = values[0] in (*TYPES, "ignore", "label", "time")
    if len(values) == 1 and (is_keyword or re.fullmatch(r"discrete( \d+)?", values[0])):
        return Attribute(_name(name), values[0], [])
    return Attribute(_name(name), "", values, kind.strip().startswith("[ordered]"))


def _field(attribute: Attribute, cells: Any, lines: Sequence[int]) -> Strings:
    blanks = {"?", "N/A"}.difference(attribute.values)

    def read(cell: str) -> str | None:
        value = cell.strip() if attribute.type == "continuous" else _name(cell)
        if value in blanks:
            return None
        if attribute.type == "time" and (clock := re.fullmatch(r"(\d+):(\d+):(\d+)", value)):
            return str(int(clock[1]) * 3600 + int(clock[2]) * 60 + int(clock[3]))
        return value

    declared = "number" if attribute.type == "time" else TYPES.get(attribute.type, "category")
    text = Strings(cells, declared, read)
    if not attribute.type:
        check_declared(attribute.name, text.text(), attribute.values, lines)
    return text
