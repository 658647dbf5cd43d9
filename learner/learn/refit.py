"""`refit`: a model keeps its lines or its graph, and its numbers are estimated from new rows."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from learner.evaluation.scoring import time_unit
from learner.learn.cards.refitting import refit_card
from learner.learn.config import Config
from learner.learn.intervals import with_spread
from learner.learn.logic.merging import merge_outputs
from learner.learn.monotone import monotone_notes
from learner.model import Fitted
from learner.model.assembly import assemble
from learner.model.prediction import read_exposures
from learner.model.readouts import Formula, Table
from learner.model.target import is_yes_no, usual_event
from learner.objective.description import description_length, leaf_evidence
from learner.objective.losses import Multinomial
from learner.objective.targets import leaf_probabilities
from learner.reasons import Verdict, check_monotone
from learner.table import Column, InSet, Training, match_labels, read_training
from learner.table.cells import Cells
from learner.table.column import listing
from learner.table.describing import scan
from learner.table.frames import Columns, locate, read_columns, read_frame
from learner.table.scalars import category_order, round_digits
from learner.table.tests import EXACT_FLOATS, on_columns
from learner.table.training import column_positions, read_outputs
from learner.table.weights import read_sample_weight
from learner.text.view import View
from learner.written import Line, card_of

LEAST_SHARE = 1e-9  # stands for a probability of 0 when the log-odds are shifted


def refit(
    model: Fitted, X: Any, y: Any, sample_weight: Any, base_only: bool, groups: Any
) -> Fitted:
    """See `Model.refit`."""
    if not isinstance(base_only, bool | np.bool_):
        raise TypeError(f"base_only must be True or False, not {base_only!r:.40}.")
    if base_only and any(line.is_unfitted for target in model.targets for line in target.lines):
        raise ValueError(
            "Some lines of this card have no points yet, and base_only keeps all points. Give them "
            "points, or pin the other lines and refit without base_only."
        )
    X = list(X) if isinstance(X, Iterator) else X
    if sample_weight is None and isinstance(X, Columns):
        sample_weight = X.weights
    trainings = read_outputs(partial(_read_rows, model, X, groups), y, sample_weight, None)
    singles = [model.output(at) for at in range(len(model.targets))]
    pairs = zip(singles, _by_output(model, trainings), strict=True)
    matched = [_match_targets(*pair) for pair in pairs]
    return merge_outputs([_refit_output(*pair, base_only) for pair in matched], matched[0][1])


def _refit_output(model: Fitted, training: Training, base_only: bool) -> Fitted:
    target = model.target
    min_rows = None if model.min_rows is None else int(model.min_rows)
    config = Config(event=target.event, monotone=model.monotone, min_rows=min_rows)
    estimate = _refit_leaves if isinstance(target.readout, Table) else refit_card
    new = estimate(model, training, config, base_only)
    if target.is_amount:
        new = with_spread(new, training)
    if model.method != "parsed":  # its columns are already as a model keeps them
        tests = (on_columns(training.columns, test) for test in new.tests)
        new = replace(new, columns=training.columns, tests=tuple(tests))
    new = replace(
        new.with_target(cutoff=target.cutoff, exposure=target.exposure), method=model.method
    )
    if base_only or isinstance(target.readout, Table):  # the points are as sure as they were
        pairs = zip(new.target.lines, target.lines, strict=True)
        lines = (own._replace(errors=old.errors, is_pinned=old.is_pinned) for own, old in pairs)
        new = new.with_target(lines=tuple(lines))
    if (verdict := _refuted_monotone(new)) is not None:
        raise ValueError(
            f"The given points break monotone. Change them, or have them fitted.\n{verdict}"
        )
    notes = _absent_levels(model, training) if _is_typed(model) else []
    if not base_only:
        notes += _check_rows(new) + monotone_notes(new, training)
    return replace(new, notes=(*new.notes, *notes))


def _read_rows(model: Fitted, X: Any, groups: Any, y: Any, weights: Any, _: None) -> Training:
    """The rows as `fit` weighs them, with the model's columns as `predict` reads them."""
    frame, wanted = read_frame(X), model.input_columns
    cells = read_columns(X, wanted, model.width, model.is_named)[1]
    keys = frame.keys or list(range(frame.width))
    places = locate(frame, wanted, model.width, model.is_named) if frame.row_count else []
    key_of = {column.index: keys[at] for column, at in zip(wanted, places, strict=False)}
    exposure = model.targets[0].exposure
    task = "auto" if _is_only_lines(model) else model.task
    read = partial(read_training, y=y, sample_weight=weights, task=task)
    training = None
    with suppress(TypeError, ValueError):  # the other columns only help to tell copies apart
        sizes, named = exposure and key_of[exposure.index], dict.fromkeys(key_of.values())
        training = read(X, groups=groups, exposure=sizes, named=named)
    if training is None:
        if isinstance(groups, str | int | np.integer):
            groups = frame.source(*column_positions([groups], keys, "groups"))
        table = {f"x{at}": frame.source(at) for at in places}
        options = {"categorical": list(table), "identifiers": [], "groups": groups}
        table["size"] = np.ones(frame.row_count)
        if exposure and frame.row_count:
            table["size"] = read_exposures(exposure, cells[exposure.index])
        training = read(table, exposure=exposure and "size", **options)
    if training.row_count < frame.row_count:
        kept = np.flatnonzero(read_sample_weight(weights, frame.row_count))
        cells = {index: own.take(kept) for index, own in cells.items()}
    columns, tested = list(model.columns), {}
    formats = X.text_formats if isinstance(X, Columns) else {}
    for column in model.tested_columns:
        own = tested[column.index] = _with_distinct_levels(cells[column.index])
        column = replace(column, has_blanks=column.has_blanks or own.blanks() is not None)
        if model.method == "parsed":
            column = replace(column, text_format=column.text_format or formats.get(column.name))
            column = _with_values(column, own)
        columns[column.index] = column
    return replace(
        training,
        columns=tuple(columns),
        cells=tested,
        is_named=model.is_named,
        notes=tuple(note for note in training.notes if _is_about_rows(note, training)),
        exposure_column=exposure,
    )


