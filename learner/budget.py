"""Budgets counted in work, so that a fit ends in bounded time with a repeatable result."""

import math
import time
from dataclasses import dataclass

WORK_PER_SECOND = 3e8  # a cautious figure, for steps that cannot be interrupted
STEP_WORK = 2e7  # long work is done in steps of about this size, to look at the clock in between


class OutOfTime(Exception):
    """The deadline has passed in the middle of a scoring pass."""


@dataclass
class Budget:
    """Work left, in popcounts of one word or what takes as long, and a time by which to stop."""

    work: float = math.inf
    deadline: float = math.inf  # on the clock of `time.time`, which processes share

    def spend(self, work: float) -> None:
        self.work -= work

    def share(self, part: float) -> "Budget":
        """A budget of its own for one task, in proportion to what is left of this one."""
        return Budget(part * self.work, self.deadline)

    @property
    def late(self) -> bool:
        return time.time() > self.deadline

    @property
    def left(self) -> float:
        """The work that both the budget and the time allow."""
        return min(self.work, (self.deadline - time.time()) * WORK_PER_SECOND)

    @property
    def spent(self) -> bool:
        return self.work <= 0 or self.late
