"""Stepping a batch of runs until they leave the window or the time is up."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from surrogate.checks import require
from surrogate.exits.time_dependent.moving_window import MovingWindow
from surrogate.exits.window import Window
from surrogate.paths.crossings import Crossings, bridge_crossings, landings
from surrogate.paths.singular_ends import SingularEnd, seen_distances, singular_ends, step_near
from surrogate.paths.steps import Normals, coefficient, transition
from surrogate.processes import Diffusion, is_diffusion


class Walk:
    """Runs that have left keep their `positions`, and have a side and an exit time.

    With `exact`, steps are exact where they can be, and otherwise they are all Euler's.
    """

    def __init__(
        self,
        process: Any,
        starts: NDArray,
        window: MovingWindow,
        dt: float,
        rng: Any,
        *,
        exact: bool,
    ) -> None:
        self.process, self.moving, self.dt, self.rng = process, window, dt, rng
        self.normals, self.time, self.window = Normals(rng), 0, window.first
        self._positions = self.window.folded(starts)
        left, right = self.window.beyond(self._positions)
        self.sides = right.astype(np.int8) - left
        self.exit_times = np.where(self.sides, 0.0, np.inf)
        self.active = np.flatnonzero(self.sides == 0)
        self.x = self._positions[self.active]
        self.singular: list[SingularEnd] = []
        if len(self.x):
            # Not as many as the runs, or an array in `args` could pass for one value a run.
            sample = self.x[[0, -1, -1] if len(self.x) == 2 else [0, -1]]
            self.move = transition(process, dt, sample, exact=exact)
            if exact and isinstance(process, Diffusion) and not all(self.window.infinite):
                self.drift = coefficient(process, "drift", dt, sample)
                self.volatility = coefficient(process, "volatility", dt, sample)
                self.singular = singular_ends(self.drift, self.volatility, self.window, self.x)
        # The ends that a Brownian bridge can touch.
        special = [end.side for end in self.singular]
        self.bridged = [bool(window.absorbs[side]) and side not in special for side in (0, 1)]

    @property
    def positions(self) -> NDArray:
        if len(self.x) == len(self._positions):
            return self.x
        self._positions[self.active] = self.x
        return self._positions

    def advance(self, steps: int, horizon: int = 0, normals: NDArray | None = None) -> None:
        """Most runs will last until the step `horizon`. Given `normals` replace our own."""
        chance = getattr(self.process, "move_probability", 1.0)
        lazy, reflects, x = bool(chance < 1), any(self.window.reflects), self.x
        absorbs, moves = self.moving.absorbs.any(), self.moving.moves
        for t in range(self.time, self.time + steps):
            if not (count := len(x)):
                break
            before, arrivals = self.window, None
            if moves:
                self.window = self._window_at(t + 1)
            if self.singular:
                y, deviation, arrivals = self._step_near_ends(x, before, t)
            else:
                mean, deviation = self.move(x, t)
                if normals is None:
                    y = self.normals.take(count, max(count * (horizon - t), 4096))
                else:
                    y = normals[self.active, t]
                y *= deviation
                y += mean
            if lazy:
                y = np.where(self.rng.random(count) < chance, y, x)
            if reflects:
                y = self.window.folded(y)
            x = self._survivors(x, y, deviation, before, arrivals, t) if absorbs else y
        self.x, self.time = x, self.time + steps

    def check_finite(self, x: NDArray) -> None:
        require(
            np.isfinite(x),
            "a run became NaN or infinite: give a window that keeps it where the process is "
            "defined, or take fewer or smaller steps",
        )

    def _window_at(self, step: int) -> Window:
        if not is_diffusion(self.process):
            return self.moving.for_a_chain(step)
        low, high = self.moving.defined_at(np.array([step * self.dt]))[:, 0]
        return self.window._replace(low=low, high=high)

    def _step_near_ends(
        self, x: NDArray, before: Window, t: int
    ) -> tuple[NDArray, NDArray, Crossings]:
        """Each run steps as suits its nearest singular end. Some arrive there."""
        y, deviation, shares = np.empty((3, len(x)))
        both = len(self.singular) == 2
        sides = (
            x > (before.low + before.high) / 2 if both else np.full(len(x), self.singular[0].side)
        )
        for end in self.singular:
            own, inward = np.flatnonzero(sides == end.side), 1 - 2 * end.side
            first, last = before[:2][end.side], self.window[:2][end.side]
            distances = inward * (x[own] - first)
            places = first + inward * seen_distances(end, distances)
            drifts = inward * (self.drift(places, t) - (last - first) / self.dt)
            noise = abs(self.volatility(places, t)) * np.ones(len(places))
            self.check_finite(drifts + noise)
            distances, shares[own] = step_near(
                end, distances, drifts, noise**2, before.reflects[end.side], self.dt, self.rng
            )
            y[own], deviation[own] = last + inward * distances, noise[:-2] * math.sqrt(self.dt)
        if both:
            self._check_step(deviation)
            y = np.clip(y, *self.window[:2])
        runs = np.flatnonzero(shares <= 1)
        return y, deviation, Crossings(runs, 2 * sides[runs] - 1, y[runs], shares[runs])

    def _survivors(
        self,
        x: NDArray,
        y: NDArray,
        deviation: Any,
        before: Window,
        arrivals: Crossings | None,
        t: int,
    ) -> NDArray:
        if not np.isfinite(y.sum()):
            self.check_finite(y)
        if is_diffusion(self.process):
            ends = self._bridged_ends(before), self._bridged_ends(self.window)
            found = [bridge_crossings(x, y, deviation**2, *ends, self.rng)]
            if len(found[0].runs):
                self._check_step(deviation)
        else:
            found = [landings(y, self.window)]
        found = [out for out in (*found, arrivals) if out is not None and len(out.runs)]
        if not found:
            return y
        stays = np.ones(len(y), bool)
        for out in found:
            gone = self.active[out.runs]
            self.sides[gone], self._positions[gone] = out.sides, out.positions
            self.exit_times[gone] = (t + out.shares) * self.dt
            stays[out.runs] = False
        self.active = self.active[stays]
        return y[stays]

    def _bridged_ends(self, window: Window) -> tuple[float, float]:
        left, right = self.bridged
        return window.low if left else -math.inf, window.high if right else math.inf

    def _check_step(self, deviation: Any) -> None:
        """Ends that close in are judged by their width at first."""
        first, now, step = self.moving.first, self.window, np.asarray(deviation).max()
        width = max(first.high - first.low, now.high - now.low)
        require(
            4 * step <= width,
            lambda: (
                f"dt = {self.dt:g} is too long: a step's deviation, {step:.3g}, must be under "
                "a quarter of the window, or a run could touch both ends in one step"
            ),
        )
