"""The card's losses and solvers, against finite differences and slow reference computations."""

import math
from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest
from scipy import optimize, special

from learner.learn.cards.features import Factor
from learner.learn.cards.points import Pinned, Scoring, converge, line_values
from learner.learn.cards.regression import Regression, centre, with_intercept
from learner.learn.cards.stepwise import Pool, Stepwise
from learner.learn.cards.teacher import fit_teacher, term_basis
from learner.learn.config import Config
from learner.objective.losses import CumulativeLogit, Logistic, Multinomial, Normal, Poisson
from learner.settings import settings
from learner.table import Column, Ladder, Threshold
from learner.table.cells import read_cells
from learner.written import Line

LOSSES = "logistic", "multinomial", "cumulative", "normal", "poisson"
CUTOFFS = np.array([-1.0, 0.2, 1.5])


def drawn_loss(name, effect, random):
    """A loss whose targets follow an effect, with unequal weights, and exposure for an amount."""
    count = len(effect)
    weights, exposure = random.uniform(0.5, 1.5, (2, count)).astype(np.float32)
    latent = effect + random.logistic(size=count)
    if name == "logistic":
        return Logistic(np.float32([latent > 0.5]), weights)
    if name == "cumulative":
        grades = np.digitize(latent, CUTOFFS) == np.arange(4)[:, None]
        return CumulativeLogit(np.float32(grades), weights, CUTOFFS)
    if name == "multinomial":
        utilities = np.outer([1, 0, -1], effect) + random.gumbel(size=(3, count))
        return Multinomial(np.float32(utilities == utilities.max(0)), weights)
    if name == "normal":
        return Normal(np.float32([latent / 2]), weights, exposure=exposure, dispersion=0.7)
    rates = random.poisson(np.exp(effect / 2) * exposure) / exposure
    return Poisson(np.float32([rates]), weights, exposure=exposure, dispersion=1.3)


def textbook_nats(loss, predictor):
    """Each row's loss in double precision, up to a constant."""
    y = loss.targets.astype(float)
    if isinstance(loss, Logistic):
        own = np.logaddexp(0, predictor) - y * predictor
    elif isinstance(loss, Multinomial):
        own = -y * special.log_softmax(predictor, axis=0)
    elif isinstance(loss, CumulativeLogit):
        below = special.expit(np.array([-np.inf, *loss.cutoffs, np.inf])[:, None] - predictor)
        own = -y * np.log(np.diff(below, axis=0))
    elif isinstance(loss, Normal):
        own = (y - predictor) ** 2 / 2 * loss.exposure / loss.dispersion
    else:
        own = (np.exp(predictor) - 1 - y * predictor) * loss.exposure / loss.dispersion
    return own.sum(0) * loss.weights


def problem(name, count=200, width=3, seed=0):
    """A design with its intercept, and a loss that follows it."""
    random = np.random.default_rng(seed)
    design = np.ones((1 + width, count), np.float32)
    design[1:] = random.normal(size=(width, count)) / 2 + random.normal(size=count) / 3
    return design, drawn_loss(name, np.linspace(1.5, -0.5, width) @ design[1:], random)


@pytest.mark.parametrize("name", LOSSES)
def test_a_loss_and_its_derivatives_agree_with_finite_differences(name):
    _, loss = problem(name)
    outputs = len(loss.constant())
    predictor = np.random.default_rng(1).normal(0, 2, (outputs, 200)).astype(np.float32)
    nats, gradient, hessian = loss.gradient_hessian(predictor)
    assert nats == pytest.approx(textbook_nats(loss, predictor.astype(float)).sum(), rel=1e-5)
    expected = loss.imitating(predictor)  # the Hessian is the mean over the targets that it expects
    raised = outputs / (outputs - 1) if outputs > 1 else 1
    for output, move in enumerate(np.eye(outputs)[:, :, None] * 1e-3):
        down, up = (textbook_nats(loss, predictor + k * move) for k in (-1, 1))
        assert gradient[output] == pytest.approx((up - down) / 2e-3, rel=1e-4, abs=1e-5)
        down, at, up = (textbook_nats(expected, predictor + k * move) for k in (-1, 0, 1))
        assert hessian[output] == pytest.approx(raised * (up - 2 * at + down) / 1e-6, abs=1e-3)
    assert abs(expected.gradient_hessian(predictor).gradient).max() < 1e-4