def _is_about_rows(note: str, training: Training) -> bool:
    """Whether a note on the table is not one on how a column was typed, which the model decides."""
    return not any(repr(column.key) in note for column in training.columns if column.name.strip())


def _with_distinct_levels(cells: Cells) -> Cells:
    """The cells with each level that they hold listed once, however it was spelled."""
    if cells.family != "category":
        return cells
    used = np.unique(cells.data[cells.data >= 0]).tolist()
    levels = sorted({cells.levels[code] for code in used}, key=category_order)
    place = {level: at for at, level in enumerate(levels)}
    codes = np.full(len(cells.levels) + 1, -1)
    codes[used] = [place[cells.levels[code]] for code in used]
    return replace(cells, data=codes.astype(np.int32)[cells.data], levels=levels)


def _with_values(column: Column, cells: Cells) -> Column:
    """A column of a text with the categories or the range of the rows, which no text gives."""
    if column.kind == "category" and not column.is_ranked:
        levels = sorted({*column.categories, *cells.levels}, key=category_order)
        return replace(column, categories=tuple(levels), is_partial=False, traces=b"")
    seen = scan({0: cells}, len(cells))[0][0]
    if not column.is_ordered or column.is_bit or seen.low is None:
        return column
    is_whole = seen.is_whole and max(-seen.low, seen.high) < EXACT_FLOATS
    kind = "integer" if column.kind == "float" and is_whole and seen.high > 1 else column.kind
    number = int if kind != "float" and seen.is_whole else float
    return replace(column, kind=kind, low=number(seen.low), high=number(seen.high))


def _absent_levels(model: Fitted, training: Training) -> list[str]:
    """Notes on the levels that a text names and no row holds, as after a slip in typing."""
    notes = []
    for column in model.tested_columns:
        sets = [t for t in model.tests if isinstance(t, InSet) and t.column.index == column.index]
        named = dict.fromkeys(level for test in sets for level in test.categories)
        held = set(training.cells[column.index].levels)
        if absent := [level for level in named if level not in held]:
            notes.append(
                f"No row has {listing(absent)} in column {column.key!r}. Check the spelling."
            )
    return notes


def _is_only_lines(model: Fitted) -> bool:
    """Whether the model is a typed card that says nothing of what it predicts."""
    target = model.targets[0]
    is_bare = target.name is None and target.exposure is None
    return _is_typed(model) and target.additive is not None and is_bare


def _is_typed(model: Fitted) -> bool:
    return model.method == "parsed" and not model.targets[0].leaves.rows.any()


