"""The operators, on integer nodes.

Each follows Shannon's expansion on the top variable (Bryant 1986; Brace, Rudell and Bryant 1990),
so its depth is at most the number of variables. None collects or reorders. Operators that take
variables take their names, because the manager may reorder just before it calls one.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from robdd.store import BOTTOM, PAIR, Store

AND, XOR, ITE = range(3)  # indices into `Store.caches`

Memo = dict[int, int]


def conjoin(s: Store, u: int, v: int) -> int:
    """`u & v`. One of them may have any terminals, which stay where the other is true.

    Most time is spent here, so `Store.node` is written out and the stack is our own. CPython maps
    and unmaps memory whenever recursion crosses a chunk of its stack, at up to five times the cost.
    """
    if u > v:
        u, v = v, u
    if u < 2:  # 0 & v = 0, 1 & v = v
        return u and v
    if (key := u * PAIR + v) in (cache := s.caches[AND]):
        return cache[key]
    level, low, high, neg, tables, free = s.level, s.low, s.high, s.neg, s.tables, s.free
    # A linked list of (key, level, the two high cofactors), later (key, level, None, low result).
    stack: Any = None
    while True:  # `u` and `v` are not constants, and their `key` is not in the cache
        while True:  # follow the low cofactors until their result is known
            i = level[u]
            j = level[v]
            if i < j:
                stack = key, i, high[u], v, stack
                u = low[u]
            elif i > j:
                stack = key, j, high[v], u, stack
                v = low[v]
            elif u == v:
                result = u
                break
            elif neg[u] == v:
                result = 0
                break
            else:
                stack = key, i, high[u], high[v], stack
                u = low[u]
                v = low[v]
            if u > v:
                u, v = v, u
            if u < 2:
                result = u and v
                break
            if (key := u * PAIR + v) in cache:
                result = cache[key]
                break
        while stack is not None:  # make nodes until a pair of high cofactors is not known
            key, i, u, v, stack = stack
            if u is not None:
                if u > v:
                    u, v = v, u
                if u < 2:
                    v, result = result, u and v
                elif (pair := u * PAIR + v) in cache:
                    v, result = result, cache[pair]
                else:
                    stack = key, i, None, result, stack
                    key = pair
                    break
            if v != result:
                table = tables[i]
                a = neg[v]
                if a < v:  # the low child is odd, so the table holds the node's negation
                    b = neg[result]
                    if (pair := a * PAIR + b) in table:
                        result = neg[table[pair]]
                    else:
                        w = (free or (free := s.refill())).pop()
                        twin = neg[w]
                        level[w] = level[twin] = i
                        low[w], high[w] = a, b
                        low[twin], high[twin] = v, result
                        table[pair] = w
                        result = twin
                elif (pair := v * PAIR + result) in table:
                    result = table[pair]
                else:
                    w = (free or (free := s.refill())).pop()
                    twin = neg[w]
                    level[w] = level[twin] = i
                    low[w], high[w] = v, result
                    low[twin], high[twin] = a, neg[result]
                    result = table[pair] = w
            cache[key] = result
        else:
            return result


def disjoin(s: Store, u: int, v: int) -> int:
    neg = s.neg
    return neg[conjoin(s, neg[u], neg[v])]


def implies(s: Store, u: int, v: int) -> int:
    return s.neg[conjoin(s, u, s.neg[v])]


def equiv(s: Store, u: int, v: int) -> int:
    return xor(s, u, s.neg[v])


def xor(s: Store, u: int, v: int) -> int:
    """`u ^ v`, with its own stack too. As ~u ^ v = ~(u ^ v), only even nodes are expanded.

    Their low children are even, and so is the result, so only a high result may need negating.
    """
    level, low, high, neg, cache = s.level, s.low, s.high, s.neg, s.caches[XOR]
    tables, free = s.tables, s.free
    odd = (u ^ v) & 1
    u &= -2
    v &= -2
    # (key, level, the two high cofactors), later (key, level, -1 or -2 to negate, low result)
    stack: Any = None
    result: Any
    while True:
        if u > v:
            u, v = v, u
        if not u:
            result = v
        elif u == v:
            result = 0
        elif (result := cache.get(key := u * PAIR + v)) is None:
            i = level[u]
            j = level[v]
            if i == j:
                stack = key, i, high[u], high[v], stack
                u = low[u]
                v = low[v]
            elif i < j:
                stack = key, i, high[u], v, stack
                u = low[u]
            else:
                stack = key, j, high[v], u, stack
                v = low[v]
            continue
        while stack is not None:
            key, i, u, v, stack = stack
            if u >= 0:
                sign = -1
                if neg[u] < u:  # `u` is odd
                    u, sign = neg[u], -2
                if neg[v] < v:
                    v, sign = neg[v], -3 - sign
                stack = key, i, sign, result, stack
                break
            if u == -2:
                result = neg[result]
            if v != result:
                table = tables[i]
                if (pair := v * PAIR + result) in table:
                    result = table[pair]
                else:
                    w = (free or (free := s.refill())).pop()
                    twin = neg[w]
                    level[w] = level[twin] = i
                    low[w], high[w] = v, result
                    low[twin], high[twin] = neg[v], neg[result]
                    result = table[pair] = w
            cache[key] = result
        else:
            return neg[result] if odd else result


def ite(s: Store, u: int, v: int, w: int) -> int:
    """If `u` then `v` else `w`. The two branches may have any terminals."""
    if u < 2:
        return v if u else w
    if v == w:
        return v
    if w == 0 or w == u:  # ite(u, v, u) = ite(u, v, 0) = u & v
        return conjoin(s, u, v)
    if v == 1 or v == u:  # ite(u, u, w) = ite(u, 1, w) = u | w
        return disjoin(s, u, w)
    if v == 0:
        return conjoin(s, s.neg[u], w)
    if w == 1:
        return implies(s, u, v)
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
    u, names, node = 1, s.names, s.node
    try:
        levels = sorted(map(s.levels.__getitem__, values), reverse=True)
    except KeyError:
        levels = list(map(s.level_of, values))  # raises the error that names the variable
    for level in levels:
        u = node(level, 0, u) if values[names[level]] else node(level, u, 0)
    return u


def exists(s: Store, names: Iterable[str], u: int) -> int:
    levels = set(map(s.level_of, names))
    return _exists(s, levels, max(levels, default=-1), {}, u)


def forall(s: Store, names: Iterable[str], u: int) -> int:
    return s.neg[exists(s, names, s.neg[u])]


def _exists(s: Store, levels: set[int], last: int, memo: Memo, u: int) -> int:
    level = s.level[u]
    if level > last:
        return u
    if u in memo:
        return memo[u]
    result = _exists(s, levels, last, memo, s.low[u])
    if level not in levels:
        result = s.node(level, result, _exists(s, levels, last, memo, s.high[u]))
    elif result != 1:
        result = disjoin(s, result, _exists(s, levels, last, memo, s.high[u]))
    memo[u] = result
    return result


def and_exists(s: Store, names: Iterable[str], u: int, v: int) -> int:
    """Exists `names` such that `u & v`, without building `u & v` (Burch, Clarke and Long 1991)."""
    levels = set(map(s.level_of, names))
    return _and_exists(s, levels, max(levels, default=-1), {}, u, v)


def _and_exists(s: Store, levels: set[int], last: int, memo: Memo, u: int, v: int) -> int:
    if u > v:
        u, v = v, u
    if u == 0 or u == s.neg[v]:
        return 0
    if u == 1 or u == v:  # The memo is shared: a pair's key is larger than any node.
        return _exists(s, levels, last, memo, v)
    key = u * PAIR + v
    if key in memo:
        return memo[key]
    top, j = s.level[u], s.level[v]
    if top > last < j:
        return conjoin(s, u, v)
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
        result = disjoin(s, result, _and_exists(s, levels, last, memo, u1, v1))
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
    if u == s.neg[care]:
        return 0
    key = u * PAIR + care
    if key in memo:
        return memo[key]
    u0, u1 = s.low[u], s.high[u]
    care0, care1 = (s.low[care], s.high[care]) if s.level[care] <= top else (care, care)
    if s.level[care] < top:
        top, u0, u1 = s.level[care], u, u
        if keep_support:  # `u` ignores this variable, so quantify it out of the care set
            care0, care1 = 0, disjoin(s, care0, care1)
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
