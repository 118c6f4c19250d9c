"""The start from which the true chain splits between the phases as equilibrium does."""

from __future__ import annotations

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, ndtr, ndtri

from calibration.dynamics import Dynamics, ask, offers
from calibration.dynamics.expansion import LOW_BARRIER
from calibration.experiments.calibrate.scores import Outcomes
from calibration.experiments.calibrate.search import Plan, find_root
from calibration.experiments.probit import surrogate_line
from calibration.progress import one_job
from calibration.reduction.settling import MAX_STEPS, settle, settled_window
from calibration.reduction.split import Split
from calibration.results import Result, several_sizes
from calibration.setting import Setting
from surrogate.checks import real_number, require, whole_number
from surrogate.seeds import Seed, seed_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Z_95 = float(ndtri(0.975))
FEWEST_RARE = 30  # runs that must end in the lighter phase for a normal interval to hold
MOST_RUNS_FOR_RARE = 10**5  # that are spent on this alone, when the tolerance asks for fewer
CURVE_MARGIN = 0.3  # on the probit scale; the plotted curves reach this far beyond the starts


@dataclass(frozen=True)
class Calibration(Result):
    """What `calibrate` found."""

    parameters: dict[str, Any]
    start: float
    start_interval: tuple[float, float]  # 95%
    offset: float
    offset_error: float
    standard_error: float  # of the probability of ending ordered from `start`
    expected_ordered: float  # 1 − ξₙ
    surrogate_offset: float  # that gives this split as n → ∞
    predicted_offset: float | None  # with the 1/√n term, where there is one; the first guess
    runs: int
    method: str  # "control variates" or "plain counts"
    gain: float  # the binomial limit p(1 − p)/standard_error², over `runs`
    undecided: int
    barriers: tuple[float, float]
    metastable: bool  # whether the barriers are high enough for "ends ordered" to mean much
    trials: NDArray = field(repr=False)  # rows (offset, ordered, total) of equivalent plain counts
    curve: NDArray = field(repr=False)  # rows (offset, fitted probability, the limit's)
    setting: Setting = field(repr=False)

    def plot(self, ax: Axes | None = None) -> Axes:
        """The measured split against the offset, with the fitted line and its root."""
        from calibration.plots.calibration import plot_search

        root = self.offset, Z_95 * self.offset_error
        return plot_search(self.trials, self.curve, self.expected_ordered, root, ax)

    @classmethod
    def plot_several(cls, results: Sequence[Calibration], ax: Axes | None = None) -> Axes:
        """The offsets against 1/√n, with the predicted line."""
        from calibration.plots.offsets import plot_offsets_by_size

        sizes = [result.setting.n for result in results]
        offsets = [result.offset for result in results]
        intervals = [[*map(each.setting.offset_of, each.start_interval)] for each in results]
        line = Split(results[0].setting).line()
        return plot_offsets_by_size(sizes, offsets, intervals, *line, ax=ax)


