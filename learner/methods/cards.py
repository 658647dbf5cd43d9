"""The card method: a first card by description length, a teacher, and a card that imitates it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from learner import written as flat
from learner.budget import Budget
from learner.learn.assembly import Solution
from learner.learn.config import Config
from learner.learn.graphs.race import objective_of
from learner.model.readouts import Formula
from learner.objective import tuning
from learner.objective.losses import LN2, Loss
from learner.sample import Sample
from learner.search.card_draft import WORDS, CardDraft, Columns
from learner.search.card_points import round_steps, rounded
from learner.search.card_steps import Prices, improved, slot_bits, with_crossing
from learner.search.card_teacher import Teacher, teacher
from learner.search.card_terms import Term, banded, card_of, rebased
from learner.table import Test, Training
from learner.table.round_cuts import with_round_cuts

MAX_NODES = 400  # a round takes the cube of this
FIRST_NODES, GROWTH = 6, 1.6  # rounds rise in size, so that early slots can be nested under
TAUGHT_RIDGE = 0.02  # the teacher has shrunk the effects already


@dataclass(frozen=True, eq=False)
class FirstCard:
    """Each of its slots shortens the description. An amount is `shift` + `scale` * its loss's."""

    draft: CardDraft
    limit: int
    config: Config
    shift: float = 0.0
    scale: float = 1.0

    @property
    def sample(self) -> Sample:
        return self.draft.columns.sample

    @property
    def model_bits(self) -> float:
        return _model_bits(self.draft)

    @property
    def bits(self) -> float:
        """The length of the card's slots, of its effects and of the targets."""
        return self.model_bits + self.draft.effect_bits + self.draft.loss_bits

    @cached_property
    def teacher(self) -> Teacher:
        return teacher(self.draft)

    @cached_property
    def taught_bits(self) -> float:
        """The length of the targets in the teacher's code, with the names of its nested slots."""
        nested = _model_bits(self.draft, nested_only=True)
        return nested + self.teacher.effect_bits + self.draft.loss.bits(self.teacher.line)

    @property
    def is_full(self) -> bool:
        return len(self.draft) >= max(self.limit, tuning.CARD_SIZE[0])

    @property
    def is_taught(self) -> bool:
        """Whether the final card will imitate the teacher: real steps need no smoothing."""
        return not self.is_full and self.taught_bits <= self.bits


