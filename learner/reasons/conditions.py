"""Conditions as a caller states them: a mapping, text, or those of an earlier answer."""

import ast
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from learner.model import Fitted
from learner.reasons.questions import MAX_LISTED, find_column
from learner.reasons.space import space_of
from learner.table.column import TIME_FAMILIES, Column, listing
from learner.table.conditions import Condition, conjunction
from learner.table.domain import Domain

ORDERINGS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
QUOTED = r"""(?<![^\s{(,=<>])(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
RELATION = re.compile(r"\s*(<=|>=|<|>|!=|==|=|(?:not\s+)?in(?=[\s{])|is(?=\s))\s*(.+)", re.DOTALL)
LOWER_BOUND = re.compile(r"([^<]+)(<=?)\s*(.+)", re.DOTALL)
AND, OR = r"\sand\s", r"\sor\s"
BRACKETED = rf"(?:^|(?<={AND}))\(.*?\)(?={AND}|$)"
FORMS = (
    "Write conditions such as 'age <= 30', '20 < age <= 30', 'job = nurse', 'job in {a, b}' or "
    "'income is missing', joined by 'and'."
)


class Constraint(NamedTuple):
    """Accepts some known values of a column. Its answer changes only at the `named` ones."""

    column: Column
    named: list[Any]
    accepts: Callable[[Any], bool]


def read_conditions(model: Fitted, conditions: Any) -> dict[str, Condition]:
    """One condition for each column mentioned, on a domain fine enough to state it exactly.

    >>> import learner
    >>> model = learner.fit({"age": range(60)}, [age < 30 for age in range(60)])
    >>> read_conditions(model, "age >= 18 and age < 65")
    {'age': <Condition 18 <= age < 65>}
    >>> read_conditions(model, {"age": [None, 7]})
    {'age': <Condition age = 7 or missing>}
    """
    groups: dict[int, list[Constraint]] = {}
    for constraint in _constraints(model, () if conditions is None else conditions):
        groups.setdefault(constraint.column.index, []).append(constraint)
    result = {}
    for at, group in groups.items():
        tested = space_of(model).domain(model.columns[at])
        named = [value for constraint in group for value in constraint.named if value is not None]
        domain = Domain(model.columns[at], tested.tests if tested else (), named)
        cells = domain.everything
        for constraint in group:
            cells &= domain.select(constraint.accepts)
        result[domain.column.name] = Condition(domain, cells)
    return result


def scope_text(given: Mapping[str, Condition]) -> str:
    return f"whenever {conjunction(given.values(), blanks=True)}" if given else "on every row"


def unseen_note(given: Mapping[str, Condition]) -> str:
    """Point out categories that training never saw, which may be misspelt."""
    domains = [condition.domain for condition in given.values()]
    unseen = [value for d in domains for value in d.categories if d.column.is_unseen(value)]
    return f"Not seen in training: {listing(unseen)}." if unseen else ""


def _constraints(model: Fitted, conditions: Any) -> Iterator[Constraint]:
    if isinstance(conditions, Mapping):
        for name, allowed in conditions.items():
            yield from _from_value(find_column(model, name), allowed)
        return
    is_many = isinstance(conditions, Iterable) and not isinstance(conditions, str)
    for item in conditions if is_many else [conditions]:
        if isinstance(item, Condition):
            yield _from_condition(find_column(model, item.column), item)
        elif isinstance(item, str):
            yield from (_from_clause(model, clause) for clause in _split(item, AND))
        else:
            raise TypeError(f"Cannot read the condition {item!r}. Pass a dict, or text. {FORMS}")


def _from_condition(column: Column, condition: Condition) -> Constraint:
    domain = condition.domain
    named = [column.read(domain.value(known)) for known in domain.categories]
    named += [column.read(domain.value(known)) for known, _ in domain.bounds]
    return Constraint(column, named, lambda known: condition.has(domain.locate(known)))


def _from_value(column: Column, allowed: Any) -> Iterator[Constraint]:
    if isinstance(allowed, str) and allowed not in column.categories and RELATION.match(allowed):
        yield _from_relation(column, allowed)
    elif isinstance(allowed, tuple) and (column.is_ordered or column.is_ranked):
        if len(allowed) != 2:
            raise ValueError(
                f"A range of column {column.key!r} is (low, high), not {allowed!r}. "
                "Use None for an open end, or a list for single values."
            )
        yield _among(column, [None], is_inside=False)
        for sign, end in zip((">=", "<="), map(column.read, allowed), strict=True):
            if end is not None:
                yield _compared(column, sign, end)
    else:
        is_many = isinstance(allowed, Iterable) and not isinstance(allowed, str | bytes)
        if callable(allowed):
            raise TypeError(f"A function cannot be proved about. Give values instead. {FORMS}")
        yield _among(column, [column.read(value) for value in (allowed if is_many else [allowed])])


def _among(column: Column, knowns: list[Any], is_inside: bool = True) -> Constraint:
    members = set(knowns)
    return Constraint(column, knowns, lambda known: (known in members) == is_inside)


def _compared(column: Column, sign: str, limit: Any) -> Constraint:
    """Among declared levels, an unseen one ranks above all."""
    if not (column.is_ordered or column.is_ranked):
        raise ValueError(f"Column {column.key!r} has no order, so use = or in, not {sign}.")
    if column.is_ranked and limit not in column.known:
        levels = listing(list(column.categories), MAX_LISTED)
        raise ValueError(f"{limit!r} is no level of column {column.key!r}. They are {levels}.")
    ranks = {level: at for at, level in enumerate(column.categories)}

    def rank(known: Any) -> Any:
        return ranks.get(known, len(ranks)) if column.is_ranked else known

    compare = ORDERINGS[sign]
    return Constraint(column, [limit], lambda k: k is not None and compare(rank(k), rank(limit)))


def _split(text: str, separator: str) -> list[str]:
    """The parts of `text` between separators that are outside quotes, braces and brackets."""
    parts, start = [], 0
    braces = rf"\{{(?:{QUOTED}|[^{{}}])*+\}}"
    brackets = BRACKETED if separator == AND else braces
    for match in re.finditer(rf"{QUOTED}|{braces}|{brackets}|({separator})", text, re.DOTALL):
        if match[1]:
            parts.append(text[start : match.start()].strip())
            start = match.end()
    return [*parts, text[start:].strip()]


def _from_clause(model: Fitted, clause: str) -> Constraint:
    """Alternatives about one column, such as "age <= 30 or age > 60 or missing"."""
    is_bracketed = clause.startswith("(") and clause.endswith(")") and " or " in clause
    first, *others = _split(clause[1:-1] if is_bracketed else clause, OR)
    ways = [[_from_text(model, text) for text in _split(first, AND)]]
    column = ways[0][0].column
    for way in others:
        texts = _split(way, AND)
        ways.append(
            [_among(column, [None]) if t == "missing" else _from_text(model, t) for t in texts]
        )
    parts = [part for way in ways for part in way]
    if any(part.column.index != column.index for part in parts):
        raise ValueError(f"{clause!r} joins two columns by 'or'. Check each side on its own.")
    named = [value for part in parts for value in part.named]
    return Constraint(column, named, lambda k: any(all(p.accepts(k) for p in way) for way in ways))


def _from_text(model: Fitted, text: str) -> Constraint:
    if found := _name_and_relation(model, text):
        return _from_relation(*found)
    for bit, sign in (text, " > 0"), (text.removeprefix("not "), " <= 0"):  # "a3" and "not a3"
        if (found := _name_and_relation(model, bit + sign)) and found[1] == sign:
            if found[0].kind == "boolean":
                return _among(found[0], [sign == " > 0"])
            if found[0].is_bit:
                return _from_relation(*found)
    if (lower := LOWER_BOUND.match(text)) and (found := _name_and_relation(model, lower[3])):
        column, upper = found[0], _from_relation(*found)
        bound = _compared(column, lower[2].replace("<", ">"), _known(column, lower[1].strip()))
        named = bound.named + upper.named
        return Constraint(column, named, lambda k: bound.accepts(k) and upper.accepts(k))
    name = re.split(r"[<>=!]|\s(?:is|in|not)\s", text)[0].strip()
    if name and name != text and not name[0].isdigit():
        find_column(model, name)
    raise ValueError(f"Cannot read the condition {text!r}. {FORMS}")


def _name_and_relation(model: Fitted, text: str) -> tuple[Column, str] | None:
    """The longest column name that starts `text` and is followed by a relation."""
    found = [
        (column, text[len(name) :])
        for column in model.columns
        for name in (column.name, repr(column.name), f'"{column.name}"')
        if text.startswith(name) and RELATION.match(text, len(name))
    ]
    return min(found, key=lambda pair: len(pair[1]), default=None)


def _from_relation(column: Column, text: str) -> Constraint:
    match = RELATION.match(text)
    assert match is not None
    sign, rest = " ".join(match[1].split()), match[2].strip()
    if sign in ORDERINGS:
        return _compared(column, sign, _known(column, rest))
    if sign == "is" and rest in ("missing", "not missing"):
        return _among(column, [None], rest == "missing")
    if sign in ("in", "not in") and rest.startswith("{") and rest.endswith("}"):
        words = _split(rest[1:-1], ",")
        knowns = [_known(column, word) for word in words if word != "unseen"]
        if "unseen" in words:  # it stands for all that training lacked, so name the others
            knowns = [category for category in column.categories if category not in knowns]
            sign = "not in" if sign == "in" else "in"
    elif sign in ("=", "==", "!="):
        knowns = [_known(column, rest)]
    else:
        raise ValueError(f"Cannot read the condition {text.strip()!r} on {column.key!r}. {FORMS}")
    if sign in ("!=", "not in"):
        return _among(column, [*knowns, None], is_inside=False)
    return _among(column, knowns)


def _known(column: Column, text: str) -> Any:
    """A written value as `Column.read` gives it."""
    try:
        known = column.read(_literal(column, text))
    except (ValueError, SyntaxError):
        known = None
    if known is None:
        remedy = "Pass a dict that holds a timedelta." if column.kind == "duration" else FORMS
        raise ValueError(
            f"{text!r} is no value of the {column.kind} column {column.key!r}. {remedy}"
        )
    return known


def _literal(column: Column, text: str) -> Any:
    if re.fullmatch(QUOTED, text, re.DOTALL):
        text = ast.literal_eval(text)
        if column.kind == "category":
            return text
    elif text == "missing" or not text:
        return None
    if column.kind in TIME_FAMILIES:
        return datetime.fromisoformat(text)
    if "number" not in column.families:
        return text
    if text.lower() in ("true", "false") and text not in column.categories:
        return text.lower() == "true"
    for number in int, float:
        try:
            return number(text)
        except ValueError:
            continue
    return text
