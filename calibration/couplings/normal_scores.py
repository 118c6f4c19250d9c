"""Discrete draws as exactly standard normal variates."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from calibration.random_graphs.laws import ActivationLaw

SMALLEST_TAIL = 1e-15  # a distribution function this near 0 or 1 is rounding error


def normal_scores(cdf_around: NDArray, rng: np.random.Generator) -> NDArray:
    """The scores of draws x, from P(X < x) and P(X ≤ x) on the first axis.

    This is the randomized probability integral transform.
    """
    below, up_to = cdf_around
    return ndtri(
        (below + rng.random(below.shape) * (up_to - below)).clip(SMALLEST_TAIL, 1 - SMALLEST_TAIL)
    )


def product_start_score(counts: NDArray, share: float, rng: np.random.Generator) -> float:
    """The score of colour 0's count, when each vertex took that colour with probability `share`."""
    law = ActivationLaw(np.array([1]), np.array([counts.sum()]), share)
    return float(normal_scores(law.cdf([counts[0] - 1, counts[0]]), rng))
