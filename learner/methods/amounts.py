"""What is particular to an amount: its scale, its wild values, and the intervals of predictions."""

from dataclasses import replace

import numpy as np

from learner.learn.assembly import assemble
from learner.learn.config import Candidate, Config
from learner.methods.cards import FirstCard, card_solution, first_card, prepared
from learner.model import Fitted
from learner.model.readouts import Spread
from learner.objective.losses import Loss
from learner.sample.packed import screened
from learner.search.card_draft import CardDraft, Columns
from learner.table import Test, Training, encode
from learner.table.routing import row_scores
from learner.text.words import amount_text

FENCE = 3.0  # an amount is far out if it lies this many widths beyond the middle nine tenths
LEVELS = np.array([0.005, 0.025, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.975, 0.995])
BAND_ROWS, MAX_BANDS = 200, 5  # of predictions, each with intervals of its own
FITTED_ROWS = 6.0  # a test flatters the training errors as much as this many free effects would


def _quantiles(
    values: np.ndarray, shares: np.ndarray | list[float], weights: np.ndarray | None
) -> np.ndarray:
    return np.quantile(values, shares, weights=weights, method="inverted_cdf")


def fences(amounts: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """Beyond these an amount is far out, on a plain scale and on a log scale alike.

    The median is left out of the reckoning, since most claims or sales may be 0.
    """
    others = amounts != _quantiles(amounts, [0.5], weights)[0]
    if not others.any():
        return -np.inf, np.inf
    low, middle, high = _quantiles(amounts[others], [0.05, 0.5, 0.95], weights[others]).tolist()
    reach = FENCE * (high - low) or np.inf
    skewed = high * (high / middle) ** (FENCE / 2) if low > 0 and high < 1e6 * middle else high
    return low - reach, max(high + reach, skewed)


def first_amount_card(columns: Columns, config: Config) -> tuple[FirstCard, list[str]]:
    """The first card, without the far-out amounts that no column explains, and a note on those."""
    amounts, weights = columns.sample.row_amounts, columns.sample.row_weights
    low, high = fences(amounts, weights)
    fenced = amounts.clip(low, high)
    first = _on_best_scale(columns, fenced, weights, config)
    if (fenced == amounts).all():
        return first, []
    predicted = first.shift + first.scale * first.draft.loss.means(first.draft.line)
    usual = _quantiles(amounts, [0.5], weights)[0]
    is_wild = (fenced != amounts) & (abs(predicted - fenced) > abs(predicted - usual))
    first = _on_best_scale(columns, np.where(is_wild, usual, amounts), weights * ~is_wild, config)
    sides = ("below", low, amounts < low), ("above", high, amounts > high)
    where = " or ".join(
        f"{w} {amount_text(end, 2)}" for w, end, out in sides if (out & is_wild).any()
    )
    note = f"Left out the amounts {where}, {np.mean(is_wild):.2%} of the rows, as wild."
    return first, [note] * bool(where)


def _on_best_scale(
    columns: Columns, amounts: np.ndarray, weights: np.ndarray, config: Config
) -> FirstCard:
    """Effects that add or, if no amount is negative and that is shorter, that multiply."""
    middle = float(_quantiles(amounts, [0.5], weights)[0])
    size = float(abs(amounts - middle).max()) or 1.0  # so that no square overflows
    scale = size * Loss("identity", (amounts - middle) / size, weights).spread
    plain = Loss("identity", (amounts - middle) / scale, weights)
    mean = middle + scale * plain.mean

    def relink(card: CardDraft) -> CardDraft:
        if amounts.min() < 0 or scale < mean / 100:
            return card
        other = CardDraft.flat(columns, Loss("log", amounts / mean, weights)).refitted(card.effects)
        return min(card, other, key=lambda draft: draft.loss_bits)

    first = first_card(columns, plain, config, relink)
    if len(first.draft) and config.graph_weight is None and not _orders_rows(first):
        first = replace(first, draft=CardDraft.flat(columns, plain))
    if first.draft.loss.link == "log":
        return replace(first, scale=mean)
    return replace(first, shift=middle, scale=scale)


def _orders_rows(first: FirstCard) -> bool:
    """Whether a card also tells the amounts' ranks, which a few large ones cannot feign."""
    draft, weights = first.draft, first.draft.loss.weights
    places = np.unique(draft.loss.targets, return_inverse=True)[1]
    by_place = np.bincount(places, weights)
    ranks = (by_place.cumsum() - by_place / 2)[places]
    (a, both), (_, b) = np.cov(ranks, draft.line, aweights=weights)
    saved = -draft.loss.total / 2 * np.log2(max(1 - both**2 / max(a * b, 1e-300), 1e-9))
    return bool(saved > first.model_bits * min(1, 2 / len(draft)))


def training_leaves(model: Fitted) -> np.ndarray:
    """The leaf of each training row of a model that has just been assembled."""
    assert model.census is not None
    scores = row_scores(model.written, model.census.holds, len(model.census.labels))[0]
    return model.target.places(scores)


def propose(training: Training, config: Config) -> Candidate | None:
    """The card of a risk or an amount."""
    if training.amounts is None and training.class_count != 2:
        return None
    tests, sample = encode(training)
    kept = screened(sample)
    sample = sample.take(kept)

    def test_of(test: int) -> Test:
        return tests[int(kept[test])]

    columns = prepared(sample, test_of, config)
    if training.amounts is None:
        own = columns.sample
        first = first_card(columns, Loss("logit", own.row_classes * 1.0, own.row_weights), config)
    else:
        first = first_amount_card(columns, config)[0]
    if not len(first.draft):
        return None

    def finish(rows: Training) -> Fitted:
        return assemble(rows, *card_solution(first, rows, test_of, config.event)[1:], config)

    if training.amounts is not None:
        return Candidate(0, finish)
    bits = first.taught_bits if first.is_taught else first.bits
    return Candidate(bits * sample.total / columns.sample.total, finish)


def with_spread(model: Fitted, training: Training) -> Fitted:
    """The model with the quantiles of its training errors, widened for what the fit took away."""
    assert training.amounts is not None
    target, weights, amounts = model.target, training.weights, training.amounts
    values, leaves = target.leaf_predictions, training_leaves(model)
    errors, rows = amounts - values[leaves], training.total * training.unit
    count = int(np.clip(rows // BAND_ROWS, 1, MAX_BANDS))
    by_leaf = np.bincount(leaves, weights, len(values))
    cuts = np.unique(_quantiles(values, np.arange(1, count + 1) / count, by_leaf))[:-1]
    bands = cuts.searchsorted(values).astype(np.uint8)[leaves]
    members = (bands == band for band in range(len(cuts) + 1))
    found = [
        _quantiles(errors[own], LEVELS, None if weights is None else weights[own])
        for own in members
    ]
    widening = np.sqrt(1 + FITTED_ROWS * (model.n_nodes + 1) / rows)
    table = np.array([[float(f"{error * widening:.3g}") for error in band] for band in found])
    limits = 0.0 if amounts.min() >= 0 else -np.inf, 0.0 if amounts.max() <= 0 else np.inf
    return replace(model, targets=(replace(target, spread=Spread(cuts, LEVELS, table, limits)),))
