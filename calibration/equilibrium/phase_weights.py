"""ξₙ, the weight of the disordered phase: exact up to a size, and extrapolated beyond it."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from calibration.equilibrium.laws import LARGEST_EXACT, equilibrium_law, first_ordered
from surrogate import barriers, fixed_points, thresholds

ANCHOR = 10**5  # the extrapolation passes through the exact values at this size and at half of it
ASYMPTOTIC_BARRIER = 10.0  # below it, those values say little about the series in 1/n


class PhaseWeight(NamedTuple):
    """log((1 − ξₙ)/ξₙ), with an estimate of its error if it is extrapolated."""

    log_odds: float
    error: float | None = None

    @property
    def xi(self) -> float:
        return float(expit(-self.log_odds))

    @property
    def xi_error(self) -> float | None:
        if self.error is None:
            return None
        lighter = -abs(self.log_odds)
        return float(expit(lighter + self.error) - expit(lighter))


def ordered_log_odds(model: str, q: float, beta: float, n: int, convention: str) -> float:
    """log((1 − ξₙ)/ξₙ), at any n and any β with a saddle."""
    return phase_weight(model, q, beta, n, convention).log_odds


@lru_cache(maxsize=256)
def phase_weight(model: str, q: float, beta: float, n: int, convention: str) -> PhaseWeight:
    """The weight of the two sides of the saddle.

    >>> f"{phase_weight('potts', 3, thresholds(3).beta_c, 40_001, 'exponential').xi:.5f}"
    '0.47049'
    """
    lowest = float(min(barriers(q, beta)))  # raises if there is no saddle
    if n <= LARGEST_EXACT[model]:
        law = equilibrium_law(model, q, beta, n, convention)
        ordered = law.values >= first_ordered(model, q, beta, n)
        above, below = (np.logaddexp.reduce(law.log_probability[m]) for m in (ordered, ~ordered))
        return PhaseWeight(float(above - below))

    def remainder(size: int) -> float:
        exact = ordered_log_odds(model, q, beta, size, convention)
        return size * (exact - laplace_log_odds(q, beta, size, convention))

    # The remainder is a₁ + a₂/n + …; the last term kept serves as the error.
    first = remainder(ANCHOR)
    second = (first - remainder(ANCHOR // 2)) * (1 - ANCHOR / n)
    log_odds = laplace_log_odds(q, beta, n, convention) + (first + second) / n
    error = abs(second) / n + 1e-9 + 1e-12 * abs(log_odds)
    if ANCHOR * lowest < ASYMPTOTIC_BARRIER:
        error += q / (n * lowest)
    return PhaseWeight(log_odds, error)


def laplace_log_odds(q: float, beta: float, n: int, convention: str) -> float:
    """The log-odds but for O(1/n), by Laplace's method at the two phases.

    It holds for real q in both models. At β_c it gives ξ.
    """
    ordered = fixed_points(q, beta)[-1]
    x, y = ordered.m, (1 - ordered.theta) / q
    hessians = (q - 1) * math.log1p(-beta / q) - (q - 2) * math.log1p(-beta * y)
    hessians -= math.log1p(-q * beta * x * y)
    slope = (1 - 1 / q) * ordered.theta**2 / 2  # of the difference in free energy, in β
    by_convention = {
        "exponential": 0.0,
        "linear": slope * beta**2 / 2,
        "self-counting": np.logaddexp(beta * x, math.log(q - 1) + beta * y)
        - beta / q
        - math.log(q),
    }

    beta_u, beta_c, _ = thresholds(q)
    if abs(beta - beta_c) < 1e-5 * (beta_c - beta_u):  # n would magnify the rounding in barriers
        gain = (beta - beta_c) * (slope + (q - 2) ** 2 / (2 * q * (q - 1))) / 2
    else:
        heights = barriers(q, beta)
        gain = heights.ordered - heights.disordered
    return float(n * gain + math.log(q) + hessians / 2 + by_convention[convention])
