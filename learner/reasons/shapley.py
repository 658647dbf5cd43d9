"""Exact interventional Shapley values, each by the method that suits the model.

A column that is left out of a coalition takes its values from the background rows. Points and sums
of points have a closed form. Graphs and cards with one total have a polynomial algorithm (`forks`).
The probabilities of a card for many classes have none, so all coalitions are summed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from math import comb, prod
from typing import Any

import numpy as np

import robdd
from learner.errors import OptionError
from learner.model import Fitted
from learner.model.readouts import Formula, Softmax
from learner.reasons.boxes import Boxes, box_shares
from learner.reasons.compiling import COMPILING, Compiled, compile_model, limited
from learner.reasons.diagrams import distinct_rows
from learner.reasons.forks import diagram_shares
from learner.reasons.goals import step_of
from learner.reasons.space import Space, Term, space_of
from learner.table.frames import locate, read_frame

COALITION_STEPS = 2  # a coalition takes as long as so many steps of following the totals
STEPS_PER_NODE = 20  # for one pair of rows, and each node of the node limit
MAX_LINE_COLUMNS = 16
BATCH_NUMBERS = 1 << 17
MAX_LOG_ODDS = 600  # between two classes; beyond it, their odds leave the range of a float


def shap_values(
    model: Fitted, X: Any, background: Any, *, on: str = "risk", node_limit: int | None = None
) -> np.ndarray:
    """Each column's share of each class probability, as an array (rows, columns of X, classes).

    A row's values add up to its `predict_proba` less the mean over `background`. For an amount
    they add up to `predict` in the same way, and the array is (rows, columns of X). With
    `on="points"` they add up to a card's `totals`, and have an axis of classes only if those do.

    >>> import learner
    >>> table = {"age": [20] * 30 + [60] * 30, "noise": [0, 1] * 30}
    >>> model = learner.fit(table, ["young"] * 30 + ["old"] * 30)
    >>> shap_values(model, {"age": [5], "noise": [1]}, table).round(1).tolist()
    [[[-0.5, 0.5], [0.0, 0.0]]]
    """
    target, frame = model.target, read_frame(X)
    if on not in ("risk", "points") or (on == "points" and model.form != "card"):
        raise OptionError(f'on must be "risk" or, for a card, "points", not {on!r}.', "on")
    is_flat = target.has_leaves if on == "points" else target.is_amount
    with limited(node_limit, COMPILING, model) as budget:
        unit = 1 if on == "points" else _amount_per_point(model)
        compiled = compile_model(model, budget.node_limit) if unit is None else None
    space = space_of(model) if compiled is None else compiled.space
    rows, row_of = _distinct(model, space, X)
    others, other_of = _distinct(model, space, background)
    if not len(other_of):
        raise ValueError("background has no rows. Pass a sample of the training rows, such as 100.")
    weights, outputs = np.bincount(other_of) / len(other_of), 1 if is_flat else len(model.labels)
    result = np.zeros((len(row_of), frame.width or len(model.columns), outputs))
    if len(row_of) and space.domains:
        if compiled is not None:
            shares = _value_shares(model, compiled, rows, others, weights, budget.node_limit)
        else:
            shares = unit * _point_shares(space.terms(model), outputs, rows, others, weights)
        columns = [domain.column for domain in space.domains]
        result[:, locate(frame, columns, model.width, model.is_named)] = shares[row_of]
    return result[..., 0] if is_flat else result


def _distinct(model: Fitted, space: Space, table: Any) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows of a table, and each row's number among them."""
    blocks = (space.locate(cells, row_count) for row_count, cells in model.blocks(table))
    rows = np.hstack([np.zeros((len(space.domains), 0), np.uint8), *blocks])
    first, row_of = distinct_rows(rows.T)
    return rows[:, first].astype(np.intp), row_of


def _is_unlimited(model: Fitted, link: str) -> bool:
    """Whether the model is a card with this link, whose limits no total passes."""
    readout = model.target.readout
    if not isinstance(readout, Formula) or readout.link != link:
        return False
    ends = model.target.scores[[0, -1]]
    return bool((readout.at(ends) == replace(readout, limits=(-np.inf, np.inf)).at(ends)).all())


def _amount_per_point(model: Fitted) -> float | None:
    """What each point adds to the amount, if that is the same for all totals."""
    return step_of(model.target) if _is_unlimited(model, "identity") else None


