"""A model that predicts."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from learner.model.prediction import BlockScorer, read_exposures
from learner.model.structure import Structure
from learner.model.target import Target
from learner.table.cells import Cells
from learner.table.column import Column
from learner.table.frames import Block, read_blocks, read_row


@dataclass(frozen=True, eq=False, repr=False)
class Fitted(Structure):
    """A model's structure with the methods that apply it to rows."""

    def predict(self, X: Any) -> np.ndarray:
        """The label or the amount of each row, with a column for each output if there are several.

        Named input needs only the columns in `features`.
        """
        found = self._answers(X, Target.predictions)
        if len({column.dtype for column in found}) > 1:
            found = [column.astype(object) for column in found]
        return np.column_stack(found) if self.outputs else found[0]

    def predict_proba(self, X: Any) -> Any:
        """The probability of each class for each row; a list of such arrays for several outputs."""
        for target in self.targets:
            target.require_classes("probabilities")
        found = self.values(X)
        return found if self.outputs else found[0]

    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """(rows, 2): the ends of an interval that should hold this share of the true amounts."""
        if not self.target.is_amount:
            raise ValueError("Only a model of an amount has intervals. Use predict_proba.")
        if self.target.spread is None:
            raise ValueError("The model has seen no errors to size intervals by. Call refit first.")
        return self.target.spread.interval(self.predict(X), coverage)

    def values(self, X: Any) -> list[np.ndarray]:
        """For each output, (rows, classes) of probabilities, or (rows, 1) of amounts or rates."""
        self.require_fitted()
        return [t.values(own) for t, own in zip(self.targets, self._scores(X), strict=True)]

    def leaves(self, X: Any) -> np.ndarray:
        """The leaf that each row reaches."""
        count = len(self.target.leaf_values)
        numbers = np.arange(count, dtype=np.min_scalar_type(count))
        return self.target.look_up(numbers, self._scores(X)[0])

    def totals(self, X: Any) -> np.ndarray:
        """Each row's total on a card, starting points included, or its exit in the other forms.

        A card with points for each class gives (rows, classes).
        """
        if any(facts.is_unfitted for facts in self.target.lines):
            self.require_fitted()
        return self._scores(X)[0].astype(np.int64) + self.target.readout.start

    def _answers(
        self, X: Any, answer: Callable[[Target, np.ndarray], np.ndarray]
    ) -> list[np.ndarray]:
        """For each output, the answers to the rows' scores, times their exposure if it has one."""
        self.require_fitted()
        blocks, exposures = [self.scores_of({}, 0)], [np.zeros(0)]
        exposure = self.targets[0].exposure
        for row_count, cells in self.blocks(X, self.input_columns):
            blocks.append(self.scores_of(cells, row_count))
            if exposure:
                exposures.append(read_exposures(exposure, cells[exposure.index]))
        scores = map(np.concatenate, zip(*blocks, strict=True))
        found = list(map(answer, self.targets, scores))
        return [(own.T * np.concatenate(exposures)).T for own in found] if exposure else found

    def _scores(self, X: Any) -> list[np.ndarray]:
        blocks = [self.scores_of({}, 0)]
        blocks += (self.scores_of(cells, count) for count, cells in self.blocks(X))
        return [np.concatenate(parts) for parts in zip(*blocks, strict=True)]

    def blocks(self, X: Any, columns: Sequence[Column] | None = None) -> Iterator[Block]:
        """The cells of the tested columns, or of others, for some rows of X at a time."""
        wanted = self.tested_columns if columns is None else columns
        return read_blocks(X, wanted, self.width, self.is_named)

    def scores_of(self, cells: Mapping[int, Cells], row_count: int) -> list[np.ndarray]:
        """For each output, each row's score; (rows, classes) of them for a softmax."""
        return self._scorer(cells, row_count)

    @cached_property
    def _scorer(self) -> BlockScorer:
        return BlockScorer(self.written, self.tests, self.targets, self._tables)

    def outcomes(self, X: Any) -> np.ndarray:
        """A boolean matrix with a row for each row and a column for each test.

        A slope stands for the tests of its rungs, as in `model.expanded().tests`.
        """
        tests = self.expanded().tests
        parts = [np.zeros((len(tests), 0), bool)]
        for row_count, cells in self.blocks(X):
            outcomes = [test.outcomes(cells[test.column.index]) for test in tests]
            parts.append(np.array(outcomes, bool).reshape(-1, row_count))
        return np.hstack(parts).T

    def predict_one(self, row: Any) -> Any:
        """`predict` for one row: a mapping from column names, or a sequence in training order."""
        by_key, by_position, keys, width = self._predictors
        kind = type(row)
        if kind is dict and row.keys() >= keys:
            outputs = by_key
        else:
            outputs = by_position
            if kind is np.ndarray and row.shape == (width,) and row.dtype.kind in "fiub":
                row = row.tolist()
            elif (kind is not list and kind is not tuple) or len(row) != width:
                row = self.read_row(row, self.input_columns)
        return outputs[0](row) if len(outputs) == 1 else tuple(own(row) for own in outputs)

    def read_row(self, row: Any, columns: Sequence[Column] | None = None) -> dict[int, Any]:
        """The caller's value in each tested column, or in others, by the column's position."""
        wanted = self.tested_columns if columns is None else columns
        values = read_row(row, wanted, self.width, self.is_named)
        return {column.index: value for column, value in zip(wanted, values, strict=True)}

    @cached_property
    def _predictors(self) -> tuple[list[Any], list[Any], frozenset[str | int], int]:
        """Functions from a row to each output's prediction, for mappings and for sequences."""
        self.require_fitted()
        keys = [column.key for column in self.columns], range(len(self.columns))
        found = [self._scorer.row_predictors(own) for own in keys]
        return found[0], found[1], frozenset(self.features), self.width or -1
