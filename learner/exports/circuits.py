"""A model as a combinational circuit, in Verilog, AIGER or a PLA.

A model of bits keeps its table's ports. Any other has an input for each test, and
for each rung of a slope.
"""

import re
from collections.abc import Iterator

import robdd
from learner.exports import gates
from learner.exports.bdds import NO_SMALL_FORM, variable_names
from learner.model import Fitted
from learner.model.target import Target
from learner.table import Column, Test
from robdd import logic
from robdd.formats import aiger, pla, verilog
from robdd.formats.netlist import FALSE, TRUE, Netlist

SIGN_WORDS = {"<=": "le", "!=": "ne", "<": "lt", ">": "gt", "=": "eq", "-": "minus"}
MAX_SLUG_LENGTH = 40
MAX_PLA_NODES = 1_000_000
PLA_HEADING = "# Exported from a decision graph\n"

Meanings = dict[str, str]  # of the ports whose names are not the user's own


def to_verilog(model: Fitted, module: str = "model") -> str:
    """A Verilog module of AND gates and inverters.

    >>> import learner
    >>> model = learner.fit({"a": [0, 1] * 20}, {"f": [1, 0] * 20})
    >>> print(*model.to_verilog().splitlines()[-4:-1], sep="\\n")
      input a;
      output f;
      assign f = ~a;
    """
    if not re.fullmatch(r"[A-Za-z_]\w*", module, re.ASCII) or module in verilog.KEYWORDS:
        raise ValueError(
            f"{module!r} cannot name a Verilog module. Use letters, digits and _, and no keyword."
        )
    net, meanings = circuit(model)
    return verilog.write(net, module, notes=meanings)


def to_aiger(model: Fitted) -> bytes:
    """The circuit of `to_verilog` in binary AIGER.

    >>> import learner
    >>> learner.fit({"a": [0, 1] * 20}, {"f": [1, 0] * 20}).to_aiger().splitlines()
    [b'aig 1 1 0 1 0', b'3', b'i0 a', b'o0 f']
    """
    net, meanings = circuit(model)
    return aiger.write(net, comments=[f"{name}: {text!a}" for name, text in meanings.items()])


def to_pla(model: Fitted) -> str:
    """The circuit of `to_verilog` as an irredundant sum of products for each output.

    >>> import learner
    >>> learner.fit({"a": [0, 1] * 20}, {"f": [1, 0] * 20}).to_pla().splitlines()[3:]
    ['.ilb a', '.ob f', '.p 1', '0 1', '.e']
    """
    model = model.expanded()
    net, _ = circuit(model)
    order = dict.fromkeys(test.column.name for test in model.tests) if has_bits(model) else ()
    bdd = robdd.BDD(order or net.inputs, node_limit=MAX_PLA_NODES)
    try:
        cubes = logic.to_pla(bdd, logic.from_netlist(bdd, net), net.inputs)
    except robdd.NodeLimitError as error:
        if model.form != "card":
            raise
        raise robdd.NodeLimitError(NO_SMALL_FORM) from error
    return PLA_HEADING + pla.write(cubes).decode()


def has_bits(model: Fitted) -> bool:
    """Whether every column held only 0 and 1, as far as the model remembers."""
    return all(map(_could_be_bit, model.columns))


def _could_be_bit(column: Column) -> bool:
    values = {column.low, column.high, *column.categories}
    return (
        column.kind in ("boolean", "integer") and values <= {None, 0, 1} and not column.has_blanks
    )


def circuit(model: Fitted) -> tuple[Netlist, Meanings]:
    model.require_fitted()
    model = model.expanded()
    is_bits, meanings = has_bits(model), {}
    if is_bits:
        net = Netlist(column.name for column in model.columns)
        tests = {test: _of_bit(test, net) for test in model.tests}
    else:
        meanings = {_slug(f"t{at}", text): text for at, text in enumerate(variable_names(model))}
        net = Netlist(meanings)
        tests = dict(zip(model.tests, net.inputs.values(), strict=True))
    for at, target in enumerate(model.targets):
        ports = list(_ports(target, is_bits, bool(model.outputs)))
        wanted, single = [scores for _, _, scores in ports], model.output(at)
        asked = gates.with_parts(net, single.written, [tests[test] for test in single.tests])
        if not target.has_leaves:
            wins = gates.softmax_gates(net, single, asked)
            literals = [wins[label] for (label,) in wanted]
        elif target.form == "card":
            literals = gates.card_gates(net, single, asked, wanted)
        else:
            literals = gates.graph_gates(net, single.written.graph, asked, wanted)
        for (name, meaning, _), literal in zip(ports, literals, strict=True):
            while name in net.outputs or name in net.inputs:
                name += "_"
            net.outputs[name] = literal
            meanings |= {name: meaning} if meaning is not None else {}
    return net, meanings


def _of_bit(test: Test, net: Netlist) -> int:
    low, high = (TRUE if test.holds_known(bit) else FALSE for bit in (False, True))
    return net.mux(net.inputs[test.column.name], high, low)


def _ports(
    target: Target, is_bits: bool, is_one_of_many: bool
) -> Iterator[tuple[str, str | None, set[int]]]:
    """The name and meaning of each of a target's ports, and the scores at which it is 1.

    Under a softmax, the position of the predicted class stands for the score.
    """
    name, scores = target.name or "y", target.scores.tolist()
    if target.is_amount:
        for bit in range(max(1, (scores[-1] - scores[0]).bit_length())):
            meaning = f"bit {bit} of the score of {name}, counted from {scores[0]}"
            yield f"{name}_{bit}", meaning, {s for s in scores if s - scores[0] >> bit & 1}
        return
    labels = {score: target.labels[target.leaf_labels[target.leaf(score)]] for score in scores}
    if not target.has_leaves:
        labels = dict(enumerate(target.labels))
    scores = list(labels)
    if (is_bits or is_one_of_many) and all(label in (0, 1) for label in target.labels):
        yield name, None, {score for score in scores if labels[score]}
        return
    for at, label in enumerate(target.labels):
        port = f"{name}_{label}" if is_one_of_many else _slug(f"y{at}", str(label))
        yield port, str(label), {score for score in scores if labels[score] == label}


def _slug(prefix: str, meaning: str) -> str:
    """The numbered prefix keeps a name apart from others and from keywords."""
    words = re.findall(r"[A-Za-z0-9]+|<=|!=|[<>=]|(?<!\w)-(?=\d)", meaning)
    return "_".join([prefix, *(SIGN_WORDS.get(word, word) for word in words)])[:MAX_SLUG_LENGTH]
