"""Batches of sample paths and of sampled exits."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from surrogate.backend import Real, is_traced
from surrogate.checks import choice, real_array, real_number, require, whole_number
from surrogate.exits.statistics import mean_exit_time
from surrogate.exits.time_dependent.moving_window import checked_moving_window, depends_on_time
from surrogate.exits.window import Window, check_single, checked_start
from surrogate.paths.samples import Exits, Paths
from surrogate.paths.walk import Walk
from surrogate.precision import float64
from surrogate.processes import Gaussian, Process, is_diffusion
from surrogate.seeds import Seed, seed_for, seed_of

METHODS = ("auto", "euler", "sdeint")
MOST_VALUES = 5 * 10**8


@float64
def sample_paths(
    process: Process,
    start: Real | Gaussian,
    *,
    steps: int,
    dt: float | None = None,
    runs: int = 1,
    every: int = 1,
    window: Any = None,
    reflecting: str | None = None,
    rng: Seed = None,
    method: str = "auto",
    increments: Real = None,
) -> Paths:
    """`runs` paths from each start, seen at steps 0, `every`, …, and stopped on leaving `window`.

    A diffusion needs `dt`. `method` is "auto" (exact for chains and a `LinearDiffusion`; Bessel
    steps by an end where the noise vanishes; else Euler), "euler" or "sdeint". The last two can
    follow given `increments` of the Brownian motion, of shape (steps,) or (runs, steps).

    >>> from surrogate import Diffusion
    >>> sample_paths(Diffusion(lambda x: -x, 1.0), 0.0, steps=100, dt=0.01, runs=5, every=10, rng=1)
    Paths(values of shape (5, 11), seed=1)
    """
    steps = whole_number("steps", steps, 1, 1e9)
    every, method = whole_number("every", every, 1, steps), choice("method", method, METHODS)
    require(steps % every == 0, f"every must divide steps = {steps}; got {every}")
    require(
        is_diffusion(process) or (method == "auto" and increments is None),
        "a chain's steps are exact: it takes neither a method nor increments",
    )
    if increments is not None:
        increments = np.atleast_2d(real_array("increments", increments))
        runs = increments.shape[-2] if runs == 1 else runs
    window = checked_moving_window((-math.inf, math.inf) if window is None else window, reflecting)
    dt, (seed, generator) = _step_length(process, dt), _generator(rng, start)
    starts = _draw_starts(process, start, window.first, runs, steps // every + 1, generator)
    if increments is not None:
        shape = (*starts.shape, steps)
        require(
            increments.shape in (shape, shape[-2:]),
            f"increments must have the shape (runs, steps) = {shape[-2:]}; got {increments.shape}",
        )
        increments = np.broadcast_to(increments, shape).reshape(-1, steps)

    with np.errstate(all="ignore"):
        exact = method == "auto" and increments is None
        walk = Walk(process, starts.ravel(), window, dt, generator, exact=exact)
        if method == "sdeint":
            values = _by_sdeint(walk, steps, increments)[:, ::every]
        else:
            normals = None if increments is None else increments / math.sqrt(dt)
            values = np.empty((steps // every + 1, starts.size)).T
            values[:, 0] = walk.positions
            for column in values.T[1:]:
                walk.advance(every, steps, normals)
                column[:] = walk.positions
    times = np.arange(0, steps + 1, every) * dt
    return Paths(times, values.reshape(*starts.shape, -1), _exits(walk, starts.shape, seed))


@float64
def sample_exits(
    process: Process,
    start: Real | Gaussian,
    window: Any,
    *,
    runs: int,
    dt: float | None = None,
    max_time: float | None = None,
    reflecting: str | None = None,
    rng: Seed = None,
) -> Exits:
    """The side and time of exit of `runs` runs from each start, followed for `max_time` if given.

    A diffusion needs `dt`. It can leave between steps, and ends exactly on the window's end.

    >>> from surrogate import LinearDiffusion
    >>> sample_exits(LinearDiffusion(0.5, 0.7), 0.3, (-2, 2), runs=1000, dt=0.05, rng=1)
    Exits(runs=1000, right_fraction=0.6... ± 0.01..., undecided=0, seed=1)
    """
    checked = checked_moving_window(window, reflecting)
    dt, (seed, generator) = _step_length(process, dt), _generator(rng, start)
    starts = _draw_starts(process, start, checked.first, runs, 1, generator)
    if max_time is None:
        typical, steps = _typical_steps(process, start, window, reflecting, dt, starts.size)
    else:
        max_time = real_number("max_time", max_time, dt, 1e18 * dt)
        typical, steps = 0, math.floor(max_time)
        if is_diffusion(process):  # a slightly shorter step ends exactly on time
            steps = math.ceil(max_time / dt * (1 - 1e-12))
            dt = max_time / steps
    with np.errstate(all="ignore"):
        walk = Walk(process, starts.ravel(), checked, dt, generator, exact=True)
        walk.advance(steps, typical)
    require(max_time or not len(walk.x), f"runs last over {steps} steps; give a max_time")
    return _exits(walk, starts.shape, seed)


def _typical_steps(
    process: Process, start: Any, window: Any, reflecting: str | None, dt: float, runs: int
) -> tuple[int, int]:
    """The mean number of steps in a run, and the most to wait for. It refuses hopeless waits."""
    try:
        mean = mean_exit_time(process, start, window, reflecting=reflecting, tolerance=0.01)
    except ValueError as error:
        unsolved = depends_on_time(process, window) or not is_diffusion(process)
        if not unsolved or any(checked_moving_window(window, None).first.infinite):
            raise ValueError(f"give a max_time, since the runs may never end: {error}") from None
        return 0, 10**5  # a window that the solvers refuse can still be quick to leave
    typical = np.max(mean) / dt
    require(
        typical * (runs + 10**4) < 1e11,
        f"a run takes {typical:.3g} steps on average; give a max_time, or a larger dt",
    )
    return int(typical), 10**18


def _step_length(process: Process, dt: float | None) -> float:
    check_single(process)
    if is_diffusion(process):
        require(dt is not None, "a diffusion needs dt, the length of a step")
        return real_number("dt", dt, 0, strict=True)
    require(dt is None or dt == 1, f"a chain's dt is 1; got {dt!r}")
    return 1.0


def _generator(rng: Seed, start: Any) -> tuple[int | None, np.random.Generator]:
    if isinstance(rng, np.random.Generator):
        return None, rng
    seed = seed_of(rng)
    # Runs that go on from their last points with the same seed must not repeat their steps.
    stream = seed if isinstance(start, Gaussian) or is_traced(start) else seed_for([start], seed)
    return seed, np.random.Generator(np.random.SFC64(stream))  # the quickest of NumPy's


def _draw_starts(
    process: Process, start: Any, window: Window, runs: int, columns: int, rng: np.random.Generator
) -> NDArray:
    require(
        not is_traced(process, start, window[:2]),
        "samples cannot be traced; differentiate exit_probability or mean_exit_time instead",
    )
    start = checked_start(start, window)
    mean, variance = start if isinstance(start, Gaussian) else (real_array("start", start), None)
    shape = (*mean.shape, whole_number("runs", runs, 1))
    require(
        math.prod(shape) * (columns + 8) <= MOST_VALUES,
        f"{math.prod(shape)} runs seen {columns} times need over 4 GB: lower runs, or raise every",
    )
    if variance is None:
        return mean[..., None] + np.zeros(shape)
    return mean[..., None] + np.sqrt(variance)[..., None] * rng.standard_normal(shape)


def _by_sdeint(walk: Walk, steps: int, increments: NDArray | None) -> NDArray:
    require(all(walk.window.infinite), 'method "sdeint" cannot stop at a window; use "auto"')
    try:
        from surrogate.paths.sdeint_adapter import runge_kutta_path
    except ModuleNotFoundError:
        raise ValueError('method "sdeint" needs: pip install "potts-surrogate[sdeint]"') from None
    if increments is None:
        increments = math.sqrt(walk.dt) * walk.rng.standard_normal((len(walk.x), steps))
    pairs = zip(walk.x, increments, strict=True)
    values = np.array([runge_kutta_path(walk.process, *pair, walk.dt) for pair in pairs])
    walk.x = values[:, -1]
    return values


def _exits(walk: Walk, shape: tuple[int, ...], seed: int | None) -> Exits:
    walk.check_finite(walk.positions)
    arrays = walk.exit_times, walk.sides, walk.positions
    times, sides, positions = (array.reshape(shape) for array in arrays)
    return Exits(times, sides, positions, seed)
