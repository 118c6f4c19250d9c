"""When the runs of a diffusion left, as a function of time that keeps its relative accuracy."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from surrogate.exits.time_dependent.polynomials import element_of
from surrogate.exits.time_dependent.problem import SAME_TIME

UNSEEN = 1 / 32  # under the heat kernel, what leaves in this first share of a time is negligible


class Outflow(NamedTuple):
    """During one step, the density of exits on each side is rates × exp(logs).

    Both are Chebyshev series in the share of the step. Under the heat kernel's gauge there is a
    further factor exp(−level/t)/t^(3/2); otherwise the levels are 0.
    """

    start: float
    end: float
    rates: NDArray
    logs: NDArray
    levels: NDArray

    def last_log_densities(self) -> NDArray:
        """On each side, at the end of the step."""
        return _log(self.rates.sum(1)) + self.logs.sum() + _log_kernel(self.levels, self.end)


class Pieces(NamedTuple):
    """A quadrature of the exits over pieces of time. The densities are rates × exp(logs)."""

    times: NDArray  # for each piece: its nodes and its end, down a column
    weights: NDArray
    rates: NDArray  # for each side
    logs: NDArray

    def masses(self) -> NDArray:
        return self.weights * self.rates * np.exp(self.logs)

    def log_masses(self) -> NDArray:
        """Of each side and piece."""
        top = self.logs.max(1, keepdims=True)
        return top[:, 0] + _log(self._replace(logs=self.logs - top).masses().sum(1))

    def log_densities(self) -> NDArray:
        """At the end of each piece."""
        return _log(self.rates[:, -1]) + self.logs[:, -1]


class History:
    """The outflows of consecutive steps."""

    def __init__(self, outflows: list[Outflow]) -> None:
        self.starts, self.ends, rates, logs, levels = map(np.array, zip(*outflows, strict=True))
        self.series = np.zeros((logs.shape[1], 3, len(outflows)))
        self.series[:-1, :2], self.series[:, 2], self.levels = rates.T, logs.T, levels.T

    def pieces(self, times: NDArray, tolerance: float) -> Pieces:
        """They end at `times`, and wherever else they must."""
        rule = element_of(max(1, round(-1.3 * math.log10(tolerance))))
        knots = np.sort(np.concatenate([self.ends, times]))  # a repeat only makes an empty piece
        from_a_point = self.starts[0] == 0 and self.levels[0, 0] > 0
        knots = np.concatenate([[UNSEEN * knots[0] if from_a_point else self.starts[0]], knots])
        # Each node can take a rise of 1 in the log-density. A steeper piece is halved again and
        # again towards the end that holds its mass.
        gaps = np.array([knots[:-1], knots[1:]])
        rises = np.diff(self._at(gaps)[1], axis=1)[:, 0]
        halvings = np.log2(abs(rises).max(0) / len(rule.nodes))
        if (steep := halvings > 0).any():
            heavy, light = np.where(rises[0, steep] > 0, gaps[::-1, steep], gaps[:, steep])
            counts = np.arange(1, halvings.max() + 1)[:, None]
            cuts = heavy + (light - heavy) * 0.5**counts
            knots = np.sort(np.concatenate([knots, cuts[counts < halvings[steep] + 1]]))
        lengths = knots[1:] - knots[:-1]
        nodes = np.concatenate([knots[:-1] + lengths * rule.nodes[:, None], knots[None, 1:]])
        weights = np.concatenate([rule.weights, [0]])[:, None] * lengths
        return Pieces(nodes, weights, *self._at(nodes))

    def exact(self, times: NDArray) -> NDArray:
        """Where each side's exits came from the heat kernel's gauge, which has no floor."""
        return ((self.levels > 0) & self.series[:, :2].any(0))[:, self._step_of(times)]

    def _step_of(self, times: NDArray) -> NDArray:
        return (self.ends[:-1] * (1 + SAME_TIME)).searchsorted(times)

    def _at(self, times: NDArray) -> tuple[NDArray, NDArray]:
        """The rates and the logs. Each column of `times` lies within one step."""
        step = self._step_of(times[-1])
        # Unlike indexing, `take` leaves the columns adjacent in memory, which is far quicker below.
        series, levels = self.series.take(step, -1), self.levels.take(step, -1)[:, None]
        start = self.starts[step]
        terms = np.empty((len(self.series), *times.shape))
        terms[0], terms[1] = 1.0, 2 * (times - start) / (self.ends[step] - start) - 1
        for degree in range(2, len(terms)):
            terms[degree] = 2 * terms[1] * terms[degree - 1] - terms[degree - 2]
        values = np.einsum("dsp,dnp->snp", series, terms)
        return values[:2], values[2] + _log_kernel(levels, times)


def _log_kernel(levels: NDArray, times: NDArray | float) -> NDArray:
    return np.where(levels > 0, -1.5 * np.log(times) - levels / times, 0.0)


def _log(value: NDArray) -> NDArray:
    """What is negative here is within the tolerance of 0."""
    return np.log(np.maximum(value, 0.0))
