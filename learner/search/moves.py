"""Moves: each turns one scoring pass into edits, with the gain in cost that it expects of them."""

import zlib
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from learner.objective import tuning
from learner.search.draft import Edit
from learner.search.scores import NEVER, Scores, Sites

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
    site_work = tuning.SHORTLIST * scores.sample.vectors.size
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
    wanted[each, np.argsort(prices, axis=1, kind="stable")[:, : tuning.SHORTLIST]] = True
    wanted[each, np.argsort(prices[:, :first], axis=1, kind="stable")[:, :2]] = True
    children = np.array(scores.heads[:-1], int).reshape(-1, 2)
    family = np.vstack([np.arange(first)[:, None].repeat(2, 1), children])
    wanted[each, family[sites.current]] = True
    wanted[each, sites.current[:, None]] = True
    return wanted & (prices < NEVER)
