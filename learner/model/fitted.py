"""A fitted model's data, and its predictions."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from learner.graph import DescriptionLength, Graph
from learner.model.census import Census, Counts
from learner.model.readouts import Table
from learner.model.target import Target, python_labels
from learner.model.walker import link, walk
from learner.ordering import in_order
from learner.table.column import Column
from learner.table.frames import Block, read_blocks, read_row
from learner.table.implied import without_implied
from learner.table.routing import packed_outcomes, row_scores
from learner.table.tests import Test
from learner.written import Form, Written

MAX_ORDERED_NODES = 1_000_000

# A rule's (test, outcome) pairs, its class, and the training weight of each class that meets it.
RuleCounts = tuple[tuple[tuple[int, bool], ...], int, tuple[float, ...]]


class Ordered(NamedTuple):
    """The reduced ordered form of a model. Its terminals are leaves."""

    graph: Graph
    counts: Counts | None


@dataclass(frozen=True, eq=False, repr=False)
class Fitted:
    """A written graph over tests on the columns of a table, with a target for each of its roots."""

    columns: tuple[Column, ...]  # all training columns, tested or not
    tests: tuple[Test, ...]  # in the order of the ordered form; each is asked somewhere
    written: Written
    targets: tuple[Target, ...]
    description_length: DescriptionLength
    notes: tuple[str, ...] = ()
    stopped_early: bool = False
    is_doubtful: bool = False  # whether chance could have given as good a fit
    method: str = "auto"
    is_named: bool = True  # False if the training columns had no names, so x0, x1, ... stand in
    monotone: Mapping[int, int] = field(default_factory=dict)  # 1 or -1, by column position
    # By column position, the training weight of each combination of its tests' outcomes.
    column_counts: Mapping[int, Mapping[tuple[bool, ...], float]] = field(default_factory=dict)
    # The next two stand in for the census once the model has been saved.
    rule_counts: tuple[RuleCounts, ...] = ()
    counted_order: Ordered | None = None
    censuses: tuple[Census, ...] = ()  # one for each target

    @property
    def target(self) -> Target:
        """The one target. Whatever is about a single output starts here."""
        if len(self.targets) > 1:
            raise ValueError(
                f"The model has the outputs {self.outputs}. Choose one with output=, "
                "or take it with model.output(name)."
            )
        return self.targets[0]

    @property
    def census(self) -> Census | None:
        return self.censuses[0] if self.target and self.censuses else None

    @property
    def outputs(self) -> list[str] | None:
        """The names of the outputs, if y had several columns."""
        return [str(target.name) for target in self.targets] if len(self.targets) > 1 else None

    def output(self, name: Any) -> Self:
        """The model of one output, given by name or position. None stands for the only one."""
        names = [target.name for target in self.targets]
        if name is None and self.target:
            return self
        if str(name) not in names and name not in range(len(names)):
            raise ValueError(f"The model has no output {name!r}. Its outputs are {names}.")
        at = names.index(str(name)) if str(name) in names else name
        if len(names) > 1 and at not in self._single:
            written = self.written.output(at)
            kept = sorted(written.asked())
            self._single[at] = replace(
                self,
                tests=tuple(self.tests[test] for test in kept),
                written=written.renumbered({test: k for k, test in enumerate(kept)}.__getitem__),
                targets=self.targets[at : at + 1],
                column_counts={},
                censuses=tuple(census.of_tests(kept) for census in self.censuses[at : at + 1]),
            )
        return self._single.get(at, self)

    @cached_property
    def _single(self) -> dict[int, Self]:
        return {}

    @property
    def form(self) -> Form:
        """How the model is written: "graph", "rules" or "card"."""
        forms = {target.form for target in self.targets}
        return "card" if "card" in forms else "rules" if "rules" in forms else "graph"

    @property
    def task(self) -> str:
        """What was learned: "classes" or "amount"."""
        return "amount" if self.targets[0].is_amount else "classes"

    @property
    def n_nodes(self) -> int:
        """The number of tests that a reader reads."""
        return self.written.size

    @property
    def classes(self) -> list[Any]:
        """The labels, sorted, in the order of `predict_proba`'s columns; a list for each output."""
        lists = [list(target.labels) for target in self.targets]
        return lists if self.outputs else lists[0]

    @property
    def labels(self) -> tuple[Any, ...]:
        return self.target.labels

    @property
    def class_array(self) -> np.ndarray:
        return self.target.require_classes()

    @property
    def event(self) -> Any:
        """The class whose probability is the risk, or None."""
        return None if self.target.event is None else self.labels[self.target.event]

    @property
    def cutoff(self) -> float | None:
        """The risk from which the event is predicted, or None if the likeliest class is."""
        return self.target.cutoff

    def with_cutoff(self, cutoff: float | None) -> Self:
        """A model that predicts the event from this risk up. Its probabilities are the same."""
        self.target.require_classes("cutoff")
        check_cutoff(cutoff)
        if cutoff is not None and self.target.event is None:
            raise ValueError("A cutoff needs an event. Fit with event= set to one of the classes.")
        target = replace(self.target, cutoff=None if cutoff is None else float(cutoff))
        return replace(self, targets=(target,))

    @property
    def features(self) -> list[str | int]:
        """The columns that the model tests, in their training order."""
        return [column.key for column in self.tested_columns]

    @cached_property
    def tested_columns(self) -> tuple[Column, ...]:
        return tuple(self.columns[at] for at in sorted({test.column.index for test in self.tests}))

    @cached_property
    def is_ordered(self) -> bool:
        """Whether the written graph is its own ordered form."""
        nodes = self.written.nodes
        return (
            self.form == "graph"
            and not self.written.parts
            and all(ref < 0 or nodes[ref][0] > test for test, *refs in nodes for ref in refs)
        )

    def ordered_form(self, node_limit: int = MAX_ORDERED_NODES) -> Ordered:
        """Raises `robdd.NodeLimitError` if building it takes more nodes than the limit."""
        target = self.target
        if self.is_ordered:
            return Ordered(self.written.graph, target.nodes)
        if self.counted_order is not None:
            return self.counted_order
        graph = in_order(self.written.unrolled(target.leaf, node_limit), node_limit)
        graph = without_implied(graph, self.tests, 2 * len(graph.nodes))
        return Ordered(graph, self.census.by_node(Written.of(graph))[0] if self.census else None)

    @cached_property
    def _ordered(self) -> Ordered:
        return self.ordered_form()

    def ordered(self) -> Self:
        """The equivalent model whose form is "graph". It has the same leaves."""
        if self.is_ordered:
            return self
        singles = [self.output(at) for at in range(len(self.targets))]
        number = {test: at for at, test in enumerate(self.tests)}
        graphs, targets = [], []
        for single in singles:
            graph, counts = single._ordered
            places = [number[test] for test in single.tests]
            graphs.append(Written.of(graph).renumbered(places.__getitem__))
            table, scores = Table(single.target.leaf_values), np.array(graphs[-1].scores())
            targets.append(
                replace(
                    single.target,
                    form="graph",
                    readout=table,
                    scores=scores,
                    nodes=counts,
                    passing=None,
                )
            )
        written, orders = Written.joined(graphs)
        targets = [
            replace(target, nodes=target.nodes and target.nodes.take(order))
            for target, order in zip(targets, orders, strict=True)
        ]
        return replace(self, written=written, targets=tuple(targets), counted_order=None)

    @property
    def graph(self) -> Graph:
        """The nodes of the ordered form, as (test, low, high), and its root."""
        return self._ordered.graph

    @property
    def node_counts(self) -> np.ndarray:
        """The training weight of each class at each node of the ordered form."""
        if self._ordered.counts is None:
            raise ValueError(
                "The ordered form was too large to be saved with its counts. "
                "Read node_counts before saving, or save model.ordered()."
            )
        return self._ordered.counts.weights

    @property
    def leaf_counts(self) -> np.ndarray:
        """The training weight of each class at each leaf."""
        return self.target.leaves.weights

    @property
    def leaf_probabilities(self) -> np.ndarray:
        self.target.require_classes("probabilities")
        return self.target.leaf_values

    @property
    def leaf_labels(self) -> tuple[int, ...]:
        return self.target.leaf_labels

    def predict(self, X: Any) -> np.ndarray:
        """The label or the amount of each row, with a column for each output if there are several.

        Named input needs only the columns in `features`.
        """
        found = self._look_up(X, [target.leaf_predictions for target in self.targets])
        if len({column.dtype for column in found}) > 1:
            found = [column.astype(object) for column in found]
        return np.column_stack(found) if self.outputs else found[0]

    def predict_proba(self, X: Any) -> Any:
        """The probability of each class for each row; a list of such arrays for several outputs."""
        for target in self.targets:
            target.require_classes("probabilities")
        found = self._look_up(X, [target.leaf_values for target in self.targets])
        return found if self.outputs else found[0]

    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """(rows, 2): the ends of an interval that should hold this share of the true amounts."""
        if self.target.spread is None:
            raise ValueError("Only a model of an amount has intervals. Use predict_proba.")
        ends = self.target.spread.interval(self.target.leaf_predictions, coverage)
        return self._look_up(X, [ends])[0]

    def leaves(self, X: Any) -> np.ndarray:
        """The leaf that each row reaches."""
        count = len(self.target.leaf_values)
        return self._look_up(X, [np.arange(count, dtype=np.min_scalar_type(count))])[0]

    def totals(self, X: Any) -> np.ndarray:
        """Each row's total on a card, and its exit in the other forms."""
        return self._scores(X)[0] + self.target.scores[0]

    def _look_up(self, X: Any, by_leaf: list[np.ndarray]) -> list[np.ndarray]:
        found = zip(self.targets, by_leaf, self._scores(X), strict=True)
        return [table[t.leaf_of].take(scores, axis=0) for t, table, scores in found]

    def _scores(self, X: Any) -> list[np.ndarray]:
        """For each output, each row's score above the lowest."""
        blocks = [[np.zeros(0, np.uint8)] * len(self.targets)]
        for row_count, cells in self._blocks(X):
            holds = packed_outcomes(self.tests, cells)
            blocks.append(row_scores(self.written, holds, row_count))
        return [np.concatenate(parts) for parts in zip(*blocks, strict=True)]

    def outcomes(self, X: Any) -> np.ndarray:
        """A boolean matrix with a row for each row and a column for each test."""
        parts = [np.zeros((len(self.tests), 0), bool)]
        for row_count, cells in self._blocks(X):
            outcomes = [test.outcomes(cells[test.column.index]) for test in self.tests]
            parts.append(np.array(outcomes, bool).reshape(-1, row_count))
        return np.hstack(parts).T

    def _blocks(self, X: Any) -> Iterator[Block]:
        return read_blocks(X, self.tested_columns, len(self.columns), self.is_named)

    def predict_one(self, row: Any) -> Any:
        """`predict` for one row: a mapping from column names, or a sequence in training order."""
        by_key, by_position, keys, width, answers = self._linked
        kind = type(row)
        if kind is dict and row.keys() >= keys:
            roots = by_key
        else:
            roots = by_position
            if kind is np.ndarray and row.shape == (width,) and row.dtype.kind in "fiub":
                row = row.tolist()
            elif (kind is not list and kind is not tuple) or len(row) != width:
                row = self.read_row(row)
        if len(roots) == 1:
            return answers[0][walk(roots[0], row)]
        return tuple(of[walk(root, row)] for of, root in zip(answers, roots, strict=True))

    def read_row(self, row: Any) -> dict[int, Any]:
        """The caller's value in each tested column, by the column's training position."""
        values = read_row(row, self.tested_columns, len(self.columns), self.is_named)
        return {c.index: value for c, value in zip(self.tested_columns, values, strict=True)}

    @cached_property
    def _linked(self) -> tuple[Any, Any, frozenset[str | int], int, list[dict[int, Any]]]:
        by_key = link(self.written, self.tests, [test.column.key for test in self.tests])
        by_position = link(self.written, self.tests, [test.column.index for test in self.tests])
        answers = []
        for target in self.targets:
            by_leaf = python_labels(target.leaf_predictions)
            answers.append({score: by_leaf[target.leaf(score)] for score in target.scores.tolist()})
        return by_key, by_position, frozenset(self.features), len(self.columns), answers


def check_cutoff(cutoff: Any) -> None:
    is_number = isinstance(cutoff, int | float | np.number) and not isinstance(cutoff, bool)
    if cutoff is not None and not (is_number and 0 <= cutoff <= 1):
        raise ValueError(f"cutoff must be a risk from 0 to 1, such as 0.1, not {cutoff!r}.")
