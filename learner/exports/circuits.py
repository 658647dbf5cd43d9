"""A model as a combinational circuit, with an input for each test and an output for each class."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import reduce

from learner.exports.labels import label_graph, variable_names
from learner.graph import Graph
from learner.model import Fitted

FALSE, TRUE = 0, 1  # AIGER's literals: twice a variable, plus one if negated
SIGN_WORDS = {"<=": "le", "!=": "ne", "<": "lt", ">": "gt", "=": "eq", "-": "minus"}
MAX_SLUG_LENGTH = 40


def to_verilog(model: Fitted, module: str = "model") -> str:
    """A Verilog module in which exactly one output is 1: that of the predicted class.

    >>> import learner
    >>> model = learner.fit({"a": [0, 1] * 20}, ["off", "on"] * 20)
    >>> print(*(line for line in model.to_verilog().splitlines() if "assign" in line), sep="\\n")
      assign y0_off = ~t0_a;
      assign y1_on = t0_a;
    """
    if not re.fullmatch(r"[A-Za-z_]\w*", module, re.ASCII):
        raise ValueError(f"{module!r} cannot name a Verilog module. Use letters, digits and _.")
    graph = label_graph(model)
    inputs, outputs = _ports(model)
    names = list(inputs)
    arrivals: dict[int, list[str]] = defaultdict(list, {graph.root: ["1'b1"]})
    wires = []
    for number in reversed(range(len(graph.nodes))):
        test, low, high = graph.nodes[number]
        here = "" if number == graph.root else f"n{number} & "
        arrivals[low].append(f"{here}~{names[test]}")
        arrivals[high].append(f"{here}{names[test]}")
        if here:
            wires.append((f"n{number}", arrivals[number]))
    classes = [(name, arrivals[~label] or ["1'b0"]) for label, name in enumerate(outputs)]
    lines = [
        "// A decision graph. Wire nK is 1 when the inputs' path passes through node K.",
        f"module {module} (",
        ",\n".join(f"  {name}" for name in (*inputs, *outputs)),
        ");",
        *(f"  input {name};  // {meaning!a}" for name, meaning in inputs.items()),
        *(f"  output {name};  // {meaning!a}" for name, meaning in outputs.items()),
        *(f"  wire {name};" for name, _ in wires),
        *(f"  assign {name} = " + "\n    | ".join(terms) + ";" for name, terms in wires + classes),
        "endmodule",
    ]
    return "\n".join(lines) + "\n"


def to_aiger(model: Fitted) -> bytes:
    """The circuit of `to_verilog` in binary AIGER, with at most three AND gates a node.

    >>> import learner
    >>> learner.fit({"a": [0, 1] * 20}, ["off", "on"] * 20).to_aiger().splitlines()[:3]
    [b'aig 1 1 0 2 0', b'3', b'2']
    """
    graph = label_graph(model)
    inputs, outputs = _ports(model)
    gates = _Gates(len(inputs))
    if len(outputs) == 2:
        second = _multiplexers(gates, graph)
        literals = [second ^ 1, second]
    else:
        literals = _reached_classes(gates, graph, len(outputs))
    count = len(gates.outputs)
    header = [f"aig {len(inputs) + count} {len(inputs)} 0 {len(outputs)} {count}", *literals]
    body = bytearray()
    for (larger, smaller), output in gates.outputs.items():
        body += _varint(output - larger) + _varint(larger - smaller)
    symbols = [f"i{at} {name}" for at, name in enumerate(inputs)]
    symbols += [f"o{at} {name}" for at, name in enumerate(outputs)]
    comments = [f"{name}: {meaning!a}" for name, meaning in (inputs | outputs).items()]
    return _lines(header) + bytes(body) + _lines([*symbols, "c", *comments])


def _ports(model: Fitted) -> tuple[dict[str, str], dict[str, str]]:
    """Names and meanings. The numbered prefix keeps a name apart from others and from keywords."""
    return (
        {_port_name(f"t{at}", text): text for at, text in enumerate(variable_names(model))},
        {_port_name(f"y{at}", text): text for at, text in enumerate(map(str, model.labels))},
    )


def _port_name(prefix: str, meaning: str) -> str:
    words = re.findall(r"[A-Za-z0-9]+|<=|!=|[<>=]|(?<!\w)-(?=\d)", meaning)
    return "_".join([prefix, *(SIGN_WORDS.get(word, word) for word in words)])[:MAX_SLUG_LENGTH]


class _Gates:
    """AND gates over literals, with constants folded and equal gates shared."""

    def __init__(self, input_count: int) -> None:
        self.input_count = input_count
        self.outputs: dict[tuple[int, int], int] = {}  # (larger, smaller) -> literal

    def both(self, a: int, b: int) -> int:
        smaller, larger = sorted((a, b))
        if smaller in (FALSE, TRUE):
            return larger if smaller == TRUE else FALSE
        unused = 2 * (self.input_count + len(self.outputs) + 1)
        return self.outputs.setdefault((larger, smaller), unused)

    def either(self, a: int, b: int) -> int:
        return self.both(a ^ 1, b ^ 1) ^ 1

    def choose(self, test: int, high: int, low: int) -> int:
        if high == TRUE:
            return self.either(test, low)
        if low == TRUE:
            return self.either(test ^ 1, high)
        return self.either(self.both(test, high), self.both(test ^ 1, low))


def _multiplexers(gates: _Gates, graph: Graph) -> int:
    """The second of two classes, bottom up. A node above a terminal costs one gate at most."""
    literals = {~0: FALSE, ~1: TRUE}
    for number, (test, low, high) in enumerate(graph.nodes):
        literals[number] = gates.choose(2 * test + 2, literals[high], literals[low])
    return literals[graph.root]


def _reached_classes(gates: _Gates, graph: Graph, class_count: int) -> list[int]:
    """Any number of classes, top down: one gate for each edge, and one where two edges meet."""
    arrivals: dict[int, list[int]] = defaultdict(list, {graph.root: [TRUE]})
    for number in reversed(range(len(graph.nodes))):
        test, low, high = graph.nodes[number]
        here = reduce(gates.either, arrivals[number])
        arrivals[low].append(gates.both(here, 2 * test + 3))
        arrivals[high].append(gates.both(here, 2 * test + 2))
    return [reduce(gates.either, arrivals[~label], FALSE) for label in range(class_count)]


def _varint(number: int) -> bytes:
    """Groups of seven bits, low group first, with the top bit set where more follow."""
    groups = bytearray()
    while number >= 0x80:
        groups.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*groups, number])


def _lines(items: Iterable[object]) -> bytes:
    return "".join(f"{item}\n" for item in items).encode("ascii")
