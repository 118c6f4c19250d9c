"""Runs of a full chain."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from calibration.chains.protocol import PerRun
from calibration.chains.runs import Runs, run_chain, ticks_in, window_of
from calibration.chains.schedules import Ramp, Schedule
from calibration.dynamics import Dynamics
from calibration.results import Result, Row, several_sizes
from calibration.setting import Setting
from surrogate.checks import real_array, real_number, require
from surrogate.seeds import Seed

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class Simulation(Runs, Result):
    """`Runs`, with the parameters that reproduce them."""

    parameters: dict[str, Any]
    setting: Setting = field(repr=False)  # under a schedule, at its first β

    def rows(self) -> list[Row]:
        """One for each run and time. Colour counts get a column each."""
        records = {"order_parameter": self.order_parameter, **self.recorded}
        return [
            {"n": self.setting.n, "run": run, "time": time}
            | ({} if self.betas is None else {"beta": self.betas[i]})
            | {
                name: dict(enumerate(values[run, i])) if values.ndim > 2 else values[run, i]
                for name, values in records.items()
            }
            for run in range(len(self.side))
            for i, time in enumerate(self.times)
        ]

    def plot(self, ax: Axes | None = None) -> Axes:
        """The order parameter of each run, with the phases and the saddle where there are such."""
        from calibration.plots.simulation import plot_runs

        levels = {}
        if self.schedule is None:
            with contextlib.suppress(ValueError):  # this β has no saddle
                phases = self.setting.phases._asdict()
                levels = {name: phases[name] for name in ("ordered", "saddle", "disordered")}
        shares = self.order_parameter / self.setting.n
        label, unit = f"n = {self.setting.n:.6g}", self.setting.dynamics.time_unit
        return plot_runs(self.times, shares, label, levels, unit, ax)


@several_sizes
def simulate(
    dynamics: str | Dynamics,
    *,
    q: float | None = None,
    n: float,
    start: Any,
    steps: float,
    runs: int | None = None,
    every: float | None = 1,
    beta: float | str | Sequence[float] | np.ndarray | Callable[[float], float] | Ramp = "c",
    beta_offset: float = 0.0,
    convention: str | None = None,
    start_from: str | None = None,
    window: tuple[float | None, float | None] | None = None,
    record: str | Iterable[str] = (),
    rng: Seed = None,
    workers: int | None = None,
    executor: Executor | None = None,
) -> Simulation:
    """Run the full chain exactly, for `steps` steps (for Glauber, sweeps), recording at `every`.

    `start` is λ₀ or m₀; "monochrome", "empty" or "balanced"; a histogram or colour counts; a
    function that draws one of those from a generator; a `PerRun`; or a result of `simulate` or
    `sample`, to go on from. `runs` is 1 unless `start` holds several.
    `beta` may be a schedule: a function of time, a `Ramp`, or values that share the run equally.
    A run stops once its order parameter, in vertices, is not strictly inside `window`.
    `every=None` records the two ends only. `record` adds any of energy, colour_counts, largest,
    second_largest, r2, r3, isolated, giant_activated and with_giant.

    >>> runs = simulate("cm", q=3, n=1e10, start=1.5, steps=300, runs=4, rng=1)
    >>> runs.order_parameter.shape
    (4, 301)
    >>> (runs.order_parameter[:, -1] / 1e10).round(2)  # the ordered phase has θ = 1/2
    array([0.5, 0.5, 0.5, 0.5])
    """
    setting_at: Callable[..., Setting] = partial(
        Setting.of, dynamics, q=q, n=n, convention=convention, start_from=start_from
    )
    if callable(beta) or isinstance(beta, Ramp) or np.ndim(beta) > 0:
        require(real_number("beta_offset", beta_offset) == 0, "a schedule takes no beta_offset")
        setting, schedule = scheduled(setting_at, beta, steps)
    else:
        setting, schedule = setting_at(beta=beta, beta_offset=beta_offset), None
    require(
        not 0 < window_of(window)[1] < 1,
        f"window is in vertices, not in shares of n, so its top must be 1 or more; got {window!r}",
    )
    result = run_chain(
        setting.chain,
        start,
        steps,
        runs=runs,
        every=every,
        window=window,
        record=record,
        schedule=schedule,
        rng=rng,
        workers=workers,
        executor=executor,
    )
    parameters = {
        **setting.parameters,
        "schedule": None if schedule is None else described(beta),
        "start": described(start),
        "steps": steps,
        "every": every,
        "window": window,
        "record": list(result.recorded),
        "runs": len(result.side),
        "seed": result.seed,
    }
    return Simulation(**vars(result), parameters=parameters, setting=setting)


def scheduled(
    setting_at: Callable[..., Setting], beta: Any, steps: float
) -> tuple[Setting, Schedule]:
    """The setting at time 0, and the schedule that `beta` stands for."""
    if isinstance(beta, Ramp):
        ends = [setting_at(beta=end).beta for end in (beta.first, beta.last)]
        beta = partial(np.interp, xp=[0, real_number("steps", steps, 0)], fp=ends)
    first = (
        real_number("beta(0)", beta(0.0)) if callable(beta) else real_array("beta", beta).flat[0]
    )
    setting = setting_at(beta=first)
    ticks = round(ticks_in("steps", steps, setting.chain, least=0))
    chain_at = partial(setting.dynamics.chain, setting.q, setting.n)
    schedule = Schedule.of(beta, ticks, setting.chain.ticks_per_step, chain_at)
    setting_at(beta=schedule.betas.min())  # which refuses what it would refuse as a number
    return setting, schedule


def described(given: Any) -> Any:
    """A start or a schedule as it can be given again, where it is plain data."""
    given = getattr(given, "final", given)
    return repr(given) if callable(given) or isinstance(given, PerRun) else given
