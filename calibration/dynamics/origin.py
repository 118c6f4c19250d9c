"""Where a run comes from, and what a chain remembers of that beside its order parameter."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

SMALL_N = 10_000  # up to here an exact law is worth its cost, which is some milliseconds
START_DRAWS = 10_000  # of a start whose law is sampled: its mean is then off by 0.01 deviations


class ShareLaw(NamedTuple):
    """The law of the order parameter over n, as a distribution function at rising shares."""

    shares: NDArray
    cumulative: NDArray

    @classmethod
    def gaussian(cls, mean: float, variance: float, n: int) -> "ShareLaw":
        """With n times this variance. No law is wider than a critical window, of order n^(−1/3)."""
        scores = np.linspace(-7, 7, 1401)
        deviation = min(math.sqrt(variance / n), n ** (-1 / 3)) + 0.1 / n
        return cls(mean + deviation * scores, ndtr(scores))

    @classmethod
    def of(cls, values: NDArray, weights: NDArray, n: int) -> "ShareLaw":
        """Of rising values in vertices. Each is spread halfway to its neighbours."""
        half = np.diff(values).min(initial=n) / 2 if len(values) > 1 else 0.5
        edges = np.r_[values[0] - half, (values[1:] + values[:-1]) / 2, values[-1] + half]
        return cls(edges / n, np.append(0, np.cumsum(weights)) / np.sum(weights))

    @classmethod
    def of_draws(cls, draws: NDArray, n: int) -> "ShareLaw":
        return cls.of(*np.unique(draws, return_counts=True), n)

    @property
    def median(self) -> float:
        return float(np.interp(0.5, self.cumulative, self.shares))


class Origin(NamedTuple):
    """A product start, or one phase of the equilibrium at another β. Just one of the two is set."""

    law: ShareLaw
    weight: float = 1.0
    start: float | None = None
    beta: float | None = None


class Memory(NamedTuple):
    """A quantity that the order parameter does not show, and that forgets its past geometrically.

    Its distances from equilibrium are in standard deviations.
    """

    at_start: float
    on_arrival: float  # when the order parameter has just arrived in a phase
    rate: float  # it falls as exp(−rate·time)
