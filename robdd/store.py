"""The nodes of one manager: the unique tables, the computed tables and garbage collection.

Glossary
    node      an index into the lists `level`, `low` and `high`; u, v and w are nodes
    level     a variable's place in the order, 0 at the top
    low/high  a node's cofactor when its variable is false/true; there are no complement edges
    terminal  a node at level `BOTTOM` that stands for a value; nodes 0 and 1 are false and true
    s         the `Store`

Invariants: a node's children differ and lie below it, and no two nodes are alike. Every method
keeps them at each step, so an exception at any point, Ctrl-C included, at worst loses a free slot
until the next collection.
"""

from __future__ import annotations

from collections.abc import Iterable
from itertools import chain, compress, count, filterfalse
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


class Store:
    """Nodes as plain integers, with no knowledge of who holds them."""

    __slots__ = (
        "caches",
        "free",
        "high",
        "issued",
        "level",
        "levels",
        "limit",
        "low",
        "names",
        "patience",
        "spare",
        "tables",
        "terminals",
        "values",
    )

    def __init__(self) -> None:
        self.level = [BOTTOM, BOTTOM]
        self.low = [0, 1]
        self.high = [0, 1]
        self.tables: list[dict[int, int]] = []  # per level: pair of children -> node
        self.names: list[Any] = []  # per level: its variable, or None while the level is vacant
        self.levels: dict[str, int] = {}
        self.terminals = {0: 0, 1: 1}  # value -> node
        self.values = {0: 0, 1: 1}  # node -> value
        self.caches: list[dict[int, int]] = [{}, {}, {}, {}, {}]  # see `operators`
        self.free: list[int] = []  # slots that may be filled without asking
        self.spare: list[int] = []  # other empty slots
        self.issued = 0  # decision nodes plus free slots
        self.limit: float = float("inf")
        self.patience = 0  # operations until the manager next looks at the sizes above

    def __len__(self) -> int:
        """The number of decision nodes, dead or alive."""
        return self.issued - len(self.free)

    def copy(self) -> Store:
        """The same nodes under the same numbers, with empty computed tables."""
        s = Store()
        s.level, s.low, s.high = self.level[:], self.low[:], self.high[:]
        s.tables = [table.copy() for table in self.tables]
        s.names, s.levels = self.names[:], self.levels.copy()
        s.terminals, s.values = self.terminals.copy(), self.values.copy()
        s.spare, s.issued, s.limit = self.spare + self.free, len(self), self.limit
        return s

    def renumbered(self, fixed: dict[int, int]) -> tuple[Store, dict[int, int]]:
        """A copy whose nodes have the `fixed` numbers or else the lowest, and the numbering."""
        nodes = [*self.values, *chain.from_iterable(table.values() for table in self.tables)]
        vacant = filterfalse(set(fixed.values()).__contains__, count())
        new = {u: fixed[u] if u in fixed else next(vacant) for u in nodes}
        s = Store()
        s.extend(max(new.values()) - 1)
        for u, value in self.values.items():
            s.low[new[u]] = s.high[new[u]] = s.terminals[value] = new[u]
            s.values[new[u]] = value
        for level, table in enumerate(self.tables):
            s.tables.append({})
            for u in table.values():
                v, low, high = new[u], new[self.low[u]], new[self.high[u]]
                s.level[v], s.low[v], s.high[v] = level, low, high
                s.tables[level][low * PAIR + high] = v
        s.spare = list(filterfalse(set(new.values()).__contains__, reversed(range(len(s.level)))))
        s.names, s.levels = self.names[:], self.levels.copy()
        s.issued, s.limit = len(self), self.limit
        return s, new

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
        table = self.tables[level]
        key = low * PAIR + high
        u = table.get(key)
        if u is None:
            u = (self.free or self.refill()).pop()
            self.level[u] = level
            self.low[u] = low
            self.high[u] = high
            table[key] = u  # published only once it is complete
        return u

    def terminal(self, value: int) -> int:
        u = self.terminals.get(value)
        if u is None:
            u = self.extend(1)[0]
            self.low[u] = self.high[u] = u
            self.values[u], self.terminals[value] = value, u
        return u

    def extend(self, size: int) -> range:
        """Add `size` empty slots. `level` grows last, so that its length is true of all three."""
        start = len(self.level)
        self.low[start:] = self.high[start:] = [0] * size
        self.level += [BOTTOM] * size
        return range(start, start + size)

    def refill(self) -> list[int]:
        """Issue a batch of free slots. Checking the limit here keeps it out of `node`."""
        size = int(min(self.issued + 32, MAX_BATCH, self.limit - self.issued))
        if size <= 0:
            raise NodeLimitError.at(self.limit)
        batch = self.spare[-size:] or list(reversed(self.extend(size)))
        del self.spare[-size:]
        self.free, self.issued, self.patience = batch, self.issued + len(batch), 0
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
            dead[u] = False
        for level, table in enumerate(tables):  # top down, so parents go before their children
            if table:
                tables[level] = table = {key: u for key, u in table.items() if not dead[u]}
                for u in table.values():
                    dead[low[u]] = dead[high[u]] = False
        spare = list(compress(range(len(dead)), dead))[::-1]
        self.free, self.spare, self.issued = [], spare, sum(map(len, tables))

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
        known = set(self.values)
        for i in reversed(range(len(self.tables))):
            for key, u in self.tables[i].items():
                v, w = low[u], high[u]
                if not (v != w and v in known and w in known and level[v] > i < level[w]):
                    require(False, "node with equal, freed or misordered children", u)
                if level[u] != i or key != v * PAIR + w:
                    require(False, "node filed in the wrong place", u)
                known.add(u)
        empty = {*self.free, *self.spare}
        require(len(empty) == len(self.free) + len(self.spare), "slots are free twice", len(empty))
        require(not (clash := known & empty), "nodes in free slots", clash)
        held = set(roots).union(*(cache.values() for cache in self.caches))
        require(held <= known, "handles or cached results refer to freed nodes", held - known)
