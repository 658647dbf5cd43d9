"""A model as rules, each of which is true on its own.

The rules tell answers apart. An answer is a label, or else a risk or an amount if all rows would
get the same label.
"""

from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import partial, reduce
from itertools import groupby
from operator import and_
from typing import Any

import numpy as np

import robdd
from learner.errors import OptionError
from learner.exports.covers import Cover, Steps, count_paths, cover
from learner.graph import NO, YES, Graph
from learner.model import Fitted
from learner.model.prediction import card_scorer, graph_scorers
from learner.model.readouts import Formula, Table
from learner.model.structure import MAX_ORDERED_NODES, RuleCounts
from learner.model.target import Counts, RowCounter, Target
from learner.table import match_labels
from learner.table.conditions import Condition, conjunction
from learner.table.routing import pack
from learner.table.targets import label_column
from learner.text.printing import card_lines, part_lines
from learner.text.view import View, total_bands
from learner.text.words import (
    Wording,
    amount_text,
    count_text,
    exact_text,
    label_text,
    rows_text,
    share_text,
    target_name,
)
from learner.written import Literal, decision_list, rules_of

MAX_RULES = 2000
SHORT = 32  # past this many rules on columns, a card or a list is clearer as it was written
PATHS_PER_RULE = 10  # the paths that may be walked for each rule allowed
ELSE = "no earlier rule holds"


@dataclass(frozen=True, repr=False)
class RowCondition:
    """A condition on a whole row, such as on a card's total. It has no one column."""

    text: str
    holds: Callable[[Any], bool]
    column: None = None

    def wording(self, blanks: bool | None = None) -> str:
        return self.text

    def __repr__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Rule:
    """Rows that meet all the conditions get the label, and a risk or amount within the bounds."""

    conditions: tuple[Condition | RowCondition, ...]
    label: Any  # for an amount, the amount if there is just one, and else None
    support: float | None  # the weighted rows that meet the conditions; None if never counted
    accuracy: float | None  # the share of them that have the label; None if there are none
    bounds: tuple[float, float] | None = None  # the least and greatest risk or amount
    observed: float | None = None  # of a risk, the share of those rows that had the event
    output: str | None = None  # its name, if the model has several
    answer: str = field(default="", repr=False)  # in words
    is_weighted: bool = field(default=False, repr=False)

    def matches(self, row: Any) -> bool:
        """Whether a mapping from column names to values meets every condition."""
        return all(c.holds(row if c.column is None else row[c.column]) for c in self.conditions)

    def __str__(self) -> str:
        own: list[Any] = [c for c in self.conditions if c.column is not None or str(c) != ELSE]
        opening = f"if {conjunction(own)} then" if own else "always"
        if len(own) < len(self.conditions):
            opening = f"else {opening}" if own else "otherwise"
        text = f"{opening} {self.answer}"
        if self.support is None:
            return text
        weight = f"of weight {count_text(self.support)}"
        facts = f"support {weight if self.is_weighted else rows_text(self.support)}"
        if self.observed is not None:
            facts += f", observed risk {share_text(self.observed)}"
        elif self.accuracy is not None:
            facts += f", accuracy {self.accuracy:.1%}"
        return f"{text}  ({facts})"


class Rules(tuple[Rule, ...]):
    """A tuple of rules that prints as one a line, after the definitions that they need."""

    preamble: Sequence[str] = ()
    note: str | None = None  # where blanks go in those definitions

    def __repr__(self) -> str:
        return "\n".join([*self.preamble, *map(str, self), *filter(None, [self.note])])


def to_rules(model: Fitted, max_rules: int = MAX_RULES, *, X: Any = None, y: Any = None) -> Rules:
    """Rules by answer and falling support, none of which has a condition to spare.

    Every row meets a rule, and all rules that it meets give the answer that the model gives.
    Support and accuracy are those of the training rows, or of `X` and `y` if given.

    >>> import learner
    >>> model = learner.fit({"age": range(90)}, [30 < age <= 50 for age in range(90)])
    >>> model.to_rules()
    if age > 50 then False  (support 39 rows, accuracy 100.0%)
    if age <= 30 then False  (support 31 rows, accuracy 100.0%)
    if 30 < age <= 50 then True  (support 20 rows, accuracy 100.0%)
    """
    if (X is None) != (y is None):
        raise ValueError("Pass both X and y to count the rules on those rows, or neither.")
    if model.outputs and X is not None:
        raise ValueError("Count the rules of one output at a time: model.output(name).to_rules.")
    model.require_fitted()
    found: list[Rule] = []
    preamble: list[str] = []
    for at, name in enumerate(model.outputs or [None]):
        single = model.output(at)
        finder = (_Finder if single.target.has_leaves else _SoftmaxFinder)(single, name)
        if X is not None:
            finder.count_on(X, y)
        found += finder.rules(max_rules)
        preamble += finder.preamble
    rules = Rules(found)
    rules.preamble = preamble
    rules.note = " ".join(View(model).words.blanks()) if preamble else None
    return rules


