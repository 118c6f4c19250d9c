"""The chain's law against the surrogate's, with no coupling. This works for any Dynamics."""

from __future__ import annotations

import math
from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import wasserstein_distance

from calibration.dynamics import Dynamics, ask, offers
from calibration.experiments.couple.ladder import Ladder, usual_horizon
from calibration.experiments.couple.lower_bound import LowerBound, bound_every_coupling
from calibration.experiments.couple.surrogates import process_to_test
from calibration.results import Result
from calibration.setting import Setting
from surrogate.checks import real_number
from surrogate.misprints import AsPrinted
from surrogate.paths.sampling import sample_paths
from surrogate.processes import Diffusion, Process, is_diffusion
from surrogate.seeds import Seed

if TYPE_CHECKING:
    from matplotlib.axes import Axes

RECORDS = 10  # times after the start at which the laws are compared
EULER_STEPS = (
    200  # of a nonlinear diffusion in a unit of time; their bias is under the sampling floor
)
REFERENCE_SIZE = 8  # samples of the surrogate for each run, so that they add little noise
FLOOR_SAMPLES = 19  # the largest of 19 is passed by chance one time in 20


@dataclass(frozen=True)
class Marginals(Result):
    """Distances are in units of √n vertices."""

    parameters: dict[str, Any]
    n: NDArray
    largest_wasserstein: NDArray  # by n: the largest over time
    largest_floor: NDArray  # what sampling alone makes that exceed, one time in 20
    least_mean_error: NDArray  # by n: of sup|L̄ₜ − Z̄ₜ| in every coupling, at 99% confidence
    times: NDArray  # by n and record
    wasserstein: NDArray  # W₁, by n and record
    floor: NDArray  # likewise, for each time on its own
    bounds: tuple[LowerBound, ...] = field(repr=False)

    row_fields = ("n", "largest_wasserstein", "largest_floor", "least_mean_error")

    def least_exceedance(self, threshold: float) -> NDArray:
        """By n, the least P(sup|L̄ₜ − Z̄ₜ| > threshold) of any coupling, at 99% confidence."""
        threshold = real_number("threshold", threshold, 0)
        return np.array([bound.exceedance(threshold) for bound in self.bounds])

    def plot(self, ax: Axes | None = None) -> Axes:
        """The distance against time, with its sampling floor."""
        from calibration.plots.coupling import plot_wasserstein

        unit = self.parameters["time_unit"]
        return plot_wasserstein(ax, self.n, self.times, self.wasserstein, self.floor, unit)


def compare_marginals(
    dynamics: str | Dynamics,
    *,
    q: float | None = None,
    n: float | Iterable[float],
    steps: float | None = None,
    offset: float = 0.0,
    runs: int = 2000,
    beta: float | str = "c",
    convention: str | None = None,
    start_from: str | None = None,
    surrogate: Process | None = None,
    as_printed: AsPrinted = False,
    rng: Seed = None,
    workers: int | None = None,
    executor: Executor | None = None,
) -> Marginals:
    """The Wasserstein distance between the two laws at each time, and its bound on every coupling.

    >>> check = compare_marginals("sw", q=3, n=1e8, steps=1, runs=10_000, as_printed=True, rng=1)
    >>> check.largest_wasserstein > check.largest_floor, check.least_mean_error > 0
    (array([ True]), array([ True]))
    """
    options = {"q": q, "beta": beta, "convention": convention, "start_from": start_from}
    ladder = Ladder.of(dynamics, n, offset, runs, rng, **options)
    processes = [process_to_test(setting, surrogate, as_printed) for setting in ladder.settings]
    steps = usual_horizon(ladder.settings[0]) if steps is None else steps
    times, distances, floors, bounds = [], [], [], []
    for setting, process in zip(ladder.settings, processes, strict=True):
        unit = setting.chain.ticks_per_step if is_diffusion(process) else 1
        steps = real_number("steps", steps, 1 / unit)
        every = max(1, steps * unit // RECORDS) / unit
        count, generator = math.floor(steps / every * (1 + 1e-14)), ladder.generator(setting)
        size = (1 + FLOOR_SAMPLES + REFERENCE_SIZE) * ladder.runs
        draws = _sample(process, ladder.offset, every, count, size, generator)
        partner, *others, reference = np.split(draws, ladder.runs * np.arange(1, FLOOR_SAMPLES + 2))
        reference = np.sort(reference, axis=0)  # once, which speeds up each later sort
        seen, chain = _chain_paths(
            ladder, setting, steps, every, workers=workers, executor=executor
        )
        times.append(seen)
        distances.append(_wasserstein(chain, reference))
        floors.append([_wasserstein(other, reference) for other in others])
        bounds.append(bound_every_coupling(chain, partner))
    given = None if surrogate is None else repr(surrogate)
    return Marginals(
        ladder.parameters(steps=steps, surrogate=given, as_printed=as_printed),
        ladder.n,
        largest_wasserstein=np.max(distances, axis=1),
        largest_floor=np.max(floors, axis=(1, 2)),
        least_mean_error=np.array([bound.mean_error for bound in bounds]),
        times=np.array(times),
        wasserstein=np.array(distances),
        floor=np.max(floors, axis=1),
        bounds=tuple(bounds),
    )


def _chain_paths(
    ladder: Ladder, setting: Setting, steps: float, every: float, **parallel: Any
) -> tuple[NDArray, NDArray]:
    """The times, and the true chain in the surrogate's coordinate by run and time."""
    n = setting.n
    if offers(setting.dynamics, "surrogate_coordinate"):
        runs = ladder.run(setting, steps, every=every, record="colour_counts", **parallel)
        coordinate = ask(setting.dynamics, "surrogate_coordinate")
        above = coordinate(setting.q, setting.beta, runs.recorded["colour_counts"] / n)
    else:
        runs = ladder.run(setting, steps, every=every, **parallel)
        above = runs.order_parameter / n - setting.phases.saddle
    return runs.times, math.sqrt(n) * above


def _sample(
    process: Process, offset: float, spacing: float, count: int, runs: int, rng: np.random.Generator
) -> NDArray:
    """Independent paths, seen at time 0 and `count` more times."""
    between = 1 if is_diffusion(process) else round(spacing)
    if isinstance(process, Diffusion):
        between = math.ceil(spacing * EULER_STEPS)
    grid: dict[str, Any] = {"steps": between * count, "dt": spacing / between, "every": between}
    return sample_paths(process, process.initial(offset), runs=runs, rng=rng, **grid).values


def _wasserstein(paths: NDArray, reference: NDArray) -> NDArray:
    """W₁ at each time."""
    return np.array(list(map(wasserstein_distance, paths.T, reference.T)))
