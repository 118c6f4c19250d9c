"""Which passage is slow at a given β, how its time grows with n, and how long it should take."""

import math
from typing import Any, NamedTuple

import numpy as np

import surrogate
from calibration.experiments.mixing.motions import MOTIONS, Growth
from calibration.setting import Setting
from surrogate.checks import choice, real_number, require
from surrogate.landscape.drifts import activated_share
from surrogate.landscape.saddle_point import SUPPORTED_Q
from surrogate.landscape.stability import FixedPoint
from surrogate.spinodal import Bottleneck, bottleneck


class Passage(NamedTuple):
    start: str | float
    target: str
    window: tuple[float, float]  # in vertices
    growth: Growth
    time: float  # NaN where no formula holds at this n


def slow_passage(setting: Setting, beta: float, start: Any = None) -> Passage:
    """The passage that limits mixing, or that from `start`. `beta` is β without its offset."""
    model, q, n = setting.dynamics, setting.q, setting.n
    if type(model) not in MOTIONS:
        return _crossing(setting, start)
    regime, neck = surrogate.fixed_points(q, beta), _bottleneck(setting)
    neck_time = neck.time_constant * n ** (1 / 3) if neck and neck.holds_at(n) else math.nan
    at_spinodal = regime[-1].name == "spinodal" and (beta == setting.beta or neck_time > 0)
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
        growth, time = Growth("power", 1 / 3), neck_time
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
        time = motion.descent_time(theta) if _drift_dominates(setting, neck) else math.nan
    if math.isnan(time) and not rising and target.theta == 0:
        time = neck_time
    return Passage(start, target.name, window, growth, time)


def _crossing(setting: Setting, start: Any) -> Passage:
    """For a user's dynamics: over the saddle, and halfway on to the other phase."""
    start = real_number(f"start, which {setting.dynamics.name} needs,", start)
    phases = setting.phases
    rising = start < phases.critical_start
    edge = setting.n * (phases.saddle + (phases.ordered if rising else phases.disordered)) / 2
    window = (-math.inf, edge) if rising else (edge, math.inf)
    growth = Growth("exponential", phases.barriers[0 if rising else 1])
    return Passage(start, "ordered" if rising else "disordered", window, growth, math.nan)


def _bottleneck(setting: Setting) -> Bottleneck | None:
    if setting.q < SUPPORTED_Q[0] or setting.beta >= setting.q:
        return None
    offset = (setting.beta - surrogate.thresholds(setting.q).beta_u) * setting.n ** (2 / 3)
    return bottleneck(setting.q, setting.dynamics.name, beta_offset=offset)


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


def _drift_dominates(setting: Setting, neck: Bottleneck | None) -> bool:
    """Whether β is outside the scaling window in which noise decides the time of a descent."""
    q, n, beta = setting.q, setting.n, setting.beta
    if neck is None:
        return q >= 3 or abs(beta - q) * n ** (1 / 3) > 3
    return neck.delta < -2
