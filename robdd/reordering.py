"""Level swaps and Rudell's sifting (1993), with the lower bounds of Drechsler and Günther (1999).

Reordering works on a copy of the store, which the manager adopts only when it is finished. An
interrupt or a node limit therefore leaves the old order intact, and an enumeration under way goes
on reading the old store. Each root keeps its number and its function.
"""

from collections.abc import Sequence

from robdd.store import PAIR, NodeLimitError, Store

MAX_GROWTH = 1.2  # a variable turns back once the diagram is this much larger than its best
MAX_SIFTED = 1000  # a pass moves only this many of the widest variables
MAX_SWAPS = 1_000_000
SLOTS_PER_SWAPPED_NODE = 20  # copying this many slots costs about as much as swapping a node
SUPPORT_BITS = 1024  # supports are hashed into this many bits; a clash only costs time


def sift(store: Store, roots: list[int], converge: bool, max_swaps: int) -> Store:
    """A copy of `store`, which holds no garbage, in a better order."""
    if len(store.level) < 2 * len(store) + 100:
        return Reordering(store.copy(), roots).sift(converge, max_swaps)
    # Sifting copies the lists often, so it pays to close their gaps first.
    dense, new = store.renumbered({})
    dense = Reordering(dense, [new[u] for u in roots]).sift(converge, max_swaps)
    return dense.renumbered({new[u]: u for u in (*roots, *store.values)})[0]


def impose(store: Store, roots: list[int], names: Sequence[str]) -> Store:
    """A copy of `store`, which holds no garbage, in the order `names`."""
    return Reordering(store.copy(), roots).impose(names)


