"""A model, its figures and its checks on one HTML page, which needs no script and no network.

This module gathers what the page says, and the template report.html lays it out.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

from learner.evaluation import Drift, drift, evaluate, evaluate_training, summary
from learner.evaluation.summary import MAX_MATRIX_CLASSES, Grid
from learner.exports import pictures, plots
from learner.exports.sheets import (
    HIGH,
    LOW,
    Cell,
    Shading,
    Sheet,
    card_sheets,
    class_colour,
    exit_lines,
    printable,
)
from learner.model import Fitted
from learner.model.points import Conditions
from learner.reasons import bounds, check_monotone, find_measure
from learner.table import Column
from learner.text.printing import model_text, part_lines
from learner.text.view import View
from learner.text.words import amount_text, is_risk, label_text, share_text

MAX_PICTURE_NODES = 60
MAX_PICTURE_POINTS = 1000, 1100  # past this width or height, its type would print under 6 points
MAX_DETAILED_OUTPUTS = 10
LONG_WORD = 36  # characters; only a cell with a longer word may break within words
NODE_LIMIT = 30_000  # for the proofs that nobody asked for, so that a report stays quick
MAX_CLASS_PROOFS = 60  # columns times classes, on a card with points for each class
UNDECIDED = "not decided: the proof grew too large"
# By whether the answer never falls as the column rises, and whether it never rises.
WAYS = {
    (True, False): "only rises",
    (False, True): "only falls",
    (True, True): "never moves",
    (False, False): "can rise or fall",
}
# The same for one class of several, which a row either has or lacks.
CLASS_WAYS = {
    (True, False): "gained but never lost",
    (False, True): "lost but never gained",
    (False, False): "either gained or lost",
}


class Part(NamedTuple):
    """One output of the model, or all of its graphs, as the page shows it."""

    title: str = ""
    picture: str = ""  # SVG. Beside `text` it is only for the screen, as it is too large for paper
    text: Sequence[str] = ()
    steps: Sequence[tuple[str, list[str], list[str], str]] = ()  # if, conditions, answer, colour
    sheets: Sequence[Sheet] = ()
    sentences: Sequence[str] = ()
    legend: str = ""
    plots: Sequence[tuple[str, list[tuple[str, str]]]] = ()  # SVG, and its nested curves' colours
    colours: Sequence[tuple[str, str]] = ()  # of each class's curves
    information: Sheet | None = None


def to_report(
    model: Fitted, X: Any = None, y: Any = None, sample_weight: Any = None, by: Any = None
) -> str:
    """The page. Its figures are those of `X` and `y`, or without them of the training rows.

    With `X` alone, it shows how far those rows have drifted. `by` is as in `evaluate`.

    >>> import learner
    >>> model = learner.fit({"age": list(range(60))}, ["young"] * 30 + ["old"] * 30)
    >>> to_report(model).startswith("<!DOCTYPE html>")
    True
    """
    if X is None and not (y is None and sample_weight is None and by is None):
        raise ValueError("y, sample_weight and by need their rows. Pass X too.")
    model.require_fitted()
    given = None if X is None else evaluate(model, X, y, sample_weight, by)
    view, verdicts = View(model), list(_required_directions(model))
    alerts = [*summary.alerts(given)] if given else []
    alerts += (text.partition("\n")[0] for holds, text in verdicts if not holds)
    title, _, facts = view.heading.rpartition(": ")
    singles = [model.output(at) for at in range(len(model.targets))[:MAX_DETAILED_OUTPUTS]]
    page = _template().render(
        model=model,
        title=title,
        facts=f"{model.form.capitalize()} with {facts}.",
        alerts=alerts,
        given=given,
        found=evaluate_training(model) if y is None else given,
        parts=list(_parts(view)),
        notes=[*view.column_notes, *view.notes],
        verdicts=verdicts,
        checks=[(one.target.name, _direction_grid(one), _range_text(one)) for one in singles],
        unused=[column.name for column in model.columns if column not in model.input_columns],
    )
    return page.lstrip().encode("ascii", "xmlcharrefreplace").decode()  # so any encoding saves it


@cache
def _template() -> Any:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("learner.exports", ""),
        autoescape=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    helpers = {"cell_classes": _cell_classes, "sheet_of": _sheet_of, "drift_sheet": _drift_sheet}
    modules = {"summary": summary, "drift": drift, "plots": plots}
    environment.globals |= helpers | modules | {"max_outputs": MAX_DETAILED_OUTPUTS}
    return environment.get_template("report.html")


def _parts(view: View) -> Iterator[Part]:
    model = view.model
    if model.form == "graph":
        yield _graph_part(view)
        return
    for at in range(len(model.targets)):
        single = View(model.output(at))
        if single.steps is not None:
            part = _step_part(single)
        else:
            part = _card_part(single) if single.model.form == "card" else _graph_part(single)
        yield part._replace(title=single.heading * bool(model.outputs))
    yield Part(
        text=[line for at in range(len(model.written.parts)) for line in part_lines(view, at)]
    )


def _graph_part(view: View) -> Part:
    model = view.model
    notes = [] if model.outputs else view.target_notes
    _, *paragraphs = model_text(model).split("\n\n")
    if notes or view.column_notes or view.notes:  # the page states those itself
        paragraphs.pop()
    text = "\n\n".join(paragraphs).split("\n")
    try:
        svg = pictures.to_svg(model, has_title=False) if model.n_nodes <= MAX_PICTURE_NODES else ""
    except (ImportError, RuntimeError, ValueError):
        svg = ""
    opening = re.search(r'<svg width="(\d+)pt" height="(\d+)pt"\s+(viewBox="[^"]*")[^>]*>', svg)
    if opening is None:
        return Part(text=text, sentences=notes)
    fits = all(int(opening[k + 1]) <= MAX_PICTURE_POINTS[k] for k in (0, 1))
    drawing = re.sub(r'<!--.*?-->\n|<title>.*?</title>\n| id="\w+"', "", svg[opening.end() :])
    size = f'width="{opening[1]}" height="{opening[2]}" {opening[3]}'
    picture = f'<svg {size} role="img" aria-label="The model">{drawing}'
    return Part(picture=picture, text=() if fits else text, sentences=notes)


def _step_part(view: View) -> Part:
    target, steps = view.model.target, []
    shading = Shading(target)
    for number, (title, conditions, leaf, counts) in enumerate(view.steps or ()):
        opening = f"{'else ' * bool(number)}if {title}" if conditions else "otherwise"
        steps.append((opening, conditions, exit_lines(target, leaf, counts), shading.of_leaf(leaf)))
    return Part(steps=steps, sentences=view.target_notes)


def _card_part(view: View) -> Part:
    model, target = view.model, view.model.target

    def name(context: Conditions) -> str:
        return f"if {view.words.conjunction(context)}" if context else "if the value is missing"

    drawn = [
        (svg, [(name(context), colour) for context, colour in keys])
        for svg, keys in plots.point_plots(model)
    ]
    labels = () if target.has_leaves else target.labels
    return Part(
        sheets=card_sheets(view, has_evidence=True),
        sentences=[*view.sentences, *view.target_notes],
        legend=_legend(model),
        plots=drawn,
        colours=[(label_text(label), class_colour(at)) for at, label in enumerate(labels)],
        information=_information_sheet(model),
    )


def _legend(model: Fitted) -> str:
    """What the columns of a card's table mean."""
    target, sentences = model.target, []
    if not target.has_leaves:
        sentences.append("Orange speaks for a class, and blue against it.")
    elif target.is_amount or is_risk(target):
        what = "amount" if target.is_amount else "risk"
        sentences.append(f"Orange raises the {what}, and blue lowers it.")
    elif target.is_ordered:
        sentences.append("Orange speaks for a higher class, and blue for a lower one.")
    if model.has_slopes:
        mark = "bar" if target.has_leaves else "colour"
        sentences.append(f"A slope's points are for one step, but its {mark} is for all of them.")
    if any(facts.observed for facts in target.lines):
        if target.is_amount:
            what = "rate" if target.exposure else "mean amount"
        else:
            what = "commonest class" if target.event is None else "rate of the event"
        sentences.append(f"Observed is the {what} among the training rows that meet the line.")
    if any(facts.errors for facts in target.lines):
        sentences.append(
            "A standard error takes the card's lines as given, and does not allow for the search "
            "that chose them."
        )
        sentences += ["It is the largest among the classes."] * (not target.has_leaves)
    return " ".join(sentences)


