"""A model as one SQL query, whose length grows with the nodes and not with the paths.

The query first reads each tested column into its plain form. Then each stage moves a row from the
head of one block to the next head or to its label; a tree needs one stage and is a plain CASE.
"""

from collections.abc import Iterator, Sequence

from learner.exports.blocks import Blocks
from learner.exports.labels import label_graph
from learner.exports.sql_dialects import BREAK, DIALECTS, Dialect, enclose, identifier
from learner.model import Fitted
from learner.table import InSet, Test, Threshold

MAX_DEPTH = 6  # SQLite before 3.46 parses on a stack of 100, and a nested CASE takes 6 of them
MAX_STAGES = 3000  # each takes a few frames of the database's own stack
MAX_TERMS = 20  # of one OR, before it is split in two: both databases limit expression depth


def to_sql(
    model: Fitted,
    table: str = "t",
    dialect: str = "sqlite",
    *,
    schema: str | None = None,
    output: str = "prediction",
) -> str:
    """One query that returns every column of `table`, and then the prediction.

    If a training column is already called `output`, underscores are added to that name.

    >>> import learner, sqlite3
    >>> model = learner.fit({"age": list(range(60))}, ["young"] * 30 + ["old"] * 30)
    >>> database = sqlite3.connect(":memory:")
    >>> _ = database.execute("CREATE TABLE people AS SELECT 'Ann' AS name, 52 AS age")
    >>> database.execute(model.to_sql("people")).fetchall()
    [('Ann', 52, 'old')]
    >>> database.close()
    """
    if dialect not in DIALECTS:
        raise ValueError(f"Unknown SQL dialect {dialect!r}. Choose {' or '.join(DIALECTS)}.")
    source = ".".join(identifier(name) for name in (schema, table) if name is not None)
    taken = _folded_names(model)
    while _fold(output) in taken:
        output += "_"
    blocks = Blocks(label_graph(model), model.tests, MAX_DEPTH)
    writer = DIALECTS[dialect](model)
    if not blocks.stages:
        label = writer.label(model.labels[~blocks.graph.root])
        return f"SELECT *, {label} AS {identifier(output)}\nFROM {source}\n"
    if len(blocks.stages) > MAX_STAGES:
        raise ValueError(
            f"The query would have {len(blocks.stages)} stages, but the limit is {MAX_STAGES}. "
            "Fit with a lower max_nodes, or export Python."
        )
    stages = [_Stage(model, blocks, writer, heads).expression() for heads in blocks.stages]
    return writer.query(source, stages, identifier(output)).replace(BREAK, "\n") + "\n"


def _fold(name: str) -> bytes:
    """Both databases ignore the case of ASCII letters in names, even in quotes."""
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


class _Stage:
    """One CASE, which gives the number of the next head, or -1 - class once that is known."""

    def __init__(self, model: Fitted, blocks: Blocks, writer: Dialect, heads: list[int]) -> None:
        self.model, self.blocks, self.writer, self.heads = model, blocks, writer, heads
        self.is_last = heads is blocks.stages[-1]

    def expression(self) -> str:
        if self.heads == [self.blocks.graph.root]:
            return self._case(self.heads[0])
        arms = [f"WHEN {self.blocks.heads[head]} THEN {self._case(head)}" for head in self.heads]
        if self.is_last:
            labels = sorted(set(self.model.leaf_labels))
            arms += [f"WHEN {~label} THEN {self._target(~label)}" for label in labels]
        else:
            arms.append("ELSE node")
        return enclose("CASE node", arms, "END")

    def _case(self, node: int) -> str:
        branches, otherwise = self.blocks.chain(node)
        arms = [
            f"WHEN {_condition(self.writer, test, outcome)} THEN {self._target(ref)}"
            for test, outcome, ref in branches
        ]
        return enclose("CASE", [*arms, f"ELSE {self._target(otherwise)}"], "END")

    def _target(self, ref: int) -> str:
        if not self.blocks.is_exit(ref):
            return self._case(ref)
        if ref < 0 and self.is_last:
            return self.writer.label(self.model.labels[~ref])
        return str(self.blocks.heads.get(ref, ref))


def _condition(writer: Dialect, test: Test, outcome: bool) -> str:
    """True for the values that give this outcome, and never true for NULL."""
    if isinstance(test, Threshold):
        return _any_of(list(_ranges(writer, test, outcome)))
    if isinstance(test, InSet):
        return writer.is_among(test.column, test.categories, outcome)
    return f"{writer.value(test.column)} IS NOT NULL"


def _ranges(writer: Dialect, test: Threshold, outcome: bool) -> Iterator[str]:
    for low, high in test.intervals(outcome):
        bounds = [(">", low), ("<=", high)]
        yield " AND ".join(
            writer.compare(test.column, sign, cut) for sign, cut in bounds if cut is not None
        )


def _any_of(terms: Sequence[str]) -> str:
    if len(terms) <= MAX_TERMS:
        return " OR ".join(terms)
    half = len(terms) // 2
    return f"({_any_of(terms[:half])}) OR ({_any_of(terms[half:])})"
