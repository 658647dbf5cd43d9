"""Circuits, cubes and clauses to functions, and back.

Everything goes through handles, so collection and automatic reordering can run between steps.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from operator import index, or_
from typing import TYPE_CHECKING

from robdd import first_order
from robdd.arguments import as_names
from robdd.covers import check_listable
from robdd.formats.dimacs import Cnf
from robdd.formats.netlist import Netlist
from robdd.formats.pla import Pla
from robdd.formats.truth import TruthTables
from robdd.handles import Function

if TYPE_CHECKING:
    from robdd.bdd import BDD


def from_netlist(bdd: BDD, netlist: Netlist) -> dict[str, Function]:
    """The function of each output. A gate's function is dropped after its last use."""
    net = netlist.pruned()
    _declare(bdd, list(net.inputs), first_order.for_netlist(net))
    signals = {0: bdd.false} | {literal: bdd.var(name) for name, literal in net.inputs.items()}
    last_use = {operand & ~1: gate for pair, gate in net.gates.items() for operand in pair}
    last_use.update((literal & ~1, 0) for literal in net.outputs.values())

    def function(literal: int) -> Function:
        return ~signals[literal - 1] if literal & 1 else signals[literal]

    for (a, b), gate in net.gates.items():
        signals[gate] = function(a) & function(b)
        for signal in (a & ~1, b & ~1):
            if last_use[signal] == gate:
                del signals[signal]
    return {name: function(literal) for name, literal in net.outputs.items()}


def from_pla(bdd: BDD, pla: Pla) -> dict[str, tuple[Function, Function]]:
    r"""For each output, its on-set and its care set. A point that is on and free is in the first.

    >>> import robdd.formats.pla
    >>> bdd = robdd.BDD()
    >>> on, care = from_pla(bdd, robdd.formats.pla.read(".i 2\n.o 1\n11 1\n0- -"))["z0"]
    >>> bdd.isop(on), bdd.isop(care)
    ([{'x0': True, 'x1': True}], [{'x0': True}])
    """
    _declare(bdd, pla.inputs, first_order.for_cubes(pla.cubes, len(pla.inputs)))
    columns = sorted(range(len(pla.inputs)), key=lambda at: bdd.vars[pla.inputs[at]])
    # Neighbours in this order share their top literals, which keeps the partial sums small.
    rows = sorted(range(len(pla.cubes)), key=lambda row: [pla.cubes[row][at] for at in columns])

    def cube(row: int) -> Function:
        pairs = zip(pla.inputs, pla.cubes[row], strict=True)
        return bdd.cube({name: bit == "1" for name, bit in pairs if bit != "-"})

    def marked(output: int, letter: str, mark: str) -> Function:
        chosen = [row for row in rows if pla.marks[row][output] == mark and letter in pla.type]
        return _union(bdd, map(cube, chosen))

    functions = {}
    for at, name in enumerate(pla.outputs):
        on, free, off = marked(at, "f", "1"), marked(at, "d", "-"), marked(at, "r", "0")
        if (clash := on & off) != bdd.false:
            row = next(r for r in rows if pla.marks[r][at] == "0" and cube(r) & clash != bdd.false)
            where = f"line {pla.lines[row]}" if pla.lines else f"cube {row}"
            raise ValueError(f"{where}: {name!r} is off here, at a point where it is also on")
        care = ~free & (on | off) if "f" in pla.type and "r" in pla.type else ~free
        functions[name] = (on if "f" in pla.type else ~(off | free)), care
    return functions


def from_cnf(bdd: BDD, cnf: Cnf) -> Function:
    """The conjunction, from the bottom of the order up, so that a step rebuilds few nodes."""
    names = cnf.variables
    _declare(bdd, names, first_order.for_clauses(cnf.clauses, len(names)))
    buckets: dict[int, list[dict[str, bool]]] = {}  # top level -> what each clause forbids
    for clause in cnf.clauses:
        forbidden = {names[abs(literal) - 1]: literal < 0 for literal in clause}
        if len(forbidden) == len(set(clause)):  # otherwise it holds x and ~x
            top = min(map(bdd.vars.__getitem__, forbidden), default=0)
            buckets.setdefault(top if len(forbidden) > 1 else len(bdd.vars), []).append(forbidden)
    result = bdd.true
    for top in sorted(buckets, reverse=True):
        result &= ~_union(bdd, map(bdd.cube, buckets[top]))
    return result


