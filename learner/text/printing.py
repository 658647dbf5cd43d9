"""The view of a model as plain text, which determines every prediction."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

from learner.graph import Node
from learner.model.fitted import Fitted
from learner.text.view import View, summary
from learner.text.words import (
    WIDTH,
    aligned,
    count_text,
    counts_text,
    is_risk,
    label_text,
    leaf_text,
    share_text,
    target_name,
    wrapped,
)

MAX_DEPTH = 12  # a node deeper than this starts a block of its own, so that lines stay short
LEAST_CONDITION_WIDTH = 40  # on a card, however wide its other columns are
INDENT = " " * 8  # of the rest of a line that was broken


def model_text(model: Fitted) -> str:
    """A heading, the model in its form, its parts, what the lines do not show, and the notes."""
    view = View(model)
    parts = [line for at in range(len(model.written.parts)) for line in part_lines(view, at)]
    if model.outputs:
        body, facts = _outputs(view), view.column_notes
    else:
        body, facts = _body(view), [*view.target_notes, *view.column_notes]
    notes = (f"Note: {' '.join(note.splitlines())}" for note in view.notes)
    paragraphs = [view.heading], list(body), parts, [*_wrapped(facts), *notes]
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


def _wrapped(lines: Iterable[str], indent: str = " " * 4) -> Iterator[str]:
    return (piece for line in lines for piece in wrapped(line, indent))


def _body(view: View) -> Iterator[str]:
    model, target = view.model, view.model.target
    if view.steps is not None:
        yield from _step_lines(view)
    elif target.form == "card":
        yield from card_lines(view)
        yield from ("", *_wrapped(view.sentences))
        yield from _wrapped(f"{text} -> {leaf_text(target, k)}" for text, k in view.readings)
        yield from _band_lines(view)
    else:
        graph, counts = model.written.graph, target.nodes
        parents = Counter(ref for node in graph.nodes for ref in node[1:])
        yield from graph_lines(
            graph.nodes,
            {"": graph.root},
            view.words.literal,
            lambda leaf: leaf_text(target, leaf, is_shared=parents[~leaf] > 1),
            lambda node: f" ({counts_text(counts, node)})" if counts and counts.rows.any() else "",
        )


def _outputs(view: View) -> Iterator[str]:
    """One shared graph if each exit means the same for all outputs, and else each by itself."""
    model, meanings = view.model, dict[int, set[str]]()
    targets = model.targets
    if model.form == "graph" and not any(t.is_amount or t.cutoff is not None for t in targets):
        for target in targets:
            for leaf in target.scores.tolist():
                label = label_text(target.labels[target.leaf_labels[leaf]])
                meanings.setdefault(leaf, set()).add(label)
    if meanings and all(len(labels) == 1 for labels in meanings.values()):
        roots = dict(zip(map(target_name, targets), model.written.roots, strict=True))
        literal = view.words.literal
        yield from graph_lines(model.written.nodes, roots, literal, lambda k: min(meanings[k]))
        return
    for at in range(len(targets)):
        single = View(model.output(at))
        single.words.follow(view.words)
        if at:
            yield ""
        yield from (summary(single.model), "", *_body(single), *_wrapped(single.target_notes))


def _step_lines(view: View) -> Iterator[str]:
    assert view.steps is not None
    *steps, last = view.steps
    target, words = view.model.target, view.words
    parts = {words.literal(~at, True) for at in range(len(view.model.written.parts))}
    for number, (title, conditions, leaf, counts) in enumerate(steps):
        if title == "any of" and parts.issuperset(conditions):
            title, conditions = "", [" or ".join(conditions)]
        answer = ("else " if number else "") + leaf_text(target, leaf, counts)
        yield from wrapped(f"{answer} if {title}".rstrip() + ":", INDENT)
        yield from _wrapped(("    " + text for text in conditions), INDENT)
    ending = "otherwise " if steps else "always -> "
    yield from wrapped(ending + leaf_text(target, last.leaf, last.counts), INDENT)


def card_lines(view: View) -> list[str]:
    """A card's table: each block's column once, and then a line for each row."""
    is_softmax = not view.model.target.has_leaves
    heading = "Points for" if is_softmax else ""
    table = [["", heading, *view.point_titles, "Effect", "Rows", "If missing", ""]]
    for row in view.rows:
        title = f"{row.title}:" if row.starts_block and row.title else ""
        points = [own or "." for own in row.points]
        mark = "pinned" if row.is_pinned else ""
        table.append([title, row.condition, *points, row.effect, row.rows, row.missing, mark])
    if len(table) == 1:
        return []
    kept = [at for at in range(len(table[0])) if at < 2 or any(row[at] for row in table[1:])]
    table, gap = [[row[at] for at in kept] for row in table], 2 if is_softmax else 3

    def spare() -> int:
        """The width that is left for the conditions."""
        return WIDTH - sum(
            max(len(row[at]) for row in table) + gap for at in range(len(kept)) if at != 1
        )

    wanted = min(max(len(row[1]) for row in table), LEAST_CONDITION_WIDTH)
    if is_softmax and spare() < wanted:
        table[0][2 : 2 + len(view.point_titles)] = _short_titles(view.point_titles)
    titles = [row[0] for row in table]
    if is_narrow := spare() < wanted:  # then each column's name stands above its lines
        table, gap = [["", *row[1:]] for row in table], gap - 1
    width, laid = max(spare(), LEAST_CONDITION_WIDTH), []
    for _, condition, *cells in table:
        *above, last = wrapped(condition, "    ", width)
        laid.append([[text, *[""] * len(cells)] for text in above] + [[last, *cells]])
    rest = iter(aligned([row for rows in laid for row in rows], gap=gap))
    margin = 2 if is_narrow else max(map(len, titles)) + gap
    blocks: list[list[str]] = [[]]
    for title, rows in zip(titles, laid, strict=True):
        if title:
            blocks.append([title] if is_narrow else [])
        for _ in rows:
            blocks[-1].append(("" if is_narrow else title).ljust(margin) + next(rest))
            title = ""
    # A gap sets off each long block, so its other lines are not misread if its first is deleted.
    lines = blocks[0] + blocks[1] if len(blocks) > 1 else blocks[0]
    for above, block in pairwise(blocks[1:]):
        if max(len(above), len(block)) > 1 and not is_narrow:
            lines.append("")
        lines += block
    return lines


def _short_titles(titles: list[str]) -> list[str]:
    """The classes by their first letters or, if those are alike, by their places in the list."""
    short = [title if len(title) <= 5 else title[:4] + "." for title in titles]
    is_clear = len(set(short)) == len(short) and all(title[0] not in "'\"" for title in titles)
    return short if is_clear else [f"({at})" for at in range(1, len(titles) + 1)]


def _band_lines(view: View) -> list[str]:
    """For each band of totals, the mean risk that the card gave its rows, and what happened."""
    if not is_risk(view.model.target) or len(view.bands) < 2:
        return []
    table = [["Total", "Risk", "Observed", "Rows"]]
    for band in view.bands:
        shares = share_text(band.value), share_text(band.observed or 0)
        table.append([band.totals, *shares, count_text(band.rows)])
    lines = aligned(list(zip(*table, strict=True)), gap=3)
    return ["", *(lines if len(lines[0]) <= WIDTH else aligned(table, left=(), gap=3))]


def part_lines(view: View, number: int) -> list[str]:
    """A part's definition: as a formula if it has one, and else as a graph."""
    name, part = view.words.part(number), view.model.written.parts[number]
    if definition := view.definition(number):
        title, conditions = definition
        formula = (f"{title}: " if title else "") + "; ".join(conditions)
        return wrapped(f"{name} means {formula}", INDENT)
    ends = ("fails", "holds").__getitem__
    prefix = f"{name[1:-1] if name[1:-1].isidentifier() else number + 1}."
    return list(
        graph_lines(
            part.nodes, {f"{name} means": part.root}, view.words.literal, ends, prefix=prefix
        )
    )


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

    >>> wording = lambda test, outcome: "ab"[test] if outcome else "not " + "ab"[test]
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
            is_end = child < 0 or child in numbers
            rest = ending(child) if is_end else node_text(child)
            yield from wrapped(indent + wording(nodes[node][0], outcome) + rest, indent + INDENT)
            if not is_end:
                stack += (child, False, depth + 1), (child, True, depth + 1)

    for title, root in roots.items():
        if root < 0 or root in numbers:
            yield (title or "always") + ending(root)
        else:
            if title:
                yield f"{title}:"
            yield from block(root, "    " if title else "")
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
