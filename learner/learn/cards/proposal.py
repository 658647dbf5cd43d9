"""The card that competes for one output: a teacher, the terms that imitate it, and their points."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from learner.learn.cards.catalogue import Catalogue
from learner.learn.cards.features import Features, Term, read_features
from learner.learn.cards.layout import Entry, lay_out
from learner.learn.cards.points import Scoring, line_values, usual_steps
from learner.learn.cards.readouts import card_model, readout_of
from learner.learn.cards.rows import Rows
from learner.learn.cards.selection import Draft, Search
from learner.learn.cards.teacher import (
    Basis,
    Teacher,
    fit_teacher,
    smooth_basis,
    term_basis,
    with_levels_ordered,
)
from learner.learn.config import Candidate, Config
from learner.model import Fitted
from learner.model.points import card_size, split_line
from learner.objective.description import mean_bits
from learner.objective.length import log2_choose
from learner.objective.losses import LN2, CumulativeLogit, Loss, Multinomial
from learner.objective.settings import settings
from learner.table import Test, Training
from learner.table.tests import Ladder
from learner.written import Line, card_of

MAX_NODES = 400  # the search takes the cube of this
MAX_CLASSES = 64  # columns of points; more fit on no page, and a graph serves them better


def propose(training: Training, config: Config) -> Candidate | None:
    """A card for these rows, or None if all the columns together tell no more than chance."""
    targets = training.labels if training.amounts is None else training.amounts
    is_wide = training.amounts is None and training.class_count > MAX_CLASSES
    if targets.min() == targets.max() or is_wide or config.max_nodes == 0 or config.is_late:
        return None
    rows = Rows.of(training)
    losses = [loss for loss in rows.losses(config.event) if _can_obey(loss, config)]
    least_rows = config.least_rows(training.row_count)
    features, screening_nats = read_features(rows, losses[0], least_rows)
    if not features:
        return None
    basis = smooth_basis(features, losses[0])
    smooth = min((fit_teacher(basis, loss) for loss in losses), key=lambda teacher: teacher.bits)
    features = with_levels_ordered(features, basis, smooth)

    kept, strides = rows.thinned(settings.selection_rows)
    counts = rows.sure_counts(least_rows, kept, strides)
    search = Search(Catalogue(features.take(kept)), config, counts, least_rows)
    limit = settings.card_size if config.max_nodes is None else min(config.max_nodes, MAX_NODES)
    name_nats = _name_price(search.catalogue, config)
    noise = _thinning_noise(smooth.loss, kept, strides)
    sparse = search.on_targets(
        smooth.loss.take(kept, strides), lambda t: noise * name_nats(t), limit
    )
    teacher, terms = _best_teacher(smooth, basis, features, sparse.terms, name_nats)

    teacher = teacher.charged(screening_nats)
    bits, saved_bits = teacher.bits, teacher.saved_bits
    if saved_bits < settings.card_evidence_bits:
        return None
    goal = teacher.loss.imitating(teacher.predictor).take(kept, strides)
    price = _line_price(max(saved_bits, losses[0].bits(losses[0].flat(), 1) - bits), config)
    doubts = 1 + settings.doubt_odds * np.exp(-smooth.support.clip(-settings.doubt_cap))
    doubts[[term[-1].feature for term in terms]] = 1
    reading = partial(_reading_price, search.features, (price * doubts).tolist())
    draft = search.on_teacher(goal, sparse.with_only(terms, goal), reading, limit)
    if not draft.terms:
        return None
    lost_nats = draft.fit.derivatives.nats - goal.gradient_hessian(teacher.predictor[:, kept]).nats
    bits += settings.lost_share * lost_nats / LN2 + mean_bits(
        training, len(teacher.loss.targets) - (len(teacher.loss.targets) > 1)
    )

    def finish(everyone: Training) -> Fitted:
        fitted = _within_size(search, draft, reading, price, limit)
        model = _scored(everyone, rows, kept, teacher.loss, config, price, *fitted)
        return replace(model, is_doubtful=saved_bits < settings.doubtful_bits and model.n_nodes > 0)

    return Candidate(bits, finish)


def _can_obey(loss: Loss, config: Config) -> bool:
    """Among many classes `monotone` is about the event if there is one, and else about grades."""
    unable = Multinomial if config.event is None else CumulativeLogit
    return not (config.monotone and isinstance(loss, unable))


def _name_price(catalogue: Catalogue, config: Config) -> Callable[[Term], float]:
    """The nats that name a term's own factor, and say which of the card's tests it is under."""
    within = np.log(catalogue.family_sizes + 1).tolist()
    among, weight = math.log(len(catalogue.features)), max(config.graph_weight or 1, 1)

    def nats(term: Term) -> float:
        own, feature = term[-1], catalogue.features[term[-1].feature]
        name = among + within[2 * own.feature + own.is_ramp]
        if (listed := feature.listed_levels(own)) > 1:  # the targets have chosen their order
            name += LN2 * log2_choose(len(feature.cuts), listed - 1)
        return settings.name_weight * weight * (name + settings.nested_name_nats * (len(term) > 1))

    return nats


def _thinning_noise(loss: Loss, kept: np.ndarray | slice, strides: np.ndarray) -> float:
    """By what factor rows that stand for others overstate what a term saves by chance."""
    gradient = loss.gradient_hessian(loss.flat()).gradient[:, kept]
    squares = (gradient**2).sum(0) * strides
    return float(squares @ strides / squares.sum())


def _best_teacher(
    smooth: Teacher,
    basis: Basis,
    features: Features,
    terms: Sequence[Term],
    name_nats: Callable[[Term], float],
) -> Teacher:
    """The shortest of the smooth teacher, one of the found terms alone, and one of both.

    The terms alone win where a few sharp effects explain everything. A term that the smooth
    teacher can express already is left out of the teacher of both.
    """

    def named(teacher: Teacher, own: Sequence[Term]) -> Teacher:
        return teacher.charged(settings.charge * sum(map(name_nats, own)) / settings.name_weight - math.lgamma(len(own) + 1))

    def is_new(term: Term) -> bool:
        feature = features[term[0].feature]
        return len(term) > 1 or not (term[0].is_ramp or feature.is_smooth_step(term[0].cut))

    loss, teachers = smooth.loss, [smooth]
    if terms:
        alone = term_basis(features.design(terms), loss, 0)
        teachers.append(named(fit_teacher(alone, loss), terms))
    if new := [term for term in terms if is_new(term)]:
        both = basis.joined(term_basis(features.design(new), loss, len(features)))
        teachers.append(named(fit_teacher(both, loss, smooth.coefficients, smooth.variances), new))
    best = min(teachers, key=lambda teacher: teacher.bits)
    return best, [term for term in terms if best is not smooth or not is_new(term)]


def _line_price(saved_bits: float, config: Config) -> float:
    """The nats of the teacher's that a line must save. It has no noise, so little is enough."""
    weight = 1 if config.graph_weight is None else config.graph_weight
    return max(weight * settings.line_price * math.sqrt(saved_bits * LN2), 1e-4)


