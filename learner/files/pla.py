"""Espresso's PLA files, as a row for each point where one output is 0 or 1."""

import re

import numpy as np

from learner.files.fields import Field, Typed
from learner.files.source import Options, check_shape, decode
from learner.files.table import Table, named

MAX_POINTS = 1 << 22  # rows that cubes, or the points that are not listed, may stand for

ZERO, ONE, EITHER, NOTHING, WRONG = range(5)
MEANINGS = {"0": ZERO, "1": ONE, "4": ONE, "-": EITHER, "2": EITHER, "~": NOTHING, "3": NOTHING}
SYMBOLS = bytes(MEANINGS.get(chr(code), WRONG) for code in range(256))
TYPES = ("f", "fd", "fr", "fdr")
UNSUPPORTED = (".mv", ".kiss", ".symbolic", ".symbolic-output", ".label")


def read_pla(data: bytes, options: Options, output: str | None) -> Table:
    keywords, body = _split("\n" + decode(data, options.encoding))
    input_count, output_count = _count(keywords, ".i"), _count(keywords, ".o")
    check_shape(1, input_count + output_count)
    inputs = _names(keywords, ".ilb", [f"x{at}" for at in range(input_count)])
    default = ["y"] if output_count == 1 else [f"y{at}" for at in range(output_count)]
    outputs = _names(keywords, ".ob", default)
    chosen = _choose(outputs, output)
    kind = " ".join(keywords.get(".type", ["fd"]))
    if kind not in TYPES:
        raise ValueError(f".type {kind} is not supported. Use one of {', '.join(TYPES)}.")
    matrix = _matrix(body, input_count, input_count + output_count)
    cubes, marks = matrix[:, :input_count], matrix[:, input_count + chosen]
    points, labels = (_listed if "r" in kind else _complete)(cubes, marks, "d" in kind)
    fields: list[Field] = [Typed(column) for column in np.ascontiguousarray(points.T)]
    fields.append(Typed(labels.astype(np.int64)))
    target, lines = outputs[chosen], range(1, len(labels) + 1)
    return Table(named([*inputs, target], fields), lines, target, has_one_target=True)


def _split(text: str) -> tuple[dict[str, list[str]], str]:
    """The keyword lines, and the text with only the rows left on their lines."""
    text = re.sub(r"#.*", "", text)
    text = re.split(r"\n[ \t]*\.e(?:nd)?\b", text, maxsplit=1)[0]
    keywords: dict[str, list[str]] = {}

    def keep(match: re.Match[str]) -> str:
        keyword, *words = match[0].split()
        if keyword in UNSUPPORTED:
            raise ValueError(f"{keyword} is not supported. Use binary inputs, with .i and .o.")
        keywords[keyword] = words
        return "\n"

    return keywords, re.sub(r"\n[ \t]*\..*", keep, text)


def _count(keywords: dict[str, list[str]], keyword: str) -> int:
    words = keywords.get(keyword, [])
    if len(words) != 1 or not words[0].isdecimal() or int(words[0]) == 0:
        raise ValueError(f"a PLA file needs a line '{keyword} N', with N at least 1.")
    return int(words[0])


def _names(keywords: dict[str, list[str]], keyword: str, default: list[str]) -> list[str]:
    names = keywords.get(keyword, default)
    if len(names) != len(default):
        raise ValueError(f"{keyword} has {len(names)} names, but there must be {len(default)}.")
    return names


def _choose(outputs: list[str], output: str | None) -> int:
    if output in outputs:
        return outputs.index(output)
    if output is None and len(outputs) == 1:
        return 0
    if output is not None and output.isdecimal() and int(output) < len(outputs):
        return int(output)
    shown = ", ".join(outputs[:20]) + ", ..." * (len(outputs) > 20)
    raise ValueError(f"choose an output with --target, by name or by number from 0: {shown}.")


