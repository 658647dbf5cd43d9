"""C4.5's .names, .data and .test files, with the additions of C5.0 that need no computing."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from learner.files.declared import Cells, check_declared, split_large, split_lines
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


def member(stem: Path, suffix: str) -> Path:
    """The file of a stem with this suffix, in small letters or capitals, gzipped or not."""
    paths = [Path(f"{stem}{end}{gz}") for end in (suffix, suffix.upper()) for gz in ("", ".gz")]
    return next((path for path in paths if path.exists()), paths[0])


def stem_of(path: Path) -> Path:
    return (path.with_suffix("") if path.suffix.lower() == ".gz" else path).with_suffix("")


def read_c45(data: bytes, options: Options, names_path: Path) -> Table:
    with blaming(names_path.name):
        attributes, target = _names(_plain(read_bytes(names_path), options))
    columns, lines = _columns(_plain(data, options), len(attributes))
    fields = [_field(*pair, lines) for pair in zip(attributes, columns, strict=True)]
    ignored = tuple(a.name for a in attributes if a.type in ("ignore", "label"))
    return Table(named([a.name for a in attributes], fields), lines, target, ignored)


def _columns(text: str, width: int) -> tuple[Sequence[Cells], Sequence[int]]:
    """The cells of each column, and the line that each row starts on."""
    body = text.strip()
    first = text.count("\n", 0, len(text) - len(text.lstrip())) + 1
    every_line = range(first, first + body.count("\n") + 1)
    if columns := split_large(body, width, len(every_line)):
        last = columns[-1].map(_without_period, "category").text()
        if all(last.levels):  # no line is empty or goes on
            return [*columns[:-1], last], every_line
    rows: list[str] = []
    lines = []
    for number, line in enumerate(map(str.rstrip, body.split("\n")), first):
        if rows and rows[-1].endswith(","):  # a row goes on after a comma
            rows[-1] += _without_period(line)
        elif line:
            rows.append(_without_period(line))
            lines.append(number)
    return split_lines(rows, lines, width, lambda row: row.split(",")), lines


def _without_period(text: str) -> str:
    return text.rstrip().removesuffix(".")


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
    return Attribute(_name(name), "", values)


def _field(attribute: Attribute, cells: Cells, lines: Sequence[int]) -> Cells:
    blanks = {"?", "N/A"}.difference(attribute.values)

    def read(cell: str) -> str | None:
        value = cell.strip() if attribute.type == "continuous" else _name(cell)
        if value in blanks:
            return None
        if attribute.type == "time" and (clock := re.fullmatch(r"(\d+):(\d+):(\d+)", value)):
            return str(int(clock[1]) * 3600 + int(clock[2]) * 60 + int(clock[3]))
        return value

    declared = "number" if attribute.type == "time" else TYPES.get(attribute.type, "category")
    text = cells.map(read, declared)
    if not attribute.type:
        check_declared(attribute.name, text.text(), attribute.values, lines)
    return text
