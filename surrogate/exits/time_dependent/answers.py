"""The exit solvers' questions, where the process or its window depends on time."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_ndtr

from surrogate.backend import Real
from surrogate.checks import real_array, require
from surrogate.exits.time_dependent import chain, diffusion
from surrogate.exits.time_dependent.derivatives import differentiable
from surrogate.exits.time_dependent.moving_window import MovingWindow, checked_moving_window
from surrogate.exits.time_dependent.problem import Problem
from surrogate.exits.time_dependent.progress import Laws, to_the_end
from surrogate.exits.window import Window, check_single, checked_start, checked_tolerance
from surrogate.precision import float64
from surrogate.processes import Gaussian, Process, is_diffusion

# For answers below the first floor, which is the tolerance. Each costs several times the last.
DEEPER_FLOORS = (1e-30, 1e-90, 1e-270)
UNDERFLOW = -750.0  # the logarithm of less than any float


def exit_probability(
    process: Process,
    start: Any,
    window: Any,
    side: int,
    log: bool,
    reflecting: str | None,
    tolerance: float,
) -> Real:
    """`side` is 0 for the left and 1 for the right."""

    def one(
        process: Any, window: MovingWindow, tolerance: float, mean: float, variance: float
    ) -> float:
        outside, starts_inside = _outside(window.first, mean, variance)
        if not starts_inside or window.first.reflects[side]:
            return outside[side] if log else math.exp(outside[side])
        require(
            not all(window.first.infinite),
            "a process that depends on time needs a window with a finite end",
        )
        for floor in None, *DEEPER_FLOORS:
            problem = Problem(process, window, tolerance, floor)
            end = to_the_end(
                problem,
                _solver(process).progress(problem, mean, variance),
                np.exp(outside),
                side=side,
            )
            value = end.sides[side]
            if np.log(value) >= end.log_floor or window.first.infinite[side]:
                if not log:
                    return min(value, 1.0)
                rest = end.sides[1 - side] + end.never
                return (
                    np.log1p(-rest) if rest < 0.5 else np.log(value)
                )  # near 1, the rest has the digits
        require(
            not log,
            f"the probability is below {DEEPER_FLOORS[-1]:g}, which is the least here",
        )
        return 0.0

    return _for_each_start(one, process, start, window, reflecting, tolerance)[()]


def exit_time_moment(
    process: Process, start: Any, window: Any, order: int, reflecting: str | None, tolerance: float
) -> Real:
    """The mean if `order` is 1, and the variance if it is 2."""

    def one(
        process: Any, window: MovingWindow, tolerance: float, mean: float, variance: float
    ) -> float:
        outside, starts_inside = _outside(window.first, mean, variance)
        if not starts_inside:
            return 0.0
        absorbs = ~np.logical_or(window.first.infinite, window.first.reflects)
        require(absorbs.any(), "a process that depends on time needs a finite end that absorbs")
        problem = Problem(process, window, tolerance)
        steps = _solver(process).progress(problem, mean, variance)
        return to_the_end(problem, steps, np.exp(outside), order=order).moment

    return _for_each_start(one, process, start, window, reflecting, tolerance)[()]


def exit_time_distribution(
    process: Process,
    start: Any,
    window: Any,
    times: Real,
    log: bool,
    reflecting: str | None,
    tolerance: float,
) -> tuple[Real, ...]:
    """The fields of `ExitTimeDistribution`."""

    def one(
        process: Any,
        window: MovingWindow,
        tolerance: float,
        mean: float,
        variance: float,
        times: NDArray,
    ) -> NDArray:
        for floor in None, *DEEPER_FLOORS:
            problem = Problem(process, window, tolerance, floor)
            logs, _, trusted = _laws(
                problem, mean, variance, times.ravel(), np.zeros(0), -math.inf if log else UNDERFLOW
            )
            if not log or trusted.all():
                return logs if log else np.exp(logs)
        raise ValueError(
            f"at time {times.flat[trusted.argmin()]:g} a value is below "
            f"{DEEPER_FLOORS[-1]:g}, which is the least here; leave that time out"
        )

    times = real_array("times", times, 0)
    return times, *(
        field[()]
        for field in _for_each_start(
            one, process, start, window, reflecting, tolerance, times=times
        )
    )


def law_at_time(
    process: Process,
    start: Any,
    time: Real,
    points: Real,
    window: Any,
    reflecting: str | None,
    tolerance: float,
) -> tuple[Real, ...]:
    """The fields of `Law`."""

    def one(
        process: Any,
        window: MovingWindow,
        tolerance: float,
        mean: float,
        variance: float,
        times: NDArray,
        points: NDArray,
    ) -> NDArray:
        problem = Problem(process, window, tolerance)
        logs, seen, _ = _laws(problem, mean, variance, times.ravel(), points.ravel(), UNDERFLOW)
        return np.concatenate([seen, np.exp(logs[:3, :, None]) * np.ones(points.size)])

    time, points = real_array("time", time, 0), real_array("points", points)
    window = (-math.inf, math.inf) if window is None else window
    density, cumulative, *chances = _for_each_start(
        one, process, start, window, reflecting, tolerance, times=time, points=points
    )
    return points, density[()], cumulative[()], *(x[(..., *[0] * points.ndim)][()] for x in chances)


@float64
def _for_each_start(
    one: Callable[..., Any],
    process: Process,
    start: Any,
    window: Any,
    reflecting: str | None,
    tolerance: float,
    **arrays: Real,
) -> Real:
    """The result's axes are its fields, if it has several; the start's; and the arrays'."""
    check_single(process)
    moving, tolerance = checked_moving_window(window, reflecting), checked_tolerance(tolerance)
    start = checked_start(start, moving.first)
    mean, variance = (
        start
        if isinstance(start, Gaussian)
        else (real_array("start", start), np.zeros(np.shape(start)))
    )
    shape = sum((x.shape for x in arrays.values()), ())
    arrays, axes = {"mean": mean, "variance": variance, **arrays}, len(shape)
    for name, array in arrays.items():
        axes -= array.ndim * (name in ("times", "points"))
        arrays[name] = array[(..., *[None] * axes)]

    def answer(
        process: Any,
        window: MovingWindow,
        tolerance: float,
        mean: NDArray,
        variance: NDArray,
        **more: NDArray,
    ) -> NDArray:
        starts = zip(mean.ravel(), variance.ravel(), strict=True)
        results = np.array([one(process, window, tolerance, *start, **more) for start in starts])
        if not more:
            return results.reshape(mean.shape)
        return results.swapaxes(0, 1).reshape(-1, *mean.shape[: mean.ndim - len(shape)], *shape)

    with np.errstate(all="ignore"):
        return differentiable(answer, process, moving, tolerance, **arrays)


