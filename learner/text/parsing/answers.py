"""The answers in a text, such as labels, risks and amounts, read as a target and its table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from learner.model.readouts import Readout, Table
from learner.model.target import LineFacts, choose_classes
from learner.text.parsing.syntax import Statement
from learner.written import Form, Written

ROUNDING = 0.01  # a printed share is within this of the true one

_OPPOSITES: dict[Any, Any] = {0: 1, 1: 0, "yes": "no", "no": "yes", "Yes": "No", "No": "Yes"}


class Answer(NamedTuple):
    """What a leaf says. Leaves that say the same, counts included, are one leaf."""

    label: Any  # or the amount; None if only a risk is given
    risk: float | None
    shares: tuple[tuple[Any, float], ...]  # of some classes
    facts: str


class Output(NamedTuple):
    """One output as it was built, on the resolver's tests."""

    written: Written
    form: Form
    readout: Readout
    name: str | None
    lines: tuple[LineFacts, ...] = ()
    has_formula: bool = True


@dataclass
class TargetText:
    """What a text says of one target: in its heading, its declarations and its leaves."""

    statement: Statement  # the first of the output
    name: str | None = None
    task: str | None = None  # "risk", "classes" or "amount"
    classes: list[Any] = field(default_factory=list)
    is_ordered: bool = False
    event: Any = None
    cutoff: float | None = None
    exposure: str | None = None
    leaves: dict[Answer, tuple[int, Statement]] = field(default_factory=dict)

    def read_leaf(self, statement: Statement) -> int:
        """Read a label or amount, or a risk, or both, and any facts in brackets."""
        label = None if _sees_share(statement) else statement.value(("(",))
        risk, shares = None, []
        if label is None or (statement.sees(",") and _sees_share(statement, 1)):
            statement.take(",")
            risk = _read_share(statement)
        start = statement.at
        while (statement.at > start or statement.sees("(")) and not statement.take(")"):
            if statement.is_done:
                raise statement.expected("')'")
            if risk is None and _sees_share(statement):
                share = _read_share(statement)
                shares.append((statement.value(), share))
            else:
                statement.next()
        facts = " ".join(token.text for token in statement.tokens[start : statement.at])
        answer = Answer(label, risk, tuple(shares), facts)
        return self.leaves.setdefault(answer, (len(self.leaves), statement))[0]

    def settle(self) -> None:
        """Fill in the task, the classes and the event where the text left them open."""
        labels = [answer.label for answer in self.leaves if answer.label is not None]
        if any(answer.risk is not None for answer in self.leaves):
            self.task = "risk"
        elif self.task is None and not self.classes:
            types = set(map(type, labels))
            self.task = "amount" if types <= {int, float} and types != {int} else "classes"
        if self.task == "amount":
            if self.classes or self.cutoff is not None:
                raise ValueError("an amount has no classes and no cutoff")
            return
        if self.exposure is not None:
            raise ValueError("only an amount has an exposure")
        if self.task == "risk" and self.event is None and labels and not self.classes:
            self.event = max(self.leaves, key=lambda answer: answer.risk or 0).label
        labels += [label for answer in self.leaves for label, _ in answer.shares]
        if self.event is not None:
            labels.append(self.event)
        labels = list(dict.fromkeys(labels))
        self.classes = self.classes or self._implied_classes(labels)
        if strays := [label for label in labels if label not in self.classes]:
            raise ValueError(f"{strays[0]!r} is not among the classes {self.classes}")
        if self.event is None and len(self.classes) == 2:
            self.event = self.classes[1]
        if self.event is None and (self.task == "risk" or self.cutoff is not None):
            raise ValueError("a risk or a cutoff needs an event, as in 'Classes: a, b (the event)'")

    def _implied_classes(self, labels: list[Any]) -> list[Any]:
        if self.task == "risk" and len(labels) < 2:
            only = labels[0] if labels else 1
            labels = [only, type(only)(_OPPOSITES[only]) if only in _OPPOSITES else f"not {only}"]
        if not labels:
            raise ValueError("expected a line that names the classes, as in 'Classes: a, b'")
        is_numbers = {*map(type, labels)} <= {int, float, bool}
        return sorted(labels, key=None if is_numbers else str)

    def fields(self) -> dict[str, Any]:
        """The fields of a `Target` that are settled here."""
        if self.task == "amount":
            return {"class_array": None}
        return {
            "class_array": _class_array(self.classes),
            "event": None if self.event is None else self.classes.index(self.event),
            "cutoff": self.cutoff,
            "is_ordered": self.is_ordered,
        }

    def table(self) -> Table:
        """The values of the leaves."""
        values = []
        for answer, (_, statement) in self.leaves.items():
            with statement.blamed():
                values.append(
                    self._amount(answer) if self.task == "amount" else self._shares(answer)
                )
        return Table(np.array(values))

    def table_of_totals(
        self, scores: Sequence[int], period: int | None, leaf_of: Callable[[int], int]
    ) -> Table:
        """The table that gives each score, or each remainder, the values of its leaf."""
        values = self.table().values
        if period:
            return Table(values[[leaf_of(total) for total in range(period)]], period=period)
        leaves, tops = zip(
            *((leaf, max(run)) for leaf, run in groupby(scores, leaf_of)), strict=True
        )
        return Table(values[list(leaves)], tops[:-1])

    def _amount(self, answer: Answer) -> np.ndarray:
        if type(answer.label) not in (int, float) or not abs(answer.label) < 1e308:
            raise ValueError(f"expected an amount, but found {answer.label!r}")
        return np.array([answer.label], np.float64)

    def _shares(self, answer: Answer) -> np.ndarray:
        """Probabilities that agree with all that a leaf says."""
        given = dict(answer.shares) or {answer.label: 1.0}
        if answer.risk is not None:
            given = {answer.label: 1 - answer.risk} | {self.event: answer.risk}
            given.pop(None, None)
        rest = max(1 - sum(given.values()), 0) / max(len(self.classes) - len(given), 1)
        values = np.array([given.get(label, rest) for label in self.classes])
        values = values / values.sum() if values.any() else values + 1 / len(values)
        if answer.label is None:
            return values
        # Rounding may have carried a share across the point at which the label changes. Observed
        # shares, unlike a risk, need not favour the label at all.
        is_label = np.array([label == answer.label for label in self.classes])
        event = None if self.event is None else self.classes.index(self.event)
        for weight in 0, 1e-9, ROUNDING / 10, ROUNDING, *([0.5, 1] if answer.shares else []):
            moved = (1 - weight) * values + weight * is_label
            if is_label[choose_classes(moved[None], event, self.cutoff)[0]]:
                return moved
        raise ValueError(
            f"this risk does not predict {answer.label!r}. Change the label, or state where the "
            "event begins, as in 'Cutoff: 20%'"
        )


def _sees_share(statement: Statement, ahead: int = 0) -> bool:
    ahead += bool(statement.sees("risk", ahead=ahead))
    ahead += bool(statement.sees("<", ">", ahead=ahead))
    return statement.peek(ahead).kind == "percent"


def _read_share(statement: Statement) -> float:
    """A share such as "12%", or one just beyond a bound such as "<0.001%"."""
    statement.take("risk")
    bound, value = statement.take("<", ">"), float(statement.next().value)
    if not 0 <= value <= 1:
        raise ValueError("a risk or a share lies between 0% and 100%")
    return value if bound is None else value / 2 if bound == "<" else value + (1 - value) * 0.75


def _class_array(classes: Sequence[Any]) -> np.ndarray:
    types = set(map(type, classes))
    if types == {int} and max(map(abs, classes)) < 2**63:
        return np.array(classes, np.int64)
    if types == {date, datetime}:
        classes = [datetime.fromisoformat(label.isoformat()) for label in classes]
    return np.array(classes, None if types in ({bool}, {float}) else object)
