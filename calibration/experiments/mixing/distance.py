"""The order parameter's distance from equilibrium over time: a lower bound on the chain's."""

from __future__ import annotations

import math
from concurrent.futures import Executor
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit

import surrogate
from calibration.chains.runs import run_chain
from calibration.dynamics import Dynamics, resolve
from calibration.experiments.mixing.cells import equilibrium_cells
from calibration.experiments.mixing.evolution import total_variation
from calibration.experiments.mixing.motions import MOTIONS
from calibration.experiments.mixing.predictions import slow_passage
from calibration.offsets import critical_offset
from calibration.results import Result
from calibration.setting import Setting
from surrogate.checks import real_number, require, whole_number
from surrogate.exits.limit import limit_probability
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
    predicted_plateau: float | None  # the surrogate's error in the split between the phases
    barriers: tuple[float, float] | None  # the plateau lasts for a time of about exp(barrier)
    equilibrium: str  # "exact", "limit", or for a user's own dynamics "phase weights"
    note: str

    def plot(self, ax: Axes | None = None) -> Axes:
        from calibration.plots.mixing import plot_distance

        levels = self.floor_95, self.predicted_plateau
        return plot_distance(self.times, self.distance, *levels, self.parameters, ax)


def equilibrium_distance(
    dynamics: str | Dynamics,
    *,
    q: float,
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

    At β_c the default start is the calibrated one, or with `as_printed` the paper's. At other β it
    is the end that is far from equilibrium. A user's own dynamics needs `steps`.

    >>> result = equilibrium_distance("sw", q=10, n=10_000, runs=200, rng=1)
    >>> f"{result.distance[0]:.0%}", result.final_distance < 2 * result.floor_95
    ('100%', True)
    """
    model = resolve(dynamics, convention=convention, start_from=start_from)
    setting = Setting.of(model, q=q, n=n, beta=beta, beta_offset=beta_offset)
    nominal = Setting.of(model, q=q, n=n, beta=beta).beta
    runs, epsilon = whole_number("runs", runs, 2, 10**8), real_number("epsilon", epsilon, 0, 1)
    chain, cells = setting.chain, equilibrium_cells(setting)
    built_in = type(model) in MOTIONS
    require(built_in or steps is not None, f"steps must be given for {model.name}")
    has_saddle = not built_in or len(surrogate.fixed_points(setting.q, setting.beta)) == 3
    calibrated = start is None and has_saddle and nominal == model.critical_beta(setting.q)
    require(calibrated or not as_printed, "as_printed needs beta c and no start")
    if calibrated:
        offset = critical_offset(model, setting.q, beta_offset=beta_offset, as_printed=as_printed)
        start = setting.start_at(setting.checked_offset(offset))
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
        predicted_plateau=_plateau(setting, start) if has_saddle else None,
        barriers=setting.barriers if has_saddle else None,
        equilibrium=cells.source,
        note=NOTE,
    )


def _horizon(setting: Setting, nominal: float) -> int:
    """Time enough to leave any unstable point, and then to settle in any stable one."""
    q, n = setting.q, setting.n
    if len(points := surrogate.fixed_points(q, setting.beta)) < 3:
        passage = slow_passage(setting, nominal)
        if passage.growth.law == "power":
            return math.ceil(np.nanmin([3 * passage.time, 50 * n**passage.growth.slope]))
    motion = MOTIONS[type(setting.dynamics)](q, setting.beta)
    paces = [min(1 / max(abs(motion.rate(point)), 1e-9), math.sqrt(n)) for point in points]
    if len(points) == 3:
        return math.ceil((math.log(n) / 2 + 4) * (paces[1] + max(paces[0], paces[2])))
    return math.ceil(np.nanmax([2 * passage.time, (math.log(n) / 2 + 4) * (sum(paces) + q)]))


def _plateau(setting: Setting, start: Any) -> float | None:
    if not isinstance(start, Real) or min(setting.barriers) < LOWEST_BARRIER:
        return None
    z = setting.surrogate
    ordered = limit_probability(z, z.initial(setting.offset_of(float(start))), "right")
    log_odds = setting.dynamics.ordered_log_odds(setting.q, setting.beta, setting.n)
    return float(abs(ordered - expit(log_odds)))
