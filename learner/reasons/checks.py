"""Claims about all possible rows, each proved or refuted with a counter-example."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise, product
from typing import Any

import numpy as np

from learner.model import Fitted
from learner.model.words import is_risk, label_text
from learner.reasons.compiling import (
    COMPILING,
    compile_lines,
    compile_model,
    keeps_points,
    limited,
    remember,
)
from learner.reasons.constraints import read_conditions, scope_text, unseen_note
from learner.reasons.examples import (
    STRANGE_NOTE,
    Example,
    find_example,
    find_gap,
    options_of,
    usual_first,
)
from learner.reasons.layers import Gauge
from learner.reasons.measures import (
    DIGITS,
    Measure,
    answer_text,
    find_aim,
    find_measure,
    has_measure,
    prediction,
)
from learner.reasons.names import MAX_LISTED, example_lines, find_column, find_label
from learner.reasons.space import Space
from learner.table.column import listing, quoted
from learner.table.domain import STRANGE, Choice, Domain

Move = tuple[Choice, Choice]  # from one value of a column to another

LABEL_NOTE = 'Both rows get the same label. To check the label alone, pass on="label".'


@dataclass(frozen=True)
class Verdict:
    """The outcome of a check. It is true if the claim is proved."""

    claim: str
    rows: tuple[dict[str | int, Any], ...] = ()  # one or two that refute it
    labels: tuple[Any, ...] = ()  # of those rows, or their amounts
    values: tuple[float, ...] = ()  # their probabilities or amounts, if the claim is about those
    columns: tuple[str | int, ...] = ()  # those that matter in them
    needs_unseen: bool = False  # it holds unless a column gets a kind of value that is new to it
    note: str = ""
    answers: tuple[str, ...] = field(default=(), repr=False)  # of the rows, in words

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
        lines += example_lines(self.rows, self.columns, self.answers)
        return "\n".join(filter(None, [*lines, STRANGE_NOTE * self.needs_unseen, self.note]))


def check_implies(
    model: Fitted,
    conditions: Any,
    label: Any = None,
    *,
    at_least: float | None = None,
    at_most: float | None = None,
    node_limit: int | None = None,
) -> Verdict:
    """Whether every possible row that meets `conditions` gets `label`.

    With `at_least` or `at_most` the claim is a limit on the amount, or on the probability of
    `label`, which is by default the event.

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
    aim, given = find_aim(model, label, at_least, at_most), read_conditions(model, conditions)
    claim = f"{aim.subject} is {aim.text} {scope_text(given)}"
    if not all(given.values()):
        return Verdict(claim, note="No possible row meets these conditions.")
    with limited(node_limit, COMPILING) as limit:
        compiled = compile_model(model, limit, by_label=aim.measure is None)
        options = options_of(compiled.space, given)
        example = find_example(compiled.space, compiled.gauge(~aim.flags), options, limit)
    if example is None:
        return Verdict(claim, note=unseen_note(given))
    return _refuted(model, claim, [example], aim.measure, unseen_note(given), given)


def _refuted(
    model: Fitted,
    claim: str,
    examples: list[Example],
    measure: Measure | None,
    note: str,
    given: dict[str, Any] | None = None,
) -> Verdict:
    leaves = [example.leaf(model) for example in examples]
    values = () if measure is None else tuple(measure.values[leaves].tolist())
    measure = measure and measure.parting(values)
    return Verdict(
        claim,
        rows=tuple(example.row(model.columns, given) for example in examples),
        labels=tuple(prediction(model, leaf) for leaf in leaves),
        values=values,
        columns=examples[0].keys(model.columns, given or ()),
        needs_unseen=any(example.is_strange for example in examples),
        note=note,
        answers=tuple(answer_text(model, leaf, measure) for leaf in leaves),
    )


