"""A model as a picture: DOT source in the layout of its form, and its drawing by Graphviz."""

import html
import re
import textwrap
from collections.abc import Callable, Iterator, Sequence

from learner.errors import OptionError, require
from learner.exports.sheets import (
    NEUTRAL,
    Cell,
    Shading,
    card_sheets,
    class_colour,
    exit_lines,
    printable,
    tint,
)
from learner.graph import Node
from learner.model import Fitted
from learner.model.target import Counts
from learner.text.view import Step, View, summary
from learner.text.words import Wording, counts_text, is_risk, label_text, target_name

LINE_LENGTH, LIST_LINE_LENGTH, TITLE_LENGTH, SENTENCE_LENGTH = 36, 64, 80, 90
BAR_POINTS = 70  # the length of a card's longest bar
MAX_NOTEBOOK_NODES = 200
MAX_DRAWN_NODES = 1000
# Graphviz's time grows with the levels that all the edges together cross: see `_span`.
MAX_CAREFUL_SPAN, MAX_DRAWN_SPAN = 1500, 50_000
RELATION = re.compile(r"(?<= )([<>!]?=|[<>]) ")

NodeLook = Callable[[int], tuple[list[str], str]]  # a node's further lines, and its colour


def to_dot(model: Fitted, *, has_title: bool = True) -> str:
    """Graphviz source for the written model: a graph, a chain of rules or a card.

    >>> import learner
    >>> model = learner.fit({"age": list(range(60))}, ["young"] * 30 + ["old"] * 30)
    >>> model.to_dot().count("->")
    2
    """
    view = View(model)
    # Wide graphs need room between their levels, or their edges run side by side.
    gap = min(1.5, 0.2 + 0.08 * model.n_nodes / max(1, len(model.tests)))
    is_tangled = _span(model) > MAX_CAREFUL_SPAN
    effort = ", nslimit=1, mclimit=0.3" * is_tangled
    title = _string([*_wrap(summary(model), TITLE_LENGTH), " "] * has_title, "\\n")
    lines = [
        f'graph [nodesep=0.25, ranksep={gap + 0.15 * is_tangled:.2f}, pad=0.15, bgcolor="white", '
        f'fontname="Helvetica", fontsize=13, labelloc=t, label={title}{effort}];',
        'node [shape=box, style="filled,rounded", fontname="Helvetica", fontsize=12, '
        'color="#666666", margin="0.12,0.06"];',
        'edge [fontname="Helvetica", fontsize=10, color="#444444", arrowsize=0.7];',
        *(
            _outputs(model, view.words, is_tangled)
            if model.outputs
            else _single(model, "", is_tangled)
        ),
        *_parts(view, is_tangled),
    ]
    return "digraph model {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def to_svg(model: Fitted, *, has_title: bool = True) -> str:
    """The picture of `to_dot` as an SVG document. Needs Graphviz."""
    _check_size(model)
    return _draw(to_dot(model, has_title=has_title), "svg").decode()


def to_png(model: Fitted, dpi: int = 96) -> bytes:
    """The picture of `to_dot` as a PNG file. Needs Graphviz."""
    if not 10 <= dpi <= 1200:
        raise ValueError(f"dpi must be between 10 and 1200, not {dpi!r}.")
    _check_size(model)
    return _draw(to_dot(model).replace("graph [", f"graph [dpi={dpi}, ", 1), "png")


def notebook_svg(model: Fitted) -> str | None:
    """The picture, or None if a notebook should show text: without Graphviz, or if it is huge."""
    if model.n_nodes > MAX_NOTEBOOK_NODES:
        return None
    try:
        return to_svg(model)
    except (ImportError, RuntimeError):
        return None


def _check_size(model: Fitted) -> None:
    if model.n_nodes > MAX_DRAWN_NODES or _span(model) > MAX_DRAWN_SPAN:
        raise OptionError(
            f"The model has {model.n_nodes} nodes and is too large or too tangled to draw. "
            "Fit with max_nodes, or export DOT and run Graphviz on it yourself.",
            "max_nodes",
        )


def _draw(source: str, kind: str) -> bytes:
    graphviz = require("graphviz", "Drawing", "plot")
    try:
        return graphviz.pipe("dot", kind, source.encode(), quiet=True)
    except graphviz.ExecutableNotFound:
        raise RuntimeError(
            "Drawing needs Graphviz's dot program on the PATH. Install Graphviz, for example "
            "with apt install graphviz or brew install graphviz."
        ) from None
    except graphviz.CalledProcessError as error:
        cause = " ".join(error.stderr.decode(errors="replace").split())
        raise RuntimeError(f"Graphviz could not draw the graph: {cause}") from None


def _span(model: Fitted) -> int:
    """About how many levels the edges between nodes cross, summed over those edges."""
    graphs = [part.nodes for part in model.written.parts]
    graphs += [model.written.nodes] * any(target.form == "graph" for target in model.targets)
    span = 0
    for nodes in graphs:
        heights: list[int] = []
        for _, *children in nodes:
            below = [heights[child] for child in children if child >= 0]
            heights.append(1 + max(below, default=0))
            span += sum(heights[-1] - height for height in below)
    return span


