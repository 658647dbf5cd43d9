"""A model, its figures and its checks on one HTML page, which needs no script and no network."""

import re
from collections.abc import Iterable, Iterator
from html import escape
from importlib.resources import files
from typing import Any

from learner.evaluation import Drift, Evaluation, evaluate, evaluate_training
from learner.evaluation import summary as sections
from learner.evaluation.drift import LARGE, MODERATE
from learner.evaluation.summary import Grid
from learner.exports import pictures, plots
from learner.exports.colours import HIGH, LOW, Shading
from learner.exports.report_checks import declared_checks, direction_grid, range_check
from learner.exports.sheets import Cell, Sheet, card_sheets, exit_lines, printable, steps
from learner.model import Fitted
from learner.text.printing import model_text, part_lines
from learner.text.view import View, summary
from learner.text.words import Wording, label_text, share_text

MAX_PICTURE_NODES = 60
MAX_PICTURE_POINTS = 1000, 1100  # past this width or height, its type would print under 6 points
SHORT_TABLE_ROWS = 22  # a table of so few rows is not broken across pages
LONG_WORD = 36  # characters; only a cell with a longer word may break within words
MAX_DETAILED_OUTPUTS = 10
BEFORE = "#a8a8a8"
POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def to_report(
    model: Fitted, X: Any = None, y: Any = None, sample_weight: Any = None, by: Any = None
) -> str:
    """The page. Its figures are those of `X` and `y`, or without them of the training rows.

    With `X` alone, it shows how far those rows have drifted.

    >>> import learner
    >>> model = learner.fit({"age": list(range(60))}, ["young"] * 30 + ["old"] * 30)
    >>> to_report(model).startswith("<!DOCTYPE html>")
    True
    """
    if X is None and not (y is None and sample_weight is None):
        raise ValueError("y and sample_weight need their rows. Pass X too.")
    given = None if X is None else evaluate(model, X, y, sample_weight, by)
    found = evaluate_training(model) if y is None else given
    title, _, facts = summary(model).rpartition(": ")
    verdicts = list(declared_checks(model))
    alerts = [*sections.alerts(given)] if given else []
    alerts += (text.partition("\n")[0] for holds, text in verdicts if not holds)
    body = [
        _tag("h1", title),
        _tag("p", f"{model.form.capitalize()} as learned: {facts}.", "lead"),
        *(_tag("p", alert, "alert") for alert in alerts),
        *_headline(found),
        _tag("h2", "The model"),
        *_model(model),
        *(_performance(found) if found else ()),
        *(_drift(given) if given else ()),
        *_checks(model, verdicts),
    ]
    style = files("learner.exports").joinpath("report.css").read_text(encoding="ascii")
    page = (
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"{_tag('title', title)}\n<style>\n{style}</style>\n</head>\n<body>\n"
        + "\n".join(filter(None, body))
        + "\n</body>\n</html>\n"
    )
    return page.encode("ascii", "xmlcharrefreplace").decode()  # so any encoding saves it


def _model(model: Fitted) -> Iterator[str]:
    words, written = Wording(model), model.written
    if model.form == "graph":
        picture, fits = _picture(model)
        yield picture
        if not fits:
            yield _pre(model_text(model).split("\n")[2:])
            return
    else:
        for at in range(len(model.targets)):
            single = model.output(at)
            yield _tag("h3", summary(single)) if model.outputs else ""
            yield from _sheets(single)
        parts = enumerate(written.parts)
        yield _pre(t for at, part in parts for t in part_lines(View(model), at))
    if not model.outputs and model.form != "card" and model.target.cutoff is not None:
        cutoff = f"{100 * model.target.cutoff:.6g}%"
        yield _tag("p", f"{label_text(model.event)} is predicted from a risk of {cutoff} up.")
    notes = [*model.notes, *["The search was stopped early."] * model.stopped_early]
    yield from (_tag("p", text) for text in (*words.blanks(), *notes) if text)


