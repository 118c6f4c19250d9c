"""The times and the places at which a process changes abruptly, so that no step passes over one."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from surrogate.checks import require
from surrogate.exits.survey import features_between
from surrogate.exits.time_dependent.problem import SAME_TIME, Problem
from surrogate.processes import is_diffusion

LOOK_AHEAD = 16  # each survey reaches this many times as far as the solver has come
SHARES = np.array([[0.31], [0.73]])  # where the one variable is held while the other is surveyed
HAIR = 1e-7  # of the window; nothing closer to an end than this is marked


class Landmarks:
    """It surveys a stretch of time when the solver gets there."""

    def __init__(self, problem: Problem, horizon: float) -> None:
        self.problem, self.horizon = problem, horizon
        self.names = [name for name, value in vars(problem.process).items() if callable(value)]
        self.pins = np.zeros(0)  # places
        self.jumps = [math.inf]  # times
        self.leaps: list[float] = []  # those at which an end jumps
        self.until, self.low, self.high = 0.0, math.inf, -math.inf

    def look_around(self, time: float, until: float, edges: NDArray) -> None:
        """Survey, unless that has been done up to `until` and between the outer `edges`."""
        later = min(until, self.horizon) > self.until
        if not later and self.low <= edges[0] and edges[-1] <= self.high:
            return
        walls, extent = self.problem.window.ends_at(time), edges[-1] - edges[0]
        # Beyond a wall that moves out, the functions are only looked at once it has.
        low, high = np.where(np.isinf(walls), edges[[0, -1]] + [-4 * extent, 4 * extent], walls)
        self.low, self.high = (low, high) if later else (min(low, self.low), max(high, self.high))
        if later:
            begin, self.until = self.until, min(LOOK_AHEAD * until, self.horizon)
            if is_diffusion(self.problem.process):
                self._survey_times(begin, time, edges[0] + SHARES * extent)
        moments = time + SHARES * (self.until - time)
        if not self.problem.process.time_dependent:
            moments = moments[:1]
        if not is_diffusion(self.problem.process):
            moments = np.floor(moments)
        found = _abrupt(lambda x: self._mixture(x, moments), low, high)
        if len(found):
            is_new = (abs(found - self.pins[:, None]) > HAIR * (high - low)).all(0)
            self.pins = np.union1d(self.pins, found[is_new])

    def pins_within(self, edges: NDArray) -> NDArray:
        hair = HAIR * (edges[-1] - edges[0])
        return self.pins[(self.pins > edges[0] + hair) & (self.pins < edges[-1] - hair)]

    def next_jump(self, time: float, until: float) -> float:
        """The first after `time`. It refuses if an end jumps there, and `until` is no sooner."""
        jump = next(jump for jump in self.jumps if jump > time * (1 + SAME_TIME))
        require(
            jump > until or jump not in self.leaps,
            f"an end of the window jumps, or is not defined, at time {jump:.6g}; "
            "a diffusion's ends must move continuously",
        )
        return jump

    def _survey_times(self, begin: float, now: float, places: NDArray) -> None:
        window = self.problem.window
        finite = ~np.array(window.first.infinite)
        walls = window.at(np.array([now]))

        def signal(times: NDArray) -> NDArray:
            moved = window.at(times)
            total = np.array([1.0, math.e])[finite] @ moved[finite]
            if self.problem.process.time_dependent:
                # The places move with the ends, so that they stay inside.
                shares = (
                    (places - walls[0]) / (walls[1] - walls[0]) if finite.all() else finite[1] * 1.0
                )
                shifts = np.where(finite[:, None], moved - walls, 0.0)
                x = places + shifts[0] * (1 - shares) + shifts[1] * shares
                total = total + self._mixture(x, times)
            return total

        found = _abrupt(signal, begin, self.until)
        self.jumps = sorted([*self.jumps, *found])
        if len(found):
            before, after = (window.at(found * (1 + sign * SAME_TIME))[finite] for sign in (-1, 1))
            still = (abs(after - before) <= 1e-8 * (abs(before) + abs(walls[finite]))).all(0)
            self.leaps += list(found[~still & ~window.closed_at(found * (1 - SAME_TIME))])

    def _mixture(self, x: NDArray, t: NDArray) -> NDArray:
        """A sum that is abrupt wherever one of the functions is. Unequal weights cannot cancel."""
        x = x + np.zeros(t.shape)
        total = np.zeros(x.shape[1])
        for weight, name in enumerate(self.names, 2):
            total += np.sqrt([weight, weight + 3])[: len(x)] @ self.problem.values(
                name, x, t, checked=False
            )
        return total


def _abrupt(signal: Callable[[NDArray], NDArray], low: float, high: float) -> NDArray:
    """The place where a signal stops being finite counts as a jump."""

    def finite(x: NDArray) -> NDArray:
        values = signal(x.ravel()).reshape(x.shape)
        return np.where(np.isfinite(values), values, 0.0)

    return features_between(finite, low, high).cuts
