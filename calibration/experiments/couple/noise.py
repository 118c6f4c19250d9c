"""What a coupling extracts from one run of a true chain: the noise that drives its surrogate."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from calibration.random_graphs.laws import ActivationLaw

SMALLEST_TAIL = 1e-15


class Noise(NamedTuple):
    """One run's order parameter, and independent standard variates that follow its moves."""

    order_parameter: NDArray  # at the times 0 … k, where k is the horizon or the exit
    normals: NDArray  # the start, then each step; fresh ones may continue them
    uniforms: NDArray = np.empty(0)  # by step: a lazy surrogate moves if this is below its chance
    coupled: bool = True  # False if some normal had to be drawn apart from the chain


def normal_scores(cdf_around: NDArray, rng: np.random.Generator) -> NDArray:
    """Turn P(X < x) and P(X ≤ x), on the first axis, into exactly standard normal variates.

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
