"""The odds of the Potts model's two phases, by Laplace's method with its terms in 1/n."""

import math
from functools import lru_cache

import numpy as np

from calibration.equilibrium.conventions import as_exponential
from calibration.equilibrium.expansion import correction_terms, expansion_parameter
from calibration.equilibrium.limit import laplace_log_weight
from calibration.equilibrium.protocol import PhaseWeight
from surrogate import barriers, fixed_points, saddle, thresholds

EPSILON = np.finfo(float).eps


@lru_cache(maxsize=256)
def laplace_weight(q: float, n: int, beta: float, convention: str) -> PhaseWeight:
    """It holds for real q, and in both models, which differ only near the saddle.

    >>> weight = laplace_weight(3, 40_001, thresholds(3).beta_c, "exponential")
    >>> f"{weight.xi:.5f}", weight.xi_error < 1e-6
    ('0.47049', True)
    """
    size, increase = as_exponential(beta, n, convention)
    # The phases are cut at the saddle of β itself, whose weight the increase raises.
    lowest = n * float(min(barriers(q, beta)))  # raises if there is no saddle
    raised = n * increase * float(saddle(q, beta).theta_star) ** 2 / 2
    beta_u, beta_c, beta_s = thresholds(q)
    increase = min(increase, (beta_s - beta) / 2)  # if this binds, there is hardly a barrier
    excess, beta = beta - beta_c + increase, beta + increase
    disordered, _, ordered = fixed_points(q, beta)

    heights = barriers(q, beta)
    gain, rounding = heights.ordered - heights.disordered, max(heights)
    if abs(excess) < 1e-5 * (beta_c - beta_u):  # n would magnify the rounding in the barriers
        slope = (1 - 1 / q) * (ordered.theta**2 + ((q - 2) / (q - 1)) ** 2) / 4  # its mean from β_c
        gain = rounding = excess * slope

    log_odds, error = size * gain, 1e-10 + size * abs(rounding) * 1e4 * EPSILON
    for sign, point in ((-1, disordered), (1, ordered)):
        terms = correction_terms(size, beta, [(1, point.m), (q - 1, (1 - point.theta) / q)])
        correction, its_error = _tamed(terms, q)
        log_odds += sign * (laplace_log_weight(point, q, beta, "exponential") + correction)
        error += its_error
    # No term in 1/n sees the weight near the cut, which is this share of the lighter phase.
    error += np.logaddexp(0, raised - lowest - math.log(min(lowest, 1)))
    return PhaseWeight(float(log_odds), float(error), "extrapolated")


def _tamed(terms: np.ndarray, q: float) -> tuple[float, float]:
    """The sum and its error. A series that diverges from its first term is faded out.

    That happens where the q − 2 directions across the order parameter are nearly critical. Each
    then spoils Laplace's approximation by a logarithm only.
    """
    small, across = expansion_parameter(terms), (q - 2) / 8
    return terms.sum() / (1 + (3 * small) ** 8), across * math.log1p(8 * small**4 / across)
