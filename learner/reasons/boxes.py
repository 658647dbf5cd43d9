"""A graph as the list of its possible paths, for when no order of the columns keeps it small.

A large graph that is nearly a tree asks about the same columns again and again, in many orders.
It has few paths, though. The rows on each are a box, and every row is in exactly one.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from math import comb
from typing import NamedTuple

import numpy as np

import robdd
from learner.graph import Graph
from learner.reasons.diagrams import Box, Costs, distinct_rows

BATCH_PAIRS = 1 << 22  # background rows times boxes


class Boxes(NamedTuple):
    """The boxes of a graph. They answer as a `Diagram` without points does.

    >>> either = Graph(((1, ~0, ~1), (0, 0, ~1)), 1)
    >>> holds = [(0, np.array([False, True])), (1, np.array([False, True]))]
    >>> found = Boxes.of(either, holds, [2, 2], node_limit=100)
    >>> len(found.ends), found.asked([0, 1]), found.asked([1, 1])
    (3, [0, 1], [0])
    """

    flags: list[np.ndarray]  # for each place, (states, boxes)
    is_asked: np.ndarray  # (places, boxes)
    ends: np.ndarray  # int64, for each box

    @classmethod
    def of(
        cls,
        graph: Graph,
        holds: Sequence[tuple[int, np.ndarray]],
        state_counts: Sequence[int],
        node_limit: int,
    ) -> "Boxes":
        """`holds` has each test's place, and its outcome for each state. A box counts as a node at
        each place."""
        starts = np.cumsum([0, *state_counts])
        arriving, count = {graph.root: [np.ones((1, starts[-1]), bool)]}, 1
        for node, (test, low, high) in graph.top_down():
            if not (parts := arriving.pop(node, [])):
                continue
            (place, passing), boxes = holds[test], np.concatenate(parts)
            own, count = slice(*starts[place : place + 2]), count - len(boxes)
            for child, states in (low, ~passing), (high, passing):
                part = boxes[boxes[:, own] @ states]
                part[:, own] &= states
                arriving.setdefault(child, []).append(part)
                count += len(part)
            if count * len(state_counts) > node_limit:
                raise robdd.NodeLimitError
        ended = [(~ref, part) for ref, parts in arriving.items() for part in parts]
        flags = np.split(np.concatenate([part for _, part in ended]).T.copy(), starts[1:])[:-1]
        ends = np.concatenate([np.full(len(part), end) for end, part in ended])
        is_asked = np.array([~found.all(axis=0) for found in flags]).reshape(-1, len(ends))
        return cls(flags, is_asked, ends)

    @property
    def has_points(self) -> bool:
        return False

    def relabelled(self, scores: np.ndarray) -> "Boxes":
        return self._replace(ends=scores[self.ends].astype(np.int64))

    def moved(self, place: int, states: np.ndarray) -> "Boxes":
        flags = [found[states] if at == place else found for at, found in enumerate(self.flags)]
        return self._replace(flags=flags)

    def misses(self, place: int, states: np.ndarray) -> np.ndarray:
        """Whether each box has none of these states."""
        return ~self.flags[place][states].any(axis=0)

    def meeting(self, box: Mapping[int, np.ndarray]) -> np.ndarray:
        """The numbers of the boxes that share a row with `box`."""
        is_missed = np.zeros(len(self.ends), bool)
        for place, states in box.items():
            is_missed |= self.misses(place, states)
        return np.flatnonzero(~is_missed)

    def asked(self, states: Sequence[int]) -> list[int]:
        (own,) = self.meeting(dict(enumerate(np.array(states)[:, None])))
        return np.flatnonzero(self.is_asked[:, own]).tolist()

    def scores(self, box: Box) -> np.ndarray:
        return np.unique(self.ends[self.meeting(box)])

    def prices(self, costs: Costs, toll: float) -> np.ndarray:
        """The cost of the cheapest row in each box, with `toll` for each place that it asks."""
        total = toll * self.is_asked.sum(axis=0, dtype=float)
        for flags, cost in zip(self.flags, costs, strict=True):
            least = np.full(len(total), np.inf)
            for state in np.argsort(-cost):
                np.putmask(least, flags[state], cost[state])
            total += least
        return total

    def within(self, number: int, costs: Costs) -> list[np.ndarray]:
        """The costs, made infinite outside one box."""
        pairs = zip(self.flags, costs, strict=True)
        return [np.where(flags[:, number], cost, np.inf) for flags, cost in pairs]

    def cheapest(self, flags: np.ndarray, costs: Costs, toll: float = 0) -> list[int] | None:
        total = np.where(flags[self.ends], self.prices(costs, toll), np.inf)
        if total.min() == np.inf:
            return None
        return [int(cost.argmin()) for cost in self.within(int(total.argmin()), costs)]

    def loosen(self, box: Box, choose: Callable[[int, np.ndarray], np.ndarray]) -> Box:
        """As `diagrams.loosen`, for a box that must keep out of those whose end is 0."""
        bad = self.ends == 0
        missed = {place: self.misses(place, states) for place, states in box.items()}
        count, grown = sum(missed.values(), np.zeros(len(bad), int)), {}
        for place in sorted(box):
            count -= missed[place]
            safe = np.asarray(~self.flags[place][:, bad & (count == 0)].any(axis=1))
            if not safe.all():
                grown[place] = choose(place, safe)
                count += self.misses(place, grown[place])
        return grown


def concatenate(lists: Sequence[Boxes]) -> Boxes:
    """The boxes of several graphs in one list, where they overlap."""
    flags = [np.hstack(found) for found in zip(*(boxes.flags for boxes in lists), strict=True)]
    return Boxes(flags, *(np.hstack([boxes[field] for boxes in lists]) for field in (1, 2)))


def overlaps(
    first: Boxes,
    second: Boxes,
    costs: Costs,
    toll: float,
    ceiling: Callable[[int], int],
) -> Iterator[tuple[int, int]]:
    """Pairs of boxes that share a row of finite cost, the cheapest of `first` first.

    The end of the second is below `ceiling(the end of the first)`, which may fall on the way.
    Each state has the boxes of `second` as the bits of an int, from the lowest end up.
    """
    order = second.meeting({place: cost < np.inf for place, cost in enumerate(costs)})
    order = order[np.argsort(second.ends[order], kind="stable")]
    stops = second.ends[order].searchsorted(np.arange(second.ends.max() + 2)).tolist()
    partners, kinds = [], []
    for own, theirs, cost in zip(first.flags, second.flags, costs, strict=True):
        firsts, kind = distinct_rows(np.packbits(own & (cost < np.inf)[:, None], axis=0).T)
        bits = np.packbits(theirs.take(order, axis=1), axis=1, bitorder="little")
        sets = (np.bitwise_or.reduce(bits[own[:, at] & (cost < np.inf)]) for at in firsts)
        partners.append([int.from_bytes(found.tobytes(), "little") for found in sets])
        kinds.append(kind)
    prices, table = first.prices(costs, toll), np.array(kinds).reshape(-1, len(first.ends)).T
    for one in np.argsort(prices, kind="stable")[: np.isfinite(prices).sum()].tolist():
        end = first.ends.item(one)
        found = (1 << stops[min(ceiling(end), len(stops) - 1)]) - 1
        for sets_of_place, at in zip(partners, table[one].tolist(), strict=True):
            if not (found := found & sets_of_place[at]):
                break
        while found:
            two = order.item((found & -found).bit_length() - 1)
            if second.ends[two] >= ceiling(end):
                break
            yield one, two
            found &= found - 1


def box_shares(
    boxes: Boxes, values: np.ndarray, rows: np.ndarray, others: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The weighted mean over `others` of the Shapley values (rows, places, outputs).

    A mix of x and z is in a box if it takes from x the a places at which z is outside, and from z
    the b at which x is. Those share 1 / C(a + b, a) of its value: the a as a gain, the b as a loss.
    """
    count, values = len(rows), values[boxes.ends]
    stakes = np.array([[1 / comb(a + b, a) for a in range(count + 1)] for b in range(count + 1)])
    outside = [(~flags).view(np.uint8) << at % 8 for at, flags in enumerate(boxes.flags)]

    def packed(states: np.ndarray) -> np.ndarray:
        """(bytes, rows, boxes): a bit for each place at which the row is outside the box."""
        found = np.zeros((-(-count // 8), states.shape[1], len(values)), np.uint8)
        for at in range(count):
            found[at // 8] |= outside[at][states[at]]
        return found

    shares = np.zeros((rows.shape[1], count, values.shape[1]))
    size = max(1, BATCH_PAIRS // len(values))
    for start in range(0, len(weights), size):
        of_zs = packed(others[:, start : start + size])
        for row in range(rows.shape[1]):
            of_x = packed(rows[:, row : row + 1])
            pairs = np.flatnonzero(np.bitwise_or.reduce(of_zs & of_x) == 0)
            z, box = np.divmod(pairs, len(values))
            gaining, losing = (
                np.unpackbits(found, axis=0, count=count, bitorder="little")
                for found in (of_zs[:, z, box], of_x[:, 0, box])
            )
            a, b = gaining.sum(axis=0), losing.sum(axis=0)
            stake = (stakes[b, a] * weights[start + z])[:, None] * values[box]
            shares[row] += (gaining / np.maximum(a, 1) - losing / np.maximum(b, 1)) @ stake
    return shares
