"""The search for a card: screen every (edge, test), then add, drop and swap among the best.

A round works on the quadratic approximation of the loss, where a change of slots is one sweep of a
matrix (Goodnight, 1979), and ends with an exact fit.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np

from learner.budget import Budget
from learner.objective import tuning
from learner.objective.losses import LN2
from learner.search.card_draft import POOL, TESTS, CardDraft, Edge, Slot, below, by_edge

# The price in bits of each slot, given the card, the slots' tests and whether each is nested.
Prices = Callable[[CardDraft, np.ndarray, np.ndarray], np.ndarray]

LEAST_SWAP_BITS = 0.05
SHAPE_BITS = 2.0  # that another slot follows, and whether it is nested


def slot_bits(card: CardDraft, tests: np.ndarray, nested: np.ndarray) -> np.ndarray:
    """The name of a slot: its test, which is shorter on a column in use, and its edge if nested."""
    sample = card.columns.sample
    used = np.zeros(sample.test_columns[-1:].sum() + 1, bool)
    used[sample.test_columns[[test for _, test in card.effects]]] = True
    saved = max(0.0, math.log2(max(sample.column_count, 1) / max(int(used.sum()), 1)) - 1)
    names = sample.test_bits[tests] - saved * used[sample.test_columns[tests]]
    return names + SHAPE_BITS + nested * math.log2(2 * len(card) + 1)


def improved(card: CardDraft, prices: Prices, limits: list[int], budget: Budget) -> CardDraft:
    """A round for each limit on the slots, until one has room but adds nothing."""
    for limit in limits:
        if budget.late and len(card) <= limit:
            break
        chosen = _Sweeps(card, [*card.effects, *_shortlist(card, prices)], prices).settled(limit)
        before, card = len(card), card.refitted(chosen)
        if before >= len(card) < limit:
            break
    return card


def _open_edges(card: CardDraft) -> list[Edge]:
    """Nothing is nested under a test whose effect has a set sign, which alone then keeps it."""
    signs = card.columns.signs
    return [e for e in card.edges if len(e) < tuning.CARD_SIZE[1] and not (e and signs[e[-1][0]])]


def _shortlist(card: CardDraft, prices: Prices) -> list[Slot]:
    """The most promising columns' best tests on each edge, and the present slots' neighbours."""
    columns, edges = card.columns, _open_edges(card)
    tests, owners = columns.next_screened(), columns.sample.test_columns
    nested = np.array([bool(edge) for edge in edges])[:, None]
    worth = _gains(card, edges, tests) - prices(card, tests[None], nested)
    for row, edge in zip(worth, edges, strict=True):  # a band is as well read beside its column
        for test, _ in edge:
            row[owners[tests] == owners[test]] = -np.inf
    place = {test: at for at, test in enumerate(tests.tolist())}
    for edge, test in card.effects:
        if test in place:
            worth[edges.index(edge), place[test]] = -np.inf
    starts = np.flatnonzero(np.diff(owners[tests], prepend=-1))
    best = np.maximum.reduceat(worth, starts, axis=1).repeat(np.diff(starts, append=len(tests)), 1)
    is_kept = worth >= best
    is_kept[0, len(card) % 3 :: 3] = True  # a column may need several thresholds at the top
    worth = np.where(is_kept, worth, -np.inf).ravel()
    top = np.argsort(-worth, kind="stable")[:POOL]
    found = [
        (edges[i // len(tests)], int(tests[i % len(tests)])) for i in top if worth[i] > -np.inf
    ]
    parents, reach = {edge for edge, _ in card.effects}, 2 - columns.round % 2
    for edge, test in card.effects:
        if (*edge, (test, 0)) in parents or (*edge, (test, 1)) in parents:
            continue  # it cannot be swapped out
        near = (other for other in (test - reach, test + reach) if 0 <= other < len(owners))
        found += [(edge, other) for other in near if owners[other] == owners[test]]
    signs = columns.signs
    return [s for s in dict.fromkeys(found) if s not in card.effects and not np.isnan(signs[s[1]])]


def _gains(card: CardDraft, edges: list[Edge], tests: np.ndarray) -> np.ndarray:
    """(edges, tests): the bits that each slot would save by Rao's score test.

    At the top it allows for what the slots already there explain.
    """
    columns, highs = card.columns, [edge for edge in edges if not edge or edge[-1][1]]
    rows, count = np.array([card.edges[edge] for edge in highs]), len(highs)
    weighted = (rows * np.array(card.slopes, np.float32)[:, None]).reshape(2 * count, -1)
    sums = np.column_stack([weighted @ columns.vectors(tests).T, weighted.sum(1)]).astype(float)
    passed = dict(zip(highs, sums.reshape(2, count, -1).transpose(1, 0, 2), strict=True))
    parents = [(edge[:-1], edge[-1][0]) for edge in highs[1:]]
    split = by_edge(parents, passed[()], lambda slot, _: passed[below(slot, 1)])
    pulls, curves = np.array([split[edge] for edge in edges]).transpose(1, 0, 2)
    shares = (curves[:, :-1] / np.maximum(curves[:, -1:], 1e-9)).clip(0, 1)
    pull, spread = pulls[:, :-1] - shares * pulls[:, -1:], curves[:, :-1] * (1 - shares)
    gram, shared = (weighted[count:] @ rows.T).astype(float), sums[count:, :-1]
    gram += np.diag(1e-4 * gram.diagonal() + 1e-9)
    spread[0] = curves[0, :-1] - (shared * np.linalg.solve(gram, shared)).sum(0)
    gains = pull**2 / (np.maximum(spread, 0) + card.shrinkage(np.zeros(1))) / (2 * LN2)
    is_barred = ~(columns.signs[tests] * pull >= 0)
    return np.where(is_barred | (shares < 1e-6) | (shares > 1 - 1e-6), -np.inf, gains)


class _Sweeps:
    """Stepwise choice among slots. The matrix ends with the constant and the working targets.

    For a slot that is on, the last column holds its effect and the diagonal minus its variance. For
    one that is off, they hold its pull and its curvature, beyond what the others explain.
    """

    def __init__(self, card: CardDraft, slots: list[Slot], prices: Prices) -> None:
        self.slots, size, present = slots, len(slots), len(card)
        tests = np.array([test for _, test in slots], np.intp)
        self.matrix, self.is_allowed = _gram(card, slots, tests)
        guesses = np.full(size, tuning.EFFECT * card.loss.spread)
        guesses[:present] = list(card.effects.values())
        each = np.arange(size)
        self.matrix[each, each] += card.shrinkage(guesses)
        self.prices = prices(card, tests, np.array([bool(edge) for edge, _ in slots], bool))
        self.signs = card.columns.signs[tests]
        number = {below(slot, side): at for at, slot in enumerate(slots) for side in (0, 1)}
        self.parents = np.array([number.get(edge, size) for edge, _ in slots], np.intp)
        self.is_on = np.zeros(size + 1, bool)
        for slot in size, *range(present):
            self.sweep(slot)

    def sweep(self, slot: int) -> None:
        matrix = self.matrix
        column = matrix[slot].copy()
        pivot = column[slot]
        matrix -= (column / pivot)[:, None] * column
        matrix[slot] = matrix[:, slot] = column / abs(pivot)
        matrix[slot, slot] = -1 / pivot
        self.is_on[slot] ^= True

    def settled(self, limit: int) -> dict[Slot, float]:
        """The slots, at most `limit`, that no single change improves, and their effects."""
        for _ in range(4 * len(self.slots)):
            moves = list(self._best_move(limit))
            if not moves:
                break
            for slot in moves:
                self.sweep(slot)
        return {self.slots[at]: self.matrix[at, -1] for at in np.flatnonzero(self.is_on[:-1])}

    def _best_move(self, limit: int) -> Iterator[int]:
        size, is_on = len(self.slots), self.is_on[:-1]
        pulls, curves = self.matrix[:size, -1], abs(self.matrix.diagonal()[:size])
        worth = pulls**2 / curves / (2 * LN2) - self.prices
        is_wrong = self.signs * pulls < 0
        is_childless = is_on & (np.bincount(self.parents[is_on], minlength=size + 1)[:size] == 0)
        out = np.flatnonzero(is_childless)
        count = np.count_nonzero(is_on)
        if len(out):
            weakest = out[np.where(is_wrong, -np.inf, worth)[out].argmin()]
            if is_wrong[weakest] or worth[weakest] < -1e-6 or count > limit:
                self.is_allowed[weakest] &= not is_wrong[weakest]
                yield weakest
                return
        into = np.flatnonzero(~is_on & self.is_on[self.parents] & self.is_allowed & ~is_wrong)
        if len(into) and count < limit and worth[into].max() > 1e-6:
            yield into[worth[into].argmax()]
        elif len(into) and len(out):
            shared = self.matrix[out][:, into]
            ratios = shared / curves[out, None]
            gains = (pulls[into] + ratios * pulls[out, None]) ** 2 / (
                curves[into] + ratios * shared
            )
            gains = gains / (2 * LN2) - self.prices[into] - worth[out, None]
            gains[self.parents[into] == out[:, None]] = -np.inf
            i, j = divmod(int(gains.argmax()), len(into))
            if gains[i, j] > LEAST_SWAP_BITS:
                yield from (out[i], into[j])


def _gram(card: CardDraft, slots: list[Slot], tests: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The products of the slots' contrasts, and which slots have enough rows on both sides."""
    (pull, curvature), sample, size = card.slopes, card.columns.sample, len(slots)
    words = by_edge(card.effects, sample.rows, lambda slot, rows: rows & sample.vectors[slot[1]])
    here = np.array([words[edge] for edge, _ in slots], np.uint64).reshape(size, sample.word_count)
    passing = here & sample.vectors[tests]
    least = np.minimum(sample.counts(passing), sample.counts(here ^ passing))

    middle, root = curvature @ card.line / curvature.sum(), np.sqrt(curvature)
    rows = np.empty((size + 2, 64 * sample.word_count), np.float32)
    rows[-2] = sample.padded(root)
    rows[-1] = sample.padded((pull / np.maximum(curvature, 1e-12) + card.line - middle) * root)
    bits = np.unpackbits(passing.view(np.uint8), axis=1, bitorder="little")
    np.multiply(bits, rows[-2], out=rows[:-2])
    products = (rows @ rows.T).astype(float)

    # An edge is a sum of the constant and of present slots, so the means come out afterwards.
    mixing = np.eye(size + 2)
    sums = by_edge(card.effects, mixing[size], lambda slot, _: mixing[slots.index(slot)])
    edges = np.array([sums[edge] for edge, _ in slots]).reshape(size, size + 2)
    mixing[:size] -= (
        edges * (products[size, :size] / np.maximum(edges @ products[size], 1e-20))[:, None]
    )
    gram = mixing @ products @ mixing.T + np.diag(2e-6 * products.diagonal())
    return gram, least >= max(card.columns.min_rows - 1e-3, 1e-9)