def _point_shares(
    terms: Sequence[Term], outputs: int, rows: np.ndarray, others: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The Shapley values of a sum of terms. Each term is a game among its own few columns."""
    shares = np.zeros((rows.shape[1], len(rows), outputs))
    for factors, points in terms:
        count = len(factors)
        if count > MAX_LINE_COLUMNS:
            raise OptionError(
                f'A line asks over {MAX_LINE_COLUMNS} columns. Fit with form="graph".',
                'form="graph"',
            )
        for size in range(count + 1):
            for chosen in combinations(factors, size):
                rest = (own[others[at]] for at, own in factors.items() if at not in chosen)
                mean = prod(rest, start=weights).sum()
                worth = prod((factors[at][rows[at]] for at in chosen), start=mean)
                for place in factors:
                    is_in = place in chosen
                    share = (1 if is_in else -1) / (count * comb(count - 1, size - is_in))
                    shares[:, place] += np.outer(share * worth, points)
    return shares


def _value_shares(
    model: Fitted,
    compiled: Compiled,
    rows: np.ndarray,
    others: np.ndarray,
    weights: np.ndarray,
    node_limit: int,
) -> np.ndarray:
    """The Shapley values (rows, places, outputs) of the probabilities or the amount."""
    diagram, values, target = compiled.diagram, compiled.values, model.target
    count = len(rows)
    if values is None:
        assert not isinstance(diagram, Boxes)
        ranges = (diagram.highest({}) - diagram.lowest({}))[diagram.root]
        if 2**count > node_limit or ranges.max() * step_of(target) > MAX_LOG_ODDS:
            raise _out_of_reach(count, node_limit)
        return _Coalitions(model, compiled.space).shares(rows, others, weights)
    values = values if target.is_amount else values[:, :-1]
    growth = 1 + step_of(target) if _is_unlimited(model, "log") and diagram.has_points else None
    # For each pair of rows, following the totals takes about this many steps.
    steps = count * len(values) * count // 2 if diagram.has_points and growth is None else 0
    if min(steps, COALITION_STEPS * 2**count) > STEPS_PER_NODE * node_limit:
        raise _out_of_reach(count, node_limit)
    if isinstance(diagram, Boxes):
        shares = box_shares(diagram, values, rows, others, weights)
    elif not diagram.layers or not values.size:
        shares = np.zeros((rows.shape[1], count, values.shape[1]))
    elif COALITION_STEPS * 2**count < steps:
        shares = _Coalitions(model, compiled.space).shares(rows, others, weights)
    else:
        shares = diagram_shares(diagram, values, growth, rows, others, weights)
    if target.is_amount:
        return shares
    # Probabilities add up to 1, so the last class follows from the others.
    return np.concatenate([shares, 0.0 - shares.sum(axis=2, keepdims=True)], axis=2)


def _out_of_reach(column_count: int, node_limit: int) -> robdd.NodeLimitError:
    return robdd.NodeLimitError(
        f"This card has too many columns ({column_count}) or totals for exact Shapley values of "
        f'its predictions within node_limit={node_limit}. Pass on="points" for the exact values '
        'of its totals, or fit with form="graph".'
    )


class _Coalitions:
    """Shapley values of a card as the sum over all coalitions.

    The places are cut into a left and a right half. A coalition's totals are those of its left part
    plus those of its right part, given the few shared places on the left that a term joins to the
    right. So totals are worked out for each half alone, and only their values for all pairs.
    """

    def __init__(self, model: Fitted, space: Space) -> None:
        self.target, terms, count = model.target, space.terms(model), len(space.domains)
        self.right = list(range((count + 1) // 2, count))
        is_right = [not set(term.factors).isdisjoint(self.right) for term in terms]
        self.terms = [
            [t for t, own in zip(terms, is_right, strict=True) if own == side]
            for side in (False, True)
        ]
        self.shared = sorted({at for term in self.terms[1] for at in term.factors} - {*self.right})
        self.left = sorted({*range(count)} - {*self.right, *self.shared})
        self.members = [_members(len(places)) for places in (self.shared, self.left, self.right)]
        sizes = sum(np.ix_(*(members.sum(axis=1) for members in self.members)))
        # A place's value is the sum of v(S) * (w[|S| - 1] + w[|S|]) over the coalitions S that hold
        # it, less the sum of v(S) * w[|S|] over all, which is the same for every place.
        w = np.array([0, *(1 / (count * comb(count - 1, size)) for size in range(count)), 0])
        self.stakes = (w[:-1] + w[1:])[sizes]
        if self.target.has_leaves:
            values = self.target.leaf_values[self.target.leaf_of]
            self.values = (values if self.target.is_amount else values[:, :-1]).T.copy()

    def shares(self, rows: np.ndarray, others: np.ndarray, weights: np.ndarray) -> np.ndarray:
        outputs = len(self.values if self.target.has_leaves else self.target.labels)
        shares = np.zeros((rows.shape[1], len(rows), outputs))
        total = rows.shape[1] * len(weights)
        size = max(1, BATCH_NUMBERS // (len(self.members[0]) * len(self.members[2]) * outputs))
        for start in range(0, total, size):
            row, other = np.divmod(np.arange(start, min(start + size, total)), len(weights))
            found = self._pair_shares(rows[:, row], others[:, other])
            np.add.at(shares, row, found * weights[other, None, None])
        return shares

    def _totals(self, side: int, xs: np.ndarray, zs: np.ndarray) -> np.ndarray:
        """(pairs, shared coalitions, coalitions of one half, scores)."""
        places, terms = [*self.shared, *(self.right if side else self.left)], self.terms[side]
        members = _members(len(places)).T.astype(bool)
        times = np.ones((xs.shape[1], len(terms), 1 << len(places)))
        for number, term in enumerate(terms):
            for at, factor in term.factors.items():
                sides = factor[xs[at], None], factor[zs[at], None]
                times[:, number] *= np.where(members[places.index(at)], *sides)
        points = np.array([term.points for term in terms], float)
        points = points.reshape(-1, np.size(self.target.readout.start))
        totals = times.transpose(0, 2, 1) @ points
        return totals.reshape(len(totals), len(self.members[0]), -1, points.shape[1])

    def _pair_shares(self, xs: np.ndarray, zs: np.ndarray) -> np.ndarray:
        """(pairs, places, outputs)."""
        left, right, target = self._totals(0, xs, zs), self._totals(1, xs, zs), self.target
        ends = left[:, [0, -1], [0, -1]] + right[:, [0, -1], [0, -1]]  # of nobody, and of everyone
        if isinstance(target.readout, Softmax):
            at_ends = target.values(ends.reshape(2 * len(ends), -1)).reshape(ends.shape)
            by_left, by_right = self._softmax_sums(
                left + target.readout.start, right, target.readout.step
            )
        else:
            at_ends = self.values.T[ends[..., 0].astype(np.intp) - target.scores[0]]
            by_left, by_right = self._table_sums(left[..., 0] - target.scores[0], right[..., 0])
        sums = by_left.sum(axis=2), by_left.sum(axis=1), by_right.sum(axis=1)
        shares = np.empty((len(ends), len(xs), by_left.shape[-1]))
        for places, members, own in zip(
            (self.shared, self.left, self.right), self.members, sums, strict=True
        ):
            shares[:, places] = members.T @ own
        shares += (at_ends[:, 1] - at_ends[:, 0] - shares.sum(axis=1))[:, None] / len(xs)
        return np.asarray(shares * (xs != zs).T[..., None])

    def _batches(self, pair_count: int) -> Iterator[slice]:
        size = max(1, BATCH_NUMBERS // self.stakes.size)
        return (slice(start, start + size) for start in range(0, pair_count, size))

    def _table_sums(self, left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The staked values, summed over the right half's coalitions and over the left half's."""
        left, right = left.astype(np.intp), right.astype(np.intp)
        by_left, by_right = (np.empty((*own.shape, len(self.values))) for own in (left, right))
        for pairs in self._batches(len(left)):
            scores = left[pairs, :, :, None] + right[pairs, :, None, :]
            for output, values in enumerate(self.values):
                staked = values.take(scores)
                staked *= self.stakes
                by_left[pairs, ..., output] = staked @ np.ones(right.shape[2])
                by_right[pairs, ..., output] = np.ones(left.shape[2]) @ staked
        return by_left, by_right

    def _softmax_sums(
        self, left: np.ndarray, right: np.ndarray, step: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """As `_table_sums`. A class's odds are a product of the halves', so matrices multiply."""
        left, right = (
            np.exp(step * (own - own.max(axis=3, keepdims=True))) for own in (left, right)
        )
        for pairs in self._batches(len(left)):
            staked = self.stakes / (left[pairs] @ right[pairs].swapaxes(2, 3))
            by_left, by_right = staked @ right[pairs], staked.swapaxes(2, 3) @ left[pairs]
            left[pairs] *= by_left
            right[pairs] *= by_right
        return left, right


def _members(count: int) -> np.ndarray:
    """(coalitions, places) of 0 and 1. The first place is the highest bit of a coalition."""
    return np.arange(1 << count)[:, None] >> np.arange(count)[::-1] & 1
