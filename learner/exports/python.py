"""A model as the source of a Python module that needs nothing but the standard library.

The module states the model and a `Reading` for each column. `runtime.py` follows, whole, and so
does the package's one parser of text if any column needs it.
"""

import keyword
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from datetime import date
from functools import partial
from importlib import resources
from typing import Any

from learner.exports.program import (
    Among,
    Case,
    Product,
    Program,
    Question,
    Sum,
    Value,
    bounds,
    number_text,
    total_names,
    unused,
    word,
)
from learner.model import Fitted
from learner.model.readouts import Formula, Grades, Softmax, Table
from learner.model.target import Target
from learner.table import Column, InSet, Ladder, Test, Threshold
from learner.table.column import TIME_FAMILIES
from learner.table.scalars import from_microseconds, plain

MODULE = '''\
"""A model from robdd-learner. Call predict(row) or predict_proba(row)."""


def predict(row):
    """The answer for a mapping from column names, or for a sequence in the order of COLUMNS."""
    {results} = _score(row)
    return {prediction}


def predict_proba(row):
    """The probability of each of CLASSES."""
    {probabilities}


def _score(row):
    if type(row) is not dict or not row.keys() >= FEATURES:
        row = _by_name(row, COLUMNS, FEATURES, IS_NAMED)
{body}
    return {results}


# What follows is the same for every model, down to the model's constants at the end.
{runtime}

# The model's constants.
{constants}
'''
NO_PROBABILITIES = 'raise ValueError("The model predicts an amount, so it has no probabilities.")'


def to_python(model: Fitted) -> str:
    """The source of a module with `predict(row)` and `predict_proba(row)`.

    >>> import learner
    >>> model = learner.fit({"age": list(range(60))}, ["young"] * 30 + ["old"] * 30)
    >>> module = {}
    >>> exec(model.to_python(), module)
    >>> module["predict"]({"age": 52}), module["predict"]([7])
    ('old', 'young')
    """
    return _Module(model).source()


