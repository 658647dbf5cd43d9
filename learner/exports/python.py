"""A model as the source of a Python module that needs nothing but the standard library."""

import keyword
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from datetime import date
from functools import partial
from typing import Any

from learner.exports import embedding
from learner.exports.program import (
    Case,
    Literal,
    Program,
    Sum,
    Value,
    additive,
    number_text,
    unused,
    word,
)
from learner.model import Fitted
from learner.model.readouts import Formula, Table
from learner.model.target import Target
from learner.table import Column, InSet, Test, Threshold
from learner.table.column import TIME_FAMILIES
from learner.table.scalars import from_microseconds, plain

MODULE = '''\
"""A model from robdd-learner. Call predict(row) or predict_proba(row)."""

{imports}

{constants}


def predict(row):
    """The answer for a mapping from column names, or for a sequence in the order of COLUMNS."""
    {scores} = _score(row)
    return {prediction}


def predict_proba(row):
    """The probability of each of CLASSES."""
    {probabilities}


def _score(row):
    if type(row) is not dict or not row.keys() >= FEATURES:
        row = _by_name(row, COLUMNS, FEATURES, IS_NAMED)
{body}
    return {scores}


# The rest reads cells as the model does.
{helpers}

{spellings}'''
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
        self.needs = {"_by_name", "math"}  # of the names that `embedding` has
        self.constants = [
            f"COLUMNS = {[column.key for column in model.columns]!a}",
            f"FEATURES = frozenset({model.features!a})",
            f"IS_NAMED = {model.is_named}",
        ]
        self.spellings: list[str] = []
        names = ["total" if target.form == "card" else "leaf" for target in model.targets]
        self.scores = [f"{n}{at}" for at, n in enumerate(names, 1)] if model.outputs else names
        taken = {*keyword.kwlist, "row", "type", "dict", "math", *self.scores}
        taken |= self.program.definitions.keys()
        self.variables: dict[int, str] = {}
        for column in model.tested_columns:
            name = word(column.name)
            name = unused(name if name[:1].isalpha() else f"x{name or column.index}", taken)
            self.variables[column.index] = name
            taken.add(name)

    def source(self) -> str:
        model, scores = self.model, ", ".join(self.scores)
        classes = [
            "None" if target.is_amount else f"[{', '.join(map(self._label, target.labels))}]"
            for target in model.targets
        ]
        self.constants.append(f"CLASSES = {self._each(classes)}")
        predictions, shares = zip(*map(self._answers, range(len(classes))), strict=True)
        probabilities = f"{scores} = _score(row)\n    return {self._each(shares)}"
        body = "\n".join(f"    {line}" if line else "" for line in self._body())
        imports, helpers = embedding.sources(self.needs)
        text = MODULE.format(
            imports="\n".join(imports),
            constants="\n".join(self.constants),
            scores=scores,
            prediction=", ".join(predictions),
            probabilities=NO_PROBABILITIES if "None" in classes else probabilities,
            body=body,
            helpers="\n\n".join(helpers),
            spellings="\n".join(self.spellings),
        )
        return text.rstrip() + "\n"

    def _each(self, expressions: Sequence[str]) -> str:
        return f"[{', '.join(expressions)}]" if self.model.outputs else expressions[0]

    def _answers(self, output: int) -> tuple[str, str]:
        """The expressions of an output's prediction and of its probabilities."""
        target, score = self.model.targets[output], self.scores[output]
        readout, classes = target.readout, "CLASSES" + f"[{output}]" * bool(self.model.outputs)
        if isinstance(readout, Formula):
            return self._formula(target, readout, score, classes)
        name = "LEAVES" + str(output + 1) * bool(self.model.outputs)
        leaf = f"{name}[{_leaf(readout, score)}]"
        if target.is_amount:
            self.constants.append(f"{name} = {target.leaf_predictions.tolist()}")
            return leaf, "None"
        rows = zip(target.leaf_labels, target.leaf_values.tolist(), strict=True)
        self.constants += [
            f"{name} = [  # the position of the label in CLASSES, and the probabilities",
            *(f"    ({label}, {tuple(values)})," for label, values in rows),
            "]",
        ]
        return f"{classes}[{leaf}[0]]", f"list({leaf}[1])"

    def _formula(
        self, target: Target, formula: Formula, total: str, classes: str
    ) -> tuple[str, str]:
        if formula.link == "identity":
            return f"round({total}, {formula.decimals})", "None"
        if formula.link == "log":
            return f"{float(formula.base)} * {1 + formula.step} ** {total}", "None"
        assert target.event is not None
        self.needs.add("_odds")
        labels = target.leaf_labels
        label = str(labels[0])
        if labels[0] != labels[-1]:
            label = (
                f"{labels[-1]} if {total} >= {target.scores[labels.index(labels[-1])]} else {label}"
            )
        shares = f"_odds({formula.base} + {formula.step} * {total})" + "[::-1]" * (not target.event)
        return f"{classes}[{label}]", shares

    def _body(self) -> Iterator[str]:
        for column in self.model.tested_columns:
            yield f"{self.variables[column.index]} = {self._read(column)}"
        for name, value in self.program.definitions.items():
            yield from ("", *self._assignment(name, value))
        outputs = zip(self.scores, self.model.targets, self.program.scores, strict=True)
        for name, target, value in outputs:
            yield ""
            if formula := additive(target):
                yield f"{name} = {float(formula.base)}"
                number = partial(number_text, target)
                yield from self._statements(f"{name} +=", value, number, formula.step)
            else:
                yield from self._assignment(name, value)

    def _read(self, column: Column) -> str:
        variable, arguments = self.variables[column.index], ["row", ascii(column.key)]
        reader = {"boolean": "_boolean", "category": "_category"}.get(column.kind, "_number")
        if column.kind in TIME_FAMILIES:
            reader = "_time"
            arguments.append(repr(TIME_FAMILIES[column.kind]))
        elif column.kind == "category":
            arguments.append(f"{variable.upper()}_VALUES")
            listed = ", ".join(map(_literal, column.categories))
            self.constants.append(f"{arguments[-1]} = frozenset([{listed}])")
        if column.text_format is not None:
            arguments.append(f"{variable.upper()}_SPELLING")
            fields = (
                f"{key}={value!a}" for key, value in asdict(column.text_format).items() if value
            )
            self.spellings.append(f"{arguments[-1]} = TextFormat({', '.join(fields)})")
            self.needs.add("TextFormat")
        self.needs.add(reader)
        return f"{reader}({', '.join(arguments)})"

    def _assignment(self, name: str, value: Value) -> list[str]:
        if _has_sum(value):
            return [f"{name} = 0", *self._statements(f"{name} +=", value)]
        return list(self._statements(f"{name} =", value))

    def _statements(
        self, start: str, value: Value, number: Callable[[int], str] = str, unit: float = 1
    ) -> Iterator[str]:
        """Definitions count in points, and each is `unit` in the numbers that `number` writes."""
        if isinstance(value, Sum):
            for term in value.terms:
                yield from self._statements(start, term, number, unit)
        elif isinstance(value, Case):
            heads = [self._head(at, literals) for at, (literals, _) in enumerate(value.arms)]
            arms = list(zip(heads, (result for _, result in value.arms), strict=True))
            if value.otherwise != 0 or not start.endswith("+="):
                arms.append(("else:", value.otherwise))
            for head, result in arms:
                yield head
                yield from ("    " + line for line in self._statements(start, result, number, unit))
        elif isinstance(value, str):
            yield f"{start} {value}" + f" * {unit}" * (unit != 1)
        else:
            yield f"{start} {number(value)}"

    def _head(self, position: int, literals: Sequence[Literal]) -> str:
        conditions, times = [], []
        for test, outcome in literals:
            if isinstance(test, str):
                conditions.append("not " * (not outcome) + test)
                continue
            conditions.append(_condition(self.variables[test.column.index], test, outcome))
            times += [ascii(test.wording(outcome))] * (test.column.kind in TIME_FAMILIES)
        remark = f"  # {', '.join(times)}" * bool(times)
        return f"{'elif' if position else 'if'} {' and '.join(conditions)}:{remark}"

    def _label(self, label: Any) -> str:
        family, value = plain(label)
        if family not in TIME_FAMILIES:
            return _literal(value)
        self.needs |= {"UTC", "date", "datetime", "timedelta"}
        text = repr(label if type(label) is date else from_microseconds(family, value))
        return text.replace("datetime.timezone.utc", "UTC").removeprefix("datetime.")


