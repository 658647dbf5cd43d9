"""The multi-output merge: one model from the models of single outputs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from learner.graph import Builder, DescriptionLength, fold
from learner.model import Fitted
from learner.model.assembly import row_counter
from learner.model.readouts import Table
from learner.model.target import Counts, Target
from learner.table import Column, Test, Training
from learner.table.scalars import category_order
from learner.table.tests import on_columns
from learner.text.words import wrong_weight
from learner.written import Written


def is_errorless(model: Fitted) -> bool:
    """Whether a model gets the class of every training row right."""
    return not any(target.is_amount or wrong_weight(target).any() for target in model.targets)


def merge_outputs(models: Sequence[Fitted], first: Training) -> Fitted:
    """The model with these outputs, which shares their equal tests, nodes and parts.

    Assumes that they were fitted in this process, on the same columns. The columns' counts are
    those of the `first` output's rows.
    """
    if len(models) == 1:
        return models[0]
    models = [_by_class(model) for model in models]
    columns = tuple(map(_widest, zip(*(model.columns for model in models), strict=True)))
    place: dict[Test, int] = {}
    numbers = [
        [place.setdefault(on_columns(columns, test), len(place)) for test in model.tests]
        for model in models
    ]
    pairs = list(zip(models, numbers, strict=True))
    written, orders = Written.joined([m.written.renumbered(own.__getitem__) for m, own in pairs])
    asked, found = written.asked(), list(place)
    targets, counters = [], []
    for (model, own), order in zip(pairs, orders, strict=True):
        targets.append(with_node_order(model.target, order))
        if model.counter:  # an output has no use for the outcomes of tests that it does not ask
            holds = dict(zip(own, model.counter.holds, strict=True))
            spare = model.counter.everyone
            counters.append(replace(model.counter, holds=[holds.get(t, spare) for t in asked]))
    merged = replace(
        models[0],
        columns=columns,
        tests=tuple(found[test] for test in asked),
        written=written.on_tests(asked),
        targets=tuple(targets),
        description_length=DescriptionLength(
            *map(sum, zip(*(model.description_length for model in models), strict=True))
        ),
        notes=_notes(models),
        stopped_early=any(model.stopped_early for model in models),
        is_doubtful=any(model.is_doubtful for model in models),
        counters=tuple(counters) if len(counters) == len(models) else (),  # slopes have none
    )
    counted = {column.index: merged.counted_tests(column.index) for column in merged.tested_columns}
    column_counts = {
        index: row_counter(first, own).by_outcomes(range(len(own)))
        for index, own in counted.items()
    }
    return replace(merged, column_counts=column_counts)


def with_node_order(target: Target, order: Sequence[int]) -> Target:
    """A target whose counts follow its nodes into the order that `Written.joined` gave them."""
    nodes, passing = (counts and counts.take(order) for counts in (target.nodes, target.passing))
    return replace(target, nodes=nodes, passing=passing)


def _by_class(model: Fitted) -> Fitted:
    """A graph that gets no row wrong, with one leaf for each class, so that it can share nodes."""
    target, counter = model.target, model.counter
    if target.form != "graph" or not counter or not is_errorless(model):
        return model
    build, labels, classes = Builder(), list(target.leaf_labels), len(target.labels)
    graph = build.graph(fold(model.written.graph, lambda leaf: ~labels[leaf], build.node))
    written = replace(model.written, nodes=graph.nodes, roots=(graph.root,))
    members = np.eye(classes)[:, labels]
    shares = members * (target.leaves.weights.sum(1) + np.finfo(float).eps)
    values = shares @ target.leaf_values + np.diag(~members.any(1))
    nodes, passing = counter.by_node(written)
    target = replace(
        target,
        readout=Table(values / values.sum(1, keepdims=True)),
        scores=np.array(written.scores()),
        leaves=Counts(members @ target.leaves.weights, members @ target.leaves.rows),
        nodes=nodes,
        passing=passing,
    )
    return replace(model, written=written, targets=(target,))


def _widest(versions: Sequence[Column]) -> Column:
    """One column from what each output knows of it, which its own rows and tests decided."""
    first = max(
        versions,
        key=lambda c: (not c.is_partial, bool(c.text_format), len(c.categories), c.kind == "float"),
    )
    categories = {category for column in versions for category in column.categories}
    if len(categories) > len(first.categories):
        first = replace(first, categories=tuple(sorted(categories, key=category_order)))
    return replace(
        first,
        low=min((c.low for c in versions if c.low is not None), default=None),
        high=max((c.high for c in versions if c.high is not None), default=None),
        has_blanks=any(column.has_blanks for column in versions),
    )


def _notes(models: Sequence[Fitted]) -> tuple[str, ...]:
    """Each note once, after the outputs that it is about unless those are all."""
    about: dict[str, list[str]] = {}
    for model in models:
        for note in model.notes:
            about.setdefault(note, []).append(str(model.target.name))
    return tuple(
        note if len(names) == len(models) else f"For {', '.join(names)}: {note}"
        for note, names in about.items()
    )
