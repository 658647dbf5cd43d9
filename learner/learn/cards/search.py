"""The search for a card's terms, in rounds.

A round scores every factor at the present fit, pools the best with the card's own terms, chooses
among them stepwise, and refits. The same search runs on the real targets, where a term must pay
for its name, and on a teacher's predictions, where it need only be worth its reading.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from learner.learn.cards.catalogue import Catalogue, best_of_groups
from learner.learn.cards.features import Factor, Features, Term
from learner.learn.cards.regression import (
    Fit,
    Regression,
    centre,
    hessian_blocks,
    with_intercept,
)
from learner.learn.cards.rows import Rows
from learner.learn.cards.stepwise import Pool, Stepwise, as_test, written_size
from learner.learn.config import Config
from learner.objective.losses import Loss
from learner.settings import settings

MAX_SIZE = 400  # tests; the search takes the cube of this


class Draft(NamedTuple):
    """A card with real coefficients: its terms, and their regression on a centred design."""

    terms: list[Term]
    regression: Regression
    fit: Fit
    ridge: float  # on the coefficient of any term

    @classmethod
    def of(
        cls,
        features: Features,
        terms: list[Term],
        loss: Loss,
        ridge: float,
        coefficients: np.ndarray | None = None,
    ) -> "Draft":
        design = features.design(terms)
        centre(design, loss.weights)
        regression = Regression(design, loss, with_intercept(np.full(len(terms), ridge)))
        fit = regression.flat() if coefficients is None else regression.at(coefficients)
        return cls(terms, regression, fit, ridge)

    def with_only(self, terms: list[Term], loss: Loss) -> "Draft":
        """The draft with some of its terms, under another loss on the same rows."""
        inputs = [0, *(1 + self.terms.index(term) for term in terms)]
        regression = Regression(
            self.regression.design[inputs], loss, self.regression.ridges[inputs]
        )
        return Draft(terms, regression, regression.at(self.fit.coefficients[:, inputs]), self.ridge)

    @property
    def effects(self) -> np.ndarray:
        """(outputs, terms)"""
        return self.fit.coefficients[:, 1:]


class Price(NamedTuple):
    """What each term must save, in nats: a unit, times the term's own multiple of it."""

    unit: float
    multiple: Callable[[Term], float]

    def of(self, term: Term) -> float:
        return self.unit * self.multiple(term)