def _single(model: Fitted, prefix: str, is_tangled: bool) -> Iterator[str]:
    """One output. The names of its nodes start with `prefix`."""
    target, view, shading = model.target, View(model), Shading(model.target)

    def leaf_box(name: str, leaf: int, counts: Counts | None = None) -> str:
        return _exit(name, exit_lines(target, leaf, counts), shading.of_leaf(leaf))

    def look(node: int) -> tuple[list[str], str]:
        counts = target.nodes
        is_counted = counts is not None and counts.rows.any()
        return [counts_text(counts, node)] if counts and is_counted else [], shading.of_node(node)

    if view.steps is not None:
        yield from _chain(view.steps, prefix, leaf_box)
    elif target.form == "card":
        yield f'{prefix}card [shape=plain, style="", label=<{_card(view)}>];'
    else:
        yield from _graph(model.written.nodes, view.words, prefix, is_tangled, look)
        yield from (leaf_box(f"{prefix}leaf{leaf}", leaf) for leaf in target.scores.tolist())


def _outputs(model: Fitted, words: Wording, is_tangled: bool) -> Iterator[str]:
    """One shared graph if each exit is one label for all outputs, and else a frame for each."""
    targets = model.targets
    is_plain = model.form == "graph" and not any(t.is_amount or is_risk(t) for t in targets)
    exits = {
        (leaf, label_text(target.labels[target.leaf_labels[leaf]]))
        for target in targets * is_plain
        for leaf in target.scores.tolist()
    }
    if not is_plain or len(dict(exits)) < len(exits):
        for at in range(len(targets)):
            single = model.output(at)
            yield from _frame(f"o{at}", summary(single), _single(single, f"o{at}_", is_tangled))
        return
    for at, (target, root) in enumerate(zip(targets, model.written.roots, strict=True)):
        name = _label(target_name(target))
        yield f'o{at} [label={name}, shape=plain, style="", fontname="Helvetica-Bold"];'
        yield f"o{at} -> {_name('', root)};"
    yield from _graph(model.written.nodes, words, "", is_tangled)
    for leaf, text in sorted(exits):
        yield _exit(f"leaf{leaf}", [text], tint(class_colour(leaf), 0.75))


def _parts(view: View, is_tangled: bool) -> Iterator[str]:
    """Those with a short formula in one note, and each of the others as a graph."""
    model, words, formulas = view.model, view.words, []
    for number, part in enumerate(model.written.parts):
        name, prefix = words.part(number), f"p{number}_"
        if definition := view.definition(number):
            title, conditions = definition
            formulas.append(f"{name} means " + f"{title}: " * bool(title) + "; ".join(conditions))
            continue
        ends = {~ref for ref in (part.root, *(r for n in part.nodes for r in n[1:])) if ref < 0}
        boxes = (
            _exit(f"{prefix}leaf{k}", ["holds" if k else "fails"], NEUTRAL) for k in sorted(ends)
        )
        graph = _graph(part.nodes, words, prefix, is_tangled)
        yield from _frame(f"p{number}", name, [*graph, *boxes])
    if formulas:
        note = f'parts [shape=note, style=filled, fillcolor="{NEUTRAL}", label={_list(formulas)}];'
        yield f"{{rank=sink; {note}}}"


def _frame(name: str, title: str, lines: Iterator[str] | list[str]) -> Iterator[str]:
    yield f"subgraph cluster_{name} {{"
    yield f'  graph [label={_label(title, width=LIST_LINE_LENGTH)}, color="#bbbbbb", fontsize=12];'
    yield from (f"  {line}" for line in lines)
    yield "}"


def _graph(
    nodes: Sequence[Node],
    words: Wording,
    prefix: str,
    is_tangled: bool,
    look: NodeLook = lambda node: ([], NEUTRAL),
) -> Iterator[str]:
    """Each node once, however many edges reach it."""
    # A label at an edge's tail needs no level of its own, and stays near the test on a long edge.
    place = "taillabel" if is_tangled else "label"
    for node in reversed(range(len(nodes))):
        (index, low, high), (details, fill) = nodes[node], look(node)
        test = words.model.tests[index] if index >= 0 else None
        title = test.wording(blanks=False) if test else words.literal(index, True)
        border = "" if test else ", peripheries=2"
        yield f'{prefix}n{node} [label={_label(title, *details)}, fillcolor="{fill}"{border}];'
        for outcome, child in (True, high), (False, low):
            takes_blanks = bool(test and test.wording(outcome) != test.wording(outcome, False))
            text = ("yes" if outcome else "no") + " or missing" * takes_blanks
            yield _edge(f"{prefix}n{node}", _name(prefix, child), text, place)


