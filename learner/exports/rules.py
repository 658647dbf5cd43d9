"""A model as rules, each of which is true on its own.

Glossary
    answer  what the rules tell apart: the label, or the risk or amount if there is no other label
"""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial, reduce
from itertools import groupby
from operator import and_
from typing import Any

import numpy as np

import robdd
from learner.exports.covers import Cover, Steps, count_paths, cover
from learner.exports.program import additive
from learner.exports.rule import ELSE, RowCondition, Rule, Rules
from learner.graph import NO, YES, Graph
from learner.model import Fitted
from learner.model.census import Census
from learner.model.fitted import MAX_ORDERED_NODES, RuleCounts
from learner.model.readouts import Formula, Table
from learner.model.walker import card_scorer, graph_scorers
from learner.table import match_labels
from learner.table.conditions import Condition
from learner.table.labels import label_column
from learner.table.routing import pack, row_scores
from learner.text.printing import part_lines
from learner.text.view import View, total_bands
from learner.text.words import (
    Wording,
    amount_text,
    label_text,
    points_text,
    share_text,
    target_name,
)
from learner.written import Literal, decision_list, rules_of

MAX_RULES = 2000
SHORT = 32  # past this many rules on columns, a card or a list is clearer as it was written
PATHS_PER_RULE = 10  # the paths that may be walked for each rule allowed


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
    found: list[Rule] = []
    preamble: list[str] = []
    for at, name in enumerate(model.outputs or [None]):
        finder = _Finder(model.output(at), name)
        if X is not None:
            finder.count_on(X, y)
        found += finder.rules(max_rules)
        preamble += finder.preamble
    rules = Rules(found)
    rules.preamble = preamble
    rules.note = " ".join(Wording(model).blanks()) or None if preamble else None
    return rules


def counted_rules(model: Fitted) -> tuple[RuleCounts, ...]:
    """The model's rules on columns with their training rows, or none if it has too many.

    A saved model's own counts cannot tell which way rows came to a shared node.
    """
    if model.census is None:
        return model.rule_counts
    finder = _Finder(model, None)
    found = finder.cover(MAX_RULES) or []
    labels = (finder.label_of(answer) for _, answer in found)
    return tuple(zip((steps for steps, _ in found), labels, finder.counts(found), strict=True))


