"""The description length of a finished model and of its training targets."""

import math
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

import numpy as np

from learner.graph import DescriptionLength
from learner.model import Fitted
from learner.model.readouts import Formula, Grades, Softmax, Table
from learner.objective.length import Names, count_bits, log2_choose, reading_bits, written_bits
from learner.objective.targets import amount_bits, label_bits
from learner.table import InSet, Test, Threshold, Training
from learner.table.scalars import round_digits
from learner.table.tests import Ladder


def description_length(model: Fitted, training: Training) -> DescriptionLength:
    """The bits that state a model of one output, and those that then state the targets.

    The receiver knows the training rows but not their targets.
    """
    target, names = model.target, names_of(model.tests, training)
    (scores,) = model.scores_of(training.cells, training.row_count)
    table = target.readout
    if not isinstance(table, Table):
        bits = _card_bits(model, names) + _formula_bits(table)
        return DescriptionLength(float(bits), target_bits(training, target.values(scores)))
    leaf_count, classes = table.values.shape
    is_periodic = table.period is not None
    if model.has_slopes or any(len(line.conditions) > 1 for line in model.card):  # no plain tally
        span = int(np.ptp(target.scores)) + 1
        bits = _card_bits(model, names) + reading_bits(leaf_count, is_periodic, span, classes)
    else:
        bits = written_bits(model.written, target.form, names, classes, leaf_count, is_periodic)
    if training.amounts is not None:
        bits += mean_bits(training, leaf_count)
        return DescriptionLength(float(bits), target_bits(training, target.values(scores)))
    counts = leaf_evidence(training, table.leaves(scores), leaf_count)
    return DescriptionLength(float(bits), label_bits(counts, counts.argmax(1).tolist()))


def _card_bits(model: Fitted, names: Names) -> float:
    """A card's parts, the lines that have points, and those points.

    Each condition has its outcome, whether another follows, and whether its test was named before.
    A new test says whether it is a slope, and whether it is on the column of the one before it.
    """
    lines = [(line, model.slope(at)) for at, line in enumerate(model.card) if any(line.points)]
    # The parts are sent as those of a graph without nodes, whose one bit says if there are any.
    parts = written_bits(replace(model.written, nodes=()), "graph", names, 1)
    bits = count_bits(len(lines)) + parts
    names = names.with_parts(len(model.written.parts))
    named: set[int] = set()
    column = None
    for test in (test for line, _ in lines for test, _ in line.conditions):
        if test in named:
            bits += 3 + math.log2(len(named))
        else:
            is_known = names.columns[test] == column
            bits += 5 + names.bits[test] - is_known * math.log2(names.column_count)
        named.add(test)
        column = names.columns[test]
    for is_slope in False, True:  # a slope's points are far smaller, since they count many times
        bits += _rice_bits([p for line, own in lines if bool(own) == is_slope for p in line.points])
    return bits


def _rice_bits(points: Sequence[int]) -> float:
    """Signed whole numbers in the Rice code that suits them best, after its parameter."""
    sizes = np.abs(np.array(points, np.int64))
    lengths = (count_bits(k) + int(((sizes >> k) + k + 1).sum()) for k in range(21))
    return min(lengths) + np.count_nonzero(sizes) if len(sizes) else 0.0


def _formula_bits(readout: Formula | Grades | Softmax) -> float:
    """Which of two kinds of formula that suit the target it is, and its numbers as printed."""
    bits = 1 + _decimal_bits(readout.step)
    if isinstance(readout, Softmax):
        return bits + _rice_bits(readout.bases)
    if isinstance(readout, Grades):
        return bits + sum(map(_decimal_bits, readout.cutoffs))
    # A bit each says whether there are starting points, a lower limit and an upper one.
    numbers = [readout.base, *filter(None, [readout.start]), *filter(math.isfinite, readout.limits)]
    return bits + 3 + sum(map(_decimal_bits, numbers))


def target_bits(training: Training, values: np.ndarray) -> float:
    """The length of the targets, given each row's class probabilities or its rate."""
    if training.amounts is None:
        bits = -np.log2(values[np.arange(len(values)), training.labels].clip(1e-300))
        total = bits.sum() if training.evidence is None else training.evidence @ bits
    else:
        predictions = values[:, 0] * (1 if training.exposure is None else training.exposure)
        total = amount_bits(training.amounts, predictions, training.evidence)
    return round_digits(total, 9)  # the order of the rows changes the last digits of a sum


def mean_bits(training: Training, count: int) -> float:
    """Bits for so many means, each to the precision that the rows can tell (Rissanen, 1983)."""
    return count * math.log2(training.total * training.unit + 1) / 2


def leaf_evidence(training: Training, leaves: np.ndarray, leaf_count: int) -> np.ndarray:
    """(leaves, classes): the rows of evidence, given the leaf of each row."""
    cells = leaves.astype(np.intp) * training.class_count + training.labels
    whole = np.bincount(cells, training.weights, leaf_count * training.class_count)
    return whole.reshape(leaf_count, -1) * float(training.unit)


def names_of(tests: Sequence[Test], training: Training) -> Names:
    """A test names its column, and then gaps between the column's values or a set of them."""
    column_count = max(len(training.cells), 1)
    columns = [test.column.index for test in tests]
    value_counts = {index: len(np.unique(training.cells[index].known())) for index in set(columns)}
    bits = [
        math.log2(column_count) + _question_bits(test, training, value_counts[test.column.index])
        for test in tests
    ]
    return Names(bits, columns, column_count)


def _question_bits(test: Test, training: Training, value_count: int) -> float:
    """With blanks in the column, the test is `is missing`, or sends them one way or the other."""
    bits = math.log2(3) if training.columns[test.column.index].has_blanks else 0.0
    if isinstance(test, Ladder):
        bits = 1 + _decimal_bits(test.start) + _decimal_bits(test.step) + count_bits(test.rungs)
        return bits + math.log2(test.rungs + 1)  # the rungs that a blank reaches
    if isinstance(test, Threshold):
        choices, chosen = value_count - 1, len(test.cuts)
    elif isinstance(test, InSet):
        choices, chosen = value_count, min(len(test.categories), value_count)
        chosen = min(chosen, value_count - chosen)  # a set and its complement ask the same
    else:
        return bits
    if value_count <= 2:
        return bits
    return bits + count_bits(max(chosen - 1, 0)) + log2_choose(choices, min(chosen, choices))


def _decimal_bits(number: float) -> float:
    """Its sign, its digits as a whole number, and the signed power of ten."""
    _, digits, power = Decimal(str(number)).normalize().as_tuple()
    return (
        2 + count_bits(len(digits) - 1) + len(digits) * math.log2(10) + count_bits(abs(int(power)))
    )
