"""The values of a classifier's leaves on the raw rows, under `min_rows` and `monotone`."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from learner.graph import Builder, Graph, fold
from learner.learn.config import Config
from learner.learn.graphs.objective import Classifier
from learner.learn.graphs.thresholds import Rows
from learner.objective.description import leaf_evidence, mean_bits, target_bits
from learner.objective.targets import label_bits, leaf_probabilities
from learner.ordering import NODE_LIMIT, in_order
from learner.table import Test, Training
from learner.table.conditions import without_implied
from learner.table.domain import Domain
from learner.written import Literal, Rule, decision_list

MEAN_DIGITS = 4


class Leaves(NamedTuple):
    """A classifier whose exits are leaves, and what the training rows make of each."""

    classifier: Classifier
    values: np.ndarray  # (leaves, classes) of probabilities, or (leaves, 1) of mean amounts
    row_counts: np.ndarray
    target_bits: float  # the length of the targets, with the means if they are amounts
    is_exact: bool  # whether every row has the class of its leaf


def fit_leaves(rows: Rows, classifier: Classifier, model_bits: float, config: Config) -> Leaves:
    """The weighted means or class shares of the leaves, as an isotonic regression if need be.

    Leaves that `monotone` has pooled become one. Raises `robdd.NodeLimitError` if the order of
    the leaves is out of reach.
    """
    training, places = rows.training, rows.leaves(classifier)
    count = len(classifier.labels)
    if training.amounts is None:
        weights = _sums(places * training.class_count + training.labels, training.row_weights)
        weights = np.append(weights, np.zeros(count * training.class_count - len(weights)))
        weights = weights.reshape(count, -1)
        counts = leaf_evidence(training, places, count)
        values = leaf_probabilities(counts, weights, classifier.labels, model_bits)
        masses = weights.sum(1)
    else:
        values, masses = _means(training, places, count)
    if config.monotone:
        pairs = _leaf_pairs(classifier.leaf_graph, rows.tests, config.monotone)
        values, pools = _pooled(values, masses, pairs, _tails(values.shape[1], config.event))
        if classifier.form == "graph" and (pools != np.arange(count)).any():
            classifier, kept = _with_joined_leaves(classifier, pools)
            values, places = values[kept], rows.leaves(classifier)
    else:
        pools = np.arange(count)
    row_counts = np.bincount(places, minlength=len(values))
    if training.amounts is not None:
        values = _rounded(values)
        bits = mean_bits(training, len(values)) + target_bits(training, values[places])
        return Leaves(classifier, values, row_counts, bits, False)
    counts = leaf_evidence(training, places if classifier.form == "graph" else pools[places], count)
    is_exact = bool(((counts > 0).sum(1) <= 1).all())
    bits = label_bits(counts, counts.argmax(1).tolist())
    return Leaves(classifier, values, row_counts, bits, is_exact)


def _sums(places: np.ndarray, values: np.ndarray | None, count: int = 0) -> np.ndarray:
    """Sums by place, without the last digits, which the order of the rows would change."""
    mantissas, exponents = np.frexp(np.bincount(places, values, count))
    return np.ldexp(np.rint(np.ldexp(mantissas, 36)), exponents - 36)


def _means(training: Training, places: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each leaf's amount for a unit of exposure, and its weighted exposure."""
    assert training.amounts is not None
    weights = np.ones(training.row_count) if training.row_weights is None else training.row_weights
    weights = weights / weights.max() / training.row_count  # so that no sum overflows
    exposure = weights if training.exposure is None else weights * training.exposure
    sums, masses = _sums(places, weights * training.amounts, count), _sums(places, exposure, count)
    means = np.full(count, sums.sum() / masses.sum())
    return np.divide(sums, masses, out=means, where=masses > 0)[:, None], masses


def _rounded(means: np.ndarray) -> np.ndarray:
    """To the same decimal place, which is fine beside their spread and beside their size."""
    sizes = abs(means[means != 0])
    if not len(sizes):
        return means
    size = sizes.mean() if means.min() < 0 < means.max() else sizes.min()
    digits = MEAN_DIGITS - 1 - int(np.floor(np.log10(min(size, np.ptp(means) or size))))
    return np.array([[round(mean, digits)] for mean in means[:, 0].tolist()])


def with_shared_leaves(rows: Rows, classifier: Classifier, least_rows: int) -> Classifier:
    """A graph in which the small leaves of each class are one, with the next if that is small."""
    labels = np.array(classifier.labels)
    counts = np.bincount(rows.leaves(classifier), minlength=len(labels))
    pools = np.arange(len(labels))
    for label in np.unique(labels[counts < least_rows]):
        own = np.flatnonzero(labels == label)
        own = own[np.argsort(counts[own], kind="stable")]
        small = np.count_nonzero(counts[own] < least_rows)
        pools[own[: small + (counts[own[:small]].sum() < least_rows)]] = own[0]
    return _with_joined_leaves(classifier, pools)[0] if counts.min() < least_rows else classifier


