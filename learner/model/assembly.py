"""From a written model and its training rows to a model that knows who reached each place."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from learner.model.fitted import Fitted
from learner.model.points import PointTable, split_line
from learner.model.readouts import Readout
from learner.model.target import Counts, LineFacts, RowCounter, split_rows, usual_event
from learner.table import Test, Training, for_model
from learner.table.column import lookalike_notes
from learner.table.routing import packed_outcomes
from learner.table.scalars import round_digits
from learner.written import Form, Written


def assemble(
    training: Training,
    tests: Sequence[Test],
    written: Written,
    form: Form,
    readout: Readout,
    *,
    event: int | None = None,
    monotone: Mapping[int, int] | None = None,
    min_rows: float | None = None,
    errors: Sequence[Sequence[float] | None] | None = None,
    pinned: Collection[int] = (),
) -> Fitted:
    """The model of one output, with the counts of its training rows.

    The numbers in `written` index `tests`, of which the model keeps those that it asks. `event`
    is a class's number, by default the usual one of two. For a card, `errors` has the standard
    errors of each line's points, and `pinned` the positions of the lines whose points were given.
    The readout is taken as it is, and the description length is left unknown.
    """
    place: dict[Test, int] = {}
    numbers = {test: place.setdefault(tests[test], len(place)) for test in written.asked()}
    columns, tests = for_model(training, tuple(place))
    written = written.renumbered(numbers.__getitem__)
    classes = training.class_array if training.amounts is None else None
    counter = row_counter(training, tests)
    if event is None and classes is not None:
        event = usual_event(classes, counter.count([counter.everyone]).weights[0])
    exposure = training.exposure_column
    model = Fitted.uncounted(
        columns,
        tests,
        written,
        form,
        readout,
        name=training.target_name,
        class_array=classes,
        event=event,
        is_ordered=training.is_ordered,
        exposure=exposure and replace(exposure, low=None, high=None),
        text_format=training.target_format,
        class_factors=training.class_factors,
    )
    (scores,) = model.scores_of(training.cells, training.row_count)
    leaves = counter.by_place(model.target.places(scores), len(model.target.leaves.rows))
    target = replace(model.target, leaves=leaves)
    if form == "card":
        lines = [
            facts._replace(
                errors=None if errors is None or errors[at] is None else tuple(errors[at] or ()),
                is_pinned=at in pinned,
            )
            for at, facts in enumerate(_count_lines(model, training, counter))
        ]
        target = replace(target, lines=tuple(lines))
    else:
        nodes, passing = counter.by_node(written)
        target = replace(target, nodes=nodes, passing=passing)
    column_counts, information = {}, {}
    for column in model.tested_columns:
        counted = model.counted_tests(column.index)
        holds = packed_outcomes(counted, training.cells)
        groups = split_rows(counter.everyone, holds)
        counts = counter.count(groups.values())
        weights = counts.without(counter.class_factors).weights.sum(1).tolist()
        column_counts[column.index] = dict(zip(groups, weights, strict=True))
        if form == "card" and event is not None:
            information[column.index] = _information_value(counts, event)
    notes = list(training.notes)
    if not target.is_amount:
        notes += lookalike_notes("The target", target.labels)
    for column in model.tested_columns:
        notes += lookalike_notes(f"Column {column.key!r}", column.categories)
    return model.changed(
        targets=(replace(target, information=information),),
        notes=tuple(notes),
        is_named=training.is_named,
        monotone=dict(monotone or {}),
        min_rows=min_rows,
        effective_rows=_effective_rows(training),
        column_counts=column_counts,
        counters=() if model.has_slopes else (counter,),
    )


def row_counter(training: Training, tests: Sequence[Test]) -> RowCounter:
    """The training rows by their outcomes of these tests. An amount counts as one class."""
    has_classes = training.amounts is None
    return RowCounter(
        packed_outcomes(tests, training.cells),
        training.labels if has_classes else np.zeros_like(training.labels),
        len(training.class_array) if has_classes else 1,
        training.row_weights,
        training.class_factors,
    )


def _effective_rows(training: Training) -> float:
    """Kish's effective sample size of the caller's weights."""
    weights = training.row_weights
    if weights is None:
        return float(training.row_count)
    if training.class_factors is not None:
        weights = weights / training.class_factors[training.labels]
    weights = weights / weights.max()
    return _rounded(weights.sum() ** 2 / (weights @ weights))


def _rounded(number: float) -> float:
    """A sum without its last digits, which depend on the order of the rows."""
    return round_digits(number, 9)


def _count_lines(model: Fitted, training: Training, counter: RowCounter) -> list[LineFacts]:
    """Who meets each line of a card, and what was observed for them.

    A slope is about all the rows that meet its other conditions, even those below its first rung.
    """
    holds = model.written.with_parts(counter.holds, counter.everyone)
    weights = 1.0 if counter.weights is None else counter.weights
    exposure = training.exposure
    found: dict[int, LineFacts] = {}
    for table in model.point_tables:
        places = table.locate(training.cells, holds, training.row_count).astype(np.intp)
        size = len(table.points) + 1
        counts = counter.by_place(places, size)
        sums, sizes = counts.weights, counts.weights.sum(1)
        if training.amounts is not None:
            sums = np.bincount(places, weights * training.amounts, size)[:, None]
        if exposure is not None:
            sizes = np.bincount(places, weights * exposure, size)
        for at, times in zip(table.lines, table.counts.T, strict=True):
            bins = np.flatnonzero(_slope_bins(model, table, at) if model.slope(at) else times)
            total = sizes[bins].sum()
            observed = tuple(map(_rounded, sums[bins].sum(0) / total)) if total else None
            rows, weight = counts.rows[bins].sum(), counts.weights[bins].sum()
            found[at] = LineFacts(float(rows), float(weight), observed)
    return [found[at] for at in sorted(found)]


def _slope_bins(model: Fitted, table: PointTable, line: int) -> np.ndarray:
    """Which bins of its table meet a slope's own conditions, apart from the ladder."""
    assert table.bins is not None
    meets = np.ones(len(table.bins), bool)
    for test, outcome in split_line(model.card[line], model.tests)[1][:-1]:
        meets &= table.bins.counts(model.tests[test]) == outcome
    return meets


def _information_value(groups: Counts, event: int) -> float:
    """The sum over groups of (p - q) ln(p / q), for their shares of the events and of the others.

    Half a row is added to each count, so that a group without events has a finite weight.
    """
    weights, rows = groups.weights, groups.rows.sum()
    events = weights[:, event]
    sides = np.array([events, weights.sum(1) - events]) + 0.5 * weights.sum() / rows
    p, q = sides / sides.sum(1, keepdims=True)
    return _rounded((p - q) @ np.log(p / q))
