"""Runs of a full chain."""

from __future__ import annotations

from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from calibration.chains.protocol import PerRun
from calibration.chains.runs import Runs, run_chain, window_of
from calibration.dynamics import Dynamics
from calibration.results import Result
from calibration.setting import Setting
from surrogate.checks import require
from surrogate.seeds import Seed

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class Simulation(Runs, Result):
    """`Runs`, with the parameters that reproduce them."""

    parameters: dict[str, Any]
    setting: Setting = field(repr=False)

    def plot(self, ax: Axes | None = None) -> Axes:
        """The order parameter of each run, with the phases and the saddle where there are such."""
        from calibration.plots.simulation import plot_runs

        try:
            phases = self.setting.phases
            levels = {name: getattr(phases, name) for name in ("ordered", "saddle", "disordered")}
        except ValueError:  # this β has no saddle
            levels = {}
        shares = self.order_parameter / self.setting.n
        label, unit = f"n = {self.setting.n:.6g}", self.setting.dynamics.time_unit
        return plot_runs(self.times, shares, label, levels, unit, ax)


def simulate(
    dynamics: str | Dynamics,
    *,
    q: float,
    n: float,
    start: Any,
    steps: float,
    runs: int | None = None,
    every: float | None = 1,
    beta: float | str = "c",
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
    function that draws one of those from a generator; a `PerRun`; or earlier runs, to go on.
    A run stops once its order parameter, in vertices, is not strictly inside `window`.
    `every=None` records the two ends only. `record` adds any of largest, second_largest, r2, r3,
    isolated, giant_activated and colour_counts. `runs` is 1 unless `start` holds several.

    >>> runs = simulate("cm", q=3, n=1e10, start=1.5, steps=300, runs=4, rng=1)
    >>> runs.order_parameter.shape
    (4, 301)
    >>> (runs.order_parameter[:, -1] / 1e10).round(2)  # the ordered phase has θ = 1/2
    array([0.5, 0.5, 0.5, 0.5])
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
        rng=rng,
        workers=workers,
        executor=executor,
    )
    parameters = {
        **setting.parameters,
        "start": described(start),
        "steps": steps,
        "every": every,
        "window": window,
        "record": list(result.recorded),
        "runs": len(result.side),
        "seed": result.seed,
    }
    return Simulation(**vars(result), parameters=parameters, setting=setting)


def described(start: Any) -> Any:
    """The start as it can be given again, where it is plain data."""
    if isinstance(start, Runs):
        start = start.final
    return repr(start) if callable(start) or isinstance(start, PerRun) else start