@several_sizes
def calibrate(
    dynamics: str | Dynamics,
    *,
    q: float | None = None,
    n: float,
    tolerance: float = 0.01,
    beta: float | str = "c",
    beta_offset: float = 0.0,
    convention: str | None = None,
    start_from: str | None = None,
    max_steps: float = MAX_STEPS,
    rng: Seed = None,
    workers: int | None = None,
    executor: Executor | None = None,
) -> Calibration:
    """The start (λ₀ or m₀) from which the true chain ends ordered with probability 1 − ξₙ.

    `tolerance` is the 95% half-width of that probability. Plain counts take 4ξₙ(1 − ξₙ)/tolerance²
    runs for it. Where the dynamics has control variates, they do it in far fewer.

    >>> found = calibrate("sw", q=5, n=5000, tolerance=0.005, rng=1)
    >>> round(found.expected_ordered, 3), round(found.start, 2), found.runs < 1000
    (0.807, 1.29, True)
    """
    setting = Setting.of(
        dynamics,
        q=q,
        n=n,
        beta=beta,
        beta_offset=beta_offset,
        convention=convention,
        start_from=start_from,
    )
    tolerance, seed = real_number("tolerance", tolerance, 1e-4, 0.25), seed_of(rng)
    max_steps = whole_number("max_steps", max_steps)
    log_odds = _log_odds(setting, tolerance)
    target = float(expit(log_odds))
    error = min(tolerance / Z_95, target * (1 - target) / math.sqrt(FEWEST_RARE))

    # Under a low barrier, neither the prediction nor the variates describe how a run ends.
    metastable, split = min(setting.barriers) >= LOW_BARRIER, Split(setting)
    controlled = metastable and offers(setting.dynamics, "control_variates")
    predicted = float(split.offset_for(log_odds)) if metastable and split.corrected else None
    limit, scale = surrogate_line(setting.surrogate, target)
    guess = limit if predicted is None else predicted
    options: dict[str, Any] = {"workers": workers, "executor": executor, "max_steps": max_steps}
    options["rng"] = np.random.default_rng(seed)

    def run(x: float, runs: int) -> Outcomes:
        start = _start_at(setting, guess + scale * x, target)
        return Outcomes(np.full(runs, x), *_endings(setting, start, runs, controlled, options))

    with one_job(math.ceil(Plan.of(target, error, controlled).runs)):
        line, counts, sides = find_root(run, target, error, controlled)
    offset = float(guess + scale * line.root)
    low, high = (guess + scale * end for end in line.root_interval(Z_95))
    x = np.linspace(counts.x[0] - CURVE_MARGIN, counts.x[-1] + CURVE_MARGIN, 100)
    in_the_limit = ndtr(ndtri(target) + x + (guess - limit) / scale)
    return Calibration(
        setting.parameters | {"tolerance": tolerance, "max_steps": max_steps, "seed": seed},
        start=setting.start_at(offset),
        start_interval=(setting.start_at(low), setting.start_at(high)),
        offset=offset,
        offset_error=(high - low) / (2 * Z_95),
        standard_error=line.probability_error,
        expected_ordered=target,
        surrogate_offset=limit,
        predicted_offset=predicted,
        runs=len(sides),
        method="control variates" if controlled else "plain counts",
        gain=target * (1 - target) / line.probability_error**2 / len(sides),
        undecided=int(np.sum(sides == 0)),
        barriers=setting.barriers,
        metastable=metastable,
        trials=np.c_[guess + scale * counts.x, counts.ordered, counts.total],
        curve=np.c_[guess + scale * x, line.probability(x), in_the_limit],
        setting=setting,
    )


def _log_odds(setting: Setting, tolerance: float) -> float:
    """Of the ordered phase at equilibrium, if both phases have enough weight to aim at."""
    n = setting.chain.n  # the chain refuses a bad q before any work
    log_odds = setting.dynamics.ordered_log_odds(setting.q, setting.beta, n)
    lighter = expit(-abs(log_odds))
    require(
        lighter >= min(tolerance, FEWEST_RARE / MOST_RUNS_FOR_RARE),
        f"at q = {setting.q:g}, n = {n:g} and beta = {setting.beta:.10g} one phase has weight "
        f"{lighter:.2g}, too little to calibrate on: any start well inside the other phase will "
        "do, and `advise` names one",
    )
    return log_odds


def _start_at(setting: Setting, offset: float, target: float) -> float:
    try:
        return setting.start_at(setting.checked_offset(offset))
    except ValueError as error:
        raise ValueError(
            f"no product start gives the split {target:.3g}: at n = {setting.n} the barriers are "
            f"only {setting.barriers[0]:.2g} and {setting.barriers[1]:.2g}"
        ) from error


def _endings(
    setting: Setting, start: float, runs: int, controlled: bool, options: dict[str, Any]
) -> tuple[NDArray, NDArray]:
    """By run, the side on which it ended and its control variates."""
    if not controlled:
        return settle(setting, start, runs=runs, **options).runs.side, np.empty((runs, 0))
    variates = ask(setting.dynamics, "control_variates")(setting.q, setting.n, setting.beta)
    return variates.run(start, runs, settled_window(setting), **options)
