"""Classic BDD workloads, written against the API that robdd, dd.autoref and dd.cudd share.

Each takes an empty manager and returns the functions that it built.
"""

import random
from functools import partial

from robdd import logic
from robdd.formats import aiger, dimacs, pla


def variables(bdd, names):
    names = list(names)
    bdd.declare(*names)
    return [bdd.var(name) for name in names]


def xor(bdd, f, g):
    return bdd.apply("xor", f, g)  # dd.autoref has no ^ operator


def queens(bdd, n):
    squares = [(row, column) for row in range(n) for column in range(n)]
    queen = dict(zip(squares, variables(bdd, (f"q{r}_{c}" for r, c in squares)), strict=True))
    board = bdd.true
    for row in range(n):
        placed = bdd.false
        for column in range(n):
            safe = queen[row, column]
            for r, c in squares:
                attacks = r == row or c == column or abs(r - row) == abs(c - column)
                if attacks and (r, c) != (row, column):
                    safe &= ~queen[r, c]
            placed |= safe
        board &= placed
    return [board]


def add(bdd, xs, ys):
    carry, total = bdd.false, []
    for x, y in zip(xs, ys, strict=True):
        either = xor(bdd, x, y)
        total.append(xor(bdd, either, carry))
        carry = (x & y) | (either & carry)
    return [*total, carry]


def operands(bdd, bits, interleaved=True):
    names = [f"{word}{i}" for i in range(bits) for word in "ab"]
    bdd.declare(*(names if interleaved else names[::2] + names[1::2]))
    return variables(bdd, names[::2]), variables(bdd, names[1::2])


def adder(bdd, bits, interleaved=True):
    return add(bdd, *operands(bdd, bits, interleaved))


def multiplier(bdd, bits):
    xs, ys = operands(bdd, bits)
    product = [bdd.false] * bits
    for shift, y in enumerate(ys):
        product[shift:] = add(bdd, product[shift:], [x & y for x in xs])
    return product


def hidden_weighted_bit(bdd, n):
    xs = variables(bdd, (f"x{i}" for i in range(n)))
    exactly = [bdd.true]
    for x in xs:
        pairs = zip([bdd.false, *exactly], [*exactly, bdd.false], strict=True)
        exactly = [bdd.ite(x, fewer, same) for fewer, same in pairs]
    result = bdd.false
    for x, weight in zip(xs, exactly[1:], strict=True):
        result |= x & weight
    return [result]


def random_cnf(bdd, n, clause_count):
    rng = random.Random(1)
    xs = variables(bdd, (f"x{i}" for i in range(n)))
    formula = bdd.true
    for _ in range(clause_count):
        a, b, c = (x if rng.random() < 0.5 else ~x for x in rng.sample(xs, 3))
        formula &= a | b | c
    return [formula]


def reachability(bdd, n):
    """The states that a ring of cells reaches when any one cell at a time applies rule 30."""
    bdd.declare(*(f"{kind}{i}" for i in range(n) for kind in "st"))
    now, later = ([f"{kind}{i}" for i in range(n)] for kind in "st")
    s, t = variables(bdd, now), variables(bdd, later)
    step = bdd.false
    for i in range(n):
        move = t[i].equiv(xor(bdd, s[i - 1], s[i] | s[(i + 1) % n]))
        for j in range(n):
            if j != i:
                move &= t[j].equiv(s[j])
        step |= move
    reached, before = bdd.cube({name: name == now[0] for name in now}), bdd.false
    while reached != before:
        before = reached
        reached |= bdd.let(dict(zip(later, now, strict=True)), bdd.exist(now, reached & step))
    return [reached]


def minterms(bdd, n, count):
    rng = random.Random(2)
    names = [f"x{i}" for i in range(n)]
    bdd.declare(*names)
    result = bdd.false
    for _ in range(count):
        result |= bdd.cube({name: rng.random() < 0.5 for name in names})
    return [result]


def disjoint_sums(bdd, groups, pairs):
    """Functions on separate variables, each in its worst order."""
    results = []
    for group in range(groups):
        xs = variables(bdd, (f"g{group}_{i}" for i in range(2 * pairs)))
        results.append(bdd.false)
        for x, y in zip(xs[:pairs], xs[pairs:], strict=True):
            results[-1] |= x & y
    return results