def with_crossing(card: CardDraft, prices: Prices, limit: int) -> CardDraft:
    """The card with the best pair of tests that tell nothing apart, as in an exclusive-or, if any.

    No single step finds it, since it takes three slots and the first saves nothing.
    """
    columns, sample = card.columns, card.columns.sample
    tests = sample.first_of_each_column(abs(sample.counts(sample.vectors) - sample.total / 2))
    tests = tests[columns.signs[tests] == 0][: TESTS // 2]
    if len(tests) < 2 or len(card) + 3 > limit:
        return card
    pull, curvature = np.array(card.slopes, np.float32)
    centred = columns.vectors(tests)
    shares = centred @ curvature / curvature.sum()
    centred -= shares[:, None]
    spreads = np.outer(shares * (1 - shares), shares * (1 - shares)) * curvature.sum()
    gains = np.triu((centred * pull) @ centred.T, 1) ** 2 / (spreads + 1) / (2 * LN2)
    first, second = tests[list(divmod(int(gains.argmax()), len(tests)))].tolist()
    if gains.max() < 3 * prices(card, np.array([first]), np.ones(1, bool))[0]:
        return card
    top: Slot = (), first
    counts = sample.counts(sample.vectors[first] & sample.vectors[second][None])[0]
    alone = sample.counts(sample.vectors[[first, second]])
    if min(counts, *(alone - counts), sample.total - alone.sum() + counts) < columns.min_rows:
        return card
    added = dict.fromkeys([top, (below(top, 0), second), (below(top, 1), second)], math.pi)
    crossed = card.refitted({**card.effects, **added})
    return crossed if crossed.loss_bits < card.loss_bits - gains.max() / 2 else card
