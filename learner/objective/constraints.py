"""What the analyst asks of a model besides a short description."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from learner.objective import tuning
from learner.sample import Sample
from learner.table import InSet, Test, Threshold


@dataclass(frozen=True)
class Constraints:
    event: int | None = None  # the class whose risk `monotone` is about
    monotone: Mapping[int, int] = field(default_factory=dict)  # 1 or -1, by column position
    min_rows: int | None = None

    def sign(self, test: Test) -> float:
        """1 if the risk or amount may not be lower where a test holds, and -1 if not higher.

        It is 0 if either will do, and NaN if the test singles out the middle of its column.
        """
        direction = self.monotone.get(test.column.index, 0)
        if direction and isinstance(test, Threshold):
            return np.nan if len(test.cuts) > 1 else -direction if test.below else direction
        if direction and isinstance(test, InSet):
            steps = np.diff([int(level in test.members) for level in test.column.categories])
            return np.nan if np.count_nonzero(steps) > 1 else direction * int(steps.sum())
        return 0

    def signs(self, sample: Sample, test_of: Callable[[int], Test]) -> np.ndarray:
        """The `sign` of each test of a sample."""
        signs = np.zeros(sample.test_count)
        for test in np.flatnonzero(np.isin(sample.test_columns, list(self.monotone))).tolist():
            signs[test] = self.sign(test_of(test))
        return signs

    def least_rows(self, sample: Sample) -> float:
        """The evidence that a line of a card needs. A tiny table could spare no more than this."""
        usual = min(tuning.MIN_ROWS, sample.total / 20)
        return usual if self.min_rows is None else self.min_rows
