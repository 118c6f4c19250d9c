"""Theorems 1.1–1.4 of [BGZ] at a given n: whether a start mixes fast, and how long it needs."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from calibration.dynamics import Dynamics, ask, offers
from calibration.dynamics.origin import START_DRAWS, Origin, ShareLaw
from calibration.experiments.advise.reasons import TRAP, Verdict, tilt, verdict
from calibration.reduction.diffusion import is_blurred
from calibration.reduction.distance import Forecast, forecast
from calibration.reduction.escape import log_relaxation_time
from calibration.reduction.split import COEXISTENCE, Split
from calibration.results import Result, several_sizes
from calibration.setting import Setting
from surrogate.checks import real_number, require

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The time that the true chain needs, over the estimate: the 2.5% and 97.5% quantiles at random
# settings, as `python -m benchmarks.validation.advise survey` measures them, rounded outwards.
MEASURED_RANGE = (0.8, 1.3)


@dataclass(frozen=True)
class Advice(Result):
    """What `advise` found. Times are in steps, or for Glauber in sweeps; None is out of reach."""

    parameters: dict[str, Any]
    mixing: str  # "fast", "polynomial" or "slow", to within epsilon at this n
    mixing_in_the_limit: str  # what the theorems say, for a distance that tends to 0
    reason: str
    ordered_probability: float = field(metadata={"error": "probability_error"})  # of a first fall
    probability_error: float  # the likely size of that prediction's bias at this n
    expected_ordered: float  # 1 − ξₙ
    distance_plateau: float
    log_plateau_time: float | None  # the natural log of the time in which it falls by a factor e
    burn_in: float | None  # to come within epsilon of equilibrium: the top of `burn_in_range`
    burn_in_estimate: float | None
    burn_in_range: tuple[float, float] | None
    settling_time: float | None  # to come within epsilon of the plateau, with the same margin
    barriers: tuple[float, float] | None
    recommended_start: float
    curve: NDArray = field(repr=False)  # rows (time, estimated distance)

    def plot(self, ax: Axes | None = None) -> Axes:
        from calibration.plots.advice import plot_forecast

        unit, epsilon = self.parameters["time_unit"], self.parameters["epsilon"]
        ax = plot_forecast(self.curve, self.distance_plateau, epsilon, self.burn_in, unit, ax)
        settled = max(self.settling_time or 0, 1)
        if (self.burn_in or 0) > 10 * settled:  # or the fall to the plateau would not show
            ax.set_xscale("symlog", linthresh=settled)
            ax.set_xlim(left=0)
        return ax


@several_sizes
def advise(
    dynamics: str | Dynamics,
    *,
    q: float | None = None,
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
    epsilon = real_number("epsilon", epsilon, 1e-6, 0.99)
    require((start is None) != (start_beta is None), "give exactly one of start and start_beta")
    _require_two_phases(setting, epsilon)
    if start is not None:
        start = real_number("start", start)
        origins = [_product_start(setting, start)]
    else:
        try:
            source = Setting.of(dynamics, beta=start_beta, **options)
            start_beta, origins = source.beta, _phases_of(source)
        except ValueError as problem:
            raise ValueError(f"start_beta: {problem}") from None

    expected = float(expit(setting.ordered_log_odds))
    if start_beta == setting.beta:
        found = Forecast(expected, 0.0, np.array([0.0, 1.0]), np.zeros(2), np.zeros(2))
        judged = Verdict("fast", "fast", "The start is the equilibrium itself.")
    else:
        found = forecast(setting, origins, precision=epsilon / 1000)
        judged = verdict(setting, origins, found.ordered, found.error, epsilon)

    plateau_lasts = judged.mixing == "slow" or (setting.has_saddle and min(setting.barriers) > TRAP)
    whole = setting.profile.move_probability is not None
    estimate = _first_time(found.times, found.distance, epsilon)
    span = _measured_range(estimate, whole)
    settling = _measured_range(_first_time(found.times, found.unsettled, epsilon), whole)
    horizon = 1.5 * max([1, *(span or ()), *(settling or ())])
    return Advice(
        setting.parameters | {"start": start, "start_beta": start_beta, "epsilon": epsilon},
        *judged,
        ordered_probability=found.ordered,
        probability_error=found.error,
        expected_ordered=expected,
        distance_plateau=abs(found.ordered - expected),
        log_plateau_time=log_relaxation_time(setting) if plateau_lasts else None,
        burn_in=span and span[1],
        burn_in_estimate=math.ceil(estimate) if whole and estimate else estimate,
        burn_in_range=span,
        settling_time=settling and settling[1],
        barriers=setting.barriers if setting.has_saddle else None,
        recommended_start=_recommended_start(setting),
        curve=np.c_[found.times, found.distance][found.times <= horizon],
    )


def _require_two_phases(setting: Setting, epsilon: float) -> None:
    """The model must have two phases at β_c, and this n must be large enough to weigh them."""
    dynamics, q, n = setting.dynamics, setting.q, setting.n
    ask(dynamics, "profile")
    dynamics.limit_log_odds(q)  # refuses a q without a first-order transition
    fewest = max(20, 4 * q)  # or a colour is a handful of vertices, which no diffusion describes
    require(n >= fewest, f"at this q, n must be at least {fewest:g}; got {n}")
    if setting.has_saddle and offers(dynamics, "equilibrium") and not setting.equilibrium.exact:
        require(
            (setting.equilibrium.phase_weight().xi_error or 0) < epsilon
            or max(setting.barriers) > TRAP,
            f"at q = {q:g} and n = {n:g} the barrier is only {max(setting.barriers):.2g}, too low "
            "for the theorems, and n is too large for the exact law",
        )


def _product_start(setting: Setting, start: float) -> Origin:
    if offers(setting.dynamics, "check_start"):
        ask(setting.dynamics, "check_start")(setting.q, setting.n, setting.beta, start)
    if offers(setting.dynamics, "start_law"):
        return Origin(ask(setting.dynamics, "start_law")(setting.q, setting.n, start), start=start)
    chain, rng = setting.chain, np.random.default_rng(0)  # the advice must not vary
    draws = [chain.order_parameter(chain.start(start, rng)) for _ in range(START_DRAWS)]
    return Origin(ShareLaw.of_draws(np.array(draws), setting.n), start=start)


def _phases_of(source: Setting) -> list[Origin]:
    """Each phase of an equilibrium, with its weight."""
    n, phases = source.n, source.profile.stable
    laws = [ShareLaw.gaussian(phase.share, phase.variance, n) for phase in phases]
    if is_blurred(source):
        exact = source.equilibrium.phase_laws()
        if all(len(law.values) for law in exact):  # a phase can be narrower than a vertex
            laws = [ShareLaw.of(law.values, softmax(law.log_probability), n) for law in exact]
    signs = [1 if phase.name == "ordered" else -1 for phase in phases]
    weights = expit(source.ordered_log_odds * np.array(signs)).tolist()
    return [Origin(*pair, beta=source.beta) for pair in zip(laws, weights, strict=True)]


def _first_time(times: NDArray, curve: NDArray, level: float) -> float | None:
    """When a falling curve comes down to `level`, if it does."""
    return float(np.interp(-level, -curve, times)) if curve[-1] <= level else None


def _measured_range(estimate: float | None, whole: bool) -> tuple[float, float] | None:
    if estimate is None:
        return None
    low, high = (factor * estimate for factor in MEASURED_RANGE)
    return (math.ceil(low), max(round(high), math.ceil(estimate))) if whole else (low, high)


def _recommended_start(setting: Setting) -> float:
    """The start that splits as ξₙ does, while both phases count; else the heavy phase's own.

    It slides from one to the other, so that it does not jump as n or β changes.
    """
    phases = setting.profile.stable
    if not setting.has_saddle:
        return phases[0].start
    log_odds = setting.ordered_log_odds
    in_a_phase = phases[0].start + float(expit(log_odds)) * (phases[1].start - phases[0].start)
    coexistence = np.clip(2 - tilt(setting) / COEXISTENCE, 0, 1)
    weight = float(coexistence * min(min(setting.barriers) / TRAP, 1))
    if weight == 0:
        return in_a_phase
    split = Split(setting)
    calibrated = setting.start_at(split.between_the_phases(split.offset_for(log_odds)))
    return weight * calibrated + (1 - weight) * in_a_phase
