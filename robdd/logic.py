"""Circuits, cubes, truth tables and clauses to functions, and back.

Everything goes through handles, so collection and automatic reordering can run between steps. New
variables get a first order from the structure of the logic alone.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import and_, or_

from robdd.formats.aiger import Design
from robdd.formats.dimacs import Cnf
from robdd.formats.netlist import Netlist
from robdd.formats.pla import Pla
from robdd.formats.truth import TruthTables
from robdd.handles import Function
from robdd.queries import Queries
from robdd.solutions import check_listable

MAX_FORCE_ROUNDS = 50


@dataclass(frozen=True)
class Circuit:
    """A sequential circuit, as `BDD.load` returns it. Its functions read the inputs and latches."""

    inputs: list[str]
    latches: dict[str, Function]  # each latch's variable -> its next value
    primed: dict[str, str]  # each latch's variable -> a variable that stands for its next value
    initial: Function  # the states that the resets allow
    outputs: dict[str, Function]
    bad: dict[str, Function]  # the bad-state properties, which should never become true
    constraint: Function  # what is assumed to hold at every step


def from_netlist(bdd: Queries, netlist: Netlist) -> dict[str, Function]:
    """The function of each output."""
    net = netlist.pruned()
    _declare(bdd, list(net.inputs), netlist_order(net))
    return _evaluate(bdd, net, list(net.inputs))


def from_design(bdd: Queries, design: Design, variables: list[str]) -> Circuit:
    """An AIGER circuit over `variables`, which stand for its inputs and then its latches.

    A new latch `q` is declared in a group with `q'`, which lies just below it.
    """
    net, input_count = design.logic.pruned(), len(design.names["i"])
    latches = variables[input_count:]
    primed, taken = {}, set(variables)
    for latch in latches:
        name = latch + "'"
        while name in taken:
            name += "'"
        primed[latch] = name
        taken.add(name)
    order = []
    for at in netlist_order(net):
        order += [at] if at < input_count else [at, at + len(latches)]
    pairs = [pair for pair in primed.items() if bdd.vars.keys().isdisjoint(pair)]
    _declare(bdd, [*variables, *primed.values()], order)
    for pair in pairs:
        bdd.group(pair)
    functions = _evaluate(bdd, net, variables)

    def named(kind: str, names: list[str]) -> dict[str, Function]:
        return {name: functions[f"{kind}{at}"] for at, name in enumerate(names)}

    resets = zip(latches, design.resets, strict=True)
    constraints = [functions[f"c{at}"] for at in range(len(design.names["c"]))]
    return Circuit(
        inputs=variables[:input_count],
        latches=named("l", latches),
        primed=primed,
        initial=bdd.cube({latch: reset for latch, reset in resets if reset is not None}),
        outputs=named("o", design.names["o"]),
        bad=named("b", design.names["b"]),
        constraint=reduce(and_, constraints, bdd.true),
    )


def _evaluate(bdd: Queries, net: Netlist, variables: list[str]) -> dict[str, Function]:
    """The outputs, with a variable for each input. A gate's function is held until its last use."""
    signals = {0: bdd.false} | dict(zip(net.inputs.values(), map(bdd.var, variables), strict=True))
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


def from_pla(bdd: Queries, pla: Pla) -> dict[str, tuple[Function, Function]]:
    r"""For each output, its on-set and its care set. A point that is on and free is in the first.

    >>> import robdd.formats.pla
    >>> bdd = robdd.BDD()
    >>> on, care = from_pla(bdd, robdd.formats.pla.read(".i 2\n.o 1\n11 1\n0- -"))["z0"]
    >>> bdd.isop(on), bdd.isop(care)
    ([{'x0': True, 'x1': True}], [{'x0': True}])
    """
    _declare(bdd, pla.inputs, cube_order(pla.cubes, len(pla.inputs)))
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


def from_cnf(bdd: Queries, cnf: Cnf) -> Function:
    """The conjunction, from the bottom of the order up, so that a step rebuilds few nodes."""
    names = cnf.variables
    _declare(bdd, names, clause_order(cnf.clauses, len(names)))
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


def from_truth_tables(bdd: Queries, truth: TruthTables) -> dict[str, Function]:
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


def _declare(bdd: Queries, names: Sequence[str], order: Iterable[int]) -> None:
    """Declare the new names as listed, which `dump` follows, but at the levels of `order`."""
    known = bdd.vars
    top_down = [name for name in map(names.__getitem__, order) if name not in known]
    bdd._store.append_variables([name for name in names if name not in known], top_down)