@pytest.mark.parametrize("name", LOSSES)
def test_the_constant_and_the_best_shift_leave_no_gradient(name):
    design, loss = problem(name)
    plain = replace(loss, cutoffs=None) if name == "cumulative" else loss
    assert abs(plain.gradient_hessian(plain.flat()).gradient.sum(1)).max() < 1e-3
    predictor = 3 * design[1 : 1 + len(loss.constant())] - 5
    shifted = predictor + np.float32(loss.best_shift(predictor))[:, None]
    assert abs(loss.gradient_hessian(shifted).gradient.sum(1)).max() < 0.1


@pytest.mark.parametrize("name", LOSSES)
def test_extreme_predictors_give_finite_derivatives(name):
    _, loss = problem(name)
    predictor = np.float32(np.random.default_rng(0).normal(0, 300, (len(loss.constant()), 200)))
    with np.errstate(all="raise", under="ignore"):
        nats, gradient, hessian = loss.gradient_hessian(predictor)
    assert np.isfinite([nats, gradient.sum(), hessian.sum()]).all() and hessian.min() >= 0


def penalised(regression):
    def value(flat):
        coefficients = flat.reshape(-1, len(regression.design))
        predictor = coefficients @ regression.design.astype(float)
        predictor += 0 if regression.offset is None else regression.offset
        penalty = (regression.ridges * coefficients**2).sum() / 2
        return textbook_nats(regression.loss, predictor).sum() + penalty

    return value


@pytest.mark.parametrize("name", LOSSES)
def test_a_regression_reaches_the_minimum(name):
    design, loss = problem(name, width=5)
    offset = np.tile(design[-1] ** 2, (len(loss.constant()), 1))
    regression = Regression(design, loss, with_intercept(np.linspace(0.1, 3, 5)), offset)
    fit, value = converge(regression, regression.flat()), penalised(regression)
    best = optimize.minimize(value, np.zeros(fit.coefficients.size))
    assert value(fit.coefficients.ravel()) == pytest.approx(best.fun, abs=0.01)


def laplace_bits(regression, coefficients):
    """The code of the marginal likelihood, from the whole Hessian by finite differences.

    The intercepts are taken at their best, since the constant model needs them too.
    """
    value, best = penalised(regression), coefficients.ravel()
    moves = np.eye(len(best)) * 1e-3
    corners = [(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)]
    hessian = np.array(
        [
            [sum(k * value(best + i * a + j * b) for i, j, k in corners) for a in moves]
            for b in moves
        ]
    )
    hessian, firsts = (
        hessian / 4e-6 + 1e-2 * np.eye(len(best)),
        slice(0, None, len(coefficients[0])),
    )
    volume = np.linalg.slogdet(hessian)[1] - np.linalg.slogdet(hessian[firsts, firsts])[1]
    volume -= len(coefficients) * np.log(regression.ridges[1:]).sum()
    return (value(best) + volume / 2) / math.log(2)


def teacher_at_its_variances(design, loss, monkeypatch):
    """A fitted teacher, less what its variances cost, and its regression."""
    basis = term_basis(design, loss, 0)
    whole = fit_teacher(basis, loss)
    monkeypatch.setattr(settings, "teacher_rounds", 1)
    teacher = fit_teacher(basis, whole.loss, whole)
    assert -0.3 < whole.bits - teacher.bits < 5
    return teacher, Regression(design, teacher.loss, with_intercept(1 / teacher.variances))


