"""Coupled paths at one n: the true chain, the intermediate process and the surrogate."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from calibration.chains.memory import require_memory
from calibration.chains.protocol import Window
from calibration.chains.replicas import replicate
from calibration.couplings.protocol import ChainCoupling, Grid
from calibration.experiments.couple.ladder import Ladder
from calibration.experiments.couple.surrogates import drive
from calibration.results import Result
from calibration.setting import Setting
from surrogate.checks import whole_number
from surrogate.processes import Process

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BYTES_PER_TIME = 120  # three paths, their noise, and the temporary arrays of the summary
BYTES_PER_RUN = 600  # the Python objects of one run's noise


@dataclass(frozen=True)
class CoupledPaths(Result):
    """Paths by run and time, as (order parameter − its value at the saddle)/√n.

    A chain that leaves the window stays where it is, and its error stops counting. The two
    processes run on to the last time, so that each has exactly its own law.
    """

    n: int
    time_unit: str
    times: NDArray
    chain: NDArray
    intermediate: NDArray
    surrogate: NDArray
    exit_time: NDArray  # infinite for a run that did not leave the window
    coupled: NDArray  # False if a run came so near criticality that a draw could not be shared
    window: Window = field(repr=False)

    def sup_distance(self, first: NDArray, second: NDArray) -> NDArray:
        """sup|first − second| up to each time, or up to the exit."""
        counted = self.times <= self.exit_time[:, None]
        return np.maximum.accumulate(abs(first - second) * counted, axis=1)

    @property
    def durations(self) -> NDArray:
        """How long each run counts."""
        return np.minimum(self.exit_time, self.times[-1])

    @property
    def errors(self) -> NDArray:
        """sup|L̄ₜ − Z̄ₜ| of each run."""
        return self.sup_distance(self.chain, self.surrogate)[:, -1]

    def plot(self, ax: Axes | None = None, runs: int = 4) -> Axes:
        """The first few runs, each with its surrogate on top."""
        from calibration.plots.coupling import plot_paths

        shown = slice(whole_number("runs", runs, 1))
        counted = self.times <= self.exit_time[shown, None]
        chain, surrogate = np.where(counted, [self.chain[shown], self.surrogate[shown]], np.nan)
        return plot_paths(ax, self.times, chain, surrogate, self.window, self.time_unit)


def coupled_paths(
    ladder: Ladder,
    setting: Setting,
    coupling: ChainCoupling,
    grid: Grid,
    process: Process,
    window: Window,
    **parallel: Any,
) -> CoupledPaths:
    offset, runs, rng = ladder.offset, ladder.runs, ladder.generator(setting)
    centre, scale = setting.phases.saddle * setting.n, math.sqrt(setting.n)
    ends = centre + scale * window[0], centre + scale * window[1]
    work = partial(coupling.noise, grid, ends)
    starts = [setting.start_at(offset)] * runs
    noises = replicate(work, starts, rng=rng, label=f"n = {setting.n:g}", **parallel)

    lengths = np.array([len(noise.order_parameter) for noise in noises])
    shape = runs, lengths.max()
    require_path_memory(*shape)
    chain, normals, uniforms = np.empty(shape), rng.standard_normal(shape), rng.random(shape)
    for run, (noise, length) in enumerate(zip(noises, lengths, strict=True)):
        chain[run, :length], chain[run, length:] = noise.order_parameter, noise.order_parameter[-1]
        normals[run, : len(noise.normals)] = noise.normals[: shape[1]]
        uniforms[run, 1 : 1 + len(noise.uniforms)] = noise.uniforms
    times = grid.dt * np.arange(shape[1])
    inside = (ends[0] < chain[:, -1]) & (chain[:, -1] < ends[1])
    intermediate = setting.dynamics.surrogate(setting.q, setting.beta, setting.n)
    return CoupledPaths(
        n=setting.n,
        time_unit=setting.dynamics.time_unit,
        times=times,
        chain=(chain - centre) / scale,
        intermediate=drive(intermediate, offset, normals, uniforms, grid.dt),
        surrogate=drive(process, offset, normals, uniforms, grid.dt),
        exit_time=np.where(inside, np.inf, times[lengths - 1]),
        coupled=np.array([noise.coupled for noise in noises]),
        window=window,
    )


def require_path_memory(runs: int, times: int) -> None:
    size = runs * (BYTES_PER_TIME * times + BYTES_PER_RUN)
    require_memory(size, f"the paths of runs = {runs}", "ask for fewer runs or steps")
