"""Aims and measures, restated as goals on a model's scores that the search can bound."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from learner.model.readouts import Softmax
from learner.model.target import Target
from learner.reasons.compiling import Compiled
from learner.reasons.questions import Aim, Measure
from learner.reasons.search import Goal

SLACK = 1e-13  # a limit on a probability is widened by this share, to allow for its rounding


def goals_of(compiled: Compiled, aim: Aim) -> list[Goal]:
    """Goals of which a row meets some one if it meets the aim."""
    target, classes = compiled.target, aim.measure.classes
    if compiled.values is not None:
        return list(_interval_goals(aim.flags(compiled.values), step_of(target)))
    assert classes is not None
    if aim.sign < 0:
        others = tuple(at for at in range(len(target.labels)) if at not in classes)
        return _class_goals(target, others, aim.measure.is_label, 1 - aim.limit, aim.is_strict)
    return _class_goals(target, classes, aim.measure.is_label, aim.limit, aim.is_strict)


def _class_goals(
    target: Target, classes: Sequence[int], is_label: bool, limit: float, is_strict: bool
) -> list[Goal]:
    if is_label:
        return label_goals(target, classes)
    return [] if is_strict and limit >= 1 else [_share_goal(target, classes, limit)]


def step_of(target: Target) -> float:
    """What a point is worth on a card's scale; 1 for a graph."""
    return float(getattr(target.readout, "step", 1))


