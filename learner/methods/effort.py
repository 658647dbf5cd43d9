"""What the caller allows a method to spend, and what the method hands back."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeVar

from learner.budget import Budget
from learner.extras import require
from learner.objective import Objective, Seed
from learner.sample import Sample
from learner.written import Form

T = TypeVar("T")
MAX_NODES = 1600  # unless the caller sets another limit; it fits a circuit of 5,000 gates


class Found(NamedTuple):
    """A method's model, and the objective by which it was chosen."""

    seed: Seed
    objective: Objective
    is_doubtful: bool = False  # too few rows to tell it from chance
    rivals: Sequence[Seed] = ()  # which change no label, but may tell more about the risk
    tally: Seed | None = None  # a parity or counter, which may win once its thresholds are exact


class Rival(Protocol):
    """A model of another kind, which a label model must beat to be of use."""

    @property
    def share(self) -> float:
        """Its length, as a share of a constant's."""

    def explains(self, seed: Seed, bits: float) -> bool:
        """Whether a label model of this length knows nothing more."""


@dataclass(frozen=True)
class Effort:
    graph_weight: float | None = None
    max_nodes: int | None = None
    deadline: float = math.inf
    n_jobs: int = 1
    advance: Callable[[float], object] = float  # told the share of the fit that each task was
    form: Form | None = None
    rival: Rival | None = None

    @property
    def node_limit(self) -> int:
        return MAX_NODES if self.max_nodes is None else self.max_nodes

    def objective(self, sample: Sample, usual_weight: float) -> Objective:
        weight = usual_weight if self.graph_weight is None else self.graph_weight
        return Objective(sample, weight, self.node_limit, self.form)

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
