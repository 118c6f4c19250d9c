"""A straight line through binomial counts, on the probit scale."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_ndtr, logit, ndtr, ndtri

from surrogate.exits.limit import limit_offset
from surrogate.processes import Process

# Weak priors on the height and the slope. They keep the fit finite when all runs end on one side.
PRIOR_MEAN, PRIOR_PRECISION = np.array([0.0, 1.0]), np.diag([1 / 9, 1.0])


class Line(NamedTuple):
    """Φ⁻¹(probability at x) = Φ⁻¹(target) + height + slope·x."""

    target: float
    height: float
    slope: float
    covariance: NDArray

    @property
    def root(self) -> float:
        return -self.height / self.slope

    @property
    def probability_error(self) -> float:
        """The standard error of the probability at the root."""
        return density_at(self.target) * self.error_at(self.root)

    def error_at(self, x: float) -> float:
        """The standard error of the line's value."""
        return float(np.sqrt([1, x] @ self.covariance @ [1, x]))

    def root_interval(self, z: float) -> tuple[float, float]:
        """Fieller's: where the line is within z errors of 0. It allows for the slope's error."""
        values = np.array([self.height, self.slope])
        (a, b), (_, c) = np.outer(values, values) - z**2 * self.covariance
        low, high = np.sort(np.roots([c, 2 * b, a]).real)
        return float(low), float(high)

    def probability(self, x: NDArray) -> NDArray:
        return ndtr(ndtri(self.target) + self.height + self.slope * x)


def probit_line(x: NDArray, hits: NDArray, trials: NDArray, target: float) -> Line:
    """Fit by Newton's method, with x scaled so that the slope is about 1 and the root about 0."""
    design, coefficients = np.column_stack([np.ones(len(x)), x]), np.zeros(2)
    for _ in range(100):
        z = ndtri(target) + design @ coefficients
        up, down = (np.exp(log_density(z) - log_ndtr(sign * z)) for sign in (1, -1))
        score = hits * up - (trials - hits) * down
        curvature = hits * up * (up + z) + (trials - hits) * down * (down - z)
        covariance = np.linalg.inv(design.T * curvature @ design + PRIOR_PRECISION)
        step = covariance @ (design.T @ score - PRIOR_PRECISION @ (coefficients - PRIOR_MEAN))
        coefficients += step
        if np.abs(step).max() < 1e-9:
            return Line(target, float(coefficients[0]), float(coefficients[1]), covariance)
    raise ValueError("the probability of ending ordered does not follow a smooth rise in the start")


def surrogate_line(process: Process, target: float) -> tuple[float, float]:
    """The offset that exits right with chance `target`, and its change per unit of probit."""
    probabilities = ndtr(ndtri(target) + np.array([-0.1, 0.0, 0.1]))
    low, offset, high = limit_offset(process, logit(probabilities))
    return float(offset), float(high - low) / 0.2


def density_at(probability: float) -> float:
    """The change of a probability for each unit of its probit."""
    return float(np.exp(log_density(ndtri(probability))))


def log_density(z: NDArray) -> NDArray:
    return -(z**2 + np.log(2 * np.pi)) / 2
