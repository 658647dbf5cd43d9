"""All possible rows of one or two models, and what a model makes of each.

The tests on a column divide its values into states. A row is then a state for each tested column,
and a place is a column's position in such a row. Arrays of rows are (places, rows).
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from math import prod
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

import robdd
from learner.graph import YES, Graph
from learner.model import Fitted
from learner.model.readouts import Table
from learner.table.bins import Bins
from learner.table.cells import Cells
from learner.table.column import TIME_FAMILIES, Column
from learner.table.domain import UNUSUAL, Choice, Domain, can_hold
from learner.table.routing import output_scores, pack
from learner.table.scalars import category_order
from learner.table.tests import InSet, Ladder, Test
from learner.written import Line, Literal

MAX_PLAIN_LINES = 10_000  # of a card whose parts are written out


class Term(NamedTuple):
    """A line of a card. A row gets its points times the product of its states' factors."""

    factors: dict[int, np.ndarray]  # by place: 0 or 1 for each state, or the rungs of a slope
    points: tuple[float, ...]


class Space:
    """Some columns in an order, each with its states."""

    def __init__(self, domains: Sequence[Domain]) -> None:
        self.domains = list(domains)
        self.places = {domain.column.name: place for place, domain in enumerate(domains)}
        self._outcomes = {
            test: (place, outcomes)
            for place, domain in enumerate(domains)
            for test, outcomes in zip(domain.tests, np.array(domain.signatures).T, strict=True)
        }

    def domain(self, column: Column) -> Domain | None:
        """The states of a column, or None if it is not tested."""
        return self.domains[self.places[column.name]] if column.name in self.places else None

    @cached_property
    def choices(self) -> list[list[Choice]]:
        """The most natural value of each state."""
        return [domain.choices() for domain in self.domains]

    def outcomes(self, test: Test) -> tuple[int, np.ndarray]:
        """A test's place, and its outcome for each state there; for a slope, the rungs reached."""
        if isinstance(test, Ladder) and test not in self._outcomes:
            places, outcomes = zip(*map(self.outcomes, test.thresholds), strict=True)
            self._outcomes[test] = places[0], np.sum(outcomes, axis=0, dtype=np.int64)
        return self._outcomes[test]

    def factors(self, model: Fitted, conditions: Sequence[Literal]) -> dict[int, np.ndarray]:
        """The factors of some conditions, which ask no part."""
        factors: dict[int, np.ndarray] = {}
        for test, outcome in conditions:
            place, outcomes = self.outcomes(model.tests[test])
            own = (outcomes if outcome else ~outcomes).astype(np.int64)
            factors[place] = factors.get(place, 1) * own
        return factors

    def terms(self, card: Fitted) -> list[Term]:
        return [
            Term(self.factors(card, line.conditions), line.points) for line in plain_lines(card)
        ]

    def row_states(self, known: Mapping[int, Any]) -> np.ndarray:
        """One row, given as a value from `Column.read` for each training position."""
        states = [domain.state(known[domain.column.index]) for domain in self.domains]
        return np.array(states, np.intp)[:, None]

    def locate(self, cells: Mapping[int, Cells], row_count: int) -> np.ndarray:
        """Many rows, given as the cells at each training position."""
        largest = max((len(domain.signatures) for domain in self.domains), default=0)
        rows = np.empty((len(self.domains), row_count), np.min_scalar_type(largest))
        for own, domain, (bins, state_of) in zip(rows, self.domains, self._bins, strict=True):
            own[:] = state_of.astype(rows.dtype).take(bins.locate(cells[domain.column.index]))
            if own.max() == len(domain.signatures):
                raise domain.impossible()
        return rows

    @cached_property
    def _bins(self) -> list[tuple[Bins, np.ndarray]]:
        """For each place, its bins and their states. One past the last state marks an empty bin."""
        found = []
        for domain in self.domains:
            bins, states = Bins(domain.column, domain.tests), domain.signatures
            numbers = {signature: state for state, signature in enumerate(states)}
            signatures = zip(*(bins.counts(test).tolist() for test in domain.tests), strict=True)
            found.append((bins, np.array([numbers.get(own, len(states)) for own in signatures])))
        return found

    def holds(self, model: Fitted, rows: np.ndarray) -> list[np.ndarray]:
        """For each test of the model, its outcome or its rungs on each row."""
        return [own.take(rows[place]) for place, own in map(self.outcomes, model.tests)]

    def scores(self, model: Fitted, rows: np.ndarray) -> np.ndarray:
        """Each row's exit or the sum of its points; (rows, classes) of them for many classes."""
        written, count = model.written, rows.shape[1]
        if model.form != "card" and count == 1:
            holds = written.with_parts([own.item() for own in self.holds(model, rows)], True)
            return np.array([~path(written.graph, holds)[1]])
        if model.form != "card":
            everyone = pack(np.ones(count, bool))
            packed = written.with_parts(list(map(pack, self.holds(model, rows))), everyone)
            return output_scores(written, written.graph.root, packed, count).astype(np.int64)
        holds = written.with_parts(self.holds(model, rows), np.ones(count, bool))
        scores = np.zeros((count, np.size(model.target.readout.start)), np.int64)
        for line in model.card:
            times = prod(holds[test] if side else ~holds[test] for test, side in line.conditions)
            scores += np.outer(times, line.points)
        return scores[:, 0] if model.target.has_leaves else scores

    def values(self, model: Fitted, rows: np.ndarray) -> np.ndarray:
        """(rows, classes) of probabilities, or (rows, 1) of amounts."""
        return model.target.values(self.scores(model, rows))


