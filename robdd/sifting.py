"""Rudell's sifting (1993), with the trial moves counted and not made.

A level's width depends only on the set of variables above it. So one sweep that reads the nodes
gives the size for every place of a variable, at a third of the cost of swapping it there, and
there is nothing to undo. Only a move that gains is made.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from robdd.reordering import Reordering
from robdd.store import PAIR, Store

MAX_GROWTH = 1.2  # a variable turns back once the diagram is this much larger than its best
SETTLING_GROWTH = 1.02  # the same, when a pass comes back to it
SETTLING_REACH = 4  # levels
MAX_SIFTED = 1000  # a pass moves only this many of the widest variables
MAX_SWAPS = 1_000_000
SUPPORT_BITS = 1024  # supports are hashed into this many bits; a clash only costs time

Sizes = Iterator[tuple[int, int]]  # per place: the size, and a lower bound for the places beyond


def sift(s: Store, roots: list[int], converge: bool, max_swaps: int) -> Store:
    """The nodes of `s`, which holds no garbage, in a better order; or else `s` itself."""
    sifting = Sifting(s, roots, max_swaps)
    before = sifting.size
    sifting.run(converge)
    if sifting.size == before:
        return s
    names = s.names[:]
    for level, x in zip(sifting.levels, sifting.order, strict=True):
        names[level] = s.names[sifting.levels[x]]
    store = sifting.finish(names)
    return store if len(store) <= max(s.limit, len(s)) else s  # fewer nodes may be twins now


class Sifting(Reordering):
    """A search for a small order."""

    def __init__(self, s: Store, roots: list[int], max_swaps: int) -> None:
        super().__init__(s, roots)
        self.partners = self._find_partners()
        self.swaps_left = max_swaps
        self.identity: list[int] = []

    def run(self, converge: bool) -> None:
        """A pass sifts each variable, widest first, tries turning the order over, and then lets
        each variable settle among its new neighbours."""
        while True:
            before = self.size
            widest = sorted(self.order, key=lambda x: -len(self.tables[x]))[:MAX_SIFTED]
            for x in widest:
                self._sift(x, len(self.order), MAX_GROWTH)
            self._turn_over()
            if self.size == before:
                break
            for x in widest:
                self._sift(x, SETTLING_REACH, SETTLING_GROWTH)
            if not converge:
                break

    def _find_partners(self) -> list[int]:
        """For each variable, the bit set of those that share a root's support with it."""
        low, high = self.low, self.high
        support = [0] * len(low)
        for x in reversed(self.order):
            bit = 1 << x % SUPPORT_BITS
            for u in self.tables[x].values():
                support[u] = bit | support[low[u]] | support[high[u]]
        partners = [0] * min(len(self.order), SUPPORT_BITS)
        for bits in {support[u] for u in self.roots}:
            rest = bits
            while rest:
                x = rest.bit_length() - 1
                partners[x] |= bits
                rest ^= 1 << x
        return partners

    def _finished(self) -> bool:
        """Out of swaps, or down to one node for each variable."""
        return self.swaps_left <= 0 or self.size == len(self.order)

    def _sift(self, x: int, reach: int, growth: float) -> None:
        """Move x to the best place within `reach`."""
        if self._finished():
            return
        start = target = self.places[x]
        best = self.size
        for step, sizes in (1, self._sizes_below(x)), (-1, self._sizes_above(x)):
            least = self.size
            for distance, (size, bound) in enumerate(sizes, 1):
                self.swaps_left -= 1
                if size < least:
                    least = size
                    if size < best:
                        best, target = size, start + step * distance
                if bound >= best or size > growth * least or distance == reach:
                    break
                if self.swaps_left <= 0:
                    break
        self._move(start, target)

    def _sizes_below(self, x: int) -> Sizes:
        """Sink x in thought. Its nodes are pairs of cofactors, each waiting at its top variable.

        When x passes y, a pair that waits there becomes a node of y over two new pairs, and those
        nodes of y that only pairs had reached are gone. No level can lose more than half.
        """
        var, low, high, places, tables = self.var, self.low, self.high, self.places, self.tables
        refs = self.refs[:]
        waiting: dict[int, set[tuple[int, int]]] = defaultdict(set)  # by place
        for u in tables[x].values():
            a, b = low[u], high[u]
            refs[a] -= 1
            refs[b] -= 1
            waiting[min(places[var[a]], places[var[b]])].add((a, b))
        ahead = self.order[places[x] + 1 :]
        size, width = self.size, len(tables[x])
        below = sum(map(len, map(tables.__getitem__, ahead)))
        for place, y in enumerate(ahead, places[x] + 1):
            below -= len(tables[y])
            if pairs := waiting.pop(place, None):
                for u in tables[y].values():
                    if not refs[u]:
                        refs[low[u]] -= 1
                        refs[high[u]] -= 1
                        size -= 1
                for a, b in pairs:
                    if var[a] != y:
                        c, b, d = a, low[b], high[b]
                    elif var[b] != y:
                        a, c, d = low[a], high[a], b
                    else:
                        a, c, b, d = low[a], high[a], low[b], high[b]
                    if a == b:
                        refs[a] += 1
                    else:
                        i = places[var[a]]
                        j = places[var[b]]
                        waiting[i if i < j else j].add((a, b))
                    if c == d:
                        refs[c] += 1
                    else:
                        i = places[var[c]]
                        j = places[var[d]]
                        waiting[i if i < j else j].add((c, d))
                before, width = width, sum(map(len, waiting.values()))
                size += len(pairs) + width - before
            yield size, size - width - below + max(width, below // 2)

    def _sizes_above(self, x: int) -> Sizes:
        """Lift x in thought, numbering the two cofactors by x of each node that it passes.

        When x passes y, the cofactors that are new become nodes of y. Each node that depends on x
        counts as one of x's until all its parents have been passed too.
        """
        low, high, tables = self.low, self.high, self.tables
        refs, count = self.refs[:], len(low)
        self.identity += range(len(self.identity), count)
        if_false, if_true = self.identity[:], self.identity[:]
        for u in tables[x].values():
            if_false[u], if_true[u] = low[u], high[u]
        partners = self.partners[x % SUPPORT_BITS]
        ahead = self.order[: self.places[x]][::-1]
        hopes = [len(tables[y]) if partners >> y % SUPPORT_BITS & 1 else 0 for y in ahead]
        size, width, above = self.size, len(tables[x]), sum(hopes)
        for y, hope in zip(ahead, hopes, strict=True):
            if hope:
                above -= hope
                table = tables[y].copy()
                number, gone = table.setdefault, 0
                for u in tables[y].values():
                    v = low[u]
                    w = high[u]
                    a = if_false[v]
                    c = if_false[w]
                    if a != v:
                        refs[v] = left = refs[v] - 1
                        if not left:
                            gone += 1
                    elif c == w:
                        continue
                    if c != w:
                        refs[w] = left = refs[w] - 1
                        if not left:
                            gone += 1
                    b = if_true[v]
                    d = if_true[w]
                    if_false[u] = a if a == c else number(a * PAIR + c, ~u)
                    if_true[u] = b if b == d else number(b * PAIR + d, u + count)
                    width += 1
                width -= gone
                size += len(table) - hope - gone
            yield size, size - above - width + 1

    def _turn_over(self) -> None:
        """Lift the last variable to the top, the next last to second place and so on, and keep
        the best stage.

        Roots that extend one chain, such as an adder's carries, share nodes only if their common
        end is at the bottom, and no single variable gains by starting that change. The sign of
        such roots is a top level that is about as wide as the rest.
        """
        if self._finished():
            return
        if len(self.tables[self.order[0]]) <= max(2, self.size / len(self.order) / 2):
            return
        trial, last = self.fork(), len(self.order) - 1
        least, lifted = self.size, 0
        steps = ((top, place) for top in range(last) for place in range(last, top, -1))
        for top, place in steps:
            trial._move(place, place - 1)
            self.swaps_left -= 1
            if self.swaps_left < 0 or trial.size > min(2 * least, 2 * self.s.limit):
                break
            if place - 1 == top and trial.size < least:
                least, lifted = trial.size, top + 1
        for top in range(lifted):
            self._move(last, top)

    def _move(self, place: int, target: int) -> None:
        order = self.order
        partners = self.partners[order[place] % SUPPORT_BITS]
        step = 1 if target > place else -1
        for here in range(place, target, step):
            swap = self.swap if partners >> order[here + step] % SUPPORT_BITS & 1 else self.exchange
            swap(here if step > 0 else here - 1)
