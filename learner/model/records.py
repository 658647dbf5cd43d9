"""The records of a model file, which msgspec checks for type and range.

A node is [test, low, high]. A row of counts has the weight of each class and then the number of
real rows. A value that JSON lacks is written as {its type: its text}.
"""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from learner.model.readouts import Link
from learner.table.column import Kind
from learner.written import Form

Finite = Annotated[float, Meta(ge=-1.7976931348623157e308, le=1.7976931348623157e308)]
Size = Annotated[float, Meta(ge=0, le=1.7976931348623157e308)]
Share = Annotated[float, Meta(ge=0, le=1)]
Index = Annotated[int, Meta(ge=0)]
Whole = Annotated[int, Meta(ge=-(2**30), le=2**30)]
Number = int | Finite
Value = str | int | Finite | bool | dict[str, str]
Node = tuple[int, int, int]
Points = tuple[int, ...]
CountRows = list[list[Size]]


class Record(Struct, omit_defaults=True):
    """Fields that have their default value are left out of the file."""


class ColumnRecord(Record):
    name: str | int
    kind: Kind
    blanks: bool
    low: Number | dict[str, str] | None = None
    high: Number | dict[str, str] | None = None
    categories: tuple[Value, ...] = ()
    special: tuple[Number, ...] = ()
    is_ranked: bool = False
    is_partial: bool = False
    spelling: dict[str, Any] | None = None
    traces: str = ""


class ThresholdRecord(Record, tag="threshold", tag_field="kind"):
    column: Index
    cuts: Annotated[tuple[Number, ...], Meta(min_length=1)]
    blank: bool
    below: bool


class SetRecord(Record, tag="set", tag_field="kind"):
    column: Index
    categories: Annotated[tuple[Value, ...], Meta(min_length=1)]
    blank: bool


class MissingRecord(Record, tag="missing", tag_field="kind"):
    column: Index


class LadderRecord(Record, tag="ladder", tag_field="kind"):
    column: Index
    start: Number
    step: Number
    rungs: int
    is_log: bool
    blank_rungs: int


TestRecord = ThresholdRecord | SetRecord | MissingRecord | LadderRecord


class CountRecord(Record):
    lines: tuple[tuple[Annotated[tuple[tuple[int, bool], ...], Meta(min_length=1)], Whole], ...]
    accepted: tuple[int, ...]
    period: Annotated[int, Meta(ge=2)] | None = None


class PartRecord(Record):
    """A yes/no graph, or else a count."""

    name: str | None
    root: int = -1
    nodes: tuple[Node, ...] = ()
    count: CountRecord | None = None


class TableRecord(Record, tag="table", tag_field="kind"):
    values: list[list[Finite]]
    cuts: tuple[Whole, ...] | None = None
    period: int | None = None


class FormulaRecord(Record, tag="formula", tag_field="kind"):
    link: Link
    base: Finite
    step: Finite
    limits: tuple[Finite | None, Finite | None] = (None, None)
    start: Whole = 0


class GradesRecord(Record, tag="grades", tag_field="kind"):
    step: Finite
    cutoffs: tuple[Finite, ...]


class SoftmaxRecord(Record, tag="softmax", tag_field="kind"):
    bases: tuple[Whole, ...]
    step: Size


ReadoutRecord = TableRecord | FormulaRecord | GradesRecord | SoftmaxRecord


class SpreadRecord(Record):
    cuts: list[Finite]
    levels: Annotated[list[Share], Meta(min_length=1)]
    errors: list[list[Finite]]
    limits: tuple[Finite | dict[str, str], Finite | dict[str, str]]


class LineRecord(Record):
    rows: Size | None = None
    weight: Size | None = None
    observed: tuple[Finite, ...] | None = None
    errors: tuple[Size, ...] | None = None
    is_pinned: bool = False
    is_unfitted: bool = False


class TargetRecord(Record):
    name: str | None
    root: int
    form: Form
    readout: ReadoutRecord
    leaf_counts: CountRows
    classes: Annotated[tuple[Value, ...], Meta(min_length=1)] | None = None
    class_type: str = "object"
    is_ordered: bool = False
    event: Index | None = None
    cutoff: Share | None = None
    spelling: dict[str, Any] | None = None
    class_factors: tuple[list[Annotated[float, Meta(gt=0)]]] | None = None
    exposure: tuple[Index, ColumnRecord] | None = None
    scores: list[Whole] | None = None  # of the leaves, where each score is one
    node_counts: CountRows | None = None
    passing_counts: CountRows | None = None
    spread: SpreadRecord | None = None
    has_formula: bool = True
    lines: tuple[LineRecord, ...] = ()
    information: tuple[tuple[Index, Size], ...] = ()
    cover: tuple[Annotated[str, Meta(pattern=r"^[-01]*\Z")], ...] | None = None


class ColumnCountsRecord(Record):
    column: Index
    outcomes: list[tuple[bool, ...]]
    weights: list[Size]


class RuleRecord(Record, rename={"label": "class"}):
    tests: tuple[Index, ...]
    outcomes: tuple[bool, ...]
    label: Index
    counts: tuple[Size, ...]


class OrderedRecord(Record):
    root: int
    nodes: tuple[Node, ...]
    counts: CountRows | None


class ModelRecord(Record):
    method: str
    is_named: bool
    columns: list[ColumnRecord]
    tests: list[TestRecord]
    nodes: tuple[Node, ...]
    targets: Annotated[list[TargetRecord], Meta(min_length=1)]
    points: tuple[tuple[Points, Points], ...] = ()  # for each node, as in `Written`
    parts: tuple[PartRecord, ...] = ()
    monotone: tuple[tuple[Index, Literal[1, -1]], ...] = ()
    min_rows: int | Size | None = None
    effective_rows: Size | None = None
    column_counts: tuple[ColumnCountsRecord, ...] = ()
    rules: tuple[RuleRecord, ...] = ()
    ordered: OrderedRecord | None = None
    graph_bits: Finite | None = None
    error_bits: Finite | None = None
    notes: tuple[str, ...] = ()
    stopped_early: bool = False
    is_doubtful: bool = False
