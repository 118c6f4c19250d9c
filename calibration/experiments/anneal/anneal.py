"""When a phase is lost as β changes: the surrogate's law, beside runs of the true chain."""

from __future__ import annotations

import math
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from calibration.chains.protocol import PerRun
from calibration.chains.runs import run_chain
from calibration.chains.schedules import Ramp, Schedule
from calibration.dynamics import Dynamics, offers
from calibration.dynamics.profile import Point
from calibration.experiments.anneal.scheduled_surrogate import ScheduledSurrogate
from calibration.experiments.simulate import described, scheduled
from calibration.results import Result, several_sizes
from calibration.setting import Setting
from surrogate.checks import choice, real_number, require, whole_number
from surrogate.seeds import Seed, seed_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

    from surrogate.processes import Process

TIMES = 20_001  # at which a law in continuous time is given
QUARTILES = (0.25, 0.5, 0.75)
NO_SURROGATE = (
    "this phase is the symmetric one, which can be left in several directions at once, so no "
    "process on a line gives the law; ask for runs of the true chain"
)


@dataclass(frozen=True, eq=False)
class Annealing(Result):
    """What `anneal` found. A quartile is NaN if the schedule ends before it."""

    parameters: dict[str, Any]
    predicted_lost: float | None  # the chance that the phase is lost by the end
    predicted_times: tuple[float, ...] | None  # the quartiles of the time at which it is
    predicted_betas: tuple[float, ...] | None  # β at those times
    method: str | None  # whether a "chain" or a "diffusion" gave the prediction
    reason: str | None  # why there is no prediction
    measured_lost: float | None
    measured_times: tuple[float, ...] | None
    measured_betas: tuple[float, ...] | None
    distance: float | None  # the largest gap between the two distribution functions
    times: NDArray = field(repr=False)
    betas: NDArray = field(repr=False)  # of the tick that ends at each time
    lost: NDArray | None = field(repr=False)  # the predicted chance by each time
    loss_time: NDArray | None = field(repr=False)  # of each run; infinite if it kept the phase
    surrogate: ScheduledSurrogate = field(repr=False)

    @cached_property
    def path(self) -> NDArray:
        """The order parameter's share at each time, as n → ∞ and without the noise of resting."""
        return self.surrogate.path()

    @property
    def process(self) -> Process:
        """The surrogate of that share, for the solvers and samplers. It holds up to the level."""
        require(self.reason is None, f"there is no surrogate: {self.reason}")
        return self.surrogate.process

    def plot(self, ax: Axes | None = None) -> Axes:
        """The chance that the phase has been lost, against β, or against time if β turns round."""
        from calibration.plots.annealing import plot_loss

        measured = None if self.loss_time is None else _share_lost(self.loss_time, self.times)
        require(self.lost is not None or measured is not None, f"nothing to plot: {self.reason}")
        label, unit = f"$n$ = {self.parameters['n']:.3g}", self.parameters["time_unit"]
        return plot_loss(self.times, self.betas, self.lost, measured, label, unit, ax)


