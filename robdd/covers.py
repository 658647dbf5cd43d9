"""Irredundant sums of prime products (Minato 1992, after Morreale 1970), kept as shared trees."""

from collections.abc import Iterable, Iterator
from typing import Any

from robdd.operators import conjoin, disjoin, implies
from robdd.store import PAIR, NodeLimitError, Store

MAX_LISTED = 10_000_000  # literals, which take about 400 MB as dicts

# (products, literals, variable, the tree of products with its negation, with it, without it)
Tree = tuple[Any, ...]
EMPTY, UNIT = (0, 0), (1, 0)  # no product, and the product of no literals


class Cover:
    """A sum of products that is counted without being listed, and listed one product at a time.

    It holds no nodes, so the manager may change in the meantime.
    """

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self.product_count: int = tree[0]
        self.literal_count: int = tree[1]

    def __repr__(self) -> str:
        return f"<Cover: {self.product_count:,} products, {self.literal_count:,} literals>"

    def __iter__(self) -> Iterator[dict[str, bool]]:
        path: dict[str, bool] = {}
        stack: list[tuple[Tree, int, dict[str, bool]]] = [(self._tree, 0, {})]
        while stack:
            tree, depth, literal = stack.pop()
            if tree[0]:
                for _ in range(len(path) - depth):
                    path.popitem()
                path |= literal
                if len(tree) == 2:
                    yield path.copy()
                else:
                    name, with_false, with_true, without = tree[2:]
                    stack.append((without, len(path), {}))
                    stack.append((with_true, len(path), {name: True}))
                    stack.append((with_false, len(path), {name: False}))


def check_listable(covers: Iterable[Cover], remedy: str) -> None:
    if (literals := sum(cover.literal_count for cover in covers)) > MAX_LISTED:
        raise NodeLimitError(
            f"the list would hold about 2**{literals.bit_length()} literals, "
            f"past the limit of {MAX_LISTED:,}; {remedy}"
        )


def cover(s: Store, u: int, care: int) -> Cover:
    """A cover that equals `u` on `care`."""
    return Cover(_isop(s, {}, conjoin(s, u, care), implies(s, care, u))[1])


def _isop(s: Store, memo: dict[int, tuple[int, Tree]], lower: int, upper: int) -> tuple[int, Tree]:
    """A function between `lower` and `upper`, and its cover."""
    if lower == 0:
        return 0, EMPTY
    if upper == 1:
        return 1, UNIT
    key = lower * PAIR + upper
    if key not in memo:
        top = min(s.level[lower], s.level[upper])
        lower0, lower1 = (s.low[lower], s.high[lower]) if s.level[lower] == top else (lower, lower)
        upper0, upper1 = (s.low[upper], s.high[upper]) if s.level[upper] == top else (upper, upper)
        # Points that need the literal come first.
        u0, cover0 = _isop(s, memo, _without(s, lower0, upper1), upper0)
        u1, cover1 = _isop(s, memo, _without(s, lower1, upper0), upper1)
        left = disjoin(s, _without(s, lower0, u0), _without(s, lower1, u1))
        rest, cover = _isop(s, memo, left, conjoin(s, upper0, upper1))
        u = s.node(top, disjoin(s, u0, rest), disjoin(s, u1, rest))
        marked = cover0[0] + cover1[0]
        sizes = marked + cover[0], marked + cover0[1] + cover1[1] + cover[1]
        memo[key] = u, (*sizes, s.names[top], cover0, cover1, cover)
    return memo[key]


def _without(s: Store, u: int, v: int) -> int:
    return conjoin(s, u, s.neg[v])
