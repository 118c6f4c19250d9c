"""Which runs left the window during a step, where, and when."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from surrogate.backend import Real
from surrogate.exits.window import Window


class Crossings(NamedTuple):
    runs: NDArray
    sides: NDArray  # −1 or 1
    positions: NDArray
    shares: Real  # of the step, before the exit


def landings(y: NDArray, window: Window) -> Crossings:
    """A chain leaves when it lands outside."""
    left, right = window.beyond(y)
    runs = np.flatnonzero(left | right)
    return Crossings(runs, np.where(right[runs], 1, -1), y[runs], 1.0)


def bridge_crossings(
    x: NDArray, y: NDArray, variance: Real, window: Window, rng: np.random.Generator
) -> Crossings:
    """A diffusion leaves when the Brownian bridge from x to y touches an end."""
    low = -np.inf if window.reflects[0] else window.low
    high = np.inf if window.reflects[1] else window.high
    # An end is touched with probability exp(−2·product/variance).
    to_low, to_high = (x - low) * (y - low), (high - x) * (high - y)
    product = np.minimum(to_low, to_high)
    runs = np.flatnonzero(product < 20 * variance)
    if len(runs):
        variance = np.broadcast_to(variance, x.shape)
        runs = runs[2 * product[runs] <= variance[runs] * rng.standard_exponential(len(runs))]
    if not len(runs):
        return Crossings(runs, runs, x[:0], 1.0)
    right = to_high[runs] < to_low[runs]
    end = np.where(right, high, low)
    before, after = abs(x[runs] - end), abs(y[runs] - end)
    # Given a touch, the time before it over the time after it is inverse Gaussian.
    mean = before / np.maximum(after, 1e-9 * before)
    odds = mean * rng.wald(1.0, np.clip(before**2 / variance[runs] / mean, 1e-12, 1e30))
    return Crossings(runs, np.where(right, 1, -1), end, odds / (1 + odds))
