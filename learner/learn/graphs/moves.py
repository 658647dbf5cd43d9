"""The moves of the search, and the scoring pass from which they estimate their gains.

A pass prices what each site would pay for leading to another target. A site is one edge, or all the
edges into one or two nodes. Targets are numbered terminals first, and then nodes from the lowest
up. A price is a change in cost to first order, so the search checks an edit before it keeps it.
"""

import math
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from learner.budget import STEP_WORK, Budget, OutOfTime
from learner.graph import Node
from learner.learn.graphs.draft import ENTRY, Draft, Edit, Redirect
from learner.sample.packed import as_bits, as_words
from learner.settings import settings

NEVER = 1e30  # the price of breaking the order
MAX_PRICES = 1 << 20  # prices held at once


class Sites(NamedTuple):
    """Row sets that could be led elsewhere, one entry each."""

    rows: np.ndarray  # (sites, words)
    errors: np.ndarray  # (sites, targets): the errors that each target would make on the rows
    keeps: np.ndarray  # (sites, targets): the price of the nodes that only this target would keep
    early: np.ndarray  # (sites, levels + 1): the tests that cannot come below the site
    price: np.ndarray  # (sites,): the price of things as they are
    current: np.ndarray  # (sites,): the target now

    def take(self, chosen: np.ndarray) -> "Sites":
        return Sites(*(field[chosen] for field in self))


