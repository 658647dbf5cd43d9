"""The operators, on integer nodes.

Each follows Shannon's expansion on the top variable (Bryant 1986; Brace, Rudell and Bryant 1990),
so its depth is at most the number of variables. None collects or reorders. Operators that take
variables take their names, because the manager may reorder just before it calls one.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from robdd.store import BOTTOM, PAIR, Store

# Indices into `Store.caches`. AND and OR are also the terminal that absorbs the other operand.
AND, OR, XOR, EQUIV, ITE = range(5)
IDENTITY = (1, 0, 0, 1)

Memo = dict[int, int]


def apply(s: Store, op: int, u: int, v: int) -> int:
    """`u op v`, for the four commutative operators. `1 XOR v` is negation.

    Most time is spent here, so `Store.node` is written out and the stack is our own: CPython maps
    and unmaps memory whenever recursion crosses a chunk of its stack, at up to five times the cost.
    """
    level, low, high, cache = s.level, s.low, s.high, s.caches[op]
    # A linked list of (key, level, the two high cofactors), later (key, level, -1, low result).
    stack: Any = None
    while True:
        if u > v:
            u, v = v, u
        if u == v:  # u & u = u | u = u, u ^ u = 0, (u <=> u) = 1
            result = u if op < XOR else op - XOR
        elif u < 2 and (u == op or v == 1 == op - XOR):  # 0 & v = 0, 1 | v = 1, (0 <=> 1) = 0
            result = u
        elif u < 2 and u == IDENTITY[op]:  # 1 & v = 0 | v = 0 ^ v = (1 <=> v) = v
            result = v
        elif (key := u * PAIR + v) in cache:
            result = cache[key]
        else:
            i = level[u]
            j = level[v]
            if i == j:
                stack = key, i, high[u], high[v], stack
                u, v = low[u], low[v]
            elif i < j:
                stack = key, i, high[u], v, stack
                u = low[u]
            else:
                stack = key, j, u, high[v], stack
                v = low[v]
            continue
        while stack is not None:
            key, i, u, v, stack = stack
            if u >= 0:
                stack = key, i, -1, result, stack
                break
            if v != result:
                table = s.tables[i]
                if (w := table.get(pair := v * PAIR + result)) is None:
                    w = (s.free or s.refill()).pop()
                    level[w], low[w], high[w] = i, v, result
                    table[pair] = w
                result = w
            cache[key] = result
        else:
            return result


def ite(s: Store, u: int, v: int, w: int) -> int:
    """If `u` then `v` else `w`. The two branches may have any terminals."""
    if u < 2:
        return v if u else w
    if v == w:
        return v
    if w == 0 or w == u:  # ite(u, v, u) = ite(u, v, 0) = u & v
        return apply(s, AND, u, v)
    if v == 1 or v == u:  # ite(u, u, w) = ite(u, 1, w) = u | w
        return apply(s, OR, u, w)
    cache = s.caches[ITE]
    key = (u * PAIR + v) * PAIR + w
    if key in cache:
        return cache[key]
    level, low, high = s.level, s.low, s.high
    i, j, k = level[u], level[v], level[w]
    top = i if i < j else j
    if k < top:
        top = k
    u0 = u1 = u
    v0 = v1 = v
    w0 = w1 = w
    if i == top:
        u0, u1 = low[u], high[u]
    if j == top:
        v0, v1 = low[v], high[v]
    if k == top:
        w0, w1 = low[w], high[w]
    u = cache[key] = s.node(top, ite(s, u0, v0, w0), ite(s, u1, v1, w1))
    return u


def entails(s: Store, u: int, v: int) -> bool:
    """Whether `u` implies `v`. Makes no node, and stops at the first counterexample."""
    return _entails(s, set(), u, v)


def _entails(s: Store, proved: set[int], u: int, v: int) -> bool:
    if u == 0 or v == 1 or u == v:
        return True
    if u == 1 or v == 0:
        return False
    key = u * PAIR + v
    if key in proved:
        return True
    proved.add(key)  # a failure ends the whole search
    i, j = s.level[u], s.level[v]
    u0, u1 = (s.low[u], s.high[u]) if i <= j else (u, u)
    v0, v1 = (s.low[v], s.high[v]) if j <= i else (v, v)
    return _entails(s, proved, u0, v0) and _entails(s, proved, u1, v1)


def branch(s: Store, level: int, low: int, high: int) -> int:
    """`Store.node` for children that may lie at or above `level`."""
    if s.level[low] > level < s.level[high]:
        return s.node(level, low, high)
    return ite(s, s.node(level, 0, 1), high, low)


def named_branch(s: Store, name: str, low: int, high: int) -> int:
    return branch(s, s.level_of(name), low, high)


def cube(s: Store, values: Mapping[str, object]) -> int:
    """The conjunction of literals, built from the bottom so that each costs one node."""
    u = 1
    for level in sorted(map(s.level_of, values), reverse=True):
        u = s.node(level, 0, u) if values[s.names[level]] else s.node(level, u, 0)
    return u


def quantify(s: Store, op: int, names: Iterable[str], u: int) -> int:
    """Join the cofactors of `u` for each of `names` by `op`: OR is exists, AND is for all."""
    levels = set(map(s.level_of, names))
    return _quantify(s, op, levels, max(levels, default=-1), {}, u)


def _quantify(s: Store, op: int, levels: set[int], last: int, memo: Memo, u: int) -> int:
    level = s.level[u]
    if level > last:
        return u
    if u in memo:
        return memo[u]
    result = _quantify(s, op, levels, last, memo, s.low[u])
    if level not in levels:
        result = s.node(level, result, _quantify(s, op, levels, last, memo, s.high[u]))
    elif result != op:  # 1 | v = 1, 0 & v = 0
        result = apply(s, op, result, _quantify(s, op, levels, last, memo, s.high[u]))
    memo[u] = result
    return result


def and_exists(s: Store, names: Iterable[str], u: int, v: int) -> int:
    """Exists `names` such that `u & v`, without building `u & v` (Burch, Clarke and Long 1991)."""
    levels = set(map(s.level_of, names))
    return _and_exists(s, levels, max(levels, default=-1), {}, u, v)


def _and_exists(s: Store, levels: set[int], last: int, memo: Memo, u: int, v: int) -> int:
    if u > v:
        u, v = v, u
    if u == 0:
        return 0
    if u == 1 or u == v:  # The memo is shared: a pair's key is larger than any node.
        return _quantify(s, OR, levels, last, memo, v)
    key = u * PAIR + v
    if key in memo:
        return memo[key]
    top, j = s.level[u], s.level[v]
    if top > last < j:
        return apply(s, AND, u, v)
    if top == j:
        u, u1, v, v1 = s.low[u], s.high[u], s.low[v], s.high[v]
    elif top < j:
        u, u1, v1 = s.low[u], s.high[u], v
    else:
        top, u1, v, v1 = j, u, s.low[v], s.high[v]
    result = _and_exists(s, levels, last, memo, u, v)
    if top not in levels:
        result = s.node(top, result, _and_exists(s, levels, last, memo, u1, v1))
    elif result != 1:
        result = apply(s, OR, result, _and_exists(s, levels, last, memo, u1, v1))
    memo[key] = result
    return result


def substitute(s: Store, definitions: Mapping[str, int | str], u: int) -> int:
    """Replace variables, all at once, each by a node or by the variable of another name."""
    nodes = {
        s.level_of(name): s.node(s.level_of(new), 0, 1) if isinstance(new, str) else new
        for name, new in definitions.items()
    }
    return _substitute(s, nodes, max(nodes, default=-1), {}, u)


def _substitute(s: Store, nodes: dict[int, int], last: int, memo: Memo, u: int) -> int:
    level = s.level[u]
    if level > last:
        return u
    if u in memo:
        return memo[u]
    new = nodes.get(level)
    if new is not None and new < 2:
        result = _substitute(s, nodes, last, memo, s.high[u] if new else s.low[u])
    else:
        low = _substitute(s, nodes, last, memo, s.low[u])
        high = _substitute(s, nodes, last, memo, s.high[u])
        if new is None:
            result = branch(s, level, low, high)
        elif s.low[new] == 0 and s.high[new] == 1:  # a plain variable
            result = branch(s, s.level[new], low, high)
        else:
            result = ite(s, new, high, low)
    memo[u] = result
    return result


def restrict(s: Store, u: int, care: int) -> int:
    """Coudert and Madre's restrict, or `u` itself in the rare case that this is smaller."""
    result = _simplify(s, True, {}, u, care) if care else 0
    return u if len(s.reachable([u])) < len(s.reachable([result])) else result