def _information_sheet(model: Fitted) -> Sheet | None:
    values = sorted(model.target.information.items(), key=lambda pair: -pair[1])
    if not values or not values[0][1]:
        return None
    sheet = [
        [Cell("Column", False, True), Cell("Information value", True, True), Cell("", True, True)]
    ]
    for index, value in values:
        bar = Cell(fill=plots.GREY * bool(value), bar=value / values[0][1])
        sheet.append([Cell(model.columns[index].name, False), Cell(f"{value:.3f}"), bar])
    return sheet


def _drift_sheet(found: Drift) -> Sheet:
    longest = max(max(group.before, group.now) for group in found.groups)
    colour, titles = LOW if found.size == "none" else HIGH, ("in training", "", "now", "")
    sheet = [[Cell(found.name, False, True), *(Cell(title, is_heading=True) for title in titles)]]
    for text, before, now in found.groups:
        sheet.append([Cell(text, False)])
        for share, fill in (before, plots.GREY), (now, colour):
            sheet[-1] += Cell(share_text(share)), Cell(fill=fill * bool(share), bar=share / longest)
    return sheet


def _sheet_of(grid: Grid) -> Sheet:
    rows = enumerate(grid.rows)
    return [[Cell(t, k not in grid.left, not at) for k, t in enumerate(row)] for at, row in rows]


