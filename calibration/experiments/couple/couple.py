"""`couple`: coupled runs over a ladder of n."""

from collections.abc import Iterable
from concurrent.futures import Executor
from typing import Any

import numpy as np

from calibration.chains.protocol import LARGEST_N, Window
from calibration.couplings.protocol import Grid
from calibration.dynamics import Dynamics
from calibration.experiments.couple.ladder import Ladder, coupling_of, usual_horizon
from calibration.experiments.couple.paths import coupled_paths, require_path_memory
from calibration.experiments.couple.summary import Coupling, summarise
from calibration.experiments.couple.surrogates import drive, process_to_test
from calibration.setting import Setting
from surrogate.checks import real_array, real_number, require
from surrogate.misprints import AsPrinted
from surrogate.processes import Process
from surrogate.seeds import Seed

WINDOW_HORIZONS = 1000  # the cap on a run that waits for an exit, in usual horizons


def couple(
    dynamics: str | Dynamics,
    *,
    q: float | None = None,
    n: float | Iterable[float] | None = None,
    steps: float | None = None,
    window: float | tuple[float, float] | None = None,
    offset: float = 0.0,
    runs: int = 200,
    beta: float | str = "c",
    beta_offset: float = 0.0,
    convention: str | None = None,
    start_from: str | None = None,
    surrogate: Process | None = None,
    as_printed: AsPrinted = False,
    constant: float | None = None,
    rng: Seed = None,
    workers: int | None = None,
    executor: Executor | None = None,
) -> Coupling:
    """Couple the true chain with its surrogate at each n, and test sup|L̄ₜ − Z̄ₜ| = O(log n/√n).

    Runs last `steps` (by default 10, or one sweep), or until the chain leaves `window`, which is
    in units of √n around the saddle. `surrogate` replaces the built-in process with your own.
    `constant` is the C of the exceedance P(sup > C log n/√n); by default it is the one that 10% of
    the runs exceed at the smallest size that the verdict uses.

    >>> couple("cm", q=3, n=[1e6, 1e8, 1e10], runs=40, rng=1).holds
    True
    >>> couple("cm", q=3, n=[1e6, 1e8, 1e10], runs=40, as_printed=True, rng=1).holds
    False
    """
    place = {"q": q, "beta": beta, "beta_offset": beta_offset}
    options: dict[str, Any] = {**place, "convention": convention, "start_from": start_from}
    if n is None:  # they are the same at any n
        n = coupling_of(Setting.of(dynamics, n=LARGEST_N, **options)).usual_sizes
    ladder = Ladder.of(dynamics, n, offset, runs, rng, **options)
    settings, ends = ladder.settings, _ends_of(window)
    couplings = [coupling_of(setting) for setting in settings]
    if steps is None:
        steps = usual_horizon(settings[0])
        if window is not None:
            _require_between_phases(settings[0], ends)
            steps *= WINDOW_HORIZONS
    grids = [coupling.grid(steps) for coupling in couplings]
    processes = [process_to_test(setting, surrogate, as_printed) for setting in settings]
    constant = None if constant is None else real_number("constant", constant, 0, strict=True)
    require_path_memory(ladder.runs, sum(grid.steps for grid in grids) if window is None else 1)
    if window is None:
        _try_out(processes[0], ladder, grids[0])

    paths = [
        coupled_paths(ladder, *at_one_size, ends, workers=workers, executor=executor)
        for at_one_size in zip(settings, couplings, grids, processes, strict=True)
    ]
    parameters = ladder.parameters(
        beta=beta if beta_offset else settings[0].beta,  # with an offset it differs by n
        beta_offset=beta_offset,
        steps=steps,
        window=None if window is None else ends,
        surrogate=None if surrogate is None else repr(surrogate),
        as_printed=as_printed,
        constant=constant,
    )
    return summarise(parameters, settings, couplings, paths, constant)


def _try_out(process: Process, ladder: Ladder, grid: Grid) -> None:
    """A surrogate that overflows should fail before the runs, not after them."""
    shape, rng = (1, grid.steps + 1), np.random.default_rng(ladder.seed)
    drive(process, ladder.offset, rng.normal(size=shape), rng.random(shape), grid.dt)


def _require_between_phases(setting: Setting, window: Window) -> None:
    """A chain that settles in a phase inside the window would hardly ever leave it."""
    _, disordered, saddle, ordered, _ = setting.phases
    low, high = np.sqrt(setting.n) * (np.array([disordered, ordered]) - saddle)
    require(
        low < window[0] and window[1] < high,
        f"window must lie between the phases, within ({low:.4g}, {high:.4g}) at n = {setting.n:g}, "
        f"unless steps is given; got {window}",
    )


def _ends_of(window: float | tuple[float, float] | None) -> Window:
    """Ends on either side of the saddle, from γ for (−γ, γ), a pair, or None for no window."""
    if window is None:
        return -np.inf, np.inf
    ends = real_array("window", window)
    ends = np.array([-ends, ends]) if ends.ndim == 0 else ends
    require(
        ends.shape == (2,) and ends[0] < ends[1],
        f"window must be a positive half-width, or (low, high) with low < high; got {window!r}",
    )
    return float(ends[0]), float(ends[1])
