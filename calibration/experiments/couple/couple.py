"""`couple`: coupled runs over a ladder of n."""

from collections.abc import Iterable
from concurrent.futures import Executor

import numpy as np

from calibration.dynamics import Dynamics, resolve
from calibration.experiments.couple import arguments
from calibration.experiments.couple.driving import drive
from calibration.experiments.couple.paths import coupled_paths, require_path_memory
from calibration.experiments.couple.schemes import scheme_for
from calibration.experiments.couple.summary import Coupling, summarise
from surrogate.checks import real_number
from surrogate.misprints import AsPrinted
from surrogate.processes import Process
from surrogate.seeds import Seed

USUAL_SIZES = {"steps": 10 ** np.arange(5, 11), "sweeps": 10 ** np.arange(4, 7)}
WINDOW_HORIZONS = 1000  # the cap on a run that waits for an exit, in usual horizons


def couple(
    dynamics: str | Dynamics,
    *,
    q: float,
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
    options = {"beta_offset": beta_offset, "convention": convention, "start_from": start_from}
    sizes = USUAL_SIZES[resolve(dynamics).time_unit] if n is None else n
    ladder = arguments.Ladder.of(dynamics, sizes, offset, runs, rng, q=q, beta=beta, **options)
    settings, ends = ladder.settings, arguments.window_from(window)
    if steps is None:
        steps = arguments.usual_horizon(settings[0])
        if window is not None:
            arguments.require_between_phases(settings[0], ends)
            steps *= WINDOW_HORIZONS
    schemes = [scheme_for(setting, steps) for setting in settings]
    processes = [arguments.process_to_test(each, surrogate, as_printed) for each in settings]
    constant = None if constant is None else real_number("constant", constant, 0, strict=True)
    require_path_memory(ladder.runs, sum(each.steps for each in schemes) if window is None else 1)
    if window is None:  # a surrogate that overflows should fail before the runs, not after them
        shape = 1, schemes[0].steps + 1
        trial = np.random.default_rng(ladder.seed)
        noise = trial.normal(size=shape), trial.random(shape)
        drive(processes[0], ladder.offset, *noise, schemes[0].dt)

    paths = [
        coupled_paths(ladder, setting, scheme, process, ends, workers, executor)
        for setting, scheme, process in zip(settings, schemes, processes, strict=True)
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
    return summarise(parameters, settings, paths, schemes[0].rate_status, constant)