def constrain(s: Store, u: int, care: int) -> int:
    """Coudert and Madre's generalised cofactor: `u` at the nearest point of `care`."""
    return _simplify(s, False, {}, u, care) if care else 0


def _simplify(s: Store, keep_support: bool, memo: Memo, u: int, care: int) -> int:
    """Replace a node by one child wherever `care`, which is not false, never reaches the other."""
    top = s.level[u]
    if care == 1 or top == BOTTOM:
        return u
    if u == care:
        return 1
    key = u * PAIR + care
    if key in memo:
        return memo[key]
    u0, u1 = s.low[u], s.high[u]
    care0, care1 = (s.low[care], s.high[care]) if s.level[care] <= top else (care, care)
    if s.level[care] < top:
        top, u0, u1 = s.level[care], u, u
        if keep_support:  # `u` ignores this variable, so quantify it out of the care set
            care0, care1 = 0, apply(s, OR, care0, care1)
    if care0 == 0:
        result = _simplify(s, keep_support, memo, u1, care1)
    elif care1 == 0:
        result = _simplify(s, keep_support, memo, u0, care0)
    else:
        low = _simplify(s, keep_support, memo, u0, care0)
        result = s.node(top, low, _simplify(s, keep_support, memo, u1, care1))
    memo[key] = result
    return result


def where(s: Store, u: int, value: int) -> int:
    """The Boolean function that is true where `u` takes `value`."""
    image = {terminal: int(own == value) for terminal, own in s.values.items()}
    for v in reversed(s.top_down([u])):
        image[v] = s.node(s.level[v], image[s.low[v]], image[s.high[v]])
    return image[u]
