"""How long a chain takes to forget its start, estimated from its one-dimensional drift.

Everything is in θ, the giant's share, which stands for the colour share m = 1/q + (1 − 1/q)θ.
Particles follow the drift, with noise, into a phase. There each is given the time at which it would
couple with equilibrium. The tail of those times bounds the distance that the model has left to go.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import exprel, logsumexp, ndtri

from calibration.dynamics import ChayesMachta
from calibration.setting import Setting
from surrogate import fixed_points, thresholds
from surrogate.landscape import drifts

PARTICLES = 2000
RESOLVED_TAIL = 0.025  # rarer times than this are extrapolated as an exponential tail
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
        self.rng = np.random.default_rng(0)  # a quadrature rule: the answer must not vary

        # Noise matters only where the drift vanishes, or nearly does, so it is interpolated.
        slow_beta = max(beta, float(thresholds(q).beta_u))
        slow = [p for p in fixed_points(q, slow_beta) if p.theta > 0 or not self.discrete]
        variance = drifts.sw_variance if self.discrete else drifts.glauber_variance
        variances = variance([p.m for p in slow], q, slow_beta) / (1 - 1 / q) ** 2
        self._noise = [p.theta for p in slow], np.clip(variances, 1 / n, n ** (1 / 3))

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
        return np.interp(theta, *self._noise) / self.n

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

        # A Gaussian that is d deviations off couples with its limit if d is below this.
        slack = 2 * ndtri((1 + self.rng.random(PARTICLES)) / 2)
        for name, (rate, deviation) in wells.items():
            here = ordered == (name == "ordered")
            shift, width = abs(theta[here] - self.wells[name]) / deviation, 0.0
            if at_home:  # a wrong variance is forgotten twice as fast as a wrong mean
                directions = self.q - 1 if name == "disordered" else 1
                width = abs((spread / deviation) ** 2 - 1) * math.sqrt(directions / 2)
            else:
                shift = np.maximum(shift, 1)
            ratio = np.maximum(shift / slack[here], np.sqrt(width / slack[here]))
            moves[here] += np.log(np.maximum(ratio, 1)) / rate
        if not self.discrete:
            return moves, ordered

        moves = np.ceil(moves) + ~ordered * (start.theta > 0)
        times = moves + self.rng.negative_binomial(np.maximum(moves, 1e-9), self.move_probability)
        return self._refresh(times, ordered, start, slack), ordered

    def hop_time(self, phase: str) -> float:
        """The mean time to cross the saddle from `phase`, for a diffusion in the free energy."""
        disordered, saddle, ordered = fixed_points(self.q, self.beta)
        home, away = (ordered.m, disordered.m)[:: 1 if phase == "ordered" else -1]
        reach = math.copysign(3 * abs(home - saddle.m) + 5 * self.n ** (-1 / 3), home - saddle.m)
        near = np.clip(saddle.m - reach, *sorted((away, home)))
        m, step = np.linspace(np.clip(saddle.m + reach, disordered.m, 1), near, 4000, retstep=True)
        log_weight = self.n * drifts.free_energy(m, self.q, self.beta)
        logs = (np.logaddexp.accumulate(log_weight) - log_weight)[(home - m) * reach >= 0]
        noise = self.noise(saddle.theta) * (1 - 1 / self.q) ** 2 * self.move_probability
        return float(2 * step**2 / noise * np.exp(logsumexp(logs)))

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

    def _refresh(self, times: NDArray, ordered: NDArray, start: Cloud, slack: NDArray) -> NDArray:
        """Add the wait for the small components, which θ does not see, to be redrawn."""
        q, n, beta = self.q, self.n, self.beta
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


def tail_time(times: NDArray, shares: NDArray, tail: float) -> float:
    """The time that only a share `tail` of the particles exceed."""
    resolved = max(tail, RESOLVED_TAIL)
    ends = [1 - min(resolved, 1), 1 - RESOLVED_TAIL, 1 - RESOLVED_TAIL / 5]
    time, near, far = np.quantile(times, ends, weights=shares, method="inverted_cdf")
    return float(time + (far - near) * math.log(resolved / tail) / math.log(5))


def _integral(rate: NDArray, time: NDArray | float) -> NDArray:
    """∫ exp(rate·s) ds from 0 to `time`."""
    return time * exprel(rate * time)
