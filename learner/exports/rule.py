"""What `to_rules` returns, and how it prints."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

from learner.table.conditions import Condition, conjunction
from learner.text.words import count_text, rows_text, share_text

ELSE = "no earlier rule holds"


@dataclasses.dataclass(frozen=True, repr=False)
class RowCondition:
    """A condition on a whole row, such as on a card's total. It has no one column."""

    text: str
    holds: Callable[[Any], bool]
    column: None = None

    def wording(self, blanks: bool | None = None) -> str:
        return self.text

    def __repr__(self) -> str:
        return self.text


@dataclasses.dataclass(frozen=True)
class Rule:
    """Rows that meet all the conditions get the label, and a risk or amount within the bounds."""

    conditions: tuple[Condition | RowCondition, ...]
    label: Any  # for an amount, the amount if there is just one, and else None
    support: float | None  # the weighted rows that meet the conditions; None if never counted
    accuracy: float | None  # the share of them that have the label; None if there are none
    bounds: tuple[float, float] | None = None  # the least and greatest risk or amount
    observed: float | None = None  # of a risk, the share of those rows that had the event
    output: str | None = None  # its name, if the model has several
    answer: str = dataclasses.field(default="", repr=False)  # in words
    is_weighted: bool = dataclasses.field(default=False, repr=False)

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