def counted_rules(model: Fitted) -> tuple[RuleCounts, ...]:
    """The model's rules on columns with their training rows, or none if they are slow to find.

    A saved model's own counts cannot tell which way rows came to a shared node.
    """
    if model.counter is None:
        return model.rule_counts
    finder = _Finder(model, None)
    found = finder.cover(MAX_RULES, max_paths=MAX_RULES) or []
    labels = (finder.label_of(answer) for _, answer in found)
    return tuple(zip((steps for steps, _ in found), labels, finder.counts(found), strict=True))


class _Output:
    """One output of a model, and the rows that its rules are counted on."""

    def __init__(self, model: Fitted, name: str | None) -> None:
        self.model, self.name, self.target = model, name, model.target
        self.counter, self.leaves = model.counter, model.target.leaves
        self.edges = self.target.nodes, self.target.passing
        self.is_weighted = not np.allclose(self.leaves.rows, self.leaves.weights.sum(1))
        self.preamble: list[str] = []

    def count_on(self, X: Any, y: Any) -> None:
        """Count on other rows. Labels that the model does not know come after its classes."""
        model, width = self.model, self.leaves.weights.shape[1]
        scores = model.totals(X) - self.target.readout.start
        given, labels = label_column(y, len(scores)), np.zeros(len(scores), np.intp)
        if not self.target.is_amount:
            labels = match_labels(given, model.class_array, allow_new=True) % (width + 1)
        holds = [] if model.has_slopes else [*map(pack, model.outcomes(X).T)]
        self.counter, self.is_weighted = RowCounter(holds, labels, width + 1), False
        self.leaves = self.counter.by_place(self.target.places(scores), len(self.leaves.rows))
        if model.form == "rules":
            self.edges = self.counter.by_node(model.written)

    def counts_at(self, leaves: Sequence[int]) -> tuple[float, ...]:
        """The weight of each class at some leaves; () if no rows were ever counted."""
        weights = self.leaves.weights
        return tuple(weights[list(leaves)].sum(0).tolist()) if weights.any() else ()

    def scorer(self, graph: Graph | None = None) -> Callable[[Any], Any]:
        """A function from a row to its score, or to its exit in another graph on the same tests."""
        model, written = self.model, self.model.written
        keys = [column.key for column in model.columns]
        if graph is not None:
            written = replace(written, nodes=graph.nodes, roots=(graph.root,))
        elif model.form == "card":
            return card_scorer(written, model.tests, model.point_tables, keys)
        return graph_scorers(written, model.tests, keys)[0]

    def as_written(self, rules: list[Rule], max_rules: int) -> list[Rule]:
        """Rules that name a card's total or a part, whose definitions go into the preamble."""
        if len(rules) > max_rules:
            raise _too_many(f"model has {len(rules):,} rules as it is written", max_rules)
        view = View(self.model)
        for number in range(len(self.model.written.parts)):
            self.preamble += part_lines(view, number)
        if self.model.form == "card":
            if self.name:
                self.preamble.append(f"The card for {target_name(self.target)}:")
            self.preamble += [*card_lines(view), *view.sentences]
        return rules

    def rule(
        self,
        conditions: Sequence[Condition | RowCondition],
        position: int,
        counts: tuple[float, ...],
        bounds: tuple[float, float] | None = None,
    ) -> Rule:
        """The rule for the class at a position, or for an amount within the bounds."""
        target, support = self.target, sum(counts) if counts else None
        accuracy = observed = None
        if bounds and target.is_amount:
            label, digits = bounds[0] if bounds[0] == bounds[1] else None, 4
            ends = (amount_text(end, None if target.additive else digits) for end in bounds)
            answer = ("rate " if target.exposure else "") + " to ".join(dict.fromkeys(ends))
        else:
            label, answer = target.labels[position], label_text(target.labels[position])
            if bounds:
                answer += f", risk {' to '.join(dict.fromkeys(map(share_text, bounds)))}"
            if support:
                accuracy = counts[position] / support
                observed = counts[target.event or 0] / support if bounds else None
        if self.name:
            answer = f"{target_name(target)} = {answer}"
        facts = support, accuracy, bounds, observed
        return Rule(tuple(conditions), label, *facts, self.name, answer, self.is_weighted)


