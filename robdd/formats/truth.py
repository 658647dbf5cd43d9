"""Truth tables, as ABC's `read_truth -xf` and the IWLS 2022 contest write them.

Each output has one line of 2**n characters, 0 or 1. The last character is row 0, and input k is
bit k of a row's number.
"""

from string import ascii_lowercase
from typing import Any, NamedTuple

from robdd.formats.source import text_lines


class TruthTables(NamedTuple):
    """Completely specified functions of the same inputs, with the port names that ABC gives."""

    inputs: list[str]
    outputs: list[str]
    tables: list[str]  # per output: its value, "0" or "1", on each row from row 0 up

    def to_arrays(self) -> tuple[Any, Any]:
        r"""Two uint8 matrices with a line for each row: the inputs' values and the outputs'.

        >>> [matrix.tolist() for matrix in read("0010\n1110").to_arrays()]
        [[[0, 0], [1, 0], [0, 1], [1, 1]], [[0, 0], [1, 1], [0, 1], [0, 1]]]
        """
        import numpy as np

        rows = np.arange(2 ** len(self.inputs), dtype="<u4").view(np.uint8).reshape(-1, 4)
        points = np.unpackbits(rows, axis=1, count=len(self.inputs), bitorder="little")
        characters = np.frombuffer("".join(self.tables).encode(), np.uint8)
        return points, characters.reshape(len(self.tables), -1).T - ord("0")


def read(content: bytes | str) -> TruthTables:
    """Parse a file's content. The inputs are named a, b, c, ... and the outputs F0, F1, ...

    >>> read("0010")
    TruthTables(inputs=['a', 'b'], outputs=['F0'], tables=['0100'])
    """
    tables: list[str] = []
    for line, text in enumerate(map(str.strip, text_lines(content)), 1):
        if not text:
            continue
        if rest := text.lstrip("01"):
            raise ValueError(f"line {line}: a truth table holds only 0 and 1, not {rest[0]!r}")
        if len(text).bit_count() != 1 or len(text) > 2 ** len(ascii_lowercase):
            raise ValueError(f"line {line}: {len(text)} values are not a power of two up to 2**26")
        if tables and len(text) != len(tables[0]):
            raise ValueError(f"line {line}: it has {len(text)} values, not {len(tables[0])}")
        tables.append(text[::-1])
    if not tables:
        raise ValueError("it holds no truth table")
    inputs = list(ascii_lowercase[: len(tables[0]).bit_length() - 1])
    return TruthTables(inputs, [f"F{at}" for at in range(len(tables))], tables)
