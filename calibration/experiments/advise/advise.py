"""Theorems 1.1–1.4 of [BGZ] at a given n: whether a start mixes fast, and how long it needs."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from calibration.dynamics import Dynamics, PottsDynamics
from calibration.equilibrium.phase_weights import laplace_log_odds
from calibration.experiments.advise import reasons
from calibration.experiments.advise.burn_in import TRAP, Cloud, Flow
from calibration.experiments.advise.forecast import CLOCK, first_time, forecast
from calibration.experiments.advise.splitting import Splitting, from_graph, start_at_share
from calibration.results import Result
from calibration.setting import Setting
from surrogate import fixed_points, giant
from surrogate.checks import real_number, require
from surrogate.landscape.saddle_point import supported_q

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BIAS = 0.08  # the predicted split is off by up to about this/√barrier


@dataclass(frozen=True)
class Advice(Result):
    """What `advise` found. Times are in steps, or for Glauber in sweeps."""

    parameters: dict[str, Any]
    mixing: str  # "fast", "polynomial" or "slow"
    reason: str
    ordered_probability: float  # of the phase that a run first falls into
    probability_error: float  # the likely size of that prediction's bias at this n
    expected_ordered: float  # 1 − ξₙ
    distance_plateau: float
    burn_in: float | None  # to come within epsilon of equilibrium; None if out of reach
    settling_time: float | None  # to come within epsilon of the plateau
    barriers: tuple[float, float] | None
    recommended_start: float
    curve: NDArray = field(repr=False)  # rows (time, estimated distance)

    def plot(self, ax: Axes | None = None) -> Axes:
        from calibration.plots.finite_size import plot_distance

        unit, epsilon = self.parameters["time_unit"], self.parameters["epsilon"]
        return plot_distance(self.curve, self.distance_plateau, epsilon, self.burn_in, unit, ax)


def advise(
    dynamics: str | Dynamics,
    *,
    q: float,
    n: float,
    start: float | None = None,
    start_beta: float | str | None = None,
    epsilon: float = 0.05,
    beta: float | str = "c",
    beta_offset: float = 0.0,
    convention: str | None = None,
    start_from: str | None = None,
) -> Advice:
    """Whether a chain soon comes within `epsilon` of equilibrium, in total variation.

    Give either a product start (`start` is λ₀ or m₀) or the equilibrium at `start_beta`.

    >>> advice = advise("cm", q=3, n=1e8, start=0.0)
    >>> advice.mixing, round(advice.distance_plateau, 3), round(advice.recommended_start, 5)
    ('slow', 0.608, 1.15083)
    >>> advise("cm", q=3, n=1e8, start=advice.recommended_start).mixing
    'fast'
    """
    options: dict[str, Any] = {"q": q, "n": n, "convention": convention, "start_from": start_from}
    setting = Setting.of(dynamics, beta=beta, beta_offset=beta_offset, **options)
    require(isinstance(setting.dynamics, PottsDynamics), "the theorems cover cm, sw and glauber")
    supported_q(setting.q)
    fewest = max(20, 4 * setting.q)
    require(setting.n >= fewest, f"at this q, n must be at least {fewest:g}; got {setting.n}")
    epsilon = real_number("epsilon", epsilon, 1e-6, 0.99)
    require((start is None) != (start_beta is None), "give exactly one of start and start_beta")
    source: float | Setting
    if start is not None:
        start, clouds = _product_start(setting, start)
        source = start
    else:
        try:
            source = Setting.of(dynamics, beta=start_beta, **options)
        except ValueError as problem:
            raise ValueError(f"start_beta: {problem}") from None
        start_beta, clouds = source.beta, _gibbs_start(source)
    log_odds = _log_odds(setting)
    expected = float(expit(log_odds))
    if start_beta == setting.beta:
        ordered, unsettled, distance = expected, 0 * CLOCK, 0 * CLOCK
    else:
        ordered, unsettled, distance = forecast(setting, source, clouds, log_odds)

    plateau, error, trap = abs(ordered - expected), 0.0, None
    barriers = setting.barriers if len(fixed_points(setting.q, setting.beta)) == 3 else None
    if barriers is not None and start is not None:
        error = min(2 * BIAS * math.sqrt(ordered * (1 - ordered) / min(barriers)), 1.0)
    if barriers is not None and plateau >= epsilon:
        trap = "ordered" if ordered > expected else "disordered", barriers[ordered > expected]
    mixing, reason = reasons.verdict(setting, clouds, trap, plateau, error, epsilon, start_beta)
    whole = setting.dynamics.time_unit == "steps"
    burn_in, settling = (first_time(curve, epsilon, whole) for curve in (distance, unsettled))
    return Advice(
        setting.parameters | {"start": start, "start_beta": start_beta, "epsilon": epsilon},
        mixing,
        reason,
        ordered_probability=ordered,
        probability_error=error,
        expected_ordered=expected,
        distance_plateau=plateau,
        burn_in=burn_in,
        settling_time=settling,
        barriers=barriers,
        recommended_start=_recommended(setting, log_odds, epsilon),
        curve=np.c_[CLOCK, distance][1.5 * max(settling or 1, burn_in or 1) >= CLOCK],
    )


def _log_odds(setting: Setting) -> float:
    """Of the ordered phase at equilibrium; infinite where only one phase is stable."""
    q, beta, n = setting.q, setting.beta, setting.n
    points = fixed_points(q, beta)
    if len(points) < 3:
        return -math.inf if points[0].stability == "stable" else math.inf
    rough = laplace_log_odds(q, beta, n, setting.dynamics.convention)
    return rough if abs(rough) > 100 else setting.dynamics.ordered_log_odds(q, beta, n)


def _product_start(setting: Setting, start: float) -> tuple[float, dict[Cloud, float]]:
    q, u = setting.q, 1 - 1 / setting.q
    if from_graph(setting):
        start = real_number("start (λ₀)", start, 0, setting.n)
        alpha, _, variance = map(float, giant(start))
        return start, {Cloud(alpha, variance, start * (1 - alpha)): 1.0}
    start = real_number("start (m₀)", start, math.floor(1000 / q) / 1000, 1)  # 0.333 is 1/3
    return start, {Cloud(max(start - 1 / q, 0) / u, start * (1 - start) / u**2, 0.0): 1.0}


def _gibbs_start(source: Setting) -> dict[Cloud, float]:
    """Each phase of the equilibrium at another β, with its weight."""
    flow, log_odds = Flow(source), _log_odds(source)
    weights = {"disordered": float(expit(-log_odds)), "ordered": float(expit(log_odds))}
    return {
        Cloud(theta, flow.n * flow.well(name)[1] ** 2, flow.beta * (1 - theta) / flow.q): share
        for name, theta in flow.wells.items()
        if (share := weights[name]) > 0
    }


def _recommended(setting: Setting, log_odds: float, epsilon: float) -> float:
    """Near the saddle if both phases count, and otherwise in the one that does."""
    if expit(-abs(log_odds)) > max(epsilon / 100, 1e-9) and min(setting.barriers) >= TRAP:
        with suppress(ValueError):  # over a low barrier, even a phase's own start may leak too much
            return Splitting(setting).start_for(float(expit(log_odds)))
    phase = fixed_points(setting.q, setting.beta)[-1 if log_odds > 0 else 0]
    return start_at_share(setting, phase.theta if from_graph(setting) else phase.m)
