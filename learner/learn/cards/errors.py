"""The standard errors of a card's effects, for lines that are taken as given.

They are those of a regression of the real targets on the lines. Each is the sandwich estimate
(White, 1980), so it allows for unequal weights, and for an amount for unequal variances.
"""

import numpy as np

from learner.learn.cards.points import weak_ridges
from learner.learn.cards.regression import centre, diagonal, hessian_blocks, with_intercept
from learner.learn.cards.rows import Rows
from learner.objective.losses import AmountLoss, Loss
from learner.settings import settings

SOFTMAX_WORK = 2e9  # products in the Hessian of a softmax; its rows are thinned to keep to this
SOFTMAX_SIZE = 1_200  # coefficients; beyond, the Hessian's terms between classes are left out


def effect_variances(
    rows: Rows,
    loss: Loss,
    predictor: np.ndarray,
    design: np.ndarray,
    effects: np.ndarray,
    rungs: np.ndarray,
) -> np.ndarray:
    """(outputs, lines): the variance of each effect. `design` is centred in place.

    Under the softmax it is that of a class's effect less the mean effect of all the classes.
    """
    centre(design, loss.weights)
    ridges = np.array([with_intercept(own) for own in weak_ridges(effects, rungs, loss)])
    if len(effects) > 1:
        return _softmax_variances(rows, loss, predictor, design, ridges)[:, 1:]
    _, (gradient,), hessian = loss.gradient_hessian(predictor)
    covariance = np.linalg.inv(hessian_blocks(design, hessian, ridges)[0])
    influences = covariance.astype(np.float32) @ design  # of each row's gradient on each effect
    squares, heaviness = influences[1:].astype(float) ** 2, _heaviness(rows)
    expected = hessian[0] * heaviness
    variances = squares @ expected
    if isinstance(loss, AmountLoss):
        # A fit has made a row's error smaller by its leverage (MacKinnon and White, 1985).
        draws = np.maximum(loss.weights / heaviness, 1)
        leverages = np.einsum("in,in->n", influences, design) * hessian[0] / draws
        observed = gradient**2 * heaviness / loss.weights / np.maximum(1 - leverages, 0.1)
        # Few rows tell their own variance poorly, so it is shrunk towards the pooled one, and
        # widened as Student's t is. Their number is Satterthwaite's.
        own = variances**2 / (squares**2 @ (expected**2 / draws) + 1e-300)
        pooled = settings.pooled_variance_rows
        variances = (own * (squares @ observed) + pooled * variances) / (own + pooled - 2)
    return (variances + covariance[1:] ** 2 @ ridges[0])[None]


def _heaviness(rows: Rows) -> np.ndarray:
    """By what factor each row's weight is above the usual one in its class.

    Evidence allows for unequal weights on average, but not for the lines on which the heavy rows
    fall. Where a weight counts independent draws, no row is heavy.
    """
    if not rows.training.has_copies:
        return np.ones(len(rows))
    evidence = rows.evidence.astype(float)
    classes = rows.labels if rows.training.amounts is None else np.zeros_like(rows.labels)
    sums, squares = np.bincount(classes, evidence), np.bincount(classes, evidence**2)
    return evidence * sums[classes] / squares[classes]


def _softmax_variances(
    rows: Rows, loss: Loss, predictor: np.ndarray, design: np.ndarray, ridges: np.ndarray
) -> np.ndarray:
    classes, size = len(ridges), ridges.size
    if size > SOFTMAX_SIZE:
        hessian = loss.gradient_hessian(predictor).hessian
        return diagonal(np.linalg.inv(hessian_blocks(design, hessian, ridges)))
    kept, strides = rows.thinned(max(int(SOFTMAX_WORK / size**2), 2 * size))
    design = design[:, kept] * np.sqrt(loss.weights[kept] * strides, dtype=float)
    shares = loss.inverse_link(predictor[:, kept].astype(float))
    spread = (shares[:, None] * design).reshape(size, -1)
    hessian = -(spread @ spread.T).reshape(classes, -1, classes, len(design))
    for at, own in enumerate(shares):
        hessian[at, :, at] += (design * own) @ design.T + np.diag(ridges[at] + 1e-3)
    covariance = np.linalg.inv(hessian.reshape(size, size)).reshape(hessian.shape)
    by_line = np.einsum("kili->kli", covariance)
    return np.einsum("kki->ki", by_line) - 2 * by_line.mean(1) + by_line.mean((0, 1))