def _cell_classes(cell: Cell) -> str:
    is_long = any(len(word) > LONG_WORD for word in cell.text.split())
    if cell.is_number:
        return "n"
    kinds = {"long": is_long, "words": len(cell.text) > LONG_WORD, "block": cell.starts_block}
    return " ".join(kind for kind, holds in kinds.items() if holds)


def _required_directions(model: Fitted) -> Iterator[tuple[bool, str]]:
    """For each direction in `model.monotone`, whether it is proved, and the verdict in words."""
    for at, target in enumerate(model.targets):
        single, owner = model.output(at), f"For {target.name}: " * bool(model.outputs)
        for index, direction in model.monotone.items():
            column = model.columns[index]
            try:
                verdict = check_monotone(single, column.key, increasing=direction > 0)
                yield verdict.holds, owner + str(verdict)
            except MemoryError:
                yield False, f"{owner}The direction of {column.name} is {UNDECIDED}."


def _range_text(model: Fitted) -> str | None:
    """The least and the greatest risk or amount that any row can get."""
    target = model.target
    if not model.tests or not (target.is_amount or is_risk(target)):
        return None
    try:
        found = bounds(model, node_limit=NODE_LIMIT)
    except MemoryError:
        return f"The range of the predictions is {UNDECIDED}."
    if not target.is_amount:
        return f"Risks range from {share_text(found.least)} to {share_text(found.greatest)}."
    ends = " to ".join(amount_text(end, 6) for end in (found.least, found.greatest))
    return f"{'Rates' if target.exposure else 'Predictions'} range from {ends}."


def _direction_grid(model: Fitted) -> Grid | None:
    """Which way the answer moves as each tested column rises and all else stays the same."""
    target = model.target
    if target.is_amount or is_risk(target):
        titles, way = [find_measure(model).name], partial(_measure_way, model, None, "risk")
    elif target.is_ordered:
        order = " < ".join(map(label_text, target.labels))
        titles, way = (
            [f"the predicted class ({order})"],
            partial(_measure_way, model, None, "label"),
        )
    elif len(target.labels) == 2:
        titles, way = ["the prediction changes"], partial(_pair_way, model)
    elif not target.has_leaves and len(target.labels) * len(model.features) > MAX_CLASS_PROOFS:
        advice = "too many to prove for each class here; use check_monotone or learner check"
        return Grid([["columns", "directions"], ["all", advice]], (0, 1))
    else:
        titles = [f"classes that can be {words}" for words in CLASS_WAYS.values()]
        way = partial(_class_ways, model)
    rows, unordered = [], []
    for column in model.tested_columns:
        name, pair = column.name, None
        if column.kind == "category" and not column.is_ranked:
            if len(pair := column.categories) != 2 or column.is_partial:
                unordered.append(name)
                continue
            name += f", from {' to '.join(map(column.text, pair))}"
        try:
            rows.append([name, *way(column, pair)])
        except MemoryError:
            rows.append([name, UNDECIDED])
    if unordered:
        rows.append([", ".join(unordered), "(categories with no order)"])
    rows = [row + [""] * (1 + len(titles) - len(row)) for row in rows]
    return Grid([["as this column alone rises", *titles], *rows], (0, 1, 2, 3)) if rows else None


def _ways(model: Fitted, label: Any, on: str, column: Column, order: Any) -> tuple[bool, bool]:
    """Whether the answer never falls as the column rises, and whether it never rises."""
    check = partial(
        check_monotone, model, column.key, label, order=order, on=on, node_limit=NODE_LIMIT
    )
    return check(increasing=True).holds, check(increasing=False).holds


def _measure_way(model: Fitted, label: Any, on: str, column: Column, order: Any) -> list[str]:
    return [WAYS[_ways(model, label, on, column, order)]]


def _pair_way(model: Fitted, column: Column, order: Any) -> list[str]:
    first, second = map(label_text, model.labels)
    words = {
        (True, False): f"only from {first} to {second}",
        (False, True): f"only from {second} to {first}",
        (True, True): "never",
        (False, False): "both ways",
    }
    return [words[_ways(model, model.labels[1], "label", column, order)]]


def _class_ways(model: Fitted, column: Column, order: Any) -> list[str]:
    labels = model.labels[:MAX_MATRIX_CLASSES]
    found = {label_text(label): _ways(model, label, "label", column, order) for label in labels}
    return [", ".join(name for name in found if found[name] == way) for way in CLASS_WAYS]
