"""The rows of ARFF and C4.5 files, which are lines of values under a declaration."""

from collections.abc import Callable, Sequence
from typing import Any

from learner.files import arrow
from learner.files.fields import Text
from learner.files.source import check_shape

COMMA = "\x1f"  # stands for a comma within a value while the lines are split


def split_lines(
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
        columns, others = arrow.split(text.encode(), ",", width, False)
        if not others:
            return columns
    return arrow.split("\n".join(map(regular, numbers, lines)).encode(), ",", width, False)[0]


def check_declared(name: str, text: Text, allowed: Sequence[str], lines: Sequence[int]) -> None:
    """Refuse a value that is not in its column's declaration."""
    known = {None, *allowed}
    for level in text.levels:
        if level not in known:
            raise ValueError(
                f"line {lines[text.first_row(level)]}: {level!r} is not a declared value of "
                f"{name!r}. Correct it, or add it to the declaration."
            )