def _picture(model: Fitted) -> tuple[str, bool]:
    """The picture, if any, and whether it can be read on paper. If not, it is for the screen."""
    try:
        svg = pictures.to_svg(model, has_title=False) if model.n_nodes <= MAX_PICTURE_NODES else ""
    except (ImportError, RuntimeError, ValueError):
        svg = ""
    opening = re.search(r'<svg width="(\d+)pt" height="(\d+)pt"\s+(viewBox="[^"]*")[^>]*>', svg)
    if opening is None:
        return "", False
    fits = all(int(opening[k + 1]) <= MAX_PICTURE_POINTS[k] for k in (0, 1))
    drawing = re.sub(r'<!--.*?-->\n|<title>.*?</title>\n| id="\w+"', "", svg[opening.end() :])
    size = f'width="{opening[1]}" height="{opening[2]}" {opening[3]}'
    tag = "<figure>" if fits else '<figure class="screen">'
    return f'{tag}<svg {size} role="img" aria-label="The model">{drawing}</figure>', fits


def _sheets(model: Fitted) -> Iterator[str]:
    """One output, in a model that is not all graphs."""
    target, words = model.target, Wording(model)
    if (chain := steps(model, words)) is not None:
        shading, rows = Shading(target), []
        for number, (title, conditions, leaf, counts) in enumerate(chain):
            opening = f"{'else ' * bool(number)}if {title}" if conditions else "otherwise"
            items = "".join(_tag("div", condition, "long") for condition in conditions)
            answer = "".join(_tag("div", line) for line in exit_lines(target, leaf, counts))
            rows.append(
                f"<tr>{_tag('th', opening)}<td>{items}</td>"
                f'<td class="n" style="background:{shading.of_leaf(leaf)}">{answer}</td></tr>'
            )
        yield f'<table class="rules">{"".join(rows)}</table>'
    elif target.form == "card":
        (lines, *others), sentences = card_sheets(model, words)
        yield _table(lines)
        yield from (_tag("p", sentence) for sentence in sentences)
        yield from map(_table, others)
    else:
        picture, fits = _picture(model)
        yield picture if fits else _pre(model_text(model).split("\n")[2:])


def _headline(found: Evaluation | None) -> Iterator[str]:
    if found is None:
        yield _tag("p", "Its accuracy is not measured here, as no labelled rows were given.")
        return
    rows = f"{found.rows:,.0f}"
    lead = f"On the {rows} rows that were given for this report:"
    if found.title == "Training":
        lead = f"On the {rows} training rows, which flatter a model:"
    yield from (_tag("p", lead), _tiles(found))


def _tiles(found: Evaluation) -> str:
    tiles = (_tag("dt", name) + _tag("dd", text) for name, text in sections.key_figures(found))
    return "<dl>" + "".join(f"<div>{tile}</div>" for tile in tiles) + "</dl>"


def _performance(found: Evaluation) -> Iterator[str]:
    rows = "training" if found.title == "Training" else "given"
    yield _tag("h2", f"How well it predicts the {rows} rows")
    yield from _figures(found)
    yield _grid(sections.output_grid(found)) + _grid(sections.group_grid(found))
    if len(found.outputs) <= MAX_DETAILED_OUTPUTS:
        for name, single in found.outputs.items():
            if single.error != 0:
                yield from (_tag("h3", name), _tiles(single))
                yield from _figures(single)


def _figures(found: Evaluation) -> Iterator[str]:
    target, bands = found.target, sections.band_grid(found)
    if target is None:
        return
    if bands:
        caption = "Each band's mean. On the dashed line, predictions come true on average."
        caption += " Bars are 95% intervals." * (not target.is_amount)
        yield _beside(
            _figure(plots.band_plot(found.bands, target.is_amount), caption), _grid(bands)
        )
    tables = _grid(sections.class_grid(found)) + _grid(sections.confusion_grid(found))
    if bands and found.roc is not None and found.confusion is not None:
        assert target.event is not None
        flagged, totals = found.confusion[:, target.event], found.confusion.sum(1)
        caught, events = flagged[target.event], totals[target.event]
        used = (flagged.sum() - caught) / (totals.sum() - events), caught / events
        caption = "The ROC curve, over all cutoffs. The dot is the model's own cutoff."
        tables = _beside(_figure(plots.roc_plot(found.roc, used), caption), f"<div>{tables}</div>")
    yield tables


