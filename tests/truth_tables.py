"""Truth tables as integers: the independent reference for the engine's tests.

Bit p of a table is the function's value at point p, where variable i has the value of p's bit i.
"""


def point(names, number):
    return {name: bool(number >> i & 1) for i, name in enumerate(names)}


def points(names):
    return [point(names, number) for number in range(1 << len(names))]


def tabulate(names, holds):
    return sum(1 << number for number, values in enumerate(points(names)) if holds(values))


def lookup(names, table, values):
    return bool(table >> sum(values[name] << i for i, name in enumerate(names)) & 1)


def table_of(names, f):
    return tabulate(names, lambda values: f.bdd.evaluate(f, values))


def cube_table(names, cube):
    return tabulate(names, lambda values: cube.items() <= values.items())


def function_of(bdd, names, table):
    f = bdd.false
    for values in points(names):
        if lookup(names, table, values):
            f |= bdd.cube(values)
    return f


def exists(names, table, quantified):
    def holds(values):
        return any(lookup(names, table, values | chosen) for chosen in points(quantified))

    return tabulate(names, holds)


def pairs_apart(bdd, count):
    """a0 b0 + a1 b1 + ..., with every a above every b: 2 ** (count + 1) nodes."""
    bdd.declare(*(f"{word}{i}" for word in "ab" for i in range(count)))
    return bdd.add_expr(" | ".join(f"a{i} & b{i}" for i in range(count)))
