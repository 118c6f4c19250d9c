"""How long a chain takes to follow its drift into a phase, when no barrier is in the way."""

import math
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Polynomial
from scipy.special import ndtr

from calibration.dynamics.profile import Point, Profile
from surrogate.spinodal import log_crossing_time, log_noise_factor

GRID = 2000  # the intervals on which a neck is looked for
LONGEST_DESCENT = 2000  # moves in a neck, beside which the few dozen outside it can be left out


class Neck(NamedTuple):
    """The slowest place on the way. At x from it, a move goes on by speed + curvature·x²."""

    share: float
    speed: float
    curvature: float
    variance: float  # of a move, times n

    @property
    def noiseless_moves(self) -> float:
        return math.pi / math.sqrt(self.speed * self.curvature) if self.speed else math.inf

    def rescaled(self, n: int) -> tuple[float, float]:
        """δ in the dY = (δ − Y²) ds + dW of `surrogate.bottleneck`, and the moves in a unit s."""
        width = (self.variance / (n * self.curvature)) ** (1 / 3)
        return -self.speed / (self.curvature * width**2), 1 / (self.curvature * width)


class Descent:
    """From the share `start` until the chain is within `margin` of the phase `target`."""

    def __init__(self, profile: Profile, n: int, start: float, target: Point, margin: float):
        self.profile, self.n, self.start, self.target = profile, n, start, target
        self.margin, self.sign = margin, math.copysign(1, start - target.share)
        self.neck = self._find_neck()

    @property
    def is_predictable(self) -> bool:
        """Whether the phase stands out from the noise: the free energy falls by 1 outside it."""
        outside = self.neck.share if self.neck else self._at(2 * self.margin)
        energies = self.profile.free_energy(np.array([self.target.share, outside]))
        return bool(self.n * (energies[0] - energies[1]) >= 1)

    @property
    def time(self) -> float:
        """The time without noise, less what noise saves in a neck."""
        moves_per_step = self.profile.move_probability or 1.0
        if self.neck is None:
            return self._noiseless_moves() / moves_per_step
        delta, unit = self.neck.rescaled(self.n)
        if self.neck.noiseless_moves > LONGEST_DESCENT:
            return unit * math.exp(log_crossing_time(delta)) / moves_per_step
        return self._noiseless_moves() * math.exp(log_noise_factor(delta)) / moves_per_step

    def _noiseless_moves(self) -> float:
        return self._flow_time() if self.profile.move_probability is None else self._count_moves()

    def _flow_time(self) -> float:
        from scipy.integrate import quad

        def pace(log_distance: float) -> float:  # the drift vanishes at the target
            distance = math.exp(log_distance)
            return distance / float(self._speed(self._at(distance)))

        ends = np.log([self.margin, abs(self.start - self.target.share)])
        slowest = [math.log(abs(self.neck.share - self.target.share))] if self.neck else None
        return quad(pace, *ends, points=slowest, epsrel=1e-6, limit=200)[0]

    def _count_moves(self) -> float:
        """A move's noise, of order 1/√n, blurs the margin. So the count does not jump with n."""
        blur = min(1 / (self.margin * math.sqrt(self.n)), 1 / 2)
        moves, share = 1.0, self.start
        while True:
            share += float(self.profile.drift(np.array(share)))
            distance = self.sign * (share - self.target.share)
            if distance <= self.margin * math.exp(-5 * blur):
                return moves
            moves += ndtr(math.log(distance / self.margin) / blur)

    def _at(self, distance: float) -> float:
        return float(np.clip(self.target.share + self.sign * distance, *self.profile.bounds))

    def _speed(self, shares: float | np.ndarray) -> np.ndarray:
        """The drift towards the target."""
        return -self.sign * self.profile.drift(np.asarray(shares))

    def _find_neck(self) -> Neck | None:
        shares = np.linspace(self.target.share, self.start, GRID + 1)
        for point in self.profile.points:
            if point.name == "spinodal" and shares.min() < point.share < shares.max():
                return self._neck_at(point.share, 0.0)
        speeds = self._speed(shares)
        dips = 1 + np.flatnonzero((speeds[1:-1] < speeds[:-2]) & (speeds[1:-1] <= speeds[2:]))
        if len(dips) == 0:
            return None
        slowest = dips[speeds[dips].argmin()]
        for _ in range(2):  # each pass narrows the search a thousand times
            shares = np.linspace(
                shares[max(slowest - 1, 0)], shares[min(slowest + 1, GRID)], GRID + 1
            )
            speeds = self._speed(shares)
            slowest = speeds.argmin()
        return self._neck_at(shares[slowest], max(speeds[slowest], 0.0))

    def _neck_at(self, share: float, speed: float) -> Neck:
        low, high = self.profile.bounds
        step = min(abs(share - self.target.share), share - low, high - share) / 32
        around = share + step * np.arange(-3, 4)
        drift = Polynomial.fit(around, self.profile.drift(around), 6)
        force = Polynomial.fit(around, self.profile.free_energy(around), 6).deriv()
        # By reversibility the drift is the force times half the variance. Both vanish at a
        # spinodal, where their second derivatives have that ratio.
        drift_near, force_near = (f(share) + step**2 * f.deriv(2)(share) for f in (drift, force))
        curvature = abs(drift.deriv(2)(share)) / 2
        return Neck(share, speed, curvature, abs(2 * drift_near / force_near))
