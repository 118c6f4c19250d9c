"""Poisson, binomial and multinomial variates that stay right for counts up to 10¹².

numba's own are biased for Poisson means near 10 and for binomials with huge n. These use
inversion for small means, and otherwise Hörmann's transformed rejection (PTRS and BTRS), with
probabilities computed as deviances so that no huge log-gammas are subtracted.
"""

import math

import numpy as np
from numpy.typing import NDArray

from calibration.random_graphs.compilation import jit
from calibration.random_graphs.streams import Stream, uniform

INVERSION_BELOW = 16.0
LOG_TWO_PI = math.log(2 * math.pi)
SMALL_REMAINDERS = np.array([math.log(math.factorial(k) / k**k * math.exp(k)) for k in range(32)])


@jit
def stirling_remainder(k: int) -> float:
    """ln k! − (k ln k − k)."""
    if k < SMALL_REMAINDERS.size:
        return SMALL_REMAINDERS[k]
    x = 1.0 / k
    series = x * (1 / 12 - x * x * (1 / 360 - x * x * (1 / 1260 - x * x / 1680)))
    return 0.5 * (LOG_TWO_PI + math.log(k)) + series


@jit
def log_poisson(k: int, mean: float) -> float:
    """ln P(Poisson(mean) = k), for a positive mean."""
    if k == 0:
        return -mean
    return k - mean - k * math.log1p((k - mean) / mean) - stirling_remainder(k)


@jit
def poisson(mean: float, stream: Stream) -> int:
    while mean < INVERSION_BELOW:
        u, mass, k = uniform(stream), math.exp(-mean), 0
        while u >= mass > 0:
            u -= mass
            k += 1
            mass *= mean / k
        if mass > 0:  # otherwise u fell in the rounding error of the total
            return k
    b = 0.931 + 2.53 * math.sqrt(mean)
    a = -0.059 + 0.02483 * b
    whole = int(mean)  # kept out of the floating-point sum, whose spacing reaches 10⁻⁴
    while True:
        u, v = uniform(stream) - 0.5, uniform(stream)
        edge = 0.5 - abs(u)
        k = whole + math.floor((2 * a / edge + b) * u + (mean - whole + 0.43))
        if edge >= 0.07 and v <= 0.9277 - 3.6224 / (b - 2):
            return k
        hat = (1.1239 + 1.1328 / (b - 3.4)) / (a / edge**2 + b)
        if k >= 0 and math.log(v * hat) <= log_poisson(k, mean):
            return k


@jit
def binomial(n: int, p: float, stream: Stream) -> int:
    flipped = p > 0.5
    if flipped:
        p = 1.0 - p
    if n * p < INVERSION_BELOW:
        k = binomial_by_inversion(n, p, stream)
    else:
        k = binomial_by_rejection(n, p, stream)
    return n - k if flipped else k


@jit
def binomial_by_inversion(n: int, p: float, stream: Stream) -> int:
    odds = p / (1.0 - p)
    while True:
        u, mass, k = uniform(stream), math.exp(n * math.log1p(-p)), 0
        while u >= mass > 0:
            u -= mass
            k += 1
            mass *= odds * (n - k + 1) / k
        if mass > 0:
            return k


@jit
def binomial_by_rejection(n: int, p: float, stream: Stream) -> int:
    mean = n * p
    deviation = math.sqrt(mean * (1.0 - p))
    b = 1.15 + 2.53 * deviation
    a = -0.0873 + 0.0248 * b + 0.01 * p
    mode = int(mean + p)
    while True:
        u, v = uniform(stream) - 0.5, uniform(stream)
        edge = 0.5 - abs(u)
        k = mode + math.floor((2 * a / edge + b) * u + (mean - mode + 0.5))
        if edge >= 0.07 and v <= 0.92 - 4.2 / b:
            return k
        if 0 <= k <= n:
            hat = (2.83 + 5.1 / b) * deviation / (a / edge**2 + b)
            successes = log_poisson(k, mean) - log_poisson(mode, mean)
            failures = log_poisson(n - k, n - mean) - log_poisson(n - mode, n - mean)
            if math.log(v * hat) <= successes + failures:
                return k


@jit
def add_multinomial(
    counts: NDArray[np.int64], sign: int, n: int, weights: NDArray[np.float64], stream: Stream
) -> None:
    """Add `sign` to `counts` for each of n draws, with probabilities proportional to `weights`."""
    total = 0.0
    for weight in weights:
        total += weight
    for k in range(len(weights) - 1):
        drawn = binomial(n, weights[k] / total if weights[k] < total else 1.0, stream)
        counts[k] += sign * drawn
        n -= drawn
        total -= weights[k]
    counts[-1] += sign * n
