"""The card method: a first card by description length, a teacher, and a card that imitates it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from learner.budget import Budget
from learner.cards import Term, card_of, rebased
from learner.methods.assembly import Solution
from learner.methods.effort import Effort
from learner.model.readouts import Formula
from learner.objective import card_tuning as tuning
from learner.objective.constraints import Constraints
from learner.objective.losses import Loss
from learner.sample import Sample
from learner.search.card_draft import CardDraft, Columns
from learner.search.card_points import round_steps, rounded
from learner.search.card_steps import improved, slot_bits, with_crossing
from learner.search.card_teacher import Teacher, teacher
from learner.table import Test
from learner.table.implied import banded

MAX_NODES = 400  # a round takes the cube of this


@dataclass(frozen=True, eq=False)
class FirstCard:
    """Each of its slots shortens the description. An amount is `shift` + `scale` * its loss's."""

    draft: CardDraft
    flat_bits: float  # the loss with no slots
    limit: int
    effort: Effort
    shift: float = 0.0
    scale: float = 1.0

    @property
    def sample(self) -> Sample:
        return self.draft.columns.sample

    @property
    def bits(self) -> float:
        """The length of the card and the targets."""
        return _model_bits(self.draft) + self.draft.loss_bits

    @cached_property
    def teacher(self) -> Teacher:
        return teacher(self.draft)

    @property
    def taught_bits(self) -> float:
        """The length of the targets in the teacher's code, with the names of its nested slots."""
        nested = _model_bits(self.draft, nested_only=True)
        return nested + self.teacher.effect_bits + self.draft.loss.bits(self.teacher.line)


