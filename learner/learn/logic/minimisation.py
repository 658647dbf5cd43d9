"""BDD minimisation: a small shared ordered diagram for functions with don't-cares.

The search tries variable orders, and under each it gives the don't-cares values that let nodes
merge. In a `Forest`, terminal 0 marks a don't-care and terminal k + 1 is class k.
"""

import math
import random
from collections.abc import Sequence
from typing import NamedTuple

import robdd
from learner.budget import Budget
from learner.graph import Builder, Graph, Node, fold
from learner.objective.length import graph_bits
from learner.ordering import NODE_WORK
from learner.settings import settings
from learner.written import Written
from robdd.sifting import MAX_SWAPS

DONT_CARE = ~0
NODE_LIMIT = 1_000_000
PASSES = 4  # sifting to convergence takes about as long as this many passes


class Forest(NamedTuple):
    """Nodes, children first, their roots, and the order of the tests from the top down."""

    nodes: Sequence[Node]
    roots: Sequence[int]
    order: Sequence[int]

    @classmethod
    def of(cls, bdd: robdd.BDD, diagrams: Sequence[robdd.Diagram]) -> "Forest":
        """The forest of diagrams whose variables are named by their tests' numbers."""
        nodes, roots = bdd.to_nodes(diagrams)
        return cls([(int(name), a, b) for name, a, b in nodes], roots, list(map(int, bdd.order)))

    def diagrams(
        self, order: Sequence[int], limit: int, parts: Sequence[Graph] = ()
    ) -> tuple[robdd.BDD, list[robdd.Diagram]]:
        """The same functions in a given order. The forest may keep no order, and may ask parts."""
        bdd = robdd.BDD(map(str, order), node_limit=limit)
        tests = {test: bdd.var(str(test)) for test in order}
        for number, part in enumerate(parts):
            ends = bdd.false, bdd.true
            tests[~number] = fold(part, ends.__getitem__, lambda t, a, b: bdd.ite(tests[t], b, a))
        built: list[robdd.Diagram] = []

        def at(ref: int) -> robdd.Diagram:
            return built[ref] if ref >= 0 else bdd.terminal(~ref)

        for test, low, high in self.nodes:
            built.append(bdd.ite(tests[test], at(high), at(low)))
        return bdd, list(map(at, self.roots))

    def written(self) -> Written:
        """A forest without don't-cares, as a graph whose exit k is class k."""
        nodes = tuple((test, a + (a < 0), b + (b < 0)) for test, a, b in self.nodes)
        return Written(nodes, tuple(root + (root < 0) for root in self.roots))


def minimise(
    wanted: Forest, budget: Budget, equals: Sequence[Forest] = (), bound: float = math.inf
) -> Forest:
    """A small forest without don't-cares that agrees with `wanted` on its care set.

    `equals` are forests that are known to agree with it, and serve as further starts. This is an
    iterated local search (Lourenco, Martin and Stutzle, 2003) over orders. Sifting moves one test
    at a time, so a kick moves a whole run of them. One pass follows a kick, and only a new best is
    sifted to convergence. There is no search if every start is far above `bound`, the size to beat.
    """
    is_partial = DONT_CARE in wanted.roots or any(DONT_CARE in node[1:] for node in wanted.nodes)
    starts = sorted(
        [_fill_dont_cares(wanted, budget) if is_partial else wanted, *equals], key=_size
    )
    best = here = min((_sift(start, start.order, budget) for start in starts), key=_size)
    if _size(best) > settings.order_hope * bound:
        return best
    rng, idle = random.Random(0), 0
    patience = settings.dont_care_patience if is_partial else settings.order_patience
    while idle < patience * len(best.order) and not budget.spent:
        # A complete function needs a node for each test that it depends on.
        if _size(best) <= (1 if is_partial else len({test for test, _, _ in best.nodes})):
            break
        idle += 1
        order = _kick(here.order, rng)
        refills = is_partial and rng.random() < 0.5
        limit = _growth_limit(wanted if refills else here)
        try:
            start = here
            if refills:
                start = _fill_dont_cares(Forest.of(*wanted.diagrams(order, limit)), budget, rng)
            trial = _sift(start, order, budget, _growth_limit(start), converge=False)
        except robdd.NodeLimitError:
            budget.spend(NODE_WORK * limit)
            continue
        if _size(trial) <= settings.order_drift * _size(best):
            here = trial
        if _size(trial) < _size(best):
            best = here = _sift(trial, trial.order, budget)
            idle = 0
    return best


def forest_bits(written: Written, column_count: int, class_count: int) -> float:
    """The length of a graph's code, if each test is named by its column."""
    names = [math.log2(max(column_count, 1))] * (max(written.asked(), default=0) + 1)
    children = {ref for node in written.nodes for ref in node[1:] if ref >= 0}
    return graph_bits(written.nodes, names, class_count, len(written.nodes) - len(children))