def _chain(
    chain: list[Step], prefix: str, leaf_box: Callable[[str, int, Counts | None], str]
) -> Iterator[str]:
    """The steps down the page, each with its exit to the right."""
    *chain, last = chain
    names = [*(f"{prefix}rule{number}" for number in range(len(chain))), f"{prefix}otherwise"]
    for number, step in enumerate(chain):
        name, lines = names[number], [f"{step.title}:"] * bool(step.title)
        lines += ("\u2022 " * bool(step.title) + text for text in step.conditions)
        box = f'{name} [label={_list(lines)}, fillcolor="{NEUTRAL}", group={prefix}chain];'
        yield f"{{rank=same; {box} {leaf_box(f'{name}_exit', step.leaf, step.counts)}}}"
        yield _edge(name, f"{name}_exit", "yes")
        yield _edge(name, names[number + 1], "no")
    yield leaf_box(names[-1], last.leaf, last.counts)
    yield f"{names[-1]} [group={prefix}chain];"


def _card(view: View) -> str:
    """An HTML-like label, with the sentences under the card's lines."""
    rows = []
    for sheet in card_sheets(view):
        lines = ("<HR/>" * row[0].starts_block + _row(row) for row in sheet)
        look = 'BORDER="1" COLOR="#999999" CELLBORDER="0" CELLSPACING="0" CELLPADDING="4"'
        rows.append(f"<TR><TD><TABLE {look}>" + "\n".join(lines) + "</TABLE></TD></TR>")
    texts = *view.sentences, *view.target_notes
    rows[1:1] = (f"<TR>{_cell(Cell(text, False), SENTENCE_LENGTH)}</TR>" for text in texts)
    return f'<TABLE BORDER="0" CELLSPACING="4">{"".join(rows)}</TABLE>'


def _row(cells: list[Cell]) -> str:
    return f"<TR>{''.join(map(_cell, cells))}</TR>"


def _cell(cell: Cell, width: int = LIST_LINE_LENGTH) -> str:
    if cell.bar:
        length = max(2, round(BAR_POINTS * cell.bar))
        bar = f'<TD WIDTH="{length}" HEIGHT="10" FIXEDSIZE="TRUE" BGCOLOR="{cell.fill}"></TD>'
        row = f'<TR>{bar}<TD WIDTH="{BAR_POINTS + 2 - length}"></TD></TR>'
        look = f'BORDER="0" CELLSPACING="0" CELLPADDING="0" WIDTH="{BAR_POINTS + 2}" HEIGHT="10"'
        return f'<TD><TABLE {look} FIXEDSIZE="TRUE" ALIGN="LEFT">{row}</TABLE></TD>'
    side = "RIGHT" if cell.is_number else "LEFT"
    lines = _wrap(cell.text, width, " " * 4)
    # Graphviz expands \N and its like here too.
    text = "<BR/>".join(html.escape(line).replace("\\", "\\\\") for line in lines)
    fill = cell.fill or NEUTRAL * cell.is_heading
    text = f"<B>{text}</B>" if (cell.is_heading or cell.starts_block) and text else text
    colour = f' BGCOLOR="{fill}"' * bool(fill)
    return f'<TD ALIGN="{side}" BALIGN="{side}" VALIGN="TOP"{colour}>{text}</TD>'


def _name(prefix: str, ref: int) -> str:
    return f"{prefix}n{ref}" if ref >= 0 else f"{prefix}leaf{~ref}"


def _edge(tail: str, head: str, text: str, place: str = "label") -> str:
    return f'{tail} -> {head} [{place}=" {text} "{", style=dashed" * text.startswith("no")}];'


def _exit(name: str, lines: list[str], fill: str) -> str:
    look = f'fillcolor="{fill}", style=filled, penwidth=1.6, color=black'
    return f"{name} [label={_label(*lines)}, {look}];"


def _wrap(text: str, width: int, indent: str = "") -> list[str]:
    """Very long text gets longer lines, so that its box stays about square."""
    text = RELATION.sub("\\1\0", printable(text))  # a value stays on the line of its relation
    width = max(width, int((3 * len(text)) ** 0.5))
    lines = textwrap.wrap(text, width, subsequent_indent=indent, break_on_hyphens=False)
    return [line.replace("\0", " ") for line in lines]


def _label(*texts: str, width: int = LINE_LENGTH) -> str:
    """Centred lines."""
    return _string([line for text in texts for line in _wrap(text, width)], "\\n")


def _list(texts: list[str]) -> str:
    """Lines that are flush left."""
    return _string(
        [*(line for t in texts for line in _wrap(t, LIST_LINE_LENGTH, " " * 5)), ""], "\\l"
    )


def _string(lines: list[str], ending: str) -> str:
    """A DOT string. Graphviz reads backslashes and HTML entities even in plain labels."""
    escaped = [x.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for x in lines]
    # Graphviz reads at most 16,384 bytes as one string, but joins strings with +.
    joint = ending + '" + "' * (sum(map(len, lines)) > 1000)
    return '"' + joint.join(escaped) + '"'
