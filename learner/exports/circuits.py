"""A model as a combinational circuit, in Verilog, AIGER or a PLA.

A model of bits keeps its table's ports. Any other has an input for each test, and
for each rung of a slope.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import reduce
from operator import or_

import robdd
from learner.exports import gates
from learner.exports.bdds import NO_SMALL_FORM, variable_names
from learner.exports.resubstitution import resubstituted
from learner.model import Fitted
from learner.model.target import Target
from learner.table import Column, Test
from robdd import logic
from robdd.formats import aiger, pla, verilog
from robdd.formats.netlist import FALSE, TRUE, Netlist

SIGN_WORDS = {"<=": "le", "!=": "ne", "<": "lt", ">": "gt", "=": "eq", "-": "minus"}
MAX_SLUG_LENGTH = 40
MAX_PLA_NODES = 1_000_000
QUICK_PLA_NODES = 50_000  # for a card, which has no short PLA past this, and where a cover is known
MAX_PLA_LITERALS = 10_000_000
PLA_HEADING = "# Exported from a decision graph\n"

Cover = list[tuple[str, ...]]  # each output's cubes, which have a 0, 1 or - for each input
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
    net, meanings = _small_circuit(model)
    return verilog.write(net, module, notes=meanings)


def to_aiger(model: Fitted) -> bytes:
    """The circuit of `to_verilog` in binary AIGER.

    >>> import learner
    >>> learner.fit({"a": [0, 1] * 20}, {"f": [1, 0] * 20}).to_aiger().splitlines()
    [b'aig 1 1 0 1 0', b'3', b'i0 a', b'o0 f']
    """
    net, meanings = _small_circuit(model)
    return aiger.write(net, comments=[f"{name}: {text!a}" for name, text in meanings.items()])


def to_pla(model: Fitted) -> str:
    """The circuit of `to_verilog` as a sum of products for each output.

    A model that was fitted exactly to a PLA's on-set gives no more cubes than that had.

    >>> import learner
    >>> learner.fit({"a": [0, 1] * 20}, {"f": [1, 0] * 20}).to_pla().splitlines()[3:]
    ['.ilb a', '.ob f', '.p 1', '0 1', '.e']
    """
    net, _ = circuit(model)
    inputs, cover = list(net.inputs), None
    if all(target.cover is not None and target.cutoff is None for target in model.targets):
        cover = [target.cover or () for target in model.targets]
    is_card, most = model.form == "card", MAX_PLA_LITERALS // max(len(inputs), 1)
    limit = MAX_PLA_NODES if cover is None and not is_card else QUICK_PLA_NODES
    with suppress(robdd.NodeLimitError):
        bdd, functions = functions_of(model, limit)
        cover = short_cover(bdd, functions, inputs, cube_count(cover) if cover else most) or cover
    if cover is None:
        advice = NO_SMALL_FORM if is_card else "Write AIGER or Verilog, which share nodes."
        raise robdd.NodeLimitError(f"The model is too large for a PLA. {advice}")
    return PLA_HEADING + pla.write(pla_of(inputs, list(net.outputs), cover)).decode()


def functions_of(model: Fitted, node_limit: int) -> tuple[robdd.BDD, dict[str, robdd.Function]]:
    """The function of each output port of the model's circuit, and their manager."""
    net, _ = circuit(model)
    order = dict.fromkeys(test.column.name for test in model.tests) if has_bits(model) else ()
    bdd = robdd.BDD(order or net.inputs, node_limit=node_limit)
    return bdd, logic.from_netlist(bdd, net)


def short_cover(
    bdd: robdd.BDD, functions: Mapping[str, robdd.Function], inputs: Sequence[str], most: int
) -> Cover | None:
    """A cover of at most so many cubes, or None if none is found.

    It is an irredundant cover of each function, or their points if those are fewer, as they can be
    when many functions have few inputs.
    """
    symbols = {False: "0", True: "1", None: "-"}

    def listed(products: Iterable[Mapping[str, bool]]) -> tuple[str, ...]:
        return tuple("".join(symbols[product.get(name)] for name in inputs) for product in products)

    found, covers = None, [bdd.cover(u) for u in functions.values()]
    if all(cover.product_count <= most for cover in covers):
        irredundant = list(map(listed, covers))
        if cube_count(irredundant) <= most:
            found, most = irredundant, cube_count(irredundant) - 1
    if bdd.count(reduce(or_, functions.values()), len(inputs)) <= most:
        return [listed(bdd.pick_iter(u, inputs)) for u in functions.values()]
    return found


def cube_count(cover: Cover) -> int:
    """The lines of a cover's PLA, in which a cube of several outputs stands once."""
    return len({cube for cubes in cover for cube in cubes})


def pla_of(inputs: list[str], outputs: list[str], cover: Cover) -> pla.Pla:
    marks: dict[str, list[str]] = defaultdict(lambda: ["0"] * len(outputs))
    for at, cubes in enumerate(cover):
        for cube in cubes:
            marks[cube][at] = "1"
    return pla.Pla(inputs, outputs, list(marks), list(map("".join, marks.values())))


def has_bits(model: Fitted) -> bool:
    """Whether every column held only 0 and 1, as far as the model remembers."""
    return all(map(_could_be_bit, model.columns))


def _could_be_bit(column: Column) -> bool:
    values = {column.low, column.high, *column.categories}
    return (
        column.kind in ("boolean", "integer") and values <= {None, 0, 1} and not column.has_blanks
    )


def _small_circuit(model: Fitted) -> tuple[Netlist, Meanings]:
    """The model's circuit. If its columns are bits, a search first reduces the gates."""
    net, meanings = circuit(model)
    return resubstituted(net) if has_bits(model) else net, meanings


def circuit(model: Fitted) -> tuple[Netlist, Meanings]:
    """The gates that follow the model node by node, and the meanings of their ports."""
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
