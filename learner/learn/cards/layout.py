"""From a draft's terms to the lines of a card, as its owner would write them.

Each column has one block. Its ramps become adjoining slopes, its steps become bands, and its sets
of levels become groups that do not overlap. The lines can say all that the terms said, and they
get their points afterwards.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import NamedTuple, cast

import numpy as np

from learner.learn.cards.features import Factor, Feature, Term
from learner.learn.cards.ladders import Aim, log_ladder, plain_ladder
from learner.learn.cards.search import Draft, Search, cut_costs, move_cuts, numeric_steps
from learner.table import Column, InSet, IsMissing, Test, Threshold
from learner.table.cells import Cells
from learner.table.decimals import avoid_huge_gap, short_cut
from learner.table.scalars import Number
from learner.table.weights import weighted_median

LONG_LIST = 8  # levels

Condition = tuple[Test, bool]
Effects = dict[Factor, np.ndarray]  # the coefficients of the factors of one feature in one context


class Entry(NamedTuple):
    """A line that has no points yet. A base is shown for the reader, and never gets any."""

    conditions: tuple[Condition, ...]
    is_base: bool = False


def lay_out(search: Search, draft: Draft, slack_nats: float, point_effect: float) -> list[Entry]:
    """The lines of a draft, strongest column first. Each rounding may cost `slack_nats`.

    The slopes' steps are chosen to be worth whole points, if a point adds `point_effect`.
    """
    return _Layout(search, draft, slack_nats, point_effect).entries()


class _Layout:
    def __init__(
        self, search: Search, draft: Draft, slack_nats: float, point_effect: float
    ) -> None:
        self.point_effect = point_effect
        self.search, self.features, self.slack_nats = search, search.features, slack_nats
        self.draft, self.hessian = draft, draft.fit.derivatives.hessian
        self.weights = draft.regression.loss.weights
        self.typical = cache(self._median)
        for step in numeric_steps(self.features, draft.terms):
            terms = move_cuts(self.draft.terms, {step: self._round_cut(step)})
            self.draft = self.draft._replace(terms=terms)
        self.blocks: dict[Column, dict[Term, dict[int, Effects]]] = {}
        for term, effects in zip(self.draft.terms, draft.effects.T, strict=True):
            column = self.features[term[-1].feature].column
            contexts = self.blocks.setdefault(column, {(): defaultdict(dict)})
            contexts.setdefault(term[:-1], defaultdict(dict))[term[-1].feature][term[-1]] = effects

    def entries(self) -> list[Entry]:
        columns = np.array(
            [self.features[term[-1].feature].column.index for term in self.draft.terms]
        )
        inputs, effects = self.draft.regression.design[1:], self.draft.effects.astype(np.float32)

        def strength(column: Column) -> float:
            own = columns == column.index
            return float(((effects[:, own] @ inputs[own]) ** 2 @ self.weights).sum())

        found = []
        for column in sorted(self.blocks, key=strength, reverse=True):
            for context, by_feature in self.blocks[column].items():
                outer = tuple(c for factor in context for c in self._conditions(factor))
                own = self._block(column, context, by_feature)
                found += [Entry(outer + entry.conditions, entry.is_base) for entry in own]
        return found

    def _median(self, feature: int) -> float:
        """The value that a blank stands for, unless it has a line of its own."""
        return weighted_median(self.features[feature].values, self.weights)

    def _round_cut(self, step: Factor) -> float:
        """The shortest number among the cuts that are about as good."""
        values, costs = cut_costs(self.features, self.draft, step, self.search.least_rows)
        now = int(values.searchsorted(step.cut, "right")) - 1
        dear = np.flatnonzero(costs > self.slack_nats)
        first, stop = dear[dear < now].max(initial=-1) + 1, dear[dear > now].min(initial=len(costs))
        column = self.features[step.feature].column
        low, high = (_as_value(column, value) for value in (values[first], values[stop]))
        cut = short_cut(column.kind, low, high) if low < high else low
        cells = Cells("number", self.features[step.feature].values)
        return cast(Threshold, avoid_huge_gap(Threshold(column, (cut,)), cells)).cuts[0]

    def _block(self, column: Column, context: Term, by_feature: dict[int, Effects]) -> list[Entry]:
        """The lines of one column in one context: its values, then its codes, then its blanks."""
        inside = self.features.design([context])[1]
        entries: list[Entry] = []
        flags: dict[Condition, None] = {}
        for number, effects in sorted(by_feature.items()):
            feature = self.features[number]
            if feature.test is not None:
                flags.update(((feature.test, f.high == math.inf), None) for f in effects)
            elif feature.kind == "level":
                entries += self._groups(feature, list(effects), inside, bool(context))
            else:
                apart = _codes(column)
                if not context and (IsMissing(column), True) in flags:
                    apart.append((IsMissing(column), True))
                entries += self._slopes(number, effects, inside, apart)
                entries += self._bands(number, list(effects), inside, apart, bool(context))
        if not context and entries:
            flags = dict.fromkeys(_codes(column)) | flags
        return entries + [Entry((flag,)) for flag in flags]

    def _slopes(
        self, number: int, effects: Effects, inside: np.ndarray, apart: Sequence[Condition]
    ) -> Iterator[Entry]:
        """A ladder between each two knots, with as many rungs as its points make worth while."""
        feature, ramps = self.features[number], [factor for factor in effects if factor.is_ramp]
        column, values = feature.column, np.unique(feature.values) if ramps else feature.cuts
        start: Number | None = None
        for low, high in pairwise(sorted({knot for f in ramps for knot in (f.low, f.high)})):
            covering = [ramp for ramp in ramps if ramp.low <= low and high <= ramp.high]
            if not covering:
                start = None
                continue
            slopes = [effects[ramp] / _width(feature, ramp.low, ramp.high) for ramp in covering]
            rise = np.sum(slopes, axis=0) * _width(feature, low, high)
            rows = inside * (feature.values >= low) * (feature.values <= high)
            ramp = inside * feature.of_factor(Factor(number, low, high, True))
            sums, masses = self.hessian @ ramp, self.hessian.sum(1) + 1e-9
            precision = self.hessian @ ramp**2 - sums**2 / masses
            aim = Aim(rise, self.hessian @ rows, precision, self.point_effect, self.slack_nats)
            if feature.is_log:
                ladder = log_ladder(column, low, high, aim, start)
            else:
                ladder = plain_ladder(column, values, low, high, aim, start)
            start = ladder.shown(ladder.rungs)
            if (IsMissing(column), True) not in apart:
                ladder = replace(ladder, blank_rungs=ladder.count_known(self.typical(number)))
            test = ladder if ladder.rungs > 1 else ladder.thresholds[0]
            yield Entry(_excluding(apart, [(test, True)]))

    def _bands(
        self,
        number: int,
        factors: Sequence[Factor],
        inside: np.ndarray,
        apart: Sequence[Condition],
        is_nested: bool,
    ) -> Iterator[Entry]:
        """A line between each two cuts. The base has the most rows, or is left out of a context."""
        feature, steps = self.features[number], [factor for factor in factors if not factor.is_ramp]
        for flag in self.features if steps else ():
            if (flag.test, True) in apart:
                inside = inside * (flag.values == 0)
        cuts, passed, counts = [], 0.0, inside * self.search.counts
        for cut in sorted({step.cut for step in steps}):
            below = float(counts @ (feature.values <= cut))
            if min(below - passed, counts.sum() - below) >= self.search.least_rows:
                cuts.append(cut)
                passed = below
        if not cuts:
            return
        base = np.bincount(np.searchsorted(cuts, feature.values), inside * self.weights).argmax()
        for at, (low, high) in enumerate(pairwise([-math.inf, *cuts, math.inf])):
            is_base = at == base
            if is_nested:
                is_base = not any(step.low < high and low < step.high for step in steps)
            if not is_base or (len(cuts) > 1 and not is_nested):
                sides = (Factor(number, low), Factor(number, -math.inf, high))
                own = [self._side(side) for side in sides if math.isfinite(side.cut)]
                yield Entry(_excluding(apart, own), bool(is_base))

    def _groups(
        self, feature: Feature, factors: Sequence[Factor], inside: np.ndarray, is_nested: bool
    ) -> Iterator[Entry]:
        """A line for the levels that no term tells apart. New levels belong to the base."""
        assert feature.places is not None
        places = np.arange(len(feature.cuts) + 1)
        covered = np.array([(places > factor.low) & (places <= factor.high) for factor in factors])
        groups = np.unique(covered, axis=1, return_inverse=True)[1].ravel()
        counts = inside * self.search.counts
        sizes = np.bincount(
            groups, np.bincount(feature.values.astype(np.intp), counts, len(places))
        )
        is_small = sizes < self.search.least_rows
        groups = np.where(is_small[groups], sizes.argmax(), groups)
        for group in dict.fromkeys(groups.tolist()):
            members = groups == group
            is_base = (
                not covered[:, members].all(1).any() if is_nested else members[feature.places[-1]]
            )
            is_shown = not is_nested and (len(places) > 2 or feature.column.kind != "boolean")
            if (not is_base or is_shown) and not (is_small[group] or members.all()):
                yield Entry((_level_condition(feature, members),), bool(is_base))

    def _conditions(self, factor: Factor) -> tuple[Condition, ...]:
        """A factor of a context."""
        feature = self.features[factor.feature]
        if feature.test is not None:
            return ((feature.test, factor.high == math.inf),)
        if feature.kind == "level":
            places = np.arange(len(feature.cuts) + 1)
            return (_level_condition(feature, (places > factor.low) & (places <= factor.high)),)
        return _excluding(_codes(feature.column), [self._side(factor)])

    def _side(self, step: Factor) -> Condition:
        """One side of a cut in an ordered column."""
        column, is_low = self.features[step.feature].column, step.high < math.inf
        blank_is_low = self.typical(step.feature) <= step.cut
        if column.is_ranked:
            return InSet(column, column.categories[: int(step.cut) + 1], blank_is_low), is_low
        if column.is_bit:
            return Threshold(column, (0,), not blank_is_low, below=False), not is_low
        return Threshold(column, (_as_value(column, step.cut),), blank_is_low), is_low


def _as_value(column: Column, number: float) -> Number:
    """A cut in its column's own type. One that lies just below a whole number stays as it is."""
    if column.kind == "float" or number != math.floor(number):
        return float(number)
    # Past 2**53 several whole numbers share a float, and all of them lie on its side of the cut.
    last = int(number) + int(math.ulp(number)) // 2
    return last if float(last) == float(number) else last - 1


