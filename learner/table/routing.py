"""Sending the rows of a table down a graph, many at a time: a set of rows is the bits of an int."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from learner.graph import Graph
from learner.table.cells import Cells
from learner.table.tests import Test

BLOCK_ROWS = 1 << 18  # rows sent down the graph at once, which bounds the memory in use
CACHE_BYTES = 1 << 20  # how much of a row-major array all tests read before moving on


def as_set(mask: np.ndarray) -> int:
    return int.from_bytes(np.packbits(mask, bitorder="little").tobytes(), "little")


def as_mask(rows: int, row_count: int) -> np.ndarray:
    packed = np.frombuffer(rows.to_bytes((row_count + 7) // 8, "little"), np.uint8)
    return np.unpackbits(packed, count=row_count, bitorder="little").view(bool)


def route(
    graph: Graph,
    tests: Sequence[Test],
    cells: Mapping[int, Cells],
    row_count: int,
    codes: Sequence[int],
) -> np.ndarray:
    """For each row, the code of the terminal that it reaches."""
    result = np.zeros(row_count, np.min_scalar_type(max(codes)))
    for start in range(0, row_count, BLOCK_ROWS):
        block = result[start : start + BLOCK_ROWS]
        part = {at: column.take(slice(start, start + len(block))) for at, column in cells.items()}
        planes: dict[int, int] = defaultdict(int)  # the rows whose code has each bit
        for ref, rows in reach_sets(graph, outcome_sets(tests, part, len(block)), len(block)):
            code = codes[~ref] if ref < 0 else 0
            for bit in range(code.bit_length()):
                if code >> bit & 1:
                    planes[bit] |= rows
        for bit, rows in planes.items():
            block |= as_mask(rows, len(block)).view(np.uint8) * block.dtype.type(1 << bit)
    return result


def outcome_sets(tests: Sequence[Test], cells: Mapping[int, Cells], row_count: int) -> list[int]:
    """The rows for which each test holds."""
    stride = max((abs(column.data.strides[0]) for column in cells.values()), default=0)
    is_worth_chunks = 8 < stride <= 512 and all(c.family != "category" for c in cells.values())
    step = CACHE_BYTES // stride // 8 * 8 if is_worth_chunks else row_count
    by_column = defaultdict(list)
    for number, test in enumerate(tests):
        by_column[test.column.index].append((number, test))
    pieces: list[list[bytes]] = [[] for _ in tests]
    for start in range(0, row_count, step):
        for index, numbered in by_column.items():
            chunk = cells[index].take(slice(start, start + step)).contiguous()
            for number, test in numbered:
                packed = np.packbits(test.outcomes(chunk), bitorder="little")
                pieces[number].append(packed.tobytes())
    return [int.from_bytes(b"".join(found), "little") for found in pieces]


def reach_sets(graph: Graph, holds: Sequence[int], row_count: int) -> Iterator[tuple[int, int]]:
    """Each ref that some row reaches, parents first, with those rows."""
    reach: dict[int, int] = defaultdict(int, {graph.root: (1 << row_count) - 1})
    for number in reversed(range(len(graph.nodes))):
        if here := reach.pop(number, 0):
            yield number, here
            test, low, high = graph.nodes[number]
            passing = here & holds[test]
            reach[high] |= passing
            reach[low] |= here ^ passing
    yield from reach.items()