_spaces: WeakKeyDictionary[Fitted, Space] = WeakKeyDictionary()


def space_of(model: Fitted) -> Space:
    """The tested columns in their training order. It is remembered while the model lives."""
    if model not in _spaces:
        model.require_fitted()
        tests: dict[int, list[Test]] = {column.index: [] for column in model.tested_columns}
        for test in model.tests:
            tests[test.column.index].append(test)
        _spaces[model] = Space([_domain(own[0].column, own) for own in tests.values()])
    return _spaces[model]


def _domain(column: Column, tests: Sequence[Test]) -> Domain:
    """The domain in which special codes have cells of their own, and are as unusual as a blank.

    So are the categories that a model does not list, if it is known to have had others.
    """
    domain = Domain(column, tests, column.special)
    unusual = list(map(domain.locate, column.special))
    if column.is_partial and column.kind == "category":
        unusual.append(len(domain.categories))
    for number in unusual:
        domain.cells[number] = domain.cells[number]._replace(oddness=UNUSUAL)
    return domain


def has_totals(model: Fitted) -> bool:
    """Whether the model is a card whose answers follow from its totals by a formula."""
    return not isinstance(model.target.readout, Table)


def path(graph: Graph, holds: Sequence[bool]) -> tuple[list[int], int]:
    """The nodes that one row visits, and the terminal's ref."""
    nodes, ref = [], graph.root
    while ref >= 0:
        nodes.append(ref)
        test, low, high = graph.nodes[ref]
        ref = high if holds[test] else low
    return nodes, ref


def plain_lines(card: Fitted) -> list[Line]:
    """The lines that give points, with a line for each path through a part that one asks."""
    parts = card.written.parts
    waiting = [line for line in reversed(card.card) if any(line.points)]
    lines = []
    while waiting:
        line = waiting.pop()
        asked = next((literal for literal in line.conditions if literal[0] < 0), None)
        if asked is None:
            lines.append(line)
            continue
        rest = tuple(literal for literal in line.conditions if literal != asked)
        for literals in _paths(parts[~asked[0]], asked[1]):
            waiting.append(Line((*literals, *rest), line.points))
            if len(lines) + len(waiting) > MAX_PLAIN_LINES:
                raise robdd.NodeLimitError(
                    f"The card's parts come to over {MAX_PLAIN_LINES:,} lines when written out. "
                    'Fit with form="graph".'
                )
    return lines


def _paths(part: Graph, outcome: bool) -> Iterator[tuple[Literal, ...]]:
    """The literals on each path to one of the two terminals."""
    waiting: list[tuple[int, tuple[Literal, ...]]] = [(part.root, ())]
    while waiting:
        ref, literals = waiting.pop()
        if ref >= 0:
            test, low, high = part.nodes[ref]
            waiting += (low, (*literals, (test, False))), (high, (*literals, (test, True)))
        elif (ref == YES) == outcome:
            yield literals


