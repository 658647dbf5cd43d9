"""The steps of a query: read the columns, work out the definitions, score, and answer."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from numbers import Integral
from typing import Any

from learner.errors import OptionError
from learner.exports.program import (
    Among,
    Case,
    Product,
    Program,
    Question,
    Sum,
    Value,
    number_text,
    total_names,
    word,
)
from learner.exports.sql import answers
from learner.exports.sql.databases import DIALECTS
from learner.exports.sql.dialect import (
    BREAK,
    Dialect,
    Expression,
    Names,
    Step,
    among,
    any_of,
    call,
    case,
    chained,
    enclose,
    summed,
)
from learner.exports.sql.inputs import Input, input_of
from learner.exports.sql.reasons import Reasons
from learner.model import Fitted
from learner.model.readouts import Softmax
from learner.model.target import Target
from learner.table import Column, Ladder, Test
from learner.written import Line

MAX_STEPS = 3000  # each takes a few frames of the database's own stack
MAX_COLUMNS = 1500  # of one step: PostgreSQL allows 1,664 and SQLite 2,000
MAX_REASONS = 100
OUTPUT = "prediction"


def to_sql(
    model: Fitted,
    table: str = "t",
    dialect: str = "sqlite",
    *,
    schema: str | None = None,
    output: str = OUTPUT,
    probabilities: bool = True,
    reasons: int = 0,
) -> str:
    """One query that returns every column of `table`, the probabilities, and last the prediction.

    With `reasons=3`, a card also gives `total` and `reason_1` to `reason_3`, as `model.reasons`
    does. If a training column has the name of an added one, underscores are added to that name.

    >>> import learner, sqlite3
    >>> model = learner.fit({"age": list(range(60))}, ["young"] * 30 + ["old"] * 30)
    >>> database = sqlite3.connect(":memory:")
    >>> _ = database.execute("CREATE TABLE people AS SELECT 'Ann' AS name, 52 AS age")
    >>> [name for name, *_ in database.execute(model.to_sql("people")).description]
    ['name', 'age', 'p_old', 'p_young', 'prediction']
    >>> database.execute(model.to_sql("people", probabilities=False)).fetchall()
    [('Ann', 52, 'old')]
    >>> database.close()
    """
    if dialect not in DIALECTS:
        raise ValueError(f"Unknown SQL dialect {dialect!r}. Choose one of {', '.join(DIALECTS)}.")
    if not isinstance(reasons, Integral) or not 0 <= reasons <= MAX_REASONS:
        message = f"reasons must be a count from 0 to {MAX_REASONS}, not {reasons!r}."
        raise OptionError(message, "reasons")
    sql, taken = DIALECTS[dialect], _folded_names(model)
    query = _Query(model, sql, int(reasons))
    steps = query.steps()
    columns, predictions = [], []
    for at, target in enumerate(model.targets):
        name = f"{output}_{target.name}" if model.outputs else output
        shares, prediction = query.answers(at)
        predictions.append((_free_name(name, taken, sql), prediction))
        if probabilities and shares:
            stem = "p" if name == OUTPUT else f"{name}_p"
            names = (f"{stem}_{_nameable(label)}" for label in target.labels)
            columns += zip(names, shares, strict=True)
    if len(columns) > MAX_COLUMNS:
        raise OptionError(
            f"The query would add more than {MAX_COLUMNS:,} columns. "
            "Leave out the probabilities with probabilities=False.",
            "probabilities=False",
        )
    if query.reasons:
        stem = "" if output == OUTPUT else f"{output}_"
        columns += ((stem + name, own) for name, own in query.reasons.columns(query.score).items())
    added = {_free_name(name, taken, sql): value for name, value in columns} | dict(predictions)
    source = ".".join(sql.identifier(name) for name in (schema, table) if name is not None)
    return sql.query(source, steps, added).replace(BREAK, "\n") + "\n"


def _free_name(name: str, taken: set[bytes], sql: Dialect) -> str:
    """The name, with underscores if it is taken. It is then added to those that are."""
    stem, end = name.encode(errors="replace"), ""
    while _fold(name := stem[: sql.NAME_BYTES - len(end)].decode(errors="ignore") + end) in taken:
        end += "_"
    taken.add(_fold(name))
    return name


def _nameable(label: Any) -> str:
    """A label without what some database cannot have in a name."""
    return answers.label_text(label).replace("\0", "_").replace("${", "_{")


def _fold(name: str) -> bytes:
    """Most databases ignore the case of ASCII letters in names, even in quotes."""
    return name.encode(errors="replace").lower()


def _folded_names(model: Fitted) -> set[bytes]:
    first = {_fold(column.name): column for column in reversed(model.columns)}
    last = {_fold(column.name): column for column in model.columns}
    for column in model.input_columns:
        one, other = first[_fold(column.name)], last[_fold(column.name)]
        if one is not other:
            raise ValueError(
                f"SQL cannot tell the columns {one.key!r} and {other.key!r} apart. "
                "Rename one and fit again."
            )
    return set(first)


class _Query:
    """A query's expressions. Each is written out once the steps before it are known."""

    def __init__(self, model: Fitted, sql: Dialect, reason_count: int) -> None:
        self.model, self.sql, self.program = model, sql, Program(model)
        self.totals = total_names(model)
        tests = defaultdict(list)
        for test in model.tests:
            tests[test.column.index].append(test)
        self.inputs = {c.index: input_of(sql, c, tests[c.index]) for c in model.input_columns}
        self.definitions: dict[str, Expression] = {
            name: partial(self._value, value) for name, value in self.program.definitions.items()
        }
        self.scores: dict[str, Expression] = {}  # of the last step
        self.slopes: dict[Ladder, str] = {}  # those that are defined once, since reasons ask again
        for at, test in enumerate(model.tests if reason_count else ()):
            if isinstance(test, Ladder):
                self.slopes[test] = f"steps{at}_{word(test.column.name)}"
                self.definitions[self.slopes[test]] = partial(self._rungs, test)
        for name, target, own in zip(self.totals, model.targets, self.program.totals, strict=True):
            if isinstance(target.readout, Softmax):
                self._add_softmax(name, target, target.readout, own)
            elif target.additive:
                self.scores[f"{name}_amount"] = partial(self._amounts, target, own[0])
            else:
                self.scores[name] = partial(self._value, own[0])
            if target.exposure:
                self.scores["exposure"] = partial(self._exposure, target.exposure)
        self.reasons = Reasons(model, sql, reason_count, self._card) if reason_count else None
        if self.reasons:
            self.definitions |= self.reasons.definitions
            self.scores |= self.reasons.scores

    def answers(self, output: int) -> tuple[list[str], str]:
        """An output's probabilities and its prediction, from the last step."""
        sql, target, name = self.sql, self.model.targets[output], self.totals[output]
        if isinstance(target.readout, Softmax):
            odds = (self.score(f"{name}_odds{k}") for k in range(len(target.labels)))
            shares = [f"{own} / {self.score(f'{name}_odds')}" for own in odds]
            return shares, answers.likeliest_label(sql, target, self.score(name), shares)
        if not target.is_amount:
            total = self.score(name)
            return answers.probabilities(sql, target, total), answers.label(sql, target, total)
        amount = answers.amount(
            sql, target, self.score(f"{name}_amount" if target.additive else name)
        )
        return [], f"{amount} * {self.score('exposure')}" if target.exposure else amount

    def score(self, name: str) -> str:
        """How the query's own columns refer to a value of the last step."""
        if not self.inputs:
            return f"({self.scores[name](self._inlined)})"
        return self.sql.score(name, list(self.scores).index(name), len(self.scores))

    def _inlined(self, name: str) -> str:
        """A model that reads no column has no steps."""
        return f"({self.definitions[name](self._inlined)})"

    def _add_softmax(
        self, name: str, target: Target, softmax: Softmax, totals: Sequence[Value]
    ) -> None:
        """Scores each class's odds against the likeliest class, their sum, and a class's position.

        With a cutoff, that class is the likeliest apart from the event.
        """
        sql, names = self.sql, [f"{name}_class{k}" for k in range(len(totals))]
        for own, total in zip(names, totals, strict=True):
            self.definitions[own] = partial(self._value, total)
        self.definitions[f"{name}_top"] = lambda of: call(sql.GREATEST, [*map(of, names)])

        def odds(own: str, of: Names) -> str:
            power = f"{sql.real(softmax.step)} * ({of(own)} - {of(f'{name}_top')})"
            return f"exp({sql.GREATEST}({power}, -{answers.MAX_EXPONENT}))"

        def position(of: Names) -> str:
            left_out = None if target.cutoff is None else target.event
            own = {k: of(own) for k, own in enumerate(names) if k != left_out}
            top = of(f"{name}_top") if left_out is None else call(sql.GREATEST, [*own.values()])
            return enclose(f"CASE {top}", [f"WHEN {t} THEN {k}" for k, t in own.items()], "END")

        self.scores |= {f"{name}_odds{k}": partial(odds, own) for k, own in enumerate(names)}
        self.scores[f"{name}_odds"] = lambda of: summed([odds(own, of) for own in names])
        self.scores[name] = position

    def _exposure(self, column: Column, of: Names) -> str:
        sql, value = self.sql, self.inputs[column.index].value
        is_valid = f"{value} >= 0 AND {value} < {sql.number(math.inf)}"
        need = sql.text(f"column {column.name} is the exposure and needs a number from 0 up, not ")
        message = f"{need} || COALESCE({sql.as_text(value)}, 'a blank')"
        return case([(is_valid, value)], sql.stop(message, sql.DOUBLE))

    def steps(self) -> list[Step]:
        """Each definition is made in the first step that can, and handed on while it is needed."""
        if not self.inputs:
            return []
        steps = [("input", {own.name: own.read() for own in self.inputs.values()})]
        schedule, before = self._schedule(), dict[str, str]()
        for number, (kept, made) in enumerate(schedule, 1):
            step = {name: before[name] for name in kept}
            step |= {name: self.definitions[name](before.__getitem__) for name in made}
            steps.append((f"step{number}", step))
            before = self.sql.handed_on(steps[-1], len(schedule))
        scores = {name: score(before.__getitem__) for name, score in self.scores.items()}
        return [*steps, ("score", scores)]

    def _schedule(self) -> list[tuple[list[str], list[str]]]:
        """For each step, the definitions that it hands on and those that it makes."""
        if not self.definitions:
            return []
        first, last, made = dict[str, int](), dict[str, int](), defaultdict(list)
        for name, expression in self.definitions.items():
            used = _uses(expression)
            first[name] = at = 1 + max(map(first.__getitem__, used), default=-1)
            made[at].append(name)
            last |= {other: max(at, last.get(other, 0)) for other in used}
        last |= {name: len(made) for score in self.scores.values() for name in _uses(score)}
        plan: list[tuple[list[str], list[str]]] = []
        alive: list[str] = []
        for at in range(len(made)):
            alive = [name for name in alive if last.get(name, 0) > at]
            plan.append((alive, made[at]))
            alive = alive + made[at]
            if len(alive) > MAX_COLUMNS or at >= MAX_STEPS:
                raise OptionError(
                    f"The query would pass the limit of {MAX_STEPS:,} steps of {MAX_COLUMNS:,} "
                    "values. Fit with a lower max_nodes, or export Python.",
                    "max_nodes",
                )
        return plan

    def _card(self, lines: Sequence[Line], of: Names) -> str:
        return self._value(self.program.card(lines), of)

    def _amounts(self, target: Target, total: Value, of: Names) -> str:
        """The sum of a card whose lines are printed in the target's own units."""
        formula = target.additive
        assert formula is not None
        lines = self._value(total, of, partial(number_text, target))
        return summed([self.sql.real(float(formula.base)), lines])

    def _value(self, value: Value, of: Names, number: Callable[[int], str] = str) -> str:
        if isinstance(value, Sum):
            return summed([self._value(term, of, number) for term in value.terms])
        if isinstance(value, Case):
            arms = [(self._all(when, of), self._value(it, of, number)) for when, it in value.arms]
            return case(arms, self._value(value.otherwise, of, number))
        if isinstance(value, Among):
            total = enclose("(", [self._value(value.total, of)])
            total += f" % {value.period}" if value.period else ""
            return case([(among(total, [*map(str, value.accepted)]), "1")], "0")
        if isinstance(value, Product):
            count = value.count
            if isinstance(count, Ladder):
                count = self.slopes.get(count, count)
            times = of(count) if isinstance(count, str) else self._rungs(count, of)
            return f"{number(value.points)} * {times}"
        return of(value) if isinstance(value, str) else number(value)

    def _rungs(self, ladder: Ladder, of: Names) -> str:
        return self._input(ladder).rungs(ladder)

    def _all(self, questions: Sequence[Question], of: Names) -> str:
        """The condition that all the questions hold. Those on one column are asked together."""
        parts, by_column = [], defaultdict(list)
        for test, outcome in questions:
            if isinstance(test, str):
                parts.append([f"{of(test)} = {outcome:d}"])
            else:
                by_column[self._input(test)].append((test, outcome))
        conditions = [*(own.condition(asked) for own, asked in by_column.items()), *parts]
        if len(conditions) == 1:
            return chained(" OR ", conditions[0])
        return chained(" AND ", [*map(any_of, conditions)])

    def _input(self, test: Test) -> Input:
        return self.inputs[test.column.index]


def _uses(expression: Expression) -> list[str]:
    """The definitions that an expression names."""
    used: dict[str, str] = {}
    expression(lambda name: used.setdefault(name, name))
    return list(used)
