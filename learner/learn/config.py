"""What every learner is given, a `Config`, and what it hands back, a `Candidate`."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TypeVar

from learner.budget import Budget
from learner.errors import require
from learner.model import Fitted
from learner.settings import settings
from learner.table import InSet, Test, Threshold, Training
from learner.written import Form

T = TypeVar("T")
MAX_NODES = 1600  # unless the caller sets another limit; it fits a circuit of 5,000 gates


@dataclass(frozen=True)
class Candidate:
    """A model that competes for one output. The one with the fewest bits wins."""

    bits: float  # the length of a code for the targets of the search's rows, the model included
    finish: Callable[[Training], Fitted]  # makes the model, given all the training rows
    is_intricate: bool = False  # whether it is a card with many lines nested or on one column


@dataclass(frozen=True)
class Config:
    """The caller's options and constraints. None stands for an option that was not given."""

    graph_weight: float | None = None
    max_nodes: int | None = None
    deadline: float = math.inf  # on the clock of `time.time`
    n_jobs: int = 1
    advance: Callable[[float], object] = float  # told the share of the fit that each task was
    form: Form | None = None
    event: int | None = None  # the class whose risk is shown, and which `monotone` is about
    monotone: Mapping[int, int] = field(default_factory=dict)  # 1 or -1, by column position
    min_rows: int | None = None
    interactions: bool = True  # whether a card may have nested lines

    @property
    def node_limit(self) -> int:
        return MAX_NODES if self.max_nodes is None else self.max_nodes

    def least_rows(self, row_count: float) -> int:
        """The fewest rows behind a leaf or a line, in a table of this size.

        >>> Config().least_rows(1000), Config().least_rows(60), Config(min_rows=9).least_rows(60)
        (5, 3, 9)
        """
        usual = min(settings.min_rows, int(settings.min_rows_share * row_count))
        return max(1, usual if self.min_rows is None else self.min_rows)

    def sign(self, test: Test) -> float:
        """1 if the risk or amount may not be lower where a test holds, and -1 if not higher.

        It is 0 if either will do, and NaN if the test singles out the middle of its column.
        """
        direction = self.monotone.get(test.column.index, 0)
        if direction and isinstance(test, Threshold) and test.point not in test.column.special:
            return math.nan if len(test.cuts) > 1 else -direction if test.below else direction
        if direction and isinstance(test, InSet):
            holds = [level in test.members for level in test.column.categories]
            steps = [b - a for a, b in pairwise(holds) if a != b]
            return math.nan if len(steps) > 1 else direction * sum(steps)
        return 0

    @property
    def is_late(self) -> bool:
        return time.time() > self.deadline

    def budget(self, work: float) -> Budget:
        return Budget(work, self.deadline)

    def run(self, tasks: Sequence[Callable[[], T]], share: float = 0.3) -> list[T]:
        """The tasks' results in order. Each has its own budget, so jobs cannot change them."""
        if self.n_jobs == 1 or len(tasks) < 2:
            results = (task() for task in tasks)
        else:
            joblib = require("joblib", "n_jobs", "parallel")
            parallel = joblib.Parallel(self.n_jobs, return_as="generator")
            results = parallel(joblib.delayed(task)() for task in tasks)
        done = []
        for result in results:
            done.append(result)
            self.advance(share / len(tasks))
        return done
