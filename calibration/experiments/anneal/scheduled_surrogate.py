"""The finite-n surrogate of a chain whose β changes.

It follows the order parameter's share, with the drift and the noise of the profile at each β.
"""

import contextlib
from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.integrate import solve_ivp
from scipy.interpolate import RectBivariateSpline
from scipy.special import exprel

from calibration.dynamics import ask
from calibration.dynamics.profile import Point
from calibration.reduction.diffusion import noise
from calibration.setting import Setting
from surrogate import Diffusion, Gaussian, GaussianChain, exit_time_distribution

# A profile is too slow to build at every time, so quintic splines interpolate a table of them.
SHARES, NOISE_SHARES, BETAS = 801, 101, 49
TOLERANCE = 1e-4  # of the solver, which is far below the surrogate's own error
MOST_IN_A_MOVE = 0.3  # of the runs; if more leave in one, a diffusion is off by over 0.02
FEW_STEPS = 2000  # the solver for chains takes about a millisecond for each
AT_REST = 1e-13  # a smaller drift is rounding
FLATTEST = 0.1  # a map with a smaller slope forgets its state at once, and so may the flow
TOO_SUDDEN = (
    "the phase is lost within a few moves, which the surrogate cannot follow at so large an n: "
    "take a slower schedule, or call simulate"
)


class ScheduledSurrogate:
    """Of a dynamics at `beta_at(time)`, from the phase at `point` until it leaves the window."""

    def __init__(
        self,
        setting: Setting,
        point: Point,
        beta_at: Callable[[NDArray], NDArray],
        times: NDArray,
        window: tuple[float, float],
    ) -> None:
        self.n, self.beta_at, self.times, self.window = setting.n, beta_at, times, window
        self.start = Gaussian(point.share, point.variance / setting.n)
        self.bounds, self.chance = setting.profile.bounds, setting.profile.move_probability
        self.betas = _table_betas(beta_at(times))
        profile_at = partial(ask(setting.dynamics, "profile"), setting.q)
        self.profiles = [profile_at(beta) for beta in self.betas.tolist()]
        shares = _table_shares(self.bounds, SHARES)
        self._drifts = self._spline(shares, [profile.drift(shares) for profile in self.profiles])

    def drift(self, share: NDArray, time: NDArray) -> NDArray:
        """Gaussian noise can overshoot the bounds; the drift then brings it back as well."""
        inside = np.clip(share, *self.bounds)
        return self._drifts(inside, self.beta_at(time), grid=False) + inside - share

    def slope(self, share: NDArray, time: NDArray) -> NDArray:
        return self._drifts(np.clip(share, *self.bounds), self.beta_at(time), dx=1, grid=False)

    def variance(self, share: NDArray, time: NDArray) -> NDArray:
        """In a unit of time, or in a move. Past the ends of its table, a spline stays level."""
        return np.exp(self._log_noises(share, self.beta_at(time), grid=False)) / self.n

    @cached_property
    def process(self) -> Diffusion | GaussianChain:
        if self.chance is None:
            return _diffusion(self.drift, self.variance)
        return GaussianChain(
            lambda x, t: x + self.drift(x, t), self.variance, self.chance, time_dependent=True
        )

    def lost(self) -> tuple[NDArray, str]:
        """The chance to have left the window by each time, and the kind of process that gave it.

        The solver for chains is slow over many steps, and once the runs lie many moves apart, as
        those that rest soon do. A diffusion then follows the chain closely.
        """
        if self.chance is None:
            return self._exits(self.process, self.times), "diffusion"
        if self.chance == 1 and len(self.times) <= FEW_STEPS:
            with contextlib.suppress(ValueError):  # its refusal of runs that lie far apart
                return self._exits(self.process, self.times), "chain"
        # A chain needs half a move more to pass the level, and is seen half a step later.
        times = np.maximum(self.times + (1 - 1 / self.chance) / 2, 0)
        lost = self._exits(self._chain_as_diffusion(self.chance), times)
        if np.diff(lost).max() < MOST_IN_A_MOVE * self.chance:
            return lost, "diffusion"
        try:
            return self._exits(self.process, self.times), "chain"
        except ValueError as error:
            raise ValueError(TOO_SUDDEN) from error

    def path(self) -> NDArray:
        """The share without noise. It is NaN from when it rests on an unstable point."""
        times, held = self.times, np.full(len(self.times), self.start.mean)
        if self.chance is None:
            path = solve_ivp(
                lambda t, x: self.drift(x, t),
                (0, times[-1]),
                held[:1],
                "LSODA",
                t_eval=times,
                max_step=times[-1] / BETAS,  # or a long rest could hide a change of β
                rtol=1e-8,
                atol=AT_REST,
            ).y[0]
            resting = np.logical_and.accumulate(np.abs(self.drift(held, times)) < AT_REST)
            path[np.logical_or.accumulate(resting & (self.slope(held, times) > 0))] = np.nan
        else:
            path = held
            for t in range(len(times) - 1):
                path[t + 1] = path[t] + self.chance * self.drift(path[t], times[t])
        return np.clip(path, *self.bounds)

    def _exits(self, process: Diffusion | GaussianChain, times: NDArray) -> NDArray:
        law = exit_time_distribution(process, self.start, self.window, times, tolerance=TOLERANCE)
        return np.maximum.accumulate(np.asarray(law.left + law.right))

    def _chain_as_diffusion(self, chance: float) -> Diffusion:
        """It has a step's mean and variance, resting included, at the end of a unit of time.

        Its drift acts on its own changes during that time, which the divisors take out.
        """

        def rate(x: NDArray, t: NDArray) -> NDArray:
            return np.log(np.maximum(1 + chance * self.slope(x, t - 0.5), FLATTEST))

        def drift(x: NDArray, t: NDArray) -> NDArray:
            return chance * self.drift(x, t - 0.5) / exprel(rate(x, t))

        def variance(x: NDArray, t: NDArray) -> NDArray:
            resting = (1 - chance) * self.drift(x, t - 0.5) ** 2
            return chance * (self.variance(x, t - 0.5) + resting) / exprel(2 * rate(x, t))

        return _diffusion(drift, variance)

    @cached_property
    def _log_noises(self) -> RectBivariateSpline:
        shares = _table_shares(np.clip(self.window, *self.bounds), NOISE_SHARES)[1:-1]
        return self._spline(shares, np.log([noise(each, shares, self.n) for each in self.profiles]))

    def _spline(self, shares: NDArray, rows: ArrayLike) -> RectBivariateSpline:
        return RectBivariateSpline(shares, self.betas, np.transpose(rows), kx=5, ky=5)


def _diffusion(drift: Callable[..., NDArray], variance: Callable[..., NDArray]) -> Diffusion:
    return Diffusion(drift, lambda x, t: variance(x, t) ** 0.5, time_dependent=True)


def _table_betas(visited: NDArray) -> NDArray:
    """Half are evenly spaced, and half lie where the schedule lingers."""
    low = visited.min()
    high = max(visited.max(), low + 1e-6 * (1 + abs(low)))
    pooled = np.append(visited, np.linspace(low, high, max(len(visited), BETAS)))
    # A little more of the even spacing keeps apart those at which the schedule stands still.
    return (
        0.99 * np.quantile(pooled, np.linspace(0, 1, BETAS)) + np.linspace(low, high, BETAS) / 100
    )


def _table_shares(span: tuple[float, float] | NDArray, count: int) -> NDArray:
    """Closer together at the ends, since a phase may lie very near a bound."""
    return np.interp(-np.cos(np.linspace(0, np.pi, count)), (-1, 1), span)