def _interval_goals(flags: np.ndarray, step: float) -> Iterator[Goal]:
    """A goal for each run of flagged scores."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    for first, stop in edges.reshape(-1, 2):
        can_bind = [first > 0, stop < len(flags)]
        weights, offsets = np.array([[1.0, -1.0]]), np.array([-first, stop - 1.0])
        yield Goal.linear(weights[:, can_bind], offsets[can_bind], abs(step) or 1)


def softmax_of(target: Target) -> tuple[np.ndarray, float]:
    """The starting points and the step of a card for many classes."""
    assert isinstance(target.readout, Softmax)
    return np.array(target.readout.bases, float), target.readout.step


def _share_goal(target: Target, classes: Sequence[int], limit: float) -> Goal:
    """The probability of these classes is at least `limit`."""
    bases, step = softmax_of(target)
    limit = limit * (1 - SLACK) - SLACK / 100 * (len(classes) > 1)
    if limit <= 0:
        return Goal.linear(np.zeros((len(bases), 0)), np.zeros(0))
    factors = np.isin(np.arange(len(bases)), classes) - limit
    return Goal.exponential(np.eye(len(bases)), bases, step, factors)


def _beating(target: Target, winner: int, losers: Sequence[int]) -> Goal:
    """One class is likelier than each of the others. The earlier class wins a tie."""
    bases, step = softmax_of(target)
    unit, rivals = np.eye(len(bases)), list(losers)
    weights = unit[:, [winner]] - unit[:, rivals]
    return Goal.linear(weights, bases @ weights - np.less(rivals, winner), step)


def label_goals(target: Target, classes: Sequence[int]) -> list[Goal]:
    """A card for many classes gives one of these labels."""
    every = range(len(target.labels))
    rivals, flagged, unflagged = list(every), [], []
    if target.cutoff is not None and target.event is not None:
        rivals.remove(target.event)
        flagged = [_share_goal(target, [target.event], target.cutoff)]
        unflagged = [_share_goal(target, rivals, 1 - target.cutoff)]
    wanted = [at for at in rivals if at in classes]
    if len(wanted) == len(rivals) - 1:
        (loser,) = set(rivals) - set(wanted)
        goals = [_beating(target, at, [loser]) for at in wanted]
    else:
        goals = [_beating(target, at, [j for j in rivals if j != at]) for at in wanted]
    if target.event in classes or not unflagged:
        return goals + flagged
    return [goal.joined(unflagged[0]) for goal in goals]


def falling_goals(measure: Measure, change: np.ndarray) -> list[Goal]:
    """Adding `change` to the totals of a card for many classes lowers the measure."""
    target, classes = measure.target, measure.classes or ()
    bases, step = softmax_of(target)
    others = [at for at in range(len(bases)) if at not in classes]
    pairs, logs = list(product(classes, others)), step * change
    if measure.is_label:
        if target.cutoff is None and all(logs[own] >= logs[other] for own, other in pairs):
            return []
        later = [goal.shifted(change) for goal in label_goals(target, others)]
        return [after.joined(before) for before in label_goals(target, classes) for after in later]
    # With w = exp(step * total), it falls if the sum of w[own] * w[other] * factor is positive.
    growth, unit = np.exp(logs - logs.max()), np.eye(len(bases))
    factors = np.array([growth[other] - growth[own] for own, other in pairs])
    if not (factors > 0).any():
        return []
    weights = np.column_stack([unit[own] + unit[other] for own, other in pairs])
    goal = Goal.exponential(weights, bases @ weights, step, factors)
    # A fall shows only in a probability that has not been rounded to 0 or 1.
    least = SLACK if len(classes) > 1 else 1e-300
    before, after = (
        Goal.exponential(unit, bases, step, np.isin(np.arange(len(bases)), own) - limit)
        for own, limit in ((classes, least), (others, max(least, 1e-17)))
    )
    return [goal.joined(before).joined(after.shifted(change))]


def odds_goal(measure: Measure, sign: int) -> Goal:
    """The goal whose margin is `sign` times the log-odds of a probability, for many classes."""
    bases, step = softmax_of(measure.target)
    factors = np.where(np.isin(np.arange(len(bases)), measure.classes or ()), sign, -sign)
    return Goal.exponential(np.eye(len(bases)), bases, step, factors)


def gap_goal(sides: Sequence[Compiled], measures: Sequence[Measure], score_count: int) -> Goal:
    """The goal, on both models' scores, whose margin is the first measure less the second."""
    is_alike = (
        all(side.values is None for side in sides) and len({s.target.labels for s in sides}) == 1
    )
    if is_alike:
        high, low = map(odds_goal, measures, (1, -1))
    else:
        high, low = map(_value_goal, sides, measures, (1, -1))
    high, low = high.within(0, score_count), low.within(len(high.weights), score_count)
    goal = high.joined(low, np.add)
    if not is_alike:
        return goal
    # A class's log-odds differ between two cards by no more than they do against some one rival.
    (bases, step), (other_bases, other_step) = (softmax_of(side.target) for side in sides)
    unit = np.eye(len(bases))
    leads = np.delete(unit[:, measures[0].classes or ()] - unit, measures[0].classes or (), axis=1)
    count, stop = len(high.offsets), len(goal.offsets)

    def margin(forms: np.ndarray) -> np.ndarray:
        top, bottom = high.margin(forms[..., :count]), -low.margin(forms[..., count:stop])
        width = np.minimum(top - bottom, forms[..., stop:].max(axis=-1))
        upper = np.clip(width / 2, bottom + width, top)
        return np.asarray(np.tanh(upper / 2) - np.tanh((upper - width) / 2)) / 2

    weights = np.hstack([goal.weights, np.vstack([step * leads, -other_step * leads])])
    offsets = np.append(goal.offsets, (step * bases - other_step * other_bases) @ leads)
    return Goal(weights, offsets, margin, np.zeros_like(offsets), np.zeros_like(offsets))


def _value_goal(compiled: Compiled, measure: Measure, sign: int) -> Goal:
    """The goal whose margin is `sign` times the measure."""
    if compiled.values is None and measure.classes:
        odds = odds_goal(measure, sign)

        def share(forms: np.ndarray) -> np.ndarray:
            return np.asarray(sign * np.exp(-np.logaddexp(0, -sign * odds.margin(forms))))

        return odds._replace(margin=share, units=np.zeros_like(odds.units))
    if compiled.values is None:
        weights = np.zeros((len(compiled.target.labels), 0))
        nothing = Goal.linear(weights, np.zeros(0))
        return nothing._replace(margin=lambda forms: np.zeros(forms.shape[:-1]))
    values = sign * measure.of(compiled.values)
    up_to, onward = np.maximum.accumulate(values), np.maximum.accumulate(values[::-1])[::-1]

    def most(forms: np.ndarray) -> np.ndarray:
        high, low = forms[..., 0].astype(np.intp), -forms[..., 1].astype(np.intp)
        return np.where(low == high, values[low], np.minimum(up_to[high], onward[low]))

    return Goal(np.array([[1.0, -1.0]]), np.zeros(2), most, np.zeros(2), np.zeros(2))
