"""The columns that a query adds: probabilities and predictions, from each output's score."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from learner.exports.program import additive
from learner.exports.sql.dialect import Dialect, among, case
from learner.model.readouts import Formula, Table
from learner.model.target import Target
from learner.table.scalars import plain, time_text

MAX_ARMS = 12  # of one look-up, before it is split in two


def prediction(sql: Dialect, target: Target, score: str) -> str:
    readout = target.readout
    if not target.is_amount:
        labels = [_label(sql, label) for label in target.labels]
        return _look_up(target, score, [labels[label] for label in target.leaf_labels])
    if isinstance(readout, Table):
        return _look_up(target, score, [*map(sql.real, target.leaf_predictions.tolist())])
    if not additive(target):
        return f"{sql.real(readout.base)} * power({sql.real(1 + readout.step)}, {score})"
    if not 0 < readout.decimals < 15:
        return sql.double(score)
    return f"round({score} * 1e{readout.decimals}) / 1e{readout.decimals}"


def probabilities(sql: Dialect, target: Target, score: str) -> list[str]:
    """An expression for each class."""
    formula = target.readout
    if not isinstance(formula, Formula):
        columns = target.leaf_values.T.tolist()
        return [_look_up(target, score, [*map(sql.real, column)]) for column in columns]
    power = f"{sql.real(-formula.base)} - {sql.real(formula.step)} * {score}"
    if max(abs(formula.base + formula.step * target.scores[[0, -1]])) > 700:  # exp would overflow
        power = case([(f"{power} > 700", "700"), (f"{power} < -700", "-700")], power)
    risk = f"1 / (1 + exp({power}))"
    return [f"1 - {risk}", risk] if target.event else [risk, f"1 - {risk}"]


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


def _look_up(target: Target, score: str, by_leaf: Sequence[str]) -> str:
    """The expression of the leaf that a score has."""
    readout = target.readout
    if isinstance(readout, Table) and readout.period:
        lift = -readout.period * min(0, math.floor(target.scores[0] / readout.period))
        score = f"({score} + {lift})" if lift else score  # % keeps the sign of a negative total
        return _by_value(f"{score} % {readout.period}", list(enumerate(by_leaf)))
    leaves = target.leaf_of[target.scores - target.scores[0]].tolist()
    pairs = [(at, by_leaf[leaf]) for at, leaf in zip(target.scores.tolist(), leaves, strict=True)]
    return _by_range(score, pairs) if target.form == "card" else _by_value(score, pairs)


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
