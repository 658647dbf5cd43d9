"""Counting, listing and sampling the assignments that satisfy a function, and covering them."""

import decimal
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from itertools import chain, groupby, product
from math import inf, log2, prod
from numbers import Integral, Number, Rational, Real
from random import Random
from typing import Any

from robdd.operators import conjoin, disjoin, implies
from robdd.store import BOTTOM, PAIR, NodeLimitError, Store

Assignment = dict[str, bool]
Weights = dict[int, tuple[Any, Any]]  # level -> the weights of its variable's two values

# A product of many floats underflows or overflows, so weights are multiplied as decimals.
WIDE_RANGE = decimal.Context(prec=34, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX, traps=[])
MAX_LISTED = 10_000_000  # literals, which take about 400 MB as dicts

# (products, literals, variable, the tree of products with its negation, with it, without it)
Tree = tuple[Any, ...]
EMPTY, UNIT = (0, 0), (1, 0)  # no product, and the product of no literals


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
    """The sum, over the solutions, of the product of their literals' weights."""
    pairs = dict.fromkeys(s.support(root), (1, 1)) | _read_weights(s, weights)
    numbers = list(chain.from_iterable(pairs.values()))
    kinds = set(map(type, numbers))
    if float not in kinds or not kinds <= {int, float, Fraction} or _fit_floats(numbers):
        return _weighted_sum(s, root, pairs)
    with decimal.localcontext(WIDE_RANGE):
        total = _weighted_sum(s, root, _as_decimals(pairs))
        fits = total == 0 or sys.float_info.min <= abs(total) <= sys.float_info.max
    return float(total) if fits or not total.is_finite() else total


def _fit_floats(numbers: list[Any]) -> bool:
    """Whether no sum of products, with a factor from each pair of `numbers`, leaves the range."""
    sizes = [1, *filter(None, map(abs, numbers))]
    bits = max(-log2(min(sizes)), 1 + log2(max(sizes)))
    return bits * len(numbers) / 2 < -sys.float_info.min_exp


def _read_weights(s: Store, weights: Mapping[str, Any]) -> Weights:
    pairs = {}
    for name, weight in weights.items():
        if type(weight) is float:
            pair = [1 - weight, weight]
        elif isinstance(weight, Number):
            chance = _plain(weight)
            pair = [1 - chance, chance]
        elif len(pair := list(map(_plain, weight))) != 2:
            raise ValueError(f"{name!r} needs a probability or a (false, true) pair of weights")
        pairs[s.level_of(name)] = pair[0], pair[1]
    return pairs


def _plain(weight: Any) -> Any:
    """Python's own number in place of one of numpy's, which has a fixed width."""
    if type(weight) in (int, float) or not isinstance(weight, Real):
        return weight
    if isinstance(weight, Integral):
        return int(weight)
    return weight if isinstance(weight, Rational) else float(weight)


def _as_decimals(pairs: Weights) -> Weights:
    def convert(weight: Any) -> Decimal:
        if type(weight) is Fraction:
            return Decimal(weight.numerator) / weight.denominator
        return WIDE_RANGE.create_decimal(weight)

    return {level: (convert(a), convert(b)) for level, (a, b) in pairs.items()}


def _weighted_sum(s: Store, root: int, pairs: Weights) -> Any:
    """One pass from the bottom up. It never divides, so a variable's weights may sum to zero."""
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


def marginals(s: Store, root: int, weights: Mapping[str, Any]) -> dict[str, Any]:
    """Each variable's chance of being true in a solution that is drawn by its weight."""
    pairs = dict.fromkeys(s.levels.values(), (1, 1)) | _read_weights(s, weights)
    for level, (if_false, if_true) in pairs.items():
        if not (if_false >= 0 <= if_true and 0 < if_false + if_true < inf):
            raise ValueError(
                f"the weights of {s.names[level]!r} must be finite, at least 0, and not both 0"
            )
    kinds = {type(weight) for pair in pairs.values() for weight in pair}
    is_exact = Fraction in kinds and kinds <= {int, Fraction}
    with decimal.localcontext(WIDE_RANGE):
        if is_exact:
            chances = {i: (Fraction(a, a + b), Fraction(b, a + b)) for i, (a, b) in pairs.items()}
        else:
            chances = {i: (a / (a + b), b / (a + b)) for i, (a, b) in _as_decimals(pairs).items()}
        found = {i: if_true for i, (_, if_true) in chances.items()} | _posteriors(s, root, chances)
    return {name: found[i] if is_exact else float(found[i]) for name, i in s.levels.items()}


def _posteriors(s: Store, root: int, chances: Weights) -> dict[int, Any]:
    """By level of the support: the chance that its variable is true, given that `root` is.

    A pass up finds each node's chance of being true, and a pass down its chance of being reached
    (Darwiche 2003). Nothing is subtracted, so a chance of 0 or 1 comes out exactly.
    """
    level, low, high = s.level, s.low, s.high
    nodes = s.top_down([root])
    holds: dict[int, Any] = {0: 0, 1: 1}
    for u in reversed(nodes):
        if_false, if_true = chances[level[u]]
        holds[u] = if_false * holds[low[u]] + if_true * holds[high[u]]
    if not holds[root]:
        raise ValueError("the function has no solution with a weight above 0")
    levels = [*dict.fromkeys(map(level.__getitem__, nodes)), BOTTOM]
    height = {i: at for at, i in enumerate(reversed(levels), 1)}
    landings = _PrefixSums(len(levels))  # by height: the mass of the edges seen that end there
    reached: dict[int, Any] = {root: 1}
    posteriors = {}
    for i, group in groupby(nodes, level.__getitem__):
        skipping = landings.sum_below(height[i])
        mass = [skipping * chance for chance in chances[i]]
        leaving: dict[int, Any] = {}
        for u in group:
            arrived = reached.pop(u)
            for value, child in enumerate((low[u], high[u])):
                onward = arrived * chances[i][value]
                reached[child] = reached.get(child, 0) + onward
                mass[value] += (share := onward * holds[child])
                leaving[level[child]] = leaving.get(level[child], 0) + share
        for j, share in leaving.items():
            landings.add(height[j], share)
        posteriors[i] = mass[1] / sum(mass)
    return posteriors


class _PrefixSums:
    """A Fenwick tree over the positions 1 to `size`."""

    def __init__(self, size: int) -> None:
        self.sums: list[Any] = [0] * (size + 1)

    def add(self, position: int, amount: Any) -> None:
        while position < len(self.sums):
            self.sums[position] += amount
            position += position & -position

    def sum_below(self, position: int) -> Any:
        total, position = 0, position - 1
        while position:
            total += self.sums[position]
            position &= position - 1
        return total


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
    """An irredundant sum of prime products that equals `u` on `care` (Minato 1992)."""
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
