"""The rows of ARFF and C4.5 files, which are lines of values under a declaration."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeAlias

from learner.files.fields import Text
from learner.files.source import check_shape, suits_arrow

if TYPE_CHECKING:
    from learner.files.arrow import Strings

Cells: TypeAlias = "Text | Strings"


def split_large(text: str, width: int, row_count: int) -> Sequence[Cells] | None:
    """The columns of a large text whose every line has `width` cells, and else None."""
    if not suits_arrow(text):
        return None
    from learner.files.arrow import split_commas

    check_shape(min(row_count, len(text) // width), width)
    return split_commas(text, width, row_count)


def split_lines(
    lines: Sequence[str],
    numbers: Sequence[int],
    width: int,
    split: Callable[[str], list[str]],
    special: str = "",
) -> Sequence[Cells]:
    """The columns of the lines with these numbers, each of which must give `width` cells.

    `split` is needed only for a line with a `special` character or another number of commas.
    """
    check_shape(len(lines), width)
    text = "\n".join(lines)
    is_plain = not any(character in text for character in special)
    if is_plain and (columns := split_large(text, width, len(lines))):
        return columns
    cells: list[str] = []
    for number, line in zip(numbers, lines, strict=True):
        row = line.split(",")
        if len(row) != width or (not is_plain and any(c in line for c in special)):
            try:
                row = split(line)
            except ValueError as error:
                raise ValueError(f"line {number}: {error}") from None
        if len(row) != width:
            raise ValueError(
                f"line {number} has {len(row)} values, but {width} are declared. "
                "Give each row one value for each column, with ? for a blank."
            )
        cells += row
    return [Text.of(cells[position::width]) for position in range(width)]


def check_declared(name: str, text: Text, allowed: Sequence[str], lines: Sequence[int]) -> None:
    """Refuse a value that is not in its column's declaration."""
    known = {None, *allowed}
    for level in text.levels:
        if level not in known:
            raise ValueError(
                f"line {lines[text.first_row(str(level))]}: {level!r} is not a declared value of "
                f"{name!r}. Correct it, or add it to the declaration."
            )
