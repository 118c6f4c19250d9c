"""The exact probability that G(k, p) is connected."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln, xlogy

from calibration.random_graphs.compilation import jit


def log_connected(largest: int, p: float) -> NDArray:
    """log P(G(k, p) is connected) for k = 0 … largest, in about largest^(4/3) operations.

    The textbook recursion subtracts from 1 and loses every digit for small p. That of the
    inversion enumerator I of trees has positive terms only, and with j = k − 1 and y = 1/(1 − p)
    the probability is pʲ j! bⱼ, where bⱼ = Iⱼ(y)/(j! y^(j(j−1)/2)).

    >>> np.exp(log_connected(3, 0.5)).round(12)
    array([0. , 1. , 0.5, 0.5])
    """
    j = np.arange(largest)
    log_b = np.cumsum(np.log(_ratios(largest, float(p))))
    return np.append(-np.inf, xlogy(j, p) + gammaln(j + 1) + log_b)


@jit
def _ratios(count: int, p: float) -> NDArray:
    """bⱼ/bⱼ₋₁, which cannot overflow. Only the uneven splits (i, j − i) add to the sum."""
    apart = (1 - p) ** np.arange(count).astype(np.float64)
    joined = np.cumsum(apart)
    ratios, inverses = np.ones(count), np.ones(count)
    for j in range(count - 1):
        total, term = 0.0, 1.0
        for i in range(j // 2 + 1):
            both_ways = joined[i] * apart[j - i] + joined[j - i] * apart[i]
            total += term * (both_ways if 2 * i < j else both_ways / 2)
            if 2 * i + 2 > j or term < 1e-21:
                break
            term *= ratios[i + 1] * inverses[j - i] * apart[j - 2 * i - 1]
        ratios[j + 1], inverses[j + 1] = total / (j + 1), (j + 1) / total
    return ratios
