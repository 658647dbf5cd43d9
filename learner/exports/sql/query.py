"""The steps of a query: read the columns, work out the definitions, score, and answer."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from learner.exports.program import Case, Literal, Program, Sum, Value, additive, number_text
from learner.exports.sql import answers
from learner.exports.sql.databases import DIALECTS
from learner.exports.sql.dialect import BREAK, Dialect, Step, case, chained
from learner.exports.sql.inputs import Inputs
from learner.model import Fitted
from learner.model.target import Target

MAX_STEPS = 3000  # each takes a few frames of the database's own stack
MAX_COLUMNS = 1500  # of one step: PostgreSQL allows 1,664 and SQLite 2,000
OUTPUT = "prediction"


def to_sql(
    model: Fitted,
    table: str = "t",
    dialect: str = "sqlite",
    *,
    schema: str | None = None,
    output: str = OUTPUT,
    probabilities: bool = True,
) -> str:
    """One query that returns every column of `table`, the probabilities, and last the prediction.

    If a training column already has the name of an added one, underscores are added to that name.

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
    sql = DIALECTS[dialect]
    source = ".".join(sql.identifier(name) for name in (schema, table) if name is not None)
    taken = _folded_names(model)
    names = ["total" if target.form == "card" else "leaf" for target in model.targets]
    names = [f"{name}{at}" for at, name in enumerate(names, 1)] if model.outputs else names
    steps = _Steps(model, sql).steps(names)
    shares: dict[str, str] = {}
    predictions: dict[str, str] = {}

    def fresh(name: str) -> str:
        stem, end = name.encode(errors="replace"), ""
        while (
            _fold(name := stem[: sql.NAME_BYTES - len(end)].decode(errors="ignore") + end) in taken
        ):
            end += "_"
        taken.add(_fold(name))
        return name

    for at, target in enumerate(model.targets):
        score = sql.score(names[at], at, len(names)) if steps else _constant(target)
        name = f"{output}_{target.name}" if model.outputs else output
        predictions[fresh(name)] = answers.prediction(sql, target, score)
        if probabilities and not target.is_amount:
            if len(shares) + len(target.labels) > MAX_COLUMNS:
                raise ValueError(
                    f"The query would add more than {MAX_COLUMNS:,} columns. "
                    "Leave out the probabilities with probabilities=False."
                )
            stem = "p" if name == OUTPUT else f"{name}_p"
            found = zip(target.labels, answers.probabilities(sql, target, score), strict=True)
            shares |= {fresh(f"{stem}_{_nameable(label)}"): p for label, p in found}
    return sql.query(source, steps, shares | predictions).replace(BREAK, "\n") + "\n"


def _nameable(label: Any) -> str:
    """A label without what some database cannot have in a name."""
    return answers.label_text(label).replace("\0", "_").replace("${", "_{")


def _constant(target: Target) -> str:
    formula = additive(target)
    return repr(formula.base) if formula else str(target.scores[0])


def _fold(name: str) -> bytes:
    """Most databases ignore the case of ASCII letters in names, even in quotes."""
    return name.encode(errors="replace").lower()


def _folded_names(model: Fitted) -> set[bytes]:
    first = {_fold(column.name): column for column in reversed(model.columns)}
    last = {_fold(column.name): column for column in model.columns}
    for column in model.tested_columns:
        one, other = first[_fold(column.name)], last[_fold(column.name)]
        if one is not other:
            raise ValueError(
                f"SQL cannot tell the columns {one.key!r} and {other.key!r} apart. "
                "Rename one and fit again."
            )
    return set(first)


class _Steps:
    """Each definition is made in the first step that can, and handed on while it is needed."""

    def __init__(self, model: Fitted, sql: Dialect) -> None:
        self.model, self.sql = model, sql
        self.program, self.inputs = Program(model), Inputs(model, sql)
        self.before: dict[str, str] = {}  # the values of the step before the one being written

    def steps(self, score_names: Sequence[str]) -> list[Step]:
        if not self.model.tests:
            return []
        program, steps = self.program, [("input", self.inputs.reads)]
        schedule = self._schedule()
        for number, (kept, made) in enumerate(schedule, 1):
            step = {name: self.before[name] for name in kept}
            step |= {name: self._value(program.definitions[name], str) for name in made}
            steps.append((f"step{number}", step))
            self.before = self.sql.handed_on(steps[-1], len(schedule))
        scores = map(self._score, self.model.targets, program.scores)
        return [*steps, ("score", dict(zip(score_names, scores, strict=True)))]

    def _schedule(self) -> list[tuple[list[str], list[str]]]:
        """For each step, the definitions that it hands on and those that it makes."""
        program, first, last = self.program, dict[str, int](), dict[str, int]()
        made = defaultdict(list)
        for name, value in program.definitions.items():
            used = list(program.uses(value))
            first[name] = at = 1 + max(map(first.__getitem__, used), default=-1)
            made[at].append(name)
            last |= {other: max(at, last.get(other, 0)) for other in used}
        last |= {name: len(made) for score in program.scores for name in program.uses(score)}
        plan: list[tuple[list[str], list[str]]] = []
        alive: list[str] = []
        for at in range(len(made)):
            alive = [name for name in alive if last.get(name, 0) > at]
            plan.append((alive, made[at]))
            alive = alive + made[at]
            if len(alive) > MAX_COLUMNS or at >= MAX_STEPS:
                raise ValueError(
                    f"The query would pass the limit of {MAX_STEPS:,} steps of {MAX_COLUMNS:,} "
                    "values. Fit with a lower max_nodes, or export Python."
                )
        return plan

    def _score(self, target: Target, value: Value) -> str:
        formula = additive(target)
        if formula is None:
            return self._value(value, str)
        terms = value.terms if isinstance(value, Sum) else [value]
        amounts = [
            self._value(term, lambda n: number_text(target, n), formula.step) for term in terms
        ]
        return chained(f"{BREAK}+ ", [self.sql.real(formula.base), *amounts])

    def _value(self, value: Value, number: Callable[[int], str], unit: float = 1) -> str:
        """Definitions count in points, and each is `unit` in the numbers that `number` writes."""
        if isinstance(value, Sum):
            return chained(f"{BREAK}+ ", [self._value(term, number, unit) for term in value.terms])
        if isinstance(value, Case):
            arms = [(self._all(when), self._value(then, number, unit)) for when, then in value.arms]
            return case(arms, self._value(value.otherwise, number, unit))
        if isinstance(value, str):
            return self.before[value] + f" * {self.sql.real(unit)}" * (unit != 1)
        return number(value)

    def _all(self, literals: Sequence[Literal]) -> str:
        conditions = []
        for test, outcome in literals:
            if isinstance(test, str):
                conditions.append(f"{self.before[test]} = {outcome:d}")
                continue
            options = self.inputs.condition(test, outcome)
            any_of = chained(" OR ", options)
            conditions.append(f"({any_of})" if len(options) > 1 and len(literals) > 1 else any_of)
        return chained(" AND ", conditions)