class _Module:
    def __init__(self, model: Fitted) -> None:
        self.model, self.program = model, Program(model)
        self.constants = [
            f"COLUMNS = {[column.key for column in model.columns]!a}",
            f"FEATURES = frozenset({model.features!a})",
            f"IS_NAMED = {model.is_named}",
        ]
        self.totals = total_names(model)
        self.slopes: dict[Ladder, str] = {}
        taken = {*keyword.kwlist, "row", "type", "dict", "math", *self.totals}
        taken |= self.program.definitions.keys()
        self.variables: dict[int, str] = {}
        for column in model.input_columns:
            name = word(column.name)
            name = unused(name if name[:1].isalpha() else f"x{name or column.index}", taken)
            self.variables[column.index] = name
            taken.add(name)

    def source(self) -> str:
        model = self.model
        exposures = [self.variables[t.exposure.index] for t in model.targets if t.exposure]
        results = ", ".join([*self.totals, *exposures])
        classes = [
            "None" if target.is_amount else f"[{', '.join(map(_label, target.labels))}]"
            for target in model.targets
        ]
        self.constants.append(f"CLASSES = {self._each(classes)}")
        predictions, shares = zip(*map(self._answers, range(len(classes))), strict=True)
        probabilities = f"{results} = _score(row)\n    return {self._each(shares)}"
        body = "\n".join(f"    {line}" if line else "" for line in self._body())
        return MODULE.format(
            results=results,
            prediction=", ".join(predictions),
            probabilities=NO_PROBABILITIES if "None" in classes else probabilities,
            body=body,
            runtime=_runtime(any(map(_needs_parser, model.input_columns))),
            constants="\n".join(self.constants),
        )

    def _each(self, expressions: Sequence[str]) -> str:
        return f"[{', '.join(expressions)}]" if self.model.outputs else expressions[0]

    def _answers(self, output: int) -> tuple[str, str]:
        """The expressions of an output's prediction and of its probabilities."""
        target, total = self.model.targets[output], self.totals[output]
        readout, classes = target.readout, f"CLASSES[{output}]" if self.model.outputs else "CLASSES"
        if isinstance(readout, Table):
            name = f"LEAVES{output + 1}" if self.model.outputs else "LEAVES"
            self.constants += _leaves(name, target)
            answer = f"{name}[{_leaf(readout, total)}]"
            if not target.is_amount:
                return f"{classes}[{answer}[0]]", f"list({answer}[1])"
        elif isinstance(readout, Formula) and target.is_amount:
            answer = _amount(readout, total)
        else:
            shares = _probabilities(target, total)
            return f"{classes}[{_position(target, total, shares)}]", shares
        if target.exposure:
            answer += f" * _exposure({self.variables[target.exposure.index]})"
        return answer, "None"

    def _body(self) -> Iterator[str]:
        for column in self.model.input_columns:
            variable = self.variables[column.index]
            self.constants.append(f"READ_{variable.upper()} = {_reading(column)}")
            yield f"{variable} = READ_{variable.upper()}(row[{column.key!a}])"
        for name, value in self.program.definitions.items():
            if isinstance(value, Among):
                yield from ("", f"{name} = 0", *self._statements(f"{name} +=", value.total))
                total = f"{name} % {value.period}" if value.period else name
                yield f"{name} = {total} in {value.accepted}"
            else:
                yield from ("", *self._statements(f"{name} =", value))
        outputs = zip(self.totals, self.model.targets, self.program.totals, strict=True)
        for name, target, totals in outputs:
            yield ""
            if isinstance(target.readout, Softmax):
                yield from (f"{name} = [", *(f"    {self._sum(own)}," for own in totals), "]")
            elif formula := target.additive:
                yield f"{name} = {float(formula.base)}"
                yield from self._statements(f"{name} +=", totals[0], partial(number_text, target))
            elif target.form == "card":
                yield from (f"{name} = 0", *self._statements(f"{name} +=", totals[0]))
            else:
                yield from self._statements(f"{name} =", totals[0])

    def _sum(self, value: Value) -> str:
        terms = value.terms if isinstance(value, Sum) else [value]
        return f"sum([{', '.join(self._term(term, str) for term in terms)}])"

    def _statements(
        self, start: str, value: Value, number: Callable[[int], str] = str
    ) -> Iterator[str]:
        if isinstance(value, Sum):
            for term in value.terms:
                yield from self._statements(start, term, number)
        elif isinstance(value, Case):
            arms = [(self._head(at, when), then) for at, (when, then) in enumerate(value.arms)]
            if value.otherwise != 0 or not start.endswith("+="):
                arms.append(("else:", value.otherwise))
            for head, result in arms:
                yield head
                yield from ("    " + line for line in self._statements(start, result, number))
        else:
            ladder = value.count if isinstance(value, Product) else None
            remark = f"  # {ladder.phrase}" if isinstance(ladder, Ladder) else ""
            yield f"{start} {self._term(value, number)}{remark}"

    def _term(self, value: Value, number: Callable[[int], str]) -> str:
        if isinstance(value, Product):
            count = value.count if isinstance(value.count, str) else self._rungs(value.count)
            return f"{number(value.points)} * {count}"
        assert isinstance(value, int | str)
        return value if isinstance(value, str) else number(value)

    def _rungs(self, ladder: Ladder) -> str:
        if ladder not in self.slopes:
            name = self.slopes[ladder] = f"SLOPE{len(self.slopes) + 1}"
            start, step = str(ladder.start), str(ladder.step)
            fields = [f"start={start!r}", f"step={step!r}", f"rungs={ladder.rungs}"]
            if ladder.is_log:
                fields.append("is_log=True")
            if ladder.column.kind in TIME_FAMILIES:
                fields.append("is_time=True")
            if ladder.blank_rungs:
                fields.append(f"blank_rungs={ladder.blank_rungs}")
            self.constants.append(f"{name} = _slope({', '.join(fields)})")
        return f"{self.slopes[ladder]}({self.variables[ladder.column.index]})"

    def _head(self, position: int, questions: Sequence[Question]) -> str:
        conditions, times = [], []
        for test, outcome in questions:
            if isinstance(test, str):
                conditions.append(test if outcome else f"not {test}")
                continue
            conditions.append(_condition(self.variables[test.column.index], test, outcome))
            if test.column.kind in TIME_FAMILIES:
                times.append(ascii(test.wording(outcome)))
        remark = f"  # {', '.join(times)}" if times else ""
        return f"{'elif' if position else 'if'} {' and '.join(conditions)}:{remark}"


def _runtime(has_parser: bool) -> str:
    """The text of whole files, in ASCII, without their imports from this package."""
    files = ["exports/runtime.py"]
    if has_parser:
        files.insert(0, "table/text_format.py")
    text = "\n\n".join((resources.files("learner") / name).read_text("utf-8") for name in files)
    text = re.sub("^from learner.*\n", "", text, flags=re.MULTILINE)
    return text.encode("ascii", "backslashreplace").decode()


