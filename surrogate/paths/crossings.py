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
    return Crossings(runs, np.where(left[runs], -1, 1), y[runs], 1.0)


def bridge_crossings(
    x: NDArray,
    y: NDArray,
    variance: Real,
    before: tuple[float, float],
    after: tuple[float, float],
    rng: np.random.Generator,
) -> Crossings:
    """A diffusion leaves when the Brownian bridge from x to y touches an end.

    Each end goes in a straight line from its place `before` the step to its place `after`.
    """
    # An end is touched with probability exp(−2·product/variance).
    to_low, to_high = (x - before[0]) * (y - after[0]), (before[1] - x) * (after[1] - y)
    product = np.minimum(to_low, to_high)
    runs = np.flatnonzero(product < 20 * variance)
    if len(runs):
        variance = np.broadcast_to(variance, x.shape)
        runs = runs[2 * product[runs] <= variance[runs] * rng.standard_exponential(len(runs))]
    if not len(runs):
        return Crossings(runs, runs, x[:0], 1.0)
    right = to_high[runs] < to_low[runs]
    first = np.where(right, before[1], before[0])
    last = first if before == after else np.where(right, after[1], after[0])
    gap, overshoot = abs(x[runs] - first), abs(y[runs] - last)
    # Given a touch, the time before it over the time after it is inverse Gaussian.
    mean = gap / np.maximum(overshoot, 1e-9 * gap)
    odds = mean * rng.wald(1.0, np.clip(gap**2 / variance[runs] / mean, 1e-12, 1e30))
    shares = odds / (1 + odds)
    return Crossings(runs, np.where(right, 1, -1), first + shares * (last - first), shares)
