"""Which passage is slow at a given β, how its time grows with n, and how long it should take."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

import surrogate
from calibration.dynamics import ChayesMachta, Glauber, SwendsenWang
from calibration.setting import Setting
from surrogate.checks import choice, require
from surrogate.landscape.drifts import activated_share
from surrogate.landscape.simplex import uniform_escape_times
from surrogate.landscape.stability import FixedPoint
from surrogate.spinodal import bottleneck


class Growth(NamedTuple):
    """The slope of T in ln n (bounded, logarithmic), ln T in ln n (power) or in n (exponential)."""

    law: str
    slope: float


class Passage(NamedTuple):
    start: str
    target: str
    window: tuple[float, float]  # in vertices
    growth: Growth
    time: float  # NaN where no formula holds at this n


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


def slow_passage(setting: Setting, beta: float, start: str | None = None) -> Passage:
    """The passage that limits mixing, or that from `start`. `beta` is β without its offset."""
    model, q, n = setting.dynamics, setting.q, setting.n
    require(type(model) in MOTIONS, f"passage times exist for cm, sw, glauber; got {model.name}")
    regime = surrogate.fixed_points(q, beta)
    at_spinodal = regime[-1].name == "spinodal"
    if not at_spinodal:
        regime = surrogate.fixed_points(q, setting.beta)
    motion = MOTIONS[type(model)](q, setting.beta)
    ordered = regime[-1].name == "ordered"
    default = "empty" if ordered and setting.beta > model.critical_beta(q) else "monochrome"
    start = choice("start", start or default, ["monochrome", "empty"][: 1 + ordered])
    rising = start == "empty"
    target = regime[-1] if rising or regime[0].stability == "unstable" else regime[0]

    theta = _arrival(setting, regime, target, rising)
    edge = n * (theta if setting.parameters["start_from"] == "graph" else activated_share(theta, q))
    window = (-math.inf, edge) if rising else (edge, math.inf)
    if at_spinodal:
        offset = (setting.beta - beta) * n ** (2 / 3)
        constant = bottleneck(q, model.name, beta_offset=offset).time_constant
        growth, time = Growth("power", 1 / 3), constant * n ** (1 / 3)
    elif len(regime) == 3:
        growth, time = _escape(setting, regime, motion.rate(regime[1]), rising)
    elif rising:
        growth, time = motion.ascent(n, regime, theta)
    elif q == setting.beta == 2:
        growth, time = Growth("power", motion.ising_exponent), math.nan
    else:
        # A giant has gone once it is down to n^(2/3); anything else arrives at √n.
        slope = (1 / 3 if target.theta == 0 and setting.beta == q else 1 / 2) / -motion.rate(target)
        growth = Growth("logarithmic" if slope else "bounded", slope)
        time = motion.descent_time(theta) if _drift_dominates(setting) else math.nan
    return Passage(start, target.name, window, growth, time)


def _arrival(
    setting: Setting, points: tuple[FixedPoint, ...], target: FixedPoint, rising: bool
) -> float:
    """The θ at which a run is within the target's equilibrium fluctuations."""
    q, n, beta = setting.q, setting.n, setting.beta
    graph, u = setting.parameters["start_from"] == "graph", 1 - 1 / q
    no_giant = n ** (-1 / 3) if graph else 2 / math.sqrt(n)
    if graph and target.theta == 0 and not q == beta == 2:
        margin = no_giant
    else:
        stiffness = -target.glauber_slope / max(target.m * (1 - target.m), 1e-300)  # −Ψ₁″
        deviation = 1 / math.sqrt(n * min(max(stiffness, 1e-300), 1)) / u
        margin = min(2 * deviation, n ** (-1 / 4))  # the second is the Ising critical scale
    # A run must get at least halfway from the saddle, unless that lies among critical clusters.
    critical = target.theta == 0 and (1 - beta / q) * n ** (1 / 3) < 1 / 2
    thetas = [*(point.theta for point in (points[:1] if critical else points)), 1.0]
    last = thetas[points.index(target) + (-1 if rising else 1)]
    theta = target.theta + float(np.clip((last - target.theta) / 2, -margin, margin))
    require(
        theta > no_giant / 2 if rising else n * u * (1 - theta) >= 1 / 2,
        f"at n = {n:g} and beta = {beta:g} the start already looks like the {target.name} phase; "
        "raise n",
    )
    return theta


def _escape(
    setting: Setting, points: tuple[FixedPoint, ...], rate: float, rising: bool
) -> tuple[Growth, float]:
    """Eyring and Kramers' law: 2π/rate times the weight of the phase over that of its saddles."""
    height = setting.phases.barriers[0 if rising else 1]
    well, saddle = points[0 if rising else 2], points[1]
    log_ratio = setting.n * height + _log_prefactor(setting, well) - _log_prefactor(setting, saddle)
    saddles = setting.q if rising else 1
    time = 2 * math.pi / rate / saddles * math.exp(log_ratio) if log_ratio < 600 else math.inf
    return Growth("exponential", height), time if setting.n * height >= 1 else math.nan


def _log_prefactor(setting: Setting, point: FixedPoint) -> float:
    """What Laplace's method puts in front of exp(nΨ₁) at a fixed point."""
    q, beta = setting.q, setting.beta
    high, low = point.m, (1 - point.m) / (q - 1)
    convention = {
        "exponential": 0.0,
        "linear": beta**2 / 4 * (high**2 + (q - 1) * low**2),
        "self-counting": np.logaddexp(beta * high, beta * low + math.log(q - 1)),
    }[setting.dynamics.convention]
    return convention - ((q - 2) * math.log1p(-beta * low) + math.log(abs(point.glauber_slope))) / 2


def _drift_dominates(setting: Setting) -> bool:
    """Whether β is outside the scaling window in which noise decides the time of a descent."""
    q, n, beta = setting.q, setting.n, setting.beta
    if q < 2.001 or beta >= q:
        return q >= 3 or abs(beta - q) * n ** (1 / 3) > 3
    offset = (beta - surrogate.thresholds(q).beta_u) * n ** (2 / 3)
    return bottleneck(q, beta_offset=offset).delta < -2
