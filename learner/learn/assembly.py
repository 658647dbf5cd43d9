"""From a written graph over a table's tests to a model: its leaves, counts and probabilities."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from learner.cards import card_of, rebased
from learner.graph import DescriptionLength
from learner.methods import leaves
from learner.model import Fitted
from learner.model.census import Census, Counts
from learner.model.readouts import Formula, Readout, Table
from learner.model.target import Target, usual_event
from learner.objective.constraints import Constraints
from learner.table import Test, Training, for_model
from learner.table.implied import banded
from learner.table.routing import packed_outcomes, row_scores
from learner.written import Form, Written


@dataclass(frozen=True)
class Solution:
    """What a method has found for one output. `cuts` and `period` are those of `Table`."""

    written: Written
    form: Form
    model_bits: float
    labels: Sequence[int] = ()  # the class of each leaf, unless `readout` is given
    cuts: tuple[int, ...] | None = None
    period: int | None = None
    readout: Readout | None = None


def assemble(
    training: Training, tests: Sequence[Test], solution: Solution, wanted: Constraints | None = None
) -> Fitted:
    """The model of a solution whose test numbers index `tests`. It keeps the tests that it asks."""
    wanted = wanted or Constraints()
    solution = _tidied(solution, tests)
    place: dict[Test, int] = {}
    numbers = {t: place.setdefault(tests[t], len(place)) for t in solution.written.asked()}
    written, tests = solution.written.renumbered(numbers.__getitem__), tuple(place)
    columns, tests = for_model(training, tests, wanted.monotone)
    holds = packed_outcomes(tests, training.cells)
    census = Census(
        holds, training.labels, training.class_count, training.row_weights, training.class_factors
    )

    readout = solution.readout or Table(
        np.eye(len(solution.labels)), solution.cuts, solution.period
    )
    scores = np.array(written.scores())
    name, classes = training.target_name, training.class_array if training.amounts is None else None
    target = Target(name, solution.form, classes, readout, scores, census.count([]))
    places = target.leaf_of[row_scores(written, holds, training.row_count)[0]]
    leaf_count = len(scores) if isinstance(readout, Formula) else len(readout.values)
    counts = census.by_place(places, leaf_count)
    evidence = counts.weights * (training.unit / training.count_unit)
    if solution.readout is None and classes is None:
        readout = Table(np.array(solution.labels, float)[:, None])  # its bands
    elif solution.readout is None:
        values = leaves.probabilities(evidence, list(solution.labels), solution.model_bits)
        readout = Table(values, solution.cuts, solution.period)
    event = wanted.event
    if event is None and classes is not None:
        event = usual_event(classes, counts.weights.sum(0))
    if isinstance(readout, Formula) and event is not None:
        readout = _calibrated(readout, scores, evidence, event)
    if classes is None:
        census = replace(census, labels=np.zeros_like(census.labels), class_count=1)
        counts = Counts(counts.weights.sum(1, keepdims=True), counts.rows)
    nodes, passing = census.by_node(written)
    target = replace(
        target,
        readout=readout,
        leaves=counts,
        nodes=nodes,
        passing=passing,
        event=event,
        text_format=training.target_format,
        class_factors=training.class_factors,
    )
    by_column = defaultdict(list)
    for number, test in enumerate(tests):
        by_column[test.column.index].append(number)
    if training.amounts is not None:
        error_bits = _amount_bits(training, training.amounts - target.leaf_values[places, 0])
    elif isinstance(readout, Formula):
        error_bits = float(-(evidence * np.log2(target.leaf_values.clip(1e-300))).sum())
    else:
        error_bits = leaves.leaf_bits(evidence, np.array(target.leaf_labels), per_leaf=True)
    return Fitted(
        columns=columns,
        tests=tests,
        written=written,
        targets=(target,),
        description_length=DescriptionLength(solution.model_bits, error_bits),
        notes=training.notes,
        is_named=training.is_named,
        column_counts={index: census.by_outcomes(own) for index, own in by_column.items()},
        censuses=(census,),
    )


def _calibrated(formula: Formula, totals: np.ndarray, counts: np.ndarray, event: int) -> Formula:
    """With the base, to two decimals, at which the mean risk is the rate of the event."""
    for _ in range(20):
        risks = formula.at(totals)
        miss = counts[:, event].sum() - counts.sum(1) @ risks
        move = float(np.clip(miss / (counts.sum(1) @ (risks * (1 - risks)) + 1e-12), -2, 2))
        formula = replace(formula, base=formula.base + move)
        if abs(move) < 1e-4:
            break
    return replace(formula, base=round(formula.base, 2))


def _amount_bits(training: Training, errors: np.ndarray) -> float:
    """The errors in a Laplace code, to a thousandth of the range of the amounts."""
    assert training.amounts is not None
    size = np.average(abs(errors), weights=training.weights) / (np.ptp(training.amounts) or 1)
    return round(training.total * training.unit * float(np.log2(1 + 2000 * np.e * size)), 3)


def _tidied(solution: Solution, tests: Sequence[Test]) -> Solution:
    """A card that is read by a table, with its thresholds as bands and no negative points."""
    if solution.form != "card" or solution.readout is not None:
        return solution
    terms, constant = banded(solution.written, tests)
    terms, taken = rebased(terms)
    shift, labels = constant + taken, solution.labels
    if solution.period:
        labels = np.roll(labels, -shift).tolist()
    cuts = solution.cuts and tuple(cut - shift for cut in solution.cuts)
    card = card_of(terms)
    written = replace(solution.written, nodes=card.nodes, roots=card.roots, points=card.points)
    return replace(solution, written=written, labels=labels, cuts=cuts)
