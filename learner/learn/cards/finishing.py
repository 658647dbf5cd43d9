"""From the draft that has won to a model: its lines, their whole points, and its formula."""

import math
from collections.abc import Sequence

import numpy as np

from learner.learn.cards.layout import Entry, lay_out
from learner.learn.cards.points import Scoring, effect_of, line_values, usual_steps
from learner.learn.cards.readouts import card_model, readout_of
from learner.learn.cards.rows import Rows
from learner.learn.cards.search import Draft, Price, Search
from learner.model import Fitted
from learner.model.points import card_size, split_line
from learner.objective.losses import Loss
from learner.settings import settings
from learner.table import Ladder, Test, Training
from learner.written import Line, card_of


def finish_card(
    training: Training,
    *,
    rows: Rows,
    loss: Loss,
    search: Search,
    draft: Draft,
    price: Price,
    slack_nats: float,
) -> Fitted:
    """The model of a draft that imitates a teacher. `loss` has the real targets of `rows`.

    Rounding the points may lose `slack_nats`, and each round cut or ladder a share of that.
    """
    goal = draft.regression.loss
    draft, entries = _lay_out_within_size(search, draft, price, slack_nats)
    tests, lines = _number_tests(entries)
    free = [at for at, entry in enumerate(entries) if not entry.is_base]
    scored = [lines[at] for at in free]
    columns = {test.column.index for test in tests}
    cells = {index: rows.cells(index).take(search.sample) for index in columns}
    values = line_values(tests, scored, cells, len(goal.weights))
    scoring = Scoring(tests, scored, values, goal, settings.imitation_variance, search.config)
    fit = scoring.solve(scoring.near(draft.fit.predictor))
    # Points need be no more exact than the rungs and cuts are.
    slack_nats = max(slack_nats, fit.derivatives.nats - draft.fit.derivatives.nats)
    step, points = scoring.round(fit, usual_steps(goal), slack_nats)

    points_of = dict(zip(free, map(tuple, points.tolist()), strict=True))
    zeros = (0,) * points.shape[1]
    lines = [Line(line.conditions, points_of.get(at, zeros)) for at, line in enumerate(lines)]
    shown = _worth_showing(lines, tests)
    written, readout = card_of([lines[at] for at in shown]), readout_of(loss, step)
    free = [place for place, at in enumerate(shown) if at in points_of]
    return card_model(training, rows, search.config, loss, tests, written, readout, free)


def _lay_out_within_size(
    search: Search, draft: Draft, price: Price, slack_nats: float
) -> tuple[Draft, list[Entry]]:
    """The draft and its lines. The search counts tests roughly, so it may have to give some up."""
    allowed, each_nats = search.size_limit, settings.rounding_share * slack_nats
    point_effect = _point_effect(draft, each_nats)
    while True:
        entries = lay_out(search, draft, each_nats, point_effect)
        tests, lines = _number_tests(entries)
        excess = card_size(lines, tests) - search.size_limit
        if excess <= 0:
            return draft, entries
        allowed = max(0, allowed - (excess + 1) // 2)
        draft = search.on_teacher(draft, price, allowed)


def _point_effect(draft: Draft, slack_nats: float) -> float:
    """What a point is likely to add: no more than a rung of a usual slope, strong or weak."""
    loss, ramps = draft.regression.loss, [term[-1].is_ramp for term in draft.terms]
    rises = abs(draft.effects[:, ramps]).max(0) if any(ramps) else np.ones(1)
    by_slack = math.sqrt(24 * slack_nats / draft.fit.derivatives.hessian.sum())
    most = min(by_slack, float(np.median(rises)) / settings.least_rungs) / settings.rung_points
    effects = (effect_of(step, loss) for step in usual_steps(loss))
    return next(effect for effect in effects if effect <= max(most, 1e-9))


def _number_tests(entries: Sequence[Entry]) -> tuple[list[Test], list[Line]]:
    """The tests, and lines that have one point unless they are a base."""
    numbers: dict[Test, int] = {}
    lines = []
    for conditions, is_base in entries:
        literals = ((numbers.setdefault(test, len(numbers)), side) for test, side in conditions)
        lines.append(Line(tuple(literals), (0 if is_base else 1,)))
    return list(numbers), lines


def _worth_showing(lines: Sequence[Line], tests: Sequence[Test]) -> list[int]:
    """The lines with points, and the plain ones without that complete their columns' blocks."""

    def block(line: Line) -> int | None:
        last, is_nested = tests[line.conditions[-1][0]], split_line(line, tests)[0]
        return None if is_nested or isinstance(last, Ladder) else last.column.index

    scored = {block(line) for line in lines if any(line.points)} - {None}
    return [at for at, line in enumerate(lines) if any(line.points) or block(line) in scored]
