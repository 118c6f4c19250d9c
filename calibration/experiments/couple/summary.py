"""What `couple` reports: the errors by n, the verdict, and the lower bound on every coupling."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from calibration.couplings.protocol import ChainCoupling
from calibration.experiments.couple.lower_bound import bound_every_coupling
from calibration.experiments.couple.paths import CoupledPaths
from calibration.experiments.couple.verdict import claimed_rate, judge
from calibration.results import Result
from calibration.setting import Setting

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_HORIZONS = 21  # at which the exceedance is reported
QUANTILE = (
    0.9  # of the errors, for the default constant; and of the runs that must stay near the saddle
)
WORDS = {True: "holds", False: "rejected", None: "inconclusive"}


@dataclass(frozen=True)
class Coupling(Result):
    """An error is sup|L̄ₜ − Z̄ₜ| over a run. The arrays have an entry for each n."""

    parameters: dict[str, Any]
    n: NDArray
    median_error: NDArray
    q90_error: NDArray
    mean_error: NDArray = field(metadata={"error": "standard_error"})
    standard_error: NDArray  # of the mean error
    scaled_error: NDArray  # the mean error times √n/log n
    exceedance: NDArray  # P(error > constant·log n/√n)
    chain_to_intermediate: NDArray  # the median of sup|L̄ₜ − Ȳₜ|
    intermediate_to_surrogate: NDArray  # the median of sup|Ȳₜ − Z̄ₜ|
    least_mean_error: NDArray  # of every coupling, at 99% confidence
    least_exceedance: NDArray  # likewise
    uncoupled: NDArray  # runs with a draw that could not be shared
    undecided: NDArray  # runs that were still inside the window at the end
    judged: NDArray  # whether the size counts in the verdict
    horizons: NDArray
    exceedance_by_horizon: NDArray  # by n and horizon
    slope: float | None  # of log mean error against log n
    slope_interval: tuple[float, float] | None
    growth_interval: tuple[float, float] | None  # of the same slope for the scaled error
    constant: float
    rate: str
    holds: bool | None
    verdict: str
    paths: tuple[CoupledPaths, ...] = field(repr=False)

    row_fields = (
        *("n", "median_error", "q90_error", "mean_error", "standard_error", "scaled_error"),
        *("exceedance", "chain_to_intermediate", "intermediate_to_surrogate"),
        *("least_mean_error", "least_exceedance", "uncoupled", "undecided", "judged"),
    )

    def plot(self, ax: Axes | None = None) -> Axes:
        """The errors against n, with the line C log n/√n."""
        from calibration.plots.coupling import plot_errors

        curves = {"90% quantile": self.q90_error, "median": self.median_error}
        return plot_errors(
            ax,
            self.n,
            (self.mean_error, self.standard_error),
            curves,
            self.least_mean_error,
            (self.constant, self.constant * claimed_rate(self.n)),
            title=f"log n/√n: {self.verdict.partition(':')[0]}",
        )

    def plot_exceedance(self, ax: Axes | None = None) -> Axes:
        """P(error > C log n/√n) against the horizon, for each n."""
        from calibration.plots.coupling import plot_exceedance

        runs, unit = self.parameters["runs"], self.parameters["time_unit"]
        shares = self.exceedance_by_horizon
        return plot_exceedance(ax, self.n, self.horizons, shares, runs, self.constant, unit)


def summarise(
    parameters: dict[str, Any],
    settings: Sequence[Setting],
    couplings: Sequence[ChainCoupling],
    paths: Sequence[CoupledPaths],
    constant: float | None,
) -> Coupling:
    n, errors = np.array([each.n for each in paths]), np.array([each.errors for each in paths])
    objections = list(map(_objection, settings, couplings, paths))
    judged = np.array([objection is None for objection in objections])
    verdict = judge(n[judged], errors[judged], np.random.default_rng(parameters["seed"]))
    rate, q90 = claimed_rate(n), np.quantile(errors, QUANTILE, axis=1)
    if constant is None:
        constant = float((q90 / rate)[judged.argmax()])
    thresholds = constant * rate
    bounds = [bound_every_coupling(each.chain, each.surrogate, each.window) for each in paths]
    least_exceedance = [b.exceedance(level) for b, level in zip(bounds, thresholds, strict=True)]
    longest = max(paths, key=lambda each: each.times[-1]).times
    horizons = np.linspace(0, longest[-1], min(len(longest), MOST_HORIZONS))

    text = f"{WORDS[verdict.holds]}: {verdict.reason}." + _describe_left_out(n, objections)
    if verdict.holds is not None:
        top = np.flatnonzero(judged)[-1]
        text += f" At n = {n[top]:g} " + (
            f"a mismatch below {errors[top].mean():.2g} would not show."
            if verdict.holds
            else _describe_bound(bounds[top].mean_error, thresholds[top])
        )
    return Coupling(
        parameters=parameters,
        n=n,
        median_error=np.median(errors, axis=1),
        q90_error=q90,
        mean_error=errors.mean(axis=1),
        standard_error=standard_error(errors.T),
        scaled_error=errors.mean(axis=1) / rate,
        exceedance=(errors > thresholds[:, None]).mean(axis=1),
        chain_to_intermediate=np.array([_median_sup(p, p.chain) for p in paths]),
        intermediate_to_surrogate=np.array([_median_sup(p, p.surrogate) for p in paths]),
        least_mean_error=np.array([bound.mean_error for bound in bounds]),
        least_exceedance=np.array(least_exceedance),
        uncoupled=np.array([np.sum(~each.coupled) for each in paths]),
        undecided=np.array([_undecided(each) for each in paths]),
        judged=judged,
        horizons=horizons,
        exceedance_by_horizon=np.array(
            [_exceedance(p, level, horizons) for p, level in zip(paths, thresholds, strict=True)]
        ),
        slope=verdict.slope,
        slope_interval=verdict.slope_interval,
        growth_interval=verdict.growth_interval,
        constant=constant,
        rate=f"log n/√n ({couplings[0].rate_status})",
        holds=verdict.holds,
        verdict=text,
        paths=tuple(paths),
    )


def standard_error(samples: NDArray) -> NDArray:
    """Of the mean over the first axis. It is infinite for a single sample."""
    if len(samples) < 2:
        return np.full(samples.shape[1:], np.inf)
    return samples.std(axis=0, ddof=1) / math.sqrt(len(samples))


def _objection(setting: Setting, coupling: ChainCoupling, paths: CoupledPaths) -> str | None:
    """Why these runs say nothing of the rate as n → ∞, if so. The surrogate has no part in it."""
    _, disordered, saddle, ordered, _ = setting.phases
    halfway = math.sqrt(setting.n) * min(saddle - disordered, ordered - saddle) / 2
    if np.quantile(abs(paths.chain).max(axis=1), QUANTILE) >= halfway:
        return "runs strayed halfway to a phase; take a larger n or shorter runs"
    return coupling.objection(paths.coupled, paths.durations)


def _describe_left_out(n: NDArray, objections: list[str | None]) -> str:
    text = ""
    for reason in filter(None, dict.fromkeys(objections)):
        sizes = (f"{size:g}" for size, why in zip(n, objections, strict=True) if why == reason)
        text += f" Left out n = {', '.join(sizes)}: {reason}."
    return text


def _describe_bound(least: float, threshold: float) -> str:
    text = f"every coupling has a mean error of at least {least:.3g}, "
    text += f"against C log n/√n = {threshold:.3g}"
    return text + ("." if least > threshold else ", so these runs do not rule out a better one.")


def _median_sup(paths: CoupledPaths, other: NDArray) -> float:
    return float(np.median(paths.sup_distance(paths.intermediate, other)[:, -1]))


def _undecided(paths: CoupledPaths) -> int:
    return int(np.isinf(paths.exit_time).sum()) if np.isfinite(paths.window).any() else 0


def _exceedance(paths: CoupledPaths, threshold: float, horizons: NDArray) -> NDArray:
    columns = np.searchsorted(paths.times, horizons * (1 + 1e-12), "right") - 1
    return (paths.sup_distance(paths.chain, paths.surrogate)[:, columns] > threshold).mean(axis=0)
