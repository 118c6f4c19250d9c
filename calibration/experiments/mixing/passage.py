"""Passage times of the true chains, and their growth in n: a proxy for the mixing time."""

from __future__ import annotations

import math
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from calibration.chains.runs import MAX_TICKS, run_chain
from calibration.dynamics import Dynamics, ask, offers
from calibration.experiments.mixing.growth import GrowthFit, fit_growth
from calibration.experiments.mixing.shooting import RUNS_PER_SHOT, shoot
from calibration.reduction.passage import Passage, slow_passage
from calibration.reduction.settling import MAX_STEPS, Endings
from calibration.results import Result
from calibration.setting import Setting
from surrogate.checks import choice, require, whole_number
from surrogate.seeds import Seed, seed_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

METHODS = ("waiting", "shooting", "predicted")
LONGEST_WAIT = 1e7  # a longer passage is waited for only if max_steps is given
# Shooting times a passage from the edge of a phase, and so differs from waiting by a share of about
# e^−barrier. Below this barrier that is over 2%.
LOWEST_SHOT_BARRIER = 4.0
NOTE = "a passage time is a proxy for the mixing time, not a bound; predictions are for n → ∞"


@dataclass(frozen=True)
class PassageTimes(Result):
    """Each array has an entry for each n. Logarithms are natural, and what is not known is NaN."""

    parameters: dict[str, Any]
    n: np.ndarray
    target: list[str]
    method: list[str]  # "waiting", "shooting", or "predicted" if nothing was measured
    mean_time: np.ndarray = field(metadata={"error": "standard_error"})  # may overflow
    standard_error: np.ndarray
    undecided: np.ndarray  # runs that reached the cap; with any, there is no mean
    predicted_time: np.ndarray  # as n → ∞
    log_mean_time: np.ndarray = field(metadata={"error": "log_standard_error"})
    log_standard_error: np.ndarray  # the standard error of log_mean_time
    log_predicted_time: np.ndarray
    log_relaxation_time: np.ndarray  # from shooting, as is the next
    log_mixing_bound: np.ndarray  # a lower bound on the worst-case mixing time
    log_mixing_bound_error: np.ndarray  # its standard error, which is the relaxation time's too
    growth: GrowthFit | None  # None without two measured sizes in one regime
    note: str
    times: np.ndarray = field(repr=False)  # of each run that was waited for; infinite if undecided

    row_fields = (
        *("n", "target", "method", "mean_time", "standard_error", "undecided", "predicted_time"),
        *("log_mean_time", "log_standard_error", "log_predicted_time", "log_relaxation_time"),
        *("log_mixing_bound", "log_mixing_bound_error"),
    )

    def plot(self, ax: Axes | None = None) -> Axes:
        from calibration.plots.mixing import plot_passage_times

        logs = self.log_mean_time, self.log_standard_error, self.log_predicted_time
        return plot_passage_times(self.n, *logs, self.growth, self.parameters, ax)


class Measured(NamedTuple):
    """At one n."""

    times: np.ndarray
    mean_time: float = math.nan
    log_mean_time: float = math.nan
    log_standard_error: float = math.nan
    log_relaxation_time: float = math.nan
    log_mixing_bound: float = math.nan
    log_mixing_bound_error: float = math.nan


