"""The start from which the true chain splits between the phases as equilibrium does."""

from __future__ import annotations

import math
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, ndtr, ndtri

from calibration.chains.protocol import PerRun
from calibration.dynamics import Dynamics, PottsDynamics
from calibration.experiments.probit import (
    Line,
    log_density,
    probit_line,
    surrogate_line,
)
from calibration.progress import one_job
from calibration.reduction.settling import LOW_BARRIER, settle
from calibration.results import Result
from calibration.setting import Setting
from surrogate.checks import real_number, require
from surrogate.seeds import Seed, seed_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Z_95 = float(ndtri(0.975))
FEWEST_RARE = 30  # runs that must end in the lighter phase for a normal interval to hold
MOST_RUNS_FOR_RARE = 10**5
LARGEST_BATCH = 10**5
NEAR = 1.0  # on the probit scale; runs from starts further off the root are left out of the fit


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
    surrogate_offset: float  # the first guess
    runs: int
    undecided: int
    barriers: tuple[float, float]
    metastable: bool  # whether the barriers are high enough for "ends ordered" to mean much
    trials: NDArray = field(repr=False)  # rows (offset, ended ordered, decided)
    curve: NDArray = field(repr=False)  # rows (offset, fitted probability, surrogate's)

    def plot(self, ax: Axes | None = None) -> Axes:
        from calibration.plots.finite_size import plot_split

        root = self.offset, Z_95 * self.offset_error
        return plot_split(self.trials, self.curve, self.expected_ordered, root, ax)