class _Finder:
    """The rules of one output. Each answer is numbered by the first leaf that gives it."""

    def __init__(self, model: Fitted, output: str | None) -> None:
        self.model, self.output, self.words = model, output, Wording(model)
        self.target = target = model.target
        self.census, self.leaves = model.census, target.leaves
        self.edges = target.nodes, target.passing
        self.is_weighted = not np.allclose(self.leaves.rows, self.leaves.weights.sum(1))
        self.preamble: list[str] = []
        self.used = np.unique(target.leaf_of[target.scores - target.scores[0]]).tolist()
        self.values = target.leaf_values[:, target.event or 0].tolist()  # risks or amounts
        seen = [leaf for leaf in self.used if target.leaves.rows[leaf]]
        self.is_banded = target.is_amount or (
            target.event is not None
            and len({target.leaf_labels[leaf] for leaf in seen or self.used}) == 1
            and len({self.values[leaf] for leaf in self.used}) > 1
        )
        is_graded = isinstance(target.readout, Formula) or target.cutoff is not None
        self.is_risk = not target.is_amount and (self.is_banded or is_graded)
        told = self.values if self.is_banded else target.leaf_labels
        first: dict[float, int] = {}
        self.answer_of = {leaf: first.setdefault(told[leaf], leaf) for leaf in self.used}

    def label_of(self, leaf: int) -> int:
        return 0 if self.target.is_amount else self.target.leaf_labels[leaf]

    def count_on(self, X: Any, y: Any) -> None:
        """Count on other rows. Labels that the model does not know come after its classes."""
        model, width = self.model, self.leaves.weights.shape[1]
        outcomes = model.outcomes(X)
        given, labels = label_column(y, len(outcomes)), np.zeros(len(outcomes), np.intp)
        if not self.target.is_amount:
            labels = match_labels(given, model.class_array, allow_new=True) % (width + 1)
        self.census = census = Census([*map(pack, outcomes.T)], labels, width + 1)
        scores = row_scores(model.written, census.holds, len(labels))[0]
        self.leaves = census.by_place(self.target.places(scores), len(self.values))
        self.edges, self.is_weighted = census.by_node(model.written), False

    def rules(self, max_rules: int) -> list[Rule]:
        found, form = self.cover(max_rules), self.target.form
        if found is not None:
            return self._on_columns(found)
        if form != "graph":
            rules = list(self._on_totals() if form == "card" else self._listed())
            if len(rules) <= max_rules:
                written = self.model.written
                for number in range(len(written.parts)):
                    self.preamble += part_lines(View(self.model), number)
                return rules
            size = f"model has {len(rules):,} rules as it is written"
        else:
            graph = self._graph(MAX_ORDERED_NODES)
            paths = count_paths(graph) if graph else 10**15
            size = f"graph has {f'{paths:,}' if paths < 10**15 else 'over 10^15'} paths"
        raise ValueError(
            f"The {size}, too many for max_rules={max_rules}. Raise max_rules, "
            "fit with max_nodes, or print the model, which states each shared node once."
        )

    def _graph(self, node_limit: int) -> Graph | None:
        """The written graph without points and parts, whose terminals are answers."""
        written, leaf = self.model, self.target.leaf
        with suppress(robdd.NodeLimitError):
            return written.unrolled(lambda score: self.answer_of[leaf(score)], node_limit)
        return None

    def cover(self, max_rules: int) -> Cover | None:
        """Rules on columns, or None as soon as it is clear that they are too many."""
        is_graph = self.target.form == "graph"
        budget = PATHS_PER_RULE * (max(max_rules, MAX_RULES) if is_graph else SHORT)
        graph = self._graph(max(budget, self.model.n_nodes))
        if graph is None or count_paths(graph) > budget:
            return None
        return cover(self.words, graph, max_rules if is_graph else min(max_rules, SHORT))

    def counts(self, found: Cover) -> list[tuple[float, ...]]:
        """The weight of each class that meets each rule; () if that was never counted."""
        census = self.census
        if census is None:
            stored = {steps: counts for steps, _, counts in self.model.rule_counts}
            return [stored.get(steps, ()) for steps, _ in found]
        everyone = census.everyone
        sides = [(everyone ^ rows, rows) for rows in census.holds]
        sets = (reduce(and_, (sides[t][o] for t, o in steps), everyone) for steps, _ in found)
        return list(map(tuple, census.count(sets).weights.tolist()))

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
                holds = partial(_has_score, self._linked(Graph(((test, NO, YES),), 0)), {outcome})
                merged.append(RowCondition(self.words.literal(test, outcome), holds))
            else:
                by_column[self.words.column(test)].append((test, outcome))
        conditions = map(self.words.condition, by_column.values())
        return merged + [condition for condition in conditions if not condition.is_everything]

    def _linked(self, graph: Graph | None = None) -> Any:
        """The model, or another graph over its tests and parts, in the form that scores a row."""
        written, tests = self.model.written, self.model.tests
        if graph is not None:
            written = replace(written, nodes=graph.nodes, roots=(graph.root,))
        keys = [column.key for column in self.model.columns]
        if graph is None and self.model.card:
            return card_scorer(written, tests, self.model.point_tables, keys)
        return graph_scorers(written, tests, keys)[0]

    def _listed(self) -> Iterator[Rule]:
        """The rules as they were written, each for the rows that no earlier one has taken."""
        graph, (nodes, passing) = self.model.written.graph, self.edges
        rules, otherwise = rules_of(graph)
        numbered = decision_list([(when, ~at) for at, (when, _) in enumerate(rules)], ~len(rules))
        first, head, left = self._linked(numbered), graph.root, self.leaves.weights.sum(0)
        for at, (literals, end) in enumerate([*rules, ([], otherwise)]):
            counts, ref = left, head
            for _, outcome in literals:
                assert (
                    nodes and passing
                )  # only the first model file lacked them, and it had no lists
                counts = (
                    passing.weights[ref] if outcome else nodes.weights[ref] - passing.weights[ref]
                )
                head, ref = graph.nodes[ref][2 - outcome], graph.nodes[ref][1 + outcome]
            left = left - counts
            is_open = RowCondition(ELSE, partial(_has_score, first, range(at, len(rules) + 1)))
            conditions = [*self._merged(literals), *[is_open] * bool(at)]
            yield self._rule(conditions, [~end], tuple(counts.clip(0).tolist()))

    def _on_totals(self) -> Iterator[Rule]:
        target, readout = self.target, self.target.readout
        self.preamble += self._card_lines()
        self.preamble += View(self.model).sentences if isinstance(readout, Formula) else ()
        bands = [[leaf] for leaf in self.used]
        if isinstance(readout, Formula):
            runs = (groupby(self.used[band], self.label_of) for band in total_bands(target))
            bands = [list(band) for run in runs for _, band in run]
        leaves, root = readout.leaves(target.scores), self._linked()
        for band in bands:
            totals = target.scores[np.isin(leaves, band)].tolist()
            condition = RowCondition(
                self._total_text(totals), partial(_has_score, root, set(totals))
            )
            yield self._rule([condition], band, tuple(self.leaves.weights[band].sum(0).tolist()))

    def _card_lines(self) -> Iterator[str]:
        formula, name = additive(self.target), f" for {self.output}" * bool(self.output)
        yield f"start the total{name} at {amount_text(formula.base) if formula else 0}"
        for conditions, (points,) in self.model.card:
            if points:
                when = self.words.conjunction(conditions)
                yield f"if {when} then {points_text(self.target, points)}"

    def _total_text(self, totals: list[int]) -> str:
        target, readout = self.target, self.target.readout
        if isinstance(readout, Table) and readout.period:
            return f"total mod {readout.period} = {totals[0] % readout.period}"
        ends = np.array([totals[0], totals[-1]])
        low, high = map(amount_text, formula.at(ends) if (formula := additive(target)) else ends)
        if low == high:
            return f"total = {low}"
        if totals[0] == target.scores[0]:
            return f"total <= {high}"
        return f"total >= {low}" if totals[-1] == target.scores[-1] else f"{low} <= total <= {high}"

    def _rule(
        self,
        conditions: Sequence[Condition | RowCondition],
        leaves: Sequence[int],
        counts: tuple[float, ...],
    ) -> Rule:
        """The rule of rows that end at some of these leaves, which have one label."""
        target, position = self.target, self.label_of(leaves[0])
        values = [self.values[leaf] for leaf in leaves]
        low, high = min(values), max(values)
        support = sum(counts) if counts else None
        if target.is_amount:
            label, digits = low if low == high else None, None if additive(target) else 4
            answer = " to ".join(dict.fromkeys(amount_text(end, digits) for end in (low, high)))
        else:
            label = target.labels[position]
            answer = label_text(label)
        if self.is_risk:
            answer += f", risk {' to '.join(dict.fromkeys(map(share_text, (low, high))))}"
        is_counted = bool(support) and not target.is_amount
        return Rule(
            conditions=tuple(conditions),
            label=label,
            support=support,
            accuracy=counts[position] / sum(counts) if is_counted else None,
            bounds=(low, high) if self.is_risk or target.is_amount else None,
            observed=counts[target.event or 0] / sum(counts)
            if is_counted and self.is_risk
            else None,
            output=self.output,
            answer=f"{target_name(target)} = " * bool(self.output) + answer,
            is_weighted=self.is_weighted,
        )


def _has_score(root: Any, scores: Container[int], row: Any) -> bool:
    return root(row) in scores
