"""The nodes of one manager: the unique tables, the computed tables and garbage collection.

A node is an index into the lists `level`, `low`, `high` and `neg`. Its level is its variable's
place in the order, with 0 at the top, and its low and high children are its cofactors where that
variable is false and true. Terminals lie at level `BOTTOM`; nodes 0 and 1 are false and true.

Nodes u and u ^ 1 are twins: each other's negation, made and freed together. They share a slot,
which is known by the even one, and limits and sizes here count slots.
Twins are complement edges (Brace, Rudell and Bryant 1990) with both readings written out: negation
takes constant time, yet no code that only reads a diagram has signs to carry. The twin of a
terminal other than false and true stands for nothing, and no handle reaches it.

Invariants: a node's children differ and lie below it, a node is even if its low child is, and no
two nodes are alike. Every method keeps them at each step, so an exception at any point, Ctrl-C
included, at worst loses a free slot until the next collection.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain, compress
from typing import Any

BOTTOM = 1 << 29
# A pair of nodes is keyed by `u * PAIR + v`: half the memory of a tuple. Being odd, the factor lets
# both nodes reach the low bits, which pick a dict's bucket.
PAIR = 1_000_000_007
MAX_BATCH = 4096
MAX_GAP = 1_000_000


class NodeLimitError(MemoryError):
    """An operation needed more nodes than `node_limit`. The manager is still usable."""

    @classmethod
    def at(cls, limit: float) -> NodeLimitError:
        return cls(
            f"more than node_limit={limit} nodes are needed; "
            "raise the limit, drop some functions or find a better variable order"
        )


class ReorderingDueError(NodeLimitError):
    """An operation has passed `Store.interrupt_at`. The manager sifts and starts it again."""


class Store:
    """Nodes as plain integers, with no knowledge of who holds them."""

    __slots__ = (
        "caches",
        "countdown",
        "free",
        "high",
        "interrupt_at",
        "issued",
        "level",
        "levels",
        "limit",
        "low",
        "names",
        "neg",
        "spare",
        "tables",
        "terminals",
        "values",
    )

    def __init__(self) -> None:
        self.level = [BOTTOM, BOTTOM]
        self.low = [0, 1]
        self.high = [0, 1]
        self.neg = [1, 0]  # `u ^ 1`, which is slower and would make a new integer each time
        self.tables: list[dict[int, int]] = []  # per level: pair of children -> even node
        self.names: list[Any] = []  # per level: its variable, or None while the level is vacant
        self.levels: dict[str, int] = {}
        self.terminals = {0: 0, 1: 1}  # value -> node
        self.values = {0: 0, 1: 1}  # node -> value
        self.caches: list[dict[int, int]] = [{}, {}, {}]  # see `operators`
        self.free: list[int] = []  # slots that may be filled without asking
        self.spare: list[int] = []  # other empty slots
        self.issued = 0  # slots of decision nodes, plus free slots
        self.limit: float = float("inf")
        self.interrupt_at: float = float("inf")  # a softer limit, for automatic reordering
        self.countdown = 0  # operations until the manager next looks at the sizes above

    def __len__(self) -> int:
        """The slots that hold decision nodes, dead or alive."""
        return self.issued - len(self.free)

    def emptied(self, names: Sequence[str | None]) -> Store:
        """A store with the same terminals and room, no decision nodes, and these levels."""
        s = Store()
        s.level, s.low, s.high, s.neg = self.level[:], self.low[:], self.high[:], self.neg[:]
        s.tables, s.names = [{} for _ in names], list(names)
        s.levels = self.levels | {name: at for at, name in enumerate(names) if name is not None}
        s.terminals, s.values = self.terminals.copy(), self.values.copy()
        return s

    def add_variable(self, name: str, level: int) -> None:
        """Put a new variable at a vacant level, or below the last."""
        names = self.names
        if not isinstance(name, str):
            raise TypeError(f"a variable's name must be a string, not {name!r}")
        if not 0 <= level <= len(names) + MAX_GAP:
            raise ValueError(f"level {level} is out of range for {len(names)} variables")
        while len(self.tables) <= level:
            self.tables.append({})
        while len(names) <= level:
            names.append(None)
        if names[level] is not None:
            raise ValueError(f"level {level} holds {names[level]!r}; use reorder() to move it")
        names[level], self.levels[name] = name, level

    def append_variables(self, names: Sequence[str], top_down: list[str]) -> None:
        """Declare new, distinct `names`, and put them below the others in the order `top_down`."""
        start = len(self.names)
        levels = self.levels | dict.fromkeys(names, 0)
        levels.update(zip(top_down, range(start, start + len(names)), strict=True))
        self.tables += [{} for _ in range(start + len(names) - len(self.tables))]
        self.names[start:], self.levels = top_down, levels  # in one step, because of Ctrl-C

    def level_of(self, name: str) -> int:
        try:
            return self.levels[name]
        except KeyError:
            raise ValueError(f"unknown variable {name!r}; declare() it first") from None

    def node(self, level: int, low: int, high: int) -> int:
        """The one node for "if the variable at `level` then `high` else `low`".

        Assumes that both children lie below `level`.
        """
        if low == high:
            return low
        neg, table = self.neg, self.tables[level]
        if odd := neg[low] < low:
            low, high = neg[low], neg[high]
        key = low * PAIR + high
        u = table.get(key)
        if u is None:
            u = (self.free or self.refill()).pop()
            twin = neg[u]
            self.level[u] = self.level[twin] = level
            self.low[u], self.high[u] = low, high
            self.low[twin], self.high[twin] = neg[low], neg[high]
            table[key] = u  # published only once it is complete
        return neg[u] if odd else u

    def find(self, level: int, low: int, high: int) -> int | None:
        """The decision node with these fields, if there is one."""
        odd = low & 1
        u = self.tables[level].get((low ^ odd) * PAIR + (high ^ odd))
        return None if u is None else u + odd

    def terminal(self, value: int) -> int:
        u = self.terminals.get(value)
        if u is None:
            (u,) = self.extend(1)
            self.low[u : u + 2] = self.high[u : u + 2] = u, u + 1
            self.values[u], self.terminals[value] = value, u
        return u

    def extend(self, size: int) -> list[int]:
        """Add `size` empty slots. `level` grows last, so that its length is true of every list."""
        start = len(self.level)
        slots, twins = (list(range(start + odd, start + 2 * size, 2)) for odd in (0, 1))
        negations = [0] * (2 * size)
        self.low[start:] = self.high[start:] = negations
        negations[::2], negations[1::2] = twins, slots
        self.neg[start:] = negations
        self.level += [BOTTOM] * (2 * size)
        return slots

    def holds(self, u: int) -> bool:
        """Whether the number `u` is that of a node that has not been freed."""
        if u in self.values:
            return True
        if not 0 < u < len(self.level) or self.level[u] == BOTTOM:
            return False
        return self.find(self.level[u], self.low[u], self.high[u]) == u

    def refill(self) -> list[int]:
        """Issue a batch of free slots. Checking the limit here keeps it out of `node`."""
        size = int(min(self.issued + 32, MAX_BATCH, self.limit - self.issued))
        if size <= 0:
            raise NodeLimitError.at(self.limit)
        if self.issued >= self.interrupt_at:
            raise ReorderingDueError
        batch = self.spare[-size:] or self.extend(size)[::-1]
        del self.spare[-size:]
        self.free, self.issued, self.countdown = batch, self.issued + len(batch), 0
        return batch

    def set_limit(self, limit: float) -> None:
        self.limit = limit
        self.spare, self.free, self.issued = self.spare + self.free, [], len(self)

    def clear_caches(self) -> None:
        self.caches = [{} for _ in self.caches]

    def collect(self, roots: Iterable[int]) -> None:
        """Free every decision node that `roots` do not reach."""
        self.clear_caches()
        low, high, tables = self.low, self.high, self.tables
        dead = [True] * len(self.level)
        for u in (*roots, *self.values):
            dead[u & -2] = False
        for level, table in enumerate(tables):  # top down, so parents go before their children
            if table:
                tables[level] = table = {key: u for key, u in table.items() if not dead[u]}
                for u in table.values():
                    dead[low[u]] = dead[high[u] & -2] = False
        spare = list(compress(self.neg[1 : len(dead) : 2], dead[::2]))[::-1]
        self.free, self.spare, self.issued = [], spare, sum(map(len, tables))

    def parentless(self) -> list[int]:
        """The even decision nodes, dead or alive, that no node points to."""
        nodes = [u for table in self.tables for u in table.values()]
        children = {self.low[u] for u in nodes} | {self.high[u] & -2 for u in nodes}
        return [u for u in nodes if u not in children]

    def reachable(self, roots: Iterable[int]) -> list[int]:
        """The nodes under `roots`, terminals included, in an order that their shape alone fixes."""
        low, high = self.low, self.high
        nodes = list(dict.fromkeys(roots))
        seen = set(nodes)
        for u in nodes:
            if (v := low[u]) not in seen:
                seen.add(v)
                nodes.append(v)
            if (v := high[u]) not in seen:
                seen.add(v)
                nodes.append(v)
        return nodes

    def top_down(self, roots: Iterable[int]) -> list[int]:
        """The decision nodes under `roots`, sorted by level."""
        level = self.level
        nodes = sorted(self.reachable(roots), key=level.__getitem__)
        while nodes and level[nodes[-1]] == BOTTOM:
            nodes.pop()
        return nodes

    def support(self, u: int) -> set[int]:
        """The levels that `u` depends on. Depth first, to stop early if that is all of them."""
        level, low, high = self.level, self.low, self.high
        levels, seen, stack = {BOTTOM}, set(), [u]
        while stack and len(levels) <= len(self.levels):
            u = stack.pop()
            while u not in seen:
                seen.add(u)
                levels.add(level[u])
                stack.append(high[u])
                u = low[u]
        levels.remove(BOTTOM)
        return levels

    def check(self, roots: Iterable[int]) -> None:
        """Raise AssertionError, naming the fault, unless the invariants hold."""

        def require(holds: bool, fault: str, u: object) -> None:
            if not holds:
                raise AssertionError(f"{fault}: {u}")

        named = {name: level for level, name in enumerate(self.names) if name is not None}
        require(named == self.levels, "names and levels disagree", self.levels)
        level, low, high = self.level, self.low, self.high
        known = self.values.keys() - {1}
        for i in reversed(range(len(self.tables))):
            for key, u in self.tables[i].items():
                v, w = low[u], high[u]
                if not (v != w and v in known and w & -2 in known and level[v] > i < level[w]):
                    require(False, "node with equal, freed or misordered children", u)
                if level[u] != i or key != v * PAIR + w:
                    require(False, "node filed in the wrong place", u)
                if u & 1 or (level[u + 1], low[u + 1], high[u + 1]) != (i, v ^ 1, w ^ 1):
                    require(False, "node whose twin is not its negation", u)
                known.add(u)
        empty = {*self.free, *self.spare}
        require(len(empty) == len(self.free) + len(self.spare), "slots are free twice", len(empty))
        require(not (clash := known & empty), "nodes in free slots", clash)
        held = {u & -2 for u in chain(roots, *(cache.values() for cache in self.caches))}
        require(held <= known, "handles or cached results refer to freed nodes", held - known)
