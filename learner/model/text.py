"""A graph as indented text, in which each shared node is written once."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from learner.graph import Graph
from learner.table.column import quoted

if TYPE_CHECKING:
    from learner.model.fitted import Fitted

MAX_DEPTH = 12  # a node deeper than this starts a block of its own, so that lines stay short


def graph_lines(
    graph: Graph,
    wording: Callable[[int, bool], str],
    terminal_text: Callable[[int], str],
    node_text: Callable[[int], str] = lambda node: "",
) -> Iterator[str]:
    """One line for each edge. A node with several parents gets a number and its own block.

    >>> graph = Graph(((1, ~0, ~1), (0, 0, ~1)), root=1)
    >>> wording = lambda test, outcome: ("not ", "")[outcome] + "ab"[test]
    >>> print(*graph_lines(graph, wording, str), sep="\\n")
    a -> 1
    not a
    |   b -> 1
    |   not b -> 0
    """
    if graph.root < 0:
        yield f"always -> {terminal_text(~graph.root)}"
        return
    numbers = _number_blocks(graph)
    for top in (graph.root, *numbers):
        if top != graph.root:
            yield ""
            yield f"[{numbers[top]}]{node_text(top)}"
        margin = "" if top == graph.root else "    "
        stack = [(top, False, 0), (top, True, 0)]
        while stack:
            node, outcome, depth = stack.pop()
            child = graph.nodes[node][1 + outcome]
            line = margin + "|   " * depth + wording(graph.nodes[node][0], outcome)
            if child < 0:
                yield f"{line} -> {terminal_text(~child)}"
            elif child in numbers:
                yield f"{line} -> go to [{numbers[child]}]"
            else:
                yield line + node_text(child)
                stack += (child, False, depth + 1), (child, True, depth + 1)


def _number_blocks(graph: Graph) -> dict[int, int]:
    """The nodes that head a block, numbered so that every `go to` points down the page."""
    parents = Counter(child for _, *children in graph.nodes for child in children)
    depths = {graph.root: 0}
    numbers: dict[int, int] = {}
    for node in reversed(range(len(graph.nodes))):
        if parents[node] > 1 or depths[node] > MAX_DEPTH:
            numbers[node], depths[node] = len(numbers) + 1, 0
        depths.update(dict.fromkeys(graph.nodes[node][1:], depths[node] + 1))
    return numbers


def count_text(count: float) -> str:
    """A weighted number of rows, with no more digits than a reader needs.

    >>> count_text(1200.0), count_text(2.46), count_text(0.004)
    ('1200', '2.5', '0.004')
    """
    return f"{count:.1f}".removesuffix(".0") if count >= 1 else f"{count:.2g}"


def rows_text(count: float) -> str:
    text = count_text(count)
    return f"{text} row" if text == "1" else f"{text} rows"


def label_text(label: Any) -> str:
    return quoted(label) if isinstance(label, str) else str(label)


def model_text(model: "Fitted") -> str:
    """A heading, the graph, where blanks go, and the notes."""
    tests = model.tests
    lines = graph_lines(
        model.graph,
        lambda test, outcome: tests[test].wording(outcome) + _star(model, test, outcome),
        lambda leaf: _leaf_text(model, leaf),
        lambda node: f" ({rows_text(model.node_counts[node].sum())})",
    )
    footer = [f"Note: {note}" for note in model.notes]
    if model.stopped_early:
        footer.append("Note: The search was stopped early; this is the best graph found by then.")
    if any(not test.column.has_blanks for test in tests):
        footer.insert(0, "* A blank goes this way; the column had none in training.")
    return "\n".join([summary(model), "", *lines, *_paragraph(footer)])


def summary(model: "Fitted") -> str:
    total = model.leaf_counts.sum()
    wrong = sum(_wrong(model, leaf) for leaf in range(len(model.leaf_counts)))
    nodes = f"{model.n_nodes} node" + "s" * (model.n_nodes != 1)
    return (
        f"Decision graph: {nodes}, {rows_text(total)}, {count_text(wrong)} wrong, "
        f"{model.description_length.total:.1f} bits"
    )


def _paragraph(lines: Sequence[str]) -> list[str]:
    return ["", *lines] if lines else []


def _star(model: "Fitted", test: int, outcome: bool) -> str:
    found = model.tests[test]
    return " *" if outcome == found.blank and not found.column.has_blanks else ""


def _wrong(model: "Fitted", leaf: int) -> float:
    counts = model.leaf_counts[leaf]
    return float(counts.sum() - counts[model.leaf_labels[leaf]])


def _leaf_text(model: "Fitted", leaf: int) -> str:
    label = label_text(model.labels[model.leaf_labels[leaf]])
    counts = f"{rows_text(model.leaf_counts[leaf].sum())}, {count_text(_wrong(model, leaf))} wrong"
    if model.parent_counts[leaf] > 1:
        return f"{label} (shared leaf: {counts})"
    return f"{label} ({counts})"
