"""A model as a picture: DOT source, and its drawing by Graphviz."""

import colorsys
import textwrap
from collections.abc import Iterator

import numpy as np

from learner.extras import require
from learner.graph import Graph
from learner.model import Fitted
from learner.model.words import count_text, label_text, rows_text

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
PALETTE = ("56b4e9", "e69f00", "009e73", "cc79a7", "f0e442", "d55e00", "0072b2")
LINE_LENGTH = 32
MAX_NOTEBOOK_NODES = 200
MAX_DRAWN_NODES = 1000
# Graphviz's time grows with the levels that all the edges together cross: see `_span`.
MAX_CAREFUL_SPAN, MAX_DRAWN_SPAN = 1500, 50_000


def to_dot(model: Fitted) -> str:
    """Graphviz source in which every node and leaf is drawn once, however many edges reach it.

    Colour shows the commonest class of the training rows, and is stronger where it is purer.

    >>> import learner
    >>> model = learner.fit({"age": list(range(60))}, ["young"] * 30 + ["old"] * 30)
    >>> model.to_dot().count("->")
    2
    """
    # Wide graphs need room between their levels, or their edges run side by side.
    gap = min(1.5, 0.2 + 0.08 * model.n_nodes / max(1, len(model.tests)))
    # A label at an edge's tail needs no level of its own, and stays near the test on a long edge.
    is_tangled = _span(model.graph) > MAX_CAREFUL_SPAN
    place, effort = ("taillabel", ", nslimit=1, mclimit=0.3") if is_tangled else ("label", "")
    gap += 0.15 * is_tangled
    lines = [
        f'graph [nodesep=0.25, ranksep={gap:.2f}, pad=0.15, bgcolor="white"{effort}];',
        'node [shape=box, style="filled,rounded", fontname="Helvetica", fontsize=12, '
        'color="#666666", margin="0.12,0.06"];',
        'edge [fontname="Helvetica", fontsize=10, color="#444444", arrowsize=0.7];',
        *(line for node in reversed(range(model.n_nodes)) for line in _node(model, node, place)),
        *(_leaf(model, leaf) for leaf in range(len(model.leaf_counts))),
    ]
    return "digraph model {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def to_svg(model: Fitted) -> str:
    """The picture of `to_dot` as an SVG document. Needs Graphviz."""
    return _draw(model, to_dot(model), "svg").decode()


def to_png(model: Fitted, dpi: int = 96) -> bytes:
    """The picture of `to_dot` as a PNG file. Needs Graphviz."""
    if not 10 <= dpi <= 1200:
        raise ValueError(f"dpi must be between 10 and 1200, not {dpi!r}.")
    return _draw(model, to_dot(model).replace("graph [", f"graph [dpi={dpi}, ", 1), "png")


def notebook_svg(model: Fitted) -> str | None:
    """The picture, or None if a notebook should show text: without Graphviz, or if it is huge."""
    if model.n_nodes > MAX_NOTEBOOK_NODES:
        return None
    try:
        return to_svg(model)
    except (ImportError, RuntimeError):
        return None


def _draw(model: Fitted, source: str, kind: str) -> bytes:
    if model.n_nodes > MAX_DRAWN_NODES or _span(model.graph) > MAX_DRAWN_SPAN:
        raise ValueError(
            f"The graph has {model.n_nodes} nodes and is too large or too tangled to draw. "
            "Fit with max_nodes, or export DOT and run Graphviz on it yourself."
        )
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


def _span(graph: Graph) -> int:
    """About how many levels the edges between nodes cross, summed over those edges."""
    heights: list[int] = []
    span = 0
    for _, *children in graph.nodes:
        below = [heights[child] for child in children if child >= 0]
        heights.append(1 + max(below, default=0))
        span += sum(heights[-1] - height for height in below)
    return span


def _node(model: Fitted, node: int, place: str) -> Iterator[str]:
    index, low, high = model.graph.nodes[node]
    test, counts = model.tests[index], model.node_counts[node]
    label = _label(test.wording(blanks=False), rows_text(counts.sum()))
    fill = _colour(int(counts.argmax()), 0.35 * _purity(counts))
    yield f'n{node} [label={label}, fillcolor="{fill}"];'
    for outcome, child in (True, high), (False, low):
        takes_blanks = test.wording(outcome) != test.wording(outcome, blanks=False)
        text = ("yes" if outcome else "no") + " or missing" * takes_blanks
        target = f"n{child}" if child >= 0 else f"leaf{~child}"
        yield f'n{node} -> {target} [{place}=" {text} "{"" if outcome else ", style=dashed"}];'


def _leaf(model: Fitted, leaf: int) -> str:
    label, counts = model.leaf_labels[leaf], model.leaf_counts[leaf]
    wrong = f"{count_text(counts.sum() - counts[label])} wrong"
    text = _label(label_text(model.labels[label]), rows_text(counts.sum()), wrong)
    fill = _colour(label, 0.35 + 0.4 * _purity(counts))
    return (
        f'leaf{leaf} [label={text}, fillcolor="{fill}", style=filled, penwidth=1.6, color=black];'
    )


def _purity(counts: np.ndarray) -> float:
    """The lead of the commonest class over the next, from 0 to 1."""
    second, first = np.sort([0, *counts])[-2:]
    return float((first - second) / first) if first else 0.0


def _colour(label: int, strength: float) -> str:
    """A class's colour mixed with white. Hues past the palette step by the golden angle."""
    if label < len(PALETTE):
        channels = [value / 255 for value in bytes.fromhex(PALETTE[label])]
    else:
        channels = list(colorsys.hsv_to_rgb(label * 0.381966 % 1, 0.6, 0.9))
    return "#" + bytes(round(255 * (1 - strength * (1 - value))) for value in channels).hex()


def _label(title: str, *details: str) -> str:
    """A DOT string. Graphviz reads backslashes and HTML entities even in plain labels."""
    printable = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in title)
    width = max(LINE_LENGTH, int((3 * len(printable)) ** 0.5))
    lines = [*textwrap.wrap(printable, width, break_on_hyphens=False), *details]
    escaped = [x.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for x in lines]
    # Graphviz reads at most 16,384 bytes as one string, but joins strings with +.
    joint = '\\n" + "' if len(printable) > 1000 else "\\n"
    return '"' + joint.join(escaped) + '"'