def from_truth_tables(bdd: BDD, truth: TruthTables) -> dict[str, Function]:
    """The function of each output. The last input goes on top, as it halves the table."""
    _declare(bdd, truth.inputs, reversed(range(len(truth.inputs))))
    known = {"0": bdd.false, "1": bdd.true}

    def function(table: str) -> Function:
        if table not in known:
            half = len(table) // 2
            name = truth.inputs[half.bit_length() - 1]
            known[table] = bdd.find_or_add(name, function(table[:half]), function(table[half:]))
        return known[table]

    functions = dict(zip(truth.outputs, map(function, truth.tables), strict=True))
    known.clear()  # `function` refers to itself, so it would keep these handles alive
    return functions


def at_least(bdd: BDD, k: int, operands: Iterable[str | Function]) -> Function:
    """True where `k` or more of the `operands`, which are names or functions, are true.

    It counts from the bottom of the order up, so that with variables each step makes one node.

    >>> from robdd import BDD
    >>> bdd = BDD(["x", "y", "z"])
    >>> bdd.at_least(2, ["x", "y", ~bdd.var("z")]).count()
    4
    """
    k, operands = index(k), as_names(operands)  # type: ignore[arg-type]
    tests = [bdd.var(each) if isinstance(each, str) else each for each in operands]
    for test in tests:
        bdd._boolean(test)
    if not 0 < k <= len(tests):
        return bdd.true if k <= 0 else bdd.false
    enough = [bdd.true] + [bdd.false] * k  # by j: at least j of the tests so far
    for done, test in enumerate(sorted(tests, key=lambda test: -test.level), 1):
        for j in range(min(done, k), max(0, k - 1 - (len(tests) - done)), -1):
            enough[j] = bdd.ite(test, enough[j - 1], enough[j])
    return enough[k]


def _declare(bdd: BDD, names: Sequence[str], order: Iterable[int]) -> None:
    """Declare new names as the file lists them, so that they are written so, but at good levels."""
    new = [names[at] for at in order if names[at] not in bdd.vars]
    levels = {name: level for level, name in enumerate(new, bdd.true.level)}
    for name in names:
        bdd.add_var(name, levels.get(name))


def _union(bdd: BDD, parts: Iterable[Function]) -> Function:
    """The disjunction as a balanced tree, holding one partial result for each of its levels."""
    stack: list[Function] = []
    for count, part in enumerate(parts, 1):
        for _ in range((count & -count).bit_length() - 1):
            part |= stack.pop()
        stack.append(part)
    return reduce(or_, reversed(stack), bdd.false)


def to_netlist(bdd: BDD, roots: Mapping[str, Function], inputs: Iterable[str]) -> Netlist:
    """A multiplexer for each node. The roots share theirs, and so do a node and its negation."""
    net = Netlist(inputs)
    _check_inputs(bdd, roots, net.inputs)
    net.outputs.update(zip(roots, net.add_nodes(*bdd.to_nodes(roots)), strict=True))
    return net


def to_pla(bdd: BDD, roots: Mapping[str, Function], inputs: Iterable[str]) -> Pla:
    """An irredundant cover of each root. A cube that several of them have is listed once."""
    names = list(Netlist(inputs).inputs)
    _check_inputs(bdd, roots, names)
    covers = [bdd.cover(u) for u in roots.values()]
    check_listable(covers, "write AIGER or Verilog, which share nodes")
    marks: dict[str, list[str]] = {}
    symbols = {False: "0", True: "1", None: "-"}
    for at, cover in enumerate(covers):
        for product in cover:
            cube = "".join(map(symbols.__getitem__, map(product.get, names)))
            marks.setdefault(cube, ["0"] * len(roots))[at] = "1"
    return Pla(names, list(roots), list(marks), ["".join(each) for each in marks.values()])


def _check_inputs(bdd: BDD, roots: Mapping[str, Function], inputs: Iterable[str]) -> None:
    known = set(inputs)
    for name, u in roots.items():
        bdd._boolean(u)
        if not known >= bdd.vars.keys() and (missing := u.support - known):
            raise ValueError(f"{name!r} depends on {min(missing)!r}, which is not among the inputs")
