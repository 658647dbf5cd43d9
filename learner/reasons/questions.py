"""What a question is about, and how its answer is worded.

A model's values for a row are its class probabilities, or its one amount. A question is about one
number that follows from those, its measure, and may aim at a limit on that number.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from learner.errors import OptionError
from learner.model import Fitted
from learner.model.target import Target
from learner.table.column import Column, listing, match_labels, quoted
from learner.table.domain import Domain
from learner.table.scalars import is_blank, round_digits
from learner.text.words import WIDTH, amount_text, is_risk, label_text, target_name, wrapped

MAX_LISTED = 12
LONG_NUMBER = 9  # characters, past which a fraction in a row is rounded for print
DIGITS = 3  # the significant digits of a printed probability


class Measure(NamedTuple):
    """An amount, the probability of some classes, or whether the label is one of them."""

    name: str  # as it stands in a sentence
    target: Target
    classes: tuple[int, ...] | None = None  # None for an amount
    is_label: bool = False
    digits: int = DIGITS

    def of(self, values: np.ndarray) -> np.ndarray:
        """The measure for each row of values."""
        if self.classes is None:
            return values[:, 0]
        if self.is_label:
            return np.isin(self.target.classes_of(values), self.classes).astype(float)
        if len(self.classes) == 1:
            return values[:, self.classes[0]]
        # Equal sums of different terms can differ in their last digits.
        return np.asarray(values[:, list(self.classes)].sum(axis=1).round(12))

    def text(self, value: float, sign: bool = False) -> str:
        if self.classes is None:
            return amount_text(value, max(self.digits, min(len(f"{abs(value):.0f}"), 14)), sign)
        nines = int(-np.log10(1 - value)) - 1 if 0.99 < value < 1 else 0  # so that it is not 100%
        return amount_text(100 * value, self.digits + nines, sign) + "%"

    def separating(self, values: Iterable[float]) -> "Measure":
        """The same measure, printed with enough digits to tell these values apart."""
        distinct, measure = set(values), self
        while measure.digits < 17 and len(set(map(measure.text, distinct))) < len(distinct):
            measure = measure._replace(digits=measure.digits + 1)
        return measure


def find_measure(model: Fitted, label: Any = None) -> Measure:
    """The amount, or the probability of `label`, which is by default the event."""
    target = model.target
    if target.is_amount and label is None:
        name = "the prediction" if target.name is None else f"the predicted {target_name(target)}"
        if target.exposure is not None:
            name += f" per unit of {quoted(target.exposure.name)}"
        return Measure(name, target, digits=12 if target.additive else DIGITS + 1)
    at = target.event if label is None else find_label(model, label)
    if at is None:
        raise ValueError(
            "The model has no event, so name the label whose probability is meant: "
            f"one of {model.classes}."
        )
    word = "risk" if at == target.event and is_risk(target) else "probability"
    return Measure(f"the {word} of {class_text(model, model.labels[at])}", target, (at,))


def tail_measure(model: Fitted, first: int) -> Measure:
    """The probability of the class numbered `first` or a later one."""
    name = f"the probability of at least {label_text(model.labels[first])}"
    return Measure(name, model.target, tuple(range(first, len(model.labels))))


def label_measure(model: Fitted, classes: Iterable[int]) -> Measure:
    """1 for a row whose label is among the classes with these numbers, and 0 for the others."""
    return Measure("the prediction", model.target, tuple(classes), is_label=True)


def has_measure(model: Fitted) -> bool:
    """Whether one number sums up every prediction: an amount, or the risk of an event."""
    return model.target.is_amount or model.target.event is not None


def own_measure(model: Fitted, label: int) -> Measure:
    """What the reasons of a row are about, given the number of its label."""
    if has_measure(model):
        return find_measure(model)
    if model.target.is_ordered and len(model.labels) > 1:
        return tail_measure(model, max(label, 1))
    return find_measure(model, model.labels[label])


class Aim(NamedTuple):
    """The rows whose measure is at least (sign 1) or at most (sign -1) a limit."""

    measure: Measure
    limit: float = 1
    sign: int = 1
    is_strict: bool = False  # whether the limit itself is left out
    text: str = ""  # as in "the prediction is ..." or "the risk of default is ..."

    def accepts(self, found: np.ndarray) -> np.ndarray:
        """For each value of the measure, whether it is wanted."""
        compare = np.greater if self.is_strict else np.greater_equal
        return np.asarray(compare(self.sign * found, self.sign * self.limit))

    def flags(self, values: np.ndarray) -> np.ndarray:
        """For each row of values, whether it is wanted."""
        return self.accepts(self.measure.of(values))

    def __invert__(self) -> "Aim":
        return Aim(self.measure, self.limit, -self.sign, not self.is_strict)


def find_aim(model: Fitted, label: Any, at_least: Any, at_most: Any) -> Aim:
    """A label, or else one limit on its probability or on the amount."""
    if at_least is None and at_most is None:
        start = "Name a label, or give a limit on the risk"
        if model.target.is_amount:
            start = "The model predicts an amount. Give it a limit"
        if model.target.is_amount or label is None:
            raise OptionError(f"{start}: at_least or at_most.", "at_least", "at_most")
        at = find_label(model, label)
        return Aim(label_measure(model, [at]), text=label_text(model.labels[at]))
    if at_least is not None and at_most is not None:
        raise OptionError("Give at_least or at_most, not both.", "at_least", "at_most")
    measure, is_share = find_measure(model, label), not model.target.is_amount
    name, limit, sign = ("at_most", at_most, -1) if at_least is None else ("at_least", at_least, 1)
    if not is_number(limit) or (is_share and not 0 <= limit <= 1):
        kind = "a probability from 0 to 1, such as 0.05" if is_share else "a number"
        raise OptionError(f"{name} must be {kind}, not {limit!r}.", name)
    shown = measure._replace(digits=12).text(limit)
    return Aim(measure, float(limit), sign, text=f"{name.replace('_', ' ')} {shown}")


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and value == value


def prediction(model: Fitted, values: np.ndarray) -> Any:
    """The label or the amount, given the values of one row."""
    if model.target.is_amount:
        return values.item()
    return model.labels[model.target.classes_of(values).item()]


def find_column(model: Fitted, name: Any) -> Column:
    """The training column with this name or, failing that, at this position."""
    for column in model.columns:
        if column.name == str(name):
            return column
    if isinstance(name, Integral) and 0 <= int(name) < len(model.columns):
        return model.columns[int(name)]
    names = [column.name for column in model.columns]
    close = get_close_matches(str(name), names, n=1)
    remedy = f"Did you mean {close[0]!r}?" if close else f"Use one of {listing(names, MAX_LISTED)}."
    raise ValueError(f"The model has no column {name!r}. {remedy}")


def find_label(model: Fitted, label: Any) -> int:
    """The position of a label in `model.classes`."""
    classes = model.target.require_classes("labels")
    with suppress(TypeError, ValueError):
        return int(match_labels([label], classes)[0])
    labels = listing(list(model.labels), MAX_LISTED)
    raise ValueError(f"The model has no label {label!r}. Use one of {labels}.")


def class_text(model: Fitted, label: Any) -> str:
    """A class in a sentence, where a bare number would read as a quantity."""
    if isinstance(label, str) and model.target.name is None:
        return label_text(label)
    return f"{target_name(model.target)} = {label_text(label)}"


def answer_text(model: Fitted, values: np.ndarray, measure: Measure | None = None) -> str:
    """One row's prediction, with its probability if the question is about one."""
    if model.target.is_amount:
        return (measure or find_measure(model)).text(values.item())
    label = label_text(prediction(model, values))
    if measure is None or measure.is_label:
        return label
    value = measure.text(measure.of(values).item())
    return f"{label} ({measure.name.removeprefix('the ')}: {value})"


