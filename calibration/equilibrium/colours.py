"""The Potts measure, as a split of the vertices into q colour classes."""

import numpy as np
from numpy.typing import NDArray
from scipy.fft import next_fast_len
from scipy.special import gammaln

from calibration.equilibrium.partitions import Partition, Tilted, transform, waves
from calibration.random_graphs.compilation import jit

FEWEST_TRIES = 64  # at once; fewer would cost as much
MOST_COUNTS = 2**20  # drawn at once, which bounds the memory


class Colours(Partition):
    """Counts nᵢ have weight Π exp(J nᵢ(nᵢ − 1)/2)/nᵢ! times Σ exp(mark·nᵢ).

    The mark is J in the self-counting convention, and otherwise 0.
    """

    def __init__(self, q: int, n: int, coupling: float, mark: float) -> None:
        self.q, self.n, self.mark, self.smallest = q, n, mark, -(-n // q)
        k = np.arange(n + 1.0)
        self.log_weights = coupling * k * (k - 1) / 2 - gammaln(k + 1)

    def first_tilt(self, m: int, total: float) -> float:
        typical = int(total / (self.q - 1))
        slope = self.log_weights[typical + 1] - self.log_weights[typical]
        return np.log(min(total / (self.q - 1), 1)) - slope

    def shift(self, tilted_log_weights: NDArray) -> float:
        return tilted_log_weights.max()

    def moments(self, s0: NDArray, s1: NDArray, s2: NDArray) -> tuple[NDArray, NDArray]:
        return (self.q - 1) * s1 / s0, (self.q - 1) * (s2 / s0 - (s1 / s0) ** 2)

    def log_rest(self, log_sum: NDArray) -> NDArray:
        return (self.q - 1) * log_sum

    def most_beside(self, m: int) -> float:
        return (self.q - 1) * m

    def invert(self, below: Tilted, block: Tilted, period: int) -> tuple[NDArray, float]:
        period, (low, high) = next_fast_len(period, real=True), block.sizes[[0, -1]]
        total = below.weights.sum() + block.weights.sum()
        marked_below = below._replace(weights=below.weights * self._marks(below.sizes, high))
        plain, marked = transform(below, period) / total, transform(marked_below, period) / total
        edge, marks = block.weights / total, self._marks(block.sizes, high)
        log_unit = (self.q - 1) * (np.log(total) + block.shift) + self.mark * high
        if 2 * low > self.n:  # no other colour can reach the block
            others, at = plain ** (self.q - 2), (self.n - block.sizes) % period
            unmarked, rest = np.fft.irfft([others * plain, others * marked], period)[:, at]
            return marks * unmarked + (self.q - 1) * rest, log_unit
        # Summation by parts bounds what the block can add to a transform.
        variation = 2 * (edge.max() + np.abs(np.diff(edge)).sum())
        sine = np.sin(np.pi * np.arange(len(plain)) / period)
        added = variation / np.maximum(sine, variation / edge.sum())
        kept = np.maximum(abs(plain), abs(marked)) + added > 1e-16 ** (1 / (self.q - 1))
        fourier = waves(kept, period, low, self.n)
        return _add_sizes(self.q, plain[kept], marked[kept], edge, marks, *fourier), log_unit

    def draw(self, largest: NDArray, parts: Tilted, rng: np.random.Generator) -> list[NDArray]:
        """Draw all the other counts but one; that one is what is left, accepted by its weight."""
        chances = parts.weights / parts.weights.sum()
        states, waiting = np.empty((len(largest), self.q), np.int64), np.arange(len(largest))
        while len(waiting):
            tries = np.resize(waiting, np.clip(len(waiting), FEWEST_TRIES, MOST_COUNTS // self.q))
            free = rng.choice(parts.sizes, (len(tries), self.q - 2), p=chances)
            left = self.n - largest[tries] - free.sum(axis=1)
            counts = np.column_stack([largest[tries], left, free])
            valid = (left >= 0) & (counts.max(axis=1) == counts[:, 0])
            tries, counts = tries[valid], counts[valid]
            accepted = rng.random(len(tries)) < self._acceptance(counts, parts)
            states[tries[accepted]] = counts[accepted]
            waiting = np.setdiff1d(waiting, tries[accepted])
        return list(rng.permuted(states, axis=1))

    def _acceptance(self, counts: NDArray, parts: Tilted) -> NDArray:
        """For rows that start with the largest count and the one that was left."""
        m, left = counts[:, 0], counts[:, 1]
        weight = np.exp(self.log_weights[left] + parts.tilt * left - parts.shift)
        lowest = self._marks(0, m)
        most_marks = self.q * lowest + (1 - lowest) * self.n / m  # by convexity
        marks, ties = self._marks(counts.T, m).sum(axis=0), (m == counts.T).sum(axis=0)
        return weight * marks / most_marks / ties

    def _marks(self, sizes: NDArray | int, largest: NDArray | int) -> NDArray:
        return np.exp(self.mark * (sizes - largest))


@jit
def _add_sizes(
    q: int,
    plain: NDArray,
    marked: NDArray,
    weights: NDArray,
    marks: NDArray,
    step: NDArray,
    wave: NDArray,
    inverse: NDArray,
) -> NDArray:
    """Allow one more size at a time, and invert what that adds to marked·plain^(q−1)."""
    rest = np.zeros(len(weights))
    bits = [(q - 1) >> i & 1 for i in range(int(np.log2(q - 1)) - 1, -1, -1)]
    for i in range(len(weights)):
        total = 0.0
        for j in range(len(step)):
            added = weights[i] * wave[j]
            old, new = plain[j], plain[j] + added
            # Square up to the power q − 1, with slope = (newᵏ − oldᵏ)/added, which cannot cancel.
            new_power, slope = new, 1 + 0j
            for bit in bits:
                new_power, slope = new_power * new_power, slope * (2 * new_power - added * slope)
                if bit:
                    new_power, slope = new_power * new, new_power + slope * old
            total += ((marks[i] * new_power + marked[j] * slope) * wave[j] * inverse[j]).real
            plain[j], marked[j], wave[j] = new, marked[j] + marks[i] * added, wave[j] * step[j]
        rest[i] = total
    return rest
