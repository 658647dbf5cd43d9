"""The rows that a model gives one label, as a BDD over its tests."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from operator import le
from typing import Any

import numpy as np

import robdd
from learner.errors import OptionError
from learner.graph import Graph
from learner.model import Fitted
from learner.model.readouts import Softmax
from learner.model.structure import MAX_ORDERED_NODES
from learner.written import Line, card_of

NO_SMALL_FORM = (
    'This card has no small ordered form. Fit with form="graph" to get a model that has one.'
)


def to_bdd(
    model: Fitted, label: Any, bdd: robdd.BDD | None = None, output: Any = None
) -> robdd.Function:
    """The function of the model's tests that is true where it predicts `label`.

    Each variable is named by its test's wording, and a slope has one for each rung. Functions can
    be combined only within one manager, so pass the same `bdd` to get several. Without one,
    `robdd.NodeLimitError` is raised for a function that would take a million nodes to build.

    >>> import learner
    >>> model = learner.fit({"age": list(range(60))}, ["young"] * 30 + ["old"] * 30)
    >>> young = model.to_bdd("young")
    >>> model.to_bdd("old", young.bdd) == ~young
    True
    """
    model.require_fitted()
    model = model.expanded()
    single = model.output(output)
    if label not in single.labels:
        raise ValueError(f"The model has no class {label!r}. Its classes are {single.classes}.")
    manager = robdd.BDD(node_limit=MAX_ORDERED_NODES) if bdd is None else bdd
    name_of = dict(zip(model.tests, variable_names(model), strict=True))
    manager.declare(*name_of.values())
    if bdd is None and not single.target.has_leaves:
        _check_size(single, single.labels.index(label))
    function = manager.true
    try:
        for graph in _conditions(single, single.labels.index(label)):
            nodes = [(name_of[single.tests[test]], low, high) for test, low, high in graph.nodes]
            function &= manager.from_nodes(nodes, graph.root).where(1)
    except robdd.NodeLimitError as error:
        if single.form != "card":
            raise
        raise robdd.NodeLimitError(NO_SMALL_FORM) from error
    if bdd is None:
        manager.node_limit = None
    return function


def _conditions(model: Fitted, label: int) -> Iterator[Graph]:
    """Yes/no graphs that all hold just where a model without slopes predicts a class."""
    target = model.target
    if target.has_leaves:
        labels = target.leaf_labels
        yield model.unrolled(lambda score: labels[target.leaf(score)] == label, MAX_ORDERED_NODES)
        return
    require_no_cutoff(model)
    assert isinstance(target.readout, Softmax)
    bases = target.readout.bases
    for other in sorted({*range(len(bases))} - {label}):
        lead = card_of([Line(when, (own[label] - own[other],)) for when, own in model.card])
        least = bases[other] - bases[label] + (other < label)  # a tie goes to the earlier class
        written = model.written.with_nodes_of(lead)
        yield replace(model, written=written).unrolled(partial(le, least), MAX_ORDERED_NODES)


def _check_size(model: Fitted, label: int) -> None:
    """Refuse a softmax whose BDD would take seconds to reach the limit.

    Before it is reduced, the BDD asks each column's tests once for every combination of the
    class's leads so far. Those are counted here, without the leads that can no longer matter.
    """
    leads = []
    for table in model.point_tables:
        points = table.points
        if table.context:  # a row outside it gets no points
            points = np.vstack([points, np.zeros_like(points[0])])
        leads.append(np.unique(points[:, [label]] - points, axis=0))
    start = model.target.readout.start
    found, size = np.atleast_2d(np.take(start, label) - start), 0
    hashes = np.random.default_rng(0).integers(2**62, size=found.shape[1], dtype=np.int64)
    for at, own in enumerate(leads):
        size += len(found) * (len(own) - 1)
        if size > MAX_ORDERED_NODES:
            raise robdd.NodeLimitError(NO_SMALL_FORM)
        found = (found[:, None] + own).reshape(-1, own.shape[1])
        lowest = sum(later.min(0) for later in leads[at + 1 :])
        highest = sum(later.max(0) for later in leads[at + 1 :])
        found = np.minimum(found[(found + highest >= 0).all(1)], 1 - lowest)
        _, first = np.unique(found @ hashes, return_index=True)
        found = found[first]


def require_no_cutoff(model: Fitted) -> None:
    """Under a softmax, a cutoff makes the label depend on more than comparisons of totals."""
    if model.cutoff is not None:
        raise OptionError(
            "With a cutoff, a card for many classes has no small ordered form and no circuit. "
            'Use model.with_cutoff(None), or fit with form="graph".',
            'form="graph"',
        )


def variable_names(model: Fitted) -> list[str]:
    """The wording of each test, which mentions blanks if that alone tells two tests apart."""
    uses = Counter(map(str, model.tests))
    return [test.wording(blanks=True if uses[str(test)] > 1 else None) for test in model.tests]
