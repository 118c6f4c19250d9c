"""How each built-in chain moves between its fixed points, and how long that takes."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import surrogate
from calibration.dynamics import ChayesMachta, Glauber, SwendsenWang
from surrogate.landscape.drifts import activated_share
from surrogate.landscape.simplex import uniform_escape_times
from surrogate.landscape.stability import FixedPoint


class Growth(NamedTuple):
    """The slope of T in ln n (bounded, logarithmic), ln T in ln n (power) or in n (exponential)."""

    law: str
    slope: float


@dataclass
class ClusterMotion:
    """Steps that apply the map F to the giant with some probability."""

    q: float
    beta: float
    move_probability: float
    ising_exponent = 1 / 4

    def rate(self, point: FixedPoint) -> float:
        """Of the growth of a small displacement, per step."""
        if not point.map_slope:  # one move lands on a stable point, or far from an unstable one
            return math.inf if point.map_slope is None else -math.inf
        return self.move_probability * math.log(point.map_slope)

    def descent_time(self, theta: float) -> float:
        """From θ = 1, without noise."""
        moves, now = 0, 1.0
        while now > theta:
            moves, now = moves + 1, max(now + surrogate.cm_drift(now, self.q, self.beta), 0)
        return moves / self.move_probability

    def ascent(self, n: int, points: tuple[FixedPoint, ...], theta: float) -> tuple[Growth, float]:
        """From the uniform state at β ≥ β_s. At β_s the largest cluster starts at n^(2/3)."""
        slope = 1 / (3 * self.rate(points[0])) - 1 / (2 * self.rate(points[-1]))
        return Growth("logarithmic", slope), math.nan


@dataclass
class SpinMotion:
    """The flow of the drift D_β, in sweeps."""

    q: float
    beta: float
    ising_exponent = 1 / 2

    def rate(self, point: FixedPoint) -> float:
        return point.glauber_slope

    def descent_time(self, theta: float) -> float:
        from scipy.integrate import quad

        # In the log of the distance from the end, where the drift nearly vanishes.
        end = activated_share(theta, self.q)

        def pace(log: float) -> float:
            share = min(end + math.exp(log), 1)
            return -math.exp(log) / surrogate.glauber_drift(share, self.q, self.beta)

        return quad(pace, -40, math.log(1 - end), epsrel=1e-5, limit=200)[0]

    def ascent(self, n: int, points: tuple[FixedPoint, ...], theta: float) -> tuple[Growth, float]:
        leaving, arriving = self.rate(points[0]), -self.rate(points[-1])
        if leaving == 0:
            return Growth("power", 1 / 3), math.nan
        growth = Growth("logarithmic", 1 / (2 * leaving) + 1 / (2 * arriving))
        if leaving * n ** (1 / 3) < 3:
            return growth, math.nan
        share = activated_share(theta, self.q)
        return growth, float(uniform_escape_times(round(self.q), self.beta, n, share).mean())


MOTIONS: dict[type, Callable[[float, float], ClusterMotion | SpinMotion]] = {
    SwendsenWang: lambda q, beta: ClusterMotion(q, beta, 1.0),
    ChayesMachta: lambda q, beta: ClusterMotion(q, beta, 1 / q),
    Glauber: SpinMotion,
}
