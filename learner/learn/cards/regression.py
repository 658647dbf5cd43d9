"""Ridge regression on a dense design, for any loss.

A design is a float32 array (inputs, rows) whose first input is the intercept. Each output of the
loss has its own coefficients, and its own block of the Hessian.
"""

from typing import NamedTuple

import numpy as np

from learner.objective.losses import Derivatives, Loss

FREE = 1e-6  # the ridge of the intercept
NEGLIGIBLE = 0.05  # a class's block leaves out the rows below this share of its mean curvature
ROUNDING = 1e-5  # added to a Gram matrix's diagonal, as a share of it, to cover float32's errors
SHARP_CURVATURE = 1e6  # past this those errors would cost whole nats, as in an exact fit
STEP_LENGTHS = 1, 1 / 3, 1 / 10, 1 / 100


class Fit(NamedTuple):
    coefficients: np.ndarray  # float64 (outputs, inputs)
    predictor: np.ndarray
    derivatives: Derivatives


def centre(design: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Take each input's weighted mean off it, in place, and return the means."""
    means = design[1:] @ weights / weights.sum()
    design[1:] -= means[:, None]
    return means


def diagonal(matrices: np.ndarray) -> np.ndarray:
    """A writable view of the diagonal of each matrix."""
    return np.einsum("...ii->...i", matrices)


def with_intercept(ridges: np.ndarray) -> np.ndarray:
    """The ridges of a design, given those of its other inputs."""
    return np.concatenate([[FREE], ridges])


def hessian_blocks(design: np.ndarray, hessian: np.ndarray, ridges: np.ndarray) -> np.ndarray:
    """(outputs, inputs, inputs): the penalised loss's Hessian by each output's coefficients."""
    blocks = np.empty((len(hessian), len(design), len(design)))
    is_sharp = len(hessian) == 1 and hessian.sum() > SHARP_CURVATURE
    if len(hessian) == 1:
        scaled = design * np.sqrt(hessian, dtype=np.float64 if is_sharp else np.float32)
        blocks[0] = scaled @ scaled.T
    else:
        by_row = np.ascontiguousarray(design.T)
        for block, curvatures in zip(blocks, hessian, strict=True):
            rows = np.flatnonzero(curvatures > NEGLIGIBLE * curvatures.mean())
            scaled = by_row.take(rows, axis=0)
            scaled *= np.sqrt(curvatures[rows, None])
            block[:] = scaled.T @ scaled
    diagonal(blocks)[:] += (ROUNDING**2 if is_sharp else ROUNDING) * diagonal(blocks) + ridges
    return blocks


class Regression(NamedTuple):
    """The loss of `offset` + coefficients @ `design`, plus half of `ridges` * coefficients ** 2."""

    design: np.ndarray
    loss: Loss
    ridges: np.ndarray
    offset: np.ndarray | None = None

    def at(self, coefficients: np.ndarray) -> Fit:
        predictor = coefficients.astype(np.float32) @ self.design
        if self.offset is not None:
            predictor += self.offset
        return Fit(coefficients, predictor, self.loss.gradient_hessian(predictor))

    def flat(self) -> Fit:
        """The fit of the intercept alone."""
        intercepts = (
            self.loss.constant() if self.offset is None else self.loss.best_shift(self.offset)
        )
        coefficients = np.zeros((len(intercepts), len(self.design)))
        coefficients[:, 0] = intercepts
        return self.at(coefficients)

    def value(self, fit: Fit) -> float:
        return fit.derivatives.nats + float((self.ridges * fit.coefficients**2).sum()) / 2

    def gradient(self, fit: Fit) -> np.ndarray:
        return fit.derivatives.gradient @ self.design.T + self.ridges * fit.coefficients

    def hessian(self, fit: Fit) -> np.ndarray:
        return hessian_blocks(self.design, fit.derivatives.hessian, self.ridges)

    def minimise(self, fit: Fit, covariance: np.ndarray, steps: int, tolerance: float) -> Fit:
        """Improve a fit by L-BFGS (Nocedal, 1980), from blocks that are near the inverse Hessian.

        It stops after so many steps, or once a step is expected to save under `tolerance` nats.
        """
        history: list[tuple[np.ndarray, np.ndarray, float]] = []
        value, gradient = self.value(fit), self.gradient(fit)
        for _ in range(steps):
            direction = _quasi_newton_step(gradient, covariance, history)
            if np.vdot(direction, gradient) / 2 < tolerance:
                break
            trials = (self.at(fit.coefficients - length * direction) for length in STEP_LENGTHS)
            better = next((trial for trial in trials if self.value(trial) < value), None)
            if better is None:
                break
            earlier, gradient = gradient, self.gradient(better)
            moved, changed = better.coefficients - fit.coefficients, gradient - earlier
            if (curvature := float(np.vdot(moved, changed))) > 0:
                history.append((moved, changed, curvature))
            fit, value = better, self.value(better)
        return fit


def _quasi_newton_step(
    gradient: np.ndarray,
    covariance: np.ndarray,
    history: list[tuple[np.ndarray, np.ndarray, float]],
) -> np.ndarray:
    """The two-loop recursion over earlier steps, their changes of gradient and their products."""
    direction, factors = gradient, []
    for moved, changed, curvature in reversed(history):
        factors.append(np.vdot(moved, direction) / curvature)
        direction = direction - factors[-1] * changed
    direction = (covariance @ direction[:, :, None])[:, :, 0]
    for moved, changed, curvature in history:
        direction = direction + (factors.pop() - np.vdot(changed, direction) / curvature) * moved
    return direction
