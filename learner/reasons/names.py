"""The columns and labels that a caller names, and the wording of values in answers."""

from collections.abc import Mapping
from difflib import get_close_matches
from numbers import Integral
from typing import TYPE_CHECKING, Any

from learner.model.words import label_text
from learner.table.column import Column, quoted
from learner.table.scalars import is_blank

if TYPE_CHECKING:
    from learner.model import Fitted

MAX_LISTED = 12


def find_column(model: "Fitted", name: Any) -> Column:
    """The training column with this name or, failing that, at this position."""
    for column in model.columns:
        if column.name == str(name):
            return column
    if isinstance(name, Integral) and 0 <= int(name) < len(model.columns):
        return model.columns[int(name)]
    names = [column.name for column in model.columns]
    close = get_close_matches(str(name), names, n=1)
    remedy = f"Did you mean {close[0]!r}?" if close else f"Use one of {listing(names)}."
    raise ValueError(f"The model has no column {name!r}. {remedy}")


def find_label(model: "Fitted", label: Any) -> int:
    """The position of a label in `model.classes`."""
    if label not in model.labels:
        raise ValueError(f"The model has no label {label!r}. Use one of {listing(model.classes)}.")
    return model.labels.index(label)


def listing(items: list[Any]) -> str:
    return ", ".join(map(repr, items[:MAX_LISTED])) + ", ..." * (len(items) > MAX_LISTED)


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


def row_text(row: Mapping[Any, Any]) -> str:
    """Some columns of a row in words.

    >>> row_text({"age": 30, "job": None})
    'age = 30, job is missing'
    """
    return ", ".join(
        f"{quoted(str(key))} {'is' if is_blank(value) else '='} {value_text(value)}"
        for key, value in row.items()
    )
