"""The answers in a text, such as labels, risks and amounts, read as a target and its table."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, NamedTuple

import numpy as np

from learner.model.target import choose_classes
from learner.text.syntax import Statement

_OPPOSITES = {0: 1, 1: 0, "yes": "no", "no": "yes", "Yes": "No", "No": "Yes"}
ROUNDING = 0.01  # a printed share is within this of the true one


class Answer(NamedTuple):
    """What a leaf says. Leaves that say the same, counts included, are one leaf."""

    label: Any  # or the amount; None if only a risk is given
    risk: float | None
    shares: tuple[tuple[Any, float], ...]  # of some classes
    facts: str


def read_answer(statement: Statement) -> Answer:
    """A label or amount, or a risk, or both, and then any facts in brackets."""

    def sees_risk(ahead: int) -> bool:
        ahead += bool(statement.sees("risk", ahead=ahead))
        ahead += bool(statement.sees("<", ">", ahead=ahead))
        return statement.peek(ahead).kind == "percent"

    def share() -> float:
        bound = statement.take("<", ">")
        value = float(statement.next().value)
        if not 0 <= value <= 1:
            raise statement.fault("a risk or a share lies between 0% and 100%")
        return value / 2 if bound == "<" else (1 + 3 * value) / 4 if bound else value

    label = None if sees_risk(0) else statement.value(("(",))
    risk, shares = None, []
    if label is None or (statement.sees(",") and sees_risk(1)):
        statement.take(",")
        statement.take("risk")
        risk = share()
    start = statement.at
    if statement.take("("):
        while not statement.take(")"):
            if statement.is_done:
                raise statement.expected("')'")
            if sees_risk(0) and not statement.sees("risk"):
                value = share()
                shares += [] if risk is not None else [(statement.value(), value)]
            else:
                statement.next()
    facts = " ".join(token.text for token in statement.tokens[start : statement.at])
    return Answer(label, risk, tuple(shares), facts)


@dataclass
class Outcome:
    """What a text says of one output's target."""

    statement: Statement  # the first of the output
    name: str | None = None
    task: str | None = None  # "risk", "classes" or "amount"
    classes: Sequence[Any] = ()
    is_ordered: bool = False
    event: Any = None
    cutoff: float | None = None
    exposure: str | None = None

    def settle(self, answers: Sequence[Answer] = ()) -> dict[str, Any]:
        """Fill in what the text left open, and give the fields of a `Target`."""
        labels = [answer.label for answer in answers if answer.label is not None]
        if any(answer.risk is not None for answer in answers):
            self.task = "risk"
        elif self.task is None and not self.classes:
            is_amount = all(type(label) in (int, float) for label in labels)
            is_whole = labels and all(type(label) is int for label in labels)
            self.task = "amount" if is_amount and not is_whole else "classes"
        if self.task == "amount":
            if self.classes or self.cutoff is not None:
                raise self.statement.fault("an amount has no classes and no cutoff")
            return {"name": self.name, "class_array": None}
        if self.exposure is not None:
            raise self.statement.fault("only an amount has an exposure")
        if self.task == "risk" and self.event is None and labels and not self.classes:
            self.event = max(answers, key=lambda answer: answer.risk or 0).label
        shared = [label for answer in answers for label, _ in answer.shares]
        classes = list(self.classes) or self._implied_classes([*labels, *shared])
        named = [*labels, *shared, *[self.event] * (self.event is not None)]
        if strays := [label for label in named if label not in classes]:
            raise self.statement.fault(f"{strays[0]!r} is not among the classes {classes}")
        self.classes = classes
        event = None if self.event is None else classes.index(self.event)
        event = 1 if event is None and len(classes) == 2 else event
        if event is None and (self.task == "risk" or self.cutoff is not None):
            raise self.statement.fault(
                "a risk or cutoff needs an event, as in 'Classes: a, b (the event)'"
            )
        facts = {"event": event, "cutoff": self.cutoff, "is_ordered": self.is_ordered}
        return {"name": self.name, "class_array": _class_array(classes), **facts}

    def _implied_classes(self, labels: list[Any]) -> list[Any]:
        found = list(dict.fromkeys([*labels, *[self.event] * (self.event is not None)]))
        if self.task == "risk" and len(found) < 2:
            only = found[0] if found else 1
            found = [only, type(only)(_OPPOSITES[only]) if only in _OPPOSITES else f"not {only}"]
        if not found:
            raise self.statement.fault(
                "expected a line that names the classes, as in 'Classes: a, b'"
            )
        return sorted(
            found,
            key=lambda label: (
                type(label).__name__ if type(label) not in (int, float) else "",
                label,
            ),
        )

    def values(self, answer: Answer, statement: Statement) -> list[float]:
        """A leaf's amount, or probabilities that agree with all that it says."""
        if self.task == "amount":
            if type(answer.label) not in (int, float) or not abs(answer.label) < 1e308:
                raise statement.fault(f"expected an amount, but found {answer.label!r}")
            return [float(answer.label)]
        classes, count = list(self.classes), len(self.classes)
        event = count - 1 if self.event is None else classes.index(self.event)
        label = None if answer.label is None else classes.index(answer.label)
        given = {classes.index(own): share for own, share in answer.shares}
        if answer.risk is not None:
            given = {event: answer.risk} | (
                {} if label in (None, event) else {label: 1 - answer.risk}
            )  # type: ignore[dict-item]
        given = given or {label: 1.0}  # type: ignore[dict-item]
        rest = max(1 - sum(given.values()), 0) / max(count - len(given), 1)
        values = np.array([given.get(at, rest) for at in range(count)])
        values /= values.sum() or 1
        if label is None:
            return values.tolist()
        # Rounding may have carried a share across the point at which the label changes.
        for weight in 0, 1e-9, ROUNDING / 10, ROUNDING, *([0.5, 1] if answer.shares else []):
            moved = (1 - weight) * values + weight * (np.arange(count) == label)
            if choose_classes(moved[None], event, self.cutoff)[0] == label:
                return moved.tolist()
        raise statement.fault(
            f"this risk does not predict {answer.label!r}. Change the label, or state where the "
            "event begins, as in 'Cutoff: 20%'"
        )


def _class_array(classes: Sequence[Any]) -> np.ndarray:
    types = {type(label) for label in classes}
    if types == {int} and max(map(abs, classes)) < 2**63:
        return np.array(classes, np.int64)
    if types in ({bool}, {float}):
        return np.array(classes)
    if types == {date, datetime}:
        classes = [datetime.fromisoformat(label.isoformat()) for label in classes]
    return np.array(classes, object)
