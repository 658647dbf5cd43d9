"""The columns and labels that a caller names, and the wording of values in answers."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from numbers import Integral
from typing import Any

from learner.model import Fitted
from learner.model.words import WIDTH, label_text, wrapped
from learner.table.column import Column, listing, match_labels, quoted
from learner.table.scalars import is_blank

MAX_LISTED = 12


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
    lines = [f"  {text}{' -> ' * bool(text)}{x}" for text, x in zip(own, answers, strict=True)]
    return lines + (wrapped(f"    where {row_text(same)}", " " * 10) if same else [])
