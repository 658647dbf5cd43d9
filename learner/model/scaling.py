"""A risk card on the scale of a credit score, where higher is safer."""

import math
from collections import Counter
from dataclasses import replace
from numbers import Real
from typing import TypeVar

import numpy as np

from learner.errors import OptionError
from learner.model.fitted import Fitted
from learner.model.points import MAX_POINTS, PointTable, point_tables, possible_scores
from learner.model.readouts import Formula
from learner.model.target import Counts
from learner.table.scalars import round_digits
from learner.written import Line, card_of

DIGITS = 9  # of the new formula's base and step
NOTE_START = "A total of "

M = TypeVar("M", bound=Fitted)


def scale_card(model: M, points: float, odds: float, double: float) -> M:
    """A card with a total of `points` at `odds` to 1 against the event, which `double` doubles.

    Each line is rounded to whole points, and the start takes up the mean of the errors. A note
    gives the most that this moves any risk. The counts of the lines stay exact, and those of each
    total go to the nearest new one.
    """
    old, target = model.target.readout, model.target
    if not (isinstance(old, Formula) and old.link == "logit"):
        raise OptionError(
            'Only a card of a risk can be scaled. Fit two classes with form="card".', 'form="card"'
        )
    model.require_fitted()
    if not (isinstance(points, Real) and abs(points) < MAX_POINTS):
        raise OptionError(f"points must be a score, such as 600, not {points!r}.", "points")
    for name, value in ("odds", odds), ("double", double):
        if not (isinstance(value, Real) and 1e-6 <= value <= 1e12):
            raise OptionError(f"{name} must be a number above 0, not {value!r}.", name)
    per_log_odds = double / math.log(2)
    factor = -per_log_odds * old.step
    exact_start = points - per_log_odds * (old.base + math.log(odds)) + factor * old.start
    lines = [Line(line.conditions, (round(factor * line.points[0]),)) for line in model.card]
    try:
        tables = point_tables(lines, model.tests)
    except ValueError:
        raise OptionError("The points would be too large. Use a lower double.", "double") from None
    scores, least, most = _new_scores(model.point_tables, tables)
    shift = sum(
        _shares(model, before) @ (factor * before.points - after.points)[:, 0]
        for before, after in zip(model.point_tables, tables, strict=True)
    )
    base = round_digits(points / per_log_odds - math.log(odds), DIGITS)
    step = round_digits(-1 / per_log_odds, DIGITS)
    formula = Formula("logit", base, step, start=round(exact_start + shift))
    moved = max(abs(formula.at(ends) - old.at(scores)).max() for ends in (least, most))

    new_scores = possible_scores(tables)
    wanted_scores = exact_start - formula.start + factor * target.scores
    places = np.searchsorted((new_scores[:-1] + new_scores[1:]) / 2, wanted_scores)
    leaves = Counts(*(np.zeros((len(new_scores), *own.shape[1:])) for own in target.leaves))
    for sums, counts in zip(leaves, target.leaves, strict=True):
        np.add.at(sums, places, counts)
    facts = tuple(
        own._replace(errors=own.errors and (abs(factor) * own.errors[0],)) for own in target.lines
    )
    note = (
        f"{NOTE_START}{points:g} means odds of {odds:g} to 1 against the event, and "
        f"{double:g} more points double them. Rounding to whole points moves no risk by more than "
        f"{math.ceil(moved * 1e4) / 100:g} percentage points."
    )
    return replace(
        model.with_target(readout=formula, scores=new_scores, leaves=leaves, lines=facts),
        written=model.written.with_nodes_of(card_of(lines)),
        notes=(*(own for own in model.notes if not own.startswith(NOTE_START)), note),
        rule_counts=(),
        counted_order=None,
    )


def _shares(model: Fitted, table: PointTable) -> np.ndarray:
    """About what share of the training rows is in each bin. Without counts, all bins are alike."""
    shares, counts = np.ones(len(table.points)), model.column_counts.get(table.block)
    if table.bins is not None and counts:
        tests, bins = model.counted_tests(table.block), table.bins
        others = [math.inf] if bins.column.is_ordered else [object()]
        values = [*bins.cuts, *bins.categories, *others, None]
        keys = [tuple(bool(test.count_known(value)) for test in tests) for value in values]
        sizes = Counter(keys)
        shares = np.array([counts.get(key, 0) / sizes[key] for key in keys])
    rows, everyone = model.target.lines[table.lines[0]].rows, model.target.leaves.rows.sum()
    inside = 1 if not table.context else rows / everyone if rows and everyone else 0.5
    return inside * shares / (shares.sum() or 1)


def _new_scores(
    old_tables: tuple[PointTable, ...], new_tables: tuple[PointTable, ...]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each possible old score, with the least and the greatest new score that can go with it."""
    lowest, least, most = 0, np.zeros(1), np.zeros(1)  # by old score, counted from the lowest
    for old, new in zip(old_tables, new_tables, strict=True):
        pairs = {*zip(old.points[:, 0].tolist(), new.points[:, 0].tolist(), strict=True)}
        pairs |= {(0, 0)} if old.context else set()
        first, size = min(pairs)[0], len(least) + max(pairs)[0] - min(pairs)[0]
        lows, highs = np.full(size, np.inf), np.full(size, -np.inf)
        for before, after in pairs:
            span = slice(before - first, before - first + len(least))
            lows[span] = np.minimum(lows[span], least + after)
            highs[span] = np.maximum(highs[span], most + after)
        lowest, least, most = lowest + first, lows, highs
    possible = np.flatnonzero(np.isfinite(least))
    return lowest + possible, least[possible], most[possible]