def _needs_parser(column: Column) -> bool:
    return column.text_format is not None or column.kind not in ("float", "integer", "boolean")


def _reading(column: Column) -> str:
    """The source of the `Reading` that describes a column."""
    arguments = [ascii(column.key), repr(TIME_FAMILIES.get(column.kind, column.kind))]
    if column.kind == "category":
        arguments.append(f"[{', '.join(map(_literal, column.categories))}]")
    if column.text_format is not None:
        fields = (f"{key}={value!a}" for key, value in asdict(column.text_format).items() if value)
        arguments.append(f"text_format=TextFormat({', '.join(fields)})")
    return f"Reading({', '.join(arguments)}).read"


def _amount(formula: Formula, total: str) -> str:
    amount = f"round({total}, {formula.decimals})"
    if formula.link == "log":
        amount = f"{float(formula.base)} * {1 + formula.step} ** {total}"
    for function, limit in zip(("max", "min"), formula.limits, strict=True):
        if math.isfinite(limit):
            amount = f"{function}({amount}, {float(limit)})"
    return amount


def _probabilities(target: Target, total: str) -> str:
    readout = target.readout
    if isinstance(readout, Softmax):
        return f"_softmax({readout.step}, {total})"
    if isinstance(readout, Grades):
        return f"_grades({readout.step} * {total}, {[*map(float, readout.cutoffs)]})"
    assert isinstance(readout, Formula)
    shares = f"_grades({readout.base} + {readout.step} * {total}, [0])"
    return shares if target.event else f"{shares}[::-1]"


def _position(target: Target, total: str, shares: str) -> str:
    """The position of the predicted class."""
    if not target.has_leaves:
        cutoff = "" if target.cutoff is None else f", {target.event}, {target.cutoff}"
        return f"_likeliest({shares}{cutoff})"
    labels, totals = target.leaf_labels, (target.scores + target.readout.start).tolist()
    changes = [at for at in range(1, len(labels)) if labels[at] != labels[at - 1]]
    bands = (f"{labels[at]} if {total} >= {totals[at]} else " for at in reversed(changes))
    return f"{''.join(bands)}{labels[0]}"


def _leaves(name: str, target: Target) -> list[str]:
    if target.is_amount:
        return [f"{name} = {target.leaf_predictions.tolist()}"]
    rows = zip(target.leaf_labels, target.leaf_values.tolist(), strict=True)
    return [
        f"{name} = [  # the position of the label in CLASSES, and the probabilities",
        *(f"    ({label}, {tuple(values)})," for label, values in rows),
        "]",
    ]


def _leaf(table: Table, total: str) -> str:
    if table.period is not None:
        return f"{total} % {table.period}"
    return f"sum({total} > cut for cut in {table.cuts})" if table.cuts is not None else total


def _condition(name: str, test: Test, outcome: bool) -> str:
    """An expression that needs no brackets beside `and`."""
    if isinstance(test, InSet):
        listed = list(map(_literal, test.categories))
        if test.blank:
            listed.append("None")
        if len(listed) == 1:
            return f"{name} {'==' if outcome else '!='} {listed[0]}"
        return f"{name} {'in' if outcome else 'not in'} {{{', '.join(listed)}}}"
    if not isinstance(test, Threshold):
        blank = "BLANK" if test.column.is_ordered else "None"
        return f"{name} is {blank}" if outcome else f"{name} is not {blank}"
    if outcome == test.blank:
        return f"not {_condition(name, test, not outcome)}"
    if test.point is not None and outcome != test.below:
        return f"{name} == {test.point}"
    ranges = [
        " and ".join(f"{name} {sign} {cut}" for sign, cut in interval)
        for interval in bounds(test, outcome)
    ]
    return (
        ranges[0] if len(ranges) == 1 and " and " not in ranges[0] else f"({' or '.join(ranges)})"
    )


def _label(label: Any) -> str:
    family, value = plain(label)
    if family not in TIME_FAMILIES:
        return _literal(value)
    text = repr(label if type(label) is date else from_microseconds(family, value))
    return text.replace("datetime.timezone.utc", "UTC").removeprefix("datetime.")


def _literal(value: Any) -> str:
    is_infinite = value in (math.inf, -math.inf)
    return repr(value).replace("inf", "math.inf") if is_infinite else ascii(value)