def test_the_teachers_code_is_the_marginal_likelihood_by_quadrature(monkeypatch):
    design, loss = problem("logistic", count=80, width=2)
    teacher, regression = teacher_at_its_variances(design, loss, monkeypatch)
    value, axis = penalised(regression), np.arange(-3.6, 3.7, 0.3)
    middle = teacher.coefficients[0]
    nats = [value(middle + offsets) for offsets in product(axis / 2, axis, axis)]
    mass = (
        np.exp(-np.array(nats)).sum()
        * 0.15
        * 0.3**2
        / np.sqrt(2 * np.pi * teacher.variances).prod()
    )
    intercept = math.sqrt(2 * math.pi / loss.gradient_hessian(teacher.predictor).hessian.sum())
    assert teacher.bits == pytest.approx(-math.log2(mass / intercept), abs=0.2)


@pytest.mark.parametrize("name", ["logistic", "cumulative", "multinomial"])
def test_the_teachers_code_is_near_laplaces_with_the_whole_hessian(name, monkeypatch):
    teacher, regression = teacher_at_its_variances(*problem(name, 400, 4), monkeypatch)
    excess = teacher.bits - laplace_bits(regression, teacher.coefficients)
    # Under the softmax it pays for the classes' common direction too, so it errs on the long side.
    assert -0.2 < excess < (4 * 2 if name == "multinomial" else 0.2)


def test_the_teachers_evidence_for_an_amount_is_the_bayes_factor(monkeypatch):
    design, loss = problem("normal", 300, 4)
    y = loss.targets - loss.targets.mean()
    loss = Normal(y, np.ones(300, np.float32))
    teacher, _ = teacher_at_its_variances(design, loss, monkeypatch)
    inputs, y = design[1:].astype(float), y[0].astype(float)

    def nats(variances):
        """Of normal errors around normal coefficients, at the best variance of the errors."""
        spectrum, axes = np.linalg.eigh(inputs.T * variances @ inputs)
        totals = spectrum + np.geomspace(0.2, 5, 400)[:, None]
        return (np.log(totals) + (y @ axes) ** 2 / totals).sum(1).min() / 2

    saved = (nats(0 * teacher.variances) - nats(teacher.variances)) / math.log(2)
    assert teacher.saved_bits == pytest.approx(saved, abs=0.5)


@pytest.mark.parametrize("seed", range(12))
def test_no_addition_removal_or_swap_improves_the_stepwise_choice(seed):
    random = np.random.default_rng(seed)
    outputs, limit, price = 1 + seed % 3, 2 + seed % 5, 2.0
    design = np.vstack([np.ones(60), random.normal(size=(9, 60)) + random.normal(size=60)])
    hessian = design * random.uniform(0.5, 1, (outputs, 1, 60)) @ design.T
    wanted = random.normal(size=(outputs, 10, 1)) * (random.random((10, 1)) < 0.6) / 2
    aim = (hessian @ wanted)[:, :, 0]
    terms = [(Factor(feature, 0.0),) for feature in range(9)]
    pool = Pool(terms, seed % 4, np.ones(9, bool), np.zeros((outputs, 9)), [])
    stepwise = Stepwise(pool, hessian, aim, lambda term: price, 0.0)
    stepwise.run(limit)

    def solved(inputs):
        return np.linalg.solve(hessian[:, inputs][:, :, inputs], aim[:, inputs, None])[:, :, 0]

    def cost(chosen):
        inputs = [0, *chosen]
        prices = len(chosen) * price * (1 + settings.line_price_share)
        return prices - (aim[:, inputs] * solved(inputs)).sum() / 2

    inputs, coefficients, covariance = stepwise.solution()
    assert coefficients == pytest.approx(solved(inputs))
    assert covariance == pytest.approx(np.linalg.inv(hessian[:, inputs][:, :, inputs]))
    chosen = set(inputs[1:].tolist())
    subsets = (set(own) for size in range(limit + 1) for own in combinations(range(1, 10), size))
    near = [own for own in subsets if len(own - chosen) <= 1 and len(chosen - own) <= 1]
    assert chosen in near
    assert cost(chosen) <= min(map(cost, near)) + settings.swap_margin_share * price + 0.02


