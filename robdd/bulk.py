"""Whole diagrams in and out of a store, with no handle per node.

A *node list* holds (variable, low, high) triples, children first. A *ref* is an index into that
list or, if negative, the terminal with value `~ref`.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from robdd.operators import branch
from robdd.store import PAIR, Store

Node = tuple[str, int, int]


def to_nodes(s: Store, roots: Sequence[int]) -> tuple[list[Node], list[int]]:
    """The node list under `roots`, bottom level first, and a ref for each root."""
    order = s.top_down(roots)[::-1]
    refs = {u: ~value for u, value in s.values.items()}
    refs.update(zip(order, range(len(order)), strict=True))
    names, level, low, high = s.names, s.level, s.low, s.high
    nodes = [(names[level[u]], refs[low[u]], refs[high[u]]) for u in order]
    return nodes, [refs[u] for u in roots]


def from_nodes(s: Store, nodes: Sequence[Node], roots: Iterable[int]) -> list[int]:
    """Build a node list, which need be neither ordered nor reduced; return the roots' nodes."""
    s.interrupt_at += len(nodes)  # growth up to the input's size is no sign of a bad order
    built: list[int] = []
    terminal, level_of = s.terminal, s.level_of
    try:
        for name, low, high in nodes:
            u = built[low] if low >= 0 else terminal(~int(low))
            v = built[high] if high >= 0 else terminal(~int(high))
            built.append(branch(s, level_of(name), u, v))
        return [built[ref] if ref >= 0 else terminal(~int(ref)) for ref in roots]
    except IndexError:
        raise ValueError(
            f"a reference after the first {len(built)} nodes points past them; "
            "list children before their parents"
        ) from None


def from_rows(s: Store, names: Sequence[str], rows: Any, values: Any, default: int) -> int:
    """The diagram that maps each row to its value, and every other point to `default`.

    Sorted rows are the leaves of a trie, which is reduced one level at a time from the bottom.
    """
    import numpy as np

    levels = [s.level_of(name) for name in names]
    if len(set(levels)) < len(levels):
        raise ValueError("a variable is named twice; give one name for each column")
    bits = _bit_matrix(rows, len(levels))[:, np.argsort(levels)]
    nodes, other = _terminals(s, values, len(bits)), s.terminal(default)
    s.interrupt_at += bits.size  # as in `from_nodes`
    if len(bits) == 0:
        return other
    # A constant last column gives equal rows a place to "differ", and rows of no columns a key.
    packed = np.packbits(np.column_stack([bits, np.ones(len(bits), bool)]), axis=1)
    order = np.lexsort(packed.T[::-1])
    bits, nodes = bits[order], nodes[order]
    differs = np.column_stack([bits[1:] != bits[:-1], np.ones(len(bits) - 1, bool)])
    fork = np.append(-1, differs.argmax(axis=1))  # where each row leaves the one before it
    for i in np.flatnonzero((fork[1:] == len(levels)) & (nodes[1:] != nodes[:-1]))[:1]:
        raise ValueError(f"rows {order[i]} and {order[i + 1]} are equal but their values differ")
    heads = np.flatnonzero(fork < len(levels))  # the first row under each trie node
    nodes = nodes[heads]
    for column, level in reversed(list(enumerate(sorted(levels)))):
        bit, second = bits[heads, column], fork[heads] == column
        low, high = np.where(bit, other, nodes), np.where(bit, nodes, other)
        high[:-1][second[1:]] = nodes[second]
        heads = heads[~second]
        pairs, inverse = np.unique((low * PAIR + high)[~second], return_inverse=True)
        made = [s.node(level, key // PAIR, key % PAIR) for key in pairs.tolist()]
        nodes = np.array(made, np.int64)[inverse]  # a key needs 64 bits
    return int(nodes[0])


def _bit_matrix(rows: Any, width: int) -> Any:
    import numpy as np

    matrix = np.asarray(rows)
    if matrix.shape == (0,):
        matrix = matrix.reshape(0, width)
    if matrix.ndim != 2 or matrix.shape[1] != width:
        raise ValueError(f"expected rows of {width} values, one a variable; got {matrix.shape}")
    if matrix.dtype != bool:
        for row, column in np.argwhere((matrix != 0) & (matrix != 1))[:1]:
            raise ValueError(f"row {row}, column {column} is {matrix[row, column]!r}, not 0 or 1")
    return matrix.astype(bool, copy=False)


def _terminals(s: Store, values: Any, row_count: int) -> Any:
    import numpy as np

    if values is None:
        return np.ones(row_count, np.int64)
    values = np.asarray(values)
    if values.shape != (row_count,):
        raise ValueError(f"expected a value for each of {row_count} rows; got {values.shape}")
    if row_count and (values.dtype.kind not in "biu" or values.min() < 0):
        raise ValueError("values must be integers from 0 up; number the classes first")
    distinct, inverse = np.unique(values, return_inverse=True)
    return np.array([s.terminal(int(value)) for value in distinct], np.int64)[inverse]
