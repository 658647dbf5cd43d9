"""Sending the rows of a table down a graph."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from learner.graph import Graph
from learner.table.cells import Cells
from learner.table.tests import Test

BLOCK_ROWS = 1 << 18  # rows sent down the graph at once, which bounds the memory in use
CACHE_BYTES = 1 << 19  # how much of a row-major array all tests read before moving on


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
        holds = _outcome_sets(tests, part, len(block))
        planes: dict[int, int] = defaultdict(int)
        for terminal, rows in _terminal_sets(graph, holds, (1 << len(block)) - 1):
            for bit in range(codes[terminal].bit_length()):
                if codes[terminal] >> bit & 1:
                    planes[bit] |= rows
        for bit, rows in planes.items():
            packed = np.frombuffer(rows.to_bytes((len(block) + 7) // 8, "little"), np.uint8)
            block |= np.unpackbits(packed, count=len(block), bitorder="little") * block.dtype.type(
                1 << bit
            )
    return result


def _outcome_sets(tests: Sequence[Test], cells: Mapping[int, Cells], row_count: int) -> list[int]:
    """The rows for which each test holds, as the bits of an int."""
    stride = max((abs(column.data.strides[0]) for column in cells.values()), default=0)
    is_worth_chunks = 8 < stride <= 512 and all(c.family != "category" for c in cells.values())
    step = CACHE_BYTES // stride // 8 * 8 if is_worth_chunks else row_count
    pieces: list[list[np.ndarray]] = [[] for _ in tests]
    for start in range(0, row_count, step):
        chunk = {at: c.take(slice(start, start + step)).contiguous() for at, c in cells.items()}
        for test, found in zip(tests, pieces, strict=True):
            found.append(np.packbits(test.outcomes(chunk[test.column.index]), bitorder="little"))
    return [int.from_bytes(b"".join(found), "little") for found in pieces]  # type: ignore[arg-type]


def _terminal_sets(graph: Graph, holds: list[int], rows: int) -> Iterator[tuple[int, int]]:
    reach: dict[int, int] = defaultdict(int, {graph.root: rows})
    for number in reversed(range(len(graph.nodes))):
        if here := reach.pop(number, 0):
            test, low, high = graph.nodes[number]
            passing = here & holds[test]
            reach[high] |= passing
            reach[low] |= here ^ passing
    return ((~ref, rows) for ref, rows in reach.items())


def visits(
    graph: Graph, outcomes: Mapping[int, np.ndarray], entries: Mapping[int, np.ndarray]
) -> Iterator[tuple[int, np.ndarray]]:
    """Each ref that is reached, parents first, with its row numbers.

    `entries` gives the rows that start at each ref, and `outcomes` each test's outcome on all rows.
    """
    waiting = defaultdict(list, {ref: [rows] for ref, rows in entries.items()})
    for number in reversed(range(len(graph.nodes))):
        if number in waiting:
            rows = np.concatenate(waiting.pop(number))
            yield number, rows
            test, low, high = graph.nodes[number]
            passing = outcomes[test].take(rows)
            for child, part in (high, rows.compress(passing)), (low, rows.compress(~passing)):
                if len(part):
                    waiting[child].append(part)
    for ref, parts in waiting.items():
        yield ref, np.concatenate(parts)
