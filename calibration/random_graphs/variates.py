"""Poisson, binomial and multinomial variates that stay right for counts up to 10¹².

numba's own are biased for Poisson means near 10 and for binomials with huge n. These use
inversion for small means, and otherwise Hörmann's transformed rejection (BTRS), with
probabilities computed as deviances so that no huge log-gammas are subtracted.
"""

import math

import numpy as np
from numpy.typing import NDArray

from calibration.random_graphs.compilation import lean_jit
from calibration.random_graphs.streams import Stream, uniform

TRIALS_UP_TO = 40
INVERSION_BELOW = 16.0
UNBOUNDED = 2**62
LOG_TWO_PI = math.log(2 * math.pi)
SMALL_REMAINDERS = np.array([math.log(math.factorial(k) / k**k * math.exp(k)) for k in range(32)])


@lean_jit
def stirling_remainder(k: int) -> float:
    """ln k! − (k ln k − k)."""
    if k < SMALL_REMAINDERS.size:
        return SMALL_REMAINDERS[k]
    x = 1.0 / k
    series = x * (1 / 12 - x * x * (1 / 360 - x * x * (1 / 1260 - x * x / 1680)))
    return 0.5 * (LOG_TWO_PI + math.log(k)) + series


@lean_jit
def log_poisson(k: int, mean: float) -> float:
    """ln P(Poisson(mean) = k), for a positive mean."""
    if k == 0:
        return -mean
    return k - mean - k * math.log1p((k - mean) / mean) - stirling_remainder(k)


@lean_jit
def poisson(mean: float, stream: Stream) -> int:
    if mean < INVERSION_BELOW:
        return by_inversion(math.exp(-mean), mean, 0.0, stream)
    return by_rejection(mean, 0.0, np.int64(UNBOUNDED), stream)


@lean_jit
def binomial(n: int, p: float, stream: Stream) -> int:
    if n <= TRIALS_UP_TO:
        k = 0
        for _ in range(n):
            k += uniform(stream) < p
        return k
    flipped = p > 0.5
    if flipped:
        p = 1.0 - p
    if n * p < INVERSION_BELOW:
        odds = p / (1.0 - p)
        k = by_inversion(math.exp(n * math.log1p(-p)), n * odds, odds, stream)
    else:
        k = by_rejection(n * p, p, n, stream)
    return n - k if flipped else k


@lean_jit
def by_inversion(zero: float, a: float, b: float, stream: Stream) -> int:
    """From the law with P(0) = `zero` and P(k + 1)/P(k) = (a − bk)/(k + 1)."""
    while True:
        u, mass, k = uniform(stream), zero, 0
        while u >= mass > 0:
            u -= mass
            mass *= (a - b * k) / (k + 1)
            k += 1
        if mass > 0:  # otherwise u fell in the rounding error of the total
            return k


@lean_jit
def by_rejection(mean: float, p: float, n: int, stream: Stream) -> int:
    """Binomial(n, p) for p ≤ 1/2, or with p = 0 its Poisson limit."""
    variance = mean * (1.0 - p)
    deviation = math.sqrt(variance)
    b = 1.15 + 2.53 * deviation
    a = -0.0873 + 0.0248 * b + 0.01 * p
    mode = int(mean + p)  # kept out of the floating-point sum, whose spacing reaches 10⁻⁴
    while True:
        u, v = uniform(stream) - 0.5, uniform(stream)
        edge = 0.5 - abs(u)
        k = mode + math.floor((2 * a / edge + b) * u + (mean - mode + 0.5))
        if (edge >= 0.07) & (v * b <= 0.92 * b - 4.2):
            return k
        if not 0 <= k <= n:
            continue
        level = math.log(v * (2.83 + 5.1 / b) * deviation / (a / edge**2 + b))
        # Kachitvichyanukul and Schmeiser's bound on the error of the normal shape
        d = float(abs(k - mode))
        x = d / variance
        log_ratio, error = -d * x / 2, x * (x * (d / 3 + 0.625) + 0.5 + 1 / (6 * variance))
        if d >= variance / 2 - 1 or abs(level - log_ratio) <= error:
            log_ratio = log_poisson(k, mean) - log_poisson(mode, mean)
            if p > 0:
                log_ratio += log_poisson(n - k, n - mean) - log_poisson(n - mode, n - mean)
        if level <= log_ratio:
            return k


@lean_jit
def add_multinomial(
    counts: NDArray[np.int64], weights: NDArray[np.float64], change: int, stream: Stream
) -> None:
    """Share out `change`, of either sign, with probabilities proportional to `weights`."""
    sign, n, total = 1 if change > 0 else -1, abs(change), 0.0
    for weight in weights:
        total += weight
    for k in range(len(weights) - 1):
        drawn = binomial(n, weights[k] / total if weights[k] < total else 1.0, stream)
        counts[k] += sign * drawn
        n -= drawn
        total -= weights[k]
    counts[-1] += sign * n
