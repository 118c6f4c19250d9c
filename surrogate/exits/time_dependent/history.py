"""When the runs of a diffusion left, as a function of time that keeps its relative accuracy."""

from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import NDArray

from surrogate.exits.time_dependent.polynomials import Element
from surrogate.exits.time_dependent.problem import SAME_TIME

STEEP = 10.0  # the most by which a log-density may change within one piece of a quadrature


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


class History:
    """The outflows of consecutive steps."""

    def __init__(self, outflows: list[Outflow], element: Element) -> None:
        self.starts, self.ends, rates, logs, levels = map(np.array, zip(*outflows, strict=True))
        self.rates, self.logs, self.levels, self.element = rates.T, logs.T, levels.T, element

    def exits(self, times: NDArray) -> tuple[NDArray, NDArray, NDArray]:
        """A quadrature of the exits, in pieces that end at `times` and wherever else they must.

        It gives the pieces' ends, their nodes, and the logarithm of each side's mass at those.
        """
        knots = self._knots(times)
        nodes = self.element.points(knots)
        step = self._step_of(nodes[:, -1])
        rates, logs = self._rates(step, nodes), self._logs(step, nodes)
        return knots[1:], nodes, (rates * np.diff(knots)[:, None] * self.element.weights, logs)

    def log_exits(self, times: NDArray) -> tuple[NDArray, NDArray]:
        """Ends of pieces of time that include `times`, and each side's log-mass in each piece."""
        ends, _, (masses, logs) = self.exits(times)
        top = logs.max(-1, keepdims=True)
        return ends, top[..., 0] + _log((masses * np.exp(logs - top)).sum(-1))

    def log_densities(self, times: NDArray) -> NDArray:
        step, times = self._step_of(times), times[:, None]
        return (_log(self._rates(step, times)) + self._logs(step, times))[..., 0]

    def exact(self, times: NDArray) -> NDArray:
        """Where each side's exits came from the heat kernel's gauge, which has no floor."""
        step = self._step_of(times)
        return (self.levels[:, step] > 0) & self.rates[:, :, step].any(0)

    def _knots(self, times: NDArray) -> NDArray:
        knots = np.unique(np.concatenate([self.ends, times]))
        # Under the heat kernel, nothing leaves in the first 3% of any time.
        unseen = self.starts[0] == 0 and self.levels[0, 0] > 0
        knots = np.concatenate([[knots[0] / 32 if unseen else self.starts[0]], knots])
        gaps = np.stack([knots[:-1], knots[1:]], 1)
        rises = np.diff(self._logs(self._step_of(gaps.mean(1)), gaps))[..., 0]
        halvings = np.log2(abs(rises).max(0) / STEEP)
        if not (steep := halvings > 0).any():
            return knots
        # A steep gap is halved again and again towards the end that holds its mass.
        heavy, light = np.where(rises[0, steep] > 0, gaps[steep].T[::-1], gaps[steep].T)
        counts = np.arange(1, halvings.max() + 1)[:, None]
        cuts = heavy + (light - heavy) * 0.5**counts
        return np.unique(np.concatenate([knots, cuts[counts < halvings[steep] + 1]]))

    def _step_of(self, times: NDArray) -> NDArray:
        return np.searchsorted(self.ends[:-1] * (1 + SAME_TIME), times)

    def _series(self, series: NDArray, step: NDArray, times: NDArray) -> NDArray:
        start, end = self.starts[step, None], self.ends[step, None]
        share = (times - start) / (end - start)
        return chebyshev.chebval(2 * share - 1, series[..., step, None], tensor=False)

    def _rates(self, step: NDArray, times: NDArray) -> NDArray:
        return self._series(self.rates, step, times)

    def _logs(self, step: NDArray, times: NDArray) -> NDArray:
        levels = self.levels[:, step, None]
        kernel = levels / times + 1.5 * np.log(times)
        return self._series(self.logs, step, times) - np.where(levels > 0, kernel, 0.0)


def _log(value: NDArray) -> NDArray:
    """What is negative here is within the tolerance of 0."""
    return np.log(np.maximum(value, 0.0))
