"""The laws of the two random quantities in a cluster step, at a cost that does not grow with n."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from calibration.random_graphs.compilation import jit
from surrogate import giant

NEGLIGIBLE = 28.0  # a probability or a Fourier coefficient below e^-28 is dropped
NODES, WEIGHTS = np.polynomial.legendre.leggauss(48)


class ActivationLaw:
    """The number of vertices activated when each component is, with the given probability.

    The characteristic function is inverted on a window that holds all but 1e-12 of the mass.
    Only about twenty of its Fourier coefficients matter, so they are summed directly.

    >>> law = ActivationLaw(sizes=np.array([1, 3]), counts=np.array([2, 1]), probability=0.5)
    >>> law.pmf([0, 1, 2, 3]).round(3), law.cdf(2).round(3)
    (array([0.125, 0.25 , 0.125, 0.125]), np.float64(0.5))
    """

    def __init__(self, sizes: NDArray, counts: NDArray, probability: float) -> None:
        self.mean, self.variance, self.low, self.high, self._frequencies, self._coefficients = (
            _fourier_series(sizes, counts, probability)
        )

    def pmf(self, k: ArrayLike) -> NDArray:
        k = np.asarray(k)
        inside = (self.low <= k) & (k <= self.high)
        return inside * (1 + 2 * self._series(k, self._coefficients)) / self._width

    def cdf(self, k: ArrayLike) -> NDArray:
        k = np.clip(k, self.low - 1, self.high)
        summed = self._coefficients * 1j / np.sin(self._frequencies / 2)
        waves = self._series(k + 0.5, summed) - self._series(self.low - 0.5, summed)
        return (k - self.low + 1 + waves) / self._width

    @property
    def _width(self) -> int:
        return self.high - self.low + 1

    def _series(self, x: NDArray | float, coefficients: NDArray) -> NDArray:
        angles = np.multiply.outer(x - self.mean, self._frequencies)
        return (np.exp(-1j * angles) * coefficients).real.sum(axis=-1)


@jit
def _fourier_series(
    sizes: NDArray, counts: NDArray, p: float
) -> tuple[float, float, int, int, NDArray, NDArray]:
    """Mean, variance, window, and the centred characteristic function where it matters."""
    total, squares, isolated, largest = 0, 0.0, 0, 0
    for i in range(len(sizes)):
        total += sizes[i] * counts[i]
        squares += float(sizes[i]) ** 2 * counts[i]
        isolated += counts[i] * (sizes[i] == 1)
        largest = max(largest, sizes[i] * (counts[i] > 0))
    mean, variance = p * total, p * (1 - p) * squares
    reach = np.sqrt(2 * NEGLIGIBLE * variance) + NEGLIGIBLE * largest * 2 / 3  # Bernstein
    low = max(0, int(mean - reach))
    half = (min(total, int(mean + reach) + 1) - low + 1) // 2
    step = 2 * np.pi / (2 * half + 1)
    # The isolated vertices alone make every frequency above this one negligible.
    highest = 2 * np.arcsin(np.sqrt(NEGLIGIBLE / max(NEGLIGIBLE, 2 * p * (1 - p) * isolated)))
    frequencies, coefficients = [], []
    for j in range(1, min(half, int(highest / step)) + 1):
        log_modulus, phase = 0.0, 0.0
        for i in range(len(sizes)):
            angle = sizes[i] * step * j
            sine, cosine = np.sin(angle / 2), np.cos(angle / 2)
            log_modulus += counts[i] * np.log1p(-4 * p * (1 - p) * sine**2) / 2
            if log_modulus < -NEGLIGIBLE:
                break
            turn = np.arctan2(2 * p * sine * cosine, 1 - 2 * p * sine**2)
            phase += counts[i] * (turn - p * angle)
        else:
            frequencies.append(step * j)
            coefficients.append(np.exp(log_modulus + 1j * phase))
    return mean, variance, low, low + 2 * half, np.array(frequencies), np.array(coefficients)


class GiantLaw:
    """The size of the giant component of G(m, p), for arrays of m and p.

    P(size k) = C(m, k) P(G(k, p) connected) (1 − p)^(k(m − k)), with Stepanov's form of the middle
    factor and its first correction. Where `has_giant`, the distribution function is within
    1e-3 of the exact one, and within 1e-5 once the mean is 22 standard deviations.

    >>> GiantLaw(m=10**6, p=2e-6).cdf(796_812).round(2)
    np.float64(0.5)
    """

    def __init__(self, m: ArrayLike, p: ArrayLike) -> None:
        self.m, self.p = np.broadcast_arrays(np.asarray(m, dtype=float), p)
        fraction, _, variance = giant(self.m * self.p)
        self.mean, self.variance = fraction * self.m, variance * self.m
        self.low = np.maximum(self.mean - 10 * np.sqrt(self.variance), self.mean / 4)
        self.high = np.minimum(self.mean + 9 * np.sqrt(self.variance), self.m - 0.5)

    @property
    def has_giant(self) -> NDArray:
        """Whether the giant is far enough from both 0 and m for this law to be accurate."""
        return (self.mean > 10 * np.sqrt(self.variance)) & (self.m - self.mean > 20)

    def pmf(self, k: ArrayLike) -> NDArray:
        k = np.asarray(k)
        inside = (self.low <= k) & (k <= self.high)
        return inside * self._weight(np.clip(k, self.low, self.high)) / self._mass_below(self.high)

    def cdf(self, k: ArrayLike) -> NDArray:
        edge = np.clip(np.add(k, 0.5), self.low, self.high)
        return self._mass_below(edge) / self._mass_below(self.high)

    def _mass_below(self, edge: NDArray) -> NDArray:
        """The sum of the weights, as an integral with Euler and Maclaurin's correction."""
        half = (edge - self.low) / 2
        values = self._weight(self.low + np.multiply.outer(NODES + 1, half))
        slope = self._weight(np.minimum(edge + 0.5, self.high)) - self._weight(edge - 0.5)
        return half * np.einsum("i,i...", WEIGHTS, values) - slope / 24

    def _weight(self, k: NDArray) -> NDArray:
        # But for a smooth factor this is Binomial(m, 1 − e^-x) at k, which is written as a
        # deviance because the log-gammas of 1e12 would cancel to two digits.
        x = -k * np.log1p(-self.p)
        inside, outside = -self.m * np.expm1(-x), self.m * np.exp(-x)
        rest, excess = self.m - k, k - inside
        deviance = k * np.log1p(excess / inside) + rest * np.log1p(-excess / outside)
        corrections = 4 / (k * x**2) + 1 / (12 * k) + 1 / (12 * rest)
        return (1 - x / np.expm1(x)) * np.exp(-deviance - corrections) / np.sqrt(k * rest)
