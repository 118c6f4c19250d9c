"""Passage times of the true chains, and their growth in n: a proxy for the mixing time."""

from __future__ import annotations

import math
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from calibration.chains.runs import MAX_TICKS, run_chain
from calibration.dynamics import Dynamics
from calibration.experiments.mixing.motions import Growth
from calibration.experiments.mixing.predictions import Passage, slow_passage
from calibration.results import Result
from calibration.setting import Setting
from surrogate.checks import require, whole_number
from surrogate.seeds import Seed, seed_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LONGEST_UNASKED = 1e7  # a longer predicted passage is simulated only if max_steps is given
NOTE = "a passage time is a proxy for the mixing time, not a bound; predictions are for n → ∞"


class GrowthFit(NamedTuple):
    """The slope of T in ln n (bounded, logarithmic), ln T in ln n (power) or in n (exponential)."""

    law: str  # the theory's, as n → ∞
    slope: float
    standard_error: float  # of sampling alone: it leaves out the corrections at finite n
    predicted_slope: float
    exponent: float  # the slope of ln T in ln n, whatever the law
    exponent_error: float


@dataclass(frozen=True)
class PassageTimes(Result):
    """Each array has an entry for each n."""

    parameters: dict[str, Any]
    n: np.ndarray
    target: list[str]
    mean_time: np.ndarray  # NaN if a run is undecided
    standard_error: np.ndarray
    undecided: np.ndarray
    predicted_time: np.ndarray  # the leading term as n → ∞; NaN where no formula holds
    growth: GrowthFit | None  # None without two sizes in one regime and with every run decided
    note: str
    times: np.ndarray = field(repr=False)  # of each run; infinite if undecided

    def plot(self, ax: Axes | None = None) -> Axes:
        from calibration.plots.mixing import plot_passage_times

        errors = self.mean_time, self.standard_error
        return plot_passage_times(
            self.n, *errors, self.predicted_time, self.growth, self.parameters, ax
        )


def passage_times(
    dynamics: str | Dynamics,
    *,
    q: float,
    n: Any,
    beta: float | str = "c",
    beta_offset: float = 0.0,
    convention: str | None = None,
    start_from: str | None = None,
    start: str | float | None = None,
    runs: int = 200,
    max_steps: int | None = None,
    rng: Seed = None,
    workers: int | None = None,
    executor: Executor | None = None,
) -> PassageTimes:
    """The time that the true chain takes to reach the equilibrium phase from the far end.

    `n` is a size or a list of them. `start` is "monochrome" up to β_c and "empty" above it. A
    user's own dynamics needs a number as its start, and crosses the saddle from there.

    >>> result = passage_times("sw", q=3, n=[1e6, 1e9], beta=2.0, runs=20, rng=1)
    >>> result.mean_time, result.predicted_time, result.growth.law
    (array([5., 5.]), array([5., 5.]), 'bounded')
    """
    sizes = np.ravel(np.array(n, dtype=object)).tolist()
    require(len(sizes) > 0, "n must hold at least one size")
    model: dict[str, Any] = {"q": q, "convention": convention, "start_from": start_from}
    settings = [
        Setting.of(dynamics, n=size, beta=beta, beta_offset=beta_offset, **model) for size in sizes
    ]
    nominal = Setting.of(dynamics, n=sizes[0], beta=beta, **model)
    runs, seed = whole_number("runs", runs, 2, 10**8), seed_of(rng)
    chains = [setting.chain for setting in settings]
    plans = [slow_passage(setting, nominal.beta, start) for setting in settings]
    caps = [_step_cap(*pair, max_steps) for pair in zip(settings, plans, strict=True)]
    seeds = np.random.default_rng(seed)
    options: dict[str, Any] = {"runs": runs, "every": None, "workers": workers}
    times = np.array(
        [
            run_chain(
                chain, plan.start, cap, window=plan.window, rng=seeds, executor=executor, **options
            ).exit_time
            for chain, plan, cap in zip(chains, plans, caps, strict=True)
        ]
    )
    known = np.where(np.isfinite(times), times, np.nan)
    ns = np.array([setting.n for setting in settings])
    means, errors = known.mean(axis=1), known.std(axis=1, ddof=1) / math.sqrt(runs)

    def like_n(values: Any) -> Any:
        return np.array(values) if np.ndim(n) else np.array(values)[0]

    return PassageTimes(
        parameters={
            **nominal.parameters,
            "n": like_n(ns).tolist(),
            "beta": beta if beta_offset else nominal.beta,
            "beta_offset": float(beta_offset),
            "start": plans[0].start,
            "runs": runs,
            "max_steps": max_steps,
            "seed": seed,
        },
        n=like_n(ns),
        target=like_n([plan.target for plan in plans]).tolist(),
        mean_time=like_n(means),
        standard_error=like_n(errors),
        undecided=like_n(np.isinf(times).sum(axis=1)),
        predicted_time=like_n([plan.time for plan in plans]),
        growth=_fit(ns, means, errors, [plan.growth for plan in plans]),
        note=NOTE,
        times=like_n(times),
    )


def _step_cap(setting: Setting, plan: Passage, max_steps: int | None) -> int:
    most = MAX_TICKS // setting.chain.ticks_per_step // 2
    if max_steps is not None:
        return whole_number("max_steps", max_steps, 1, most)
    barrier = setting.n * plan.growth.slope if plan.growth.law == "exponential" else 0
    time = math.exp(min(barrier, 700)) if math.isnan(plan.time) else plan.time
    require(
        time <= LONGEST_UNASKED,
        f"at n = {setting.n:g} a passage takes "
        + (f"about {time:.2g}" if time < 1e250 else "over 1e250")
        + f" {setting.dynamics.time_unit}, past the limit of {LONGEST_UNASKED:g}: "
        "lower n, change beta, or give max_steps",
    )
    return min(10**6 if math.isnan(plan.time) else int(40 * plan.time) + 10_000, most)


def _fit(
    n: np.ndarray, means: np.ndarray, errors: np.ndarray, growths: list[Growth]
) -> GrowthFit | None:
    law, predicted = growths[-1]
    if len(set(n)) < 2 or not np.all(means > 0) or any(other.law != law for other in growths):
        return None
    x = n.astype(float) if law == "exponential" else np.log(n)
    logs = np.log(means), errors / means
    y = logs if law in ("power", "exponential") else (means, errors)
    return GrowthFit(law, *_slope(x, *y), predicted, *_slope(np.log(n), *logs))


def _slope(x: np.ndarray, y: np.ndarray, errors: np.ndarray) -> tuple[float, float]:
    """By unweighted least squares, since an error can be 0."""
    weights = (x - x.mean()) / np.sum((x - x.mean()) ** 2)
    return float(weights @ (y - y[0])), float(np.linalg.norm(weights * errors))