def _by_output(model: Fitted, trainings: list[Training]) -> list[Training]:
    """The table of each output: by name if the columns of `y` have names, and else in order."""
    names, given = [t.name for t in model.targets], {t.target_name: t for t in trainings}
    if all(name in given for name in names):
        return [given[name] for name in names]
    if len(trainings) == len(names) == 1 or list(given) == [f"y{at}" for at in range(len(names))]:
        return trainings
    raise ValueError(f"y has the columns {list(given)}, but the model's outputs are {names}.")


def _match_targets(model: Fitted, training: Training) -> tuple[Fitted, Training]:
    """The model with what its text left open, and the targets in the model's classes or unit."""
    if _is_typed(model):
        model = _completed(model, training)
    target = model.target
    training = replace(
        training,
        target_name=target.name or training.target_name,
        target_format=target.text_format or training.target_format,
        is_ordered=target.is_ordered,
    )
    if training.amounts is not None:
        unit, own_unit = time_unit(training.notes), time_unit(model.notes)
        if unit and own_unit:
            notes = [note for note in training.notes if not time_unit([note])]
            training = replace(training, amounts=training.amounts * (unit / own_unit))
            training = replace(training, notes=tuple(notes))
        notes = [note for note in model.notes if time_unit([note])]
        return model, replace(training, notes=(*training.notes, *notes))
    classes, weights = target.require_classes(), training.row_weights
    numbers = match_labels(training.class_array, classes).astype(np.min_scalar_type(len(classes)))
    labels, factors = numbers[training.labels], target.class_factors
    if factors is not None:
        weights = factors[labels] * (1 if weights is None else weights)
    changes = {"labels": labels, "row_weights": weights, "class_factors": factors}
    return model, replace(training, class_array=classes, **changes)


def _completed(model: Fitted, training: Training) -> Fitted:
    """A typed model with the task and the classes of the rows, where its text did not fix them."""
    target, classes, formula = model.target, training.class_array, model.target.readout
    if isinstance(formula, Formula) and formula.link == "identity":
        is_plain_sum = not formula.base and formula.limits == (-np.inf, np.inf)
        is_unscored = not any(any(line.points) for line in model.card)
        is_open = is_plain_sum and (is_unscored or _is_only_lines(model))
        if training.amounts is not None and not is_open:
            return model
        # The text's points were counted in their common factor, which now goes back into them.
        factor = int(formula.step) if formula.step.is_integer() else 1
        card = card_of([Line(own.conditions, (factor * own.points[0],)) for own in model.card])
        start = round(formula.base / formula.step * factor)
        model = replace(model, written=replace(model.written, points=card.points))
        model = model.with_target(has_formula=False, readout=replace(formula, start=start))
        if training.amounts is not None:
            return model
        event = usual_event(classes, np.bincount(training.labels, training.row_weights))
        return model.with_target(class_array=classes, event=event, is_ordered=training.is_ordered)
    if target.is_amount or not len(classes) == len(target.labels) == 2:
        return model
    event = None
    if is_yes_no(target.require_classes()):  # which stand in if the text names no class
        event = usual_event(classes, np.bincount(training.labels, training.row_weights))
    if event is not None or f"not {model.event}" in target.labels:
        with suppress(ValueError):
            event = int(match_labels([model.event], classes)[0])
    if event is None or is_yes_no(classes):
        return model
    if isinstance(formula, Table) and event != target.event:
        formula = replace(formula, values=formula.values[:, ::-1])
    return model.with_target(class_array=classes, event=event, readout=formula)


def _refit_leaves(model: Fitted, training: Training, config: Config, base_only: bool) -> Fitted:
    """A graph, rules or a card of bands with new values. Leaves that break `monotone` share one."""
    target, table = model.target, model.target.readout
    assert isinstance(table, Table)
    if any(line.is_unfitted for line in target.lines):
        raise ValueError(
            "This card's total is read in bands, which new points would spoil. Give every line its "
            "points, or delete the bands to have a formula fitted."
        )
    options = {"event": config.event, "monotone": config.monotone, "min_rows": config.min_rows}
    new = assemble(training, model.tests, model.written, target.form, table, **options)  # type: ignore[arg-type]
    places = new.target.places(new.scores_of(training.cells, training.row_count)[0])
    if training.amounts is None:
        sizes, values = new.leaf_counts.sum(1), _leaf_shares(new, training, places, base_only)
    else:
        sizes, values = _leaf_means(table, training, places, base_only)
    pools, sizes = np.arange(len(values)), sizes + sizes.sum() * 1e-12
    for _ in values:
        new = new.with_target(readout=replace(table, values=values.copy()))
        if (verdict := _refuted_monotone(new)) is None:
            break
        rows = [[row.get(column.key) for column in new.columns] for row in verdict.rows]
        is_pooled = np.isin(pools, pools[replace(new, method="auto").leaves(rows)])
        pools[is_pooled] = pools[is_pooled].min()
        values[is_pooled] = np.average(values[is_pooled], axis=0, weights=sizes[is_pooled])
    return replace(new, description_length=description_length(new, training))


