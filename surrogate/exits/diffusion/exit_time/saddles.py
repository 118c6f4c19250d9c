"""Choosing a few contours that pass near the saddle points of many laws at many times.

The transforms are known roughly on the real axis. There exp(s·t)·F(s) is the size of the terms on a
contour with its vertex at s. Its least value, at the saddle point, is about that of the law itself.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from surrogate.exits.diffusion.exit_time.contours import LEAN, STRIP, Contours
from surrogate.exits.refinement import ROUNDING_LIMIT

SAFETY = 17  # e-folds: the terms grow by six across the strip, which the error's estimate squares
SHARPEST = 1e-4  # a smaller deviation, as a share of the time, is the table's rounding error
AVOIDANCE = 2.0  # as if the first pole had this order, which keeps a vertex 2/t away from it


class Table(NamedTuple):
    s: NDArray  # rising
    poles: NDArray  # for each law, a point at or just right of its first pole
    log_transform: Callable[..., NDArray]  # of laws, at indices into s

    def log_size(self, laws: NDArray, times: NDArray, index: NDArray | int) -> NDArray:
        s = self.s[index]
        logs = (
            s * times + self.log_transform(laws, index) - AVOIDANCE * np.log(s - self.poles[laws])
        )
        return np.where(s > self.poles[laws], logs, np.inf)

    def tilted_mean(self, laws: NDArray, index: NDArray | int) -> NDArray:
        """−d log F/ds between this point and the next: the time whose saddle point is there."""
        fall = self.log_transform(laws, index) - self.log_transform(laws, index + 1)
        return fall / (self.s[index + 1] - self.s[index])


class Accuracy(NamedTuple):
    digits: float  # the natural logarithm of 1/tolerance
    effort: float = 1.0  # more contours, which are longer and have shorter steps

    @property
    def loss(self) -> float:
        """By how many e-folds the terms may exceed their size at the saddle point."""
        return (4 + max(23 - self.digits, 0) / 8) / self.effort**3

    @property
    def step(self) -> float:
        """The rule's error is exp(−2π·STRIP/step) times the terms' size at the strip's edge."""
        digits = min(self.digits, -math.log(ROUNDING_LIMIT))
        return 2 * math.pi * STRIP / (digits + self.loss + SAFETY) / self.effort


def saddle_points(table: Table, laws: NDArray, times: NDArray) -> NDArray:
    """For each law and its time, the index into `table.s`, by bisection on the slope."""
    poles = table.poles[laws]
    last = len(table.s) - 2
    low = np.minimum(table.s.searchsorted(table.poles, "right") + 1, last)[laws]
    for power in reversed(range(last.bit_length())):
        trial = np.minimum(low + (1 << power), last)
        falls = table.tilted_mean(laws, trial - 1) + AVOIDANCE / (table.s[trial] - poles) > times
        low = np.where(falls, trial, low)
    return low


def shared_contours(
    table: Table, laws: NDArray, times: NDArray, saddles: NDArray, accuracy: Accuracy
) -> tuple[Contours, NDArray]:
    """Contours from left to right, and for each law and its time, which of them it takes."""
    allowed = table.log_size(laws, times, saddles) + accuracy.loss
    which, pending = np.zeros(len(laws), int), np.arange(len(laws))
    found: list[tuple[float, float, float]] = []
    while len(pending):
        # The leftmost saddle point needs a contour. Put it as far to the right as that one allows.
        first = pending[saddles[pending].argmin()]
        further = np.arange(saddles[first], len(table.s) - 1)
        sizes = table.log_size(np.full(len(further), laws[first]), times[first], further)
        index = further[np.logical_and.accumulate(sizes[1:] <= allowed[first]).sum()]
        joins = table.log_size(laws[pending], times[pending], index) <= allowed[pending]
        joins |= pending == first
        own, pending = pending[joins], pending[~joins]
        index = min(index, saddles[own].max())
        which[own] = len(found)
        found.append(_contour(table, laws[own], times[own], index, accuracy))
    return Contours(*np.reshape(found, (-1, 3)).T), which


def _contour(
    table: Table, laws: NDArray, times: NDArray, index: int, accuracy: Accuracy
) -> tuple[float, float, float]:
    vertex = table.s[index]
    before, after = (table.tilted_mean(laws, i) for i in (index - 1, index))
    variances = 2 * (before - after) / (table.s[index + 1] - table.s[index - 1])
    deviations = np.fmax(np.sqrt(abs(variances)), SHARPEST * times)
    # The strip must hold no pole, and the terms must not grow much across it.
    lateness = max(abs(times - after).max(), deviations.max() * 2)
    radius = min(2 * (vertex - table.poles[laws].max()), 9 / lateness)

    # The terms fall like exp(−LEAN·height·t), less any delay, or else like a Gaussian.
    depth = accuracy.digits + accuracy.loss + 5
    by_time = depth / (LEAN * np.maximum(times - after, 1e-300))
    by_spread = 2 * math.sqrt(depth) / deviations
    height = max(np.minimum(by_time, by_spread).max(), depth / (LEAN * times.min()) + radius)
    return vertex, radius, math.asinh(height * accuracy.effort**2 / radius)