class Search:
    """The search on a table's rows, or on a sample of them if they are many."""

    def __init__(self, features: Features, rows: Rows, config: Config) -> None:
        self.config, self.least_rows = config, config.least_rows(rows.training.row_count)
        self.sample, self._strides = rows.thinned(settings.search_term_rows)
        self.features = features.take(self.sample)
        self.catalogue = Catalogue(self.features)
        self.counts = rows.sure_counts(self.least_rows, self.sample, self._strides)
        wanted = settings.card_size if config.max_nodes is None else config.max_nodes
        self.size_limit = min(wanted, MAX_SIZE)
        self._scanned: dict[Term, int] = {}  # the last round of each context

    def sampled(self, loss: Loss) -> Loss:
        """A loss on all the rows, as one on the sample."""
        return loss.take(self.sample, self._strides)

    def on_targets(self, loss: Loss, price: Price) -> Draft:
        """The terms that shorten the code of the real targets, with nested ones and exact cuts."""
        ridge = 1 / (settings.search_variance * loss.effect_scale**2)
        draft = Draft.of(self.features, [], self.sampled(loss), ridge)
        for number in range(settings.search_rounds):
            offered = [*self._best_plain(draft, price), *self._best_nested(draft, price, number)]
            draft, is_settled = self._round(draft, offered, price, self.size_limit, True)
            loss = draft.regression.loss.adapted(draft.fit.predictor, 1 + len(draft.terms))
            terms, coefficients = self._with_best_cuts(draft)
            if terms != draft.terms or loss is not draft.regression.loss:
                draft = Draft.of(self.features, terms, loss, ridge, coefficients)
            if is_settled or self.config.is_late:
                break
        noises = self._noises(draft)
        if noises.max(initial=1) > 1:  # a term may have paid only because its rows are noisier
            plain = [as_test((), factor) for term in draft.terms for factor in term]
            draft, _ = self._round(draft, plain, price, self.size_limit, True, noises)
        return draft

    def on_teacher(self, start: Draft, price: Price, limit: int) -> Draft:
        """The terms that imitate a teacher, whose predictions are the targets of the draft's loss.

        The only steps and nested terms on offer are the draft's own, since the teacher has no more.
        """
        loss = start.regression.loss
        ridge = 1 / (settings.imitation_variance * loss.effect_scale**2)
        draft = Draft.of(self.features, start.terms, loss, ridge, start.fit.coefficients)
        for _ in range(settings.search_rounds):
            offered = [*self._best_plain(draft, price, only_smooth=True), *start.terms]
            draft, is_settled = self._round(draft, offered, price, limit, False)
            if is_settled or self.config.is_late:
                break
        return draft

    def _round(
        self,
        draft: Draft,
        offered: Sequence[Term],
        price: Price,
        limit: int,
        is_noisy: bool,
        noises: np.ndarray | None = None,
    ) -> tuple[Draft, bool]:
        """Choose among a draft's terms and some others, and refit. Also says if little was gained.

        A round lets the card grow only so far, since the quadratic model holds only nearby.
        """
        loss, ridge, joined = draft.regression.loss, draft.ridge, list(_adjoining(draft.terms))
        terms = list(dict.fromkeys([*draft.terms, *offered, *(term for _, _, term in joined)]))
        merges = [(first, second, terms.index(term)) for first, second, term in joined]
        design = self.features.design(terms)
        pool = Pool(
            terms,
            len(draft.terms),
            self._has_rows(terms, design),
            self._signs(terms, draft),
            merges,
        )
        centre(design, loss.weights)
        ridges = with_intercept(np.full(len(terms), ridge))
        hessian = hessian_blocks(design, draft.fit.derivatives.hessian, ridges)
        present = np.zeros((len(hessian), len(design)))
        present[:, : 1 + len(draft.terms)] = draft.fit.coefficients
        gradient = draft.fit.derivatives.gradient @ design.T + ridges * present
        aim = (hessian @ present[:, :, None])[:, :, 0] - gradient
        stepwise = Stepwise(pool, hessian, aim, price.of, ridge if is_noisy else 0.0)
        grown = int(settings.round_growth * written_size(draft.terms))
        limit = min(limit, max(settings.first_round_size, grown))
        if noises is not None:
            stepwise.noises[: len(noises)] = noises
        before = stepwise.cost()
        stepwise.run(limit)
        is_settled = abs(before - stepwise.cost()) <= stepwise.least_price
        inputs, coefficients, covariance = stepwise.solution()
        regression = Regression(design[inputs], loss, ridges[inputs])
        fit = regression.at(coefficients)
        if fit.derivatives.nats > draft.fit.derivatives.nats:  # the quadratic model may overshoot
            fit = min(fit, regression.at(present[:, inputs]), key=regression.value)
        fit = regression.minimise(fit, covariance, settings.fit_steps, settings.fit_tolerance)
        chosen = [terms[at - 1] for at in inputs[1:]]
        return Draft(chosen, regression, fit, ridge), is_settled

    def _noises(self, draft: Draft) -> np.ndarray:
        """By what factor each term's score varies more than the loss assumes (White, 1980).

        It does so where the errors are larger than elsewhere, or where rows stand for others. A
        term on few rows fits their errors away, so those of its whole context count too.
        """
        _, gradient, hessian = draft.fit.derivatives
        evidence = draft.regression.loss.weights / self._strides
        variances = np.array([(gradient**2).sum(0) / evidence, hessian.sum(0)])
        contexts = self.features.design([term[:-1] for term in draft.terms])
        sums = (variances @ rows[1:].T for rows in (draft.regression.design**2, contexts))
        own, outer = (observed / (assumed + draft.ridge) for observed, assumed in sums)
        return np.maximum(own, outer).clip(1)

    def _has_rows(self, terms: Sequence[Term], design: np.ndarray) -> np.ndarray:
        """Whether enough table rows get each term's points, and enough do not get all of them."""
        shares, total = design[1:] @ self.counts, self.counts.sum()
        has_rows = np.minimum(shares, total - shares) > self.least_rows - 0.5
        for at in np.flatnonzero(~has_rows).tolist():
            if terms[at][-1].is_ramp:
                values = design[1 + at]
                fewer = min((values > 0) @ self.counts, (values < 1) @ self.counts)
                has_rows[at] = fewer >= self.least_rows
        return has_rows

    def _direction(self, factor: Factor) -> int:
        """1 if the predictor may only rise with a factor, -1 if it may only fall, and else 0."""
        feature = self.features[factor.feature]
        direction = self.config.monotone.get(feature.column.index, 0) * (feature.kind != "flag")
        return -direction if factor.low == -math.inf else direction

    def _signs(self, terms: Sequence[Term], draft: Draft) -> np.ndarray:
        signs = np.zeros((len(draft.effects), len(terms)))
        if self.config.monotone:
            output = self.config.event if len(signs) > 1 else 0
            signs[output] = [self._direction(term[-1]) for term in terms]
        return signs

    def _best_plain(self, draft: Draft, price: Price, only_smooth: bool = False) -> Iterator[Term]:
        catalogue = self.catalogue
        gains = catalogue.gains(draft.fit.derivatives, draft.regression.design, draft.ridge)
        if only_smooth:
            gains *= catalogue.is_smooth
        best = best_of_groups(gains, catalogue.families, settings.pool_family, settings.pool_size)
        for number in best:
            if gains[number] > settings.pool_share * price.of(term := (catalogue.factor(number),)):
                yield term

    def _best_nested(self, draft: Draft, price: Price, round_number: int) -> Iterator[Term]:
        """The best factors in the contexts that were scanned least lately, and those contexts."""
        if not self.config.interactions:
            return
        count = max(settings.least_contexts, settings.context_work // (len(draft.effects) + 1))
        contexts = sorted(self._contexts(draft), key=lambda c: self._scanned.get(c, -1))[:count]
        if not contexts:
            return
        self._scanned.update(dict.fromkeys(contexts, round_number))
        catalogue = self.catalogue
        gains = catalogue.nested_gains(draft.fit.derivatives, contexts, draft.ridge)
        rows, numbers = np.nonzero(gains > settings.nested_name_nats)
        groups = rows * len(self.features) + catalogue.owners[numbers]
        for at in best_of_groups(gains[rows, numbers], groups, 1, settings.nested_pool_size):
            context, factor = contexts[rows[at]], catalogue.factor(numbers[at])
            if gains[rows[at], numbers[at]] < settings.pool_share * price.of((*context, factor)):
                continue
            yield *context, factor
            yield as_test(context[:-1], context[-1])
            if factor.is_step:
                yield *context, factor.opposite()

    def _contexts(self, draft: Draft) -> list[Term]:
        """Both sides of the card's tests, and of some cuts in its ramps, strongest first."""
        strengths = (draft.effects**2).sum(0) * draft.regression.design[1:].var(1)
        found: list[Term] = []
        for at in np.argsort(-strengths, kind="stable").tolist():
            *context, own = draft.terms[at]
            factors = [] if own.is_ramp else [own]
            if own.is_ramp and not context:
                cuts = self.features[own.feature].cuts
                places = (int(len(cuts) * share) for share in settings.context_quantiles)
                factors = [Factor(own.feature, float(cuts[place])) for place in places]
            found.append(tuple(context))
            for factor in factors:
                sides = (factor, factor.opposite()) if factor.is_step else (factor,)
                found += [(*context, side) for side in sides]
        return [
            context
            for context in dict.fromkeys(found)
            if 0 < len(context) <= settings.context_depth and not any(map(self._direction, context))
        ]

    def _with_best_cuts(self, draft: Draft) -> tuple[list[Term], np.ndarray]:
        """The terms with each cut at its best place, where that pays for naming the place."""
        moves = {}
        for step in numeric_steps(self.features, draft.terms):
            values, costs = cut_costs(self.features, draft, step, self.least_rows)
            if costs.min() < -math.log(len(costs)):
                moves[step] = float(values[costs.argmin()])
        places: dict[Term, int] = {}
        numbers = [places.setdefault(t, len(places)) for t in move_cuts(draft.terms, moves)]
        coefficients = np.zeros((len(draft.effects), 1 + len(places)))
        np.add.at(coefficients.T, [0, *(1 + n for n in numbers)], draft.fit.coefficients.T)
        return list(places), coefficients


def _adjoining(terms: Sequence[Term]) -> Iterator[tuple[int, int, Term]]:
    """Each two ramps or runs of levels that share an end, and the one between their other ends."""
    families = defaultdict(list)
    for at, (*context, own) in enumerate(terms):
        families[tuple(context), own.feature, own.is_ramp].append((at, own))
    for (outer, feature, is_ramp), members in families.items():
        for (first, one), (second, other) in combinations(members, 2):
            ends = sorted({one.low, one.high} ^ {other.low, other.high})
            if len(ends) == 2 and ends[0] > -math.inf and not (one.is_step and other.is_step):
                yield first, second, (*outer, Factor(feature, ends[0], ends[1], is_ramp))


def numeric_steps(features: Features, terms: Sequence[Term]) -> list[Factor]:
    """The upper side of each cut that the terms make in a column of numbers."""
    factors = (factor for term in terms for factor in term if factor.is_step)
    steps = dict.fromkeys(Factor(factor.feature, factor.cut) for factor in factors)
    return [step for step in steps if features[step.feature].kind == "number"]


def move_cuts(terms: Sequence[Term], cuts: dict[Factor, float]) -> list[Term]:
    """The terms with new cuts for some of their `numeric_steps`."""

    def moved(factor: Factor) -> Factor:
        step = Factor(factor.feature, factor.cut)
        return factor.moved(cuts[step]) if factor.is_step and step in cuts else factor

    return [tuple(map(moved, term)) for term in terms]


def cut_costs(
    features: Features, draft: Draft, step: Factor, least_rows: int
) -> tuple[np.ndarray, np.ndarray]:
    """Rising values near a cut, and the nats lost by cutting just above each but the last.

    The cut stays between its feature's neighbouring cuts, and leaves `least_rows` beside them.
    """
    feature, opposite = features[step.feature], step.opposite()
    used = [other.cut for other in numeric_steps(features, draft.terms) if other[0] == step[0]]
    others = [*feature.cuts.tolist(), *used]
    low = max((cut for cut in others if cut < step.cut), default=-math.inf)
    high = min((cut for cut in others if cut > step.cut), default=math.inf)
    rows = np.flatnonzero((feature.values > low) & (feature.values <= high))
    rows = rows[feature.values[rows].argsort()]
    values = feature.values[rows]
    below = int(values.searchsorted(step.cut, "right"))
    if not 0 < below < len(rows):
        return np.array([step.cut, math.nextafter(step.cut, math.inf)]), np.zeros(1)
    change = np.zeros((len(draft.effects), len(rows)))  # of the predictor, from crossing the cut
    for term, effects in zip(draft.terms, draft.effects.T, strict=True):
        if step in term or opposite in term:
            rest = (features.of_factor(f)[rows] for f in term if f not in (step, opposite))
            change += (1 if step in term else -1) * effects[:, None] * math.prod(rest)
    change[:, below:] *= -1
    crossed = draft.fit.predictor[:, rows] + change.astype(np.float32)
    after = draft.regression.loss.take(rows, np.ones(1, np.float32)).gradient_hessian(crossed)
    # The trapezoid rule, which unlike a parabola sees what a large effect costs a row that is sure.
    by_row = (change * (draft.fit.derivatives.gradient[:, rows] + after.gradient)).sum(0) / 2
    by_row[:below] *= -1
    costs = by_row.cumsum()
    ends = np.flatnonzero(values[1:] != values[:-1])
    ends = ends[(ends == below - 1) | ((ends + 1 >= least_rows) & (ends < len(rows) - least_rows))]
    return np.append(values[ends], values[ends[-1] + 1]), costs[ends] - costs[below - 1]
