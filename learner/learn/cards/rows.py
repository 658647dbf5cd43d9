"""The training rows as a card is fitted on them, and the losses that suit their targets."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from learner.objective.losses import CumulativeLogit, Logistic, Loss, Multinomial, Normal, Poisson
from learner.sample.packing import merged
from learner.table import Training
from learner.table.cells import Cells
from learner.table.evidence import with_target


@dataclass(frozen=True, eq=False)
class Rows:
    """The distinct rows of a table in the order of their hashes, whatever order they came in."""

    training: Training
    numbers: np.ndarray  # of one table row for each
    counts: np.ndarray  # float32: how many table rows each stands for
    evidence: np.ndarray  # float32: how many independent rows they count as
    weights: np.ndarray  # float32: their share of the caller's weights

    @classmethod
    def of(cls, training: Training) -> "Rows":
        assert training.row_keys is not None
        keys = with_target(training.row_keys, training.labels, training.amounts)
        numbers, counts = merged(keys, None)
        evidence, weights = (
            counts if values is None else merged(keys, values)[1]
            for values in (training.evidence, training.row_weights)
        )
        totals = counts, evidence, weights / weights.sum()
        return cls(training, numbers, *(values.astype(np.float32) for values in totals))

    def __len__(self) -> int:
        return len(self.numbers)

    @cached_property
    def labels(self) -> np.ndarray:
        return self.training.labels[self.numbers]

    def cells(self, column: int) -> Cells:
        return self.training.cells[column].take(self.numbers)

    def thinned(self, limit: int) -> tuple[np.ndarray | slice, np.ndarray]:
        """At most about so many of the rows, and how many each stands for.

        Every class keeps the same number of rows, or all that it has.
        """
        if len(self) <= limit:
            return slice(None), np.ones(len(self), np.float32)
        sizes = np.bincount(self.labels)
        rising = np.sort(sizes)
        shares = (limit - rising.cumsum() + rising) / np.arange(len(rising), 0, -1)
        most = max(1, int(shares[np.argmax(shares < rising)]))
        members = [np.flatnonzero(self.labels == label)[:most] for label in range(len(sizes))]
        kept = np.sort(np.concatenate(members))
        return kept, np.maximum(sizes / most, 1).astype(np.float32)[self.labels[kept]]

    def sure_counts(
        self, least_rows: int, kept: np.ndarray | slice = slice(None), strides: Any = 1.0
    ) -> np.ndarray:
        """How many table rows each of some rows may be taken for, to keep to `least_rows`.

        A sampled row stands for its stride, less a margin of three standard errors.
        """
        if self.training.strides is not None:
            strides = strides * self.training.strides[self.labels[kept]]
        unseen = np.maximum(strides - 1, 0)
        margin = 3 * np.sqrt(least_rows * unseen) + 4 * unseen
        factors = np.maximum(strides * least_rows / (least_rows + margin), 1)
        return (self.counts[kept] * factors).astype(np.float32)

    def losses(self, event: int | None) -> list[Loss]:
        """The losses that a card of these targets may have."""
        if self.training.amounts is not None:
            return self._amount_losses(self.training.amounts[self.numbers])
        shares = (self.labels == np.arange(self.training.class_count)[:, None]).astype(np.float32)
        if len(shares) == 2:
            return [Logistic(shares[event][None], self.evidence)]
        ordered = [CumulativeLogit(shares, self.evidence)] if self.training.is_ordered else []
        return [*ordered, Multinomial(shares, self.evidence)]

    def _amount_losses(self, amounts: np.ndarray) -> list[Loss]:
        """Effects that add and, if no amount is negative, that multiply. Rates only multiply."""
        exposure, precisions = None, self.evidence.astype(float)
        if self.training.exposure is not None:
            sizes = self.training.exposure[self.numbers]
            exposure = (sizes / np.average(sizes, weights=precisions)).astype(np.float32)
            amounts, precisions = amounts / sizes, precisions * exposure
        size = float(abs(amounts).max()) or 1.0  # so that no square overflows
        mean = float(np.average(amounts / size, weights=precisions))
        spread = math.sqrt(np.average((amounts / size - mean) ** 2, weights=precisions)) or 1.0
        losses: list[Loss] = []
        if exposure is None or amounts.min() < 0 or not mean:
            targets = ((amounts / size - mean) / spread).astype(np.float32)[None]
            losses.append(Normal(targets, self.evidence, size * mean, size * spread, exposure))
        if amounts.min() >= 0 and mean:
            targets = (amounts / size / mean).astype(np.float32)[None]
            losses.append(Poisson(targets, self.evidence, 0.0, size * mean, exposure))
        return losses
