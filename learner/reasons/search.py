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
WORK_PER_NODE = 1000  # the numbers that a question may look at, for each node of its node limit
MIN_WORK_NODES = 10_000  # a smaller node limit gives the work of this one
CALL_WORK = 10_000  # what the fixed cost of one layer counts as
BATCH_NUMBERS = 1 << 18
MIX_STEPS = 24  # of the search for a tight bound
SAMPLE_ROWS = 4  # of each layer, for which the next pass gets such a bound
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

    def shifted(self, change: np.ndarray) -> "Goal":
        """The goal that is met once `change` has been added to the scores."""
        return self._replace(offsets=self.offsets + change @ self.weights)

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
    """log(sum(exp(terms))) over the last axis. It is -inf where there are no terms."""
    if terms.shape[-1] <= 1:
        return np.asarray(terms.max(axis=-1, initial=-np.inf))
    top = terms.max(axis=-1, keepdims=True)
    return np.asarray(top[..., 0] + np.log(np.exp(terms - top).sum(axis=-1)))


class Front(NamedTuple):
    """Partial rows, which have states down to some place."""

    nodes: np.ndarray
    forms: np.ndarray  # (rows, forms and mixes), so far
    inside: np.ndarray  # (rows, avoided boxes): whether the row can still end in the box
    spent: np.ndarray  # the cost of its states
    hopes: np.ndarray  # a margin that no completion of it passes

    def take(self, rows: np.ndarray) -> "Front":
        return Front(*(field[rows] for field in self))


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
        self.forms = diagram.mapped(goal.weights, goal.offsets)
        self.mixes = np.zeros((self.form_count, 0))
        self.samples: list[tuple[np.ndarray, np.ndarray]] = []
        self._bound(self.forms)

    def _bound(self, diagram: Diagram) -> None:
        edge_count = sum(layer.children.size for layer in diagram.layers)
        self.budget.work -= edge_count * diagram.ends.shape[1] + CALL_WORK * len(diagram.layers)
        self.diagram, self.highest = diagram, diagram.highest(self.box)

    def widen(self) -> None:
        """Prepare a wider pass, with more weighted means of the forms as bounds."""
        self.budget.require(WIDENING * self.last_work)
        self.width *= WIDENING
        if np.count_nonzero(self.goal.units) > 1:
            self.mixes = np.hstack([self.mixes, self._new_mixes()])
            logs = np.log(self.mixes, out=np.zeros_like(self.mixes), where=self.mixes > 0)
            shifts = self.goal.shifts @ self.mixes + self.goal.is_soft * (self.mixes * logs).sum(0)
            weights = np.hstack([np.eye(self.form_count), self.goal.units[:, None] * self.mixes])
            self._bound(self.forms.mapped(weights, np.pad(shifts, (self.form_count, 0))))

    def _new_mixes(self) -> np.ndarray:
        """Weights (forms, mixes) that bound the root, and then some of the last pass's rows."""
        if not self.mixes.size:
            root = np.array([self.forms.root])
            return np.vstack([*self._gradients(root, np.zeros((1, self.form_count)))]).T
        nodes, forms = map(np.concatenate, zip(*self.samples, strict=True))
        *_, last = self._gradients(nodes, forms)
        return last.T

    def _gradients(self, nodes: np.ndarray, forms: np.ndarray) -> Iterator[np.ndarray]:
        """Ever better weights (partial rows, forms), by the method of Frank and Wolfe (1956).

        Any weighted mean of the forms is at least their minimum. The best weights are the gradient
        at the highest soft minimum that a blend of the partial row's completions reaches.
        """
        goal, used = self.goal, np.flatnonzero(self.goal.units)
        shares = np.append(0, np.geomspace(1e-3, 1, 30))[:, None, None]
        blend = np.zeros((len(nodes), len(used)))
        for turn in range(MIX_STEPS):
            mixes = np.zeros_like(forms)
            mixes[:, used] = np.exp(-blend - log_sum_exp(-blend)[:, None])
            yield mixes
            best = forms + self._best_forms(nodes, mixes * goal.units)
            blends = blend + (shares if turn else shares[-1:]) * (
                (best * goal.units + goal.shifts)[:, used] - blend
            )
            blend = blends[log_sum_exp(-blends).argmin(axis=0), np.arange(len(nodes))]

    def _best_forms(self, nodes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """For each node, the forms of the path from it on which their weighted sum is greatest."""
        sums, nodes, forms = self.forms.mapped(weights.T), nodes.copy(), np.zeros_like(weights)
        highest = sums.highest(self.box)
        for summed, layer in zip(sums.layers, self.forms.layers, strict=True):
            rows = np.flatnonzero(nodes >= layer.start)
            here, is_allowed = nodes[rows] - layer.start, self.costs[layer.place] < np.inf
            onward = summed.onward(highest)[:, here, rows]
            states = np.where(is_allowed[:, None], onward, -np.inf).argmax(axis=0)
            if layer.points is not None:
                forms[rows] += layer.points[states, here]
            nodes[rows] = layer.children[states, here]
        return np.asarray(forms + self.forms.ends[nodes])

    def _hope(self, forms: np.ndarray) -> np.ndarray:
        """A margin that no row passes whose forms and mixes are at most these."""
        margins = self.goal.margin(forms[..., : self.form_count])
        mixed = forms[..., self.form_count :].min(axis=-1, initial=np.inf)
        return np.asarray(np.minimum(margins, mixed))

    def run(self, floor: float, avoided: Sequence[Box] = ()) -> Pass:
        """One pass, for rows with a margin above `floor` that are in none of the `avoided`."""
        diagram, work, self.samples = self.diagram, self.budget.work, []
        root, zeros = np.array([diagram.root]), np.zeros((1, diagram.ends.shape[1]))
        hope = self._hope(self.highest[root])
        front = Front(root, zeros, np.ones((1, len(avoided)), bool), np.zeros(1), hope)
        front = front.take(np.flatnonzero((hope > floor) & all(avoided)))
        trail, is_exhaustive = [], True
        for place in sorted({layer.place for layer in diagram.layers}.union(*avoided)):
            if not len(front.nodes):
                break
            front, states, parents, is_whole = self._step(front, place, floor, avoided)
            trail.append((place, states, parents))
            is_exhaustive &= is_whole
            sample = slice(None, None, 1 + len(states) // SAMPLE_ROWS)
            self.samples.append(
                (front.nodes[sample], front.forms[sample, : self.form_count].copy())
            )
        self.last_work = work - self.budget.work
        order = np.lexsort((front.spent, -front.hopes))
        rows = np.array([cost.argmin() for cost in self.costs], np.intp)[:, None]
        rows, at = rows.repeat(len(order), axis=1), order
        for place, states, parents in reversed(trail):
            rows[place], at = states[at], parents[at]
        return Pass(rows, front.hopes[order], is_exhaustive)

    def _step(
        self, front: Front, place: int, floor: float, avoided: Sequence[Box]
    ) -> tuple[Front, np.ndarray, np.ndarray, bool]:
        """The next front, each row's state and parent, and whether no hopeful row was dropped."""
        costs, count = self.costs[place], self.form_count
        layer = next((layer for layer in self.diagram.layers if layer.place == place), None)
        distinct, node_of = np.unique(front.nodes, return_inverse=True)
        children, points = follow(self.diagram, layer, distinct, len(costs))
        hopes = self._hopes(points + self.highest[children], node_of, front.forms)
        stays = np.ones((len(costs), len(avoided)), np.float32)
        for number, box in enumerate(avoided):
            stays[:, number] = box.get(place, 1)
        is_last = np.array([max(box) == place for box in avoided], bool)
        is_caught = (stays * is_last) @ front.inside.T > 0
        states, parents = np.nonzero((hopes > floor) & ~is_caught & (costs < np.inf)[:, None])
        hopes, spent = hopes[states, parents], front.spent[parents] + costs[states]
        counts = (stays @ front.inside.T)[states, parents]

        def extend(kept: np.ndarray, width: int | None = None) -> Front:
            old, edges = parents[kept], (states[kept], node_of[parents[kept]])
            forms = front.forms[old, :width] + points[..., :width][edges]
            inside = front.inside[old] & (stays > 0)[states[kept]]
            return Front(children[edges], forms, inside, spent[kept], hopes[kept])

        kept = _promising(hopes, counts, spent, WIDENING * self.width)
        is_whole = len(kept) == len(hopes)
        kept = kept[_undominated(extend(kept, count))]
        is_whole &= len(kept) <= self.width
        if len(kept) > self.width:
            kept = kept[
                _promising(self._promise(extend(kept)), counts[kept], spent[kept], self.width)
            ]
        return extend(kept), states[kept], parents[kept], is_whole

    def _promise(self, front: Front) -> np.ndarray:
        """A rank in which every bound counts, since a narrow one may cap all the hopes alike."""
        goal, used = self.goal, np.flatnonzero(self.goal.units)
        if goal.is_soft or len(used) < 2:
            return front.hopes
        most = front.forms + self.highest[front.nodes]
        bounds = most[:, used] * goal.units[used] + goal.shifts[used]
        return -log_sum_exp(-np.column_stack([front.hopes, bounds, most[:, self.form_count :]]))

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


def _undominated(front: Front) -> np.ndarray:
    """The partial rows left when, of those that differ only in two forms, the worse are dropped.

    >>> forms, zeros = np.array([[1.0, 5], [2, 6], [3, 4], [0, 0]]), np.zeros(4)
    >>> _undominated(Front(np.array([7, 7, 7, 9]), forms, np.zeros((4, 0)), zeros, zeros)).tolist()
    [1, 2, 3]
    """
    nodes, forms, inside, spent, _ = front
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