def passage_times(
    dynamics: str | Dynamics,
    *,
    q: float | None = None,
    n: Any,
    beta: float | str = "c",
    beta_offset: float = 0.0,
    convention: str | None = None,
    start_from: str | None = None,
    start: Any = None,
    method: str | None = None,
    runs: int = 200,
    max_steps: int | None = None,
    rng: Seed = None,
    workers: int | None = None,
    executor: Executor | None = None,
) -> PassageTimes:
    """The time that the true chain takes to reach the equilibrium phase from the far end.

    `n` is a size or a list of them. `start` is by default "monochrome" up to β_c and "empty" above
    it. Any other start crosses the saddle from its own side; a dynamics with no profile needs one.

    `method` is by default the cheapest that applies: "waiting" for `runs` passages, "shooting"
    from `runs` states at the saddle, or "predicted" where neither can be done.

    >>> result = passage_times("sw", q=3, n=[1e6, 1e9], beta=2.0, runs=20, rng=1)
    >>> result.mean_time, result.predicted_time.round(), result.growth.law
    (array([5., 5.]), array([5., 5.]), 'bounded')
    >>> result = passage_times("sw", q=10, n=[1e4, 1e8], runs=50, rng=1)
    >>> result.method, f"{result.log_mean_time[0]:.0f}", f"{result.log_predicted_time[1]:.0f}"
    (['shooting', 'predicted'], '720', '7138077')
    """
    sizes = np.ravel(np.array(n, dtype=object)).tolist()
    require(len(sizes) > 0, "n must hold at least one size")
    model: dict[str, Any] = {"q": q, "convention": convention, "start_from": start_from}
    settings = [
        Setting.of(dynamics, n=size, beta=beta, beta_offset=beta_offset, **model) for size in sizes
    ]
    nominal = Setting.of(dynamics, n=sizes[0], beta=beta, **model)
    runs, seed = whole_number("runs", runs, 2, 10**8), seed_of(rng)
    if max_steps is not None:
        max_steps = whole_number("max_steps", max_steps, 1, min(map(_most_steps, settings)))
    plans = [slow_passage(setting, nominal.beta, start) for setting in settings]
    methods = [_method(*pair, method, max_steps) for pair in zip(settings, plans, strict=True)]

    options = {"rng": np.random.default_rng(seed), "workers": workers, "executor": executor}
    found = [
        _measure(*case, runs, max_steps, options)
        for case in zip(settings, plans, methods, strict=True)
    ]
    columns = dict(zip(Measured._fields, map(np.array, zip(*found, strict=True)), strict=True))
    columns["n"], columns["method"] = np.array([each.n for each in settings]), np.array(methods)
    columns["target"] = np.array([plan.target for plan in plans])
    columns["undecided"] = np.isinf(columns["times"]).sum(axis=1)
    columns["standard_error"] = columns["mean_time"] * columns["log_standard_error"]
    columns["log_predicted_time"] = np.array([plan.log_time for plan in plans])
    columns["predicted_time"] = _exp(columns["log_predicted_time"])

    measured = np.flatnonzero(columns["method"] != "predicted")
    ns, logs, errors = (columns[x][measured] for x in ("n", "log_mean_time", "log_standard_error"))
    growth = fit_growth(ns, logs, errors, [plans[index].growth for index in measured])
    like_n: dict[str, Any] = {name: x if np.ndim(n) else x[0] for name, x in columns.items()}
    like_n |= {name: like_n[name].tolist() for name in ("target", "method")}
    parameters = {
        **nominal.parameters,
        "n": like_n["n"].tolist(),
        "beta": beta if beta_offset else nominal.beta,
        "beta_offset": float(beta_offset),
        "start": plans[0].start,
        "runs": runs,
        "max_steps": max_steps,
        "seed": seed,
    }
    return PassageTimes(parameters=parameters, growth=growth, note=NOTE, **like_n)


def _method(setting: Setting, plan: Passage, method: str | None, max_steps: int | None) -> str:
    """The method asked for if it applies, or else the cheapest. A cap on the steps asks to wait."""
    can_wait = max_steps is not None or plan.rough_log_time <= math.log(LONGEST_WAIT)
    if method is not None:
        method = choice("method", method, METHODS)
    elif max_steps is None and _shooting_pays(setting, plan):
        method = "shooting"
    else:
        method = "waiting" if can_wait or math.isnan(plan.log_time) else "predicted"

    if method == "shooting":
        require(max_steps is None, "max_steps caps a wait, and cannot be used with shooting")
        require(
            plan.barrier >= LOWEST_SHOT_BARRIER,
            f"shooting needs a barrier of at least {LOWEST_SHOT_BARRIER:g}, and at "
            f"n = {setting.n:g} and beta = {setting.beta:g} it is {plan.barrier:.3g}",
        )
        require(
            ask(setting.dynamics, "equilibrium")(setting.q, setting.n, setting.beta).exact,
            f"shooting needs the exact equilibrium law, and n = {setting.n:g} is past it",
        )
    require(
        method != "waiting" or can_wait,
        f"at n = {setting.n:g} a passage takes about e^{plan.rough_log_time:.4g} "
        f"{setting.dynamics.time_unit}, past the limit of {LONGEST_WAIT:g} for waiting: "
        "lower n, change beta, or give max_steps",
    )
    return method


