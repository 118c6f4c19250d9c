"""The random-cluster measure, as a split of the vertices into connected components."""

import numpy as np
from numpy.typing import NDArray
from scipy.fft import next_fast_len
from scipy.special import gammaln

from calibration.equilibrium.partitions import DEPTH, Partition, Tilted, transform, waves
from calibration.random_graphs.compilation import jit
from calibration.random_graphs.connectivity import log_connected
from calibration.random_graphs.histograms import Histogram, doubled, insert, merged
from calibration.random_graphs.streams import Stream, exponential, new_stream
from calibration.random_graphs.variates import log_poisson, poisson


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

    def draw(self, largest: NDArray, parts: Tilted, rng: np.random.Generator) -> list[NDArray]:
        sizes, means = parts.sizes[parts.sizes > 1], parts.weights[parts.sizes > 1]
        common = int(np.flatnonzero(means > 1).max(initial=-1)) + 1
        shared = sizes, means[:common], means[common:].cumsum(), new_stream(rng)
        isolated = float(np.exp(self.log_weights[1] + parts.tilt))
        return [
            _draw_state(self.n, m, isolated, *shared) if m > 1 else np.array([[1, self.n]])
            for m in largest.tolist()
        ]


@jit
def _draw_state(
    n: int,
    m: int,
    isolated: float,
    sizes: NDArray,
    common_means: NDArray,
    rare_totals: NDArray,
    stream: Stream,
) -> Histogram:
    """One component of size m, Poisson numbers of the others, and isolated vertices to fill n.

    Those are accepted by their Poisson weight. The rare sizes come from one Poisson process, whose
    intensity up to each of them is in `rare_totals`.
    """
    common, peak = len(common_means), log_poisson(int(isolated), isolated)
    histogram = np.empty((common + 8, 2), np.int64)
    while True:
        histogram[0, 0], rows, left = 1, 1, n - m
        for i in range(common):
            if sizes[i] <= m:
                histogram[rows, 0], histogram[rows, 1] = sizes[i], poisson(common_means[i], stream)
                left -= sizes[i] * histogram[rows, 1]
                rows += 1
        level = exponential(stream)
        while len(rare_totals) and level < rare_totals[-1]:
            size = sizes[common + np.searchsorted(rare_totals, level)]
            if size <= m:
                if rows + 1 == len(histogram):
                    histogram = doubled(histogram)
                rows = insert(histogram, rows, size)
                left -= size
            level += exponential(stream)
        rows = insert(histogram, rows, m)
        log_ties = np.log(histogram[rows - 1, 1])
        if left >= 0 and exponential(stream) >= peak - log_poisson(left, isolated) + log_ties:
            histogram[0, 1] = left
            return merged(histogram[:rows], histogram[:0])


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