def align(model: Fitted, other: Fitted) -> tuple[list[Column], Space]:
    """All the columns of either model, and the space of those that are tested.

    Columns are matched by name, or by position if only one model has names.
    """
    first, second = (other, model) if other.is_named and not model.is_named else (model, other)
    columns = {column.name: column for column in first.columns}
    renamed = {column: column for column in second.columns}
    if first.is_named != second.is_named and not {c.name for c in renamed} <= columns.keys():
        if len(first.columns) != len(second.columns):
            raise ValueError(
                f"One model has {len(first.columns)} named columns and the other has "
                f"{len(second.columns)} unnamed ones. Fit both with column names."
            )
        renamed = {c: replace(c, key=first.columns[c.index].key) for c in second.columns}
    for column in renamed.values():
        columns.setdefault(column.name, column)
    tests: dict[str, list[Test]] = {}
    joint: dict[str, Column] = {}
    for test in first.tests:
        tests.setdefault(test.column.name, []).append(test)
        joint[test.column.name] = test.column
    for test in second.tests:
        tests.setdefault(renamed[test.column].name, []).append(test)
    for column in map(renamed.__getitem__, second.tested_columns):
        joint[column.name] = _join(joint[column.name], column) if column.name in joint else column
    return list(columns.values()), Space([_domain(joint[name], tests[name]) for name in tests])


def respelled(model: Fitted, like: Fitted) -> Fitted:
    """The same model with its categories as `like` spells them, since `predict` takes either."""
    columns, tests = list(model.columns), list(model.tests)
    theirs = {column.name: column.respellings for column in like.tested_columns}
    for old in model.tested_columns:
        pairs = ((own, theirs.get(old.name, {}).get(f, [])) for f, own in old.respellings.items())
        spelt = {own[0]: new[0] for own, new in pairs if len(own) == len(new) == 1 and own != new}
        if spelt and old.kind == "category":
            column = replace(old, categories=tuple(spelt.get(c, c) for c in old.categories))
            columns[old.index] = column
            for at, test in enumerate(tests):
                if test.column == old and isinstance(test, InSet):
                    tests[at] = InSet(
                        column, tuple(spelt.get(c, c) for c in test.categories), test.blank
                    )
    return replace(model, columns=tuple(columns), tests=tuple(tests))


def _join(one: Column, two: Column) -> Column:
    """The column whose values both can read."""
    is_same_family = TIME_FAMILIES.get(one.kind) == TIME_FAMILIES.get(two.kind)
    if not is_same_family or not set(one.families) & set(two.families):
        raise ValueError(
            f"Column {one.key!r} is of kind {_kind(one)} in one model and {_kind(two)} in the "
            "other, so no row suits both. Give it one type and fit again."
        )
    both = replace(
        one,
        has_blanks=one.has_blanks or two.has_blanks,
        is_partial=one.is_partial or two.is_partial,
        special=tuple(sorted({*one.special, *two.special})),
    )
    if "boolean" in (one.kind, two.kind):
        return replace(both, kind="boolean", categories=(False, True), low=None, high=None)
    seen = {c for c in one.categories + two.categories if can_hold(one, c) and can_hold(two, c)}
    if one.kind == two.kind == "category":
        if one.categories == two.categories:
            return both
        return replace(both, categories=tuple(sorted(seen, key=category_order)), is_ranked=False)
    kinds = {column.kind for column in (one, two) if column.is_ordered}
    if "float" in kinds or any(isinstance(category, float) for category in seen):
        kinds = {"float"}
    ends = [end for c in (one, two) for end in (c.low, c.high) if end is not None]
    return replace(
        both,
        kind="datetime" if "datetime" in kinds else kinds.pop(),
        categories=(),
        low=min(ends, default=None),
        high=max(ends, default=None),
    )


def _kind(column: Column) -> str:
    return f"category ({column.families[0]})" if column.kind == "category" else column.kind
