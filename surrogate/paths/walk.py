"""Stepping a batch of runs until they leave the window or the time is up."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from surrogate.checks import require
from surrogate.exits.window import Window
from surrogate.paths.crossings import bridge_crossings, landings
from surrogate.paths.steps import Normals, transition
from surrogate.processes import is_diffusion


class Walk:
    """Runs that have left keep their `positions`, and have a side and an exit time."""

    def __init__(
        self, process: Any, starts: NDArray, window: Window, dt: float, rng: Any, *, exact: bool
    ) -> None:
        self.process, self.window, self.dt, self.rng = process, window, dt, rng
        self.normals, self.time = Normals(rng), 0
        self.absorbs = not all(np.logical_or(window.infinite, window.reflects))
        self._positions = window.folded(starts)
        left, right = window.beyond(self._positions)
        self.sides = right.astype(np.int8) - left
        self.exit_times = np.where(self.sides, 0.0, np.inf)
        self.active = np.flatnonzero(self.sides == 0)
        self.x = self._positions[self.active]
        if len(self.x):
            # Not as many as the runs, or an array in `args` could pass for one value a run.
            sample = self.x[[0, -1, -1] if len(self.x) == 2 else [0, -1]]
            self.move = transition(process, dt, sample, exact=exact)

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
        for t in range(self.time, self.time + steps):
            if not (count := len(x)):
                break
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
            x = self._survivors(x, y, deviation, t) if self.absorbs else y
        self.x, self.time = x, self.time + steps

    def check_finite(self, x: NDArray) -> None:
        require(
            np.isfinite(x),
            "a run became NaN or infinite: give a window that keeps it where the process is "
            "defined, or take fewer or smaller steps",
        )

    def _survivors(self, x: NDArray, y: NDArray, deviation: Any, t: int) -> NDArray:
        if not np.isfinite(y.sum()):
            self.check_finite(y)
        if is_diffusion(self.process):
            out = bridge_crossings(x, y, deviation**2, self.window, self.rng)
        else:
            out = landings(y, self.window)
        if not len(out.runs):
            return y
        if is_diffusion(self.process):
            step, width = np.max(deviation), self.window.high - self.window.low
            require(
                4 * step <= width,
                lambda: (
                    f"dt = {self.dt:g} is too long: a step's deviation, {step:.3g}, must be under "
                    "a quarter of the window, or a run could touch both ends in one step"
                ),
            )
        gone = self.active[out.runs]
        self.sides[gone], self._positions[gone] = out.sides, out.positions
        self.exit_times[gone] = (t + out.shares) * self.dt
        stays = np.ones(len(y), bool)
        stays[out.runs] = False
        self.active = self.active[stays]
        return y[stays]