@pytest.mark.parametrize("name", LOSSES)
@pytest.mark.parametrize("is_pinned", [False, True])
def test_the_constrained_fit_is_the_best_that_rises(name, is_pinned):
    random, column = np.random.default_rng(2), Column("x", 0, "float")
    x = random.uniform(0, 10, 500)
    loss = drawn_loss(name, np.sin(x) + x / 5 - 1, random)
    tests = [Ladder(column, 0, 1, 6), *(Threshold(column, (cut,)) for cut in (2, 4.5, 7, 9))]
    sides = [[(0, True)], *([(k, False), (k + 1, True)] for k in (1, 2, 3)), [(4, False)]]
    lines, outputs = [Line(tuple(own), ()) for own in sides], len(loss.constant())
    values = line_values(tests, lines, {0: read_cells(x)}, len(x))
    given = np.eye(outputs)[:, :1] * 0.5  # of the last line
    pinned = Pinned(lines[-1:], given, np.float32(given * values[-1])) if is_pinned else None
    free, design = lines[: len(lines) - is_pinned], values[: len(values) - is_pinned].copy()
    scoring = Scoring(tests, free, design, loss, 10.0, Config(event=0, monotone={0: 1}), pinned)
    fit = scoring.solve(scoring.regression.flat())
    grid = np.arange(-1, 11, 0.25)
    rises = np.diff(line_values(tests, lines, {0: read_cells(grid)}, len(grid))[1:])

    def gaps(effects):
        return np.append(effects, [0.5] * is_pinned) @ rises[:, rises.any(0)]

    def whole(flat):
        """The coefficients, of which the other classes have only their intercepts."""
        others = np.pad(flat[len(design) :, None], [(0, 0), (0, len(free))])
        return np.append(flat[: len(design)], others)

    value = penalised(scoring.regression)
    rising = {"type": "ineq", "fun": lambda flat: gaps(flat[1 : len(design)])}
    start = np.zeros(len(free) + outputs)
    best = optimize.minimize(
        lambda flat: value(whole(flat)), start, bounds=[(-5, 5)] * len(start), constraints=rising
    )
    assert best.success and gaps(best.x[1 : len(design)]).min() < 1e-6  # some constraint binds
    assert gaps(fit.coefficients[0, 1:]).min() > -1e-5
    assert value(fit.coefficients.ravel()) == pytest.approx(best.fun, abs=0.03)
    for step in 0.5, 0.1, 0.02:
        _, points = scoring.round(fit, [step], 1.0)
        unit = math.log1p(step) if name == "poisson" else step
        assert gaps(points[:, 0] * unit).min() > -1e-6


def test_rounding_loses_no_more_than_the_slack_and_less_than_plain_rounding():
    column, losses = Column("x", 0, "float"), []
    for seed in range(10):
        design, loss = problem("normal", 300, 6, seed)
        design[1:] += 2 * design[1]
        tests, lines = [Threshold(column, (0,))], [Line(((0, True),), ())] * 6
        scoring = Scoring(tests, lines, design, loss, 100.0, Config())
        fit, value = scoring.solve(scoring.regression.flat()), penalised(scoring.regression)
        step, points = scoring.round(fit, [1, 0.5, 0.2, 0.1, 0.05, 0.02, 0.01], 1.0)
        centre(design, loss.precisions)
        plain = np.rint(fit.coefficients[0, 1:] / step)
        found = (value(np.append(loss.average, own * step)) for own in (points[:, 0], plain))
        losses.append(
            np.array(list(found)) - value(np.append(loss.average, fit.coefficients[0, 1:]))
        )
    ours, plain = np.array(losses).T
    assert ours.max() < 1.01 and ours.mean() < plain.mean() / 2