def _union(bdd: Queries, parts: Iterable[Function]) -> Function:
    """The disjunction as a balanced tree, holding one partial result for each of its levels."""
    stack: list[Function] = []
    for count, part in enumerate(parts, 1):
        for _ in range((count & -count).bit_length() - 1):
            part |= stack.pop()
        stack.append(part)
    return reduce(or_, reversed(stack), bdd.false)


def to_netlist(bdd: Queries, roots: Mapping[str, Function], inputs: Iterable[str]) -> Netlist:
    """A multiplexer for each node. The roots share theirs, and so do a node and its negation."""
    net = Netlist(inputs)
    _check_inputs(bdd, roots, net.inputs)
    net.outputs.update(zip(roots, net.add_nodes(*bdd.to_nodes(roots)), strict=True))
    return net


def to_pla(bdd: Queries, roots: Mapping[str, Function], inputs: Iterable[str]) -> Pla:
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


def _check_inputs(bdd: Queries, roots: Mapping[str, Function], inputs: Iterable[str]) -> None:
    known = set(inputs)
    for name, u in roots.items():
        bdd._boolean(u)
        if not known >= bdd.vars.keys() and (missing := u.support - known):
            raise ValueError(f"{name!r} depends on {min(missing)!r}, which is not among the inputs")


# First orders. Each lists the variables' numbers, which count from 0, from the top down.


def netlist_order(net: Netlist) -> list[int]:
    """Depth first from the deepest output, with the inputs of later outputs interleaved.

    A new input goes straight after the input that was met last (Fujii, Ootomo and Hori 1993).
    """
    input_count = len(net.inputs)
    operands = {gate >> 1: (a >> 1, b >> 1) for (a, b), gate in net.gates.items()}
    depth = [0] * (input_count + 1)
    for a, b in operands.values():
        depth.append(1 + max(depth[a], depth[b]))
    after = {0: 0}  # the order as a ring, in which 0 marks the top
    last_under: dict[int, int] = {}  # gate -> the input that was met last on leaving it
    for output in sorted((each >> 1 for each in net.outputs.values()), key=lambda s: -depth[s]):
        last, stack, seen = 0, [output], set()
        while stack:
            signal = stack.pop()
            if signal < 0:
                last_under[-signal] = last
            elif signal and signal not in seen:
                seen.add(signal)
                if signal <= input_count:
                    if signal not in after:
                        after[signal], after[last] = after[last], signal
                    last = signal
                elif signal in last_under:
                    last = last_under[signal]
                else:
                    stack += [-signal, *sorted(operands[signal], key=depth.__getitem__)]
    order, signal = [], after[0]
    while signal:
        order.append(signal - 1)
        signal = after[signal]
    return order + [at for at in range(input_count) if at + 1 not in after]


def cube_order(cubes: Sequence[str], input_count: int) -> list[int]:
    """The inputs that most cubes test come first; equals stay in the file's order."""
    symbols = "".join(cubes)
    return sorted(range(input_count), key=lambda at: symbols[at::input_count].count("-"))


def clause_order(clauses: Sequence[Sequence[int]], variable_count: int) -> list[int]:
    """FORCE (Aloul, Markov and Sakallah 2003), which keeps the variables of a clause close.

    Each round moves every variable to the mean centre of its clauses. The order in which the
    clauses span least is kept. Variables that are in no clause go last.
    """
    groups = [[abs(literal) - 1 for literal in clause] for clause in clauses if len(clause) > 1]
    used = {abs(literal) - 1 for clause in clauses for literal in clause}
    order = best = sorted(used)
    least = float("inf")
    for _ in range(MAX_FORCE_ROUNDS):
        place = {x: at for at, x in enumerate(order)}
        centres: dict[int, list[float]] = {x: [] for x in order}
        span = 0
        for group in groups:
            places = [place[x] for x in group]
            span += max(places) - min(places)
            centre = sum(places) / len(places)
            for x in group:
                centres[x].append(centre)
        if span == least:
            break
        if span < least:
            least, best = span, order
        goals = {x: sum(each) / len(each) if each else place[x] for x, each in centres.items()}
        order = sorted(order, key=goals.__getitem__)
    return best + [x for x in range(variable_count) if x not in used]
