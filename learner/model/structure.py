"""What a model consists of, and the equal forms that can be made of it."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

import robdd
from learner.errors import OptionError
from learner.graph import DescriptionLength, Graph
from learner.model.points import (
    PointTable,
    banded_graph,
    card_size,
    expand_ladders,
    point_tables,
    possible_scores,
)
from learner.model.readouts import Readout, Softmax, Table
from learner.model.target import Counts, LineFacts, RowCounter, Target
from learner.ordering import in_order
from learner.table.column import Column
from learner.table.conditions import without_implied
from learner.table.tests import Ladder, Test
from learner.written import Form, Line, Written, lines_of

COUNTED_RUNGS = 5  # of each ladder, at which the training rows are counted for drift
UNKNOWN_LENGTH = DescriptionLength(math.nan, math.nan)
MAX_ORDERED_NODES = 1_000_000

# A rule's (test, outcome) pairs, its class, and the training weight of each class that meets it.
RuleCounts = tuple[tuple[tuple[int, bool], ...], int, tuple[float, ...]]


class Ordered(NamedTuple):
    """The reduced ordered form of a model. Its terminals are leaves."""

    graph: Graph
    counts: Counts | None


@dataclass(frozen=True, eq=False, repr=False)
class Structure:
    """A written graph over tests on the columns of a table, with a target for each of its roots."""

    columns: tuple[Column, ...]  # all training columns, tested or not
    tests: tuple[Test, ...]  # in the order of the ordered form; each is asked somewhere
    written: Written
    targets: tuple[Target, ...]
    description_length: DescriptionLength = UNKNOWN_LENGTH
    notes: tuple[str, ...] = ()
    stopped_early: bool = False
    is_doubtful: bool = False  # whether chance could have given as good a fit
    method: str = "auto"
    is_named: bool = True  # False if the training columns had no names, so x0, x1, ... stand in
    monotone: Mapping[int, int] = field(default_factory=dict)  # 1 or -1, by column position
    min_rows: float | None = None
    effective_rows: float | None = None  # (sum of w) ** 2 / sum of w ** 2, of the caller's weights
    # By column position, the training weight of each combination of its `counted_tests`.
    column_counts: Mapping[int, Mapping[tuple[bool, ...], float]] = field(default_factory=dict)
    # The next two stand in for the row counters once the model has been saved.
    rule_counts: tuple[RuleCounts, ...] = ()
    counted_order: Ordered | None = None
    counters: tuple[RowCounter, ...] = ()  # one for each target

    @classmethod
    def uncounted(
        cls,
        columns: Sequence[Column],
        tests: Sequence[Test],
        written: Written,
        form: Form,
        readout: Readout,
        **target: Any,
    ) -> Self:
        """A model of one output that has seen no rows. The keywords are fields of `Target`."""
        lines = lines_of(written) if form == "card" else ()
        tables, classes = point_tables(lines, tests), target["class_array"]
        if isinstance(readout, Softmax):
            scores, places = np.zeros(0, np.int64), len(classes)
        else:
            scores = possible_scores(tables) if lines else np.array(written.scores(), np.int64)
            places = len(readout.values if isinstance(readout, Table) else scores)
        nobody = Counts(
            np.zeros((places, 1 if classes is None else len(classes))), np.zeros(places)
        )
        target = {"name": None, "lines": (LineFacts(),) * len(lines), **target}
        own = Target(form=form, readout=readout, scores=scores, leaves=nobody, **target)
        model = cls(tuple(columns), tuple(tests), written, (own,))
        vars(model).update(_cards=[lines], _tables=[tables])
        return model

    def with_target(self, **changes: Any) -> Self:
        """A model of one output with some fields of its target changed, such as the readout."""
        return self.changed(targets=(replace(self.target, **changes),))

    def changed(self, **changes: Any) -> Self:
        """As `dataclasses.replace`, but a card keeps its tables if its lines and tests stay."""
        model = replace(self, **changes)
        if model.written is self.written and model.tests is self.tests and model.form == self.form:
            vars(model).update(_cards=self._cards, _tables=self._tables)
        return model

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
    def counter(self) -> RowCounter | None:
        return self.counters[0] if self.target and self.counters else None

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
                written=written.on_tests(kept),
                targets=self.targets[at : at + 1],
                column_counts={},
                counters=tuple(counter.of_tests(kept) for counter in self.counters[at : at + 1]),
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
        """The number of tests that a reader reads. A slope counts once."""
        size = self.written.size
        for lines, target in zip(self._cards, self.targets, strict=True):
            pairs = zip(lines, target.lines, strict=True)
            scored = [
                line._replace(points=(1,)) if own.is_unfitted else line for line, own in pairs
            ]
            size += card_size(scored, self.tests) - sum(len(line.conditions) for line in lines)
        return size

    @cached_property
    def _cards(self) -> list[tuple[Line, ...]]:
        """The lines of each output. Graphs and rules have none."""
        return [
            lines_of(self.written, at) if target.form == "card" else ()
            for at, target in enumerate(self.targets)
        ]

    @cached_property
    def _tables(self) -> list[tuple[PointTable, ...]]:
        return [point_tables(lines, self.tests) for lines in self._cards]

    @property
    def card(self) -> tuple[Line, ...]:
        """The lines of a card, exactly as they were written. Graphs and rules have none."""
        return self._cards[0] if self.target else ()

    @property
    def point_tables(self) -> tuple[PointTable, ...]:
        """A card as one table from value to points for each context and column."""
        return self._tables[0] if self.target else ()

    @property
    def has_slopes(self) -> bool:
        return any(isinstance(test, Ladder) for test in self.tests)

    def slope(self, line: int) -> Ladder | None:
        """The ladder of the card's line at this position, if it has one."""
        last = self.card[line].conditions[-1][0]
        test = self.tests[last] if last >= 0 else None
        return test if isinstance(test, Ladder) else None

    def counted_tests(self, index: int) -> list[Test]:
        """The yes/no tests behind a column's `column_counts`. A ladder gives a few of its rungs."""
        found: list[Test] = []
        for test in self.tests:
            if test.column.index == index and isinstance(test, Ladder):
                shares = ((at + 1) / (COUNTED_RUNGS + 1) for at in range(COUNTED_RUNGS))
                found += map(
                    test.threshold, sorted({1 + round(s * (test.rungs - 1)) for s in shares})
                )
            elif test.column.index == index:
                found.append(test)
        return found

    def expanded(self) -> Self:
        """The equal model in which each rung of each slope is a line with a plain threshold."""
        return self._expanded if self.has_slopes else self

    @cached_property
    def _expanded(self) -> Self:
        self.require_fitted()
        written, tests = expand_ladders(self.written, self.tests, self._cards)
        targets = tuple(
            replace(target, lines=(LineFacts(),) * len(lines_of(written, at)))
            if target.lines
            else target
            for at, target in enumerate(self.targets)
        )
        return replace(self, tests=tests, written=written, targets=targets, column_counts={})

    def require_fitted(self) -> None:
        """Raise an error if some line has no points yet."""
        if self._lack:
            raise ValueError(
                f"{self._lack} Estimate what it lacks with model.refit(X, y), "
                "or with the command `learner refit`."
            )

    @cached_property
    def _lack(self) -> str | None:
        if any(facts.is_unfitted for target in self.targets for facts in target.lines):
            return "Some lines of this card have no points yet."
        if not all(target.has_formula for target in self.targets):
            return "This card does not say what its total means."
        return None

    @property
    def classes(self) -> list[Any]:
        """The labels in the order of `predict_proba`'s columns; a list for each output."""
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
            raise OptionError(
                "A cutoff needs an event. Fit with event= set to one of the classes.", "event="
            )
        return self.with_target(cutoff=None if cutoff is None else float(cutoff))

    @property
    def features(self) -> list[str | int]:
        """The columns that the model reads, in their training order."""
        return [column.key for column in self.input_columns]

    @property
    def width(self) -> int:
        """How many columns an input without names must have; 0 if it needs names."""
        return 0 if self.method == "parsed" and self.is_named else len(self.columns)

    @cached_property
    def input_columns(self) -> tuple[Column, ...]:
        """The tested columns and the exposure."""
        exposures = [target.exposure for target in self.targets if target.exposure]
        by_index = {column.index: column for column in (*exposures, *self.tested_columns)}
        return tuple(by_index[at] for at in sorted(by_index))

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

    def unrolled(self, terminal: Callable[[int], int], node_limit: int) -> Graph:
        """A model without slopes as a plain graph that ends in each score's `terminal`."""
        written = self.written
        if self.card:
            written = banded_graph(written, self.point_tables, self.tests)
        return written.unrolled(terminal, node_limit)

    def ordered_form(self, node_limit: int = MAX_ORDERED_NODES) -> Ordered:
        """Raises `robdd.NodeLimitError` if building it takes more nodes than the limit."""
        target = self.target
        if self.is_ordered:
            return Ordered(self.written.graph, target.nodes)
        if self.counted_order is not None:
            return self.counted_order
        if self.has_slopes:
            raise ValueError(
                "The ordered form of a card with slopes asks other tests than the card. "
                "Take it from model.ordered()."
            )
        try:
            graph = in_order(self.unrolled(target.leaf, node_limit), node_limit)
        except robdd.NodeLimitError:
            raise robdd.NodeLimitError(
                f"The model's ordered form needs more than {node_limit:,} nodes. "
                'Fit with form="graph" to get a model that has a small one.'
            ) from None
        graph = without_implied(graph, self.tests, 2 * len(graph.nodes))
        return Ordered(graph, self.counter.by_node(Written.of(graph))[0] if self.counter else None)

    @cached_property
    def _ordered(self) -> Ordered:
        return self.ordered_form()

    def ordered(self) -> Self:
        """The equivalent model whose form is "graph". It has the same leaves."""
        if self.is_ordered:
            return self
        if self.has_slopes:
            return self.expanded().ordered()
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
                    lines=(),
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
                "The model has no counts for its ordered form: it came from a text, has slopes, "
                'or was too large to be saved with them. Fit with form="graph" to have them.'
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


def check_cutoff(cutoff: Any) -> None:
    is_number = isinstance(cutoff, int | float | np.number) and not isinstance(cutoff, bool)
    if cutoff is not None and not (is_number and 0 <= cutoff <= 1):
        raise ValueError(f"cutoff must be a risk from 0 to 1, such as 0.1, not {cutoff!r}.")
