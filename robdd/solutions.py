"""Counting, listing and sampling the assignments that satisfy a function."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from math import prod
from numbers import Number
from random import Random
from typing import Any

from robdd.store import Store

Assignment = dict[str, bool]


def count(s: Store, root: int, variable_count: int | None) -> int:
    """Send every assignment down from the root, half along each edge, and see how many reach true.

    Only the frontier's numbers are held, which matters when each has thousands of digits.
    """
    nodes = s.top_down([root])
    needed = len(set(map(s.level.__getitem__, nodes)))
    if variable_count is None:
        variable_count = needed
    if variable_count < needed:
        raise ValueError(f"nvars={variable_count}, but the function has {needed} variables")
    low, high = s.low, s.high
    arriving = {root: 1 << needed}
    for u in nodes:
        half = arriving.pop(u) >> 1
        v, w = low[u], high[u]
        arriving[v] = arriving[v] + half if v in arriving else half
        arriving[w] = arriving[w] + half if w in arriving else half
    return arriving.get(1, 0) << (variable_count - needed)


def weighted_count(s: Store, root: int, weights: Mapping[str, Any]) -> Any:
    """Sum, over the solutions, the product of their literals' weights. Never divides."""
    pairs = dict.fromkeys(s.support(root), (1, 1))
    for name, weight in weights.items():
        pair = (1 - weight, weight) if isinstance(weight, Number) else tuple(weight)  # type: ignore[operator]
        if len(pair) != 2:
            raise ValueError(f"{name!r} needs a probability or a (false, true) pair of weights")
        pairs[s.level_of(name)] = pair
    place = {level: i for i, level in enumerate(sorted(pairs))}
    totals = [sum(pairs[level]) for level in place]
    sums = {1: (1, len(totals))}  # node -> its sum over the variables from some place down

    def sum_from(start: int, u: int) -> Any:
        if u == 0:
            return 0
        value, end = sums[u]
        if start < end:  # Parents come bottom first, so no skipped variable is multiplied twice.
            value *= prod(totals[start:end])
            sums[u] = value, start
        return value

    for u in reversed(s.top_down([root])):
        (if_false, if_true), i = pairs[s.level[u]], place[s.level[u]]
        sums[u] = if_false * sum_from(i + 1, s.low[u]) + if_true * sum_from(i + 1, s.high[u]), i
    return sum_from(0, root)


def paths(s: Store, root: int) -> Iterator[Assignment]:
    """The paths to true, low branches first."""
    names, level, low, high = s.names, s.level, s.low, s.high
    path: Assignment = {}
    untried: list[tuple[int, int]] = []  # a node whose high branch is still to come, and its depth
    u = root
    while u:
        while u != 1:
            if low[u] and high[u]:
                untried.append((u, len(path)))
            path[names[level[u]]] = not low[u]
            u = low[u] or high[u]
        yield path.copy()
        if not untried:
            return
        u, depth = untried.pop()
        for _ in range(len(path) - depth):
            path.popitem()
        path[names[level[u]]] = True
        u = high[u]


def completions(path: Assignment, names: Sequence[str]) -> Iterator[Assignment]:
    """Every way to give values to those of `names` that `path` leaves open."""
    open_names = [name for name in names if name not in path]
    for values in product((False, True), repeat=len(open_names)):
        assignment = path.copy()
        assignment.update(zip(open_names, values, strict=True))
        yield assignment


def sample(s: Store, root: int, names: Sequence[str], size: int, rng: Random) -> list[Assignment]:
    """Draw solutions uniformly, with replacement. Assumes that `names` cover the support."""
    level, low, high = s.level, s.low, s.high
    counts = {0: 0, 1: 1 << len(names)}  # solutions over all of `names`
    for u in reversed(s.top_down([root])):
        counts[u] = (counts[low[u]] + counts[high[u]]) >> 1
    samples = []
    for _ in range(size):
        coins = f"{rng.getrandbits(len(names)):0{len(names)}b}"  # for variables off the path
        assignment = {name: coin == "1" for name, coin in zip(names, coins, strict=False)}
        u = root
        while u != 1:
            v, w = low[u], high[u]
            value = not v or (w != 0 and rng.randrange(2 * counts[u]) >= counts[v])
            assignment[s.names[level[u]]] = value
            u = w if value else v
        samples.append(assignment)
    return samples
