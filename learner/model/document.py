"""A model as the records of its file, and back again with every cross-reference checked."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import astuple

from learner.graph import DescriptionLength, Graph, Node
from learner.model import records
from learner.model.fitted import Fitted
from learner.model.points import MAX_POINTS
from learner.model.readouts import Formula, Grades, Readout, Softmax, Spread, Table
from learner.model.structure import Ordered
from learner.model.target import Counts, LineFacts, Target
from learner.table.column import Column
from learner.table.tests import InSet, IsMissing, Ladder, Test, Threshold, check_number
from learner.table.text_format import TextFormat
from learner.written import END, Count, Line, Written, card_of, lines_of, rules_of

_LABEL_DTYPE = re.compile(r"object|str|bytes|bool|u?int\d+|float\d+|(datetime|timedelta)64\[\w+\]")
_READERS: dict[str, Any] = {
    "float": float,
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
    "decimal": Decimal,
    "bytes": bytes.fromhex,
}


def to_document(model: Fitted) -> dict[str, Any]:
    """The model as plain JSON values."""
    written, order = model.written, model.counted_order
    names = written.names or [None] * len(written.parts)
    graph_bits, error_bits = map(_finite_or_none, model.description_length)
    record = records.ModelRecord(
        method=model.method,
        is_named=model.is_named,
        columns=list(map(_write_column, model.columns)),
        tests=list(map(_write_test, model.tests)),
        nodes=written.nodes,
        points=written.points,
        parts=tuple(map(_write_part, names, written.definitions)),
        targets=list(map(_write_target, model.targets, written.roots)),
        monotone=tuple(model.monotone.items()),  # type: ignore[arg-type]
        min_rows=model.min_rows,
        effective_rows=model.effective_rows,
        column_counts=tuple(
            records.ColumnCountsRecord(column, list(counts), list(counts.values()))
            for column, counts in model.column_counts.items()
        ),
        rules=tuple(
            records.RuleRecord(tuple(t for t, _ in steps), tuple(o for _, o in steps), label, own)
            for steps, label, own in model.rule_counts
        ),
        ordered=order
        and records.OrderedRecord(order.graph.root, order.graph.nodes, _write_counts(order.counts)),
        graph_bits=graph_bits,
        error_bits=error_bits,
        notes=model.notes,
        stopped_early=model.stopped_early,
        is_doubtful=model.is_doubtful,
    )
    return msgspec.to_builtins(record, enc_hook=lambda numpy_value: numpy_value.tolist())


def _finite_or_none(number: float) -> float | None:
    return number if math.isfinite(number) else None


def _write_value(value: Any) -> Any:
    if type(value) is float and not math.isfinite(value):
        return {"float": repr(value)}
    if value is None or type(value) in (str, int, float, bool):
        return value
    if isinstance(value, date) and not getattr(value, "nanosecond", 0):
        return {"datetime" if isinstance(value, datetime) else "date": value.isoformat()}
    if isinstance(value, Decimal | bytes):
        return {"decimal": str(value)} if isinstance(value, Decimal) else {"bytes": value.hex()}
    raise ValueError(
        f"A label of type {type(value).__name__} cannot be saved as JSON. "
        "Use pickle, or fit with strings or integers as labels."
    )


def _write_column(column: Column) -> records.ColumnRecord:
    return records.ColumnRecord(
        name=column.key,
        kind=column.kind,
        blanks=column.has_blanks,
        low=_write_value(column.low),
        high=_write_value(column.high),
        categories=tuple(map(_write_value, column.categories)),
        special=column.special,
        is_ranked=column.is_ranked,
        is_partial=column.is_partial,
        spelling=column.text_format.to_json() if column.text_format else None,
        traces=column.traces.hex(),
    )


def _write_test(test: Test) -> records.TestRecord:
    at = test.column.index
    if isinstance(test, Threshold):
        return records.ThresholdRecord(at, test.cuts, test.blank, test.below)
    if isinstance(test, InSet):
        return records.SetRecord(at, tuple(map(_write_value, test.categories)), test.blank)
    if isinstance(test, Ladder):
        return records.LadderRecord(
            at, test.start, test.step, test.rungs, test.is_log, test.blank_rungs
        )
    return records.MissingRecord(at)


def _write_part(name: str | None, part: Graph | Count) -> records.PartRecord:
    if isinstance(part, Graph):
        return records.PartRecord(name, part.root, part.nodes)
    lines = tuple((line.conditions, line.points[0]) for line in part.lines)
    return records.PartRecord(name, count=records.CountRecord(lines, part.accepted, part.period))


def _write_counts(counts: Counts | None) -> Any:
    if counts is None:
        return None
    return [[int(n) if n % 1 == 0 else n for n in row] for row in np.column_stack(counts).tolist()]


def _write_readout(readout: Readout) -> records.ReadoutRecord:
    if isinstance(readout, Table):
        return records.TableRecord(readout.values.tolist(), readout.cuts, readout.period)
    if isinstance(readout, Grades):
        return records.GradesRecord(readout.step, readout.cutoffs)
    if isinstance(readout, Softmax):
        return records.SoftmaxRecord(readout.bases, readout.step)
    low, high = map(_finite_or_none, readout.limits)
    return records.FormulaRecord(
        readout.link, readout.base, readout.step, (low, high), readout.start
    )


def _write_target(target: Target, root: int) -> records.TargetRecord:
    exposure, spread, classes = target.exposure, target.spread, target.class_array
    record = records.TargetRecord(
        name=target.name,
        root=root,
        form=target.form,
        readout=_write_readout(target.readout),
        is_ordered=target.is_ordered,
        has_formula=target.has_formula,
        event=target.event,
        cutoff=target.cutoff,
        spelling=target.text_format.to_json() if target.text_format else None,
        exposure=(exposure.index, _write_column(exposure)) if exposure else None,
        leaf_counts=_write_counts(target.leaves),
        node_counts=_write_counts(target.nodes),
        passing_counts=_write_counts(target.passing),
        lines=tuple(records.LineRecord(*facts) for facts in target.lines),
        information=tuple(target.information.items()),
        cover=target.cover,
    )
    if classes is not None:
        labels = classes.astype(np.int64) if classes.dtype.kind in "Mm" else classes
        record.classes = tuple(map(_write_value, labels.tolist()))
        names = {"U": "str", "T": "str", "S": "bytes"}
        record.class_type = names.get(classes.dtype.kind, classes.dtype.name)
    if target.class_factors is not None:
        record.class_factors = (target.class_factors.tolist(),)
    if isinstance(target.readout, Formula | Grades):
        record.scores = target.scores.tolist()
    if spread is not None:
        low, high = (_write_value(float(limit)) for limit in spread.limits)
        arrays = spread.cuts.tolist(), spread.levels.tolist(), spread.errors.tolist()
        record.spread = records.SpreadRecord(*arrays, (low, high))
    return record


def require(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def from_document(document: dict[str, Any]) -> Fitted:
    """The model that `to_document` described. Raises a built-in error for anything else."""
    record = msgspec.convert(document, records.ModelRecord)
    columns = tuple(_read_column(*pair) for pair in enumerate(record.columns))
    require(len({column.name for column in columns}) == len(columns), "column names repeat")
    tests = tuple(_read_test(own, columns[own.column]) for own in record.tests)
    written = read_written(record)
    targets = tuple(
        _read_target(own, columns, tests, written.output(at))
        for at, own in enumerate(record.targets)
    )
    require(len({target.name for target in targets}) == len(targets), "output names repeat")
    require(all(at < len(columns) for at, _ in record.monotone), "a direction has no column")
    bits = (math.nan if own is None else own for own in (record.graph_bits, record.error_bits))
    model = Fitted(
        columns=columns,
        tests=tests,
        written=written,
        targets=targets,
        description_length=DescriptionLength(*bits),
        notes=record.notes,
        stopped_early=record.stopped_early,
        is_doubtful=record.is_doubtful,
        method=record.method,
        is_named=record.is_named,
        monotone=dict(record.monotone),
        min_rows=record.min_rows,
        effective_rows=record.effective_rows,
        column_counts={
            own.column: dict(zip(own.outcomes, own.weights, strict=True))
            for own in record.column_counts
        },
        rule_counts=tuple(
            (tuple(zip(own.tests, own.outcomes, strict=True)), own.label, own.counts)
            for own in record.rules
        ),
        counted_order=_read_ordered(record.ordered, len(tests), targets[0]),
    )
    for index, counts in model.column_counts.items():
        count = len(model.counted_tests(index))
        require(count and {*map(len, counts)} <= {count}, "a column's counts do not fit its tests")
    width = targets[0].leaves.weights.shape[1]
    for rule in record.rules:
        is_known = max(rule.tests, default=0) < max(len(tests), 1) and rule.label < width
        require(is_known and len(rule.counts) == width, "a rule does not fit the model")
    return model


def _read_value(value: Any, *tags: str) -> Any:
    """A plain value, or one of the types in `tags`."""
    if type(value) is dict:
        ((tag, text),) = value.items()
        require(tag in tags, "a value has an unknown type")
        value = _READERS[tag](text)
    require(value == value, "a value is not a number")
    return value


def read_classes(values: Sequence[Any], type_name: str) -> np.ndarray:
    labels = [_read_value(value, *_READERS) for value in values]
    require(len(set(labels)) == len(labels), "the classes repeat")
    require(_LABEL_DTYPE.fullmatch(type_name), "the classes have an unknown type")
    return np.array(labels, dtype=type_name)


def _read_format(fields: dict[str, Any] | None) -> TextFormat | None:
    return None if fields is None else TextFormat.from_json(fields)


def _read_column(index: int, record: records.ColumnRecord) -> Column:
    column = Column(
        key=record.name,
        index=index,
        kind=record.kind,
        categories=tuple(_read_value(value, "float") for value in record.categories),
        low=_read_value(record.low, "float"),
        high=_read_value(record.high, "float"),
        has_blanks=record.blanks,
        text_format=_read_format(record.spelling),
        is_ranked=record.is_ranked,
        is_partial=record.is_partial,
        traces=bytes.fromhex(record.traces),
        special=record.special,
    )
    require(column.kind == "category" or not column.is_ranked, "a column has no levels to rank")
    require(not (column.is_ordered and column.categories), "a column of numbers has categories")
    require((column.low is None) == (column.high is None), "a column has half a range")
    for number in column.low, column.high, *column.special:
        if number is not None and not (column.kind == "float" and abs(number) == math.inf):
            check_number(column, number)
    return column


def _rises(numbers: Iterable[Any]) -> bool:
    return all(low < high for low, high in pairwise(numbers))


def _read_test(record: records.TestRecord, column: Column) -> Test:
    if isinstance(record, records.MissingRecord):
        return IsMissing(column)
    is_set = isinstance(record, records.SetRecord)
    require(is_set != column.is_ordered, "a test does not fit its column")
    if isinstance(record, records.SetRecord):
        categories = tuple(_read_value(value, "float") for value in record.categories)
        return InSet(column, categories, record.blank)
    if isinstance(record, records.LadderRecord):
        return Ladder(column, *astuple(record)[1:])
    require(_rises(record.cuts), "a test's cuts do not rise")
    for cut in record.cuts:
        check_number(column, cut)
    return Threshold(column, record.cuts, record.blank, record.below)


def _check_nodes(nodes: Sequence[Node], roots: Sequence[int], tests: range, ends: int) -> None:
    reached = set(roots)
    for number, (test, *children) in enumerate(nodes):
        require(test in tests, f"node {number} has no test")
        require(all(-ends <= ref < number for ref in children), f"node {number} has a bad edge")
        reached.update(children)
    require(all(-ends <= ref < len(nodes) for ref in roots), "a root leads nowhere")
    require(reached >= set(range(len(nodes))), "a node cannot be reached")


def read_written(record: records.ModelRecord) -> Written:
    """The graph of all outputs, checked to be a graph over the record's tests."""
    parts: list[Graph | Count] = []
    for at, part in enumerate(record.parts):
        graph = Graph(part.nodes, part.root)
        if part.count:
            lines = tuple(Line(conditions, (points,)) for conditions, points in part.count.lines)
            graph = card_of(lines).graph
            parts.append(Count(lines, part.count.accepted, part.count.period))
        else:
            parts.append(graph)
        _check_nodes(graph.nodes, [graph.root], range(-at, len(record.tests)), 2)
    names = tuple(part.name for part in record.parts if part.name is not None)
    require(len(names) == len(set(names)) in (0, len(parts)), "parts' names are missing or repeat")
    require(len(record.points) in (0, len(record.nodes)), "the points do not fit the nodes")
    roots = tuple(target.root for target in record.targets)
    ends = max(len(target.leaf_counts) for target in record.targets)
    _check_nodes(record.nodes, roots, range(-len(parts), len(record.tests)), ends)
    return Written(record.nodes, roots, record.points, names=names).with_definitions(parts)


