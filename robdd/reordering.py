"""Swaps of adjacent levels (Rudell 1993), and through them any imposed order.

Reordering works on a copy of the live nodes, and ends in a new store that the manager then adopts.
An interrupt or a node limit therefore leaves the old order intact, and an enumeration under way
goes on reading the old store. Each root keeps its number and its function.
"""

from collections.abc import Sequence
from copy import copy
from itertools import filterfalse
from typing import Self

from robdd.store import PAIR, NodeLimitError, Store


class Reordering:
    """The nodes under `roots`, numbered afresh and without twins, so `size` counts as `len` does.

    A variable (x, y) is known by its place at the start among those in use, and a terminal's is
    one past the last. So a swap touches only the nodes that it rewrites.
    """

    def __init__(self, s: Store, roots: list[int]) -> None:
        self.s = s
        nodes = s.top_down(roots)
        self.size = len(nodes)
        self.levels = list(dict.fromkeys(map(s.level.__getitem__, nodes)))  # by variable
        self.order = list(range(len(self.levels)))  # place -> variable
        self.places = [*self.order, len(self.order)]  # variable -> place
        variable = dict(zip(self.levels, self.order, strict=True))
        nodes[:0] = s.values
        new = dict(zip(nodes, range(len(nodes)), strict=True))
        self.var = var = [variable.get(s.level[u], len(variable)) for u in nodes]
        self.low = low = [new[s.low[u]] for u in nodes]
        self.high = high = [new[s.high[u]] for u in nodes]
        self.roots = {new[u]: u for u in (*roots, *s.values)}  # -> its number in the store
        self.tables: list[dict[int, int]] = [{} for _ in variable]
        self.spare: list[int] = []
        self.refs = refs = [0] * len(nodes)
        for u in self.roots:
            refs[u] = 1
        for u in range(len(s.values), len(nodes)):
            self.tables[var[u]][low[u] * PAIR + high[u]] = u
            refs[low[u]] += 1
            refs[high[u]] += 1

    def fork(self) -> Self:
        """A copy to try swaps on."""
        fork = copy(self)
        for name in ("order", "places", "var", "low", "high", "spare", "refs"):
            setattr(fork, name, getattr(self, name)[:])
        fork.tables = [table.copy() for table in self.tables]
        return fork

    def exchange(self, place: int) -> tuple[int, int]:
        """The whole of a swap, if no node of either variable points to the other."""
        x, y = self.order[place], self.order[place + 1]
        self.order[place], self.order[place + 1] = y, x
        self.places[y], self.places[x] = place, place + 1
        return x, y

    def swap(self, place: int) -> None:
        """Exchange x, at `place` in the order, with y below it. Leaves no dead node.

        A node x ? (y ? d : c) : (y ? b : a) becomes y ? (x ? d : b) : (x ? c : a).
        """
        x, y = self.exchange(place)
        var, low, high, refs, spare = self.var, self.low, self.high, self.refs, self.spare
        xs, ys = self.tables[x], self.tables[y]
        before = len(xs) + len(ys)
        if (lacking := 2 * len(xs) - len(spare)) > 0:
            spare += range(len(var), len(var) + lacking)
            for column in (var, low, high, refs):
                column += [0] * lacking
        for key, u in xs.copy().items():
            a = b = u0 = low[u]
            c = d = u1 = high[u]
            if var[u0] == y:
                a, b = low[u0], high[u0]
            elif var[u1] != y:
                continue
            if var[u1] == y:
                c, d = low[u1], high[u1]
            del xs[key]
            if (v0 := a if a == c else xs.get(key := a * PAIR + c)) is None:
                v0 = xs[key] = spare.pop()
                var[v0], low[v0], high[v0] = x, a, c
                refs[a] += 1
                refs[c] += 1
            if (v1 := b if b == d else xs.get(key := b * PAIR + d)) is None:
                v1 = xs[key] = spare.pop()
                var[v1], low[v1], high[v1] = x, b, d
                refs[b] += 1
                refs[d] += 1
            var[u], low[u], high[u] = y, v0, v1
            ys[v0 * PAIR + v1] = u
            refs[v0] += 1
            refs[v1] += 1
            refs[u0] -= 1
            refs[u1] -= 1
            # Only y's nodes can die: whatever lies below them is held by the new nodes.
            if not refs[u0]:
                del ys[a * PAIR + b]
                refs[a] -= 1
                refs[b] -= 1
                spare.append(u0)
            if not refs[u1]:
                del ys[c * PAIR + d]
                refs[c] -= 1
                refs[d] -= 1
                spare.append(u1)
        self.size += len(xs) + len(ys) - before

    def impose(self, names: Sequence[str]) -> Store:
        """Reach the order `names` by insertion sort: one swap for each pair that is inverted."""
        s, order = self.s, self.order
        wanted = {name: level for level, name in enumerate(names)}
        rank = [wanted[s.names[level]] for level in self.levels]
        limit = max(s.limit, len(s))
        for place in range(1, len(order)):
            while place and rank[order[place - 1]] > rank[order[place]]:
                place -= 1
                self.swap(place)
                if self.size > 2 * limit:  # too many even if every node's twin is among them
                    raise NodeLimitError.at(s.limit)
        store = self.finish(names)
        if len(store) > limit:
            raise NodeLimitError.at(s.limit)
        return store

    def finish(self, names: Sequence[str | None]) -> Store:
        """The new store, given the name for each of its levels.

        A node is odd if it is true where all variables are false, so in any order a root's number
        has the right parity.
        """
        old, roots, low, high = self.s, self.roots, self.low, self.high
        s = old.emptied(names)
        s.extend(max(0, self.size + len(s.values) - len(s.level) // 2))
        kept = {u & -2 for u in roots.values()}
        free = s.free = list(filterfalse(kept.__contains__, s.neg[len(s.level) - 1 :: -2]))
        new = roots.copy()
        for x in reversed(self.order):
            level, nodes = s.levels[old.names[self.levels[x]]], self.tables[x].values()
            for u in roots.keys() & nodes:  # first, or a twin might take another slot
                if s.find(level, new[low[u]], new[high[u]]) is None:
                    free.append(roots[u] & -2)
                    s.node(level, new[low[u]], new[high[u]])
            for u in nodes:
                new[u] = s.node(level, new[low[u]], new[high[u]])
        s.issued = sum(map(len, s.tables)) + len(free)
        s.set_limit(old.limit)
        return s
