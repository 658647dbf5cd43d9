"""Swaps of adjacent levels (Rudell 1993), and through them any imposed order.

Reordering works on a copy of the store, which the manager adopts only when it is finished. An
interrupt or a node limit therefore leaves the old order intact, and an enumeration under way goes
on reading the old store. Each root keeps its number and its function.
"""

from collections.abc import Sequence

from robdd.store import PAIR, NodeLimitError, Store


class Reordering:
    """A store whose levels can be swapped. Assumes that `roots` reach every node.

    Until `finish`, a variable (x, y) is known by the level that it had at the start, which is what
    `s.level` and `s.tables` go on using. So a swap touches only the nodes that it rewrites.
    """

    def __init__(self, s: Store, roots: list[int]) -> None:
        self.s = s
        self.order = [x for x, table in enumerate(s.tables) if table]  # unused variables stay out
        self.size = len(s)
        self.refs = refs = [0] * len(s.level)
        low, high = s.low, s.high
        for u in roots:
            refs[u] += 1
        for x in self.order:
            for u in s.tables[x].values():
                refs[low[u]] += 1
                refs[high[u]] += 1

    def swap(self, place: int) -> None:
        """Exchange x, at `place` in the order, with y below it. Leaves no dead node.

        A node x ? (y ? d : c) : (y ? b : a) becomes y ? (x ? d : b) : (x ? c : a). Sifting spends
        its time in this loop, so `Store.node` is written out here, with reference counts.
        """
        s, order, refs = self.s, self.order, self.refs
        x, y = order[place], order[place + 1]
        order[place], order[place + 1] = y, x
        var, low, high, spare = s.level, s.low, s.high, s.spare
        xs, ys = s.tables[x], s.tables[y]
        before = len(xs) + len(ys)
        if len(spare) < 2 * len(xs):
            spare += s.extend(2 * len(xs) - len(spare))
            refs += [0] * (len(var) - len(refs))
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
        rank = {s.levels[name]: i for i, name in enumerate(names)}
        limit = max(s.limit, self.size)
        for place in range(1, len(order)):
            while place and rank[order[place - 1]] > rank[order[place]]:
                place -= 1
                self.swap(place)
                if self.size > limit:
                    raise NodeLimitError.at(s.limit)
        return self.finish(list(rank))

    def finish(self, order: list[int]) -> Store:
        """Number the levels afresh, given every variable in its new order."""
        s = self.s
        s.tables = [s.tables[x] for x in order]
        s.names = [s.names[x] for x in order]
        for level, x in enumerate(order):
            if level != x:
                if s.names[level] is not None:
                    s.levels[s.names[level]] = level
                for u in s.tables[level].values():
                    s.level[u] = level
        s.issued = self.size
        return s
