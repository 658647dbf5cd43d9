"""The columns that a query adds: an output's probabilities and its prediction."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import Any

from learner.exports.sql.dialect import Dialect, among, case
from learner.model.readouts import Formula, Grades, Table
from learner.model.target import Target
from learner.table.scalars import plain, time_text

MAX_ARMS = 12  # of one look-up, before it is split in two
MAX_EXPONENT = 700  # past it, exp overflows or underflows, which is an error in PostgreSQL


def amount(sql: Dialect, target: Target, total: str) -> str:
    """The amount or the rate for a total, which on an additive card is in the target's units."""
    formula = target.readout
    if not isinstance(formula, Formula):
        return _look_up(target, total, [*map(sql.real, target.leaf_predictions.tolist())])
    if formula.link == "log":
        value = f"{sql.real(formula.base)} * power({sql.real(1 + formula.step)}, {total})"
    else:
        value = sql.double(total)
        if 0 < formula.decimals < 15:
            value = f"round({total} * 1e{formula.decimals}) / 1e{formula.decimals}"
    for function, limit in zip((sql.GREATEST, sql.LEAST), formula.limits, strict=True):
        if math.isfinite(limit):
            value = f"{function}({value}, {sql.real(limit)})"
    return value


def label(sql: Dialect, target: Target, total: str) -> str:
    """The class that a total stands for."""
    labels = [_label(sql, label) for label in target.labels]
    return _look_up(target, total, [labels[label] for label in target.leaf_labels])


def likeliest_label(sql: Dialect, target: Target, position: str, shares: Sequence[str]) -> str:
    """The class at a position, unless the event's probability reaches the cutoff."""
    labels = [_label(sql, label) for label in target.labels]
    likeliest = _by_value(position, list(enumerate(labels)))
    if target.cutoff is None or target.event is None:
        return likeliest
    is_event = f"{shares[target.event]} >= {sql.real(target.cutoff)}"
    return case([(is_event, labels[target.event])], likeliest)


def probabilities(sql: Dialect, target: Target, total: str) -> list[str]:
    """An expression for each class."""
    readout = target.readout
    if isinstance(readout, Formula):
        risk = _logistic(sql, target, readout.base, readout.step, total)
        return [f"1 - {risk}", risk] if target.event else [risk, f"1 - {risk}"]
    if isinstance(readout, Grades):
        above = [_logistic(sql, target, -cut, readout.step, total) for cut in readout.cutoffs]
        return [*(f"{high} - {low}" for high, low in pairwise(["1", *above])), above[-1]]
    columns = target.leaf_values.T.tolist()
    return [_look_up(target, total, [*map(sql.real, column)]) for column in columns]


def _logistic(sql: Dialect, target: Target, base: float, step: float, total: str) -> str:
    power = _linear(sql, -base, -step, total)
    if max(abs(base + step * (target.scores[[0, -1]] + target.readout.start))) > MAX_EXPONENT:
        power = f"{sql.GREATEST}(-{MAX_EXPONENT}, {sql.LEAST}({power}, {MAX_EXPONENT}))"
    return f"1 / (1 + exp({power}))"


def _linear(sql: Dialect, base: float, step: float, total: str) -> str:
    sign = "-" if step < 0 else "+"
    return f"{sql.real(float(base))} {sign} {sql.real(float(abs(step)))} * {total}"


def label_text(label: Any) -> str:
    family, value = plain(label)
    return str(value) if family in ("number", "boolean", "text") else time_text(family, value)


def _label(sql: Dialect, label: Any) -> str:
    family, value = plain(label)
    if family == "boolean":
        return sql.boolean(value)
    if family == "number":
        return sql.real(value) if isinstance(value, float) else str(value)
    return sql.text(label_text(label))


def _look_up(target: Target, total: str, by_leaf: Sequence[str]) -> str:
    """The expression of the leaf that a total has."""
    readout = target.readout
    if isinstance(readout, Table) and readout.period:
        lift = -readout.period * min(0, math.floor(target.scores[0] / readout.period))
        total = f"({total} + {lift})" if lift else total  # % keeps the sign of a negative total
        return _by_value(f"{total} % {readout.period}", list(enumerate(by_leaf)))
    leaves = target.leaf_of[target.scores - target.scores[0]].tolist()
    totals = (target.scores + readout.start).tolist()
    pairs = [(total, by_leaf[leaf]) for total, leaf in zip(totals, leaves, strict=True)]
    return _by_range(total, pairs) if target.form == "card" else _by_value(total, pairs)


def _by_value(key: str, pairs: Sequence[tuple[int, str]]) -> str:
    groups = defaultdict(list)
    for number, value in pairs:
        groups[value].append(str(number))
    if len(groups) > MAX_ARMS:
        return _by_range(key, pairs)
    *others, last = sorted(groups, key=lambda value: len(groups[value]))
    return case([(among(key, groups[value]), value) for value in others], last)


def _by_range(key: str, pairs: Sequence[tuple[int, str]]) -> str:
    runs = [list(run)[-1] for _, run in groupby(pairs, key=lambda pair: pair[1])]
    size = 1
    while len(runs) > size * MAX_ARMS:
        size *= MAX_ARMS
    groups = [runs[at : at + size] for at in range(0, len(runs), size)]
    values = [_by_range(key, group) if size > 1 else group[0][1] for group in groups]
    bounds = (f"{key} <= {group[-1][0]}" for group in groups[:-1])
    return case(list(zip(bounds, values, strict=False)), values[-1])
