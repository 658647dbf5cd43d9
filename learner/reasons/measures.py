"""What a question is about: a label, the probability of one, or an amount."""

from collections.abc import Iterable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from learner.model import Fitted
from learner.model.readouts import Formula
from learner.model.target import python_labels
from learner.model.words import amount_text, is_risk, label_text, target_name
from learner.reasons.names import find_label

DIGITS = 3  # significant ones, of a probability; an amount on a log scale gets one more


class Measure(NamedTuple):
    """A number that each leaf has, with its name in a sentence."""

    name: str
    values: np.ndarray
    is_share: bool
    digits: int

    def text(self, value: float, sign: bool = False) -> str:
        """
        >>> Measure("risk", np.ones(1), True, 3).text(0.12345)
        '12.3%'
        """
        if not self.is_share:
            return amount_text(value, self.digits, sign)
        nines = int(-np.log10(1 - value)) - 1 if 0.99 < value < 1 else 0  # so that it is not 100%
        return amount_text(100 * value, self.digits + nines, sign) + "%"

    def gap_text(self, gap: float) -> str:
        return self.text(gap).replace("%", " percentage points")

    def parting(self, values: Iterable[float]) -> "Measure":
        """The same measure, with enough digits to tell these values apart."""
        distinct, measure = set(values), self
        while measure.digits < 17 and len(set(map(measure.text, distinct))) < len(distinct):
            measure = measure._replace(digits=measure.digits + 1)
        return measure


def find_measure(model: Fitted, label: Any = None) -> Measure:
    """The amount, or the probability of `label`, which is by default the event."""
    target = model.target
    if target.is_amount and label is None:
        is_log = isinstance(target.readout, Formula) and target.readout.link == "log"
        name = "the prediction" if target.name is None else f"the predicted {target_name(target)}"
        return Measure(name, target.leaf_values[:, 0], False, DIGITS + 1 if is_log else 12)
    at = target.event if label is None else find_label(model, label)
    if at is None:
        raise ValueError(
            "The model has no event, so name the label whose probability is meant: "
            f"one of {model.classes}."
        )
    word = "risk" if at == target.event and is_risk(target) else "probability"
    name = f"the {word} of {class_text(model, model.labels[at])}"
    return Measure(name, target.leaf_values[:, at], True, DIGITS)


def class_text(model: Fitted, label: Any) -> str:
    """A class in a sentence, where a bare number would read as a quantity."""
    is_clear = isinstance(label, str) and model.target.name is None
    return f"{target_name(model.target)} = " * (not is_clear) + label_text(label)


def has_measure(model: Fitted) -> bool:
    """Whether one number sums up a prediction."""
    return model.target.is_amount or model.target.event is not None


class Aim(NamedTuple):
    """The leaves that a question wants."""

    flags: np.ndarray
    text: str  # as in "the prediction is ..." or "the risk of default is ..."
    measure: Measure | None = None  # None if it is about labels

    @property
    def subject(self) -> str:
        return self.measure.name if self.measure else "the prediction"


def find_aim(model: Fitted, label: Any, at_least: Any, at_most: Any) -> Aim:
    """A label, or else one limit on its probability or on the amount."""
    if at_least is None and at_most is None:
        if model.target.is_amount:
            raise ValueError("The model predicts an amount. Give it a limit: at_least or at_most.")
        if label is None:
            raise ValueError("Name a label, or give a limit on the risk: at_least or at_most.")
        at = find_label(model, label)
        return Aim(np.array(model.leaf_labels) == at, label_text(model.labels[at]))
    if at_least is not None and at_most is not None:
        raise ValueError("Give at_least or at_most, not both.")
    measure = find_measure(model, label)
    name, limit = ("at_most", at_most) if at_least is None else ("at_least", at_least)
    if not is_number(limit) or (measure.is_share and not 0 <= limit <= 1):
        kind = "a probability from 0 to 1, such as 0.05" if measure.is_share else "a number"
        raise ValueError(f"{name} must be {kind}, not {limit!r}.")
    flags = measure.values <= limit if at_least is None else measure.values >= limit
    shown = measure._replace(digits=12).text(limit)
    return Aim(flags, f"{name.replace('_', ' ')} {shown}", measure)


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and value == value


def prediction(model: Fitted, leaf: int) -> Any:
    """The label or the amount of a leaf."""
    return python_labels(model.target.leaf_predictions[leaf : leaf + 1])[0]


def answer_text(model: Fitted, leaf: int, measure: Measure | None) -> str:
    """A leaf's prediction, and its probability if the question is about one."""
    if measure is None:
        return label_text(prediction(model, leaf))
    value = measure.text(measure.values[leaf])
    if not measure.is_share:
        return value
    return f"{label_text(prediction(model, leaf))} ({measure.name.removeprefix('the ')}: {value})"