def _too_many(size: str, max_rules: int) -> OptionError:
    return OptionError(
        f"The {size}, too many for max_rules={max_rules}. Raise max_rules, "
        "fit with max_nodes, or print the model, which states each shared node once.",
        "max_rules",
        "max_nodes",
    )


class _SoftmaxFinder(_Output):
    """A card with points for each class has a rule for each class."""

    def rules(self, max_rules: int) -> list[Rule]:
        target, score, rules = self.target, self.scorer(), []
        for at, label in enumerate(map(label_text, target.labels)):
            text = f"{label} has the highest total"
            if target.cutoff is not None:
                text = f"the totals and the cutoff give {label}"
            condition = RowCondition(text, partial(_has_class, target, score, at))
            rules.append(self.rule([condition], at, self.counts_at([at])))
        return self.as_written(rules, max_rules)


class _Finder(_Output):
    """The rules of an output with leaves. An answer is numbered by the first leaf that gives it."""

    def __init__(self, model: Fitted, name: str | None) -> None:
        super().__init__(model, name)
        target, self.words = self.target, Wording(model)
        self.used = np.unique(target.places(target.scores)).tolist()
        self.values = target.leaf_values[:, target.event or 0].tolist()  # risks or amounts
        seen = [leaf for leaf in self.used if target.leaves.rows[leaf]]
        self.is_banded = target.is_amount or (
            target.event is not None
            and len({target.leaf_labels[leaf] for leaf in seen or self.used}) == 1
            and len({self.values[leaf] for leaf in self.used}) > 1
        )
        is_graded = isinstance(target.readout, Formula) or target.cutoff is not None
        self.has_bounds = self.is_banded or is_graded
        told = self.values if self.is_banded else target.leaf_labels
        keys = [(self.label_of(leaf), told[leaf]) for leaf in self.used]
        first = dict(zip(keys[::-1], self.used[::-1], strict=True))
        self.answer_of = {leaf: first[key] for leaf, key in zip(self.used, keys, strict=True)}

    def label_of(self, leaf: int) -> int:
        return 0 if self.target.is_amount else self.target.leaf_labels[leaf]

    def rules(self, max_rules: int) -> list[Rule]:
        found = self.cover(max_rules, PATHS_PER_RULE * max(max_rules, MAX_RULES))
        if found is not None:
            return self._on_columns(found)
        if self.target.form != "graph":
            rules = self._on_totals() if self.target.form == "card" else self._listed()
            return self.as_written(list(rules), max_rules)
        graph = self._graph(MAX_ORDERED_NODES)
        paths = count_paths(graph) if graph else 10**15
        count = f"{paths:,}" if paths < 10**15 else "over 10^15"
        raise _too_many(f"graph has {count} paths", max_rules)

    def _graph(self, node_limit: int) -> Graph | None:
        """The written graph without points and parts, whose terminals are answers."""
        leaf = self.target.leaf
        with suppress(robdd.NodeLimitError):
            return self.model.unrolled(lambda score: self.answer_of[leaf(score)], node_limit)
        return None

    def cover(self, max_rules: int, max_paths: int) -> Cover | None:
        """Rules on columns, or None as soon as it is clear that they are too many."""
        if self.model.has_slopes:
            return None
        if self.target.form != "graph":
            max_rules, max_paths = min(max_rules, SHORT), PATHS_PER_RULE * SHORT
        graph = self._graph(max(max_paths, self.model.n_nodes))
        if graph is None or count_paths(graph) > max_paths:
            return None
        return cover(self.words, graph, max_rules)

    def counts(self, found: Cover) -> list[tuple[float, ...]]:
        """The weight of each class that meets each rule; () if that was never counted."""
        counter = self.counter
        if counter is None:
            stored = {steps: counts for steps, _, counts in self.model.rule_counts}
            return [stored.get(steps, ()) for steps, _ in found]
        everyone = counter.everyone
        sides = [(everyone ^ rows, rows) for rows in counter.holds]
        sets = (reduce(and_, (sides[t][o] for t, o in steps), everyone) for steps, _ in found)
        return list(map(tuple, counter.count(sets).weights.tolist()))

    def _on_columns(self, found: Cover) -> list[Rule]:
        leaves = defaultdict(list)
        for leaf, answer in self.answer_of.items():
            leaves[answer].append(leaf)

        def place(counted: tuple[tuple[Steps, int], tuple[float, ...]]) -> tuple[float, ...]:
            (steps, answer), counts = counted
            rank = -self.values[answer] if self.is_banded else self.label_of(answer)
            return rank, -sum(counts), len(steps)

        counted = sorted(zip(found, self.counts(found), strict=True), key=place)
        return [self._rule(self._merged(s), leaves[answer], c) for (s, answer), c in counted]

    def _merged(self, literals: Sequence[Literal]) -> list[Condition | RowCondition]:
        """A condition for each column and each part that is asked."""
        by_column, merged = defaultdict(list), list[Condition | RowCondition]()
        for test, outcome in literals:
            if test < 0:
                holds = partial(_has_score, self.scorer(Graph(((test, NO, YES),), 0)), {outcome})
                merged.append(RowCondition(self.words.literal(test, outcome), holds))
            else:
                by_column[self.words.column(test)].append((test, outcome))
        conditions = map(self.words.condition, by_column.values())
        return merged + [condition for condition in conditions if not condition.is_everything]

    def _listed(self) -> Iterator[Rule]:
        """The rules as they were written, each for the rows that no earlier one has taken."""
        rules, otherwise = rules_of(self.model.written.graph)
        numbered = decision_list([(when, ~at) for at, (when, _) in enumerate(rules)], ~len(rules))
        first, counts = self.scorer(numbered), self._list_counts([when for when, _ in rules])
        for at, (literals, end) in enumerate([*rules, ([], otherwise)]):
            conditions = self._merged(literals)
            if at:
                is_open = partial(_has_score, first, range(at, len(rules) + 1))
                conditions.append(RowCondition(ELSE, is_open))
            yield self._rule(conditions, [~end], counts[at])

    def _list_counts(self, rules: Sequence[Sequence[Literal]]) -> list[tuple[float, ...]]:
        """The weight of each class that each rule of a list takes, and last what is left."""
        graph, (nodes, passing) = self.model.written.graph, self.edges
        if nodes is None or passing is None:
            return [()] * (len(rules) + 1)
        head, taken = graph.root, []
        for literals in rules:
            ref = head
            for _, outcome in literals:
                high = passing.weights[ref]
                counts = high if outcome else nodes.weights[ref] - high
                head, ref = graph.nodes[ref][2 - outcome], graph.nodes[ref][1 + outcome]
            taken.append(counts)
        taken.append(self.leaves.weights.sum(0) - sum(taken))
        return [tuple(counts.clip(0).tolist()) for counts in taken]

    def _on_totals(self) -> Iterator[Rule]:
        """A rule for each leaf of a table, or for each band of totals that has one label."""
        target, bands = self.target, [[leaf] for leaf in self.used]
        if not isinstance(target.readout, Table):
            slices = [slice(None)]
            if self.has_bounds:
                ones = np.ones((len(self.used), 1))
                counted = target.leaves if target.leaves.rows.any() else Counts(ones, ones[:, 0])
                slices = total_bands(replace(target, leaves=counted))
            runs = (groupby(self.used[band], self.label_of) for band in slices)
            bands = [list(band) for run in runs for _, band in run]
        leaves, score = target.places(target.scores), self.scorer()
        for band in bands:
            scores = target.scores[np.isin(leaves, band)].tolist()
            holds = partial(_has_score, score, set(scores))
            condition = RowCondition(self._total_text(scores), holds)
            yield self._rule([condition], band, self.counts_at(band))

    def _total_text(self, scores: list[int]) -> str:
        """Some scores in the words and units of the printed card."""
        target, readout = self.target, self.target.readout
        if isinstance(readout, Table) and readout.period:
            return f"total mod {readout.period} = {scores[0] % readout.period}"
        base, step = Decimal(0), Decimal(1)
        if formula := target.additive:
            base, step = Decimal(str(formula.base)), Decimal(str(formula.step))

        def ends(scores: Any) -> list[str]:
            totals = (base + step * int(scores[at] + readout.start) for at in (0, -1))
            return [exact_text(total) for total in sorted(totals)]

        (low, high), (lowest, highest) = ends(scores), ends(target.scores)
        if low == high:
            return f"total = {low}"
        if low == lowest:
            return f"total <= {high}"
        return f"total >= {low}" if high == highest else f"{low} <= total <= {high}"

    def _rule(
        self,
        conditions: Sequence[Condition | RowCondition],
        leaves: Sequence[int],
        counts: tuple[float, ...],
    ) -> Rule:
        """The rule of rows that end at some of these leaves, which have one label."""
        values = [self.values[leaf] for leaf in leaves]
        bounds = (min(values), max(values)) if self.has_bounds else None
        return self.rule(conditions, self.label_of(leaves[0]), counts, bounds)


def _has_score(score: Callable[[Any], int], scores: Container[int], row: Any) -> bool:
    return score(row) in scores


def _has_class(target: Target, score: Callable[[Any], Any], position: int, row: Any) -> bool:
    scores = np.zeros((1, len(target.labels)), np.int64) + score(row)
    return bool(target.places(scores)[0] == position)
