"""Sending the rows of a table down a graph, many at a time: a set of rows is the bits of an int."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from operator import itemgetter

import numpy as np

from learner.graph import Graph
from learner.table.cells import Cells
from learner.table.rows import Block
from learner.table.tests import Test


def as_set(mask: np.ndarray) -> int:
    return int.from_bytes(np.packbits(mask, bitorder="little").tobytes(), "little")


def as_mask(rows: int, row_count: int) -> np.ndarray:
    packed = np.frombuffer(rows.to_bytes((row_count + 7) // 8, "little"), np.uint8)
    return np.unpackbits(packed, count=row_count, bitorder="little").view(bool)


def route(
    graph: Graph, tests: Sequence[Test], blocks: Iterable[Block], codes: Sequence[int]
) -> np.ndarray:
    """For each row, the code of the terminal that it reaches."""
    dtype = np.min_scalar_type(max(codes))
    results = [np.zeros(0, dtype)]
    for row_count, cells in blocks:
        planes: dict[int, int] = defaultdict(int)  # the rows whose code has each bit
        for ref, rows in reach_sets(graph, outcome_sets(tests, cells), row_count):
            code = int(codes[~ref]) if ref < 0 else 0
            for bit in range(code.bit_length()):
                if code >> bit & 1:
                    planes[bit] |= rows
        results.append(np.zeros(row_count, dtype))
        for bit, rows in planes.items():
            results[-1] |= as_mask(rows, row_count).view(np.uint8) * dtype.type(1 << bit)
    return np.concatenate(results)


def outcome_sets(tests: Sequence[Test], cells: Mapping[int, Cells]) -> list[int]:
    """The rows for which each test holds."""
    holds = [0] * len(tests)
    columns = sorted((test.column.index, number) for number, test in enumerate(tests))
    for index, pairs in groupby(columns, key=itemgetter(0)):
        column = cells[index].contiguous()
        for _, number in pairs:
            holds[number] = as_set(tests[number].outcomes(column))
    return holds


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