def prepared(sample: Sample, test_of: Callable[[int], Test], wanted: Config) -> Columns:
    """The rows that a card is fitted on, and what is asked of each test.

    A rare class is thinned least. That shifts only the base of a card, which is set on all rows.
    """
    if sample.amounts is not None:
        sample = sample.thinned(WORDS)
    elif sample.word_count > WORDS:
        rare, common = sorted(
            np.split(np.arange(sample.word_count), [np.argmax(sample.word_classes)]), key=len
        )
        rare = rare[:: -(-len(rare) // (WORDS // 2))]
        common = common[:: -(-len(common) // (WORDS - len(rare)))]
        sample = sample.of_words(np.sort(np.append(rare, common)))
    signs = np.array(
        [wanted.sign(test_of(t)) if wanted.monotone else 0.0 for t in range(sample.test_count)],
        float,
    ) * (-1 if wanted.event == 0 else 1)
    return Columns(sample, signs, wanted.least_rows(sample.total))


def first_card(
    columns: Columns,
    loss: Loss,
    config: Config,
    relink: Callable[[CardDraft], CardDraft] | None = None,
) -> FirstCard:
    """Grow a card in rounds of rising size. `relink` may put the early card on another scale."""
    limit = tuning.CARD_SIZE[0] if config.max_nodes is None else config.max_nodes
    limit = min(limit, MAX_NODES, int(loss.total / 2))  # or no error is left to judge the slots by
    limits, prices = _rounds(FIRST_NODES, limit), _prices(columns.sample, config)
    budget, card = config.budget(math.inf), CardDraft.flat(columns, loss)
    flat = card
    if limit and len(columns.coarse) and np.ptp(loss.targets[loss.weights > 0]):
        card = with_crossing(improved(card, prices, limits[:2], budget), prices, limit)
        card = relink(card) if relink and len(card) else card
        card = improved(card, prices, limits[2:], budget) if len(card) else card
    is_proven = _model_bits(card) + tuning.PROOF_BITS + card.loss_bits < loss.flat_bits
    # A low weight asks for a closer fit than can be proved.
    is_asked = config.graph_weight is not None and _weight(columns.sample, config) < 1
    return FirstCard(card if is_proven or is_asked else flat, limit, config)


def longer_card(first: FirstCard, limit: int) -> FirstCard:
    """A full card, grown on past its page."""
    limit, config = min(limit, MAX_NODES), first.config
    limits = _rounds(first.limit, limit)[1:]
    card = improved(first.draft, _prices(first.sample, config), limits, config.budget(math.inf))
    return FirstCard(card, len(card), config)


def _rounds(size: int, limit: int) -> list[int]:
    sizes = [size]
    while sizes[-1] < limit:
        sizes.append(int(GROWTH * sizes[-1]))
    return [min(size, limit) for size in (*sizes, limit, limit)]


def _weight(sample: Sample, config: Config) -> float:
    return objective_of(sample, config).strict_weight


def _prices(sample: Sample, config: Config) -> Prices:
    weight = _weight(sample, config)
    return lambda card, tests, nested: weight * slot_bits(card, tests, nested)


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
    card, weight = first.draft, first.config.graph_weight
    by_saving, by_rows = tuning.LINE_PRICE
    price = by_saving * math.sqrt(max(card.loss.flat_bits - card.loss_bits, 1))
    price += by_rows / card.loss.total if card.loss.link == "logit" else 0
    price *= 1 if weight is None else weight

    def prices(card: CardDraft, tests: np.ndarray, nested: np.ndarray) -> np.ndarray:
        """Longer names cost somewhat more, and a nested line more again to read."""
        return price * (0.7 + slot_bits(card, tests, nested) / 40 + 0.3 * nested)

    if not len(card) or budget.late:
        return card, price
    if not first.is_taught:
        return card.refitted(card.effects), price
    loss = card.loss.taught(card.line, first.teacher.line - card.line)
    columns = card.columns.without(~np.isin(first.sample.test_columns, first.teacher.columns))
    card = replace(card, columns=columns, loss=loss, ridge=TAUGHT_RIDGE).refitted(card.effects)
    return improved(card, prices, [first.limit] * 2, budget), price


def card_solution(
    first: FirstCard, training: Training, test_of: Callable[[int], Test], event: int | None
) -> tuple[list[int], list[Test], Solution]:
    """The finished card in whole points, with its tests and their numbers in the sample."""
    card, price = final_card(first, first.config.budget(math.inf))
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
    slacks = [_slack(card, test) for test in asked]
    tests = with_round_cuts(training, [*map(test_of, asked)], slacks)
    terms, constant = banded(card_of(terms).renumbered(asked.index), tests)
    is_usual = (2 * sample.counts(sample.vectors[asked]) > sample.total).tolist()
    terms, taken = rebased(terms, None if link == "logit" else is_usual)
    start += step * (constant + taken)
    misses = card.loss.targets - card.loss.means(card.line)
    slack = first.scale * max(1e-4, float(np.average(abs(misses), weights=card.loss.weights)) / 20)
    if link == "log":
        start = _shortest(first.scale * math.exp(start), slack * math.exp(start))
    elif link == "identity":
        start = _shortest(first.shift + first.scale * start, slack * (1 if terms else 1e-2))
    formula = Formula(link, start, steps[step])

    nested = card_of(_by_weight(terms, tests))
    from learner.model.migration import flat_lines

    lines = flat_lines(nested, [test.column.index for test in tests])
    written = flat.card_of([line for line, _ in lines])
    return asked, tests, Solution(written, "card", _model_bits(card), readout=formula)


def _slack(card: CardDraft, test: int) -> float:
    """The share of rows that may change sides at a test, even if its effect is a sharp step."""
    effect = max(abs(effect) for slot, effect in card.effects.items() if slot[1] == test)
    return 2 * LN2 * tuning.ROUNDING_BITS / (effect**2 * float(card.slopes[1].sum()) + 1e-9)


def _shortest(number: float, slack: float) -> float:
    """The decimal with fewest digits, and at most 14, that is this near to a number.

    >>> _shortest(1049.3, 1.2), _shortest(0.003, 0.01)
    (1050.0, 0.0)
    """
    tried = [0.0, *(float(f"{number:.{digits}g}") for digits in range(1, 15))]
    return next((near for near in tried if abs(near - number) <= slack), tried[-1])


def _negated(terms: Sequence[Term]) -> tuple[Term, ...]:
    return tuple(
        Term(test, (-low, -high), (_negated(within[0]), _negated(within[1])))
        for test, (low, high), within, _ in terms
    )


def _by_weight(terms: Sequence[Term], tests: Sequence[Test]) -> list[Term]:
    """The terms column by column, and the columns by how far they can move the total."""
    spans: dict[int, int] = {}
    for term in terms:
        low, *_, high = 2 * card_of([term]).scores()
        column = tests[term.test].column.index
        spans[column] = spans.get(column, 0) + high - low
    places = {column: (-span, column) for column, span in spans.items()}
    return sorted(terms, key=lambda term: places[tests[term.test].column.index])