def _reading_price(features: Features, prices: Sequence[float], term: Term) -> float:
    """A nested line and a long list of levels take more reading than a plain line."""
    levels = max(1, features[term[-1].feature].listed_levels(term[-1]))
    extra = settings.nested_price_share * (len(term) > 1) + settings.level_price_share * (
        levels - 1
    )
    return prices[term[-1].feature] * (1 + extra)


def _within_size(
    search: Search, draft: Draft, reading: Callable[[Term], float], price: float, limit: int
) -> tuple[Draft, list[Entry]]:
    """The draft and its lines. The search counts tests roughly, so it may have to give some up."""
    allowed = limit
    while True:
        entries = lay_out(search, draft, settings.rounding_share * price)
        tests, lines = _numbered(entries)
        marked = [
            Line(line.conditions, (not e.is_base,)) for line, e in zip(lines, entries, strict=True)
        ]
        excess = card_size(marked, tests) - limit
        if excess <= 0:
            return draft, entries
        allowed = max(0, allowed - (excess + 1) // 2)
        draft = search.on_teacher(draft.regression.loss, draft, reading, allowed)


def _numbered(entries: Sequence[Entry]) -> tuple[list[Test], list[Line]]:
    numbers: dict[Test, int] = {}
    lines = [
        Line(tuple((numbers.setdefault(t, len(numbers)), side) for t, side in entry.conditions), ())
        for entry in entries
    ]
    return list(numbers), lines


def _scored(
    everyone: Training,
    rows: Rows,
    kept: np.ndarray | slice,
    loss: Loss,
    config: Config,
    price: float,
    draft: Draft,
    entries: Sequence[Entry],
) -> Fitted:
    """The model of some lines, with the whole points that come nearest to the teacher."""
    tests, lines = _numbered(entries)
    free = [at for at, entry in enumerate(entries) if not entry.is_base]
    cells = {test.column.index: rows.cells(test.column.index).take(kept) for test in tests}
    scored, goal = [lines[at] for at in free], draft.regression.loss
    values = line_values(tests, scored, cells, len(goal.weights))
    scoring = Scoring(tests, scored, values, goal, settings.imitation_variance, config)
    fit = scoring.solve(scoring.near(draft.fit.predictor))
    step, points = scoring.round(fit, usual_steps(goal), price * settings.points_share)
    own_points = dict(zip(free, map(tuple, points.tolist()), strict=True))
    zeros = (0,) * points.shape[1]
    lines = [Line(line.conditions, own_points.get(at, zeros)) for at, line in enumerate(lines)]
    shown = _worth_showing(lines, tests)
    written, readout = card_of([lines[at] for at in shown]), readout_of(loss, step)
    free = [place for place, at in enumerate(shown) if at in own_points]
    return card_model(everyone, rows, config, loss, tests, written, readout, free)


def _worth_showing(lines: Sequence[Line], tests: Sequence[Test]) -> list[int]:
    """The lines with points, and the plain ones without that complete their columns' blocks."""

    def block(line: Line) -> int | None:
        last, is_nested = tests[line.conditions[-1][0]], split_line(line, tests)[0]
        return None if is_nested or isinstance(last, Ladder) else last.column.index

    scored = {block(line) for line in lines if any(line.points)} - {None}
    return [at for at, line in enumerate(lines) if any(line.points) or block(line) in scored]
