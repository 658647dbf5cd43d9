"""A model as text, which determines every prediction."""

from collections import Counter
from collections.abc import Iterator

from learner.model.card_text import card_text
from learner.model.fitted import Fitted
from learner.model.graph_text import graph_lines, part_lines, rule_lines
from learner.model.words import (
    Wording,
    amount_text,
    count_text,
    counts_text,
    is_risk,
    label_text,
    leaf_text,
    share_text,
    target_name,
    wrapped,
    wrong_weight,
)


def model_text(model: Fitted) -> str:
    """A heading, the model in its form, its parts, where blanks go, and the notes."""
    words, written = Wording(model), model.written
    parts = [
        line
        for number, part in enumerate(written.parts)
        for line in part_lines(part, written.part_name(number), words)
    ]
    blanks = wrapped(note, "    ") if (note := words.blanks()) else []
    footer = [*blanks, *(f"Note: {note}" for note in model.notes)]
    if model.stopped_early:
        footer.append("Note: The search was stopped early; this is the best model found by then.")
    paragraphs = [summary(model)], list(_body(model, words)), parts, footer
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


def summary(model: Fitted) -> str:
    """The task, the size and the training rows, on one line."""
    first, tests = model.targets[0], f"{model.n_nodes:,} test" + "s" * (model.n_nodes != 1)
    total, facts = first.leaves.weights.sum(), [tests]
    if model.outputs:
        task = f"{len(model.targets)} outputs"
    elif first.is_amount:
        task = f"Amount of {target_name(first)}"
    elif is_risk(first):
        task = f"Risk that {target_name(first)} = {label_text(model.event)}"
    else:
        task = f"Class of {target_name(first)}"
    if total:
        facts.append(counts_text(first.leaves))
    if total and not model.outputs and is_risk(first):
        facts.append(f"{share_text(first.leaves.weights[:, first.event].sum() / total)} overall")
    elif total and not any(target.is_amount for target in model.targets):
        wrong = sum(wrong_weight(target).sum() for target in model.targets)
        facts.append(f"{count_text(wrong) if wrong else 'none'} wrong")
    doubt = ". With so few rows, it cannot be told from chance" * model.is_doubtful
    return f"{task}: {', '.join(facts)}{doubt}"


def _body(model: Fitted, words: Wording) -> Iterator[str]:
    if model.outputs:
        yield from _outputs(model, words)
        return
    target, graph = model.target, model.written.graph
    if target.form == "card":
        yield from card_text(model, words)
        return
    if target.form == "rules":
        yield from rule_lines(model, words)
    else:
        parents, counts = Counter(ref for node in graph.nodes for ref in node[1:]), target.nodes
        yield from graph_lines(
            graph.nodes,
            {"": graph.root},
            words.literal,
            lambda leaf: leaf_text(target, leaf).replace(" (", " (shared: ", parents[~leaf] > 1),
            lambda node: f" ({counts_text(counts, node)})" if counts and counts.rows.any() else "",
        )
    if target.cutoff is not None:
        cutoff = amount_text(100 * target.cutoff)
        yield from ("", f"{label_text(model.event)} is predicted from a risk of {cutoff}% up.")


def _outputs(model: Fitted, words: Wording) -> Iterator[str]:
    """One shared graph if each exit means the same for all outputs, and else each by itself."""
    meanings: dict[int, set[str]] = {}
    if model.form == "graph" and not any(target.is_amount for target in model.targets):
        for target in model.targets:
            for leaf in target.scores.tolist():
                label = label_text(target.labels[target.leaf_labels[leaf]])
                meanings.setdefault(leaf, set()).add(label)
    if meanings and all(len(labels) == 1 for labels in meanings.values()):
        roots = dict(zip(map(target_name, model.targets), model.written.roots, strict=True))
        yield from graph_lines(
            model.written.nodes, roots, words.literal, lambda k: min(meanings[k])
        )
        return
    for at in range(len(model.targets)):
        single = model.output(at)
        yield from [""] * bool(at)
        yield from (summary(single), "", *_body(single, Wording(single)))
