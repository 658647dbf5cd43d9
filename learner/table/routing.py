"""Sending the rows of a table down a graph, many at a time."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from operator import itemgetter

import numpy as np

from learner.graph import Graph, flow
from learner.table.cells import Cells
from learner.table.tests import Test
from learner.written import Written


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