def calibrate(
    dynamics: str | Dynamics,
    *,
    q: float,
    n: float,
    tolerance: float = 0.01,
    beta: float | str = "c",
    beta_offset: float = 0.0,
    convention: str | None = None,
    start_from: str | None = None,
    max_steps: float = 100_000,
    rng: Seed = None,
    workers: int | None = None,
    executor: Executor | None = None,
) -> Calibration:
    """The start (λ₀ or m₀) from which the true chain ends ordered with probability 1 − ξₙ.

    `tolerance` is the 95% half-width of that probability. It takes some 4ξₙ(1 − ξₙ)/tolerance²
    runs.

    >>> found = calibrate("sw", q=5, n=5000, tolerance=0.03, rng=1)
    >>> round(found.expected_ordered, 3), round(found.start, 1), found.standard_error < 0.0154
    (0.807, 1.3, True)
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
    chain = setting.chain  # refuses a bad q before any work
    log_odds = setting.dynamics.ordered_log_odds(setting.q, setting.beta, chain.n)
    target, lighter = float(expit(log_odds)), float(expit(-abs(log_odds)))
    require(
        lighter >= min(tolerance, FEWEST_RARE / MOST_RUNS_FOR_RARE),
        f"at q = {setting.q:g}, n = {setting.n:g} and beta = {setting.beta:.10g} one phase has "
        f"weight {lighter:.2g}, too little to calibrate on: any start well inside the other phase "
        "will do, and `advise` names one",
    )

    # In x = (offset − guess)/scale, the surrogate's probit is Φ⁻¹(target) + x.
    guess, scale = surrogate_line(setting.surrogate, target)
    seeds, sides = np.random.default_rng(seed), []
    error = min(tolerance / Z_95, target * (1 - target) / math.sqrt(FEWEST_RARE))
    top = setting.n if setting.parameters["start_from"] == "graph" else 1

    def run(x: NDArray) -> NDArray:
        values = [setting.start_at(guess + scale * each) for each in x.tolist()]
        require(
            not isinstance(setting.dynamics, PottsDynamics) or 0 < min(values) <= max(values) < top,
            f"no product start gives the split {target:.3g}: at n = {setting.n} the barriers are "
            f"only {setting.barriers[0]:.2g} and {setting.barriers[1]:.2g}",
        )
        starts = PerRun(values)
        options: dict[str, Any] = {"rng": seeds, "workers": workers, "executor": executor}
        sides.append(settle(setting, starts, runs=len(x), max_steps=max_steps, **options).runs.side)
        return sides[-1]

    with one_job(math.ceil(target * (1 - target) / error**2)):
        line, trials = find_root(run, target, error)
    offset = float(guess + scale * line.root)
    low, high = (guess + scale * end for end in line.root_interval(Z_95))
    x = np.linspace(trials[:, 0].min() - 0.3, trials[:, 0].max() + 0.3, 100)
    return Calibration(
        setting.parameters | {"tolerance": tolerance, "max_steps": max_steps, "seed": seed},
        start=setting.start_at(offset),
        start_interval=(setting.start_at(low), setting.start_at(high)),
        offset=offset,
        offset_error=(high - low) / (2 * Z_95),
        standard_error=_probability_error(line),
        expected_ordered=target,
        surrogate_offset=float(guess),
        runs=sum(map(len, sides)),
        undecided=sum(int(np.sum(side == 0)) for side in sides),
        barriers=setting.barriers,
        metastable=min(setting.barriers) >= LOW_BARRIER,
        trials=np.c_[guess + scale * trials[:, 0], trials[:, 1:]],
        curve=np.c_[guess + scale * x, line.probability(x), ndtr(ndtri(target) + x)],
    )


def find_root(
    run: Callable[[NDArray], NDArray], target: float, error: float
) -> tuple[Line, NDArray]:
    """Where run(x) gives +1 rather than −1 with probability `target`, to that standard error.

    Each batch straddles the root of the line through the earlier ones, so nearly every run informs
    the answer. The straddle measures the slope, and is too narrow for curvature to bias the root.
    """
    variance = target * (1 - target)
    limit = variance / error**2
    straddle = 1.4 * limit**-0.25 * np.array([-1.0, 1.0])
    centre, lean, slope, size = 0.0, 0.0, 1.0, max(limit / 32, 4 / variance)
    trials, spent = np.empty((0, 3)), 0
    while spent < 5 * limit + 100 / variance:
        pair, half = centre + lean + straddle / slope, math.ceil(min(size, LARGEST_BATCH) / 2)
        sides = run(np.tile(pair, half)).reshape(half, 2)
        counts = np.c_[pair, (sides > 0).sum(axis=0), (sides != 0).sum(axis=0)]
        trials, spent = np.vstack([trials, counts]), spent + 2 * half
        undecided = spent - trials[:, 2].sum()  # more than a few could bias the split
        require(
            undecided <= 1 + error * spent,
            f"{undecided:.0f} of {spent} runs did not settle: raise max_steps",
        )

        x, hits, decided = trials[slope * np.abs(trials[:, 0] - centre) < NEAR].T
        line = probit_line(x, hits, decided, target)
        shortfall = (_probability_error(line) / error) ** 2 - 1 if line.slope > 0 else 1.0
        if shortfall <= 0 and line.slope > 3 * math.sqrt(line.covariance[1, 1]):
            # Batches follow the noise of earlier ones, which steepens the line by about this.
            kept = 1 - 2 * line.covariance[1, 1] / line.slope**2
            return line._replace(height=kept * line.height, slope=kept * line.slope), trials
        miss, slope = line.height + line.slope * centre, max(line.slope, slope / 2)
        centre -= float(np.clip(miss, -NEAR, NEAR)) / slope
        needed = 1.02 * shortfall * decided.sum()
        size = max(min(needed, decided.sum(), limit / 4), 2 / variance)
        # The line is surest at the runs' centre of information, so pull that towards the root.
        lag = centre + line.covariance[0, 1] / line.covariance[1, 1]
        lean = float(np.clip(lag * decided.sum() / size, *straddle / slope))
    raise ValueError(
        f"no start was found in {spent} runs: the chance of ending ordered does not rise with the "
        "start as the surrogate says it should"
    )


def _probability_error(line: Line) -> float:
    return _density_at(line.target) * line.error_at(line.root)


def _density_at(probability: float) -> float:
    return float(np.exp(log_density(ndtri(probability))))
