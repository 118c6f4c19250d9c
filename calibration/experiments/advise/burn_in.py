"""How long a chain takes to forget its start, estimated from its one-dimensional drift.

Everything is in θ, the giant's share, which stands for the colour share m = 1/q + (1 − 1/q)θ.
Particles follow the drift, with noise, into a phase. There each is given the time at which it would
couple with equilibrium. The tail of those times bounds the distance that the model has left to go.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import exprel, ndtri

from calibration.dynamics import ChayesMachta
from calibration.setting import Setting
from surrogate import fixed_points, thresholds
from surrogate.landscape import drifts

TRAP = 2.0  # a lower barrier is crossed about as quickly as a phase is reached
DEEP = 8.0  # a phase behind a higher barrier is well defined
PARTICLES = 2000
STRIDE = 0.25  # of the shortest time over which the drift changes


class Cloud(NamedTuple):
    """A start: the mean of θ, n times its variance, and the mean degree outside the giant."""

    theta: float
    variance: float
    degree: float


class Flow:
    """The drift and noise of θ, per sweep of Glauber or per move of the giant."""

    def __init__(self, setting: Setting) -> None:
        self.q, self.n, self.beta = q, n, beta = setting.q, setting.n, setting.beta
        self.discrete = setting.dynamics.time_unit == "steps"
        self.move_probability = 1 / q if isinstance(setting.dynamics, ChayesMachta) else 1.0
        self.wells = {p.name: p.theta for p in fixed_points(q, beta) if p.stability == "stable"}
        if len(self.wells) == 2 and min(setting.barriers) < TRAP and max(setting.barriers) > DEEP:
            del self.wells[("disordered", "ordered")[np.argmin(setting.barriers)]]  # only a delay
        self.rng = np.random.default_rng(0)  # a quadrature rule: the answer must not vary
        # A Gaussian that is d deviations off couples with its limit if d is below this.
        self._slack = 2 * ndtri((1 + (np.arange(PARTICLES) + 0.5) / PARTICLES) / 2)

        # Noise matters only where the drift vanishes, or nearly does, so it is interpolated.
        slow_beta = max(beta, float(thresholds(q).beta_u))
        slow = [p for p in fixed_points(q, slow_beta) if p.theta > 0 or not self.discrete]
        variance = drifts.sw_variance if self.discrete else drifts.glauber_variance
        variances = variance([p.m for p in slow], q, slow_beta) / (1 - 1 / q) ** 2
        least = 0.3 / n / (q if self.discrete else 1)  # a phase is at least half a vertex wide
        self._log_noise = [p.theta for p in slow], np.log(np.clip(variances, least, n ** (1 / 3)))

        # Below θ_s, the next move of CM or SW leaves no giant.
        self.edge = (q / max(beta, 1) - 1) / (q - 1) if self.discrete else -math.inf
        self._grid = np.linspace(np.clip(self.edge, 0, 0.99), 1, 4001)
        self._slope = np.gradient(self.drift(self._grid), self._grid, edge_order=2)
        self._bend = np.abs(np.gradient(self._slope, self._grid))

    def drift(self, theta: NDArray) -> NDArray:
        if self.discrete:
            return drifts.cm_drift(theta, self.q, self.beta)
        m = np.minimum(drifts.activated_share(theta, self.q), 1)
        return drifts.glauber_drift(m, self.q, self.beta) / (1 - 1 / self.q)

    def noise(self, theta: NDArray | float) -> NDArray:
        return np.exp(np.interp(theta, *self._log_noise)) / self.n

    def slope(self, theta: NDArray | float) -> NDArray:
        return np.interp(theta, self._grid, self._slope)

    def pace(self, theta: NDArray | float, drift: NDArray | float) -> NDArray:
        """The rate at which a particle's drift changes, through its slope, its bend or noise."""
        bend = np.interp(theta, self._grid, self._bend)
        by_bend = np.maximum(np.sqrt(abs(drift) * bend), np.cbrt(self.noise(theta) * bend**2))
        return np.maximum(abs(self.slope(theta)), by_bend)

    def settle(self, start: Cloud) -> tuple[NDArray, NDArray]:
        """For each particle, the time at which it is at equilibrium in a phase, and which."""
        wells = {name: self.well(name) for name in self.wells}
        spread = math.sqrt(min(start.variance, self.n ** (1 / 3)) / self.n)
        if self.discrete and "disordered" not in wells:  # the activated set is critical, or above
            spread = max(spread, (start.theta == 0) * self.n ** (-1 / 3) / 2)
        at_home = any(abs(start.theta - self.wells[k]) < 2 * wells[k][1] for k in wells)
        theta = start.theta + (not at_home) * spread * self.rng.standard_normal(PARTICLES)
        theta = np.minimum(abs(theta), 1)
        moves, ordered = self._descend(theta)

        for name, (rate, deviation) in wells.items():
            here = ordered == (name == "ordered")
            shift, slack = abs(theta[here] - self.wells[name]) / deviation, self._slack[here]
            ratio = np.maximum(shift, not at_home) / slack
            if at_home and (excess := (spread / deviation) ** 2 - 1):
                # A wrong variance is forgotten twice as fast as a wrong mean.
                directions = self.q - 1 if name == "disordered" else 1
                allowed = np.expm1(math.copysign(math.sqrt(2 / directions), excess) * slack)
                ratio = np.maximum(ratio, np.sqrt(excess / allowed))
            moves[here] += np.log(np.maximum(ratio, 1)) / rate
        if not self.discrete:
            return moves, ordered

        moves = np.ceil(moves) + ~ordered * (start.theta > 0)
        times = moves + self.rng.negative_binomial(np.maximum(moves, 1e-9), self.move_probability)
        return self.refresh(times, ordered, start), ordered

    def _descend(self, theta: NDArray) -> tuple[NDArray, NDArray]:
        """Move the particles, each on its own clock, to within two deviations of a phase."""
        radius = {name: 2 * self.well(name)[1] for name in self.wells}
        low = self.edge if self.discrete else radius.get("disordered", -math.inf)
        high, width = self.wells.get("ordered", math.inf), radius.get("ordered", 0.0)
        if len(self.wells) == 2:  # neither phase may claim the other's side of the saddle
            saddle = fixed_points(self.q, self.beta)[1].theta
            low, width = min(low, saddle), min(width, high - saddle)
        low = low if "disordered" in self.wells else -math.inf
        moves = np.zeros(PARTICLES)
        while (moving := (theta > low) & (abs(theta - high) > width)).any():
            x = theta[moving]
            drift, slope = self.drift(x), self.slope(x)
            dt = STRIDE / self.pace(x, drift)
            if self.discrete:
                dt, rate = np.maximum(np.floor(dt), 1), np.log(np.maximum(1 + slope, 1e-9))
                growth = np.where(dt == 1, 1, _integral(rate, dt) / _integral(rate, 1))
            else:
                growth = _integral(slope, dt)
            kick = np.sqrt(self.noise(x) * dt) * self.rng.standard_normal(len(x))
            moved = np.minimum(abs(x + drift * growth + kick), 1)
            theta[moving] = np.where((x - high) * (moved - high) < 0, high, moved)
            moves[moving] += dt
        return moves, theta > low

    def well(self, name: str) -> tuple[float, float]:
        """The rate of return to a phase, and the deviation of θ in it."""
        theta = self.wells[name]
        if self.discrete and name == "disordered":  # a giant that is lost leaves no trace in θ
            return math.inf, 1 / self.n
        pace, noise = float(self.pace(theta, 0.0)), float(self.noise(theta))
        if not self.discrete:
            return pace, math.sqrt(noise / (2 * pace))
        kept = max(1 - pace, 1e-9)
        return -math.log(kept), math.sqrt(noise / (1 - kept**2))

    def refresh(self, times: NDArray, ordered: NDArray, start: Cloud) -> NDArray:
        """Add the wait for the small components, which θ does not see, to be redrawn."""
        q, n, beta, slack = self.q, self.n, self.beta, self._slack
        gap = max(1 - beta / q, 0)
        if self.move_probability == 1:  # SW redraws them all, and only R₂ carries a memory
            more = np.ceil(np.log(1 / slack) / math.log(2 + n * gap**3)).clip(0)
            return np.maximum(times, 1) + ~ordered * more

        def wait(mismatch: NDArray | float) -> NDArray:
            """CM redraws a share 1/q at a step; `mismatch` is in the number of edges."""
            ratio = np.maximum(np.hypot(mismatch, 1) / slack, 1)  # the 1 is for the short cycles
            return np.ceil(np.log(ratio) / -math.log1p(-1 / q))

        rest = 1 - ordered * self.wells.get("ordered", 0.0)
        degree = beta * rest / q
        spread = np.sqrt(2 * np.maximum(degree, start.degree) + 1 / n)
        from_start = wait(np.sqrt(n * rest) * abs(start.degree - degree) / spread)
        from_giant = wait(math.sqrt(n / 2) * gap / max(beta, 1)) * (start.theta > 0)
        return np.maximum(times + ~ordered * from_giant, from_start)


def _integral(rate: NDArray, time: NDArray | float) -> NDArray:
    """∫ exp(rate·s) ds from 0 to `time`."""
    return time * exprel(rate * time)