def _drift(found: Evaluation) -> Iterator[str]:
    drifts = sections.drifts(found)
    if not drifts:
        return
    yield _tag("h2", "Drift since training")
    yield _tag(
        "p",
        f"The population stability index (PSI) of the {found.rows:,.0f} given rows. Drift is "
        f"moderate from {MODERATE} and large from {LARGE}, unless chance explains it.",
        "lead",
    )
    yield _grid(sections.drift_grid(found))
    for drift in drifts:
        if drift is found.score_drift or drift.size != "none":
            yield _table(_group_sheet(drift))


def _group_sheet(drift: Drift) -> Sheet:
    longest = max(max(group.before, group.now) for group in drift.groups)
    colour, titles = LOW if drift.size == "none" else HIGH, ("in training", "", "now", "")
    sheet = [[Cell(drift.name, False, True), *(Cell(title, is_heading=True) for title in titles)]]
    for text, before, now in drift.groups:
        sheet.append([Cell(text, False)])
        for share, fill in (before, BEFORE), (now, colour):
            bar = Cell(fill=fill, bar=share / longest) if share else Cell()
            sheet[-1] += Cell(share_text(share)), bar
    return sheet


def _checks(model: Fitted, verdicts: list[tuple[bool, str]]) -> Iterator[str]:
    yield _tag("h2", "Checks")
    yield _tag("p", "These are proved for every possible row, not tried on a sample.", "lead")
    if verdicts:
        yield _tag("h3", "Directions that were required")
        yield from (
            _tag("p", text) if holds else _pre(text.split("\n")) for holds, text in verdicts
        )
    for at, target in enumerate(model.targets[:MAX_DETAILED_OUTPUTS]):
        if grid := direction_grid(model.output(at)):
            yield _tag("h3", "What each column does" + f" to {target.name}" * bool(model.outputs))
            yield _grid(grid)
        if text := range_check(model.output(at)):
            yield _tag("p", text)
    if len(model.targets) > MAX_DETAILED_OUTPUTS:
        yield _tag("p", f"Only the first {MAX_DETAILED_OUTPUTS} outputs are listed.")
    tested = {column.index for column in model.tested_columns}
    if unused := [column.name for column in model.columns if column.index not in tested]:
        yield _tag("h3", "Columns that cannot change any answer")
        yield _tag("p", ", ".join(unused) + ".")


def _tag(name: str, text: str, kind: str = "", style: str = "") -> str:
    """All text reaches the page through here or `_pre`."""
    attribute = f' class="{kind}"' * bool(kind) + f' style="{style}"' * bool(style)
    return f"<{name}{attribute}>{escape(printable(text))}</{name}>"


def _pre(lines: Iterable[str]) -> str:
    text = "\n".join(escape(printable(line)) for line in lines)
    return f"<pre>{text}</pre>" if text else ""


def _beside(*blocks: str) -> str:
    return f'<div class="beside">{"".join(blocks)}</div>'


def _figure(svg: str, caption: str) -> str:
    return f"<figure>{svg}{_tag('figcaption', caption)}</figure>"


def _grid(grid: Grid | None) -> str:
    if grid is None:
        return ""
    rows = enumerate(grid.rows)
    return _table(
        [[Cell(t, k not in grid.left, not at) for k, t in enumerate(r)] for at, r in rows]
    )


def _table(sheet: Sheet) -> str:
    head, *rows = (f"<tr>{''.join(map(_cell, row))}</tr>" for row in sheet)
    kinds = "short" * (len(sheet) <= SHORT_TABLE_ROWS) + " wide" * (len(sheet[0]) > 10)
    table = f'<table class="{kinds}"><thead>{head}</thead>\n<tbody>' + "\n".join(rows)
    return f'<div class="scroll">{table}</tbody></table></div>'


def _cell(cell: Cell) -> str:
    if cell.bar:
        style = f"width:{cell.bar:.1%};background:{cell.fill}"
        return f'<td class="barred"><span class="bar" style="{style}"></span></td>'
    style = f"background:{cell.fill};" * bool(cell.fill)
    style += f"padding-left:{0.65 + 1.5 * cell.depth}em" * bool(cell.depth)
    is_long = any(len(word) > LONG_WORD for word in cell.text.split())
    kind = "n" if cell.is_number else "long" * is_long
    return _tag("th" if cell.is_heading else "td", cell.text, kind, style)
