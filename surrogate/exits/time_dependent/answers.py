"""The exit solvers' questions, where the process or its window depends on time."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from surrogate.backend import Real
from surrogate.checks import real_array, require
from surrogate.exits.time_dependent import chain, diffusion
from surrogate.exits.time_dependent.derivatives import differentiable
from surrogate.exits.time_dependent.moving_window import MovingWindow, checked_moving_window
from surrogate.exits.time_dependent.problem import Problem
from surrogate.exits.time_dependent.progress import Laws, to_the_end
from surrogate.exits.time_dependent.start import Start
from surrogate.exits.window import check_single, checked_start, checked_tolerance
from surrogate.precision import float64
from surrogate.processes import Gaussian, Process, is_diffusion

# For answers below the first floor, which is about the tolerance. Each costs several times more.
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

    def one(first: Problem, start: Start) -> float:
        outside = start.log_outside()
        if not start.is_inside or start.window.reflects[side]:
            return outside[side] if log else math.exp(outside[side])
        for problem in [first, *map(first.with_floor, DEEPER_FLOORS)]:
            end = to_the_end(problem, _solver(process).progress(problem, start), outside, side=side)
            value, rest = min(end.sides[side], 1.0), end.sides[1 - side] + end.never
            if np.log(value) >= end.log_floor or start.window.infinite[side]:
                # Near 1, the rest has the digits.
                return value if not log else np.log1p(-rest) if rest < 0.5 else np.log(value)
        require(not log, f"the probability is below {problem.floor:g}, which is the least here")
        return 0.0

    require(window is not None, "a process that depends on time needs a window")
    return _for_each_start(one, process, start, window, reflecting, tolerance)[()]


def exit_time_moment(
    process: Process, start: Any, window: Any, order: int, reflecting: str | None, tolerance: float
) -> Real:
    """The mean if `order` is 1, and the variance if it is 2."""

    def one(problem: Problem, start: Start) -> float:
        if not start.is_inside:
            return 0.0
        steps = _solver(process).progress(problem, start)
        return to_the_end(problem, steps, start.log_outside(), order=order).moment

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

    def one(first: Problem, start: Start, times: NDArray) -> NDArray:
        if not log:
            return np.exp(_laws(first, start, times.ravel(), np.zeros(0), UNDERFLOW)[0])
        for problem in [first, *map(first.with_floor, DEEPER_FLOORS)]:
            logs, _, resolved = _laws(problem, start, times.ravel(), np.zeros(0), -math.inf)
            if resolved.all():
                return logs
        raise ValueError(
            f"at time {times.flat[resolved.argmin()]:g} a value is below {problem.floor:g}, which "
            "is the least here; leave that time out"
        )

    times = real_array("times", times, 0)
    fields = _for_each_start(one, process, start, window, reflecting, tolerance, times=times)
    return times, *(field[()] for field in fields)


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

    def one(problem: Problem, start: Start, times: NDArray, points: NDArray) -> NDArray:
        logs, seen, _ = _laws(problem, start, times.ravel(), points.ravel(), UNDERFLOW)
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
    **grids: Real,
) -> Real:
    """The result's axes are its fields, if it has several; the start's; and those of each grid."""
    check_single(process)
    moving, tolerance = checked_moving_window(window, reflecting), checked_tolerance(tolerance)
    start = checked_start(start, moving.first)
    if not isinstance(start, Gaussian):
        start = Gaussian(real_array("start", start), np.zeros(np.shape(start)))
    shapes = [start.mean.shape, *(grid.shape for grid in grids.values())]

    def answer(process: Any, window: MovingWindow, tolerance: float, **arrays: NDArray) -> NDArray:
        pairs = zip(arrays.pop("mean").flat, arrays.pop("variance").flat, strict=True)
        starts = [Start(*pair, window.first) for pair in pairs]
        results = np.array([one(Problem(process, window, tolerance), x, **arrays) for x in starts])
        return (
            results.swapaxes(0, 1).reshape(-1, *sum(shapes, ()))
            if grids
            else results.reshape(shapes[0])
        )

    def aligned(array: Real, place: int) -> Real:
        """With its axes where they are in the result."""
        return array[(..., *[None] * sum(map(len, shapes[place + 1 :])))]

    arrays = {name: aligned(grid, place) for place, (name, grid) in enumerate(grids.items(), 1)}
    arrays |= {"mean": aligned(start.mean, 0), "variance": aligned(start.variance, 0)}
    with np.errstate(all="ignore"):
        return differentiable(answer, process, moving, tolerance, **arrays)


def _solver(process: Process) -> Any:
    return diffusion if is_diffusion(process) else chain


def _laws(
    problem: Problem, start: Start, times: NDArray, points: NDArray, least: float
) -> tuple[NDArray, NDArray, NDArray]:
    """The logarithms of `ExitTimeDistribution`'s five fields, the law at the points, and the times
    at which all five have their relative accuracy, which is checked if there is no `least`."""
    logs, seen = np.full((5, len(times)), -math.inf), np.zeros((2, len(times), len(points)))
    resolved, later, outside = np.ones(len(times), bool), times > 0, start.log_outside()[:, None]
    if start.is_inside:
        logs[2], seen[:] = np.log1p(-np.exp(outside).sum()), start.law_at(points)[:, None]
    if start.is_inside and later.any():
        distinct, places = np.unique(times[later], return_inverse=True)
        laws: Laws = _solver(problem.process).laws(problem, start, distinct, points, least)
        fields = np.vstack([laws.log_sides, laws.log_inside, laws.log_densities])
        logs[:, later], seen[:, later] = fields.take(places, 1), laws.seen.take(places, 1)
        if least == -math.inf:
            resolved[later] = _resolved(problem, laws, distinct)[places]
    logs[:2] = np.minimum(np.logaddexp(logs[:2], outside), 0.0)
    gone = np.exp(logs[:2]).sum(0)
    logs[2] = np.where(gone < 0.5, np.log1p(-gone), logs[2])
    if not is_diffusion(problem.process):  # for a chain, time 0 is a step like any other
        logs[3:, ~later] = outside
    return logs, seen, resolved


def _resolved(problem: Problem, laws: Laws, times: NDArray) -> NDArray:
    """Whether everything at each time is either over the floor, or known to be 0."""
    floor = max(laws.log_floor, -np.finfo(float).max)
    spans = np.log(times) * is_diffusion(problem.process)  # these turn densities into chances
    sides = (laws.log_sides >= floor) & ((laws.log_densities + spans >= floor) | laws.closed)
    sides |= laws.exact | ~problem.window.absorbs[:, None]
    return sides.all(0) & ((laws.log_inside >= floor) | laws.closed)
