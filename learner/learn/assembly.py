"""From a written graph over a table's tests to a model: its leaves, counts and probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from learner.graph import DescriptionLength
from learner.methods import leaves
from learner.model import Fitted, assembly
from learner.model.readouts import Formula, Readout, Table
from learner.objective.constraints import Constraints
from learner.table import Test, Training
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
    readout = solution.readout or Table(
        np.eye(len(solution.labels)), solution.cuts, solution.period
    )
    model = assembly.assemble(
        training,
        tests,
        solution.written,
        solution.form,
        readout,
        event=wanted.event,
        monotone=wanted.monotone,
    )
    target = model.target
    places = target.places(model.scores_of(training.cells, training.row_count)[0])
    evidence = target.leaves.weights * (training.unit / training.count_unit)
    if solution.readout is None and target.is_amount:
        readout = Table(np.array(solution.labels, float)[:, None])  # its bands
    elif solution.readout is None:
        values = leaves.probabilities(evidence, list(solution.labels), solution.model_bits)
        readout = Table(values, solution.cuts, solution.period)
    if isinstance(readout, Formula) and target.event is not None:
        readout = _calibrated(readout, target.scores, evidence, target.event)
    target = replace(target, readout=readout)
    if training.amounts is not None:
        error_bits = _amount_bits(training, training.amounts - target.leaf_values[places, 0])
    elif isinstance(readout, Formula):
        error_bits = float(-(evidence * np.log2(target.leaf_values.clip(1e-300))).sum())
    else:
        error_bits = leaves.leaf_bits(evidence, np.array(target.leaf_labels), per_leaf=True)
    length = DescriptionLength(solution.model_bits, error_bits)
    return replace(model, targets=(target,), description_length=length)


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
