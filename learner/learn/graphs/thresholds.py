"""Moves on the raw rows: thresholds go to their best places, and nodes that do not pay go."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from bitarray import bitarray

from learner.graph import Node, choose, flow, trimmed
from learner.learn.graphs.objective import Classifier
from learner.sample.kernel import entropy_bits
from learner.sample.packed import as_bits
from learner.table import Test, Threshold, Training
from learner.table.cells import Cells
from learner.table.decimals import short_cut
from learner.table.routing import pack, packed_outcomes, row_scores
from learner.table.scalars import Number
from learner.written import Written, decision_list, rules_of


class Rows:
    """Sets of raw training rows: those for which each of some tests holds, and those of a class."""

    def __init__(self, training: Training, tests: Sequence[Test]) -> None:
        self.training, self.tests = training, list(tests)
        self.holds = list(map(as_bits, packed_outcomes(tests, training.cells)))
        self.everyone = self.of(np.ones(training.row_count, bool))
        self.others = cache(lambda label: self.of(training.labels != label))
        self._numbers: dict[Test, int] = {}

    @staticmethod
    def of(mask: np.ndarray) -> bitarray:
        return as_bits(pack(mask))

    @staticmethod
    def members(rows: bitarray) -> np.ndarray:
        return np.flatnonzero(np.frombuffer(rows.unpack(), bool))

    def number(self, test: Test) -> int:
        """The number of a test, which is added if it is new. No threshold may move after this."""
        self._numbers = self._numbers or {known: at for at, known in enumerate(self.tests)}
        if test not in self._numbers:
            self._numbers[test] = len(self.tests)
            self.tests.append(test)
            self.holds.append(self.of(self.training.outcomes(test)))
        return self._numbers[test]

    def weigh(self, rows: bitarray) -> int:
        weights = self.training.weights
        return rows.count() if weights is None else int(weights[self.members(rows)].sum())

    def by_class(self, rows: bitarray) -> np.ndarray:
        training, members = self.training, self.members(rows)
        weights = None if training.weights is None else training.weights[members]
        return np.bincount(training.labels[members], weights, training.class_count)

    def scores(self, written: Written) -> np.ndarray:
        """Each row's exit, or its total."""
        holds = [np.frombuffer(rows.tobytes(), np.uint64) for rows in self.holds]
        return row_scores(written, holds, self.training.row_count)[0].astype(np.intp)

    def leaves(self, classifier: Classifier) -> np.ndarray:
        return classifier.leaves(self.scores(classifier.written))

    def errors(self, classifier: Classifier) -> int:
        misses = _Misses(self, classifier)
        return self.weigh(misses.by_ref[misses.graph.root])


class _Misses:
    """The rows that each node of a classifier gets wrong, kept up to date as thresholds move."""

    def __init__(self, rows: Rows, classifier: Classifier) -> None:
        self.rows, self.graph = rows, classifier.leaf_graph
        labels = classifier.labels or range(rows.training.class_count)
        self.by_ref = {~leaf: rows.others(label) for leaf, label in enumerate(labels)}
        self.asking: dict[int, list[int]] = defaultdict(list)
        self.parents: dict[int, list[int]] = defaultdict(list)
        for ref, (test, low, high) in enumerate(self.graph.nodes):
            self.by_ref[ref] = choose(rows.holds[test], self.by_ref[low], self.by_ref[high])
            self.asking[test].append(ref)
            self.parents[low].append(ref)
            self.parents[high].append(ref)

    def _changes(self, test: int, holds: bitarray) -> dict[int, bitarray]:
        """The misses of a test's nodes and of all above them, if it held for these rows."""
        above = list(self.asking[test])
        seen = set(above)
        for ref in above:
            new = set(self.parents[ref]) - seen
            above += new
            seen |= new
        changes: dict[int, bitarray] = {}
        for ref in sorted(above):
            asked, *children = self.graph.nodes[ref]
            low, high = (changes.get(child, self.by_ref[child]) for child in children)
            changes[ref] = choose(holds if asked == test else self.rows.holds[asked], low, high)
        return changes

    def gains(self, test: int) -> tuple[np.ndarray, np.ndarray]:
        """The rows whose error a test decides, and what each saves if it holds: 1 or -1."""
        root, everyone = self.graph.root, self.rows.everyone
        failing, holding = (
            self._changes(test, forced).get(root, everyone)
            for forced in (everyone ^ everyone, everyone)
        )
        members = Rows.members(failing ^ holding)
        return members, np.frombuffer(failing.unpack(), bool)[members].astype(np.int64) * 2 - 1

    def update(self, test: int) -> None:
        self.by_ref |= self._changes(test, self.rows.holds[test])