def _matrix(body: str, input_count: int, width: int) -> np.ndarray:
    """A row of symbols for each cube. A cube may take several lines, but ends with one."""
    data = body.encode().translate(None, b" \t|") + b"\n"
    breaks = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))
    ends = breaks - np.arange(len(breaks))  # how many symbols there are up to the end of each line
    symbols = np.frombuffer(data.translate(SYMBOLS, b"\n"), np.uint8)
    cube_ends = np.arange(width, len(symbols) + width, width)
    is_whole = ends[np.searchsorted(ends, cube_ends).clip(max=len(ends) - 1)] == cube_ends
    if not is_whole.all():
        line = np.searchsorted(ends, is_whole.argmin() * width, side="right")
        raise ValueError(f"line {line} does not have the {width} symbols that .i and .o call for.")
    matrix = symbols.reshape(-1, width)
    is_wrong = matrix == WRONG
    is_wrong[:, :input_count] |= matrix[:, :input_count] == NOTHING
    if is_wrong.any():
        line = np.searchsorted(ends, is_wrong.argmax(), side="right")
        raise ValueError(f"line {line} has a symbol other than 0, 1 and -, or ~ for an output.")
    return matrix


def _complete(cubes: np.ndarray, marks: np.ndarray, has_free: bool) -> tuple[np.ndarray, ...]:
    """All points but the don't-cares, for the types in which a point that is not listed is off."""
    width = cubes.shape[1]
    if 1 << width > MAX_POINTS:
        raise ValueError(
            f"its type makes all 2^{width} points rows, past the limit of {MAX_POINTS:,}. "
            "If the file lists examples with outputs 0 and 1, add the line '.type fr'."
        )
    truth = np.zeros((2,) * width, np.uint8)
    for mark in (ONE, EITHER) if has_free else (ONE,):
        for cube in cubes[marks == mark].tolist():
            truth[tuple(slice(None) if bit == EITHER else bit for bit in cube)] = mark
    numbers = np.flatnonzero(truth != EITHER)
    bits = np.unpackbits(numbers.astype(">u4").view(np.uint8).reshape(-1, 4), axis=1)
    return bits[:, 32 - width :], truth.ravel()[numbers]


def _listed(cubes: np.ndarray, marks: np.ndarray, has_free: bool) -> tuple[np.ndarray, ...]:
    """The listed points. Plain rows are examples and may repeat; cubes are sets and do not."""
    is_cared = marks <= ONE
    is_free = (marks == EITHER) & has_free
    if not is_free.any() and not (cubes == EITHER).any():
        return cubes[is_cared], marks[is_cared]
    points = _expand(
        np.column_stack([cubes, np.where(is_free, NOTHING, marks)])[is_cared | is_free]
    )
    packed = np.packbits(points[:, :-1], axis=1)
    keys = np.ascontiguousarray(packed).view(f"V{packed.shape[1]}").ravel()
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    seen = np.zeros((NOTHING + 1, len(first)), bool)
    seen[points[:, -1], group] = True
    if (clash := seen[ZERO] & seen[ONE]).any():
        point = "".join(map(str, points[first[clash.argmax()], :-1]))
        raise ValueError(f"the point {point} is both on and off. Correct the cubes that hold it.")
    return points[first[~seen[NOTHING]], :-1], seen[ONE][~seen[NOTHING]]


def _expand(cubes: np.ndarray) -> np.ndarray:
    """A row for each point of each cube."""
    free_counts = (cubes == EITHER).sum(axis=1)
    if np.exp2(free_counts.clip(max=64)).sum() > MAX_POINTS:
        raise ValueError(
            f"its cubes stand for more rows than the limit of {MAX_POINTS:,}. List a sample."
        )
    sizes = 1 << free_counts
    check_shape(int(sizes.sum()), cubes.shape[1])
    points = np.repeat(cubes, sizes, axis=0)
    choices = np.arange(len(points)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    for position in np.flatnonzero((cubes == EITHER).any(axis=0)):
        rows = np.flatnonzero(points[:, position] == EITHER)
        points[rows, position] = choices[rows] & 1
        choices[rows] >>= 1
    return points
