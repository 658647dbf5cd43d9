"""Combinational circuits in AIGER (Biere 2007), binary (`aig`) and text (`aag`)."""

import io
import re
from collections.abc import Iterable

from robdd.formats.netlist import Netlist, port_names
from robdd.formats.source import check_port_count, numbered, numbers, text_lines

Gates = dict[int, tuple[int, int, int]]  # a gate's literal -> its two operands and its line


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
    """The circuit in either kind of file. Unnamed ports are pi0, pi1, ... and po0, po1, ..."""
    if not content.startswith(b"aig"):
        content = "\n".join(text_lines(content)).encode()
    file = io.BytesIO(content)
    line = 1

    def take(count: int, meaning: str) -> list[int]:
        nonlocal line
        line += 1
        found = numbers(file.readline().decode("latin-1").split(), count, line, meaning)
        if max(found) > 2 * largest + 1:
            raise ValueError(f"line {line}: literal {max(found)} is past the header's last signal")
        return found

    binary, largest, input_count, output_count, gate_count = _header(file.readline())
    gates: Gates = {}
    defined = {0}

    def define(literal: int) -> int:
        if literal & 1 or literal in defined:
            raise ValueError(f"line {line}: literal {literal} is odd, constant or defined twice")
        defined.add(literal)
        return literal

    inputs = [define(2 * at + 2 if binary else take(1, "an input")[0]) for at in range(input_count)]
    outputs = [(take(1, "an output")[0], line) for _ in range(output_count)]
    for at in range(gate_count):
        if binary:
            gate = 2 * (input_count + at + 1)
            a = gate - _unpack(file, gate, at, line + 1)
            b = a - _unpack(file, a, at, line + 1)
        else:
            gate, a, b = take(3, "a gate and its two operands")
        gates[define(gate)] = a, b, line + binary
    names = {"i": numbered("pi", input_count), "o": numbered("po", output_count)}
    _read_symbols(file.read(), content.count(b"\n", 0, file.tell()), names)
    return _connect(names, inputs, outputs, gates)


def _header(first: bytes) -> tuple[bool, int, int, int, int]:
    kind, *words = first.decode("latin-1").split() or [""]
    if kind not in ("aig", "aag"):
        raise ValueError("line 1: an AIGER file starts with 'aig' or 'aag'")
    sizes = numbers(words, min(max(len(words), 5), 9), 1, "the five sizes M I L O A")
    largest, inputs, latches, outputs, gates, *properties = sizes
    if latches or any(properties):
        raise ValueError("line 1: it has latches or properties; only combinational logic is read")
    if inputs + gates > largest or (kind == "aig" and inputs + gates < largest):
        raise ValueError(f"line 1: M is {largest}, but I + L + A is {inputs + gates}")
    check_port_count(inputs, 1)
    return kind == "aig", largest, inputs, outputs, gates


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
        if text.startswith("c"):
            break
        if not text.strip():
            continue
        match = re.fullmatch(r"([io])([0-9]{1,18}) (.+)", text.rstrip())
        if not match or int(match[2]) >= len(names[match[1]]):
            raise ValueError(f"line {line}: expected the name of a port, but found {text[:40]!r}")
        names[match[1]][int(match[2])] = match[3]
        lines[match[1], int(match[2])] = line
    for kind, ports in names.items():
        first: dict[str, int] = {}
        for at, name in enumerate(ports):
            if first.setdefault(name, at) != at:
                line = lines.get((kind, at)) or lines[kind, first[name]]
                raise ValueError(f"line {line}: two ports are named {name!r}")


def _connect(
    names: dict[str, list[str]], inputs: list[int], outputs: list[tuple[int, int]], gates: Gates
) -> Netlist:
    """Add the gates, operands first: a text file may list them in any order."""
    net = Netlist(names["i"])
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
    net.outputs = {name: literal(*each) for name, each in zip(names["o"], outputs, strict=True)}
    return net