def _with_joined_leaves(classifier: Classifier, pools: np.ndarray) -> tuple[Classifier, list[int]]:
    """The reduced graph with one leaf for each pool, and for each new leaf an old one."""
    _, firsts, inverse = np.unique(pools, return_index=True, return_inverse=True)
    build = Builder()
    root = fold(classifier.written.graph, lambda leaf: ~int(firsts[inverse[leaf]]), build.node)
    numbered = classifier.with_graph(build.graph(root))._replace(labels=tuple(range(len(pools))))
    joined = numbered.with_leaves(is_shared=True)
    kept = list(joined.labels)
    return joined._replace(labels=tuple(classifier.labels[leaf] for leaf in kept)), kept


def _tails(class_count: int, event: int | None) -> np.ndarray:
    """(classes, k): what `monotone` is about: an amount, an event, or being past each grade."""
    if event is not None or class_count == 1:
        return np.eye(class_count)[:, [event or 0]]
    return np.tril(np.ones((class_count, class_count)))[:, 1:]


def class_worths(class_count: int, event: int | None) -> np.ndarray:
    """For each class, a number whose mean rises where `monotone` says that it should."""
    return _tails(class_count, event).sum(1)


def _pooled(
    values: np.ndarray, masses: np.ndarray, pairs: np.ndarray, tails: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Pool the pair that falls most, until none does. Also gives each leaf's pool."""
    values, pools = values.copy(), np.arange(len(values))
    masses = masses + 1e-9 * masses.max()
    while len(pairs):
        heights = values @ tails
        falls = (heights[pairs[:, 0]] - heights[pairs[:, 1]]).max(1)
        falls[pools[pairs[:, 0]] == pools[pairs[:, 1]]] = 0
        if falls.max() <= 0:
            break
        pool = np.isin(pools, pools[pairs[falls.argmax()]])
        pools[pool], values[pool] = pools[pool].min(), np.average(values[pool], 0, masses[pool])
    return values, pools


def _leaf_pairs(graph: Graph, tests: Sequence[Test], monotone: Mapping[int, int]) -> np.ndarray:
    """Leaves of which the second may not be lower: a row can move between them along a column."""
    levels = graph.levels()
    if levels is None:
        graph = in_order(graph, 10 * NODE_LIMIT)
        levels = {test: test for test, _, _ in graph.nodes}
    graph = without_implied(graph, tests, 2 * len(graph.nodes))
    pairs: set[tuple[int, int]] = set()
    for index, direction in monotone.items():
        own = [number for number in levels if tests[number].column.index == index]
        if own:
            column = tests[own[0]].column
            domain = Domain(column, [tests[number] for number in own], column.special)
            cells = [
                number
                for number, cell in domain.cells.items()
                if number != domain.blank
                and not (cell.first == cell.last and cell.first in column.special)
            ]
            outcomes = [{t: domain.passing[tests[t]] >> cell & 1 for t in own} for cell in cells]
            for lower, higher in pairwise(outcomes[::direction]):
                if lower != higher:
                    pairs.update(_reached_together(graph, levels, lower, higher))
    return np.array(sorted(pairs), np.intp).reshape(-1, 2)


def _reached_together(
    graph: Graph, levels: Mapping[int, int], first: Mapping[int, int], second: Mapping[int, int]
) -> Iterator[tuple[int, int]]:
    """The leaves of two rows that have these outcomes, and agree on every other test."""
    nodes, waiting = graph.nodes, [(graph.root, graph.root)]
    seen = set(waiting)
    for a, b in waiting:
        if a < 0 and b < 0:
            yield ~a, ~b
            continue
        top = min((nodes[ref][0] for ref in (a, b) if ref >= 0), key=levels.__getitem__)
        for side_a, side_b in [(first[top], second[top])] if top in first else [(0, 0), (1, 1)]:
            pair = (
                nodes[a][1 + side_a] if a >= 0 and nodes[a][0] == top else a,
                nodes[b][1 + side_b] if b >= 0 and nodes[b][0] == top else b,
            )
            if pair not in seen:
                seen.add(pair)
                waiting.append(pair)


def as_rules(tree: Classifier, tests: Sequence[Test], max_nodes: float) -> Classifier:
    """A tree as a decision list with a rule for each leaf but the last, cut off at `max_nodes`.

    A rule leaves out the tests that would have led to an earlier one, and those that a later test
    of its own implies.
    """

    def prefixed(literal: Literal, literals: Sequence[Literal]) -> Sequence[Literal]:
        column = tests[literal[0]].column
        own = [other for other in literals if tests[other[0]].column.index == column.index]
        if own:
            domain = Domain(column, [tests[test] for test, _ in (literal, *own)])
            cells = domain.everything
            for test, outcome in [*own, (literal[0], not literal[1])]:
                cells &= domain.passing[tests[test]] ^ (0 if outcome else domain.everything)
            if not cells:
                return literals
        return [literal, *literals]

    def both(test: int, low: list[Rule], high: list[Rule]) -> list[Rule]:
        first, later = (high, low) if len(high) <= len(low) else (low, high)
        return [(prefixed((test, first is high), literals), end) for literals, end in first] + later

    rules: list[Rule] = fold(tree.written.graph, lambda leaf: [([], ~leaf)], both)
    while sum(len(literals) for literals, _ in rules[:-1]) > max_nodes:
        del rules[-2]
    listed = tree.with_graph(decision_list(rules[:-1], rules[-1][1]))
    return listed._replace(form="rules").with_leaves(is_shared=True)