def prepared(sample: Sample, test_of: Callable[[int], Test], wanted: Constraints) -> Columns:
    """The rows that a card is fitted on, and what is asked of each test.

    A rare class is thinned least. That shifts only the base of a card, which is set on all rows.
    """
    if sample.amounts is not None:
        sample = sample.thinned(tuning.CARD_WORDS)
    elif sample.word_count > tuning.CARD_WORDS:
        rare, common = sorted(
            np.split(np.arange(sample.word_count), [np.argmax(sample.word_classes)]), key=len
        )
        rare = rare[:: -(-len(rare) // (tuning.CARD_WORDS // 2))]
        common = common[:: -(-len(common) // (tuning.CARD_WORDS - len(rare)))]
        sample = sample.of_words(np.sort(np.append(rare, common)))
    signs = np.zeros(sample.test_count)
    for test in np.flatnonzero(np.isin(sample.test_columns, list(wanted.monotone))).tolist():
        signs[test] = wanted.sign(test_of(test)) * (-1 if wanted.event == 0 else 1)
    return Columns(sample, signs, wanted.least_rows(sample))


def first_card(
    columns: Columns,
    loss: Loss,
    effort: Effort,
    relink: Callable[[CardDraft], CardDraft] | None = None,
) -> FirstCard:
    """Grow a card in rounds of rising size. `relink` may put the early card on another scale."""
    weight = tuning.CARD_WEIGHT if effort.graph_weight is None else effort.graph_weight
    limit = tuning.CARD_NODES if effort.max_nodes is None else min(effort.max_nodes, MAX_NODES)
    limits = [tuning.FIRST]
    while limits[-1] < limit:
        limits.append(int(1.6 * limits[-1]))
    limits = [min(size, limit) for size in (*limits, limit, limit)]

    def prices(card: CardDraft, tests: np.ndarray, nested: np.ndarray) -> np.ndarray:
        return weight * slot_bits(card, tests, nested)

    budget, card = effort.budget(math.inf), CardDraft.flat(columns, loss)
    flat = card
    if limit and columns.sample.test_count and np.ptp(loss.targets[loss.weights > 0]):
        card = with_crossing(improved(card, prices, limits[:2], budget), prices, limit)
        card = relink(card) if relink and len(card) else card
        card = improved(card, prices, limits[2:], budget) if len(card) else card
    saved = flat.loss_bits - card.loss_bits
    if saved < min(weight, 1) * (_model_bits(card) + 3) and effort.graph_weight is None:
        card = flat
    return FirstCard(card, flat.loss_bits, limit, effort)


def _model_bits(card: CardDraft, nested_only: bool = False) -> float:
    """The slots' names, each given those before it. Their order on an edge means nothing."""
    slots = [slot for slot in card.effects if slot[0] or not nested_only]
    tests = np.array([test for _, test in slots], np.intp)
    sample = card.columns.sample
    names = slot_bits(card, tests, np.array([bool(edge) for edge, _ in slots], bool)).sum()
    used = len(set(sample.test_columns[tests].tolist())) * (not nested_only)
    return float(names + used * max(0, math.log2(max(sample.column_count, 1) / max(used, 1)) - 1))


def final_card(first: FirstCard, budget: Budget) -> tuple[CardDraft, float]:
    """The card that imitates the teacher, and the price in bits of one of its slots.

    The teacher's predictions have no noise to fit, so a slot need only be worth its reading.
    """
    card, weight = first.draft, first.effort.graph_weight
    price = tuning.NODE_PRICE * math.sqrt(max(first.flat_bits - card.loss_bits, 1))
    price = (price + tuning.NODE_FLOOR) * (1 if weight is None else weight)

    def prices(card: CardDraft, tests: np.ndarray, nested: np.ndarray) -> np.ndarray:
        return price * (0.7 + slot_bits(card, tests, nested) / 40 + tuning.NEST * nested)

    if not len(card) or budget.late or len(card) >= max(first.limit, tuning.CARD_NODES):
        return card, price
    loss = card.loss.taught(first.teacher.line, tuning.TEACHER_SHARE)
    card = replace(card, loss=loss, ridge=tuning.STUDENT_RIDGE).refitted(card.effects)
    return improved(card, prices, [first.limit] * tuning.ROUNDS[1], budget), price


def card_solution(
    first: FirstCard, test_of: Callable[[int], Test], event: int | None
) -> tuple[list[int], Solution]:
    """The finished card in whole points, over the sample's tests in the list."""
    card, price = final_card(first, first.effort.budget(math.inf))
    link, sample = card.loss.link, first.sample
    steps = {
        (math.log1p(step) if link == "log" else step / first.scale): step
        for step, _ in zip(
            round_steps(first.scale if link == "identity" else 0.5), range(24), strict=False
        )
    }
    terms, step, start = rounded(card, iter(steps), price)
    if event == 0:
        terms, start = _negated(terms), -start
    asked = card_of(terms).asked()
    tests = [test_of(test) for test in asked]
    terms, constant = banded(card_of(terms).renumbered(asked.index), tests)
    is_usual = (2 * sample.counts(sample.vectors[asked]) > sample.total).tolist()
    terms, taken = rebased(terms, None if link == "logit" else is_usual)
    start += step * (constant + taken)
    if link == "identity":
        base = first.shift + first.scale * start
        base = steps[step] * round(base / steps[step]) if terms else base
    else:
        base = float(f"{first.scale * math.exp(start):.3g}") if link == "log" else start
    formula = Formula(link, float(f"{base:.14g}"), steps[step])
    written = card_of(_by_weight(terms, tests))
    return asked, Solution(written, "card", _model_bits(card), readout=formula)


def _negated(terms: Sequence[Term]) -> tuple[Term, ...]:
    return tuple(
        Term(test, (-low, -high), (_negated(within[0]), _negated(within[1])))
        for test, (low, high), within, _ in terms
    )


def _by_weight(terms: Sequence[Term], tests: Sequence[Test]) -> list[Term]:
    """The terms column by column, and the columns by how far they can move the total."""
    spans: dict[int, int] = {}
    for term in terms:
        low, high = card_of([term]).score_range()
        column = tests[term.test].column.index
        spans[column] = spans.get(column, 0) + high - low
    places = {column: (-span, column) for column, span in spans.items()}
    return sorted(terms, key=lambda term: places[tests[term.test].column.index])