def check_ignores(
    model: Fitted, column: Any, *, on: str = "risk", node_limit: int | None = None
) -> Verdict:
    """Whether no change to `column` alone, to a blank included, can change a row's probabilities.

    With `on="label"` only the label counts. For an amount, the amount does.

    >>> import learner
    >>> table = {"age": [20] * 30 + [60] * 30, "sex": ["f", "m"] * 30}
    >>> model = learner.fit(table, ["young"] * 30 + ["old"] * 30)
    >>> check_ignores(model, "sex").holds, check_ignores(model, "age").labels
    (True, ('young', 'old'))
    """
    found = find_column(model, column)
    if _is_on_label(model, on):
        subject = "the prediction ignores"
        watched: list[Measure | np.ndarray] = [np.array(model.leaf_labels)]
    elif model.target.is_amount or len(model.labels) == 2:
        watched = [measure := find_measure(model, None if has_measure(model) else model.labels[1])]
        subject = f"{measure.name} ignores"
    else:
        subject = "the probabilities ignore"
        watched = [find_measure(model, label) for label in model.labels]
    claim = f"{subject} {quoted(found.name)}"
    domain = remember(model).domains.get(found.index)
    if domain is None:
        return Verdict(claim)
    best, *others = sorted(domain.choices())
    moves = (_neighbours(domain) if found.is_ordered else []) + [(best, to) for to in others]
    return _compare(model, claim, domain, moves, watched, (1, -1), node_limit)


def check_monotone(
    model: Fitted,
    column: Any,
    label: Any = None,
    *,
    increasing: bool = True,
    order: Sequence[Any] | None = None,
    on: str = "risk",
    node_limit: int | None = None,
) -> Verdict:
    """Whether the risk or the amount never falls as `column` alone rises; or never rises.

    The risk is the probability of `label`, which is by default the event. With `on="label"` the
    claim is that a row never loses that label. With neither label nor event, the classes rank as in
    `model.classes`, and the claim is about each class taken with those above it.

    A column of categories needs an `order`, lowest first, unless it was declared with one. Blanks
    have no rank, so `column` itself is never blank; the other columns may be.

    >>> import learner
    >>> model = learner.fit({"age": range(60)}, ["young"] * 30 + ["old"] * 30)
    >>> check_monotone(model, "age", "old").holds
    True
    >>> print(check_monotone(model, "age", "young", on="label"))
    Refuted: a rise in age never turns young into another label.
      age = 29 -> young
      age = 30 -> old
    """
    found = find_column(model, column)
    harm, watched = _harm(model, label, increasing, _is_on_label(model, on))
    claim = f"a rise in {quoted(found.name)} never {harm}"
    domain = remember(model).domains.get(found.index)
    if domain is None and found.is_partial:  # a saved model has no categories to check `order` by
        return Verdict(claim)
    moves = _rises(domain or Domain(found, ()), order)
    if domain is None:
        return Verdict(claim)
    return _compare(model, claim, domain, moves, watched, (1 if increasing else -1,), node_limit)


def _is_on_label(model: Fitted, on: str) -> bool:
    if on not in ("risk", "label"):
        raise ValueError(f'on must be "risk" or "label", not {on!r}.')
    if on == "label":
        model.target.require_classes("labels")
    return on == "label"


def _harm(
    model: Fitted, label: Any, increasing: bool, is_on_label: bool
) -> tuple[str, list[Measure | np.ndarray]]:
    """What a monotone model never does, and the quantities that would show it."""
    verb = "lowers" if increasing else "raises"
    if label is None and not has_measure(model):
        names = list(map(label_text, model.labels))
        if is_on_label:
            return f"{verb} the prediction ({' < '.join(names)})", [np.array(model.leaf_labels)]
        # Rounded, since equal sums of different terms can differ in their last digits.
        tails = model.target.leaf_values[:, ::-1].cumsum(axis=1)[:, ::-1].round(12)
        return f"{verb} the probability of a higher class ({' < '.join(names)})", [
            Measure(f"the probability of at least {names[at]}", tails[:, at], True, DIGITS)
            for at in range(1, len(names))
        ]
    if not is_on_label:
        measure = find_measure(model, label)
        return f"{verb} {measure.name}", [measure]
    at = find_label(model, model.event if label is None else label)
    names = [label_text(model.labels[at]), "another label"]
    harm = "turns " + " into ".join(names if increasing else names[::-1])
    return harm, [np.array(model.leaf_labels) == at]


