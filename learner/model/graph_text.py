"""Graphs as indented text, in which each shared node is written once, and chains as rules."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from learner.graph import NO, YES, Graph, Node
from learner.model.census import Counts
from learner.model.fitted import Fitted
from learner.model.words import Wording, leaf_text, wrapped
from learner.written import rules_of

MAX_DEPTH = 12  # a node deeper than this starts a block of its own, so that lines stay short


def graph_lines(
    nodes: Sequence[Node],
    roots: Mapping[str, int],
    wording: Callable[[int, bool], str],
    terminal_text: Callable[[int], str],
    node_text: Callable[[int], str] = lambda node: "",
    prefix: str = "",
) -> Iterator[str]:
    """One line for each edge. A node with several parents gets a number and its own block.

    Each root is printed under its title, unless that is empty. The numbers follow `prefix`.

    >>> wording = lambda test, outcome: ("not ", "")[outcome] + "ab"[test]
    >>> print(*graph_lines([(1, ~0, ~1), (0, 0, ~1)], {"": 1}, wording, str), sep="\\n")
    a -> 1
    not a
    |   b -> 1
    |   not b -> 0
    """
    numbers = _number_blocks(nodes, list(roots.values()))

    def ending(ref: int) -> str:
        return f" -> {terminal_text(~ref)}" if ref < 0 else f" -> go to [{prefix}{numbers[ref]}]"

    def block(top: int, margin: str) -> Iterator[str]:
        stack = [(top, False, 0), (top, True, 0)]
        while stack:
            node, outcome, depth = stack.pop()
            child, indent = nodes[node][1 + outcome], margin + "|   " * depth
            *above, last = wrapped(indent + wording(nodes[node][0], outcome), indent + " " * 8)
            yield from above
            if child < 0 or child in numbers:
                yield last + ending(child)
            else:
                yield last + node_text(child)
                stack += (child, False, depth + 1), (child, True, depth + 1)

    for title, root in roots.items():
        if root < 0 or root in numbers:
            yield (title or "always") + ending(root)
        else:
            yield from [f"{title}:"] * bool(title)
            yield from block(root, "    " * bool(title))
    for top, number in numbers.items():
        yield from ("", f"[{prefix}{number}]{node_text(top)}")
        yield from block(top, "    ")


def _number_blocks(nodes: Sequence[Node], roots: list[int]) -> dict[int, int]:
    """The nodes that head a block, numbered so that every `go to` points down the page."""
    parents = Counter([*roots, *(child for _, *children in nodes for child in children)])
    depths = dict.fromkeys(roots, 0)
    numbers: dict[int, int] = {}
    for node in reversed(range(len(nodes))):
        if parents[node] > 1 or depths[node] > MAX_DEPTH:
            numbers[node], depths[node] = len(numbers) + 1, 0
        depths.update(dict.fromkeys(nodes[node][1:], depths[node] + 1))
    return numbers


class Run(NamedTuple):
    """Neighbouring rules that lead to one leaf, and the training rows that they send there."""

    conditions: list[str]  # none for the rows that meet no rule
    leaf: int
    counts: Counts | None  # None if those are all the leaf's


def rule_runs(model: Fitted, words: Wording) -> list[Run]:
    """The runs of a chain of rules in their order, and last the rows that are left."""
    graph, target = model.written.graph, model.target
    (rules, otherwise), head = rules_of(graph), graph.root
    runs: list[tuple[list[str], int, list[tuple[int, bool]]]] = []  # with the edges to the leaf
    failures: list[tuple[int, bool]] = []
    for literals, end in rules:
        if not runs or runs[-1][1] != ~end:
            runs.append(([], ~end, []))
        node, failures = head, []
        for _, outcome in literals:
            failures.append((node, not outcome))
            head, node = graph.nodes[node][2 - outcome], graph.nodes[node][1 + outcome]
        runs[-1][0].append(words.conjunction(literals))
        runs[-1][2].append((failures[-1][0], literals[-1][1]))
    runs.append(([], ~otherwise, failures))
    uses = Counter(leaf for _, leaf, _ in runs)
    return [
        Run(texts, leaf, target.on_edges(edges) if uses[leaf] > 1 else None)
        for texts, leaf, edges in runs
    ]


def rule_lines(model: Fitted, words: Wording) -> Iterator[str]:
    """A chain of rules. Neighbours that lead to one exit are listed under it."""
    *runs, last = rule_runs(model, words)
    for number, (texts, leaf, counts) in enumerate(runs):
        answer = leaf_text(model.target, leaf, counts)
        yield f"{'else ' * bool(number)}{answer} if{' any of' * (len(texts) > 1)}:"
        for text in texts:
            yield from wrapped("    " + text, " " * 8)
    yield ("otherwise " if runs else "always -> ") + leaf_text(model.target, last.leaf, last.counts)


def part_lines(part: Graph, name: str, words: Wording) -> list[str]:
    """A part's definition: as a formula if it has a short one, and else as a graph."""
    if formula := _formula(part, words):
        return wrapped(f"<{name}> means {formula}", " " * 8)
    roots = {f"<{name}>": part.root}
    return list(graph_lines(part.nodes, roots, words.literal, _yes_or_no, prefix=f"{name}."))


def _yes_or_no(terminal: int) -> str:
    return "holds" if terminal else "fails"


def _formula(part: Graph, words: Wording) -> str | None:
    if part.root < 0:
        return None
    test, low, high = part.nodes[part.root]
    if min(low, high) >= 0:
        (second, *ends), (other, *other_ends) = part.nodes[low], part.nodes[high]
        if second == other and ends == other_ends[::-1] and max(ends) < 0:
            pair = words.literal(test, True), words.literal(second, ends[1] == YES)
            return "exactly one of: " + "; ".join(pair)
    with suppress(ValueError):
        rules, otherwise = rules_of(part)
        ends = [end for _, end in rules]
        if otherwise == NO and set(ends) == {YES}:
            terms = [words.conjunction(literals) for literals, _ in rules]
            return terms[0] if len(terms) == 1 else "any of: " + "; ".join(terms)
        if otherwise == YES and ends == [NO]:
            negated = (words.literal(test, not outcome) for test, outcome in rules[0][0])
            return "any of: " + "; ".join(negated)
    return None