def _leaf(table: Table, score: str) -> str:
    if table.period is not None:
        return f"{score} % {table.period}"
    return f"sum({score} > cut for cut in {table.cuts})" if table.cuts is not None else score


def _has_sum(value: Value) -> bool:
    if isinstance(value, Case):
        return _has_sum(value.otherwise) or any(_has_sum(result) for _, result in value.arms)
    return isinstance(value, Sum)


def _condition(name: str, test: Test, outcome: bool) -> str:
    """An expression that needs no brackets beside `and`."""
    if isinstance(test, InSet):
        listed = [*map(_literal, test.categories), *["None"] * test.blank]
        if len(listed) == 1:
            return f"{name} {'==' if outcome else '!='} {listed[0]}"
        return f"{name} {'in' if outcome else 'not in'} {{{', '.join(listed)}}}"
    if not isinstance(test, Threshold):
        return f"{name} is {'not ' * (not outcome)}{'BLANK' if test.column.is_ordered else None}"
    if outcome == test.blank:
        return f"not {_condition(name, test, not outcome)}"
    if test.point is not None and outcome != test.below:
        return f"{name} == {test.point}"
    ranges = [
        f"{name} > {low}" if high is None else f"{low} < " * (low is not None) + f"{name} <= {high}"
        for low, high in test.intervals(outcome)
    ]
    return ranges[0] if len(ranges) == 1 else f"({' or '.join(ranges)})"


def _literal(value: Any) -> str:
    is_infinite = value in (math.inf, -math.inf)
    return repr(value).replace("inf", "math.inf") if is_infinite else ascii(value)
