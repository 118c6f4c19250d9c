"""The random-cluster measure, as a split of the vertices into connected components."""

import numpy as np
from numpy.typing import NDArray
from scipy.fft import next_fast_len
from scipy.special import gammaln

from calibration.equilibrium.partitions import DEPTH, Partition, Tilted, transform, waves
from calibration.random_graphs.compilation import jit
from calibration.random_graphs.connectivity import log_connected


class Components(Partition):
    """The numbers of components of each size are Poisson variables, conditioned to fill n."""

    smallest = 1

    def __init__(self, q: float, n: int, coupling: float) -> None:
        self.n = n
        k, p = np.arange(n + 1.0), -np.expm1(-coupling)
        # G(n, p) dominates the measure, so sizes that it cannot reach need no weight.
        decay = n * p - 1 - np.log(n * p) if 0 < n * p < 1 else 0.0
        reach = int(min(n, 3 * DEPTH / decay + 2)) if decay > 0 else n
        connected = np.pad(log_connected(reach, p), (0, n - reach), constant_values=-np.inf)
        self.log_weights = np.log(q) + connected + coupling * k * (k - 1) / 2 - gammaln(k + 1)

    def first_tilt(self, m: int, total: float) -> float:
        k = np.arange(1, m + 1)
        return np.min((np.log(total / k) - self.log_weights[k]) / k)  # no one size exceeds it

    def shift(self, tilted_log_weights: NDArray) -> float:
        return 0.0

    def moments(self, s0: NDArray, s1: NDArray, s2: NDArray) -> tuple[NDArray, NDArray]:
        return s1, s2

    def log_rest(self, log_sum: NDArray) -> NDArray:
        return np.exp(np.minimum(log_sum, 300))

    def invert(self, below: Tilted, block: Tilted, period: int) -> tuple[NDArray, float]:
        period = next_fast_len(period, real=True)
        exponent = transform(below, period)
        kept = exponent.real > exponent[0].real - DEPTH  # more sizes only damp a frequency further
        total = below.weights.sum() + block.weights.sum()
        fourier = waves(kept, period, block.sizes[0], self.n)
        return _add_sizes(exponent[kept] - total, block.weights, *fourier), total

    def sample(self, m: int, rng: np.random.Generator) -> NDArray:
        """Rows (size, count). The isolated vertices are what is left, accepted by their weight."""
        if m == 1:
            return np.array([[1, self.n]])
        parts, _ = self.centred(m)
        sizes, means = parts.sizes[parts.sizes > 1], parts.weights[parts.sizes > 1]
        log_mean = self.log_weights[1] + parts.tilt
        likeliest = np.floor(np.exp(log_mean))
        while True:
            counts = rng.poisson(means)
            isolated, ties = self.n - m - counts @ sizes, 1 + counts[sizes == m].sum()
            if isolated < 0:
                continue
            log_ratio = gammaln(likeliest + 1) - gammaln(isolated + 1)
            if rng.random() * ties < np.exp(log_ratio + (isolated - likeliest) * log_mean):
                rows = np.vstack([(1, isolated), np.c_[sizes, counts][sizes < m], (m, ties)])
                return rows[rows[:, 1] > 0]


@jit
def _add_sizes(
    exponent: NDArray, weights: NDArray, step: NDArray, wave: NDArray, inverse: NDArray
) -> NDArray:
    """Allow one more size at a time, and invert what that adds to exp(exponent)."""
    rest = np.zeros(len(weights))
    for j in range(len(step)):
        power, old, turned = exponent[j], np.exp(exponent[j]), wave[j]
        for i in range(len(weights)):
            added = weights[i] * turned
            power += added
            if weights[i] < 1e-3:  # the difference below would cancel
                slope = old * (1 + added * (1 / 2 + added * (1 / 6 + added * (1 + added / 5) / 24)))
                old += added * slope
            else:
                new = np.exp(power)
                slope, old = (new - old) / added, new
            rest[i] += (slope * turned * inverse[j]).real
            turned *= step[j]
    return rest