def _size(forest: Forest) -> int:
    return len(forest.nodes)


def _growth_limit(forest: Forest) -> int:
    return settings.kick_growth * _size(forest) + 100


def _kick(order: Sequence[int], rng: random.Random) -> list[int]:
    """The order with one run of tests put elsewhere, as it is or reversed."""
    start, stop = sorted(rng.sample(range(len(order) + 1), 2))
    run, rest = list(order[start:stop]), [*order[:start], *order[stop:]]
    place = rng.randint(0, len(rest))
    return rest[:place] + run[:: rng.choice((1, -1))] + rest[place:]


def _sift(
    forest: Forest,
    order: Sequence[int],
    budget: Budget,
    limit: int = NODE_LIMIT,
    converge: bool = True,
) -> Forest:
    """The forest in this order, and then sifted as far as the budget goes."""
    bdd, diagrams = forest.diagrams(order, limit)
    size, levels = bdd.size(diagrams) + 10, len(order) + 10
    swaps = min(budget.left / (NODE_WORK * size / levels), MAX_SWAPS)
    if swaps >= 1:
        bdd.sift(converge, int(swaps))
    budget.spend(NODE_WORK * size * levels * (PASSES if converge else 1))
    return Forest.of(bdd, diagrams)


class _Unions:
    """A forest's nodes, with levels for tests, and the further nodes that unions of them need."""

    def __init__(self, forest: Forest) -> None:
        level = {test: at for at, test in enumerate(forest.order)}
        self.nodes = [(level[test], low, high) for test, low, high in forest.nodes]
        self.number = {node: at for at, node in enumerate(self.nodes)}
        self.bottom = len(level)
        self.known: dict[tuple[int, int], int | None] = {}

    def top(self, u: int) -> int:
        return self.nodes[u][0] if u >= 0 else self.bottom

    def branches(self, u: int, at: int) -> tuple[int, int]:
        return self.nodes[u][1:] if u >= 0 and self.nodes[u][0] == at else (u, u)

    def node(self, at: int, low: int, high: int) -> int:
        if low == high:
            return low
        if self.number.setdefault((at, low, high), len(self.nodes)) == len(self.nodes):
            self.nodes.append((at, low, high))
        return self.number[at, low, high]

    def union(self, first: int, second: int) -> int | None:
        """What both ask for, or None if they disagree somewhere."""
        known, path = self.known, [(first, second)]
        while path:  # each pair on it is a pair of branches of the one before
            u, v = pair = path.pop()
            if pair in known:
                continue
            if u == v or DONT_CARE in pair:
                known[pair] = v if u == DONT_CARE else u
            elif (at := min(self.top(u), self.top(v))) == self.bottom:
                known[pair] = None
            else:
                lows, highs = zip(self.branches(u, at), self.branches(v, at), strict=True)
                if lows not in known:
                    path += pair, lows
                elif (low := known[lows]) is None:
                    known[pair] = None
                elif highs not in known:
                    path += pair, highs
                else:
                    known[pair] = (
                        None if (high := known[highs]) is None else self.node(at, low, high)
                    )
        return known[first, second]


def _fill_dont_cares(forest: Forest, budget: Budget, rng: random.Random | None = None) -> Forest:
    """A forest without don't-cares, by merging from the top down whatever does not disagree.

    A function whose two branches agree skips its test, as in restrict (Coudert and Madre, 1990).
    Those left at a level are merged greedily, across outputs too (Shiple and others, 1994).
    """
    unions, bottom = _Unions(forest), len(forest.order)
    top, branches, union = unions.top, unions.branches, unions.union
    waiting: list[dict[int, None]] = [{} for _ in range(bottom + 1)]
    for root in forest.roots:
        waiting[top(root)][root] = None
    steps: list[tuple[int, list[int], int, int]] = []  # a level, its functions, their branches
    for at in range(bottom):
        groups: list[tuple[int, list[int]]] = []
        members = list(waiting[at])
        if rng:
            rng.shuffle(members)
        for u in members:
            if (skipping := union(*branches(u, at))) is not None:
                waiting[top(skipping)][skipping] = None
                steps.append((at, [u], skipping, skipping))
                continue
            for place, (v, group) in enumerate(groups):
                if (both := union(u, v)) is not None:
                    groups[place] = both, [*group, u]
                    break
            else:
                groups.append((u, [u]))
        for v, group in groups:
            low, high = branches(v, at)
            waiting[top(low)][low] = waiting[top(high)][high] = None
            steps.append((at, group, low, high))
    budget.spend(NODE_WORK * (2 * len(unions.known) + 10 * len(forest.nodes)))
    build, made = Builder(), {DONT_CARE: ~1}
    for at, group, low, high in reversed(steps):
        ref = build.node(forest.order[at], made.get(low, low), made.get(high, high))
        made.update(dict.fromkeys(group, ref))
    return Forest(list(build.made), [made.get(root, root) for root in forest.roots], forest.order)