class _SquaredErrors:
    """The same for an amount, whose leaves predict their means."""

    def __init__(self, rows: Rows, classifier: Classifier) -> None:
        self.rows, self.written = rows, Written.of(classifier.leaf_graph)
        self.leaf_count = len(classifier.labels)
        self.amounts, self.exposure = standardised(rows.training)
        self.update(0)

    def gains(self, test: int) -> tuple[np.ndarray, np.ndarray]:
        """The rows whose leaf a test decides, and what each saves if it holds, in whole numbers."""
        rows, kept, means = self.rows, self.rows.holds[test], []
        for forced in kept ^ kept, rows.everyone:
            rows.holds[test] = forced
            means.append(self.means[rows.scores(self.written)])
        rows.holds[test] = kept
        members = np.flatnonzero(means[0] != means[1])
        low, high = means[0][members], means[1][members]
        gains = (high - low) * (2 * self.amounts[members] - self.exposure[members] * (high + low))
        return members, np.rint(gains / (abs(gains).max(initial=0) or 1) * 2**16).astype(np.int64)

    def update(self, test: int) -> None:
        leaves, weights = self.rows.scores(self.written), self.rows.training.weights
        sums, masses = (
            np.bincount(leaves, values if weights is None else weights * values, self.leaf_count)
            for values in (self.amounts, self.exposure)
        )
        self.means = (sums / np.maximum(masses, 1e-9)).round(12)


def standardised(training: Training) -> tuple[np.ndarray, np.ndarray]:
    """The amounts, less their median rate and at most 1 in size, and exposures of about 1."""
    assert training.amounts is not None
    exposure = np.ones(training.row_count) if training.exposure is None else training.exposure
    exposure = exposure / np.median(exposure)
    amounts = training.amounts / (abs(training.amounts).max() or 1)
    amounts = amounts - np.median(amounts / exposure) * exposure
    return amounts / (abs(amounts).max() or 1), exposure


def move_thresholds(rows: Rows, classifier: Classifier) -> bool:
    """Put each threshold in a gap with the fewest errors, or the least squared error.

    Says whether any has moved. Some training value stays between any two thresholds of a column.

    >>> from learner.graph import Graph
    >>> from learner.table import read_training
    >>> training = read_training({"x": [1.0, 2.5, 3.5, 9.0]}, [0, 0, 0, 1])
    >>> rows = Rows(training, [Threshold(training.columns[0], (2.0,))])
    >>> move_thresholds(rows, Classifier.of(Graph(((0, ~1, ~0),), 0))), str(rows.tests[0])
    (True, 'x <= 6')
    """
    tests, before, asked = rows.tests, list(rows.tests), sorted(classifier.written.asked())
    movable = [number for number in asked if _is_movable(tests[number])]
    if not movable:
        return False
    weights = rows.training.weights
    losses = (_Misses if rows.training.amounts is None else _SquaredErrors)(rows, classifier)
    for number in movable:
        test = tests[number]
        assert isinstance(test, Threshold)
        others = [tests[at] for at in asked if at != number and tests[at].column is test.column]
        cuts = [cut for other in others if isinstance(other, Threshold) for cut in other.cuts]
        cells = rows.training.cells[test.column.index].contiguous()
        blanks = cells.blanks() if test.column.has_blanks else None
        members, gains = losses.gains(number)
        gains = gains if weights is None else gains * weights[members]
        if blanks is not None:
            members, gains = members[~blanks[members]], gains[~blanks[members]]
        if gains.min(initial=0) < 0 < gains.max(initial=0) and test.cuts[0] not in cuts:
            known = cells.data if blanks is None else cells.data[~blanks]
            known = _between_neighbours(test, cuts, known)
            gap = _best_gap(test, cells.data[members], gains if test.below else -gains, known)
            if gap is not None:
                tests[number] = replace(test, cuts=(short_cut(test.column.kind, *gap),))
                rows.holds[number] = rows.of(tests[number].outcomes(cells))
                losses.update(number)
    return tests != before


def _is_movable(test: Test) -> bool:
    if not isinstance(test, Threshold) or len(test.cuts) > 1 or test.column.low is None:
        return False
    return not (test.column.kind == "integer" and test.column.high == test.column.low + 1)


def _at_most(test: Threshold, cut: Number, values: np.ndarray) -> np.ndarray:
    return Threshold(test.column, (cut,)).outcomes(Cells("number", values))


