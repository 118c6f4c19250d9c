"""The mean of a sum over the large components of G(m, p), at any m."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from calibration.random_graphs.connectivity import log_connected
from calibration.random_graphs.laws import GiantLaw

REACH = 10  # standard deviations of the giant, on each side of its mean
CLEAR = 20  # the giant's mean over its deviation, from which its asymptotic law errs by under 1e-5
FEWEST_OUTSIDE = 200  # vertices outside the giant, likewise
LARGEST_EXACT = 200_000  # the exact law costs up to size², which is seconds for this size


def mean_over_components(
    function: Callable[[NDArray], NDArray], width: float, m: NDArray, p: float
) -> NDArray:
    """E Σ function(size) for each m, or NaN where no law is both accurate and affordable.

    `function` adds a last axis, is smooth over `width` vertices, and is 0 for small components.
    """
    if len(m) == 0:
        return function(m)
    m, places = np.unique(m, return_inverse=True)
    # Up to the end of the critical window, the largest components are no larger than at its end.
    law = GiantLaw(m, np.maximum(p, (1 + m ** (-1 / 3)) / m))
    deviation = np.sqrt(law.variance)
    # A smooth summand with thin tails may be sampled, with an error that is exponentially small.
    stride = np.ceil(np.minimum(deviation, width) / 3)
    half = np.ceil(REACH * np.max((deviation + 1) / stride))
    sizes = np.rint(law.mean) + np.outer(np.arange(-half, half + 1), stride)

    clear = (law.mean > CLEAR * deviation) & (m - law.mean > FEWEST_OUTSIDE)
    exact = ~clear & (sizes[-1] <= LARGEST_EXACT)
    numbers = np.full(sizes.shape, np.nan)
    if clear.any():
        numbers[:, clear] = GiantLaw(m[clear], p).pmf(sizes[:, clear])
    if exact.any():
        numbers[:, exact] = mean_number(sizes[:, exact], m[exact], p)
    return np.einsum("km,kmj->mj", stride * numbers, function(sizes))[places]


def mean_number(sizes: NDArray, m: NDArray, p: float) -> NDArray:
    """Of the components of each size k: C(m, k)·P(G(k, p) is connected)·(1 − p)^(k(m − k)).

    >>> mean_number(np.array([0, 1, 2, 3]), np.array(2), 0.25)
    array([0.  , 1.5 , 0.25, 0.  ])
    """
    k = np.clip(sizes, 1, m).astype(np.int64)
    connected = _log_connected(_rounded_up(int(k.max())), p)[k]
    ways = gammaln(m + 1) - gammaln(k + 1) - gammaln(m - k + 1)
    return np.where(k == sizes, np.exp(ways + connected + k * (m - k) * np.log1p(-p)), 0)


_log_connected = lru_cache(maxsize=16)(log_connected)


def _rounded_up(size: int) -> int:
    """To three binary digits, so that one table serves many calls."""
    unit = 1 << max(size.bit_length() - 3, 0)
    return -(-size // unit) * unit