def _solver(process: Process) -> Any:
    return diffusion if is_diffusion(process) else chain


def _outside(window: Window, mean: float, variance: float) -> tuple[NDArray, bool]:
    """The log-chances to start beyond each end, and whether a float's worth starts inside."""
    if not variance:
        beyond = np.array(window.beyond(mean))
        return np.log(beyond * 1.0), not beyond.any()
    images = np.array(window.images(mean))
    gaps = np.array([window.low - images, images - window.high]) / variance**0.5
    logs = np.where(window.reflects, -math.inf, np.logaddexp.reduce(log_ndtr(gaps), 1))
    return logs, gaps[:, 0].max() < 37


def _laws(
    problem: Problem, mean: float, variance: float, times: NDArray, points: NDArray, least: float
) -> tuple[NDArray, NDArray, NDArray]:
    """The logarithms of `ExitTimeDistribution`'s five fields, the law at the points, and the times
    at which all five can be trusted, if `least` is −inf."""
    window = problem.window.first
    outside, starts_inside = _outside(window, mean, variance)
    later, places = np.unique(times[times > 0], return_inverse=True)
    logs, seen = np.full((5, len(times)), -math.inf), np.zeros((2, len(times), len(points)))
    trusted = np.ones(len(times), bool)
    if starts_inside:
        logs[2] = np.log1p(-np.exp(outside).sum())
        seen[:, times == 0] = _start_law(window, mean, variance, points)[:, None]
    if starts_inside and len(later):
        laws: Laws = _solver(problem.process).laws(problem, mean, variance, later, points, least)
        found = np.concatenate([laws.log_sides, [laws.log_inside], laws.log_densities])
        logs[:, times > 0] = found[:, places]
        seen[:, times > 0] = laws.density[places], laws.cumulative[places]
        if least == -math.inf:
            trusted[times > 0] = _resolved(problem, laws, later)[places]
    logs[:2] = np.minimum(np.logaddexp(logs[:2], outside[:, None]), 0.0)
    gone = np.exp(logs[:2]).sum(0)
    logs[2] = np.where(gone < 0.5, np.log1p(-gone), logs[2])
    if not is_diffusion(problem.process):  # for a chain, time 0 is a step like any other
        logs[3:, times == 0] = outside[:, None]
    return logs, seen, trusted


def _resolved(problem: Problem, laws: Laws, times: NDArray) -> NDArray:
    """Whether everything at each time is either over the floor, or known to be 0."""
    window = problem.window.first
    floor = max(laws.log_floor, -np.finfo(float).max)
    spans = np.log(times) * is_diffusion(problem.process)  # these turn densities into chances
    sides = (laws.log_sides >= floor) & ((laws.log_densities + spans >= floor) | laws.closed)
    sides |= laws.exact | np.logical_or(window.infinite, window.reflects)[:, None]
    return sides.all(0) & ((laws.log_inside >= floor) | laws.closed)


def _start_law(window: Window, mean: float, variance: float, points: NDArray) -> NDArray:
    """The start's density at each point, and its mass inside the window up to there."""
    if not variance:
        return np.array([0 * points, mean <= points])
    images, deviation = np.array(window.images(mean))[:, None], variance**0.5
    inside = np.clip(points, window.low, window.high)
    z, z_low = (inside - images) / deviation, (window.low - images) / deviation
    density = np.exp(-(z**2) / 2) / (deviation * math.sqrt(2 * math.pi)) * (inside == points)
    return np.array([density.sum(0), (np.exp(log_ndtr(z)) - np.exp(log_ndtr(z_low))).sum(0)])