@several_sizes
def anneal(
    dynamics: str | Dynamics,
    *,
    q: float | None = None,
    n: float,
    beta: ArrayLike | Callable[[float], float] | Ramp,
    steps: float,
    phase: str | None = None,
    level: float | None = None,
    runs: int = 0,
    convention: str | None = None,
    start_from: str | None = None,
    rng: Seed = None,
    workers: int | None = None,
    executor: Executor | None = None,
) -> Annealing:
    """The law of the time, and of the β, at which a phase is lost under the schedule `beta`.

    The chain starts at equilibrium in `phase`, by default the one that prevails at the first β.
    The phase is lost when the order parameter's share reaches `level`, by default halfway from the
    saddle to the other phase at β_c. `runs` of the true chain are measured beside the prediction.

    >>> heated = anneal("sw", q=3, n=1e9, beta=Ramp(2.8, 2.7), steps=500)
    >>> round(heated.predicted_betas[1], 3)  # well below β_u = 2.746
    2.728
    """
    setting_at = partial(
        Setting.of, dynamics, q=q, n=n, convention=convention, start_from=start_from
    )
    is_function = callable(beta) or isinstance(beta, Ramp)
    require(
        is_function or np.asarray(beta).ndim > 0,
        f"beta must be a Ramp, an array or a function of time; got {beta!r}",
    )
    setting, schedule = scheduled(setting_at, beta, real_number("steps", steps, 0, strict=True))
    runs, seed = whole_number("runs", runs, 0), seed_of(rng)
    point = _starting_point(setting, phase)
    level = _level(setting_at(beta="c"), point, level)

    ticks = setting.chain.ticks_per_step
    in_steps = setting.profile.move_probability is not None
    end = schedule.ends[-1] / ticks
    times = np.arange(end + 1) if in_steps else np.linspace(0, end, TIMES)
    beta_at = _beta_at(schedule, ticks, smooth=is_function)
    window = (level, math.inf) if point.name == "ordered" else (-math.inf, level)
    surrogate = ScheduledSurrogate(setting, point, beta_at, times, window)
    lost = method = loss_time = None
    if not math.isclose(point.share, setting.profile.bounds[0], abs_tol=1e-9):
        lost, method = surrogate.lost()
    if runs:
        loss_time = run_chain(
            setting.chain,
            _starts(setting, point, runs, np.random.default_rng(seed)),
            steps,
            every=None,
            window=(setting.n * window[0], setting.n * window[1]),
            schedule=schedule,
            rng=seed,
            workers=workers,
            executor=executor,
        ).exit_time

    betas = beta_at(np.maximum(times - in_steps, 0))
    measured = None if loss_time is None else _share_lost(loss_time, times)
    chosen = {"phase": point.name, "level": level, "runs": runs, "seed": seed if runs else None}
    return Annealing(
        setting.parameters | {"schedule": described(beta), "steps": steps} | chosen,
        *_summary(lost, times, betas),
        method,
        NO_SURROGATE if lost is None else None,
        *_summary(measured, times, betas),
        distance=None if lost is None or measured is None else float(abs(lost - measured).max()),
        times=times,
        betas=betas,
        lost=lost,
        loss_time=loss_time,
        surrogate=surrogate,
    )


def _starting_point(setting: Setting, phase: str | None) -> Point:
    phases = {point.name: point for point in setting.profile.stable}
    if phase is None:
        first, last = setting.profile.stable[0], setting.profile.stable[-1]
        low, high = setting.profile.free_energy(np.array([first.share, last.share]))
        require(
            first is last or not math.isclose(low, high, rel_tol=1e-12, abs_tol=1e-14),
            'the phases are level at the first beta, so give phase="ordered" or "disordered"',
        )
        return first if low > high else last
    phase = choice("phase", phase, ("disordered", "ordered"))
    require(phase in phases, f"there is no {phase} phase at the first beta, {setting.beta:g}")
    return phases[phase]


def _level(critical: Setting, point: Point, level: float | None) -> float:
    ordered, (low, high) = point.name == "ordered", critical.profile.bounds
    if level is None:
        phases = critical.phases
        level = (phases.saddle + (phases.disordered if ordered else phases.ordered)) / 2
    ends = (low, point.share) if ordered else (point.share, high)
    level = real_number("level", level)
    require(
        ends[0] < level < ends[1],
        f"level must be a share of n between {ends[0]:g} and {ends[1]:g}; got {level:g}",
    )
    return level


def _beta_at(schedule: Schedule, ticks: int, smooth: bool) -> Callable[[NDArray], NDArray]:
    """β from each time on. A `smooth` one joins the stages into which a function was cut."""
    begins = np.append(0, schedule.ends[:-1])
    if ticks == 1:  # exact at each step, and level within a stage
        steps = np.column_stack([begins, schedule.ends - 1]).ravel()
        return lambda time: np.interp(time, steps, schedule.betas.repeat(2))
    if smooth:
        middles = (begins + schedule.ends) / (2 * ticks)
        return lambda time: np.interp(time, middles, schedule.betas)
    return lambda time: schedule.betas[np.searchsorted(begins[1:] / ticks, time, "right")]


def _starts(setting: Setting, point: Point, runs: int, rng: np.random.Generator) -> PerRun:
    """Equilibrium within the phase, or else the product start that looks like it."""
    if not offers(setting.dynamics, "equilibrium"):
        return PerRun([point.start] * runs)
    side = point.name == "ordered" if setting.has_saddle else None
    return PerRun(setting.equilibrium.sampler(side).draw(runs, rng))


def _share_lost(loss_time: NDArray, times: NDArray) -> NDArray:
    return np.searchsorted(np.sort(loss_time), times, "right") / len(loss_time)


def _summary(lost: NDArray | None, times: NDArray, betas: NDArray) -> tuple[Any, Any, Any]:
    """The chance by the end, and the time and β at each quartile."""
    if lost is None:
        return None, None, None
    reached = np.searchsorted(lost, QUARTILES)
    when, where = (tuple(np.append(x, np.nan)[reached].tolist()) for x in (times, betas))
    return float(lost[-1]), when, where