def _matrix(rows: Sequence[Sequence[float]], height: int, width: int) -> np.ndarray:
    fits = len(rows) == height and all(len(row) == width for row in rows)
    require(fits, f"a table does not have {height} rows of {width} numbers")
    return np.array(rows, np.float64).reshape(height, width)


def _read_counts(rows: Sequence[Sequence[float]], places: int, width: int) -> Counts:
    matrix = _matrix(rows, places, width + 1)
    return Counts(matrix[:, :-1], matrix[:, -1])


def _check_form(form: str, written: Written, tests: Sequence[Test], width: int) -> None:
    """Cards are lines with `width` points each, in which alone a ladder may stand, and last."""
    plain = [test for part in written.parts for test, _, _ in part.nodes]
    if form == "card":
        lines = lines_of(written)
        is_card = card_of(lines).graph == written.graph and (lines or written.graph.root == END)
        require(is_card and {len(line.points) for line in lines} <= {width}, "a card is misshapen")
        plain += (test for line in lines for test, _ in line.conditions[:-1])
        plain += (test for line in lines for test, outcome in line.conditions[-1:] if not outcome)
    else:
        require(not any(map(any, written.points)), "only a card may have points")
        plain += (test for test, _, _ in written.nodes)
    is_misplaced = any(test >= 0 and isinstance(tests[test], Ladder) for test in plain)
    require(not is_misplaced, "a slope is out of place")
    if form == "rules":
        rules_of(written.graph)


