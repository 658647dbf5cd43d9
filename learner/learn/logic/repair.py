"""Exact repair: from a graph that gets some training rows wrong to one that gets none wrong.

A tree is grown at each leaf until its rows are pure, and then the nodes that can be spared are
removed. The trees choose among all cuts of the raw values, since the binned tests of the usual fit
may not tell two close rows apart.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from learner.budget import Budget
from learner.graph import Builder, Graph, choose, fold
from learner.table import Column, InSet, IsMissing, Test, Threshold, Training
from learner.table.decimals import short_cut
from learner.table.routing import pack, packed_outcomes, row_scores
from learner.written import Written

PAIR_WORK = 100  # to compare two sets of rows, besides a unit for each word
SHOWN_COLUMNS = 40  # of a row in an error message


@dataclass(frozen=True, eq=False)
class Ranks:
    """Each cell as the place of its value among those of its column. A blank comes last."""

    training: Training
    columns: list[Column]
    values: list[list]  # of each column, without the blank
    places: np.ndarray  # (columns, rows)

    @classmethod
    def of(cls, training: Training) -> "Ranks":
        columns, values = [training.columns[index] for index in training.cells], []
        places = []
        for cells in training.cells.values():
            found, codes = cells.ranks()
            codes[codes < 0] = len(found)
            places.append(codes.astype(np.min_scalar_type(len(found))))
            values.append([cells.levels[v] for v in found] if cells.levels else found.tolist())
        return cls(training, columns, values, np.array(places).reshape(-1, training.row_count))

    @property
    def is_binary(self) -> bool:
        """Whether no column has more than two values, a blank counted as one."""
        return bool(self.places.max(initial=0) < 2)

    def survey(self) -> tuple[int, tuple[int, int] | None]:
        """How many different rows there are, and two equal ones with different labels, if any."""
        labels = self.training.labels
        order = np.lexsort([labels, *self.places])
        rows = self.places[:, order]
        repeats = (rows[:, 1:] == rows[:, :-1]).all(0)
        clashes = np.flatnonzero(repeats & (labels[order[1:]] != labels[order[:-1]]))
        pair = (int(order[clashes[0]]), int(order[clashes[0] + 1])) if len(clashes) else None
        return len(order) - int(repeats.sum()), pair

    def row_text(self, row: int) -> str:
        cells = [
            f"{column.name} = {column.text(values[at]) if at < len(values) else 'missing'}"
            for column, values, at in zip(
                self.columns, self.values, self.places[:, row], strict=True
            )
        ]
        label = self.training.class_array.tolist()[self.training.labels[row]]
        shown = ", ".join(cells[:SHOWN_COLUMNS]) + (", ..." if len(cells) > SHOWN_COLUMNS else "")
        return f"{shown} -> {label!r}"

    def bit_tests(self) -> list[Test]:
        """The test of each column that varies. Assumes that the table is binary."""
        return [self._test(at, [0], [1]) for at in np.flatnonzero(self.places.any(1)).tolist()]

    def best_test(self, rows: np.ndarray) -> Test:
        """The test that best parts the commonest class of these rows from the rest (Gini index).

        Assumes that they have several labels, and no conflict.
        """
        labels = self.training.labels[rows]
        inside = labels == np.bincount(labels).argmax()
        places = self.places[:, rows]
        keys = places.astype(np.int64)
        for at, column in enumerate(self.columns):
            if column.kind == "category" and not column.is_ranked:  # in the order of their shares
                size = len(self.values[at]) + 1
                shares = np.bincount(keys[at], inside, size) / np.bincount(
                    keys[at], None, size
                ).clip(1)
                shares[-1] = 2
                keys[at] = shares.argsort(kind="stable").argsort()[keys[at]]
        order = keys.argsort(1, kind="stable")
        keys = np.take_along_axis(keys, order, 1)
        before, hits = np.arange(1, len(rows)), inside[order].cumsum(1)[:, :-1]
        gains = hits**2 / before + (inside.sum() - hits) ** 2 / before[::-1]
        at, cut = divmod(
            int(np.where(keys[:, 1:] != keys[:, :-1], gains, -1).argmax()), len(before)
        )
        low, high = (
            np.unique(side).tolist() for side in np.split(places[at, order[at]], [cut + 1])
        )
        return self._test(at, low, high)

    def _test(self, at: int, low: list[int], high: list[int]) -> Test:
        """A test that tells the values at the places `low` from those at `high`."""
        column, values = self.columns[at], self.values[at]
        if high[0] == len(values):
            return IsMissing(column)
        if column.is_bit:
            return Threshold(column, (0,), blank=len(values) in high, below=False)
        if column.is_ordered:
            return Threshold(column, (short_cut(column.kind, values[low[-1]], values[high[0]]),))
        if column.kind == "boolean":
            return InSet(column, (True,), blank=len(values) in high)
        if column.is_ranked:
            return InSet(column, column.categories[: column.categories.index(values[low[-1]]) + 1])
        return InSet(column, tuple(values[place] for place in low))


def repair(
    graph: Graph, tests: Sequence[Test], ranks: Ranks, budget: Budget
) -> tuple[Graph, list[Test]]:
    """A graph whose exits are classes and that gets no row wrong, and the tests that it asks."""
    training, build = ranks.training, Builder()
    number = {test: at for at, test in enumerate(tests)}
    written, holds = Written.of(graph), packed_outcomes(tests, training.cells)
    exits = row_scores(written, holds, training.row_count)[0].astype(int)
    trees = {
        k: _grow_tree(np.flatnonzero(exits == k), ranks, build, number) for k in written.scores()
    }
    graph = build.graph(fold(graph, trees.__getitem__, build.node))
    holds = packed_outcomes(list(number), training.cells)
    others = [pack(training.labels != label) for label in range(training.class_count)]
    while not budget.spent:
        smaller = _merge_nodes(graph, list(map(_as_int, holds)), list(map(_as_int, others)), budget)
        if len(smaller.nodes) == len(graph.nodes):
            break
        graph = smaller
    return graph, list(number)


def _grow_tree(rows: np.ndarray, ranks: Ranks, build: Builder, number: dict[Test, int]) -> int:
    """The root of a tree with no error on these rows. Its new tests are added to `number`."""
    training, groups = ranks.training, deque([rows])
    refs: dict[int, int] = {}  # by the number of a group, which counts them breadth first
    splits: list[tuple[int, int, int]] = []  # a group, its test, and the first of its two halves
    while groups:
        rows, group = groups.popleft(), len(refs) + len(splits)
        labels = training.labels[rows]
        if (labels == labels[:1]).all():
            refs[group] = ~int(labels.max(initial=0))
            continue
        test = ranks.best_test(rows)
        passing = test.outcomes(training.cells[test.column.index].take(rows))
        splits.append((group, number.setdefault(test, len(number)), 2 * len(splits) + 1))
        groups += rows[~passing], rows[passing]
    for group, asked, half in reversed(splits):
        refs[group] = build.node(asked, refs[half], refs[half + 1])
    return refs[0]


def _as_int(rows: np.ndarray) -> int:
    return int.from_bytes(rows.tobytes(), "little")


def _merge_nodes(graph: Graph, holds: list[int], others: list[int], budget: Budget) -> Graph:
    """From the top down, each node gives way to the lowest one that gets all its rows right."""
    miss = {~label: rows for label, rows in enumerate(others)}
    for ref, (test, low, high) in enumerate(graph.nodes):
        miss[ref] = choose(holds[test], miss[low], miss[high])
    everyone = others[0] | others[-1]
    reach, stand_in = {graph.root: everyone}, {}
    for ref, (test, low, high) in graph.top_down():
        if ref not in reach:
            continue
        rows = reach.pop(ref)
        lower = () if budget.spent else range(-len(others), ref)
        budget.spend(len(lower) * (PAIR_WORK + everyone.bit_length() / 64))
        stand_in[ref] = other = next((other for other in lower if not miss[other] & rows), ref)
        edges = [(low, rows & ~holds[test]), (high, rows & holds[test])]
        for child, part in edges if other == ref else [(other, rows)]:
            reach[child] = reach.get(child, 0) | part
    build, made = Builder(), {~label: ~label for label in range(len(others))}
    for ref, other in reversed(stand_in.items()):
        test, low, high = graph.nodes[ref]
        made[ref] = build.node(test, made[low], made[high]) if other == ref else made[other]
    return build.graph(made[graph.root])