def _width(feature: Feature, low: float, high: float) -> float:
    return max(float(np.diff(feature.position(np.array([low, high])))[0]), 1e-30)


def _codes(column: Column) -> list[Condition]:
    return [(Threshold.equal_to(column, code, False, True), True) for code in column.special]


def _excluding(apart: Sequence[Condition], own: Sequence[Condition]) -> tuple[Condition, ...]:
    """A line's conditions, after those that keep out the blank or codes that would meet them."""

    def meets(value: Number | None) -> bool:
        return all(bool(test.count_known(value)) == outcome for test, outcome in own)

    values = ((test, test.point if isinstance(test, Threshold) else None) for test, _ in apart)
    return (*((test, False) for test, value in values if meets(value)), *own)


def _level_condition(feature: Feature, members: np.ndarray) -> Condition:
    """The condition for some places of a category. A long list that takes new levels is negated."""
    assert feature.places is not None
    column, (has_blank, *has_level, has_new) = feature.column, members[feature.places].tolist()
    outcome = not (has_new and sum(has_level) > max(LONG_LIST, len(has_level) / 2))
    levels = tuple(c for c, has in zip(column.categories, has_level, strict=True) if has == outcome)
    if not levels:
        return IsMissing(column), outcome
    return InSet(column, levels, column.has_blanks and has_blank == outcome), outcome