def netlist(bdd, net, order):
    """Gate by gate with `&` and `~`, dropping each function after its last use."""
    names = list(net.inputs)
    bdd.declare(*(names[at] for at in order))
    signals = [bdd.false, *map(bdd.var, names)]
    last_use = {operand >> 1: gate for pair, gate in net.gates.items() for operand in pair}
    last_use.update((literal >> 1, None) for literal in net.outputs.values())

    def function(literal):
        return ~signals[literal >> 1] if literal & 1 else signals[literal >> 1]

    for (a, b), gate in net.gates.items():
        signals.append(function(a) & function(b))
        for signal in (a >> 1, b >> 1):
            if last_use[signal] == gate:
                signals[signal] = None
    return [function(literal) for literal in net.outputs.values()]


def sums_of_cubes(bdd, table, order):
    bdd.declare(*(table.inputs[at] for at in order))
    outputs = [bdd.false] * len(table.outputs)
    for bits, marks in zip(table.cubes, table.marks, strict=True):
        pairs = zip(table.inputs, bits, strict=True)
        cube = bdd.cube({name: bit == "1" for name, bit in pairs if bit != "-"})
        outputs = [f | cube if mark == "1" else f for f, mark in zip(outputs, marks, strict=True)]
    return outputs


def clauses(bdd, cnf, order):
    xs = dict(zip(order, variables(bdd, (f"x{at}" for at in order)), strict=True))
    formula = bdd.true
    for literals in cnf.clauses:
        clause = bdd.false
        for k in literals:
            clause |= xs[k - 1] if k > 0 else ~xs[-k - 1]
        formula &= clause
    return [formula]


def from_folder(folder, as_listed=False):
    """By kind, a workload for each logic file: in `load`'s first order, or else in the file's."""
    kinds = {"netlists": {}, "PLAs": {}, "CNF files": {}}
    for path in sorted(folder.iterdir()):
        if path.suffix in (".aig", ".aag"):
            design = aiger.read_design(path.read_bytes())
            if design.is_sequential:
                continue
            kind, build, data = "netlists", netlist, design.logic
            order = logic.netlist_order(data)
        elif path.suffix == ".pla":
            kind, build, data = "PLAs", sums_of_cubes, pla.read(path.read_bytes())
            order = logic.cube_order(data.cubes, len(data.inputs))
        elif path.suffix in (".cnf", ".dimacs"):
            kind, build, data = "CNF files", clauses, dimacs.read(path.read_bytes())
            order = logic.clause_order(data.clauses, len(data.variables))
        else:
            continue
        order = sorted(order) if as_listed else order
        kinds[kind][path.stem] = lambda bdd, build=build, given=(data, order): build(bdd, *given)
    return {kind: workloads for kind, workloads in kinds.items() if workloads}


BUILDING = {
    "queens 7": partial(queens, n=7),
    "queens 8": partial(queens, n=8),
    "queens 9": partial(queens, n=9),
    "multiplier 8": partial(multiplier, bits=8),
    "multiplier 10": partial(multiplier, bits=10),
    "adder 64": partial(adder, bits=64),
    "hidden weighted bit 28": partial(hidden_weighted_bit, n=28),
    "3-CNF 30 x 90": partial(random_cnf, n=30, clause_count=90),
    "reachability 18": partial(reachability, n=18),
    "minterms 2,000 x 32": partial(minterms, n=32, count=2000),
}
SIFTING = {
    "adder 9, words apart": partial(adder, bits=9, interleaved=False),
    "adder 32": partial(adder, bits=32),
    "multiplier 6": partial(multiplier, bits=6),
    "queens 6": partial(queens, n=6),
    "queens 7": partial(queens, n=7),
    "hidden weighted bit 16": partial(hidden_weighted_bit, n=16),
    "3-CNF 22 x 50": partial(random_cnf, n=22, clause_count=50),
    "minterms 200 x 20": partial(minterms, n=20, count=200),
    "disjoint sums 5 x 6": partial(disjoint_sums, groups=5, pairs=6),
}
