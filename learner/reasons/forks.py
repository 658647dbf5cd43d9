"""Exact Shapley values of a diagram, in time polynomial in its size.

Take a pair of a row x and a background row z, and let each column come from x with chance t and
from z otherwise. A column's Shapley value is the integral over t of the expected gain from taking
it from x (Owen, "Multilinear Extensions of Games", 1972). That gain is a polynomial in t, which
Gauss-Legendre quadrature integrates exactly.

Only forks count: the nodes that a pair can reach and at which its two rows part. The gain is a sum
over the column's forks of the chance of getting there, times the difference between the expected
values on the two sides. On a card a fork is a node together with the total so far, since what a
point adds depends on that. An edge leads from a pair's start, or from one side of a fork, to the
next fork or to a score.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from learner.reasons.diagrams import Diagram

BATCH_NUMBERS = 1 << 20  # values to hold at a time
MIN_PAIRS = 32  # in a batch; later ones are sized by the forks found so far
MAX_SLOTS = 1 << 23  # nodes of one layer, times pairs


class Forks(NamedTuple):
    """The forks of one layer. Their edges are numbered from `first_edge`: all x's, then all z's."""

    place: int
    start: int
    first_edge: int
    pairs: np.ndarray
    parents: np.ndarray  # one edge into each fork
    others: np.ndarray  # the further edges into these forks


def diagram_shares(
    diagram: Diagram,
    values: np.ndarray,
    growth: float | None,
    rows: np.ndarray,
    others: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """The weighted mean over `others` of the Shapley values (rows, places, outputs).

    `values` are by score. If each point multiplies the value by `growth`, no total need be kept.
    """
    ends = diagram.ends[:, 0].astype(np.intp)
    has_totals = diagram.has_points and growth is None
    if growth is not None:
        values = values[:1] * growth ** ends[:, None]
    graph = diagram._replace(
        layers=[
            layer
            if layer.points is None
            else layer._replace(points=layer.points[..., 0].astype(np.intp))
            for layer in diagram.layers
        ]
    )
    shares = np.zeros((rows.shape[1], len(rows), values.shape[1]))
    width = max(layer.stop - layer.start for layer in graph.layers)
    most, slots = max(1, MAX_SLOTS // width), np.empty(MAX_SLOTS, np.int32)
    span = len(values) if has_totals else 1
    done, total, size = 0, rows.shape[1] * len(weights), min(most, MIN_PAIRS)
    while done < total:
        row, other = np.divmod(np.arange(done, min(done + size, total)), len(weights))
        layers, reached, totals = _find_forks(
            graph, rows[:, row], others[:, other], len(values), span, slots
        )
        targets = np.where(reached < 0, ~reached, ends[0] + totals if has_totals else reached)
        factors = None if growth is None else growth**totals
        gains, point_count = _gains(layers, targets, values, weights[other], factors)
        offsets, batch = row - row[0], shares[row[0] : row[-1] + 1]
        for forks, gain in zip(layers, gains, strict=True):
            for output, of_output in enumerate(gain):
                batch[:, forks.place, output] += np.bincount(
                    offsets[forks.pairs], of_output, len(batch)
                )
        done += size
        held = len(targets) * point_count + len(rows) * size
        size = min(most, 8 * size, max(MIN_PAIRS, size * BATCH_NUMBERS // held))
    return shares


def _find_forks(
    graph: Diagram,
    xs: np.ndarray,
    zs: np.ndarray,
    fork_count: int,
    span: int,
    slots: np.ndarray,
) -> tuple[list[Forks], np.ndarray, np.ndarray]:
    """The forks of each layer, and each edge's end and points. Fork k is the end ~k.

    Forks are numbered from `fork_count`. Given a `span` above 1, which the totals at no node
    spread beyond, totals run on through the forks.
    """
    pair_count = edge_count = xs.shape[1]
    nodes, pairs = np.full(pair_count, graph.root), np.arange(pair_count)
    layers, totals = [], np.zeros_like(pairs)
    for place, start, stop, children, points in graph.layers:
        edges = np.flatnonzero(nodes[:edge_count] >= start)
        pair, node = pairs.take(edges), nodes.take(edges) - start
        x, z = (states[place].take(pair) * (stop - start) + node for states in (xs, zs))
        by_x, by_z = children.take(x), children.take(z)
        nodes[edges], is_parting = by_x, by_x != by_z
        if points is not None:
            total, of_x, of_z = totals.take(edges), points.take(x), points.take(z)
            is_parting |= of_x != of_z
            totals[edges] = np.where(is_parting, total, total + of_x)
            node = node * span + total % span if span > 1 else node
        parting = np.flatnonzero(is_parting)
        if not len(parting):
            continue
        keys = node.take(parting) * pair_count + pair.take(parting)
        if (stop - start) * span * pair_count > len(slots):
            keys = np.unique(keys, return_inverse=True)[1]
            slots = slots if len(keys) <= len(slots) else np.empty(len(keys), np.int32)
        # Of the edges that bring one pair to one node, the last to write its slot makes the fork.
        slots[keys] = parting
        is_maker = slots.take(keys) == parting
        makers, joiners = parting[is_maker], edges.take(parting[~is_maker])
        slots[keys[is_maker]] = np.arange(fork_count, fork_count + len(makers))
        nodes[edges.take(parting)] = ~slots.take(keys)
        pair = pair.take(makers)
        layers.append(Forks(place, fork_count, edge_count, pair, edges.take(makers), joiners))
        new = slice(edge_count, edge_count + 2 * len(makers))
        if new.stop > len(nodes):
            nodes, pairs, totals = (
                _grown(a, edge_count, 3 * new.stop) for a in (nodes, pairs, totals)
            )
        nodes[new] = np.concatenate([by_x.take(makers), by_z.take(makers)])
        pairs[new] = np.concatenate([pair, pair])
        if points is not None:
            kept = total.take(makers) if span > 1 else 0
            totals[new] = np.concatenate([of_x.take(makers) + kept, of_z.take(makers) + kept])
        edge_count, fork_count = new.stop, fork_count + len(makers)
    return layers, nodes[:edge_count], totals[:edge_count]


def _grown(array: np.ndarray, used: int, size: int) -> np.ndarray:
    larger = np.empty(size, array.dtype)
    larger[:used] = array[:used]
    return larger


def _gains(
    layers: list[Forks],
    targets: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
    factors: np.ndarray | None,
) -> tuple[list[np.ndarray], int]:
    """What each fork adds to its column, (outputs, forks) a layer; and the number of points.

    An edge multiplies the value at its end by its factor.
    """
    if not layers:
        return [], 1
    size = layers[-1].start + len(layers[-1].pairs)
    edges = [slice(f.first_edge, f.first_edge + 2 * len(f.pairs)) for f in layers]
    sides = [targets[own].reshape(2, -1) for own in edges]
    depth = np.zeros(size, np.int32)
    for forks, ends in zip(reversed(layers), reversed(sides), strict=True):
        depth[forks.start :][: len(forks.pairs)] = depth.take(ends).max(axis=0) + 1
    chances, point_weights = _quadrature((int(depth.max()) + 1) // 2)
    flows = _flows(layers, targets, chances, point_weights * weights, factors)
    gains = [np.empty((values.shape[1], len(forks.pairs))) for forks in layers]
    expected = np.empty((len(chances), size))
    for output, of_terminals in enumerate(values.T):
        expected[:, : len(values)] = of_terminals
        for at in reversed(range(len(layers))):
            both = expected.take(sides[at].ravel(), axis=1)
            if factors is not None:
                both *= factors[edges[at]]
            gap, by_z = both[:, : sides[at].shape[1]], both[:, sides[at].shape[1] :]
            gap -= by_z
            np.einsum("qf,qf->f", gap, flows[at], out=gains[at][output])
            gap *= chances
            np.add(by_z, gap, out=expected[:, layers[at].start :][:, : gap.shape[1]])
    return gains, len(chances)


def _flows(
    layers: list[Forks],
    targets: np.ndarray,
    chances: np.ndarray,
    starts: np.ndarray,
    factors: np.ndarray | None,
) -> list[np.ndarray]:
    """The weighted chance of reaching each fork, (points, forks) a layer."""
    on_edges = np.empty((len(chances), len(targets)))
    on_edges[:, : starts.shape[1]] = starts
    flows = []
    for forks in layers:
        if factors is not None:
            arriving = np.concatenate([forks.parents, forks.others])
            on_edges[:, arriving] *= factors[arriving]
        flow, count = on_edges.take(forks.parents, axis=1), len(forks.pairs)
        if len(forks.others):
            slots = targets.take(forks.others) - forks.start + count * np.arange(len(flow))[:, None]
            np.add.at(flow.ravel(), slots.ravel(), on_edges.take(forks.others, axis=1).ravel())
        out = on_edges[:, forks.first_edge :]
        np.multiply(flow, chances, out=out[:, :count])
        np.multiply(flow, 1 - chances, out=out[:, count : 2 * count])
        flows.append(flow)
    return flows


@cache
def _quadrature(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Columns of points in [0, 1] and their weights, exact below the degree 2 * count."""
    points, weights = np.polynomial.legendre.leggauss(count)
    return (points[:, None] + 1) / 2, weights[:, None] / 2
