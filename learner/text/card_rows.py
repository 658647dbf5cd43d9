"""The lines of a card in words: as the rows of its printed table, and as records."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from learner.errors import OptionError
from learner.model.fitted import Fitted
from learner.model.points import split_line
from learner.model.readouts import Formula, Softmax
from learner.model.target import Target
from learner.table.column import Column, quoted
from learner.table.conditions import Condition
from learner.table.tests import ABOVE, BELOW, InSet, Ladder
from learner.text.words import Wording, amount_text, count_text, exact_text, is_risk, points_text
from learner.written import Literal

MANY_LEVELS = 8  # more are not listed on the line for all other levels
SHORT_RUN = 3  # a longer run of ranked levels is named by its ends
PADDED_DECIMALS = 6  # amounts with more are not padded to one length


class Row(NamedTuple):
    """A printed line of a card."""

    line: int | None  # its position in `model.card`; None for the row "start from"
    title: str  # the column of its block
    starts_block: bool
    condition: str  # without the column's name; a nested line ends in ", if ..."
    points: tuple[str, ...]  # one for each of `View.point_titles`; "" for a class without points
    effect: str = ""  # on a tariff, the change that the points make
    rows: str = ""
    is_pinned: bool = False
    missing: str = ""  # on a block's first row, such as "as 117": the value that a blank counts as


class NoLinesError(OptionError, AttributeError):
    """A graph or rules were asked for their lines. `hasattr` then says no."""


def card_rows(words: Wording) -> list[Row]:
    """The lines of a card in their order, after the row "start from" if there is one."""
    model, target, readout = words.model, words.model.target, words.model.target.readout
    rows, block, stand_ins = [], None, words.block_stand_ins()
    if start := start_texts(target):
        rows.append(Row(None, "", True, "start from", start))
    for at, (line, facts) in enumerate(zip(model.card, target.lines, strict=True)):
        last = line.conditions[-1][0]
        title = words.part(~last) if last < 0 else quoted(model.tests[last].column.name)
        points, effect = [points_text(target, own) for own in line.points], ""
        if facts.is_unfitted:
            points = ["?"] * len(points)
        elif isinstance(readout, Softmax):
            points = [own.removeprefix("0") for own in points]
        elif target.additive:
            points = [_with_decimals(own, target.additive) for own in points]
        elif isinstance(readout, Formula) and readout.link == "log" and line.points[0]:
            change = (1 + readout.step) ** line.points[0] - 1
            effect = amount_text(100 * change, 2 + (change >= 1), sign=True) + "%"
        condition, context = _condition(words, at)
        stand_in = stand_ins.pop(words.column(last), None)
        rows.append(
            Row(
                line=at,
                title=title,
                starts_block=title != block,
                condition=f"{condition}, if {words.conjunction(context)}" if context else condition,
                points=tuple(points),
                effect=effect,
                rows="" if facts.rows is None else count_text(facts.rows),
                is_pinned=facts.is_pinned,
                missing=f"as {stand_in}" if stand_in else "",
            )
        )
        block = title
    return rows


def line_records(model: Fitted) -> list[dict[str, Any]]:
    """A flat dict for each line of a card. Whatever is unknown is None.

    Where a figure is given for each class, the class follows its key, as in "points yes".
    """
    target = model.target
    if model.form != "card":
        raise NoLinesError('Only a card has lines. Fit with form="card".', 'form="card"')
    unit = Decimal(str(target.additive.step)) if target.additive else 1

    def spread(key: str, values: Sequence[Any] | None, by_class: bool) -> dict[str, Any]:
        keys = [f"{key} {label}" for label in target.labels] if by_class else [key]
        return dict(zip(keys, values or [None] * len(keys), strict=True))

    words, records = Wording(model, "blocks"), []
    stand_ins = words.block_stand_ins()
    for row in card_rows(words):
        if row.line is None:
            continue
        line, facts = model.card[row.line], target.lines[row.line]
        last = line.conditions[-1][0]
        points = [float(own * unit) if target.additive else own for own in line.points]
        errors = facts.errors and [own * abs(float(unit)) for own in facts.errors]
        observed, is_single = facts.observed, target.is_amount or len(target.labels) == 2
        if observed and is_single:
            observed = (observed[target.event or 0],)
        record = {
            "column": row.title if last < 0 else model.tests[last].column.key,
            "condition": row.condition,
            **spread("points", None if facts.is_unfitted else points, not target.has_leaves),
            **spread("standard_error", errors, not target.has_leaves),
            "rows": facts.rows and round(facts.rows),
            **spread("observed", observed, not is_single),
        }
        if is_risk(target):
            record["information_value"] = target.information.get(words.column(last))
        records.append(
            record | {"if_missing": stand_ins.get(words.column(last)), "pinned": facts.is_pinned}
        )
    return records


def _condition(words: Wording, at: int) -> tuple[str, Sequence[Literal]]:
    """A line's own conditions in words, and those that are left to follow "if"."""
    model, line = words.model, words.model.card[at]
    context, own = split_line(line, model.tests)
    if own[0][0] < 0:
        return "yes" if own[-1][1] else "no", (*context, *own[:-1])
    is_told = words.mentions_blanks(words.column(own[0][0]))
    if ladder := model.slope(at):
        phrase = ladder.phrase if is_told else ladder.steps_phrase
        exceptions = _exceptions(ladder, words.condition(own[:-1])) if own[:-1] else ""
        if exceptions is None:
            return phrase, line.conditions[:-1]
        return phrase + exceptions, context
    condition = words.condition(own)
    domain, has_blank = condition.domain, condition.has(condition.domain.blank)
    known = condition.cells & ~(1 << domain.blank)
    if not known:
        return "missing" if has_blank else "is impossible", context
    if known | 1 << domain.blank == domain.everything:
        return "is anything" if has_blank else "not missing", context
    is_base = not any(line.points) and not model.target.lines[at].is_unfitted
    text = (
        _ranges(condition) if domain.column.is_ordered else _levels(words, at, condition, is_base)
    )
    is_told &= domain.column.has_blanks or not is_base
    return f"{text} or missing" if has_blank and is_told else text, context


