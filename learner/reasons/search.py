"""Branch and bound over a diagram, for questions about several scores at once.

Whether a row can get a given label from a card for many classes is a knapsack problem with many
constraints, so no method is always quick. The search goes down the diagram a layer at a time. It
drops a partial row if the longest paths below show that it cannot succeed, or if another is as good
in every way (Nemhauser and Ullmann, "Discrete Dynamic Programming and Capital Allocation", 1969).
A pass keeps only the most promising partial rows. Passes widen until one finds a row, or has kept
all of them and so proves that there is none. A budget of work ends the search with an error.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

import robdd
from learner.reasons.diagrams import Box, Costs, Diagram, distinct_rows, follow

FIRST_WIDTH = 16  # the partial rows that the first pass keeps
WIDENING = 8
WORK_PER_NODE = 300  # the numbers that a question may look at, for each node of its node limit
MIN_WORK_NODES = 30_000
CALL_WORK = 10_000  # what the fixed cost of one layer counts as
BATCH_NUMBERS = 1 << 18
MIX_COUNT = 24
TOLERANCE = 1e-9  # bounds allow this much for rounding; a row that is found is checked exactly
ROUNDING = 1e-13  # a margin that is greater by no more than this is the same margin


class Budget:
    """The nodes and the work that one question may take."""

    def __init__(self, node_limit: int) -> None:
        self.node_limit = node_limit
        self.work = WORK_PER_NODE * max(node_limit, MIN_WORK_NODES)

    def require(self, work: int = 0) -> None:
        if self.work < work:
            raise robdd.NodeLimitError


class Goal(NamedTuple):
    """What is wanted of a row's scores: that `margin(scores @ weights + offsets)` is 0 or more.

    The entries of that vector are called forms, and the margin never falls as a form rises. Where
    `units` is not 0, the margin is at most `form * unit + shift`. If the goal `is_soft`, it is at
    most the soft minimum of those, -log(sum(exp(-...))).
    """

    weights: np.ndarray  # (scores, forms)
    offsets: np.ndarray
    margin: Callable[[np.ndarray], np.ndarray]
    units: np.ndarray
    shifts: np.ndarray
    is_soft: bool = False

    @classmethod
    def linear(cls, weights: np.ndarray, offsets: np.ndarray, unit: float = 1) -> "Goal":
        """No form is below 0. `unit` is the worth of a point, which makes two models comparable."""
        count = len(offsets)

        def margin(forms: np.ndarray) -> np.ndarray:
            return np.asarray(unit * forms.min(axis=-1, initial=np.inf))

        return cls(weights, offsets, margin, np.full(count, unit), np.zeros(count))

    @classmethod
    def exponential(
        cls, weights: np.ndarray, offsets: np.ndarray, step: float, factors: np.ndarray
    ) -> "Goal":
        """The sum of `factors * exp(step * (scores @ weights + offsets))` is 0 or more.

        The margin is the logarithm of the positive terms over the negative ones. Bounds are
        tightest on the differences from a term that is alone on its side.
        """
        gains, losses = np.flatnonzero(factors > 0), np.flatnonzero(factors < 0)
        terms, count = np.concatenate([gains, losses]), len(gains)
        reference = losses[0] if len(losses) == 1 < count else gains[0]
        signs, logs = np.sign(factors[terms] * step), np.log(np.abs(factors[terms]))

        def margin(forms: np.ndarray) -> np.ndarray:
            forms = forms * abs(step)
            gain = log_sum_exp(logs[:count] + forms[..., :count])
            return np.asarray(gain - log_sum_exp(logs[count:] - forms[..., count:]))

        return cls(
            (weights[:, terms] - weights[:, [reference]]) * signs,
            (offsets[terms] - offsets[reference]) * signs,
            margin,
            np.where((factors[terms] < 0) & (count == 1), abs(step), 0),
            logs[0] - logs,
            is_soft=True,
        )

    def within(self, start: int, count: int) -> "Goal":
        """The same goal for a diagram of `count` scores, in which its own begin at `start`."""
        after = count - start - len(self.weights)
        return self._replace(weights=np.pad(self.weights, ((start, after), (0, 0))))

    def joined(self, other: "Goal", combine: np.ufunc = np.minimum) -> "Goal":
        """The goal of meeting both; or, with `np.add`, the one whose margin is the sum."""
        count = len(self.offsets)

        def margin(forms: np.ndarray) -> np.ndarray:
            ends = self.margin(forms[..., :count]), other.margin(forms[..., count:])
            return np.asarray(combine(*ends))

        return Goal(
            np.hstack([self.weights, other.weights]),
            np.hstack([self.offsets, other.offsets]),
            margin,
            np.hstack([self.units, other.units]) * (combine is np.minimum),
            np.hstack([self.shifts, other.shifts]),
        )


def log_sum_exp(terms: np.ndarray) -> np.ndarray:
    """Over the last axis. It is -inf where there are no terms."""
    if terms.shape[-1] <= 1:
        return np.asarray(terms.max(axis=-1, initial=-np.inf))
    top = terms.max(axis=-1, keepdims=True)
    return np.asarray(top[..., 0] + np.log(np.exp(terms - top).sum(axis=-1)))


class Pass(NamedTuple):
    """The rows that one pass found, the best first."""

    rows: np.ndarray  # the states, (places, rows)
    margins: np.ndarray
    is_exhaustive: bool  # whether each row that it dropped was hopeless, or no better than another


class Search:
    """The search for one goal among the rows of finite cost."""

    def __init__(self, diagram: Diagram, goal: Goal, costs: Costs, budget: Budget) -> None:
        self.goal, self.costs, self.budget = goal, costs, budget
        self.box = {at: cost < np.inf for at, cost in enumerate(costs) if cost.max() == np.inf}
        self.width, self.form_count, self.last_work = FIRST_WIDTH, len(goal.offsets), 0
        self._bound(diagram.mapped(goal.weights, goal.offsets))

    def _bound(self, diagram: Diagram) -> None:
        edge_count = sum(layer.children.size for layer in diagram.layers)
        self.budget.work -= edge_count * diagram.ends.shape[1] + CALL_WORK * len(diagram.layers)
        self.diagram, self.highest = diagram, diagram.highest(self.box)

    def widen(self) -> None:
        """Prepare a wider pass. The first time, add weighted means of the forms as bounds."""
        self.budget.require(WIDENING * self.last_work)
        if self.width == FIRST_WIDTH and np.count_nonzero(self.goal.units) > 1:
            mixes = self._mixes()
            entropy = -(mixes * np.log(mixes, out=np.zeros_like(mixes), where=mixes > 0)).sum(0)
            weights = np.hstack([np.eye(self.form_count), self.goal.units[:, None] * mixes])
            shifts = self.goal.shifts @ mixes - self.goal.is_soft * entropy
            self._bound(self.diagram.mapped(weights, np.pad(shifts, (self.form_count, 0))))
        self.width *= WIDENING

    def _mixes(self) -> np.ndarray:
        """Weights (forms, mixes) that give tight bounds, by the method of Frank and Wolfe (1956).

        Any weighted mean of the forms is at least their minimum. The best weights are the gradient
        at the highest soft minimum that a blend of rows reaches.
        """
        goal, used = self.goal, np.flatnonzero(self.goal.units)
        mixes, blend = np.zeros((self.form_count, MIX_COUNT)), None
        shares = np.append(0, np.geomspace(1e-3, 1, 40))[:, None]
        gradient = np.full(len(used), 1 / len(used))
        for turn in range(MIX_COUNT):
            mixes[used, turn] = gradient
            corner = (self._best_forms(mixes[:, turn] * goal.units) * goal.units + goal.shifts)[
                used
            ]
            blends = corner[None] if blend is None else blend + shares * (corner - blend)
            blend = blends[log_sum_exp(-blends).argmin()]
            gradient = np.exp(-blend - log_sum_exp(-blend))
        return mixes

    def _best_forms(self, weights: np.ndarray) -> np.ndarray:
        """The forms of the row on which their weighted sum is greatest."""
        line = self.diagram.mapped(weights[:, None])
        highest, node, forms = line.highest(self.box), line.root, np.zeros(self.form_count)
        for own, layer in zip(line.layers, self.diagram.layers, strict=True):
            if node >= layer.start:
                onward = own.onward(highest)[:, node - layer.start, 0]
                state = np.where(self.costs[layer.place] < np.inf, onward, -np.inf).argmax()
                if layer.points is not None:
                    forms += layer.points[state, node - layer.start]
                node = layer.children[state, node - layer.start]
        return np.asarray(forms + self.diagram.ends[node])

    def _hope(self, forms: np.ndarray) -> np.ndarray:
        """A margin that no row passes whose forms and mixes are at most these."""
        margins = self.goal.margin(forms[..., : self.form_count])
        mixed = forms[..., self.form_count :].min(axis=-1, initial=np.inf)
        return np.asarray(np.minimum(margins, mixed))

    def run(self, floor: float, avoided: Sequence[Box] = ()) -> Pass:
        """One pass, for rows with a margin above `floor` that are in none of the `avoided`."""
        diagram, work = self.diagram, self.budget.work
        layers = {layer.place: layer for layer in diagram.layers}
        last_places = np.array([max(box, default=-1) for box in avoided], np.intp)
        nodes, spent = np.array([diagram.root]), np.zeros(1)
        forms, inside = np.zeros((1, diagram.ends.shape[1])), np.ones((1, len(avoided)), bool)
        hopes, trail, is_exhaustive = self._hope(self.highest[nodes]), [], True
        hopes = hopes[(hopes > floor) & all(avoided)]
        for place in sorted(set(layers).union(*avoided)):
            if not len(hopes):
                break
            costs = self.costs[place]
            known, node_of = np.unique(nodes, return_inverse=True)
            children, points = follow(diagram, layers.get(place), known, len(costs))
            stays = np.array([box.get(place, np.ones(len(costs), bool)) for box in avoided], bool)
            stays = stays.reshape(len(avoided), len(costs)).T
            hopes = self._hopes(points + self.highest[children], node_of, forms)
            is_ended = last_places == place
            hopes[stays[:, is_ended] @ inside[:, is_ended].T | (costs == np.inf)[:, None]] = -np.inf
            states, parents = np.nonzero(hopes > floor)
            hopes, spent = hopes[states, parents], spent[parents] + costs[states]
            counts = (stays.astype(np.float32) @ inside.T.astype(np.float32))[states, parents]
            kept = _promising(hopes, counts, spent, WIDENING * self.width)
            is_exhaustive &= len(kept) == len(hopes)
            states, parents, hopes, spent = states[kept], parents[kept], hopes[kept], spent[kept]
            edges = states, node_of[parents]
            nodes, forms = children[edges], forms[parents] + points[edges]
            inside = inside[parents] & stays[states]
            kept = _undominated(nodes, inside, forms[:, : self.form_count], spent)
            is_exhaustive &= len(kept) <= self.width
            kept = kept[_promising(hopes[kept], inside[kept].sum(axis=1), spent[kept], self.width)]
            nodes, forms, inside = nodes[kept], forms[kept], inside[kept]
            hopes, spent = hopes[kept], spent[kept]
            trail.append((place, states[kept], parents[kept]))
        self.last_work = work - self.budget.work
        order = np.lexsort((spent[: len(hopes)], -hopes))
        rows = np.array([cost.argmin() for cost in self.costs], np.intp)[:, None]
        rows, at = rows.repeat(len(order), axis=1), order
        for place, states, parents in reversed(trail):
            rows[place], at = states[at], parents[at]
        return Pass(rows, hopes[order], is_exhaustive)

    def _hopes(self, onward: np.ndarray, node_of: np.ndarray, forms: np.ndarray) -> np.ndarray:
        """(states, partial rows), given the most that each state and node can still add."""
        self.budget.work -= len(onward) * len(forms) * (forms.shape[1] + 16)
        size = max(1, BATCH_NUMBERS // (len(onward) * max(1, forms.shape[1])))
        batches = (slice(start, start + size) for start in range(0, len(forms), size))
        return np.hstack([self._hope(onward[:, node_of[at]] + forms[at]) for at in batches])


def _promising(hopes: np.ndarray, counts: np.ndarray, spent: np.ndarray, width: int) -> np.ndarray:
    """At most `width` rows: those of most hope, and those still inside the fewest avoided boxes."""
    if len(hopes) <= width:
        return np.arange(len(hopes))
    by_hope = np.lexsort((spent, counts, -hopes))
    first, others = by_hope[: width // 2], by_hope[width // 2 :]
    return np.append(first, others[counts[others].argsort(kind="stable")[: width - len(first)]])


def _undominated(
    nodes: np.ndarray, inside: np.ndarray, forms: np.ndarray, spent: np.ndarray
) -> np.ndarray:
    """The partial rows left when, of those that differ only in two forms, the worse are dropped.

    >>> forms = np.array([[1.0, 5], [2, 6], [3, 4], [0, 0]])
    >>> _undominated(np.array([7, 7, 7, 9]), np.zeros((4, 0)), forms, np.zeros(4)).tolist()
    [1, 2, 3]
    """
    if not len(nodes):
        return np.arange(0)
    keys = np.column_stack([nodes, inside, forms[:, 2:]]) + 0.0  # adding 0 turns -0 into 0
    groups = distinct_rows(keys)[1]
    first, second = np.pad(forms[:, :2], ((0, 0), (0, max(0, 2 - forms.shape[1])))).T
    order = np.lexsort((spent, -first, -second, groups))
    # Each group is lifted above all before it, so one running maximum serves them all.
    record = first[order] + groups[order] * (np.ptp(first) + 1)
    is_new = np.append(True, record[1:] > np.maximum.accumulate(record)[:-1])
    return order[is_new]


def find_rows(
    searches: Iterable[Search],
    accepts: Callable[[np.ndarray], np.ndarray] | None = None,
    avoided: Sequence[Box] = (),
) -> Iterator[list[int]]:
    """Rows that meet the goal of some search, from each search in turn.

    `accepts` has the last word on the states (places, rows) of those found. The caller may add to
    `avoided` between two rows, and the rows end when none is left outside those boxes.
    """
    fresh, queue = iter(searches), deque[Search]()
    while search := next(fresh, None) or (queue and queue.popleft()):
        search.budget.require()
        rows, _, is_exhaustive = search.run(-TOLERANCE, avoided)
        if accepts is not None and rows.shape[1]:
            rows = rows[:, accepts(rows)]
        if rows.shape[1]:
            queue.append(search)
            yield rows[:, 0].tolist()
        elif not is_exhaustive:
            search.widen()
            queue.append(search)


def rows_outside(avoided: Sequence[Box], costs: Costs, budget: Budget) -> Iterator[list[int]]:
    """Rows of finite cost that are in none of the boxes, as `find_rows` gives them."""
    nothing, goal = Diagram([], 0, np.zeros((1, 1))), Goal.linear(np.ones((1, 1)), np.zeros(1))
    return find_rows([Search(nothing, goal, costs, budget)], avoided=avoided)


def improve(search: Search, floor: float) -> Iterator[tuple[float, list[int]]]:
    """Rows with ever greater margins above `floor`, each after its margin. The last is the best."""
    while True:
        rows, margins, is_exhaustive = search.run(floor + ROUNDING)
        if len(margins):
            floor = margins[0]
            yield floor, rows[:, 0].tolist()
        if is_exhaustive:
            return
        search.widen()
