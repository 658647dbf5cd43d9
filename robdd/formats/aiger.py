"""Circuits in AIGER (Biere 2007; Biere, Heljanko and Wieringa 2011), binary and text."""

import io
import re
from collections.abc import Iterable
from typing import NamedTuple

from robdd.formats.netlist import Netlist, port_names
from robdd.formats.source import check_port_count, numbered, numbers, text_lines

# The kinds of signal, by their letters in the symbol table, with the prefixes of unnamed ones:
# inputs, latches, outputs, bad-state properties and invariant constraints.
PREFIXES = {"i": "pi", "l": "lo", "o": "po", "b": "bad", "c": "constraint"}

Gates = dict[int, tuple[int, int, int]]  # a gate's literal -> its two operands and its line


class Design(NamedTuple):
    """A circuit that may be sequential, with its latches cut open.

    The inputs of `logic` are the circuit's inputs and then its latches. Its outputs are the next
    values of the latches and the other kinds of signal, each under its symbol, such as "l0".
    """

    logic: Netlist
    names: dict[str, list[str]]  # by kind of signal
    resets: list[bool | None]  # per latch; None if it may start with either value

    @property
    def is_sequential(self) -> bool:
        return any(self.names[kind] for kind in "lbc")


def write(netlist: Netlist, binary: bool = True, comments: Iterable[str] = ()) -> bytes:
    r"""The circuit with its ports' names, in which a control or a last space becomes `_`.

    >>> net = Netlist(["a", "b"])
    >>> net.outputs["f"] = net.or_(*net.inputs.values())
    >>> write(net, binary=False)
    b'aag 3 2 0 1 1\n2\n4\n7\n6 5 3\ni0 a\ni1 b\no0 f\n'
    >>> read(write(net)).gates == net.gates
    True
    """
    net = netlist.pruned()
    inputs, gates = len(net.inputs), len(net.gates)
    sizes = f"{inputs + gates} {inputs} 0 {len(net.outputs)} {gates}"
    if binary:
        head = _lines([f"aig {sizes}", *net.outputs.values()])
        body = b"".join(_pack(gate - a) + _pack(a - b) for (a, b), gate in net.gates.items())
    else:
        head = _lines([f"aag {sizes}", *net.inputs.values(), *net.outputs.values()])
        body = _lines(f"{gate} {a} {b}" for (a, b), gate in net.gates.items())
    tail = [
        f"{kind}{at} {name}"
        for kind, ports in (("i", net.inputs), ("o", net.outputs))
        for at, name in enumerate(port_names(list(ports), r"[\x00-\x1f]|\s$"))
    ]
    if remarks := list(comments):
        tail += ["c", *remarks]
    return head + body + _lines(tail)


def _lines(items: Iterable[object]) -> bytes:
    return "".join(f"{item}\n" for item in items).encode(errors="backslashreplace")


def _pack(number: int) -> bytes:
    """Groups of seven bits, low group first, with the top bit set where more follow."""
    groups = bytearray()
    while number > 0x7F:
        groups.append(number & 0x7F | 0x80)
        number >>= 7
    groups.append(number)
    return bytes(groups)


def read(content: bytes) -> Netlist:
    """A combinational circuit. Unnamed ports are pi0, pi1, ... and po0, po1, ..."""
    design = read_design(content)
    if design.is_sequential:
        raise ValueError("line 1: it has latches or properties, so it is not combinational")
    net = design.logic
    net.outputs = dict(zip(design.names["o"], net.outputs.values(), strict=True))
    return net


def read_design(content: bytes) -> Design:
    """The circuit in a binary or text file. A mistake raises ValueError with its line."""
    if not content.startswith(b"aig"):
        content = "\n".join(text_lines(content)).encode()
    file = io.BytesIO(content)
    line = 1

    def take(count: int, meaning: str, optional: int = 0) -> list[int]:
        nonlocal line
        line += 1
        words = file.readline().decode("latin-1").split()
        words += ["0"] * min(optional, count - len(words))
        found = numbers(words, count, line, meaning)
        if max(found) > 2 * largest + 1:
            raise ValueError(f"line {line}: literal {max(found)} is past the header's last signal")
        return found

    binary, largest, counts, gate_count = _header(file.readline())
    defined = {0}

    def define(literal: int) -> int:
        if literal & 1 or literal in defined:
            raise ValueError(f"line {line}: literal {literal} is odd, constant or defined twice")
        defined.add(literal)
        return literal

    # A binary file leaves out the literal that each input, latch and gate defines.
    inputs = [define(2 * at + 2 if binary else take(1, "an input")[0]) for at in range(counts["i"])]
    outputs: dict[str, tuple[int, int]] = {}
    resets = []
    for at in range(counts["l"]):
        implied = [2 * len(defined)] if binary else []
        latch, following, reset = implied + take(3 - binary, "a latch", optional=1)
        if reset not in (0, 1, latch):
            raise ValueError(f"line {line}: a latch's reset must be 0, 1 or its own literal")
        inputs.append(define(latch))
        outputs[f"l{at}"] = following, line
        resets.append(None if reset == latch else reset == 1)
    for kind, meaning in ("o", "an output"), ("b", "a bad-state property"), ("c", "a constraint"):
        for at in range(counts[kind]):
            outputs[f"{kind}{at}"] = take(1, meaning)[0], line
    gates: Gates = {}
    for at in range(gate_count):
        if binary:
            gate = 2 * len(defined)
            a = gate - _unpack(file, gate, at, line + 1)
            b = a - _unpack(file, a, at, line + 1)
        else:
            gate, a, b = take(3, "a gate and its two operands")
        gates[define(gate)] = a, b, line + binary
    names = {kind: numbered(prefix, counts[kind]) for kind, prefix in PREFIXES.items()}
    _read_symbols(file.read(), content.count(b"\n", 0, file.tell()), names)
    # Inputs and latches become variables, so a latch with a name that is taken gets a suffix.
    variables = port_names(names["i"] + names["l"], "\0") if names["l"] else names["i"]
    names["l"] = variables[counts["i"] :]
    return Design(_connect(variables, inputs, outputs, gates), names, resets)