def _levels(words: Wording, at: int, condition: Condition, is_base: bool) -> str:
    """A set of categories by its members, so that a block names each level once."""
    model, column, (listed, is_listed) = words.model, condition.domain.column, condition.listed()
    if is_listed:
        return _level_list(column, listed)
    table = next(table for table in model.point_tables if at in table.lines)
    siblings = (split_line(model.card[line], model.tests)[1] for line in table.lines)
    sets = [words.condition(own).listed() for own in siblings]
    named = {level for levels, holds in sets if holds for level in levels}
    if named != set(listed) or sum(not holds for _, holds in sets) > 1:
        return InSet(column, listed).wording(False, False).removeprefix(f"{quoted(column.name)} ")
    others = [level for level in column.categories if level not in named]
    if column.is_partial or not 0 < len(others) <= MANY_LEVELS:
        return "any other"
    return _level_list(column, others) + ("" if is_base else " or any other")


def _with_decimals(text: str, formula: Formula) -> str:
    """An amount with as many decimals as the others on its card, so that their points line up."""
    whole, _, decimals = text.partition(".")
    if not 0 < formula.decimals <= PADDED_DECIMALS or "e" in text:
        return text
    return f"{whole}.{decimals:0<{formula.decimals}}"


def start_texts(target: Target) -> tuple[str, ...]:
    readout = target.readout
    if isinstance(readout, Softmax):
        return tuple(map(str, readout.bases))
    if isinstance(readout, Formula) and readout.link == "identity":
        start = Decimal(str(readout.base)) + readout.start * Decimal(str(readout.step))
        return (_with_decimals(exact_text(start), readout),) if start else ()
    return (str(readout.start),) if readout.start else ()


def _exceptions(ladder: Ladder, condition: Condition) -> str | None:
    """The codes that a slope passes over, or None if its conditions say more than that."""
    spans = condition.spans()
    if len(spans) != 1 or spans[0][:2] != (None, None) or not spans[0][2]:
        return None
    if ladder.blank and not condition.has(condition.domain.blank):
        return None
    return "; except " + ", ".join(map(ladder.column.text, spans[0][2]))


def _ranges(condition: Condition) -> str:
    """Intervals of an ordered column, without its name."""
    column, texts = condition.domain.column, []
    for low, high, holes in condition.spans():
        ends = [f"{'>' if low[1] == ABOVE else '>='} {column.text(low[0])}"] if low else []
        ends += [f"{'<' if high[1] == BELOW else '<='} {column.text(high[0])}"] if high else []
        if low and high and low[0] == high[0]:
            ends = [f"= {column.text(low[0])}"]
        elif column.is_bit and {low, high} == {None, (0, ABOVE)}:
            ends = ["yes" if high is None else "no"]
        text = " and ".join(ends) or "any value"
        texts.append(f"{text} except {', '.join(map(column.text, holes))}" if holes else text)
    return " or ".join(texts)


def _level_list(column: Column, levels: Sequence[Any]) -> str:
    if column.is_ranked and len(levels) > SHORT_RUN and levels[0] in column.known:
        first = column.categories.index(levels[0])
        if tuple(levels) == column.categories[first : first + len(levels)]:
            return f"{column.text(levels[0])} to {column.text(levels[-1])}"
    return ", ".join(map(column.text, levels))