class Reordering:
    """A store whose levels can be swapped. Assumes that `roots` reach every node.

    Until `_finish`, a variable (x, y) is known by the level that it had at the start, which is what
    `s.level` and `s.tables` go on using. So a swap touches only the nodes that it rewrites.
    """

    def __init__(self, s: Store, roots: list[int]) -> None:
        self.s = s
        self.order = [x for x, table in enumerate(s.tables) if table]  # unused variables stay out
        self.size = len(s)
        self.swaps_left = MAX_SWAPS
        self.roots = roots
        self.refs = refs = [0] * len(s.level)
        low, high = s.low, s.high
        for u in self.roots:
            refs[u] += 1
        for x in self.order:
            for u in s.tables[x].values():
                refs[low[u]] += 1
                refs[high[u]] += 1

    def swap(self, place: int) -> None:
        """Exchange x, at `place` in the order, with y below it. Leaves no dead node.

        A node x ? (y ? d : c) : (y ? b : a) becomes y ? (x ? d : b) : (x ? c : a).
        """
        s, order, refs = self.s, self.order, self.refs
        x, y = order[place], order[place + 1]
        order[place], order[place + 1] = y, x
        var, low, high, spare = s.level, s.low, s.high, s.spare
        xs, ys = s.tables[x], s.tables[y]
        before = len(xs) + len(ys)
        for key, u in list(xs.items()):
            a = b = u0 = low[u]
            c = d = u1 = high[u]
            if var[u0] == y:
                a, b = low[u0], high[u0]
            elif var[u1] != y:
                continue
            if var[u1] == y:
                c, d = low[u1], high[u1]
            del xs[key]
            low[u] = v0 = self._hold(x, xs, a, c)
            high[u] = v1 = self._hold(x, xs, b, d)
            var[u] = y
            ys[v0 * PAIR + v1] = u
            # Only y's nodes can die here: whatever lies below is held by the new nodes.
            refs[u0] -= 1
            if not refs[u0]:
                del ys[a * PAIR + b]
                refs[a] -= 1
                refs[b] -= 1
                spare.append(u0)
            refs[u1] -= 1
            if not refs[u1]:
                del ys[c * PAIR + d]
                refs[c] -= 1
                refs[d] -= 1
                spare.append(u1)
        self.size += len(xs) + len(ys) - before

    def _hold(self, x: int, table: dict[int, int], low: int, high: int) -> int:
        """`Store.node` with reference counts: the result gains one."""
        refs = self.refs
        if low == high:
            refs[low] += 1
            return low
        key = low * PAIR + high
        if key in table:
            u = table[key]
            refs[u] += 1
            return u
        s = self.s
        if not s.spare:
            s.spare += s.extend(64)
            refs += [0] * 64
        u = table[key] = s.spare.pop()
        s.level[u], s.low[u], s.high[u], refs[u] = x, low, high, 1
        refs[low] += 1
        refs[high] += 1
        return u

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
        return self._finish(list(rank))

    def sift(self, converge: bool, max_swaps: int) -> Store:
        """Move each variable, widest first, to where the diagram is smallest."""
        tables = self.s.tables
        self.swaps_left = max_swaps
        partners = self._partners()
        while True:
            before = self.size
            for x in sorted(self.order, key=lambda x: -len(tables[x]))[:MAX_SIFTED]:
                if self.swaps_left > 0 and self.size > len(self.order):
                    self._sift_variable(x, partners[x % SUPPORT_BITS])
            if not converge or self.size == before:
                break
        used = iter(self.order)
        return self._finish([next(used) if table else x for x, table in enumerate(tables)])

    def _partners(self) -> list[int]:
        """For each variable, the bit set of those that share a root's support with it."""
        s = self.s
        low, high = s.low, s.high
        support = [0] * len(s.level)
        for x in reversed(self.order):
            bit = 1 << x % SUPPORT_BITS
            for u in s.tables[x].values():
                support[u] = bit | support[low[u]] | support[high[u]]
        partners = [0] * min(len(s.tables), SUPPORT_BITS)
        for bits in {support[u] for u in self.roots}:
            rest = bits
            while rest:
                x = rest.bit_length() - 1
                partners[x] |= bits
                rest ^= 1 << x
        return partners

    def _sift_variable(self, x: int, partners: int) -> None:
        """Try x toward the nearer end, then toward the other, and move it to the best place."""
        start = self.order.index(x)
        best = (self.size, start)
        for step in (-1, 1) if 2 * start < len(self.order) else (1, -1):
            best = self._explore(start, step, partners, best)
        self._move(start, best[1], partners)

    def _explore(
        self, start: int, step: int, partners: int, best: tuple[int, int]
    ) -> tuple[int, int]:
        """Improve on the best (size, place) by moving x from `start` while that could pay.

        Only x and the partners that it has yet to pass can shrink: each keeps one node, or half of
        its nodes if x passes it downward.
        """
        order, tables = self.order, self.s.tables
        x = order[start]
        ahead = order[start + 1 :] if step > 0 else order[:start][::-1]
        widths = [len(tables[y]) if partners >> y % SUPPORT_BITS & 1 else 1 for y in ahead]
        savings = [width // 2 if step > 0 else width - 1 for width in widths]
        hope, least, place = sum(savings), self.size, start
        # Dropping a copy is far cheaper than swapping back, unless there is little to swap.
        trial = self._fork() if hope * SLOTS_PER_SWAPPED_NODE > len(self.refs) else self
        xs = trial.s.tables[x]
        for saving in savings:
            if trial.size - hope - len(xs) + 1 >= best[0] or self.swaps_left <= 0:
                break
            trial._move(place, place + step, partners)
            place += step
            hope -= saving
            self.swaps_left -= 1
            if trial.size < least:
                least = trial.size
                if least < best[0]:
                    best = (least, place)
            elif trial.size > MAX_GROWTH * least or trial.size > self.s.limit:
                break
        if trial is self:
            self._move(place, start, partners)
        return best

    def _fork(self) -> "Reordering":
        fork = Reordering.__new__(Reordering)
        fork.s, fork.order, fork.refs = self.s.copy(), self.order[:], self.refs[:]
        fork.size = self.size
        return fork

    def _move(self, place: int, target: int, partners: int) -> None:
        order = self.order
        step = 1 if target > place else -1
        for here in range(place, target, step):
            y = order[here + step]
            if partners >> y % SUPPORT_BITS & 1:
                self.swap(here if step > 0 else here - 1)
            else:  # no node of either points to the other
                order[here + step], order[here] = order[here], y

    def _finish(self, order: list[int]) -> Store:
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
