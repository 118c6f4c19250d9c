"""The order parameter's distance from equilibrium over time: a lower bound on the chain's."""

from __future__ import annotations

import math
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit

from calibration.chains.runs import run_chain
from calibration.chains.starts import is_number
from calibration.dynamics import Dynamics, offers
from calibration.experiments.mixing.cells import equilibrium_cells
from calibration.offsets import critical_offset
from calibration.operators.evolution import total_variation
from calibration.reduction.escape import log_relaxation_time
from calibration.reduction.passage import slow_passage
from calibration.reduction.split import Split
from calibration.results import Result, several_sizes
from calibration.setting import Setting
from surrogate.checks import real_number, require, whole_number
from surrogate.misprints import AsPrinted
from surrogate.seeds import Seed

if TYPE_CHECKING:
    from matplotlib.axes import Axes

POINTS = 100
LOWEST_BARRIER = 2  # over a lower one, runs cross before a plateau can form
NOTE = "up to the floor, this is a lower bound on the whole chain's distance from equilibrium"


@dataclass(frozen=True)
class EquilibriumDistance(Result):
    parameters: dict[str, Any]
    times: np.ndarray
    distance: np.ndarray
    final_distance: float
    floor: float  # the mean distance of as many exact samples as there are runs
    floor_95: float  # and its 95% quantile
    time_to_epsilon: float | None  # the first of `times` at which the distance is within epsilon
    predicted_plateau: float | None  # by how much the start misses the split between the phases
    log_plateau_time: float | None  # the plateau falls by a factor e in a time of exp(this)
    barriers: tuple[float, float] | None
    equilibrium: str  # "exact", "limit", or "phase weights" if the dynamics gives no more
    note: str

    def plot(self, ax: Axes | None = None) -> Axes:
        from calibration.plots.mixing import plot_distance

        levels = self.floor_95, self.predicted_plateau
        return plot_distance(self.times, self.distance, *levels, self.parameters, ax)


@several_sizes
def equilibrium_distance(
    dynamics: str | Dynamics,
    *,
    q: float | None = None,
    n: float,
    beta: float | str = "c",
    beta_offset: float = 0.0,
    convention: str | None = None,
    start_from: str | None = None,
    start: Any = None,
    as_printed: AsPrinted = False,
    steps: float | None = None,
    runs: int = 1000,
    epsilon: float = 0.25,
    rng: Seed = None,
    workers: int | None = None,
    executor: Executor | None = None,
) -> EquilibriumDistance:
    """Total variation between the runs' order parameters and equilibrium, on a few intervals.

    At β_c the default start is the calibrated one for this n, or with `as_printed` the paper's. At
    other β it is the end that is far from equilibrium. A dynamics with no profile needs `steps`.

    >>> result = equilibrium_distance("sw", q=10, n=10_000, runs=200, rng=1)
    >>> f"{result.distance[0]:.0%}", result.final_distance < 2 * result.floor_95
    ('100%', True)
    """
    options: dict[str, Any] = {"q": q, "n": n, "convention": convention, "start_from": start_from}
    setting = Setting.of(dynamics, beta=beta, beta_offset=beta_offset, **options)
    model, nominal = setting.dynamics, Setting.of(dynamics, beta=beta, **options).beta
    runs, epsilon = whole_number("runs", runs, 2, 10**8), real_number("epsilon", epsilon, 0, 1)
    chain, cells = setting.chain, equilibrium_cells(setting)
    has_profile, has_saddle = offers(model, "profile"), setting.has_saddle
    require(has_profile or steps is not None, f"steps must be given for {model.name}")
    calibrated = start is None and has_saddle and nominal == model.critical_beta(setting.q)
    require(calibrated or not as_printed, "as_printed needs beta c and no start")
    if calibrated:
        start = _calibrated_start(setting, as_printed)
    elif start is None:
        start = slow_passage(setting, nominal).start
    if steps is None:
        steps = _horizon(setting, nominal)
    steps = real_number("steps", steps, 1 / chain.ticks_per_step, 1e15)
    every = math.ceil(steps * chain.ticks_per_step / POINTS) / chain.ticks_per_step

    paths = run_chain(
        chain, start, steps, runs=runs, every=every, rng=rng, workers=workers, executor=executor
    )
    places = np.searchsorted(cells.edges, paths.order_parameter.T)
    counts = np.array([np.bincount(row, minlength=len(cells.probabilities)) for row in places])
    distance = total_variation(counts / runs, cells.probabilities)
    draws = np.random.default_rng(0).multinomial(runs, cells.probabilities, 10_000)
    noise = total_variation(draws / runs, cells.probabilities)
    has_plateau = has_saddle and min(setting.barriers) >= LOWEST_BARRIER
    return EquilibriumDistance(
        parameters={
            **setting.parameters,
            "start": start,
            "steps": steps,
            "runs": runs,
            "epsilon": epsilon,
            "seed": paths.seed,
        },
        times=paths.times,
        distance=distance,
        final_distance=float(distance[-1]),
        floor=float(noise.mean()),
        floor_95=float(np.quantile(noise, 0.95)),
        time_to_epsilon=next(iter(paths.times[distance <= epsilon].tolist()), None),
        predicted_plateau=_plateau(setting, start) if has_plateau and is_number(start) else None,
        log_plateau_time=log_relaxation_time(setting) if has_plateau and has_profile else None,
        barriers=setting.barriers if has_saddle else None,
        equilibrium=cells.source,
        note=NOTE,
    )


def _calibrated_start(setting: Setting, as_printed: AsPrinted) -> float:
    """The 1/√n term needs a barrier. It fades out with it, where it would grow without bound."""
    split = Split(setting)
    offset = split.critical_offset(as_printed)
    if not as_printed:
        limit = critical_offset(setting.dynamics, setting.q, beta_offset=setting.beta_offset)
        offset = limit + (offset - limit) * min(min(setting.barriers) / LOWEST_BARRIER, 1)
    return setting.start_at(setting.checked_offset(offset))


def _horizon(setting: Setting, nominal: float) -> int:
    """Time enough to leave any unstable point, and then to settle in any stable one."""
    profile, n = setting.profile, setting.n
    # A fluctuation grows by √n to leave a point, and four more e-folds leave under 2% behind.
    folds = math.log(n) / 2 + 4
    move = 1 / (profile.move_probability or 1)
    # Where a rate vanishes, noise takes a run on within √n moves.
    paces = [1 / max(abs(point.rate), 1 / (move * math.sqrt(n))) for point in profile.points]
    if profile.has_saddle:
        return math.ceil(folds * (paces[1] + max(paces[0], paces[2], move)))
    passage = slow_passage(setting, nominal)
    descent = 3 * math.exp(passage.rough_log_time)
    if passage.growth.law == "power":
        return math.ceil(descent)
    return math.ceil(max(descent, folds * (sum(paces) + move)))


def _plateau(setting: Setting, start: float) -> float:
    ordered = Split(setting).ordered_probability(setting.offset_of(float(start)))
    return float(abs(ordered - expit(setting.ordered_log_odds)))
