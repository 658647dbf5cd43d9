"""The columns of two models as those of one table, whose rows both can read."""

from dataclasses import replace

from learner.model import Fitted
from learner.table.column import TIME_FAMILIES, Column
from learner.table.domain import Domain, can_hold
from learner.table.scalars import category_order
from learner.table.tests import InSet, Test


def align(model: Fitted, other: Fitted) -> tuple[list[Column], list[Domain]]:
    """All the columns of either model, and a domain for each one that is tested.

    Columns are matched by name, or by position if only one model has names.
    """
    first, second = (other, model) if other.is_named and not model.is_named else (model, other)
    columns = {column.name: column for column in first.columns}
    renamed = {column: column for column in second.columns}
    if first.is_named != second.is_named and not {c.name for c in renamed} <= columns.keys():
        if len(first.columns) != len(second.columns):
            raise ValueError(
                f"One model has {len(first.columns)} named columns and the other has "
                f"{len(second.columns)} unnamed ones. Fit both with column names."
            )
        renamed = {c: replace(c, key=first.columns[c.index].key) for c in second.columns}
    for column in renamed.values():
        columns.setdefault(column.name, column)
    tests: dict[str, list[Test]] = {}
    joint: dict[str, Column] = {}
    for test in first.tests:
        tests.setdefault(test.column.name, []).append(test)
        joint[test.column.name] = test.column
    for test in second.tests:
        tests.setdefault(renamed[test.column].name, []).append(test)
    for column in map(renamed.__getitem__, second.tested_columns):
        joint[column.name] = _join(joint[column.name], column) if column.name in joint else column
    return list(columns.values()), [Domain(joint[name], tests[name]) for name in tests]


def respelled(model: Fitted, like: Fitted) -> Fitted:
    """The same model with its categories as `like` spells them, since `predict` takes either."""
    columns, tests = list(model.columns), list(model.tests)
    theirs = {column.name: column.respellings for column in like.tested_columns}
    for old in model.tested_columns:
        pairs = ((own, theirs.get(old.name, {}).get(f, [])) for f, own in old.respellings.items())
        spelt = {own[0]: new[0] for own, new in pairs if len(own) == len(new) == 1 and own != new}
        if spelt and old.kind == "category":
            column = replace(old, categories=tuple(spelt.get(c, c) for c in old.categories))
            columns[old.index] = column
            for at, test in enumerate(tests):
                if test.column == old and isinstance(test, InSet):
                    tests[at] = InSet(
                        column, tuple(spelt.get(c, c) for c in test.categories), test.blank
                    )
    return replace(model, columns=tuple(columns), tests=tuple(tests))


def _join(one: Column, two: Column) -> Column:
    """The column whose values both can read."""
    is_same_family = TIME_FAMILIES.get(one.kind) == TIME_FAMILIES.get(two.kind)
    if not is_same_family or not set(one.families) & set(two.families):
        raise ValueError(
            f"Column {one.key!r} is of kind {_kind(one)} in one model and {_kind(two)} in the "
            "other, so no row suits both. Give it one type and fit again."
        )
    both = replace(
        one,
        has_blanks=one.has_blanks or two.has_blanks,
        is_partial=one.is_partial or two.is_partial,
    )
    if "boolean" in (one.kind, two.kind):
        return replace(both, kind="boolean", categories=(False, True), low=None, high=None)
    seen = {c for c in one.categories + two.categories if can_hold(one, c) and can_hold(two, c)}
    if one.kind == two.kind == "category":
        if one.categories == two.categories:
            return both
        return replace(both, categories=tuple(sorted(seen, key=category_order)), is_ranked=False)
    kinds = {column.kind for column in (one, two) if column.is_ordered}
    if "float" in kinds or any(isinstance(category, float) for category in seen):
        kinds = {"float"}
    ends = [end for c in (one, two) for end in (c.low, c.high) if end is not None]
    return replace(
        both,
        kind="datetime" if "datetime" in kinds else kinds.pop(),
        categories=(),
        low=min(ends, default=None),
        high=max(ends, default=None),
    )


def _kind(column: Column) -> str:
    return f"category ({column.families[0]})" if column.kind == "category" else column.kind