def _header(first: bytes) -> tuple[bool, int, dict[str, int], int]:
    """Whether the file is binary, its last signal, its signals of each kind, and its gates."""
    kind, *words = first.decode("latin-1").split() or [""]
    if kind not in ("aig", "aag"):
        raise ValueError("line 1: an AIGER file starts with 'aig' or 'aag'")
    sizes = numbers(words, min(max(len(words), 5), 9), 1, "the five sizes M I L O A")
    largest, inputs, latches, outputs, gates, bad, constraints, *liveness = [*sizes, 0, 0]
    if any(liveness):
        raise ValueError("line 1: it has justice or fairness properties; only safety is read")
    signals = inputs + latches + gates
    if signals > largest or (kind == "aig" and signals < largest):
        raise ValueError(f"line 1: M is {largest}, but I + L + A is {signals}")
    check_port_count(inputs, 1)
    counts = dict(zip(PREFIXES, (inputs, latches, outputs, bad, constraints), strict=True))
    return kind == "aig", largest, counts, gates


def _unpack(file: io.BytesIO, most: int, gate: int, line: int) -> int:
    number = 0
    for shift in range(0, 70, 7):
        if not (byte := file.read(1)):
            raise ValueError(f"line {line}: the file is cut short in gate {gate}")
        number |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80 and number <= most:
            return number
        if byte[0] < 0x80:
            break
    raise ValueError(f"line {line}: gate {gate}, at byte {file.tell()}, has no valid operand")


def _read_symbols(rest: bytes, last_line: int, names: dict[str, list[str]]) -> None:
    """Put in the names that the file gives. ABC writes binary data straight after the `c`."""
    lines: dict[tuple[str, int], int] = {}
    for line, text in enumerate(text_lines(rest), last_line - rest.count(b"\n") + 1):
        match = re.fullmatch(r"([ilobc])([0-9]{1,18}) (.+)", text.rstrip())
        if text.startswith("c") and not (match and names["c"]):
            break
        if not text.strip():
            continue
        if not match or int(match[2]) >= len(names[match[1]]):
            raise ValueError(f"line {line}: expected the name of a port, but found {text[:40]!r}")
        names[match[1]][int(match[2])] = match[3]
        lines[match[1], int(match[2])] = line
    for kind in "iob":
        first: dict[str, int] = {}
        for at, name in enumerate(names[kind]):
            if first.setdefault(name, at) != at:
                line = lines.get((kind, at)) or lines[kind, first[name]]
                raise ValueError(f"line {line}: two ports are named {name!r}")


def _connect(
    names: list[str], inputs: list[int], outputs: dict[str, tuple[int, int]], gates: Gates
) -> Netlist:
    """Add the gates, operands first: a text file may list them in any order."""
    net = Netlist(names)
    new = dict(zip([0, *inputs], [0, *net.inputs.values()], strict=True))
    entered = set()

    def literal(old: int, line: int) -> int:
        stack = [(old & ~1, line)]
        while stack:
            gate, line = stack[-1]
            if gate in new:
                stack.pop()
                continue
            if gate not in gates:
                raise ValueError(f"line {line}: no input or gate has the literal {gate}")
            a, b, line = gates[gate]
            if waiting := [(c & ~1, line) for c in (a, b) if c & ~1 not in new]:
                if gate in entered:
                    raise ValueError(f"line {line}: gate {gate} depends on itself")
                entered.add(gate)
                stack += waiting
            else:
                new[gate] = net.and_(new[a & ~1] ^ a & 1, new[b & ~1] ^ b & 1)
        return new[old & ~1] ^ old & 1

    for gate, (_, _, line) in gates.items():
        literal(gate, line)
    net.outputs = {name: literal(*each) for name, each in outputs.items()}
    return net
