"""Sending the rows of a table down a graph, many at a time."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from operator import itemgetter

import numpy as np

from learner.graph import Graph, flow
from learner.table.cells import Cells
from learner.table.tests import Ladder, Test
from learner.written import Written


def pack(mask: np.ndarray) -> np.ndarray:
    """A set of rows as 64-bit words. Padding bits are zero."""
    words = np.zeros(-(-len(mask) // 64), np.uint64)
    words.view(np.uint8)[: -(-len(mask) // 8)] = np.packbits(mask, bitorder="little")
    return words


def unpack(rows: np.ndarray, row_count: int) -> np.ndarray:
    return np.unpackbits(rows.view(np.uint8), count=row_count, bitorder="little").view(bool)


def packed_outcomes(tests: Sequence[Test], cells: Mapping[int, Cells]) -> list[np.ndarray]:
    """The rows for which each test holds. A ladder stands for its first rung."""
    holds: dict[int, np.ndarray] = {}
    plain = [test.threshold(1) if isinstance(test, Ladder) else test for test in tests]
    columns = sorted((test.column.index, number) for number, test in enumerate(tests))
    for index, pairs in groupby(columns, key=itemgetter(0)):
        column = cells[index].contiguous()
        holds.update((number, pack(plain[number].outcomes(column))) for _, number in pairs)
    return [holds[number] for number in range(len(tests))]


def row_scores(written: Written, holds: Sequence[np.ndarray], row_count: int) -> list[np.ndarray]:
    """For each output, each row's score. Assumes no ladders, and one column of points."""
    everyone = pack(np.ones(row_count, bool))
    holds = written.with_parts(holds, everyone)
    return [output_scores(written, root, holds, row_count) for root in written.roots]


def output_scores(
    written: Written, root: int, holds: Sequence[np.ndarray], row_count: int
) -> np.ndarray:
    """Each row's score under one root, given the rows of the tests and of the parts."""
    last_exit = ~min(root, *(min(low, high) for _, low, high in written.nodes), -1)
    kind = np.dtype(np.int32) if written.points else np.min_scalar_type(last_exit)
    scores = np.full(row_count, max(~root, 0), kind)
    exits: dict[int, np.ndarray] = {}  # the rows whose exit has each bit in its number
    everyone = pack(np.ones(row_count, bool))
    for ref, *sides in flow(Graph(written.nodes, root).top_down(), root, holds, everyone):
        edges = zip(sides, written.nodes[ref][1:], written.edge_points(ref), strict=True)
        for rows, child, points in edges:
            if points:
                scores += unpack(rows, row_count).view(np.uint8) * kind.type(points)
            for bit in range((~child).bit_length() if child < 0 else 0):
                if ~child >> bit & 1:
                    exits[bit] = exits[bit] | rows if bit in exits else rows
    for bit, rows in exits.items():
        scores += unpack(rows, row_count).view(np.uint8) * kind.type(1 << bit)
    return scores
