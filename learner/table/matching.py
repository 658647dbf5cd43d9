"""One category or label under its other spellings: "Yes" and "yes ", 1 and "1.0"."""

import math
import re
from array import array
from collections.abc import Iterable
from typing import Any

import numpy as np

from learner.table.scalars import Category, as_category, plain
from learner.table.spelling import BOOLEANS, tidy

DECIMAL = re.compile(r"[-+]?(\d{1,40}(\.\d*)?|\.\d+)(e[-+]?\d{1,3})?", re.ASCII)


class UnseenWarning(UserWarning):
    """A column holds a category that training did not."""


def plain_form(category: Category) -> Category:
    """What all spellings of a category have in common.

    >>> [plain_form(value) for value in (" Yes", "01.0", "TRUE", 0.5)]
    ['yes', 1, 1, 0.5]
    """
    if isinstance(category, str):
        word = tidy(category).lower()
        if word in BOOLEANS:
            return int(BOOLEANS[word])
        if not (DECIMAL.fullmatch(word) and math.isfinite(float(word))):
            return word
        whole, _, fraction = word.partition(".")
        is_whole = whole.lstrip("+-").isdigit() and not fraction.strip("0")
        category = int(whole) if is_whole else float(word)
    if isinstance(category, float) and not category.is_integer():
        return array("f", [category])[0]
    return int(category)


def by_form(categories: Iterable[Category]) -> dict[Category, list[Category]]:
    groups: dict[Category, list[Category]] = {}
    for category in categories:
        groups.setdefault(plain_form(category), []).append(category)
    return groups


def respelled(value: Category, groups: dict[Category, list[Category]], owner: str) -> Any:
    """The one category of `groups` that `value` spells another way, or None if there is none."""
    found = groups.get(plain_form(value), [])
    if len(found) > 1:
        raise ValueError(
            f"{owner} holds {value!r}, which could be any of {found}. Spell it as in training."
        )
    return found[0] if found else None


def match_labels(
    given: Any, class_array: np.ndarray, what: str = "y", allow_new: bool = False
) -> np.ndarray:
    """The position of each given label among a model's classes, however it is spelled.

    A label that is none of them is refused by name. With `allow_new` it gets -1, as a class too
    rare for the training rows should, unless no label at all is known or it is of another type.

    >>> match_labels(["yes", "No ", "Yes"], np.array(["No", "Yes"])).tolist()
    [1, 0, 1]
    """
    column = np.asarray(given) if hasattr(given, "__array__") else np.fromiter(given, object)
    if column.dtype.kind == "O":
        codes: dict[Any, int] = {}
        inverse = np.array([codes.setdefault(label, len(codes)) for label in column], np.intp)
        distinct: Any = list(codes)
    else:
        distinct, inverse = np.unique(column, return_inverse=True)
    classes = [as_category(*plain(label)) for label in class_array]
    position_of, groups = {label: at for at, label in enumerate(classes)}, by_form(classes)
    labels = [as_category(*plain(label)) for label in distinct]
    if None in labels:
        raise ValueError(f"{what} has a missing label (None or NaN). Drop it or fill it in.")
    known = [label if label in position_of else respelled(label, groups, what) for label in labels]
    new = [label for label, found in zip(labels, known, strict=True) if found is None]
    sorts = {isinstance(form, str) for form in groups}
    if allow_new and len(new) < len(labels):
        new = [label for label in new if isinstance(plain_form(label), str) not in sorts]
    if new:
        raise ValueError(
            f"{what} holds {listing(new)}, but the model's classes are {listing(classes, 20)}."
        )
    return np.array([position_of.get(label, -1) for label in known], np.intp)[inverse.ravel()]


def listing(values: list[Any], limit: int = 5) -> str:
    rest = f" and {len(values) - limit:,} more" if len(values) > limit else ""
    return ", ".join(f"{value!r:.60}" for value in values[:limit]) + rest
