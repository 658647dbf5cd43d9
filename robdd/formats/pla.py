"""Espresso's PLA files, as plain data. `robdd.logic.from_pla` makes functions of them."""

from collections.abc import Sequence
from typing import NamedTuple

from robdd.formats.netlist import port_names
from robdd.formats.source import check_port_count, numbered, numbers, text_lines

TYPES = ("f", "fd", "fr", "fdr", "r", "dr")
UNSUPPORTED = (".mv", ".kiss", ".symbolic", ".symbolic-output", ".label")
SIZE_OF = {".ilb": ".i", ".ob": ".o"}  # a list of names -> the keyword that gives its length
SYMBOLS = bytes.maketrans(b"234", b"-~1")

Keywords = dict[str, tuple[int, list[str]]]  # keyword -> its line and the words after it


class Pla(NamedTuple):
    """A list of cubes, each with a mark for every output.

    The letters of `type` say which marks count: `1` is on under f, `-` is a don't-care under d, and
    `0` is off under r. Points with no such mark are off without r, on without f, and else free.
    """

    inputs: list[str]
    outputs: list[str]
    cubes: list[str]  # a 0, 1 or - for each input
    marks: list[str]  # per cube: a 0, 1, - or ~ for each output
    type: str = "fd"
    lines: Sequence[int] = ()  # per cube: where it starts in the file
    has_input_names: bool = True  # or else they are ABC's: x0, x1, ... with leading zeros


def read(content: bytes | str) -> Pla:
    r"""Parse a file's content. A mistake raises ValueError with its line.

    >>> read(".i 2\n.o 1\n.ilb a b\n1- 1\n01 -\n.e")[:5]
    (['a', 'b'], ['z0'], ['1-', '01'], ['1', '-'], 'fd')
    """
    keywords, rows = _split_lines(content)
    line = rows[0][0] if rows else 1
    inputs = _names(keywords, ".ilb", "x", line)
    outputs = _names(keywords, ".ob", "z", line)
    line, words = keywords.get(".type", (0, ["fd"]))
    if (kind := " ".join(words).lower()) not in TYPES:
        raise ValueError(f"line {line}: .type must be one of {', '.join(TYPES)}, not {kind[:40]!r}")
    cubes, marks, lines = _cubes(rows, len(inputs), len(outputs))
    return Pla(inputs, outputs, cubes, marks, kind, lines, ".ilb" in keywords)


def _split_lines(content: bytes | str) -> tuple[Keywords, list[tuple[int, bytes]]]:
    """The keywords, and the numbered lines of the cubes.

    As in Espresso, text before the sizes is a title, and a list of names may hold `#` and may go
    on over several lines.
    """
    keywords: Keywords = {}
    rows: list[tuple[int, bytes]] = []
    words: list[str] = []
    name_count = 0  # how many names the last keyword takes
    for line, text in enumerate(map(str.strip, text_lines(content)), 1):
        if not (code := text.partition("#")[0]):
            continue
        if text.startswith("."):
            keyword, *words = code.split()
            keyword = keyword.lower()
            if keyword in (".e", ".end"):
                break
            if keyword in UNSUPPORTED:
                raise ValueError(f"line {line}: {keyword} is not supported; use binary inputs")
            name_count = 0
            if keyword in SIZE_OF:
                name_count = _size(keywords, SIZE_OF[keyword]) or 0
                words = _listed_names(text.split()[1:], name_count)
            if keywords.setdefault(keyword, (line, words))[1] != words and keyword != ".p":
                raise ValueError(f"line {line}: {keyword} differs from an earlier {keyword} line")
            continue
        row = code.encode(errors="replace").translate(SYMBOLS, b" \t|")
        is_text = bool(row.translate(None, b"01-~"))
        if is_text and len(words) < name_count:
            words += _listed_names(text.split(), name_count - len(words))
        elif not is_text or keywords.keys() >= {".i", ".o"}:
            rows.append((line, row))
    return keywords, rows


def _listed_names(words: list[str], wanted: int) -> list[str]:
    """The words before any comment. One such as `#RESET` is a name while names are wanted."""
    for at, word in enumerate(words):
        if word in ("#", "\\") or (word.startswith("#") and at >= wanted):
            return words[:at]
    return words


def _size(keywords: Keywords, keyword: str) -> int | None:
    if keyword not in keywords:
        return None
    line, words = keywords[keyword]
    (count,) = numbers(words, 1, line, f"a number after {keyword}")
    check_port_count(count, line)
    return count


def _names(keywords: Keywords, labels: str, prefix: str, first_row: int) -> list[str]:
    size = SIZE_OF[labels]
    if (count := _size(keywords, size)) is None:
        raise ValueError(f"line {first_row}: a PLA file needs a line '{size} N' before its cubes")
    if labels not in keywords:
        return numbered(prefix, count)
    line, names = keywords[labels]
    if len(names) != count:
        raise ValueError(f"line {line}: {labels} has {len(names)} names, but {size} is {count}")
    if len(set(names)) < count:
        last = {name: at for at, name in enumerate(names)}
        twice = next(name for at, name in enumerate(names) if last[name] != at)
        raise ValueError(f"line {line}: {labels} has the name {twice!r} twice")
    return names


def _cubes(
    rows: list[tuple[int, bytes]], input_count: int, output_count: int
) -> tuple[list[str], list[str], list[int]]:
    """A cube may take several lines, but ends with one."""
    cubes, marks, lines = [], [], []
    width, symbols = input_count + output_count, bytearray()
    for line, row in rows:
        if not symbols:
            lines.append(line)
        start = len(symbols)
        symbols += row
        if row.translate(None, b"01-~") or symbols.find(b"~", start, input_count) >= 0:
            raise ValueError(f"line {line}: a symbol is not 0, 1 or -, or ~ for an output")
        if len(symbols) > width:
            break
        if len(symbols) == width:
            cubes.append(symbols[:input_count].decode())
            marks.append(symbols[input_count:].decode())
            symbols.clear()
    if symbols:
        raise ValueError(f"line {lines[-1]}: .i and .o call for {width} symbols in a cube")
    return cubes, marks, lines


def write(pla: Pla) -> bytes:
    r"""The file's content. White space or `#` in a name becomes `_`.

    >>> write(Pla(["a", "b c"], ["f"], ["1-"], ["1"]))
    b'.i 2\n.o 1\n.ilb a b_c\n.ob f\n.p 1\n1- 1\n.e\n'
    """
    forbidden = r"[\s\x00-\x1f#|\\]"
    lines = [f".i {len(pla.inputs)}", f".o {len(pla.outputs)}"]
    lines.append(" ".join([".ilb", *port_names(pla.inputs, forbidden)]))
    lines.append(" ".join([".ob", *port_names(pla.outputs, forbidden)]))
    if pla.type != "fd":
        lines.append(f".type {pla.type}")
    rows = list(map(" ".join, zip(pla.cubes, pla.marks, strict=True)))
    if not rows:  # ABC crashes on a file with no cube, so write one that says nothing
        nothing = "~" if "r" in pla.type else "0"
        rows = [f"{'-' * len(pla.inputs)} {nothing * len(pla.outputs)}"]
    lines += [f".p {len(rows)}", *rows]
    return "\n".join([*lines, ".e\n"]).encode(errors="backslashreplace")
