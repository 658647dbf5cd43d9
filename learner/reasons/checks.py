"""Claims about all possible rows, each proved or refuted with a counter-example; and bounds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, product
from typing import Any

from learner.errors import OptionError
from learner.model import Fitted
from learner.reasons.compiling import compile_model, limited
from learner.reasons.conditions import read_conditions, scope_text, unseen_note
from learner.reasons.examples import (
    STRANGE_NOTE,
    Example,
    find_example,
    find_extreme,
    options_of,
)
from learner.reasons.pairs import Move, find_harm
from learner.reasons.questions import (
    MAX_LISTED,
    Measure,
    answer_text,
    example_lines,
    find_aim,
    find_column,
    find_label,
    find_measure,
    has_measure,
    label_measure,
    prediction,
    tail_measure,
)
from learner.reasons.space import has_totals, space_of
from learner.table.column import listing, quoted
from learner.table.domain import STRANGE, Domain
from learner.text.words import is_risk, label_text, wrong_weight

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
        if self.needs_unseen:
            lines.append(STRANGE_NOTE)
        return "\n".join(filter(None, [*lines, self.note]))


@dataclass(frozen=True)
class Bounds:
    """The ends of a risk or an amount, and rows that attain them. It unpacks as the two ends."""

    least: float
    greatest: float
    least_row: dict[str | int, Any]
    greatest_row: dict[str | int, Any]
    needs_unseen: bool  # an end takes a kind of value that is new to its column
    text: str = field(repr=False)

    def __iter__(self) -> Iterator[float]:
        return iter((self.least, self.greatest))

    def __str__(self) -> str:
        return self.text


def bounds(
    model: Fitted, conditions: Any = None, label: Any = None, *, node_limit: int | None = None
) -> Bounds:
    """The range of the amount, or of the probability of `label`, which is by default the event.

    It is over all possible rows that meet `conditions`, which are as for `check_implies`.

    >>> import learner
    >>> model = learner.fit({"age": range(60)}, [age >= 30 for age in range(60)])
    >>> found = bounds(model, "age > 20")
    >>> round(found.least), round(found.greatest), found.greatest_row
    (0, 1, {'age': 30})
    """
    measure, given = find_measure(model, label), read_conditions(model, conditions)
    if empty := [condition.column for condition in given.values() if not condition]:
        raise ValueError(f"No possible row meets the conditions on column {empty[0]!r}.")
    with limited(node_limit, f"Bounding {measure.name}", model) as budget:
        compiled = compile_model(model, budget.node_limit)
        options = options_of(compiled.space, given)
        examples = [find_extreme(compiled, measure, sign, options, budget) for sign in (-1, 1)]
    least, greatest = (measure.of(example.values(model)).item() for example in examples)
    rows = [example.row(model.columns, model.target, given) for example in examples]
    ends = list(map(measure.separating([least, greatest]).text, (least, greatest)))
    span = f"runs from {ends[0]} to {ends[1]}" if least < greatest else f"is {ends[0]}"
    lines = [f"T{measure.name[1:]} {span} {scope_text(given) if given else 'over all rows'}."]
    if least < greatest:
        for example, row, end in zip(examples, rows, ends, strict=True):
            lines += example_lines([row], example.keys(model.columns, given), [end])
    is_strange = any(example.is_strange for example in examples)
    if is_strange:
        lines.append(STRANGE_NOTE)
    text = "\n".join(filter(None, [*lines, unseen_note(given)]))
    return Bounds(least, greatest, rows[0], rows[1], is_strange, text)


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
    claim = f"{aim.measure.name} is {aim.text} {scope_text(given)}"
    if not all(given.values()):
        return Verdict(claim, note="No possible row meets these conditions.")
    with limited(node_limit, "Checking this claim", model) as budget:
        compiled = compile_model(model, budget.node_limit, by_label=aim.measure.is_label)
        example = find_example(model, compiled, ~aim, options_of(compiled.space, given), budget)
    if example is None:
        return Verdict(claim, note=unseen_note(given))
    return _refuted(model, claim, [example], aim.measure, unseen_note(given), given)


def _refuted(
    model: Fitted,
    claim: str,
    examples: list[Example],
    measure: Measure,
    note: str,
    given: dict[str, Any] | None = None,
) -> Verdict:
    found = [example.values(model) for example in examples]
    values = () if measure.is_label else tuple(measure.of(own).item() for own in found)
    return Verdict(
        claim,
        rows=tuple(example.row(model.columns, model.target, given) for example in examples),
        labels=tuple(prediction(model, own) for own in found),
        values=values,
        columns=examples[0].keys(model.columns, given or ()),
        needs_unseen=any(example.is_strange for example in examples),
        note=note,
        answers=tuple(answer_text(model, own, measure.separating(values)) for own in found),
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
        watched = [label_measure(model, [at]) for at in range(1, len(model.labels))]
    elif model.target.is_amount or len(model.labels) == 2:
        watched = [find_measure(model, None if has_measure(model) else model.labels[1])]
        subject = f"{watched[0].name} ignores"
    else:
        subject = "the probabilities ignore"
        watched = [find_measure(model, label) for label in model.labels]
    claim = f"{subject} {quoted(found.name)}"
    domain = space_of(model).domain(found)
    if domain is None:
        return Verdict(claim)
    best, *others = sorted(domain.choices())
    moves = (_neighbours(domain) if found.is_ordered else []) + [(best, to) for to in others]
    return _check_moves(model, claim, domain, moves, watched, (1, -1), node_limit)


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
    and special codes have no rank, so `column` itself never holds one; the other columns may.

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
    domain = space_of(model).domain(found)
    if domain is None and found.is_partial:  # a saved model has no categories to check `order` by
        return Verdict(claim)
    moves = _rises(domain or Domain(found, ()), order)
    if domain is None:
        return Verdict(claim)
    return _check_moves(
        model, claim, domain, moves, watched, (1 if increasing else -1,), node_limit
    )


def _is_on_label(model: Fitted, on: str) -> bool:
    if on not in ("risk", "label"):
        raise ValueError(f'on must be "risk" or "label", not {on!r}.')
    if on == "label":
        model.target.require_classes("labels")
    return on == "label"


def _harm(
    model: Fitted, label: Any, increasing: bool, is_on_label: bool
) -> tuple[str, list[Measure]]:
    """What a monotone model never does, and the measures that would show it."""
    verb = "lowers" if increasing else "raises"
    if label is None and not has_measure(model):
        order, count = " < ".join(map(label_text, model.labels)), len(model.labels)
        if is_on_label or _is_errorless_grading(model):
            watched = [label_measure(model, range(at, count)) for at in range(1, count)]
            return f"{verb} the prediction ({order})", watched
        watched = [tail_measure(model, at) for at in range(1, count)]
        return f"{verb} the probability of a higher class ({order})", watched
    if not is_on_label:
        measure = find_measure(model, label)
        return f"{verb} {measure.name}", [measure]
    at = find_label(model, model.event if label is None else label)
    names = [label_text(model.labels[at]), "another label"]
    harm = "turns " + " into ".join(names if increasing else names[::-1])
    return harm, [label_measure(model, [at])]


def _is_errorless_grading(model: Fitted) -> bool:
    """Whether the leaves of ordered classes are all pure, so their probabilities only smooth."""
    target = model.target
    if not target.is_ordered or has_totals(model):
        return False
    return bool(target.leaves.rows.any() and not wrong_weight(target).any())


def _rises(domain: Domain, order: Sequence[Any] | None) -> list[Move]:
    """Each step up the column. If no step lowers the prediction, no run of steps does."""
    column = domain.column
    if column.is_ordered:
        if order is not None:
            raise OptionError(
                f"Column {column.key!r} has an order of its own. Leave out `order`.", "`order`"
            )
        return _neighbours(domain)
    seen = listing(list(column.categories), MAX_LISTED)
    if order is None and "text" in column.families and not column.is_ranked:
        raise OptionError(
            f"Column {column.key!r} holds categories, which have no order. "
            f"Pass `order`, a list of them from lowest to highest. They are {seen}.",
            "`order`",
        )
    ranked = map(column.read, column.categories if order is None else order)
    cells = [domain.locate(known) for known in ranked if known not in column.special]
    is_unsound = len(set(cells)) < len(cells) or max(cells, default=0) >= len(column.categories)
    # In a partial column, the categories that no test names were not saved, and all act alike.
    if is_unsound and not column.is_partial:
        raise ValueError(
            f"`order` must list categories of column {column.key!r}, each once. They are {seen}."
        )
    return list(pairwise(map(domain.choice, cells)))


def _neighbours(domain: Domain) -> list[Move]:
    """The values on both sides of each cut, without and with the strange ones between them."""
    cells, unranked = domain.cells, (None, *domain.column.special)
    numbers = [number for number, cell in cells.items() if cell.first not in unranked]
    usual = [number for number in numbers if cells[number].oddness < STRANGE]
    return [
        (domain.choice(low, cells[high].first), domain.choice(high, cells[low].last))
        for low, high in dict.fromkeys([*pairwise(usual), *pairwise(numbers)])
    ]


def _check_moves(
    model: Fitted,
    claim: str,
    domain: Domain,
    moves: list[Move],
    watched: list[Measure],
    signs: Sequence[int],
    node_limit: int | None,
) -> Verdict:
    """The claim that no move of a column lowers (sign 1) or raises (sign -1) a watched measure."""
    moves = [(a, b) for a, b in moves if domain.state_of[a.cell] != domain.state_of[b.cell]]
    if not moves or not watched:
        return Verdict(claim)
    with limited(node_limit, f"Checking column {domain.column.key!r}", model) as budget:
        compiled = compile_model(model, budget.node_limit, by_label=watched[0].is_label)
        found = find_harm(model, compiled, domain, moves, list(product(watched, signs)), budget)
    if found is None:
        return Verdict(claim)
    measure, examples = found
    is_same = len({prediction(model, example.values(model)) for example in examples}) == 1
    note = LABEL_NOTE if is_same and not is_risk(model.target) else ""
    return _refuted(model, claim, examples, measure, note)
