"""Claims about all possible rows, each proved or refuted with a counter-example."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import compress, pairwise
from operator import or_, xor
from typing import TYPE_CHECKING, Any

import numpy as np

import robdd
from learner.model.words import label_text
from learner.reasons.constraints import read_conditions
from learner.reasons.examples import STRANGE_NOTE, example_row, find_example, ranked
from learner.reasons.names import find_column, find_label, listing, row_text
from learner.reasons.space import Compiled, compile_labels, limited, remember
from learner.table.column import Column, quoted
from learner.table.conditions import Condition, conjunction
from learner.table.domain import STRANGE, Choice, Domain

if TYPE_CHECKING:
    from learner.model import Fitted

Pair = tuple[Choice, Choice]  # two values of one column
Fault = Callable[[Any, Any], Any]  # of a function before and after; works on flags as well


@dataclass(frozen=True)
class Verdict:
    """The outcome of a check. It is true if the claim is proved."""

    claim: str
    rows: tuple[dict[str | int, Any], ...] = ()  # one or two that refute it
    labels: tuple[Any, ...] = ()  # of those rows
    columns: tuple[str | int, ...] = ()  # those that matter in them
    needs_unseen: bool = False  # it holds unless a blank or a category is new to its column
    note: str = ""

    @property
    def holds(self) -> bool:
        return not self.rows

    @property
    def counterexample(self) -> Any:
        """None if the claim holds; else a row, or a pair of rows that differ in one column."""
        return self.rows[0] if len(self.rows) == 1 else self.rows or None

    def __bool__(self) -> bool:
        return self.holds

    def __str__(self) -> str:
        lines = [f"{'Proved' if self.holds else 'Refuted'}: {self.claim}."]
        for row, label in zip(self.rows, self.labels, strict=True):
            values = row_text({column: row[column] for column in self.columns})
            lines.append(f"  {values or 'any row'} -> {label_text(label)}")
        return "\n".join(filter(None, [*lines, STRANGE_NOTE * self.needs_unseen, self.note]))


def check_implies(
    model: "Fitted", conditions: Any, label: Any, *, node_limit: int | None = None
) -> Verdict:
    """Whether every possible row that meets `conditions` gets `label`.

    `conditions` is text such as "age > 40 and job in {a, b}", a list of such texts or of
    `Condition`s, or a dict. A dict gives each column a value, None for a blank, a list or set of
    values, an inclusive range (low, high) with None for an open end, or text such as "> 40".

    >>> import learner
    >>> model = learner.fit({"age": range(60)}, ["young"] * 30 + ["old"] * 30)
    >>> check_implies(model, {"age": (40, None)}, "old").holds
    True
    >>> print(check_implies(model, "age >= 29", "old"))
    Refuted: the prediction is old whenever age >= 29.
      age = 29 -> young
    """
    wanted, given = find_label(model, label), read_conditions(model, conditions)
    when = f"whenever {conjunction(given.values(), blanks=True)}" if given else "on every row"
    claim = f"the prediction is {label_text(model.labels[wanted])} {when}"
    if not all(given.values()):
        return Verdict(claim, note="No possible row meets these conditions.")
    compiled = compile_labels(model, node_limit)
    space, note = compiled.space, _unseen_note(list(given.values()))
    example = find_example(space, compiled.graph, np.arange(len(model.labels)) != wanted, given)
    if example is None:
        return Verdict(claim, note=note)
    row = example_row(model.columns, space, example)
    for name, condition in given.items():
        if name not in space.places:
            row[condition.column] = condition.domain.value(ranked(condition)[0].known)
    asked = {space.domains[place].column.name for place in example.asked}
    columns = tuple(c.key for c in model.columns if c.name in asked or c.name in given)
    return Verdict(
        claim, (row,), (model.labels[example.terminals[0]],), columns, example.is_strange, note
    )


def _unseen_note(conditions: list[Condition]) -> str:
    """Point out categories that training never saw, which may be misspelt."""
    unseen = [
        category
        for condition in conditions
        for category in list(condition.domain.categories)[len(condition.domain.column.categories) :]
    ]
    return f"Not seen in training: {listing(unseen)}." if unseen else ""


def check_ignores(model: "Fitted", column: Any, *, node_limit: int | None = None) -> Verdict:
    """Whether no change to `column` alone, to a blank included, can change a row's label.

    >>> import learner
    >>> table = {"age": range(60), "sex": ["f", "m"] * 30}
    >>> model = learner.fit(table, ["young"] * 30 + ["old"] * 30)
    >>> check_ignores(model, "sex").holds, check_ignores(model, "age").labels
    (True, ('young', 'old'))
    """
    found = find_column(model, column)
    claim = f"the prediction ignores {quoted(found.name)}"
    domain = remember(model).domains.get(found.index)
    if domain is None:
        return Verdict(claim)
    pairs = _neighbours(domain) if found.is_ordered else []
    best, *others = sorted(domain.choices())
    pairs += [(best, other) for other in others]
    flags = np.eye(len(model.labels), dtype=bool)[1:]
    verdict = Verdict(claim)
    for limit in range(STRANGE + 1):
        if level := [pair for pair in pairs if max(side.oddness for side in pair) == limit]:
            refuted = _refute(model, claim, found, level, flags, xor, node_limit)
            if not refuted.holds and not refuted.needs_unseen:
                return refuted
            verdict = refuted if verdict.holds else verdict
    return verdict


def check_monotone(
    model: "Fitted",
    column: Any,
    label: Any = None,
    *,
    increasing: bool = True,
    order: Sequence[Any] | None = None,
    node_limit: int | None = None,
) -> Verdict:
    """Whether the prediction never falls as `column` alone rises; or never rises, if so asked.

    Labels rank as in `model.classes`, unless `label` names one to rank above all others. A column
    of categories needs an `order`, lowest first. Blanks have no rank, so `column` itself is never
    blank; the other columns may be.

    >>> import learner
    >>> model = learner.fit({"age": range(60)}, ["young"] * 30 + ["old"] * 30)
    >>> check_monotone(model, "age", "old").holds
    True
    >>> print(check_monotone(model, "age", "young"))
    Refuted: a rise in age never turns young into another label.
      age = 29 -> young
      age = 30 -> old
    """
    found, classes = find_column(model, column), np.arange(len(model.labels))
    if label is None:
        flags = classes >= classes[1:, None]
        ranking = " < ".join(map(label_text, model.labels))
        harm = f"{'lowers' if increasing else 'raises'} the prediction ({ranking})"
    else:
        flags = (classes == find_label(model, label))[None]
        names = label_text(model.labels[find_label(model, label)]), "another label"
        harm = "turns " + " into ".join(names if increasing else names[::-1])
    claim = f"a rise in {quoted(found.name)} never {harm}"
    tested = remember(model).domains.get(found.index)
    pairs = _rises(tested or Domain(found, ()), order)
    if tested is None:
        return Verdict(claim)
    flags = flags if increasing else ~flags
    return _refute(model, claim, found, pairs, flags, lambda was, now: was & ~now, node_limit)


def _rises(domain: Domain, order: Sequence[Any] | None) -> list[Pair]:
    """Each step up the column. If no step lowers the prediction, no run of steps does."""
    column = domain.column
    if column.is_ordered:
        if order is not None:
            raise ValueError(f"Column {column.key!r} has an order of its own. Leave out `order`.")
        return _neighbours(domain)
    seen = listing(list(column.categories))
    if order is None and "text" in column.families:
        raise ValueError(
            f"Column {column.key!r} holds categories, which have no order. "
            f"Pass `order`, a list of them from lowest to highest. They are {seen}."
        )
    cells = [domain.locate(column.read(c)) for c in (column.categories if order is None else order)]
    if len(set(cells)) < len(cells) or max(cells, default=0) >= len(column.categories):
        raise ValueError(
            f"`order` must list categories of column {column.key!r}, each once. They are {seen}."
        )
    return list(pairwise(map(domain.choice, cells)))


def _neighbours(domain: Domain) -> list[Pair]:
    """The values on both sides of each cut."""
    numbers = [number for number in domain.cells if number != domain.blank]
    return [
        (domain.choice(low, domain.cells[high].first), domain.choice(high, domain.cells[low].last))
        for low, high in pairwise(numbers)
    ]


def _refute(
    model: "Fitted",
    claim: str,
    column: Column,
    pairs: list[Pair],
    flags: np.ndarray,
    fault: Fault,
    node_limit: int | None,
) -> Verdict:
    """Look for a row that shows the fault when `column` moves between the values of a pair.

    Each row of `flags` is a set of classes. The fault is one of membership, before and after.
    """
    compiled = compile_labels(model, node_limit)
    space, place = compiled.space, compiled.space.places[column.name]
    domain = space.domains[place]
    moves = {(domain.state_of[a.cell], domain.state_of[b.cell]): (a, b) for a, b in pairs[::-1]}
    with limited(node_limit, f"Checking column {column.key!r}") as limit:
        faulty = _faulty_rows(compiled, place, list(moves), flags, fault, limit)
    example = find_example(space, space.read(faulty), np.array([False, True]))
    if example is None:
        return Verdict(claim)
    row = example_row(model.columns, space, example)
    states = [d.state_of[c.cell] for d, c in zip(space.domains, example.choices, strict=True)]
    paths = [
        compiled.graph.follow([*states[:place], state, *states[place + 1 :]])
        for state in range(len(domain.signatures))
    ]
    ends = [path.terminal for path in paths]
    move = next(m for m in reversed(moves) if fault(*flags[:, [ends[at] for at in m]].T).any())
    asked = {space.domains[at].column.index for state in move for at in paths[state].states}
    return Verdict(
        claim,
        rows=tuple(row | {column.key: domain.value(side.known)} for side in moves[move]),
        labels=tuple(model.labels[ends[state]] for state in move),
        columns=tuple(model.columns[at].key for at in sorted(asked)),
        needs_unseen=example.is_strange or any(side.oddness >= STRANGE for side in moves[move]),
    )


def _faulty_rows(
    compiled: Compiled,
    place: int,
    moves: list[tuple[int, int]],
    flags: np.ndarray,
    fault: Fault,
    node_limit: int,
) -> robdd.Function:
    """The values of the other columns under which some move of the column shows the fault."""
    space = compiled.space
    bdd = space.manager(node_limit)
    diagram = compiled.diagram.bdd.copy(compiled.diagram, bdd)
    wheres = [diagram.where(label) for label in range(flags.shape[1])]
    faulty = bdd.false
    for members in flags:
        inside = reduce(or_, compress(wheres, members), bdd.false)
        states = {state for move in moves for state in move}
        given = {state: bdd.let(space.code(place, state), inside) for state in sorted(states)}
        for before, after in moves:
            faulty |= fault(given[before], given[after])
    return faulty