def _read_target(
    record: records.TargetRecord, columns: Sequence[Column], tests: Sequence[Test], written: Written
) -> Target:
    classes = None if record.classes is None else read_classes(record.classes, record.class_type)
    width, event = 1 if classes is None else len(classes), record.event
    require(event is None or (classes is not None and event < width), "there is no such event")
    require(record.cutoff is None or event is not None, "a cutoff has no event")
    readout = _read_readout(record, width)
    _check_form(record.form, written, tests, np.size(readout.start))
    exposure = record.exposure and _read_column(*record.exposure)
    if exposure:
        is_named = columns[exposure.index].key == exposure.key
        require(is_named and classes is None and "number" in exposure.families, "bad exposure")
    target = Fitted.uncounted(
        columns,
        tests,
        written,
        record.form,
        readout,
        name=record.name,
        class_array=classes,
        is_ordered=record.is_ordered,
        has_formula=record.has_formula,
        event=event,
        cutoff=record.cutoff,
        exposure=exposure,
        text_format=_read_format(record.spelling),
        class_factors=record.class_factors and _matrix(record.class_factors, 1, width)[0],
        spread=record.spread and _read_spread(record.spread),
        information=dict(record.information),
        cover=record.cover,
    ).target
    require({*map(len, record.cover or ())} <= {len(columns)}, "a cube does not fit the columns")
    require(len(record.lines) == len(target.lines), "the lines' counts do not fit the card")
    places = len(target.leaves.rows)
    if record.scores and isinstance(readout, Formula | Grades):
        is_near = record.scores[-1] - record.scores[0] <= 2 * MAX_POINTS
        require(is_near and _rises(record.scores), "the totals do not fit the card")
        target, places = (
            replace(target, scores=np.array(record.scores, np.int64)),
            len(record.scores),
        )
    if target.has_leaves:
        with np.errstate(over="ignore"):
            require(np.isfinite(target.leaf_values).all(), "a prediction is not finite")
        used = target.places(target.scores)
        require(0 <= used.min() <= used.max() < places, "a leaf is missing")
    nodes, passing = (
        None if rows is None else _read_counts(rows, len(written.nodes), width)
        for rows in (record.node_counts, record.passing_counts)
    )
    return replace(
        target,
        leaves=_read_counts(record.leaf_counts, places, width),
        nodes=nodes,
        passing=passing,
        lines=tuple(LineFacts(*astuple(line)) for line in record.lines),
    )