def _leaf_shares(
    model: Fitted, training: Training, places: np.ndarray, base_only: bool
) -> np.ndarray:
    """Each leaf's probabilities. Under `base_only` the log-odds of all leaves move alike."""
    old, weights = model.target.leaf_values, model.leaf_counts
    is_reached = weights.sum(1) > 0
    if base_only and old.max(1).min() < 1 - 1e-6:  # labels alone have no odds to move
        logs, totals = np.log(old.clip(LEAST_SHARE)).T, weights.sum(1)
        shares = (weights.T / totals.clip(1e-300)).clip(LEAST_SHARE)
        loss = Multinomial(shares, totals / totals.sum())
        return loss.inverse_link(logs + loss.best_shift(logs)[:, None]).T
    labels = np.where(is_reached, weights.argmax(1), old.argmax(1)).tolist()
    found = leaf_probabilities(leaf_evidence(training, places, len(old)), weights, labels, 0)
    return np.where(is_reached[:, None], found, old)


def _leaf_means(
    table: Table, training: Training, places: np.ndarray, base_only: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each leaf's weight or exposure, and its mean. Under `base_only` all leaves move alike."""
    assert training.amounts is not None
    old, weights = table.values[:, 0], training.weights_or_ones
    exposure = 1 if training.exposure is None else training.exposure
    sizes = np.bincount(places, weights * exposure, len(old))
    sums = np.bincount(places, weights * training.amounts, len(old))
    if not base_only:
        means = np.divide(sums, sizes, out=old.copy(), where=sizes > 0)
    elif min(old.min(), training.amounts.min()) >= 0 and sizes @ old:
        means = old * (sums.sum() / (sizes @ old))
    else:
        means = old + (sums.sum() - sizes @ old) / sizes.sum()
    return sizes, np.array([[round_digits(mean, 6)] for mean in means])


def _refuted_monotone(model: Fitted) -> Verdict | None:
    """The first of the model's `monotone` claims that is false."""
    for column in model.tested_columns:
        if direction := model.monotone.get(column.index):
            verdict = check_monotone(model, column.key, increasing=direction > 0)
            if not verdict:
                return verdict
    return None


def _check_rows(model: Fitted) -> list[str]:
    """Notes on the lines or leaves that no row reached. Raises if one has fewer than `min_rows`."""
    target = model.target
    if isinstance(target.readout, Table):
        counts, labels = target.leaves, target.leaf_predictions.tolist()
        names = [f"a leaf that predicts {label!r}" for label in labels]
        sizes = np.maximum(counts.rows, target.population.weights.sum(1)).tolist()
        fate = "keeps its value"
    else:
        lines = [(row, target.lines[row.line]) for row in View(model).rows if row.line is not None]
        lines = [(row, own) for row, own in lines if own.errors or not (own.rows or own.is_pinned)]
        names = [f"the line '{row.title}: {row.condition}'" for row, _ in lines]
        sizes = [max(own.rows or 0, own.weight or 0) for _, own in lines]
        fate = "has no estimate"
    for name, size in zip(names, sizes, strict=True):
        if 0 < size < (model.min_rows or 0):
            raise ValueError(
                f"Only {size:g} of these rows reach {name}, but min_rows is {model.min_rows:g}. "
                "Join it to another, or lower 'Least rows of a line' in the model's text."
            )
    empty = [name for name, size in zip(names, sizes, strict=True) if not size]
    if not empty:
        return []
    others = f" So it is with {len(empty) - 1} more." if len(empty) > 1 else ""
    return [f"No row reaches {empty[0]}, so it {fate}.{others}"]