def _between_neighbours(test: Threshold, cuts: list[Number], values: np.ndarray) -> np.ndarray:
    """Those of `values` that lie between the cuts on either side of the test's."""
    if lower := [cut for cut in cuts if cut < test.cuts[0]]:
        values = values.compress(~_at_most(test, max(lower), values))
    if upper := [cut for cut in cuts if cut > test.cuts[0]]:
        values = values.compress(_at_most(test, min(upper), values))
    return values


def _best_gap(
    test: Threshold, values: np.ndarray, gains: np.ndarray, allowed: np.ndarray
) -> tuple[Number, Number] | None:
    """The middle one of the best gaps between `allowed` values, unless the present cut is better.

    `gains` has what the row with each of `values` saves by lying below the cut. Only the order of
    the values counts, so a rising transform of the column changes nothing.
    """
    if not len(allowed):
        return None
    order = values.argsort()
    values, saved = values[order], np.concatenate([gains[:1] * 0, gains[order].cumsum()])
    # A cut at place k has k of the values below it.
    first = max(1, int(values.searchsorted(allowed.min(), "right")))
    last = min(len(values) - 1, int(values.searchsorted(allowed.max(), "left")))
    places = first + np.flatnonzero(values[first - 1 : last] != values[first : last + 1])
    if not len(places):
        return None
    best = saved[places].max()
    if best < saved[np.count_nonzero(_at_most(test, test.cuts[0], values))]:
        return None
    ties = places[saved[places] == best]
    near = np.unique(allowed[(allowed >= values[ties[0] - 1]) & (allowed <= values[ties[-1]])])
    gaps = np.flatnonzero(np.isin(values.searchsorted(near[:-1], "right"), ties))
    if not len(gaps):
        return None
    low, high = near[gaps[len(gaps) // 2] :][:2].tolist()
    return low, high


def pruned(
    rows: Rows,
    classifier: Classifier,
    least_rows: Sequence[int],
    node_errors: float,
    node_bits: float,
) -> Classifier:
    """A graph in which a child has taken the place of each node that may not stay, bottom up.

    No exit may have fewer than its class's `least_rows`. A node must also save more than
    `node_errors` of whole weight, or tell more than `node_bits` about the errors.
    """
    graph, labels = classifier.written.graph, classifier.labels
    holds = classifier.written.with_parts(rows.holds, rows.everyone)
    edges = flow(graph.top_down(), graph.root, holds, rows.everyone)
    sides = {ref: (failing, passing) for ref, failing, passing in edges}
    misses = {~leaf: rows.others(label) for leaf, label in enumerate(labels)}
    refs = {ref: ref for ref in misses}
    nodes: list[Node] = []
    for old, (test, low, high) in enumerate(graph.nodes):
        low, high, here = refs[low], refs[high], sides[old][0] | sides[old][1]
        miss = choose(holds[test], misses[low], misses[high])
        kept = [
            child
            for child, reaching in zip((low, high), sides[old], strict=True)
            if child >= 0 or reaching.count() >= least_rows[labels[~child]]
        ]
        errors, child = min((rows.weigh(here & misses[c]), c) for c in kept or (low, high))
        saves = errors - rows.weigh(here & miss) > node_errors
        if (
            low != high
            and len(kept) == 2
            and (saves or _risk_bits(rows, sides[old], miss) > node_bits)
        ):
            refs[old], misses[len(nodes)] = len(nodes), miss
            nodes.append((test, low, high))
        else:
            refs[old] = child
    return classifier.with_graph(trimmed(nodes, refs[graph.root])).with_leaves()


def _risk_bits(rows: Rows, sides: Sequence[bitarray], miss: bitarray) -> float:
    """What a test tells about how often, and for which class, its rows are wrong."""
    counts = np.array([[*rows.by_class(side & miss), rows.weigh(side & ~miss)] for side in sides])
    counts = counts.T * rows.training.unit
    gain = entropy_bits(counts.sum(1)) - entropy_bits(counts).sum()
    return float(gain) - math.log2(counts.sum() + 1) / 2


def without_small_rules(
    rows: Rows, classifier: Classifier, least_rows: Sequence[int]
) -> Classifier:
    """A decision list with only the rules that are the first to hold for enough rows."""
    holds = classifier.written.with_parts(rows.holds, rows.everyone)
    (rules, otherwise), left = rules_of(classifier.written.graph), rows.everyone
    kept = []
    for literals, end in rules:
        meeting = left
        for test, outcome in literals:
            meeting = meeting & (holds[test] if outcome else ~holds[test])
        if meeting.count() >= least_rows[classifier.labels[~end]]:
            kept.append((literals, end))
            left = left ^ meeting
    while kept and kept[-1][1] == otherwise:
        kept.pop()
    return classifier.with_graph(decision_list(kept, otherwise)).with_leaves(is_shared=True)