def value_text(value: Any) -> str:
    """A caller's value in words.

    >>> value_text(float("nan")), value_text(30.0), value_text("missing")
    ('missing', '30', "'missing'")
    """
    if is_blank(value):
        return "missing"
    if isinstance(value, str):
        return repr(str(value)) if value == "missing" else label_text(str(value))
    return str(value).removesuffix(".0")


def shortened(domain: Domain, value: Any) -> Any:
    """A caller's long fraction, rounded as far as it can be without crossing a cut.

    >>> shortened(Domain(Column("ratio", 0, "float"), ()), 0.9022988505747126)
    0.9023
    """
    if not isinstance(value, float | np.floating) or not domain.column.is_ordered:
        return value
    if not np.isfinite(value) or len(str(value)) <= LONG_NUMBER:
        return value
    cell, whole = domain.locate(float(value)), len(f"{abs(value):.0f}")
    rounded = (round_digits(float(value), digits) for digits in range(max(DIGITS + 1, whole), 17))
    return next((near for near in rounded if domain.locate(near) == cell), value)


def row_text(row: Mapping[Any, Any]) -> str:
    """Some columns of a row in words.

    >>> row_text({"age": 30, "job": None})
    'age = 30, job is missing'
    """
    return ", ".join(
        f"{quoted(str(key))} {'is' if is_blank(value) else '='} {value_text(value)}"
        for key, value in row.items()
    )


def example_lines(
    rows: Sequence[Mapping[Any, Any]], columns: Sequence[Any], answers: Sequence[str]
) -> list[str]:
    """Rows with their answers. Where a line would be too long, what they share follows them."""
    shown = [{column: row[column] for column in columns} for row in rows]
    pairs = list(zip(shown, answers, strict=True))
    lines = [f"  {row_text(row) or 'any row'} -> {answer}" for row, answer in pairs]
    if max(map(len, lines), default=0) <= WIDTH or not columns:
        return lines
    same = {key: v for key, v in shown[0].items() if all(row[key] == v for row in shown)}
    own = [row_text({k: v for k, v in row.items() if k not in same}) for row in shown]
    lines = ["  " + " -> ".join(filter(None, pair)) for pair in zip(own, answers, strict=True)]
    return lines + (wrapped(f"    where {row_text(same)}", " " * 10) if same else [])
