"""The card that competes for one output.

1. A smooth teacher is fitted to all the columns at once.
2. A search on the real targets looks for what that cannot express: steps and nested terms. They
   join the teacher if that shortens its code.
3. A second search chooses the terms that imitate the teacher.
4. If the card wins, its terms become lines with whole points.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from learner.learn.cards.features import Features, Term, read_features
from learner.learn.cards.finishing import finish_card
from learner.learn.cards.rows import Rows
from learner.learn.cards.search import Price, Search
from learner.learn.cards.stepwise import written_tests
from learner.learn.cards.teacher import (
    BEND,
    SLOPE,
    Basis,
    Teacher,
    fit_teacher,
    smooth_basis,
    term_basis,
    with_levels_ordered,
)
from learner.learn.config import Candidate, Config
from learner.model import Fitted
from learner.objective.description import mean_bits
from learner.objective.length import LN2, log2_choose
from learner.objective.losses import CumulativeLogit, Loss, Multinomial
from learner.settings import settings
from learner.table import Training

MAX_CLASSES = 64  # columns of points; more fit on no page, and a graph serves them better
LEAST_PRICE = 1e-4  # in nats, so that no line is free


def propose(training: Training, config: Config) -> Candidate | None:
    """A card for these rows, or None if all the columns together tell no more than chance.

    Its bits are those of its teacher's code, and of what the card loses by imitating that.
    """
    targets = training.labels if training.amounts is None else training.amounts
    is_wide = training.amounts is None and training.class_count > MAX_CLASSES
    if targets.min() == targets.max() or is_wide or config.max_nodes == 0 or config.is_late:
        return None
    if config.form is None and all(training.columns[at].is_yes_no for at in training.cells):
        config = replace(config, interactions=False)  # a graph says how bits interact, and better
    rows = Rows.of(training)
    losses = [loss for loss in rows.losses(config.event) if _can_obey(loss, config)]
    features, screening_nats = read_features(rows, losses[0], config.least_rows(training.row_count))
    if not features:
        return None
    basis = smooth_basis(features, losses[0])
    smooth = min((fit_teacher(basis, loss) for loss in losses), key=lambda teacher: teacher.bits)
    features = with_levels_ordered(features, basis, smooth)

    search = Search(features, rows, config)
    names = _name_price(search, config)
    found = search.on_targets(smooth.loss, names._replace(unit=settings.name_share * names.unit))
    teacher, terms = _choose_teacher(smooth, basis, features, found.terms, names)
    teacher = teacher.charged(screening_nats)
    if teacher.saved_bits < settings.card_evidence_bits:
        return None

    constant_bits = losses[0].bits(losses[0].flat(), 1)
    saved_bits = max(teacher.saved_bits, constant_bits - teacher.bits)
    price = _reading_price(features, teacher.support, terms, saved_bits, config)
    goal = search.sampled(teacher.loss.imitating(teacher.predictor))
    draft = search.on_teacher(found.with_only(terms, goal), price, search.size_limit)
    if not draft.terms:
        return None

    slack_nats = max(price.unit, settings.rounding_saved_share * saved_bits * LN2)

    def finish(everyone: Training) -> Fitted:
        model = finish_card(
            everyone,
            rows=rows,
            loss=teacher.loss,
            search=search,
            draft=draft,
            price=price,
            slack_nats=slack_nats,
        )
        is_doubtful = teacher.saved_bits < settings.doubtful_bits and model.n_nodes > 0
        return replace(model, is_doubtful=is_doubtful)

    least_nats = goal.gradient_hessian(teacher.predictor[:, search.sample]).nats
    lost_bits = (draft.fit.derivatives.nats - least_nats) / LN2
    base_bits = mean_bits(training, max(len(goal.targets) - 1, 1))
    bits = constant_bits - saved_bits + lost_bits + base_bits
    return Candidate(bits, finish, _is_intricate(draft.terms))


def _is_intricate(terms: Sequence[Term]) -> bool:
    """Whether many lines are nested or on one column, which hints that a graph may do better."""
    nested_count = sum(len(term) > 1 for term in terms)
    crowded_count = np.bincount([term[-1].feature for term in terms]).max()
    is_nested = nested_count >= max(settings.nested_lines, len(terms) / 2)
    return is_nested or bool(crowded_count >= settings.crowded_lines)


def _can_obey(loss: Loss, config: Config) -> bool:
    """Among many classes `monotone` is about the event if there is one, and else about grades."""
    unable = Multinomial if config.event is None else CumulativeLogit
    return not (config.monotone and isinstance(loss, unable))


def _name_price(search: Search, config: Config) -> Price:
    """The nats that name a term's own factor, and say which of the card's tests it is under."""
    features, within = search.features, np.log(search.catalogue.family_sizes + 1).tolist()

    def nats(term: Term) -> float:
        own, feature = term[-1], features[term[-1].feature]
        name = math.log(len(features)) + within[2 * own.feature + own.is_ramp]
        if (listed := feature.listed_levels(own)) > 1:  # the targets have chosen their order
            name += LN2 * log2_choose(len(feature.cuts), listed - 1)
        elif own.is_step and own.cut not in feature.cuts:  # it has moved to its best place
            name += math.log(len(feature.values) / len(feature.cuts))
        return name + settings.nested_name_nats * (len(term) > 1)

    return Price(max(config.graph_weight or 1, 1), nats)


def _choose_teacher(
    smooth: Teacher, basis: Basis, features: Features, terms: Sequence[Term], names: Price
) -> tuple[Teacher, list[Term]]:
    """The shortest of the smooth teacher, one of the found terms alone, and one of both.

    The terms alone win where a few sharp effects explain everything. Also gives the terms that
    the winner can express.
    """

    def named(teacher: Teacher, own: Sequence[Term]) -> Teacher:
        parts = {key: size * names.of(part) for t in own for key, part, size in written_tests(t)}
        return teacher.charged(sum(parts.values()) - math.lgamma(len(own) + 1))

    new = [term for term in terms if not features.is_smooth(term)]
    loss, teachers = smooth.loss, [smooth]
    if terms:
        alone = term_basis(features.design(terms), loss, len(features))
        teachers.append(named(fit_teacher(alone, loss), terms).charged(settings.sparse_prior_nats))
    if new:
        both = basis.joined(term_basis(features.design(new), loss, len(features)))
        teachers.append(named(fit_teacher(both, loss, smooth), new))
    best = min(teachers, key=lambda teacher: teacher.bits)
    return best, [term for term in terms if best is not smooth or term not in new]


def _reading_price(
    features: Features,
    support: np.ndarray,
    found: Sequence[Term],
    saved_bits: float,
    config: Config,
) -> Price:
    """The nats of a teacher's that a line must save. A teacher has no noise, so little is enough.

    A nested line and a long list of levels take more reading. A column or a bend that the rows
    speak against, by the Bayes factors in `support`, costs as many times more.
    """
    for_column = np.maximum(support.sum(1), support[:, SLOPE])
    for_column = settings.column_doubt_power * for_column
    for_column[[term[0].feature for term in found if len(term) == 1]] = 0
    column_doubts, bend_doubts = np.exp(
        -np.clip([for_column, support[:, BEND]], -settings.most_doubt_nats, 0)
    ).tolist()

    def share(term: Term) -> float:
        own, feature = term[-1], features[term[-1].feature]
        doubt = column_doubts[own.feature] if len(term) == 1 else 1
        if (
            own.low == own.high
            and len(term) == 1
            and feature.knots[0] < own.low < feature.knots[-1]
        ):
            doubt = max(doubt, bend_doubts[own.feature])
        further_levels = max(feature.listed_levels(own) - 1, 0)
        nesting = settings.nested_price_share * (len(term) > 1)
        return doubt * (1 + nesting + settings.level_price_share * further_levels)

    weight = 1 if config.graph_weight is None else config.graph_weight
    unit = weight * settings.line_price * (saved_bits * LN2) ** settings.line_price_power
    return Price(max(unit, LEAST_PRICE), share)