class Scores:
    """The popcounts and prices that all moves share."""

    def __init__(self, draft: Draft, budget: Budget, settled: set[int]) -> None:
        self.draft, self.budget = draft, budget
        self.settled = settled  # sites that earlier passes of this search scored in vain
        self.sample = sample = draft.sample
        self.first_node = classes = sample.class_count
        self.refs = [*range(-1, -classes - 1, -1), *draft.nodes]
        number = {ref: i for i, ref in enumerate(self.refs)}
        nodes = list(draft.nodes.values())
        self.tests = list(dict.fromkeys([test for test, _, _ in nodes]))  # lowest level first
        place = {test: i for i, test in enumerate(self.tests)}
        self.places = np.array([len(place)] * classes + [place[test] for test, _, _ in nodes])
        # Edge 2i + side leaves node i, and the last edge is the entry.
        self.heads = [number[child] for node in nodes for child in node[1:]] + [number[draft.root]]
        self.edges_into: list[list[int]] = [[] for _ in self.refs]
        for edge, head in enumerate(self.heads):
            self.edges_into[head].append(edge)
        self.miss = as_words([draft.miss[ref] for ref in self.refs], sample.word_count)
        self._set_prices(len(nodes))
        budget.spend(2e5 + 2 * draft.work)

    def _set_prices(self, size: int) -> None:
        objective = self.draft.objective
        self.error_price = objective.error_price(self.draft.errors)
        shape = 2 + math.log2(self.sample.class_count)
        self.test_prices = objective.weight * (shape + self.sample.test_bits)
        repeat = objective.weight * (shape + 1 + math.log2(len(self.tests) + 1))
        uses = np.bincount(self.places, minlength=len(self.tests) + 1)[:-1]
        named = self.test_prices[self.tests]
        self.test_prices[self.tests] = np.minimum(named, repeat)
        own = np.where(uses > 1, self.test_prices[self.tests], named)
        self.node_prices = np.append(own, 0)[self.places]
        self.join_price = objective.weight * max(
            0.1, math.log2((size + 1) / self.sample.class_count) + 1
        )
        joins = np.array(self.heads[:-1], int).reshape(-1, 2) >= self.first_node
        shared = np.array([len(edges) > 1 for edges in self.edges_into])
        joins &= shared[self.heads[:-1]].reshape(-1, 2)
        self.node_prices[self.first_node :] += self.join_price * joins.sum(1)

    def _cross(self, sets: np.ndarray, others: np.ndarray) -> np.ndarray:
        """`Sample.cross`, paid for, in steps between which the deadline is kept."""
        set_work = len(others) * (self.sample.word_count + 10)
        self.budget.spend(1e5 + len(sets) * set_work)
        step, parts = max(1, int(STEP_WORK / set_work)), []
        for i in range(0, len(sets), step):
            if self.budget.late:
                raise OutOfTime
            parts.append(self.sample.cross(sets[i : i + step], others))
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    @cached_property
    def precedes(self) -> np.ndarray:
        """[i, j]: whether the test at place j must come before, or is, the one at place i."""
        places, first = self.places.tolist(), self.first_node
        masks = [1 << place for place in range(len(self.tests))] + [0]
        for edge in range(len(self.heads) - 2, -1, -1):
            if self.heads[edge] >= first:
                masks[places[self.heads[edge]]] |= masks[places[first + edge // 2]]
        return _as_matrix(masks)

    @cached_property
    def keeps(self) -> tuple[np.ndarray, np.ndarray]:
        """The price of the nodes that go with each target, and the part that another would keep."""
        masks = [0] * len(self.refs)
        for target in range(len(self.refs) - 1, self.first_node - 1, -1):
            common = -1
            for edge in self.edges_into[target]:
                parent = self.first_node + edge // 2
                common &= masks[parent] if parent < len(masks) else 0
            masks[target] = common | 1 << target
        dominates = _as_matrix(masks).T
        freed = (dominates * self.node_prices).sum(1)
        joining = np.where(np.arange(len(freed)) < self.first_node, 0, self.join_price)
        return freed, np.where(dominates, freed, joining)

    @cached_property
    def edges(self) -> Sites:
        """Each edge by itself, priced as if the node that it leads to stayed."""
        sample, draft = self.sample, self.draft
        sides = [side for ref in draft.nodes for side in draft.sides[ref]]
        rows = as_words([*sides, as_bits(sample.rows)], sample.word_count)
        counted = self._cross(np.vstack([rows[1::2], rows[-1:]]), self.miss)
        errors = np.empty((len(rows), len(self.refs)), counted.dtype)
        errors[1::2], errors[-1] = counted[:-1], counted[-1]
        for node in range(len(draft) - 1, -1, -1):  # what enters a node and does not leave high
            first, *others = self.edges_into[self.first_node + node]
            entering = sum([errors[edge] for edge in others], errors[first])
            errors[2 * node] = entering - errors[2 * node + 1]
        tails = np.append(self.places[self.first_node :].repeat(2), len(self.tests))
        heads = np.array(self.heads)
        keeps = np.full(errors.shape, self.join_price)
        keeps[:, : self.first_node] = 0
        each = np.arange(len(heads))
        price = self.error_price * errors[each, heads] + keeps[each, heads]
        return Sites(rows, errors, keeps, self.precedes[tails], price, heads)

    @cached_property
    def nodes(self) -> Sites:
        """All the edges into each node, priced with the nodes that would go with it."""
        edges, (freed, keeps) = self.edges, self.keeps
        groups = self.edges_into[self.first_node :]
        members = [edge for group in groups for edge in group]
        starts = np.cumsum([0] + [len(group) for group in groups])[:-1]
        errors = np.add.reduceat(edges.errors[members], starts)
        current = np.arange(self.first_node, len(self.refs))
        return Sites(
            np.bitwise_or.reduceat(edges.rows[members], starts),
            errors,
            keeps[current],
            np.logical_or.reduceat(edges.early[members], starts),
            self.error_price * errors[current - self.first_node, current] + freed[current],
            current,
        )

    def pairs(self, first: np.ndarray, second: np.ndarray) -> Sites:
        """All the edges into either of two nodes, where the second does not lie below the first."""
        a, b = self.nodes.take(first), self.nodes.take(second)
        rows = a.rows | b.rows
        errors = self._cross(rows, self.miss)
        freed = self.keeps[0]
        price = b.price + self.error_price * self.sample.counts(
            (rows ^ b.rows) & self.miss[a.current]
        )
        price += np.where(
            self.keeps[1][b.current, a.current] == freed[a.current], 0, freed[a.current]
        )
        keeps = np.maximum(a.keeps, b.keeps)
        for gone in a.current, b.current:
            keeps[np.arange(len(rows)), gone] = NEVER
        return Sites(rows, errors, keeps, a.early | b.early, price, a.current)

    def target_prices(self, sites: Sites) -> np.ndarray:
        """(sites, targets): the price of leading each site to each target."""
        prices = self.error_price * sites.errors + sites.keeps
        prices[sites.early[:, self.places]] = NEVER
        return prices

    def best_nodes(self, sites: Sites, wanted: np.ndarray) -> tuple[np.ndarray, list[Node]]:
        """The best new node for each site, with children among its `wanted` targets, and its gain.

        For a test v, the best low child for `w & ~V` and the best high child for `w & V` do not
        depend on each other, so one popcount per test and target scores every possible node.
        """
        gains, nodes = np.empty(len(wanted)), []
        step = max(1, MAX_PRICES // (int(wanted.sum(1).max(initial=1)) * self.sample.test_count))
        for i in range(0, len(wanted), step):
            part = np.arange(i, min(i + step, len(wanted)))
            gains[part], found = self._best_nodes(sites.take(part), wanted[part])
            nodes += found
        return gains, nodes

    def _best_nodes(self, sites: Sites, wanted: np.ndarray) -> tuple[np.ndarray, list[Node]]:
        sample, each = self.sample, np.arange(len(wanted))
        site, target = np.nonzero(wanted)
        high = self._cross(sites.rows[site] & self.miss[target], sample.vectors)
        low = sites.errors[site, target][:, None] - high
        extra = (sites.keeps[site, target] / self.error_price).astype(high.dtype)[:, None]
        clashes = NEVER * self.precedes[:-1, self.places[target]].T.astype(high.dtype)
        starts = np.searchsorted(site, each)
        bounds = list(zip(starts.tolist(), [*starts[1:].tolist(), len(site)], strict=True))
        sides = np.stack([low, high], axis=1)
        sides += extra[:, None]
        sides[:, :, self.tests] += clashes[:, None]
        least = np.array([np.minimum.reduce(sides[a:b]) for a, b in bounds])
        prices = self.error_price * (least[:, 0] + least[:, 1]) + self.test_prices
        prices[:, self.tests] += NEVER * sites.early[:, :-1]
        tests = prices.argmin(1)
        chosen = sides[np.arange(len(site)), :, tests[site]]
        refs = [self.refs[t] for t in target.tolist()]
        nodes = []
        for test, (a, b) in zip(tests.tolist(), bounds, strict=True):
            i, j = chosen[a:b].argmin(0).tolist()
            nodes.append((test, refs[a + i], refs[a + j]))
        return sites.price - prices[each, tests], nodes

    def redirect(self, edge: int, new: int | Node) -> Redirect:
        last = edge == len(self.heads) - 1
        parent = ENTRY if last else self.refs[self.first_node + edge // 2]
        return Redirect(parent, edge % 2, self.refs[self.heads[edge]], new)

    def replace(self, target: int, new: int | Node) -> Edit:
        """The edit that leads every edge into a node somewhere else."""
        return tuple(self.redirect(edge, new) for edge in self.edges_into[target])


def _as_matrix(masks: list[int]) -> np.ndarray:
    """A square Boolean matrix whose rows are the bits of whole numbers."""
    size = len(masks)
    packed = b"".join([mask.to_bytes((size + 7) // 8, "little") for mask in masks])
    rows = np.frombuffer(packed, np.uint8).reshape(size, -1)
    return np.unpackbits(rows, axis=1, count=size, bitorder="little").view(bool)


Proposal = tuple[float, Edit]
Move = Callable[[Scores], Iterable[Proposal]]

PAIR_BATCH = 256


def remove_node(scores: Scores) -> Iterator[Proposal]:
    """RemoveNode (smog, Table 1): lead each edge into a node to the target that suits it best."""
    edges, (freed, keeps), first = scores.edges, scores.keeps, scores.first_node
    each = np.arange(len(edges.current))
    prices = scores.target_prices(edges._replace(keeps=keeps[edges.current]))
    prices[each, edges.current] = NEVER
    best = prices.argmin(1)
    changes = prices[each, best] - edges.price
    gains = freed - scores.join_price - np.bincount(edges.current, changes, len(freed))
    targets = [scores.refs[target] for target in best.tolist()]
    for node, gain in reversed(list(enumerate(gains.tolist()[first:], first))):
        yield gain, tuple(scores.redirect(e, targets[e]) for e in scores.edges_into[node])


def remove_one_node(scores: Scores) -> Iterator[Proposal]:
    """RemoveNode as printed: each edge goes to the target with the fewest errors, at any price.

    Of equal targets it takes the one most like the node on all rows, which keeps what the start
    had learned about rows that are not in the sample. Gains count one node's bits (section 4.4).
    """
    edges, draft, first = scores.edges, scores.draft, scores.first_node
    each = np.arange(len(edges.current))
    both = scores.sample.cross(scores.miss, scores.miss)
    unlike = (both.diagonal()[:, None] + both.diagonal() - 2 * both) / (scores.sample.total + 1)
    errors = edges.errors + scores.sample.unit * unlike[edges.current].astype(float)
    errors[edges.early[:, scores.places]] = errors[each, edges.current] = np.inf
    best = errors.argmin(1)
    added = edges.errors[each, best] - edges.errors[each, edges.current]
    damage = np.bincount(edges.current, added, len(scores.refs))[first:]
    # Nodes that are missed least for their price come first, or the graph would go top down.
    for node in np.argsort(
        damage / np.maximum(scores.keeps[0][first:], 1e-9), kind="stable"
    ).tolist():
        loss = draft.objective.error_bits(max(0, draft.errors + damage[node])) - draft.error_bits
        into = scores.edges_into[first + node]
        yield draft.node_cost - loss, tuple(scores.redirect(e, scores.refs[best[e]]) for e in into)


def redirect_edge(scores: Scores) -> Iterator[Proposal]:
    """Point one edge at a better target."""
    prices = scores.target_prices(scores.edges)
    gains = scores.edges.price - prices.min(1)
    for edge in np.flatnonzero((gains > 1e-3) & _leaves_its_node(scores)).tolist():
        yield gains[edge], (scores.redirect(edge, scores.refs[prices[edge].argmin()]),)


def new_node(scores: Scores) -> Iterator[Proposal]:
    """Refit a node, or insert one above a node or on an edge."""
    edges, nodes = scores.edges, scores.nodes
    at_stake = edges.price > scores.test_prices.min() + scores.join_price
    singles = np.flatnonzero(_leaves_its_node(scores) & at_stake)
    sites = Sites(*map(np.concatenate, zip(nodes, edges.take(singles), strict=True)))
    groups = scores.edges_into[scores.first_node :] + [[edge] for edge in singles.tolist()]
    # A site whose rows and errors have not changed since it was scored in vain is skipped.
    keys = [
        zlib.crc32(key) for key in np.hstack([sites.rows, sites.rows & scores.miss[sites.current]])
    ]
    fresh = np.flatnonzero([key not in scores.settled for key in keys])
    # If the budget cannot pay for all sites, it goes to those with most at stake.
    site_work = settings.shortlist * scores.sample.vectors.size
    affordable = int(min(len(fresh), 16 + max(0, scores.budget.work / site_work)))
    fresh = np.sort(fresh[np.argsort(-sites.price[fresh], kind="stable")[:affordable]])
    sites = sites.take(fresh)
    gains, found = scores.best_nodes(sites, _shortlist(scores, sites))
    for site, gain, node in zip(fresh.tolist(), gains.tolist(), found, strict=True):
        head = scores.refs[scores.heads[groups[site][0]]]
        if gain > 0 and node != scores.draft.nodes.get(head):
            yield gain, tuple(scores.redirect(edge, node) for edge in groups[site])
        else:
            scores.settled.add(keys[site])


def replace_pair(scores: Scores) -> Iterator[Proposal]:
    """ReplacePair (smog, Table 2): one new node for two."""
    first, pairs = scores.first_node, np.array(np.tril_indices(len(scores.draft), -1))
    for i in range(0, pairs.shape[1], PAIR_BATCH):
        upper, lower = pairs[:, i : i + PAIR_BATCH]
        sites = scores.pairs(lower, upper)
        gains, found = scores.best_nodes(sites, scores.target_prices(sites) < NEVER)
        for k in np.flatnonzero(gains > 0).tolist():
            a, b = first + int(lower[k]), first + int(upper[k])
            yield gains[k], scores.replace(a, found[k]) + scores.replace(b, found[k])
        if scores.budget.spent:
            break


def _leaves_its_node(scores: Scores) -> np.ndarray:
    """For each edge, whether its target would still be in the graph without it."""
    stays = [i < scores.first_node or len(edges) > 1 for i, edges in enumerate(scores.edges_into)]
    return np.array(stays)[scores.heads]


def _shortlist(scores: Scores, sites: Sites) -> np.ndarray:
    """(sites, targets): the targets worth trying as the children of a new node."""
    prices, first = scores.target_prices(sites), scores.first_node
    each = np.arange(len(prices))[:, None]
    wanted = np.zeros(prices.shape, bool)
    wanted[each, np.argsort(prices, axis=1, kind="stable")[:, : settings.shortlist]] = True
    wanted[each, np.argsort(prices[:, :first], axis=1, kind="stable")[:, :2]] = True
    children = np.array(scores.heads[:-1], int).reshape(-1, 2)
    family = np.vstack([np.arange(first)[:, None].repeat(2, 1), children])
    wanted[each, family[sites.current]] = True
    wanted[each, sites.current[:, None]] = True
    return wanted & (prices < NEVER)
