"""Sending the rows of a table down a graph, many at a time."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from operator import itemgetter

import numpy as np

from learner.graph import Graph, flow
from learner.table.cells import Cells
from learner.table.tests import Test
from learner.written import Written


def as_set(mask: np.ndarray) -> int:
    return int.from_bytes(np.packbits(mask, bitorder="little").tobytes(), "little")


def as_mask(rows: int, row_count: int) -> np.ndarray:
    packed = np.frombuffer(rows.to_bytes((row_count + 7) // 8, "little"), np.uint8)
    return np.unpackbits(packed, count=row_count, bitorder="little").view(bool)


def pack(mask: np.ndarray) -> np.ndarray:
    """A set of rows as 64-bit words. Padding bits are zero."""
    words = np.zeros(-(-len(mask) // 64), np.uint64)
    words.view(np.uint8)[: -(-len(mask) // 8)] = np.packbits(mask, bitorder="little")
    return words


def unpack(rows: np.ndarray, row_count: int) -> np.ndarray:
    return np.unpackbits(rows.view(np.uint8), count=row_count, bitorder="little").view(bool)


def packed_outcomes(tests: Sequence[Test], cells: Mapping[int, Cells]) -> list[np.ndarray]:
    """The rows for which each test holds."""
    holds: dict[int, np.ndarray] = {}
    columns = sorted((test.column.index, number) for number, test in enumerate(tests))
    for index, pairs in groupby(columns, key=itemgetter(0)):
        column = cells[index].contiguous()
        holds.update((number, pack(tests[number].outcomes(column))) for _, number in pairs)
    return [holds[number] for number in range(len(tests))]


def row_scores(written: Written, holds: Sequence[np.ndarray], row_count: int) -> list[np.ndarray]:
    """For each output, each row's score above the lowest that a path has."""
    everyone = pack(np.ones(row_count, bool))
    holds, found = written.with_parts(holds, everyone), []
    for output, root in enumerate(written.roots):
        lowest, highest = written.score_range(output)
        kind = np.min_scalar_type(highest - lowest)
        scores = np.zeros(row_count, kind)  # sums may wrap around on the way, and end up right
        wrap = 1 << 8 * kind.itemsize
        exits: dict[int, np.ndarray] = {}  # the rows whose exit has each bit in its number
        for ref, *sides in flow(Graph(written.nodes, root).top_down(), root, holds, everyone):
            edges = zip(sides, written.nodes[ref][1:], written.edge_points(ref), strict=True)
            for rows, child, points in edges:
                if points:
                    scores += unpack(rows, row_count).view(np.uint8) * kind.type(points % wrap)
                for bit in range((~child).bit_length() if child < 0 else 0):
                    if ~child >> bit & 1:
                        exits[bit] = exits[bit] | rows if bit in exits else rows
        for bit, rows in exits.items():
            scores += unpack(rows, row_count).view(np.uint8) * kind.type((1 << bit) % wrap)
        if root >= 0 and lowest:
            scores -= kind.type(lowest % wrap)
        found.append(scores)
    return found


def outcome_sets(tests: Sequence[Test], cells: Mapping[int, Cells]) -> list[int]:
    """The rows for which each test holds."""
    return [int.from_bytes(rows.tobytes(), "little") for rows in packed_outcomes(tests, cells)]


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
