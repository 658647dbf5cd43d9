"""Rudell's sifting (1993), pruned by lower bounds on the size that a move can reach."""

from __future__ import annotations

from robdd.reordering import Reordering
from robdd.store import Store

MAX_GROWTH = 1.2  # a variable turns back once the diagram is this much larger than its best
SETTLING_GROWTH = 1.02  # the same, when a pass comes back to it
SETTLING_REACH = 4  # levels
MAX_SIFTED = 1000  # a pass moves only this many of the widest variables
MAX_SWAPS = 1_000_000
SLOTS_PER_SWAPPED_NODE = 20  # copying this many slots costs about as much as swapping a node
SUPPORT_BITS = 1024  # supports are hashed into this many bits; a clash only costs time


def sift(store: Store, roots: list[int], converge: bool, max_swaps: int) -> Store:
    """A copy of `store`, which holds no garbage, in a better order."""
    if len(store.level) < 2 * len(store) + 100:
        return Sifting(store.copy(), roots).run(converge, max_swaps)
    # Sifting copies the lists often, so it pays to close their gaps first.
    dense, new = store.renumbered({})
    dense = Sifting(dense, [new[u] for u in roots]).run(converge, max_swaps)
    return dense.renumbered({new[u]: u for u in (*roots, *store.values)})[0]


class Sifting(Reordering):
    """A search for a small order."""

    def __init__(self, s: Store, roots: list[int]) -> None:
        super().__init__(s, roots)
        self.partners = self._find_partners(roots)
        self.swaps_left = 0

    def run(self, converge: bool, max_swaps: int) -> Store:
        """A pass sifts each variable, widest first, tries turning the order over, and then lets
        each variable settle among its new neighbours."""
        tables = self.s.tables
        self.swaps_left = max_swaps
        while True:
            before = self.size
            widest = sorted(self.order, key=lambda x: -len(tables[x]))[:MAX_SIFTED]
            for x in widest:
                self._sift(x, len(self.order), MAX_GROWTH)
            self._turn_over()
            if self.size == before:
                break
            for x in widest:
                self._sift(x, SETTLING_REACH, SETTLING_GROWTH)
            if not converge:
                break
        used = iter(self.order)
        return self.finish([next(used) if table else x for x, table in enumerate(tables)])

    def _find_partners(self, roots: list[int]) -> list[int]:
        """For each variable, the bit set of those that share a root's support with it."""
        s = self.s
        low, high = s.low, s.high
        support = [0] * len(s.level)
        for x in reversed(self.order):
            bit = 1 << x % SUPPORT_BITS
            for u in s.tables[x].values():
                support[u] = bit | support[low[u]] | support[high[u]]
        partners = [0] * min(len(s.tables), SUPPORT_BITS)
        for bits in {support[u] for u in roots}:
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
        """Try x toward the nearer end, then toward the other, and move it to the best place."""
        if self._finished():
            return
        start = self.order.index(x)
        up = -1, self.order[max(0, start - reach) : start][::-1]
        down = 1, self.order[start + 1 : start + 1 + reach]
        best = (self.size, start)
        for step, ahead in (up, down) if 2 * start < len(self.order) else (down, up):
            best = self._explore(start, step, ahead, growth, best)
        self._move(start, best[1])

    def _explore(
        self, start: int, step: int, ahead: list[int], growth: float, best: tuple[int, int]
    ) -> tuple[int, int]:
        """Move x from `start` past those `ahead` while that could improve the best (size, place).

        Only x and the partners that it has yet to pass can shrink: each keeps one node, or half of
        its nodes if x passes it downward.
        """
        tables, x = self.s.tables, self.order[start]
        partners = self.partners[x % SUPPORT_BITS]
        widths = [len(tables[y]) if partners >> y % SUPPORT_BITS & 1 else 1 for y in ahead]
        savings = [width // 2 if step > 0 else width - 1 for width in widths]
        hope, least, place = sum(savings), self.size, start
        # Dropping a copy is far cheaper than swapping back, unless there is little to swap.
        trial = self._fork() if hope * SLOTS_PER_SWAPPED_NODE > len(self.refs) else self
        xs = trial.s.tables[x]
        for saving in savings:
            if trial.size - hope - len(xs) + 1 >= best[0] or self.swaps_left <= 0:
                break
            trial._move(place, place + step)
            place += step
            hope -= saving
            self.swaps_left -= 1
            if trial.size < least:
                least = trial.size
                if least < best[0]:
                    best = (least, place)
            elif trial.size > growth * least or trial.size > self.s.limit:
                break
        if trial is self:
            self._move(place, start)
        return best

    def _turn_over(self) -> None:
        """Lift the last variable to the top, the next last to second place and so on, and keep
        the best stage.

        Roots that extend one chain, such as an adder's carries, share nodes only if their common
        end is at the bottom, and no single variable gains by starting that change. The sign of
        such roots is a top level that is about as wide as the rest.
        """
        if self._finished():
            return
        if len(self.s.tables[self.order[0]]) <= max(2, self.size / len(self.order) / 2):
            return
        trial, last = self._fork(), len(self.order) - 1
        least, lifted = self.size, 0
        steps = ((top, place) for top in range(last) for place in range(last, top, -1))
        for top, place in steps:
            trial._move(place, place - 1)
            self.swaps_left -= 1
            if self.swaps_left < 0 or trial.size > min(2 * least, self.s.limit):
                break
            if place - 1 == top and trial.size < least:
                least, lifted = trial.size, top + 1
        for top in range(lifted):
            self._move(last, top)

    def _fork(self) -> Sifting:
        fork = Sifting.__new__(Sifting)
        fork.s, fork.order, fork.refs = self.s.copy(), self.order[:], self.refs[:]
        fork.size, fork.partners = self.size, self.partners
        return fork

    def _move(self, place: int, target: int) -> None:
        order = self.order
        partners = self.partners[order[place] % SUPPORT_BITS]
        step = 1 if target > place else -1
        for here in range(place, target, step):
            y = order[here + step]
            if partners >> y % SUPPORT_BITS & 1:
                self.swap(here if step > 0 else here - 1)
            else:  # no node of either points to the other
                order[here + step], order[here] = order[here], y
