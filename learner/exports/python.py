"""A model as the source of a Python module that needs nothing but the standard library."""

import inspect
import math
from collections.abc import Iterator
from typing import Any

from learner.exports import python_readers as readers
from learner.exports.blocks import Blocks
from learner.model import Fitted
from learner.table import Column, InSet, Test, Threshold
from learner.table.column import TIME_FAMILIES
from learner.table.scalars import from_microseconds, plain

MAX_DEPTH = 12  # of nested ifs; Python's parser stops at 100

ENTRY_POINTS = '''\
def predict(row):
    """The label of a row: a mapping from column names, or a sequence in the order of COLUMNS."""
    return CLASSES[LEAVES[_leaf(row)][0]]


def predict_proba(row):
    """The probability of each of CLASSES."""
    return list(LEAVES[_leaf(row)][1])


def _leaf(row):
    """Each block of tests returns the next block, or the number of a leaf."""
    if type(row) is not dict or not row.keys() >= FEATURES:
        row = _by_name(row, COLUMNS, FEATURES, IS_NAMED)
    step = {start}
    while type(step) is not int:
        step = step(row)
    return step
'''


def to_python(model: Fitted) -> str:
    """The source of a module with `predict(row)` and `predict_proba(row)`.

    >>> import learner
    >>> model = learner.fit({"age": list(range(60))}, ["young"] * 30 + ["old"] * 30)
    >>> module = {}
    >>> exec(model.to_python(), module)
    >>> module["predict"]({"age": 52}), module["predict"]([7])
    ('old', 'young')
    """
    blocks = Blocks(model.graph, model.tests, MAX_DEPTH)
    functions = [
        "\n".join([f"def _block_{number}(row):", *_statements(blocks, head, "    "), ""])
        for head, number in blocks.heads.items()
    ]
    entry_points = ENTRY_POINTS.format(start=_exit(blocks, model.graph.root))
    helpers = map(inspect.getsource, _helpers(model))
    return "\n\n".join([_heading(model), entry_points, *functions, *helpers])


def _heading(model: Fitted) -> str:
    leaves = zip(model.leaf_labels, model.leaf_probabilities.tolist(), strict=True)
    lines = [
        '"""A decision graph from robdd-learner. Call predict(row) or predict_proba(row)."""',
        "",
        "import datetime",
        "import math",
        "",
        f"COLUMNS = {[column.key for column in model.columns]!a}",
        f"FEATURES = frozenset({model.features!a})",
        f"IS_NAMED = {model.is_named}",
        f"CLASSES = [{', '.join(map(_label, model.labels))}]",
        "LEAVES = [  # the position of the label in CLASSES, and the probabilities",
        *(f"    ({label}, {tuple(probabilities)})," for label, probabilities in leaves),
        "]",
    ]
    return "\n".join(lines) + "\n"


def _helpers(model: Fitted) -> list[Any]:
    """The functions of `python_readers` that this model's code calls."""
    used = dict.fromkeys([readers._number, *(_reader(c)[0] for c in model.tested_columns)])
    needs_time = readers._time in used or readers._text in used
    return [*used, *[readers._as_time] * needs_time, readers._blank, readers._by_name]


def _reader(column: Column) -> tuple[Any, tuple[Any, ...]]:
    """The function that reads a column, and its arguments after the row."""
    if column.kind in TIME_FAMILIES:
        return readers._time, (column.key, TIME_FAMILIES[column.kind])
    if column.kind == "boolean":
        return readers._boolean, (column.key,)
    if "text" not in column.families:
        return readers._number, (column.key,)
    return readers._text, (column.key, True) if "number" in column.families else (column.key,)


def _statements(blocks: Blocks, node: int, margin: str) -> Iterator[str]:
    branches, otherwise = blocks.chain(node)
    for test, outcome, ref in branches:
        reader, arguments = _reader(test.column)
        call = f"{reader.__name__}(row, {', '.join(map(ascii, arguments))})"
        yield f"{margin}if (x := {call}) is not None{_condition(test, outcome)}"
        if blocks.is_exit(ref):
            yield f"{margin}    return {_exit(blocks, ref)}"
        else:
            yield from _statements(blocks, ref, margin + "    ")
    yield f"{margin}return {_exit(blocks, otherwise)}"


def _exit(blocks: Blocks, ref: int) -> str:
    return str(~ref) if ref < 0 else f"_block_{blocks.heads[ref]}"


def _condition(test: Test, outcome: bool) -> str:
    """The rest of the `if` line, for a value x that is not blank."""
    if isinstance(test, InSet):
        listed = ", ".join(map(_literal, test.categories))
        return f" and x {'in' if outcome else 'not in'} {{{listed}}}:"
    if not isinstance(test, Threshold):
        return ":"
    ranges = [
        f"x > {low}" if high is None else f"x <= {high}" if low is None else f"{low} < x <= {high}"
        for low, high in test.intervals(outcome)
    ]
    condition = ranges[0] if len(ranges) == 1 else f"({' or '.join(ranges)})"
    if test.column.kind in TIME_FAMILIES:
        return f" and {condition}:  # {test.wording(outcome)!a}"
    return f" and {condition}:"


def _literal(value: Any) -> str:
    return (
        repr(value).replace("inf", "math.inf") if value in (math.inf, -math.inf) else ascii(value)
    )


def _label(label: Any) -> str:
    family, value = plain(label)
    if family in TIME_FAMILIES:
        is_date = type(label).__name__ == "date"
        return repr(label if is_date else from_microseconds(family, value))
    return _literal(value)