def _rises(domain: Domain, order: Sequence[Any] | None) -> list[Move]:
    """Each step up the column. If no step lowers the prediction, no run of steps does."""
    column = domain.column
    if column.is_ordered:
        if order is not None:
            raise ValueError(f"Column {column.key!r} has an order of its own. Leave out `order`.")
        return _neighbours(domain)
    seen = listing(list(column.categories), MAX_LISTED)
    if order is None and "text" in column.families and not column.is_ranked:
        raise ValueError(
            f"Column {column.key!r} holds categories, which have no order. "
            f"Pass `order`, a list of them from lowest to highest. They are {seen}."
        )
    cells = [domain.locate(column.read(c)) for c in (column.categories if order is None else order)]
    if column.is_partial:  # the categories that no test names were not saved, and all act alike
        return list(pairwise(map(domain.choice, cells)))
    if len(set(cells)) < len(cells) or max(cells, default=0) >= len(column.categories):
        raise ValueError(
            f"`order` must list categories of column {column.key!r}, each once. They are {seen}."
        )
    return list(pairwise(map(domain.choice, cells)))


def _neighbours(domain: Domain) -> list[Move]:
    """The values on both sides of each cut, without and with the strange ones between them."""
    cells = domain.cells
    numbers = [number for number in cells if number != domain.blank]
    usual = [number for number in numbers if cells[number].oddness < STRANGE]
    return [
        (domain.choice(low, cells[high].first), domain.choice(high, cells[low].last))
        for low, high in dict.fromkeys([*pairwise(usual), *pairwise(numbers)])
    ]


def _compare(
    model: Fitted,
    claim: str,
    domain: Domain,
    moves: list[Move],
    watched: list[Measure | np.ndarray],
    signs: Sequence[int],
    node_limit: int | None,
) -> Verdict:
    """Look for a row on which a move lowers (sign 1) or raises (sign -1) a watched quantity."""
    moves = [(a, b) for a, b in moves if domain.state_of[a.cell] != domain.state_of[b.cell]]
    if not moves:
        return Verdict(claim)
    quantities = [q.values if isinstance(q, Measure) else q for q in watched]
    with limited(node_limit, f"Checking column {domain.column.key!r}") as limit:
        if keeps_points(model):  # it has one quantity, which follows the total
            (values,) = quantities
            space, total = compile_lines(model, domain, limit)
            turn = 1 if values[0] <= values[-1] else -1
            found = _harmed(space, domain, moves, [total], [turn * sign for sign in signs], limit)
            if found is None:
                return Verdict(claim)
            pair = [side._replace(asked=[*range(len(space.domains))]) for side in found[1]]
            if values[pair[0].leaf(model)] != values[pair[1].leaf(model)]:
                return _refuted_by(model, claim, pair, watched[0])
        by_label = not any(isinstance(quantity, Measure) for quantity in watched)
        compiled = compile_model(model, limit, by_label)
        gauges = list(map(compiled.gauge, quantities))
        found = _harmed(compiled.space, domain, moves, gauges, signs, limit)
    return _refuted_by(model, claim, found[1], watched[found[0]]) if found else Verdict(claim)


def _harmed(
    space: Space,
    domain: Domain,
    moves: list[Move],
    gauges: list[Gauge],
    signs: Sequence[int],
    node_limit: int,
) -> tuple[int, list[Example]] | None:
    """The number of a gauge that some move turns the wrong way, and the rows before and after it.

    The column's states are replaced by the moves, once by where they start and once by where they
    end, so one search for a gap between two graphs covers them all.
    """
    place = space.places[domain.column.name]
    if place not in gauges[0].graph.places:
        return None
    states = np.array([[domain.state_of[side.cell] for side in move] for move in moves])
    options = options_of(space)
    options[place] = [
        Choice(max(a.oddness, b.oddness), at / len(moves), a.cell, a.known)
        for at, (a, b) in enumerate(moves)
    ]
    for allowed, (number, gauge), sign in product(usual_first(options), enumerate(gauges), signs):
        moved = (gauge.graph.moved(place, side) for side in states.T[::sign])
        first, second = (Gauge(graph, gauge.values) for graph in moved)
        if row := find_gap(space, first, second, allowed, node_limit, is_any=True):
            pair = [row._replace(states=[*row.states], choices=[*row.choices]) for _ in "ab"]
            for side, choice in zip(pair, moves[row.states[place]], strict=True):
                side.states[place], side.choices[place] = domain.state_of[choice.cell], choice
            return number, pair
    return None


def _refuted_by(
    model: Fitted, claim: str, pair: list[Example], quantity: Measure | np.ndarray
) -> Verdict:
    is_same = len({prediction(model, side.leaf(model)) for side in pair}) == 1
    note = LABEL_NOTE * (is_same and not is_risk(model.target))
    return _refuted(model, claim, pair, quantity if isinstance(quantity, Measure) else None, note)