def _shooting_pays(setting: Setting, plan: Passage) -> bool:
    """A shot and a wait give about the same error, so compare their lengths."""
    if plan.barrier < LOWEST_SHOT_BARRIER or not offers(setting.dynamics, "equilibrium"):
        return False
    if not setting.equilibrium.exact:
        return False
    if not offers(setting.dynamics, "profile"):
        return True
    (saddle,) = (point for point in setting.profile.points if point.name == "saddle")
    # A run leaves the saddle once its first fluctuation has grown by a factor of about e².
    return plan.rough_log_time > math.log(RUNS_PER_SHOT * 2 / saddle.rate)


def _measure(
    setting: Setting,
    plan: Passage,
    method: str,
    runs: int,
    max_steps: int | None,
    options: dict[str, Any],
) -> Measured:
    if method == "waiting":
        return _by_waiting(setting, plan, runs, max_steps, options)
    if method == "shooting":
        return _by_shooting(setting, plan, runs, options)
    return Measured(np.full(runs, math.nan))


def _by_waiting(
    setting: Setting, plan: Passage, runs: int, max_steps: int | None, options: dict[str, Any]
) -> Measured:
    if max_steps is None:  # an exponential time passes 40 means with a chance of 4e-18
        least = 10**6 if math.isnan(plan.log_time) else 10**4
        max_steps = min(least + int(40 * math.exp(plan.rough_log_time)), _most_steps(setting))
    times = run_chain(
        setting.chain, plan.start, max_steps, runs=runs, every=None, window=plan.window, **options
    ).exit_time
    if np.isinf(times).any():
        return Measured(times)
    mean, error = times.mean(), times.std(ddof=1) / math.sqrt(runs)
    require(mean > 0, f"at n = {setting.n:g} the start already looks like the {plan.target} phase")
    return Measured(times, mean, math.log(mean), error / mean)


def _by_shooting(setting: Setting, plan: Passage, runs: int, options: dict[str, Any]) -> Measured:
    """The escape time, times the share of runs from the start that fall into its own phase."""
    origin, other = ("ordered", "disordered")[:: 1 if plan.target == "disordered" else -1]
    crossings = shoot(setting, plan.window, runs, **options)
    count, window = RUNS_PER_SHOT * runs, crossings.window
    endings = Endings(
        run_chain(
            setting.chain, plan.start, MAX_STEPS, runs=count, every=None, window=window, **options
        )
    )
    held = 1 - getattr(endings, other) / count
    require(held > 0, f"no run from the start fell into the {origin} phase: raise runs")
    log_time = crossings.log_escape_time(origin) + math.log(held)
    # A phase behind a low barrier does not hold the chain, so there are not two rates to add.
    has_two_phases = min(setting.barriers) >= LOWEST_SHOT_BARRIER
    return Measured(
        times=np.full(runs, math.nan),
        mean_time=float(_exp(log_time)),
        log_mean_time=log_time,
        log_standard_error=math.sqrt(crossings.passages.error**2 + (1 - held) / (held * count)),
        log_relaxation_time=crossings.log_relaxation_time if has_two_phases else math.nan,
        log_mixing_bound=crossings.log_mixing_bound,
        log_mixing_bound_error=crossings.exchanges.error,
    )


def _most_steps(setting: Setting) -> int:
    return MAX_TICKS // setting.chain.ticks_per_step // 2


def _exp(logs: Any) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.exp(logs)
