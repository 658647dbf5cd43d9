"""Rudell's sifting (1993), which counts the size after a trial move without making the move.

A level's width depends only on the set of variables above it. So one sweep that reads the nodes
gives the size for every place of a variable, at a third of the cost of swapping it there, and
there is nothing to undo. Only a move that gains is made.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby, pairwise

from robdd.reordering import Reordering
from robdd.store import PAIR, Store

# A trial move stops once the diagram has grown to this many times its smallest size on the way.
MAX_GROWTH = 1.2  # for a variable
SETTLING_GROWTH = 1.02  # for a variable, when a pass comes back to it
SYMMETRIC_GROWTH = 1.1  # for a run of symmetric variables, whose trial moves cost more
BLOCK_GROWTH = 1.3  # for any run of neighbours, when passes gain no more
REVERSING_GROWTH = 2  # for reversing the order within a pass
RESTART_GROWTH = 4  # for reversing it to start again
SETTLING_REACH = 4  # levels
MAX_BLOCK = 4  # variables
MAX_SIFTED = 1000  # a pass moves only this many of the widest variables
MAX_SWAPS = 1_000_000
SUPPORT_BITS = 1024  # supports are hashed into this many bits; a clash only costs time

Groups = Mapping[str, object]  # variable -> its group
Sizes = Iterator[tuple[int, int]]  # per place: the size, and a lower bound for the places beyond


def sift(s: Store, roots: list[int], groups: Groups, converge: bool, max_swaps: int) -> Store:
    """The nodes of `s`, which holds no garbage, in a better order; or else `s` itself."""
    blocks = [list(run) for _, run in groupby(s.names, lambda name: groups.get(name, object()))]
    block_at = [at for at, block in enumerate(blocks) for _ in block]  # by level
    sifting = Sifting(s, roots, max_swaps, block_at)
    before = sifting.size
    if converge:
        sifting = sifting.converge()
    else:
        sifting.make_pass()
    if sifting.size == before:
        return s
    # Blocks with a used variable take one another's places, and the others stay where they are.
    moved = list(dict.fromkeys(block_at[sifting.levels[x]] for x in sifting.order))
    source = dict(zip(sorted(moved), moved, strict=True))
    names = [name for at in range(len(blocks)) for name in blocks[source.get(at, at)]]
    store = sifting.finish(names)
    return store if len(store) <= max(s.limit, len(s)) else s  # fewer nodes may be twins now


class Sifting(Reordering):
    """A search for a small order. Neighbouring levels with the same `block_at` stay together."""

    def __init__(
        self, s: Store, roots: list[int], max_swaps: int, block_at: Sequence[int] = ()
    ) -> None:
        super().__init__(s, roots)
        blocks = [block_at[level] for level in self.levels] if block_at else self.order
        # These variables must stay just below the one that is above them now.
        self.attached = {y for x, y in pairwise(self.order) if blocks[x] == blocks[y]}
        self.interactions = self._find_interactions()
        self.swaps_left = max_swaps
        self.identity: list[int] = []

    def converge(self) -> Sifting:
        """Sift until nothing gains, and start again from the reverse order while that gains."""
        best = self
        best._descend()
        while not (best._finished() or self.attached):  # reversing would break up groups
            trial = best.fork()
            for _ in trial._lifts(RESTART_GROWTH):
                pass
            trial._descend()
            if trial.size >= best.size:
                break
            best = trial
        return best

    def _descend(self) -> None:
        while self.make_pass() or self._sift_blocks():
            pass

    def make_pass(self) -> bool:
        """Make one pass, and return whether it gained.

        It sifts each variable, widest first, tries the reverse order, sifts each run of symmetric
        variables, and at last lets each variable make a short move among its new neighbours.
        """
        before = self.size
        widest = sorted(self.order, key=lambda x: -len(self.tables[x]))[:MAX_SIFTED]
        blocks = {x: block for block in self._runs(lambda x, y: False) for x in block}
        for block in dict.fromkeys(blocks[x] for x in widest):
            if len(block) == 1:
                self._sift(block[0], len(self.order), MAX_GROWTH)
            else:
                self._sift_block(list(block), MAX_GROWTH)
        self._try_reversal()
        for run in self._runs(self._are_symmetric):
            if len(run) > len(blocks[run[0]]):
                self._sift_block(list(run), SYMMETRIC_GROWTH)
        if self.size < before:
            for x in widest:
                if len(blocks[x]) == 1:
                    self._sift(x, SETTLING_REACH, SETTLING_GROWTH)
        return self.size < before

    def _sift_blocks(self) -> bool:
        """Sift every run of neighbours, of the least length at which that gains."""
        before = self.size
        for length in range(2, MAX_BLOCK + 1):
            for x in self.order[:MAX_SIFTED]:
                if len(block := self.order[self.places[x] : self.places[x] + length]) == length:
                    self._sift_block(block, BLOCK_GROWTH)
            if self.size < before:
                return True
        return False

    def _find_interactions(self) -> list[int]:
        """For each variable, the bit set of those that share a root's support with it."""
        low, high = self.low, self.high
        support = [0] * len(low)
        for x in reversed(self.order):
            bit = 1 << x % SUPPORT_BITS
            for u in self.tables[x].values():
                support[u] = bit | support[low[u]] | support[high[u]]
        interactions = [0] * min(len(self.order), SUPPORT_BITS)
        for bits in {support[u] for u in self.roots}:
            rest = bits
            while rest:
                x = rest.bit_length() - 1
                interactions[x] |= bits
                rest ^= 1 << x
        return interactions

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
                least = min(least, size)
                if size < best and self._is_boundary(start + step * distance + (step > 0)):
                    best, target = size, start + step * distance
                if bound >= best or size > growth * least or distance == reach:
                    break
                if self.swaps_left <= 0:
                    break
        self._move(start, target)

    def _sizes_below(self, x: int) -> Sizes:
        """The sizes as x moves down, counted without moving it.

        Each node of x is a pair of cofactors, which waits at the top variable of the two.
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
        """The sizes as x moves up, counted without moving it.

        Each node that x passes gets a number for each of its two cofactors by x.
        When x passes y, the cofactors that are new become nodes of y. Each node that depends on x
        counts as one of x's until all its parents have been passed too.
        """
        low, high, tables = self.low, self.high, self.tables
        refs, count = self.refs[:], len(low)
        self.identity += range(len(self.identity), count)
        if_false, if_true = self.identity[:], self.identity[:]
        for u in tables[x].values():
            if_false[u], if_true[u] = low[u], high[u]
        interactions = self.interactions[x % SUPPORT_BITS]
        ahead = self.order[: self.places[x]][::-1]
        old_widths = [len(tables[y]) if interactions >> y % SUPPORT_BITS & 1 else 0 for y in ahead]
        size, width, above = self.size, len(tables[x]), sum(old_widths)
        for y, old_width in zip(ahead, old_widths, strict=True):
            if old_width:
                above -= old_width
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
                size += len(table) - old_width - gone
            yield size, size - above - width + 1

    def _runs(self, belong_together: Callable[[int, int], bool]) -> list[tuple[int, ...]]:
        """The order, cut between any two neighbours that neither a group nor this test joins."""
        runs = [[x] for x in self.order[:1]]
        for x, y in pairwise(self.order):
            if y in self.attached or belong_together(x, y):
                runs[-1].append(y)
            else:
                runs.append([y])
        return list(map(tuple, runs))

    def _is_boundary(self, place: int) -> bool:
        """Whether other variables may come just above this place, without splitting a group."""
        return place == len(self.order) or self.order[place] not in self.attached

    def _are_symmetric(self, x: int, y: int) -> bool:
        """Whether only x leads to y, which lies just below it, and each node of x has two equal
        cofactors that differ in both (Panda and Somenzi 1995).

        Roots are exempt, because a program often holds the variables themselves.
        """
        var, low, high, roots = self.var, self.low, self.high, self.roots
        edges = 0
        for u in self.tables[x].values():
            a = b = low[u]
            c = d = high[u]
            if var[a] == y:
                a, b, edges = low[a], high[a], edges + 1
            if var[c] == y:
                c, d, edges = low[c], high[c], edges + 1
            if b != c and a != d and u not in roots:
                return False
        return 0 < edges == sum(self.refs[u] - (u in roots) for u in self.tables[y].values())

    def _sift_block(self, block: list[int], growth: float) -> None:
        """Move neighbours together to their best place, which is found by swaps on a copy."""
        start, length = self.places[block[0]], len(block)
        if self._finished() or self.order[start : start + length] != block:
            return
        if not (self._is_boundary(start) and self._is_boundary(start + length)):
            return
        best, target = self.size, start
        for step, end in (1, len(self.order) - length), (-1, 0):
            trial, least = self.fork(), self.size
            for top in range(start, end, step):
                trial._shift(top, length, step)
                self.swaps_left -= length
                least = min(least, trial.size)
                if trial.size < best and trial._is_boundary(top + step + length):
                    best, target = trial.size, top + step
                if trial.size > min(growth * least, 2 * self.s.limit) or self.swaps_left <= 0:
                    break
        step = 1 if target > start else -1
        for top in range(start, target, step):
            self._shift(top, length, step)

    def _shift(self, top: int, length: int, step: int) -> None:
        """Move a block by one place: the variable in its way crosses it."""
        if step > 0:
            self._move(top + length, top)
        else:
            self._move(top - 1, top + length - 1)

    def _try_reversal(self) -> None:
        """Keep the best stage of reversing the order.

        Roots that extend one chain, such as an adder's carries, share nodes only if their common
        end is at the bottom, and no single variable gains by starting that change. The sign of
        such roots is a top level that is about as wide as the rest.
        """
        if self._finished() or self.attached:
            return
        if len(self.tables[self.order[0]]) <= max(2, self.size / len(self.order) / 2):
            return
        trial = self.fork()
        _, lifted = min(
            (size, count) for count, size in enumerate([self.size, *trial._lifts(REVERSING_GROWTH)])
        )
        self.swaps_left = trial.swaps_left
        for top in range(lifted):
            self._move(len(self.order) - 1, top)

    def _lifts(self, growth: float) -> Iterator[int]:
        """Lift the last variable to the top, the next to second place and so on, giving the size
        after each."""
        last, least = len(self.order) - 1, self.size
        for top in range(last):
            for place in range(last, top, -1):
                self._move(place, place - 1)
                self.swaps_left -= 1
                if self.swaps_left < 0 or self.size > min(growth * least, 2 * self.s.limit):
                    return
            least = min(least, self.size)
            yield self.size

    def _move(self, place: int, target: int) -> None:
        order = self.order
        interactions = self.interactions[order[place] % SUPPORT_BITS]
        step = 1 if target > place else -1
        for here in range(place, target, step):
            swap = (
                self.swap
                if interactions >> order[here + step] % SUPPORT_BITS & 1
                else self.exchange
            )
            swap(here if step > 0 else here - 1)