def _read_readout(target: records.TargetRecord, width: int) -> Readout:
    record, is_amount = target.readout, target.classes is None
    if isinstance(record, records.TableRecord):
        values = _matrix(record.values, len(record.values), width)
        is_shares = (values >= 0).all() and np.allclose(values.sum(axis=1), 1)
        require(is_amount or is_shares, "a leaf's probabilities do not sum to 1")
        is_sound = _rises(record.cuts or ()) and record.period in (None, len(values))
        is_counted = record.cuts is not None or record.period is not None
        require(is_sound and (target.form == "card" or not is_counted), "totals are read wrongly")
        return Table(values, record.cuts, record.period)
    require(target.form == "card" and record.step, "only a card has a step, which is not 0")
    if isinstance(record, records.SoftmaxRecord):
        require(not is_amount and len(record.bases) == width, "a class has no starting points")
        return Softmax(record.bases, record.step)
    if isinstance(record, records.GradesRecord):
        fits = len(record.cutoffs) == width - 1 and list(record.cutoffs) == sorted(record.cutoffs)
        require(not is_amount and fits, "the cut-offs do not fit the grades")
        return Grades(record.step, record.cutoffs)
    low, high = record.limits
    limits = -math.inf if low is None else low, math.inf if high is None else high
    fits = width == 2 and target.event is not None if record.link == "logit" else is_amount
    is_positive = record.link != "log" or (record.base >= 0 and record.step > -1)
    require(fits and is_positive and limits[0] <= limits[1], "the formula does not fit its target")
    return Formula(record.link, record.base, record.step, limits, record.start)


def _read_spread(record: records.SpreadRecord) -> Spread:
    low, high = (_read_value(limit, "float") for limit in record.limits)
    is_sound = _rises(record.cuts) and _rises(record.levels) and low <= high
    require(is_sound, "the intervals are misshapen")
    errors = _matrix(record.errors, len(record.cuts) + 1, len(record.levels))
    return Spread(np.array(record.cuts, np.float64), np.array(record.levels), errors, (low, high))


def _read_ordered(
    record: records.OrderedRecord | None, test_count: int, target: Target
) -> Ordered | None:
    if record is None:
        return None
    leaf_count, width = target.leaves.weights.shape
    graph = Graph(record.nodes, record.root)
    _check_nodes(graph.nodes, [graph.root], range(test_count), leaf_count)
    require(graph.levels() is not None, "the ordered form is out of order")
    if record.counts is None:
        return Ordered(graph, None)
    return Ordered(graph, _read_counts(record.counts, len(graph.nodes), width))
