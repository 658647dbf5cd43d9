"""Rules over possible rows: conjunctions with one condition for each column."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from learner.model import Fitted
from learner.reasons.compiling import remember
from learner.reasons.layers import Gauge, loosen
from learner.reasons.space import Space
from learner.table.conditions import Condition
from learner.table.domain import Domain


def merge(model: Fitted, outcomes: Iterable[tuple[int, bool]]) -> tuple[Condition, ...] | None:
    """The conjunction of (test index, outcome) pairs, or None if no possible row meets it.

    >>> import learner
    >>> model = learner.fit({"age": range(90)}, [30 < age <= 60 for age in range(90)])
    >>> path = [(at, test.holds(45)) for at, test in enumerate(model.tests)]
    >>> print(*merge(model, path))
    30 < age <= 60
    """
    domains = remember(model).domains
    merged: dict[int, Condition] = {}
    for number, outcome in outcomes:
        test = model.tests[number]
        at = test.column.index
        passing = Condition(domains[at], domains[at].passing[test])
        condition = passing if outcome else ~passing
        merged[at] = merged[at] & condition if at in merged else condition
    if not all(merged.values()):
        return None
    return tuple(condition for condition in merged.values() if not condition.is_everything)


def general_rule(
    space: Space, goals: Sequence[Gauge], cells: Mapping[int, int]
) -> dict[int, Condition]:
    """From cells at some places that force each goal's flag, a rule with nothing to spare.

    No condition can be dropped, no category added, and no interval around a cell stretched.
    """
    box = {}
    for place, cell in cells.items():
        domain = space.domains[place]
        box[place] = np.arange(len(domain.signatures)) == domain.state_of[cell]
    rule = {}

    def stretch(place: int, safe: np.ndarray) -> np.ndarray:
        domain = space.domains[place]
        if domain.column.is_ordered and cells[place] != domain.blank:
            run = next(run for run in condition_of(domain, safe).runs() if cells[place] in run)
            is_near = np.array([found == 1 << domain.blank for found in domain.state_cells])
            is_near[[domain.state_of[cell] for cell in run]] = True
            safe = safe & is_near
        rule[place] = condition_of(domain, safe)
        return safe

    needed = loosen(goals, box, lambda place, safe: box[place])
    loosen(goals, needed, stretch)
    return rule


def flags_of(condition: Condition) -> np.ndarray:
    """Which states hold some value of the condition."""
    return np.array([bool(cells & condition.cells) for cells in condition.domain.state_cells])


def condition_of(domain: Domain, flags: np.ndarray) -> Condition:
    """The values of the flagged states."""
    pairs = zip(domain.state_cells, flags.tolist(), strict=True)
    return Condition(domain, sum(cells for cells, flag in pairs if flag))
