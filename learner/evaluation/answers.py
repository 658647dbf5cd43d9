"""A model's answers on some rows, beside what was true of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from learner.model import Fitted
from learner.model.target import Target, python_labels
from learner.table import match_labels
from learner.table.amounts import as_numbers, read_amounts
from learner.table.labels import label_column, read_labels
from learner.table.outputs import split_outputs
from learner.table.scalars import TIME_UNITS

COVERAGE = 0.9  # of the intervals that are checked: the default of `predict_interval`


@dataclass(frozen=True, eq=False)
class Answers:
    """Entries, each of which stands for some rows that share a leaf and a truth."""

    labels: tuple[Any, ...]  # the model's classes, then any that are new to it; () for an amount
    values: np.ndarray  # by leaf: each of the model's classes' probability, or the one amount
    chosen: np.ndarray  # by leaf: the predicted class, or the two ends of the interval
    leaves: np.ndarray  # from here on, by entry
    truth: np.ndarray  # a position in `labels`, or the amount
    weights: np.ndarray
    rows: np.ndarray

    @classmethod
    def of(
        cls, target: Target, leaves: np.ndarray, y: Any, weights: np.ndarray, notes: Sequence[str]
    ) -> "Answers":
        """Rows of weight 0 are left out, as in `fit`."""
        given = label_column(y, len(leaves))
        kept: Any = slice(None) if weights.all() else np.flatnonzero(weights)
        leaves, weights = leaves[kept].astype(np.intp), weights[kept]
        if target.is_amount:
            assert target.spread is not None
            labels, truth = (), _amounts(y, given, kept, notes)
            chosen = target.spread.interval(target.leaf_predictions, COVERAGE)
        else:
            (labels, truth), chosen = _classes(target, given[kept]), np.array(target.leaf_labels)
        return cls(labels, target.leaf_values, chosen, leaves, truth, weights, np.ones(len(leaves)))

    @classmethod
    def in_training(cls, target: Target) -> "Answers":
        """The classes of the training rows, from the counts that the model keeps."""
        counts = target.population
        leaves, truth = np.nonzero(counts.weights)
        weights = counts.weights[leaves, truth]
        rows = counts.rows[leaves] * weights / counts.weights.sum(1)[leaves]
        chosen = np.array(target.leaf_labels)
        return cls(target.labels, target.leaf_values, chosen, leaves, truth, weights, rows)

    @classmethod
    def joined(cls, parts: Sequence["Answers"]) -> "Answers":
        """Those of several models with the same labels, whose leaves are numbered on."""
        if len(parts) == 1:
            return parts[0]
        starts = np.cumsum([0, *(len(part.values) for part in parts)])
        parts = [replace(p, leaves=p.leaves + at) for p, at in zip(parts, starts, strict=False)]
        names = "values", "chosen", "leaves", "truth", "weights", "rows"
        return cls(parts[0].labels, *(np.concatenate([vars(p)[n] for p in parts]) for n in names))

    def among(self, labels: tuple[Any, ...]) -> "Answers":
        """The same answers over more classes, to which the model gives no chance."""
        if not labels:
            return self
        places = np.array([labels.index(label) for label in self.labels])
        values = np.zeros((len(self.values), len(labels)))
        values[:, places[: self.values.shape[1]]] = self.values
        chosen, truth = places[self.chosen], places[self.truth]
        return replace(self, labels=labels, values=values, chosen=chosen, truth=truth)

    def by_leaf(self, numbers: np.ndarray) -> np.ndarray:
        """The sum at each leaf of a number for each entry."""
        return np.bincount(self.leaves, numbers, len(self.values))

    @cached_property
    def counts(self) -> np.ndarray:
        """(leaves, labels): the weight of each true class at each leaf."""
        shape = len(self.values), len(self.labels)
        cells = self.leaves * shape[1] + self.truth
        return np.bincount(cells, self.weights, shape[0] * shape[1]).reshape(shape)


def truths(model: Fitted, y: Any) -> list[Any]:
    """A column of `y` for each output: by name if its columns have names, and else in order."""
    given, names = split_outputs(y), model.outputs or [str(model.target.name)]
    if given is None and not model.outputs:
        return [y]
    if given is None:
        raise ValueError(f"The model has the outputs {names}, so y needs a column for each.")
    if all(name in given for name in names):
        return [given[name] for name in names]
    if list(given) != [f"y{at}" for at in range(len(names))] and not len(given) == len(names) == 1:
        raise ValueError(f"y has the columns {list(given)}, but the model's outputs are {names}.")
    return list(given.values())


def _classes(target: Target, given: np.ndarray) -> tuple[tuple[Any, ...], np.ndarray]:
    """The model's labels followed by the new ones, and each row's position among them."""
    truth = match_labels(given, target.require_classes(), allow_new=True).astype(np.intp)
    if not (is_new := truth < 0).any():
        return target.labels, truth
    new, places = read_labels(given[is_new])
    if is_new.all():
        raise ValueError(
            f"y holds none of the model's labels {list(target.labels[:10])}, "
            f"but others such as {python_labels(new)[0]!r}. Pass the column that it predicts."
        )
    truth[is_new] = len(target.labels) + places.astype(np.intp)
    return (*target.labels, *python_labels(new)), truth


def _amounts(y: Any, given: np.ndarray, kept: Any, notes: Sequence[str]) -> np.ndarray:
    """Durations are put in the unit of the training rows, which the model's notes name."""
    cells = as_numbers(y, given, "amount")
    assert cells is not None
    amounts, own_notes = read_amounts(cells, kept)
    if not own_notes:
        return amounts
    ours, theirs = (
        next(
            (size for unit, size in TIME_UNITS.items() if f"given in {unit}s." in " ".join(texts)),
            0,
        )
        for texts in (own_notes, notes)
    )
    if not theirs:
        raise ValueError("y holds durations, but the model learned numbers. Convert it to those.")
    return amounts * (ours / theirs)
