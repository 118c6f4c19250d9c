"""One start: a point or a Gaussian, as far as it lies inside a window."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_ndtr, ndtr

from surrogate.exits.window import Window

FARTHEST = 37  # deviations; a Gaussian has no float's worth of mass beyond


class Start(NamedTuple):
    """A point has the variance 0. A Gaussian is folded back at a reflecting end."""

    mean: float
    variance: float
    window: Window

    @property
    def is_inside(self) -> bool:
        """Whether any of it is."""
        if not self.variance:
            return not any(self.window.beyond(self.mean))
        return self.window.low < self.window.high and self._gap < FARTHEST * self.variance**0.5

    def log_outside(self) -> NDArray:
        """The log-chances to lie beyond the left end, and beyond the right."""
        if not self.variance:
            return np.log(np.array(self.window.beyond(self.mean), float))
        gaps = np.array([self.window.low - self._images, self._images - self.window.high])
        logs = np.logaddexp.reduce(log_ndtr(gaps / self.variance**0.5), 1)
        return np.where(self.window.reflects, -math.inf, logs)

    def span(self, depth: float) -> tuple[float, float]:
        """Where a Gaussian's density is over exp(−depth) of its greatest within the window."""
        reach = math.sqrt(self._gap**2 + 2 * depth * self.variance) + self.variance**0.5
        return max(self.mean - reach, self.window.low), min(self.mean + reach, self.window.high)

    def log_density(self, x: NDArray) -> NDArray:
        logs = np.logaddexp.reduce(-((x[..., None] - self._images) ** 2) / (2 * self.variance), -1)
        return logs - math.log(2 * math.pi * self.variance) / 2

    def law_at(self, points: NDArray) -> NDArray:
        """The density at each point, and the mass inside the window up to there."""
        if not self.is_inside:
            return np.zeros((2, len(points)))
        if not self.variance:
            return np.array([np.zeros(len(points)), self.mean <= points])
        inside = np.clip(points, *self.window[:2])
        ends = np.append(inside, self.window.low)[:, None]
        below = ndtr((ends - self._images) / self.variance**0.5).sum(1)
        density = np.exp(self.log_density(inside)) * (inside == points)
        return np.array([density, below[:-1] - below[-1]])

    def beyond(self, low: float, high: float) -> NDArray:
        """Of the mass inside its own window, that at or below `low` and that at or above `high`."""
        if not self.variance:
            left = self.mean <= low
            return self.is_inside * np.array([left, self.mean >= high and not left], float)
        left, inner, everything = self.law_at(np.array([low, high, math.inf]))[1]
        return np.array([left, everything - inner])

    def cut_to(self, low: float, high: float) -> "Start":
        low, high = max(low, self.window.low), min(high, self.window.high)
        return self._replace(window=self.window._replace(low=low, high=high))

    @property
    def _images(self) -> NDArray:
        return np.array(self.window.images(self.mean))

    @property
    def _gap(self) -> float:
        return max(self.window.low - self.mean, self.mean - self.window.high, 0.0)
